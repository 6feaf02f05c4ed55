"""Sentences for the user: what went wrong, and what is worth knowing."""

from collections.abc import Iterable
from typing import Any

from dash import html

from components.icons import icon


def error_alert(error: Exception | str) -> html.Div:
    return html.Div(
        [icon("alert"), html.Div(str(error))], className="alert alert-error", role="alert"
    )


def warning(sentence: Any) -> html.Div:
    return html.Div(
        [icon("alert"), html.Div(sentence)], className="alert alert-warning", role="status"
    )


def notice(sentence: Any) -> html.Div:
    return html.Div([icon("info"), html.Div(sentence)], className="alert", role="status")


def notices(sentences: Iterable[str]) -> html.Div | None:
    """One notice for all the sentences, each said once; nothing if there are none."""
    lines = [html.P(sentence) for sentence in dict.fromkeys(sentences)]
    return notice(lines) if lines else None
