"""The commands that train BigBird on a dataset, or the calls that read it, ready to paste."""

import math
import os
import re
import shlex

from prep import storage
from prep.dataset import tfds_metadata
from prep.dataset.manifest import Manifest, stored_config, stored_record_format
from prep.display import printable
from prep.formats import names
from prep.inputs.read.formats import code
from prep.tokenizers import compatibility

_BIGBIRDS_TRAINER = "python -m bigbird.pretrain.run_pretraining"
_OUR_TRAINER = "python -m prep.bigbird"
_DEFAULT_POSITIONS = 4096  # BigBird's `max_position_embeddings`.
_BLOCK_SIZE = 64  # It pads a row to whole blocks: of 16 by default, and of 64 in its checkpoints.
_MEGATRON_SPLITS = {"train": "train", "valid": "validation", "test": "test"}
_NARROW_IDS = 1 << 16
_UNDER_OUTPUT_DIR = re.compile(r"(?P<output>.+)/tfds/(?P<name>\w+(?:/[^/]+)?)/\d+\.\d+\.\d+")


def advice(manifest: Manifest, folder: str) -> str:
    """Returns the commands or calls that train on this dataset. Only those that work are given."""
    record_format = stored_record_format(manifest)
    if not record_format.is_causal and manifest.tokenizer["ids"]["mask"] is None:
        return "Its tokenizer has no mask token, so no reader of ours can mask it."
    if record_format.is_flat:
        return _for_flat_files(manifest, folder)
    is_tfrecord = stored_config(manifest).file_format == names.TFRECORD
    if record_format.is_causal or not is_tfrecord or "train" not in manifest.splits:
        return _ways_to_read(manifest, folder)
    obstacle = compatibility.bigbird_obstacle(manifest.tokenizer)
    if obstacle:
        return f"{_ways_to_read(manifest, folder)}\nIt is not for BigBird's trainer: {obstacle}."
    if not storage.is_open_to_tensorflow(folder):
        copy = printable(shlex.join(["prep", "publish", folder, "DIR"]))
        return (
            f"BigBird cannot read S3. Copy it first:\n  {copy}\n{_ways_to_read(manifest, folder)}"
        )
    flags = [
        f"--vocab_model_file={folder}/{manifest.tokenizer['file']}",
        f"--max_encoder_length={record_format.length}",
        f"--max_predictions_per_seq={record_format.predictions}",
    ]
    if record_format.length > _DEFAULT_POSITIONS:
        positions = math.ceil(record_format.length / _BLOCK_SIZE) * _BLOCK_SIZE
        flags.append(f"--max_position_embeddings={positions}")
    if record_format.is_masked:
        places = [f"--data_dir={folder}", "--preprocessed_data", "--output_dir=model"]
        return f"Train BigBird on it:\n{_command(_BIGBIRDS_TRAINER, places + flags)}"

    flags.append(f"--masked_lm_prob={stored_config(manifest).masked_lm_prob}")
    command = _command(_OUR_TRAINER, [f"--data_dir={folder}", "--output_dir=model", *flags])
    text = f"Train BigBird on it, with new masks each epoch:\n{command}"
    if record_format.holds_text and compatibility.fits_bigbird_masker(manifest.tokenizer):
        has_code = (
            manifest.settings.get("code_keeps_newlines") and manifest.counts.layouts[code.LAYOUT]
        )
        if has_code or not stored_config(manifest).substitute_newline:
            flags.append("--substitute_newline=")
        text += f"\n\n{_with_bigbirds_loader(folder, flags)}"
    return text


