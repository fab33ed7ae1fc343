"""The passes of `max_tokens`: tokenise a sample that is somewhat too large, and choose from it."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from prep.counts import Counts
from prep.curation import quotas, tables
from prep.curation.tables import Table
from prep.engine import documents, mixing, passes, scatter, shuffle
from prep.engine.job import Job
from prep.errors import DataError
from prep.runners.scratch import ScratchFile
from prep.runners.task import Result
from prep.runners.workspace import Workspace
from prep.sources.units import Unit
from prep.tokenizers.vocabulary import Vocabulary

# The first sample is sized for a very good tokenizer, so that a second is seldom needed.
_SAMPLED_BYTES_PER_TOKEN = 6
_EXTRA_BYTES_PER_STRATUM = 64 << 10
_GROWTH = 4  # Of a sample that fell short.
_TOLERATED_SHORTFALL = 0.01  # Of one stratum's candidates, as a share of the whole budget.
_MAX_STRATA = 1000  # With more groups than this, all are sampled as one.
_ROWS_AT_ONCE = 1 << 16


class Budgeted(NamedTuple):
    """The job with its choice of documents.

    Attributes:
      job: With `within_budget`.
      tokens: What its training split will hold.
      tokens_before: What that would hold with no budget; 0 if not all was tokenised.
    """

    job: Job
    tokens: int
    tokens_before: int


def within_budget(
    job: Job,
    units: Sequence[Unit],
    tokenizer_file: ScratchFile,
    vocabulary: Vocabulary,
    workspace: Workspace,
) -> Budgeted:
    assert job.curation.max_tokens
    budget = job.curation.max_tokens // job.spill.copies
    sizes = _stratum_sizes(job, units, workspace)
    if not sizes:
        return Budgeted(job, 0, 0)
    rate = _SAMPLED_BYTES_PER_TOKEN * budget / sum(sizes.values())
    rates = {name: min(1, rate + _EXTRA_BYTES_PER_STRATUM / size) for name, size in sizes.items()}
    for attempt in itertools.count():
        # Named for the tokenizer, which a rerun may have trained anew.
        name = f"budget-{tokenizer_file.checksum}-{attempt}"
        counting = passes.Pass(workspace, name, "Counting tokens")
        tokens: Counter[str] = Counter()
        text_bytes: Counter[str] = Counter()
        for result in counting.over_units(_count, job, units, rates, tokenizer_file, vocabulary):
            tokens.update(result["tokens"])
            text_bytes.update(result["bytes"])
        shares = _shares(budget, sizes, rates, tokens, text_bytes)
        choosing = passes.Pass(workspace, f"{name}-choice", "Choosing")
        taken = choosing.over_table(_choose, counting.table("candidates"), [*shares.values()])[
            "tokens"
        ]

        short = [name for name, own in rates.items() if own < 1]
        if taken >= quotas.MIN_FILL * budget:
            tolerance = _TOLERATED_SHORTFALL * budget
            short = [name for name in short if tokens[name] + tolerance < shares[name]]
        if not short:
            break
        rates = rates | {name: min(1, _GROWTH * rates[name]) for name in short}
    if tokens.total() and not taken:
        raise DataError(
            "max_tokens is less than any one training document. Raise it, or set --documents to "
            "make shorter ones."
        )
    before = tokens.total() if min(rates.values()) == 1 else 0
    job = job.knowing(within_budget=choosing.table("chosen"))
    return Budgeted(job, taken * job.spill.copies, before * job.spill.copies)


def _stratum_sizes(job: Job, units: Sequence[Unit], workspace: Workspace) -> dict[str, float]:
    """Bytes of training text, times all weights."""
    sizes = mixing.group_sizes(job, units, workspace)
    weighted = {name: size * job.assign.group_weights.get(name, 1) for name, size in sizes.items()}
    return weighted if len(sizes) <= _MAX_STRATA else {"": sum(weighted.values())}


def _shares(
    budget: int,
    sizes: Mapping[str, float],
    rates: Mapping[str, float],
    tokens: Counter[str],
    text_bytes: Counter[str],
) -> dict[str, int]:
    """Divides the budget as the tokens of the whole corpus are divided, going by the sample."""

    def all_tokens(name: str) -> int:
        if rates[name] == 1:
            return tokens[name]
        if not text_bytes[name]:
            return round(sizes[name] / _SAMPLED_BYTES_PER_TOKEN)
        return round(sizes[name] * tokens[name] / text_bytes[name])

    running = list(itertools.accumulate(map(all_tokens, sizes), initial=0))
    bounds = [budget * own // max(running[-1], 1) for own in running]
    return {name: bounds[number + 1] - bounds[number] for number, name in enumerate(sizes)}


def _count(
    stem: str,
    job: Job,
    unit: Unit,
    rates: Mapping[str, float],
    tokenizer_file: ScratchFile,
    vocabulary: Vocabulary,
) -> Result:
    """Tokenises the unit's candidates. It returns their `tokens` and `bytes` by stratum."""
    numbers = {name: number for number, name in enumerate(rates)}
    tokens: Counter[str] = Counter()
    text_bytes: Counter[str] = Counter()

    def rows() -> Iterator[tuple[int, int, int, int]]:
        for batch in documents.assigned_batches(job, unit, Counts()):
            training = [own for own in batch if own.split == "train" and own.copies]
            serials = [own.document.serial for own in training]
            candidates = []
            for own, draw in zip(
                training, quotas.document_draws(serials, job.random_seed), strict=True
            ):
                name = own.document.group if own.document.group in rates else next(iter(rates))
                if draw < rates[name] * own.copies:
                    candidates.append((own, draw, name))
            sampled = [own for own, _, _ in candidates]
            counted = scatter.count_tokens(sampled, job, tokenizer_file, vocabulary)
            for (own, draw, name), count in zip(candidates, counted, strict=True):
                size = own.document.size()
                for key in quotas.copy_draws(draw, own.copies, rates[name]):
                    tokens[name] += count
                    text_bytes[name] += size
                    yield key, own.document.serial, count, numbers[name]

    writer = tables.Writer(stem)
    for some in shuffle.batches(rows(), _ROWS_AT_ONCE):
        writer.add(*zip(*some, strict=True))
    return passes.result_of(candidates=writer.finish()) | {"tokens": tokens, "bytes": text_bytes}


def _choose(stem: str, candidates: Table, shares: Sequence[int]) -> Result:
    writer = tables.Writer(stem)
    tokens = quotas.choose(functools.partial(tables.read, candidates), shares, writer)
    return passes.result_of(chosen=writer.finish()) | {"tokens": tokens}
