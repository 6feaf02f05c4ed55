"""Compute a bundled run again, and see whether the result is the same."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from backend.records import from_json, from_plain, to_json
from tasks.build import build, libraries
from tasks.bundle import Bundle
from tasks.direct import run_job
from tasks.kinds import kind_named
from tasks.status import timestamp


@dataclass(frozen=True)
class Rerun:
    """A run, computed again.

    Attributes:
        result: The new result.
        difference: Its largest relative difference from the bundled result, timings aside. It is
            0 if they are identical, and None if the bundled run never finished.
        bundle: The new run.
    """

    result: Any
    difference: float | None
    bundle: Bundle


def repeat(
    earlier: Bundle,
    *,
    workers: int | None = None,
    broker: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Rerun:
    kind = kind_named(earlier.manifest.kind)
    request = from_json(earlier.request, kind.request_type)
    expected = None
    if earlier.result and earlier.manifest.state == "done":
        expected = from_json(earlier.result, kind.result_type)
        request = kind.reached(request, expected) if kind.reached else request
    text = to_json(run_job(kind, request, workers=workers, broker=broker, on_progress=on_progress))
    result = from_json(text, kind.result_type)
    manifest = msgspec.structs.replace(
        earlier.manifest,
        created=timestamp(time.time()),
        state="done",
        versions={"ionsight": build()} | libraries(),
    )
    compared = result
    if expected is not None and earlier.manifest.versions.get("ionsight") != build():
        shared = _as_far_as(msgspec.json.decode(earlier.result or b""), msgspec.json.decode(text))
        compared = from_plain(shared, kind.result_type)
    found = None if expected is None else difference(expected, compared)
    return Rerun(result, found, Bundle(manifest, to_json(request), text))


def _as_far_as(then: Any, now: Any) -> Any:
    """The part of a result's JSON that can be compared with another version's.

    That leaves out fields added since, and traces, whose times are the solver's own choice.
    """
    if isinstance(then, dict) and isinstance(now, dict):
        return {
            key: then[key] if key == "traces" else _as_far_as(then[key], now[key])
            for key in now
            if key in then
        }
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(_as_far_as, then, now))
    return now


def difference(first: Any, second: Any) -> float:
    """The largest relative difference between two records; 1 where they differ in form.

    Fields named `seconds` or `…_seconds` are timings, and are left out.
    """
    if isinstance(first, msgspec.Struct) and type(first) is type(second):
        names = [name for name in first.__struct_fields__ if not name.endswith("seconds")]
        return difference(*([getattr(side, name) for name in names] for side in (first, second)))
    if isinstance(first, dict) and isinstance(second, dict):
        return difference(list(first.items()), list(second.items()))
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return max(map(difference, first, second), default=0.0) if len(first) == len(second) else 1
    if isinstance(first, np.ndarray | float) and isinstance(second, np.ndarray | float):
        return _numeric_difference(np.asarray(first, float), np.asarray(second, float))
    return float(type(first) is not type(second) or first != second)


def _numeric_difference(first: np.ndarray, second: np.ndarray) -> float:
    if first.shape != second.shape:
        return 1.0
    unequal = (first != second) & ~(np.isnan(first) & np.isnan(second))
    first, second = first[unequal], second[unequal]
    with np.errstate(invalid="ignore"):
        relative = np.abs(first - second) / np.maximum(np.abs(first), np.abs(second))
    return float(np.nan_to_num(relative, nan=1.0).max(initial=0.0))
