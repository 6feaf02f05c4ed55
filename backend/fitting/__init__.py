"""Fit a channel model to voltage-clamp recordings, and use the result."""
