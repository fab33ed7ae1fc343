"""Rows and members as the bytes of a file, in each format."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def delimited(rows, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows([rows[0], *(r.values() for r in rows)])
    return buffer.getvalue().encode()


def parquet(rows, **options):
    pq.write_table(
        pa.Table.from_pylist(rows), buffer := io.BytesIO(), **{"row_group_size": 7} | options
    )
    return buffer.getvalue()


def arrow(rows, opener):
    table = pa.Table.from_pylist(rows)
    with opener(buffer := io.BytesIO(), table.schema) as writer:
        writer.write_table(table, max_chunksize=7)
    return buffer.getvalue()


def tar(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder
