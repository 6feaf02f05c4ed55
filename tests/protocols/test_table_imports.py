"""Step tables and sampled CSVs, as people and spreadsheets save them."""

import numpy as np
import pytest

from backend.errors import InputError
from backend.protocols.formats import read_protocol
from backend.protocols.segments import Increment, Ramp, Step
from backend.protocols.timeline import play
from backend.tables import Question

STEPS = (Step(2500.5, -80), Step(1000, 40), Step(500, -120.5))


def read(text, **answers):
    return read_protocol("p.csv", text.encode(), answers)


def segments(text, **answers):
    (family,) = read(text, **answers).families
    return family.segments


def sampled(heading, time_scale=1.0, voltage_scale=1.0, row="{time:.10g},{voltage:.10g}"):
    times = np.arange(2000) * 0.2
    voltages = np.where(times < 100, -80, -120 + (times - 100) * 0.1)
    pairs = zip(times * time_scale, voltages * voltage_scale, strict=True)
    return "\n".join([heading, *(row.format(time=t, voltage=v) for t, v in pairs)])


@pytest.mark.parametrize(
    "text",
    [
        "duration_ms,voltage_mV\n2500.5,-80\n1000,40\n500,-120.5",
        "My steps\n\nLevel [mV];Time (ms)\n-80;2500,5\n;\n40;1000\n-120,5;500\n",
        "Type\tVoltage\tDuration\nSet\t-80\t2500.5\nstep\t40\t1000\nSET\t-120.5\t500",
        "Set -80 2500.5\nSet 40 1000\nSet -120.5 500",
        "2500.5 -80\n1000 40\n500 -120.5",
        "-80,2500.5\n40,1000\n-120.5,500",
        "Duration (s),Voltage (V)\n2.5005,-0.08\n1,0.04\n0.5,-0.1205",
        "ms,mV\n2500.5,-80\n1000,40\n500,-120.5",
        "Step,Duration (ms),Vm,Remark\n1,2500.5,-80,rest\n2,1000,40,\n3,500,-120.5,tail",
        "time_ms,V\n0,-80\n2500.5,-80\n2500.5,40\n3500.5,40\n3500.5,-120.5\n4000.5,-120.5",
    ],
)
def test_step_tables_read_the_same(text):
    assert segments(text) == STEPS
    assert read(text).holding_mV == -80


@pytest.mark.parametrize(
    "text",
    [
        sampled("time_ms,voltage_mV"),
        sampled('"time","voltage"', 1e-3),
        sampled("time,voltage", 1e-3, 1e-3),
        sampled("Time (us),Command (V)", 1e3, 1e-3),
        sampled("", 1e-3, row="{voltage:.10g} {time:.10g}"),
        sampled("Title\nVoltage (mV);Time (ms)", row="{voltage:.2f};{time:.1f}").replace(".", ","),
        sampled("time_ms,current_nA,voltage_mV", row="{time:.10g},1,{voltage:.10g}"),
    ],
    ids=range(7),
)
def test_sampled_tables_read_the_same(text):
    assert segments(text) == (Step(100, -80), Ramp(300, -90, -120))


@pytest.mark.parametrize(
    ("text", "key", "outcomes"),
    [
        (sampled("time,voltage"), "time_unit", {"ms": 400, "s": 400_000}),
        ("duration,voltage\n2,-80\n1,40", "time_unit", {"ms": 3, "s": 3000}),
        ("400,20\n30,350\n10,5", "column_order", {"time-voltage": 440, "voltage-time": 375}),
        (
            "time_ms,voltage_mV\n100,-80\n200,40\n400,-80",
            "time_column",
            {"durations": 700, "starts": 300, "corners": 300},
        ),
        ("time_ms,V\n0,-80\n500,-70\n1000,-60", "time_column", {"starts": 1500, "corners": 1000}),
    ],
    ids=range(5),
)
def test_two_plausible_readings_are_asked_about(text, key, outcomes):
    with pytest.raises(Question) as asked:
        read(text)
    assert (asked.value.key, set(asked.value.choices)) == (key, set(outcomes))
    for choice, duration_ms in outcomes.items():
        assert play(read(text, **{key: choice})).duration_ms == duration_ms


def test_an_inferred_unit_is_noted_and_can_be_overruled():
    text = "duration,voltage\n5000,-0.08"
    assert "only in V" in read(text).note
    assert segments(text, voltage_unit="mV") == (Step(5000, -0.08),)


def test_ramps_by_their_two_ends():
    text = "Duration (ms),Start voltage,End voltage\n100,-80,-80\n400,-120,-90"
    assert segments(text) == (Step(100, -80), Ramp(400, -90, -120))


def test_unread_columns_are_noted():
    assert "Rise" in read("duration_ms,voltage_mV,Rise\n100,-80,10").note


@pytest.mark.parametrize(
    "text",
    [
        "time_ms,Sweep 1 (mV),Sweep 2 (mV)\n" + "".join(f"{t},-80,-60\n" for t in range(60)),
        "time_ms,voltage_mV\n" + "".join(f"{t},{v}\n" for v in (-80, -60) for t in range(60)),
        "sweep,duration_ms,voltage_mV\n1,60,-80\n2,60,-60\n",
    ],
    ids=["columns", "restarting times", "numbered"],
)
def test_sweeps_make_a_family(text):
    assert segments(text) == (Step(60, Increment(-80, 20)),)


def test_missing_samples_invent_no_ramp():
    rows = [f"{t},{-80 if t < 100 else 40}" for t in range(200) if t not in (50, 51, 101)]
    timeline = play(read("\n".join(["time_ms,voltage_mV", *rows])))
    assert timeline.voltage(np.array([50.5, 99.5, 100, 101])).tolist() == [-80, -80, 40, 40]


def test_times_that_lost_digits_are_still_even():
    rows = [f"{sample / 3:.2f},{-80 if sample < 300 else 40}" for sample in range(601)]
    assert segments("\n".join(["time_ms,voltage_mV", *rows]))[0].duration_ms == pytest.approx(100)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("duration_ms,voltage_mV\n0,-80", "lasts 0 ms"),
        ("duration_ms,voltage_mV\n10,-80\n-5,40", "Line 3 .* a duration of 0 or more"),
        ("duration_ms,voltage_mV\n10,-80\n5,", "Line 3 .* nothing in column 'voltage_mV'"),
        ("duration_ms,voltage_mV\n10,900", "900 mV; the limit"),
        ("duration_min,voltage_mV\n61,0", "the limit is 3,600,000"),
        ("duration (h),voltage_mV\n1,0", "times in 'h'"),
        ("duration_ms,Command (pA)\n10,50", "current clamp"),
        ("Type,Voltage,Duration\nSine,0,5000", "'Sine' .* Set, Step or Ramp"),
        ("duration_ms\n10\n20", "one of voltages"),
        ("duration_ms,voltage_mV\n" + "1,0\n" * 10_001, "10,001 segments"),
        (sampled("time_ms,voltage_mV").replace("\n50,", "\n5,"), "Line 252 .* a time later"),
    ],
    ids=range(12),
)
def test_a_flaw_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
