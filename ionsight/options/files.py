"""Options that settle what a user's file leaves open, for every command that reads one."""

import functools
import shlex
from typing import Any

import click

from backend.errors import InputError
from ionsight.options import Command, Decorator

# A question's key to its option's type and help.
_OPTIONS: dict[str, tuple[click.ParamType, str]] = {
    "time_unit": (click.Choice(["ms", "s"]), "Unit of a file's times, if it names none."),
    "voltage_unit": (click.Choice(["mV", "V"]), "Unit of a file's voltages, if it names none."),
    "column_order": (
        click.Choice(["time-voltage", "voltage-time"]),
        "Order of a table's columns, if it has no headings.",
    ),
    "time_column": (
        click.Choice(["durations", "starts", "corners"]),
        "What a table's time column holds, if that is unclear.",
    ),
    "decimal": (click.Choice(["point", "comma"]), "A table's decimal mark, if that is unclear."),
    "output_channel": (click.STRING, "Which ABF output, ATF signal or column is the command."),
}


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _answering(*keys: str) -> Decorator:
    """Add these options to a command, which gets them all as its `answers` argument."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*arguments: Any, **options: Any) -> Any:
            from backend.tables import Question

            answers = {key: value for key in keys if (value := options.pop(key)) is not None}
            try:
                return command(*arguments, answers=answers, **options)
            except Question as asked:
                flags = " or ".join(
                    f"{_flag(asked.key)} {shlex.quote(value)}" for value in asked.choices
                )
                raise InputError(f"{asked.question} Say which with {flags}.") from None

        decorated: Command = run
        for key in reversed(keys):
            kind, purpose = _OPTIONS[key]
            decorated = click.option(_flag(key), type=kind, help=purpose)(decorated)
        return decorated

    return decorate


file_options = _answering(*_OPTIONS)
table_options = _answering("decimal")
