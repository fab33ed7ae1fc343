"""`input_format: module:name`: the user's own function, from a binary file to dicts."""

import contextlib
import functools
import io
from collections.abc import Iterator
from typing import IO, Any

from prep import user_code
from prep.corpus.plain_values import approximate_size
from prep.errors import DataError, UsageError
from prep.inputs import code_names
from prep.inputs.read.formats.base import Items, StreamFormat
from prep.inputs.read.read_state import Damage, ReadState, SampleMeter
from prep.inputs.read.records import record_reading
from prep.inputs.read.records.record_reading import Record
from prep.inputs.read.streams import byte_streams
from prep.inputs.read.streams.byte_streams import Blocks
from prep.inputs.read.streams.seekable import SeekableStream
from prep.user_code import UserCode
from prep.user_code.values import NotPlain, plain_record

_MAX_GROUP_RECORDS = 256
_MAX_GROUP_CHARACTERS = 256 << 10
_WHAT_TO_GIVE = "Have it yield a dict or a str for each document"


class UserFormat(StreamFormat):
    """Calls the function that is the file's `input_format`."""

    name = "your own format"
    suffixes = ()

    def read(self, stream: Blocks, state: ReadState) -> Items:
        head, stream = byte_streams.peek(stream)
        if not head:  # As for any format, an empty file holds nothing and is not damaged.
            return iter(())
        return record_reading.detect_and_read(_records(stream, state), "record", state)


def _records(stream: Blocks, state: ReadState) -> Iterator[Record]:
    code = state.file.input_format
    assert isinstance(code, UserCode)
    group_size = 1 if state.meter.is_followed else _MAX_GROUP_RECORDS
    name, spool_folder = _name_for_user(state), state.settings.spool_folder
    parse = functools.partial(_parse, code, name, spool_folder, group_size)
    groups = code.outside_launcher(parse, stream)
    count = 0
    try:
        for group in _metered(groups, state.meter):
            yield from (Record(count + number, value) for number, value in enumerate(group, 1))
            count += len(group)
    except _Failure as failure:
        what, is_damage = failure.args
        cause = f"at record {count + 1}, the input_format {code.label} {what}"
        raise Damage(cause) if is_damage else UsageError(f"{state.place()}: {cause}.") from None
    except user_code.Crash as crash:
        raise DataError(
            f"{state.place()}: the input_format {code.label} crashed, with {crash}. Correct it, "
            "or leave that file out."
        ) from None
    for _ in stream:  # A compressed file's checksum is at its end.
        pass
    if not count:
        state.counts.skip_file(state.path, "input_format gave no records")


def _name_for_user(state: ReadState) -> str:
    """Returns the file name that the function sees: 'a/b.xlsx' for /data/a/b.xlsx.gz.

    It is the path within the input, since cache keys cover only that.
    """
    name = "/".join(filter(None, (state.file.inner_path, state.member)))
    return name.rpartition(".")[0] if name.lower().endswith(code_names.COMPRESSED) else name


def _metered(groups: Iterator[list[Any]], meter: SampleMeter) -> Iterator[list[Any]]:
    """Lets the function read all that it needs for its first record, even in a sample."""
    done_before = meter.done
    with meter.without_limit():
        first = next(groups, None)
    # Those bytes may hold all of the records, so they are not done until the last is handed on.
    read_ahead = meter.done - done_before if meter.is_followed else 0
    meter.done -= read_ahead
    try:
        if first:
            yield first
            yield from groups
    finally:
        meter.done += read_ahead


class _Failure(Exception):
    """The user's function failed. `args` is (what it did, whether damage could explain that)."""


def _parse(
    code: UserCode, name: str, spool_folder: str | None, group_size: int, stream: Blocks
) -> Iterator[list[Any]]:
    """Yields a file's records in groups, the first of which has one record.

    The records before a failure are yielded before it is raised.
    """
    with contextlib.closing(SeekableStream(stream, name, spool_folder)) as raw:
        file = io.BufferedReader(raw)
        values, limit = _values(code.load(), file), 1
        while True:
            group: list[Any] = []
            try:
                with code.running():
                    _fill(group, values, limit)
            except _Failure as failure:
                yield from filter(None, [group])
                raise raw.failure or failure from None
            if not group:
                break
            yield group
            limit = group_size
        if raw.failure:  # The function has caught it.
            raise raw.failure


def _fill(group: list[Any], values: Iterator[dict[str, Any]], limit: int) -> None:
    size = 0
    for record in values:
        group.append(record)
        size += approximate_size(record)
        if len(group) == limit or size > _MAX_GROUP_CHARACTERS:
            return


def _values(function: Any, file: IO[bytes]) -> Iterator[dict[str, Any]]:
    try:
        returned = function(file)
        # To iterate over a dict, a str or a table would give keys, letters or column names.
        if not isinstance(returned, Iterator | list | tuple):
            raise NotPlain(f"returned {type(returned).__name__}. {_WHAT_TO_GIVE}")
        yield from map(plain_record, returned)
    except NotPlain as error:
        raise _Failure(str(error), False) from None
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        is_damage = not isinstance(error, ImportError | NameError)
        raise _Failure(user_code.describe_error(error), is_damage) from None
