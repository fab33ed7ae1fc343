"""Short documents, short records with fields, one large file, and a tar of tiny files."""

import csv
import functools
import gzip
import io
import json
import os
import random
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

import pyarrow
import pyarrow.parquet

from benchmarks import harness, peers
from benchmarks.harness import PEERS, Cost
from tests.support import crawls

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TINY_DOCUMENTS, TINY_WORDS = 1_000_000, 3
STORIES, STORY_WORDS = 60_000, 120
RECORDS, RECORD_WORDS, SITES = 400_000, 25, 5000
LARGER = 6
START_UP = "start-up"

Rivals = dict[str, Callable[[], Cost]]


def _jsonl(texts: list[str]) -> bytes:
    return "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()


def _stretches(texts: list[str], count: int, size: int) -> list[str]:
    words = " ".join(texts).split()
    return [" ".join(words[start : start + size]) for start in range(0, count * size, size)]


def _past_start_up(costs: harness.Rounds, name: str) -> list[Cost]:
    return [
        Cost(job.wall - start_up.wall, job.cpu - start_up.cpu, job.peak)
        for job, start_up in zip(costs[name], costs[START_UP], strict=True)
    ]


def short(english: Path, texts: list[str], model: str, rounds: int, folder: Path) -> None:
    tiny = _stretches(texts, TINY_DOCUMENTS, TINY_WORDS)
    (folder / "one.txt").write_text("Start-up is the cost of building one sentence.")
    (folder / "tiny.txt").write_text("\n".join(tiny))
    (folder / "tiny.jsonl").write_bytes(_jsonl(tiny))
    pyarrow.parquet.write_table(pyarrow.table({"text": tiny}), folder / "tiny.parquet", 50_000)
    build = functools.partial(functools.partial, harness.build)
    of_tiny: Rivals = {
        path.name: build(path, model, "--documents", "line") for path in folder.glob("tiny.*")
    }
    of_english: Rivals = {
        "paragraphs": build(english, model),
        "lines": build(english, model, "--documents", "line"),
    }
    others: Rivals = {
        START_UP: build(folder / "one.txt", model),
        "SentencePiece": lambda: harness.inner([sys.executable, PEERS, "floor", english, model]),
    }
    costs = harness.compare(others | of_english | of_tiny, rounds)
    for name in of_english:
        costs[f"{name}, past start-up"] = _past_start_up(costs, name)
        harness.ratio(costs, "cpu", f"{name}, past start-up", "SentencePiece")
    for name in of_tiny:
        seconds = sorted(cost.cpu for cost in _past_start_up(costs, name))[rounds // 2]
        print(f"{name}: {1e6 * seconds / TINY_DOCUMENTS:.1f} microseconds a document")


def _csv(texts: list[str]) -> bytes:
    table = io.StringIO()
    csv.writer(table).writerows([["id", "text"], *enumerate(texts)])
    return table.getvalue().encode()


def large(english: Path, texts: list[str], model: str, rounds: int, folder: Path) -> None:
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


def archive(english: Path, texts: list[str], model: str, rounds: int, folder: Path) -> None:
    with tarfile.open(folder / "stories.tar.gz", "w:gz") as stories:
        for number, story in enumerate(_stretches(texts, STORIES, STORY_WORDS)):
            header = tarfile.TarInfo(f"stories/{number // 1000}/{number}.txt")
            header.size = len(story.encode())
            stories.addfile(header, io.BytesIO(story.encode()))
    harness.compare({"tar": lambda: harness.build(folder / "stories.tar.gz", model)}, rounds)


def write_records(texts: list[str], path: Path) -> None:
    """Short texts with an address and a score. One in twenty is a copy of an earlier one."""
    chance, short_texts = random.Random(0), _stretches(texts, RECORDS, RECORD_WORDS)
    with path.open("w") as file:
        for number, text in enumerate(short_texts):
            text = short_texts[chance.randrange(number)] if number % 20 == 19 else text
            url = f"https://www.site{chance.randrange(SITES)}.org/page/{number}"
            print(json.dumps({"text": text, "url": url, "score": chance.random()}), file=file)


def records(english: Path, texts: list[str], model: str, rounds: int, folder: Path) -> None:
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


JOBS = {job.__name__: job for job in (short, records, large, archive)}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--job", choices=JOBS, action="append", help="Default: all")
    arguments = parser.parse_args()
    english = arguments.corpus / "english"
    texts = [text for path in sorted(english.iterdir()) for text in peers.documents(path)]
    for job in arguments.job or JOBS:
        with harness.scratch() as folder:
            JOBS[job](english, texts, arguments.tokenizer, arguments.rounds, folder)


if __name__ == "__main__":
    main()
