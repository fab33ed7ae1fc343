"""Seeded scenarios: a tiny corpus, perhaps an export of part of it, and a history of jobs.

Each scenario uses only a few options, and sets those often, for the job and for its sources. Faults
lie where features meet, and that makes them meet. Most odd seeds also have lists of `steps`.
"""

import copy
import dataclasses
import random

from tests.reference import user_steps
from tests.reference.steps import CONDITIONS
from tests.reference.user_steps import UserStep
from tests.reference.world import World
from tests.support import text

BENCHMARK, BLOCKLIST = "benchmark.jsonl", "blocked.txt"
EXPORT_FOLDERS = ("november", "data/november")

# The values that a job or a source can give a step. A source can also switch it off.
STEP_OPTIONS = {
    "pii": ["mask"],
    "block_domains": [BLOCKLIST],
    "language": ["en", "de", "de,en"],
    "transform": ["html:unescape"],
    "max_line_repeats": [8, 14],
    "min_words": [10, 160],
    "quality": ["gopher", "c4", "fineweb"],
}
SHARED_OPTIONS = {
    "where": ["lang == de", "lang != de", "score >= 3"],
    "text_field": ["text", "title", "title,text"],
    "documents": ["line", "blank_line"],
    "substitute_newline": [" ", " | "],
}
JOB_OPTIONS = {
    "exclude": [BENCHMARK],
    "dedup": ["exact", "near", "near"],
    "test_fraction": [0, 0.1, 0.25, 0.5],
    "validation_fraction": [0.2],
    "random_seed": [1],
    "language_field": ["lang", "language"],
    "keep_dropped": [True],
}
SOURCE_OPTIONS = {"weight": [0.5, 2, 2.5], "split": ["train", "test", "validation"], "name": ["x"]}
VALUES = STEP_OPTIONS | SHARED_OPTIONS | JOB_OPTIONS | SOURCE_OPTIONS
LISTED_OPTIONS = STEP_OPTIONS | {
    "where": [condition for condition in CONDITIONS if not condition.startswith("stars")],
    "exclude": [BENCHMARK],
    "dedup": ["exact", "near"],
}
ACROSS_SOURCES = ("max_line_repeats", "exclude", "dedup")
PATHS = [
    *("data", "data/*", "data/*.jsonl", "data/a*", "data/a.jsonl", "data/b.jsonl", "data/more"),
    *("data/[an]*", "data/notes.txt", "december", "split"),
]
_ITEM = "A router with the interfaces {} and {} gets a packet for {}. Which interface forwards it?"
_UNQUOTED_ITEM = "How many litres does a cistern hold if two pumps fill it in seventeen minutes?"
_GERMAN_WORDS = text.GERMAN.replace(",", "").replace(".", "").split()


@dataclasses.dataclass
class Scenario:
    """The jobs run in order, and share a cache if they name one.

    Attributes:
      export: A job whose `out` may be an input to the others.
      workers: For real processes. With None, tasks run in the test's, on units of a few kB.
      changes: By the number of a job, the attributes of the world that change before it.
    """

    world: World
    jobs: list
    export: dict | None = None
    workers: int | None = None
    changes: dict = dataclasses.field(default_factory=dict)


def page(rng, lang):
    if lang == "de":
        lines = [" ".join(rng.choices(_GERMAN_WORDS, k=30)) + "." for _ in range(6)]
    else:
        lines = text.documents(6, rng.getrandbits(32), sentences=(3, 4))
    return "\n".join(lines)


