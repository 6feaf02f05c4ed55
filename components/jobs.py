"""The job watcher: starts a page's job, shows its progress, and redraws as results arrive."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from dash import ALL, Input, Output, State, callback, clientside_callback, ctx, dcc, html, no_update
from dash.exceptions import PreventUpdate
from msgspec import Struct

from backend.errors import InputError
from components import mantine
from components.address import put_in_address
from components.alerts import error_alert, warning
from tasks.kinds import JobKind
from tasks.service import jobs
from tasks.status import JobStatus

Request = TypeVar("Request")
Function = TypeVar("Function", bound=Callable[..., Any])

_POLL_MS = 200
_FIRST_WAIT_S = 0.4  # a job that ends within this is drawn once, whole

# Dash discards a callback's answer once a newer call has begun. Polling only while nothing is in
# flight keeps a slow server, or a slow figure, from never being drawn. A job that had ended when
# the page opened needs no poll at all.
_ASK_FOR_POLL = """(job, tick, busy, ended, shown) => {
    const { no_update, callback_context } = dash_clientside;
    const isTick = callback_context.triggered.map(({ prop_id: id }) => id).join() === TICK;
    if (!job || (isTick && busy.some(Boolean))) return [no_update, no_update];
    return !shown && ended?.job === job ? [no_update, ended] : [Date.now(), no_update];
}"""


class Opened(Struct, Generic[Request], frozen=True):
    """What a page opens with. Fill its controls from `request`, if there is one."""

    job_id: str | None = None
    request: Request | None = None
    error: str | None = None


class JobWatcher(Generic[Request]):
    """Make one at a page module's top level, since it registers callbacks.

    Attributes:
        job: The id of a store whose data is the job's id. Write another id there to follow it.
        revision: The id of a store whose data, `{"job", "revision", "live"}`, changes whenever
            the result may have.
    """

    def __init__(
        self, name: str, kind: JobKind[Request, Any, Any, Any], *, in_address: bool = True
    ) -> None:
        self._name, self._kind = name, kind
        self._busy: list[dict[str, Any]] = []
        self.job, self.revision = self._id("id"), self._id("revision")
        self._register_polling()
        if in_address:
            put_in_address("job", Input(self.job, "data"), self._id("address"))

    def open(self, job_id: str | None = None, default: Request | None = None) -> Opened[Request]:
        """The job that the address names or, failing that, `default`, which starts at once.

        Everyone who opens the same default shares one computation.
        """
        try:
            if job_id:
                if jobs().status(str(job_id)).kind != self._kind.name:
                    raise InputError("That run belongs to another page. Open it from Runs.")
                return Opened(job_id, jobs().request(job_id))
            if default is None:
                return Opened()
            return Opened(jobs().submit(self._kind, default, reuse=True), default)
        except InputError as error:
            return Opened(None, default, str(error))

    def layout(self, opened: Opened[Request] | None = None) -> html.Div:
        opened = opened or Opened()
        status = jobs().status(opened.job_id) if opened.job_id else None
        state, words, percent, trouble = _describe(status)
        progress = mantine.Progress(
            id=self._id("progress"),
            value=percent,
            size=4,
            className="job-progress",
            **{"aria-label": "Progress"},
        )
        cancel = mantine.Button(
            "Cancel",
            id=self._id("cancel"),
            variant="default",
            size="compact-xs",
            className="job-cancel",
        )
        summary = html.Span(words, id=self._id("summary"), className="job-summary")
        bar: dict[str, Any] = {"id": self._id("bar"), "className": "job-bar", "data-state": state}
        refusal = error_alert(opened.error) if opened.error else None
        ended = _revision(status) if status and not status.live else None
        return html.Div(
            [
                html.Div([summary, progress, cancel], **bar),
                html.Div(refusal, id=self._id("refusal"), className="job-error"),
                html.Div(trouble, id=self._id("trouble"), className="job-error"),
                dcc.Store(self.job, data=opened.job_id),
                dcc.Store(self.revision),
                dcc.Store(self._id("ended"), data=ended),
                dcc.Store(self._id("poll")),
                dcc.Store(self._id("address")),
                dcc.Interval(self._id("timer"), interval=_POLL_MS, disabled=state != "live"),
                *(dcc.Store(busy, data=False) for busy in self._busy),
            ],
            className="job-watcher",
        )

    def starts(
        self, *dependencies: Any, reuse: bool = False, resume: bool = False
    ) -> Callable[[Function], Function]:
        """Decorate a function that turns its Inputs and States into a request, or None.

        An InputError, from it or from the job's kind, is shown above the results.

        Args:
            reuse: Follow a live or finished job with an identical request, if there is one.
            resume: Keep the parts of the job now shown that the new one would compute again.
        """

        def register(build_request: Function) -> Function:
            @callback(
                Output(self.job, "data", allow_duplicate=True),
                Output(self._id("refusal"), "children", allow_duplicate=True),
                *dependencies,
                State(self.job, "data"),
                prevent_initial_call=True,
            )
            def start(*values: Any) -> tuple[Any, Any]:
                try:
                    request = build_request(*values[:-1])
                    if request is None:
                        return no_update, None
                    earlier = values[-1] if resume else None
                    return jobs().submit(self._kind, request, reuse=reuse, based_on=earlier), None
                except InputError as error:
                    return no_update, error_alert(error)

            return build_request

        return register

    def draws(
        self, *dependencies: Any, without_result: Callable[[], Any] | None = None
    ) -> Callable[[Function], Function]:
        """Decorate `draw(request, result, *values)`, which returns its Outputs.

        It runs when the result so far changes, and when one of its own Inputs does. While a job
        has no result, the Outputs take what `without_result` returns, or stay as they are.
        """
        outputs = [entry for entry in dependencies if isinstance(entry, Output)]
        others = [entry for entry in dependencies if not isinstance(entry, Output)]

        def register(draw: Function) -> Function:
            @callback(
                *outputs,
                Input(self.revision, "data"),
                *others,
                running=self.busy_flag(),
                prevent_initial_call=True,
            )
            def redraw(revision: dict[str, Any] | None, *values: Any) -> Any:
                if not revision:
                    raise PreventUpdate
                try:
                    found = jobs().request(revision["job"]), jobs().result(revision["job"])
                except InputError as error:
                    if without_result is None:
                        raise PreventUpdate from error
                    return without_result()
                return draw(*found, *values)

            return draw

        return register

    def _id(self, part: str) -> str:
        return f"{self._name}-job-{part}"

    def busy_flag(self) -> list[tuple[Output, bool, bool]]:
        """For the `running` of a callback that polling should wait for."""
        self._busy.append({"watcher": self._name, "busy": len(self._busy)})
        return [(Output(self._busy[-1], "data"), True, False)]

    def _register_polling(self) -> None:
        clientside_callback(
            _ASK_FOR_POLL.replace("TICK", repr(f"{self._id('timer')}.n_intervals")),
            Output(self._id("poll"), "data"),
            Output(self.revision, "data", allow_duplicate=True),
            Input(self.job, "data"),
            Input(self._id("timer"), "n_intervals"),
            State({"watcher": self._name, "busy": ALL}, "data"),
            State(self._id("ended"), "data"),
            State(self.revision, "data"),
            prevent_initial_call="initial_duplicate",
        )

        @callback(
            Output(self.revision, "data"),
            Output(self._id("timer"), "disabled"),
            Output(self._id("bar"), "data-state"),
            Output(self._id("summary"), "children"),
            Output(self._id("progress"), "value"),
            Output(self._id("trouble"), "children"),
            Input(self._id("poll"), "data"),
            Input(self._id("cancel"), "n_clicks"),
            State(self.job, "data"),
            State(self.revision, "data"),
            running=self.busy_flag(),
            prevent_initial_call=True,
        )
        def poll(_time: int, _clicks: int, job_id: str, shown: Any) -> tuple[Any, ...]:
            try:
                if self._id("cancel") in ctx.triggered_prop_ids.values():
                    jobs().cancel(job_id)
                is_new = not shown or shown["job"] != job_id
                status = jobs().wait(job_id, _FIRST_WAIT_S if is_new else 0)
            except InputError as error:
                return no_update, True, "failed", "Not found", 0, error_alert(error)
            revision = _revision(status)
            return no_update if revision == shown else revision, not status.live, *_describe(status)


def _revision(status: JobStatus) -> dict[str, Any]:
    return {"job": status.id, "revision": status.revision, "live": status.live}


def _describe(status: JobStatus | None) -> tuple[str | None, str, float, html.Div | None]:
    """The bar's state, its words, the percentage done, and any trouble."""
    if status is None:
        return None, "No run yet", 0, None
    words = f"{state_in_words(status)} · {status.title}"
    return "live" if status.live else status.state, words, 100 * status.progress, _trouble(status)


def state_in_words(status: JobStatus) -> str:
    if status.state == "running":
        left = f", about {_duration(status.seconds_left)} left" if status.seconds_left else ""
        return f"Running, {status.progress:.0%}{left}"
    if status.state == "done" and status.ended:
        return f"Done in {_duration(status.ended - status.created)}"
    if status.state == "cancelled":
        return f"Cancelled at {status.progress:.0%}"
    return status.state.capitalize()


def _duration(seconds: float) -> str:
    if seconds < 10:
        return f"{max(seconds, 0.1):.1f} s"
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def _trouble(status: JobStatus) -> html.Div | None:
    if status.error:
        return error_alert(status.error)
    return warning(status.notice) if status.notice else None
