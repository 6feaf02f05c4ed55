"""Files as people save them give the clean file's samples, or a message that names the cause."""

import gzip

import numpy as np
import pyabf
import pyabf.abfWriter
import pytest

import ionsight
from backend.errors import InputError
from backend.fitting.cells import cell_requests
from backend.fitting.recordings import load_recording, read_recording
from backend.fitting.requests import Experiment, Failure, FitRequest, FitSettings
from backend.fitting.trace import Trace
from backend.protocols.library import library_protocol
from backend.tables import Question
from tests.fitting.synthetic import STEPS, atf, noisy, sampled, table
from tests.mutation import mutants, outcomes
from tests.support import reference

PR7 = library_protocol("pr7")


def traces(data, protocol=PR7, name="cell.csv", answers=None, **settings):
    recording = read_recording(name, data, answers)
    request = FitRequest(Experiment((recording,), protocol), None, FitSettings(**settings))
    return [Trace(cell.fitted, cell.settings) for cell in cell_requests(request)]


def fit(data, protocol="pr7", **options):
    return ionsight.fit(read_recording("cell.csv", data), protocol, **options)


ONE_SWEEP = {
    "clean": lambda t, i: table("time_ms,current_nA", t, i),
    "seconds and pA": lambda t, i: table("Time (s),Current (pA)", t / 1000, i * 1000),
    "amperes, swapped": lambda t, i: table("I [A],t [ms]", i * 1e-9, t),
    "no headings": lambda t, i: table("", t, i),
    "seconds with no unit": lambda t, i: table('"time","current"', t / 1000, i),
    "decimal commas": lambda t, i: table("TIME_MS;CURRENT_NA", t, i, separator=";").replace(
        b".", b","
    ),
    "a title and empty rows": lambda t, i: b"Cell 5\n\n" + table("time_ms,IKr", t, i) + b"\n\n",
    "row numbers": lambda t, i: table(",time_ms,ikr.IKr", range(len(t)), t, i),
    "a late start": lambda t, i: table("time_ms,current_nA", t + 60_000, i),
    "a closing sample": lambda t, i: table("time_ms,current_nA", [*t, 8000], [*i, 0]),
    "states beside it": lambda t, i: table("time_ms,current,a,i", t, i, t / 8000, t / 9000),
    "gzip": lambda t, i: gzip.compress(table("time_ms,current_nA", t, i)),
    "atf": lambda t, i: atf(t, [("IN 0", "pA", i * 1000)]),
}


@pytest.mark.parametrize("form", ONE_SWEEP)
def test_one_sweep(form):
    times, current = noisy("pr7")
    (trace,) = traces(ONE_SWEEP[form](times, current))
    assert trace.times_ms == pytest.approx(times, abs=1e-6)
    assert trace.current == pytest.approx(current, abs=1e-6)


_OWN_TIME = np.arange(1000.0)
SWEEPS = {
    "numbered": lambda i: table(
        "sweep,time_ms,current", np.repeat([0, 1, 2], 1000), np.tile(_OWN_TIME, 3), i
    ),
    "time restarts": lambda i: table("time_ms,current", np.tile(_OWN_TIME, 3), i),
    "side by side": lambda i: table(
        "time_ms,s1 (nA),s2 (nA),s3 (nA)", _OWN_TIME, *i.reshape(3, -1)
    ),
    "end to end": lambda i: table("time_ms,current", np.arange(3000.0), i),
    "on the rig's clock": lambda i: table("time_ms,current", noisy(STEPS)[0], i),
    "atf": lambda i: atf(_OWN_TIME, [("Im", "nA", sweep) for sweep in i.reshape(3, -1)]),
}


@pytest.mark.parametrize("form", SWEEPS)
def test_sweeps_with_rests_between(form):
    times, current = noisy(STEPS)
    (trace,) = traces(SWEEPS[form](current), STEPS)
    assert trace.times_ms == pytest.approx(times, abs=1e-6)
    assert trace.current == pytest.approx(current, abs=1e-6)


def test_samples_cut_out_after_jumps_change_nothing():
    times, current = noisy("pr7")
    kept = sampled("pr7", 1.0)[0].kept
    whole = fit(table("time_ms,current_nA", times, current))
    cut = fit(table("time_ms,current_nA", times[kept], current[kept]))
    assert cut.parameters == pytest.approx(whole.parameters, rel=1e-6)


