"""Sentences for the user: what went wrong, and what is worth knowing."""

from collections.abc import Iterable
from typing import Any

from dash import html

from backend.models.channel_parts import AmbiguousCurrent
from components.icons import icon

_CHOOSE_A_CURRENT = "Choose the recorded current, under Channel model, to go on."


def error_alert(error: Exception | str) -> html.Div:
    # Its own sentence lists every candidate, for the command line. A page has a menu of them.
    sentence = _CHOOSE_A_CURRENT if isinstance(error, AmbiguousCurrent) else str(error)
    return html.Div(
        [icon("alert"), html.Div(sentence)], className="alert alert-error", role="alert"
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
