"""Reads lists of domains, in the forms that they are published in."""

import contextlib
import io
import json
import os
import re
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from prep import storage
from prep.display import printable
from prep.errors import DataError, UsageError
from prep.storage.entry import Entry

_UT1_LIST = "domains"  # In the folder of each category, beside lists of paths and of patterns.
_UT1_HARMLESS = ("liste_blanche", "liste_bu", "press")
_NO_LISTS = re.compile(r"\.|readme|licen[cs]e|usage$|urls$|expressions$", re.IGNORECASE)
_ARCHIVES = (".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")
_COMMENT = re.compile(r"^\s*(?:[!;\[]|//|@@).*|(?:^|\s)#.*")
_HOSTS_LINE = re.compile(r"(?:0\.0\.0\.0|127\.0\.0\.1|::1?)\s+(.+)")
# One domain: bare, with a wildcard, as an address, as Adblock or dnsmasq has it, or in a CSV file.
_ENTRY = re.compile(
    r"""(?:\|\||https?://|(?:address|server|local)=/|")?(?:\*?\.)?([\w-]+(?:\.[\w-]+)*)\.?"""
    r"""(?:\^(?:\$(?:all|doc|document|important))?|/|/[\d.:]+|"?(?:[,;\t].*)?)"""
)
_ONLY_PART = re.compile(r"(?:\|\||https?://)?[\w.*-]*(?:/|\^?\$)")  # Of a site.
_HIDES_AN_ELEMENT = re.compile(r"\w#[@?$]?#")
_RANK = re.compile(r"^\d+,")
_MAX_UNREAD_SHARE = 0.1


def canonical(host: str) -> str:
    """Returns a host in lower-case ASCII: 'B\u00fccher.Example.' -> 'xn--bcher-kva.example'."""
    host = host.lower().rstrip(".")
    with contextlib.suppress(UnicodeError):
        return host if host.isascii() else host.encode("idna").decode()
    return host


def files_of(paths: Sequence[str]) -> list[Entry]:
    """Returns the list files that these files, folders and globs name. Raises `UsageError`."""
    files = []
    for path in map(storage.absolute, paths):
        entry = storage.stat(path)
        entries = (
            [entry]
            if entry
            else list((storage.glob if storage.is_glob(path) else storage.walk)(path))
        )
        names = {os.path.basename(file.path) for file in entries}
        if not entry:
            entries = [file for file in entries if _is_list(file.path, _UT1_LIST in names)]
        if not entries:
            raise UsageError(
                f"--block_domains {printable(path)}: no list is there. Check the path."
            )
        if len(entries) > 1:
            for file in entries:
                _refuse_harmless(file.path, path)
        files += sorted(entries, key=lambda file: file.path)
    return files


def _is_list(path: str, is_ut1: bool) -> bool:
    name = os.path.basename(path)
    return name == _UT1_LIST if is_ut1 else not _NO_LISTS.match(name)


def _refuse_harmless(path: str, whole: str) -> None:
    category = os.path.basename(os.path.dirname(path))
    if category in _UT1_HARMLESS and os.path.basename(path) == _UT1_LIST:
        raise UsageError(
            f"--block_domains {printable(whole)} has all of UT1's categories, with harmless ones "
            f"such as {category}. Name the folders or the archives of those to block."
        )


def domains(entry: Entry) -> Iterator[str]:
    """Yields the domains in a list file. Raises `DataError` if it is damaged, or is no list."""
    from fsspec import compression, utils

    count = 0
    try:
        with storage.open_file(entry) as file:
            if entry.path.lower().endswith(_ARCHIVES):
                lists = _members(file, entry.path)
            else:
                codec = utils.infer_compression(entry.path)
                lists = iter([compression.compr[codec](file, mode="rb")])
            for lines in map(_lines, lists):
                for domain in _parse_domains(lines):
                    count += 1
                    yield domain
        if not count:
            raise ValueError("it has no domain")
    except (OSError, EOFError, ValueError, tarfile.TarError) as error:
        raise DataError(
            f"--block_domains {printable(entry.path)} cannot be read: {error}. It must list a "
            "domain on each line."
        ) from None


def _members(file: IO[bytes], path: str) -> Iterator[IO[bytes]]:
    with tarfile.open(fileobj=file) as archive:
        members = [member for member in archive if member.isfile()]
        is_ut1 = any(os.path.basename(member.name) == _UT1_LIST for member in members)
        members = [member for member in members if _is_list(member.name, is_ut1)]
        for member in members if len(members) > 1 else ():
            _refuse_harmless(member.name, path)
        yield from filter(None, map(archive.extractfile, members))


def _lines(file: IO[bytes]) -> Iterable[str]:
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return io.TextIOWrapper(file, encoding, errors="replace")


def _parse_domains(lines: Iterable[str]) -> Iterator[str]:
    read = unread = 0
    for line in map(str.strip, lines):
        if "#" in line and _HIDES_AN_ELEMENT.search(line):
            continue
        entry = _ENTRY.fullmatch(_RANK.sub("", line) if "," in line else line)
        if not entry:
            line = _COMMENT.sub("", line).strip()
            entry = _ENTRY.fullmatch(line)
        if hosts := _HOSTS_LINE.fullmatch(line):
            yield from map(canonical, hosts[1].split())
        elif entry:
            yield canonical(entry[1])
        elif line and not _ONLY_PART.match(line):
            unread += 1
        read += 1
    if unread > _MAX_UNREAD_SHARE * read:
        raise ValueError(f"{unread:,} of its {read:,} lines are no domains")
