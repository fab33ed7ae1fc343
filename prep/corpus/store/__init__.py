"""The files that hold a corpus between passes: packs, layers of changes, and sorted tables."""
