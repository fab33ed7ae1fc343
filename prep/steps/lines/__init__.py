"""Removes the lines that many documents share. Start at `repeated_lines.py`."""
