import sys

import pytest

import tasks.kinds
from tests.jobs import toys


@pytest.fixture(scope="module", autouse=True)
def toy_kind():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks.kinds, "__path__", [*tasks.kinds.__path__, str(toys.FOLDER / "kinds")])
        patch.setitem(sys.modules, "tasks.kinds.toy", toys.toy)
        patch.setenv("PYTHONPATH", str(toys.FOLDER))
        yield
