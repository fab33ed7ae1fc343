"""The stages of a build of rows, in order: curate, train, sample, scatter, gather."""

import dataclasses
import logging
from collections import Counter
from typing import Any, NamedTuple

from prep.config import Config
from prep.counts import Counts
from prep.dataset import companions, losses, trace
from prep.dataset.manifest import Manifest
from prep.dataset.writer import DatasetWriter
from prep.engine import accounts, dropped, front, gather_stage, scatter_stage, space
from prep.engine.delivery import Delivery, require_balance
from prep.engine.front import Plan
from prep.engine.job import job_for
from prep.engine.provenance import Recipe
from prep.engine.scatter import TokenCounter
from prep.records import names
from prep.runners.workspace import Workspace
from prep.selection import budget, sampling
from prep.storage import scratch
from prep.tokenizers import loading, markers
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary

_USUAL_ID_BYTES = 2

log = logging.getLogger("prep")


class ChosenTokenizer(NamedTuple):
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    description: dict[str, Any]


def choose(tokenizer: Tokenizer, config: Config, trained: bool) -> ChosenTokenizer:
    special_ids = None
    if config.objective == "causal":
        special_ids = markers.causal_ids(tokenizer, config.bos_token, config.eos_token)
    vocabulary = tokenizer.vocabulary(special_ids)
    return ChosenTokenizer(tokenizer, vocabulary, tokenizer.description(vocabulary, trained))


def make(
    plan: Plan,
    recipe: Recipe,
    chosen: ChosenTokenizer | None,
    workspace: Workspace,
    writer: DatasetWriter,
) -> tuple[Manifest, dict[str, bytes]]:
    """Adds the shards to the writer. Returns the manifest, and the other files that it lists.

    Args:
      plan: What to build.
      recipe: The plan as the manifest has it.
      chosen: None to train a vocabulary.
      workspace: Runs the tasks.
      writer: It has begun.
    """
    config, passes, shares = plan.config, front.passes_in(workspace), front.shares_of(plan.config)
    is_stored = front.needs_store(config, plan.curator)
    id_bytes = chosen.vocabulary.dtype.itemsize if chosen else _USUAL_ID_BYTES
    space.check(plan, id_bytes, workspace.folder, writer.folder)
    selector, units, counts = front.curate(
        plan, workspace, chosen.tokenizer if chosen else None, is_stored
    )
    if chosen is None:
        model, _ = sampling.train_vocabulary(selector, shares, config.vocab_size, units, passes)
        chosen = choose(loading.parse(model, "The trained vocabulary"), config, trained=True)
    tokenizer, vocabulary, description = chosen
    tokenizer_file = scratch.write(f"{workspace.folder}/{tokenizer.file_name}", tokenizer.data)

    job = job_for(config, workspace.folder, selector, front.reports_groups(plan))
    budgeted, copies = None, job.spill.copies
    if config.max_tokens or shares:
        tokens = int(config.max_tokens) // copies if config.max_tokens else None
        wanted = budget.Budget(tokens, shares, config.max_repeats)
        counter = TokenCounter(job.record_format, tokenizer_file, vocabulary)
        budgeted = budget.within_budget(selector, wanted, units, counter, passes)
        job = dataclasses.replace(job, selector=budgeted.selector)
        counts += _counts_of(budgeted, wanted, copies)

    scattered = scatter_stage.scatter_all(job, units, tokenizer_file, vocabulary, workspace)
    counts += scattered.counts
    counts.steps = front.step_names(job.selector)
    front.check_what_was_read(plan, counts)
    losses.require_acceptable(counts, config.max_unknown, config.substitute_newline)
    counts = losses.without_subgroups(counts)
    if not job.reports_groups:
        counts = losses.as_one_group(counts)
    if budgeted and counts.tokens["train"] != copies * sum(budgeted.tokens.values()):
        require_balance(["train has other tokens than were chosen for it"], workspace)

    runs = {split: scattered.merged_runs(split, workspace) for split in scattered.runs}
    spilled = gather_stage.Spilled(job, vocabulary, runs, counts, scattered.ledger)
    delivery = Delivery(gather_stage.shard_names(spilled), job.file_format, workspace, writer)
    written = gather_stage.gather_all(spilled, workspace, delivery)
    holds_text = job.record_format.holds_text
    require_balance(accounts.imbalances(counts, scattered.ledger, written, holds_text), workspace)

    if config.keep_dropped:
        dropped.write(job.selector, units, scattered.line_counts, passes, delivery)
    index = trace.index_of(scattered.line_counts, scattered.examples, counts.take_profile())
    manifest = Manifest(recipe.settings, recipe.inputs, description, counts, delivery.splits)
    files = {names.TRACE_INDEX: index}
    files |= companions.for_datasets(manifest) | _for_transformers(manifest, tokenizer, writer)
    return delivery.with_side_files(manifest, files), files | {tokenizer.file_name: tokenizer.data}


def _counts_of(budgeted: budget.Budgeted, wanted: budget.Budget, copies: int) -> Counts:
    if wanted.shares:
        return Counts(
            share_tokens=Counter({name: copies * count for name, count in budgeted.tokens.items()}),
            share_available=Counter(
                {name: copies * count for name, count in budgeted.available.items()}
            ),
        )
    all_tokens = copies * sum(budgeted.available.values())
    return Counts(tokens_before_budget=all_tokens if budgeted.is_all_counted else 0)


def _for_transformers(
    manifest: Manifest, tokenizer: Tokenizer, writer: DatasetWriter
) -> dict[str, bytes]:
    files = companions.for_transformers(manifest, tokenizer)
    if writer.may_write(files):  # The user's own may lie beside a borrowed vocabulary.
        return files
    log.warning(
        "%s has a %s of yours, so ours is not written, and AutoTokenizer may not open this "
        "dataset's tokenizer there.",
        writer.folder,
        " or ".join(files),
    )
    return {}
