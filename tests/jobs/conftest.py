import pytest

from tests.jobs.toys import known_here


@pytest.fixture(scope="module", autouse=True)
def toy_kind():
    with known_here():
        yield
