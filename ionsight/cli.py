"""The `ionsight` command. Each module of `ionsight.commands` holds the command of its name."""

import atexit
import gc
import os
import pkgutil
from importlib import import_module
from typing import Any

import click

from backend.errors import InputError
from ionsight import commands
from tasks.cores import ONE_THREAD


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)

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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ionsight")
def main() -> None:
    """Find the experiment that pins down a cardiac model's parameters."""
    os.environ.update(ONE_THREAD)  # before NumPy loads, and starts a thread for each core
    atexit.register(gc.freeze)  # or Python takes 25 ms to collect what is about to vanish
