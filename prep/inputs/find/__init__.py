"""Turns the names of inputs into a list of files, each with its split. Start at `discovery.py`."""
