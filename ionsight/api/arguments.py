"""Arguments that several verbs accept in more than one form."""

import os
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

from backend.errors import InputError
from backend.tables import Table, load_table, read_table
from backend.tables.writer import Cells, row_blocks

if TYPE_CHECKING:
    import pandas as pd

File: TypeAlias = str | os.PathLike[str]
Columns: TypeAlias = "pd.DataFrame | Mapping[str, Any]"


def name_tuple(names: Sequence[str]) -> tuple[str, ...]:
    """One name is a list of one, and not a sequence of letters."""
    return (names,) if isinstance(names, str) else tuple(names)


def as_table(source: "File | Columns", subject: str) -> Table:
    if isinstance(source, str | os.PathLike):
        return load_table(source)
    return read_table(subject, as_csv(source, subject))


def as_csv(columns: Columns, subject: str) -> bytes:
    """So that a data frame or a dict of columns is checked, and read, just as a file is."""
    import pandas as pd

    if isinstance(columns, Mapping):  # pandas would pair the rows of Series by their labels
        columns = {name: getattr(column, "array", column) for name, column in columns.items()}
    try:
        frame = pd.DataFrame(columns)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make a table of {subject}: {error}.") from None
    is_named = not isinstance(frame.columns, pd.RangeIndex)
    headings = row_blocks([[str(heading)] for heading in frame.columns if is_named])
    return b"".join([*headings, *row_blocks([_cells(column) for _, column in frame.items()])])


def _cells(column: "pd.Series") -> Cells:
    if (values := column.to_numpy()).dtype.kind in "iuf":
        return values
    return [
        None if is_missing else value if isinstance(value, Real) else str(value)
        for value, is_missing in zip(column, column.isna(), strict=True)
    ]
