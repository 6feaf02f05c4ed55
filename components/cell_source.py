"""Choose the cells that a page analyses: a simulated population, or an uploaded table."""

import time
from typing import Any
from urllib.parse import unquote, urlencode

import flask
from dash import Input, Output, State, callback, clientside_callback, dcc, html
from dash.exceptions import PreventUpdate
from msgspec import Struct
from msgspec.structs import replace

from backend.cells.study import Population, PopulationRequest
from backend.records import from_json, to_json, to_plain
from backend.regression.sources import cell_table, guess_parameters
from backend.tables import read_table
from components import mantine
from components.address import from_address, reopen_on
from components.frame import control_group, control_row
from components.jobs import JobWatcher, Opened
from components.loaded_cells import TABLES, Source, delete_table, save_table, saved_table
from components.uploads import FileUpload
from tasks.kinds.population import KIND
from tasks.service import documents, jobs

DEFAULT_POPULATION = PopulationRequest()
_COOKIE = "ionsight_cells"
_GROWTH = 1.5  # a running population is analysed again each time it has grown this much


def remember_source(job: Input, *table_and_factors: Input) -> None:
    """Carry the cells on show from page to page, for as long as the browser stays open."""
    clientside_callback(
        f"""(job, table, factors) => {{
            const source = encodeURIComponent(JSON.stringify({{ job, table, factors }}));
            if (job || table) document.cookie = `{_COOKIE}=${{source}}; path=/; SameSite=Strict`;
        }}""",
        job,
        *table_and_factors,
    )


def last_source() -> Source:
    """The cells that this browser looked at last, if they are still there."""
    source = from_address(unquote(flask.request.cookies.get(_COOKIE, "")), Source, Source())
    if source.table:
        return source if documents().exists(TABLES, source.table) else Source()
    usable = (run for run in jobs().list() if run.live or run.state == "done")
    return source if any(run.id == source.job for run in usable) else Source()


class OpenedSource(Struct, frozen=True):
    """`follow_up` is the job that the address named, if it was one that builds on the source."""

    source: Source
    population: Opened[PopulationRequest]
    follow_up: Opened[Any]


def _choice(query: dict[str, str], title: str, made: float) -> dict[str, str]:
    when = time.strftime("%d %b %H:%M", time.localtime(made)).lstrip("0")
    return {"value": urlencode(query), "label": f"{title} · {when}"}


