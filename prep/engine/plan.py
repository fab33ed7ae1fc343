"""An opened job: everything that is known about it before any document is read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from prep.config import Config
from prep.curation.recipe import Recipe
from prep.engine import cache
from prep.engine.dataset_tokenizer import DatasetTokenizer
from prep.records.formats import USUAL_ID_BYTES
from prep.runners import resources
from prep.sources.discovery import Corpus
from prep.sources.files import File

# Given a machine's limits, says how many of the job's workers fit in them.
FitWorkers = Callable[[resources.Limits], resources.WorkerLimits]


class Plan(NamedTuple):
    """What a job is to do. `opening.open_job` makes it, and later stages fill in the last three.

    Attributes:
      config: The options, with their defaults fitted to the tokenizer.
      tokenizer: None if a vocabulary is yet to be trained, or if the output is documents.
      recipe: The steps that the options switch on.
      corpus: The input files.
      excluded: The input files of each `exclude`, by the name of its step.
      fit_workers: Says how many workers fit on a machine.
      crawl_store: Where the crawl stored the files of a long list; None if there was no crawl.
      contents: A digest of each file of the corpus, from `provenance.fingerprint_inputs`.
      excluded_keys: A digest of each of those, from the same.
    """

    config: Config
    tokenizer: DatasetTokenizer | None
    recipe: Recipe
    corpus: Corpus
    excluded: Mapping[str, Corpus]
    fit_workers: FitWorkers
    crawl_store: str | None = None
    contents: Sequence[int] = ()
    excluded_keys: Mapping[str, str] = {}

    def all_files(self) -> Iterator[File]:
        """Yields the files of the corpus, and then those that are excluded."""
        for corpus in (self.corpus, *self.excluded.values()):
            yield from corpus.files

    @property
    def store_folder(self) -> str | None:
        """Where the stored corpus lies; None for the build's own scratch folder."""
        return self.crawl_store or cache.folder_of(self.config)

    @property
    def id_bytes(self) -> int:
        """The size of a token id. For a vocabulary that is yet to be trained, the usual size."""
        return self.tokenizer.vocabulary.dtype.itemsize if self.tokenizer else USUAL_ID_BYTES
