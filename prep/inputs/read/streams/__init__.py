"""From a file to its bytes or its text: ranges, compression and encodings."""
