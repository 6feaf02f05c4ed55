"""Speed and memory targets. `python -m benchmarks [SUITE...]` runs them."""
