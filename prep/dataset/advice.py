"""What is worth a look in a dataset, though it is no error."""

import logging
from collections.abc import Iterator

from prep import display
from prep.dataset.manifest import Manifest, config_of

_NOTABLE_UNKNOWN_SHARE = 0.01


def log_warnings(manifest: Manifest) -> None:
    for warning in warnings(manifest):
        logging.getLogger("prep").warning(warning)


def warnings(manifest: Manifest) -> Iterator[str]:
    counts = manifest.counts
    unknown_share = counts.unknown_tokens / counts.tokens_read
    if unknown_share > _NOTABLE_UNKNOWN_SHARE:
        yield (
            f"{unknown_share:.1%} of the tokens are <unk>, and each may stand for a long run of "
            "text. Compare tokenizers with `prep stats`, or leave --tokenizer out to train one."
        )
    if counts.lost_bytes:
        yield (
            f"At least {display.size(counts.lost_bytes)} of input was lost, because it follows "
            "damage in its file. Leave --on_error out to see where."
        )
    if counts.unbroken_files:
        yield (
            f"{counts.unbroken_files:,} file(s) of many lines had no blank line, so each became "
            "one document. If each line is a document, use --documents line."
        )
    if "train" not in manifest.splits:
        yield "There is no train split, which is the one that BigBird trains on."
    elif "test" not in manifest.splits and config_of(manifest).test_fraction:
        yield "No document fell in the test split. Raise --test_fraction if you want one."
