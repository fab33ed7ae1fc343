"""The limits that `prep.load` and `prep.data_source` share."""

# Of a seed, given or drawn, and of any other integer argument. It leaves room in an int64.
MAX_INTEGER = 2**62
