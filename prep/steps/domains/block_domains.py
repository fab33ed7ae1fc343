"""`block_domains`: drops each page whose host is in a list, or lies below a domain that is."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from prep.corpus import addresses
from prep.corpus.addresses import URL, URL_PATHS
from prep.corpus.changes import Changes, Drop
from prep.corpus.origin import Origin, SchemaCertainty
from prep.counts import Counts, field_in_source
from prep.display import listed, printable
from prep.errors import UsageError
from prep.iterables import batched
from prep.options import values
from prep.options.declaration import step_option
from prep.steps import field_checks
from prep.steps.base import DocumentStep

if TYPE_CHECKING:
    from prep.corpus.batches import Batch
    from prep.corpus.store.tables import Integers, PassResult, TableRun
    from prep.runners.passes import Passes
    from prep.storage.entry import Entry

# The hidden field in which `pii` leaves the `domain_hashes` of an address whose host it masks.
MASKED_HOST = "\0masked host"

_ANY_URL = "\0url"  # What is noted as seen, apart from any `url` that `where` names.
_ANY_DOCUMENT = "\0any document"  # Noted likewise, for each source that reached the step.
_IS_LISTED = Drop("its domain is listed")
_DOMAINS_AT_ONCE = 1 << 16


@dataclasses.dataclass(frozen=True)
class BlockDomains(DocumentStep):
    """Drops each document whose URL is in a listed domain.

    The lists become one sorted file of hashes, which the workers of a machine share.

    Attributes:
      files: The list files, which `resolved` finds.
      checksums: The checksums of those files.
      table: The sorted hashes, which `prepared` writes.
    """

    block_domains: Sequence[str] | None = step_option(
        None,
        values.several(values.path),
        "A file or folder that lists domains, whose pages are dropped. Can be repeated",
    )
    files: "tuple[Entry, ...]" = dataclasses.field(default=(), repr=False)
    checksums: tuple[str, ...] = ()
    table: "TableRun | None" = dataclasses.field(default=None, repr=False)

    @property
    def is_on(self) -> bool:
        return bool(self.block_domains)

    @property
    def wanted_fields(self) -> tuple[str, ...]:
        return URL_PATHS

    @property
    def content_key(self) -> str:
        return ",".join(self.checksums)

    def resolved(self) -> Self:
        from prep import storage
        from prep.steps.domains import domain_lists

        files = tuple(domain_lists.files_of(self.block_domains or ()))
        return dataclasses.replace(self, files=files, checksums=tuple(map(storage.checksum, files)))

    def prepared(self, passes: "Passes") -> Self:
        from prep.corpus.store import tables

        hash_all = functools.partial(_hash_domains, files=self.files)
        runs, _ = passes.once("domains", "Reading domains", hash_all, self.checksums)
        merge = functools.partial(tables.merge, read=functools.partial(tables.read, runs))
        (table,), _ = passes.once("all-domains", "Sorting domains", merge, tables.checksums(runs))
        return dataclasses.replace(self, table=table)

    def __call__(self, batch: "Batch") -> Changes:
        import numpy as np

        from prep.corpus import measures
        from prep.corpus.store import lookups

        assert self.table
        urls, masked = measures.urls(batch.fields), batch.fields.column(MASKED_HOST).values
        hashes = [hidden or domain_hashes(url) for url, hidden in zip(urls, masked, strict=True)]
        places = np.arange(len(batch)).repeat(list(map(len, hashes)))
        flat = np.fromiter(itertools.chain.from_iterable(hashes), np.uint64)
        return dict.fromkeys(
            places[lookups.is_among(flat, _load_hashes(self.table))].tolist(), _IS_LISTED
        )

    def note_fields(self, batch: "Batch", counts: Counts) -> None:
        from prep.corpus import measures

        urls = measures.urls(batch.fields)
        for origin, places in batch.origins.groups():
            field_checks.note(counts, field_in_source(_ANY_DOCUMENT, origin.file.input_name), True)
            was_seen = any(urls[place] for place in places.tolist())
            if was_seen or _should_have_urls(origin):
                key = field_in_source(_ANY_URL, origin.file.input_name)
                field_checks.note(counts, key, was_seen)

    def require_fields(self, counts: Counts, is_whole: bool) -> None:
        sources = field_checks.by_source(counts, _ANY_URL)
        if field_checks.by_source(counts, _ANY_DOCUMENT) and not any(sources.values()):
            raise UsageError(
                f"No record has the field {URL!r}, which --block_domains goes by. Drop that."
            )
        for source in (source for source, was_seen in sources.items() if is_whole and not was_seen):
            raise UsageError(
                f"{printable(source)}: no record has any of the fields that --block_domains goes "
                f"by: {listed(URL_PATHS)}. In a config file, give this input `block_domains: none`."
            )


def _should_have_urls(origin: Origin) -> bool:
    """Returns whether a file is expected to have URLs: not if its format has no such field."""
    schema = origin.schema
    return schema is not None and (
        schema.known is not SchemaCertainty.POSSIBLE or URL in schema.names
    )


def domain_hashes(urls: object) -> list[int]:
    """Hashes the domains of one address or several: for 'a.b.org/c', a.b.org, b.org and org."""
    hosts = map(addresses.host_of, urls if isinstance(urls, list) else [urls])
    return list(itertools.chain.from_iterable(map(_hashes_of_host, hosts)))


@functools.lru_cache(maxsize=1 << 12)
def _hashes_of_host(host: str) -> list[int]:
    from prep.corpus import hashing
    from prep.steps.domains import domain_lists

    labels = domain_lists.canonical(host).split(".")
    return hashing.hash_lines(".".join(labels[first:]) for first in range(len(labels))).tolist()


def _hash_domains(stem: str, files: "Sequence[Entry]") -> "PassResult":
    from prep import storage
    from prep.corpus import hashing
    from prep.corpus.store import tables
    from prep.steps.domains import domain_lists

    writer = tables.TableWriter(stem)
    for file in files:
        for domains in batched(domain_lists.domains(file), _DOMAINS_AT_ONCE):
            writer.add(hashing.hash_lines(domains))
        storage.require_unchanged(file)
    return writer.finish(), {}


@functools.lru_cache(maxsize=4)
def _load_hashes(table: "TableRun") -> "Integers":
    """Returns a table's hashes, memory-mapped if the file is local."""
    import numpy as np

    from prep import storage
    from prep.corpus.store import tables

    stretches = tables.read([table])
    if storage.is_remote(table.path):
        return np.concatenate(list(stretches)).ravel()
    for _ in stretches:  # Reading verifies the checksums.
        pass
    return np.asarray(np.memmap(table.path, "<u8", "r", shape=(table.rows,)))
