import re
from functools import partial

import pytest
from playwright.sync_api import expect

from backend.models.parsing import parse_myokit
from tests.browser.holding import while_held
from tests.fitting.synthetic import atf, noisy, sampled, table


def upload(page, id, **files):
    page.locator(f"#{id}-upload input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )


def choose(page, id, label):
    page.locator(f"#{id}").click()
    page.get_by_role("option", name=label, exact=True).click()


def expect_done(page, title):
    expect(page.locator(".job-bar[data-state=done]")).to_contain_text(title)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label, exact=True).click()
    return started.value.suggested_filename, started.value.path().read_text()


def times_drawn(page):
    return page.evaluate("document.querySelector('#fit-trace .js-plotly-plot').data[1].x")


@pytest.fixture
def fit_page(page):
    page.goto("/fit")
    expect(page.locator("#fit-parameters")).to_contain_text("P8")
    return page


def test_it_opens_on_a_simulated_fit_that_zooms_to_single_samples(fit_page, accessibility_faults):
    page = fit_page
    expect(page.get_by_text("This recording is simulated")).to_be_visible()
    expect(page.locator("#fit-headlines")).to_contain_text(
        re.compile(r"Prediction's RMSE0\.01[45]")
    )
    for id, lines in (("trace", 4), ("prediction", 4), ("fractions", 2), ("time-constants", 2)):
        expect(page.locator(f"#fit-{id} .scatterlayer .trace")).to_have_count(lines)
    assert len(times_drawn(page)) < 3100
    assert not accessibility_faults()

    box = page.locator("#fit-trace .nsewdrag[data-subplot=xy2]").bounding_box()
    left, middle = box["x"] + 0.18 * box["width"], box["y"] + box["height"] / 2
    page.mouse.move(left, middle)
    page.mouse.down()
    page.mouse.move(left + 0.04 * box["width"], middle, steps=4)
    page.mouse.up()
    page.wait_for_function(
        "document.querySelector('#fit-trace .js-plotly-plot').data[1].x[0] > 1000"
    )
    first, second, *_ = times_drawn(page)
    assert second - first == pytest.approx(0.2)


def test_upload_fit_download_and_design(fit_page):
    page, (times, current) = fit_page, noisy("staircase")
    upload(
        page,
        "fit-fitted-recordings",
        **{"<b>mine.csv": table("Time (s);I (pA)", times / 1000, 2000 * current, separator=";")},
    )
    expect(page.get_by_role("alert")).to_contain_text("In the library, staircase has that length")
    choose(page, "fit-fitted-protocol", "staircase")
    expect_done(page, "<b>mine: fit of herg")
    expect(page.locator("#fit-parameters tr", has_text="µS")).to_contain_text(re.compile(r"G0\.30"))
    expect(page.locator("#fit-prediction")).to_be_hidden()

    for label, suffix in (("Myokit .mmt", ".mmt"), ("CellML", ".cellml")):
        name, text = download(page, label)
        assert name == f"_b_mine{suffix}"
        assert parse_myokit(name, text)[0].get("ikr.G").eval() == pytest.approx(0.3048, rel=0.01)

    page.reload()  # the address names the run, which holds its recording
    page.get_by_text("Predict a second recording").click()
    times, current = noisy("pr7")
    choose(page, "fit-predicted-protocol", "pr7")
    upload(page, "fit-predicted-recordings", second=table("time_ms,current_nA", times, 2 * current))
    expect(page.locator("#fit-headlines")).to_contain_text(re.compile(r"Prediction's RMSE0\.0[23]"))
    expect(page.locator("#fit-prediction .scatterlayer .trace")).to_have_count(4)

    page.get_by_role("button", name="Use this fit as the prior").click()
    expect(page).to_have_url(re.compile(r"/designer\?channel=\w+"))
    expect(page.locator("h1")).to_have_text("Designer")
    expect(page.get_by_text("Your own prior for P1, P2")).to_be_attached()


def test_many_cells_with_their_own_protocol_make_one_table(fit_page):
    page, (times, current) = fit_page, noisy("staircase")
    voltages = sampled("staircase", 1.0)[2]
    files = {
        f"{name}.atf": atf(times, [("IN 0", "nA", scale * current), ("Cmd 0", "mV", voltages)])
        for name, scale in (("a", 1), ("b", 3), ("dead", 0))
    }
    upload(page, "fit-fitted-recordings", **files)
    expect_done(page, "a and 2 more")
    expect(page.locator("#fit-cells tbody tr")).to_have_count(3)
    expect(page.get_by_text("The current of dead is flat")).to_be_visible()
    choose(page, "fit-shown", "b")
    expect(page.locator("#fit-parameters tr", has_text="µS")).to_contain_text(re.compile(r"G0\.45"))
    assert len(download(page, "Table of fits")[1].splitlines()) == 4

    page.get_by_label("Subtract the leak").check()
    expect(page.locator("#fit-headlines")).to_contain_text("Leak (nA/mV)")
    page.get_by_role("button", name="Use all the fits as the prior").click()
    expect(page).to_have_url(re.compile(r"/designer\?channel=\w+"))


def test_faults_are_named_and_open_parameters_are_marked(fit_page):
    page, (times, current) = fit_page, noisy("pr7")
    upload(page, "fit-fitted-recordings", **{"x.abf": b"text"})
    expect(page.get_by_role("alert")).to_contain_text("does not start as an Axon .abf file does")
    upload(page, "fit-fitted-recordings", big=table("time_ms,current_nA", times, 1000 * current))
    expect(page.get_by_role("alert")).to_contain_text("The unit of the current in big looks wrong")
    expect(page.locator("#fit-parameters")).to_be_empty()
    choose(page, "fit-current-unit", "pA")
    expect(page.locator("#fit-headlines")).to_contain_text("9 of 9")

    upload(
        page, "fit-fitted-protocol", **{"step.csv": b"duration_ms,voltage_mV\n500,-80\n1000,40\n"}
    )
    upload(
        page, "fit-fitted-recordings", short=table("time_ms,I", times[:1500], 1000 * current[:1500])
    )
    expect_done(page, "short: fit")
    expect(page.locator("#fit-parameters tr", has_text="P4")).to_contain_text("not determined")


def test_a_protocol_chosen_while_a_recording_is_read_stays_chosen(fit_page):
    page, recording = fit_page, table("time_ms,current_nA", *noisy("staircase"))
    send = partial(upload, page, "fit-fitted-recordings", late=recording)
    with while_held(page, "fit-fitted-recordings-upload-sent", send):
        choose(page, "fit-fitted-protocol", "staircase")
    expect_done(page, "late: fit")
    expect(page.locator("#fit-fitted-protocol")).to_have_value("staircase")
