"""Whether the dataset in a folder is the one that a build would make."""

import dataclasses
import logging

from prep.config import Config
from prep.config.settings import settings_for
from prep.dataset import manifest as manifests
from prep.dataset.manifest import Manifest
from prep.dataset.reader import DatasetReader
from prep.engine import provenance
from prep.engine.provenance import Recipe
from prep.errors import UsageError
from prep.sources.discovery import DiscoverySettings, discover
from prep.tokenizers.base import Tokenizer

log = logging.getLogger("prep")


def require_same_recipe(
    folder: str, recipe: Recipe, config: Config, tokenizer: Tokenizer | None
) -> None:
    """Raises `UsageError` unless this command made the folder's manifest, in whatever release."""
    old = manifests.stored_in(folder)
    differences = "; ".join(recipe.differences(old))
    if differences and not _is_from_first_release(folder, recipe, config, tokenizer):
        raise UsageError(
            f"{folder} holds another dataset: {differences}. "
            "Use another folder, or set --overwrite to replace it."
        )
    if differences:
        log.warning(
            "%s was built by an earlier release, which read these inputs otherwise (%s). "
            "Set --overwrite to build it as this release would.",
            folder,
            differences,
        )
    if config.temperature != 1 and "max_repeats" not in old.settings:
        log.warning(
            "%s was built before max_repeats limited temperature, so a tiny language may have a "
            "large share. Check the shares, or set --overwrite to build it with the limit.",
            folder,
        )


def _is_from_first_release(
    folder: str, recipe: Recipe, config: Config, tokenizer: Tokenizer | None
) -> bool:
    """Whether that release made it with this very command."""
    old = manifests.stored_in(folder)
    if "input_format" in old.settings:  # Every later one stores it.
        return False
    corpus = discover(settings_for(DiscoverySettings, config), as_first_release=True)
    inputs = provenance.describe_inputs(corpus, config, progress=False)
    recipe = dataclasses.replace(recipe, inputs=inputs)
    # It may have chosen other special ids, and it added nothing to a model for `do_lower_case`.
    is_given = not old.tokenizer["trained"]
    if tokenizer and is_given and tokenizer.data.startswith(DatasetReader(folder).tokenizer.data):
        recipe = dataclasses.replace(recipe, tokenizer=old.tokenizer)
    return not any(recipe.differences(old))


def whole_dataset(folder: str) -> Manifest:
    """Its manifest, once every file has been read and matched."""
    dataset = DatasetReader(folder)
    dataset.require_complete(deep=True)
    log.info("%s is up to date.", folder)
    return dataset.manifest
