"""The rows of a table, turned into numbers a block at a time."""

import csv
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

import numpy as np

from backend import files, limits
from backend.errors import InputError
from backend.records import Array
from backend.tables import cells
from backend.tables.grid import split_grid
from backend.tables.headings import name_and_unit
from backend.tables.layout import LONGEST_LINE, Layout, is_remark, split_rows

# Stands for a cell that holds text, since no caller can use an infinite number either.
TEXT = math.inf
_BLOCK_BYTES = 1 << 18
_FIRST_BLOCK_BYTES = 1 << 12  # it shows, the slow way, which columns hold text
_LONGEST_QUOTATION = 1 << 18
# Short rows are padded, so a small file could otherwise stand for a huge grid.
_MOST_CELLS = 60_000_000


class Body:
    """All that follows the headings. It keeps the file, for the text of its cells.

    Attributes:
        values: [column, row]: NaN for an empty cell, infinite for text.
    """

    def __init__(
        self, file_name: str, data: bytes, layout: Layout, first_line: int, most_rows: int
    ) -> None:
        """Each line of `data` ends with a line feed, and `first_line` numbers the first."""
        self.file_name, self._data, self._layout = file_name, data, layout
        self._first_line = first_line
        self._blocks = list(self._cut_blocks())
        self._first_rows = [0]  # of each block
        self.values = self._read(most_rows)

    def texts(self, column: int) -> list[str]:
        texts: list[str] = []
        for block in self._blocks:
            grid = split_grid(self._data[block], self._layout.delimiter)
            found = grid.texts(column) if grid and column < grid.width else [""]
            if not all(map(str.strip, found)):  # its whole row may be empty
                found = [_cell(row, column) for _, row in self._rows(block)]
            plain = {text: cells.unprotect(text) for text in set(found)}
            texts += map(plain.__getitem__, found)
        return texts

    def cell(self, row: int, column: int) -> tuple[int, str]:
        """Its line in the file, and its text."""
        index = bisect_right(self._first_rows, row) - 1
        block = self._blocks[index]
        line, found = next(islice(self._rows(block), row - self._first_rows[index], None))
        return self._in_file(block, line), cells.unprotect(_cell(found, column))

    def _cut_blocks(self) -> Iterator[slice]:
        data, start, size = self._data, self._layout.start, _FIRST_BLOCK_BYTES
        while start < len(data):
            end = data.find(b"\n", start + size) + 1 or len(data)
            if data.find(b'"', start, end) >= 0 and data.count(b'"', start, end) % 2:
                closing = data.find(b'"', end, end + _LONGEST_QUOTATION)  # on a later line
                end = data.find(b"\n", closing) + 1 if closing >= 0 else end
            if end - start > _BLOCK_BYTES + _LONGEST_QUOTATION + LONGEST_LINE:
                raise InputError(
                    f"{self.file_name} has a line of over {LONGEST_LINE:,} characters, "
                    "so it is not a table."
                )
            yield slice(start, end)
            start, size = end, _BLOCK_BYTES

    def _read(self, most_rows: int) -> Array:
        codes, width = np.frombuffer(self._data, np.uint8), len(self._layout.headings)
        lines = sum(int(np.count_nonzero(codes[block] == ord("\n"))) for block in self._blocks)
        limits.require_at_most(lines * width, _MOST_CELLS, self.file_name, "cells")
        values = np.empty((width, min(lines, most_rows)))
        count, is_worded = 0, np.zeros(width, bool)
        for block in self._blocks:
            part = self._regular_rows(block, is_worded)
            if part is None:
                part = self._any_rows(block)
                is_worded |= np.isinf(part).any(axis=1)
            if count + part.shape[1] > most_rows:
                raise InputError(f"{self.file_name} has more than the limit of {most_rows:,} rows.")
            values[:, count : count + part.shape[1]] = part
            count += part.shape[1]
            self._first_rows.append(count)
        return values[:, :count]

    def _regular_rows(self, block: slice, is_worded: Array) -> Array | None:
        """The quick way, or None. Cells that end in a digit are numbers, unless `is_worded`."""
        grid, width = split_grid(self._data[block], self._layout.delimiter), len(is_worded)
        if grid is None or grid.width < width or grid.is_filled[:, width:].any():
            return None
        is_plain = grid.ends_in_digit
        is_plain[:, np.flatnonzero(is_worded)] = False
        numbers = grid.numbers(is_plain, self._layout.decimal)
        if numbers is None:
            return None
        if is_plain.all():
            return numbers.reshape(-1, width).T
        values = np.full(is_plain.shape, np.nan)
        values[is_plain] = numbers
        is_other = grid.is_filled & ~is_plain
        for column in np.flatnonzero(is_other.any(axis=0)).tolist():
            rows = is_other[:, column]
            values[rows, column] = self._column_values(grid.texts(column, rows), column)
        # A row of nothing is left out, but one of NaNs is not.
        return None if np.isnan(values).all(axis=1).any() else values[:, :width].T

    def _any_rows(self, block: slice) -> Array:
        width, rows = len(self._layout.headings), []
        for line, row in self._rows(block):
            if len(row) > width:
                self._check_surplus(block, line, row)
            rows.append(row[:width])
        values = np.full((width, len(rows)), np.nan)
        for index, column in enumerate(zip_longest(*rows, fillvalue="")):
            values[index] = self._column_values(column, index)
        return values

    def _rows(self, block: slice) -> Iterator[tuple[int, list[str]]]:
        """Each row, with its line in the block."""
        line, text = 0, files.to_text(self._data[block])
        try:
            for line, row in split_rows(text, self._layout.delimiter, strict=True):
                if not is_remark(row):
                    yield line, row
        except csv.Error:
            raise InputError(
                f"{self.file_name} has a misplaced quotation mark, or an overlong cell, "
                f"from line {self._in_file(block, line + 1)}."
            ) from None

    def _in_file(self, block: slice, line: int) -> int:
        return self._first_line + self._data.count(b"\n", 0, block.start) + line - 1

    def _check_surplus(self, block: slice, line: int, row: list[str]) -> None:
        """Notes beside a table are harmless, but a number split in two shifts its whole row."""
        width, delimiter = len(self._layout.headings), self._layout.delimiter
        if delimiter in (",", None) and any(map(cells.is_number, row[width:])):
            cause = " A comma inside a number needs quotation marks around it." if delimiter else ""
            raise InputError(
                f"Line {self._in_file(block, line)} of {self.file_name} has {len(row)} cells, "
                f"but the table has {width} columns.{cause}"
            )

    def _column_values(self, column: Sequence[str], index: int) -> Array:
        decimal = self._layout.decimal
        joined = "\0".join(column)
        if "_" not in joined and (decimal == "point" or "." not in joined):
            plain = joined.replace(",", ".").split("\0") if decimal == "comma" else column
            try:
                return np.array([float(cell) if cell else math.nan for cell in plain])
            except ValueError:
                pass
        unit = name_and_unit(self._layout.headings[index])[1]
        values = {
            cell: cells.number(cell.strip().removesuffix(unit or "") or cell, decimal)
            for cell in set(column)
        }
        return np.array([TEXT if (value := values[cell]) is None else value for cell in column])


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""
