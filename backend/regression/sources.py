"""Make a dataset from a simulated population, or from a table whose columns must be told apart."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from backend import limits
from backend.cells.bundled import BUNDLED
from backend.cells.outputs import standard_outputs
from backend.cells.study import STATUS, Output, Population
from backend.errors import InputError
from backend.records import Array, Record
from backend.regression.dataset import Dataset, OutputColumn, position, usable_cells
from backend.regression.measurements import Measurement, parse_measurement
from backend.tables import Table

_FACTOR_NAMES = {name.casefold() for recipe in BUNDLED.values() for name in recipe.parameters or ()}
_OUTPUTS = {name.casefold(): output for name, output in standard_outputs().items()}
_LABELS = {"", "cell", "id", "index", "row", "sample", "trial", "seed"}


class CellTable(Record, frozen=True):
    """The numbers of a user's table, a row for each cell. An empty cell is NaN."""

    name: str
    columns: tuple[str, ...]
    units: tuple[str | None, ...]
    values: Array
    statuses: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()


def population_dataset(population: Population) -> Dataset:
    outputs = [OutputColumn(o.name, o.unit, o.experiment) for o in population.outputs]
    return usable_cells(
        population.parameters, population.scales, outputs, population.values, population.statuses
    )


def cell_table(table: Table) -> CellTable:
    """Set aside the status, and any columns that only label the rows."""
    if not table.has_headings:
        raise InputError(f"{table.file_name} needs a first row that names its columns.")
    limits.require_at_most(len(table), limits.RUN_CELLS, table.file_name, "rows")
    status = table.find(STATUS)
    kept, numbers, labels = [], [], []
    for column in table.columns:
        if column is status:
            continue
        name = column.name.casefold()
        # Text in a column that must hold numbers is an error, which `numbers` words.
        familiar = name in _FACTOR_NAMES or _familiar_output(name) is not None
        if familiar or (column.is_numeric and name not in _LABELS):
            values = column.numbers(allow_empty=True)
            if familiar or not _counts_rows(values):
                kept.append(column)
                numbers.append(values)
                continue
        labels.append(column.heading or "an unnamed column")
    if len(kept) < 2:
        raise InputError(
            f"{table.file_name} needs columns of numbers for the parameters and for the outputs."
        )
    return CellTable(
        table.file_name,
        tuple(column.name for column in kept),
        tuple(column.unit for column in kept),
        np.column_stack(numbers),
        tuple(status.texts()) if status and not status.is_empty else None,
        (f"Taken as labels, and left out: {', '.join(labels)}.",) if labels else (),
    )


def _counts_rows(values: Array) -> bool:
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def guess_parameters(table: CellTable) -> tuple[str, ...] | None:
    """The columns of scale factors, or None where only the user can tell.

    They are those before the first familiar output, as `population` writes them, if they look
    like factors. In any other order, every column must be a familiar one.
    """
    factor = [name.casefold() in _FACTOR_NAMES for name in table.columns]
    output = [_familiar_output(name) is not None for name in table.columns]
    if not any(output):
        return None
    first = output.index(True)
    if not any(factor[first:]):
        leading = all(factor[at] or _like_factors(table.values[:, at]) for at in range(first))
        return table.columns[:first] if first and leading else None
    if all(np.logical_or(factor, output)):
        return tuple(name for name, known in zip(table.columns, factor, strict=True) if known)
    return None


def _like_factors(values: Array) -> bool:
    present = values[np.isfinite(values)]
    return len(present) > 0 and present.min() >= 0 and 0.2 <= np.median(present) <= 5


def table_dataset(
    table: CellTable, parameters: Sequence[str] | None = None, outputs: Sequence[str] | None = None
) -> Dataset:
    """Outputs default to every column that is not a parameter, chosen or not."""
    guessed = guess_parameters(table)
    if parameters is None and guessed is None:
        raise InputError(
            f"Cannot tell which columns of {table.name} are the parameters. "
            f"Name them from: {', '.join(table.columns)}."
        )
    left = _places(table, parameters if parameters is not None else guessed or (), "parameter")
    if outputs is None:
        right = [
            at
            for at, name in enumerate(table.columns)
            if not (at in left or name in (guessed or ()) or name.casefold() in _FACTOR_NAMES)
        ]
        if not right:
            raise InputError(f"Every column of {table.name} is a parameter, so there is no output.")
    else:
        right = _places(table, outputs, "output")
    for at in set(left) & set(right):
        raise InputError(f"{table.columns[at]} cannot be both a parameter and an output.")
    data = usable_cells(
        [table.columns[at] for at in left],
        table.values[:, left],
        [_output_column(table.columns[at], table.units[at]) for at in right],
        table.values[:, right],
        table.statuses,
        table.notes,
    )
    for name, count in Counter(data.parameters + data.output_names).items():
        if count > 1:
            raise InputError(f"{table.name} has {count} different columns called {name}.")
    return data


def _places(table: CellTable, names: Sequence[str], kind: str) -> list[int]:
    if not names:
        raise InputError(f"Choose at least one {kind}.")
    chosen = dict.fromkeys(table.columns[position("column", n, table.columns)] for n in names)
    return [at for name in chosen for at, other in enumerate(table.columns) if other == name]


def _familiar_output(name: str) -> Output | None:
    """One of the standard outputs, or its like from another experiment, such as APD_drug."""
    if known := _OUTPUTS.get(name.casefold()):
        return known
    quantity, _, experiment = name.rpartition("_")
    known = _OUTPUTS.get(quantity.casefold())
    return replace(known, experiment=experiment) if known else None


def _output_column(name: str, unit: str | None) -> OutputColumn:
    if known := _familiar_output(name):
        return OutputColumn(name, unit or known.unit, known.experiment)
    return OutputColumn(name, unit or "")


def bundled_model(data: Dataset) -> str | None:
    """The one bundled model that has all of the dataset's parameters, if there is just one."""
    names = {name.casefold() for name in data.parameters}
    fitting = [
        model
        for model, recipe in BUNDLED.items()
        if names <= {name.casefold() for name in recipe.parameters or ()}
    ]
    return fitting[0] if len(fitting) == 1 else None


def table_measurements(table: Table, data: Dataset) -> tuple[Measurement, ...]:
    """Read rows of `output`, `value` and `error`, or one row with a column for each output."""
    names, values, errors = table.find("output"), table.find("value"), table.find("error", "sd")
    if names and values:
        typed = errors.texts() if errors else [""] * len(table)
        rows = zip(names.texts(), values.numbers(allow_empty=True).tolist(), typed, strict=True)
        # No error is in the thousands, so a comma in one is a decimal comma.
        return tuple(
            parse_measurement(name.strip(), value, error.replace(",", "."))
            for name, value, error in rows
            if not np.isnan(value)
        )
    found = [(name, column) for name in data.output_names if (column := table.find(name))]
    if len(table) != 1 or not found:
        raise InputError(
            f"{table.file_name} needs the columns output, value and error, or else one row "
            "with a column for each measured output."
        )
    cell = [(name, float(column.numbers(allow_empty=True)[0])) for name, column in found]
    return tuple(Measurement(name, value) for name, value in cell if not np.isnan(value))
