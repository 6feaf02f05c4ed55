"""Forward and reverse regression, and output elimination (Sarkar and Sobie 2010, Methods).

Everything is computed from the correlation matrix of each fold, so the cells are read once.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from backend.records import Array
from backend.regression.dataset import Dataset, from_scale

FOLDS = 10
# Makes exactly dependent columns solvable; far below any correlation that data can resolve.
RIDGE = 1e-11


@dataclass(frozen=True)
class Fit:
    """One least-squares fit between z-scored columns.

    Attributes:
        coefficients: (predictors, targets).
        r2: For each target, on the cells that were fitted.
        r2_held_out: For each target, pooled over ten folds; fold = cell index mod 10.
    """

    predictors: tuple[str, ...]
    targets: tuple[str, ...]
    coefficients: Array
    r2: Array
    r2_held_out: Array

    def scores(self, held_out: bool) -> dict[str, float]:
        values = self.r2_held_out if held_out else self.r2
        return dict(zip(self.targets, values.tolist(), strict=True))


@dataclass(frozen=True)
class Regression:
    """Both directions, and the reverse fit from the outputs that elimination keeps and rejects.

    Attributes:
        forward: Y ≈ XB.
        reverse: X ≈ YB′, from all outputs.
        from_rejected: Its predictors are in their order of removal. None if none was removed.
        elimination_r2: Mean in-sample reverse R² with 0, 1, 2… outputs removed.
        elimination_r2_held_out: The same, held out.
    """

    cells: int
    forward: Fit
    reverse: Fit
    from_kept: Fit
    from_rejected: Fit | None
    elimination_r2: tuple[float, ...]
    elimination_r2_held_out: tuple[float, ...]
    notes: tuple[str, ...]

    @property
    def forward_r2(self) -> dict[str, float]:
        return self.forward.scores(held_out=False)

    @property
    def reverse_r2(self) -> dict[str, float]:
        return self.reverse.scores(held_out=False)

    @property
    def reverse_r2_held_out(self) -> dict[str, float]:
        return self.reverse.scores(held_out=True)

    @property
    def kept(self) -> tuple[str, ...]:
        return self.from_kept.predictors

    @property
    def rejected(self) -> tuple[str, ...]:
        return self.from_rejected.predictors if self.from_rejected else ()


def z_scores(columns: Array) -> Array:
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)


class _Moments:
    """Products of the columns [X, Y, 1] within each fold."""

    def __init__(self, data: Dataset) -> None:
        self.names = data.parameters + data.output_names
        columns = np.column_stack([z_scores(data.x), z_scores(data.y), np.ones(data.cells)])
        by_fold = [np.ascontiguousarray(columns[fold::FOLDS]) for fold in range(FOLDS)]
        self.folds = np.array([cells.T @ cells for cells in by_fold]) / data.cells
        self.total = self.folds.sum(axis=0)

    def fit(self, predictors: Sequence[int], targets: Sequence[int]) -> Fit:
        used = [*predictors, -1]
        # The whole sample first, then each fold's training cells.
        trained = np.concatenate([self.total[None], self.total - self.folds])[:, used]
        tested = np.concatenate([self.total[None], self.folds])
        weights = np.linalg.solve(
            trained[..., used] + RIDGE * np.eye(len(used)), trained[..., targets]
        )
        rows = tested[:, used]
        errors = tested[:, targets, targets] + np.sum(
            weights * (rows[..., used] @ weights - 2 * rows[..., targets]), axis=1
        )
        errors = errors.clip(min=0)
        return Fit(
            tuple(self.names[index] for index in predictors),
            tuple(self.names[index] for index in targets),
            weights[0, :-1],
            1 - errors[0],
            1 - errors[1:].sum(axis=0),
        )

    def least_useful(self, predictors: Sequence[int], targets: Sequence[int]) -> int:
        """Removing predictor j adds b_j² / (G⁻¹)_jj to the squared error, with no refit."""
        own = self.total[np.ix_(predictors, predictors)] + RIDGE * np.eye(len(predictors))
        inverse = np.linalg.inv(own)
        weights = inverse @ self.total[np.ix_(predictors, targets)]
        return predictors[int(np.argmin((weights**2).sum(axis=1) / inverse.diagonal()))]


def cells_needed(predictors: int) -> int:
    """The fewest cells that leave each fold's fit a residual."""
    return max(FOLDS, math.ceil((predictors + 2) * FOLDS / (FOLDS - 1)))


