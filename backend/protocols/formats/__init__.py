"""Protocols to and from the files that rigs, Myokit and spreadsheets use."""

import io
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from backend import files
from backend.errors import InputError
from backend.protocols.library import LIBRARY, library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Samples


def load_protocol(
    source: str | os.PathLike[str], answers: Mapping[str, str] | None = None
) -> Protocol:
    """A library protocol by its name, or the protocol in a file."""
    if isinstance(source, str) and source.lower() in LIBRARY:
        return library_protocol(source)
    if not Path(source).exists():
        raise InputError(
            f"There is no protocol called '{source}', and no such file. "
            f"The library has: {', '.join(LIBRARY)}."
        )
    return read_protocol(Path(source).name, files.read_bytes(source), answers)


def read_protocol(
    file_name: str, data: bytes, answers: Mapping[str, str] | None = None
) -> Protocol:
    file_name, data = files.unpack(file_name, data)
    try:
        times, voltages = np.loadtxt(io.BytesIO(data), delimiter=",", skiprows=1, unpack=True)
    except ValueError as error:
        raise InputError(f"{file_name} is not a table of time and voltage: {error}") from None
    samples = Samples(float(times[1] - times[0]), voltages)
    return Protocol(Path(file_name).stem, float(voltages[0]), (Family((samples,)),))
