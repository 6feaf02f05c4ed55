"""What a user sees when the server goes away, or a callback fails."""

from playwright.sync_api import expect

CALLBACKS = "**/_dash-update-component*"


def test_a_run_is_followed_again_once_the_server_is_back(page):
    page.goto("/compare?protocol=pr1&protocol=pr2")
    bar = page.locator(".job-bar")
    expect(bar).to_have_attribute("data-state", "done")
    page.get_by_text("Sampling", exact=True).click()
    page.get_by_label("Samples").fill("1000000")
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(bar).to_have_attribute("data-state", "live")

    page.route(CALLBACKS, lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    page.unroute(CALLBACKS)
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("button", name="Cancel").click()
    expect(bar).to_have_attribute("data-state", "cancelled")
    page.faults.clear()


def test_a_failed_callback_is_reported_until_dismissed(page, accessibility_faults):
    page.goto("/lessons")
    expect(page.get_by_role("heading", level=1)).to_have_text("Lessons")
    page.route(CALLBACKS, lambda route: route.fulfill(status=500), times=1)
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("alert")).to_contain_text("could not do that")
    assert not accessibility_faults()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    page.faults.clear()
