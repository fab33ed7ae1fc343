"""The peers' jobs. Run by the peers' own Python: `python peers.py NAME ARGUMENT...`."""

import functools
import gzip
import json
import multiprocessing
import runpy
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sentencepiece

WORKERS, LENGTH = 2, 512


def documents(path: Path) -> list[str]:
    return [d.replace("\n", " ") for d in path.read_text(encoding="utf-8").strip().split("\n\n")]


def rows(ids: list[int]) -> list[list[int]]:
    return [[65, *ids[i : i + LENGTH - 2], 66] for i in range(0, len(ids), LENGTH - 2)]


def floor(folder: str, model: str) -> None:
    """SentencePiece alone, on one thread, with the text in memory."""
    texts = [text for path in sorted(Path(folder).iterdir()) for text in documents(path)]
    processor = sentencepiece.SentencePieceProcessor(model_file=model)
    processor.encode_as_numpy("NumPy is imported here.")
    wall, cpu = time.monotonic(), time.process_time()
    processor.encode_as_numpy(texts, num_threads=1)
    print(time.monotonic() - wall, time.process_time() - cpu)


def convert(folder: str, model: str, out: str) -> None:
    """Not timed: the corpus as JSON Lines and the vocabulary as tokenizer.json, for datatrove."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    Path(out, "jsonl").mkdir()
    for path in Path(folder).iterdir():
        lines = (json.dumps({"text": text}) + "\n" for text in documents(path))
        Path(out, "jsonl", f"{path.stem}.jsonl").write_text("".join(lines))
    own = sentencepiece.SentencePieceProcessor(model_file=model)
    pieces = [(own.id_to_piece(i), own.get_score(i)) for i in range(len(own))]
    tokenizer = Tokenizer(models.Unigram(pieces, own.unk_id()))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.save(f"{out}/tokenizer.json")


def _run_datatrove(steps: list[Any], logs: str, tasks: int = WORKERS) -> None:
    from datatrove.executor import LocalPipelineExecutor

    # Its default, forkserver, hides the workers' CPU time from the parent.
    workers = min(tasks, WORKERS)
    LocalPipelineExecutor(steps, tasks, workers, logging_dir=logs, start_method="spawn").run()


def with_datatrove(converted: str, tokenizer_json: str, out: str) -> None:
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens import DocumentTokenizer

    steps = [
        JsonlReader(f"{converted}/jsonl"),
        DocumentTokenizer(out, tokenizer_name_or_path=tokenizer_json, eos_token="</s>"),
    ]
    _run_datatrove(steps, f"{out}/logs")


def with_megatron_writer(converted: str, tokenizer_json: str, out: str) -> None:
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens import MegatronDocumentTokenizer

    writer = MegatronDocumentTokenizer(out, tokenizer_name_or_path=tokenizer_json, eos_token="</s>")
    _run_datatrove([JsonlReader(f"{converted}/jsonl"), writer], f"{out}/logs")


def with_minhash(jsonl: str, out: str) -> None:
    """datatrove's four stages at their defaults. The duplicates go to `out`/dropped."""
    from datatrove.pipeline import dedup
    from datatrove.pipeline.dedup.minhash import MinhashConfig
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter

    signatures, pairs, ids = (f"{out}/{name}" for name in ("signatures", "pairs", "ids"))
    dropped = JsonlWriter(f"{out}/dropped", compression=None)
    _run_datatrove([JsonlReader(jsonl), dedup.MinhashDedupSignature(signatures)], f"{out}/1")
    buckets = MinhashConfig().num_buckets
    _run_datatrove([dedup.MinhashDedupBuckets(signatures, pairs)], f"{out}/2", buckets)
    _run_datatrove([dedup.MinhashDedupCluster(pairs, ids)], f"{out}/3", 1)
    _run_datatrove([JsonlReader(jsonl), dedup.MinhashDedupFilter(ids, dropped)], f"{out}/4")


def with_gopher(jsonl: str, out: str) -> None:
    """datatrove's two filters at their defaults. What they drop goes to `out`/dropped."""
    from datatrove.pipeline.filters import GopherQualityFilter, GopherRepetitionFilter
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter

    steps = [
        kind(exclusion_writer=JsonlWriter(f"{out}/dropped/{kind.__name__}", compression=None))
        for kind in (GopherQualityFilter, GopherRepetitionFilter)
    ]
    _run_datatrove([JsonlReader(jsonl), *steps], f"{out}/logs")


def extract(name: str, folder: str) -> None:
    """Prints each page's main content, and the CPU time. trafilatura runs as FineWeb ran it."""
    import trafilatura
    from resiliparse.extract.html2text import extract_plain_text

    extractor = {
        "trafilatura": functools.partial(
            trafilatura.extract, favor_precision=True, include_comments=False, deduplicate=True
        ),
        "resiliparse": functools.partial(extract_plain_text, main_content=True, alt_texts=False),
    }[name]
    pages = {
        path.name.partition(".")[0]: gzip.decompress(path.read_bytes()).decode(errors="replace")
        for path in sorted(Path(folder).glob("*.html.gz"))
    }
    start = time.process_time()
    texts = {page: extractor(markup) or "" for page, markup in pages.items()}
    print(json.dumps([texts, time.process_time() - start]))


