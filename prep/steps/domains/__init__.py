"""Drops pages by their domain. Start at `block_domains.py`."""
