"""Take measurements from a user's table, in the units of the population's outputs."""

import math

from msgspec.structs import replace

from backend.errors import InputError
from backend.regression.dataset import Dataset, OutputColumn
from backend.regression.measurements import Measurement, parse_measurement
from backend.regression.sources import is_familiar, usual_spelling
from backend.regression.units import conversion
from backend.tables import Column, Table
from backend.tables.cells import is_missing
from backend.tables.headings import name_and_unit

_NAMES = ("output", "name", "measurement", "quantity", "biomarker")
_VALUES = ("value", "mean", "measured")
_ERRORS = ("error", "sd", "std", "stdev", "std dev", "standard deviation", "sem", "uncertainty")


def table_measurements(table: Table, data: Dataset) -> tuple[Measurement, ...]:
    """Read rows of `output`, `value` and `error`, or one row with a column for each output."""
    names, values = table.find(*_NAMES), table.find(*_VALUES)
    if names and values:
        return _from_rows(table, names, values, data)
    found = {output: column for output in data.outputs if (column := table.find(output.name))}
    if len(table) != 1 or not found:
        raise InputError(
            f"{table.file_name} needs the columns output, value and error, or else one row "
            f"with a column for each measured output. {table.describe()}"
        )
    return _from_columns(table, found, data)


def _from_rows(
    table: Table, names: Column, values: Column, data: Dataset
) -> tuple[Measurement, ...]:
    errors, units = table.find(*_ERRORS), table.find("unit", "units")
    if errors is None:
        _refuse_others(
            table, [names, values, table.find("n")], "If it is the error, call it error."
        )
    blank = [""] * len(table)
    rows = zip(
        names.texts(),
        values.numbers(allow_empty=True).tolist(),
        errors.texts() if errors else blank,
        units.texts() if units else blank,
        strict=True,
    )
    measured = []
    for label, value, error, unit in rows:
        if not math.isnan(value):
            name, own_unit = (label, None) if label in data.output_names else name_and_unit(label)
            output = data.outputs[data.output_index(_spelled(name, data))]
            unit = own_unit or unit or values.unit or ""
            measured.append(_measurement(output, value, unit, error, errors))
    return tuple(measured)


def _from_columns(
    table: Table, found: dict[OutputColumn, Column], data: Dataset
) -> tuple[Measurement, ...]:
    errors = {
        output: table.find(*(f"{output.name} {word}" for word in _ERRORS)) for output in found
    }
    factors = [table.find(name) for name in data.parameters]
    familiar = [column for column in table.columns if is_familiar(column.name)]
    remedy = f"Remove it, or call it one of: {', '.join(data.output_names[:40])}."
    _refuse_others(table, [*found.values(), *errors.values(), *factors, *familiar], remedy)
    measured = []
    for output, column in found.items():
        value, beside = float(column.numbers(allow_empty=True)[0]), errors[output]
        if not math.isnan(value):
            error = beside.texts()[0] if beside else ""
            measured.append(_measurement(output, value, column.unit or "", error, beside))
    return tuple(measured)


def _spelled(name: str, data: Dataset) -> str:
    return name if name in data.output_names else usual_spelling(name)


def _refuse_others(table: Table, understood: list[Column | None], remedy: str) -> None:
    """Numbers that the user brought must not be dropped in silence."""
    known = set(understood)
    for column in table.columns:
        if column not in known and column.heading and column.is_numeric:
            raise InputError(
                f"The column '{column.heading}' of {table.file_name} is not understood. {remedy}"
            )


def _measurement(
    output: OutputColumn, value: float, unit: str, error: str, errors: Column | None
) -> Measurement:
    error_unit = (errors and errors.unit) or unit
    # No error is in the thousands, so a comma in one is a decimal comma.
    error = "" if is_missing(error) else error.replace(",", ".").removeprefix("±")
    if error and errors and errors.unit == "%":
        error = error.removesuffix("%") + "%"
    read = parse_measurement(output.name, value * _factor(unit, output), error)
    if read.error is None or read.relative:
        return read
    return replace(read, error=read.error * _factor(error_unit, output))


def _factor(unit: str, output: OutputColumn) -> float:
    if is_missing(unit) or not (output.unit or output.experiment):
        return 1.0  # one of the two states no unit
    factor = conversion(unit, output.unit)
    if factor is None:
        raise InputError(
            f"{output.name} is given in '{unit}', which cannot be converted to "
            f"{output.unit or 'a plain number'}."
        )
    return factor
