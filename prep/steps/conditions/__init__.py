"""Keeps the documents whose fields meet a condition. Start at `where.py`."""
