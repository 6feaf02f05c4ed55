"""What both methods hand back, and their rule for cells that cannot be scored."""

from msgspec import Struct

from backend.errors import InputError
from backend.information.scores import Information, TimeCourse
from backend.models.channels import Channel
from backend.records import Array

_LEAST_USABLE = 0.8
WHY_UNUSABLE = "their current is not a finite number, or is too large beside the noise"


class Outcome(Struct, frozen=True):
    information: Information
    time_course: TimeCourse | None
    usable: Array  # whether each cell that was drawn has a part in it
    variance_explained: tuple[float, ...] | None = None


def require_enough(channel: Channel, usable: Array) -> None:
    """A few cells at the prior's edge may fail. If many do, the rest no longer stand for it."""
    if usable.mean() < _LEAST_USABLE:
        raise InputError(
            f"{1 - usable.mean():.0%} of the cells drawn for {channel.name} cannot be scored, "
            f"since {WHY_UNUSABLE}: narrow the prior, or check the model's rates and the noise."
        )
