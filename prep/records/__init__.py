"""What is stored: the record formats, the row layout, the wire formats and the file names."""
