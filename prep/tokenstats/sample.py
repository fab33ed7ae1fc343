"""The sample: each group's first documents, in file order. Reading stops once it is taken."""

import array
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from prep import display
from prep.corpus.document import Document
from prep.counts import Counts
from prep.inputs.files import File, Part
from prep.inputs.find import listed_files
from prep.inputs.read import reader
from prep.inputs.read.read_state import ReadSettings, SampleMeter

# With a language field, a language may first appear anywhere. This much text with nothing to
# add to any sample ends the search.
PATIENCE_BYTES = 1_000_000_000


class Sampler:
    """Takes the sample, and estimates what it was taken from.

    Args:
      max_documents: In each group; 0 for all.
      settings: How files are read.

    Attributes:
      counts: What reading dropped or skipped.
      corpus_bytes: The text in the whole of each group: counted if all was read, or else
        extrapolated from the stored bytes that were.
    """

    def __init__(self, max_documents: int, settings: ReadSettings) -> None:
        self.counts = Counts()
        self.corpus_bytes: dict[str, float] = {}
        self._max_documents = max_documents
        self._settings = settings

    def documents(self, files: Sequence[File]) -> Iterator[Document]:
        """Yields each group's sample, from training files first.

        With a language field, any file may hold any group.
        """
        places: dict[str, array.array[int]] = defaultdict(lambda: array.array("q"))
        stored_bytes: Counter[str] = Counter()
        for is_training in (True, False):
            for place, file in enumerate(files):
                if (file.split == "train") == is_training:
                    group = "" if self._settings.language_field else file.group
                    places[group].append(place)
                    stored_bytes[group] += file.entry.size
        for group, group_places in places.items():
            yield from self._sample((files[place] for place in group_places), stored_bytes[group])

    def _sample(self, files: Iterable[File], stored_bytes: int) -> Iterator[Document]:
        patience = PATIENCE_BYTES if self._settings.language_field else 0
        taken: Counter[str] = Counter()
        seen_bytes: Counter[str] = Counter()
        meter = SampleMeter(is_followed=True)
        idle_bytes = 0
        meter_when_full = None
        for document in self._read(files, meter):
            # Read on to the meter's next step, so that it covers just the text that was seen.
            if meter_when_full is not None and meter.done > meter_when_full:
                self._extrapolate(seen_bytes, stored_bytes / meter.done)
                return
            size = document.size()
            seen_bytes[document.group] += size
            if not self._max_documents or taken[document.group] < self._max_documents:
                taken[document.group] += 1
                idle_bytes = 0
                yield document
                continue
            idle_bytes += size
            if meter_when_full is None and idle_bytes > patience:
                meter_when_full = meter.done
        self.corpus_bytes |= seen_bytes

    def _extrapolate(self, seen_bytes: Counter[str], scale: float) -> None:
        self.corpus_bytes |= {group: size * max(scale, 1) for group, size in seen_bytes.items()}
        if self._settings.language_field:
            logging.getLogger("prep").warning(
                "Stopped after %s with no new language; any that comes later is missing. "
                "--max_documents 0 reads everything.",
                display.size(PATIENCE_BYTES),
            )

    def _read(self, files: Iterable[File], meter: SampleMeter) -> Iterator[Document]:
        done = 0
        for file in files:
            for part in listed_files.probed_parts([Part(file, 0, file.entry.size)]):
                yield from reader.read(part, self._settings, self.counts, meter)
            done += file.entry.size
            meter.done = done