def with_fineweb(crawl: str, language_model: str) -> None:
    """FineWeb's first stage, but for its list of URLs, in this process.

    Prints the pages that it keeps, its CPU time past start-up, and each filter's verdict on every
    text that was extracted.
    """
    import fasttext
    from datatrove.data import Document
    from datatrove.pipeline import filters
    from datatrove.pipeline.extractors import Trafilatura
    from datatrove.pipeline.readers import WarcReader

    identifier, extractor = fasttext.load_model(language_model), Trafilatura(favour_precision=True)
    steps = {
        "gopher": [filters.GopherRepetitionFilter(), filters.GopherQualityFilter()],
        "c4": [filters.C4QualityFilter(filter_no_terminal_punct=False)],
        "fineweb": [filters.FineWebQualityFilter()],
    }

    def keeps(name: str, document: Any) -> bool:
        if name == "language":  # Its own filter would download the larger form of this model.
            labels, scores = identifier.predict(document.text.replace("\n", " "))
            return labels[0] == "__label__en" and scores[0] > 0.65
        return all(step.filter(document) is True for step in steps[name])

    names = ["language", *steps]
    for name in names:
        keeps(name, Document("This loads spaCy. " * 5, ""))
    start, texts, kept = time.process_time(), [], []
    for document in WarcReader(crawl).run():
        document.text = extractor.extract(document.text)
        if document.text:
            texts.append(document.text)
            if all(keeps(name, document) for name in names):
                kept.append(document.metadata["url"])
    seconds = time.process_time() - start
    verdicts = {name: [keeps(name, Document(text, "")) for text in texts] for name in names}
    print(json.dumps({"kept": kept, "seconds": seconds, "texts": texts, "verdicts": verdicts}))


def with_datasets(folder: str, model: str, out: str) -> None:
    import datasets

    processor = sentencepiece.SentencePieceProcessor(model_file=model)

    def cut(batch: dict[str, list[str]]) -> dict[str, Any]:
        encoded = processor.encode([t.replace("\n", " ") for t in batch["text"]], num_threads=1)
        return {"input_ids": [row for ids in encoded for row in rows(ids)]}

    files = sorted(map(str, Path(folder).iterdir()))
    text = datasets.Dataset.from_text(files, sample_by="paragraph", cache_dir=out)
    text.map(cut, batched=True, num_proc=WORKERS, remove_columns="text")


def with_datasets_bpe(folder: str, tokenizer_json: str, out: str) -> None:
    """For `tokenizers` 1.0, which datatrove does not accept."""
    import datasets
    from tokenizers import Tokenizer

    loaded: list[Any] = []  # In each process.

    def cut(batch: dict[str, list[str]]) -> dict[str, Any]:
        if not loaded:
            loaded.append(Tokenizer.from_file(tokenizer_json).compile())
        encoded = loaded[0].encode_batch(batch["text"], add_special_tokens=False)
        return {"input_ids": [row for one in encoded for row in rows(list(one.ids))]}

    files = sorted(map(str, Path(folder).iterdir()))
    text = datasets.Dataset.from_text(files, sample_by="paragraph", cache_dir=out)
    text.map(cut, batched=True, num_proc=WORKERS, remove_columns="text", new_fingerprint="cut")


def with_tfds(folder: str, model: str, out: str) -> None:
    import numpy as np
    import tensorflow_datasets as tfds

    tfds.core.DatasetInfo.initialize_from_bucket = lambda self: None
    processor = sentencepiece.SentencePieceProcessor(model_file=model)

    class Stock(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self) -> Any:
            ids = tfds.features.Tensor(shape=(LENGTH,), dtype=np.int64)
            features = tfds.features.FeaturesDict({"input_ids": ids})
            return tfds.core.DatasetInfo(builder=self, features=features)

        def _split_generators(self, dl_manager: Any) -> Any:
            return {"train": enumerate(self._generate_examples())}

        def _generate_examples(self) -> Iterator[Any]:
            for text in (t for path in sorted(Path(folder).iterdir()) for t in documents(path)):
                for row in rows(processor.encode(text)):
                    yield {"input_ids": row + [0] * (LENGTH - len(row))}

    offline = tfds.download.DownloadConfig(try_download_gcs=False)
    Stock(data_dir=out).download_and_prepare(download_config=offline)


def with_bert(checkout: str, *flags: str) -> None:
    """Runs the user's own copy of the script, which was written for TensorFlow 1."""
    import tensorflow.compat.v1 as old

    sys.modules["tensorflow"] = old
    sys.path.insert(0, checkout)
    sys.argv[1:] = flags
    runpy.run_path(f"{checkout}/create_pretraining_data.py", run_name="__main__")


_tokenizer: Any = None


def _count(text: str) -> tuple[int, int]:
    return len(text.encode()), len(_tokenizer(text, add_special_tokens=False)["input_ids"])


def with_auto_tokenizer(folder: str, name: str) -> None:
    """A pool for each language, and a call for each document. It forks, so it loads only once."""
    from transformers import AutoTokenizer

    global _tokenizer
    _tokenizer = AutoTokenizer.from_pretrained(name)
    for path in sorted(Path(folder).iterdir()):
        texts = [json.loads(line)["text"] for line in path.open(encoding="utf-8")]
        with multiprocessing.get_context("fork").Pool(WORKERS) as pool:
            sizes, tokens = zip(*pool.map(_count, filter(str.strip, texts)), strict=True)
        print(path.stem, sum(sizes), sum(tokens))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
