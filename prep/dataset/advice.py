"""Warnings about a dataset: what is worth a look, though it is no error."""

import logging
from collections.abc import Iterator

from prep import display, hints
from prep.corpus.fractions import SplitFractions
from prep.corpus.split_rule import MILLION, WITH_NO_VALUE, WITH_VALUE, expected_in
from prep.counts import DAMAGED_FILE, Counts
from prep.dataset import funnel_report, losses
from prep.dataset.manifest import Manifest, stored_config, stored_record_format
from prep.display import listed
from prep.inputs.find import exports

_MAX_ODDS_RATIO = 2  # Between a split's share of the documents and the share that was asked for.


def log_warnings(manifest: Manifest) -> None:
    for warning in warnings(manifest):
        logging.getLogger("prep").warning(warning)


def unknown_warnings(counts: Counts) -> Iterator[str]:
    """Yields a warning if a notable share of the text became <unk>."""
    share_of_tokens = counts.unknown_tokens / max(counts.tokens_read, 1)
    notable = [
        f"{share:.0%} of the bytes of {group or 'the text'}"
        for share, group in losses.notable(counts)
    ]
    if notable or share_of_tokens > losses.NOTABLE_UNKNOWN_SHARE:
        lost = f", which loses about {listed(notable)}" if notable else ""
        yield (
            f"{share_of_tokens:.1%} of the tokens are <unk>{lost}. Compare tokenizers with "
            "`prep stats`, or leave --tokenizer out to train one."
        )


def _split_by_warnings(counts: Counts, split_by: str | None) -> Iterator[str]:
    """Yields warnings for documents that lack the field, and for a split far from its fraction."""
    lacking = counts.split_by[WITH_NO_VALUE]
    total = lacking + counts.split_by[WITH_VALUE]
    if lacking:
        yield (
            f"{lacking:,} of {total:,} documents have no {split_by!r} for --split_by, so each of "
            "them got its split by its own text."
        )
    for split in SplitFractions._fields:
        found, expected = counts.split_by[split], counts.split_by[expected_in(split)] / MILLION
        odds = found * (total - expected), expected * (total - found)
        if max(odds) > _MAX_ODDS_RATIO * min(odds):
            yield (
                f"--split_by {split_by} held out {found:,} of {total:,} documents as {split}, "
                f"where {split}_fraction asks for about {expected:,.0f}. The groups are few, or "
                "uneven in size. Try another random_seed, or split by something finer."
            )


def warnings(manifest: Manifest) -> Iterator[str]:
    """Yields all the warnings about a finished dataset."""
    counts = manifest.counts
    yield from unknown_warnings(counts)
    if counts.lost_bytes:
        yield (
            f"At least {display.size(counts.lost_bytes)} of input was lost, because it follows "
            "damage in its file. Leave --on_error out to see where."
        )
    elif damaged_files := counts.dropped[DAMAGED_FILE]:
        yield (
            f"The rest of {damaged_files:,} of the input files was lost to damage, or to an error "
            "in your input_format. Leave --on_error out to see where."
        )
    yield from hints.warnings(counts)
    yield from funnel_report.warnings(counts)
    yield from _split_by_warnings(counts, stored_config(manifest).split_by)
    max_tokens = stored_config(manifest).max_tokens
    if max_tokens and "train" in manifest.splits:
        yield from funnel_report.budget_warnings(counts, int(max_tokens))
    yield from _missing_split_warnings(manifest)


def _missing_split_warnings(manifest: Manifest) -> Iterator[str]:
    record_format = stored_record_format(manifest)
    is_for_trainers = not record_format.holds_documents
    if "train" not in manifest.splits and is_for_trainers:
        yield (
            "There is no train split, which is the one that trainers read. To train on all of "
            "an input, give it `split: train` in a config file."
        )
    elif "test" not in manifest.splits and "validation" in manifest.splits:
        if is_for_trainers and (record_format.is_masked or record_format.holds_text):
            yield (
                "The original BigBird evaluates only on a split called test, and there is none. To "
                "evaluate on validation, give a source `hub_split: validation` and `split: test`."
            )
    elif "test" not in manifest.splits and stored_config(manifest).test_fraction:
        warning = "No document fell in the test split. Raise --test_fraction if you want one."
        if exports.LAYOUT not in manifest.counts.layouts:
            yield warning
        elif is_for_trainers:  # An export of an export only passes its splits on.
            yield (
                f"{warning} Do that in the build that made the export, so that all builds from it "
                "hold out the same documents."
            )
