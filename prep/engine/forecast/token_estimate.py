"""The tokens that a dry run expects, after weights, shares and any budget."""

import dataclasses
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from prep.config import Config
from prep.config.settings import record_format_of, settings_for
from prep.corpus.assigned import AssignedBatch
from prep.corpus.normalise import NormaliseSettings
from prep.counts import Counts
from prep.dataset import losses
from prep.engine.forecast.sample_run import CleanedWindow, scaled_documents
from prep.engine.job.dataset_tokenizer import DatasetTokenizer
from prep.engine.select import budget, mixing, sampling
from prep.rows.tokenise import Tally, tokenise
from prep.tokenizers import training


def train_on_sample(config: Config, sample: Sequence[CleanedWindow]) -> DatasetTokenizer:
    """Trains a vocabulary on the sample, of the size that the build's would have."""
    training_text = [pair for pair in scaled_documents(sample) if pair[0].split == "train"]
    lines = [
        line
        for assigned, _ in training_text or scaled_documents(sample)
        for line in sampling.cut_for_trainer(assigned.document.text)
    ]
    total = sum(assigned.document.size() * scale for assigned, scale in training_text)
    size = config.vocab_size or training.default_size(
        lines, min(round(total), sampling.SAMPLE_BYTES)
    )
    keeps_lines = "\n" in NormaliseSettings(config.substitute_newline).newline
    model = training.train(lines, size, keeps_lines or any("\n" in line for line in lines))
    return DatasetTokenizer.from_trained(model, config)


def count_tokens(
    config: Config, sample: Sequence[CleanedWindow], tokenizer: DatasetTokenizer, counts: Counts
) -> float:
    """Adds the expected tokens to `counts`, and refuses what the build would.

    Returns:
      The seconds that one core would take to tokenise all the input.
    """
    tokenizer.model.encode([""])  # Loading must not be timed, and so scaled up.
    tokens: dict[tuple[str, str, str], float] = defaultdict(float)  # By split, group and share.
    sizes: dict[str, float] = defaultdict(float)
    seconds = 0.0
    for window in sample:
        window_counts, started = Counts(), time.perf_counter()
        for batch in window.batches:
            tally = _WeightedTally(
                window_counts, by_group=True, tokens=tokens, sizes=sizes, scale=window.scale
            )
            for _ in tokenise(batch, tokenizer.model, tokenizer.vocabulary, tally):
                pass
        seconds += (time.perf_counter() - started) * window.scale
        window_counts.tokens.clear()
        window_counts.group_tokens.clear()
        counts += losses.with_subgroups_settled(window_counts).scaled(window.scale)
    newline = config.substitute_newline
    losses.require_acceptable(counts, config.max_unknown, newline, losses.IN_A_SAMPLE)
    _apply_mixture(config, tokens, sizes, counts)
    return seconds


@dataclasses.dataclass(frozen=True, kw_only=True)
class _WeightedTally(Tally):
    """A tally that also sums tokens and training bytes, each times its weight and `scale`."""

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


def _apply_mixture(
    config: Config,
    tokens: dict[tuple[str, str, str], float],
    sizes: dict[str, float],
    counts: Counts,
) -> None:
    """Sets the tokens of `counts` to what `temperature`, the shares and `max_tokens` leave."""
    copies = record_format_of(config).copies(config.dupe_factor)
    weights: dict[str, float] = {}
    if config.temperature != 1:
        weights = mixing.temperature_weights(sizes, settings_for(mixing.MixSettings, config))
    by_split, by_group, by_share = (defaultdict[str, float](float) for _ in range(3))
    for (split, group, share), count in tokens.items():
        count *= copies * (weights.get(group, 1) if split == "train" else 1)
        by_split[split] += count
        if split == "train":
            by_group[group] += count
            by_share[share] += count
    available = by_split["train"]
    if token_budget := budget.TokenBudget.from_config(config):
        by_split["train"] = _apply_budget(token_budget, by_share, counts)
    kept = by_split["train"] / max(available, 1)
    counts.tokens = +Counter({split: round(count) for split, count in by_split.items()})
    counts.group_tokens = Counter({group: round(count * kept) for group, count in by_group.items()})
    counts.tokens_before_budget = round(available)


def _apply_budget(
    token_budget: budget.TokenBudget, by_share: Mapping[str, float], counts: Counts
) -> int:
    """Returns the training tokens if every quota is filled, and adds the shares to `counts`."""
    copies, shares = token_budget.row_copies, token_budget.shares
    if not shares:  # Then nothing is repeated, so only the total matters, and not the strata.
        total = round(sum(by_share.values()) / copies)
        return copies * min(token_budget.quotas({"": total})[""], total)
    budget.share_weights({name: count for name, count in by_share.items() if count}, shares)
    available = {name: round(by_share[name] / copies) for name in shares}
    quotas = token_budget.quotas(available)
    token_budget.require_few_repeats(quotas, available)
    reported = token_budget.report(quotas, available)
    counts.share_tokens, counts.share_available = reported.share_tokens, reported.share_available
    return copies * sum(quotas.values())
