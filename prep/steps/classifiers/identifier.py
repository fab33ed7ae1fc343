"""Runs lid.176, the installed language identifier, in the compiled core.

The core takes the model as plain tables, which are made here from its file. Its scores are those of
the fastText library in every bit, and it is not used where they are not.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from prep._core import native
from prep.steps.classifiers import fasttext_file
from prep.steps.classifiers.fasttext_file import Predict, QuantisedMatrix

# On some processors the library is compiled to round less often than the core, as by fusing a
# product with a sum. The scores of every label for these texts show that.
_PROBES = ("The ferry left at 9, as it always does.", "Schöne Grüße aus 東京 и Москвы")


def load(path: str, library: Predict) -> Predict:
    """Returns the core's function for the model at `path`, or `library` if the two differ."""
    model = fasttext_file.read_quantised(path)
    words, labels = list(model.words), list(model.labels)
    buckets, rows = np.frombuffer(model.kept_ngrams, "<i4").reshape(-1, 2).T
    rows_by_bucket = np.zeros(model.buckets, np.uint16)
    rows_by_bucket[buckets] = len(words) + rows
    identifier = native.Identifier(
        words,
        rows_by_bucket,
        model.min_n,
        model.max_n,
        _unpacked(model.vectors) * _unpacked(model.norms),
        _huffman_tree(list(model.labels.values())),
        np.frombuffer(model.output, "<f4"),
    )

    def predict(text: str, min_score: float) -> list[tuple[str, float]]:
        return [(labels[label], score) for label, score in identifier.predict(text, min_score)]

    is_exact = all(predict(text, 0) == library(text, 0) for text in _PROBES)
    return predict if is_exact else library


def _unpacked(matrix: QuantisedMatrix) -> NDArray[np.float32]:
    """Returns a matrix with each code replaced by the values that it stands for."""
    codes = np.frombuffer(matrix.codes, np.uint8).reshape(-1, matrix.parts)
    centroids = np.frombuffer(matrix.centroids, "<f4")
    by_part = centroids.reshape(matrix.parts, fasttext_file.CENTROIDS, -1)
    return np.hstack([part.take(column, 0) for part, column in zip(by_part, codes.T, strict=True)])


def _huffman_tree(label_counts: Sequence[int]) -> list[tuple[int, int]]:
    """Returns the children of each inner node, as fastText pairs them.

    The labels are the first nodes, and their counts fall. In a tie, the inner node is taken.

        [5, 2, 1] -> [(2, 1), (3, 0)]
    """
    counts, children = list(label_counts), []
    leaves, inner = list(range(len(counts))), list[int]()

    def take_rarest() -> int:
        is_leaf = leaves and (not inner or counts[leaves[-1]] < counts[inner[0]])
        return leaves.pop() if is_leaf else inner.pop(0)

    for _ in range(len(label_counts) - 1):
        left, right = take_rarest(), take_rarest()
        children.append((left, right))
        inner.append(len(counts))
        counts.append(counts[left] + counts[right])
    return children
