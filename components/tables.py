"""A sortable table. It travels as one JSON attribute and assets/tables.js draws it.

A Dash component for each cell would take the browser far longer.
"""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral
from typing import Any

import msgspec
from dash import html

from backend.records import to_json


class Column(msgspec.Struct, omit_defaults=True):
    title: str
    help: str | None = None


class Cell(msgspec.Struct, omit_defaults=True):
    """A value, which sorts and downloads in full, and how to show it.

    Attributes:
        value: None sorts last.
        error: The value's standard error; it gets its own column in the CSV.
        detail: Small print after the text.
        shade: From 0 to 1, the strength of the cell's tint.
        best: Marks the winner of a column.
        swatch: The colour of the row's series in the figures.
        help: Shown on hover.
        href: A page of this site.
    """

    value: float | str | None
    text: str
    error: float | None = None
    detail: str | None = None
    shade: float | None = None
    best: bool = False
    swatch: str | None = None
    help: str | None = None
    href: str | None = None


def data_table(
    columns: Sequence[Column | str],
    rows: Sequence[Sequence[Cell | str | float | None]],
    *,
    label: str,
    max_height: int | None = None,
) -> html.Div:
    """A table whose first column names the rows. `label` names it for screen readers."""
    content = {
        "label": label,
        "columns": [Column(column) if isinstance(column, str) else column for column in columns],
        "rows": [[_as_cell(entry) for entry in row] for row in rows],
    }
    attributes: dict[str, Any] = {"data-table": to_json(content).decode(), "aria-label": label}
    return html.Div(
        className="data-table",
        style={"maxHeight": max_height},
        role="group",
        tabIndex=0,  # it may scroll
        **attributes,
    )


def format_number(value: float | None, digits: int = 3) -> str:
    """To `digits` significant figures, with a true minus sign; a dash if there is no number."""
    if value is None or not math.isfinite(value):
        return "–"
    if isinstance(value, Integral) or value == 0 or 10**digits - 0.5 <= abs(value) < 1e7:
        text = f"{value + 0:,.0f}"
    elif 1e-3 <= abs(value) < 1e7:
        text = f"{value:#.{digits}g}".rstrip(".")
    else:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        text = f"{mantissa}e{int(exponent)}"
    return text.replace("-", "−")


def format_percent(fraction: float | None, digits: int = 2) -> str:
    return "–" if fraction is None else f"{format_number(100.0 * fraction, digits)}%"


def format_unit(unit: str) -> str:
    """Model files write the prefix micro as u."""
    return re.sub(r"\bu(?=(?:[AFLMSVms]|mol)\b)", "µ", unit)


def format_error(error: float, beside: str) -> str:
    """A standard error to the last digit of the number `beside` it, and never rounded to zero."""
    shown = Decimal(beside.replace("−", "-").replace(",", "").removesuffix("%"))
    last_digit = 10.0 ** int(shown.as_tuple().exponent)
    mantissa, is_scientific, exponent = beside.removesuffix("%").partition("e")
    scale = 10.0 ** shown.adjusted() if is_scientific else 1.0
    decimals = len(mantissa.partition(".")[2])
    return f"±{max(error, last_digit) / scale:,.{decimals}f}{is_scientific}{exponent}"


def _as_cell(entry: Cell | str | float | None) -> Cell:
    if isinstance(entry, Cell):
        return entry
    return Cell(entry, entry if isinstance(entry, str) else format_number(entry))
