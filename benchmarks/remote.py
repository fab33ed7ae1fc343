"""Builds to a Cloud Storage emulator and from a loopback Hub, beside local ones.

The servers run in this process, on the same cores as the builds.
"""

import argparse
import contextlib
import io
import itertools
import math
import os
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import harness, peers
from benchmarks.harness import Cost
from tests.support.gcs_server import Bucket
from tests.support.hub_server import Hub


def to_bucket(arguments: argparse.Namespace) -> None:
    english, flags = arguments.corpus / "english", ("--shard_size", "8MB")
    requests = {}

    def remote(name: str, source: object, upload: bytes = b"") -> Cost:
        with contextlib.closing(Bucket()) as bucket:
            source = bucket.put(str(source), upload) if upload else source
            bucket.delay = 0.05
            environment = os.environ | {"STORAGE_EMULATOR_HOST": bucket.url}
            cost = harness.build(
                source, arguments.tokenizer, *flags, "--out", "gs://bucket/out", env=environment
            )
            shards = sum("tfrecord" in file for file in bucket.digests("out"))
            requests[name] = f"{len(bucket.log)} requests for {shards} shards"
            return cost

    rivals = {
        "disk": lambda: harness.build(english, arguments.tokenizer, *flags),
        "bucket": lambda: remote("English corpus", english),
    }
    harness.ratio(harness.compare(rivals, arguments.rounds), "wall", "bucket", "disk")
    remote(
        "100,000 stories in a tar.gz in the bucket", "a.tar.gz", _archive(arguments, 100_000, "tar")
    )
    print(*(f"{name}: {text}" for name, text in requests.items()), sep="\n")


def _archive(arguments: argparse.Namespace, count: int, kind: str) -> bytes:
    text = " ".join(
        d for p in sorted((arguments.corpus / "english").iterdir()) for d in peers.documents(p)
    )
    # Without a title, a slice of the corpus may be all XML, which a build refuses.
    stories = (
        (f"stories/{n}.txt", f"Story {n}. {text[250 * n : 250 * (n + 1)]}".encode())
        for n in range(count)
    )
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, data in stories:
                zipped.writestr(name, data)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name, data in stories:
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


def from_archives(arguments: argparse.Namespace) -> None:
    with harness.scratch() as folder:
        rivals = {}
        for name in ("tar.gz", "zip"):
            path = folder / f"a.{name}"
            path.write_bytes(_archive(arguments, 300_000, name[:3]))
            rivals[f"300,000 stories, {name}"] = lambda p=path: harness.build(
                p, arguments.tokenizer
            )
        harness.compare(rivals, arguments.rounds)


def from_hub(arguments: argparse.Namespace) -> None:
    english = arguments.corpus / "english"
    texts = [text for path in sorted(english.iterdir()) for text in peers.documents(path)]
    buffer = io.BytesIO()
    pq.write_table(pa.table({"text": texts * 5}), buffer, row_group_size=1000)
    count = math.ceil(10**9 / buffer.tell())
    hub = Hub()
    names = (f"data/train-{n:05}-of-{count:05}.parquet" for n in range(count))
    address = hub.add("org/english", dict(zip(names, itertools.repeat(buffer.getvalue()))))
    print(f"{count * buffer.tell() / 1e9:.2f} GB of Parquet: the corpus {5 * count} times")
    with harness.scratch() as folder:
        plain = harness.repeated(english, folder / "plain", 5 * count)
        rivals = {
            "plain text": lambda: harness.build(plain, arguments.tokenizer),
            "Hub": lambda: harness.build(
                address, arguments.tokenizer, env=os.environ | hub.environment
            ),
        }
        harness.ratio(harness.compare(rivals, arguments.rounds), "wall", "plain text", "Hub")
    resolved, fetched = (
        len(hub.requests(own)) / arguments.rounds for own in ("/resolve/", "/blobs/")
    )
    print(f"A build made {resolved:.0f} requests of the resolver, and {fetched:.0f} for data.")


if __name__ == "__main__":
    jobs = {"bucket": to_bucket, "hub": from_hub, "archives": from_archives}
    parser = harness.parser(__doc__)
    parser.add_argument("--job", choices=jobs, required=True)
    parsed = parser.parse_args()
    jobs[parsed.job](parsed)
