"""The parts of the rig formats that the published samples do not use, and damaged files."""

import json
import struct

import myokit
import numpy as np
import pyabf
import pytest

from backend.errors import InputError
from backend.protocols.formats import FORMATS, read_protocol, write_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Increment, Ramp, Samples, Sines, Step, Wave
from backend.protocols.timeline import play
from backend.tables import Question
from tests.mutation import mutants, outcomes
from tests.support import reference

SETTINGS, OUTPUT, EPOCHS, LISTS = 512, 1536, 2048, 2560


def abf2(*epochs, user_list=None, minor=6, changes=()):
    """Three sweeps of 640 samples of 1 ms, holding at −80 mV, so epochs start at 10 ms."""
    parameter, repeats, values = user_list or (0, 0, "")
    strings = bytes(44) + b"mV\0" + values.encode() + b"\0"
    data = bytearray(3072) + strings
    sections = {76: (1, 512, 1), 92: (2, 128, 1), 108: (3, 256, 1), 156: (4, 48, len(epochs))}
    sections |= {172: (5, 64, bool(user_list)), 220: (6, len(strings), 2)}
    for offset, layout, *values in [
        (0, "4s4B4xI", b"ABF2", 0, 0, minor, 2, 3),
        *((offset, "IIq", *section) for offset, section in sections.items()),
        (SETTINGS, "hf16xi", 5, 1000, 640),
        (OUTPUT + 12, "f12xi8xhh", -80, 1, 1, 1),
        *((EPOCHS + 48 * n, "hhhffiiii", n, 0, *epoch) for n, epoch in enumerate(epochs)),
        (LISTS, "4xhhi", parameter, repeats, 2),
        *changes,
    ]:
        struct.pack_into("<" + layout, data, offset, *values)
    return bytes(data)


def epoch(kind, level=20, duration=250, period=100, width=20, rise=0, stretch=0):
    return kind, level, rise, duration, stretch, period, width


def voltages(data, sweep, *times_ms, name="p.abf"):
    timeline = play(read_protocol(name, data))
    return timeline.voltage(timeline.sweep_starts_ms[sweep] + np.array(times_ms)).round(6).tolist()


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (0, [-80, -80, -80, -80, -80, -80]),
        (1, [-80, 20, 20, 20, 20, -80]),
        (2, [-80, -78, -74, -56, 2, -80]),
        (3, [-80, 20, 20, -80, 20, -80]),
        (4, [-80, -55, -5, -30, -55, -80]),
        (5, [-80, -77.552826, -59.389263, 10.45085, -77.552826, -80]),
        (7, [-80, 20, -180, -80, 20, -80]),
    ],
)
def test_every_epoch_type(kind, expected):
    assert voltages(abf2(epoch(kind)), 0, 9, 15, 25, 70, 215, 260) == expected


@pytest.mark.parametrize("kind", [2, 3, 4, 5, 7])
def test_epoch_types_agree_with_pyabf(kind, tmp_path):
    data = bytearray(reference("rigs/axon/18702001-pulseTrain.abf").read_bytes())
    struct.pack_into("<h", data, 7 * 512 + 6 * 48 + 4, kind)
    (tmp_path / "p.abf").write_bytes(data)
    recording = pyabf.ABF(tmp_path / "p.abf")
    recording.setSweep(2, channel=1)
    timeline = play(read_protocol("p.abf", bytes(data), {"output_channel": "1"}))
    # pyABF ends each slope a sample early, which is 0.28 mV on the steepest.
    assert timeline.voltage(2000 + np.arange(20_000) / 20) == pytest.approx(
        recording.sweepC, abs=0.3
    )


def test_increments_and_an_epoch_that_outlasts_its_sweep():
    data = abf2(epoch(1, rise=10, stretch=100), epoch(2, level=-60, duration=400))
    assert voltages(data, 2, 459, 560) == [40, 15]
    assert play(read_protocol("p.abf", data)).sweep_durations_ms.tolist() == [640] * 3


def test_a_ramp_does_not_start_from_an_epoch_of_no_duration():
    data = abf2(epoch(1, level=60, duration=0, stretch=100), epoch(2, level=20, duration=100))
    assert voltages(data, 0, 10, 60) == [-80, -30]
    assert voltages(data, 1, 110, 160) == [60, 40]


def test_the_shortest_sweep_has_a_lead_in():
    assert voltages(abf2(epoch(1), changes=[(SETTINGS + 22, "i", 50)]), 0, 0, 1) == [-80, 20]


@pytest.mark.parametrize(
    ("after_ms", "user_list", "opening"), [(5, None, -50), (0, None, -80), (5, (6, 0, "1, 2"), 2)]
)
def test_a_sweep_opens_where_its_conditioning_train_ends(after_ms, user_list, opening):
    changes = [(OUTPUT + 60, "h20xff", 1, after_ms, -50)]
    data = abf2(epoch(1), user_list=user_list, changes=changes)
    assert voltages(data, 1, 5, 50, 600) == [opening, 20, -80]


