"""`python -m prep.bigbird`: BigBird's own `run_pretraining`, fed by `prep.load`.

It takes that script's flags. `--data_dir` may be a built dataset in any format, or text files.
"""

import importlib
import os
import sys
from collections.abc import Callable
from typing import Any

from prep import storage
from prep.cli import console
from prep.config import values
from prep.dataset.reader import Dataset
from prep.errors import UsageError
from prep.sources import tfds
from prep.tokenizers import compatibility, loading

_INSTALL = (
    "Install pretrain-prep with its bigbird extra on Python 3.11, then BigBird itself: "
    "pip install --no-deps git+https://github.com/google-research/bigbird"
)
_FROM_THE_DATASET = ("max_encoder_length", "max_predictions_per_seq", "masked_lm_prob")


def _import_trainer() -> Any:
    import tensorflow as tf

    if not hasattr(tf, "estimator"):
        raise UsageError(
            f"BigBird needs Estimator, which TensorFlow {tf.__version__} lacks. {_INSTALL}"
        )
    try:
        return importlib.import_module("bigbird.pretrain.run_pretraining")
    except ModuleNotFoundError as error:
        raise UsageError(f"BigBird cannot be imported: {error}. {_INSTALL}") from None


def _options(trainer: Any) -> dict[str, Any]:
    """Arguments for `load`. Flags that the user left out are set from the dataset."""
    from prep.loader.dataset import is_dataset

    flags = trainer.FLAGS
    path = values.checked("data_dir", values.path, flags.data_dir)
    if path.startswith("tfds://"):
        path = tfds.folder_of(path, os.path.join(flags.output_dir, "tfds"))
    options = {"path": path, "masking": flags.masking, "documents": flags.documents}
    if is_dataset(path):
        dataset = Dataset(path)
        described = dataset.manifest.tokenizer
        defaults = {name: dataset.manifest.settings[name] for name in _FROM_THE_DATASET}
        defaults["vocab_model_file"] = storage.absolute(f"{path}/{described['file']}")
        _refuse_unfit(described)
        for name, value in defaults.items():
            if not flags[name].present:
                flags[name].value = value
        trainer.flags.as_dictionary()  # It turns the names gpt2 and pegasus into paths.
    else:
        trainer.flags.as_dictionary()
        tokenizer = loading.load(flags.vocab_model_file)
        _refuse_unfit(tokenizer.description(tokenizer.vocabulary(), trained=False))
        options["substitute_newline"] = flags.substitute_newline
    options["tokenizer"] = flags.vocab_model_file
    return options | {name: flags[name].value for name in _FROM_THE_DATASET}


def _refuse_unfit(tokenizer: dict[str, Any]) -> None:
    if obstacle := compatibility.bigbird_obstacle(tokenizer):
        raise UsageError(f"BigBird cannot train with this tokenizer: {obstacle}. See `prep vocab`.")


def _input_fn_builder(flags: Any, options: dict[str, Any]) -> Callable[..., Any]:
    import tensorflow as tf

    from prep.loader.dataset import load

    def builder(is_training: bool, **_: Any) -> Callable[..., Any]:
        def input_fn(params: dict[str, Any], input_context: Any = None) -> Any:
            # Estimator does not save the input's position. A new seed at least keeps a resumed
            # run from seeing the batches of its first steps again.
            latest = tf.train.latest_checkpoint(flags.output_dir) if is_training else None
            step = int(tf.train.load_variable(latest, "global_step")) if latest else 0
            return load(
                split="train" if is_training else "test",
                training=is_training,
                seed=flags.data_seed + step,
                params=params,
                input_context=input_context,
                **options,
            )

        return input_fn

    return builder


def main() -> None:
    with console.reporting(resumable=False):
        trainer = _import_trainer()
        import tensorflow as tf
        from absl import app, flags

        flags.DEFINE_string("masking", None, "word, token or span. Default: the dataset's, or word")
        flags.DEFINE_string("documents", None, "For text files: blank_line, line or file")
        flags.DEFINE_integer("data_seed", 0, "Fixes the order of the data and its masks")

        def run(arguments: list[str]) -> None:
            if arguments[1:]:
                raise UsageError(f"Unexpected argument {arguments[1]}. Put a glob in quotes.")
            own = trainer.FLAGS
            trainer.input_fn_builder = _input_fn_builder(own, _options(trainer))
            for training, wanted in ((True, own.do_train), (False, own.do_eval)):
                if wanted:  # A fault should show now, and not after hours of training.
                    with tf.Graph().as_default():
                        trainer.input_fn_builder(training)({"batch_size": 1})
            trainer.main(arguments)

        tf.compat.v1.disable_v2_behavior()
        tf.compat.v1.enable_resource_variables()
        app.run(run, sys.argv)


if __name__ == "__main__":
    main()
