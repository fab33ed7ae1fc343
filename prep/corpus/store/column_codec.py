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
_PARSERS: dict[str, Callable[[Any], Any]] = {
    "\0bytes": base64.b64decode,
    "\0date": datetime.date.fromisoformat,
    "\0datetime": datetime.datetime.fromisoformat,
    "\0Decimal": decimal.Decimal,
    "\0dict": dict,  # A record that would itself pass for such an object, as pairs.
}
_TAG_START = b'{"\\u0000'


class Encoded(NamedTuple):
    """A stored column.

    Attributes:
      type: NumPy's name for an array's type; 'bytes' for one buffer; 'scalars' for a list that
        MessagePack holds exactly; or 'json' for any other list.
      data: The compressed bytes.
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
        return json.loads(data, object_hook=_untagged if _TAG_START in data else None)
    return np.frombuffer(data, column.type)


def _encode_list(values: list[Any]) -> tuple[str, bytes]:
    if _SCALAR_TYPES.issuperset(map(type, values)):
        try:
            return _SCALARS, msgspec.msgpack.encode(values)
        except (OverflowError, UnicodeEncodeError):  # A huge integer, or half a surrogate pair.
            pass
    tags = 0

    def tag(value: Any) -> dict[str, str]:
        nonlocal tags
        tags += 1
        return _tagged(value)

    data = json.dumps(values, default=tag).encode()
    if data.count(_TAG_START) > tags:
        data = json.dumps(_escaped(values), default=_tagged).encode()
    return _JSON, data


def _escaped(value: Any) -> Any:
    """Returns the value with pairs in place of each record that would pass for a tag."""
    if isinstance(value, list | tuple):
        return list(map(_escaped, value))
    if not isinstance(value, dict):
        return value
    record = {name: _escaped(item) for name, item in value.items()}
    return {"\0dict": list(record.items())} if next(iter(record), "") in _PARSERS else record


def _tagged(value: bytes | datetime.date | decimal.Decimal) -> dict[str, str]:
    text = base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
    return {f"\0{type(value).__name__}": text}


def _untagged(value: dict[str, Any]) -> Any:
    tag = next(iter(value), "")
    return _PARSERS[tag](value[tag]) if tag in _PARSERS else value
