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
    """In shared memory, so that it reaches workers that persist. Any other copy has its own."""

    def __init__(self, value: int = 0, shared: Any = None) -> None:
        self._shared = shared or multiprocessing.sharedctypes.RawArray(ctypes.c_int64, [value])

    def __reduce__(self) -> tuple[Any, ...]:
        is_for_worker = multiprocessing.context.get_spawning_popen() is not None
        return SharedEpoch, (self.get(), self._shared if is_for_worker else None)

    def get(self) -> int:
        return self._shared[0]

    def set(self, value: int) -> None:
        self._shared[0] = value


def have_accelerate_pass_it_on(kind: type) -> None:
    """Makes the loaders of `accelerate`, if that is in use, tell a dataset of this kind its epoch.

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
        for dataset in _within(loader.dataset):
            if isinstance(dataset, kind):
                dataset.set_epoch(epoch)

    loader_class.set_epoch = set_epoch_of_dataset_too


def _within(dataset: Any) -> Iterator[Any]:
    """It and all that it wraps, as PyTorch's `Subset` and `ConcatDataset` do."""
    yield dataset
    own = getattr(dataset, "__dict__", {})
    wrapped = own.get("datasets", ())
    for inner in [own["dataset"]] if "dataset" in own else wrapped:
        yield from _within(inner)
