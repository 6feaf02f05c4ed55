"""Write columns as CSV. Numbers read back exactly, and text never runs as a formula."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import orjson

from backend import files
from backend.records import Array
from backend.tables.cells import protect

# Numbers or text. None and NaN make empty cells.
Cells: TypeAlias = Array | Sequence[Any]

_BLOCK_CELLS = 1 << 15
_LARGEST_PLAIN_WHOLE = 10**15  # as a float it is exact, and printed with no exponent
_TEXT_SLOT = b"%b"


def csv_bytes(columns: Mapping[str, Cells]) -> bytes:
    return b"".join(table_blocks(columns))


def write_csv(path: str | os.PathLike[str], columns: Mapping[str, Cells]) -> None:
    files.write_blocks(path, table_blocks(columns))


def table_blocks(columns: Mapping[str, Cells], delimiter: bytes = b",") -> Iterator[bytes]:
    """The line of headings, and then the rows."""
    yield from row_blocks([[heading] for heading in columns], delimiter)
    yield from row_blocks(list(columns.values()), delimiter)


def row_blocks(columns: Sequence[Cells], delimiter: bytes = b",") -> Iterator[bytes]:
    """The lines of a table's rows, many at a time."""
    (rows,) = {len(column) for column in columns} or {0}
    step = max(_BLOCK_CELLS // max(len(columns), 1), 256)
    for first in range(0, rows, step):
        yield _lines([column[first : first + step] for column in columns], delimiter)


def _lines(columns: list[Cells], delimiter: bytes) -> bytes:
    """A JSON encoder prints floats ten times as fast as Python, and as exactly.

    So it prints every cell, and those that are no floats are then put right.
    """
    numbers = np.full((len(columns[0]), len(columns)), np.nan)
    whole, worded = [], []
    for index, column in enumerate(columns):
        if _is_array_of(column, "f"):
            numbers[:, index] = column
        elif _is_array_of(column, "iu") and _fits_floats(column):
            numbers[:, index] = column
            whole.append(index)
        else:
            worded.append(index)
    listed = orjson.dumps(numbers.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    codes = np.frombuffer(listed, np.uint8)[1:].copy()
    codes[-1] = ord(",")
    ends = np.flatnonzero(codes == ord(",")).reshape(numbers.shape)
    if delimiter != b",":
        codes[ends] = ord(delimiter)
    codes[ends[:, -1]] = ord("\n")
    # Zeros mark what is to go: the ".0" of a whole number, and the "null" of any other cell.
    surplus = [ends[:, whole] - back for back in (1, 2)]
    if not np.isfinite(numbers).all():
        surplus += [ends[~np.isfinite(numbers)] - back for back in (1, 2, 3, 4)]
    for places in surplus:
        codes[places] = 0
    for back, code in enumerate(reversed(_TEXT_SLOT), 1):
        codes[ends[:, worded] - back] = code
    lines = codes.tobytes().replace(b"\0", b"")
    texts = zip(*(_cell_texts(columns[index]) for index in worded), strict=True)
    return lines % tuple(chain.from_iterable(texts)) if worded else lines


def _is_array_of(column: Cells, kinds: str) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in kinds


def _fits_floats(whole: Cells) -> bool:
    return bool(np.abs(np.asarray(whole, float)).max() <= _LARGEST_PLAIN_WHOLE)


def _cell_texts(column: Cells) -> list[bytes]:
    protected = cache(lambda text: protect(text).encode(errors="replace"))
    return [
        protected(cell) if isinstance(cell, str) else _value_text(cell)
        for cell in (column.tolist() if isinstance(column, np.ndarray) else column)
    ]


def _value_text(cell: Any) -> bytes:
    value = cell.item() if isinstance(cell, np.generic) else cell
    return b"%d" % value if type(value) is int else orjson.dumps(value).removeprefix(b"null")
