"""Regression, inference and the cascade on 100,000 cells: functions, commands and pages."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, expect
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import ionsight
from backend.cells.outputs import standard_outputs
from backend.cells.study import OK, Population, Study
from backend.records import to_json
from backend.regression import inverse
from backend.regression.cascade import Cascade, middle_range
from backend.regression.dataset import Dataset, from_scale
from backend.regression.emulator import emulator_for
from backend.regression.linear import FOLDS, regress, z_scores
from backend.regression.measurements import Measurement as Measured
from backend.regression.ranking import rank_experiments
from backend.tables import write_csv
from benchmarks.harness import Measurement, one_core, run_python, seconds
from components.population_figures import output_histograms
from ionsight.api.regression import dataset
from tests.browser.reading import stat
from tests.processes import Server, chromium

_ROWS = 100_000
_PEER_ROWS = 10_000
_DRAGS = 20

# From the pointer event's own time stamp until both figures are drawn and a frame is painted.
_STOPWATCH = """() => {
    const timings = (window.timings = []);
    let moved, awaited;
    document.addEventListener("mousemove", (event) => {
        if (event.buttons) [moved, awaited] = [event.timeStamp, new Set(["grid", "steps"])];
    }, true);
    for (const name of ["grid", "steps"]) {
        document.querySelector(`#cascade-${name} .js-plotly-plot`).on("plotly_afterplot", () => {
            if (!awaited?.delete(name) || awaited.size) return;
            requestAnimationFrame(() => setTimeout(() => timings.push(performance.now() - moved)));
        });
    }
}"""


def measure() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        simulated = ionsight.population("tnnp2004", cells=300)
        simulated.to_csv(small, index=False)
        _write_emulated(dataset(simulated), large)
        with one_core():
            yield from _functions(dataset(small), dataset(large))
        yield from _commands(small, large)
        with Server(Path(folder), "--workers", 1) as server, chromium() as browser:
            page = browser.new_page(base_url=server.url)
            expect.set_options(timeout=60_000)
            yield from _pages(page, large)


def _write_emulated(data: Dataset, path: Path) -> None:
    """Rows with the columns and correlations of tnnp2004, without the wait for simulating them."""
    rng, emulator = np.random.default_rng(0), emulator_for(data)
    x = rng.normal(0, 0.15, (_ROWS, len(data.parameters)))
    values = from_scale(emulator.predict(x) + rng.choice(emulator.residuals, _ROWS), data.outputs)
    columns = np.column_stack([np.exp(x), values]).round(6).T
    write_csv(path, dict(zip(data.parameters + data.output_names, columns, strict=True)))


def _with_scikit_learn(data: Dataset) -> float:
    """The same fits and elimination as a script would do them. Gives the kept set's mean R²."""
    x, y = z_scores(data.x), z_scores(data.y)
    folds = PredefinedSplit(np.arange(data.cells) % FOLDS)
    cross_val_predict(LinearRegression(), x, y, cv=folds)
    cross_val_predict(LinearRegression(), y, x, cv=folds)
    while y.shape[1] > x.shape[1]:
        fewer = (np.delete(y, column, axis=1) for column in range(y.shape[1]))
        scored = ((LinearRegression().fit(left, x).score(left, x), left) for left in fewer)
        best, y = max(scored, key=lambda pair: pair[0])
    return best


