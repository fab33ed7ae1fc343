"""A tiny fastText classifier, written by hand, since the library that we install cannot train."""

import struct

import numpy as np


def classifier(words_by_label, counts=None):
    """The file's bytes. Each label has a dimension of its own, in which its words lie."""
    labels = [f"__label__{label}" for label in words_by_label]
    words = [word for found in words_by_label.values() for word in found]
    inputs = np.eye(len(labels), dtype="<f4").repeat(
        list(map(len, words_by_label.values())), axis=0
    )
    softmax, supervised = 3, 3
    settings = len(labels), 5, 5, 1, 5, 1, softmax, supervised, 0, 0, 0, 100, 1e-4
    parts = [
        struct.pack("<ii12id", 793712314, 12, *settings),
        struct.pack("<iiiqq", len(words) + len(labels), len(words), len(labels), 100, -1),
        *(
            word.encode() + struct.pack("<xqb", (counts or {}).get(word, 1), word in labels)
            for word in words + labels
        ),
    ]
    for matrix in (inputs, 10 * np.eye(len(labels), dtype="<f4")):
        parts += [struct.pack("<?qq", False, *matrix.shape), matrix.tobytes()]
    return b"".join(parts)
