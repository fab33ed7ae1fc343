"""The stages that a job has switched on, each with the options of each source."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar

from prep.config import Config
from prep.config.cleaning import STAGES
from prep.config.settings import record_format_of, settings_for, sources_of
from prep.corpus.batches import Batch
from prep.errors import UsageError
from prep.runners.passes import Passes
from prep.sources.kept_fields import RENAMED
from prep.sources.read_state import ReadSettings
from prep.steps import language
from prep.steps.base import Stage

Overrides = tuple[tuple[str, Any], ...]
Kind = TypeVar("Kind", bound=Stage)


@dataclasses.dataclass(frozen=True)
class Curator:
    """It is pickled with every task.

    Attributes:
      read: How inputs are read.
      random_seed: Fixes the documents' digests.
      kinds: The stages that are on for any source, in order.
      stages: For the `overrides` of each source, the stages that are on for it.
    """

    read: ReadSettings
    random_seed: int
    kinds: tuple[type[Stage], ...] = ()
    stages: Mapping[Overrides, Sequence[Stage]] = dataclasses.field(default_factory=dict)

    @property
    def leading_kinds(self) -> tuple[type[Stage], ...]:
        """The steps that run as the inputs are read."""
        return tuple(itertools.takewhile(lambda kind: not kind.needs_store, self.kinds))

    @property
    def memory_bytes(self) -> int:
        return sum(stage.memory_bytes for stage in self._distinct_stages())

    @property
    def content_keys(self) -> dict[str, list[str]]:
        """By the name of each kind of stage that reads files of the user's."""
        keys = {kind.name(): {one.content_key for one in self.all_of(kind)} for kind in self.kinds}
        return {name: sorted(found) for name, found in keys.items() if any(found)}

    def _distinct_stages(self) -> Iterable[Stage]:
        stages = itertools.chain.from_iterable(self.stages.values())
        return {(stage.name(), stage.content_key): stage for stage in stages}.values()

    def prepared(self, passes: Passes) -> Self:
        stages = {
            overrides: [stage.prepared(passes) for stage in found]
            for overrides, found in self.stages.items()
        }
        return dataclasses.replace(self, stages=stages)

    def read_settings(self, overrides: Overrides) -> ReadSettings:
        """With the fields that the stages of one source add, and those that they need.

        `language_field` then means the added field, and not the record's own of that name.
        """
        stages = self.stages.get(overrides, ())
        added = tuple(name for stage in stages for name in stage.added_fields)
        needed = tuple(name for stage in stages for name in stage.needed_fields)
        if not (added or needed):
            return self.read
        language_field = self.read.language_field
        if language.FIELD in added and language_field:
            own_fields = {language.FIELD: None, RENAMED + language.FIELD: language.FIELD}
            language_field = own_fields.get(language_field.casefold(), language_field)
        return dataclasses.replace(
            self.read, added_fields=added, needed_fields=needed, language_field=language_field
        )

    def stage_for(self, batch: Batch, kind: type[Kind]) -> Kind | None:
        """None if it is off for the batch's source."""
        stages = self.stages.get(batch[0].file.overrides, ())
        return next((stage for stage in stages if type(stage) is kind), None)

    def all_of(self, kind: type[Kind]) -> list[Kind]:
        stages = itertools.chain.from_iterable(self.stages.values())
        return [stage for stage in stages if type(stage) is kind]

    def only(self, kinds: Sequence[type[Stage]]) -> Self:
        """With no other stages, so that their options are no part of a key."""
        stages = {
            overrides: [stage for stage in found if type(stage) in kinds]
            for overrides, found in self.stages.items()
        }
        return dataclasses.replace(self, kinds=tuple(kinds), stages=stages)

    def updated(self, kind: type[Stage], **fields: Any) -> Self:
        """With these values in each stage of that kind."""
        stages = {
            overrides: [
                dataclasses.replace(stage, **fields) if type(stage) is kind else stage
                for stage in found
            ]
            for overrides, found in self.stages.items()
        }
        return dataclasses.replace(self, stages=stages)

    def __repr__(self) -> str:
        """For keys: the stages of each source. A unit's own key says which sources it has."""
        return repr(sorted(map(repr, self.stages.items())))


def curator_for(config: Config) -> Curator:
    """Raises `UsageError` if a stage cannot be had, such as a `transform` that is not found."""
    resolved: dict[Stage, Stage] = {}
    stages: dict[Overrides, list[Stage]] = {}
    for overrides in {source.overrides for source in sources_of(config)}:
        options = vars(config) | dict(overrides)
        stages[overrides] = []
        for kind in STAGES:
            names = (field.name for field in dataclasses.fields(kind))
            stage = kind(**{name: options[name] for name in names if name in options})
            if stage.is_on:
                resolved[stage] = resolved.get(stage) or stage.resolved()
                stages[overrides].append(resolved[stage])
    kinds = tuple(kind for kind in STAGES if kind in map(type, resolved))
    keeps_fields = record_format_of(config).holds_documents or config.cache_dir is not None
    keeps_fields = keeps_fields or config.keep_dropped  # A document's id is one of them.
    _refuse_idle_options(config, stages)
    read = settings_for(
        ReadSettings,
        config,
        spool_folder=None,
        keeps_fields=keeps_fields,
        needed_fields=(),
        added_fields=(),
    )
    return Curator(read, config.random_seed, kinds, stages)


def _refuse_idle_options(config: Config, stages: Mapping[Overrides, Sequence[Stage]]) -> None:
    """Refuses an option that no step would use: the job's for any source, or a source's own."""
    in_use = {
        overrides: {name for stage in found for name in stage.options_in_use}
        for overrides, found in stages.items()
    }
    choices = [(dict(vars(config)), set().union(*in_use.values()))]
    choices += [(dict(overrides), names) for overrides, names in in_use.items()]
    for kind, (options, names) in itertools.product(STAGES, choices):
        for field in (field for field in dataclasses.fields(kind)[1:] if field.metadata):
            if field.name not in names and options.get(field.name, field.default) != field.default:
                raise UsageError(
                    f"{field.name} does nothing without a --{kind.name()} that uses it. Set that "
                    f"too, or drop {field.name}."
                )