def _functions(small: Dataset, large: Dataset) -> Iterator[Measurement]:
    """`select()` gives a dataset with nothing cached."""
    some = Dataset(
        large.parameters,
        large.outputs,
        *(column[:_PEER_ROWS] for column in (large.factors, large.values, large.rows)),
        total=_PEER_ROWS,
    )
    for data in (small, some):
        scores: list[float] = []
        theirs = seconds(lambda d=data, s=scores: s.append(_with_scikit_learn(d)), 1)
        ours = seconds(lambda d=data: regress(d.select()))
        assert abs(scores[0] - regress(data).from_kept.r2.mean()) < 1e-6
        yield Measurement(
            f"Regression with elimination, {data.cells:,} cells, against scikit-learn",
            theirs / ours,
            "×",
            detail=f"{1000 * ours:.1f} ms against {theirs:.2f} s; the peer refits each subset",
        )
    yield Measurement(
        f"Regression with elimination, {_ROWS:,} cells",
        1000 * seconds(lambda: regress(large.select())),
        "ms",
    )
    measured = list(map(Measured, large.output_names, large.values[0].tolist()))
    for data in (small, large):
        size = f"{data.cells:,} cells"
        inferring = seconds(lambda d=data: inverse.infer(d.select(), measured))
        yield Measurement(f"Nonlinear inverse with its emulator, {size}", 1000 * inferring, "ms")
        ranking = seconds(lambda d=data: rank_experiments(d.select()))
        yield Measurement(f"Ranking of experiments with its emulator, {size}", 1000 * ranking, "ms")
    cascade = Cascade(large)
    ranges = [middle_range(large, name) for name in ("APD", "Vrest", "Vpeak")]
    staging = seconds(lambda: cascade.stages(ranges))
    yield Measurement(f"Cascade of three ranges, {_ROWS:,} cells", 1000 * staging, "ms")
    outputs = tuple(standard_outputs()[name] for name in large.output_names)
    cells = Population(Study(), outputs, large.rows, large.factors, large.values, (OK,) * _ROWS)
    drawing = seconds(lambda: to_json(output_histograms(cells)))
    yield Measurement(f"Output histograms of a population, {_ROWS:,} cells", 1000 * drawing, "ms")
    refitting = seconds(lambda: ionsight.infer(small, measured, refit=True), 2)
    yield Measurement("Refit of a tnnp2004 cell from 32 noisy outputs", refitting, "s")


def _commands(small: Path, large: Path) -> Iterator[Measurement]:
    for path, size in ((small, "300 rows"), (large, f"{_ROWS:,} rows")):
        for words in (["regress"], ["infer", "-m", "APD=270", "-m", "Vpeak=36"]):
            elapsed, peak = run_python("-m", "ionsight", *words, str(path), "--json")
            yield Measurement(f"`{words[0]}`, {size}", elapsed, "s", detail=f"{peak:.0f} MB")


def _pages(page: Page, table: Path) -> Iterator[Measurement]:
    page.goto("/cascade")
    expect(page.locator("#cascade-summary")).to_contain_text("of 300")
    start = time.perf_counter()
    page.locator("#cascade-source-upload input").set_input_files(table)
    summary = "document.querySelector('#cascade-summary')?.textContent"
    page.wait_for_function(f"{summary}.includes('of {_ROWS:,}')", polling=20)  # `expect` is coarse
    size = f"{table.stat().st_size / 1e6:.0f} MB"
    yield Measurement(
        f"Upload to cascade, {_ROWS:,} rows", time.perf_counter() - start, "s", detail=size
    )

    page.wait_for_url("**/*ranges=*")
    page.evaluate(_STOPWATCH)
    thumb = page.get_by_role("slider", name="Upper end of APD")
    thumb.hover()
    box = thumb.bounding_box()
    page.mouse.down()
    for drag in range(_DRAGS):
        page.mouse.move(box["x"] + 12 + 3 * drag, box["y"])
        page.wait_for_function(f"timings.length > {drag}", polling=100)
    page.mouse.up()
    timings = page.evaluate("timings")
    yield Measurement(
        f"Cascade drag to redrawn histograms, {_ROWS:,} rows",
        statistics.median(timings),
        "ms",
        at_most=200,
        detail=f"median of {len(timings)} moves; slowest {max(timings):.0f} ms",
    )

    query = page.url.partition("?")[2].partition("&")[0]
    page.goto(f"/regression?{query}", wait_until="commit")
    first, later = (
        page.wait_for_function(
            f"document.querySelector('#{figure} .point') && performance.now() / 1000", polling=20
        ).json_value()
        for figure in ("reverse-scatter", "forward-scatter")
    )
    expect(stat(page, "Usable cells")).to_have_text(f"{_ROWS:,}")
    detail = f"its forward fit, out of view, after {later:.2f} s"
    yield Measurement(f"Regression's first screen drawn, {_ROWS:,} rows", first, "s", detail=detail)
