"""A dataset's folder: its manifest, its one reader and its one writer."""
