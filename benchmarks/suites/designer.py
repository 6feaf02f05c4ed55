"""How closely the Designer follows a drag in Chromium, on a protocol of 64 segments."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from backend.records import to_plain
from benchmarks.harness import Measurement
from tests.browser.drawing import Drawing, steps
from tests.processes import Server, chromium

_SEGMENTS = 64
_STEP_MS = 240
_DRAGS = 20
_MOVES_IN_A_DRAG = 8
_FRAME_MS = 1000 / 60

# Both clocks start at the input event's own time stamp. A message posted from an animation frame
# arrives once that frame's style, layout and paint are done.
_STOPWATCH = """() => {
    const timings = (window.timings = { moves: [], releases: [] });
    const afterFrame = (list, since) => requestAnimationFrame(() => {
        const channel = new MessageChannel();
        channel.port1.onmessage = () => list.push(performance.now() - since);
        channel.port2.postMessage(null);
    });
    const lane = document.querySelector(".editor-voltage");
    lane.addEventListener("pointermove", ({ buttons, timeStamp }) => {
        if (buttons) afterFrame(timings.moves, timeStamp);
    });

    let released, awaited;
    lane.addEventListener("pointerup", (event) => {
        [released, awaited] = [event.timeStamp, new Set(["current", "table", "maps"])];
    });
    const shown = (part) => () => {
        if (awaited?.delete(part) && !awaited.size) afterFrame(timings.releases, released);
    };
    document.querySelector(".editor").editor.workspace.on("response", shown("current"));
    const maps = document.querySelector("#designer-live-maps .js-plotly-plot");
    maps.on("plotly_afterplot", shown("maps"));
    const table = document.getElementById("designer-live-table");
    new MutationObserver(shown("table")).observe(table, { childList: true, subtree: true });
}"""


def measure() -> Iterator[Measurement]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), "--workers", 1) as server,
        chromium() as browser,
    ):
        timings = _drag(browser.new_page(base_url=server.url))
    for name, key, target in (
        ("Pointer move to drawn frame", "moves", round(_FRAME_MS, 1)),
        ("Release to new current, table and heat maps", "releases", 300),
    ):
        times = timings[key]
        detail = (
            f"median of {len(times)}; 90th percentile {np.percentile(times, 90):.0f} ms; "
            f"{_SEGMENTS} steps, hERG, SyncroPatch limits on, 1280×720"
        )
        yield Measurement(name, statistics.median(times), "ms", at_most=target, detail=detail)


def _drag(page: Page) -> dict[str, list[float]]:
    random = np.random.default_rng(0)
    levels = random.choice(np.arange(-120, 20, 5), _SEGMENTS).tolist()
    drawing = Drawing(page).open()
    drawing.choose("Rig", "SyncroPatch")
    drawing.show(to_plain(steps(*((level, _STEP_MS) for level in levels))))
    drawing.scored()
    page.wait_for_selector("#designer-live-maps .heatmaplayer image")
    page.wait_for_timeout(2000)  # the worker's start-up competes for the cores
    page.evaluate(_STOPWATCH)
    for done, index in enumerate(random.choice(_SEGMENTS, _DRAGS, replace=False).tolist()):
        time_ms = (index + 0.5) * _STEP_MS
        rise = (levels[index] + 5 * move for move in range(_MOVES_IN_A_DRAG + 1))
        press, *path = [drawing.pixel(time_ms, voltage) for voltage in rise]
        page.mouse.move(*press)
        page.mouse.down()
        for point in path:
            page.wait_for_timeout(random.uniform(1, 2) * _FRAME_MS)  # any phase of the frame
            page.mouse.move(*point)
        page.mouse.up()
        page.wait_for_function(f"timings.releases.length > {done}", polling=100)
    return page.evaluate("timings")
