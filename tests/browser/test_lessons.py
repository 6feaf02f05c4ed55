"""Every lesson, as a lecturer and a class would use it."""

import re

import pytest
from playwright.sync_api import expect

from ionsight.server.factory import create_app
from tests.browser.drawing import Drawing
from tests.browser.lesson_page import LessonPage
from tests.processes import wait_until

create_app()  # pages can be imported only once there is an app
from pages.lessons.catalogue import COURSES, LESSONS  # noqa: E402


@pytest.mark.timeout(900)
@pytest.mark.parametrize("course", COURSES, ids=lambda course: course.authors)
def test_every_lesson_of_a_course_follows_its_control(course, page, accessibility_faults):
    shown = LessonPage(page).open(course.lessons[0].slug)
    for place, lesson in enumerate(course.lessons):
        if place:
            page.get_by_role("link", name="Next").click()
        expect(page.locator("h1")).to_have_text(lesson.title)
        shown.complete()
        expect(page.get_by_text(lesson.answer)).to_be_hidden()
        page.get_by_text("Show the answer").click()
        expect(page.get_by_text(lesson.answer)).to_be_visible()
        assert not accessibility_faults(), lesson.slug

        # The cascade's first control asks for fifty times the cells; its claims' test covers that.
        control, before = lesson.controls[lesson.slug == "cascade"], shown.figures()
        value = shown.move(control)
        shown.wait_for_figures_other_than(before)
        expect(page).to_have_url(re.compile(f"{lesson.path}.*[?&]{control.name}={value}(&|$)"))
        expect(page.locator(".alert-error")).to_have_count(0)


def test_the_index_lists_every_lesson(page, accessibility_faults):
    page.goto("/lessons")
    expect(page.locator(".course a h3")).to_have_text([one.title for one in LESSONS.values()])
    assert not accessibility_faults()
    page.get_by_text(LESSONS["states"].title).click()
    expect(page.locator("#lesson-finding")).to_contain_text("channels are open")


def test_a_link_restores_the_controls(page):
    LessonPage(page).open("sensitivity?parameter=P2&change=-10&lesson=x")
    expect(page.locator("#lesson-finding")).to_contain_text("P2 −10%")


def test_lessons_open_in_their_full_pages(page):
    for slug in ("states", "broken-model", "twins", "heart-failure", "cascade"):
        LessonPage(page).open(slug)
        page.get_by_role("button", name="Open in").click()
        expect(page.locator("h1")).to_have_text(LESSONS[slug].page)
        expect(page.locator(".js-plotly-plot .trace, .js-plotly-plot .hm").first).to_be_attached()
        expect(page.locator(".alert-error")).to_have_count(0)


def test_the_projector_enlarges_type_and_stays_on_for_the_next_lesson(page, accessibility_faults):
    LessonPage(page).open("two-variables")
    tick = page.locator(".xtick text").first
    expect(tick).to_have_css("font-size", "11px")
    page.get_by_role("switch", name="Projector").click()
    expect(tick).to_have_css("font-size", "15.4px")
    expect(page.locator("#lesson-finding")).to_have_css("font-size", "21px")
    assert page.locator("#lesson-results").bounding_box()["width"] > 1200
    assert not accessibility_faults()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#lesson-finding")).to_contain_text("channels are open")
    expect(tick).to_have_css("font-size", "15.4px")
    expect(page.locator(".app-header")).to_be_hidden()
    page.get_by_role("link", name="All lessons").click()
    expect(page.locator(".app-header")).to_be_visible()


def test_lessons_fit_a_phone(page, accessibility_faults):
    page.set_viewport_size({"width": 360, "height": 740})
    for slug in ("broken-model", "matrices", "mutual-information"):
        LessonPage(page).open(slug)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, slug
        assert not accessibility_faults(), slug


def test_a_drag_changes_the_standing_against_pr7_and_goes_on_to_the_designer(page):
    drawing = Drawing(page).open("/lessons/beat-pr7")
    standing = page.locator("#lesson-standing")
    expect(standing).to_contain_text("worse than Pr7")
    first, label = standing.inner_text(), drawing.lane.get_by_text("Voltage (mV)")
    usual = label.bounding_box()["height"]
    page.get_by_role("switch", name="Projector").click()
    wait_until(lambda: (label.bounding_box() or {}).get("height", 0) > 1.3 * usual)
    drawing.drag((1200, 0), (1200, 50))
    expect(standing).not_to_have_text(first)
    drawn = drawing.protocol
    assert drawing.segments[1].level_mV == 50

    page.get_by_role("button", name="Open in").click()
    for _ in range(2):
        expect(page.locator("#designer-live-summary")).to_contain_text("Against pr7")
        assert drawing.protocol == drawn
        page.reload()
