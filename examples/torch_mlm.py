"""Trains a tiny masked language model with `transformers` and PyTorch.

prep build examples/corpus --out out/tokens --format tokens --max_encoder_length 128
python examples/torch_mlm.py out/tokens
"""

import argparse
import itertools
from collections.abc import Iterator
from typing import Any

import torch
import transformers

import prep

BATCH_SIZE = 16
WIDTH = 64


def batches(folder: str) -> Iterator[dict[str, Any]]:
    source: Any = prep.data_source(folder, for_transformers=True)
    loader = torch.utils.data.DataLoader(source, BATCH_SIZE, shuffle=True, num_workers=1)
    for epoch in itertools.count():
        source.set_epoch(epoch)
        yield from loader


def train(folder: str, steps: int) -> list[float]:
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        max_position_embeddings=tokenizer.model_max_length,
        hidden_size=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=1,
        num_attention_heads=2,
    )
    model = transformers.BertForMaskedLM(config)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    losses = []
    for step, batch in enumerate(itertools.islice(batches(folder), steps)):
        loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if step % 20 == 0 or step == steps - 1:
            print(f"step {step}: loss {losses[-1]:.3f}")
    return losses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train a tiny masked language model.")
    parser.add_argument("folder", help="The --out of a build")
    parser.add_argument("--steps", type=int, default=200)
    arguments = parser.parse_args()
    train(arguments.folder, arguments.steps)
