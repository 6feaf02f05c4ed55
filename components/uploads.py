"""The upload control, and reading what it sends."""

import base64
from collections.abc import Callable
from typing import Any, TypeVar

from dash import Input, Output, State, callback, clientside_callback, ctx, dcc, html, no_update
from dash.exceptions import PreventUpdate

from backend import limits
from backend.errors import InputError
from backend.tables import Question
from components import mantine
from components.alerts import error_alert
from components.icons import icon

Function = TypeVar("Function", bound=Callable[..., Any])


class FileUpload:
    """An upload control that shows its reader's errors and asks its questions.

    Make one at a page module's top level. With `multiple`, its reader gets lists of names and data.
    """

    def __init__(self, id: str, *, multiple: bool = False) -> None:
        self.id, self._multiple = id, multiple
        self._error, self._question, self._asked = f"{id}-error", f"{id}-question", f"{id}-asked"

    def layout(self, label: str, hint: str = "") -> html.Div:
        return html.Div(
            [
                upload_control(self.id, label, hint, multiple=self._multiple),
                html.Div(id=self._error, className="upload-reply"),
                mantine.RadioGroup([], id=self._question, className="upload-question"),
                dcc.Store(self._asked),
            ]
        )

    def forget_on(self, opened: Input) -> None:
        """Drop the last error or question, as when a dialog that holds the control opens anew."""
        clientside_callback(
            "() => [null, null, []]",
            Output(self._error, "children", allow_duplicate=True),
            Output(self._question, "label", allow_duplicate=True),
            Output(self._question, "children", allow_duplicate=True),
            opened,
            prevent_initial_call=True,
        )

    def reads(self, *dependencies: Output | State) -> Callable[[Function], Function]:
        """Decorate `read(file_name, data, answers, *states)`, which returns its Outputs.

        After a Question it runs again, with the user's choice among the answers.
        """
        outputs = [entry for entry in dependencies if isinstance(entry, Output)]
        states = [entry for entry in dependencies if isinstance(entry, State)]
        unchanged = [no_update] * len(outputs)

        def register(read: Function) -> Function:
            @callback(
                Output(self.id, "contents"),  # emptied, so that the same file can be sent again
                Output(self._error, "children"),
                Output(self._asked, "data"),
                Output(self._question, "label"),
                Output(self._question, "children"),
                Output(self._question, "value"),
                *outputs,
                Input(self.id, "contents"),
                Input(self._question, "value"),
                State(self.id, "filename"),
                State(self._asked, "data"),
                *states,
                prevent_initial_call=True,
            )
            def receive(contents: Any, choice: str, name: Any, asked: Any, *values: Any) -> Any:
                if not contents:
                    raise PreventUpdate
                is_answer = asked and ctx.triggered_id == self._question
                answers = asked["answers"] | {asked["key"]: choice} if is_answer else {}
                try:
                    data = (
                        [*map(uploaded_bytes, contents)]
                        if self._multiple
                        else uploaded_bytes(contents)
                    )
                    found = read(name, data, answers, *values)
                except Question as question:
                    asked = {"answers": answers, "key": question.key}
                    radios = [mantine.Radio(label=v, value=k) for k, v in question.choices.items()]
                    return no_update, None, asked, question.question, radios, None, *unchanged
                except InputError as error:
                    return None, error_alert(error), None, None, [], None, *unchanged
                return None, None, None, None, [], None, *(found if len(outputs) > 1 else [found])

            return read

        return register


def upload_control(id: Any, label: str, hint: str = "", *, multiple: bool = False) -> dcc.Upload:
    """A drop zone. Callbacks take `Input(id, "contents")` and `State(id, "filename")`.

    It accepts any suffix, so that the reader can say why a file is wrong; a filter would drop
    it in silence. assets/uploads.js refuses a file past the limit before it is read.
    """
    limit: dict[str, Any] = {"data-limit-bytes": limits.UPLOAD_BYTES}
    text = html.Span([html.Strong(label), html.Small(hint)])
    return dcc.Upload(
        html.Button([icon("upload"), text], className="upload-button", type="button", **limit),
        id=id,
        multiple=multiple,
        max_size=limits.UPLOAD_BYTES,
        className="upload",
        className_active="upload upload-active",
        style_active={},
    )


def uploaded_bytes(contents: str) -> bytes:
    """The file inside an upload's `contents`, which is a data URL."""
    encoded = contents.partition(",")[2]
    size = len(encoded) * 3 // 4 - encoded[-2:].count("=")
    limits.require_at_most(size, limits.UPLOAD_BYTES, "The file", "bytes")
    return base64.b64decode(encoded)
