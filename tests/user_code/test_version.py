"""A version changes whenever what the code does can, and stays the same otherwise."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from prep import user_code
from tests.support.files import write

# Each defines `step`, which does something else with 1 or 2 in the place of `@`.
CASES = {
    "constant": "step = lambda x: x + @",
    "nested": "def step(x):\n def inner(): return [@ for _ in x]\n return inner()",
    "default": "def step(x, n=@): return n",
    "keyword": "def step(x, *, n=@): return n",
    "closure": "def make(n): return lambda x: n\nstep = make(@)",
    "global": "N = 0\ndef step(x): return N\nN = @",
    "helper": "def a(): return @\ndef b(): return a()\nstep = lambda x: b()",
    "recursive": "def step(x): return step(x - 1) if x else @",
    "attribute": "def step(x): return step.n\nstep.n = @",
    "partial": "step = functools.partial(max, @)",
    "set": "WORDS = {*'abcdefgh', '@', (1, 'x'), frozenset('xyz')}\nstep = lambda x: x in WORDS",
    "set literal": "step = lambda x: x in {'a', 'b', 'c', 'd', '@'}",
    "set subclass": "class S(set): pass\nW = S('abcdef@')\nstep = lambda x: x in W",
    "dict order": "D = {@: 0, 3 - @: 0}\nstep = lambda x: list(D)",
    "type": "N = [0, 1, 1.0][@]\nstep = lambda x: str(N)",
    "aliasing": "A = []\nB = [0, A, []][@]\nstep = lambda x: A is B",
    "array": "import numpy\nW = numpy.zeros((99, 99))\nW[50, 50] = @\nstep = lambda x: W.sum()",
    "view": "import numpy\nW = numpy.arange(9)[@::3]\nstep = lambda x: W.sum()",
    "pattern": "P = re.compile('a{@}')\nstep = P.match",
    "cached": "@functools.cache\ndef load(): return @\nstep = lambda x: load()",
    "decorated": "def twice(f): return functools.wraps(f)(lambda x: f(f(x)))\n"
    "@twice\ndef step(x): return x + @",
    "instance": "class S:\n def __call__(self, x): return self.n\nstep = S()\nstep.n = @",
    "slots": "class S:\n __slots__ = ['n']\n def batch(self, x): ...\nstep = S()\nstep.n = @",
    "base": "class A(abc.ABC):\n def f(self): return @\n"
    "class step(A):\n def __call__(self, x): return super().f()",
    "method": "class S:\n n = @\n def f(self, x): return self.n\nstep = S().f",
    "property": "class step:\n @functools.cached_property\n def n(self): return @\n"
    " def __call__(self, x): return self.n",
    "dataclass": "@dataclasses.dataclass\nclass S:\n n: int\n w: frozenset = frozenset('abcdef')\n"
    " f: object = lambda: 0\n def __call__(self, x): return self.n\nstep = S(@)",
    "enum": "class E(enum.Enum):\n A = @\n B = 7\n C = 8\nALL = set(E)\nstep = lambda x: ALL",
    "generic": "T = typing.TypeVar('T')\nclass step(typing.Generic[T]):\n"
    " def __call__(self, x: T) -> T | None: return @",
    "named tuple": "class P(typing.NamedTuple):\n n: int\nV = P(@)\nstep = lambda x: V.n",
    "counter": "C = collections.Counter(a=@)\nstep = lambda x: C[x]",
}
_IMPORTS = "import abc, collections, dataclasses, enum, functools, re, typing\n"
_PRINT_VERSIONS = """
import json, sys
from prep import user_code

def version(source):
    namespace = {"__name__": "__main__"}
    exec(compile("\\n" * int(sys.argv[1]) + source, f"cell-{sys.argv[1]}", "exec"), namespace)
    first = user_code.resolve(namespace["step"], "steps")
    first.load()
    assert user_code.resolve(namespace["step"], "steps") == first, source
    return first.version

