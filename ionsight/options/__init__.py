"""Options that several commands share. Each hands its command a value that is already parsed."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from backend.errors import InputError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

FILE_TO_READ = click.Path(dir_okay=False, path_type=Path)


class _FileToWrite(click.Path):
    """A missing folder shows at once, and not after a long run."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if not (folder := Path(value).parent).is_dir():
            raise InputError(f"Cannot write {value}: the folder '{folder}' does not exist.")
        return super().convert(value, param, ctx)


FILE_TO_WRITE = _FileToWrite(dir_okay=False, writable=True, path_type=Path)


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def name_list(flag: str, help: str) -> Decorator:
    """An option of the form NAME,NAME, which gives a tuple or None."""
    return click.option(
        flag,
        metavar="NAME,...",
        callback=lambda _context, _option, text: None if text is None else split_list(text),
        help=help,
    )


def split_list(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def assignments(*declarations: str, metavar: str, help: str) -> Decorator:
    """A repeated option of the form NAME=NUMBER, which gives a dict."""
    return click.option(
        *declarations,
        metavar=metavar,
        multiple=True,
        callback=lambda _context, _option, texts: dict(map(_assignment, texts)),
        help=help,
    )


def _assignment(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise InputError(f"'{text}' is not of the form NAME=NUMBER.") from None


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Random seed."
)
workers = click.option(
    "--workers", type=click.IntRange(min=1), help="Cores to use.  [default: all]"
)
broker = click.option("--broker", metavar="URL", help="Send the batches to Celery at this Redis.")
output = click.option("-o", "--output", required=True, type=FILE_TO_WRITE, help="File to write.")
set_values = assignments(
    "--set", "values", metavar="NAME=VALUE", help="Change a constant of the model."
)
