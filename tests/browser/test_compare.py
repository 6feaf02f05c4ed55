"""The Compare page, and through it the shared cards, tables, uploads and job watcher."""

import csv
import re
import struct
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from backend import limits
from backend.information.scores import ScoreSettings
from backend.models.choice import ModelSource
from backend.models.reading import model_text
from backend.protocols.library import library_protocol
from tasks.documents import PROTOCOLS
from tasks.saved import save_protocol, save_settings
from tasks.service import documents, opened
from tests.browser.holding import while_held
from tests.browser.reading import upload

TWO = "/compare?protocol=pr7&protocol=staircase"
STEPS = "duration_ms,voltage_mV\n200,-80\n1000,40\n500,-120\n800,0\n500,-50\n"
TWO_CURRENTS = """[[model]]
c.a = 0.1
c.b = 0.9
[engine]
time = 0 [ms] bind time
[membrane]
V = -80 [mV] label membrane_potential
[c]
use membrane.V
ka = 0.01
kb = 0.02
sa = 0.04
sb = 0.03
ga = 0.1
gb = 0.2
dot(a) = ka * exp(sa * V) * (1 - a) - 0.005 * a
dot(b) = kb * exp(-sb * V) * (1 - b) - 0.05 * b
Ia = ga * a * (V + 88)
Ib = gb * b * (V + 88)
"""


def protocols(page):
    return page.locator("#compare-eev tbody th")


def open_two(page):
    page.goto(TWO)
    expect(protocols(page)).to_have_text(["pr7", "staircase"])
    expect(page.locator(".job-bar")).to_have_attribute("data-state", "done")


def enter(page, field, text):
    page.locator(f"#compare-{field}").fill(text)
    page.keyboard.press("Enter")


def download(page, content_id, button):
    card = page.locator(".card", has=page.locator(f"#{content_id}"))
    with page.expect_download() as started:
        card.get_by_role("button", name=button).click()
    return Path(started.value.path()).read_bytes()


def csv_rows(page, content_id):
    return list(csv.DictReader(download(page, content_id, "CSV").decode().splitlines()))


def drawn_mi(page):
    return page.locator("#compare-mi .js-plotly-plot").evaluate("plot => plot.data[0].z")


def test_a_comparison_runs_from_click_to_heat_map(page, accessibility_faults):
    page.goto("/compare")
    expect(protocols(page)).to_have_count(8)
    expect(page.locator("#compare-mi .hm image")).to_be_in_viewport()

    page.locator(".chips").get_by_text("pr1").click()
    expect(protocols(page)).to_have_text([*(f"pr{n}" for n in range(2, 8)), "staircase"])
    expect(page.locator("#compare-cmi .hm image")).to_have_count(7)
    expect(page.locator("#compare-course .scatterlayer .trace")).to_have_count(7)
    expect(page.locator("#compare-traces .scatterlayer .trace")).to_have_count(14)
    expect(page.locator("#compare-close-up .legendtext")).to_have_count(8)
    expect(page.locator("main")).not_to_contain_text("NaN")
    assert not accessibility_faults()

    page.locator("#compare-eev").get_by_role("button", name="Worst").click()
    expect(protocols(page).last).to_have_text("pr2")  # some forty times worse than the next
    page.keyboard.press("Enter")
    expect(protocols(page).first).to_have_text("pr2")


def test_downloads_hold_the_apis_numbers_and_suit_a_paper(page):
    import ionsight

    (expected,) = ionsight.score(["pr7"], workers=1)
    page.emulate_media(color_scheme="dark")
    open_two(page)
    expect(page.locator("#compare-mi .ytick")).to_have_count(2)

    mi = [row for row in csv_rows(page, "compare-mi") if row["experiment"] == "pr7"]
    assert [float(row["mi_nat"]) for row in mi] == pytest.approx(expected.mi, rel=1e-3)
    table = csv_rows(page, "compare-eev")[0]
    assert float(table["Worst"]) ** 2 == pytest.approx(expected.s4, rel=1e-2)
    assert float(table["Worst error"]) > 0
    expect(page.locator("#compare-traces .scatterlayer .trace")).to_have_count(4)
    points = [row for row in csv_rows(page, "compare-traces") if row["series"] == "pr7"]
    assert max(float(row["Time (s)"]) for row in points) == pytest.approx(8, abs=0.01)
    assert "-120" in {row["Voltage (mV)"] for row in points}

    svg = download(page, "compare-mi", "SVG").decode()
    assert "MI (nat)" in svg
    assert "fill: rgb(27, 36, 48)" in svg  # dark ink, though the page is dark
    width, _ = struct.unpack(">II", download(page, "compare-mi", "PNG")[16:24])
    assert width > 1000


