"""Prints unpadded tokens a CPU-second, once a loader is under way. Run by `benchmarks.loader`."""

import os
import sys
import time

import tensorflow as tf

BATCH, WARM_UP, SECONDS = 32, 20, 10


def dataset(kind: str, path: str, model: str) -> tf.data.Dataset:
    if kind == "prep":
        import prep

        return prep.load(path, batch_size=BATCH, tokenizer=model)
    from bigbird.pretrain.run_pretraining import input_fn_builder

    input_fn = input_fn_builder("tfds://english", model, 0.15, 512, 75, False, " ", True, path)
    return input_fn({"batch_size": BATCH})


if __name__ == "__main__":
    batches = dataset(*sys.argv[1:]).as_numpy_iterator()
    for _ in range(WARM_UP):
        next(batches)
    tokens, start = 0, time.process_time()
    while time.process_time() - start < SECONDS:
        tokens += int((next(batches)["input_ids"] != 0).sum())
    print(tokens / (time.process_time() - start), flush=True)
    os._exit(0)  # BigBird's Python callbacks can hang the interpreter as it shuts down.
