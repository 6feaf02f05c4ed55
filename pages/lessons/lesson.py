"""What a lesson is made of. Each lesson's module defines one `LESSON`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

ROUTE = "/lessons"


class Control(Struct, frozen=True):
    """A setting with a few allowed values, so that a class asks for the same few results.

    Attributes:
        name: Of the argument that the lesson's functions take, and of the setting in the address.
        options: Each value's label.
        is_slider: Whether the values, evenly spaced numbers, lie along a track.
    """

    name: str
    label: str
    options: Mapping[Any, str]
    default: Any
    is_slider: bool = False

    def read(self, given: object) -> Any:
        """The value that an address or a browser means; the default if it is not allowed."""
        return next((value for value in self.options if str(value) == str(given)), self.default)


def choice(name: str, label: str, options: Iterable[Any], default: Any = None) -> Control:
    """`options` are values, or values with their labels. The first is the usual default."""
    labels = options if isinstance(options, Mapping) else {one: _label(one) for one in options}
    return Control(name, label, labels, next(iter(labels)) if default is None else default)


def slider(name: str, label: str, values: range, default: int, unit: str = "") -> Control:
    labels = {value: f"{value}{unit}".replace("-", "−") for value in values}
    return Control(name, label, labels, default, is_slider=True)


def _label(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)


class Card(Struct, frozen=True, eq=False):
    """The place of one figure or, with no height, of one table.

    Attributes:
        least_width: In pixels, for a figure too crowded for a phone, where it then scrolls.
    """

    title: str
    how_to_read: str
    height: int | None = None
    span: int = 12
    least_width: int = 0


class Lesson(Struct, frozen=True, kw_only=True):
    """A lesson's words and its drawing.

    Attributes:
        slug: The end of its address.
        source: The figure or table that it rebuilds.
        summary: Its line in the index.
        text: Paragraphs that explain the idea.
        published: How our result compares with the paper's, and why it differs.
        draw: Takes a `View`, and each control's value by name.
        page: The full page that does the same work.
        link: Takes each control's value by name, and gives the address in that page.
        exercise: Makes cards of the lesson's own, which stand before the others.
        draws_progress: Whether to draw a job's results so far, and not only its last.
    """

    slug: str
    title: str
    source: str
    summary: str
    text: Sequence[str]
    published: str = ""
    question: str
    answer: str
    controls: Sequence[Control]
    cards: Sequence[Card]
    draw: Callable[..., None]
    page: str
    link: Callable[..., str]
    exercise: Callable[[], list[Any]] = list
    draws_progress: bool = False

    @property
    def path(self) -> str:
        return f"{ROUTE}/{self.slug}"

    def settings(self, given: Mapping[str, object]) -> dict[str, Any]:
        return {control.name: control.read(given.get(control.name)) for control in self.controls}
