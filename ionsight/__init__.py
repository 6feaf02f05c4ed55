"""Find the experiment that pins down a cardiac model's parameters.

Only the names in `__all__` are public. Each loads on first use, so importing is quick.
"""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

# An installed copy keeps `backend`, `tasks` and the rest in here, out of site-packages.
_INSTALLED_APP = Path(__file__).parent / "_app"
if _INSTALLED_APP.is_dir():
    sys.path.insert(0, str(_INSTALLED_APP))

_EXPORTS = {
    # Verbs
    "ionsight.api.channels": ["score", "simulate"],
    "ionsight.api.protocols": ["convert", "load_protocol"],
    "ionsight.api.search": ["optimise", "shortest", "check"],
    "ionsight.api.fitting": ["fit", "fit_table"],
    "ionsight.api.cells": ["cell", "describe_cell", "pace", "population"],
    "ionsight.api.regression": ["regress", "infer", "rank_experiments", "cascade"],
    "ionsight.api.server": ["serve", "rerun"],
    # What they take
    "backend.protocols.protocol": ["Family", "Protocol"],
    "backend.protocols.segments": [
        "Increment",
        "Polyline",
        "Ramp",
        "Samples",
        "Sines",
        "Step",
        "Wave",
    ],
    "backend.models.choice": ["LogNormal", "Uniform"],
    "backend.cells.experiments": ["Alternans", "Pacing", "Pause", "Restitution", "Threshold"],
    # What they return or raise
    "backend.information.scores": ["Noise", "Score"],
    "backend.cells.pacing": ["PacedCell"],
    "backend.search.requests": ["Design"],
    "backend.fitting.results": ["Fit", "prior_from"],
    "backend.fitting.requests": ["Failure"],
    "backend.regression.linear": ["Regression"],
    "backend.regression.inverse": ["Inference"],
    "backend.regression.ranking": ["Ranking"],
    "backend.errors": ["InputError"],
    "backend.tables": ["Question"],
    "backend.protocols.formats": ["Inexact"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'ionsight' has no attribute '{name}'")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
