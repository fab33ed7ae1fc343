"""The rows of the matrix. Each differs in one thing from a masked build of JSON Lines."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from benchmarks.corpora import CORPORA, ENGLISH, ENGLISH_SHORT
from benchmarks.inputs import Inputs

ROBERTA = "FacebookAI/roberta-base"
BERT = "google-bert/bert-base-cased"
XLM_R = "FacebookAI/xlm-roberta-base"

# The figures that can have a target. The last is a floor, and the others are ceilings.
SP = "SP"
START_UP_SECONDS = "s of start-up"
MILLION_TOKENS = "M tokens a CPU-second"

# For a row whose cost does not depend on the script, or on the length of documents either.
_IN_ENGLISH = (ENGLISH, ENGLISH_SHORT)
_ONCE = (ENGLISH,)

_TOKENS = {"format": "tokens"}
_DOCUMENTS = {"format": "documents", "tokenizer": None}
_FINEWEB = {"config": "fineweb", **_DOCUMENTS}
_FILES_AS_THEY_STAND = {"documents": "file", "input_format": "text"}  # Some paragraphs are XML.
_USER_STEPS = "benchmarks.matrix.user_code"


class Row(NamedTuple):
    """A job to measure.

    Attributes:
      name: What `--rows` matches.
      options: Those of `prep build`. The tokenizer is the command's, unless it is given here or is
        None. A method of `Inputs` stands for the file that it makes.
      input_format: One of `writers.WRITERS`.
      interface: One of `interfaces.COMMANDS`, or of `LOADERS`, which read what the options build.
      corpora: Those that it runs on.
      environment: Variables to set for it.
      targets: By figure, what it should reach on the English corpus.
      refuses_one_document: Whether it does. Its start-up is then taken as a plain build's.
    """

    name: str
    options: Mapping[str, Any] = {}
    input_format: str = "jsonl"
    interface: str = "prep build"
    corpora: tuple[str, ...] = tuple(CORPORA)
    environment: Mapping[str, str] = {}
    targets: Mapping[str, float] = {}
    refuses_one_document: bool = False


def _input(input_format: str, corpora: tuple[str, ...] = _IN_ENGLISH) -> Row:
    return Row(f"input {input_format}", {}, input_format, corpora=corpora)


def _output(name: str, **options: Any) -> Row:
    return Row(f"output {name}", options, corpora=_IN_ENGLISH)


def _loader(interface: str, name: str, options: Mapping[str, Any], **more: Any) -> Row:
    return Row(f"{interface} {name}", options, interface=interface, corpora=_ONCE, **more)


ROWS = [
    Row("plain", targets={SP: 0.33}),
    Row("plain, no core", environment={"PREP_CORE": "0"}, corpora=_ONCE),
    # Tokenizers.
    Row("tokenizer RoBERTa", {"tokenizer": ROBERTA}, targets={SP: 0.4}),
    Row("tokenizer BERT", {"tokenizer": BERT}, targets={SP: 0.66}),
    Row("tokenizer XLM-R", {"tokenizer": XLM_R}, targets={SP: 0.66, START_UP_SECONDS: 1.5}),
    Row("tokenizer SentencePiece BPE", {"tokenizer": Inputs.llama_model}, targets={SP: 0.66}),
    Row("tokenizer trained", {"tokenizer": None}),
    # Steps.
    Row("step pii", {"pii": "mask"}),
    Row("step block_domains", {"block_domains": Inputs.blocked_domains}, corpora=_IN_ENGLISH),
    Row("step language", {"language": "all"}),
    Row(
        "step classifier",
        {"classifier": "lid.176", "classifier_label": "en", "where": "classifier_score >= 0"},
        corpora=_ONCE,
    ),
    Row("step where", {"where": "score >= 0.1"}, corpora=_IN_ENGLISH),
    Row("step max_line_repeats", {"max_line_repeats": 100}),
    Row("step min_words", {"min_words": 5}),
    Row("step quality gopher", {"quality": "gopher"}),
    Row("step quality c4", {"quality": "c4"}),
    Row("step quality fineweb", {"quality": "fineweb"}),
    Row("step signals", {"signals": True, **_DOCUMENTS}, corpora=_ONCE),
    Row("step exclude", {"exclude": Inputs.excluded_items}),
    Row("step dedup exact", {"dedup": "exact"}, corpora=_IN_ENGLISH),
    Row("step dedup near", {"dedup": "near"}),
    Row(
        "step like",
        {"like": Inputs.examples, "where": "like_score >= 0"},
        corpora=_IN_ENGLISH,
        refuses_one_document=True,
    ),
    Row("step dedup_spans", {"dedup_spans": 200}),
    Row("step keep_top", {"keep_top": 0.9, "rank_by": "score"}),
    Row("step max_tokens", {"max_tokens": "1M"}, corpora=_IN_ENGLISH),
    Row(
        "split_by domain",
        {"split_by": "domain", "test_fraction": 0.1},
        corpora=_IN_ENGLISH,
        refuses_one_document=True,
    ),
    Row("step transform", {"transform": f"{_USER_STEPS}:straighten"}, corpora=_IN_ENGLISH),
    Row("step of a user", {"steps": f"{_USER_STEPS}:count_commas"}, corpora=_IN_ENGLISH),
    Row("recipe fineweb", _FINEWEB, corpora=_IN_ENGLISH, targets={SP: 2}),
    Row("recipe fineweb, from WARC", _FINEWEB, "warc", corpora=_ONCE),
    # Inputs.
    _input("text", tuple(CORPORA)),
    Row("input text, by line", {"documents": "line"}, "text", corpora=_ONCE, targets={SP: 0.6}),
    _input("json"),
    _input("csv", tuple(CORPORA)),
    _input("tsv", _ONCE),
    _input("parquet", tuple(CORPORA)),
    _input("arrow"),
    _input("tfrecord"),
    _input("warc", tuple(CORPORA)),
    _input("wet"),
    _input("wikiextractor", _ONCE),
    _input("wikitext", _ONCE),
    _input("html", _ONCE),
    *(_input(name, _ONCE) for name in ("pdf", "epub", "docx", "odt", "jats", "tei")),
    *(_input(name, _ONCE) for name in ("mediawiki", "subtitles", "mail")),
    _input("code", _ONCE),
    _input("notebook", _ONCE),
    _input("jsonl.gz", _ONCE),
    _input("jsonl.zst", _ONCE),
    _input("jsonl.bz2", _ONCE),
    _input("jsonl.xz", _ONCE),
    Row("input tar.gz", {"documents": "file"}, "tar.gz", corpora=_ONCE),
    Row("input tar.gz of tiny files", _FILES_AS_THEY_STAND, "tar.gz", corpora=(ENGLISH_SHORT,)),
    Row("input zip", {"documents": "file"}, "zip", corpora=_ONCE),
    # Records, packing and file formats.
    _output("tokens", format="tokens"),
    _output("text", format="text"),
    _output("causal", objective="causal"),
    _output("length 4096", max_encoder_length=4096),
    _output("masking token", masking="token"),
    _output("masking span", masking="span"),
    _output("packing document", packing="document"),
    _output("packing best_fit", packing="best_fit"),
    _output("array_record", file_format="array_record"),
    _output("parquet", file_format="parquet"),
    _output("megatron", file_format="megatron"),
    Row("output bin", {"file_format": "bin"}, corpora=_IN_ENGLISH, refuses_one_document=True),
    _output("documents parquet", **_DOCUMENTS, file_format="parquet"),
    _output("documents jsonl", **_DOCUMENTS, file_format="jsonl"),
    # Interfaces.
    Row("prep.build", interface="prep.build", corpora=_ONCE),
    Row("tfds build", interface="tfds build", corpora=_ONCE),
    Row("prep stats", interface="prep stats"),
    _loader("prep.load", "tokens", _TOKENS),
    _loader("prep.load", "masked", {}),
    _loader("prep.load", "text", {"format": "text"}),
    _loader("prep.load", "parquet", {**_TOKENS, "file_format": "parquet"}),
    _loader("prep.load of files", "in plain text", _TOKENS, input_format="text"),
    _loader("prep.data_source", "tokens", _TOKENS, targets={MILLION_TOKENS: 10}),
    _loader("prep.data_source", "masked", {}, targets={MILLION_TOKENS: 10}),
    _loader("prep.data_source", "causal", {"objective": "causal"}),
    _loader("prep.data_source", "array_record", {**_TOKENS, "file_format": "array_record"}),
    _loader("prep.data_source", "parquet", {**_TOKENS, "file_format": "parquet"}),
]
