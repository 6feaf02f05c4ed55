"""A table that has been read: columns to find by name, and their numbers or texts."""

import re
from dataclasses import dataclass, field

import numpy as np

from backend.errors import InputError
from backend.records import Array
from backend.tables.body import Body
from backend.tables.headings import comparable

_SHOWN_CHARACTERS = 40
_SHOWN_HEADINGS = 12
_SUMMARY = re.compile(r"(?i)(total|sum|mean|average|avg|median|sd|std|stdev|sem|min|max)s?[.:]?")


@dataclass(frozen=True, eq=False)
class Column:
    heading: str  # as written, or "" if the table has no headings
    name: str  # the heading without its unit
    unit: str | None
    _values: Array = field(repr=False)
    _body: Body = field(repr=False)
    _index: int

    @property
    def is_numeric(self) -> bool:
        """Whether it holds more numbers than text. A stray word is for `numbers` to report."""
        return bool(
            np.count_nonzero(np.isfinite(self._values)) > np.count_nonzero(np.isinf(self._values))
        )

    @property
    def is_empty(self) -> bool:
        return bool(np.isnan(self._values).all())

    def numbers(self, allow_empty: bool = False) -> Array:
        """Raises InputError at the first cell of text. An allowed empty cell is NaN."""
        is_fine = ~np.isinf(self._values) if allow_empty else np.isfinite(self._values)
        if not is_fine.all():
            raise self.fault(int(is_fine.argmin()), "a number")
        return self._values

    def texts(self) -> list[str]:
        return self._body.texts(self._index)

    def fault(self, row: int, expected: str) -> InputError:
        """An error that shows the user the cell at `row`, counted from 0, and what it should be."""
        line, text = self._body.cell(row, self._index)
        column = _shown(self.heading) if self.heading else self._index + 1
        return InputError(
            f"Line {line} of {self._body.file_name} has {_shown(text) if text else 'nothing'} "
            f"in column {column}, where {expected} should be."
        )


@dataclass(frozen=True, eq=False)
class Table:
    """At least one row. Empty rows are left out, and so are empty columns with no heading."""

    file_name: str
    columns: tuple[Column, ...]
    row_count: int

    def __len__(self) -> int:
        return self.row_count

    @property
    def has_headings(self) -> bool:
        return any(column.heading for column in self.columns)

    def find(self, *names: str) -> Column | None:
        """The column with the first of these names that any has, with or without its unit.

        Letter case, spaces and underscores count only where they tell two columns apart.
        """
        for name in names:
            for form in (str, comparable):
                found = [c for c in self.columns if form(name) == form(c.heading)]
                found = found or [c for c in self.columns if form(name) == form(c.name)]
                if len(found) > 1:
                    raise InputError(f"{self.file_name} has {len(found)} columns called '{name}'.")
                if found:
                    return found[0]
        return None

    def require(self, *names: str) -> Column:
        column = self.find(*names)
        if column is None:
            raise InputError(f"{self.file_name} has no column '{names[0]}'. {self.describe()}")
        return column

    def refuse_summary_row(self) -> None:
        """A last row labelled "Mean" or "Total" must not pass for one more cell."""
        labels = self.columns[0]
        label = labels._body.cell(self.row_count - 1, labels._index)[1]
        if _SUMMARY.fullmatch(label):
            raise InputError(
                f"{self.file_name} ends with a row labelled '{label}'. "
                "Remove the rows that summarise the others."
            )

    def describe(self) -> str:
        """A sentence on what the table does have, for a message on what it lacks."""
        if not self.has_headings:
            return f"It has no headings, and its number of columns is {len(self.columns)}."
        shown = ", ".join(_shown(column.heading) for column in self.columns[:_SHOWN_HEADINGS])
        return f"Its headings are {shown}{' and more' * (len(self.columns) > _SHOWN_HEADINGS)}."


def _shown(text: str) -> str:
    return repr(text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS))
