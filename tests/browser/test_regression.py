import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.reading import choose, stat, table, type_in_grid, upload
from tests.support import reference


def test_an_uploaded_table_is_regressed_inspected_and_cut_down(page, accessibility_faults):
    text = reference("myocytes/tnnp2004-reference.csv").read_text()
    page.goto("/regression")
    upload(page, "regression-source-upload", "cells.csv", text)
    expect(stat(page, "Mean reverse R²")).to_have_text("0.877")
    expect(page.locator("#reverse-bars")).to_contain_text("Coefficient for GNa")
    assert not accessibility_faults()

    heat_map = page.locator("#forward-map .nsewdrag")
    heat_map.scroll_into_view_if_needed()
    heat_map.click(position={"x": heat_map.bounding_box()["width"] * 2.5 / 32, "y": 20}, force=True)
    expect(page.locator("#forward-bars")).to_contain_text("Coefficient for Vpeak")
    expect(page.locator("#forward-scatter")).to_contain_text("True Vpeak (mV)")

    page.get_by_text("In sample", exact=True).first.click()
    expect(stat(page, "Mean reverse R²")).to_have_text("0.913")
    page.get_by_role("button", name="Use only the kept outputs").click()
    expect(stat(page, "Mean reverse R²")).to_have_text(re.compile("0.86[01]"))
    expect(page).to_have_url(re.compile("Ithresh"))
    page.reload()
    expect(stat(page, "Outputs near linear")).to_have_text("16 of 16")


def test_measurements_give_intervals_a_refit_and_the_next_experiment(page, accessibility_faults):
    page.goto("/regression")
    expect(stat(page, "Usable cells")).to_have_text("300")
    page.get_by_text("Estimate a cell").click()
    expect(page.locator("#estimate-agreement")).to_contain_text("Simulated")
    assert not accessibility_faults()
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#estimate-summary")).to_contain_text("at least one output")

    upload(page, "measured-upload", "cell.csv", "output;value;error\nAPD;500,5;2%\n")
    expect(stat(page, "In the population?")).to_have_text("Outside")
    type_in_grid(page, "measured-grid", "APD (ms)", "value", "270")
    type_in_grid(page, "measured-grid", "dVdtmax (mV/ms)", "error", "1%")
    type_in_grid(page, "measured-grid", "dVdtmax (mV/ms)", "value", "380")
    page.get_by_role("button", name="Refit by simulation").click()
    expect(stat(page, "Method")).to_have_text("Refit")
    expect(page.locator("#refit-job-bar")).to_have_attribute("data-state", "done")
    expect(page.locator("#estimate-agreement")).to_contain_text("dVdtmax")
    estimates = table(page, "estimate-table")
    assert 1.15 < estimates["GNa"][0] < 1.3
    assert (estimates["GNa"][3], estimates["Kleak"][3]) == ("constrained", "not constrained")
    assert table(page, "estimate-agreement")["dVdtmax (mV/ms)"][1] == pytest.approx(380, rel=0.01)

    expect(page).to_have_url(re.compile("refit="))
    page.goto("/regression?job=" + re.search(r"refit=(\w+)", page.url)[1])  # as Runs links to it
    expect(stat(page, "Method")).to_have_text("Refit")

    page.get_by_text("Next experiment").click()
    expect(page.locator("#ranking-mi")).to_contain_text("+ pause")
    assert next(iter(table(page, "ranking-gains"))) == "base"
    assert not accessibility_faults()


def test_a_table_of_unfamiliar_columns_asks_for_its_parameters(page):
    x = np.random.default_rng(0).lognormal(0, 0.2, (40, 2))
    columns = {
        "a": x[:, 0],
        "b": x[:, 1],
        "<b>ratio</b>": x[:, 0] / x[:, 1],
        "size": x.prod(axis=1),
    }
    page.goto("/regression")
    upload(page, "regression-source-upload", "own.csv", pd.DataFrame(columns).to_csv(index=False))
    expect(page.locator("#fits-summary")).to_contain_text("Cannot tell which columns")
    page.locator("#regression-source-factors").click()
    for name in "ab":
        page.get_by_role("option", name=name, exact=True).click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Use these").click()
    expect(stat(page, "Parameters recovered")).to_have_text("2 of 2")
    expect(page.locator("#forward-r2")).to_contain_text("<b>ratio</b>")

    page.get_by_text("Estimate a cell").click()
    expect(page.locator("#estimate-agreement")).to_contain_text("cannot be simulated")
    choose(page, page.locator("#estimate-method"), "Linear")
    expect(stat(page, "Method")).to_have_text("Linear")
    page.get_by_text("Columns of this table").click()
    page.get_by_role("button", name="Delete table").click()
    expect(stat(page, "Usable cells")).to_have_text("300")
