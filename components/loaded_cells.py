"""The cells that a page analyses, loaded once and shared between its callbacks."""

import threading
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from dash.exceptions import PreventUpdate
from msgspec import Struct
from msgspec.structs import replace

from backend.cells.study import CellChoice, Study
from backend.errors import InputError
from backend.models.choice import ModelSource
from backend.records import Record, from_plain, to_json
from backend.regression.cascade import Cascade
from backend.regression.dataset import Dataset
from backend.regression.simulator import study_for
from backend.regression.sources import CellTable, bundled_model, population_dataset, table_dataset
from tasks.saved import save_by_content
from tasks.service import documents, jobs

TABLES = "tables of cells"


class Source(Record, frozen=True):
    """A population's job, or a saved table and its columns of `factors` (None guesses them).

    Attributes:
        cells: How many cells the job had finished, so that a grown population is read afresh.
    """

    job: str | None = None
    table: str | None = None
    factors: tuple[str, ...] | None = None
    cells: int = 0

    @property
    def origin(self) -> str:
        """The source as text, for the request of a job that builds on it."""
        return to_json(replace(self, cells=0)).decode()


class Cells(Struct, frozen=True, eq=False, dict=True):
    """A source's dataset, and what is slow to derive from it. Callbacks share one."""

    source: Source
    data: Dataset
    own_study: Study | None

    @cached_property
    def study(self) -> Study | None:
        """What simulates these cells. For a table, only a bundled model can be recognised."""
        if self.own_study is None and (model := bundled_model(self.data)):
            return study_for(self.data, CellChoice(ModelSource(model)))
        return self.own_study

    @cached_property
    def cascade(self) -> Cascade:
        return Cascade(self.data)


_loading = threading.Lock()
# A page asks for its table's columns and then for its cells, often just after the upload.
_last_table: dict[str, CellTable] = {}


def load_cells(ready: Any) -> Cells:
    """The cells named by a `CellSource.ready` store. Unusable ones raise InputError."""
    if not ready:
        raise PreventUpdate
    with _loading:  # a page's callbacks all ask at once
        return _load(from_plain(ready, Source))


@lru_cache(4)
def _load(source: Source) -> Cells:
    if source.job:
        population = jobs().result(source.job)
        return Cells(source, population_dataset(population), population.study)
    table = saved_table(source.table or "")
    return Cells(source, table_dataset(table, source.factors), None)


def save_table(table: CellTable) -> str:
    """The name that opens it: a key, a space and its file's name."""
    name = save_by_content(TABLES, table, table.name)
    _remember(name, table)
    threading.Thread(target=_load_early, args=[name], daemon=True).start()
    return name


def _load_early(name: str) -> None:
    """While the browser opens the table's page, which reports any fault."""
    with suppress(InputError):
        load_cells({"table": name})


def saved_table(name: str) -> CellTable:
    return _last_table.get(name) or _remember(name, documents().load(TABLES, name, CellTable))


def delete_table(name: str) -> None:
    documents().delete(TABLES, name)
    _last_table.clear()
    _load.cache_clear()


def _remember(name: str, table: CellTable) -> CellTable:
    _last_table.clear()
    _last_table[name] = table
    return table
