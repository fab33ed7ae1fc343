"""What a folder means: which of its files are data, and which split each is in."""
