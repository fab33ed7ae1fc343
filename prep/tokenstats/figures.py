"""Running sums for one group and tokenizer, and the figures that follow from them."""

import bisect
import dataclasses
import itertools
import math
import operator
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from prep.formats.record_formats import RecordFormat

Row = dict[str, Any]  # docs/stats.md lists its keys.

_PERCENTILES = (10, 50, 90, 99)
# A figure is flagged if <unk> makes it this much too low, or if this share of the bytes is lost.
_MAX_UNDERSTATEMENT = 0.02
_MAX_UNKNOWN_SHARE = 0.05


class Measured(NamedTuple):
    """The counts of a text under one tokenizer.

    `built_tokens` is its length in a build, where newlines may be substituted.
    """

    bytes: int = 0
    characters: int = 0
    tokens: int = 0
    unknown_tokens: int = 0
    unknown_bytes: int = 0
    fallback_bytes: int = 0
    built_tokens: int = 0


def _student_t(degrees_of_freedom: int) -> float:
    """Returns the 97.5% quantile of Student's t, within 1%: 12.7 at 1, and 1.96 in the limit."""
    inverse = 1 / degrees_of_freedom
    return 1.96 + 2.4 * inverse + 3 * inverse**2 + 5.3 * inverse**4


@dataclasses.dataclass
class Sums:
    """Running sums over documents. Their memory grows only with the distinct lengths.

    Attributes:
      total: All documents together.
      lengths: How many have each number of tokens.
      built_lengths: The same in a build.
      bytes_squared: The sum of the squares of their bytes.
      products: The sum of their bytes times their tokens.
    """

    total: Measured = Measured()
    lengths: Counter[int] = dataclasses.field(default_factory=Counter)
    built_lengths: Counter[int] = dataclasses.field(default_factory=Counter)
    bytes_squared: int = 0
    products: int = 0

    def add(self, documents: Sequence[Sequence[int]]) -> None:
        """Adds documents, given as a list of their counts for each field of `Measured`."""
        columns = dict(zip(Measured._fields, documents, strict=True))
        self.total = Measured(*map(sum, documents, self.total))
        self.lengths.update(columns["tokens"])
        self.built_lengths.update(columns["built_tokens"])
        self.bytes_squared += sum(map(operator.mul, columns["bytes"], columns["bytes"]))
        self.products += sum(map(operator.mul, columns["bytes"], columns["tokens"]))

    def margin(self) -> float | None:
        """Returns half the 95% interval of tokens per byte, or None for a single document.

        It is that of a ratio estimator, with documents as the sampling unit.
        """
        count = self.lengths.total()
        if count < 2:
            return None
        ratio = self.total.tokens / self.total.bytes
        tokens_squared = sum(length**2 * times for length, times in self.lengths.items())
        residuals = tokens_squared - 2 * ratio * self.products + ratio**2 * self.bytes_squared
        standard_error = math.sqrt(max(residuals, 0) * count / (count - 1)) / self.total.bytes
        return _student_t(count - 1) * standard_error

    def percentile(self, percent: int) -> int:
        """Returns a percentile of the documents' lengths, by nearest rank."""
        lengths = sorted(self.lengths)
        ranks = list(itertools.accumulate(self.lengths[length] for length in lengths))
        return lengths[bisect.bisect_left(ranks, ranks[-1] * percent / 100)]

    def histogram(self) -> list[int]:
        """Returns a list whose item i counts the documents of 2**i up to 2**(i + 1) tokens."""
        bins = [0] * max(1, max(self.lengths).bit_length())
        for length, times in self.lengths.items():
            bins[max(length.bit_length() - 1, 0)] += times
        return bins


def row(
    group: str, tokenizer: str, sums: Sums, corpus_bytes: float, record_format: RecordFormat
) -> Row:
    """Returns the figures of one group under one tokenizer.

    Args:
      group: Its name.
      tokenizer: Its label.
      sums: The sums over the group's sample.
      corpus_bytes: The size of the whole group, which the estimates are for.
      record_format: The format that the estimates assume.
    """
    total, margin = sums.total, sums.margin()
    ratio = total.tokens / total.bytes
    # What the text would cost if each unknown byte were a token, as under byte fallback.
    lossless_ratio = (total.tokens - total.unknown_tokens + total.unknown_bytes) / total.bytes
    unknown_share = total.unknown_bytes / total.bytes
    is_understated = lossless_ratio > ratio * (1 + _MAX_UNDERSTATEMENT)
    scale = corpus_bytes / total.bytes
    tokens = round(total.built_tokens * scale)
    records = record_format.estimated_records(sums.built_lengths) * scale
    return {
        "group": group,
        "tokenizer": tokenizer,
        "documents": sums.lengths.total(),
        "bytes": total.bytes,
        "tokens": total.tokens,
        "tokens_per_byte": ratio,
        "tokens_per_byte_low": None if margin is None else max(ratio - margin, 0),
        "tokens_per_byte_high": None if margin is None else ratio + margin,
        "characters_per_token": total.characters / total.tokens if total.tokens else None,
        "unknown_byte_share": unknown_share,
        "fallback_byte_share": total.fallback_bytes / total.bytes,
        "flagged": is_understated or unknown_share > _MAX_UNKNOWN_SHARE,
        "best": False,
        **{f"tokens_p{percent}": sums.percentile(percent) for percent in _PERCENTILES},
        "sampled": round(corpus_bytes) > total.bytes,
        "estimated_tokens": tokens,
        "estimated_records": math.ceil(records),
        "estimated_disk_bytes": record_format.estimated_bytes(records, tokens, corpus_bytes),
        "length_histogram": sums.histogram(),
    }


def mark_best(rows: list[Row]) -> None:
    """Marks the cheapest of one group's tokenizers that does not owe its figure to <unk>."""
    unflagged = [row for row in rows if not row["flagged"]]
    if unflagged and len(rows) > 1:
        min(unflagged, key=lambda row: row["tokens_per_byte"])["best"] = True
