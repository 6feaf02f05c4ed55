"""What both methods hand back, and their rule for cells that cannot be simulated."""

from msgspec import Struct

from backend.errors import InputError
from backend.information.scores import Information, TimeCourse
from backend.models.channels import Channel
from backend.records import Array

_LEAST_USABLE = 0.8


class Outcome(Struct, frozen=True):
    information: Information
    time_course: TimeCourse | None
    drawn: int
    used: int
    variance_explained: tuple[float, ...] | None = None


def usable_cells(channel: Channel, is_finite: Array) -> Array:
    """A few cells at the prior's edge may fail. If many do, the rest no longer stand for it."""
    if is_finite.mean() < _LEAST_USABLE:
        raise InputError(
            f"{1 - is_finite.mean():.0%} of the cells drawn for {channel.name} give a current that "
            "is not a finite number: narrow the prior, or check the model's rates."
        )
    return is_finite
