"""What tests need from outside the project: reference data and installed programs."""

import os
import shutil
from pathlib import Path

import pytest

DATA = Path(os.environ.get("IONSIGHT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def reference(relative_path):
    """The path of a reference file. It is other people's work, so a checkout may lack it."""
    path = DATA / relative_path
    if not path.exists():
        pytest.skip(f"needs the reference file {relative_path}; set IONSIGHT_TEST_DATA")
    return path


def missing(what):
    """Skip for want of something that can be installed. CI must have it, so there this fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name, debian_package=None):
    return shutil.which(name) or missing(f"{name}: apt install {debian_package or name}")
