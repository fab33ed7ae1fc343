"""Runners only schedule tasks: in local processes, or on Apache Beam."""
