"""How a lesson gets its results and shows them. Everyone who asks alike shares one computation."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from msgspec import Struct

from backend.errors import InputError
from pages.lessons.lesson import Card, Lesson
from tasks.kinds import JobKind
from tasks.service import jobs
from tasks.sharing import Recent

Request = TypeVar("Request")
Result = TypeVar("Result")

_RESULTS_KEPT = 256
_computed = Recent(_RESULTS_KEPT)


class Waiting(Exception):
    """Ends a drawing at the first result that has yet to come."""


class View(Struct):
    """What a lesson has drawn so far. It is drawn again from the top when its job has news.

    Attributes:
        is_narrow: Whether the screen is a phone's.
        finding: A sentence made from the result.
        job: The last job that was asked for.
        is_waiting: Whether there is more to draw once that job has gone on.
    """

    is_narrow: bool = False
    shown: dict[Card, Any] = {}
    heights: dict[Card, int] = {}
    finding: str = ""
    job: str | None = None
    is_waiting: bool = False

    def show(self, card: Card, content: Any, height: int | None = None) -> None:
        self.shown[card] = content
        if height:
            self.heights[card] = height

    def computed(self, function: Callable[..., Result], *arguments: Hashable) -> Result:
        """For work too short to queue. Callers share the result, and must not change it."""
        return _computed.get((function, arguments), lambda: (function(*arguments), 1))

    def finished(self, kind: JobKind[Request, Any, Any, Result], request: Request) -> Result:
        job = self._follow(kind, request)
        if self.is_waiting:
            raise Waiting
        return jobs().result(job)

    def so_far(self, kind: JobKind[Request, Any, Any, Result], request: Request) -> Result:
        """For a lesson that `draws_progress`."""
        job = self._follow(kind, request)
        try:
            return jobs().result(job)
        except InputError:
            raise Waiting from None

    def _follow(self, kind: JobKind[Request, Any, Any, Any], request: Request) -> str:
        self.job = jobs().submit(kind, request, reuse=True)
        self.is_waiting = jobs().status(self.job).state != "done"
        return self.job


def drawn(lesson: Lesson, settings: dict[str, Any], is_narrow: bool = False) -> View:
    view = View(is_narrow)
    try:
        lesson.draw(view, **settings)
    except Waiting:
        view.is_waiting = True
    return view


def job_link(kind: JobKind[Request, Any, Any, Any], request: Request, route: str = "") -> str:
    """The address of a lesson's own job in its kind's page, or in another that takes it."""
    return f"{route or kind.route}?job={jobs().submit(kind, request, reuse=True)}"
