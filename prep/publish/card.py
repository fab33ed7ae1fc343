"""The README of a dataset on the Hub."""

import yaml

from prep.dataset import companions
from prep.dataset.manifest import Manifest, stored_record_format
from prep.records import names

NAME = "README.md"
FILES_PER_FOLDER = 3000  # Of a split. The Hub takes at most 10,000 in all.
CREDIT = "Made with pretrain-prep."  # It also tells our card from anyone else's.


def card(manifest: Manifest, repo: str, folder: str) -> str:
    counts, tokenizer = manifest.counts, manifest.tokenizer
    record_format = stored_record_format(manifest)
    globs = {
        split: f"{folder}/{split}-*/*" if len(shards) > FILES_PER_FOLDER else f"{folder}/{split}-*"
        for split, shards in manifest.splits.items()
    }
    if record_format.holds_documents:
        return _of_documents(manifest, repo, globs)
    header = {
        "task_categories": ["text-generation" if record_format.is_causal else "fill-mask"],
        "tags": ["pretrain-prep"],
        **companions.datasets_config(globs),
    }
    table = ["| Split | Records | Tokens |", "|---|---:|---:|"]
    for split in manifest.splits:
        table.append(f"| {split} | {counts.records[split]:,} | {counts.tokens[split]:,} |")
    columns = ", ".join(f"`{name}`" for name in record_format.features)
    paragraphs = [
        f"---\n{yaml.safe_dump(header, sort_keys=False)}---",
        f"# {repo}",
        f"Records for a {'causal' if record_format.is_causal else 'masked'} language model, in "
        f"the `{record_format.name}` format, at a length of "
        f"{record_format.length} tokens, from {counts.documents:,} documents. {CREDIT}",
        "\n".join(table),
        f"Columns: {columns}.",
        f"The vocabulary is `{tokenizer['file']}` ({tokenizer['size']:,} pieces). "
        f"`{names.MANIFEST}` has its special ids and its settings.",
    ]
    paragraphs.append(f'```python\ndatasets.load_dataset("{repo}")\n```')
    return "\n\n".join(paragraphs) + "\n"


def _of_documents(manifest: Manifest, repo: str, globs: dict[str, str]) -> str:
    header = {
        "tags": ["pretrain-prep"],
        **companions.datasets_config(globs),
        **companions.declared_features(manifest),
    }
    table = ["| Split | Documents |", "|---|---:|"]
    table += [f"| {split} | {manifest.counts.records[split]:,} |" for split in manifest.splits]
    paragraphs = [
        f"---\n{yaml.safe_dump(header, sort_keys=False)}---",
        f"# {repo}",
        f"Whole documents, each with its `text`, `id` and `source`, and any other fields. {CREDIT}",
        "\n".join(table),
        f'```python\ndatasets.load_dataset("{repo}")\n```',
    ]
    return "\n\n".join(paragraphs) + "\n"
