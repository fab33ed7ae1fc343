"""Serialised `tf.train.Example`s to features, without TensorFlow."""

import contextlib
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prep.records import varints
from prep.records.formats import Feature

# The wire format of an Example. Each list is declared as bytes, so that a list of numbers arrives
# still packed, and NumPy can decode a whole batch of them at once.
_SCHEMA = """
name: "prep_example.proto"
message_type {
  name: "List"
  field { name: "values" number: 1 label: LABEL_REPEATED type: TYPE_BYTES }
}
message_type {
  name: "Feature"
  field { name: "string" number: 1 label: LABEL_OPTIONAL type_name: "List" }
  field { name: "float32" number: 2 label: LABEL_OPTIONAL type_name: "List" }
  field { name: "int64" number: 3 label: LABEL_OPTIONAL type_name: "List" }
}
message_type {
  name: "Entry"
  field { name: "name" number: 1 label: LABEL_OPTIONAL type: TYPE_BYTES }
  field { name: "feature" number: 2 label: LABEL_OPTIONAL type_name: "Feature" }
}
message_type {
  name: "Features"
  field { name: "entries" number: 1 label: LABEL_REPEATED type_name: "Entry" }
}
message_type {
  name: "Example"
  field { name: "features" number: 1 label: LABEL_OPTIONAL type_name: "Features" }
}
"""
_FLOAT = np.dtype("<f4")


@functools.cache
def _example_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


def _features_by_name(record: bytes) -> dict[str, Any]:
    from google.protobuf import message

    try:
        example = _example_class().FromString(record)
    except message.DecodeError:
        raise ValueError("it is not a tf.train.Example") from None
    entries = example.features.entries
    return {entry.name.decode(errors="replace"): entry.feature for entry in entries}


def values(record: bytes) -> dict[str, list[bytes] | int | float]:
    """Each feature of any Example: its strings, or its integer if it has one, or else infinity.

    Raises:
      ValueError: The record is not an Example.
    """
    return {name: _value(feature) for name, feature in _features_by_name(record).items()}


def _value(feature: Any) -> list[bytes] | int | float:
    if feature.HasField("string"):
        return list(feature.string.values)
    packed = b"".join(feature.int64.values)
    if len(packed) == 1:  # Most are, and this is far quicker.
        return packed[0]
    if 1 < len(packed) <= varints.MAX_BYTES:
        with contextlib.suppress(ValueError):
            return int(varints.decode_rows([packed], 1)[0, 0])
    return math.inf


def parse(records: Sequence[bytes], features: Mapping[str, Feature]) -> dict[str, Any]:
    """A column for each feature: a list of bytes for a string, or an array [records, size].

    Raises:
      ValueError: A record lacks one of `features`, or holds it in another type or size.
    """
    examples = [_features_by_name(record) for record in records]
    batch: dict[str, Any] = {}
    for name, feature in features.items():
        if not all(name in example for example in examples):
            raise ValueError(f"no feature {name}")
        lists = [getattr(example[name], feature.dtype).values for example in examples]
        batch[name] = _column(lists, feature)
    return batch


def _column(lists: list[Sequence[bytes]], feature: Feature) -> Any:
    if feature.size is None:
        if any(len(values) != 1 for values in lists):
            raise ValueError("not one string")
        return [values[0] for values in lists]
    packed = [b"".join(values) for values in lists]
    if feature.dtype == "int64":
        return varints.decode_rows(packed, feature.size)
    if any(len(row) != feature.size * _FLOAT.itemsize for row in packed):
        raise ValueError(f"not {feature.size} floats")
    return np.frombuffer(b"".join(packed), _FLOAT).reshape(-1, feature.size)
