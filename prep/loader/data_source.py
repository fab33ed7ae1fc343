"""`prep.data_source`: any record of a split by its number, as NumPy arrays."""

import bisect
import itertools
import operator
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np

from prep import _core, storage
from prep.config import PathLike, values
from prep.config.settings import settings_for
from prep.dataset.reader import DatasetReader
from prep.dataset.shard_reading import Batch, joined
from prep.errors import UsageError, system_failures
from prep.loader import features
from prep.loader.features import Features
from prep.records import formats
from prep.records.row_layout import CausalLayout
from prep.tokenizers import compatibility
from prep.tokenizers.vocabulary import Ids
from prep.transforms import array_masking
from prep.transforms.mask_settings import MaskSettings

_INDEX_BITS = 40  # A record's masks are drawn from one key, with its epoch before its index.
_MAX_EPOCH = (1 << (63 - _INDEX_BITS)) - 1
_MAX_SEED = 2**62
_IGNORED_LABEL = -100  # As in PyTorch's cross entropy.
_RECORDS_AT_ONCE = 64


class _Options(NamedTuple):
    split: str
    seed: int
    epoch: int
    boundaries: bool
    remask: bool
    for_transformers: bool


@system_failures()
def data_source(
    path: PathLike,
    split: str = "train",
    seed: int = 0,
    epoch: int = 0,
    boundaries: bool = False,
    *,
    remask: bool = False,
    for_transformers: bool = False,
) -> "DataSource":
    """Returns a sequence of dicts, with the features that `prep.load` gives for one row.

    It goes as it is into `grain.MapDataset.source` and `torch.utils.data.DataLoader`.

    Args:
      path: A built dataset's folder, on disk or in a bucket.
      split: Which split.
      seed, epoch: With a record's index, they fix its masks. They never change the order.
      boundaries: Add `document_ids` and `position_ids`.
      remask: Mask a `masked` dataset afresh.
      for_transformers: Give `input_ids`, `attention_mask` and `labels` instead, as int64.

    Raises:
      UsageError: The arguments do not fit the data.
      DataError: The dataset is unfinished or damaged. A damaged record raises it when it is read.
    """
    folder = storage.absolute(values.checked("path", values.path, path))
    if storage.is_hub_or_tfds(folder):
        raise UsageError(f"{folder} cannot be read as it is. Name the --out of a build.")
    seed = values.checked("seed", values.integer(0, _MAX_SEED), seed)
    epoch = values.checked("epoch", values.integer(0, _MAX_EPOCH), epoch)
    dataset = DatasetReader(folder)
    dataset.require_metadata()
    dataset.require_whole(dataset.shards(split))
    if not dataset.record_format.is_causal:
        compatibility.require_mask(dataset.tokenizer.label, dataset.vocabulary.mask)
        if boundaries and for_transformers:
            raise UsageError(
                "The masked models of transformers do not keep documents apart by their positions. "
                "Drop boundaries, and build with --packing document."
            )
    elif remask:
        raise UsageError(f"{folder} is for a causal model, so remask does not apply.")
    return DataSource(dataset, _Options(split, seed, epoch, boundaries, remask, for_transformers))


