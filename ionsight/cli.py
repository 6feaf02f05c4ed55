"""The `ionsight` command. Each module of `ionsight.commands` holds the command of its name."""

import atexit
import gc
import os
import pkgutil
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

import click

from backend.errors import InputError
from ionsight import commands
from tasks.cores import ONE_THREAD


class _Commands(Mapping[str, click.Command]):
    """Imports a command only when it is asked for."""

    _NAMES = tuple(module.name for module in pkgutil.iter_modules(commands.__path__))

    def __getitem__(self, name: str) -> click.Command:
        if name not in self._NAMES:
            raise KeyError(name)
        return getattr(import_module(f"{commands.__name__}.{name}"), name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._NAMES)

    def __len__(self) -> int:
        return len(self._NAMES)


class _Group(click.Group):
    """Bad input exits 2 with its sentence."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            sentence = str(error)
        except OSError as error:
            if error.filename is None:
                raise
            sentence = f"Cannot use {error.filename}: {error.strerror}."
        click.echo(f"Error: {sentence}", err=True)
        raise click.exceptions.Exit(2)


@click.group(
    cls=_Group, commands=_Commands(), context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="ionsight")
def main() -> None:
    """Find the experiment that pins down a cardiac model's parameters."""
    os.environ.update(ONE_THREAD)  # before NumPy loads, and starts a thread for each core
    atexit.register(gc.freeze)  # or Python takes 25 ms to collect what is about to vanish
