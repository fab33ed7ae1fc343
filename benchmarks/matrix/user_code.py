"""What a user would write: two steps, and programs that call the Python API.

A program runs in a process of its own, as `python -m benchmarks.matrix.user_code NAME ARGUMENT...`.
"""

import json
import random
import sys
import time
from collections.abc import Iterator
from typing import Any

import prep

_BATCH_SIZE = 32
_WARM_UP_BATCHES = 20
_CPU_SECONDS = 2


def straighten(text: str) -> str:
    return text.replace("\u2019", "'")


def count_commas(document: Any) -> prep.Edit:
    return prep.Edit(fields={"commas": document.text.count(",")})


def build(options_json: str) -> None:
    options = json.loads(options_json)
    configs = [options.pop("config")] if "config" in options else []
    prep.build(prep.Config.read(*configs, **options))


def load(pad_id: str, path: str, tokenizer: str | None = None) -> None:
    batches = prep.load(path, batch_size=_BATCH_SIZE, tokenizer=tokenizer).as_numpy_iterator()
    _print_rate((batch["input_ids"] for batch in batches), int(pad_id))


def data_source(pad_id: str, path: str) -> None:
    """Fetches shuffled batches as PyTorch's `DataLoader` does, but does not collate them."""
    import numpy as np

    source, chance = prep.data_source(path), random.Random(0)

    def batches() -> Iterator[Any]:
        while True:
            records = source.__getitems__(chance.choices(range(len(source)), k=_BATCH_SIZE))
            yield np.concatenate([record["input_ids"] for record in records])

    _print_rate(batches(), int(pad_id))


def _print_rate(batches: Iterator[Any], pad_id: int) -> None:
    """Prints the unpadded tokens that a loader gives once it is under way, and their CPU time."""
    import numpy as np

    for _ in range(_WARM_UP_BATCHES):
        next(batches)
    tokens, start = 0, time.process_time()
    while (seconds := time.process_time() - start) < _CPU_SECONDS:
        tokens += np.count_nonzero(next(batches) != pad_id)
    print(tokens, seconds)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
