"""The Designer page, from an edit to a score, a file and a link."""

import csv
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from backend.information.scores import Noise, ScoreSettings
from backend.information.scoring import score_protocol
from backend.information.traces import draw_traces
from backend.models.choice import ChannelChoice, ModelSource
from backend.protocols.formats import read_protocol
from backend.protocols.library import library_protocol
from backend.protocols.segments import Increment, Step
from backend.protocols.settings import varied
from backend.protocols.timeline import play
from backend.records import to_plain
from tests.browser.drawing import Drawing, steps


@pytest.fixture
def drawing(page):
    return Drawing(page).open()


def downloaded(button):
    with button.page.expect_download() as download:
        button.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def expect_score(page, protocol, **settings):
    """Wait until the table holds the errors that the backend gives this protocol."""
    errors = np.sqrt(score_protocol(protocol, ScoreSettings(**settings)).eev).tolist()
    page.wait_for_function(
        """(errors) => {
            const table = document.querySelector("#designer-live-table .data-table");
            const rows = table ? JSON.parse(table.dataset.table).rows : [];
            return errors.every((error, n) => Math.abs(rows[n]?.[1].value / error - 1) < 1e-9);
        }""",
        arg=errors,
    )


def upload(drawing, name, data):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    drawing.page.locator("#designer-import-file input").set_input_files(file)


def test_the_score_and_current_follow_an_edit(drawing, page, accessibility_faults):
    expect_score(page, library_protocol("staircase"))
    for part in (
        ".editor-voltage",
        ".editor-response",
        "#designer-live-table",
        "#designer-live-maps",
    ):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.95)
    expect(page.locator(".editor-response .learnt").last).to_have_attribute("d", re.compile("^M"))
    assert not accessibility_faults()

    drawing.click("Pin")
    expect(page.locator("#designer-live-summary")).to_contain_text("same")
    drawing.drag((1400, 40), (1400, -100))
    expect_score(page, drawing.protocol)
    expect(page.locator("#designer-live-summary")).to_contain_text(re.compile(r"× (worse|better)"))

    drawing.scored()
    _, table = downloaded(page.get_by_role("button", name="Download the traces as CSV"))
    current = [float(row["current_nA"]) for row in csv.DictReader(io.StringIO(table.decode()))]
    np.testing.assert_allclose(current, draw_traces(drawing.protocol, ChannelChoice()).current)
    page.locator("#theme-switch").click()
    _, picture = downloaded(page.get_by_role("button", name="Download the traces as SVG"))
    voltage = ElementTree.fromstring(picture).find(".//*[@class='command']")
    assert voltage.get("stroke") == "rgb(27, 36, 48)"  # dark ink, though the theme is dark
    assert "Current (nA)" in ElementTree.fromstring(picture).itertext()
    _, picture = downloaded(page.get_by_role("button", name="Download the traces as PNG"))
    assert picture.startswith(b"\x89PNG")

    page.locator("#designer-method").get_by_text("Paper").click()
    expect(page.locator("#designer-paper-summary")).to_contain_text("Against staircase")
    expect(page.get_by_text("The drawing has changed")).to_be_hidden()
    page.wait_for_url(re.compile("job="))
    with page.context.browser.new_context() as colleague:
        theirs = Drawing(colleague.new_page()).open(page.url)
        summary = page.locator("#designer-paper-summary").text_content()
        expect(theirs.page.locator("#designer-paper-summary")).to_have_text(summary)
        expect(theirs.page.get_by_role("button", name="Unpin")).to_be_visible()
        expect(theirs.page.locator("#designer-paper")).to_have_class("current")
        assert theirs.protocol == drawing.protocol
    drawing.press("ArrowUp")
    expect(page.get_by_text("The drawing has changed")).to_be_visible()
    expect(page).not_to_have_url(re.compile("job="))
    page.reload()
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    drawing.click("Compare")
    expect(page.get_by_role("heading", name="Compare", level=1)).to_be_visible()
    expect(page.locator(".job-bar")).to_contain_text("staircase, staircase (pinned)")


