"""Every option, declared once. Flags, YAML keys and builder keys all derive from `Config`."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from prep.config import combinations, step_list
from prep.config.cleaning import OPTIONS, JobOptions
from prep.config.source import (
    DOCUMENT_ENDS,
    EXTRACTIONS,
    INPUT_FORMATS,
    InputFormatOption,
    Source,
    parse_input_format,
    parse_source,
)
from prep.errors import UsageError
from prep.formats import names, record_formats
from prep.options import values
from prep.options.cluster import ClusterSettings
from prep.options.cluster import parse as parse_cluster
from prep.options.declaration import Scope, option, option_name, validate

PathLike = str | os.PathLike[str]
Inputs = Sequence[PathLike | Source | Mapping[str, Any]]

_MAX_LENGTH = 131_072
_MAX_INT64 = 2**63 - 1
# BigBird's default of 75 predictions in a row of 512.
_PREDICTIONS_PER_TOKEN = 75 / 512
USUAL_REPLACEMENTS = (0.8, 0.1, 0.1)  # BERT's.
_USUAL_MASK_RATE = 0.15


def _side_inputs(name: str) -> Any:
    """Declares a step's `inputs_option` again, with the parser that no step can import."""
    metadata = {**OPTIONS[name].metadata, "parse": values.several(parse_source)}
    return dataclasses.field(default=(), metadata=metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(JobOptions):
    """The settings of a job, with those that the steps declare.

    A wrong value raises `UsageError` here, before any work.
    """

    inputs: Inputs = option(
        (),
        values.several(parse_source),
        Scope.RUN,
        "Files, folders, globs, gs://, s3://, https://, hf://datasets/, tfds://",
    )
    listed_files: int | str | None = option(
        None,
        values.index_range,
        Scope.RUN,
        "Which files of a list such as warc.paths.gz to read: 100, 100:200, or ::10 for each tenth",
        also=("stats", "vocab"),
    )
    out: PathLike | None = option(
        None,
        values.path,
        Scope.RUN,
        "Where the dataset goes: a folder, on disk or in a bucket",
        also=("vocab",),
    )
    format: str = option(
        values.Unchosen("masked"),
        values.one_of(*record_formats.FORMATS),
        Scope.RECORDS,
        "Rows with their masks; rows that are masked as they are loaded; passages of text; or "
        "whole documents with their fields, and no tokenizer",
        also=("stats",),
    )
    objective: str = option(
        values.Unchosen("mlm"),
        values.one_of("mlm", "causal"),
        Scope.RECORDS,
        "For a masked model, or for a causal one, which implies the format tokens",
    )
    file_format: str = option(
        values.Unchosen(names.TFRECORD),
        values.one_of(*names.FILE_FORMATS),
        Scope.RECORDS,
        "BigBird's own loader reads only tfrecord. megatron and bin (nanoGPT's) imply the "
        "objective causal, and mds (ModernBERT's) packing none. Default: tfrecord, or parquet for "
        "documents, which can be jsonl too",
    )
    tokenizer: PathLike | Sequence[PathLike] | None = option(
        None,
        values.one_or_several(values.path),
        Scope.RUN,
        "A SentencePiece model, tokenizer.json, vocab.txt or Hub model id. Default: train one",
        also=("stats",),
        alias="vocab_model_file",
    )
    vocab_size: int | None = option(
        None,
        values.integer(400, 1_000_000),
        Scope.RECORDS,
        "Pieces in a trained vocabulary. Default: sized to the corpus, 32,000 at most",
        also=("vocab",),
    )
    max_unknown: float = option(
        0.1,
        values.number(0, 1),
        Scope.RUN,
        "The largest share of the bytes of any source or language that may be stored as <unk>",
    )
    bos_token: str | None = option(
        None,
        values.text,
        Scope.RECORDS,
        "What starts a causal document; '' for nothing. Default: the tokenizer's, for plain text",
    )
    eos_token: str | None = option(
        None,
        values.line,
        Scope.RECORDS,
        "What ends a causal document. Default: the tokenizer's, for plain text",
    )
    max_encoder_length: int = option(
        values.UpTo(512),
        values.length(8, _MAX_LENGTH),
        Scope.RECORDS,
        "Tokens in a row. Default: 512, or fewer if the tokenizer declares fewer",
        also=("stats",),
        alias="max_seq_length",
    )
    max_predictions_per_seq: int | None = option(
        None,
        values.integer(1, _MAX_LENGTH),
        Scope.RECORDS,
        "Most predictions in a row. Default: 75 at length 512, in proportion to the length "
        "and to a masked_lm_prob above 0.15",
        also=("stats",),
    )
    masked_lm_prob: float = option(
        _USUAL_MASK_RATE, values.number(0.001, 1), Scope.RECORDS, "Share of text tokens predicted"
    )
    masking: str = option(
        values.Unchosen("word"),
        values.one_of("word", "token", "span"),
        Scope.RECORDS,
        "Mask whole words, single tokens, or runs of whole words. Default: word, or token for mds",
    )
    mask_replacements: str | Sequence[float] = option(
        USUAL_REPLACEMENTS,
        values.three_shares,
        Scope.RECORDS,
        "Shares of the predicted tokens that show the mask token, a random token and themselves. "
        "Default: 0.8,0.1,0.1",
    )
    packing: str = option(
        values.Unchosen("full"),
        values.one_of("full", "document", "best_fit", record_formats.NO_PACKING),
        Scope.RECORDS,
        "Rows cross documents; never do; never cut a document that fits in one; or are left to "
        "the trainer, with an unpadded record for each document",
    )
    dupe_factor: int = option(
        1, values.integer(1, 1000), Scope.RECORDS, "Copies of each row, each masked afresh"
    )
    input_format: InputFormatOption | None = option(
        None,
        parse_input_format,
        Scope.READ,
        f"{', '.join(INPUT_FORMATS)}, or module:function, from a binary file to dicts. "
        "Default: from each file's name or signature",
    )
    document_separator: str | None = option(
        None,
        values.line,
        Scope.READ,
        "In plain text, a line equal to this ends a document, and blank lines do not",
    )
    documents: str | None = option(
        None,
        values.one_of(*DOCUMENT_ENDS),
        Scope.READ,
        "What ends a document in plain text: blank_line, line or file. "
        "Default: blank_line, or what the file shows; source code is one document a file",
    )
    extract: str = option(
        "main",
        values.one_of(*EXTRACTIONS),
        Scope.READ,
        "Of a web page: its main content, all its visible text, or none, which keeps the markup",
    )
    crawl_pdfs: bool = option(
        False, values.boolean, Scope.READ, "Also read the PDFs in WARC files. Default: drop them"
    )
    substitute_newline: str | None = option(
        None,
        values.newline,
        Scope.RECORDS,
        "What replaces a newline; '' keeps it. Default: a space, but causal rows and source code "
        "keep theirs",
        also=("stats", "vocab"),
    )
    text_field: str | None = option(
        None,
        values.names,
        Scope.READ,
        "The field with the text, dotted if nested; title,body joins several. Default: detected",
    )
    csv_header: bool | None = option(
        None,
        values.boolean,
        Scope.READ,
        "yes, or no: columns are then called 1, 2 and so on. Default: yes, unless it is like data",
    )
    csv_quoting: str | None = option(
        None,
        values.one_of("double", "backslash", "none"),
        Scope.READ,
        "How a quote is written in a cell: double, backslash or none. Default: the one that fits",
    )
    language_field: str | None = option(
        None, values.names, Scope.READ, "The field that names a document's language"
    )
    hub_config: str | None = option(
        None,
        values.names,
        Scope.READ,
        "A dataset's configs, as a,b or a pattern. Default: the card's default",
    )
    hub_split: str | None = option(
        None, values.names, Scope.READ, "A dataset's splits, as a,b or a pattern. Default: all"
    )
    encoding: str | None = option(
        None,
        values.encoding,
        Scope.READ,
        "Encoding of files without a byte order mark. Default: UTF-8",
    )
    on_error: str = option(
        "fail",
        values.one_of("fail", "skip", "replace"),
        Scope.READ,
        "What to do about damaged input: fail, skip or replace. Always counted",
    )
    id_field: str | None = option(
        None, values.names, Scope.RECORDS, "A field, such as a URL, to show when a record is traced"
    )
    exclude: Inputs = _side_inputs("exclude")
    dedup_against: Inputs = _side_inputs("dedup_against")
    quality_reference: Inputs = _side_inputs("quality_reference")
    like: Inputs = _side_inputs("like")
    steps: Any = option(
        (),
        step_list.parser(parse_inputs=values.several(parse_source)),
        Scope.RECORDS,
        "One more step, after those that the options switch on: module:name for your own, or a "
        "built-in one's options, as in '{dedup: exact}'. Can be repeated",
        also=("vocab",),
    )
    keep_dropped: bool = option(
        False,
        values.boolean,
        Scope.RECORDS,
        "Also store each dropped document whole, with its reason. It is never published",
    )
    max_tokens: int | str | None = option(
        None, values.count, Scope.RECORDS, "Sample the training split down to a budget, such as 10B"
    )
    test_fraction: float = option(
        values.UnchosenNumber(0.005),
        values.number(0, 0.99),
        Scope.RECORDS,
        "Share of documents held out as the test split",
        also=("vocab",),
    )
    validation_fraction: float = option(
        0.0,
        values.number(0, 0.99),
        Scope.RECORDS,
        "Share of documents held out as the validation split",
        also=("vocab",),
    )
    split_by: str | None = option(
        None,
        values.line,
        Scope.RECORDS,
        "file, or a field such as domain: documents that share it share a split",
        also=("vocab",),
    )
    temperature: float = option(
        1.0,
        values.number(1, 1000, "XLM-R's exponent of 0.3 is a temperature of 3.33"),
        Scope.RECORDS,
        "Rebalance languages in proportion to size ** (1 / temperature)",
        also=("vocab",),
    )
    max_repeats: int = option(
        100,
        values.integer(1, 1_000_000),
        Scope.RECORDS,
        "The most times that temperature or a share may use a document",
        also=("vocab",),
    )
    random_seed: int = option(
        12345,
        values.integer(0, _MAX_INT64),
        Scope.RECORDS,
        "Fixes the split, order and masks",
        also=("vocab",),
    )
    shard_size: int | str = option(
        "128MB", values.size, Scope.RECORDS, "Rough size of a shard, such as 64MB or 1GiB"
    )
    workers: int | None = option(
        None,
        values.integer(1, 4096),
        Scope.RUN,
        "Cores to use. Default: those the job is allowed",
        also=("stats", "vocab"),
    )
    memory: int | str | None = option(
        None,
        values.size,
        Scope.RUN,
        "Limit for all processes. Default: what the job is allowed",
        also=("stats", "vocab"),
    )
    work_dir: PathLike | None = option(
        None,
        values.path,
        Scope.RUN,
        "Scratch space. Default: inside --out, or the temporary folder if that is a bucket",
        also=("vocab",),
    )
    cache_dir: PathLike | None = option(
        None,
        values.path,
        Scope.RUN,
        "Keep the cleaned corpus here, for any later build that it fits",
        also=("vocab",),
    )
    runner: str = option(
        values.Unchosen("local"),
        values.one_of("local", "dask", "beam"),
        Scope.RUN,
        "What runs the tasks. Default: local, or dask with a scheduler or a cluster",
    )
    scheduler: str | None = option(
        None, values.text, Scope.RUN, "The address of a running Dask scheduler"
    )
    cluster: Mapping[str, Any] | str | ClusterSettings | None = option(
        None,
        parse_cluster,
        Scope.RUN,
        "Jobs to start, as in '{kind: slurm, jobs: 20, cores: 32, memory: 64GB}'",
    )
    beam_options: str | Sequence[str] = option(
        (), values.flags, Scope.RUN, "Apache Beam's own flags, in one quoted string"
    )
    overwrite: bool = option(
        False,
        values.boolean,
        Scope.RUN,
        "Replace what is at --out, once its successor is built",
        also=("vocab",),
    )
    max_documents: int = option(
        10_000,
        values.integer(0, _MAX_INT64),
        Scope.STATS,
        "Documents measured in a group; 0 for all",
    )

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            is_unset = field.default is None and getattr(self, field.name) is None
            if not is_unset:
                validate(self, field.name, field.metadata["parse"])
        combinations.check_and_imply(self)

    @classmethod
    def from_dict(cls, options: Mapping[str, Any]) -> Self:
        """Returns the config for options given by name or alias. None means the default."""
        return cls(**{name: value for name, value in by_name(options).items() if value is not None})

    @classmethod
    def read(cls, *configs: PathLike, **options: Any) -> Self:
        """Loads YAML configs and sets options on top of them, as `--config` and flags do.

            Config.read("fineweb", "mine.yaml", inputs="crawl/", out="out", dedup=None)

        Args:
          *configs: Each is a file, or the name of a config that ships. Later ones win.
          **options: By name or alias. They win over every config. None restores a default.
        """
        if not configs:
            return cls.from_dict(options)
        from prep.config import config_file  # It imports yaml.

        options = by_name(options)
        for name, value in options.items():  # First, so that no file is blamed for one of these.
            if value is not None and name != "cluster":  # A config may hold the rest of that.
                parse_option(name, value)
        paths = [values.checked("config", values.path, config) for config in configs]
        in_files = config_file.read(paths, by_name)
        with config_file.blamed_on(" with ".join(paths)):
            return cls.from_dict(config_file.overlay(in_files, options))

    @property
    def predictions(self) -> int:
        """`max_predictions_per_seq`, or its default for this length and mask rate."""
        per_token = _PREDICTIONS_PER_TOKEN * max(1, self.masked_lm_prob / _USUAL_MASK_RATE)
        default = max(1, round(per_token * self.max_encoder_length))
        return self.max_predictions_per_seq or default


def by_name(options: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the options with each alias replaced by its field's name."""
    fields = dataclasses.fields(Config)
    known = {field.name: field.name for field in fields}
    known |= {field.metadata["alias"]: field.name for field in fields if field.metadata["alias"]}
    renamed: dict[str, Any] = {}
    for key, value in options.items():
        name = known[option_name(key, list(known))]
        if name in renamed:
            raise UsageError(f"{name} is given twice, once as {key}. Keep one.")
        renamed[name] = value
    return renamed


def parse_option(name: str, value: Any) -> Any:
    """Parses one option's value, without checking it against the other options."""
    return values.checked(name, Config.__dataclass_fields__[name].metadata["parse"], value)
