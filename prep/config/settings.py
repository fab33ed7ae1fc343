"""Extracts settings from a `Config`, so that few modules need all of it."""

import dataclasses
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from prep import user_code
from prep.config import idle
from prep.config.cleaning import INPUT_OPTIONS
from prep.config.options import Config, parse_option
from prep.config.source import Source, parse_source
from prep.config.step_list import BuiltInStep
from prep.errors import UsageError
from prep.formats import names, record_formats
from prep.options import values
from prep.options.declaration import Scope

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Settings = TypeVar("Settings", bound="DataclassInstance")

PREDICTIONS_WERE_GIVEN = "max_predictions_per_seq_was_given"  # A key of the stored settings.

_STORED = [
    field.name
    for field in dataclasses.fields(Config)
    if field.metadata["scope"] in (Scope.READ, Scope.RECORDS)
]


def settings_for(kind: type[Settings], config: Config, **others: Any) -> Settings:
    """Returns a settings dataclass, with each field set to the option of that name.

    Args:
      kind: The dataclass.
      config: The options.
      **others: Fields that are not options.
    """
    names = [field.name for field in dataclasses.fields(kind) if field.name not in others]
    return kind(**{name: getattr(config, name) for name in names}, **others)


def record_format_of(config: Config) -> record_formats.RecordFormat:
    """Returns the format of the records that a build with these options writes."""
    kind = record_formats.record_format_class(
        config.format, config.objective, config.file_format, config.packing
    )
    return kind(config.max_encoder_length, config.predictions)


def output_path(config: Config) -> str:
    """Returns the output path, or raises `UsageError` if there is none."""
    if config.out is None:
        raise UsageError("No output was given. Name it with --out.")
    return os.fspath(config.out)


def sources_of(config: Config, option: str = "inputs") -> tuple[Source, ...]:
    """Returns the sources of `inputs`, or of an option that names side inputs."""
    return values.several(parse_source)(getattr(config, option))


def side_sources(config: Config) -> list[Source]:
    """Returns all side inputs, such as those of `exclude`: the options', and those in `steps`."""
    steps = [dict(step.options) for step in config.steps if isinstance(step, BuiltInStep)]
    return [
        source
        for options in (vars(config), *steps)
        for name in INPUT_OPTIONS
        for source in options.get(name, ())
    ]


def tokenizers_of(config: Config) -> tuple[str, ...]:
    """Returns the names of the tokenizers: none, one or several."""
    return values.several(values.path)(config.tokenizer or ())


def stored_settings(config: Config) -> dict[str, Any]:
    """Returns the options that shape a dataset's bytes, as its manifest stores them."""
    settings = {name: as_stored(getattr(config, name)) for name in _STORED}
    newline = config.substitute_newline
    return settings | {
        "max_encoder_length": int(config.max_encoder_length),
        "test_fraction": float(config.test_fraction),
        # The trainer of mds has no cap.
        "max_predictions_per_seq": None if config.file_format == names.MDS else config.predictions,
        PREDICTIONS_WERE_GIVEN: config.max_predictions_per_seq is not None,
        "substitute_newline": " " if newline is None else newline,
        "code_keeps_newlines": not newline,
    }


def as_stored(value: Any) -> Any:
    """Returns an option's value as JSON holds it, in a form that `Config` parses again."""
    if isinstance(value, BuiltInStep | Mapping):
        items = value.options if isinstance(value, BuiltInStep) else value.items()
        return {name: as_stored(item) for name, item in items}
    if isinstance(value, tuple):
        return list(map(as_stored, value))
    if isinstance(value, str | Source):
        return str(value.path if isinstance(value, Source) else value)
    if isinstance(value, user_code.UserCode) or user_code.is_callable_spec(value):
        label = user_code.label_of(value)
        return label if ":" in label else f"python:{label}"
    return value


def config_from_stored(settings: Mapping[str, Any]) -> Config:
    """Rebuilds a `Config` from the result of `stored_settings`.

    An option gets its default if it is not stored, or if the format ignores it.
    """
    stored = {name: settings[name] for name in _STORED if name in settings}
    choices = (
        parse_option(name, stored.get(name, getattr(Config, name)))
        for name in ("format", "objective", "file_format", "packing")
    )
    ignored = idle.BY_FORMAT[record_formats.record_format_class(*choices)].options
    return Config(**{name: value for name, value in stored.items() if name not in ignored})
