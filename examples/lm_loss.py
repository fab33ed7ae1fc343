"""A step that adds the field `lm_loss`: a small language model's loss, in nats for each token.

Fluent English has a low loss, and shuffled words or lists of keywords have a high one. Very
repetitive text has the lowest of all, so a filter wants a limit on both sides. Only the start of
each document is scored. It needs `torch` and `transformers`.

python examples/lm_loss.py examples/corpus --out out/scored
prep build examples/corpus --out out/fluent \
  --steps examples.lm_loss:LanguageModelLoss --steps 'where: lm_loss > 2 and lm_loss < 6'
"""

import argparse
import functools
from collections.abc import Sequence
from typing import Any

import prep

MODEL = "distilbert/distilgpt2"
# A build notices a change to this file, but not a new commit on the Hub.
REVISION = "2290a62682d06624634c1f46a6ad5be0f47f38aa"
MAX_TOKENS = 256
MAX_CHARACTERS = 16 * MAX_TOKENS  # Saves tokenising all of a long document.
BATCH_SIZE = 4  # The logits take 200 kB for each token.


@functools.cache
def load_model() -> tuple[Any, Any]:
    """Returns the tokenizer and the model. Each worker loads them once, when it first scores."""
    import torch
    import transformers

    torch.set_num_threads(1)  # A build already has a worker for each core.
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, revision=REVISION)
    return tokenizer, model.eval()


def encode(text: str) -> list[int]:
    """Returns the first ids of a text, after a marker from which to predict the very first."""
    tokenizer, _ = load_model()
    ids = tokenizer.encode(text[:MAX_CHARACTERS], truncation=True, max_length=MAX_TOKENS)
    return [tokenizer.bos_token_id, *ids]


def mean_losses(rows: Sequence[list[int]]) -> list[float]:
    """Returns the loss of each row. Padding comes last, so no real token attends to it."""
    import torch

    _, model = load_model()
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
    with torch.inference_mode():
        logits = model(ids, use_cache=False).logits
        return [
            torch.nn.functional.cross_entropy(
                predicted[: len(row) - 1], torch.tensor(row[1:])
            ).item()
            for predicted, row in zip(logits, rows, strict=True)
        ]


class LanguageModelLoss:
    """The step. Documents of like length go through the model together, to save padding."""

    memory_bytes = 900 << 20  # For each worker. A build starts only as many as fit.

    def batch(self, documents: Sequence[Any]) -> list[prep.Edit]:
        rows = [encode(document.text) for document in documents]
        by_length = sorted(range(len(rows)), key=lambda place: len(rows[place]))
        losses: dict[int, float] = {}
        for start in range(0, len(rows), BATCH_SIZE):
            places = by_length[start : start + BATCH_SIZE]
            losses.update(zip(places, mean_losses([rows[place] for place in places]), strict=True))
        return [prep.Edit(fields={"lm_loss": losses[place]}) for place in range(len(rows))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Export documents with a language model's loss.")
    parser.add_argument("inputs", nargs="+", help="Files, folders or globs")
    parser.add_argument("--out", required=True, help="The folder for the documents")
    config = prep.Config(
        format="documents", steps=[LanguageModelLoss()], **vars(parser.parse_args())
    )
    manifest = prep.build(config)
    print(f"Scored {manifest.counts.documents} documents into {config.out}.")
