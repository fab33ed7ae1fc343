"""Checks that datasets can be mixed, and works out each dataset's share of the rows."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from prep.dataset.reader import DatasetReader
from prep.errors import UsageError
from prep.options import values
from prep.rows.mask_settings import MaskSettings

_MAX_WEIGHT = 1e18


def normalise_weights(datasets: Sequence[DatasetReader], split: str, weights: Any) -> list[float]:
    """Returns each dataset's share of the rows. With no weights, shares follow the sizes."""
    if weights is None:
        weights = [sum(shard.records for shard in dataset.shards(split)) for dataset in datasets]
    weights = values.checked(
        "weights", values.several(values.number(0, _MAX_WEIGHT)), np.ravel(weights).tolist()
    )
    if len(weights) != len(datasets) or not any(weights):
        raise UsageError(
            f"weights must have a number for each of the {len(datasets)} datasets, not all 0."
        )
    return [weight / sum(weights) for weight in weights]


def record_counts(sizes: Sequence[int], shares: Sequence[float]) -> list[int]:
    """Returns the fewest records of each dataset that give these shares and omit no record.

    Sizes [10, 10] and shares [0.75, 0.25] -> [30, 10].
    """
    total = max(size / share for size, share in zip(sizes, shares, strict=True))
    return [max(size, round(total * share)) for size, share in zip(sizes, shares, strict=True)]


def require_alike(datasets: Sequence[DatasetReader], masks: Sequence[MaskSettings]) -> None:
    """Raises `UsageError` if the datasets differ in objective, vocabulary or shapes."""

    def traits(dataset: DatasetReader, mask: MaskSettings) -> dict[str, Any]:
        tokenizer = dataset.manifest.tokenizer
        digest = hashlib.sha256(dataset.tokenizer.public_data).hexdigest()
        return {
            "objective": dataset.config.objective,
            "vocabulary": f"{tokenizer['size']:,} pieces with the hash {digest[:12]}",
            "special ids": tokenizer["ids"],
            "max_encoder_length": mask.max_encoder_length,
            "max_predictions_per_seq": dataset.record_format.is_causal or mask.predictions,
        }

    if len(datasets) == 1:
        return
    first = traits(datasets[0], masks[0])
    for dataset, mask in zip(datasets, masks, strict=True):
        for name, value in traits(dataset, mask).items():
            if value != first[name]:
                raise UsageError(
                    f"{datasets[0].folder} and {dataset.folder} cannot be mixed: they differ in "
                    f"their {name}, {first[name]} and {value}. "
                    "Build them alike, with one tokenizer."
                )