print(json.dumps({name: version(source) for name, source in json.load(sys.stdin).items()}))
"""


def _versions(number, seed):
    """Computes versions in a new process, with its own hash seed, file names and line numbers."""
    sources = {
        name: _IMPORTS + "\n".join(_filled(line, number) for line in source.split("\n"))
        for name, source in CASES.items()
    }
    done = subprocess.run(
        [sys.executable, "-c", _PRINT_VERSIONS, str(seed)],
        input=json.dumps(sources),
        env=os.environ | {"PYTHONHASHSEED": str(seed)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(done.stdout)


def _filled(line, number):
    return line if line.lstrip().startswith("@") else line.replace("@", str(number))


def version(spec):
    return user_code.resolve(spec, "steps").version


def test_it_changes_with_behaviour_and_with_nothing_else():
    first, again, changed = _versions(1, seed=1), _versions(1, seed=2), _versions(2, seed=1)
    assert first == again
    assert [name for name in CASES if first[name] == changed[name]] == []


@pytest.mark.parametrize(
    "source",
    [
        "from pk.helper import f\nstep = lambda x: f()",
        "import pk.helper\nstep = lambda x: pk.helper.f()",
        "def step(x):\n from pk import helper\n return helper.f()",
    ],
)
def test_it_follows_another_module_as_that_is_in_memory(project, source):
    project(mine=source, pk__helper="import mine\nN = 1\ndef f(): return N")
    step = importlib.import_module("mine").step
    first = user_code.resolve(step, "steps")
    project(pk__helper="N = 3\ndef f(): return -N")
    assert version(step) == first.version
    sys.modules["pk.helper"].N = 2
    second = user_code.resolve(step, "steps")
    assert second.version != first.version
    project.forget()
    for code, expected in (first, 1), (second, 2):
        with code.running() as function:
            assert function(None) == expected
    assert "pk.helper" not in sys.modules


@pytest.mark.parametrize("source", ["import lib\nstep = lambda x: lib", "def step(x): import lib"])
def test_it_follows_a_library_and_what_that_requires(project, tmp_path, source):
    def install(name, number, more=""):
        metadata = f"Name: {name}\nVersion: {number}\n{more}".encode()
        files = {f"{name}.py": b"", f"{name}-0.dist-info/top_level.txt": name.encode()}
        write(tmp_path / "site-packages", files | {f"{name}-0.dist-info/METADATA": metadata})

    sys.path.append(str(tmp_path / "site-packages"))
    install("lib", 1, "Requires-Dist: base>=1\n")
    install("base", 1)
    project(mine=source)
    try:
        step = importlib.import_module("mine").step
        code = user_code.resolve(step, "steps")
        code.check_worker()
        install("base", 2)
        assert code.libraries == ("base 1", "lib 1") and version(step) != code.version
        with pytest.raises(ValueError, match=r"its base is 2, and the steps \w+ was given with 1"):
            code.check_worker()
    finally:
        sys.modules.pop("lib", None)


def test_a_named_class_covers_what_its_constructor_reads(project):
    project(mine="class S:\n def __init__(self): open('words').close()\n def batch(self, x): ...")
    Path("words").write_text("a")
    code = user_code.resolve("mine:S", "steps")
    assert code.has_batch and type(code.load()).__name__ == "S"
    Path("words").write_text("b")
    assert version("mine:S") != code.version


def test_the_memory_of_a_tensor_counts_and_its_address_does_not():
    torch = pytest.importorskip("torch")
    models = [torch.nn.Linear(3, 2).to(torch.bfloat16) for _ in range(3)]
    models[1].load_state_dict(models[0].state_dict())
    first, same, other = map(version, models)
    assert first == same != other


_NOTEBOOK = """
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
def run(cell):
    result = shell.run_cell(cell, store_history=True)
    result.raise_error()
    return result.result

CELL = '''
import re
class Scorer:
    def __call__(self, text):
        return len(re.findall("a", text)) * WEIGHT
scorer = Scorer()
'''
RESOLVE = "user_code.resolve(lambda text: scorer(text), 'steps')"
run("from prep import user_code; WEIGHT = 1")
run(CELL)
first = run(RESOLVE)
assert first.load()("aa") == 2
run("# Moved down.\\n" + CELL)
assert run(RESOLVE) == first
run(RESOLVE + ".load(); WEIGHT = 5")
assert run("scorer('aa')") == 10, "Loading a copy has changed the notebook's own class."
second = run(RESOLVE)
assert second != first

import loky
with loky.ProcessPoolExecutor(1) as worker:
    assert list(worker.map(lambda code: code.load()("aa"), [first, second])) == [2, 10]
"""


def test_the_cells_of_a_notebook(tmp_path):
    pytest.importorskip("IPython")
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", _NOTEBOOK], env=environment, check=True)


def test_a_file_that_compiled_code_reads_on_import_counts(project):
    import pyarrow
    import pyarrow.parquet

    project(
        mine="""
        import logging, os, pyarrow.parquet
        BAD = pyarrow.parquet.read_table("bad.parquet")["domain"].to_pylist()
        HANDLER, NOTES = logging.FileHandler("log.txt"), os.path.join(".", "notes.txt")
        def step(document): ...
        """
    )

    def version(domain, log):
        pyarrow.parquet.write_table(pyarrow.table({"domain": [domain]}), "bad.parquet")
        write(Path(), {"log.txt": log, "notes.txt": log})
        return user_code.resolve("mine:step", "step").version

    assert version("a.org", b"1") == version("a.org", b"2") != version("b.org", b"2")
