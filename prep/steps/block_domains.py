"""`block_domains`: drops each page whose host is in a list, or lies below a domain that is."""

import contextlib
import dataclasses
import functools
import re
import urllib.parse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from prep.corpus.batches import Batch, batched
from prep.corpus.changes import Change, Drop
from prep.options import values
from prep.options.declaration import stage_option
from prep.steps.base import Step, needed_key

if TYPE_CHECKING:
    from prep.corpus.tables import Found, Integers, Run
    from prep.runners.passes import Passes
    from prep.storage.entry import Entry

URL = "url"

_HAS_SCHEME = re.compile(r"([\w+.-]+:)?//")
_DOMAINS_AT_ONCE = 1 << 16
_MAX_HOST_CHARACTERS = 255


@dataclasses.dataclass(frozen=True)
class BlockDomains(Step):
    """The lists become one sorted file of hashes, which the workers of a machine share.

    Attributes:
      files: What `resolved` found.
      checksums: Of those.
      table: What `prepared` made of them.
    """

    needed_fields = (URL,)

    block_domains: Sequence[str] | None = stage_option(
        None,
        values.several(values.path),
        "A file or folder that lists domains, whose pages are dropped. Can be repeated",
    )
    files: "tuple[Entry, ...]" = dataclasses.field(default=(), repr=False)
    checksums: tuple[str, ...] = ()
    table: "Run | None" = dataclasses.field(default=None, repr=False)

    @property
    def is_on(self) -> bool:
        return bool(self.block_domains)

    @property
    def content_key(self) -> str:
        return ",".join(self.checksums)

    def resolved(self) -> Self:
        from prep import storage
        from prep.steps import domain_lists

        files = tuple(domain_lists.files_of(self.block_domains or ()))
        return dataclasses.replace(self, files=files, checksums=tuple(map(storage.checksum, files)))

    def prepared(self, passes: "Passes") -> Self:
        from prep.corpus import tables

        hash_all = functools.partial(_hash_domains, files=self.files)
        runs, _ = passes.once("domains", "Reading domains", hash_all, self.checksums)
        merge = functools.partial(tables.merge_task, table=runs)
        (table,), _ = passes.once("all-domains", "Sorting domains", merge, tables.checksums(runs))
        return dataclasses.replace(self, table=table)

    def __call__(self, batch: Batch) -> Sequence[Change]:
        from prep.corpus import hashing, tables

        assert self.table
        blocked, changes = _mapped(self.table), list[Change]()
        for document in batch:
            found = (document.judged or {}).get(needed_key(URL))
            urls = found if isinstance(found, list) else [found]
            hashes = hashing.of_lines([domain for url in urls for domain in _domains_of(url)])
            is_listed = tables.is_among(hashes, blocked).any()
            changes.append(Drop("its domain is listed") if is_listed else None)
        return changes


def _domains_of(url: object) -> list[str]:
    """For 'http://a.b.org/c': ['a.b.org', 'b.org', 'org']."""
    from prep.steps import domain_lists

    host = None
    url = url.decode(errors="replace") if isinstance(url, bytes) else str(url or "").strip()
    with contextlib.suppress(ValueError):
        host = urllib.parse.urlsplit(url if _HAS_SCHEME.match(url) else f"//{url}").hostname
    host = (host or "")[-_MAX_HOST_CHARACTERS:].encode(errors="replace").decode()
    labels = domain_lists.canonical(host).split(".")
    return [".".join(labels[first:]) for first in range(len(labels))]


def _hash_domains(stem: str, files: "Sequence[Entry]") -> "Found":
    from prep import storage
    from prep.corpus import hashing, tables
    from prep.steps import domain_lists

    writer = tables.Writer(stem)
    for file in files:
        for domains in batched(domain_lists.domains(file), _DOMAINS_AT_ONCE):
            writer.add(hashing.of_lines(domains))
        storage.require_unchanged(file)
    return writer.finish(), {}


@functools.lru_cache(maxsize=4)
def _mapped(table: "Run") -> "Integers":
    import numpy as np

    from prep import storage
    from prep.corpus import tables

    stretches = tables.read([table])
    if storage.is_remote(table.path):
        return np.concatenate(list(stretches)).ravel()
    for _ in stretches:  # Which checks them.
        pass
    return np.asarray(np.memmap(table.path, "<u8", "r", shape=(table.rows,)))
