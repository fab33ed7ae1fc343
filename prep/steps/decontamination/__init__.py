"""Drops training documents that hold a benchmark's items. Start at `exclude.py`."""
