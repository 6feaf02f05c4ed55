import pytest
from playwright.sync_api import expect

from backend.protocols.library import FRAMES
from backend.protocols.rigs import check_rig
from ionsight.api.channels import score
from ionsight.api.protocols import load_protocol
from tests.browser.drawing import Drawing


def expect_state(page, tab, state):
    expect(page.locator(f"#designer-{tab}-job-bar")).to_have_attribute("data-state", state)


def test_optimise_stop_export_and_check(page, tmp_path, accessibility_faults):
    drawing, panel = Drawing(page).open(), page.get_by_role("tabpanel")
    drawing.choose("Rig", "SyncroPatch")
    drawing.click("Optimise", "tab")
    panel.locator("#designer-optimise-frame").click()
    page.get_by_role("option", name="Lei, short").click()
    panel.get_by_label("Duration (ms)").fill("4000")
    drawing.click("Optimise")
    expect(panel.get_by_role("alert")).to_contain_text("4900 ms go to the lei-short frame")

    panel.get_by_label("Duration (ms)").fill("8800")
    panel.get_by_label("Search for (s)").fill("600")
    drawing.click("Optimise")
    expect(panel.get_by_text("S4, in simulation")).to_be_visible()
    expect(panel.locator("#designer-optimise-best .trace")).to_have_count(1)
    expect_state(page, "optimise", "live")
    panel.get_by_role("button", name="Cancel").click()
    expect_state(page, "optimise", "cancelled")
    assert not accessibility_faults()

    page.reload()
    drawing.ready().click("Use this design")
    expect(page.get_by_label("Protocol name")).to_have_value("design-8.8s")
    expect(panel.get_by_label("Duration (ms)")).to_have_value("8800")
    drawing.click("Export…")
    with page.expect_download() as download:
        drawing.click("Download")
    download.value.save_as(tmp_path / "design.eph")
    page.keyboard.press("Escape")

    exported, opening = load_protocol(tmp_path / "design.eph"), FRAMES["lei-short"].opening
    assert drawing.segments[: len(opening)] == opening
    assert not any(use.broken for use in check_rig(exported, "syncropatch"))
    ours, pr7 = score([exported, "pr7"])
    assert ours.duration_ms == 8800
    assert ours.s4 < pr7.s4 / 20
    shown = panel.locator(".stat-value").nth(1).inner_text()
    assert float(shown.removesuffix("%")) == pytest.approx(100 * ours.s4**0.5, rel=0.005)

    drawing.click("Check", "tab")
    panel.get_by_label("Cells", exact=True).fill("4")
    drawing.click("Check the drawing")
    expect(panel.get_by_text("In 16 simulated fits")).to_contain_text("With pr7 it scatters")
    expect(panel.locator("#designer-check-scatter .trace .point")).to_have_count(32)
    expect(panel.get_by_text("If wang1997 is the right model")).to_be_visible()
    assert not accessibility_faults()


def test_the_shortest_protocol_becomes_the_drawing(page, accessibility_faults):
    drawing, panel = Drawing(page).open(), page.get_by_role("tabpanel")
    drawing.click("Shortest", "tab")
    panel.locator("#designer-shortest-target").fill("2")
    panel.get_by_label("At most (ms)").fill("1000")
    drawing.click("Find the shortest")
    expect(panel.get_by_text("The shortest design found to reach 2%")).to_be_visible()
    assert not accessibility_faults()
    drawing.click("Use the shortest")
    expect(drawing.status).to_contain_text("The design is now the drawing")
    found = score(drawing.protocol)
    assert found.duration_ms < 1000
    assert 0.017 < found.s4**0.5 <= 0.02
