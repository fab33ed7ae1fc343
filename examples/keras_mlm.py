"""Trains a tiny masked language model from `prep.load`, under `tf.distribute`.

prep build examples/corpus --out out/tokens --format tokens --max_encoder_length 128
python examples/keras_mlm.py out/tokens
"""

import argparse

import keras
import tensorflow as tf

import prep

BATCH_SIZE = 16
WIDTH = 64


def encoder(vocabulary_size: int, length: int) -> keras.Model:
    """One Transformer layer. It gives logits at the predicted positions only."""
    layers = keras.layers
    ids = keras.Input([length], dtype="int32")
    is_real = keras.Input([length], dtype="int32")
    positions = keras.Input([None], dtype="int32")
    places = keras.ops.cumsum(is_real, axis=1)
    x = layers.Embedding(vocabulary_size, WIDTH)(ids) + layers.Embedding(length + 1, WIDTH)(places)
    visible = keras.ops.cast(keras.ops.expand_dims(is_real, 1), "bool")
    attended = layers.MultiHeadAttention(2, WIDTH // 2)(x, x, attention_mask=visible)
    x = layers.LayerNormalization()(x + attended)
    x = layers.LayerNormalization()(x + layers.Dense(WIDTH)(layers.Dense(2 * WIDTH, "gelu")(x)))
    predicted = keras.ops.take_along_axis(x, keras.ops.expand_dims(positions, 2), axis=1)
    return keras.Model([ids, is_real, positions], layers.Dense(vocabulary_size)(predicted))


def train(folder: str, steps: int) -> list[float]:
    manifest = prep.Manifest.read(folder)
    strategy = tf.distribute.MirroredStrategy()
    batches = strategy.distribute_datasets_from_function(
        lambda context: prep.load(folder, batch_size=BATCH_SIZE, input_context=context)
    )
    with strategy.scope():
        model = encoder(manifest.tokenizer["size"], manifest.settings["max_encoder_length"])
        optimizer = keras.optimizers.Adam(3e-3)
        optimizer.build(model.trainable_variables)

    def replica_step(batch: dict[str, tf.Tensor]) -> tf.Tensor:
        weights = batch["masked_lm_weights"]
        with tf.GradientTape() as tape:
            logits = model([batch["input_ids"], batch["input_mask"], batch["masked_lm_positions"]])
            each = tf.nn.sparse_softmax_cross_entropy_with_logits(batch["masked_lm_ids"], logits)
            loss = tf.reduce_sum(each * weights) / tf.reduce_sum(weights)
            loss /= strategy.num_replicas_in_sync
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
        return loss

    @tf.function
    def step(batch: dict[str, tf.Tensor]) -> tf.Tensor:
        return strategy.reduce("SUM", strategy.run(replica_step, args=(batch,)), axis=None)

    losses = []
    for number, batch in zip(range(steps), batches, strict=False):
        losses.append(float(step(batch)))
        if number % 10 == 0 or number == steps - 1:
            print(f"step {number}: loss {losses[-1]:.3f}")
    return losses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train a tiny masked language model.")
    parser.add_argument("folder", help="The --out of a build")
    parser.add_argument("--steps", type=int, default=100)
    arguments = parser.parse_args()
    train(arguments.folder, arguments.steps)
