"""What a file's name says about it."""

import functools
import re

from prep.inputs import code_names
from prep.inputs.read.formats import (
    BY_NAME,
    BY_SUFFIX,
    CODE,
    HTML,
    NOT_TEXT,
    PATH_LIST,
    PLAIN_TEXT,
    USER_FORMAT,
)
from prep.inputs.read.formats.base import InputFormat
from prep.user_code import UserCode

_SHARD_NUMBER = re.compile(r"-\d+-of-\d+$")
_SCRIPT_SUFFIXES = (".py", ".ipynb", ".sh", ".js", ".pl", ".r", ".yaml", ".yml")
# In any part of a path. The lock files of Microsoft Office start with `~$`.
_HIDDEN = re.compile(
    r"/(?:\.(?!\.?(?:/|\Z))|~\$|(?:__macosx|__pycache__|thumbs\.db|desktop\.ini)(?:/|\Z))"
)


def _bare(name: str) -> str:
    """'a/B.tfrecord-1-of-2.gz' -> 'b.tfrecord'."""
    part = code_names.last_part(name)
    return _SHARD_NUMBER.sub("", part) if "-of-" in part else part


def _by_suffix(name: str) -> InputFormat | None:
    _, dot, suffix = _bare(name).rpartition(".")
    return BY_SUFFIX.get(suffix) if dot else None


@functools.lru_cache(code_names.RECENT_NAMES)
def _by_name(name: str) -> InputFormat | None:
    return CODE if code_names.is_build_file(name) else _by_suffix(name)


def format_of(name: str, input_format: str | UserCode | None = None) -> InputFormat | None:
    """JSON Lines for 'a/B.JSONL.gz'; None if the name does not tell.

    The option `input_format` overrules any name but that of an archive or of a binary file. A
    function of the user's gets binary files too.
    """
    named = _by_name(name)
    if not input_format or (named and named.is_archive):
        return named
    if isinstance(input_format, UserCode):
        return USER_FORMAT
    return named if named is NOT_TEXT else BY_NAME[input_format]


def is_archive(name: str) -> bool:
    named = format_of(name)
    return bool(named and named.is_archive)


def is_table_or_archive(name: str) -> bool:
    return not is_one_document(name) and format_of(name) not in (
        None,
        PLAIN_TEXT,
        PATH_LIST,
        NOT_TEXT,
    )


def is_page(name: str) -> bool:
    return format_of(name) is HTML


def is_one_document(name: str) -> bool:
    """Whether it is source code, a notebook or a page. Its name then says nothing of a split."""
    return code_names.kind_of(name) is not None or is_page(name)


def is_script(name: str) -> bool:
    return name.lower().endswith(_SCRIPT_SUFFIXES)


def reason_to_skip(relative_path: str, has_user_format: bool) -> str | None:
    """For a file that merely lies in a folder or an archive, or matches a glob."""
    if is_hidden(relative_path):
        return "hidden"
    return "not text" if format_of(relative_path) is NOT_TEXT and not has_user_format else None


def stem(name: str) -> str:
    """'a/de-DE.jsonl.gz' -> 'a/de-DE'."""
    if _by_suffix(name) is None:
        return name
    folder_size = name.rfind("/") + 1
    return name[: folder_size + _bare(name).rindex(".")]


def may_divide(name: str, input_format: str | UserCode | None = None) -> bool:
    """False where one reader must take the file from start to end."""
    named = format_of(name, input_format)
    if named and not named.is_divisible:
        return False
    return not name.lower().endswith(code_names.COMPRESSED)


def is_hidden(relative_path: str) -> bool:
    return bool(_HIDDEN.search(f"/{relative_path.lower()}"))