def test_an_address_restores_the_controls_and_the_result(page):
    open_two(page)
    page.get_by_text("Sampling", exact=True).click()
    enter(page, "samples", "1.5e3")
    page.get_by_label("What do its main shapes reveal?").check()
    page.get_by_text("Modes and estimator").click()
    enter(page, "modes", "2")
    enter(page, "eta", "0.5")
    page.locator(".chips").get_by_text("staircase").click()
    expect(protocols(page)).to_have_text(["pr7"])
    expect(page.locator("#compare-details tbody")).to_contain_text(re.compile("paper.*1,500"))
    criteria = page.locator("#compare-criteria").inner_text()

    page.goto(page.url)
    expect(page.locator("#compare-criteria")).to_have_text(criteria, use_inner_text=True)
    expect(page.get_by_label("What do its main shapes reveal?")).to_be_checked()
    for field, value in {"samples": "1500", "modes": "2", "eta": "0.5"}.items():
        expect(page.locator(f"#compare-{field}")).to_have_value(value)
    expect(page.locator(".chips input:checked")).to_have_count(1)
    expect(page.locator("#compare-course")).to_contain_text("Switch on Compute")
    page.get_by_role("switch", name="Compute").click()
    expect(page.locator("#compare-course .scatterlayer .trace")).to_have_count(1)
    row = csv_rows(page, "compare-criteria")[0]
    assert float(row["S3"]) == pytest.approx(float(row["S1"]) - 0.5 * float(row["S2"]))


def test_a_large_run_waits_for_the_button_and_can_be_cancelled(page):
    open_two(page)
    page.get_by_text("Sampling", exact=True).click()
    enter(page, "samples", "500000")
    expect(page.locator("#compare-hint")).to_contain_text("large run")
    expect(page.locator(".job-bar")).to_have_attribute("data-state", "done")
    page.locator("#compare-run").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".job-bar")).to_contain_text("Cancelled")

    polls = []
    page.wait_for_timeout(1500)  # for the last redraw
    page.on("request", lambda request: polls.append(request.post_data))
    page.wait_for_timeout(1000)
    assert not [poll for poll in polls if "compare-job-poll" in (poll or "")]


def test_bad_input_shows_the_commands_sentence_and_keeps_the_result(page, cli):
    open_two(page)
    page.get_by_text("Sampling", exact=True).click()
    enter(page, "samples", str(limits.RUN_CELLS + 1))
    page.locator("#compare-run").click()
    alert = page.get_by_role("alert")
    expect(alert).to_contain_text("the limit is 1,000,000")
    refused = cli("score", "pr7", "--samples", limits.RUN_CELLS + 1)
    assert refused.exit_code == 2
    assert alert.inner_text() in " ".join(refused.output.split())
    expect(protocols(page)).to_have_count(2)

    enter(page, "samples", "2.5")
    expect(alert).to_have_text("Samples needs a whole number, not '2.5'.")
    enter(page, "samples", "")
    expect(alert).to_have_count(0)
    for name in ("pr7", "staircase"):
        page.locator(".chips").get_by_text(name).click()
    expect(alert).to_contain_text("at least one protocol")


@pytest.mark.parametrize(
    ("query", "sentence"), [("job=gone", "no such run"), ("protocol=pr99", "'pr99' is not")]
)
def test_a_dead_link_says_why_and_the_page_still_works(page, query, sentence):
    page.goto(f"/compare?{query}")
    expect(page.get_by_role("alert")).to_contain_text(sentence)
    page.locator("#compare-run").click()
    expect(protocols(page)).to_have_count(8)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_run_keeps_its_protocol_after_the_saved_one_is_deleted(tmp_path):
    from ionsight.server.factory import create_app

    create_app()
    from pages.compare import protocols as choosing

    mine = replace(library_protocol("pr7"), name="mine")
    with opened(tmp_path, workers=1) as jobs:
        save_protocol(mine)
        key = save_settings(ScoreSettings(seed=7))
        request = choosing.linked_request("mine", key)
        assert request.settings.seed == 7
        job_id = jobs.submit("score", request)
        documents().delete(PROTOCOLS, "mine")
        controls = choosing.layout(request.protocols, job_id)
        values = controls[choosing.FROM_LIBRARY].value, controls[choosing.OWN].value
        assert choosing.chosen(*values) == request.protocols


def test_the_navigation_link_starts_the_page_afresh(page):
    page.goto("/compare")
    page.locator(".chips").get_by_text("pr1").click()
    expect(protocols(page)).to_have_count(7)
    page.locator("nav").get_by_text("Compare").click()
    expect(protocols(page)).to_have_count(8)


def test_uploaded_protocols_are_scored_and_never_replace_each_other(page, tmp_path):
    open_two(page)
    upload(page, "compare-upload", "empty.csv", "\n")
    expect(page.get_by_role("alert")).to_contain_text("empty.csv")

    upload(page, "compare-upload", "=<b>mine.csv", STEPS)
    expect(protocols(page)).to_have_text(["=<b>mine", "pr7", "staircase"])
    expect(page.locator("#compare-mi .ytick").first).to_have_text("=<b>mine")
    assert csv_rows(page, "compare-eev")[0]["Protocol"] == "'=<b>mine"
    upload(page, "compare-upload", "=<b>mine.csv", STEPS.replace("40", "20"))
    expect(protocols(page)).to_have_text(["=<b>mine", "=<b>mine.csv", "pr7", "staircase"])

    large = tmp_path / "large.csv"
    with large.open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 1)
    page.locator("#compare-upload input").set_input_files(large)
    expect(page.get_by_role("alert")).to_contain_text("the limit is 200,000,000")

    page.goto("/compare?protocol=%3D%3Cb%3Emine")
    expect(protocols(page)).to_have_text(["=<b>mine", "pr7", "staircase"])


