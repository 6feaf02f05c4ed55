"""The line under the drawing: the chosen rig, and how much of each of its limits is used."""

import dash_mantine_components as dmc
from dash import html

from backend.protocols.protocol import Protocol
from backend.protocols.rigs import RIGS, check_rig
from backend.protocols.timeline import play
from pages.designer.state import ANY_RIG, RIG

LIMITS = "designer-limits"


def layout() -> html.Div:
    rigs = [{"value": name, "label": rig.label} for name, rig in RIGS.items()]
    select = dmc.Select(
        id=RIG,
        data=[{"value": ANY_RIG, "label": "Any rig"}, *rigs],
        value=ANY_RIG,
        allowDeselect=False,
        persistence=True,
        w=190,
        **{"aria-label": "Rig"},
    )
    return html.Div([select, html.Ul(id=LIMITS, className=LIMITS)], className="designer-rig")


def limits_used(protocol: Protocol, rig: str) -> list[html.Li]:
    unusual = [html.Li(sentence, className="unusual") for sentence in play(protocol).warnings]
    if rig not in RIGS:
        return unusual or [html.Li("Choose a rig to see its limits while you draw")]
    uses = check_rig(protocol, rig)
    return [
        html.Li(
            f"{'✕' if use.broken else '✓'} {use.label}: {use.text}", className=_state(use.broken)
        )
        for use in uses
    ] + unusual


def _state(is_broken: bool) -> str:
    return "broken" if is_broken else "met"
