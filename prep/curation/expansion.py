"""Expands a job's options into its recipe."""

import dataclasses
import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prep.config import Config
from prep.config.cleaning import STAGES
from prep.config.settings import record_format_of, settings_for, sources_of
from prep.corpus import measures
from prep.corpus.addresses import URL_PATHS
from prep.corpus.fields import RENAMED
from prep.curation.recipe import Overrides, Recipe, RecipeStep, SourceFields
from prep.errors import UsageError
from prep.options import conditions
from prep.sources.read_state import ReadSettings
from prep.steps import language
from prep.steps.base import Stage
from prep.steps.personal_data import PersonalData
from prep.steps.where import Where

BySource = dict[Overrides, Stage]


def recipe_for(config: Config) -> Recipe:
    """Raises `UsageError` if a step cannot be had, such as a `transform` that is not found."""
    sources = sorted({source.overrides for source in sources_of(config)}, key=repr)
    places = list(_switched_on(config, sources))
    _refuse_idle_options(config, sources, places)
    steps = list(_as_steps(places))

    leading = list(itertools.takewhile(lambda step: not step.is_matcher, steps))
    if config.cache_dir is not None:
        leading = _before_a_cache(leading)
    keeps_fields = record_format_of(config).holds_documents or config.cache_dir is not None
    keeps_fields = keeps_fields or config.keep_dropped
    may_drop = any(step.kind is not PersonalData for step in leading)
    read = settings_for(
        ReadSettings,
        config,
        spool_folder=None,
        keeps_fields=keeps_fields,
        keep_dropped=config.keep_dropped and may_drop,
        wanted_fields=(),
    )
    source_fields = {source: _fields_of(source, steps, read) for source in sources}
    later = steps[len(leading) :]
    return Recipe(read, config.random_seed, tuple(leading), tuple(later), source_fields)


def _switched_on(config: Config, sources: Sequence[Overrides]) -> Iterator[BySource]:
    """Yields the built-in steps that the options switch on for any source, in their usual order."""
    resolve = functools.cache(lambda stage: stage.resolved())
    for kind in STAGES:
        stages = {source: _made_from(kind, _options_of(source, config)) for source in sources}
        if by_source := {source: resolve(stage) for source, stage in stages.items() if stage.is_on}:
            yield by_source


def _options_of(source: Overrides, config: Config) -> dict[str, Any]:
    """A source's own options replace the job's, but both their conditions hold."""
    options = vars(config) | dict(source)
    if config.where and "where" in dict(source):
        options["where"] = conditions.joined([config.where, options["where"]])
    return options


def _made_from(kind: type[Stage], options: Mapping[str, Any]) -> Stage:
    names = (field.name for field in dataclasses.fields(kind))
    return kind(**{name: options[name] for name in names if name in options})


def _as_steps(places: Sequence[BySource]) -> Iterator[RecipeStep]:
    """Names each place, and tells it which fields the places before it add."""
    occurrences: Counter[str] = Counter()
    added: dict[Overrides, tuple[str, ...]] = {}
    for place in places:
        by_source, new_fields = dict(place), {}
        for source, stage in place.items():
            earlier = added.get(source, ())
            if isinstance(stage, Where):
                by_source[source] = dataclasses.replace(stage, earlier_fields=earlier)
            new_fields[source] = tuple(name for name in stage.added_fields if name not in earlier)
            added[source] = earlier + new_fields[source]
        name = next(iter(place.values())).name()
        occurrences[name] += 1
        unique_name = f"{name} ({occurrences[name]})" if occurrences[name] > 1 else name
        yield RecipeStep(unique_name, by_source, new_fields)


def _before_a_cache(leading: Sequence[RecipeStep]) -> list[RecipeStep]:
    """A cache holds documents as they were read, to suit any steps; but not what `pii` masks."""
    masking = [place for place, step in enumerate(leading) if step.kind is PersonalData]
    return list(leading[: masking[0] + 1]) if masking else []


def _fields_of(source: Overrides, steps: Sequence[RecipeStep], read: ReadSettings) -> SourceFields:
    """Where a step adds `language`, that is what `language_field` means, and not the record's."""
    stages = [step.by_source[source] for step in steps if source in step.by_source]
    wanted = {path for stage in stages for path in stage.wanted_fields}
    wanted |= {path.removeprefix(RENAMED) for path in wanted}
    wanted |= set(URL_PATHS) if measures.DOMAIN in wanted else set()
    language_field = read.language_field
    if language_field and any(language.FIELD in stage.added_fields for stage in stages):
        in_records = {language.FIELD: None, RENAMED + language.FIELD: language.FIELD}
        language_field = in_records.get(language_field.casefold(), language_field)
    return SourceFields(() if read.keeps_fields else tuple(sorted(wanted)), language_field)


def _refuse_idle_options(
    config: Config, sources: Sequence[Overrides], places: Sequence[BySource]
) -> None:
    """Refuses an option that no step would use: the job's for any source, or a source's own."""
    in_use = {source: set[str]() for source in sources}
    for source, stage in itertools.chain.from_iterable(place.items() for place in places):
        in_use[source] |= stage.options_in_use
    choices = [(dict(vars(config)), set().union(*in_use.values()))]
    choices += [(dict(source), names) for source, names in in_use.items()]
    for kind, (options, names) in itertools.product(STAGES, choices):
        for field in (field for field in dataclasses.fields(kind)[1:] if field.metadata):
            if field.name not in names and options.get(field.name, field.default) != field.default:
                raise UsageError(
                    f"{field.name} does nothing without a --{kind.name()} that uses it. Set that "
                    f"too, or drop {field.name}."
                )
