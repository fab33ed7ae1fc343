"""Reads files into batches of documents. Start at `reader.py`."""
