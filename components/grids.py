"""A compact grid of values that the user types over."""

from collections.abc import Sequence
from typing import Any

import dash_ag_grid as dag

ROW_PIXELS = 26


def editable_grid(
    id: str,
    columns: Sequence[dict[str, Any]],
    rows: Sequence[dict[str, Any]] = (),
    *,
    height: int | str,
) -> dag.AgGrid:
    """Cells hold text, which the page reads and words its own refusal of."""
    column = {"editable": True, "flex": 1, "cellDataType": False, "minWidth": 40}
    return dag.AgGrid(
        id=id,
        columnDefs=list(columns),
        rowData=list(rows),
        defaultColDef=column | {"sortable": False, "resizable": False, "suppressMovable": True},
        dashGridOptions={
            "rowHeight": ROW_PIXELS,
            "headerHeight": ROW_PIXELS + 2,
            "singleClickEdit": True,
            "stopEditingWhenCellsLoseFocus": True,
            "enterNavigatesVerticallyAfterEdit": True,
            "suppressScrollOnNewData": True,
            "suppressNoRowsOverlay": True,
            "animateRows": False,
            "enableBrowserTooltips": True,
        },
        className="editable-grid",
        style={"height": height},
    )
