"""Lessons: the figures and tables of both papers, computed live."""

from functools import partial

import dash

from pages.lessons import frame, head_start, index
from pages.lessons.catalogue import LESSONS
from pages.lessons.lesson import ROUTE

dash.register_page(
    __name__, path=ROUTE, name="Lessons", title="Lessons · ionsight", layout=index.layout
)
for _lesson in LESSONS.values():
    dash.register_page(
        f"{__name__}.{_lesson.slug}",
        path=_lesson.path,
        name=_lesson.title,
        title=f"{_lesson.title} · ionsight",
        layout=partial(frame.layout, _lesson),
    )
dash.get_app().server.after_request(head_start.begin_after)
