"""A progress bar on standard error, which leaves standard output to the result."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yields the `on_progress` of `run_job`. A log file gets a line for each tenth instead."""
    if not sys.stderr.isatty():
        yield _lines(label)
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


def _lines(label: str) -> Callable[[float], None]:
    tenths_shown = 0

    def show(fraction: float) -> None:
        nonlocal tenths_shown
        if int(fraction * 10) > tenths_shown:
            tenths_shown = int(fraction * 10)
            print(f"{label}: {fraction:.0%}", file=sys.stderr, flush=True)

    return show
