"""A shard as a Parquet file, which is what `datasets` opens."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from prep.dataset.manifest import Shard
from prep.dataset.reader import DatasetReader
from prep.records.formats import Feature

_ROW_GROUP_TOKENS = 1 << 21
_TYPES = {"string": pa.string(), "int64": pa.list_(pa.int32()), "float32": pa.list_(pa.float32())}


def write(dataset: DatasetReader, shard: Shard, path: str) -> None:
    features = dataset.record_format.features
    schema = pa.schema({name: _TYPES[feature.dtype] for name, feature in features.items()})
    rows = max(1, _ROW_GROUP_TOKENS // dataset.record_format.length)
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in dataset.batches(shard, rows):
            columns = [_column(batch[name], feature) for name, feature in features.items()]
            writer.write_table(pa.table(columns, schema))


def _column(values: Any, feature: Feature) -> Any:
    if feature.size is None:
        return pa.array(values, pa.string())
    offsets = np.arange(0, values.size + 1, feature.size, dtype=np.int32)
    flat = pa.array(values.ravel(), _TYPES[feature.dtype].value_type)
    return pa.ListArray.from_arrays(offsets, flat)
