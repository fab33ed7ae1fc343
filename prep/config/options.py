"""Every option, declared once. Flags, YAML keys and builder keys all derive from `Config`."""

import dataclasses
import difflib
import enum
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from prep.config import values
from prep.errors import UsageError
from prep.records import formats

PathLike = str | os.PathLike[str]

_MAX_WEIGHT = 1000
_MAX_LENGTH = 131_072
_MAX_INT64 = 2**63 - 1
# BigBird's default of 75 predictions in a row of 512.
_PREDICTIONS_PER_TOKEN = 75 / 512
_MAX_COMPARED_CHARACTERS = 100  # Of an unknown name, in the search for a near one.


class Scope(enum.Enum):
    """What an option affects. Only `READ` and `RECORDS` shape a dataset's bytes."""

    READ = enum.auto()
    RECORDS = enum.auto()
    RUN = enum.auto()
    STATS = enum.auto()


# The commands that have a flag for every option of a scope.
_COMMANDS = {
    Scope.READ: ("build", "stats", "vocab"),
    Scope.RECORDS: ("build",),
    Scope.RUN: ("build",),
    Scope.STATS: ("stats",),
}


@dataclasses.dataclass(frozen=True)
class Source:
    """An input with settings of its own.

    Attributes:
      path: A file, folder, glob, `gs://`, `hf://datasets/` or `tfds://` address.
      weight: How often each training document is used: 0.3 samples, 2.5 repeats.
      name: What reports call it. Sources of one name count as one language.
      text_field, hub_config, hub_split: As in `Config`, for this source alone.
    """

    path: str
    weight: float = 1.0
    name: str | None = None
    text_field: str | None = None
    hub_config: str | None = None
    hub_split: str | None = None

    def __post_init__(self) -> None:
        _validate(self, "path", values.path)
        _validate(self, "weight", values.number(0, _MAX_WEIGHT))
        for name in ("name", "text_field", "hub_config", "hub_split"):
            if getattr(self, name) is not None:
                _validate(self, name, values.names)


def _validate(owner: object, name: str, parse: Callable[[Any], Any]) -> None:
    """Replaces a field of a frozen dataclass by its parsed value."""
    object.__setattr__(owner, name, values.checked(name, parse, getattr(owner, name)))


def _option_name(key: object, names: Sequence[str]) -> str:
    """'Dupe-Factor' -> 'dupe_factor', if that is one of `names`."""
    name = str(key).strip().lower().replace("-", "_")
    if name in names:
        return name
    nearest = difflib.get_close_matches(name[:_MAX_COMPARED_CHARACTERS], names, n=1)
    advice = f"Did you mean {nearest[0]}?" if nearest else f"The options are {', '.join(names)}."
    raise UsageError(f"Unknown option {reprlib.repr(key)}. {advice}")


def _source(value: Any) -> Source:
    """A `Source` from itself, from a path, or from a mapping of its fields."""
    if isinstance(value, Source):
        return value
    if not isinstance(value, Mapping):
        return Source(value)
    names = [field.name for field in dataclasses.fields(Source)]
    given: dict[str, Any] = {"path": None}
    for key, setting in value.items():
        given[_option_name(key, names)] = setting
    return Source(**given)


