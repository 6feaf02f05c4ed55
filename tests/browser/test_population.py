import re
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

from tests.browser.reading import choose, stat, table, type_in_grid, upload

LUO_RUDY = Path(__file__).parents[2] / "backend/models/bundled/lr1991.mmt"


def run(page, cells, title):
    page.get_by_label("Cells", exact=True).fill(str(cells))
    page.get_by_role("button", name="Run").click()
    expect(page.locator(".job-summary")).to_have_text(re.compile(f"Done.*{cells} cells of {title}"))
    expect(stat(page, re.compile("^Cells"))).to_have_text(str(cells))


def every_cell(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download every cell").click()
    return pd.read_csv(download.value.path())


def test_the_page_opens_on_a_population_that_leads_on_to_regression(page, accessibility_faults):
    page.goto("/population")
    expect(stat(page, re.compile("^Cells"))).to_have_text("300")
    expect(page.locator("#population-calcium .js-line").first).to_be_attached()
    expect(page.locator("#population-histograms")).to_contain_text("BCLalt (ms)")
    page.get_by_text("Parameters", exact=True).click()
    page.locator(".experiment summary").first.click()
    assert not accessibility_faults()
    page.locator("#population-stats").get_by_role("link", name="Regression").click()
    expect(stat(page, "Usable cells")).to_have_text("300")


def test_an_edited_study_runs_grows_and_reopens(page):
    page.goto("/population")
    choose(page, page.locator("#population-model"), "Luo–Rudy 1991 (guinea pig)")
    expect(page.locator(".experiment").first).to_contain_text("10 × 1000 ms")
    choose(page, page.locator("#population-add-experiment"), "Block by a drug")
    block = page.locator(".experiment[open]").get_by_label("Blocked by a drug")
    block.fill("half of GK")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("alert")).to_contain_text("Write the block in 'drug' as in")
    block.fill("Gsi 40%")
    expect(page.locator(".experiment").last).to_contain_text("Gsi 40%")
    page.get_by_text("Parameters", exact=True).click()
    type_in_grid(page, "population-factors", "Gsi", "low", "1")
    type_in_grid(page, "population-factors", "Gsi", "high", "1,5")
    run(page, 64, "lr1991")

    first = every_cell(page)
    assert first.Gsi.between(1, 1.5).all()
    assert (first.APD - first.APD_drug).min() > 30
    failed = (first.status != "ok").sum()
    assert failed > 0
    expect(stat(page, "Failed")).to_have_text(str(failed))
    assert table(page, "population-failures")["hypo"][1] == "no_repolarisation"

    page.get_by_role("button", name="Grow").click()
    expect(stat(page, re.compile("^Cells"))).to_have_text("128")
    pd.testing.assert_frame_equal(every_cell(page).head(64), first)
    page.get_by_role("navigation").get_by_text("Cascade").click()
    expect(page.locator(".job-summary").first).to_contain_text("128 cells of lr1991")
    page.get_by_role("navigation").get_by_text("Population").click()
    expect(page.get_by_label("Cells", exact=True)).to_have_value("128")
    expect(page.locator(".experiment").last).to_contain_text("Gsi 40%")


def test_an_uploaded_model_shows_what_was_found_and_takes_corrections(page):
    page.goto("/population")
    upload(page, "population-upload", "notes.mmt", "Not a model")
    expect(page.get_by_role("alert")).to_contain_text("notes.mmt")
    upload(page, "population-upload", "mine.mmt", LUO_RUDY.read_text())
    expect(page.locator("#population-model")).to_have_value("mine.mmt")
    voltage = page.get_by_role("textbox", name="Voltage")
    found = voltage.input_value()
    assert found.endswith(".V")

    voltage.fill("nowhere")
    page.get_by_role("button", name="Read the model again").click()
    expect(page.get_by_role("alert")).to_contain_text("nowhere")
    voltage.fill("")
    page.get_by_role("button", name="Read the model again").click()
    expect(voltage).to_have_value(found)
    page.get_by_label("Pulse (A/F)").fill("-1")
    run(page, 8, "mine.mmt")
    assert set(every_cell(page).status) == {"no_capture:base"}
