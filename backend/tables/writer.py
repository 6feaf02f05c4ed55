"""Write columns as CSV. Numbers read back exactly, and text never runs as a formula."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import msgspec
import numpy as np

from backend import files
from backend.records import Array
from backend.tables.cells import protect

# Numbers or text. None and NaN make empty cells.
Cells: TypeAlias = Array | Sequence[Any]

_BLOCK_CELLS = 1 << 16
_TEXT_SLOT = msgspec.Raw(b"%b")


def csv_bytes(columns: Mapping[str, Cells]) -> bytes:
    return b"".join(_csv_blocks(columns))


def write_csv(path: str | os.PathLike[str], columns: Mapping[str, Cells]) -> None:
    with files.writing(path) as file:
        file.writelines(_csv_blocks(columns))


def row_blocks(
    columns: Sequence[Cells], delimiter: bytes = b",", line_end: bytes = b"\n"
) -> Iterator[bytes]:
    """The lines of a table's rows, many at a time."""
    (rows,) = {len(column) for column in columns} or {0}
    width = len(columns)
    step = _BLOCK_CELLS // max(width, 1) + 1
    for first in range(0, rows, step):
        flat: list[Any] = [None] * (width * min(step, rows - first))
        texts: dict[int, bytes] = {}
        for index, column in enumerate(columns):
            part = column[first : first + step]
            flat[index::width] = part.tolist() if isinstance(part, np.ndarray) else part
            if not (isinstance(part, np.ndarray) and part.dtype.kind in "biuf"):
                _set_text_aside(flat, range(index, len(flat), width), texts)
        # A JSON encoder prints floats several times faster than Python, and as exactly.
        encoded = msgspec.json.encode(flat, enc_hook=np.generic.item)
        characters = np.frombuffer(encoded[1:-1] + b",", np.uint8).copy()
        commas = np.flatnonzero(characters == ord(","))
        characters[commas] = ord(delimiter)
        characters[commas[width - 1 :: width]] = ord("\n")
        block = characters.tobytes().replace(b"null", b"").replace(b"\n", line_end)
        yield block % tuple(texts[place] for place in sorted(texts)) if texts else block


def _set_text_aside(flat: list[Any], places: range, texts: dict[int, bytes]) -> None:
    protected: dict[str, bytes] = {}
    for place in places:
        if isinstance(cell := flat[place], str):
            if cell not in protected:
                protected[cell] = protect(cell).encode(errors="replace")
            texts[place], flat[place] = protected[cell], _TEXT_SLOT


def _csv_blocks(columns: Mapping[str, Cells]) -> Iterator[bytes]:
    yield from row_blocks([[heading] for heading in columns])
    yield from row_blocks(list(columns.values()))
