"""An input with settings of its own."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from prep.config import conditions, values
from prep.config.declaring import option_name, validate

INPUT_FORMATS = (
    *("text", "jsonl", "json", "csv", "tsv", "parquet", "arrow", "tfrecord"),
    *("warc", "wikiextractor", "wikitext", "html", "code", "notebook"),
)

_MAX_WEIGHT = 1000
_OPTIONAL = {
    **dict.fromkeys(("name", "text_field", "hub_config", "hub_split"), values.names),
    "split": values.split_name,
    "input_format": values.one_of(*INPUT_FORMATS),
    "where": conditions.joined,
}


@dataclasses.dataclass(frozen=True)
class Source:
    """An input with settings of its own.

    Attributes:
      path: A file, folder, glob, `gs://`, `hf://datasets/` or `tfds://` address.
      weight: How often each training document is used: 0.3 samples, 2.5 repeats.
      name: What reports call it. Sources of one name count as one language.
      text_field, hub_config, hub_split, input_format: As in `Config`, for this source alone.
      where: A condition that its records must meet, besides any of `Config`.
      split: The split that all of it goes to, or all that `hub_split` chooses. By default its
        layout decides.
    """

    path: str
    weight: float = 1.0
    name: str | None = None
    text_field: str | None = None
    hub_config: str | None = None
    hub_split: str | None = None
    split: str | None = None
    input_format: str | None = None
    where: str | None = None

    def __post_init__(self) -> None:
        validate(self, "path", values.path)
        validate(self, "weight", values.number(0, _MAX_WEIGHT))
        for name, parse in _OPTIONAL.items():
            if getattr(self, name) is not None:
                validate(self, name, parse)


def parse_source(value: Any) -> Source:
    """A `Source` from itself, from a path, or from a mapping of its fields."""
    if isinstance(value, Source):
        return value
    if not isinstance(value, Mapping):
        return Source(value)
    names = [field.name for field in dataclasses.fields(Source)]
    given: dict[str, Any] = {"path": None}
    for key, setting in value.items():
        given[option_name(key, names)] = setting
    return Source(**given)
