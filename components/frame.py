"""The frame of a page: its title, a panel of controls, and a grid of cards."""

from typing import Any

from dash import html


def page_frame(
    title: str, lead: Any, *, results: Any, controls: Any = None, status: Any = None
) -> html.Div:
    """A whole page.

    Args:
        lead: One sentence that says what the page is for.
        results: Cards, laid out on twelve columns. Anything else takes a whole row.
        controls: Control groups for the panel at the side; None gives the results its width.
        status: Shown above the results: a job watcher's layout, say.
    """
    heading = html.Div([html.H1(title), html.P(lead)], className="page-heading")
    body: list[Any] = [html.Div([status, card_grid(results)], className="results")]
    if controls is not None:
        label: dict[str, Any] = {"aria-label": "Controls"}
        body.insert(0, html.Section(controls, className="controls", **label))
    return html.Div([heading, html.Div(body, className="page-body")], className="page")


def card_grid(cards: Any, **properties: Any) -> html.Div:
    """Twelve columns. Nest one, with an id, where a callback supplies the cards."""
    return html.Div(cards, className="card-grid", **properties)


def control_group(title: Any, *controls: Any) -> html.Div:
    return html.Div([html.H2(title), *controls], className="control-group")


def folded_group(title: Any, *controls: Any, open: bool = False) -> html.Details:
    """A group of controls that most users leave alone."""
    body = html.Div(list(controls), className="control-stack")
    return html.Details([html.Summary(title), body], open=open, className="control-group")


def control_row(*controls: Any) -> html.Div:
    """Controls side by side, in equal widths."""
    return html.Div(list(controls), className="control-row")


def action_bar(*buttons: Any) -> html.Div:
    """The panel's main buttons. Placed last, they stay in view while the panel scrolls."""
    return html.Div(list(buttons), className="action-bar")


def stat(label: Any, value: Any, detail: Any = None) -> html.Div:
    """One headline figure, for `stat_row`."""
    parts = [html.Div(label, className="stat-label"), html.Div(value, className="stat-value")]
    return html.Div([*parts, html.Div(detail, className="stat-detail")], className="stat")


def stat_row(stats: Any, **properties: Any) -> html.Div:
    return html.Div(stats, className="stat-row", **properties)
