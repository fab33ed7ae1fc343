"""Estimates a build from a sample, for `--dry_run`. Start at `dry_run.py`."""
