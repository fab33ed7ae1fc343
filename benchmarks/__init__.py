"""Speed and memory figures. `docs/benchmarks.md` has the commands and the results."""
