import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from ionsight.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("thorough", deadline=None, max_examples=400, database=None)
settings.load_profile("seeded")


@pytest.fixture
def cli():
    """Run a command in this process. A traceback fails the test."""

    def run(*arguments):
        return CliRunner().invoke(main, [str(word) for word in arguments], catch_exceptions=False)

    return run


def pytest_configure(config):
    # Tests leave the user's own cache alone.
    os.environ.setdefault("IONSIGHT_CACHE_DIR", str(config.cache.mkdir("ionsight")))
