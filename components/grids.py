"""A compact grid of values that the user types over. assets/tables.js draws it.

Its rows travel as JSON text in the property ROWS, which changes when an edit is finished.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from dash import html

ROWS = "data-rows"
Row: TypeAlias = dict[str, Any]


class Headings(NamedTuple):
    """`boxes` titles each field that is typed in. A row's "label" heads it, with its "tip"."""

    rows: str
    boxes: dict[str, str]


def editable_grid(
    id: str, headings: Headings, rows: Sequence[Row] = (), *, max_height: int | str
) -> html.Div:
    """Cells hold text, which the page reads and words its own refusal of."""
    attributes: dict[str, Any] = {ROWS: grid_text(rows), "data-headings": json.dumps(headings)}
    return html.Div(id=id, className="editable-grid", style={"maxHeight": max_height}, **attributes)


def grid_text(rows: Sequence[Row]) -> str:
    return json.dumps(list(rows))


def grid_rows(text: str) -> list[Row]:
    return json.loads(text)
