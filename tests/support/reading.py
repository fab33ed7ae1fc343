"""Reads inputs as a build would, with no tokenizer."""

import prep
from prep.config.settings import settings_for
from prep.inputs import units
from prep.inputs.find import listed_files
from prep.inputs.find.discovery import DiscoverySettings, discover
from prep.inputs.read import reader
from prep.inputs.read.read_state import ReadSettings


def stream_documents(inputs, unit_bytes=None, **options):
    """An iterator of `Document`s, and the counts that it adds to."""
    config = prep.Config(inputs=inputs, **options)
    corpus = discover(settings_for(DiscoverySettings, config))
    settings = settings_for(
        ReadSettings,
        config,
        spool_folder=None,
        keeps_fields=False,
        wanted_fields=(),
        keeps_profiled_fields=False,
    )
    planned = units.plan_units(corpus.files, unit_bytes)
    parts = listed_files.probed_parts(part for unit in planned for part in unit.parts)
    documents = (one for part in parts for one in reader.read(part, settings, corpus.counts))
    return documents, corpus.counts


def read_documents(inputs, **options):
    """Each document's whole text, and the counts."""
    documents, counts = stream_documents(inputs, **options)
    return ["".join(document.chunks()) for document in documents], counts


def by_split(inputs, **options):
    """The sorted texts of each split, and the counts."""
    documents, counts = stream_documents(inputs, **options)
    found = {}
    for document in documents:
        found.setdefault(document.file.split, []).append(document.text)
    return {split: sorted(texts) for split, texts in found.items()}, counts
