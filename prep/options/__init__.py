"""How an option is declared, and the parsers of its value."""
