"""No modules of `prep` import each other in a circle, even for types or within a function.

import-linter cannot check this: its layers need imports for types to be left out, and that setting
holds for all contracts.
"""

import ast
import importlib.util
from pathlib import Path

import prep


def imported_modules(path, package, modules):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{origin}.{alias.name}"
                yield submodule if submodule in modules else origin


def import_graph(root):
    """For each module under `root`, the others there that it imports."""
    files = {}
    for path in root.rglob("*.py"):
        package = ".".join(path.parent.relative_to(root.parent).parts)
        files[package if path.stem == "__init__" else f"{package}.{path.stem}"] = path, package
    return {
        module: set(imported_modules(path, package, files)) & files.keys() - {module}
        for module, (path, package) in files.items()
    }


def reachable(graph, start):
    seen, pending = set(), [start]
    while pending:
        new = graph[pending.pop()] - seen
        seen |= new
        pending += new
    return seen


def circles(root):
    """Each largest set of modules that all reach one another."""
    graph = import_graph(root)
    reached = {module: reachable(graph, module) for module in graph}
    return {
        tuple(sorted(other for other in reached[module] if module in reached[other]))
        for module in graph
        if module in reached[module]
    }


def test_no_modules_import_each_other_in_a_circle():
    assert not circles(Path(prep.__file__).parent)


def test_late_imports_and_imports_for_types_count(tmp_path):
    (root := tmp_path / "top").mkdir()
    (root / "a.py").write_text("def late():\n    from top import b")
    (root / "b.py").write_text("if TYPE_CHECKING:\n    from .c import Name")
    (root / "c.py").write_text("import os, top.a")
    (root / "d.py").write_text("from top import a")
    assert circles(root) == {("top.a", "top.b", "top.c")}
