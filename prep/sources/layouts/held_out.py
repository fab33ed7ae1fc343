"""Refuses to train on a file that is named as held-out data, where no rule gives it a split.

The name must be plain: `newstest2014.en`, or `eng.testa` beside `eng.train`. `protest.txt` and
`test_results.txt` are training text, and so is any file if all the inputs are named so.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from prep.display import printable
from prep.errors import UsageError
from prep.sources import file_names
from prep.sources.layouts.split_names import SPLIT_WORDS
from prep.sources.layouts.tree import folders_of

_ANY_SIGN = re.compile("test|tst|dev|val|out", re.IGNORECASE)
_CAPITAL = re.compile("(?<=[a-z])(?=[A-Z])")
_BENCHMARK = re.compile(
    r"(?<![a-z])(news(discuss)? ?(test|dev)|dev ?test|tst(?=\d{4})|held[-_ ]?out)(?![a-z])"
)
_HELD_OUT = re.compile(
    rf"(?<![a-z])({SPLIT_WORDS['validation']}|{SPLIT_WORDS['test']}|test[ab]|hold[-_ ]?out)"
    r" ?(set|data)?(?![a-z])"
)
_TRAIN = re.compile(rf"(?<![a-z])({SPLIT_WORDS['train']}) ?(set|data)?(?![a-z])")
# Alone, these can hardly name anything else. `dev` or `evaluation` can, unless it is a table.
_PLAIN_NAME = re.compile(r"(test|valid|validation|hold[-_ ]?out)[-_ ]?(set|data)?(-\d+-of-\d+)?")
_SHORT_SUFFIX = re.compile(r"\.[a-z]{2,3}$")  # A language, or `raw`.


class _Suspect(NamedTuple):
    """A folder, and the letters of a name in it that has a held-out word, without that word."""

    folder: str
    rest: str


def refuse_among(paths: Callable[[], Iterable[str]], archive: str = "") -> str | None:
    """Raises `UsageError` for the first file that plainly should not be trained on.

    Args:
      paths: Gives the files that are trained on by default. It is called up to twice.
      archive: What holds them, if anything.

    Returns:
      One of them, if they are all named so. The user can then have meant nothing else.
    """
    plain, has_others = None, False
    suspects: dict[_Suspect, str] = {}
    for path in paths():
        is_plain = False
        for folder, words in _names_on(path) if _ANY_SIGN.search(path) else ():
            is_plain = is_plain or _is_plain(words, path)
            if _HELD_OUT.search(words):
                suspects.setdefault(_Suspect(folder, _letters(_HELD_OUT.sub("", words))), path)
        plain = plain or (path if is_plain else None)
        has_others = has_others or not is_plain
    found = plain if plain and has_others else next(_with_twins(suspects, paths), None)
    if found:
        raise _refusal(found, archive)
    return plain


def _names_on(path: str) -> Iterator[tuple[str, str]]:
    """Each folder and the next name's words: 'a/myTest.en' -> ('', 'a'), ('a/', 'my test')."""
    if file_names.is_one_document(path):
        return
    for folder, part in folders_of(file_names.stem(path)):
        yield folder, _SHORT_SUFFIX.sub(_unless_a_word, _CAPITAL.sub(" ", part).lower())


def _unless_a_word(suffix: re.Match[str]) -> str:
    return suffix[0] if _HELD_OUT.search(suffix[0]) else ""


def _letters(words: str) -> str:
    return "".join(filter(str.isalpha, words))


def _is_plain(words: str, path: str) -> bool:
    if _BENCHMARK.search(words) or _PLAIN_NAME.fullmatch(words):
        return True
    is_bare = bool(_HELD_OUT.search(words)) and not _letters(_HELD_OUT.sub("", words))
    return is_bare and file_names.is_table_or_archive(path)


def _with_twins(suspects: dict[_Suspect, str], paths: Callable[[], Iterable[str]]) -> Iterator[str]:
    """The suspects that lie beside a bare `train`, or beside their own name without its word."""
    by_folder = {suspect.folder: path for suspect, path in reversed(suspects.items())}
    for path in paths() if suspects else ():
        for folder, words in _names_on(path):
            if folder not in by_folder or _HELD_OUT.search(words):
                continue
            rest = _letters(_TRAIN.sub("", words))
            if _TRAIN.search(words) and not rest:
                yield by_folder[folder]
            elif rest and _Suspect(folder, rest) in suspects:
                yield suspects[_Suspect(folder, rest)]


def _refusal(path: str, archive: str) -> UsageError:
    problem = "is named like held-out data, but would be trained on."
    if archive:
        return UsageError(
            f"{printable(f'{archive}/{path}')} {problem} Unpack the archive and give the file a "
            "`split` in a config file, or give the archive `split: train` to train on all of it."
        )
    return UsageError(
        f"{printable(path)} {problem} Leave it out, or list it under `inputs` in a config file as "
        "{path: FILE, split: test}; with `split: train`, it is trained on."
    )
