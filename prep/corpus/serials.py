"""A serial is a document's number in one build: its unit's, then its place in that unit."""

_PLACE_BITS = 34
BITS = 56  # A table's cell has room for a rank beside it.


def serial_range(index: int) -> tuple[int, int]:
    """Returns the first and the last serial that the documents of unit `index` can have."""
    return index << _PLACE_BITS, ((index + 1) << _PLACE_BITS) - 1
