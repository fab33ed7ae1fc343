"""The steps that call the user's code: an item of `steps`, and `transform`."""
