import re

import pandas as pd
from playwright.sync_api import expect

from tests.browser.reading import choose, stat, table, upload
from tests.support import reference


def left(page):
    return stat(page, "Cells left")


def test_ranges_are_added_dragged_reordered_and_removed(page, accessibility_faults):
    path = reference("myocytes/tnnp2004-reference.csv")
    cells = pd.read_csv(path)
    page.goto("/cascade")
    upload(page, "cascade-source-upload", "reference.csv", path.read_text())
    expect(page).to_have_url(re.compile("table=.*ranges="))
    page.get_by_role("button", name="Clear").click()
    expect(left(page)).to_have_text("300")

    choose(page, page.locator("#cascade-add"), "dVdtmax")
    page.get_by_label("dVdtmax from").fill("300")
    page.get_by_label("dVdtmax to").fill("350")
    expect(left(page)).to_have_text(str(cells.dVdtmax.between(300, 350).sum()))
    expect(stat(page, "Narrowest")).to_have_text("GNa")
    page.get_by_label("dVdtmax to").fill("1,000")
    assert "thousands" in page.get_by_label("dVdtmax to").evaluate("box => box.validationMessage")
    page.get_by_label("dVdtmax to").fill("350")

    thumb = page.get_by_role("slider", name="Upper end of dVdtmax")
    expect(thumb).to_have_attribute("aria-valuenow", "350")
    thumb.hover()
    page.mouse.down()
    page.mouse.move(thumb.bounding_box()["x"] + 45, thumb.bounding_box()["y"], steps=6)
    expect(left(page)).not_to_have_text(str(cells.dVdtmax.between(300, 350).sum()))  # mid-drag
    page.mouse.up()
    high = float(thumb.get_attribute("aria-valuenow"))
    assert high > 365
    expect(page.get_by_label("dVdtmax to")).to_have_value(f"{high:g}")
    expect(page.locator("#cascade-stages")).to_contain_text(f"{high:.1f}")
    expect(left(page)).to_have_text(str(cells.dVdtmax.between(300, high).sum()))

    choose(page, page.locator("#cascade-add"), "APD")
    page.get_by_role("button", name="Move up APD").click()
    expect(page.locator("#cascade-stages tbody th")).to_have_text(["Population", "APD", "dVdtmax"])
    assert not accessibility_faults()
    low, high, count, *_ = table(page, "cascade-stages")["APD"]
    assert count == cells.APD.between(low, high).sum()
    page.get_by_role("button", name="Remove dVdtmax").click()
    expect(left(page)).to_have_text(str(count))
    expect(page).not_to_have_url(re.compile("dVdtmax"))
    page.reload()
    expect(left(page)).to_have_text(str(count))

    page.get_by_label("APD to").fill("900")
    page.get_by_label("APD from").fill("800")
    expect(page.locator("#cascade-summary")).to_contain_text("No cell has APD between 800 and 900")
    assert "NaN" not in page.locator("main").inner_text()


def test_few_cells_are_owned_up_to_and_more_are_sampled(page):
    page.goto("/cascade")
    expect(page.locator("#cascade-summary")).to_contain_text("of 300")
    page.get_by_role("button", name="As in the paper").click()
    expect(page.locator("#cascade-summary")).to_contain_text("sample more within the ranges")
    page.get_by_role("button", name="Simulate more").click()
    expect(left(page)).to_have_text(re.compile(r"^[2-9]\d\d$"))
    expect(page.locator("#cascade-more-job-bar")).to_have_attribute("data-state", "done")
    expect(stat(page, "Narrowest")).to_have_text("GNa")

    with page.expect_download() as download:
        page.get_by_role("button", name="Download these cells").click()
    cells, (low, high, *_) = (
        pd.read_csv(download.value.path()),
        table(page, "cascade-stages")["APD"],
    )
    assert cells.APD.between(low, high).all()
    assert (cells.origin == "simulated").sum() >= 200

    page.get_by_role("button", name="Predict more").click()
    expect(page.locator("#cascade-summary")).to_contain_text("predicted, not simulated")
    page.get_by_role("button", name="Remove Vrest").click()
    expect(page.locator("#cascade-summary")).to_contain_text("extra cells are set aside")
