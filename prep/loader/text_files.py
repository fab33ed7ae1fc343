"""A feed straight from plain text files."""

import codecs
from typing import Any

import numpy as np
import tensorflow as tf

from prep import storage
from prep.config.options import Config, tokenizers_of
from prep.errors import DataError, UsageError
from prep.loader import blocks
from prep.loader.feed import Feed, Host, read_files
from prep.sources import decoding, discovery, kinds, streams
from prep.sources.model import File
from prep.tokenizers import compatibility, loading
from prep.transforms.graph_packing import RowMaker

_BLOCK = 512 << 10
_SMALLEST_BLOCK = 16 << 10
_BLOCKS_PER_HOST = 16
_HEAD = 4096
_DOCUMENT_ENDS = {"blank_line": r"\n\s*\n", "line": r"\n", "file": r"\r"}
_BUILD_IT = "Only plain UTF-8 or UTF-16 text loads directly; `prep build` reads all else."


def _encoding(file: File, config: Config) -> tuple[int, bool]:
    """Its place in `blocks.ENCODINGS`, and whether the file is seen to hold text."""
    path, size = file.entry.path, file.entry.size
    head = storage.read(path, 0, min(size, _HEAD))
    encoding = decoding.encoding_of(head, None)
    plain = kinds.kind_of(file.name) in ("text", None) and not streams.compression(head)
    if not plain or encoding not in blocks.ENCODINGS or decoding.looks_binary(head, encoding):
        raise UsageError(f"{path} cannot be loaded as it is. {_BUILD_IT}")
    errors = "strict" if config.on_error == "fail" else "replace"
    try:
        text = codecs.getincrementaldecoder(encoding)(errors).decode(head)
    except UnicodeDecodeError:
        raise DataError(f"{path} is not valid {encoding.upper()}. {_BUILD_IT}") from None
    return list(blocks.ENCODINGS).index(encoding), size > _HEAD or bool(text.strip("\ufeff \t\r\n"))


def _documents(config: Config, data: tf.Tensor, path: tf.Tensor, encoding: tf.Tensor) -> tf.Tensor:
    text = tf.switch_case(
        encoding,
        [
            lambda n=name: tf.strings.unicode_transcode(data, n.replace("16-", "16"), "UTF-8")
            for name in blocks.ENCODINGS
        ],
    )
    checks = []
    if config.on_error == "fail":
        advice = "is not valid UTF-8. Convert it, or pass on_error='replace'."
        checks.append(tf.Assert((encoding > 0) | tf.equal(text, data), [path, advice]))
    with tf.control_dependencies(checks):
        text = tf.strings.regex_replace(text, r"\r\n?", "\n")
    text = tf.strings.regex_replace(text, "\ufeff", "")
    # No CR is left in the text, so one can mark where documents end.
    text = tf.strings.regex_replace(text, _DOCUMENT_ENDS[config.documents or "blank_line"], "\r")
    documents = tf.strings.strip(tf.strings.split(text, "\r"))
    newline = (config.substitute_newline or "\n").replace("\\", "\\\\")
    return tf.strings.regex_replace(documents, "\n", newline)


def feed(inputs: Any, split: str, host: Host, training: bool, options: dict[str, Any]) -> Feed:
    config = Config(inputs=inputs, **options)
    if config.on_error == "skip":
        raise UsageError("on_error must be fail or replace when text files are loaded directly.")
    corpus = discovery.discover(config)
    if not config.tokenizer:
        raise UsageError(
            f"{corpus.files[0].entry.path} is not part of a built dataset. To load text files, "
            "pass a tokenizer; `prep vocab` trains one."
        )
    if split != "train":
        raise UsageError(f"Text files are all one split, train. `prep build` can hold out {split}.")
    tokenizer = loading.load(tokenizers_of(config)[0])
    vocabulary = tokenizer.vocabulary()
    compatibility.require_mask(tokenizer.label, vocabulary.mask)
    maker = RowMaker(tokenizer, vocabulary, config.max_encoder_length)
    files = [file for file in corpus.files if file.entry.size]
    encodings, has_text = zip(*storage.each(lambda f: _encoding(f, config), files), strict=True)
    sizes = np.array([file.entry.size for file in files], np.int64)
    total = int(sizes.sum())
    least = 16 * config.max_encoder_length * (host.of - 1) * training
    if not any(has_text) or total < least:
        raise DataError(
            f"{files[0].entry.path}: too little text for {host.of} host(s) to train on."
        )

    # Hosts take turns at blocks. Where those are few they take turns at rows, in one fixed order.
    block = min(_BLOCK, total // (_BLOCKS_PER_HOST * host.of) & ~1) if host.of > 1 else _BLOCK
    by_row = block < _SMALLEST_BLOCK
    block = _BLOCK if by_row else block
    counts = sizes // block + 1
    columns = ([f.entry.path for f in files], sizes, list(encodings), counts.cumsum() - counts)

    def read(path: tf.Tensor, size: tf.Tensor, encoding: tf.Tensor, first: tf.Tensor) -> Any:
        own = blocks.pieces(path, size, encoding, block, config.documents == "line")
        return own.enumerate(first).map(lambda number, data: (number, data, path, encoding))

    def elements(seed: tf.Tensor | None) -> tf.data.Dataset:
        pieces = read_files(columns, read, None if by_row else seed)
        if not by_row:
            pieces = pieces.filter(lambda number, *_: tf.equal(number % host.of, host.number))
        rows = pieces.map(
            lambda _, *piece: maker.packed(_documents(config, *piece)), 4, deterministic=True
        ).unbatch()
        return rows.shard(host.of, host.number) if by_row else rows

    return Feed(config, vocabulary, elements, lambda rows: rows)
