"""Whether the dataset in a folder is the one that a build would make."""

import logging

from prep.config import Config
from prep.config.settings import settings_for, stored_settings, tokenizers_of
from prep.dataset import manifest as manifests
from prep.dataset.manifest import Manifest
from prep.dataset.reader import DatasetReader
from prep.engine import provenance
from prep.engine.provenance import Recipe
from prep.errors import PrepError, UsageError
from prep.sources.discovery import DiscoverySettings, discover
from prep.tokenizers import loading

log = logging.getLogger("prep")


def require_same_recipe(folder: str, recipe: Recipe, config: Config) -> None:
    """Raises `UsageError` unless this command made the folder's manifest, in whatever release."""
    old = manifests.stored_in(folder)
    differences = "; ".join(recipe.differences(old))
    if differences and not is_from_first_release(folder, config, differences):
        raise UsageError(
            f"{folder} holds another dataset: {differences}. "
            "Use another folder, or set --overwrite to replace it."
        )
    if config.temperature != 1 and "max_repeats" not in old.settings:
        log.warning(
            "%s was built before max_repeats limited temperature, so a tiny language may have a "
            "large share. Check the shares, or set --overwrite to build it with the limit.",
            folder,
        )


def is_from_first_release(folder: str, config: Config, objection: str) -> bool:
    """Whether that release made a dataset here with this very command. If so, it warns.

    Args:
      folder: Need not exist.
      config: The command.
      objection: Why this release would not make that dataset.
    """
    try:
        old = manifests.stored_in(folder)
        could_be = "input_format" not in old.settings and not config.exclude
        is_same = could_be and _fits(DatasetReader(folder), config)
    except (PrepError, OSError):
        return False
    if is_same:
        log.warning(
            "%s was built by an earlier release, from these very inputs. This one reads or "
            "compares them otherwise (%s). "
            "Set --overwrite to build it as this release would.",
            folder,
            objection.rstrip("."),
        )
    return is_same


def _fits(old: DatasetReader, config: Config) -> bool:
    described = old.manifest.tokenizer
    given = [loading.load(name).data for name in tokenizers_of(config)]
    # It may have chosen other special ids, and it added nothing to a model for `do_lower_case`.
    if bool(given) == described["trained"] or not all(
        own.startswith(old.tokenizer.data) for own in given
    ):
        return False
    corpus = discover(settings_for(DiscoverySettings, config), as_first_release=True)
    inputs = provenance.describe_inputs(corpus, config, progress=False)
    return not any(Recipe(stored_settings(config), inputs, described).differences(old.manifest))


def whole_dataset(folder: str) -> Manifest:
    """Its manifest, once every file has been read and matched."""
    dataset = DatasetReader(folder)
    dataset.require_complete(deep=True)
    log.info("%s is up to date.", folder)
    return dataset.manifest
