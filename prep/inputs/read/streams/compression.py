"""Compressed files. One may be several streams end to end, each with a checksum at its end.

The standard library's file objects are not used: all but gzip's take a later stream that is
damaged for the end of the file.
"""

import contextlib
import functools
import io
import re
import sys
import tempfile
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from prep.errors import DataError
from prep.inputs import code_names
from prep.inputs.read.read_state import Damage, ReadState
from prep.inputs.read.streams import byte_streams
from prep.inputs.read.streams.byte_streams import Blocks
from prep.inputs.read.warc import warc_records

_SIGNATURE = re.compile(
    rb"(?P<gzip>\x1f\x8b)"
    rb"|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"  # Then a block, or the end.
    rb"|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"  # Or a skippable frame.
)
# A .warc.zst may start with a skippable frame that holds the dictionary of all its others.
_DICTIONARY_FRAME, _FRAME_HEADER_BYTES = b"\x5d\x2a\x4d\x18", 8
_ZSTD_FRAME, _DICTIONARY = b"\x28\xb5\x2f\xfd", b"\x37\xa4\x30\xec"
_MAX_DICTIONARY_BYTES = 32 << 20
_FAILED_ALLOCATION = re.compile("not enough memory|insufficient memory|Unable to create")
_FIRST_BYTES = {"gzip": re.compile(b"\x1f\x8b\x08"), "zstd": re.compile(re.escape(_ZSTD_FRAME))}
_WARC_SIGNATURES = (b"WARC/1.", b"WARC/0.")
_PADDING = b"\0\r\n"  # What may follow a stream.
_GZIP_FRAMING = 31  # As zlib's `wbits`.
_GZIP_SIZE_BYTES = 4  # A gzip stream ends with the size of its content, modulo 4 GiB.
_GZIP_SIZE_TOLERANCE = 64 << 10  # The end of a cut file comes this near once in 30,000 times.
_USUAL_WINDOW_BITS, _MAX_WINDOW_BITS = 27, 31
_READ_BYTES = 64 << 10
_MAX_BLOCK_BYTES = 1 << 20
_SPOOL_MEMORY_BYTES = 8 << 20


class _Corruption(Damage):
    """The stream that starts at byte `stream_start` is corrupt, so its output may be wrong."""

    def __init__(self, cause: str, stream_start: int) -> None:
        super().__init__(cause)
        self.stream_start = stream_start


def codec_of(head: bytes) -> str | None:
    """Returns the codec whose signature starts these bytes, or None."""
    match = _SIGNATURE.match(head)
    return match.lastgroup if match else None


def decompressed(stream: Blocks, codec: str, state: ReadState) -> Blocks:
    """Yields all that can be decompressed, and only then raises `Damage` for any fault."""
    block, size = bytearray(), byte_streams.FIRST_BLOCK_BYTES
    try:
        for data in _all_streams(byte_streams.as_file(stream), codec, state):
            block += data
            if len(block) >= size:
                yield bytes(block)
                block.clear()
                size = min(2 * size, _MAX_BLOCK_BYTES)
    except Damage:
        yield bytes(block)
        raise
    yield bytes(block)


def checked_and_decompressed(stream: Blocks, codec: str, state: ReadState) -> Blocks:
    """Decompresses, but yields nothing of a corrupt stream. One that is only cut short is kept.

    A changed bit can garble all that follows it, and may show only in the checksum. So the file is
    copied to scratch space and decompressed twice. A crawl usually has a stream for each record,
    and there the streams after a corrupt one are kept.
    """
    with tempfile.SpooledTemporaryFile(
        _SPOOL_MEMORY_BYTES, dir=state.settings.spool_folder
    ) as spool:
        damage = None
        try:
            for block in stream:
                spool.write(block)
        except Damage as outer_damage:  # Of an archive around it.
            damage = outer_damage
        size = spool.tell()
        checked = 0
        while corruption := _first_corruption(spool, codec, state, checked):
            start = corruption.stream_start
            next_record = _next_record(spool, codec, state, start)
            if next_record is None:
                spool.truncate(start)
                damage = Damage(str(corruption), size - start)
                break
            _blank_out(spool, start, next_record.offset)
            state.counts.drop(warc_records.DAMAGED_RECORD, 1 + next_record.passed)
            state.counts.lost_bytes += next_record.offset - start
            checked = next_record.offset
        spool.seek(0)
        yield from decompressed(byte_streams.blocks(spool), codec, state)
        if damage:
            raise damage


def _first_corruption(
    file: IO[bytes], codec: str, state: ReadState, offset: int
) -> _Corruption | None:
    """Returns the first corruption from `offset` on, or None. A stream may be cut short."""
    file.seek(0)
    try:
        for _ in _all_streams(file, codec, state, offset):
            pass
    except Damage as damage:
        return damage if isinstance(damage, _Corruption) else None
    return None


class _NextRecord(NamedTuple):
    """Where a record's stream starts, and how many unreadable streams seem to lie before it."""

    offset: int
    passed: int


def _next_record(file: IO[bytes], codec: str, state: ReadState, after: int) -> _NextRecord | None:
    """Returns the next stream that starts a WARC record; None if there is none, or no WARC."""

    def starts_a_record(offset: int) -> bool:
        file.seek(0)
        with contextlib.suppress(Damage, DataError):  # Chance bytes may ask for any window.
            return next(_all_streams(file, codec, state, offset), b"").startswith(_WARC_SIGNATURES)
        return False

    is_named_as_warc = code_names.last_part(state.path).endswith((".warc", ".wet"))
    if codec not in _FIRST_BYTES or not (is_named_as_warc or starts_a_record(0)):
        return None
    offset, passed = after, 0
    while (candidate := byte_streams.find(file, _FIRST_BYTES[codec], offset + 1)) is not None:
        if starts_a_record(candidate):
            return _NextRecord(candidate, passed)
        offset, passed = candidate, passed + 1
    return None


