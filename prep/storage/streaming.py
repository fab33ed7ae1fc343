"""Writes a file of any size from its blocks. For a bucket, no copy waits on a local disk."""

import functools
from collections.abc import Iterator

import google_crc32c

from prep import storage
from prep.storage.buckets import Blocks, Buckets, ObjectContent
from prep.storage.entry import Entry, file_blocks


def blocks_of(entry: Entry) -> Iterator[bytes]:
    return file_blocks(functools.partial(storage.open_file, entry))


def write(path: str, blocks: Blocks) -> ObjectContent:
    """Writes a file from its blocks, and returns its size and checksum.

    For a bucket the blocks are read twice: first for their checksum, and then to upload them.
    """
    backend, size, checksum = storage.backend_for(path), 0, 0
    if isinstance(backend, Buckets):
        for block in blocks():
            size, checksum = size + len(block), google_crc32c.extend(checksum, block)
        content = ObjectContent(blocks, size, f"{checksum:08x}")
        backend.upload_blocks(content, path)
        return content
    with storage.writing(path) as file:
        for block in blocks():
            file.write(block)
            size, checksum = size + len(block), google_crc32c.extend(checksum, block)
    return ObjectContent(blocks, size, f"{checksum:08x}")


def copy(source: Entry, checksum: str, path: str) -> None:
    """Copies a file whose CRC32C is known. Unlike `storage.copy`, it stages no upload on disk."""
    backend = storage.backend_for(path)
    if isinstance(backend, Buckets) and storage.is_remote(source.path):
        blocks = functools.partial(blocks_of, source)
        backend.upload_blocks(ObjectContent(blocks, source.size, checksum), path)
    else:
        storage.copy(source, path)
