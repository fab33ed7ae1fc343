"""Turns a file into bytes or text: ranges, compression and encodings."""
