"""What a user is told of a dataset: its figures, what to look into, and how to train on it."""

import logging
import os
import re
import shlex
from collections.abc import Iterator

from prep import display
from prep.dataset import tfds_metadata
from prep.dataset.manifest import Manifest
from prep.display import printable, some
from prep.tokenizers import compatibility

_MOST_GROUPS = 30
_MANY_UNKNOWN = 0.01
_LONGEST_IN_BIGBIRD = 4096


def show(manifest: Manifest, folder: str) -> None:
    print(describe(manifest, folder), flush=True)
    for warning in warnings(manifest):
        logging.getLogger("prep").warning(warning)


def describe(manifest: Manifest, folder: str) -> str:
    blocks = [_figures(manifest, folder), _shares(manifest), _training(manifest, folder)]
    return "\n\n".join(block for block in blocks if block)


def _figures(manifest: Manifest, folder: str) -> str:
    counts, settings, tokenizer = manifest.counts, manifest.settings, manifest.tokenizer
    length = settings["max_encoder_length"]
    repeated = f" + {counts.tokens_repeated:,} repeated" if counts.tokens_repeated else ""
    origin = ", trained on the input" if tokenizer["trained"] else ""
    lines = {
        "Dataset": f"{folder} ({manifest.format}, length {length})",
        "Vocabulary": f"{tokenizer['file']}, {tokenizer['size']:,} pieces{origin}",
        "Revisions": ", ".join(f"{k}@{v}" for k, v in manifest.inputs["revisions"].items()),
        "Text field": some(sorted(counts.text_fields)) + " (found)" if counts.text_fields else "",
        "Documents": f"{counts.documents:,} ({display.size(counts.text_bytes)} of text)",
        "Tokens": f"{counts.tokens_read:,} read{repeated}, {counts.tokens.total():,} written",
        "<unk>": f"{counts.unknown_tokens / counts.tokens_read:.2%} of tokens",
        "Dropped": _by_reason(counts.dropped) or "nothing",
        "Replaced": f"{counts.replaced_characters:,} undecodable characters"
        * bool(counts.replaced_characters),
        "Passed over": f"files: {_by_reason(counts.passed_over)} ({some(counts.examples)})"
        * bool(counts.passed_over),
    }
    rows = [["Split", "Records", "Tokens", "Fill", "Shards", "Size"]]
    for split, shards in sorted(manifest.splits.items(), key=lambda item: item[0] != "train"):
        records = counts.records[split]
        rows.append(
            [
                split,
                f"{records:,}",
                f"{counts.tokens[split]:,}",
                f"{counts.positions[split] / (records * length):.1%}",
                f"{len(shards):,}",
                display.size(sum(shard.size for shard in shards)),
            ]
        )
    head = "\n".join(f"{name:<12}{printable(text)}" for name, text in lines.items() if text)
    return f"{head}\n\n{display.table(rows)}"


def _by_reason(counts: dict[str, int]) -> str:
    return "; ".join(f"{reason}: {count:,}" for reason, count in sorted(counts.items()) if count)


def _shares(manifest: Manifest) -> str:
    groups = manifest.counts.group_tokens
    if len(groups) < 2:
        return ""
    ranked = sorted(groups.items(), key=lambda item: (-item[1], item[0]))
    if rest := ranked[_MOST_GROUPS:]:
        ranked[_MOST_GROUPS:] = [(f"{len(rest):,} others", sum(count for _, count in rest))]
    rows = [[name, f"{count:,}", f"{count / groups.total():.1%}"] for name, count in ranked]
    return display.table([["Source", "Training tokens", "Share"], *rows])


def warnings(manifest: Manifest) -> Iterator[str]:
    counts = manifest.counts
    if (unknown := counts.unknown_tokens / counts.tokens_read) > _MANY_UNKNOWN:
        yield (
            f"{unknown:.1%} of the tokens are <unk>, and each may stand for a long run of text. "
            "Compare tokenizers with `prep stats`, or leave --tokenizer out to train one."
        )
    if counts.unbroken_files:
        yield (
            f"{counts.unbroken_files:,} file(s) of many lines had no blank line, so each became "
            "one document. If each line is a document, use --documents line."
        )
    if "train" not in manifest.splits:
        yield "There is no train split, which is the one that BigBird trains on."
    elif "test" not in manifest.splits and manifest.settings["test_fraction"]:
        yield "No document fell in the test split. Raise --test_fraction if you want one."


def _training(manifest: Manifest, folder: str) -> str:
    if obstacle := compatibility.bigbird_obstacle(manifest.tokenizer):
        return f"BigBird cannot train on this dataset: {obstacle}."
    settings = manifest.settings
    length = settings["max_encoder_length"]
    flags = [
        f"--vocab_model_file={folder}/{manifest.tokenizer['file']}",
        f"--max_encoder_length={length}",
        f"--max_predictions_per_seq={settings['max_predictions_per_seq']}",
    ]
    if length > _LONGEST_IN_BIGBIRD:  # Its block-sparse attention has plans up to this length.
        flags += [f"--max_position_embeddings={length}", "--attention_type=original_full"]
    trainer = "python -m bigbird.pretrain.run_pretraining"
    if manifest.format == "masked":
        own = [f"--data_dir={folder}", "--preprocessed_data", "--output_dir=model"]
        return f"Train BigBird on it:\n{_command(trainer, own + flags)}"
    flags.append(f"--masked_lm_prob={settings['masked_lm_prob']}")
    ours = _command(
        "python -m prep.bigbird", [f"--data_dir={folder}", "--output_dir=model", *flags]
    )
    text = f"Train BigBird on it, with new masks each epoch:\n{ours}"
    if manifest.format == "tokens" or not compatibility.fits_bigbird_masker(manifest.tokenizer):
        return text
    if not settings["substitute_newline"]:
        flags.append("--substitute_newline=")
    if placed := re.fullmatch(r"(.+)/tfds/(\w+(?:/[^/]+)?)/\d+\.\d+\.\d+", folder):
        output, name, move = placed[1], placed[2], ""
    else:
        output, name, move = _placement(folder)
    own = [f"--data_dir=tfds://{name}", f"--output_dir={output}"]
    return (
        f"{text}\n\nOr with BigBird's own loader, which finds it only at "
        f"<output_dir>/tfds/{name}/{tfds_metadata.VERSION}:\n{move}{_command(trainer, own + flags)}"
    )


def _placement(folder: str) -> tuple[str, str, str]:
    """An output folder, a TFDS name, and the command that puts the dataset under them."""
    name = tfds_metadata.Identity().name
    if "://" in folder:
        output = f"{folder}-model"
        place = f"{output}/tfds/{name}/{tfds_metadata.VERSION}"
        return output, name, f"  {shlex.join(['prep', 'publish', folder, place])}\n"
    place = f"model/tfds/{name}/{tfds_metadata.VERSION}"
    link = shlex.join(["ln", "-sfn", os.path.abspath(folder), place])
    return "model", name, f"  mkdir -p {os.path.dirname(place)} && {printable(link)}\n"


def _command(program: str, flags: list[str]) -> str:
    return " \\\n    ".join([f"  {program}", *(printable(shlex.quote(flag)) for flag in flags)])
