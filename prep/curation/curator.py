"""A unit's documents through the steps of curation, a batch at a time.

    number -> where -> transform -> max_line_repeats -> filters -> exclude -> dedup

Documents have LF for their line ends here. Each step returns those that it keeps.
"""

import itertools
from collections.abc import Callable

from prep.curation import exclusion, lines, serials, tables, transform
from prep.curation.filters import FILTERS, where
from prep.curation.funnel import Funnel
from prep.curation.settings import CurationSettings, Findings
from prep.sources.document import Document, from_chunks, into_chunks, with_lf

Batch = list[Document]


class Curator:
    """Give it a unit's batches in order, first to `number` and then to one other method.

    Args:
      settings: Which steps are on.
      findings: Of the passes so far.
      unit_index: Fixes the serials.
      funnel: Takes what is removed.
      spool_folder: Where a long document waits once it is edited.
      is_for_training: Whether a document, as it is, would go to the training split.
    """

    def __init__(
        self,
        settings: CurationSettings,
        findings: Findings,
        unit_index: int,
        funnel: Funnel,
        spool_folder: str | None,
        is_for_training: Callable[[Document], bool],
    ) -> None:
        self._settings = settings
        self._findings = findings
        self._funnel = funnel
        self._spool_folder = spool_folder
        self._is_for_training = is_for_training
        first, last = serials.of_unit(unit_index)
        self._serials = itertools.count(first)
        self._repeated_lines = tables.Cursor(findings.repeated_lines, first, last)
        self._screened_out = tables.Cursor(findings.screened_out or (), first, last)
        self._duplicates = tables.Cursor(findings.duplicates, first, last)

    def number(self, batch: Batch) -> Batch:
        return [document._replace(serial=next(self._serials)) for document in batch]

    def prepare(self, batch: Batch) -> Batch:
        """The steps before lines are counted."""
        self._funnel.enter(batch)
        return self._transform(self._where(batch), self._funnel)

    def screen(self, batch: Batch) -> Batch:
        """The steps before dedup."""
        batch = self._remove_lines(self.prepare(batch), self._funnel)
        return self._exclude([document for document in batch if self._passes_filters(document)])

    def keep(self, batch: Batch) -> Batch:
        """All the steps."""
        if self._findings.screened_out is None:
            return self.screen(batch)
        return self._drop_duplicates(self._screen_as_before(batch))

    def _screen_as_before(self, batch: Batch) -> Batch:
        """The edits must be made again, but they and the drops have been counted."""
        dropped = self._screened_out.up_to(batch[-1].serial)
        uncounted = Funnel()
        kept = [document for document in batch if document.serial not in dropped]
        edited = self._remove_lines(self._transform(kept, uncounted), uncounted)
        if len(edited) < len(kept):
            raise transform.not_repeatable()
        return edited

    def _where(self, batch: Batch) -> Batch:
        if "where" not in self._settings.steps:
            return batch
        kept = []
        for document in batch:
            reason = where.reason(document)
            if reason:
                self._funnel.drop("where", reason, document)
            else:
                kept.append(document)
        return kept

    def _transform(self, batch: Batch, funnel: Funnel) -> Batch:
        if self._settings.transform is None:
            return batch
        kept = []
        for document in batch:
            text = transform.apply(self._settings.transform, document)
            if not text or text.isspace():
                funnel.drop("transform", "it returned None, or no text", document)
                continue
            kept.append(from_chunks(document, into_chunks(with_lf(text)), self._spool_folder))
            funnel.edit("transform", document, kept[-1])
        return kept

    def _remove_lines(self, batch: Batch, funnel: Funnel) -> Batch:
        unwanted = self._repeated_lines.up_to(batch[-1].serial) if batch else {}
        kept = []
        for document in batch:
            edited = document
            if document.serial in unwanted:
                hashes = set(unwanted[document.serial])
                edited = lines.without(document, hashes, funnel, self._spool_folder)
                if not edited.text:
                    funnel.drop("max_line_repeats", "no line is left", document)
                    continue
                funnel.edit("max_line_repeats", document, edited)
            kept.append(edited)
        return kept

    def _passes_filters(self, document: Document) -> bool:
        for name, setting in self._settings.filters.items():
            reason = FILTERS[name](document, setting)
            if reason:
                self._funnel.drop(name, reason, document)
                return False
        return True

    def _exclude(self, batch: Batch) -> Batch:
        if not (batch and self._findings.excluded_runs):
            return batch
        matches = exclusion.index_of(self._findings.excluded_runs).matches(batch)
        kept = []
        for index, document in enumerate(batch):
            match = matches.get(index)
            if match and self._is_for_training(document):
                self._funnel.drop("exclude", "it shares a run of words", document, match.text)
                names = (self._findings.excluded_inputs[number] for number in match.inputs)
                self._funnel.counts.excluded.update(names)
            else:
                kept.append(document)
        return kept

    def _drop_duplicates(self, batch: Batch) -> Batch:
        survivors = self._duplicates.up_to(batch[-1].serial) if batch else {}
        cause = f"{self._settings.dedup} duplicate"
        kept = []
        for document in batch:
            if document.serial in survivors:
                self._funnel.drop("dedup", cause, document, survivor=survivors[document.serial][0])
                continue
            if document.serial in self._findings.shown_survivors:
                self._funnel.show_survivor(document)
            kept.append(document)
        return kept
