"""The quick way through rows that all have the same cells, as programs write them."""

import struct

import numpy as np
import orjson
from msgspec import Struct

from backend.records import Array

_LINE_END, _SPACE, _QUOTE, _COMMA, _POINT, _ZERO = b'\n ",.0'
_REMARK_SIGNS = b"#`%"


class Grid(Struct, frozen=True):
    """Where the cells of a block of text lie.

    Attributes:
        codes: The block's bytes, with spaces for all that stands between cells.
        starts, ends: [row, column].
    """

    block: bytes
    codes: Array
    starts: Array
    ends: Array

    @property
    def width(self) -> int:
        return self.ends.shape[1]

    @property
    def is_filled(self) -> Array:
        return self.ends > self.starts

    @property
    def ends_in_digit(self) -> Array:
        return self.codes.take(self.ends - 1) - np.uint8(_ZERO) < 10

    def texts(self, column: int, rows: Array | slice = slice(None)) -> list[str]:
        bounds = self.starts[rows, column].tolist(), self.ends[rows, column].tolist()
        return [self.block[a:b].decode(errors="replace") for a, b in zip(*bounds, strict=True)]

    def numbers(self, chosen: Array, decimal: str) -> Array | None:
        """The values of the chosen cells, row by row; None unless each is a plain number."""
        codes, ends = self.codes.copy(), self.ends
        if not chosen.all():
            codes[_spans(self.starts[~chosen], ends[~chosen])] = _SPACE
            ends = ends[chosen]
        if decimal == "comma":
            if (codes == _POINT).any():
                return None
            codes[codes == _COMMA] = _POINT
        codes[ends] = _COMMA
        values = _parse(b"".join([b"[", codes.data, b"0]"]))
        return values[:-1] if len(values) == ends.size + 1 else None


def split_grid(block: bytes, delimiter: str | None) -> Grid | None:
    """None if the lines differ in length, or hold a remark or quoting that needs a closer look."""
    if any(sign in block for sign in _REMARK_SIGNS):
        return None
    codes = np.frombuffer(block, np.uint8).copy()
    is_end = codes == _LINE_END
    for mark in (delimiter or " \t").encode():
        is_end |= codes == mark
    ends = np.flatnonzero(is_end)
    starts = np.append(-1, ends[:-1]) + 1
    ends_row = codes.take(ends) == _LINE_END
    codes[ends] = _SPACE

    is_no_cell = starts == ends  # between two spaces, or on an empty line
    if delimiter:
        is_no_cell &= ends_row & np.roll(ends_row, 1)
    if is_no_cell.all():
        return None
    if is_no_cell.any():
        lines = np.cumsum(ends_row) - ends_row
        starts, ends, lines = (each[~is_no_cell] for each in (starts, ends, lines))
        ends_row = np.diff(lines, append=-1) != 0
    width = int(ends_row.argmax()) + 1
    if np.count_nonzero(ends_row) * width != len(ends) or not ends_row[width - 1 :: width].all():
        return None

    if _QUOTE in block:
        is_quote = codes == _QUOTE
        is_quoted = is_quote[starts] & is_quote[ends - 1] & (ends - starts > 1)
        if np.count_nonzero(is_quote) != 2 * np.count_nonzero(is_quoted):
            return None
        starts, ends, codes[is_quote] = starts + is_quoted, ends - is_quoted, _SPACE
    return Grid(block, codes, starts.reshape(-1, width), ends.reshape(-1, width))


def _spans(starts: Array, ends: Array) -> Array:
    """Every position from each start up to its end."""
    lengths = ends - starts
    return np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def _parse(listed: bytes) -> Array:
    """The numbers of "[1,2.5]", or none at all. A JSON decoder is twice as quick as NumPy."""
    try:
        values = orjson.loads(listed)
        return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    except (orjson.JSONDecodeError, struct.error):
        try:  # JSON has no +1, .5 or 007
            return np.loadtxt([listed[1:-1]], delimiter=",", comments=None, encoding="ascii")
        except ValueError:
            return np.empty(0)
