"""A dataset card: the YAML at the top of a repository's README, and its configs."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from prep.display import listed
from prep.errors import DataError, UsageError
from prep.inputs.layouts.selection import MAX_LISTED_NAMES, select

NAME = "README.md"

_HEADER = re.compile(r"\s*---[ \t]*\r?\n(.*?)\r?\n---", re.DOTALL)
# Notes and web sites start their files with YAML too, but not with these keys.
_DATASET_KEY = re.compile(
    "^(configs|dataset_info|task_categories|size_categories|pretty_name|annotations_creators):",
    re.MULTILINE,
)
_DOCUMENTS_BY_SAMPLE = {"paragraph": "blank_line", "document": "file"}


@dataclasses.dataclass(frozen=True)
class HubConfig:
    """An entry under `configs` in a dataset's card.

    Attributes:
      documents: What ends a document in plain text, from the card's `sample_by`.
      is_named_folder: Whether the user named its folder. Files in no split are then training text.
    """

    name: str = "default"
    data_dir: str = ""
    data_files: Any = None
    default: bool = False
    documents: str = "line"
    is_named_folder: bool = False


def _header(readme: bytes) -> str:
    match = _HEADER.match(readme.decode("utf-8-sig", "replace"))
    return match[1] if match else ""


def is_card(readme: bytes) -> bool:
    """Returns whether a README starts with the YAML of a dataset card."""
    return bool(_DATASET_KEY.search(_header(readme)))


def chosen_configs(readme: bytes, wanted: str | None, subject: str) -> list[HubConfig]:
    """Returns the configs of a card that `hub_config` chooses, or else the default one."""
    import yaml

    try:
        card = yaml.load(_header(readme), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError:
        raise DataError(
            f"{subject}: the YAML in its {NAME} is not valid. Name the files instead, as in "
            f"{subject}/data/*.parquet."
        ) from None
    return choose(_declared_configs(card if isinstance(card, dict) else {}), wanted, subject)


def choose(configs: list[HubConfig], wanted: str | None, subject: str) -> list[HubConfig]:
    """Returns the configs that match `wanted`, or else the default one."""
    by_name = {config.name: config for config in configs}
    if wanted:
        return [by_name[name] for name in select("hub_config", wanted, list(by_name), subject)]
    for config in by_name.values():
        if len(by_name) == 1 or config.default or config.name == "default":
            return [config]
    raise UsageError(
        f"{subject} has several configs and no default. "
        f"Set --hub_config to one or more of: {listed(by_name, MAX_LISTED_NAMES)}."
    )


def _declared_configs(card: Mapping[str, Any]) -> list[HubConfig]:
    """Returns the configs that a card declares, or a default one if it declares none."""
    entries = card.get("configs")
    declared = [
        HubConfig(
            name=str(entry.get("config_name", "default")),
            data_dir=str(entry.get("data_dir") or ""),
            data_files=entry.get("data_files"),
            default=bool(entry.get("default")),
            documents=_DOCUMENTS_BY_SAMPLE.get(str(entry.get("sample_by")), "line"),
        )
        for entry in (entries if isinstance(entries, list) else [])
        if isinstance(entry, dict)
    ]
    return declared or [HubConfig()]
