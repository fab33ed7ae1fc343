"""Inputs in, documents out: `discovery` finds files, `units` divides them, `reader` reads."""
