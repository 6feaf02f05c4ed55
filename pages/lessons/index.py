"""The list of lessons."""

from typing import Any

from dash import dcc, html

from components.frame import page_frame
from pages.lessons.catalogue import COURSES, Course
from pages.lessons.lesson import Lesson


def layout(**_query: Any) -> html.Div:
    return page_frame(
        "Lessons",
        "Both papers, figure by figure: computed live, each with a control and a question.",
        results=[_course(course) for course in COURSES],
    )


def _course(course: Course) -> html.Section:
    heading = html.Div([html.H2(course.title), html.P(course.citation)], className="course-heading")
    entries = html.Ol([html.Li(_entry(lesson)) for lesson in course.lessons])
    return html.Section([heading, entries], className="course")


def _entry(lesson: Lesson) -> dcc.Link:
    parts = [html.Span(lesson.source), html.H3(lesson.title), html.P(lesson.summary)]
    return dcc.Link(parts, href=lesson.path, className="card")
