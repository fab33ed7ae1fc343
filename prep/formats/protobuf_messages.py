"""Protobuf classes from a schema in text. Generated ones would need one release of the library."""

import functools
from typing import Any


@functools.cache
def message_class(schema: str, name: str) -> Any:
    """Returns the class of the message `name` in a `FileDescriptorProto` in text format."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(schema, descriptor_pb2.FileDescriptorProto()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
