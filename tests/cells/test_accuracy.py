"""Cells against Myokit's CVODES: the stored reference tables, and uploaded models run afresh."""

import myokit
import numpy as np
import pandas as pd
import pytest

from backend.cells.bundled import BUNDLED
from backend.cells.pacing import pace
from backend.cells.planning import complete, plain_pacing
from backend.cells.population import columns, simulate
from backend.cells.study import CellChoice, Study
from backend.models.choice import LogNormal, ModelSource
from backend.models.reading import model_source
from tests.cells.myokit_peer import MyokitCell, apd
from tests.cells.reference_tables import errors, reference_table
from tests.support import missing, reference


def bundled(name, **settings):
    return complete(Study(CellChoice(ModelSource(name)), **settings))


@pytest.mark.parametrize("name", BUNDLED)
def test_reference_cells_give_their_rows(name):
    table, study = reference_table(name), bundled(name)
    population = simulate(study, table[list(study.parameters)].to_numpy())
    assert list(columns(population)) == list(table.columns)
    assert np.mean(np.array(population.statuses) == table.status) >= 0.99
    within = {
        output: np.mean(error <= 1) for output, error in errors(name, population, table).items()
    }
    assert min(within.values()) >= 0.98, within


@pytest.mark.parametrize("name", ["tnnp2004", "lr1991"])
def test_cvode_gives_the_reference_rows_too(name):
    table, study = reference_table(name), bundled(name, solver="cvode")
    table = table.drop_duplicates("status")
    population = simulate(study, table[list(study.parameters)].to_numpy())
    assert list(population.statuses) == list(table.status)
    assert max(error.max() for error in errors(name, population, table).values()) <= 1


@pytest.mark.parametrize("name", BUNDLED)
def test_the_last_beat_follows_the_reference(name):
    expected = pd.read_csv(reference(f"myocytes/{name}-beat.csv"))
    found = pd.DataFrame(pace(Study(CellChoice(ModelSource(name)))).columns())
    assert list(found.columns) == list(expected.columns)
    np.testing.assert_array_equal(found.time_ms, expected.time_ms)
    np.testing.assert_allclose(found.voltage_mV, expected.voltage_mV, atol=0.05)
    if "calcium" in expected:
        np.testing.assert_allclose(found.calcium, expected.calcium, rtol=1e-3)


def test_the_published_cellml_file_gives_the_reference_cell():
    source = model_source(reference("myocytes/ten_tusscher_model_2004_epi.cellml"))
    table, ours = reference_table("tnnp2004")[:1], bundled("tnnp2004")
    study = Study(CellChoice(source), {"g_Kr": LogNormal(1, 0)}, ours.experiments, ours.outputs)
    found = errors("tnnp2004", simulate(study, np.ones((1, 1))), table)
    assert max(error.max() for error in found.values()) <= 1


@pytest.mark.parametrize("file", ["ohara-2011", "grandi-2010", "paci-2020"])
def test_uploaded_models_agree_with_myokit(file):
    choice = CellChoice(model_source(reference(f"myocytes/{file}.mmt")))
    try:
        peer = MyokitCell(choice, 1e-9)
    except myokit.CompilationError:
        missing("a C compiler and SUNDIALS: apt install gcc libsundials-dev")
    factors = {"gKr": 0.7, "gNa": 1.2} if file != "paci-2020" else {"ikr.g": 0.7, "ina.g": 1.2}
    peer.scale(factors)
    state, _ = peer.run(peer.initial, 1000, beats=29)
    _, (times, voltage, calcium) = peer.beat(state, 1000, log_interval=0.01)

    study = plain_pacing(Study(choice, dict.fromkeys(factors, LogNormal(1, 0))), 30)
    found = columns(simulate(study, np.array([list(factors.values())])))
    assert found["APD"][0] == pytest.approx(apd(times, voltage)[0], abs=0.5)
    assert found["Vrest"][0] == pytest.approx(voltage[0], abs=0.02)
    assert found["Vpeak"][0] == pytest.approx(voltage.max(), abs=0.2)
    assert found["dCa"][0] == pytest.approx(1000 * (calcium.max() - calcium[0]), rel=0.005)
    assert found["Ca_ttp"][0] == pytest.approx(times[calcium.argmax()], abs=0.5)


def test_a_cell_driven_beyond_the_table_of_rates_needs_no_other_solver(monkeypatch):
    choice = CellChoice(ModelSource("lr1991"), amplitude=-400.0)
    expected = pace(Study(choice, solver="cvode", tolerance=1e-10), beats=1).outputs
    monkeypatch.delattr("backend.engine.cvode.CvodeIntegrator.run")
    found = pace(Study(choice, tolerance=1e-10), beats=1).outputs
    assert found["Vpeak"] > 200
    assert found == pytest.approx(expected, rel=1e-6)
