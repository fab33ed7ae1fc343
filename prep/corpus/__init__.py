"""Documents, the changes that are made to them, and the files that store them."""
