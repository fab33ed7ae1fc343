"""Every option, declared once. Flags, YAML keys and builder keys all derive from `Config`."""

import dataclasses
import difflib
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from prep.config import values
from prep.errors import UsageError

PathLike = str | os.PathLike[str]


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
        _settle(self, "path", values.path)
        _settle(self, "weight", values.number(0, 1000))
        for name in ("name", "text_field", "hub_config", "hub_split"):
            if getattr(self, name) is not None:
                _settle(self, name, values.names)


def _settle(owner: object, name: str, parse: Callable[[Any], Any]) -> None:
    object.__setattr__(owner, name, values.checked(name, parse, getattr(owner, name)))


def _known(key: object, names: Sequence[str]) -> str:
    name = str(key).strip().lower().replace("-", "_")
    if name in names:
        return name
    nearest = difflib.get_close_matches(name[:100], names, n=1)
    advice = f"Did you mean {nearest[0]}?" if nearest else f"The options are {', '.join(names)}."
    raise UsageError(f"Unknown option {reprlib.repr(key)}. {advice}")


def _source(value: Any) -> Source:
    if isinstance(value, Source):
        return value
    if not isinstance(value, Mapping):
        return Source(value)
    names = [field.name for field in dataclasses.fields(Source)]
    given = {_known(key, names): setting for key, setting in value.items()}
    return Source(given.pop("path", None), **given)  # type: ignore[arg-type]


