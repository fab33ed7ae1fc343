"""The steps that run a fastText model: `language` and `classifier`."""
