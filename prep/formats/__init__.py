"""How datasets are stored: what a record holds, the file names, and a module for each format."""
