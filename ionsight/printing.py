"""What commands print. Progress and notes go to standard error, and results to standard output."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click


def print_json(document: Any) -> None:
    click.echo(json.dumps(document, allow_nan=False))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for index, heading in enumerate(header):
        table.add_column(heading, justify="right" if index else "left")
    for row in rows:
        table.add_row(*row)
    # Wide enough that no number is ever folded or cut.
    Console(markup=False, emoji=False, width=10_000).print(table)


def print_notes(notes: Iterable[str]) -> None:
    """On standard error, each sentence once."""
    for note in dict.fromkeys(notes):
        click.echo(f"Note: {note}", err=True)


def percent(variance: float | None) -> str:
    return "no information" if variance is None else f"{100 * math.sqrt(variance):.3g}%"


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
