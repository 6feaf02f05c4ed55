"""Whole cells: their models, the experiments done on them, and populations of them."""
