"""The one error that users are meant to see, and the look-up of a name that they typed."""

from collections.abc import Iterable, Sequence

_MOST_LISTED = 60


class InputError(ValueError):
    """A request that cannot be met. Its text is a whole sentence that names the cause."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    listed = ", ".join(names[:_MOST_LISTED])
    if len(names) > _MOST_LISTED:
        listed += f" and {len(names) - _MOST_LISTED:,} more"
    return InputError(f"There is no {kind} called '{name}'. Choose from: {listed}.")


def position(kind: str, name: str, known: Sequence[str]) -> int:
    """Where a name stands. Letter case matters only between names that differ in nothing else."""
    if name in known:
        return known.index(name)
    alike = [index for index, other in enumerate(known) if other.casefold() == name.casefold()]
    if len(alike) != 1:
        raise unknown_name(kind, name, known)
    return alike[0]
