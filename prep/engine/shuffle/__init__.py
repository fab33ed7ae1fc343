"""Tokenises and shuffles in bounded memory: scatter to sorted runs, merge, and gather to shards."""