def _blank_out(file: IO[bytes], start: int, end: int) -> None:
    """Overwrites bytes [start, end) with zeros, which count as padding between streams."""
    file.seek(start)
    for offset in range(start, end, _MAX_BLOCK_BYTES):
        file.write(bytes(min(_MAX_BLOCK_BYTES, end - offset)))


def _library(
    codec: str, window_bits: int, dictionary: bytes
) -> tuple[Callable[[], Any], type[Exception]]:
    """Returns a factory of decompressors for one stream each, and the exception that they raise."""
    import bz2
    import lzma

    from zlib_ng import zlib_ng  # Twice as fast as zlib, and no other core can share this work.

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    window: dict[int, int] = {zstd.DecompressionParameter.window_log_max: window_bits}
    shared = functools.cache(lambda: zstd.ZstdDict(dictionary) if dictionary else None)
    gzip_error: Any = zlib_ng.error  # Its stub declares an instance, though it is a class.
    libraries: dict[str, tuple[Callable[[], Any], type[Exception]]] = {
        "gzip": (lambda: zlib_ng.decompressobj(_GZIP_FRAMING), gzip_error),
        "bzip2": (bz2.BZ2Decompressor, OSError),
        "xz": (lzma.LZMADecompressor, lzma.LZMAError),
        "zstd": (lambda: zstd.ZstdDecompressor(shared(), options=window), zstd.ZstdError),
    }
    return libraries[codec]


def _window_bits(memory: int | None) -> int:
    """Returns log2 of the longest zstd window that fits in half of the option `memory`."""
    fitting = (memory // 2).bit_length() - 1 if memory else _MAX_WINDOW_BITS
    return min(max(fitting, _USUAL_WINDOW_BITS), _MAX_WINDOW_BITS)


def _all_streams(file: IO[bytes], codec: str, state: ReadState, offset: int = 0) -> Blocks:
    """Yields the output of every stream from `offset` on.

    The file must be positioned at its start, where any dictionary is.
    """
    window_bits = _window_bits(state.settings.memory)
    start = file.read(_FRAME_HEADER_BYTES)
    dictionary, bytes_read = b"", 0
    size = int.from_bytes(start[len(_DICTIONARY_FRAME) :], "little")
    if start.startswith(_DICTIONARY_FRAME) and size <= _MAX_DICTIONARY_BYTES:
        frame = file.read(size)
        if len(frame) < size:
            raise Damage(f"the {codec} data is cut short")
        dictionary, start, bytes_read = _dictionary(frame, state), b"", len(start) + size
    if offset:
        start, bytes_read = b"", file.seek(offset)
    new_decompressor, library_error = _library(codec, window_bits, dictionary)
    stream_start, stream_size, decompressor, last_bytes = 0, 0, None, b""
    while data := start + file.read(_READ_BYTES):
        start = b""
        bytes_read += len(data)
        last_bytes = (last_bytes + data[-_GZIP_SIZE_BYTES:])[-_GZIP_SIZE_BYTES:]
        while data:
            if decompressor is None:
                data = data.lstrip(_PADDING)
                if not data:
                    break
                stream_start, stream_size = bytes_read - len(data), 0
            try:
                decompressor = decompressor or new_decompressor()
                for output in _all_output(decompressor, data):
                    stream_size += len(output)
                    yield output
            except (library_error, ValueError) as error:  # The second is of a dictionary.
                if _FAILED_ALLOCATION.search(str(error)):
                    raise MemoryError from None
                if "memory" in str(error):  # That is no damage, so it is never skipped.
                    raise DataError(
                        f"{state.place()} needs a longer {codec} window than the memory allows. "
                        "Raise --memory to over twice the window, which is 2 GiB for `zstd "
                        "--long=31`, or unpack it first."
                    ) from None
                raise _Corruption(f"the {codec} data is damaged ({error})", stream_start) from None
            if not decompressor.eof:
                break
            data, decompressor = decompressor.unused_data, None
    if decompressor is None:
        return
    if codec == "gzip" and _is_gzip_trailer(last_bytes, stream_size):
        raise _Corruption("the gzip data is damaged (it runs on into its checksum)", stream_start)
    raise Damage(f"the {codec} data is cut short")


def _is_gzip_trailer(last_bytes: bytes, stream_size: int) -> bool:
    """Returns whether a file's last bytes state about `stream_size`.

    The file is then whole, and a changed bit hid the end of the stream.
    """
    modulus = 1 << (8 * _GZIP_SIZE_BYTES)
    difference = (int.from_bytes(last_bytes, "little") - stream_size) % modulus
    return min(difference, modulus - difference) < min(stream_size, _GZIP_SIZE_TOLERANCE)


def _dictionary(frame: bytes, state: ReadState) -> bytes:
    """Returns the zstd dictionary in a skippable frame. It may itself be compressed."""
    if frame.startswith(_ZSTD_FRAME):
        blocks = _all_streams(io.BytesIO(frame), "zstd", state)
        frame = byte_streams.as_file(blocks).read(_MAX_DICTIONARY_BYTES)
    return frame if frame.startswith(_DICTIONARY) else b""


def _all_output(decompressor: Any, data: bytes) -> Blocks:
    """Yields a decompressor's output in small blocks, since a little data can hold gigabytes."""
    while not decompressor.eof:
        output = decompressor.decompress(data, byte_streams.FIRST_BLOCK_BYTES)
        if not output:
            return
        yield output
        data = getattr(decompressor, "unconsumed_tail", b"")  # The others keep it, unlike zlib's.
