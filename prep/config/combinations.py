"""The rules for options that are each valid alone, but depend on one another."""

import dataclasses
from typing import Protocol

from prep.config import idle
from prep.config.source import parse_source
from prep.errors import UsageError
from prep.formats import names, record_formats
from prep.options import values

_SHARE_ROUNDING = 0.0101  # Three times 33% will do.
_MAX_MDS_SHARD_GB = 2  # Its offsets end at 4 GiB, and wide ids double a shard's estimated size.


@dataclasses.dataclass(frozen=True)
class RelatedOptions(Protocol):
    """The options of `Config` that these rules read, each already parsed."""

    inputs: object
    documents: str | None
    document_separator: str | None
    format: str
    file_format: str
    objective: str
    packing: str
    masking: str
    shard_size: int | str
    bos_token: str | None
    eos_token: str | None
    max_encoder_length: int
    test_fraction: float
    validation_fraction: float
    split_by: str | None
    temperature: float
    runner: str
    scheduler: str | None
    cluster: object
    workers: int | None
    memory: object
    beam_options: object

    @property
    def predictions(self) -> int: ...


def check_and_imply(config: RelatedOptions) -> None:
    """Raises `UsageError` for options that clash, and sets the options that others imply."""
    _validate_file_format(config)
    _validate_unpacked(config)
    _refuse_idle_options(config)
    _validate_shares(config)
    _validate_runner(config)
    if config.objective == "causal":
        _validate_causal(config)
    elif config.bos_token is not None or config.eos_token is not None:
        raise UsageError("bos_token and eos_token mark causal rows. Set --objective causal.")
    if config.test_fraction + config.validation_fraction >= 1:
        raise UsageError("test_fraction and validation_fraction must add up to less than 1.")
    if config.split_by and not (config.test_fraction or config.validation_fraction):
        raise UsageError("split_by has nothing to hold out. Set test_fraction, or drop split_by.")
    if config.document_separator and config.documents:
        raise UsageError("Both documents and document_separator end a document. Keep one.")
    if config.predictions > config.max_encoder_length:
        raise UsageError(
            f"max_predictions_per_seq ({config.predictions}) must be at most "
            f"max_encoder_length ({config.max_encoder_length})."
        )


def _set_implied(config: RelatedOptions, name: str, value: str) -> None:
    """Sets an option of a config that is frozen, but still being constructed."""
    object.__setattr__(config, name, value)


def _is_changed(config: RelatedOptions, name: str) -> bool:
    """Returns whether an option has another value than its default."""
    value, field = getattr(config, name), config.__dataclass_fields__[name]
    default = None if field.default is None else field.metadata["parse"](field.default)
    return bool(value != default) and not isinstance(value, values.UpTo)


def _validate_file_format(config: RelatedOptions) -> None:
    is_documents = record_formats.FORMATS[config.format].holds_documents
    if is_documents and isinstance(config.file_format, values.Unchosen):
        _set_implied(config, "file_format", names.PARQUET)
    kind = names.FILE_FORMATS[config.file_format]
    if not (kind.holds_documents if is_documents else kind.holds_rows):
        raise UsageError(
            f"file_format {config.file_format} cannot hold the format {config.format}."
        )
    if kind.is_flat:
        _validate_flat(config)
    if config.file_format == names.MDS:
        _validate_mds(config)


def _validate_mds(config: RelatedOptions) -> None:
    if record_formats.FORMATS[config.format].holds_text:
        raise UsageError("file_format mds holds the format tokens. Drop format.")
    if isinstance(config.packing, values.Unchosen):
        _set_implied(config, "packing", record_formats.NO_PACKING)
    if config.packing != record_formats.NO_PACKING:
        raise UsageError("file_format mds holds documents that the trainer packs. Drop packing.")
    if int(config.shard_size) > _MAX_MDS_SHARD_GB * 10**9:
        raise UsageError(f"In file_format mds, shard_size must be at most {_MAX_MDS_SHARD_GB}GB.")
    if config.objective == "mlm":
        _validate_masks_of_mds(config)


