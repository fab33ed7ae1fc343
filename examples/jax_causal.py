"""Trains a tiny causal language model with Grain and JAX. No document attends to another.

prep build examples/corpus --out out/causal --config causal --max_encoder_length 128
python examples/jax_causal.py out/causal
"""

import argparse
import itertools
from typing import Any

import grain
import jax
import jax.numpy as jnp
import optax

import prep

BATCH_SIZE = 16
WIDTH = 64
HEADS = 2

Arrays = dict[str, jax.Array]


def initial_weights(vocabulary_size: int, length: int) -> Arrays:
    shapes = {
        "tokens": (vocabulary_size, WIDTH),
        "positions": (length, WIDTH),
        "attention": (3, WIDTH, HEADS, WIDTH // HEADS),
        "up": (WIDTH, 2 * WIDTH),
        "down": (2 * WIDTH, WIDTH),
    }
    keys = jax.random.split(jax.random.key(0), len(shapes))
    return {
        name: 0.02 * jax.random.normal(key, shape)
        for key, (name, shape) in zip(keys, shapes.items(), strict=True)
    }


def loss_of(weights: Arrays, batch: Arrays) -> jax.Array:
    """One Transformer layer."""
    x = weights["tokens"][batch["input_ids"]] + weights["positions"][batch["position_ids"]]
    documents = batch["document_ids"]
    same_document = documents[:, None, :, None] == documents[:, None, None, :]
    query, key, value = jnp.einsum("blw,pwhd->pblhd", jax.nn.standardize(x), weights["attention"])
    attended = jax.nn.dot_product_attention(query, key, value, mask=same_document, is_causal=True)
    x += attended.reshape(x.shape)
    x += jax.nn.gelu(jax.nn.standardize(x) @ weights["up"]) @ weights["down"]
    logits = jax.nn.standardize(x) @ weights["tokens"].T
    each = optax.softmax_cross_entropy_with_integer_labels(logits, batch["target_ids"])
    return jnp.average(each, weights=batch["target_weights"])


def train(folder: str, steps: int) -> list[float]:
    source = prep.data_source(folder, boundaries=True)
    batches = grain.MapDataset.source(source).shuffle(seed=0).repeat().batch(BATCH_SIZE)
    manifest = prep.Manifest.read(folder)
    weights = initial_weights(manifest.tokenizer["size"], manifest.settings["max_encoder_length"])
    optimizer = optax.adamw(3e-3)
    state = optimizer.init(weights)

    @jax.jit
    def update(weights: Arrays, state: Any, batch: Arrays) -> tuple[Any, Any, jax.Array]:
        loss, gradients = jax.value_and_grad(loss_of)(weights, batch)
        changes, state = optimizer.update(gradients, state, weights)
        return optax.apply_updates(weights, changes), state, loss

    losses = []
    for step, batch in enumerate(itertools.islice(batches, steps)):
        weights, state, loss = update(weights, state, batch)
        losses.append(float(loss))
        if step % 20 == 0 or step == steps - 1:
            print(f"step {step}: loss {losses[-1]:.3f}")
    return losses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train a tiny causal language model.")
    parser.add_argument("folder", help="The --out of a build")
    parser.add_argument("--steps", type=int, default=200)
    arguments = parser.parse_args()
    train(arguments.folder, arguments.steps)
