"""Imports TensorFlow without its start-up noise, which it writes straight to the descriptor."""

import contextlib
import gc
import os
import sys
from collections.abc import Iterator

# TensorFlow imports these if it can, at a cost of a second and 100 MB. No op of ours needs them.
_UNNEEDED_MODULES = ("keras.src", "scipy", "pandas", "jax")
_STDERR = 2


@contextlib.contextmanager
def _stderr_silenced() -> Iterator[None]:
    sys.stderr.flush()
    saved = os.dup(_STDERR)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(saved, _STDERR)
        os.close(saved)


def import_tensorflow() -> None:
    """Imports TensorFlow in one of our workers, with no GPU, one core and no Keras."""
    if "tensorflow" in sys.modules:
        return
    os.environ.update(
        CUDA_VISIBLE_DEVICES="-1", TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0"
    )
    blocked = [name for name in _UNNEEDED_MODULES if name not in sys.modules]
    for name in blocked:
        sys.modules[name] = None  # type: ignore[assignment]  # Makes its import fail.
    gc.disable()  # The import makes a million objects and no garbage.
    try:
        with _stderr_silenced():
            import tensorflow as tf

            tf.config.threading.set_inter_op_parallelism_threads(1)
            tf.config.threading.set_intra_op_parallelism_threads(1)
            tf.constant(0)  # The first op starts the runtime, which has more to say.
    finally:
        gc.freeze()
        gc.enable()
        for name in blocked:
            del sys.modules[name]
