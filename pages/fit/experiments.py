"""Choosing recordings and their protocol. The browser holds only where each is kept."""

from collections.abc import Sequence
from typing import Any, Literal

from dash import Input, Output, State, no_update

from backend.fitting.example import example_request
from backend.fitting.recordings import Recording, read_recording
from backend.fitting.requests import Experiment
from backend.protocols.formats import read_protocol
from backend.protocols.library import LIBRARY
from backend.protocols.protocol import Protocol
from components import mantine
from components.uploads import FileUpload
from tasks.saved import is_stored, named_protocol, save_under_a_free_name, saved_names
from tasks.service import jobs
from tasks.uploads import held_recording, hold_recordings

_OWN_PROTOCOL = {"value": "own", "label": "The one in the recording"}


class ExperimentPicker:
    """The controls for one of a request's two experiments.

    An upload empties `follower`, whose recordings were of the cells chosen before.
    """

    def __init__(
        self, role: Literal["fitted", "predicted"], follower: "ExperimentPicker | None" = None
    ) -> None:
        self._role, self._follower = role, follower
        self.recordings, self.protocol = f"fit-{role}-recordings", f"fit-{role}-protocol"
        self.inputs = Input(self.recordings, "value"), Input(self.protocol, "value")
        self._recording_upload = FileUpload(f"{self.recordings}-upload", multiple=True)
        self._protocol_upload = FileUpload(f"{self.protocol}-upload")
        self._register()

    def layout(self, experiment: Experiment | None, job_id: str | None) -> list[Any]:
        experiment = experiment or Experiment(())
        recordings = [
            {
                "value": "example" if self.is_example(one) else f"run:{job_id}:{n}",
                "label": one.name,
            }
            for n, one in enumerate(experiment.recordings)
        ]
        protocols = [_OWN_PROTOCOL, *map(_named_option, (*LIBRARY, *saved_names()))]
        if experiment.protocol is None:
            protocol = _OWN_PROTOCOL
        elif is_stored(experiment.protocol):
            protocol = _named_option(experiment.protocol.name)
        else:
            label = f"{experiment.protocol.name} (as in this run)"
            protocols.append(protocol := {"value": f"run:{job_id}", "label": label})
        return [
            self._recording_upload.layout("Upload recordings", "CSV, ATF or ABF; one or many"),
            mantine.MultiSelect(
                id=self.recordings,
                data=recordings,
                value=[option["value"] for option in recordings],
                nothingFoundMessage="None yet: upload one.",
                styles={"pillsList": {"maxHeight": 110, "overflowY": "auto"}},
                **{"aria-label": f"Recordings to be {self._role}"},
            ),
            mantine.Select(
                id=self.protocol,
                label="Protocol that was played",
                data=protocols,
                value=protocol["value"],
                searchable=True,
            ),
            self._protocol_upload.layout("Upload a protocol", "A table, or a rig's file"),
        ]

    def read(self, recordings: Sequence[str], protocol: str) -> Experiment:
        return Experiment(tuple(map(self._recording, recordings)), self._protocol(protocol))

    @property
    def _example(self) -> Recording:
        return getattr(example_request(), self._role).recordings[0]

    def is_example(self, recording: Recording) -> bool:
        own, example = recording.sweeps[0].current, self._example.sweeps[0].current
        return recording.name == self._example.name and own.tobytes() == example.tobytes()

    def _in_run(self, job_id: str) -> Experiment:
        return getattr(jobs().request(job_id), self._role)

    def _recording(self, value: str) -> Recording:
        place, _, key = value.partition(":")
        if place == "run":
            job_id, _, index = key.partition(":")
            return self._in_run(job_id).recordings[int(index)]
        return self._example if place == "example" else held_recording(key)

    def _protocol(self, value: str) -> Protocol | None:
        place, _, key = value.partition(":")
        if place == "run":
            return self._in_run(key).protocol
        return named_protocol(key) if place == "named" else None

    def _register(self) -> None:
        follower = self._follower
        also_cleared = (
            [Output(follower.recordings, "value", allow_duplicate=True)] if follower else []
        )

        @self._recording_upload.reads(
            Output(self.recordings, "data"),
            Output(self.recordings, "value", allow_duplicate=True),
            Output(self.protocol, "value", allow_duplicate=True),
            *also_cleared,
            State(self.recordings, "data"),
        )
        def add_recordings(
            names: list[str], data: list[bytes], answers: Any, options: list[Any]
        ) -> tuple[Any, ...]:
            files = sorted(zip(names, data, strict=True))
            found = [read_recording(*file, answers, needs_protocol=True) for file in files]
            keys = [f"upload:{key}" for key in hold_recordings(found)]
            labels = {key: recording.name for key, recording in zip(keys, found, strict=True)}
            added = [{"value": key, "label": label} for key, label in labels.items()]
            earlier = [option for option in options if option["label"] not in labels.values()]
            has_own = all(recording.protocol for recording in found)
            protocol = _OWN_PROTOCOL["value"] if has_own else no_update  # it may have changed since
            return [*added, *earlier], list(labels), protocol, *([] for _ in also_cleared)

        @self._protocol_upload.reads(
            Output(self.protocol, "data"),
            Output(self.protocol, "value", allow_duplicate=True),
            State(self.protocol, "data"),
        )
        def add_protocol(name: str, data: bytes, answers: Any, options: list[Any]) -> Any:
            added = _named_option(save_under_a_free_name(read_protocol(name, data, answers), name))
            return [*(option for option in options if option != added), added], added["value"]


def _named_option(name: str) -> dict[str, str]:
    return {"value": f"named:{name}", "label": name}


PREDICTED = ExperimentPicker("predicted")
FITTED = ExperimentPicker("fitted", follower=PREDICTED)