def test_another_channel_is_scored_and_survives_a_reload(drawing, page):
    drawing.click("Channel and noise", "tab")
    drawing.choose("Channel model", "Zeng")
    calcium = ChannelChoice(ModelSource("zeng1995"))
    expect_score(page, drawing.protocol, channel=calcium)
    page.wait_for_url(re.compile("settings="))
    page.reload()
    expect_score(page, drawing.ready().protocol, channel=calcium)

    drawing.show(to_plain(steps((-80, 0))))
    expect(page.get_by_role("alert")).to_contain_text("lasts 0 ms")
    expect(page.locator(".editor-response .current")).to_have_count(0)


def test_a_late_answer_never_replaces_a_newer_score(drawing, page):
    expect_score(page, library_protocol("staircase"))
    held = []

    def hold_back_pr3(route):
        if '"name":"pr3"' in route.request.post_data and "designer-live" in route.request.post_data:
            held.append((route, route.fetch()))
        else:
            route.continue_()

    page.route("**/_dash-update-component*", hold_back_pr3)
    drawing.show(to_plain(library_protocol("pr3")))
    while not held:
        page.wait_for_timeout(50)
    drawing.show(to_plain(library_protocol("pr7")))
    expect_score(page, library_protocol("pr7"))
    shown = page.locator("#designer-live-table").inner_text()
    route, response = held[0]
    with page.expect_response(lambda answer: answer.request == route.request):
        route.fulfill(response=response)
    page.wait_for_timeout(500)
    assert page.locator("#designer-live-table").inner_text() == shown
    assert drawing.evaluate("editor.workspace.response.sweeps.length") == 1


def test_import_asks_what_is_unclear_and_a_bad_file_changes_nothing(drawing, page):
    drawing.click("Import…")
    upload(drawing, "cut.abf", b"ABF2" + bytes(40))
    expect(page.get_by_role("alert")).to_contain_text("cut.abf")
    assert drawing.protocol == library_protocol("staircase")
    drawing.close_dialog("Import…")
    drawing.click("Import…")
    expect(page.get_by_role("dialog")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)

    upload(drawing, "mine.csv", b"Voltage (mV);Duration\n-80;2,5\n40;1,5\n")
    page.get_by_role("radio", name=re.compile("^seconds", re.IGNORECASE)).click()
    expect(drawing.status).to_contain_text("Read mine.csv")
    assert drawing.segments == (Step(2500, -80), Step(1500, 40))

    expect(page.get_by_role("dialog")).to_be_hidden()
    drawing.paste(drawing.cell("Level (mV)", 1), "Duration (s)\tVoltage (mV)\n1\t-90\n0.5\t20\n")
    expect(drawing.status).to_contain_text("Read Pasted table")
    assert drawing.segments == (Step(1000, -90), Step(500, 20))
    expect(page.get_by_role("dialog")).to_be_hidden()
    drawing.press("Control+z", "Control+z")
    assert drawing.protocol == library_protocol("staircase")


def test_export_is_exact_or_approximate_by_choice(drawing, page, accessibility_faults):
    drawing.choose("Rig", "Clampex 10")
    expect(page.locator(".designer-limits .broken")).to_contain_text("of 10")
    drawing.choose("Rig", "SyncroPatch")
    drawing.drag((1400, 40), (1400, 20))
    drawing.click("Export…")
    name, data = downloaded(page.get_by_role("button", name="Download", exact=True))
    times = np.arange(0.5, 15_400)
    assert name == "staircase.eph"
    exported = play(read_protocol(name, data)).voltage(times)
    np.testing.assert_allclose(exported, play(drawing.protocol).voltage(times), atol=1e-9)
    assert exported[1400] == 20
    drawing.close_dialog("Export…")

    drawing.choose("Open a protocol", "pr7")
    expect(page.locator(".designer-limits .broken").first).to_be_visible()
    drawing.click("Export…")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("sine")
    expect(page.get_by_role("button", name="Download", exact=True)).to_be_hidden()
    assert not accessibility_faults()
    name, data = downloaded(page.get_by_role("button", name="Download the approximation"))
    assert len(read_protocol(name, data).families[0].segments) <= 64


