"""Arguments that several functions of the API share follow one rule."""

import math
from functools import partial

import pytest

import ionsight
from tasks.service import opened

CALLS = {
    "score": partial(ionsight.score, "pr7", samples=64),
    "optimise": partial(ionsight.optimise, 500, restarts=1),
    "check": partial(ionsight.check, "pr7", cells=4),
    "fit": lambda **given: ionsight.fit(ionsight.simulate("pr7", dt=4), "pr7", **given),
    "population": partial(ionsight.population, "lr1991", cells=2, beats=1),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_bad_seed_or_number_of_workers_is_refused_by_name(name):
    for seed in (-1, 1.5, None, "7"):
        with pytest.raises(ionsight.InputError, match="The seed must be a whole number"):
            CALLS[name](seed=seed)
    for workers in (0, math.nan):
        with pytest.raises(ionsight.InputError, match="number of workers"):
            CALLS[name](workers=workers)


def test_every_bit_of_a_long_seed_counts():
    first, again, other = (CALLS["score"](seed=2**bits + 1).s4 for bits in (127, 127, 126))
    assert first == again != other


@pytest.mark.parametrize(("workers", "error"), [(-1, ionsight.InputError), (2.5, TypeError)])
def test_a_server_never_starts_without_its_workers(tmp_path, workers, error):
    with pytest.raises(error), opened(tmp_path, workers=workers) as jobs:
        jobs.start()
