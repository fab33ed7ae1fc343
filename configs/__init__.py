"""Config files that ship with the package, for `--config NAME`."""
