"""Figures that are drawn in their own time."""

from playwright.sync_api import expect

_DRAWN = "[...document.querySelectorAll('.graph:has(.trace, .hm)')].map(({ id }) => id)"


def test_figures_out_of_view_wait_for_quiet_but_not_for_a_printer(page):
    page.add_init_script("performance.now = () => 0")  # so the quiet never lasts long enough
    page.goto("/compare?protocol=pr1&protocol=pr2")
    expect(page.locator(".job-bar")).to_have_attribute("data-state", "done")
    expect(page.locator(".graph-note")).to_have_count(0)
    expect(page.locator("#compare-mi .hm")).to_be_attached()
    assert "compare-close-up" not in page.evaluate(_DRAWN)

    page.locator("#compare-traces").evaluate("graph => graph.scrollIntoView({ block: 'end' })")
    expect(page.locator("#compare-traces .trace").first).to_be_attached()
    printed = page.evaluate(f"dispatchEvent(new Event('beforeprint')), {_DRAWN}")
    assert len(printed) == page.locator(".graph").count()


def test_a_figure_follows_the_width_of_its_card(page):
    page.goto("/")
    picture = page.locator("#home-ranking .main-svg").first
    expect(picture).to_be_attached()
    page.set_viewport_size({"width": 1000, "height": 720})
    width = page.locator("#home-ranking").evaluate("graph => graph.clientWidth")
    expect(picture).to_have_attribute("width", str(width))
