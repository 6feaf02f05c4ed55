"""Lessons that go beyond the papers."""
