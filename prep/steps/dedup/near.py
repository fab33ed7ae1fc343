"""Near dedup: finds candidates by their keys, and then checks each against those that are kept.

A band of 5 MinHashes gives one key, and two documents of similarity s share some key of the 20 with
the probability 1 - (1 - s ** 5) ** 20. That is 97.5% at 0.7, and 99.96% at 0.8. The text's own hash
is one more key, so that an exact copy is always found.
"""

import functools
import math
import os
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from prep import storage
from prep.corpus import hashing
from prep.corpus.batches import Batch
from prep.corpus.normalise import NormaliseSettings, normalise
from prep.corpus.store import blocks, tables
from prep.corpus.store.blocks import BlockFile
from prep.corpus.store.tables import Integers, PassResult, Rows, Table
from prep.steps.dedup import clusters, shingles, survivors
from prep.steps.dedup.survivors import Candidate
from prep.steps.matcher import Removals, StoredCorpus, WantedDocuments

BANDS = 20

_MAX_SHORT_SHINGLES = 100  # In a text no longer than this, one operator can be what matters.
_MAX_SHORT_CHARACTERS = 4000


def add_keys(batch: Batch, writer: tables.TableWriter) -> None:
    """Writes rows (key, serial). A document that is too short for a shingle has its hash alone."""
    batch = normalise(batch, NormaliseSettings())
    minhashes = shingles.minhashes(shingles.hash_shingles(batch.texts.strings))
    for place in batch.long_places:
        for chunk in batch.rests.values[place]:
            (further,) = shingles.minhashes(shingles.hash_shingles([chunk]))
            minhashes[place] = np.minimum(minhashes[place], further)
    has_shingles = (minhashes != shingles.NO_SHINGLE).any(axis=1)
    bands = minhashes[has_shingles].reshape(-1, BANDS, shingles.MINHASHES // BANDS)
    keys = hashing.mix_bits(range(BANDS))
    for column in np.moveaxis(bands, 2, 0):
        keys = hashing.mix_bits(keys ^ column)
    writer.add(keys.ravel(), batch.serials[has_shingles].repeat(BANDS))
    writer.add(hashing.hash_documents(batch), batch.serials)


def duplicates(keys: Table, corpus: StoredCorpus, max_extra_shingles: float = math.inf) -> Removals:
    """Finds the near copies from `add_keys`'s rows. Returns rows (serial, its survivor's serial).

    A document is no copy of another that lacks more than `max_extra_shingles` of its shingles.
    """
    passes = corpus.passes
    shared, _ = passes.over_keys("shared-keys", "Matching", _shared_keys, keys)
    if not shared:
        return Removals()
    _, notes = corpus.over_documents("candidates", "Sketching", _store_candidates, shared)
    files = [(passes.block_file(note["file"]), note["ranks"]) for note in notes if note["ranks"]]
    check = functools.partial(
        _compare_candidates,
        files=files,
        folder=passes.local_folder,
        max_extra_shingles=max_extra_shingles,
    )
    made_from = [file.checksum for file, _ in files], max_extra_shingles
    return clusters.removals(passes.once("near", "Checking matches", check, made_from))


def _shared_keys(stem: str, read: Callable[[], Iterator[Rows]]) -> PassResult:
    """Writes rows (serial, key) for each key that several documents have.

    Two copies share up to 21 keys, and one would do. So a key is replaced by a hash of the set of
    documents that have it, and the rows of keys with the same set become the same rows.
    """
    writer = tables.TableWriter(stem)
    for keys, serials, first_serials in tables.repeated_keys(read()):
        starts_key = tables.starts_of_groups(keys[:, None])
        starts = np.flatnonzero(starts_key)
        set_hashes = np.add.reduceat(hashing.mix_bits(serials), starts)
        set_hashes += hashing.mix_bits(first_serials[starts])
        # The keys at the ends of a stretch may have more documents in others, so they stay.
        set_hashes[[0, -1]] = keys[[0, -1]]
        writer.add(first_serials[starts], set_hashes)
        writer.add(serials, set_hashes[starts_key.cumsum() - 1])
    return writer.finish(), {}


def _store_candidates(stem: str, batches: Iterator[WantedDocuments]) -> PassResult:
    """Stores what is needed to compare those of a unit's documents that share a key."""
    path, ranks = f"{stem}.candidates", set[int]()
    with storage.writing(path) as file:
        writer = blocks.BlockWriter(file)
        for batch, rows in batches:
            batch, nodes = normalise(batch, NormaliseSettings()), clusters.nodes(batch)
            ranks.update(map(clusters.rank_of, nodes.tolist()))
            sketches = _sketches(batch)
            columns = {
                "nodes": nodes,
                "keys": [np.array(keys, np.uint64).tobytes() for keys in rows],
                "sketches": [sketch.tobytes() for sketch in sketches],
                "short_texts": [
                    text[:_MAX_SHORT_CHARACTERS] if len(sketch) <= _MAX_SHORT_SHINGLES else ""
                    for text, sketch in zip(batch.texts.strings, sketches, strict=True)
                ],
            }
            writer.add(columns, len(batch))  # type: ignore[arg-type]
        saved = writer.finish(os.path.basename(path))
    return (), {"file": saved, "ranks": sorted(ranks), "files": {saved.path: saved.checksum}}


def _sketches(batch: Batch) -> list[Integers]:
    """Returns each document's sketch. If it is too short for a shingle, that is its hash alone."""
    hashes, starts, ends = shingles.hash_shingles(batch.texts.strings)
    bounds = zip(starts.tolist(), ends.tolist(), strict=True)
    sketches = [shingles.sketch(hashes[start:end]) for start, end in bounds]
    for place in batch.long_places:
        for chunk in batch.rests.values[place]:
            further = shingles.hash_shingles([chunk]).hashes
            sketches[place] = shingles.sketch(np.concatenate([sketches[place], further]))
    text_hashes = hashing.hash_documents(batch)
    return [
        sketch if len(sketch) else text_hashes[place : place + 1]
        for place, sketch in enumerate(sketches)
    ]


def _compare_candidates(
    stem: str,
    files: Sequence[tuple[BlockFile, list[int]]],
    folder: str | None,
    max_extra_shingles: float,
) -> PassResult:
    """Compares all the candidates, and writes the table of those to drop."""
    pairs = survivors.copies(_read_candidates(files), folder, max_extra_shingles)
    return clusters.duplicates(stem, pairs)


def _read_candidates(files: Sequence[tuple[BlockFile, list[int]]]) -> Iterator[Candidate]:
    """Yields the candidates in the order of their nodes. Each file comes with the ranks in it."""
    for rank in sorted({rank for _, ranks in files for rank in ranks}):
        for file in (file for file, ranks in files if rank in ranks):
            for block in blocks.BlockReader(file).blocks():
                columns = block["keys"], block["sketches"], block["short_texts"]
                for candidate in map(Candidate, block["nodes"].tolist(), *columns):
                    if clusters.rank_of(candidate.node) == rank:
                        yield candidate
