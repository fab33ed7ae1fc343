"""The sample: each group's first documents, in file order. Reading stops once it is taken."""

import dataclasses
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from prep import display
from prep.config import Config
from prep.counts import Counts
from prep.sources import reader
from prep.sources.model import Document, File, Meter, Part

# With a language field, a language may first appear anywhere. This much text with nothing to
# add to any sample ends the search.
PATIENCE_BYTES = 1_000_000_000


@dataclasses.dataclass
class Sampler:
    config: Config
    counts: Counts = dataclasses.field(default_factory=Counts)
    # Bytes of text in the whole of each group: counted if all was read, or else extrapolated.
    corpus_bytes: dict[str, float] = dataclasses.field(default_factory=dict)

    def documents(self, files: Sequence[File]) -> Iterator[tuple[str, Document]]:
        groups = defaultdict(list)
        for file in sorted(files, key=lambda file: file.split != "train"):
            groups["" if self.config.language_field else file.group].append(file)
        for own in groups.values():
            yield from self._from(own)

    def _from(self, files: list[File]) -> Iterator[tuple[str, Document]]:
        most, by_field = self.config.max_documents, bool(self.config.language_field)
        taken: Counter[str] = Counter()
        seen: Counter[str] = Counter()
        meter, idle, wanted, full_at = Meter(), 0, False, None
        for group, document in self._read(files, meter):
            # Read on to the meter's next step, so that it covers just the text that was seen.
            if full_at is not None and meter.done > full_at:
                break
            size = len(document.text.encode())
            seen[group] += size
            if not document.continued:
                wanted = not most or taken[group] < most
                taken[group] += wanted
            if wanted:
                idle = 0
                yield group, document
            else:
                idle += size
                if full_at is None and idle > PATIENCE_BYTES * by_field:
                    full_at = meter.done
        else:
            self.corpus_bytes |= seen
            return
        scale = sum(file.entry.size for file in files) / meter.done
        self.corpus_bytes |= {group: size * max(scale, 1) for group, size in seen.items()}
        if by_field:
            logging.getLogger("prep").warning(
                "Stopped after %s with no new language; any that comes later is missing. "
                "--max_documents 0 reads everything.",
                display.size(PATIENCE_BYTES),
            )

    def _read(self, files: list[File], meter: Meter) -> Iterator[tuple[str, Document]]:
        done = 0
        for file in (file for file in files if file.entry.size):
            part = Part(file, 0, file.entry.size)
            for document in reader.read(part, self.config, self.counts, meter):
                if document.text:
                    yield document.language or file.group, document
            meter.done = done = done + file.entry.size
