"""Choosing the protocols: from the library, saved, uploaded, or kept in an earlier run."""

from collections.abc import Sequence
from typing import Any

from dash import Output, Patch, html
from msgspec.structs import replace

from backend.errors import InputError
from backend.information.scores import ScoreRequest, ScoreSettings
from backend.protocols.formats import read_protocol
from backend.protocols.library import LIBRARY, library_protocol
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import play
from components import mantine
from components.frame import control_group
from components.uploads import FileUpload
from tasks.saved import (
    is_stored,
    named_protocol,
    save_under_a_free_name,
    saved_names,
    saved_settings,
)
from tasks.service import jobs

FROM_LIBRARY = "compare-library"
OWN = "compare-own"
TIME_POINTS = 20

_UPLOAD = FileUpload("compare-upload")
_BENCHMARKS = ("pr7", "staircase")  # what a lone protocol is set against


def linked_request(
    names: str | Sequence[str] | None = None, settings_key: str | None = None
) -> ScoreRequest:
    """What the page opens with: the whole library, or the protocols that a link names."""
    if isinstance(names, str):
        names = [names, *_BENCHMARKS]
    protocols = {protocol.name: protocol for protocol in map(named_protocol, names or LIBRARY)}
    settings = saved_settings(str(settings_key)) if settings_key else ScoreSettings()
    time_points = TIME_POINTS if settings.method == "precision" else 0
    return ScoreRequest(tuple(protocols.values()), replace(settings, time_points=time_points))


def layout(protocols: Sequence[Protocol], job_id: str | None) -> html.Div:
    options = [_saved_option(name) for name in saved_names()]
    from_library, own = [], []
    for index, protocol in enumerate(protocols):
        if not is_stored(protocol):
            own.append(f"run:{job_id}:{index}")
            options.append({"value": own[-1], "label": f"{protocol.name} (as in this run)"})
        elif protocol.name in LIBRARY:
            from_library.append(protocol.name)
        else:
            own.append(_saved_option(protocol.name)["value"])
    return control_group(
        "Protocols",
        mantine.ChipGroup(
            html.Div([_chip(name) for name in LIBRARY], className="chips"),
            id=FROM_LIBRARY,
            value=from_library,
            multiple=True,
        ),
        mantine.MultiSelect(
            id=OWN,
            data=options,
            value=own,
            placeholder="Add a saved protocol",
            nothingFoundMessage="None yet: save one in the Designer, or upload one.",
            searchable=True,
            **{"aria-label": "Saved protocols"},
        ),
        _UPLOAD.layout("Upload a protocol", "table or rig file"),
    )


def chosen(from_library: Sequence[str], own: Sequence[str]) -> tuple[Protocol, ...]:
    if not from_library and not own:
        raise InputError("Choose at least one protocol to score.")
    library = [library_protocol(name) for name in LIBRARY if name in from_library]
    return *map(_own_protocol, own), *library


@_UPLOAD.reads(Output(OWN, "data"), Output(OWN, "value"))
def _add_upload(file_name: str, data: bytes, answers: dict[str, str]) -> tuple[Patch, Patch]:
    """By patches, since the choice may change while the file is read."""
    protocol = read_protocol(file_name, data, answers)
    option = _saved_option(save_under_a_free_name(protocol, file_name))
    options, own = Patch(), Patch()
    options.remove(option)
    options.prepend(option)
    own.remove(option["value"])
    own.append(option["value"])
    return options, own


def _chip(name: str) -> html.Div:
    protocol = library_protocol(name)
    tip: dict[str, Any] = {"data-tip": " ".join([protocol.note, *play(protocol).warnings])}
    return html.Div(mantine.Chip(name, value=name, variant="light", radius="sm"), **tip)


def _saved_option(name: str) -> dict[str, str]:
    return {"value": f"saved:{name}", "label": name}


def _own_protocol(value: str) -> Protocol:
    place, _, key = value.partition(":")
    if place == "saved":
        return named_protocol(key)
    job_id, _, index = key.partition(":")
    return jobs().request(job_id).protocols[int(index)]
