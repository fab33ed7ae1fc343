"""What a piece of work read, wrote and left out. Counts add up with `+=`."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Self

from prep.display import some

_MOST_EXAMPLES = 10


def _counter() -> Any:
    return dataclasses.field(default_factory=Counter)


@dataclasses.dataclass
class Counts:
    """tokens_read + tokens_repeated = the sum of `tokens`: no token is ever dropped.

    What is dropped is a whole document or file, before it is tokenised, and is counted by reason.
    """

    documents: int = 0
    text_bytes: int = 0
    tokens_read: int = 0
    tokens_repeated: int = 0  # By weights and `dupe_factor`.
    unknown_tokens: int = 0
    replaced_characters: int = 0
    unbroken_files: int = 0  # Files of many lines that hold no blank one.
    records: Counter[str] = _counter()  # By split.
    tokens: Counter[str] = _counter()  # Text tokens written, by split.
    positions: Counter[str] = _counter()  # The same with [CLS] and [SEP].
    group_tokens: Counter[str] = _counter()  # Training tokens, by source or language.
    dropped: Counter[str] = _counter()  # Documents and files, by reason.
    passed_over: Counter[str] = _counter()  # Files that are not text, by reason.
    text_fields: Counter[str] = _counter()  # Files, by the field found in them.
    examples: list[str] = dataclasses.field(default_factory=list)  # Of files passed over.

    def pass_over(self, name: str, reason: str) -> None:
        self.passed_over[reason] += 1
        self._add_examples([name.rpartition("/")[2]])

    def _add_examples(self, names: list[str]) -> None:
        self.examples = sorted({*self.examples, *names})[:_MOST_EXAMPLES]

    def __iadd__(self, other: Self) -> Self:
        for name, value in vars(other).items():
            if isinstance(value, Counter):
                getattr(self, name).update(value)
            elif isinstance(value, int):
                setattr(self, name, getattr(self, name) + value)
        self._add_examples(other.examples)
        return self

    def notes(self) -> Iterator[str]:
        """What reading decided or lost, for the commands that print no summary."""
        if self.text_fields:
            yield f"Text field found: {some(sorted(self.text_fields))}."
        for reason, count in sorted(self.dropped.items()):
            yield f"Left out, {reason}: {count:,}."
        for reason, count in sorted(self.passed_over.items()):
            yield f"Files passed over, {reason}: {count:,}."
        if self.replaced_characters:
            yield f"Undecodable characters replaced: {self.replaced_characters:,}."

    def to_dict(self) -> dict[str, Any]:
        return {k: dict(v) if isinstance(v, Counter) else v for k, v in vars(self).items()}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        counts = cls()
        for name, default in vars(cls()).items():
            setattr(counts, name, type(default)(saved.get(name, default)))
        return counts
