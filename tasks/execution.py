"""Running one batch: the same code in a local worker and in a Celery worker."""

import logging
from typing import Literal

import msgspec

from backend.errors import InputError
from backend.records import from_json, to_json
from tasks.kinds import kind_named, kind_names

log = logging.getLogger(__name__)


class Outcome(msgspec.Struct, frozen=True):
    """What became of a batch.

    Attributes:
        verdict: `done` carries the part. `refused` is bad input, and fails the job at once.
            `crashed` counts as a try. `lost` was never begun, and does not.
    """

    verdict: Literal["done", "refused", "crashed", "lost"]
    part: bytes = b""
    reason: str = ""


def execute(kind_name: str, batch: bytes | str) -> Outcome:
    try:
        kind = kind_named(kind_name)
        return Outcome("done", to_json(kind.run(from_json(batch, kind.batch_type))))
    except InputError as error:
        return Outcome("refused", reason=str(error))
    except Exception as error:
        log.exception("A batch of a %s job crashed", kind_name)
        return Outcome("crashed", reason=f"{type(error).__name__}: {error}")


def warm_up(kind_name: str, compiles: bool = True) -> None:
    """Import a kind, and compile the kernels that its usual jobs need."""
    try:
        kind = kind_named(kind_name)
        if compiles and kind.warm_up:
            kind.warm_up()
    except Exception:
        log.exception("Jobs of kind %s could not be prepared", kind_name)


def warm_up_all() -> None:
    for name in kind_names():
        warm_up(name)
