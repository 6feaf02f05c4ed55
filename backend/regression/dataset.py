"""The usable cells of a population, on the scales that every regression shares."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from backend import limits
from backend.errors import InputError, position
from backend.records import Array, Record

T = TypeVar("T")

MOST_COLUMNS = 300  # of each kind; elimination grows with the fourth power of the outputs
_FEWEST_CELLS = 3
_SAME_COLUMN = 1e-12  # how far below 1 the squared correlation of duplicates may lie


class OutputColumn(Record, frozen=True):
    """A measured column. `logged` says that it is regressed as its logarithm."""

    name: str
    unit: str = ""
    experiment: str = ""
    logged: bool = False


class Dataset(Struct, frozen=True, eq=False, dict=True):
    """Cells with every value present. No column is constant, and no output repeats another.

    Attributes:
        factors: (cells, parameters), all positive.
        values: (cells, outputs), in the outputs' units.
        rows: Where each cell stands in its population or table, counted from 0.
        total: The number of cells before any was left out.
        notes: Sentences on what was left out.
    """

    parameters: tuple[str, ...]
    outputs: tuple[OutputColumn, ...]
    factors: Array
    values: Array
    rows: Array
    total: int
    notes: tuple[str, ...] = ()

    @property
    def cells(self) -> int:
        return len(self.rows)

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(output.name for output in self.outputs)

    @cached_property
    def x(self) -> Array:
        """ln of the factors."""
        return np.asfortranarray(np.log(self.factors))

    @cached_property
    def y(self) -> Array:
        """The outputs, or their logarithms."""
        return to_scale(self.values, self.outputs)

    @cached_property
    def prior_sd(self) -> Array:
        """Of each ln factor."""
        return self.x.std(axis=0, ddof=1)

    @cached_property
    def _memory(self) -> dict[Hashable, Any]:
        return {}

    def remembered(self, key: Hashable, derive: Callable[[], T]) -> T:
        """What is slow to derive from the cells is kept for as long as they are."""
        if key not in self._memory:
            self._memory[key] = derive()
        return self._memory[key]

    def output_index(self, name: str) -> int:
        return output_position(name, self.outputs)

    def select(
        self, parameters: Sequence[str] | None = None, outputs: Sequence[str] | None = None
    ) -> "Dataset":
        """The same cells with fewer columns; None keeps all of a kind."""
        left = _positions("parameter", parameters, self.parameters)
        right = _positions("output", outputs, self.output_names)
        return replace(
            self,
            parameters=tuple(self.parameters[index] for index in left),
            outputs=tuple(self.outputs[index] for index in right),
            factors=self.factors[:, left],
            values=self.values[:, right],
        )

    def subset(self, cells: Array | slice) -> "Dataset":
        """The same columns with other cells."""
        return replace(
            self, factors=self.factors[cells], values=self.values[cells], rows=self.rows[cells]
        )

    def require_cells(self, needed: int, purpose: str) -> None:
        if self.cells < needed:
            raise InputError(
                f"There are {self.cells} usable cells, but {purpose} needs at least {needed}. "
                "Add cells, or choose fewer columns."
            )


def to_scale(values: Array, outputs: Sequence[OutputColumn]) -> Array:
    """Take the logarithm of the logged outputs, which lie along the last axis."""
    scaled = np.array(values, dtype=float, order="F")
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(scaled, out=scaled, where=[output.logged for output in outputs])


def from_scale(scaled: Array, outputs: Sequence[OutputColumn]) -> Array:
    values = np.array(scaled, dtype=float)
    return np.exp(values, out=values, where=[output.logged for output in outputs])


def output_position(name: str, outputs: Sequence[OutputColumn]) -> int:
    return position("output", name, [output.name for output in outputs])


def _positions(kind: str, names: Sequence[str] | None, known: Sequence[str]) -> list[int]:
    if names is None:
        return list(range(len(known)))
    if not names:
        raise InputError(f"Choose at least one {kind}.")
    return list(dict.fromkeys(position(kind, name, known) for name in names))


def usable_cells(
    parameters: Sequence[str],
    factors: Array,
    outputs: Sequence[OutputColumn],
    values: Array,
    statuses: Sequence[str] | None = None,
    earlier_notes: Sequence[str] = (),
) -> Dataset:
    """Keep the `ok` cells that have every value, and the columns that can be regressed."""
    limits.require_at_most(len(parameters), MOST_COLUMNS, "The regression", "parameters")
    limits.require_at_most(len(outputs), MOST_COLUMNS, "The regression", "outputs")
    notes = list(earlier_notes)
    ok = _succeeded(statuses, len(factors), notes)
    present = np.isfinite(values)
    filled = np.asarray(present[ok].any(axis=0))
    if ok.any() and not filled.all():
        empty = [output.name for output in _columns(outputs, ~filled)]
        notes.append(f"Left out for having no values: {', '.join(empty)}.")
        outputs, values = _columns(outputs, filled), values[:, filled]
    complete = np.isfinite(factors).all(axis=1) & present[:, filled].all(axis=1)
    if gaps := int((ok & ~complete).sum()):
        notes.append(f"Left out for missing values: {gaps:,} of {len(ok):,} cells.")
    rows = np.flatnonzero(ok & complete)
    if len(rows) < _FEWEST_CELLS:
        raise InputError(
            " ".join([f"Only {len(rows)} of {len(ok):,} cells are usable, too few to use.", *notes])
        )
    if len(rows) < len(ok):
        factors, values = factors[rows], values[rows]
    _require_positive(parameters, factors, rows)

    varied = _varying("parameter", parameters, factors, notes)
    changing = _varying("output", [output.name for output in outputs], values, notes)
    outputs, values = _columns(outputs, changing), _only(values, changing)
    outputs = [
        OutputColumn(
            output.name, output.unit, output.experiment, positive and _takes_log(output.name)
        )
        for output, positive in zip(outputs, (values.min(axis=0) > 0).tolist(), strict=True)
    ]
    distinct = _distinct(outputs, values, notes)
    return Dataset(
        _columns(parameters, varied),
        _columns(outputs, distinct),
        _only(factors, varied),
        _only(values, distinct),
        rows,
        len(ok),
        tuple(notes),
    )


def _only(columns: Array, keep: Array) -> Array:
    """Stored column by column. A large table is copied only if it must be."""
    return np.asfortranarray(columns if keep.all() else columns[:, keep])


def _columns(names: Sequence, keep: Array) -> tuple:
    return tuple(name for name, kept in zip(names, keep, strict=True) if kept)


def _takes_log(name: str) -> bool:
    """Voltages and differences have no natural zero, whatever their sign in one population."""
    name = name.casefold()
    return not (name.startswith(("v", "frequency")) or name.endswith("_diff"))


def _succeeded(statuses: Sequence[str] | None, cells: int, notes: list[str]) -> Array:
    if statuses is None:
        return np.ones(cells, dtype=bool)
    counts = Counter(statuses)
    good = {status for status in counts if status.strip().casefold() == "ok"}
    failed = [(status, count) for status, count in counts.most_common() if status not in good]
    if failed:
        reasons = ", ".join(f"{count:,} {status or 'blank'}" for status, count in failed[:5])
        notes.append(
            f"Left out for their status: {sum(count for _, count in failed):,} of {cells:,} "
            f"cells ({reasons}). Results describe only the cells that remain."
        )
    return np.fromiter((status in good for status in statuses), dtype=bool, count=cells)


def _require_positive(parameters: Sequence[str], factors: Array, rows: Array) -> None:
    for cell, column in np.argwhere(factors <= 0)[:1]:
        raise InputError(
            f"The parameter {parameters[column]} is {factors[cell, column]:g} in data row "
            f"{rows[cell] + 1}. Parameters are regressed as logarithms, so they must be positive."
        )


def _varying(kind: str, names: Sequence[str], columns: Array, notes: list[str]) -> Array:
    sizes = np.maximum(columns.max(axis=0), -columns.min(axis=0))
    for at in np.flatnonzero((sizes > 1e100) | ((sizes > 0) & (sizes < 1e-100))).tolist():
        raise InputError(
            f"The values of {names[at]} reach {sizes[at]:.3g}, whose square cannot be summed. "
            "Check them, or give them in another unit."
        )
    # Relative, so that a constant which differs only by rounding counts as one.
    varies = np.ptp(columns, axis=0) > 1e-12 * np.abs(columns[0])
    if not varies.any():
        raise InputError(f"No {kind} varies from cell to cell, so there is nothing to relate.")
    if not varies.all():
        notes.append(f"Left out for being constant: {', '.join(_columns(names, ~varies))}.")
    return varies


def _distinct(outputs: Sequence[OutputColumn], values: Array, notes: list[str]) -> Array:
    """Mark the first of each set of outputs that are the same but for their unit."""
    same = np.atleast_2d(np.corrcoef(values, rowvar=False)) ** 2 > 1 - _SAME_COLUMN
    first = same.argmax(axis=0)
    distinct = first == np.arange(len(outputs))
    for index in np.flatnonzero(~distinct).tolist():
        notes.append(f"{outputs[index].name} repeats {outputs[first[index]].name} and is left out.")
    return distinct
