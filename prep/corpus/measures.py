"""What can be measured of any document."""

import numpy as np
from numpy.typing import NDArray

from prep.corpus import words as word_rules
from prep.corpus.batches import Batch


def words(batch: Batch) -> NDArray[np.int64]:
    counts = np.fromiter(map(word_rules.count, batch.texts.strings), np.int64, len(batch))
    for place in batch.long_places:
        counts[place] += sum(map(word_rules.count, batch.rests.values[place]))
    return counts
