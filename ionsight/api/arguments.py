"""Arguments that several verbs accept in more than one form."""

from collections.abc import Sequence


def name_tuple(names: Sequence[str]) -> tuple[str, ...]:
    """One name is a list of one, and not a sequence of letters."""
    return (names,) if isinstance(names, str) else tuple(names)