def world_of(rng):
    def address():
        return ".".join(str(rng.randint(20, 99)) for _ in range(4))

    benchmark = [_ITEM.format(address(), address(), address()) for _ in range(4)]

    def record(number):
        lang = rng.choice(["en", "en", "de"])
        extras = ["Write to jo@harbour.org for a ticket.", "Fish &amp; chips are sold here."]
        lines = [page(rng, lang), *rng.sample([*extras, *benchmark, *[""] * 10], 1)]
        body = rng.choice(["Menu\n", "Menu\n", ""]) + "\n".join(lines).strip()
        url = {"url": f"http://{rng.choice(['blocked', 'open', 'open'])}.test/{number}"}
        return {
            "text": f"Buy {number} now." if rng.random() < 0.1 else body,
            "title": f"No{number}",
            "lang": rng.choice([lang, lang, lang, "news"]),
            "score": rng.randrange(8),
            **(url if number % 3 else {"metadata": url}),
        }

    pool = [record(number) for number in range(48)]

    def some(count, ending=""):
        """Files have pages in common, as exact or as near copies."""
        chosen = rng.sample(pool, count)
        return [own | {"text": own["text"] + rng.choice([ending, ""])} for own in chosen]

    files = {
        "data/a.jsonl": some(14),
        "data/b.jsonl": some(10, " Updated."),
        "data/more/c.jsonl": some(8),
        "data/notes.txt": [own["text"] for own in some(5)],
        "december/crawl.jsonl": some(20, " Updated."),
        "split/test.jsonl": some(3),
        "split/train.jsonl": some(8, " Updated."),
    }
    return World(files, benchmark)


def _set_some(rng, options, names, chance, of_source=False):
    for name in (name for name in names if rng.random() < chance):
        values = VALUES[name]
        if of_source and name in STEP_OPTIONS:
            values = [*values, *values, "none", None]
        options[name] = rng.choice(values)
    return options


def _changed(rng, job, names):
    """The job with one option set, changed or taken out, for itself or for a source."""
    job, name = copy.deepcopy(job), rng.choice(names)
    of_source = name in SOURCE_OPTIONS or (name not in JOB_OPTIONS and rng.random() < 0.3)
    options = rng.choice(job["inputs"]) if of_source else job
    if options.pop(name, None) is None or rng.random() < 0.3:
        _set_some(rng, options, [name], 1, of_source)
    return job


def _set_in_each_way(rng, job):
    """Gives a step to one source, takes it from another, and leaves a third to the job."""
    name = rng.choice(list(STEP_OPTIONS))
    value = rng.choice(VALUES[name])
    ways = rng.sample([{name: value}, {name: "none"}, {}], 3)
    paths = rng.sample(["data/a.jsonl", "data/b.jsonl", "data/more", "december", "split"], 3)
    job["inputs"] = [{"path": path} | way for path, way in zip(paths, ways, strict=True)]
    if rng.random() < 0.5:  # Later steps then run on the stored corpus.
        job["max_line_repeats"] = 14
    return name


def _some_steps(rng, count, of_source=False):
    """Returns about so many items for `steps`. A filter on `stars` comes after what adds them."""
    names = [name for name in LISTED_OPTIONS if not (of_source and name in ACROSS_SOURCES)]
    names += ["where"] if of_source else ["where", "where", "dedup", "dedup", "pii"]
    steps = []
    for _ in range(count):
        if rng.random() < 0.5:
            name = rng.choice(names)
            steps.append({name: rng.choice(LISTED_OPTIONS[name])})
            continue
        rule = rng.choice(list(user_steps.VALUES))
        steps.append(UserStep(rule, rng.choice(user_steps.VALUES[rule]), rng.random() < 0.25))
        if rule is user_steps.rate:
            steps.append({"where": rng.choice(["stars >= 1", "stars < 3"])})
    return steps + rng.sample(steps, rng.choice([0, 0, 1]))  # One may occur twice.


def _with_other_value(rng, step):
    if isinstance(step, UserStep):
        values = [value for value in user_steps.VALUES[step.rule] if value != step.value]
        return step._replace(value=rng.choice(values))
    if step.get("quality") in ("gopher", "fineweb"):
        return step | {"quality_limits": {"word_count": {"min": rng.choice([20, 170])}}}
    (name,) = step
    return {name: rng.choice(LISTED_OPTIONS[name])}


def _with_changed_steps(rng, job):
    """The job with one step changed, moved, added or taken out, for itself or for a source."""
    job = copy.deepcopy(job)
    owner = rng.choice([job, *(s for s in job["inputs"] if isinstance(s.get("steps"), list))])
    steps = owner["steps"]
    place, change = rng.randrange(len(steps)), rng.choice(["value", "value", "move", "add", "drop"])
    if change == "value":
        steps[place] = _with_other_value(rng, steps[place])
    elif change == "add" or len(steps) == 1:
        steps[place:place] = _some_steps(rng, 1, of_source=owner is not job)
    elif change == "move":
        steps.insert(rng.randrange(len(steps)), steps.pop(place))
    else:
        del steps[place]
    return job


