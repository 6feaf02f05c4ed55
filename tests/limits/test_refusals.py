"""Input past a limit is refused by every command that takes it, in 2 GB of memory."""

import gzip
import json
import os
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from backend import limits
from backend.errors import InputError
from backend.fitting.recordings import read_recording
from backend.models.choice import ModelSource
from backend.models.reading import model_text
from backend.tables import csv_bytes
from tasks.bundle import Bundle, Manifest, read_bundle
from tests.support import reference

TAKES_PROTOCOL = [
    "score {}",
    "simulate {} -o out.csv",
    "convert {} -o out.json",
    "check {}",
    "optimise --duration 500 --restarts 1 --start {} -o out.json",
    "shortest --precision 5 --start {} -o out.json",
    "fit recording.csv --protocol {}",
    "fit recording.csv --protocol pr7 --predict recording.csv --predict-protocol {}",
]
TAKES_MODEL = [
    "score pr7 --model {}",
    "simulate pr7 --model {} -o out.csv",
    "check pr7 --model {}",
    "optimise --duration 500 --restarts 1 --model {} -o out.json",
    "shortest --precision 5 --model {} -o out.json",
    "fit recording.csv --protocol pr7 --model {}",
    "pace {} -o out.csv",
    "population {} -o out.csv",
    "infer cells.csv -m APD=300 --model {}",
]
TAKES_RECORDING = ["fit {} --protocol pr7", "fit recording.csv --protocol pr7 --predict {}"]
TAKES_CELLS = [
    "regress {}",
    "infer {} -m APD=300",
    "infer cells.csv --measurements {}",
    "population lr1991 --scales {} -o out.csv",
]
TAKES_A_FILE = [*TAKES_PROTOCOL, *TAKES_MODEL, *TAKES_RECORDING, *TAKES_CELLS]
EXPERIMENTS = "population lr1991 --experiments {} -o out.csv"
ONE_OF_EACH = [TAKES_PROTOCOL[0], TAKES_MODEL[0], TAKES_RECORDING[0], TAKES_CELLS[0]]

CASES = {
    command.format(given): cause
    for commands, given, cause in [
        ([*TAKES_A_FILE, EXPERIMENTS], "3GB.csv", "3,000,000,000 bytes; the limit is 200,000,000"),
        (ONE_OF_EACH, "3GB.csv.gz", "unpacks to more than the limit of 200,000,000"),
        (["rerun {}"], "unpacks.zip", "unpacks to more than the limit of 200,000,000"),
        (["rerun {}"], "understated.zip", "is damaged"),
        (["rerun {}"], "3GB.csv", "is not a run's bundle"),
        (["restore {} --data-dir data"], "3GB.csv", "not a database"),
        (["restore {} --data-dir data"], "3GB.csv.gz", "not a database"),
        (TAKES_PROTOCOL, "segments.csv", "10,001 segments; the limit is 10,000"),
        (TAKES_PROTOCOL, "hour.csv", "3,600,001 ms; the limit is 3,600,000"),
        (TAKES_PROTOCOL, "volts.csv", "the limit is ±500 mV"),
        (TAKES_PROTOCOL, "sweeps.json", "1,000,000,000 segments; the limit is 10,000"),
        (TAKES_PROTOCOL, "sines.json", "samples; the limit is 10,000,000"),
        (["simulate {} -o out.csv", "convert {} -o out.atf"], "pr7 --dt 1e-6", "is 10,000,000"),
        (["pace lr1991 --dt {} -o out.csv"], "1e-6", "samples; the limit is 10,000,000"),
        (["fit {} --protocol pr7"], "rows.csv.gz", "the limit of 10,000,000 rows"),
        (TAKES_PROTOCOL[:1], "nested.json.gz", "neither an ionsight protocol nor"),
        (TAKES_CELLS, "rows.csv.gz", "the limit of 1,000,000 rows"),
        (TAKES_CELLS[:1], "ragged.csv", "cells; the limit is 60,000,000"),
        (TAKES_MODEL, "states.mmt", "501 states; the limit is 500"),
        (TAKES_MODEL, "states.cellml", "9,000 states; the limit is 500"),
        (TAKES_MODEL[:1], "variables.mmt", "variables; the limit is 10,000"),
        (TAKES_MODEL[:1], "rows.csv.gz", "bytes; the limit is 5,000,000"),
        ([EXPERIMENTS], "experiments.json", "bytes; the limit is 1,000,000"),
        (
            [
                "score pr7 --samples {}",
                "score pr7 --method paper --samples {}",
                "optimise --duration 500 --restarts 1 --samples {} -o out.json",
                "population lr1991 --cells {} -o out.csv",
            ],
            "1000001",
            "1,000,000",
        ),
        (["optimise --restarts 1 --duration {} -o out.json"], "3600001", "3,600,000"),
    ]
    for command in commands
}


def native(sweeps, segment):
    protocol = {
        "name": "p",
        "holding_mV": -80,
        "families": [{"segments": [segment], "sweeps": sweeps}],
    }
    return json.dumps({"format": "ionsight-protocol", "version": 1, "protocol": protocol})


