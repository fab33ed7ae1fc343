"""Opens a job: its plan, its runner, its folders, and its provenance. Start at `opening.py`."""
