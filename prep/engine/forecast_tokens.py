"""The tokens that a dry run expects, after weights, shares and any budget."""

import dataclasses
import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from prep.config import Config
from prep.config.settings import record_format_of, settings_for
from prep.corpus.normalise import NormaliseSettings
from prep.counts import Counts
from prep.dataset import losses
from prep.engine import front, run
from prep.engine.forecast_sample import Seen, documents_in
from prep.engine.run import ChosenTokenizer
from prep.rows.tokenise import Tally, tokenise
from prep.selection import budget, mixing, sampling
from prep.selection.splits import AssignedBatch
from prep.tokenizers import loading, training


def trained(config: Config, seen: Sequence[Seen]) -> ChosenTokenizer:
    """A vocabulary of the size that the build's would have, from the sample."""
    training_text = [pair for pair in documents_in(seen) if pair[0].split == "train"]
    lines = [
        line
        for assigned, _ in training_text or documents_in(seen)
        for line in sampling.lines_of(assigned.document.text)
    ]
    total = sum(assigned.document.size() * scale for assigned, scale in training_text)
    size = config.vocab_size or training.default_size(
        lines, min(round(total), sampling.SAMPLE_BYTES)
    )
    keeps_lines = "\n" in NormaliseSettings(config.substitute_newline).newline
    model = training.train(lines, size, keeps_lines or any("\n" in line for line in lines))
    return run.choose(loading.parse(model, "The trained vocabulary"), config, trained=True)


def count_tokens(
    config: Config, seen: Sequence[Seen], chosen: ChosenTokenizer, counts: Counts
) -> float:
    """Fills in the tokens, and raises as the build would. Returns the seconds for all of it."""
    chosen.tokenizer.encode([""])
    tokens: dict[tuple[str, str, str], float] = defaultdict(float)  # By split, group and share.
    sizes: dict[str, float] = defaultdict(float)
    seconds = 0.0
    for one in seen:
        counted, started = Counts(), time.perf_counter()
        for batch in one.batches:
            tally = _Weighing(counted, by_group=True, tokens=tokens, sizes=sizes, scale=one.scale)
            for _ in tokenise(batch, chosen.tokenizer, chosen.vocabulary, tally):
                pass
        seconds += (time.perf_counter() - started) * one.scale
        counted.tokens.clear()
        counted.group_tokens.clear()
        counts += losses.with_subgroups_settled(counted).scaled(one.scale)
    newline = config.substitute_newline
    losses.require_acceptable(counts, config.max_unknown, newline, losses.IN_A_SAMPLE)
    _mix(config, tokens, sizes, counts)
    return seconds


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Weighing(Tally):
    """Also adds up tokens, and the bytes of training text, each times its weight and `scale`."""

    tokens: dict[tuple[str, str, str], float]
    sizes: dict[str, float]
    scale: float

    def add(self, assigned: AssignedBatch, tokens_by_document: list[int]) -> None:
        super().add(assigned, tokens_by_document)
        for (document, split, weight, _), count in zip(assigned, tokens_by_document, strict=True):
            self.tokens[split, document.group, document.file.share_name] += (
                count * weight * self.scale
            )
            if split == "train":
                self.sizes[document.group] += document.size() * weight * self.scale


def _mix(
    config: Config,
    tokens: dict[tuple[str, str, str], float],
    sizes: dict[str, float],
    counts: Counts,
) -> None:
    """Applies `temperature`, the shares and `max_tokens`."""
    copies, shares = record_format_of(config).copies(config.dupe_factor), front.shares_of(config)
    weights: dict[str, float] = {}
    if config.temperature != 1:
        weights = mixing.tempered(sizes, settings_for(mixing.MixSettings, config))
    by_split, by_group, by_share = (defaultdict[str, float](float) for _ in range(3))
    for (split, group, share), count in tokens.items():
        count *= copies * (weights.get(group, 1) if split == "train" else 1)
        by_split[split] += count
        if split == "train":
            by_group[group] += count
            by_share[share] += count
    available = by_split["train"]
    wanted = int(config.max_tokens) if config.max_tokens else available
    by_split["train"] = wanted if shares else min(wanted, available)
    if shares:
        budget.share_weights({name: count for name, count in by_share.items() if count}, shares)
        counts.share_tokens = Counter(
            {name: round(wanted * share) for name, share in shares.items()}
        )
        counts.share_available = Counter({name: round(by_share[name]) for name in shares})
        budget.require_few_repeats(
            shares, counts.share_tokens, counts.share_available, config.max_repeats
        )
    kept = by_split["train"] / max(available, 1)
    counts.tokens = +Counter({split: round(count) for split, count in by_split.items()})
    counts.group_tokens = Counter({group: round(count * kept) for group, count in by_group.items()})
    counts.tokens_before_budget = round(available)
