"""The `prep` command: arguments in, messages out."""
