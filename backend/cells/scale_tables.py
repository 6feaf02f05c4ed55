"""Take scale factors from a user's table."""

from collections.abc import Sequence

import numpy as np

from backend.cells.model import CellModel
from backend.cells.outputs import standard_outputs
from backend.cells.study import STATUS
from backend.errors import InputError
from backend.records import Array
from backend.tables import Column, Table
from backend.tables.headings import is_row_label

_NO_UNITS = {"", "-", "1", "x", "×", "fold", "factor", "scale", "scale factor", "relative", "ratio"}


def scale_factors(
    table: Table, model: CellModel, vary: Sequence[str] | None = None
) -> tuple[tuple[str, ...], Array]:
    """The parameters that the table's columns name, or those of `vary`, and their factors.

    Outputs, row labels and text may stand beside them, so a population's own table can be read.
    Any other column of numbers is refused: it may be a misspelt parameter.
    """
    if not table.has_headings:
        raise InputError(f"{table.file_name} needs a first row that names each column's parameter.")
    table.refuse_summary_row()
    found: dict[str, Column] = {}
    if vary is not None:
        for name in vary:
            constant = model.constant(name)
            found[constant.name] = table.require(name, constant.name, constant.variable)
    else:
        conductances = {table.find(name): name for name in reversed(model.conductances)}
        for column in table.columns:
            parameter = conductances.get(column) or _parameter(column, table, model)
            if parameter and found.setdefault(parameter, column) is not column:
                raise InputError(f"{table.file_name} has two columns for {parameter}.")
    if not found:
        raise InputError(
            f"No column of {table.file_name} names a parameter of the model, "
            f"such as {', '.join(model.conductances)}."
        )
    return tuple(found), np.column_stack([_factors(c, table) for c in found.values()])


def _factors(column: Column, table: Table) -> Array:
    unit = (column.unit or "").lower()
    if unit in ("%", "percent"):
        return column.numbers() / 100
    if unit not in _NO_UNITS:
        raise InputError(
            f"The column '{column.heading}' of {table.file_name} is in {column.unit}, but a scale "
            "factor has no unit: 1 is the model's own value."
        )
    return column.numbers()


def _parameter(column: Column, table: Table, model: CellModel) -> str | None:
    lower = column.name.lower()
    quantities = {output.quantity.lower() for output in standard_outputs().values()}
    if is_row_label(lower) or lower in ("n", STATUS) or column.name in standard_outputs():
        return None
    try:
        return model.constant(column.name).name
    except InputError as error:
        is_output = any(f"{lower}_".startswith(f"{quantity}_") for quantity in quantities)
        if is_output or not column.is_numeric:
            return None
        raise InputError(
            f"The column '{column.heading}' of {table.file_name} is no parameter or output. "
            f"{error} Remove the column, or name the parameters to vary."
        ) from None
