"""Extracts the text of web pages."""
