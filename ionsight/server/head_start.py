"""Begin a lesson's work when its address is asked for, while the browser is still loading."""

from contextlib import suppress
from contextvars import copy_context
from typing import Any

import flask

from backend.errors import InputError
from pages.lessons.catalogue import LESSONS
from pages.lessons.lesson import Lesson
from pages.lessons.view import drawn

_BY_PATH = {lesson.path: lesson for lesson in LESSONS.values()}


def begin_after(response: flask.Response) -> flask.Response:
    lesson = _BY_PATH.get(flask.request.path)
    if lesson and response.status_code == 200:  # and so not for a visitor who must log in first
        # The context holds the visitor's name, for the jobs that this starts.
        context, settings = copy_context(), lesson.settings(flask.request.args)
        response.call_on_close(lambda: context.run(_begin, lesson, settings))
    return response


def _begin(lesson: Lesson, settings: dict[str, Any]) -> None:
    with suppress(InputError):  # the page meets it again, and shows it
        drawn(lesson, settings)
