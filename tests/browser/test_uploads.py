"""What every upload control shares: dropping, progress, and sentences when sending fails."""

from playwright.sync_api import expect

import ionsight
from tests.browser.reading import upload

STEPS = "duration_ms,voltage_mV\n100,-80\n200,40\n"
DROP = """async (button, [text, names]) => {
    const dataTransfer = new DataTransfer();
    for (const name of names) dataTransfer.items.add(new File([text], name));
    for (const type of ["dragenter", "drop"]) {
        button.dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true }));
        await new Promise(requestAnimationFrame);
    }
}"""


def test_a_failed_upload_says_why_and_a_dropped_file_is_read(page):
    page.goto("/compare")
    reply, button = page.locator("#compare-upload-reply"), page.locator("#compare-upload button")

    page.route("**/upload", lambda route: route.abort(), times=1)
    upload(page, "compare-upload", "<b>away.csv", STEPS)
    expect(reply).to_contain_text("<b>away.csv could not be sent")
    logged_out = {"status": 401, "content_type": "text/plain", "body": "Log in first."}
    page.route("**/upload", lambda route: route.fulfill(**logged_out), times=1)
    upload(page, "compare-upload", "late.csv", STEPS)
    expect(reply).to_have_text("late.csv was not accepted. Log in first.")
    assert all("Failed to load resource" in fault for fault in page.faults)
    page.faults.clear()

    button.evaluate(DROP, [STEPS, ["one.csv", "two.csv"]])
    expect(reply).to_contain_text("one file at a time")
    with page.expect_request(lambda sent: "dropped.csv" in (sent.post_data or "")) as callback:
        button.evaluate(DROP, [STEPS + "\n" * 3_000_000, ["dropped.csv"]])
    assert len(callback.value.post_data) < 10_000
    expect(page.locator(".mantine-Pill-label", has_text="dropped")).to_be_visible()
    expect(reply).to_be_empty()
    expect(page.locator(".upload-active")).to_have_count(0)


def drop_from_disk(page, button, path):
    button.scroll_into_view_if_needed()
    box, session = button.bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": box["x"] + 9, "y": box["y"] + 9, "data": data}
        session.send("Input.dispatchDragEvent", event)


def test_a_dropped_folder_gives_the_files_in_it(page, tmp_path):
    (tmp_path / "plate" / "row").mkdir(parents=True)
    page.goto("/fit")
    expect(page.locator("#fit-parameters")).to_contain_text("P8")
    button = page.locator("#fit-fitted-recordings-upload button")
    drop_from_disk(page, button, tmp_path / "plate")
    expect(page.locator("#fit-fitted-recordings-upload-reply")).to_contain_text("holds no files")

    (tmp_path / "plate" / ".DS_Store").write_bytes(b"\0")
    recording = ionsight.simulate("pr7", dt=2)[["time_ms", "current"]]
    for name in ("well-1.csv", "row/well-2.csv"):
        recording.to_csv(tmp_path / "plate" / name, index=False)
    drop_from_disk(page, button, tmp_path / "plate")
    expect(page.locator(".mantine-Pill-label", has_text="well-")).to_have_count(2)
