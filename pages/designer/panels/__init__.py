"""The tabs under the drawing. Each module here defines `PANEL`, and is found by being here."""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import Any

from msgspec import Struct

from backend.information.scores import ScoreSettings
from backend.protocols.protocol import Protocol
from pages.designer.state import Visit


class Panel(Struct, frozen=True):
    """A tab.

    Attributes:
        order: Tabs run from the lowest to the highest.
        job_kind: The name of the kind of job that it shows. A link to such a job opens this tab,
            and only then does the visit given to `layout` have a `job`.
        reopens: From that job's request, the protocol (if it has one) and the settings to show.
    """

    label: str
    order: int
    layout: Callable[[Visit], Any]
    job_kind: str | None = None
    reopens: Callable[[Any], tuple[Protocol | None, ScoreSettings]] | None = None


def all_panels() -> list[Panel]:
    modules = pkgutil.iter_modules(__path__)
    found = [import_module(f"{__name__}.{module.name}").PANEL for module in modules]
    return sorted(found, key=lambda panel: panel.order)
