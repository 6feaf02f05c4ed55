"""The one error that users are meant to see."""

from collections.abc import Iterable

_MOST_LISTED = 60


class InputError(ValueError):
    """A request that cannot be met. Its text is a whole sentence that names the cause."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    listed = ", ".join(names[:_MOST_LISTED])
    if len(names) > _MOST_LISTED:
        listed += f" and {len(names) - _MOST_LISTED:,} more"
    return InputError(f"There is no {kind} called '{name}'. Choose from: {listed}.")