def test_an_ambiguous_table_is_read_once_the_user_answers(page):
    open_two(page)
    rows = "".join(f"{n},{-80 if n < 200 else 0}\n" for n in range(900))
    upload(page, "compare-upload", "bare.csv", f"time,voltage\n{rows}")
    page.locator(".upload-question").get_by_role("radio").first.click()
    expect(protocols(page).first).to_have_text("bare")
    expect(page.locator(".upload-question input")).to_have_count(0)


def test_an_edited_prior_and_parameter_list_reach_the_score(page, accessibility_faults):
    open_two(page)
    expect(page.locator("#compare-mi .ytick")).to_have_count(2)
    before = drawn_mi(page)[0]
    page.get_by_role("button", name="Parameters and prior").click()
    spread = page.get_by_label("P1: SD or upper end")
    expect(spread).to_have_value("0.7")
    spread.fill("wide")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(
        "P1 is 'wide', which is not a number"
    )
    assert not accessibility_faults()

    spread.fill("1e-4")
    page.locator("#compare-channel-editor-vary").press("Backspace")
    expect(page.get_by_label("P8: SD or upper end")).to_have_count(0)
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#compare-mi .xtick")).to_have_count(7)
    # A parameter that is already known to 0.01% leaves the experiment little to reveal.
    assert drawn_mi(page)[0][0] < 0.1 < 2 < before[0]

    page.goto(page.url)
    expect(page.locator("#compare-channel-summary")).to_contain_text("Your own prior for P1.")
    page.get_by_role("button", name="Parameters and prior").click()
    page.get_by_role("button", name="Restore").click()
    expect(spread).to_have_value("0.7")


def test_an_uploaded_model_is_described_and_a_broken_one_changes_nothing(page):
    open_two(page)
    model = page.get_by_role("textbox", name="Channel model")
    upload(page, "compare-channel-upload", "broken.mmt", "[[model]]\nx = (")
    expect(page.get_by_role("alert")).to_contain_text("broken.mmt")
    expect(model).to_have_value(re.compile("hERG"))

    upload(page, "compare-channel-upload", "two.mmt", TWO_CURRENTS)
    expect(page.locator("#compare-channel-summary")).to_contain_text("several currents")
    expect(page.get_by_role("alert")).to_contain_text("Choose the recorded current")
    page.get_by_role("textbox", name="Recorded current").click()
    page.get_by_role("option", name="Ib").click()
    expect(page.locator("#compare-mi .xtick")).to_have_text([re.compile("kb"), re.compile("sb")])

    upload(page, "compare-channel-upload", "copy.mmt", model_text(ModelSource("herg")))
    expect(page.locator("#compare-details tbody")).to_contain_text("copy")
    page.goto(page.url)
    expect(model).to_have_value("copy.mmt")
    model.click()
    page.get_by_role("option", name="Wang").click()
    expect(page.locator("#compare-details tbody")).to_contain_text("wang1997")


def test_only_a_users_own_protocol_is_warned_of_its_voltages(page):
    page.goto("/compare?protocol=pr6&protocol=pr7")
    upload(page, "compare-upload", "high.csv", "duration (ms),voltage (mV)\n500,-80\n500,75\n")
    expect(protocols(page)).to_have_text(["high", "pr6", "pr7"])
    expect(page.locator("#compare-notes")).to_contain_text("high: The voltage spans")
    expect(page.locator("#compare-notes")).not_to_contain_text("pr6")


def test_every_parameter_of_a_large_model_is_in_view(page):
    open_two(page)
    upload(page, "compare-channel-upload", "wang.mmt", model_text(ModelSource("wang1997")))
    expect(page.locator("#compare-eev tbody th")).to_have_count(14)
    table = page.locator("#compare-eev .data-table")
    assert table.evaluate("(holder) => holder.scrollWidth <= holder.clientWidth")


def test_a_protocol_removed_while_another_is_read_stays_removed(page):
    open_two(page)
    upload(page, "compare-upload", "early.csv", STEPS)
    expect(protocols(page)).to_have_text(["early", "pr7", "staircase"])
    send = partial(upload, page, "compare-upload", "tardy.csv", STEPS)
    with while_held(page, "compare-upload-sent", send):
        page.locator("#compare-own").press("Backspace")
        expect(page.locator(".mantine-Pill-label", has_text="early")).to_have_count(0)
    expect(protocols(page).filter(has_text="tardy")).to_be_visible()
    assert protocols(page).all_text_contents() == ["tardy", "pr7", "staircase"]

    # The same file again adds nothing.
    with page.expect_response(lambda answer: "upload-sent" in (answer.request.post_data or "")):
        send()
    upload(page, "compare-upload", "last.csv", STEPS)
    expect(protocols(page)).to_have_text(["tardy", "last", "pr7", "staircase"])
