"""Short records under curation, and one large file on one core and on two."""

import csv
import functools
import gzip
import io
import json
import os
import random
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import harness, peers
from benchmarks.harness import Cost
from tests.support import crawls

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

RECORDS, RECORD_WORDS, SITES = 400_000, 25, 5000
LARGER = 6

Rivals = dict[str, Callable[[], Cost]]


def _jsonl(texts: list[str]) -> bytes:
    return "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()


def _stretches(texts: list[str], count: int, size: int) -> list[str]:
    words = " ".join(texts).split()
    return [" ".join(words[start : start + size]) for start in range(0, count * size, size)]


def _csv(texts: list[str]) -> bytes:
    table = io.StringIO()
    csv.writer(table).writerows([["id", "text"], *enumerate(texts)])
    return table.getvalue().encode()


def large(texts: list[str], model: str, rounds: int, folder: Path) -> None:
    pages = (f"<html><body><p>{text[:20_000]}".replace("\n", "<p>").encode() for text in texts)
    files = {
        "a.jsonl.gz": gzip.compress(_jsonl(texts), 6) * LARGER,
        "a.jsonl.zst": zstd.compress(_jsonl(texts)) * LARGER,
        "a.csv": _csv(texts * LARGER),
        "a.warc.gz": gzip.compress(b"".join(map(crawls.record, pages)), 6) * 2,
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    cores = sorted(os.sched_getaffinity(0))
    for name in files:
        rivals: Rivals = {
            f"{name}, {count} cores": functools.partial(
                harness.build,
                folder / name,
                model,
                preexec_fn=functools.partial(os.sched_setaffinity, 0, cores[:count]),
            )
            for count in (1, 2)
        }
        harness.ratio(harness.compare(rivals, rounds), "wall", *rivals)


def write_records(texts: list[str], path: Path) -> None:
    """Short texts with an address and a score. One in twenty is a copy of an earlier one."""
    chance, short_texts = random.Random(0), _stretches(texts, RECORDS, RECORD_WORDS)
    with path.open("w") as file:
        for number, text in enumerate(short_texts):
            text = short_texts[chance.randrange(number)] if number % 20 == 19 else text
            url = f"https://www.site{chance.randrange(SITES)}.org/page/{number}"
            print(json.dumps({"text": text, "url": url, "score": chance.random()}), file=file)


def records(texts: list[str], model: str, rounds: int, folder: Path) -> None:
    path = folder / "records.jsonl"
    write_records(texts, path)
    build = functools.partial(functools.partial, harness.build, path)
    jobs: Rivals = {
        "documents, exact dedup": build(None, "--format", "documents", "--dedup", "exact"),
        "documents, near dedup": build(None, "--format", "documents", "--dedup", "near"),
        "masked, min_words": build(model, "--min_words", 1),
    }
    costs = harness.compare({"masked": build(model)} | jobs, rounds)
    for name in jobs:
        harness.ratio(costs, "cpu", name, "masked")


JOBS = {job.__name__: job for job in (records, large)}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--job", choices=JOBS, action="append", help="Default: all")
    arguments = parser.parse_args()
    english = arguments.corpus / "english"
    texts = [text for path in sorted(english.iterdir()) for text in peers.documents(path)]
    for job in arguments.job or JOBS:
        with harness.scratch() as folder:
            JOBS[job](texts, arguments.tokenizer, arguments.rounds, folder)


if __name__ == "__main__":
    main()