def test_a_plate_is_fitted_well_by_well_and_a_bad_well_stops_no_other():
    times, current = noisy("pr7")
    gappy = np.where(times == 4000, np.nan, current)
    wells = current, 0 * current, gappy, 2 * current
    first, flat, gap, double = fit(table("time_ms,A01,I02,A03,A04", times, *wells))
    assert (first.name, double.name) == ("cell: A01", "cell: A04")
    assert double.parameters["G"] == pytest.approx(2 * first.parameters["G"], rel=1e-3)
    assert isinstance(flat, Failure)
    assert "is flat" in flat.reason
    assert "NaN or empty at 1 samples, the first at 4,000 ms" in gap.reason


def test_cells_down_the_rows_keep_their_names():
    times, current = noisy("pr7")
    cells = np.repeat(["wild type", "R56Q"], len(times))
    found = traces(table("cell,time_ms,current_nA", cells, np.tile(times, 2), np.tile(current, 2)))
    assert [trace.name for trace in found] == ["cell: wild type", "cell: R56Q"]


@pytest.mark.parametrize("form", ["csv", "atf"])
def test_the_protocol_comes_from_the_recording(form):
    fitter, times, voltages = sampled("staircase", 1.0)
    current = fitter.simulate(fitter.channel.reference_cell)
    data = table("time_ms,voltage_mV,current_nA", times, voltages, current)
    if form == "atf":
        data = atf(times, [("IN 0", "nA", current), ("Cmd 0", "mV", voltages)])
    values = list(fit(data, None).parameters.values())
    assert values == pytest.approx(fitter.channel.reference_cell[:, 0], rel=1e-3)


def test_a_voltage_that_is_not_the_protocols_is_noted():
    times, current = noisy("pr7")
    data = table("time_ms,voltage_mV,current_nA", times, 0 * times - 80, current)
    assert any("is not that of pr7" in note for note in fit(data).notes)


def test_two_currents_raise_a_question():
    times, current = noisy("pr7")
    data = atf(times, [("IN 0", "nA", 0 * current), ("IN 1", "nA", current)])
    with pytest.raises(Question, match="Which signal"):
        traces(data)
    (trace,) = traces(data, answers={"input_channel": "IN 1"})
    assert trace.current == pytest.approx(current, abs=1e-6)


