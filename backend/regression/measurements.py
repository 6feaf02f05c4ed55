"""Measured outputs with their errors, and the errors assumed where the user gives none."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from backend.errors import InputError
from backend.records import Array, Record
from backend.regression.dataset import Dataset, OutputColumn, to_scale
from backend.tables.typed import typed_number

_FARTHEST = 1e20  # in multiples of the population's range


class Measurement(Record, frozen=True):
    """`error` is one standard deviation: in the output's unit, or a fraction if `relative`.

    None takes the usual error of that output, and 0 means exact.
    """

    output: str
    value: float
    error: float | None = None
    relative: bool = False


class Observation(Struct, frozen=True):
    """Measurements on the regression scales, where a logged output's error is relative."""

    columns: list[int]  # of the dataset's outputs
    outputs: tuple[OutputColumn, ...]
    y: Array
    sd: Array


def usual_error(name: str) -> tuple[float, bool]:
    """A typical experimental error, and whether it is relative. These are our assumptions."""
    name = name.casefold()
    if name.startswith("v"):
        return 1.0, False
    if name.startswith(("apd_diff", "frequency")):
        return 2.0, False
    if name.startswith("dca_diff"):
        return 0.05, False
    if name.startswith(("apd", "bclalt")):
        return 0.02, True
    if name.startswith(("dvdtmax", "maxslope", "dca", "ca_rest", "ca_dia")):
        return 0.1, True
    return 0.05, True


def error_text(error: float, relative: bool) -> str:
    return f"{100 * error:g}%" if relative else f"{error:g}"


def parse_measurement(output: str, value: object, error: object = None) -> Measurement:
    """Read a value and an error as typed, such as 270 and "2%". A blank error is the usual one."""
    number = typed_number(value, f"The value of {output}")
    text = "" if error is None else str(error).strip()
    if not text:
        return Measurement(output, number)
    size = typed_number(text.removesuffix("%"), f"The error of {output}")
    if text.endswith("%"):
        return Measurement(output, number, size / 100, relative=True)
    return Measurement(output, number, size)


def _scaled_error(measured: Measurement, output: OutputColumn) -> float:
    error, relative = measured.error, measured.relative
    if error is None:
        error, relative = usual_error(output.name)
    if not math.isfinite(measured.value):
        raise InputError(f"The value of {output.name} must be a finite number.")
    if not 0 <= error < math.inf:
        raise InputError(f"The error of {output.name} must be 0 or more.")
    if output.logged and measured.value <= 0:
        raise InputError(
            f"{output.name} is positive in every cell, so {measured.value:g} cannot be matched."
        )
    absolute = error * abs(measured.value) if relative else error
    return absolute / measured.value if output.logged else absolute


def observe(data: Dataset, measurements: Sequence[Measurement]) -> Observation:
    if not measurements:
        raise InputError("Give the value of at least one output.")
    columns = [data.output_index(measured.output) for measured in measurements]
    outputs = [data.outputs[column] for column in columns]
    for index, output in enumerate(outputs):
        if output in outputs[:index]:
            raise InputError(f"{output.name} is given twice. Give the mean and its error.")
    errors = [_scaled_error(*pair) for pair in zip(measurements, outputs, strict=True)]
    values = np.array([measured.value for measured in measurements])
    seen = Observation(columns, tuple(outputs), to_scale(values, outputs), np.array(errors))
    _require_within_reach(data, seen)
    return seen


def _require_within_reach(data: Dataset, seen: Observation) -> None:
    """A wrong unit gives a warning later. No unit is this wrong, and the sums would overflow."""
    for column, value, sd in zip(seen.columns, seen.y.tolist(), seen.sd.tolist(), strict=True):
        own = data.y[:, column]
        for what, size in (("value", abs(value - own[0])), ("error", sd)):
            if size > _FARTHEST * np.ptp(own):
                low, high = data.values[:, column].min(), data.values[:, column].max()
                raise InputError(
                    f"The {what} of {data.output_names[column]} is out of all proportion to the "
                    f"population's values, which run from {low:.4g} to {high:.4g}. Check it."
                )


def expected_errors(
    data: Dataset,
    given: Sequence[Measurement] = (),
    errors: Mapping[str, float | str] | None = None,
) -> Array:
    """Every output's error on its regression scale: as measured, or else at its median."""
    medians = np.median(data.values[:5_000], axis=0).tolist()
    typical = [Measurement(*pair) for pair in zip(data.output_names, medians, strict=True)]
    for name, error in (errors or {}).items():
        index = data.output_index(name)
        typical[index] = parse_measurement(name, medians[index], error)
    for measured in given:
        typical[data.output_index(measured.output)] = measured
    return observe(data, typical).sd
