"""Myokit, imported even with no home folder to write to, and used by one thread at a time."""

import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

try:
    import myokit
except (OSError, RuntimeError):  # on import it writes settings there, for simulations we never run
    from unittest import mock

    for _name in [name for name in sys.modules if name.startswith("myokit.")]:
        del sys.modules[_name]
    with (
        tempfile.TemporaryDirectory() as _home,
        mock.patch.dict(os.environ, HOME=_home, USERPROFILE=_home),
    ):
        import myokit

__all__ = ["myokit", "without_warnings"]

_filtering = threading.RLock()


@contextmanager
def without_warnings() -> Iterator[None]:
    """Filters belong to the process: two threads that overlapped would silence it for good."""
    with _filtering, warnings.catch_warnings(action="ignore"):
        yield
