"""What a job must give, worked out naively from the manual's rules.

It asks `pii`, `language` and `quality` for their verdicts on one text. It shares no other code with
the product, and knows nothing of files' formats, the store, keys or workers.
"""

import dataclasses
import fnmatch
import functools
import hashlib
import html
import itertools
import re
from collections import Counter

from prep.corpus.changes import Drop
from prep.steps.language import Language
from prep.steps.personal_data import PersonalData
from prep.steps.quality.steps import Quality
from tests.support.steps import document as one_text

DEFAULT_SEED, DEFAULT_TEST_FRACTION = 12345, 0.005
BLOCKED_DOMAIN = "blocked.test"
CONDITIONS = {
    "lang == de": lambda fields: fields["lang"] == "de",
    "lang != de": lambda fields: fields["lang"] != "de",
    "score >= 3": lambda fields: fields["score"] is not None and fields["score"] >= 3,
}


class Refused(Exception):
    """The job must be refused, with an error that matches this pattern."""


class Undecided(Exception):
    """The manual gives only a likely result for this job."""


@dataclasses.dataclass
class Export:
    """Its documents, and the fractions that it was built with."""

    documents: list
    fractions: dict


@dataclasses.dataclass
class World:
    """`files` has a list of records for each path, or of strings for plain text."""

    files: dict
    benchmark: list
    exports: dict = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Document:
    text: str
    fields: dict | None  # None in plain text.
    options: dict  # The job's, with those of its source laid over them.
    split: str  # The one that it came in.
    drawn_for: tuple  # The held-out splits that a fraction may take it for.
    group: object
    export: Export | None = None
    draws: tuple = ()
    added: dict = dataclasses.field(default_factory=dict)
    copies: int = 1
    is_masked: bool = False
    id: str = ""  # Whatever the build gave it. A later build must keep it.


def result(world, job):
    """The documents that come out, in the order of the input. Raises `Refused` or `Undecided`."""
    documents = [
        document
        for path, source in list(readers(world, job["inputs"]))
        for document in read(world, path, source, job)
    ]
    check_fractions(documents, job)
    has_training_input = any(document.split == "train" for document in documents)
    documents = [document for document in documents if document.text]
    for document in documents:
        document.draws = draws(document.text, job.get("random_seed", DEFAULT_SEED))

    all_documents, documents = documents, list(filter(passes_leading_steps, documents))
    check_urls(all_documents)
    remove_repeated_lines(documents, job)
    documents = list(filter(passes_later_steps, documents))
    if job.get("exclude"):
        documents = [
            document
            for document in documents
            if split_of(document, job) != "train" or not quotes(document.text, world.benchmark)
        ]
    for document in documents:
        newline = document.options.get("substitute_newline")
        document.text = document.text.replace("\n", newline or "\n")
    if job.get("dedup"):
        documents = without_duplicates(documents, job["dedup"])

    for document in documents:
        document.split = split_of(document, job)
    count_copies([document for document in documents if document.split == "train"], job)
    documents = [document for document in documents if document.copies]
    if not documents or (has_training_input and all(d.split != "train" for d in documents)):
        raise Refused("Every document was dropped|no text was found|No document is left")
    return documents


def matches(named, path):
    """A folder, or a folder that a glob matches, stands for all that is below it."""
    parts, wanted = path.split("/"), named.split("/")
    return len(parts) >= len(wanted) and all(map(fnmatch.fnmatch, parts, wanted))


def level(named):
    """A file is narrower than a glob, a glob than its folder, and that than an outer folder."""
    return named.count("/") + (0.5 if "*" in named else 1)


def is_narrower(named, other, paths):
    if level(named) != level(other):
        return level(named) > level(other)
    own, others = ({path for path in paths if matches(each, path)} for each in (named, other))
    return own < others or (own == others and named != other and fnmatch.fnmatch(named, other))


def check_overlap(source, other, paths):
    """Two sources read one file. If they match other files too, each needs its own documents."""
    if any(matches(source["path"], path) != matches(other["path"], path) for path in paths):
        filters = [{source.get(name), other.get(name)} for name in ("where", "language")]
        has_own_filter = any(len(values - {None}) == 2 for values in filters)
        if not has_own_filter and source.get("text_field") == other.get("text_field"):
            raise Refused("neither is narrower")


def settings(source):
    return {name: value for name, value in source.items() if name != "path" and value is not None}


