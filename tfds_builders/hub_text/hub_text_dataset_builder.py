"""`tfds build hub_text --imports tfds_builders --config '{"name": ..., "inputs": [...]}'`."""

import dataclasses

import prep
from tfds_builders import base


class HubText(base.TextBuilder):
    """Pretraining records from datasets on the Hugging Face Hub."""

    BUILDER_CONFIGS = base.built_in_configs()[:1]  # TFDS takes a JSON config only if there is one.

    def _inputs(self, sources: list[prep.Source], manual_dir: str | None) -> list[prep.Source]:
        if not sources:
            raise prep.UsageError(
                "Name a dataset, as in "
                """--config '{"name": "stories", "inputs": ["hf://datasets/ORG/NAME"]}'."""
            )
        return [_on_the_hub(source) for source in sources]


def _on_the_hub(source: prep.Source) -> prep.Source:
    """Expands a source's path from ORG/NAME to hf://datasets/ORG/NAME."""
    if "://" in source.path:
        return source
    return dataclasses.replace(source, path=f"hf://datasets/{source.path}")
