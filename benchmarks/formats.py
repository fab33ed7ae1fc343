"""How fast each format is read, and in what memory, at a usual size and at ten times that."""

import argparse
import html
import itertools
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import harness
from tests.support.reading import stream_documents

_USUAL_BYTES = 10_000_000
_PARAGRAPHS_PER_DOCUMENT = 8


def _warc(kind: str, content_type: str, block: str) -> str:
    size = len(block.encode())
    headers = f"WARC-Type: {kind}\r\nContent-Type: {content_type}\r\nContent-Length: {size}"
    return f"WARC/1.0\r\n{headers}\r\n\r\n{block}\r\n\r\n"


def _page(paragraphs: list[str]) -> str:
    return "".join(f'<div class="a"><p>{html.escape(one)}</p></div>\n' for one in paragraphs)


def _lines(paragraphs: list[str]) -> str:
    return "\n".join(paragraphs)


# Each file's name starts with its `input_format`.
WRITERS = {
    "text": lambda own: _lines(own) + "\n\n",
    "jsonl": lambda own: json.dumps({"text": _lines(own)}) + "\n",
    "warc, WET": lambda own: _warc("conversion", "text/plain", _lines(own)),
    "warc, pages": lambda own: _warc(
        "response",
        "application/http",
        f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{_page(own)}",
    ),
    "wikiextractor": lambda own: (
        f'<doc id="1" title="A">\nA\n\n{html.escape(_lines(own))}\n</doc>\n'
    ),
    "wikitext": lambda own: f" \n = A = \n \n{_lines(own)}\n",
    "html, one page": _page,
}


def _documents(corpus: Path) -> Iterator[list[str]]:
    source = max((corpus / "english").iterdir(), key=lambda path: path.stat().st_size)
    paragraphs = [" ".join(one.split())[:1000] for one in source.read_text().split("\n\n")]
    endless = itertools.cycle(filter(None, paragraphs))
    while True:
        yield list(itertools.islice(endless, _PARAGRAPHS_PER_DOCUMENT))


def _read(path: str) -> None:
    start = time.process_time()
    documents, _ = stream_documents(path, input_format=Path(path).name.partition(",")[0])
    for _ in documents:
        pass
    print(time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    for name, write in WRITERS.items():
        usual = _USUAL_BYTES // 50 if name.startswith("html") else _USUAL_BYTES
        for size in (usual, 10 * usual):
            with harness.scratch() as folder:
                with open(folder / name, "wb") as file:
                    documents = _documents(corpus)
                    while file.tell() < size:
                        file.write(write(next(documents)).encode())
                code = f"from benchmarks.formats import _read; _read({str(folder / name)!r})"
                cost, seconds = harness.run([sys.executable, "-c", code])
            speed = size / float(seconds) / 1e6
            print(
                f"{name:16}{size / 1e6:6.1f} MB{speed:7.1f} MB/s{cost.peak / 1e6:6.0f} MB peak",
                flush=True,
            )


if __name__ == "__main__":
    main()
