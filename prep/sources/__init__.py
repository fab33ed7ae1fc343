"""From what the user names to documents: `discovery` finds the files, and `reader` reads them."""