def regress(data: Dataset) -> Regression:
    count, width = len(data.parameters), len(data.outputs)
    purpose = f"regression between {count} parameters and {width} outputs"
    data.require_cells(cells_needed(max(count, width)), purpose)
    moments = _Moments(data)
    parameters, outputs = list(range(count)), list(range(count, count + width))
    kept, rejected = outputs.copy(), []
    steps = [moments.fit(kept, parameters)]
    while len(kept) > count:
        rejected.append(moments.least_useful(kept, parameters))
        kept.remove(rejected[-1])
        steps.append(moments.fit(kept, parameters))
    return Regression(
        cells=data.cells,
        forward=moments.fit(parameters, outputs),
        reverse=steps[0],
        from_kept=steps[-1],
        from_rejected=moments.fit(rejected, parameters) if rejected else None,
        elimination_r2=tuple(float(step.r2.mean()) for step in steps),
        elimination_r2_held_out=tuple(float(step.r2_held_out.mean()) for step in steps),
        notes=data.notes + _cautions(data),
    )


def _cautions(data: Dataset) -> tuple[str, ...]:
    count, width = len(data.parameters), len(data.outputs)
    cautions = []
    if width < count:
        cautions.append(
            f"There are fewer outputs ({width}) than parameters ({count}), so they cannot fix "
            "every parameter."
        )
    if data.cells < 3 * max(count, width):
        cautions.append(
            f"{data.cells} cells are few for {max(count, width)} predictors, so in-sample R² "
            "flatters. Read the held-out values."
        )
    return tuple(cautions)


def predictions(
    data: Dataset, direction: Literal["forward", "reverse"], *, held_out: bool = True
) -> Array:
    """Each cell's predicted outputs (forward) or factors (reverse), in their own units."""
    given, wanted = (data.x, data.y) if direction == "forward" else (data.y, data.x)
    design = np.column_stack([z_scores(given), np.ones(data.cells)])
    own = design.T @ design + RIDGE * data.cells * np.eye(design.shape[1])
    cross = design.T @ wanted
    predicted = design @ np.linalg.solve(own, cross)
    for fold in range(FOLDS if held_out else 0):
        tested = np.ascontiguousarray(design[fold::FOLDS])
        weights = np.linalg.solve(own - tested.T @ tested, cross - tested.T @ wanted[fold::FOLDS])
        predicted[fold::FOLDS] = tested @ weights
    if direction == "forward":
        return from_scale(predicted, data.outputs)
    return np.exp(predicted.clip(-50, 50))  # an outlier's held-out estimate can be anything


def literal_inverse(data: Dataset) -> tuple[Array, Array, float]:
    """B⁻¹, the in-sample R² of Y·B⁻¹, and B's condition number.

    This is the paper's Figure 2 taken at its word. It magnifies whatever the forward fit
    misses, so estimates use the reverse regression instead. If B is not square, its
    pseudo-inverse serves.
    """
    x, y = z_scores(data.x), z_scores(data.y)
    forward = np.linalg.lstsq(x, y)[0]
    inverse = np.linalg.pinv(forward)
    return inverse, 1 - np.mean((y @ inverse - x) ** 2, axis=0), float(np.linalg.cond(forward))


def most_typical_cell(data: Dataset) -> int:
    """The cell that the forward regression predicts best, as an index into the dataset."""
    x, y = z_scores(data.x), z_scores(data.y)
    weights = np.linalg.solve(x.T @ x + RIDGE * data.cells * np.eye(x.shape[1]), x.T @ y)
    return int(np.argmin(((y - x @ weights) ** 2).sum(axis=1)))