class DataSource:
    """It holds no file and no thread, so it can be pickled, forked and shared by threads."""

    def __init__(self, dataset: DatasetReader, options: _Options) -> None:
        self._dataset = dataset
        self._options = options
        self._shards = dataset.shards(options.split)
        self._readers = list(map(dataset.reader, self._shards))
        self._firsts = list(itertools.accumulate((own.records for own in self._shards), initial=0))
        self._layout = dataset.vocabulary.row_layout(dataset.record_format.length)
        self._masker: tuple[int, array_masking.Mask] | None = None  # After its process.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_masker": None}

    def __repr__(self) -> str:
        """Grain's checkpoints compare it. So it names the content, and not the folder."""
        checksum = sum(int(shard.crc32c, 16) for shard in self._shards)
        options = ", ".join(f"{name}={value!r}" for name, value in self._options._asdict().items())
        return f"DataSource(records={len(self)}, checksum={checksum:x}, {options})"

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, index: SupportsIndex) -> Features:
        return self.__getitems__([index])[0]

    def __iter__(self) -> Iterator[Features]:
        for start in range(0, len(self), _RECORDS_AT_ONCE):
            yield from self.__getitems__(range(len(self))[start : start + _RECORDS_AT_ONCE])

    def __getitems__(self, indices: Sequence[SupportsIndex]) -> list[Features]:
        """The same records as one at a time, and quicker. PyTorch's loader calls it."""
        numbers = list(map(self._number, indices))
        if not numbers:
            return []
        is_parallel = len(numbers) > 1 and storage.is_remote(self._dataset.folder)
        parts = itertools.chain(*storage.parallel_map(self._fetch, numbers, is_parallel))
        batch = self._features(self._readers[0].decode(list(parts)), numbers)
        return [dict(zip(batch, own, strict=True)) for own in zip(*batch.values(), strict=True)]

    def _number(self, index: SupportsIndex) -> int:
        number = operator.index(index)
        if not -len(self) <= number < len(self):
            raise IndexError(f"{self._options.split} has no record {number}: it has {len(self):,}.")
        return number % len(self)

    def _fetch(self, number: int) -> list[Any]:
        shard = bisect.bisect_right(self._firsts, number) - 1
        place = number - self._firsts[shard]
        return self._readers[shard].fetch(place, place + 1)

    def _features(self, stored: Batch, numbers: list[int]) -> Features:
        record_format = self._dataset.record_format
        if isinstance(self._layout, CausalLayout):
            batch = features.causal(stored["input_ids"].astype(np.int32), self._layout, np)
        elif record_format.is_masked and not self._options.remask:
            batch = {
                name: column.astype(np.int32 if column.dtype.kind == "i" else np.float32)
                for name, column in stored.items()
            }
        else:
            batch = self._masked(self._rows(stored), numbers)
        extra = features.boundaries(batch, self._layout, np) if self._options.boundaries else {}
        return _for_transformers(batch, extra) if self._options.for_transformers else batch | extra

    def _rows(self, stored: Batch) -> Ids:
        dataset, vocabulary = self._dataset, self._dataset.vocabulary
        if not dataset.record_format.holds_text:
            return array_masking.unmasked(stored).astype(vocabulary.dtype)
        passages = dataset.tokenizer.encode([text.decode() for text in stored["text"]]).by_text()
        bodies = [ids[: self._layout.capacity].astype(vocabulary.dtype) for ids in passages]
        return self._layout.frame([ids.tobytes() for ids in bodies], vocabulary.dtype)

    def _masked(self, rows: Ids, numbers: list[int]) -> Features:
        mask, first_key = self._mask(), self._options.epoch << _INDEX_BITS
        each = [mask(row[None], first_key + own) for row, own in zip(rows, numbers, strict=True)]
        record_format = self._dataset.record_format
        masked = formats.Masked(record_format.length, record_format.predictions)
        return formats.expanded(joined(each), masked.features)

    def _mask(self) -> array_masking.Mask:
        if self._masker is None:
            settings = settings_for(MaskSettings, self._dataset.config)
            mask = array_masking.masker(settings, self._options.seed, self._dataset.vocabulary)
            self._masker = os.getpid(), mask
        process, mask = self._masker
        if process != os.getpid() and not _core.in_use():
            raise UsageError(
                "Without the compiled core, TensorFlow makes the masks, and it does not survive a "
                "fork. Start workers by `spawn`, or see `prep --version` for how to get the core."
            )
        return mask


def _for_transformers(batch: Features, boundaries: Features) -> Features:
    """Its causal models shift the labels themselves."""
    ids, is_real = batch["input_ids"], batch["input_mask"]
    found = {"input_ids": ids, "attention_mask": is_real}
    if "target_ids" in batch:
        found["labels"] = np.where(is_real, ids, _IGNORED_LABEL)
        if boundaries:  # They keep documents apart by `position_ids`, but only if given no mask.
            del found["attention_mask"]
            found["labels"][boundaries["position_ids"] == 0] = _IGNORED_LABEL
    else:
        is_used = batch["masked_lm_weights"] > 0
        found["labels"] = np.full_like(ids, _IGNORED_LABEL)
        places = np.nonzero(is_used)[0], batch["masked_lm_positions"][is_used]
        found["labels"][places] = batch["masked_lm_ids"][is_used]
    return {name: column.astype(np.int64) for name, column in (found | boundaries).items()}
