"""`python -m tests.released.write` stores one of everything, for later releases to open."""

import lzma
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

import ionsight
from backend.cells.study import PopulationRequest
from backend.fitting.example import simulated_recording
from backend.fitting.requests import Experiment, FitRequest
from backend.information.scores import ScoreRequest
from backend.models.channels import load_channel
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Increment, Polyline, Ramp, Samples, Sines, Step, Wave
from backend.regression.sources import cell_table
from backend.tables import read_table
from tasks.bundle import bundle_of
from tasks.service import documents, opened
from tasks.store import DATABASE, copy_database
from tests.jobs.test_same_everywhere import JOBS, QUICK

EVERY_SHAPE = Protocol(
    "every shape",
    -80.0,
    (
        Family((Step((300.0, 600.0), Increment(0.0, 40.0)), Ramp(80.0, -120.0, -60.0)), 2, 900.0),
        Family(
            (
                Sines(100.0, -30.0, (Wave(20.0, 10.0, 1.0),)),
                Polyline((0.0, 2.0, 50.0), (-80.0, 30.0, -80.0)),
            )
        ),
        Family((Samples(5.0, np.array([-80.0, -75.0, -65.0, -60.0])),)),
    ),
)


def small_jobs():
    channel = load_channel()
    recording = simulated_recording("cell", channel, EVERY_SHAPE, channel.reference_cell, 1.0, 0)
    jobs = dict(make() for make in JOBS.values())
    return jobs | {
        "score": ScoreRequest((EVERY_SHAPE,), QUICK),
        "population": PopulationRequest(jobs["population"].study, cells=4),
        "fit": FitRequest(Experiment((recording,), EVERY_SHAPE)),
    }


def main():
    folder = Path(__file__).parent / version("ionsight")
    folder.mkdir()
    ionsight.convert(EVERY_SHAPE, folder / "protocol.json")
    with tempfile.TemporaryDirectory() as scratch, opened(Path(scratch)) as jobs:
        jobs.start()
        ids = {
            kind: jobs.wait(jobs.submit(kind, request)).id for kind, request in small_jobs().items()
        }
        (folder / "run.zip").write_bytes(bundle_of(jobs, ids["score"]).packed())
        documents().save("protocols", EVERY_SHAPE.name, EVERY_SHAPE)
        table = cell_table(read_table("cells.csv", b"GNa,APD\n1,300\n1.1,290\n0.9,311\n"))
        documents().save("tables of cells", "cells", table)
        copy_database(Path(scratch, DATABASE), Path(scratch, "backup"))
        (folder / "backup.db.xz").write_bytes(lzma.compress(Path(scratch, "backup").read_bytes()))


if __name__ == "__main__":
    main()
