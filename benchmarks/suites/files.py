"""Reading and writing tables and protocol files, at a usual size and at ten times it."""

import io
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from backend.protocols.formats import read_protocol, write_protocol
from backend.protocols.library import library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.rigs import check_rig
from backend.protocols.segments import Step
from backend.tables import csv_bytes, read_table
from benchmarks.harness import Measurement, one_core, run_python, seconds


def _scaling(name: str, small: Callable[[], object], large: Callable[[], object]) -> Measurement:
    quick, slow = seconds(small), seconds(large, repeats=2)
    detail = f"{quick * 1000:.3g} ms, then {slow * 1000:.4g} ms"
    return Measurement(
        f"{name}: growth at 10 times the size", slow / quick, "×", at_most=15, detail=detail
    )


def _against(name: str, ours: Callable[[], object], peer: Callable[[], object]) -> Measurement:
    own, other = seconds(ours), seconds(peer, repeats=2)
    return Measurement(
        name, other / own, "×", detail=f"{own * 1000:.3g} ms against {other * 1000:.4g} ms"
    )


def _population(rows: int) -> dict[str, np.ndarray]:
    values = np.random.default_rng(0).lognormal(size=(48, rows)).round(6)
    values[16:, ::50] = np.nan
    status = np.where(np.isnan(values[-1]), "no beat", "ok")
    return {f"column{index}": column for index, column in enumerate(values)} | {"status": status}


def _steps(count: int) -> Protocol:
    levels = np.random.default_rng(0).integers(-120, 60, count).tolist()
    return Protocol("steps", -80.0, (Family(tuple(Step(20.0, float(mV)) for mV in levels)),))


def _tables() -> Iterator[Measurement]:
    import pandas as pd

    small, large = _population(5_000), _population(50_000)
    small_csv, large_csv = csv_bytes(small), csv_bytes(large)
    name = "a population table of 5,000 cells"
    yield _scaling(f"Write {name}", partial(csv_bytes, small), partial(csv_bytes, large))
    yield _scaling(f"Read {name}", *(partial(read_table, "t", d) for d in (small_csv, large_csv)))
    yield _against(
        f"Write {name}, against pandas", partial(csv_bytes, small), pd.DataFrame(small).to_csv
    )
    yield _against(
        f"Read {name}, against pandas (already imported)",
        partial(read_table, "t", small_csv),
        lambda: pd.read_csv(io.BytesIO(small_csv)),
    )


def _protocols(folder: Path) -> Iterator[Measurement]:
    import myokit.formats.axon
    import pyabf

    pr7 = library_protocol("pr7")
    cases = {key: ("Pr7 in 80,000 samples", [(pr7, 0.1), (pr7, 0.01)]) for key in ("csv", "atf")}
    for key in ("steps", "mmt", "json"):
        cases[key] = ("640 steps", [(_steps(640), 0.1), (_steps(6400), 0.1)])
    for key, (name, sizes) in cases.items():
        writes = [partial(write_protocol, p, key, interval_ms=ms) for p, ms in sizes]
        yield _scaling(f"Export {name} as {key}", *writes)
        exports = [write() for write in writes]
        reads = [partial(read_protocol, export.file_name, export.data) for export in exports]
        yield _scaling(f"Import {name} from {key}", *reads)

    path, data = folder / "pr7.atf", write_protocol(pr7, "atf").data
    path.write_bytes(data)
    for peer, read in (("pyABF", pyabf.ATF), ("Myokit", myokit.formats.axon.AtfFile)):
        ours = partial(read_protocol, path.name, data)
        yield _against(f"Import Pr7 from ATF, against {peer}", ours, partial(read, path))

    steps = _steps(64)
    eph = write_protocol(steps, "eph").data
    for name, work in {
        "Export 64 steps as eph": partial(write_protocol, steps, "eph"),
        "Import 64 steps from eph": partial(read_protocol, "p.eph", eph),
        "Check 64 steps against a rig": partial(check_rig, steps, "syncropatch"),
        "Approximate Pr7 for eph": partial(write_protocol, pr7, "eph", approximate=True),
    }.items():
        yield Measurement(name, seconds(work) * 1000, "ms", at_most=30)


def _commands(folder: Path) -> Iterator[Measurement]:
    huge = folder / "huge.csv"
    for name, most_MB, *arguments in (
        ("staircase to eph", 60, "staircase", "-o", folder / "p.eph"),
        ("Pr5 to a CSV of 9.3 million rows", 60, "pr5", "--dt", 0.01, "-o", huge),
        ("that CSV back to a step table", 600, huge, "-o", folder / "p.txt"),
    ):
        elapsed, megabytes = run_python("-m", "ionsight", "convert", *map(str, arguments))
        yield Measurement(f"ionsight convert, {name}", elapsed, "s")
        yield Measurement(f"ionsight convert, {name}: memory", megabytes, "MB", at_most=most_MB)


def measure() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder, one_core():
        yield from _tables()
        yield from _protocols(Path(folder))
        yield from _commands(Path(folder))