def _for_flat_files(manifest: Manifest, folder: str) -> str:
    split = "train" if "train" in manifest.splits else min(manifest.splits)
    if storage.is_remote(folder):
        copy = printable(shlex.join(["prep", "publish", folder, "DIR"]))
        return f"Trainers map these files into memory, so copy them to a disk first:\n  {copy}"
    if stored_config(manifest).file_format == names.MEGATRON:
        flags = [
            f"--{flag}-data-path {shlex.quote(f'{folder}/{name}')}"
            for flag, name in _MEGATRON_SPLITS.items()
            if name in manifest.splits
        ]
        call = f"megatron.core.datasets.indexed_dataset.IndexedDataset({f'{folder}/{split}'!r})"
        lines = ["Give Megatron-LM:", f"  {' '.join(flags)}", "Or read it in Python:", f"  {call}"]
        return "\n".join(map(printable, lines if flags else lines[2:]))
    is_narrow = manifest.tokenizer["size"] <= _NARROW_IDS
    call = f"numpy.memmap({f'{folder}/{split}.bin'!r}, numpy.uint{16 if is_narrow else 32}, 'r')"
    note = (
        "" if is_narrow else "\nIts ids do not fit nanoGPT's uint16, so change that in its loader."
    )
    return f"Read it as nanoGPT does:\n  {printable(call)}{note}"


def for_documents(manifest: Manifest, folder: str) -> str:
    """Returns how to build rows from a dataset of documents, and how to read it."""
    command = printable(f"prep build {shlex.quote(folder)} --out DIR")
    call = printable(_load_dataset_call(manifest, folder))
    return f"Make rows of them:\n  {command}\nRead them in Python:\n  {call}"


def _ways_to_read(manifest: Manifest, folder: str) -> str:
    arguments = repr(folder)
    if "train" not in manifest.splits:
        arguments += f", {min(manifest.splits)!r}"
    calls = {
        f"prep.data_source({arguments})": "Grain or PyTorch",
        f"prep.data_source({arguments}, for_transformers=True)": "the Trainer of transformers",
    }
    in_graph = manifest.tokenizer["file"] == names.SENTENCEPIECE
    if in_graph or not stored_record_format(manifest).holds_text:
        calls[f"prep.load({arguments})"] = "tf.data"
    file_format = stored_config(manifest).file_format
    if file_format == names.PARQUET:
        calls[_load_dataset_call(manifest, folder)] = "the stored records"
    if file_format == names.ARRAY_RECORD and not storage.is_remote(folder):
        calls[f"tfds.builder_from_directory({folder!r}).as_data_source()"] = "the stored records"
    lines = (printable(f"  {call}  # For {use}") for call, use in calls.items())
    return "\n".join(["Read it in Python:", *lines])


def _load_dataset_call(manifest: Manifest, folder: str) -> str:
    """Returns a call of `datasets.load_dataset`, which opens a folder only on disk."""
    if not storage.is_remote(folder):
        return f"datasets.load_dataset({folder!r})"
    file_format = stored_config(manifest).file_format
    files = {split: f"{folder}/{names.shard_glob(split, file_format)}" for split in manifest.splits}
    builder = "json" if file_format == names.JSONL else file_format
    return f"datasets.load_dataset({builder!r}, data_files={files!r})"


def _with_bigbirds_loader(folder: str, flags: list[str]) -> str:
    """Returns the commands that train with BigBird's own loader.

    That loader takes only a TFDS name, so the dataset may first have to be put under one.
    """
    lines = []
    placed = _UNDER_OUTPUT_DIR.fullmatch(folder)
    if placed:
        output, name = placed["output"], placed["name"]
    else:
        output = f"{folder}-model" if "://" in folder else "model"
        name = tfds_metadata.Identity().name
        lines.append(_placing_command(folder, f"{output}/tfds/{name}/{tfds_metadata.VERSION}"))
    places = [f"--data_dir=tfds://{name}", f"--output_dir={output}"]
    lines.append(_command(_BIGBIRDS_TRAINER, places + flags))
    heading = (
        "Or with BigBird's own loader, which finds it only at "
        f"<output_dir>/tfds/{name}/{tfds_metadata.VERSION}:"
    )
    return "\n".join([heading, *lines])


def _placing_command(folder: str, place: str) -> str:
    if "://" in folder:
        return printable(f"  {shlex.join(['prep', 'publish', folder, place])}")
    link = shlex.join(["ln", "-sfn", os.path.abspath(folder), place])
    return printable(f"  mkdir -p {os.path.dirname(place)} && {link}")


def _command(program: str, flags: list[str]) -> str:
    return " \\\n    ".join([f"  {program}", *(printable(shlex.quote(flag)) for flag in flags)])
