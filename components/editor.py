"""The protocol editor. It runs in the browser (assets/editor/) and talks through stores."""

import secrets
from collections.abc import Iterable
from typing import Any

import numpy as np
from dash import Input, Output, State, clientside_callback, dcc, html, set_props
from dash.exceptions import PreventUpdate
from msgspec.structs import replace

from backend import limits
from backend.information.learning import Learning
from backend.information.scores import Traces
from backend.protocols.protocol import Protocol
from backend.protocols.segments import Ramp, Samples, Sines, Step, Wave
from backend.protocols.templates import action_potential
from backend.protocols.timeline import play
from backend.records import Record, from_plain, to_plain
from components.theme import SERIES

_CALL = """async (data, setup) => {
    const { editorOf } = await import("/assets/editor/editor.mjs");
    (await editorOf(setup))?.%s;
}"""
_STORES = ("started", "news", "drawing", "response", "pinned", "pasted")
_LIMITS = {
    "segments": limits.PROTOCOL_SEGMENTS,
    "voltage_mV": limits.VOLTAGE_MV,
    "usual_mV": limits.USUAL_VOLTAGES_MV,
}
# What a segment becomes when its shape is changed in the table.
_SHAPES = {
    "step": Step(0, 0),
    "ramp": Ramp(0, 0),
    "sines": Sines(0, 0, (Wave(20, 2), Wave(10, 11))),
    "polyline": action_potential(),
}


class Drawing(Record, frozen=True):
    """What an editor holds.

    Attributes:
        locked: Indices of locked segments, counted from 0 through all families in turn.
        editor: Tells one open editor from another.
        revision: Rises with each edit in that editor.
    """

    protocol: Protocol
    locked: tuple[int, ...] = ()
    editor: str = ""
    revision: int = 0


class ProtocolEditor:
    """Make one at import, since it registers callbacks, and put `layout()` in a page.

    Attributes:
        drawing: The id of a store that holds a `Drawing` after each edit; see `read`.
        response: The id of a store for the lanes under the drawing; see `answer`.
        pinned: The id of a store that holds a protocol to draw behind, or None.
        pasted: The id of a store that holds the `text` of a pasted table with headings.
    """

    def __init__(self, name: str) -> None:
        self._ids = {part: f"{name}-{part}" for part in ("root", "table", "setup", *_STORES)}
        self.drawing, self.response = self._ids["drawing"], self._ids["response"]
        self.pinned, self.pasted = self._ids["pinned"], self._ids["pasted"]
        setup = State(self._ids["setup"], "data")
        # Dash runs a callback for a new page only if that page holds one of its Outputs.
        started = Output(self._ids["started"], "data")
        clientside_callback(_CALL % "id", started, Input(self._ids["root"], "id"), setup)
        methods = {self._ids["news"]: "receive", self.response: "respond", self.pinned: "pin"}
        for store, method in methods.items():
            clientside_callback(
                _CALL % f"{method}(data)", Input(store, "data"), setup, prevent_initial_call=True
            )

    def layout(
        self,
        protocol: Protocol,
        *,
        pinned: Protocol | None = None,
        keeps_drafts: bool = False,
        is_linked: bool = False,
    ) -> html.Div:
        """With `keeps_drafts`, the browser resumes the tab's own edits; if there are none and
        `protocol` was not asked for by a link, it resumes its latest drawing."""
        setup = {
            "ids": self._ids,
            "visit": secrets.token_hex(8),
            "start": _for_browser(protocol),
            "pinned": pinned and _for_browser(pinned)["protocol"],
            "keeps_drafts": keeps_drafts,
            "is_linked": is_linked,
            "limits": _LIMITS,
            "colours": SERIES,
            "shapes": to_plain(_SHAPES),
        }
        return html.Div(
            [
                html.Div(id=self._ids["root"], className="editor"),
                dcc.Store(self._ids["setup"], data=setup),
                *(dcc.Store(self._ids[store]) for store in _STORES),
            ]
        )

    def table(self) -> html.Div:
        """The table of segments, to put anywhere in the same page."""
        return html.Div(id=self._ids["table"], className="editor-table")

    @staticmethod
    def read(data: Any) -> Drawing:
        if data is None:  # the editor has not started yet
            raise PreventUpdate
        return from_plain(data, Drawing)

    def replace(
        self,
        protocol: Protocol,
        locked: Iterable[int] = (),
        *,
        message: str = "",
        saved_as: str | None = None,
    ) -> None:
        """From any callback: show `protocol` as one undoable edit, and say `message` under it.

        `saved_as` is the library or saved name to put in the address until the next edit.
        """
        self._tell(message, drawing=_for_browser(protocol, locked), saved_as=saved_as)

    def mark_saved(self, name: str) -> None:
        """From any callback: give the drawing the name that it has just been saved under."""
        self._tell("Saved.", saved_as=name)

    def say(self, message: str, *, is_refusal: bool = False) -> None:
        """From any callback: put a sentence in the line under the drawing."""
        self._tell(message, is_refusal)

    @staticmethod
    def answer(
        drawing: Drawing, traces: Traces | None, learning: Learning | None = None
    ) -> dict[str, Any]:
        """Data for the `response` store. The browser drops it if it has a later drawing's."""
        answer: dict[str, Any] = {"editor": drawing.editor, "revision": drawing.revision}
        if traces is None:
            return answer | {"response": None}
        timeline, families = play(drawing.protocol), drawing.protocol.families
        owners = [index for index, family in enumerate(families) for _ in range(family.sweeps)]
        spans = zip(owners, timeline.sweep_starts_ms, timeline.sweep_durations_ms, strict=True)
        sweeps = [{"family": n, "start_ms": start, "duration_ms": ms} for n, start, ms in spans]
        response = {"traces": traces, "learning": learning, "sweeps": sweeps}
        return answer | {"response": to_plain(response)}

    def _tell(self, message: str, is_refusal: bool = False, **news: Any) -> None:
        news["message"] = {"text": message, "is_refusal": is_refusal}
        # Dash passes on only a change, and the same news may come twice.
        set_props(self._ids["news"], {"data": news | {"id": secrets.token_hex(8)}})


def _for_browser(protocol: Protocol, locked: Iterable[int] = ()) -> Any:
    """A drawing's JSON, with its samples as the 64-bit floats that the browser decodes."""
    families = []
    for family in protocol.families:
        segments = [
            replace(segment, voltages_mV=np.asarray(segment.voltages_mV, "<f8"))
            if isinstance(segment, Samples)
            else segment
            for segment in family.segments
        ]
        families.append(replace(family, segments=tuple(segments)))
    return to_plain(Drawing(replace(protocol, families=tuple(families)), tuple(locked)))
