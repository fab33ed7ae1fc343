"""Turns the user's inputs into batches: `find/` lists the files, and `read/` reads them.

The rest serves both: `File`, what file names mean, the layouts of folders, and the work units.
"""
