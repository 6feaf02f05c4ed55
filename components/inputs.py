"""Number boxes, menus and dialogs, as every page shows them."""

from collections.abc import Mapping
from typing import Any

from dash import html
from msgspec import Struct

from backend.tables.typed import is_blank, typed_number, typed_whole_number
from components import mantine
from components.help import with_help


def number_input(id: Any, label: Any, value: float | None, **properties: Any) -> mantine.Widget:
    """Read its value with backend.tables.typed.

    It is a text box, because Mantine's number box drops keys in silence: 1e-3 becomes 13.
    """
    shown = "" if value is None else str(value).removesuffix(".0")
    return mantine.TextInput(id=id, label=label, value=shown, autoComplete="off", **properties)


class NumberField(Struct, frozen=True):
    """A numeric setting: how to show its box, and how to read it.

    Attributes:
        help: A sentence, or a term of the glossary.
        empty: What an empty box stands for; None if it must be filled in.
    """

    label: str
    help: str | None = None
    empty: str | None = None
    whole: bool = False

    def box(self, id: Any, value: float | None, **properties: Any) -> mantine.Widget:
        label = with_help(self.label, self.help) if self.help else self.label
        return number_input(id, label, value, **({"placeholder": self.empty} | properties))

    def read(self, typed: object) -> Any:
        if self.empty and is_blank(typed):
            return None
        return (typed_whole_number if self.whole else typed_number)(typed, self.label)


SEED = NumberField("Seed", "Seed", whole=True)
# The numbers of backend.information.scores.Noise.
NOISE = {
    "sd": NumberField("Noise SD", "Of one sample, in the model's unit of current.", "model's own"),
    "rate_kHz": NumberField("Sampling (kHz)", "How often the rig samples the current."),
    "blank_ms": NumberField(
        "Blanking (ms)", "Dropped after each jump, for its artefact.", "model's own"
    ),
    "correlation_ms": NumberField(
        "Correlation (ms)", "The noise's time constant; 0 is independent noise."
    ),
}
LEAK_LABEL = "A leak is fitted too"
METHODS = {"precision": "Precision", "paper": "Paper"}


def options(labels: Mapping[str, str]) -> list[Any]:
    """A menu's entries, from the label of each value."""
    return [{"value": value, "label": label} for value, label in labels.items()]


def select(id: Any, label: Any, labels: Mapping[str, str], value: str | None) -> mantine.Widget:
    return mantine.Select(id=id, label=label, data=options(labels), value=value)


def dialog(id: str, title: str, body: list[Any], *, width: int = 520) -> mantine.Widget:
    return mantine.Modal(
        html.Div(body, className="control-stack"),
        id=id,
        title=html.Strong(title),
        size=width,
        closeButtonProps={"aria-label": "Close"},
    )


def dialog_buttons(*buttons: Any) -> mantine.Widget:
    return mantine.Group(list(buttons), justify="flex-end", gap=8)