REFUSALS = {
    "has 1 sweep of 7,000 ms, and pr7 has 1 sweep of 8,000 ms": lambda t, i: table(
        "time_ms,current_nA", t[:7000], i[:7000]
    ),
    "In the library, staircase has that length": lambda t, i: table(
        "time_ms,current_nA", *noisy("staircase")
    ),
    "1,000 times too short, so its unit of time": lambda t, i: table(
        "time_ms,current_nA", t / 1000, i
    ),
    "1,000 times too long, so its unit of time": lambda t, i: table("time_s,current_nA", t, i),
    "unit of the current in cell looks wrong. Read in nA, as it states": lambda t, i: table(
        "time_ms,current_nA", t, i * 1000
    ),
    "looks wrong. Read in pA, as it states": lambda t, i: table("time_ms,current_pA", t, i),
    "looks wrong. Read in nA, it peaks": lambda t, i: table("time_ms,current", t, i * 1e-9),
    "'kg', which is no unit of current": lambda t, i: table("time_ms,current (kg)", t, i),
    "capacitance is needed": lambda t, i: table("time_ms,current (pA/pF)", t, i),
    "holds voltages and no current": lambda t, i: table("time_ms,current (mV)", t, i),
    "gives times in 'days'": lambda t, i: table("time (days),current", t, i),
    "is flat: every sample is 0.5": lambda t, i: table("time_ms,current_nA", t, 0 * i + 0.5),
    "all NaN or empty": lambda t, i: table("time_ms,current_nA", t, np.nan * i),
    "Line 102 of cell.csv has 'nan' in column 'current_nA'": lambda t, i: table(
        "time_ms,current_nA", t, np.where(t == 100, np.nan, i)
    ),
    "Line 102 of cell.csv has 'inf'": lambda t, i: table(
        "time_ms,current_nA", t, np.where(t == 100, np.inf, i)
    ),
    "a time later than the one before": lambda t, i: table(
        "time_ms,current_nA", np.where(t == 100, 50, t), i
    ),
    "needs one column of times": lambda t, i: table("current_nA", i),
    "is empty": lambda t, i: b"\n",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_its_cause(message):
    with pytest.raises(InputError, match=message):
        fit(REFUSALS[message](*noisy("pr7")))


def test_a_chosen_unit_corrects_or_confirms_the_files():
    times, current = noisy("pr7")
    conductance = fit(table("time_ms,current_nA", times, current)).parameters["G"]
    large = table("time_ms,current_nA", times, current * 1000)
    density = table("time_ms,current (pA/pF)", times, current * 1000 / 20)
    assert fit(large, current_unit="pA").parameters["G"] == pytest.approx(conductance, rel=1e-4)
    assert fit(large, current_unit="nA").parameters["G"] == pytest.approx(
        1000 * conductance, rel=1e-3
    )
    assert fit(density, capacitance=20).parameters["G"] == pytest.approx(conductance, rel=1e-4)


def test_a_density_model_takes_a_current_with_its_capacitance():
    settings = {
        "channel": sampled("pr7", 1.0, "moreno2016")[0].channel.choice,
        "capacitance_pF": 20,
    }
    times, current = noisy("pr7")
    (trace,) = traces(table("time_ms,current_nA", times, current), **settings)
    assert trace.current == pytest.approx(current * 1000 / 20, abs=1e-4)


def test_times_may_be_repeated_beside_each_trace():
    headings = '"Index", "Time[s]", "I-mon[A]", "Time[s]", "V-mon[V]"\n'
    rows = "".join(f"{n}, {n}E-3, {n}E-12, {n}E-3, -8.0E-02\n" for n in range(60))
    recording = read_recording("heka.asc", (headings + rows).encode())
    (sweep,) = recording.sweeps
    assert (recording.unit, sweep.interval, sweep.current[2]) == ("A", 1, pytest.approx(2e-12))
    assert recording.protocol.holding_mV == -80
    with pytest.raises(InputError, match="needs one column of times"):
        read_recording("heka.asc", (headings + rows.replace("E-3, -", "E-4, -")).encode())


@pytest.mark.parametrize(
    "name", ["171116sh_0013", "18702001-pulseTrain", "abf-v1", "user-list-durations"]
)
def test_abf_samples_agree_with_pyabf(name):
    path = reference(f"rigs/axon/{name}.abf")
    theirs = pyabf.ABF(path)
    ours = load_recording(path, {"input_channel": theirs.adcNames[0]})
    assert (len(ours.sweeps), ours.unit) == (theirs.sweepCount, theirs.adcUnits[0])
    assert ours.sweeps[0].interval == pytest.approx(1000 * theirs.dataSecPerPoint)
    samples = np.concatenate([sweep.current for sweep in ours.sweeps])
    np.testing.assert_allclose(samples, theirs.data[0], rtol=1e-5, atol=1e-4)
    assert cell_requests(FitRequest(Experiment((ours,))))  # it matches its own epochs


def test_an_old_abf_is_fitted_once_its_protocol_is_named(tmp_path):
    path, (_, current) = tmp_path / "old.abf", noisy("pr7")
    pyabf.abfWriter.writeABF1(np.array([current * 1000]), str(path), 1000, units="pA")
    assert ionsight.fit(path, "pr7").parameters["G"] == pytest.approx(0.1524, rel=0.01)
    with pytest.raises(InputError, match=r"Choose the protocol of old.*read from ABF 1.6 onward"):
        ionsight.fit(path)


@pytest.mark.parametrize(
    ("name", "message"),
    [("17o05027_ic_ramp.abf", "current-clamp"), ("abf-protocol.pro", "holds no samples")],
)
def test_an_abf_with_no_current_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        load_recording(reference(f"rigs/axon/{name}"))


@pytest.mark.parametrize("form", ["csv", "atf", "abf-v1.abf", "18702001-pulseTrain.abf"])
def test_a_damaged_file_is_read_or_refused(form):
    times, within = np.arange(40.0), None
    if form == "csv":
        data = table("sweep,time_ms,voltage_mV,current_nA", times // 20, times % 20, times, times)
    elif form == "atf":
        data = atf(times, [("IN 0", "pA", times), ("Cmd 0", "mV", times)])
    else:
        data, within = reference(f"rigs/axon/{form}").read_bytes(), range(1200)
    read, refused = outcomes(
        lambda mutant: read_recording(f"x.{form[-3:]}", mutant, {"input_channel": "IN 0"}),
        mutants(data, 300, within=within),
    )
    assert read
    assert refused
