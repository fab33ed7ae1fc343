"""What trainers read: `prep.load` for tf.data, and `prep.data_source` for random access."""