def _option(
    default: Any,
    parse: Callable[[Any], Any],
    scope: Scope,
    help: str,
    *,
    also: tuple[str, ...] = (),
    alias: str | None = None,
) -> Any:
    """A field of `Config`.

    Args:
      default: Its value when it is not given.
      parse: One of `values`.
      scope: What it affects.
      help: What `--help` says of it.
      also: Commands that have a flag for it, beside those of its scope.
      alias: Another name for it, such as BERT's.
    """
    commands = _COMMANDS[scope] + also
    metadata = {"parse": parse, "scope": scope, "help": help, "commands": commands, "alias": alias}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """The settings of a job. A wrong value raises `UsageError` here, before any work."""

    inputs: Sequence[PathLike | Source | Mapping[str, Any]] = _option(
        (),
        values.several(_source),
        Scope.RUN,
        "Files, folders, globs, gs://, hf://datasets/, tfds://",
    )
    out: PathLike | None = _option(
        None, values.path, Scope.RUN, "Where the result goes", also=("vocab",)
    )
    format: str = _option(
        "masked",
        values.one_of(*formats.FORMATS),
        Scope.RECORDS,
        "masked (ready to train on), tokens (masked as it is loaded) or text",
        also=("stats",),
    )
    tokenizer: PathLike | Sequence[PathLike] | None = _option(
        None,
        values.one_or_several(values.path),
        Scope.RUN,
        "A SentencePiece model, tokenizer.json, vocab.txt or Hub model id. Default: train one",
        also=("stats",),
        alias="vocab_model_file",
    )
    vocab_size: int | None = _option(
        None,
        values.integer(400, 1_000_000),
        Scope.RECORDS,
        "Pieces in a trained vocabulary. Default: sized to the corpus, 32,000 at most",
        also=("vocab",),
    )
    max_encoder_length: int = _option(
        512,
        values.integer(8, _MAX_LENGTH),
        Scope.RECORDS,
        "Tokens in a row",
        also=("stats",),
        alias="max_seq_length",
    )
    max_predictions_per_seq: int | None = _option(
        None,
        values.integer(1, _MAX_LENGTH),
        Scope.RECORDS,
        "Most predictions in a row. Default: 75 at length 512, in proportion otherwise",
        also=("stats",),
    )
    masked_lm_prob: float = _option(
        0.15, values.number(0.001, 1), Scope.RECORDS, "Share of text tokens predicted"
    )
    masking: str = _option(
        "word",
        values.one_of("word", "token", "span"),
        Scope.RECORDS,
        "word, token or span (runs of whole words)",
    )
    packing: str = _option(
        "full",
        values.one_of("full", "document", "best_fit"),
        Scope.RECORDS,
        "full (rows cross documents), document (they never do) or best_fit (no needless cut)",
    )
    dupe_factor: int = _option(
        1, values.integer(1, 1000), Scope.RECORDS, "Copies of each row, each masked afresh"
    )
    documents: str | None = _option(
        None,
        values.one_of("blank_line", "line", "file"),
        Scope.READ,
        "What ends a document in plain text: blank_line, line or file. "
        "Default: blank_line; on the Hub, what the dataset's card says, else line",
    )
    substitute_newline: str = _option(
        " ",
        values.text,
        Scope.RECORDS,
        "What replaces a newline; '' keeps it. Default: a space",
        also=("vocab",),
    )
    text_field: str | None = _option(
        None,
        values.names,
        Scope.READ,
        "The field with the text, dotted if nested. Default: detected",
    )
    language_field: str | None = _option(
        None, values.names, Scope.READ, "The field that names a document's language"
    )
    hub_config: str | None = _option(
        None,
        values.names,
        Scope.READ,
        "Hub configs, as a,b or a pattern. Default: the card's default",
    )
    hub_split: str | None = _option(
        None, values.names, Scope.READ, "Hub or TFDS splits, as a,b or a pattern. Default: all"
    )
    encoding: str | None = _option(
        None,
        values.encoding,
        Scope.READ,
        "Encoding of files without a byte order mark. Default: UTF-8",
    )
    on_error: str = _option(
        "fail",
        values.one_of("fail", "skip", "replace"),
        Scope.READ,
        "What to do about damaged input: fail, skip or replace. Always counted",
    )
    test_fraction: float = _option(
        0.005,
        values.number(0, 0.99),
        Scope.RECORDS,
        "Share of documents held out as the test split",
        also=("vocab",),
    )
    temperature: float = _option(
        1.0,
        values.number(1, 1000, "XLM-R's exponent of 0.3 is a temperature of 3.33"),
        Scope.RECORDS,
        "Rebalance languages in proportion to size ** (1 / temperature)",
        also=("vocab",),
    )
    max_repeats: int = _option(
        100,
        values.integer(1, 1_000_000),
        Scope.RECORDS,
        "The most times that temperature may use a document",
        also=("vocab",),
    )
    random_seed: int = _option(
        12345,
        values.integer(0, _MAX_INT64),
        Scope.RECORDS,
        "Fixes the split, order and masks",
        also=("vocab",),
    )
    shard_size: int | str = _option(
        "128MB", values.size, Scope.RECORDS, "Rough size of a shard, such as 64MB or 1GiB"
    )
    workers: int | None = _option(
        None,
        values.integer(1, 4096),
        Scope.RUN,
        "Cores to use. Default: those the job is allowed",
        also=("stats", "vocab"),
    )
    memory: int | str | None = _option(
        None,
        values.size,
        Scope.RUN,
        "Limit for all processes. Default: what the job is allowed",
        also=("stats", "vocab"),
    )
    work_dir: PathLike | None = _option(
        None,
        values.path,
        Scope.RUN,
        "Scratch space. Default: inside --out, or the temporary folder if that is a bucket",
        also=("vocab",),
    )
    runner: str = _option("local", values.one_of("local", "beam"), Scope.RUN, "local or beam")
    beam_options: str | Sequence[str] = _option(
        (), values.flags, Scope.RUN, "Apache Beam's own flags, in one quoted string"
    )
    overwrite: bool = _option(
        False,
        values.boolean,
        Scope.RUN,
        "Replace what is at --out, once its successor is built",
        also=("vocab",),
    )
    max_documents: int = _option(
        10_000,
        values.integer(0, _MAX_INT64),
        Scope.STATS,
        "Documents measured in a group; 0 for all",
    )

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            is_unset = field.default is None and getattr(self, field.name) is None
            if not is_unset:
                _validate(self, field.name, field.metadata["parse"])
        if self.predictions > self.max_encoder_length:
            raise UsageError(
                f"max_predictions_per_seq ({self.predictions}) must be at most "
                f"max_encoder_length ({self.max_encoder_length})."
            )

    @classmethod
    def from_dict(cls, options: Mapping[str, Any]) -> Self:
        """Takes options by name or alias, as a config file spells them. None means the default."""
        return cls(**by_name(options))

    @property
    def predictions(self) -> int:
        """`max_predictions_per_seq`, or its default for this length."""
        default = max(1, round(_PREDICTIONS_PER_TOKEN * self.max_encoder_length))
        return self.max_predictions_per_seq or default


def by_name(options: Mapping[str, Any]) -> dict[str, Any]:
    """Options under the names of their fields, without those that are None."""
    fields = dataclasses.fields(Config)
    names = {field.name: field.name for field in fields}
    names |= {field.metadata["alias"]: field.name for field in fields if field.metadata["alias"]}
    given: dict[str, Any] = {}
    for key, value in options.items():
        name = names[_option_name(key, list(names))]
        if name in given:
            raise UsageError(f"{name} is given twice, once as {key}. Keep one.")
        given[name] = value
    return {name: value for name, value in given.items() if value is not None}


def parse_option(name: str, value: Any) -> Any:
    """One option alone, whether or not it fits the others."""
    return values.checked(name, Config.__dataclass_fields__[name].metadata["parse"], value)
