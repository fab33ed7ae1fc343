"""A crawl's list of its files, such as `warc.paths.gz`. As an input, it stands for those files."""

import itertools
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence

from prep import storage, urls
from prep.counts import Counts
from prep.display import printable
from prep.errors import DataError, UsageError
from prep.inputs import code_names
from prep.inputs.files import File
from prep.inputs.find import web_files
from prep.inputs.read.read_state import Damage, ReadSettings, ReadState, SampleMeter
from prep.inputs.read.streams import byte_streams, compression
from prep.storage import threads
from prep.storage.entry import Entry
from prep.urls import Url
from prep.user_code import UserCode

_SUFFIX = ".paths"
_MAX_LINE_BYTES = 4096
_MAX_PROBED_FILES = 32  # A list of more is long.
_SAMPLED_FILES = 8
_THREADS = 8


def is_list(path: str) -> bool:
    is_file = not (storage.is_glob(path) or storage.is_hub_or_tfds(path))
    return is_file and code_names.last_part(path).endswith(_SUFFIX)


def lists_to_expand(paths: Sequence[str]) -> set[str]:
    """Returns the inputs that are lists to expand.

    A list that a shell's wildcard named along with its neighbours is not expanded.
    """
    others = [os.path.abspath(path) for path in paths if not is_list(path) and "://" not in path]
    folders = set(map(os.path.dirname, others))
    return {
        path
        for path in filter(is_list, paths)
        if "://" in path or os.path.dirname(os.path.abspath(path)) not in folders
    }


def entries(
    listed: Entry, wanted: str | None, input_format: str | UserCode | None
) -> Iterator[Entry]:
    """Yields the files that a list names, or those that the option `listed_files` chooses.

    Of many remote files, only a few are probed. All are then given the mean size of those.
    """
    bounds = [int(bound) if bound else None for bound in (wanted or ":").split(":")]
    with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:  # The list may be very long.
        spool.writelines(f"{line}\n" for line in itertools.islice(_lines(listed), *bounds))
        if not spool.tell():
            advice = f"Change --listed_files {wanted}" if wanted else "Check it"
            raise UsageError(
                f"{printable(listed.path)} lists no file that is to be read. {advice}."
            )

        def lines() -> Iterator[str]:
            spool.seek(0)
            return map(str.rstrip, spool)

        yield from _entries_of(lines, listed.path, input_format)


def probe_entry(
    path: str, input_format: str | UserCode | None, list_name: str = "The list"
) -> Entry:
    """Asks for the size and the version of a listed file."""
    entry = web_files.entry_of(path, input_format) if isinstance(path, Url) else storage.stat(path)
    if entry is None:
        raise DataError(
            f"{list_name} names {printable(path)}, which is not there. Name the list where it "
            "lies with its files, as by its https:// address, or choose among them with "
            "--listed_files."
        )
    return entry


def _entries_of(
    lines: Callable[[], Iterator[str]], list_path: str, input_format: str | UserCode | None
) -> Iterator[Entry]:
    """Yields an entry for each line. Each call of `lines` starts again at the first."""

    def entry_of(path: str) -> Entry:
        return probe_entry(path, input_format, printable(list_path))

    def is_remote(line: str) -> bool:
        return storage.is_remote(list_path) or storage.is_remote(line) or urls.is_url(line)

    count = sum(map(is_remote, lines()))
    if count <= _MAX_PROBED_FILES:
        paths = (_resolve_line(line, list_path) for line in lines())
        yield from threads.ordered_map(entry_of, paths, _THREADS, ahead=_MAX_PROBED_FILES)
        return
    sampled_indexes = {count * step // _SAMPLED_FILES for step in range(_SAMPLED_FILES)}
    remote = enumerate(filter(is_remote, lines()))
    sampled_paths = [
        _resolve_line(line, list_path) for index, line in remote if index in sampled_indexes
    ]
    sample = list(threads.ordered_map(entry_of, sampled_paths, _THREADS, ahead=_SAMPLED_FILES))
    size = max(sum(entry.size for entry in sample) // len(sample), 1)
    first, last = sampled_paths[0], sampled_paths[-1]
    for path in (_resolve_line(line, list_path) for line in lines()):
        if storage.is_remote(path):
            other = last if path == first else first
            yield Entry(path, size, has_ranges=False, estimated_from=other)
        else:
            yield entry_of(path)


def _lines(listed: Entry) -> Iterator[str]:
    state = ReadState(ReadSettings(), File(listed, listed.path), Counts(), SampleMeter())
    try:
        with storage.open_file(listed) as file:
            head, stream = byte_streams.peek(byte_streams.blocks(file))
            if codec := compression.codec_of(head):
                stream = compression.decompressed(stream, codec, state)
            text = byte_streams.as_file(stream)
            while line := text.readline(_MAX_LINE_BYTES):
                yield from filter(None, map(str.strip, line.decode("utf-8-sig").splitlines()))
    except (Damage, UnicodeDecodeError) as error:
        raise DataError(f"{state.place()}: {error}. Fetch it again.") from None


def _resolve_line(line: str, list_path: str) -> str:
    """Returns the path that a line of a list stands for.

    'a/b/c.gz' in 'root/a/b/list' -> 'root/a/b/c.gz'. If the two share no folder, the line is
    relative to the list's folder.
    """
    if urls.is_url(line):
        try:
            return urls.parse(line)
        except ValueError:
            raise DataError(f"{printable(list_path)} lists an invalid address. Mend it.") from None
    scheme, is_address, _ = line.partition("://")
    is_absolute = is_address or line.startswith("/")
    if storage.is_remote(list_path):
        is_at_home = (
            list_path.startswith(f"{scheme}://") if is_absolute else ".." not in line.split("/")
        )
        if not is_at_home:  # Someone else's list must not have our own files read.
            raise DataError(
                f"{printable(list_path)} lists {printable(line)}, which lies outside its own "
                "service, or is not relative to it. If that is meant, copy the list to disk."
            )
    if is_absolute:
        return line
    root, overlaps, _ = list_path.rpartition(f"/{line.partition('/')[0]}/")
    if not overlaps or root.endswith(":/"):
        root = list_path.rpartition("/")[0]
    path = f"{root}/{line}"
    return list_path.sibling(path) if isinstance(list_path, Url) else storage.absolute(path)
