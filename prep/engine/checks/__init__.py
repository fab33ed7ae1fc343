"""What a build checks before it starts, once its inputs are read, and before it commits."""