class CellSource:
    """Make one at a page module's top level. Choosing other cells opens the page anew.

    Attributes:
        ready: The id of a store that names the cells once there are some, for `load_cells`.
        address: The settings that name the source, for `mirror_in_address`.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._watcher = JobWatcher(f"{name}-population", KIND, in_address=False)
        self._upload = FileUpload(self._id("upload"))
        self.ready = self._id("ready")
        self.address = {
            "job": Input(self._watcher.job, "data"),
            "table": Input(self._id("table"), "data"),
            "factors": Input(self._id("named"), "data"),
        }
        self._register()

    def open(self, query: dict[str, Any], follower: JobWatcher[Any], key: str) -> OpenedSource:
        """The source in a page's query, or else the last one, or else the default population.

        A job of `follower` is named under `key` or, in a link from Runs, as the `job` itself.
        """
        job, table = (str(query[name]) if name in query else None for name in ("job", "table"))
        source = Source(job, table, from_address(query.get("factors"), tuple[str, ...], None))
        source = source if job or table else last_source()
        follow_up = follower.open(query.get(key))
        if job and (linked := follower.open(job)).request is not None:
            source, follow_up = from_json(linked.request.origin or "{}", Source), linked
        if source.table:
            return OpenedSource(replace(source, job=None), Opened(), follow_up)
        population = self._watcher.open(source.job, DEFAULT_POPULATION)
        return OpenedSource(Source(population.job_id), population, follow_up)

    def status(self, opened: OpenedSource) -> html.Div:
        """The population's progress, which a table has no need of."""
        source = opened.source
        return html.Div(
            [
                html.Div(self._watcher.layout(opened.population), hidden=bool(source.table)),
                dcc.Store(self.ready, data=to_plain(source) if source.table else None),
                dcc.Store(self._id("table"), data=source.table),
                dcc.Store(self._id("named"), data=source.factors),
                dcc.Store(self._id("go")),
            ]
        )

    def controls(self, opened: OpenedSource) -> html.Div:
        source = opened.source
        choices = [
            _choice({"job": status.id}, status.title, status.created)
            for status in jobs().list()
            if status.kind == KIND.name and (status.state != "failed" or status.id == source.job)
        ]
        choices += [
            _choice({"table": saved.name}, saved.name.partition(" ")[2], saved.saved)
            for saved in documents().list(TABLES)
        ]
        chosen = urlencode({"table": source.table} if source.table else {"job": source.job})
        columns, factors = self._columns(source)
        return control_group(
            "Cells",
            mantine.Select(
                id=self._id("choice"),
                data=choices,
                value=chosen,
                **{"aria-label": "Population or table"},
            ),
            self._upload.layout("Upload a table", "CSV, a row for each cell"),
            html.Details(
                [
                    html.Summary("Columns of this table", className="small-print"),
                    html.Div(
                        [
                            mantine.MultiSelect(
                                id=self._id("factors"),
                                label="Parameters",
                                description="The other columns are outputs.",
                                data=columns,
                                value=factors,
                                searchable=True,
                            ),
                            control_row(
                                mantine.Button(
                                    "Use these", id=self._id("apply"), variant="default"
                                ),
                                mantine.Button(
                                    "Delete table", id=self._id("delete"), variant="default"
                                ),
                            ),
                        ],
                        className="control-stack",
                    ),
                ],
                open=not factors,
                hidden=not columns,
            ),
        )

    def _id(self, part: str) -> str:
        return f"{self._name}-source-{part}"

    def _columns(self, source: Source) -> tuple[list[str], list[str]]:
        if not source.table or not documents().exists(TABLES, source.table):
            return [], []
        table = saved_table(source.table)
        factors = source.factors or guess_parameters(table) or ()
        return list(dict.fromkeys(table.columns)), list(dict.fromkeys(factors))

    def _register(self) -> None:
        go = Output(self._id("go"), "data", allow_duplicate=True)
        reopen_on(Input(self._id("go"), "data"))
        remember_source(*self.address.values())

        @self._watcher.draws(
            Output(self.ready, "data"),
            State(self._watcher.revision, "data"),
            State(self.ready, "data"),
        )
        def announce(_request: Any, population: Population, revision: Any, shown: Any) -> Any:
            cells, before = len(population.statuses), shown["cells"] if shown else 0
            if revision["live"] and cells <= _GROWTH * before:
                raise PreventUpdate
            return to_plain(Source(revision["job"], cells=cells))

        @callback(go, Input(self._id("choice"), "value"), prevent_initial_call=True)
        def choose(query: str) -> str:
            return f"?{query}"

        @callback(
            go,
            Input(self._id("apply"), "n_clicks"),
            State(self._id("factors"), "value"),
            State(self._id("table"), "data"),
            prevent_initial_call=True,
        )
        def name_factors(_clicks: int, factors: list[str], table: str) -> str:
            return "?" + urlencode({"table": table, "factors": to_json(factors).decode()})

        @callback(
            go,
            Input(self._id("delete"), "n_clicks"),
            State(self._id("table"), "data"),
            prevent_initial_call=True,
        )
        def delete(_clicks: int, table: str) -> str:
            delete_table(table)
            return ""

        @self._upload.reads(go)
        def upload(file_name: str, data: bytes, answers: dict[str, str]) -> str:
            name = save_table(cell_table(read_table(file_name, data, answers)))
            return "?" + urlencode({"table": name})
