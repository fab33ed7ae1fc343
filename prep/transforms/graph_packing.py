"""Text to rows, in graph ops."""

import numpy as np
import tensorflow as tf

from prep.errors import UsageError
from prep.records import names as layout
from prep.tokenizers import vocabulary as v
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary
from prep.transforms import packing


class RowMaker:
    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary, length: int) -> None:
        if tokenizer.file_name != layout.SENTENCEPIECE:
            raise UsageError(
                f"{tokenizer.label} is not a SentencePiece model, the only kind that can run in "
                "the graph. Build with `prep build --format tokens`, and load that."
            )
        self._model = tokenizer.data
        self._vocabulary = vocabulary
        self._length = length
        spellings = [[index] for index in range(len(vocabulary))]
        for index in np.flatnonzero(vocabulary.having(v.SPECIAL)).tolist():
            spellings[index] = tokenizer.spelling(index, vocabulary)
        self._spelt = np.array([index for ids in spellings for index in ids], np.int32)
        self._spelt_at = np.cumsum([0, *map(len, spellings)], dtype=np.int32)

    def _encode(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """All ids, with the text's own special tokens spelt out; and each text's edges."""
        from tensorflow_text.python.ops.sentencepiece_tokenizer import (
            gen_sentencepiece_tokenizer as ops,
        )

        # `SentencepieceTokenizer` keeps its model outside the graph, which then cannot serialise.
        model = ops.sentencepiece_op(model=self._model)
        ids, edges = ops.sentencepiece_tokenize_op(model, texts, 0, 1.0, False, False, False)
        spelt = tf.ragged.range(tf.gather(self._spelt_at, ids), tf.gather(self._spelt_at, ids + 1))
        edges = tf.cast(tf.gather(spelt.row_splits, edges), tf.int32)
        return tf.gather(self._spelt, spelt.flat_values), edges

    def each(self, texts: tf.Tensor) -> tf.Tensor:
        """A row for each text; more than one for a text that does not fit."""
        ids, edges = self._encode(texts)
        starts = tf.ragged.range(edges[:-1], edges[1:], self._length - 2)
        limits = tf.gather(edges[1:], starts.value_rowids())
        ends = tf.minimum(starts.flat_values + self._length - 2, limits)
        return self._framed(ids, starts.flat_values, ends)

    def packed(self, documents: tf.Tensor) -> tf.Tensor:
        """The rows that `Packer` makes of these documents with `full` packing."""
        vocabulary, capacity = self._vocabulary, self._length - 2
        reach = packing.reach(capacity)
        ids, edges = self._encode(documents)
        each = tf.RaggedTensor.from_row_splits(ids, tf.unique(edges).y, validate=False)
        ids = tf.concat([each, tf.fill([each.nrows(), 1], vocabulary.sep)], 1).flat_values[:-1]
        traits = tf.cast(tf.gather(vocabulary.traits, ids), tf.int32)
        # quality[i] is that of a cut before token i + 1.
        pairs = traits[:-1] * len(packing.CUT_QUALITY) + traits[1:]
        quality = tf.gather(packing.CUT_QUALITY.ravel().astype(np.int32), pairs)
        total = tf.size(ids)

        def cut(start: tf.Tensor, spans: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            near = tf.slice(quality, [start + capacity - reach - 1], [reach + 1])
            end = start + capacity - tf.argmax(tf.reverse(near, [0]), output_type=tf.int32)
            is_separator = tf.cast(tf.equal(tf.gather(ids, end), vocabulary.sep), tf.int32)
            return end + is_separator, tf.concat([spans, [[start, end]]], 0)

        start, spans = tf.while_loop(
            lambda start, _: total - start > capacity,
            cut,
            (tf.constant(0), tf.zeros([0, 2], tf.int32)),
            shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, 2])),
        )
        spans = tf.concat([spans, [[start, total]]], 0)
        spans = tf.boolean_mask(spans, spans[:, 0] < spans[:, 1])
        return self._framed(ids, spans[:, 0], spans[:, 1])

    def _framed(self, ids: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
        """[CLS] ids[start:end] [SEP], then padding."""
        vocabulary, count = self._vocabulary, tf.size(starts)
        body = tf.gather(ids, tf.ragged.range(starts, ends))
        first, last = tf.fill([count, 1], vocabulary.cls), tf.fill([count, 1], vocabulary.sep)
        rows = tf.concat([first, body, last], 1).to_tensor(
            vocabulary.pad, shape=[None, self._length]
        )
        return tf.reshape(rows, [-1, self._length])
