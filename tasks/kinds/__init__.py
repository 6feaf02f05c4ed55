"""Kinds of job. Each module here defines `KIND`, and is found by its name."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, TypeAlias, TypeVar

from backend.errors import unknown_name

Request = TypeVar("Request")
Batch = TypeVar("Batch")
Part = TypeVar("Part")
Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class JobKind(Generic[Request, Batch, Part, Result]):
    """How a request is split into batches, and their parts merged. All four types are Records.

    Attributes:
        name: The module's name.
        route: The page that shows a result, at `<route>?job=<id>`.
        title: A short name for a request, for lists of runs.
        split: The first batches. It raises InputError for a bad request, and is quick, since
            the server runs it. Batches never depend on the number of workers.
        run: A pure function of its batch, which carries all that it needs, models included.
        merge: The result so far, from the parts in batch order; None is a batch still to come.
        extend: For work in rounds. Once all batches so far are done, it gives the next ones
            from their parts alone; none ends the job.
        progress: The fraction done, where the share of finished batches would mislead.
        reached: The request that gives a finished result again, where the original would not:
            a search by seconds becomes one by the count that it reached.
        warm_up: What an idle worker does when it starts, such as a slow import.
    """

    name: str
    route: str
    request_type: type[Request]
    batch_type: type[Batch]
    part_type: type[Part]
    result_type: type[Result]
    title: Callable[[Request], str]
    split: Callable[[Request], Sequence[Batch]]
    run: Callable[[Batch], Part]
    merge: Callable[[Request, Sequence[Part | None]], Result]
    extend: Callable[[Request, Sequence[Part]], Sequence[Batch]] | None = None
    progress: Callable[[Request, Sequence[Part | None]], float] | None = None
    reached: Callable[[Request, Result], Request] | None = None
    warm_up: Callable[[], object] | None = None

    def fraction_done(self, request: Request, parts: Sequence[Part | None], done: int) -> float:
        fraction = self.progress(request, parts) if self.progress else done / len(parts)
        return min(1.0, float(fraction))


AnyKind: TypeAlias = JobKind[Any, Any, Any, Any]


def kind_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def kind_named(name: str) -> AnyKind:
    if name not in kind_names():
        raise unknown_name("kind of job", name, kind_names())
    return import_module(f"{__name__}.{name}").KIND