@pytest.mark.parametrize(
    ("user_list", "minor", "expected"),
    [
        ((21, 0, "5, 15"), 6, [5, 15, 15]),
        ((21, 1, "5, 15"), 6, [5, 15, 5]),
        ((61, 0, "5,15,25"), 9, [5, 15, 25]),
        ((21, 0, "0101"), 9, [20, 20, 20]),  # with 50 epochs, this is a digital pattern
        ((31, 0, "10, 100, 10"), 6, [-80, 20, -80]),
        ((111, 0, "10, 100, 10"), 9, [-80, 20, -80]),
    ],
)
def test_user_lists(user_list, minor, expected):
    data = abf2(epoch(1), user_list=user_list, minor=minor)
    assert [voltages(data, sweep, 50)[0] for sweep in range(3)] == expected


def test_a_user_list_of_sweep_intervals():
    timeline = play(read_protocol("p.abf", abf2(epoch(1), user_list=(7, 0, "1, 2"))))
    assert timeline.sweep_starts_ms.tolist() == [0, 1000, 3000]


def test_json_with_too_many_values_is_refused_before_it_is_decoded():
    with pytest.raises(InputError, match="values; the limit is 20,000,000"):
        read_protocol("p.json", b'{"format": [' + b"0," * 20_000_001)


def test_trains_and_user_lists_in_abf_1():
    data = bytearray(reference("rigs/axon/abf-v1.abf").read_bytes())
    fields = {2308: ("h", 3), 2136: ("i", 200), 2216: ("i", 50), 3360: ("h", 1), 3368: ("h", 21)}
    for offset, (layout, value) in (fields | {3376: ("6s", b"-5, 15")}).items():
        struct.pack_into("<" + layout, data, offset, value)
    assert voltages(bytes(data), 1, 8, 14, 28) == [15, 0, 15]


SMALL = Protocol(
    "p", -80.0, (Family((Step(3.0, -80.0), Ramp(3.0, Increment(0.0, 10.0))), 2, 20.0),)
)
EPH = write_protocol(SMALL, "eph").data


def nanion_export(commands_mV, scaling="TimeScaling"):
    keys = ("SegmentStart_ms", "Duration ms", "VoltageStart", "VoltageEnd")
    rows = [dict(zip(keys, row, strict=True)) for row in [(0, 5, -80, -80), (5, 5, 20, 20)]]
    sampled = {
        "TR_Time": [time / 1000 for time in range(10)],
        "Stimulus": (np.array(commands_mV) / 1000).tolist(),
        "SweepTime": [[0, 2]],
    }
    return json.dumps(
        {
            "ExperimentConditions": {"VMembrane_mV": -90, "VoltageProtocol": rows},
            "TraceHeader": {"MeasurementLayout": {"NofSweeps": 2}, scaling: sampled},
        }
    ).encode()


def test_a_nanion_export_is_read_as_it_was_played():
    as_listed = read_protocol("r.json", nanion_export([-80] * 5 + [20] * 5))
    assert as_listed.families == (Family((Step(5, -80), Step(5, 20)), 2, 2000),)
    assert (as_listed.holding_mV, as_listed.note) == (-90, "")
    played = [[-80] * 4 + [level] * 6 for level in (20, 30)]
    otherwise = read_protocol("r.json", nanion_export(played, "TimeScalingIV"))
    assert otherwise.families[0].segments == (Step(4, -80), Step(6, Increment(20, 10)))
    assert "differs from its listed segments" in otherwise.note


def test_myokit_periods_gaps_and_models():
    text = b"[[model]]\nname: m\n\n[[protocol]]\n-80 10 5 20 3\n\n[[script]]\nraise SystemExit\n"
    assert voltages(text, 0, 5, 12, 20, 32, 52, name="m.mmt") == [0, -80, 0, -80, -80]
    assert "Gaps" in read_protocol("m.mmt", text).note


def test_a_long_myokit_protocol_plays_as_in_myokit():
    rows = [f"{level % 90 - 80} next 0.3000001 0 0" for level in range(250)]
    text = "\n".join(["[[protocol]]", *rows, "20 80 10 0 0", "-40 85 1 3 4", ""])
    times = np.arange(0.05, 95, 0.1)
    expected = myokit.parse_protocol(text).value_at_times(times)
    assert voltages(text.encode(), 0, *times, name="p.mmt") == expected


def atf(titles, signals=()):
    records = ['"Signals="' + "".join(f'\t"{name}"' for name in signals)] * bool(signals)
    rows = [
        f"{t / 1000}" + "".join(f"\t{-n}" for n in range(10, 10 + len(titles))) for t in range(5)
    ]
    heading = "\t".join(f'"{title}"' for title in ["Time (s)", *titles])
    return "\n".join(
        ["ATF\t1.0", f"{len(records)}\t{len(titles) + 1}", *records, heading, *rows, ""]
    ).encode()


def test_atf_currents_are_passed_over():
    data = atf(
        ["Trace #1 (pA)", "Trace #1 (mV)", "Trace #2 (pA)", "Trace #2 (mV)"], ["Im", "Vm"] * 2
    )
    assert read_protocol("r.atf", data).families == (Family((Step(5, Increment(-11, -2)),), 2),)


