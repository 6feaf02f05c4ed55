"""Lessons on Jennings et al. (2024)."""
