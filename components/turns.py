"""One live score at a time for each open editor, and none for a drawing already replaced."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

from dash.exceptions import PreventUpdate

_EDITORS_REMEMBERED = 1000


class Turns:
    """Dash runs every request, even one whose answer the browser will discard."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._newest: OrderedDict[str, int] = OrderedDict()
        self._busy: set[str] = set()

    @contextmanager
    def take(self, editor: str, revision: int) -> Iterator[None]:
        """Wait for the editor's last score to end. Raises PreventUpdate once overtaken."""

        def is_overtaken() -> bool:
            return self._newest.get(editor, revision) > revision

        with self._changed:
            self._newest[editor] = max(revision, self._newest.pop(editor, revision))
            if len(self._newest) > _EDITORS_REMEMBERED:
                self._newest.popitem(last=False)
            self._changed.notify_all()
            self._changed.wait_for(lambda: is_overtaken() or editor not in self._busy)
            if is_overtaken():
                raise PreventUpdate
            self._busy.add(editor)
        try:
            yield
        finally:
            with self._changed:
                self._busy.discard(editor)
                self._changed.notify_all()
