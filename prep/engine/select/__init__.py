"""Decides which documents are written, how often, and to which split."""
