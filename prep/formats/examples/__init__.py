"""Serialised `tf.train.Example`s, which TFRecord and ArrayRecord shards both hold."""
