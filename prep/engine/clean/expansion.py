"""Expands a job's options into its recipe."""

import dataclasses
import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prep.config import Config
from prep.config.cleaning import OPTIONS, STEP_TYPES
from prep.config.settings import record_format_of, settings_for, sources_of
from prep.config.step_list import BuiltInStep
from prep.corpus import measures
from prep.corpus.addresses import URL_PATHS
from prep.corpus.fields import RENAMED
from prep.engine.clean.profile_plan import plan_profile
from prep.engine.clean.recipe import Overrides, Recipe, RecipeStep, SourceFields, may_drop
from prep.errors import UsageError
from prep.inputs.read.read_state import ReadSettings
from prep.options import conditions
from prep.steps.base import Step
from prep.steps.classifiers import language
from prep.steps.pii.personal_data import PersonalData
from prep.steps.user.user_step import UserStep

BySource = dict[Overrides, Step]
Options = Mapping[str, Any]

_DEFAULTS = {name: field.default for name, field in OPTIONS.items()}
_BUILT_IN_NAMES = {*(kind.name() for kind in STEP_TYPES), "weight", "share", "max_tokens"}


def recipe_for(config: Config) -> Recipe:
    """Lists the steps that the options switch on, then each source's `steps`, then the job's.

    The config's own code has been resolved. Raises `UsageError` if a step cannot be had.
    """
    sources = sorted({source.overrides for source in sources_of(config)}, key=repr)
    switched_on, listed = list(_switched_on(config, sources)), list(_listed(config, sources))
    places = _resolved([*switched_on, *(place for place, _ in listed)])
    _refuse_idle_options(config, sources, places[: len(switched_on)])
    for place, (_, options) in zip(places[len(switched_on) :], listed, strict=True):
        _refuse_idle(options, next(iter(place.values())).options_in_use)
    steps = list(_as_steps(places))

    leading = _leading(steps, is_cached=config.cache_dir is not None)
    keeps_fields = record_format_of(config).holds_documents or config.cache_dir is not None
    keeps_fields = keeps_fields or config.keep_dropped or any(s.kind is UserStep for s in steps)
    read = settings_for(
        ReadSettings,
        config,
        spool_folder=None,
        keeps_fields=keeps_fields,
        keep_dropped=config.keep_dropped and may_drop(leading),
        wanted_fields=(),
        keeps_profiled_fields=bool(steps) and not keeps_fields,
    )
    plan = plan_profile(steps)
    compared = plan.compared_fields if plan else ()
    source_fields = {source: _fields_of(source, steps, compared, read) for source in sources}
    later = steps[len(leading) :]
    return Recipe(read, config.random_seed, tuple(leading), tuple(later), source_fields, plan)


def _switched_on(config: Config, sources: Sequence[Overrides]) -> Iterator[BySource]:
    """Yields the built-in steps that the options switch on for any source, in their usual order."""
    for kind in STEP_TYPES:
        stages = {source: _made_from(kind, _options_of(source, config)) for source in sources}
        if by_source := {source: stage for source, stage in stages.items() if stage.is_on}:
            yield by_source


def _listed(config: Config, sources: Sequence[Overrides]) -> Iterator[tuple[BySource, Options]]:
    """Yields each place that a list of `steps` gives, with any options that were given there."""
    own_lists = {source: dict(source).get("steps") for source in sources}
    lists = [
        (steps, [source for source in sources if own_lists[source] == steps])
        for steps in dict.fromkeys(filter(None, own_lists.values()))
    ]
    lists.append((config.steps, [source for source in sources if own_lists[source] != ()]))
    for steps, takers in lists:
        if steps and not takers:
            raise UsageError("steps does nothing, since every input has `steps: none`. Drop it.")
        for step in steps:
            if not isinstance(step, BuiltInStep):
                yield dict.fromkeys(takers, UserStep(step)), {}
                continue
            options = _DEFAULTS | dict(step.options)  # It takes no step's option from the job.
            place = {
                source: _made_from(step.kind, _options_of(source, config) | options)
                for source in takers
            }
            yield place, dict(step.options)


def _options_of(source: Overrides, config: Config) -> dict[str, Any]:
    """A source's own options replace the job's, but both their conditions hold."""
    options = vars(config) | dict(source)
    if config.where and "where" in dict(source):
        options["where"] = conditions.joined([config.where, options["where"]])
    return options


def _made_from(kind: type[Step], options: Options) -> Step:
    names = (field.name for field in dataclasses.fields(kind))
    return kind(**{name: options[name] for name in names if name in options})


def _resolved(places: Sequence[BySource]) -> list[BySource]:
    """Shows each step its neighbours, and has it find its models and files."""
    resolve = functools.cache(lambda stage: stage.resolved())

    def at(number: int, source: Overrides) -> Step:
        earlier = [place[source] for place in places[:number] if source in place]
        later = [place[source] for place in places[number + 1 :] if source in place]
        return resolve(places[number][source].among(earlier, later))

    return [{source: at(number, source) for source in place} for number, place in enumerate(places)]


def _as_steps(places: Sequence[BySource]) -> Iterator[RecipeStep]:
    """Names each place: 'dedup', and 'dedup (2)' for the next. Notes which fields are new there."""
    occurrences = Counter[str]()
    added: dict[Overrides, tuple[str, ...]] = {}
    for place in places:
        new_fields = {}
        for source, stage in place.items():
            earlier = added.get(source, ())
            new_fields[source] = tuple(name for name in stage.added_fields if name not in earlier)
            added[source] = earlier + new_fields[source]
        name = _title(next(iter(place.values())))
        occurrences[name] += 1
        unique_name = f"{name} ({occurrences[name]})" if occurrences[name] > 1 else name
        yield RecipeStep(unique_name, place, new_fields)


def _title(stage: Step) -> str:
    """A user's function `quality` is 'your quality', so that no report takes it for ours."""
    is_namesake = isinstance(stage, UserStep) and stage.title in _BUILT_IN_NAMES
    return f"your {stage.title}" if is_namesake else stage.title


def _leading(steps: Sequence[RecipeStep], is_cached: bool) -> list[RecipeStep]:
    """Returns the steps that run as the inputs are read, a file at a time."""
    if is_cached:  # A cache suits any steps. But it must not hold what the option `pii` masks.
        return [step for step in steps[:1] if step.kind is PersonalData]
    return list(itertools.takewhile(lambda step: not _needs_many_files(step), steps))


def _needs_many_files(step: RecipeStep) -> bool:
    """A matcher compares them all, and a method `batch` wants documents from many small ones."""
    stage = next(iter(step.by_source.values()))
    return step.is_matcher or (isinstance(stage, UserStep) and stage.code.has_batch)


def _fields_of(
    source: Overrides, steps: Sequence[RecipeStep], profiled: Sequence[str], read: ReadSettings
) -> SourceFields:
    """Where a step adds `language`, that is what `language_field` means, and not the record's."""
    stages = [step.by_source[source] for step in steps if source in step.by_source]
    wanted = {path for stage in stages for path in stage.wanted_fields} | set(profiled)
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
    _refuse_idle(vars(config), set().union(*in_use.values()))
    for source, names in in_use.items():
        _refuse_idle(dict(source), names)


def _refuse_idle(options: Options, in_use: set[str]) -> None:
    for kind in STEP_TYPES:
        for field in (field for field in dataclasses.fields(kind)[1:] if field.metadata):
            if field.name not in in_use and options.get(field.name, field.default) != field.default:
                raise UsageError(
                    f"{field.name} does nothing without a --{kind.name()} that uses it. Set that "
                    f"too, or drop {field.name}. A step among `steps` takes it in its own item."
                )
