"""The editor by mouse, touch, keyboard and table."""

import numpy as np
import pytest
from playwright.sync_api import expect

from backend.protocols.library import LIBRARY, library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Increment, Polyline, Ramp, Samples, Sines, Step, Wave
from backend.protocols.timeline import play
from backend.records import to_plain
from tests.browser.drawing import Drawing, steps

FOUR = steps((-80, 500), (40, 1000), (-120, 500), (-80, 1000))
EVERY_SHAPE = Protocol(
    "Every shape",
    -70.0,
    (
        Family(
            (
                Ramp(Increment(100.0, 20.0), (0.0, 30.0, -20.0)),
                Sines(200.0, -30.0, (Wave(20.0, 7.0, 1.0), Wave(5.0, 31.0))),
                Polyline((0.0, 20.0, 100.0), (40.0, 10.0, -80.0)),
                Ramp(80.0, -100.0, 20.0),
                Step((50.0, 60.0, 90.0), Increment(-60.0, 10.0)),
            ),
            sweeps=3,
            interval_ms=545.0,  # only the first sweep is followed by a rest
        ),
    ),
)


@pytest.fixture
def drawing(page):
    drawing = Drawing(page).open()
    drawing.show(to_plain(FOUR))
    return drawing


def played(protocol):
    timeline = play(protocol)
    sweeps, times = timeline.sample_times(0.5)
    return timeline.voltage(timeline.sweep_starts_ms[sweeps] + times + 0.03)


def test_the_mouse_moves_levels_edges_and_segments(drawing, page):
    drawing.drag((1000, 40), (1000, 1))
    assert drawing.segments[1] == Step(1000, 0)
    drawing.drag((1500, -60), (1200, -60))
    assert drawing.segments[1:3] == (Step(700, 0), Step(500, -120))
    page.keyboard.down("Shift")
    drawing.drag((500, 40), (700, 40))
    page.keyboard.up("Shift")
    assert drawing.segments[:2] == (Step(700, -80), Step(500, 0))
    drawing.drag((1450,), (300,))
    assert [segment.level_mV for segment in drawing.segments] == [-120, -80, 0, -80]
    page.mouse.dblclick(*drawing.pixel(2000, -20))
    assert drawing.segments[3:] == (Step(300, -80), Step(700, -80))

    before = drawing.protocol
    drawing.drag((250, -120), (250, 0), release=False)
    expect(drawing.status).to_contain_text("Segment 1: 0 mV")
    page.keyboard.press("Escape")
    page.mouse.up()
    assert drawing.protocol == before

    drawing.press(*["Control+z"] * 5)
    assert drawing.protocol == FOUR
    drawing.press(*["Control+y"] * 5)
    assert drawing.protocol == before

    page.mouse.move(*drawing.pixel(1000, 50))
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.wait_for_function("document.querySelector('.editor').editor.workspace.zoomed")
    start = drawing.evaluate("editor.workspace.view.from")
    drawing.drag((1000, 50), (800, 50))
    assert drawing.evaluate("editor.workspace.view.from") == pytest.approx(start + 200, abs=5)
    assert drawing.protocol == before


def test_a_sketch_becomes_steps_and_ramps(drawing, page):
    page.get_by_role("button", name="Sketch").click()
    drawing.drag((1000, 0), (1400, 2), (1400, -60), (1800, -60), (2400, 50))
    assert drawing.segments == (
        *(Step(500, -80), Step(500, 40)),
        *(Step(400, 0), Step(400, -60), Ramp(600, 50)),
        Step(600, -80),
    )


def test_touch_drags_and_pinches(drawing, page):
    screen = page.context.new_cdp_session(page)

    def touch(phase, *points):
        fingers = [dict(zip("xy", point, strict=True)) for point in points]
        screen.send("Input.dispatchTouchEvent", {"type": phase, "touchPoints": fingers})

    touch("touchStart", drawing.pixel(1000, 30))  # a finger may miss the line a little
    touch("touchMove", drawing.pixel(1000, -10))
    touch("touchEnd")
    assert drawing.segments[1] == Step(1000, 0)
    close, apart = ([drawing.pixel(ms, 50) for ms in pair] for pair in ((1200, 1800), (900, 2100)))
    touch("touchStart", *close)
    touch("touchMove", *apart)
    touch("touchEnd")
    view = drawing.evaluate("editor.workspace.view")
    assert view["to"] - view["from"] == pytest.approx(1.04 * 3000 / 2, rel=0.02)


