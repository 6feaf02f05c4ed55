"""Protocols to and from the files that rigs, Myokit and spreadsheets use."""

from backend.protocols.formats.draft import Approximation, Inexact
from backend.protocols.formats.reading import IMPORT_SUFFIXES, load_protocol, read_protocol
from backend.protocols.formats.writing import (
    FORMATS,
    Export,
    format_of,
    save_protocol,
    write_protocol,
)

__all__ = [
    "FORMATS",
    "IMPORT_SUFFIXES",
    "Approximation",
    "Export",
    "Inexact",
    "format_of",
    "load_protocol",
    "read_protocol",
    "save_protocol",
    "write_protocol",
]
