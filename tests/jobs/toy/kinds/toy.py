"""A job of seeded random numbers, which can be slow, fail or crash on request."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from backend.errors import InputError
from backend.records import Array, Record
from tasks.kinds import JobKind


class Toy(Record, frozen=True):
    batches: int = 4
    rounds: int = 1
    seed: int = 0
    seconds: float = 0.0
    numbers: int = 3
    fault: str = ""  # what the last batch of a round does: refuse, raise or die
    diary: str = ""  # a file that gets "index pid" as each batch begins
    gate: str = ""  # batches from `gate_from` on wait until this file exists
    gate_from: int = 0
    name: str = "Toy"


class Batch(Record, frozen=True):
    toy: Toy
    index: int
    carried: float


class Numbers(Record, frozen=True):
    values: Array


def _round(toy, first, carried):
    alike = replace(toy, batches=0, fault="")
    last = replace(toy, batches=0)
    end = first + toy.batches
    return [Batch(last if i == end - 1 else alike, i, carried) for i in range(first, end)]


def _split(toy):
    if toy.batches < 1:
        raise InputError("A toy needs a batch.")
    return _round(toy, 0, 0.0)


def _extend(toy, parts):
    if len(parts) == toy.batches * toy.rounds:
        return []
    return _round(toy, len(parts), float(parts[-1].values[0]))


def _run(batch):
    toy = batch.toy
    if toy.diary:
        with Path(toy.diary).open("a") as diary:
            print(batch.index, os.getpid(), file=diary)
    while toy.gate and batch.index >= toy.gate_from and not Path(toy.gate).exists():
        time.sleep(0.02)
    time.sleep(toy.seconds)
    if toy.fault == "refuse":
        raise InputError("The toy is broken.")
    if toy.fault == "raise":
        raise ZeroDivisionError("nothing to share")
    if toy.fault == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    return Numbers(
        batch.carried + np.random.default_rng([toy.seed, batch.index]).random(toy.numbers)
    )


KIND = JobKind(
    name="toy",
    route="/runs",
    request_type=Toy,
    batch_type=Batch,
    part_type=Numbers,
    result_type=Numbers,
    title=lambda toy: toy.name,
    split=_split,
    run=_run,
    merge=lambda toy, parts: Numbers(np.concatenate([[], *(p.values for p in parts if p)])),
    extend=_extend,
    reached=lambda toy, result: replace(toy, seconds=0.0),
)
