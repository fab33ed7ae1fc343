"""The flags of `tfds build` that a builder is never shown, and that ours cannot honour."""

import argparse
from collections.abc import Sequence

import prep

_REFUSED = {
    "download_only": "inputs are streamed, and never downloaded. Use `hf download` for a copy",
    "publish_dir": "it would copy the trace, and in no safe order. Use `prep publish`",
    "update_metadata_only": "the metadata is written with the records. Build again",
}


def check(arguments: Sequence[str]) -> None:
    """Raises `UsageError` if the command line has a flag that cannot be honoured."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--num_processes", default="1")
    for name in _REFUSED:
        parser.add_argument(f"--{name}", nargs="?", const="true", default="false")
    flags, _ = parser.parse_known_args([word.replace("--num-", "--num_") for word in arguments])
    if flags.num_processes != "1":
        raise prep.UsageError(
            "--num_processes is not supported: each build uses every core already. Drop it."
        )
    for name, reason in _REFUSED.items():
        if getattr(flags, name).lower() != "false":
            raise prep.UsageError(f"--{name} is not supported: {reason}.")
