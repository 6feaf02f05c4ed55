"""Import a protocol. A file's content, not its name, tells which format it is in."""

import os
import re
from collections.abc import Callable
from pathlib import Path, PurePath

import msgspec
import numpy as np

from backend import files, limits
from backend.errors import InputError
from backend.protocols.formats import abf, abf_header, atf, mmt, nanion_eph, nanion_export, native
from backend.protocols.formats.tabular import read_tabular
from backend.protocols.library import LIBRARY, library_protocol
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import play
from backend.tables import Answers

# Takes the protocol's default name, the file's name and content, and the user's answers.
Reader = Callable[[str, str, bytes, Answers], Protocol]

_PROMISES = {
    ".eph": "a Nanion protocol",
    ".json": "JSON",
    ".abf": "an Axon binary file",
    ".pro": "an Axon protocol",
    ".atf": "an Axon text file",
}
IMPORT_SUFFIXES = (*_PROMISES, ".mmt", ".csv", ".tsv", ".txt", ".dat", ".gz")


def load_protocol(source: str | os.PathLike[str], answers: Answers | None = None) -> Protocol:
    """A library protocol by its name, or the protocol in a file."""
    if isinstance(source, str) and source.lower() in LIBRARY:
        return library_protocol(source)
    if not os.path.exists(source):  # noqa: PTH110 (Path.exists raises on an overlong name)
        raise InputError(
            f"There is no protocol called '{source}', and no such file. "
            f"The library has: {', '.join(LIBRARY)}."
        )
    return read_protocol(Path(source).name, files.read_bytes(source), answers)


def read_protocol(file_name: str, data: bytes, answers: Answers | None = None) -> Protocol:
    """A protocol within the limits, whose `note` tells what the import inferred or left out.

    Raises Question if the file can be read in more than one way.
    """
    file_name, data = files.content(file_name, data)
    read = _reader(file_name, data)
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            protocol = read(PurePath(file_name).stem, file_name, data, answers or {})
            play(protocol)
    except (FloatingPointError, OverflowError):
        raise InputError(f"{file_name} holds a number too large or too small to use.") from None
    return protocol


def _reader(file_name: str, data: bytes) -> Reader:
    suffix = PurePath(file_name).suffix.lower()
    if abf_header.is_abf(data):
        return abf.read_abf
    if data.startswith(nanion_eph.SIGNATURE.encode()):
        return nanion_eph.read_eph
    if atf.is_atf(data):
        return atf.read_atf
    if re.match(rb"\s*\{", data):
        _require_json(file_name, data)
        return nanion_export.read_export if nanion_export.SIGNATURE in data else native.read_native
    if suffix == ".mmt" or b"[[protocol]]" in data[:100_000]:
        return mmt.read_mmt
    if suffix in _PROMISES:
        raise InputError(f"{file_name} does not start as {_PROMISES[suffix]} does.")
    return read_tabular


def _require_json(file_name: str, data: bytes) -> None:
    # A time and a voltage for each sample. Decoded, a value takes many times its text's room.
    limits.require_at_most(data.count(b","), 2 * limits.PROTOCOL_SAMPLES, file_name, "values")
    try:
        msgspec.json.decode(data.decode(), type=msgspec.Raw)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{file_name} is not valid JSON: {error}.") from None
