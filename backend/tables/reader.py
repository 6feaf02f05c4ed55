"""Read a table however a person, a program or a spreadsheet saved it."""

import csv
import os
from pathlib import Path

from backend import files, limits
from backend.errors import InputError
from backend.tables.body import Body
from backend.tables.headings import name_and_unit
from backend.tables.layout import find_layout
from backend.tables.questions import Answers
from backend.tables.table import Column, Table

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def load_table(path: str | os.PathLike[str], answers: Answers | None = None) -> Table:
    """A file with a row for each cell, or for each measurement."""
    return read_table(Path(path).name, files.read_bytes(path), answers, most_rows=limits.RUN_CELLS)


def read_table(
    file_name: str,
    data: bytes | str,
    answers: Answers | None = None,
    *,
    first_line: int = 1,
    most_rows: int = limits.PROTOCOL_SAMPLES,
) -> Table:
    """Read a file's bytes, gzipped or not, or pasted text. Raises Question if it is ambiguous.

    `first_line` is where in its file the text starts, for messages about a part of a file.
    """
    data = data.encode(errors="replace") if isinstance(data, str) else data
    data = files.content(file_name, data)[1]
    if data.startswith(_WORKBOOK_SIGNATURES):
        raise InputError(f"{file_name} is a workbook or an archive. Save the sheet as CSV.")
    if b"\0" in data:
        raise InputError(f"{file_name} is binary or UTF-16, not UTF-8 text. Save it as CSV UTF-8.")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data if data.endswith(b"\n") else data + b"\n"
    try:
        layout = find_layout(file_name, data, answers or {})
    except csv.Error as error:
        raise InputError(f"{file_name} is not a table: {error}.") from None
    body = Body(file_name, data, layout, first_line, most_rows)
    values = body.values
    if not values.size:
        raise InputError(f"{file_name} has no rows of data.")
    columns = (
        Column(heading, *name_and_unit(heading), values[index], body, index)
        for index, heading in enumerate(layout.headings)
    )
    kept = tuple(column for column in columns if column.heading or not column.is_empty)
    return Table(file_name, kept, values.shape[1])