def _option(
    default: Any,
    parse: Callable[[Any], Any],
    scope: str,
    text: str,
    *,
    also: str = "",
    alias: str | None = None,
) -> Any:
    """Scopes: `read` and `records` options shape a dataset's bytes; `run` and `stats` never do.

    The scope says which commands have a flag for it, and `also` names any more.
    """
    commands = {"read": "build stats vocab", "stats": "stats"}.get(scope, f"build {also}").split()
    metadata = {"parse": parse, "scope": scope, "help": text, "commands": commands, "alias": alias}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """The settings of a job. A wrong value raises `UsageError` here, before any work."""

    inputs: Sequence[PathLike | Source | Mapping[str, Any]] = _option(
        (), values.several(_source), "run", "Files, folders, globs, gs://, hf://datasets/, tfds://"
    )
    out: PathLike | None = _option(None, values.path, "run", "Where the result goes", also="vocab")
    format: str = _option(
        "masked",
        values.one_of("masked", "tokens", "text"),
        "records",
        "masked (ready to train on), tokens (masked as it is loaded) or text",
        also="stats",
    )
    tokenizer: PathLike | Sequence[PathLike] | None = _option(
        None,
        values.one_or_several(values.path),
        "run",
        "A SentencePiece model, tokenizer.json, vocab.txt or Hub model id. Default: train one",
        also="stats",
        alias="vocab_model_file",
    )
    vocab_size: int | None = _option(
        None,
        values.integer(400, 1_000_000),
        "records",
        "Pieces in a trained vocabulary. Default: sized to the corpus, 32,000 at most",
        also="vocab",
    )
    max_encoder_length: int = _option(
        512,
        values.integer(8, 131_072),
        "records",
        "Tokens in a row",
        also="stats",
        alias="max_seq_length",
    )
    max_predictions_per_seq: int | None = _option(
        None,
        values.integer(1, 131_072),
        "records",
        "Most predictions in a row. Default: 75 at length 512, in proportion otherwise",
        also="stats",
    )
    masked_lm_prob: float = _option(
        0.15, values.number(0.001, 1), "records", "Share of text tokens predicted"
    )
    masking: str = _option(
        "word",
        values.one_of("word", "token", "span"),
        "records",
        "word, token or span (runs of whole words)",
    )
    packing: str = _option(
        "full",
        values.one_of("full", "document", "best_fit"),
        "records",
        "full (rows cross documents), document (they never do) or best_fit (no needless cut)",
    )
    dupe_factor: int = _option(
        1, values.integer(1, 1000), "records", "Copies of each row, each masked afresh"
    )
    documents: str | None = _option(
        None,
        values.one_of("blank_line", "line", "file"),
        "read",
        "What ends a document in plain text: blank_line, line or file. "
        "Default: blank_line; on the Hub, what the dataset's card says, else line",
    )
    substitute_newline: str = _option(
        " ",
        values.text,
        "records",
        "What replaces a newline; '' keeps it. Default: a space",
        also="vocab",
    )
    text_field: str | None = _option(
        None, values.names, "read", "The field with the text, dotted if nested. Default: found"
    )
    language_field: str | None = _option(
        None, values.names, "read", "The field that names a document's language"
    )
    hub_config: str | None = _option(
        None, values.names, "read", "Hub configs, as a,b or a pattern. Default: the card's default"
    )
    hub_split: str | None = _option(
        None, values.names, "read", "Hub or TFDS splits, as a,b or a pattern. Default: all"
    )
    encoding: str | None = _option(
        None, values.encoding, "read", "Encoding of files without a byte order mark. Default: UTF-8"
    )
    on_error: str = _option(
        "fail",
        values.one_of("fail", "skip", "replace"),
        "read",
        "What to do about damaged input: fail, skip or replace. Always counted",
    )
    test_fraction: float = _option(
        0.005,
        values.number(0, 0.99),
        "records",
        "Share of documents held out as the test split",
        also="vocab",
    )
    temperature: float = _option(
        1.0,
        values.number(1, 1000, "XLM-R's exponent of 0.3 is a temperature of 3.33"),
        "records",
        "Rebalance languages in proportion to size ** (1 / temperature)",
        also="vocab",
    )
    random_seed: int = _option(
        12345,
        values.integer(0, 2**63 - 1),
        "records",
        "Fixes the split, order and masks",
        also="vocab",
    )
    shard_size: int | str = _option(
        "128MB", values.size, "records", "Rough size of a shard, such as 64MB or 1GiB"
    )
    workers: int | None = _option(
        None,
        values.integer(1, 4096),
        "run",
        "Cores to use. Default: those the job is allowed",
        also="stats vocab",
    )
    memory: int | str | None = _option(
        None,
        values.size,
        "run",
        "Limit for all processes. Default: what the job is allowed",
        also="stats vocab",
    )
    work_dir: PathLike | None = _option(
        None,
        values.path,
        "run",
        "Scratch space. Default: inside --out, or the temporary folder if that is a bucket",
        also="vocab",
    )
    runner: str = _option("local", values.one_of("local", "beam"), "run", "local or beam")
    beam_options: str | Sequence[str] = _option(
        (), values.flags, "run", "Apache Beam's own flags, in one quoted string"
    )
    overwrite: bool = _option(
        False,
        values.switch,
        "run",
        "Replace what is at --out, once its successor is built",
        also="vocab",
    )
    max_documents: int = _option(
        10_000, values.integer(0, 2**63 - 1), "stats", "Documents measured in a group; 0 for all"
    )

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if getattr(self, field.name) is not None or field.default is not None:
                _settle(self, field.name, field.metadata["parse"])
        if self.predictions > self.max_encoder_length:
            raise UsageError(
                f"max_predictions_per_seq ({self.predictions}) must be at most "
                f"max_encoder_length ({self.max_encoder_length})."
            )

    @classmethod
    def from_dict(cls, options: Mapping[str, Any]) -> Self:
        """Takes options by name or alias, as a config file spells them. None means the default."""
        fields = dataclasses.fields(cls)
        names = {field.name: field.name for field in fields}
        names |= {f.metadata["alias"]: f.name for f in fields if f.metadata["alias"]}
        settled: dict[str, Any] = {}
        for key, value in options.items():
            name = names[_known(key, list(names))]
            if name in settled:
                raise UsageError(f"{name} is given twice, once as {key}. Keep one.")
            settled[name] = value
        return cls(**{name: value for name, value in settled.items() if value is not None})

    @property
    def predictions(self) -> int:
        """`max_predictions_per_seq`, or its default for this length."""
        return self.max_predictions_per_seq or max(1, round(75 * self.max_encoder_length / 512))


def sources_of(config: Config) -> list[Source]:
    """The inputs, each as a `Source`."""
    return [_source(entry) for entry in config.inputs]


def out_of(config: Config) -> str:
    if config.out is None:
        raise UsageError("No output was given. Name it with --out.")
    return os.fspath(config.out)


def tokenizers_of(config: Config) -> tuple[str, ...]:
    """The tokenizers named: none, one or several."""
    return values.several(values.path)(config.tokenizer or ())


def settings_of(config: Config) -> dict[str, Any]:
    """The options that shape a dataset's bytes."""
    settings = {
        field.name: getattr(config, field.name)
        for field in dataclasses.fields(config)
        if field.metadata["scope"] in ("read", "records")
    }
    return settings | {"max_predictions_per_seq": config.predictions}
