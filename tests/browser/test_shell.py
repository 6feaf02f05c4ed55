"""The shell and Home."""

import re

import pytest
from playwright.sync_api import expect


def test_home_shows_a_live_ranking_and_leads_to_its_comparison(page, accessibility_faults):
    page.goto("/")
    expect(page.locator("#home-verdict")).to_contain_text("does best")
    expect(page.locator("#home-ranking .ytick")).to_have_count(8)
    expect(page.get_by_role("link", name="Teach both papers")).to_be_in_viewport()
    assert not accessibility_faults()

    page.get_by_role("link", name="Compare protocols").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Compare")
    expect(page.locator("nav a[data-active]")).to_have_text("Compare")
    expect(page).to_have_url(re.compile(r"/compare\?job=\w+"))
    page.go_back()
    expect(page.locator("#home-verdict")).to_contain_text("does best")


def test_the_dark_theme_repaints_figures_without_the_server_and_is_remembered(
    page, accessibility_faults
):
    page.goto("/")
    expect(page.locator("#home-verdict")).to_contain_text("does best")
    expect(page.locator(".job-bar")).to_have_attribute("data-state", "done")
    label = page.locator("#home-ranking .annotation-text").first
    expect(label).to_have_css("fill", "rgb(27, 36, 48)")

    page.wait_for_load_state("networkidle")
    page.context.set_offline(True)
    page.locator("#theme-switch").click()
    expect(label).to_have_css("fill", "rgb(227, 232, 238)")
    assert not accessibility_faults()

    page.context.set_offline(False)
    page.reload()
    expect(label).to_have_css("fill", "rgb(227, 232, 238)")


@pytest.mark.parametrize("path", ["/", "/compare"])
def test_a_phone_needs_no_sideways_scrolling(page, path):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(path)
    expect(page.locator(".job-bar")).to_have_attribute("data-state", "done")
    expect(page.locator(".ytick").first).to_be_attached()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_skipping_to_the_page_leaves_it_as_it_is(page):
    page.goto("/compare?protocol=pr1&protocol=pr2")
    page.wait_for_url(re.compile("job="))
    address = page.url
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_be_focused()
    assert page.url == address


def test_an_unknown_address_says_so_and_offers_a_way_on(page):
    page.goto("/no-such-page")
    expect(page.get_by_role("heading", level=1)).to_have_text("Page not found")
    expect(page.locator("main").get_by_role("link", name="Home")).to_have_attribute("href", "/")
    expect(page.locator("nav")).not_to_contain_text("found")
