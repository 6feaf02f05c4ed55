"""Files from rigs and papers, against the values that their manifest gives."""

import json

import numpy as np
import pytest

from backend.errors import InputError
from backend.protocols.formats import load_protocol, write_protocol
from backend.protocols.library import library_protocol
from backend.protocols.segments import Increment, Ramp, Samples, Step
from backend.protocols.timeline import play
from tests.support import DATA, reference

MANIFEST = DATA / "rigs" / "manifest.json"
ENTRIES = json.loads(MANIFEST.read_text())["files"] if MANIFEST.exists() else []
EXPECTED = {e["file"]: e["expect"] for e in ENTRIES if "probes" in e["expect"]}


def rig_file(name, **answers):
    return load_protocol(reference(f"rigs/{name}"), answers)


def probe(timeline, sweep, time_ms):
    return timeline.voltage(np.array([timeline.sweep_starts_ms[sweep] + time_ms]))[0]


def check_levels(timeline, expected):
    for sweep, time_ms, voltage in expected["probes"]:
        assert probe(timeline, sweep, time_ms) == pytest.approx(voltage, abs=0.1)
    assert timeline.range_mV == pytest.approx((expected["min_mV"], expected["max_mV"]), abs=0.1)
    first_level = timeline.pieces[0].ends_mV[0]
    holding = first_level if expected["holding_mV"] is None else expected["holding_mV"]
    assert timeline.holding_mV == pytest.approx(holding)


@pytest.mark.parametrize("name", EXPECTED)
def test_manifest(name):
    expected, protocol = EXPECTED[name], rig_file(name)
    timeline = play(protocol)
    durations = [expected["sweep_ms"]] * expected["sweeps"]
    assert timeline.sweep_durations_ms == pytest.approx(durations, abs=1e-3)
    assert timeline.duration_ms == pytest.approx(expected["total_ms"], abs=1e-3)
    check_levels(timeline, expected)
    if "start_to_start_ms" in expected:
        assert protocol.families[0].interval_ms == expected["start_to_start_ms"]
    if "segments" in expected:
        (family,) = protocol.families
        assert all(isinstance(segment, Step | Ramp) for segment in family.segments)
        if name.startswith("series/"):  # samples cannot show an edge between equal levels
            assert len(family.segments) <= expected["segments"]
        else:
            assert len(family.segments) == expected["segments"]


def test_a_second_output_can_be_chosen():
    name = "axon/18702001-pulseTrain.abf"
    assert "outputs 0, 1" in rig_file(name).note
    check_levels(play(rig_file(name, output_channel="1")), EXPECTED[name]["output_1"])


def test_current_clamp_is_refused_as_such():
    with pytest.raises(InputError, match=r"current clamp, not a voltage protocol: .* pA"):
        rig_file("axon/17o05027_ic_ramp.abf")


def test_a_recording_is_not_a_protocol():
    with pytest.raises(InputError, match=r"one of voltages.*'current_nA'"):
        load_protocol(reference("beattie-2018/cell-5-pr7.csv.gz"))


def test_samples_keep_their_jumps_upright():
    timeline = play(rig_file("series/staircase.csv"))
    assert timeline.voltage(np.array([899.5, 900])).tolist() == [-80, 40]


@pytest.mark.parametrize(
    "name", ["series/staircase.csv", "axon/staircase-ramp.atf.gz", "nanion/staircase-ramp.eph"]
)
def test_the_staircase_comes_back_as_its_segments(name):
    assert rig_file(name).families[0].segments == library_protocol("staircase").families[0].segments


def test_a_family_comes_back_with_its_increment():
    (family,) = rig_file("axon/abf-v1.abf").families
    assert family.segments[1] == Step(100, Increment(-100, 20))


def test_a_curve_stays_as_sampled():
    path = reference("beattie-2018/pr6-voltage.csv.gz")
    times, voltages = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    protocol = load_protocol(path)
    assert play(protocol).voltage(times) == pytest.approx(voltages, abs=1e-3)
    assert any(isinstance(segment, Samples) for segment in protocol.families[0].segments)


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".eph")])
def test_an_exported_eph_is_laid_out_as_the_published_one(name):
    def lines(data):
        head, _, rest = data.partition(b"Online Analysis")
        rows = [line.split(b"\t") for line in head.split(b"\r\n") if b"Leak" not in line]
        # A published row may hold through a flag, with a stale voltage beside it.
        return [
            [row[0], *row[3:]] if row[1:2] in ([b"T"], [b"F"]) else [row[0].removesuffix(b".0")]
            for row in rows
        ], rest.split(b"\r\n")[:3]

    export = write_protocol(rig_file(name), "eph", interval_ms=EXPECTED[name]["sample_ms"])
    assert lines(export.data) == lines(reference(f"rigs/{name}").read_bytes())
