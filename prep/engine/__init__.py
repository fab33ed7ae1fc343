"""Runs jobs: a build, a dry run, `prep vocab` and `prep.clean`. Start at `pipeline.py`."""
