"""The one error that users are meant to see."""

from collections.abc import Iterable


class InputError(ValueError):
    """A request that cannot be met. Its text is a whole sentence that names the cause."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    return InputError(f"There is no {kind} called '{name}'. Choose from: {', '.join(known)}.")
