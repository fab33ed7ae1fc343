"""From what the user names to batches: `find/` lists the files, and `read/` reads them.

What both need lies here: a file, what its name says, the layout of a folder, and the work units.
"""
