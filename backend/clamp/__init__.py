"""Channels under voltage clamp: their equations, time grids, kernels and simulation."""
