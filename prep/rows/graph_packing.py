"""Tokenises and packs text in graph ops, for `prep.load`, as `tokenise` and `packing` do."""

import numpy as np
import tensorflow as tf

from prep.errors import UsageError
from prep.formats import names
from prep.formats.row_layout import RowLayout
from prep.rows import cuts
from prep.tokenizers import traits
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary


class GraphPacker:
    """Makes int32 rows [rows, length] of a batch of strings."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary, length: int) -> None:
        if tokenizer.file_name != names.SENTENCEPIECE:
            raise UsageError(
                f"{tokenizer.label} is not a SentencePiece model, the only kind that can run in "
                "the graph. Build with `prep build --format tokens`, and load that."
            )
        self._model = tokenizer.data
        self._vocabulary = vocabulary
        self._layout = RowLayout(length, vocabulary.cls, vocabulary.sep, vocabulary.pad)
        # What each id of the text becomes: itself, or the spelling of a special token.
        spellings = [[index] for index in range(len(vocabulary))]
        for special in np.flatnonzero(vocabulary.has_trait(traits.SPECIAL)).tolist():
            spellings[special] = tokenizer.spelling(special, vocabulary)
        self._spellings = np.array([index for ids in spellings for index in ids], np.int32)
        self._spelling_offsets = np.cumsum([0, *map(len, spellings)], dtype=np.int32)

    def row_per_text(self, texts: tf.Tensor) -> tf.Tensor:
        """Returns a row for each text; more than one for a text that does not fit."""
        capacity = self._layout.capacity
        ids, offsets = self._tokenise(texts)
        starts = tf.ragged.range(offsets[:-1], offsets[1:], capacity)
        text_ends = tf.gather(offsets[1:], starts.value_rowids())
        ends = tf.minimum(starts.flat_values + capacity, text_ends)
        return self._rows(ids, starts.flat_values, ends)

    def pack(self, documents: tf.Tensor) -> tf.Tensor:
        """Returns the rows that `Packer` makes of these documents with `full` packing."""
        capacity, sep = self._layout.capacity, self._layout.sep
        reach = cuts.reach_for(capacity)
        ids = self._joined(*self._tokenise(documents))
        total = tf.size(ids)
        # quality[i] is that of a cut before token i + 1.
        token_traits = tf.cast(tf.gather(self._vocabulary.traits, ids), tf.int32)
        pairs = token_traits[:-1] * traits.COMBINATIONS + token_traits[1:]
        quality = tf.gather(np.array(list(cuts.QUALITY), np.int32), pairs)

        def cut(start: tf.Tensor, spans: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            last = start + capacity
            within_reach = tf.slice(quality, [last - reach - 1], [reach + 1])
            end = last - tf.argmax(tf.reverse(within_reach, [0]), output_type=tf.int32)
            next_start = tf.where(tf.equal(tf.gather(ids, end), sep), end + 1, end)
            return next_start, tf.concat([spans, [[start, end]]], 0)

        start, spans = tf.while_loop(
            lambda start, _: total - start > capacity,
            cut,
            (tf.constant(0), tf.zeros([0, 2], tf.int32)),
            shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, 2])),
        )
        spans = tf.concat([spans, [[start, total]]], 0)
        spans = tf.boolean_mask(spans, spans[:, 0] < spans[:, 1])
        return self._rows(ids, spans[:, 0], spans[:, 1])

    def _tokenise(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns flat ids, with special tokens in the text escaped, and each text's offsets."""
        from tensorflow_text.python.ops.sentencepiece_tokenizer import (
            gen_sentencepiece_tokenizer as ops,
        )

        # `SentencepieceTokenizer` keeps its model outside the graph, which then cannot serialise.
        model = ops.sentencepiece_op(model=self._model)
        ids, offsets = ops.sentencepiece_tokenize_op(
            model, texts, nbest_size=0, alpha=1.0, add_bos=False, add_eos=False, reverse=False
        )
        places = tf.ragged.range(
            tf.gather(self._spelling_offsets, ids), tf.gather(self._spelling_offsets, ids + 1)
        )
        offsets = tf.cast(tf.gather(places.row_splits, offsets), tf.int32)
        return tf.gather(self._spellings, places.flat_values), offsets

    def _joined(self, ids: tf.Tensor, offsets: tf.Tensor) -> tf.Tensor:
        """Returns the documents that have any tokens, with a separator between two."""
        documents = tf.RaggedTensor.from_row_splits(ids, tf.unique(offsets).y, validate=False)
        separators = tf.fill([documents.nrows(), 1], self._layout.sep)
        return tf.concat([documents, separators], 1).flat_values[:-1]

    def _rows(self, ids: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
        return self._layout.frame_in_graph(tf.gather(ids, tf.ragged.range(starts, ends)))