def test_the_keyboard_does_every_edit_and_locks_hold(drawing):
    drawing.press("Home", "ArrowRight", "ArrowDown", "ArrowDown", "Shift+ArrowRight")
    assert drawing.segments[1] == Step(1010, 30)
    drawing.press("d", "]", "s", "a", "Home", "Delete")
    assert drawing.segments[:5] == (
        *(Step(1010, 30), Step(500, -120)),
        *(Step(500, 30), Step(510, 30), Step(260, -10)),
    )
    drawing.press("l", "ArrowUp")
    expect(drawing.status).to_contain_text("Segment 1 is locked")
    drawing.press("Delete", "ArrowRight", "[")
    assert drawing.segments[:2] == (Step(500, -120), Step(1010, 30))
    expect(drawing.cell("Lock", 2)).to_be_checked()


def test_the_table_edits_the_drawing_and_takes_a_paste(drawing, page):
    def enter(cell, text):
        cell.fill(text)
        cell.press("Enter")

    enter(drawing.cell("Level (mV)", 2), "−12,5")
    expect(drawing.cell("Level (mV)", 3)).to_be_focused()
    drawing.cell("Shape", 3).select_option("ramp")
    assert drawing.segments[1:3] == (Step(1000, -12.5), Ramp(500, -120))

    before = drawing.protocol
    for text, cause in (
        ("1,000", "could mean"),
        ("-5", "needs 0 or more"),
        ("0x10", "not a number"),
    ):
        enter(drawing.cell("Duration (ms)", 1), text)
        expect(drawing.status).to_contain_text(cause)
        expect(drawing.cell("Duration (ms)", 1)).to_have_value("500")
    drawing.paste(drawing.cell("Level (mV)", 1), "20\t100\n1000\t40\n")
    expect(drawing.status).to_contain_text("the limit is ±500 mV")
    assert drawing.protocol == before

    drawing.paste(drawing.cell("Level (mV)", 4), "20\t100\r\n\r\n-40,5\t250\t\r\n")
    assert drawing.segments[3:] == (Step(100, 20), Step(250, -40.5))
    page.keyboard.press("Control+z")
    assert drawing.protocol == before

    enter(page.get_by_label("Sweeps", exact=True), "3")
    enter(drawing.cell("Δ level (mV)", 2), "20")
    enter(drawing.cell("Duration (ms)", 4), "10; 30; 100")
    assert drawing.segments[1].level_mV == Increment(-12.5, 20)
    assert drawing.segments[3].duration_ms == (10, 30, 100)
    drawing.drag((1000, 27.5), (1000, 50))  # the third sweep's line
    assert drawing.segments[1].level_mV == Increment(-12.5, 31.25)

    drawing.cell("Shape", 1).select_option("sines")
    drawing.cell("Shape", 1).focus()
    page.get_by_role("button", name="Remove wave 1").click()
    enter(page.get_by_label("Frequency (Hz) of wave 1"), "25")
    assert drawing.segments[0] == Sines(500, -80, (Wave(10, 25),))


def test_the_drawing_is_what_the_server_plays_and_splitting_changes_no_voltage(drawing):
    sampled = Protocol("Sampled", 0.0, (Family((Samples(0.5, np.repeat([-80.0, 20.0], 99)),)),))
    for protocol in (EVERY_SHAPE, sampled, *map(library_protocol, LIBRARY)):
        drawing.show(to_plain(protocol))
        drawn = drawing.evaluate(
            """import("/assets/editor/timeline.mjs").then(({ voltageAt }) =>
                editor.workspace.played.flat().flatMap(({ parts }, sweep) => parts.map((part) =>
                    [sweep, part.start + part.duration / 3, voltageAt(part, part.duration / 3)]))
            )"""
        )
        sweeps, times, voltages = np.transpose(drawn)
        timeline = play(protocol)
        expected = timeline.voltage(timeline.sweep_starts_ms[sweeps.astype(int)] + times)
        np.testing.assert_allclose(voltages, expected, atol=1e-6)

    for protocol in (EVERY_SHAPE, sampled):
        count = len(protocol.families[0].segments)
        drawing.show(to_plain(protocol))
        drawing.press("Home", *["s", "ArrowRight"] * count)
        assert len(drawing.segments) == 2 * count
        np.testing.assert_allclose(played(drawing.protocol), played(protocol), atol=1e-5)


def test_a_reload_or_a_closed_tab_loses_no_edit(drawing, page):
    drawing.press("Home", "ArrowUp", "l")
    edited = drawing.protocol
    page.reload()
    assert drawing.ready().protocol == edited
    expect(drawing.cell("Lock", 1)).to_be_checked()

    other = Drawing(page.context.new_page()).open("/designer?protocol=pr7")
    assert other.protocol == library_protocol("pr7")
    other.press("End", "ArrowUp")
    newest = other.protocol
    other.page.close()

    page.reload()
    assert drawing.ready().protocol == edited
    drawing.press("Control+z", "Control+z")
    assert drawing.protocol == FOUR
    page.get_by_role("button", name="Drafts").click()
    page.get_by_role("button", name="pr7,").click()
    assert drawing.protocol == newest
    assert Drawing(page.context.new_page()).open().protocol == newest
