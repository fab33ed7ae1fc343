"""Which documents are written, how often, and to which split."""