def cellml(states):
    variables = (f'<variable name="x{i}" units="volt" initial_value="0"/>' for i in range(states))
    rate = "<apply><diff/><bvar><ci>t</ci></bvar><ci>x{}</ci></apply>"
    equations = (f"<apply><eq/>{rate.format(i)}<ci>t</ci></apply>" for i in range(states))
    return (
        '<model xmlns="http://www.cellml.org/cellml/1.0#" name="m"><component name="c">'
        f'<variable name="t" units="second"/>{"".join(variables)}'
        f'<math xmlns="http://www.w3.org/1998/Math/MathML">{"".join(equations)}</math>'
        "</component></model>"
    )


def write_large_files(folder):
    with (folder / "3GB.csv").open("wb") as file:
        file.truncate(3 * 10**9)  # a hole, which takes no room
    (folder / "3GB.csv.gz").write_bytes(gzip.compress(b"0" * 10**7) * 300)
    rows = gzip.compress(b"GNa,APD\n") + gzip.compress(b"1,2\n" * 10**6) * 29
    (folder / "rows.csv.gz").write_bytes(rows)
    lists = gzip.compress(b"[[[[[[[[]]]]]]]]," * 10**5) * 40  # 2.5 GB as Python's lists
    nested = gzip.compress(b'{"format": [') + lists + gzip.compress(b"[]]}")
    (folder / "nested.json.gz").write_bytes(nested)
    with (
        zipfile.ZipFile(
            folder / "unpacks.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as zipped,
        zipped.open("run.json", "w") as member,
    ):
        for _ in range(21):
            member.write(b" " * 10**7)
    true, false = (struct.pack("<I", size) for size in (21 * 10**7, 100))
    understated = (folder / "unpacks.zip").read_bytes().replace(true, false)
    (folder / "understated.zip").write_bytes(understated)


def write_small_files(folder):
    steps = "duration_ms,level_mV\n"
    waves = [{"amplitude_mV": 1, "frequency_Hz": 1e9, "phase_rad": 0}]
    step = {"type": "step", "duration_ms": 100, "level_mV": 0}
    states = "".join(f"c.x{i} = 0\n" for i in range(501))
    texts = {
        "segments.csv": steps + "10,-80\n20,0\n" * 5000 + "10,-80\n",
        "hour.csv": steps + "3600000,-80\n1,0\n",
        "volts.csv": steps + "100,-80\n100,501\n",
        "sweeps.json": native(10**9, step),
        "sines.json": native(1, step | {"type": "sines", "waves": waves}),
        "ragged.csv": ",".join(f"c{i}" for i in range(1000)) + "\n" + "1,2\n" * 10**5,
        "states.mmt": f"[[model]]\n{states}[c]\n",
        "states.cellml": cellml(9000),
        "variables.mmt": model_text(ModelSource("herg"))
        + "".join(f"x{i} = 1\n" for i in range(10**5)),
        "experiments.json": json.dumps([{"type": "pause"}] * 10**5),
        "recording.csv": "time_ms,current_nA\n" + "".join(f"{t},{t % 7}\n" for t in range(8000)),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    factor, noise = np.random.default_rng(0).lognormal(0, 0.1, (2, 60))
    (folder / "cells.csv").write_bytes(csv_bytes({"GK": factor, "APD": 300 * factor * noise}))


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("needs Linux's cap on address space")
    folder = tmp_path_factory.mktemp("limits")
    write_large_files(folder)
    write_small_files(folder)
    # Each thread reserves address space that it never uses, and their number follows the cores.
    few_threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    printed = subprocess.check_output(
        [sys.executable, "-P", Path(__file__).with_name("capped.py")],
        input=json.dumps(list(CASES)).encode(),
        cwd=folder,
        env=os.environ | few_threads,
    )
    assert not list(folder.glob("out.*"))
    return json.loads(printed)


def test_every_command_refuses_with_the_limit(reports):
    wrong = {
        command: (code, error)
        for command, (code, error, _) in reports.items()
        if code != 2 or CASES[command] not in error
    }
    assert not wrong


def test_a_result_too_large_to_unpack_still_travels_in_its_bundle(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 1000)
    manifest = Manifest(kind="score", title="", created="", state="done", seed=0, versions={})
    bundle = Bundle(manifest, b"{}", b" " * 100_000)
    (tmp_path / "run.zip").write_bytes(bundle.packed())
    assert read_bundle(tmp_path / "run.zip") == bundle


def test_an_axon_recording_is_held_to_the_limit_on_samples(monkeypatch):
    data = reference("rigs/axon/abf-v1.abf").read_bytes()
    monkeypatch.setattr(limits, "PROTOCOL_SAMPLES", 1000)
    with pytest.raises(InputError, match="samples; the limit is 1,000"):
        read_recording("cell.abf", data)


def test_one_long_label_does_not_widen_every_row():
    rows = "".join(f"a,{t},{t % 7}\n" for t in range(200_000))
    label = "b" * 100_000  # 80 GB, if each row were given its room
    text = f"well,time_ms,current_nA\n{rows}{label},0,1\n{label},1,2\n"
    assert len(read_recording("plate.csv", text.encode()).sweeps) == 2
