"""The reference model's inputs: which source reads which file, and the documents that gives."""

import dataclasses
import fnmatch
import itertools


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
    blocked_domain: str = "blocked.test"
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
    added: dict = dataclasses.field(default_factory=dict)  # The fields that steps have set.
    follows_user_step: bool = False
    follows_pii: bool = False
    copies: int = 1
    is_masked: bool = False
    id: str = ""  # Whatever the build gave it. A later build must keep it.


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


def all_fields(document):
    return (document.fields or {}) | document.added


def records_in(world, path):
    """The records of a file. Those of an export have all its columns."""
    export = world.exports.get(path.rpartition("/")[0])
    if not export:
        return world.files[path]
    rows = [
        (old.split, all_fields(old) | {"text": old.text, "id": old.id}) for old in export.documents
    ]
    nulls = {name: None for _, row in rows for name in row}
    return [nulls | row for split, row in rows if split == split_by_name(path)]


def read(world, path, source, job):
    options = job | {name: None if own == "none" else own for name, own in settings(source).items()}
    options["path"] = source["path"]
    options["where"] = [own["where"] for own in (job, source) if own.get("where")]
    options["source_steps"] = source["steps"] if isinstance(source.get("steps"), list) else []
    options["steps"] = [] if source.get("steps") == "none" else job.get("steps", [])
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
        needed = names if is_identified(options) else [*names, options.get("language_field")]
        if any(name and name not in record for name in needed):
            raise Refused("has no field|has the field")
        text = "\n".join(filter(None, (record[name] for name in names)))
        fields = {name: value for name, value in record.items() if name not in names}
        label = fields.get(options.get("language_field"), group) or "unknown"
        yield Document(text, fields, options, split, drawn_for, label, export)


def is_identified(options):
    steps = [options, *options["source_steps"], *options["steps"]]
    has_step = any(isinstance(step, dict) and step.get("language") for step in steps)
    return has_step and options.get("language_field") == "language"
