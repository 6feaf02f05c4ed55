"""The toy kind of job, made known to this process and to those that tests start."""

import importlib.util
import io
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import tasks.kinds
from backend.records import from_json
from tasks.direct import run_job
from tests.processes import wait_until, web_client

FOLDER = Path(__file__).with_name("toy")
ENVIRONMENT = {"PYTHONPATH": str(FOLDER)}

_spec = importlib.util.spec_from_file_location("toy", FOLDER / "kinds" / "toy.py")
toy = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(toy)
KIND, Toy = toy.KIND, toy.Toy


@contextmanager
def known_here():
    """Let this process, and the workers that it starts, find the toy by name."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks.kinds, "__path__", [*tasks.kinds.__path__, str(FOLDER / "kinds")])
        patch.setitem(sys.modules, "tasks.kinds.toy", toy)
        patch.setenv("PYTHONPATH", str(FOLDER))
        yield


def is_right(result, request):
    """Whether a result is, bit for bit, that of the request run undisturbed on one thread."""
    plain = Toy(request.batches, request.rounds, request.seed, numbers=request.numbers)
    return np.array_equal(result.values, run_job(KIND, plain, workers=1).values)


def downloaded_result(url, job, browser=None, kind=KIND):
    """The result in a run's bundle; None while the run is live."""
    with (browser or web_client()).open(f"{url}/download/run/{job}") as response:
        bundle = zipfile.ZipFile(io.BytesIO(response.read()))
    if "result.json" in bundle.namelist():
        return from_json(bundle.read("result.json"), kind.result_type)
    return None


class Held:
    """A job that stops in mid-run, inside batch `at`, until it is released."""

    def __init__(self, folder, at=3, name="held", **fields):
        self._diary, self._gate, self.at = folder / f"{name}.diary", folder / f"{name}.gate", at
        self._diary.touch()
        fields = {"batches": 2, "rounds": 3} | fields
        self.request = Toy(diary=str(self._diary), gate=str(self._gate), gate_from=at, **fields)

    def _begun(self):
        return [tuple(map(int, line.split())) for line in self._diary.read_text().splitlines()]

    def starts(self):
        """The index of each batch that has begun, in order, repeats included."""
        return [index for index, _ in self._begun()]

    def holder(self, time=1, timeout_s=90):
        """The id of the process that is in the held batch, once it has begun this many times."""
        wait_until(lambda: self.starts().count(self.at) >= time, timeout_s)
        return [pid for index, pid in self._begun() if index == self.at][-1]

    def release(self):
        self._gate.touch()
