"""The rows of a table, turned into numbers a block at a time."""

import csv
import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
from msgspec import Struct

from backend.errors import InputError
from backend.records import Array
from backend.tables import cells
from backend.tables.headings import name_and_unit
from backend.tables.layout import LONGEST_LINE, Layout, is_remark, split_rows

# Stands for a cell that holds text, since no caller can use an infinite number either.
TEXT = math.inf
_BLOCK_CHARACTERS = 1 << 18


class Body(Struct, frozen=True):
    file_name: str
    text: str  # ends with a line break
    layout: Layout
    first_line: int

    def values(self, lines: int, most_rows: int) -> Array:
        """[column, row] values: NaN for an empty cell, infinite for text."""
        values = np.empty((len(self.layout.headings), min(lines, most_rows)))
        count, is_worded = 0, np.zeros(len(values), bool)
        for first_line, block in self._blocks():
            part = self._full_grid(block, is_worded)
            if part is None:
                part = self._any_cells(first_line, block)
                is_worded |= np.isinf(part).any(axis=1)
            if count + part.shape[1] > most_rows:
                raise InputError(f"{self.file_name} has more than the limit of {most_rows:,} rows.")
            values[:, count : count + part.shape[1]] = part
            count += part.shape[1]
        return values[:, :count]

    def cells(self, column: int) -> Iterator[tuple[int, str]]:
        """The line number and the text of each cell of a column."""
        for first_line, block in self._blocks():
            for line, row in self._rows(first_line, block):
                yield line, cells.unprotect(row[column]) if column < len(row) else ""

    def _blocks(self) -> Iterator[tuple[int, str]]:
        text, start = self.text, self.layout.start
        line = text.count("\n", 0, start) + self.first_line
        while start < len(text):
            # The first block shows, the slow way, which columns hold text; so it is short.
            size = _BLOCK_CHARACTERS >> (4 if start == self.layout.start else 0)
            end = text.find("\n", start + size) + 1 or len(text)
            if text.count('"', start, end) % 2:  # a quoted cell runs on over a line break
                closing = text.find('"', end, end + _BLOCK_CHARACTERS)
                end = text.find("\n", closing) + 1 if closing >= 0 else end
            if end - start > 2 * _BLOCK_CHARACTERS + LONGEST_LINE:
                raise InputError(
                    f"{self.file_name} has a line of over {LONGEST_LINE:,} characters, "
                    "so it is not a table."
                )
            block = text[start:end]
            yield line, block
            line, start = line + block.count("\n"), end

    def _full_grid(self, block: str, is_worded: Array) -> Array | None:
        """The quick way, for a block of whole rows with text only in the columns expected."""
        delimiter, headings = self.layout.delimiter, self.layout.headings
        if is_worded.any() and any(mark in block for mark in '"#`%'):
            return None  # quoted text and remarks need a closer look
        if self.layout.decimal == "comma":
            if delimiter == "," or "." in block or is_worded.any():
                return None
            block = block.replace(",", ".")
        if not block.strip():
            return np.empty((len(headings), 0))
        fields = [
            (str(index), object if worded else float) for index, worded in enumerate(is_worded)
        ]
        for lines in self._with_gaps_filled(block):
            try:
                grid = np.loadtxt(lines, fields, None, delimiter, quotechar='"', ndmin=1)
            except ValueError:
                continue
            values = np.array(
                [
                    self._column_values(grid[name].tolist(), index)
                    if kind is object
                    else grid[name]
                    for index, (name, kind) in enumerate(fields)
                ]
            )
            return None if np.isnan(values).all(axis=0).any() else values
        return None

    def _with_gaps_filled(self, block: str) -> Iterator[list[str]]:
        """The lines as they are; then without a last, empty column; then with NaN in gaps."""
        yield block.split("\n")
        if mark := self.layout.delimiter:
            if block.endswith(mark + "\n"):
                yield block.replace(mark + "\n", "\n").split("\n")
            codes = np.frombuffer(block.encode(), np.uint8)
            is_mark = codes == ord(mark)
            is_end = is_mark | (codes == ord("\n"))
            gaps = np.flatnonzero(is_end[:-1] & is_end[1:] & (is_mark[:-1] | is_mark[1:])) + 1
            filled = np.insert(codes, gaps.repeat(3), np.tile(list(b"nan"), len(gaps)))
            yield filled.tobytes().decode().split("\n")

    def _rows(self, first_line: int, block: str) -> Iterator[tuple[int, list[str]]]:
        line = 0
        try:
            for line, row in split_rows(block, self.layout.delimiter, strict=True):
                if not is_remark(row):
                    yield first_line + line - 1, row
        except csv.Error:
            raise InputError(
                f"{self.file_name} has a misplaced quotation mark, or an overlong cell, "
                f"from line {first_line + line}."
            ) from None

    def _any_cells(self, first_line: int, block: str) -> Array:
        headings = self.layout.headings
        rows = []
        for line, row in self._rows(first_line, block):
            if len(row) > len(headings):
                self._check_surplus(line, row)
                del row[len(headings) :]
            rows.append(row)
        values = np.full((len(headings), len(rows)), np.nan)
        for index, column in enumerate(zip_longest(*rows, fillvalue="")):
            values[index] = self._column_values(column, index)
        return values

    def _check_surplus(self, line: int, row: list[str]) -> None:
        """Notes beside a table are harmless, but a number split in two shifts its whole row."""
        width, delimiter = len(self.layout.headings), self.layout.delimiter
        if delimiter in (",", None) and any(map(cells.is_number, row[width:])):
            cause = " A comma inside a number needs quotation marks around it." if delimiter else ""
            raise InputError(
                f"Line {line} of {self.file_name} has {len(row)} cells, "
                f"but the table has {width} columns.{cause}"
            )

    def _column_values(self, column: Sequence[str], index: int) -> Array:
        decimal = self.layout.decimal
        joined = "\0".join(column)
        if "_" not in joined and (decimal == "point" or "." not in joined):
            plain = joined.replace(",", ".").split("\0") if decimal == "comma" else column
            try:
                return np.array([float(cell) if cell else math.nan for cell in plain])
            except ValueError:
                pass
        unit = name_and_unit(self.layout.headings[index])[1]
        values = {
            cell: cells.number(cell.strip().removesuffix(unit or "") or cell, decimal)
            for cell in set(column)
        }
        return np.array([TEXT if (value := values[cell]) is None else value for cell in column])
