"""Parses the YAML of a config file or of a flag. Import it late: the library is slow to load."""

from typing import Any

import yaml

from prep.errors import UsageError
from prep.options.declaration import normal_name

_MAX_DEPTH = 20


class _Loader(yaml.SafeLoader):
    """A loader that refuses a repeated key in any spelling, and reads all but null as text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if (name := normal_name(key.value)) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


# Each option parses its own value. YAML's guesses would make False of Norwegian, `no`.
_Loader.yaml_implicit_resolvers = {
    first: [(tag, regex) for tag, regex in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def parse(text: str | bytes) -> Any:
    """Parses YAML, or raises a `UsageError` that names the line at fault."""
    try:
        _check_depth(text)
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        where = f"line {mark.line + 1}: " if mark else ""
        hint = "Indent with spaces, not tabs." if "\\t" in problem else "Correct the YAML."
        raise UsageError(f"{where}{problem}. {hint}") from None


def _check_depth(text: str | bytes) -> None:
    """Refuses deep nesting before the loader, which recurses, can meet it."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > _MAX_DEPTH:
            raise UsageError(f"it is nested deeper than the limit of {_MAX_DEPTH} levels.")
