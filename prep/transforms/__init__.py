"""The steps from a document to a row. Each takes a batch and its own settings."""
