"""The science that only the lessons need."""
