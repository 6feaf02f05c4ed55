"""Every lesson, in teaching order."""

from importlib import import_module
from typing import NamedTuple

from pages.lessons.lesson import Lesson


class Course(NamedTuple):
    title: str
    authors: str
    citation: str
    lessons: tuple[Lesson, ...]


def _lessons(folder: str, modules: str) -> tuple[Lesson, ...]:
    return tuple(import_module(f"pages.lessons.{folder}.{name}").LESSON for name in modules.split())


COURSES = (
    Course(
        "Which voltage protocol?",
        "Jennings et al.",
        "Jennings, Nithiarasu and Pant (2024), Int J Numer Meth Biomed Engng: e3815.",
        _lessons("beyond", "two_variables")
        + _lessons(
            "channels",
            "states modes cost mutual_information eev criteria heat_maps sensitivity time_course "
            "appended broken_model",
        ),
    ),
    Course(
        "Which measurements of a whole cell?",
        "Sarkar and Sobie",
        "Sarkar and Sobie (2010), PLoS Comput Biol 6: e1000914.",
        _lessons(
            "cells", "twins outputs matrices reverse inverse other_models heart_failure cascade"
        ),
    ),
    Course(
        "Beyond the papers",
        "ionsight",
        "What noise does, and a protocol of your own.",
        _lessons("beyond", "noise beat_pr7"),
    ),
)
LESSONS = {lesson.slug: lesson for course in COURSES for lesson in course.lessons}


def course_of(lesson: Lesson) -> Course:
    return next(course for course in COURSES if lesson in course.lessons)
