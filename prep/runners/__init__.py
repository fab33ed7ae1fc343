"""Runs tasks in local processes, on Dask or on Apache Beam, and keeps their results for reuse."""
