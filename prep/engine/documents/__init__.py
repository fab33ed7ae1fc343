"""Writes tables of documents: an export, and the table of those that were dropped."""