def test_a_saved_protocol_reopens_by_link_and_in_compare(drawing, page, browser):
    name = "<b>Mine</b> & 50% #1"
    drawing.show(to_plain(steps((-80, 200), (40, 1500), (-120, 500), (-40, 1500))))
    drawing.click("Channel and noise", "tab")
    page.locator("#designer-noise-sd").fill("5 pA")
    expect(page.get_by_role("alert")).to_contain_text("Noise SD is '5 pA', which is not a number")
    page.locator("#designer-noise-sd").clear()
    page.locator("#designer-noise-sd").press_sequentially("5e-2")
    noise = Noise(sd=0.05)
    expect_score(page, drawing.protocol, noise=noise)
    drawing.click("Save…")
    expect(page.get_by_role("textbox", name="Name", exact=True)).to_have_value("Steps")
    page.get_by_role("textbox", name="Name", exact=True).fill(name)
    drawing.click("Save")
    link = page.get_by_role("link", name="/designer?protocol=").inner_text()
    expect(page.get_by_label("Protocol name")).to_have_value(name)
    first = drawing.protocol

    with browser.new_context() as colleague:
        theirs = Drawing(colleague.new_page()).open(link)
        assert theirs.protocol == first
        expect_score(theirs.page, first, noise=noise)

    drawing.close_dialog("Save…")
    drawing.press("ArrowUp")
    expect(page).not_to_have_url(re.compile("protocol="))
    drawing.click("Save…")
    drawing.click("Save")
    expect(page.get_by_role("dialog")).to_contain_text("already saved")
    drawing.click("Replace it")
    drawing.click("Open it in Compare", "link")
    page.wait_for_url(re.compile("/compare.*settings="))
    expect(page.locator(".job-bar[data-state=done]")).to_contain_text(name)

    page.goto("/designer?protocol=missing")
    expect(page.get_by_role("alert")).to_contain_text("'missing' is not among the saved")


def test_templates_and_a_sweep_of_one_setting(drawing, page):
    drawing.click("Templates", "tab")
    drawing.choose("Template", "Deactivation")
    page.get_by_label("Opening (ms)").fill("800")
    drawing.click("Replace the drawing")
    expect(page.get_by_label("Protocol name")).to_have_value("Deactivation")
    assert drawing.segments[1:3] == (Step(800, 50), Step(3000, Increment(-120, 20)))
    drawing.choose("Protocol", "pr7")
    drawing.click("Append")
    expect(page.locator(".editor-summary")).to_contain_text("32 s")
    page.get_by_label("Keep (ms)").fill("9600")
    drawing.click("Truncate")
    expect(page.locator(".editor-summary")).to_contain_text("9.6 s")

    drawing.click("Sweep a setting", "tab")
    drawing.choose("Setting", "Segment 2 level (mV)")
    expect(page.get_by_label("From", exact=True)).to_have_value("-120")
    page.get_by_label("Values").fill("3")
    drawing.click("Sweep")
    expect(page.locator("#designer-sweep-job-bar")).to_have_attribute("data-state", "done")
    swept = drawing.protocol
    protocols = varied(swept, "Segment 2 level (mV)", (-120, -30, 60))
    worst = [100 * score_protocol(one, ScoreSettings()).s4 ** 0.5 for one in protocols]

    with page.context.browser.new_context() as colleague:
        theirs = Drawing(colleague.new_page()).open(page.url)
        plot = theirs.page.locator("#designer-sweep-curves .js-plotly-plot")
        expect(plot.locator(".trace").first.locator(".point")).to_have_count(3)
        assert plot.evaluate("plot => plot.data[0].y") == pytest.approx(worst)
        assert theirs.protocol == swept
        plot.locator(".point").nth(1).click(force=True)
        expect(theirs.status).to_contain_text("is now -30")
        assert theirs.protocol == replace(protocols[1], name=swept.name)


@pytest.mark.parametrize("seed", [2**53 + 1, 2**127 + 1])
def test_a_reopened_search_keeps_every_digit_of_its_seed(drawing, page, seed):
    drawing.click("Optimise", "tab")
    page.get_by_label("Search for (s)").fill("1")
    page.locator("#designer-optimise-seed").fill(str(seed))
    drawing.click("Optimise")
    expect(page.locator("#designer-optimise-job-bar")).to_have_attribute("data-state", "done")
    page.reload()
    expect_score(page, drawing.ready().protocol, seed=seed)
