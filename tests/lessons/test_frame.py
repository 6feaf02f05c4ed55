"""Settings, shared computations and the projector's figures."""

from concurrent.futures import ThreadPoolExecutor
from time import sleep

from backend.lessons.channels import paper_request
from components.figures import figure, line
from components.projection import SCALE, enlarged
from components.theme import PLOTLY_TEMPLATE
from ionsight.server.factory import create_app
from pages.lessons.catalogue import LESSONS
from pages.lessons.view import View, drawn


def test_a_setting_that_is_not_offered_falls_back_to_the_default():
    lesson = LESSONS["sensitivity"]
    assert lesson.settings({"change": "-10", "parameter": "P2"}) == {
        "change": -10,
        "parameter": "P2",
    }
    for bad in ("1e9", "", "<b>", None, ["5", "10"], "7"):
        assert lesson.settings({"change": bad, "parameter": bad}) == lesson.settings({})


def test_every_default_is_offered():
    for lesson in LESSONS.values():
        assert all(control.default in control.options for control in lesson.controls), lesson.slug


def test_a_class_shares_one_job_across_the_lessons_on_one_table(jobs):
    lessons = [LESSONS[slug] for slug in ("cost", "mutual-information", "eev", "criteria")] * 8
    with ThreadPoolExecutor(len(lessons)) as pupils:
        views = list(pupils.map(lambda lesson: drawn(lesson, lesson.settings({})), lessons))
    assert {view.job for view in views} == {status.id for status in jobs.list()}
    assert len(jobs.list()) == 1


def test_a_class_shares_one_short_computation():
    calls = []

    def square(number):
        calls.append(number)
        sleep(0.05)
        return number**2

    with ThreadPoolExecutor(16) as pupils:
        answers = list(pupils.map(lambda _: View().computed(square, 3), range(16)))
    assert answers == [9] * 16 and calls == [3]


def test_the_projector_enlarges_type_and_lines_and_leaves_the_data():
    usual = figure([line([1, 2], [3, 4], line={"width": 2})], annotations=[{"font": {"size": 10}}])
    large = enlarged(usual)
    assert large["data"][0] == usual["data"][0] | {"line": {"width": 2 * SCALE}}
    assert large["layout"]["annotations"][0]["font"]["size"] == 10 * SCALE
    assert large["layout"]["template"]["layout"]["font"]["size"] == 12 * SCALE
    assert PLOTLY_TEMPLATE["layout"]["font"]["size"] == 12


def test_a_lessons_job_begins_when_its_address_is_asked_for(jobs):
    before = {status.id for status in jobs.list()}
    create_app().server.test_client().get("/lessons/mutual-information?samples=300&seed=3").close()
    (new,) = {status.id for status in jobs.list()} - before
    assert jobs.request(new) == paper_request(300, 3)


def test_so_does_any_other_pages(jobs):
    create_app().server.test_client().get("/compare?protocol=pr2&protocol=pr4").close()
    assert "pr2, pr4" in jobs.list()[0].title
