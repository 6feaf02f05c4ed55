import numpy as np
import pytest

from backend.errors import InputError
from backend.protocols.library import FRAMES, LIBRARY, frame, library_protocol
from backend.protocols.protocol import Protocol
from backend.protocols.segments import Polyline
from backend.protocols.timeline import play
from backend.records import from_json, to_json
from tests.support import reference


def published(path):
    return np.loadtxt(reference(path), delimiter=",", skiprows=1, unpack=True)


@pytest.mark.parametrize("name", ["pr1", "pr2", "pr3", "pr4", "pr5"])
def test_families_give_the_published_steps(name):
    durations, levels = published(f"beattie-2018/{name}-steps.csv")
    expected = np.repeat(levels, np.rint(durations * 10).astype(int))
    timeline = play(library_protocol(name))
    assert timeline.duration_ms == pytest.approx(len(expected) / 10, abs=1e-6)
    assert np.array_equal(timeline.voltage(np.arange(len(expected)) / 10), expected)
    assert len(timeline.sweep_starts_ms) > 1


def test_pr6_is_close_to_the_original_and_says_that_it_is_not_it():
    times, original = published("beattie-2018/pr6-voltage.csv.gz")
    protocol = library_protocol("pr6")
    error = np.abs(play(protocol).voltage(times) - original)
    assert play(protocol).duration_ms == 8824.5
    assert error.mean() < 1
    assert np.quantile(error, 0.99) < 4
    assert sum(isinstance(part, Polyline) for part in protocol.families[0].segments) == 16
    assert "approximation" in protocol.note


def test_pr7_follows_its_formula():
    timeline = play(library_protocol("pr7"))
    times = np.arange(30001, 65001) / 10
    s = times - 2500.1
    expected = -30 + 54 * np.sin(0.007 * s) + 26 * np.sin(0.037 * s) + 10 * np.sin(0.19 * s)
    assert timeline.voltage(times) == pytest.approx(expected, abs=1e-9)
    probes = np.array([250, 250.1, 300.1, 500.1, 1500.1, 3000, 6500.1, 7000.1])
    assert timeline.voltage(probes).tolist() == [-80, -120, -80, 40, -120, -80, -120, -80]
    assert timeline.duration_ms == 8000


def test_staircase_is_the_published_one():
    times, voltages = published("rigs/series/staircase.csv")
    assert play(library_protocol("staircase")).voltage(times) == pytest.approx(voltages, abs=1e-9)


def test_frames():
    sizes = {name: (frame(name).segment_count, frame(name).duration_ms) for name in FRAMES}
    assert sizes == {"none": (0, 0), "lei": (13, 5900), "lei-short": (12, 4900)}


@pytest.mark.parametrize("name", LIBRARY)
def test_protocols_survive_storage(name):
    assert from_json(to_json(library_protocol(name)), Protocol) == library_protocol(name)


def test_an_unknown_name_lists_the_known():
    with pytest.raises(InputError, match=r"'pr8'.*staircase"):
        library_protocol("pr8")
