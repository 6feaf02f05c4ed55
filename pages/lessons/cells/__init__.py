"""Lessons on Sarkar and Sobie (2010)."""
