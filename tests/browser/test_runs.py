"""The Runs page and the login, on a server of their own that has a password."""

import csv
import io
import zipfile

import pytest
from playwright.sync_api import expect

from backend.protocols.formats import load_protocol
from backend.protocols.library import library_protocol
from tasks.documents import PROTOCOLS
from tasks.service import documents, opened
from tests.jobs.toys import ENVIRONMENT, KIND, Held, Toy, known_here
from tests.processes import Server, free_port

PASSWORD = "pässword"
AWKWARD = '=1+1 <img src=x onerror=alert(1)> ../"é"\\'


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    return Held(tmp_path_factory.mktemp("held"), batches=4, rounds=1, name="held")


@pytest.fixture(scope="module")
def server(tmp_path_factory, held):
    environment = ENVIRONMENT | {"IONSIGHT_PASSWORD": PASSWORD}
    server = Server(tmp_path_factory.mktemp("runs"), "--workers", 1, environment=environment)
    with known_here(), opened(server.data_dir, workers=1) as jobs:
        for number in range(12):
            jobs.submit(KIND, Toy(name=f"Old {number}"), owner="Bench 1")
        jobs.submit(KIND, Toy(name=AWKWARD), owner=AWKWARD)
        jobs.submit(KIND, Toy(name="Broken", fault="refuse"))
        documents().save(PROTOCOLS, AWKWARD, library_protocol("pr3"))
        jobs.start()
        for status in jobs.list():
            jobs.wait(status.id)
    # Alone, so that no spare worker takes one of its batches and begins that out of turn.
    with opened(server.data_dir) as jobs:
        jobs.submit(KIND, held.request)
    with server:
        yield server


@pytest.fixture
def runs(page):
    page.goto("/runs")
    page.get_by_label("Your name").fill("Bänch 2")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    return page


def rows(page):
    return page.locator("#runs-table tbody tr")


def test_login_and_logout(page, accessibility_faults):
    page.goto("/runs?x=1")
    assert not accessibility_faults()
    page.get_by_label("Password").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not this server's password.")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url("**/runs?x=1")
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("**/login")
    page.goto("/runs")
    expect(page.get_by_role("heading")).to_have_text("Log in to ionsight")
    page.faults[:] = [fault for fault in page.faults if "401" not in fault]


def test_follow_cancel_continue_and_rerun(runs, held, accessibility_faults):
    expect(rows(runs).first).to_contain_text("Running, 75%, about")
    expect(rows(runs).nth(1)).to_contain_text("The toy is broken.")
    expect(runs.locator("#runs-workers")).to_contain_text("1 of 1 core busy")
    assert not accessibility_faults()

    runs.get_by_role("button", name="Cancel Toy").click()
    expect(rows(runs).first).to_contain_text("Cancelled at 75%")
    runs.get_by_role("button", name="Continue Toy").click()
    expect(rows(runs).first).to_contain_text("Bänch 2")
    held.holder(2)
    held.release()
    expect(rows(runs).first).to_contain_text("Done in")
    assert held.starts() == [0, 1, 2, 3, 3]

    runs.get_by_label("Your name").fill("Bench 3")
    runs.get_by_role("button", name="Rerun Toy").first.click()
    runs.get_by_text("Mine", exact=True).click()
    expect(rows(runs)).to_have_count(1)
    expect(rows(runs)).to_contain_text("Done in")
    assert held.starts()[5:] == [0, 1, 2, 3]


def test_search_page_and_delete(runs):
    expect(rows(runs)).to_have_count(10)
    runs.get_by_role("button", name="2", exact=True).click()
    expect(rows(runs).last).to_contain_text("Old 0")
    runs.get_by_label("Search").fill("bench OLD 11")
    expect(rows(runs).first).to_contain_text("Old 11")
    for answer in ("Keep", "Delete"):
        runs.get_by_role("button", name="Delete Old 11").click()
        runs.get_by_role("dialog").get_by_role("button", name=answer).click()
        expect(runs.get_by_role("dialog")).to_be_hidden()
    expect(runs.get_by_role("link", name="Old 11", exact=True)).to_be_hidden()


def test_awkward_names_stay_text(runs):
    def download(name, within="main"):
        with runs.expect_download() as started:
            runs.locator(within).get_by_role("link", name=name).click()
        assert not set(started.value.suggested_filename) & set('/\\<>="')
        return started.value

    expect(runs.get_by_role("link", name=AWKWARD, exact=True)).to_have_count(2)
    assert runs.locator("main img").count() == 0
    bundle = download(f"Download {AWKWARD}", "#runs-table").path()
    assert "request.json" in zipfile.ZipFile(bundle).namelist()
    table = csv.DictReader(io.StringIO(download("CSV").path().read_text("utf-8-sig")))
    (row,) = (row for row in table if AWKWARD in row["title"])
    assert row["title"] == row["owner"] == f"'{AWKWARD}"

    file = download(f"Download {AWKWARD}", "#runs-protocols")
    path = file.path().with_name(file.suggested_filename)
    file.save_as(path)
    assert load_protocol(path) == library_protocol("pr3")
    runs.locator("#runs-protocols").get_by_role("button").click()
    expect(runs.get_by_role("dialog")).to_contain_text(AWKWARD)
    runs.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(runs.locator("#runs-protocols")).to_contain_text("None yet")


def test_the_page_says_when_the_broker_is_down(page, tmp_path):
    with Server(tmp_path, "--broker", f"redis://127.0.0.1:{free_port()}") as server:
        page.goto(f"{server.url}/runs")
        expect(page.locator("#runs-notice")).to_contain_text("is not answering. Runs are kept")
        expect(page.locator("#runs-table")).to_contain_text("Nothing has been run yet")
        page.goto("about:blank")
