"""Turns a column into compressed bytes and back, with nothing that could run code when read."""

import base64
import datetime
import decimal
import json
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Values = bytes | NDArray[Any] | list[Any]

_ZSTD_LEVEL = 1
_BYTES, _SCALARS, _JSON = "bytes", "scalars", "json"
_SCALAR_TYPES = frozenset((str, int, float, bool, bytes, type(None)))

# In JSON, a value that it has no type for is an object such as {"\0date": "2024-12-31"}.
_PARSERS: dict[str, Callable[[str], Any]] = {
    "\0bytes": base64.b64decode,
    "\0date": datetime.date.fromisoformat,
    "\0datetime": datetime.datetime.fromisoformat,
    "\0Decimal": decimal.Decimal,
}


class Encoded(NamedTuple):
    """A stored column.

    Attributes:
      type: NumPy's name for an array's type; 'bytes' for one buffer; 'scalars' for a list that
        MessagePack holds exactly; or 'json' for any other list.
      data: Compressed.
    """

    type: str
    data: bytes


def encode(values: Values) -> Encoded:
    if isinstance(values, bytes):
        kind, data = _BYTES, values
    elif isinstance(values, np.ndarray):
        kind, data = values.dtype.str, values.tobytes()
    else:
        kind, data = _encode_list(values)
    return Encoded(kind, zstd.compress(data, _ZSTD_LEVEL))


def decode(column: Encoded) -> Any:
    data = zstd.decompress(column.data)
    if column.type == _BYTES:
        return data
    if column.type == _SCALARS:
        return msgspec.msgpack.decode(data)
    if column.type == _JSON:
        return json.loads(data, object_hook=_untagged if b'{"\\u0000' in data else None)
    return np.frombuffer(data, column.type)


def _encode_list(values: list[Any]) -> tuple[str, bytes]:
    if _SCALAR_TYPES.issuperset(map(type, values)):
        try:
            return _SCALARS, msgspec.msgpack.encode(values)
        except (OverflowError, UnicodeEncodeError):  # A huge integer, or half a surrogate pair.
            pass
    return _JSON, json.dumps(values, default=_tagged).encode()


def _tagged(value: bytes | datetime.date | decimal.Decimal) -> dict[str, str]:
    text = base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
    return {f"\0{type(value).__name__}": text}


def _untagged(value: dict[str, Any]) -> Any:
    tag = next(iter(value), "")
    return _PARSERS[tag](value[tag]) if tag in _PARSERS else value
