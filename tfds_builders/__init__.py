"""TFDS builders on the engine of `prep`. Importing this package registers them."""

from tfds_builders.hub_text.hub_text_dataset_builder import HubText
from tfds_builders.local_text.local_text_dataset_builder import LocalText

__all__ = ["HubText", "LocalText"]
