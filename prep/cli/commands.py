"""What each command does with its arguments. Each imports only what it needs."""

import os
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from prep.cli.arguments import to_config
from prep.config import values
from prep.config.settings import out_of, record_format_of
from prep.display import printable
from prep.errors import UsageError

if TYPE_CHECKING:
    from prep.dataset.reader import DatasetReader


def _dataset(arguments: Namespace) -> "DatasetReader":
    from prep.dataset.reader import DatasetReader

    return DatasetReader(values.checked("DIR", values.path, arguments.folder))


def _protect_config_file(arguments: Namespace, outputs: dict[str, str]) -> None:
    from prep.storage import ownership

    if arguments.config:
        ownership.check_outputs(outputs, [os.path.expanduser(arguments.config)])


def build(arguments: Namespace) -> None:
    config = to_config(arguments)
    from prep.cli import summary
    from prep.dataset.tfds_metadata import Identity
    from prep.engine import pipeline

    summary.show(pipeline.build_as(config, Identity(), progress=True), str(config.out))


def vocab(arguments: Namespace) -> None:
    config = to_config(arguments)
    from prep.engine.vocab import train

    _protect_config_file(arguments, {"out": out_of(config)})
    tokenizer = train(config)
    print(f"Wrote {len(tokenizer.names):,} pieces to {printable(str(config.out))}.")


def inspect(arguments: Namespace) -> None:
    from prep.cli import inspection, summary

    if arguments.n < 0:
        raise UsageError("-n must be 0 or more.")
    dataset = _dataset(arguments)
    splits = dataset.manifest.splits
    split = arguments.split or ("train" if "train" in splits else next(iter(splits)))
    dataset.require_metadata()
    dataset.require_whole(dataset.shards(split))
    summary.show(dataset.manifest, dataset.folder)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for record in inspection.describe_records(dataset, split, arguments.n, colour):
        print(f"\n{record}")


def verify(arguments: Namespace) -> None:
    from prep.dataset.verify import verify as verify_dataset

    dataset = _dataset(arguments)
    verify_dataset(dataset, progress=True)
    counts, shards = dataset.manifest.counts, dataset.manifest.shards
    print(
        f"{printable(dataset.folder)} is valid: {counts.records.total():,} records and "
        f"{counts.tokens.total():,} tokens in {len(shards):,} shard(s)."
    )


def stats(arguments: Namespace) -> None:
    config = to_config(arguments)
    from prep import storage
    from prep.tokenstats import measure, report

    paths = {
        kind: values.checked(kind, values.path, getattr(arguments, kind))
        for kind in ("json", "csv", "html", "per_document")
        if getattr(arguments, kind)
    }
    _protect_config_file(arguments, paths)
    rows = measure.measure(config, paths, progress=True)
    method = report.method(rows, config.max_documents, record_format_of(config))
    print(report.as_table(rows, method), flush=True)
    if "json" in paths:
        storage.write(paths["json"], report.as_json(rows).encode())
    if "csv" in paths:
        storage.write(paths["csv"], report.as_csv(rows).encode())
    if "html" in paths:
        from prep.tokenstats import page

        storage.write(paths["html"], page.as_html(rows, method).encode())


def publish(arguments: Namespace) -> None:
    dataset = _dataset(arguments)
    target = values.checked("The target", values.path, arguments.target)
    if target.startswith("hf://"):
        from prep.publish import hub

        sent = hub.publish(dataset, target, arguments.public, arguments.overwrite)
    else:
        from prep.publish import folder

        if arguments.public:
            raise UsageError("--public is for the Hub. A bucket has its own access settings.")
        sent = folder.publish(dataset, target, arguments.overwrite)
    kept = len(dataset.manifest.shards) - sent
    print(f"Published to {printable(target)}: {sent:,} shard(s) sent, {kept:,} already there.")
