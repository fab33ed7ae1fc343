"""The epoch of a data source: one number that a trainer sets, and its loader's workers all see."""

import ctypes
import functools
import multiprocessing.context
import multiprocessing.sharedctypes
import sys
from collections.abc import Iterator
from typing import Any

_ACCELERATE_LOADERS = ("DataLoaderShard", "DataLoaderDispatcher")


class SharedEpoch:
    """An epoch number in shared memory, so that it reaches a loader's persistent workers.

    A copy that is pickled for any other use has a number of its own.
    """

    def __init__(self, value: int = 0, shared: Any = None) -> None:
        self._shared = shared or multiprocessing.sharedctypes.RawArray(ctypes.c_int64, [value])

    def __reduce__(self) -> tuple[Any, ...]:
        is_for_worker = multiprocessing.context.get_spawning_popen() is not None
        return SharedEpoch, (self.get(), self._shared if is_for_worker else None)

    def get(self) -> int:
        return self._shared[0]

    def set(self, value: int) -> None:
        self._shared[0] = value


def patch_accelerate_loaders(kind: type) -> None:
    """Makes the loaders of `accelerate`, if in use, call `set_epoch` on datasets of this class.

    They do so in one process. In several, and in an epoch that is resumed, they tell only the
    sampler. Nor does a wrapper pass it on. Then `transformers.Trainer` would show the same masks
    again.
    """
    module = sys.modules.get("accelerate.data_loader")
    for name in _ACCELERATE_LOADERS if module else ():
        if loader_class := getattr(module, name, None):
            _wrap_set_epoch(loader_class, kind)


@functools.cache
def _wrap_set_epoch(loader_class: Any, kind: Any) -> None:
    set_epoch = loader_class.set_epoch

    @functools.wraps(set_epoch)
    def set_epoch_of_dataset_too(loader: Any, epoch: int) -> None:
        set_epoch(loader, epoch)
        for dataset in _nested_datasets(loader.dataset):
            if isinstance(dataset, kind):
                dataset.set_epoch(epoch)

    loader_class.set_epoch = set_epoch_of_dataset_too


def _nested_datasets(dataset: Any) -> Iterator[Any]:
    """Yields a dataset and all that it wraps, as PyTorch's `Subset` and `ConcatDataset` do."""
    yield dataset
    attributes = getattr(dataset, "__dict__", {})
    wrapped = attributes.get("datasets", ())
    for inner in [attributes["dataset"]] if "dataset" in attributes else wrapped:
        yield from _nested_datasets(inner)