def test_an_atf_needs_no_last_line_end():
    assert play(read_protocol("p.atf", atf(["V (mV)"]).rstrip())).duration_ms == 5


def test_two_voltage_signals_in_an_atf_are_asked_about():
    data = atf(["Trace #1 (mV)"] * 2, ["IN 1", "Cmd 0"])
    with pytest.raises(Question, match="'IN 1' or 'Cmd 0'"):
        read_protocol("r.atf", data)
    assert read_protocol("r.atf", data, {"output_channel": "Cmd 0"}).holding_mV == -11


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("p.abf", abf2(epoch(1))[:2000], "truncated"),
        ("p.abf", abf2(epoch(1), changes=[(236, "IIq", 6, 2, 1920)]), "truncated"),
        ("p.abf", abf2(epoch(1), changes=[(OUTPUT + 42, "h", 2)]), "separate stimulus file"),
        ("p.abf", abf2(epoch(1), changes=[(SETTINGS, "h", 3)]), "gap-free"),
        ("p.abf", abf2(epoch(1), changes=[(SETTINGS + 182, "h", 1)]), "alternates"),
        ("p.abf", abf2(epoch(1), changes=[(12, "I", 2**32 - 1)]), "sweeps; the limit"),
        ("p.abf", abf2(epoch(1), changes=[(3116, "2s", b"pA")]), "current clamp"),
        ("p.abf", abf2(epoch(6)), "unknown type 6"),
        ("p.abf", abf2(epoch(1), user_list=(21, 0, "a, b")), "user list"),
        ("p.abf", b"time,voltage\n0,0", "does not start as an Axon binary file"),
        ("p.eph", EPH[: EPH.index(b"Ramp")], "truncated"),
        ("p.eph", EPH.replace(b"Modus  VC", b"Modus  CC"), "current clamp"),
        ("p.eph", EPH.replace(b"    -1\r\nRamp", b"     3\r\nRamp"), "Line 27 .*repeated groups"),
        ("p.eph", EPH.replace(b"V Membrane", b"V"), "V Membrane"),
        ("p.atf", atf(["Trace #1 (pA)"]), "only currents"),
        ("p.atf", atf(["a (mV)", "b (pA)"], ["IN 0", "Cmd 0"]), "current clamp"),
        ("p.atf", atf(["V (mV)"])[:-2], "truncated"),
        ("p.mmt", b"[[model]]\n", r"no \[\[protocol\]\]"),
        ("p.mmt", b"\n[[protocol]]\n-80 0 5 0", "line 3"),
        ("p.mmt", b"[[protocol]]\n1 0 2 1000 0", "for ever"),
        ("p.mmt", b"[[protocol]]\n1 0 1 2 999999999", "segments; the limit"),
        ("p.json", b'{"format": "ionsight-protocol", "version": 2}', "version 2"),
        ("p.json", b'{"a": 1}', "neither"),
        ("p.json", b'{"a":' + b"[" * 100_000, "not valid JSON"),
        ("p.json", nanion_export([0] * 10)[:-9], "truncated"),
        ("p.png", b"\x89PNG\r\n\x1a\n\0\0", "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_named(name, data, cause):
    with pytest.raises(InputError, match=cause):
        read_protocol(name, data)


def check_mutants(name, data, within=None, count=250):
    damaged = mutants(data, count, within=within)
    assert all(outcomes(lambda mutant: read_protocol(name, mutant), damaged))


@pytest.mark.parametrize("key", FORMATS)
def test_damaged_text_files_are_read_or_refused(key):
    curves = (Sines(2.0, 0.0, (Wave(0.5, 50.0),)), Samples(0.5, np.array([0, 0.5, 0.2])))
    protocol = Protocol("p", -80.0, (Family((Step(1.0, Increment(0.0, 9.0)), *curves), 2, 9.0),))
    export = write_protocol(
        SMALL if key == "eph" else protocol, key, interval_ms=0.5, approximate=True
    )
    check_mutants(export.file_name, export.data)


def test_damaged_nanion_exports_are_read_or_refused():
    check_mutants("r.json", nanion_export([-80] * 4 + [20] * 6), count=600)


def test_damaged_abf_2_files_are_read_or_refused():
    data = abf2(*map(epoch, (3, 5, 4)), user_list=(31, 1, "50, 90"))
    spans = [(0, 250), (SETTINGS, 70), (OUTPUT, 50), (EPOCHS, 130), (LISTS, 12), (3116, 10)]
    check_mutants("p.abf", data, [start + n for start, size in spans for n in range(size)], 600)


def test_damaged_abf_1_files_are_read_or_refused():
    data = reference("rigs/axon/abf-protocol.pro").read_bytes()
    fields = [4, 8, 10, 16, 40, 120, 122, 138, 146, 178, 1346, 1394, 2136, 2296, 2308, 2348, 2508]
    check_mutants("p.pro", data, [start + n for start in fields for n in range(4)])