def _changed_files(rng, world):
    """Returns new attributes for a world: an input is edited or added, or a step's file is."""
    path = rng.choice([path for path in world.files if path.endswith(".jsonl")])
    records = rng.sample(world.files[path], len(world.files[path]) - 1)
    if rng.random() < 0.3:
        return {"benchmark": [_UNQUOTED_ITEM], "blocked_domain": "open.test"}
    new_path = rng.choice([path, "data/added.jsonl", "december/added.jsonl"])
    return {"files": world.files | {new_path: records}}


def _with_open_recipe(rng, scenario):
    """Gives the first job `steps`. Each later job changes one of them, or follows new files."""
    job = copy.deepcopy(scenario.jobs[0]) | {"steps": _some_steps(rng, rng.randint(1, 4))}
    for source in (source for source in job["inputs"] if rng.random() < 0.35):
        source["steps"] = "none" if rng.random() < 0.3 else _some_steps(rng, 1, of_source=True)
    if rng.random() < 0.6:
        job["cache_dir"] = "cache"
    jobs, changes, world = [job], {}, scenario.world
    for number in range(1, len(scenario.jobs)):
        if rng.random() < 0.3:
            changes[number] = _changed_files(rng, world)
            world = dataclasses.replace(world, **changes[number])
        jobs.append(jobs[-1] if number in changes else _with_changed_steps(rng, jobs[-1]))
    return dataclasses.replace(scenario, jobs=jobs, changes=changes)


def _with_format(job, prefers_rows):
    """Only rows can hold a document twice. With `text` of this length, a row is a document."""
    repeats = job.get("temperature") or any(own.get("weight", 1) > 1 for own in job["inputs"])
    if not (repeats or prefers_rows):
        return {"format": "documents"} | job
    rows = {"format": "text", "file_format": "parquet", "max_encoder_length": 8192}
    return rows | {"substitute_newline": ""} | job


def scenario_of(seed):
    rng = random.Random(seed)
    world, export = world_of(rng), None
    names = rng.sample(list(STEP_OPTIONS), rng.randint(1, 3)) + rng.sample(list(VALUES), 4)
    names = list(dict.fromkeys(names + rng.sample(["dedup", "exclude", "test_fraction"], 1)))
    for_jobs = [name for name in names if name not in SOURCE_OPTIONS]
    for_sources = [name for name in names if name not in JOB_OPTIONS]

    paths = rng.sample(PATHS, rng.randint(1, 3))
    if rng.random() < 0.4:
        export = {"inputs": [{"path": rng.choice(PATHS[:7])}], "out": rng.choice(EXPORT_FOLDERS)}
        export |= {"format": "documents", "file_format": rng.choice(["parquet", "jsonl"])}
        _set_some(rng, export, [name for name in names if name in STEP_OPTIONS], 0.3)
        export |= {"test_fraction": rng.choice([0, 0.25]), "dedup": "exact"}
        outer_folder = export["out"].partition("/")[0]
        paths += rng.sample([export["out"], outer_folder, "december"], 2)
    paths += rng.sample(paths, rng.randint(0, 1))
    rng.shuffle(paths)

    sources = [_set_some(rng, {"path": path}, for_sources, 0.3, of_source=True) for path in paths]
    jobs = [_set_some(rng, {"inputs": sources}, for_jobs, 0.6)]
    if is_about_one_option := rng.random() < 0.2:
        names = [_set_in_each_way(rng, jobs[0])]
    if jobs[0].get("language_field") and rng.random() < 0.5:
        jobs[0]["temperature"] = 3
    if rng.random() < 0.6:
        jobs[0]["cache_dir"] = "cache"
    for _ in range(rng.randint(1, 3)):
        jobs.append(_changed(rng, jobs[-1], names))
    for job in jobs:
        if not job.get("language_field"):
            job.pop("temperature", None)
    prefers_rows = rng.random() < 0.2
    jobs = [_with_format(job, prefers_rows) for job in jobs]
    scenario = Scenario(world, jobs, export, workers=rng.choice([*[None] * 38, 1, 2]))
    return _with_open_recipe(rng, scenario) if seed % 2 and not is_about_one_option else scenario
