"""Options and logging that the server's commands share."""

import logging
import os
from pathlib import Path

import click
from platformdirs import user_data_path

data_dir = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="IONSIGHT_DATA_DIR",
    show_envvar=True,
    help="Where runs are kept.  [default: your user data folder]",
)
broker = click.option(
    "--broker",
    metavar="URL",
    envvar="IONSIGHT_BROKER",
    show_envvar=True,
    help="The Redis that joins the server to its Celery workers.",
)


def data_folder(chosen: str | os.PathLike[str] | None) -> Path:
    return Path(chosen).expanduser() if chosen else user_data_path("ionsight", appauthor=False)


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("tasks").setLevel(logging.INFO)
