"""Read a recording. A file's content, not its name, tells which format it is in."""

import os
from pathlib import Path, PurePath

from msgspec.structs import replace

from backend import files
from backend.errors import InputError
from backend.fitting.recordings.abf import read_abf_recording
from backend.fitting.recordings.recording import Recording
from backend.fitting.recordings.text import read_atf_recording, read_table_recording
from backend.protocols.formats import abf_header, atf, read_protocol
from backend.tables import Answers, Question


def load_recording(
    path: str | os.PathLike[str], answers: Answers | None = None, *, needs_protocol: bool = False
) -> Recording:
    data = files.read_bytes(path)
    return read_recording(Path(path).name, data, answers, needs_protocol=needs_protocol)


def read_recording(
    file_name: str, data: bytes, answers: Answers | None = None, *, needs_protocol: bool = False
) -> Recording:
    """Raises Question if the file is ambiguous; about its protocol, only if that is needed."""
    file_name, data = files.content(file_name, data)
    answers = answers or {}
    name, suffix = PurePath(file_name).stem, PurePath(file_name).suffix.lower()
    if abf_header.is_abf(data):
        recording, has_command = read_abf_recording(name, file_name, data, answers), True
    elif atf.is_atf(data):
        recording, has_command = read_atf_recording(name, file_name, data, answers)
    elif suffix in (".abf", ".atf"):
        raise InputError(f"{file_name} does not start as an Axon {suffix} file does.")
    else:
        recording, has_command = read_table_recording(name, file_name, data, answers)
    if not has_command:
        return recording
    try:
        return replace(recording, protocol=read_protocol(file_name, data, answers))
    except InputError as error:
        if needs_protocol and isinstance(error, Question):
            raise
        return replace(recording, no_protocol=str(error))
