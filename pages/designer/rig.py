"""The line under the drawing: the chosen rig, and how much of each of its limits is used."""

from dash import html

from backend.protocols.protocol import Protocol
from backend.protocols.rigs import RIGS, check_rig
from backend.protocols.timeline import play
from components import mantine
from components.inputs import options
from pages.designer.state import ANY_RIG, RIG

LIMITS = "designer-limits"


def layout() -> html.Div:
    rigs = {ANY_RIG: "Any rig"} | {name: rig.label for name, rig in RIGS.items()}
    menu = mantine.Select(
        id=RIG,
        data=options(rigs),
        value=ANY_RIG,
        persistence=True,
        w=190,
        **{"aria-label": "Rig"},
    )
    return html.Div([menu, html.Ul(id=LIMITS, className=LIMITS)], className="designer-rig")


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
