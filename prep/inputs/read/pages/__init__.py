"""Web pages: from the bytes of one to its text."""
