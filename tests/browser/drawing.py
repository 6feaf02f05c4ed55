"""Work the protocol editor in a Playwright page, for tests and benchmarks."""

from playwright.sync_api import expect

from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Step
from backend.records import from_plain

_EDITOR = "document.querySelector('.editor')?.editor"


def steps(*levels_and_durations, name="Steps"):
    segments = tuple(Step(float(ms), float(mV)) for mV, ms in levels_and_durations)
    return Protocol(name, -80.0, (Family(segments),))


class Drawing:
    def __init__(self, page):
        self.page = page
        self.lane = page.locator(".editor-voltage")
        self.status = page.locator(".editor-status")

    def open(self, address="/designer"):
        self.page.goto(address)
        return self.ready()

    def ready(self):
        self.page.wait_for_function(f"{_EDITOR}?.lanes[0].x")
        return self

    def scored(self):
        """Wait for the server's answer to the drawing as it stands."""
        self.page.wait_for_function(f"{_EDITOR}?.workspace.isStale === false")

    def show(self, protocol_json):
        self.evaluate("editor.workspace.open(value)", protocol_json)

    def evaluate(self, expression, value=None):
        return self.page.evaluate(
            f"value => {{ const editor = {_EDITOR}; return {expression} }}", value
        )

    @property
    def protocol(self):
        plain = self.evaluate("editor.workspace.committed")
        for family in plain["families"]:
            for segment in family["segments"]:
                segment.pop("locked", None)
        return from_plain(plain, Protocol)

    @property
    def segments(self):
        return self.protocol.families[0].segments

    def pixel(self, time_ms, voltage_mV=None):
        """A point of the page. With no voltage, it is on the strip of numbered tabs."""
        box = self.lane.bounding_box()
        x, y, width = self.evaluate(
            "((lane) => [lane.x.pixel(value[0]), lane.y.pixel(value[1]), lane.width])"
            "(editor.lanes[0])",
            [time_ms, voltage_mV or 0],
        )
        zoom = box["width"] / width
        return box["x"] + zoom * x, box["y"] + zoom * (9 if voltage_mV is None else y)

    def drag(self, *points, release=True):
        """Drag through (time, voltage) points."""
        self.page.evaluate("scrollTo(0, 0)")
        first, *rest = (self.pixel(*point) for point in points)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point, steps=3)
        if release:
            self.page.mouse.up()

    def press(self, *keys):
        self.lane.focus()
        for key in keys:
            self.page.keyboard.press(key)

    def cell(self, column, segment):
        return self.page.get_by_label(f"{column} of segment {segment}", exact=True)

    def paste(self, cell, text):
        cell.focus()
        cell.evaluate(
            """(cell, text) => {
                const clipboardData = new DataTransfer();
                clipboardData.setData("text/plain", text);
                cell.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
            }""",
            text,
        )

    def choose(self, select, option):
        """Pick an option of one of the page's drop-down lists."""
        self.page.get_by_role("textbox", name=select, exact=True).click()
        self.page.get_by_role("option", name=option).first.click()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def close_dialog(self, opened_by):
        """A timer hands the focus back to the dialog's button, and keys typed sooner are lost."""
        self.click("Close")
        expect(self.page.get_by_role("dialog")).to_be_hidden()
        expect(self.page.get_by_role("button", name=opened_by, exact=True)).to_be_focused()