def readers(world, sources):
    """Each file, with each source that reads it. An export has a file for each split."""
    shards = {
        f"{folder}/{document.split}"
        for folder, export in world.exports.items()
        for document in export.documents
    }
    paths = sorted({*world.files, *shards})
    for path in paths:
        matching, reading = [source for source in sources if matches(source["path"], path)], []
        for source in matching:
            is_overruled = any(is_narrower(own["path"], source["path"], paths) for own in matching)
            if not is_overruled and settings(source) not in map(settings, reading):
                reading.append(source)
        for source, other in itertools.combinations(reading, 2):
            check_overlap(source, other, paths)
        reading.sort(key=lambda source: source.get("split") or split_by_name(path))
        yield from ((path, source) for source in reading)


def split_by_name(path):
    return next((split for split in ("test", "validation") if split in path), "train")


def records_in(world, path):
    """The records of a file. Those of an export have all its columns."""
    export = world.exports.get(path.rpartition("/")[0])
    if not export:
        return world.files[path]
    rows = [
        (old.split, (old.fields or {}) | old.added | {"text": old.text, "id": old.id})
        for old in export.documents
    ]
    nulls = {name: None for _, row in rows for name in row}
    return [nulls | row for split, row in rows if split == split_by_name(path)]


def read(world, path, source, job):
    options = job | {name: None if own == "none" else own for name, own in settings(source).items()}
    options["path"] = source["path"]
    options["conditions"] = [own["where"] for own in (job, source) if own.get("where")]
    group = source.get("name") or (path, repr(settings(source)))
    export = world.exports.get(path.rpartition("/")[0])
    split, drawn_for = source.get("split") or split_by_name(path), ("test", "validation")
    if split != "train":
        drawn_for = ()
    elif path.startswith("split/") and not source.get("split"):
        drawn_for = ("validation",)

    for record in records_in(world, path):
        if isinstance(record, str):
            for text in record.split("\n") if options.get("documents") == "line" else [record]:
                yield Document(text, None, options, split, drawn_for, group)
            continue
        names = (options.get("text_field") or "text").split(",")
        needed = [*names, *(condition.split()[0] for condition in options["conditions"])]
        if not is_identified(options):
            needed.append(options.get("language_field"))
        if any(name and name not in record for name in needed):
            raise Refused("has no field|has the field")
        text = "\n".join(filter(None, (record[name] for name in names)))
        fields = {name: value for name, value in record.items() if name not in names}
        label = fields.get(options.get("language_field"), group) or "unknown"
        yield Document(text, fields, options, split, drawn_for, label, export)


def is_identified(options):
    return options.get("language") and options.get("language_field") == "language"


def draws(text, seed):
    """Two numbers in [0, 1), for the split and for the copies, from the text as it was read."""
    digest = hashlib.sha256(seed.to_bytes(8) + text.replace("\n", " ").encode()).digest()
    return int.from_bytes(digest[:8]) / 2**64, int.from_bytes(digest[8:16]) / 2**64


@functools.cache
def verdict(step, text, label=None):
    """The text that a step leaves, or None; and the fields that it adds."""
    change = resolved(step).change(one_text(text, language=label))
    if change is None:
        return text, {}
    return (None, {}) if isinstance(change, Drop) else (change.text or text, change.fields or {})


@functools.cache
def resolved(step):
    return step.resolved()


def masked(text):
    return verdict(PersonalData("mask"), text)[0]


def url_of(document):
    fields = document.fields or {}
    return fields.get("url") or (fields.get("metadata") or {}).get("url") or ""


def check_urls(documents):
    """Some document must have one, and some record of each source."""
    judged = [document for document in documents if document.options.get("block_domains")]
    sources = {document.options["path"] for document in judged if document.fields}
    with_urls = {document.options["path"] for document in judged if url_of(document)}
    if judged and (not with_urls or sources != with_urls):
        raise Refused("--block_domains goes by")


def passes_leading_steps(document):
    options, fields = document.options, document.fields or {}
    if options.get("pii"):
        document.is_masked = masked(document.text) != document.text
        document.text = masked(document.text)
    if options.get("block_domains") and BLOCKED_DOMAIN in url_of(document):
        return False
    if options.get("language"):
        kept, added = verdict(Language(options["language"]), document.text)
        if not kept:
            return False
        document.added = added
        if is_identified(options):
            document.group = added["language"]
    if options["conditions"] and document.fields is None:
        raise Refused("it has no fields")
    if not all(CONDITIONS[condition](fields) for condition in options["conditions"]):
        return False
    if options.get("transform"):
        document.text = html.unescape(document.text)
    return True


