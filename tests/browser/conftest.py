"""A running server, and a Chromium page that tolerates no console error or outside request."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.processes import Server, chromium

WAIT_MS = 90_000
STILL = """() => document.getAnimations().every(
    (one) => one.playState !== "running" || one.effect.getTiming().iterations === Infinity)"""
expect.set_options(timeout=WAIT_MS)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, server):
    """`page.goto("/compare")` opens a page. A test that expects a fault clears `page.faults`."""
    context = browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 720})
    context.set_default_timeout(WAIT_MS)
    page = context.new_page()
    page.faults = faults = []
    logged_before = len(server.output())

    def check_message(message):
        if message.type == "error":
            faults.append(f"console: {message.text} ({message.location.get('url')})")

    def check_request(request):
        address = urlsplit(request.url)
        if address.scheme not in ("data", "blob") and address.hostname != "127.0.0.1":
            faults.append(f"outside request: {request.url}")

    page.on("console", check_message)
    page.on("pageerror", lambda error: faults.append(f"script: {error}"))
    context.on("request", check_request)
    yield page
    found = list(faults)  # closing aborts requests in flight, which is no fault
    context.close()
    assert not found, "\n".join([*found, server.output()[logged_before:]])


@pytest.fixture
def accessibility_faults(page):
    """Call it for the serious and critical axe-core findings on the page as it stands."""
    from axe_playwright_python.sync_playwright import Axe

    def find():
        page.wait_for_function(STILL)  # colours caught in a fade have the wrong contrast
        return [
            f"{violation['id']}: {node['html'][:160]} {node['failureSummary']}"
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"][:5]
        ]

    return find
