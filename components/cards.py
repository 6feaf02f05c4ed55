"""Cards: a figure or table with its title, a sentence on how to read it, and its downloads."""

from collections.abc import Sequence
from typing import Any

from dash import html

from components.figures import Figure, empty_figure
from components.graph import Graph


def card(
    title: Any,
    how_to_read: Any,
    *body: Any,
    span: int = 12,
    tools: Any = None,
    downloads: Sequence[str] = (),
    **properties: Any,
) -> html.Section:
    """A card `span` twelfths wide. `tools` are small controls, shown beside the title."""
    buttons = [_download_button(suffix) for suffix in downloads]
    heading = [
        html.H2(title),
        html.Div(tools, className="card-tools"),
        html.Div(buttons, className="card-downloads"),
    ]
    return html.Section(
        [
            html.Div(heading, className="card-heading"),
            html.P(how_to_read, className="how-to-read"),
            *body,
        ],
        className=f"card span-{span}",
        **properties,
    )


def figure_card(
    id: Any,
    title: Any,
    how_to_read: Any,
    *,
    figure: Figure | None = None,
    height: int = 280,
    span: int = 12,
    tools: Any = None,
    waiting: str = "Computing…",
) -> html.Section:
    """A graph that callbacks fill through `Output(id, "figure")`.

    To change its height too, give `Output(id, "style")` a `graph_height`.
    """
    graph = Graph(id, figure or empty_figure(waiting), graph_height(height))
    return card(title, how_to_read, graph, span=span, tools=tools, downloads=("csv", "svg", "png"))


def table_card(
    id: Any, title: Any, how_to_read: Any, *, table: Any = None, span: int = 12, tools: Any = None
) -> html.Section:
    """A `data_table` that callbacks supply through `Output(id, "children")`."""
    holder = html.Div(table, id=id, className="table-holder")
    return card(title, how_to_read, holder, span=span, tools=tools, downloads=("csv",))


def graph_height(pixels: int) -> dict[str, str]:
    return {"height": f"{pixels}px"}


def _download_button(suffix: str) -> html.Button:
    """assets/downloads.js answers the click, in the browser."""
    attributes: dict[str, Any] = {"data-download": suffix, "className": "quiet-button"}
    return html.Button(suffix.upper(), **attributes)
