"""Exact and near dedup of whole documents. Start at `dedup.py`."""
