"""How a request names a model. An upload travels as its text, so workers need no shared disk."""

from typing import TypeAlias

from backend.records import Record


class ModelSource(Record, frozen=True):
    """A bundled model's name, or an uploaded file's name with its text."""

    name: str
    text: str | None = None


class LogNormal(Record, frozen=True, tag="lognormal"):
    """A prior whose logarithm is normal, with this SD."""

    median: float
    sd: float


class Uniform(Record, frozen=True, tag="uniform"):
    """A prior that is flat between two bounds."""

    low: float
    high: float


Distribution: TypeAlias = LogNormal | Uniform


class ChannelChoice(Record, frozen=True):
    """A channel model, with the user's changes to what is found in it.

    Attributes:
        current: The variable that is recorded.
        vary: The constants that count as parameters.
        values: New values of constants.
        prior: Distributions that replace the model's own, by parameter.
    """

    source: ModelSource = ModelSource("herg")
    current: str | None = None
    vary: tuple[str, ...] | None = None
    values: dict[str, float] = {}
    prior: dict[str, Distribution] = {}
