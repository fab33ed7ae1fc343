"""`prep.load`: masked batches in tf.data, from a built dataset or straight from text."""
