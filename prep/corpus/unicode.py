"""Whether a string can be stored as text."""


def is_valid_unicode(text: str) -> bool:
    """Returns whether a string can be encoded as UTF-8.

    It cannot if it holds half of a surrogate pair, as JSON's escapes and undecodable names can.
    """
    if text.isascii():
        return True
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
