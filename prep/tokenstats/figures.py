"""Running sums for one group and tokenizer, and the figures that follow from them."""

import bisect
import dataclasses
import itertools
import math
from collections import Counter
from typing import Any, NamedTuple

from prep.config import Config
from prep.records import formats as schema

Row = dict[str, Any]

_FILL = {"masked": 0.985, "tokens": 0.985, "text": 0.93}  # Of a row that a long document fills.
_FLAG_IF_DEARER_BY = 0.02
_FLAG_IF_UNKNOWN = 0.05


class Measured(NamedTuple):
    """One document, under one tokenizer."""

    bytes: int
    characters: int
    tokens: int
    unknown_tokens: int
    unknown_bytes: int
    fallback_bytes: int

    def plus(self, other: "Measured") -> "Measured":
        return Measured(*map(int.__add__, self, other))


@dataclasses.dataclass
class Sums:
    """Grows with the number of distinct lengths, not of documents."""

    total: Measured = Measured(0, 0, 0, 0, 0, 0)
    lengths: Counter[int] = dataclasses.field(default_factory=Counter)
    bytes_squared: int = 0
    products: int = 0

    def add(self, document: Measured) -> None:
        self.total = self.total.plus(document)
        self.lengths[document.tokens] += 1
        self.bytes_squared += document.bytes**2
        self.products += document.bytes * document.tokens

    def margin(self) -> float | None:
        """Half the 95% interval of a ratio estimator, with documents as the sampling unit."""
        count, ratio = self.lengths.total(), self.total.tokens / self.total.bytes
        if count < 2:
            return None
        squares = sum(length**2 * times for length, times in self.lengths.items())
        residual = squares - 2 * ratio * self.products + ratio**2 * self.bytes_squared
        student = 1.96 + 2.4 / (count - 1) + 3 / (count - 1) ** 2 + 5.3 / (count - 1) ** 4
        return student * math.sqrt(max(residual, 0) * count / (count - 1)) / self.total.bytes

    def percentile(self, percent: int) -> int:
        """By nearest rank."""
        lengths = sorted(self.lengths)
        ranks = list(itertools.accumulate(self.lengths[length] for length in lengths))
        return lengths[bisect.bisect_left(ranks, ranks[-1] * percent / 100)]

    def histogram(self) -> list[int]:
        """Item i counts the documents of 2**i up to 2**(i + 1) tokens."""
        bins = [0] * max(1, max(self.lengths).bit_length())
        for length, times in self.lengths.items():
            bins[max(length.bit_length() - 1, 0)] += times
        return bins


def row(group: str, tokenizer: str, sums: Sums, corpus_bytes: float, config: Config) -> Row:
    total, documents, margin = sums.total, sums.lengths.total(), sums.margin()
    ratio, scale = total.tokens / total.bytes, corpus_bytes / total.bytes
    # What the text would cost if each unknown byte were a token, as under byte fallback.
    honest = (total.tokens - total.unknown_tokens + total.unknown_bytes) / total.bytes
    unknown = total.unknown_bytes / total.bytes
    length = config.max_encoder_length
    room = _FILL[config.format] * (length - 2)
    if config.format == "text":
        records = (
            sum(math.ceil(size / room) * times for size, times in sums.lengths.items()) * scale
        )
    else:
        records = (total.tokens + documents) * scale / room
    tokens = round(total.tokens * scale)
    return {
        "group": group,
        "tokenizer": tokenizer,
        "documents": documents,
        "bytes": total.bytes,
        "tokens": total.tokens,
        "tokens_per_byte": ratio,
        "tokens_per_byte_low": None if margin is None else max(ratio - margin, 0),
        "tokens_per_byte_high": None if margin is None else ratio + margin,
        "characters_per_token": total.characters / total.tokens if total.tokens else None,
        "unknown_byte_share": unknown,
        "fallback_byte_share": total.fallback_bytes / total.bytes,
        "flagged": honest > ratio * (1 + _FLAG_IF_DEARER_BY) or unknown > _FLAG_IF_UNKNOWN,
        "best": False,
        **{f"tokens_p{percent}": sums.percentile(percent) for percent in (10, 50, 90, 99)},
        "sampled": round(corpus_bytes) > total.bytes,
        "estimated_tokens": tokens,
        "estimated_records": math.ceil(records),
        "estimated_disk_bytes": schema.estimated_bytes(
            config.format, length, config.predictions, records, tokens, corpus_bytes
        ),
        "length_histogram": sums.histogram(),
    }


def mark_best(rows: list[Row]) -> None:
    """Among one group's tokenizers, the cheapest that does not owe its figure to <unk>."""
    fair = [row for row in rows if not row["flagged"]]
    if fair and len(rows) > 1:
        min(fair, key=lambda row: row["tokens_per_byte"])["best"] = True