def _validate_masks_of_mds(config: RelatedOptions) -> None:
    if isinstance(config.masking, values.Unchosen):
        _set_implied(config, "masking", "token")
    is_unmet = {
        "masking": config.masking != "token",
        "mask_replacements": _is_changed(config, "mask_replacements"),
        "max_predictions_per_seq": _is_changed(config, "max_predictions_per_seq"),
    }
    if unmet := [name for name in is_unmet if is_unmet[name]]:
        raise UsageError(
            "file_format mds is for ModernBERT, which masks single tokens in BERT's shares, with "
            f"no cap. Drop {' and '.join(unmet)}. Our own readers, prep.data_source and "
            "prep.load, take such options."
        )


def _validate_unpacked(config: RelatedOptions) -> None:
    if config.packing != record_formats.NO_PACKING or config.objective == "causal":
        return
    if isinstance(config.format, values.Unchosen):
        _set_implied(config, "format", record_formats.Unpacked.name)
    if record_formats.FORMATS[config.format].is_masked:
        cause = "file_format mds" if config.file_format == names.MDS else "packing none"
        raise UsageError(
            f"{cause} stores no padding and no masks, so it writes the format tokens. Drop format."
        )


def _refuse_idle_options(config: RelatedOptions) -> None:
    """Refuses any option that was set, but that the record format would ignore."""
    kind = record_formats.record_format_class(
        config.format, config.objective, config.file_format, config.packing
    )
    ignored, sources = idle.BY_FORMAT[kind], values.several(parse_source)(config.inputs)
    for name in ignored.options:
        if _is_changed(config, name):
            raise UsageError(ignored.message(name))
    for source in sources if kind.holds_documents else ():
        if source.share or source.weight > 1:
            raise UsageError(ignored.message("share" if source.share else "a weight above 1"))


def _validate_flat(config: RelatedOptions) -> None:
    if isinstance(config.objective, values.Unchosen):
        _set_implied(config, "objective", "causal")
    if config.objective != "causal":
        raise UsageError(f"file_format {config.file_format} is for a causal model. Drop objective.")


def _validate_runner(config: RelatedOptions) -> None:
    if config.scheduler and config.cluster:
        raise UsageError("Both scheduler and cluster say where the workers are. Keep one.")
    has_workers = bool(config.scheduler or config.cluster)
    if has_workers and isinstance(config.runner, values.Unchosen):
        _set_implied(config, "runner", "dask")
    if has_workers != (config.runner == "dask"):
        raise UsageError("The runner dask needs scheduler or cluster, and no other takes them.")
    if has_workers and (config.workers or config.memory):
        raise UsageError(
            "workers and memory are for one machine. Each Dask worker keeps to its own cores and "
            "memory, so drop them."
        )
    if config.beam_options and config.runner != "beam":
        raise UsageError("beam_options needs --runner beam.")


def _validate_shares(config: RelatedOptions) -> None:
    sources = values.several(parse_source)(config.inputs)
    total = sum(source.share or 0 for source in sources)
    if not total:
        return
    if config.temperature != 1:
        raise UsageError("Both share and temperature set the mixture. Keep one.")
    has_others = any(source.takes_leftover_share for source in sources)
    if has_others and round(total, 9) >= 1:
        raise UsageError(
            f"The shares add up to {total:.0%}, which leaves nothing for the other inputs."
        )
    if not has_others and abs(total - 1) > _SHARE_ROUNDING:
        raise UsageError(f"The shares add up to {total:.0%}. Make them add up to 100%.")


def _validate_causal(config: RelatedOptions) -> None:
    if record_formats.FORMATS[config.format].holds_text:
        raise UsageError("objective causal writes the format tokens. Drop format.")
    _set_implied(config, "format", record_formats.Causal.name)
