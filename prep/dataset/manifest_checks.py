"""Whether a `manifest.json` is valid. What passes here is trusted everywhere else."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NotRequired, TypedDict

import msgspec

from prep.config import idle
from prep.config.settings import config_from_stored, record_format_of
from prep.counts import Counts
from prep.errors import UsageError
from prep.records import names
from prep.records.formats import RecordFormat

_Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 62)]
_Positive = Annotated[int, msgspec.Meta(ge=1)]
_COUNT_TYPES = {int: _Count, Counter: dict[str, _Count], list: list[str], dict: dict[str, str]}


class _Shard(TypedDict):
    name: str
    records: _Count
    size: _Count
    crc32c: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{8}$")]


class _SpecialIds(TypedDict):
    pad: _Count
    cls: _Count
    sep: _Count
    mask: _Count | None
    unk: _Count | None
    bos: NotRequired[_Count | None]
    eos: NotRequired[_Count]


class _Tokenizer(TypedDict):
    file: str
    sha256: str
    size: _Positive
    ids: _SpecialIds
    tokens: NotRequired[dict[str, str]]
    max_length: NotRequired[_Positive | None]
    trained: bool


class _Inputs(TypedDict):
    rules: NotRequired[_Count]
    fingerprint: str
    files: _Positive
    size: _Positive
    revisions: dict[str, str]
    listed: dict[str, str]


_Counts = msgspec.defstruct(
    "_Counts",
    [(name, _COUNT_TYPES[type(zero)], None) for name, zero in vars(Counts()).items()],  # type: ignore[misc]
)


@dataclasses.dataclass
class _Manifest:
    format_version: _Positive
    settings: dict[str, Any]
    inputs: _Inputs
    tokenizer: dict[str, Any]
    counts: _Counts  # type: ignore[valid-type]
    splits: Annotated[dict[str, list[_Shard]], msgspec.Meta(min_length=1)]
    traces: list[_Shard] = dataclasses.field(default_factory=list)
    extras: list[_Shard] = dataclasses.field(default_factory=list)
    columns: dict[str, Any] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class _OfRows:
    tokenizer: _Tokenizer


def faults(saved: Any) -> Iterator[str]:
    """Yields what is wrong with it. It may have more or fewer settings and counts than ours."""
    try:
        manifest = msgspec.convert(saved, _Manifest)
        config = config_from_stored(manifest.settings)
        record_format = record_format_of(config)
        rows = None if record_format.holds_documents else msgspec.convert(saved, _OfRows)
    except (msgspec.ValidationError, UsageError) as error:
        yield str(error).rstrip(".")
        return
    ignored = idle.BY_FORMAT[type(record_format)].options
    for name, value in manifest.settings.items():
        parsed = tuple(value) if type(value) is list else value
        if name not in ignored and getattr(config, name, parsed) != parsed:
            yield f"the setting {name} is {value!r}, which is of the wrong type"
    counts = Counts.from_dict(saved["counts"])
    if rows:
        yield from _tokenizer_faults(rows.tokenizer, record_format)
    yield from _shard_faults(manifest.splits, counts, config.file_format)
    if not all(names.is_trace(file["name"]) for file in manifest.traces):
        yield "it names a trace file that a dataset does not have"
    if not all(names.is_extra(file["name"]) for file in manifest.extras):
        yield "it names an extra file that a dataset does not have"
    if not rows:
        if manifest.tokenizer or counts.documents != counts.records.total():
            yield "its tokenizer or its counts are not those of the format documents"
        return
    if counts.tokens.total() < counts.tokens_read * record_format.copies(config.dupe_factor):
        yield f"too few tokens were written for dupe_factor {config.dupe_factor}"
    yield from _count_faults(counts, record_format)


def _tokenizer_faults(tokenizer: _Tokenizer, record_format: RecordFormat) -> Iterator[str]:
    ids: Mapping[str, Any] = tokenizer["ids"]
    if tokenizer["file"] not in names.VOCABULARIES:
        yield "it names a vocabulary file that a dataset does not have"
    for role, index in ids.items():
        if index is not None and index >= tokenizer["size"]:
            yield f"the {role} id, {index}, is outside the {tokenizer['size']:,} pieces"
    if {"bos", "eos"} & ids.keys() != ({"bos", "eos"} if record_format.is_causal else set()):
        yield "its special ids are not those of its objective"
    if record_format.is_masked and ids["mask"] is None:
        yield "the records are masked, but there is no mask id"


def _shard_faults(
    splits: Mapping[str, list[_Shard]], counts: Counts, file_format: str
) -> Iterator[str]:
    for split in sorted(splits.keys() | counts.records.keys()):
        shards = splits.get(split, [])
        records = sum(shard["records"] for shard in shards)
        if not records or records != counts.records[split]:
            yield (
                f"the {len(shards):,} shard(s) of {split} have {records:,} records, but its count "
                f"is {counts.records[split]:,}"
            )
        for index, shard in enumerate(shards):
            name = names.shard_name(split, index, len(shards), file_format)
            if shard["name"] != name or not names.is_shard_or_flat(name):
                yield f"shard {index} of {split} is called {shard['name']!r}"
            if bool(shard["records"]) != bool(shard["size"]):
                yield f"{name} has {shard['records']:,} records in {shard['size']:,} bytes"


def _count_faults(counts: Counts, record_format: RecordFormat) -> Iterator[str]:
    read, written = counts.tokens_read, counts.tokens.total()
    if not read or read + counts.tokens_repeated != written:
        yield f"{read:,} tokens read and {counts.tokens_repeated:,} repeated are not {written:,}"
    if counts.unknown_tokens > read:
        yield "more tokens are unknown than were read"
    if not 0 < counts.documents <= read:
        yield f"{counts.documents:,} documents cannot have {read:,} tokens"
    for split in sorted(counts.records.keys() | counts.tokens.keys()):
        records, tokens = counts.records[split], counts.tokens[split]
        positions = counts.positions[split]
        # A passage of one character is kept even if it does not fit.
        has_room = record_format.holds_text or record_format.is_flat
        has_room = has_room or positions <= records * record_format.length
        has_text = records <= (positions if record_format.is_causal else tokens)
        if not (
            has_room and has_text and 0 < tokens <= positions - record_format.markers * records
        ):
            yield (
                f"the {records:,} records of {split} cannot hold {tokens:,} tokens in "
                f"{positions:,} positions"
            )