def remove_repeated_lines(documents, job):
    counted = [document for document in documents if document.options.get("max_line_repeats")]
    texts = [document.text for document in counted]
    repeats = Counter(
        line for text in (set(texts) if job.get("dedup") else texts) for line in {*text.split("\n")}
    )
    for document in counted:
        lines = document.text.split("\n")
        kept = [line for line in lines if repeats[line] <= document.options["max_line_repeats"]]
        document.text = "\n".join(kept)
        if job.get("dedup") and any(len(line) > len("Menu") for line in {*lines} - {*kept}):
            raise Undecided("One of an article's mirrors keeps its lines")


def passes_later_steps(document):
    options = document.options
    if not document.text or len(document.text.split()) < (options.get("min_words") or 0):
        return False
    if options.get("quality"):
        is_labelled = options.get("language_field") and not is_identified(options)
        label = (document.fields or {}).get(options["language_field"]) if is_labelled else None
        document.text, _ = verdict(Quality(options["quality"]), document.text, label)
    return bool(document.text)


def words(text):
    return re.findall(r"\w+", text.lower())


def quotes(text, benchmark):
    """Masking must hide no item."""
    return any("".join(words(masked(item))) in "".join(words(masked(text))) for item in benchmark)


def are_near(text, other):
    def phrases(text):
        found = words(text)
        return {tuple(found[start : start + 5]) for start in range(len(found) - 4)}

    own, others = phrases(text), phrases(other)
    if not own or not others:
        return text.replace("\n", " ") == other.replace("\n", " ")
    similarity = len(own & others) / len(own | others)
    if 0.7 <= similarity < 0.85:
        raise Undecided("MinHash may miss this pair")
    return similarity >= 0.7


def without_duplicates(documents, dedup):
    def priority(document):
        split = {"test": 0, "validation": 1, "train": 2}[document.split]
        if document.split != "train":
            return split, not document.export
        may_move = "test" in document.drawn_for and not document.export
        return split, not document.export, -document.options.get("weight", 1), may_move

    is_copy = are_near if dedup == "near" else str.__eq__
    kept = []
    for document in sorted(documents, key=priority):
        if not any(is_copy(document.text, other.text) for other in kept):
            kept.append(document)
    return [document for document in documents if any(document is other for other in kept)]


def fractions_of(job):
    test = job.get("test_fraction", DEFAULT_TEST_FRACTION)
    return {"test": test, "validation": job.get("validation_fraction", 0)}


def held_out_before(document):
    """The fractions that its export holds out, unless its source says where all of that goes."""
    if document.export and not document.options.get("split"):
        return document.export.fractions
    return {"test": 0, "validation": 0}


def is_drawn_for(split, document, job):
    """An export is drawn from only for a fraction that the user chose, and that is larger."""
    if document.export and job.get(f"{split}_fraction", 0) <= held_out_before(document)[split]:
        return False
    return split in document.drawn_for


def check_fractions(documents, job):
    for split in ("test", "validation"):
        asked = job.get(f"{split}_fraction")
        if asked and not any(is_drawn_for(split, document, job) for document in documents):
            training = (document for document in documents if document.split == "train")
            if any(held_out_before(document)[split] > asked for document in training):
                raise Refused(f"{split}_fraction is {asked}, but")


def split_of(document, job):
    draw, fractions, before = document.draws[0], fractions_of(job), held_out_before(document)
    low, high = before["test"], 1 - before["validation"]
    if not low <= draw < high:  # Edited text of an export. It must not be held out more often.
        draw = low + (high - low) * (draw if draw < low else draw - high + low) / (low + 1 - high)
    if draw < fractions["test"] and is_drawn_for("test", document, job):
        return "test"
    if 1 - draw < fractions["validation"] and is_drawn_for("validation", document, job):
        return "validation"
    return document.split


def count_copies(training, job):
    sizes = Counter()
    for document in training:
        sizes[document.group] += len(document.text.encode()) * document.options.get("weight", 1)
    powers = {group: size ** (1 / job.get("temperature", 1)) for group, size in sizes.items()}
    for document in training:
        weight = document.options.get("weight", 1)
        if job.get("temperature"):
            if sizes[document.group] < sizes.total() / 1000:
                raise Undecided("So small a language may not be repeated")
            share = powers[document.group] / sum(powers.values())
            weight *= share * sizes.total() / sizes[document.group]
        document.copies = int(weight + document.draws[1])
