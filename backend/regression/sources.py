"""Make a dataset from a simulated population, or from a table whose columns must be told apart."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from backend import limits
from backend.cells.bundled import BUNDLED
from backend.cells.outputs import standard_outputs
from backend.cells.study import STATUS, Output, Population
from backend.errors import InputError, position
from backend.records import Array, Record
from backend.regression.dataset import Dataset, OutputColumn, usable_cells
from backend.regression.units import conversion
from backend.tables import Column, Table
from backend.tables.headings import comparable, is_row_label

_FACTOR_NAMES = {name.casefold() for recipe in BUNDLED.values() for name in recipe.parameters or ()}
_OUTPUTS = {name.casefold(): output for name, output in standard_outputs().items()}
_SPELLINGS = {comparable(name): name for name in standard_outputs()}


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
    if status is None:
        table.refuse_summary_row()
    names, units, numbers, labels = [], [], [], []
    notes: list[str] = []
    for column in table.columns:
        if column is status:
            continue
        name = usual_spelling(column.name)
        # Text in a column that must hold numbers is an error, which `numbers` words.
        familiar = _is_factor_or_output(name)
        if familiar or (column.is_numeric and not is_row_label(name)):
            values = column.numbers(allow_empty=True)
            if familiar or not _counts_rows(values):
                unit, factor = _usual_unit(name, column, notes)
                names.append(name)
                units.append(unit)
                numbers.append(values if factor == 1 else values * factor)
                continue
        labels.append(column.heading or "an unnamed column")
    if len(names) < 2:
        raise InputError(
            f"{table.file_name} needs columns of numbers for the parameters and for the outputs."
        )
    if labels:
        notes.append(f"Taken as labels, and left out: {', '.join(labels)}.")
    return CellTable(
        table.file_name,
        tuple(names),
        tuple(units),
        np.column_stack(numbers),
        tuple(status.texts()) if status and not status.is_empty else None,
        tuple(notes),
    )


def usual_spelling(name: str) -> str:
    """ "Ca decay" is Ca_decay. A name that differs only in letter case needs no change."""
    return name if _is_factor_or_output(name) else _SPELLINGS.get(comparable(name), name)


def is_familiar(name: str) -> bool:
    """Whether a population's table may have this column, whatever its model."""
    return is_row_label(name) or _is_factor_or_output(usual_spelling(name))


def _is_factor_or_output(name: str) -> bool:
    return name.casefold() in _FACTOR_NAMES or _familiar_output(name) is not None


def _usual_unit(name: str, column: Column, notes: list[str]) -> tuple[str | None, float]:
    """The usual errors and the model's own outputs are in this unit, so the table must be too."""
    known = _familiar_output(name)
    wanted = known.unit if known else ""
    factor = column.unit and _is_factor_or_output(name) and conversion(column.unit, wanted)
    if not factor:
        return column.unit, 1.0
    if factor != 1:
        notes.append(f"{name} is converted from {column.unit} to {wanted or 'a plain factor'}.")
    return wanted, factor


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
