"""Lessons: the figures and tables of both papers, computed live."""

from functools import partial
from typing import Any

import dash

from pages.lessons import frame, index
from pages.lessons.catalogue import LESSONS
from pages.lessons.lesson import ROUTE, Lesson
from pages.lessons.view import drawn


def _begin(lesson: Lesson, /, **query: Any) -> None:
    drawn(lesson, lesson.settings(query))


dash.register_page(
    __name__, path=ROUTE, name="Lessons", title="Lessons · ionsight", layout=index.layout, uses=()
)
for _lesson in LESSONS.values():
    dash.register_page(
        f"{__name__}.{_lesson.slug}",
        path=_lesson.path,
        name=_lesson.title,
        title=f"{_lesson.title} · ionsight",
        layout=partial(frame.layout, _lesson),
        head_start=partial(_begin, _lesson),
        uses=("figures",) if _lesson.exercise is list else ("figures", "editor"),
    )
