"""Scale factors, populations and measurements, as people save them and as damage leaves them."""

import numpy as np
import pytest

from backend.cells.model import cell_model
from backend.cells.scale_tables import scale_factors
from backend.cells.study import CellChoice
from backend.errors import InputError
from backend.models.choice import ModelSource
from backend.regression.linear import regress
from backend.regression.measurement_tables import table_measurements
from backend.regression.measurements import observe
from backend.regression.sources import cell_table, table_dataset
from backend.tables import csv_bytes, read_table
from tests.mutation import mutants, outcomes

GNA, GK, NOISE = np.random.default_rng(0).lognormal(0, 0.1, (3, 20)).round(3)
COLUMNS = {"GNa": GNA, "GK": GK, "APD": 300 / GK, "Vpeak": 30 * GNA, "Ca_dia": 0.1 * NOISE}
SCALES = "cell,GNa,GK\na,1.5,0.25\nb,0.75,1\n"
MEASURED = "output,value,error\nAPD,285.5,2.5%\nVpeak,35,0.5\nCa_dia,0.12,\n"


def factors(text):
    names, values = scale_factors(
        read_table("scales.csv", text), cell_model(CellChoice(ModelSource("lr1991")))
    )
    return dict(zip(names, values.T.tolist(), strict=True))


def cells(text):
    return table_dataset(cell_table(read_table("cells.csv", text)))


def measurements(text):
    data = cells(csv_bytes(COLUMNS))
    seen = observe(data, table_measurements(read_table("measured.csv", text), data))
    return np.array([seen.y, seen.sd])


@pytest.mark.parametrize(
    "text",
    [
        SCALES,
        "My cells\r\n\r\nGNA;gk\r\n1,5;0,25\r\n0,75;1\r\n;\r\n",
        "Unnamed: 0,GNa,GK,APD\n0,1.5,0.25,300\n1,0.75,1,\n",
        "GNa (%),GK (fold)\n150,0.25\n75%,1\n",
    ],
)
def test_scale_factors_saved_another_way(text):
    assert factors(text) == {"GNa": [1.5, 0.75], "GK": [0.25, 1]}


@pytest.mark.parametrize(
    "text",
    [
        "Name;Mean;StDev\r\napd;285,5;2,5 %\r\nV peak;35;±0,5\r\nCa dia;0,12;n/a\r\n",
        "output,value,error\nAPD (s),0.2855,2.5%\nVpeak [V],0.035,0.0005\nCa_dia (nM),120,\n",
        "output,value,unit,sd\nAPD,0.2855,sec,0.0071375\nVpeak,35,mV,0.5\nCa_dia,0.12,μM,\n",
        "output,value,error (%)\nAPD,285.5,2.5\nVpeak,35,1.4285714\nCa_dia,0.12,10\n",
        "APD (s),APD sd (ms),Vpeak,Vpeak_error,Ca_dia (mM),GK\n0.2855,7.1375,35,0.5,0.00012,1\n",
    ],
)
def test_measurements_saved_another_way(text):
    expected = np.array([[np.log(285.5), 35, np.log(0.12)], [0.025, 0.5, 0.1]])
    assert measurements(MEASURED) == pytest.approx(expected)
    assert measurements(text) == pytest.approx(expected)


def test_a_population_in_other_units_and_spellings():
    changed = [100 * GNA, GK, 0.3 / GK, 0.03 * GNA, 100 * NOISE]
    headings = ["GNa (%)", "GK", "APD (s)", "V peak (V)", "Ca dia (nM)"]
    found = cells(csv_bytes(dict(zip(headings, changed, strict=True))))
    clean = cells(csv_bytes(COLUMNS))
    assert found.outputs == clean.outputs
    assert np.c_[found.x, found.y] == pytest.approx(np.c_[clean.x, clean.y])
    assert "APD is converted from s to ms." in found.notes


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (factors, "GNa (mS/uF),GK\n23,1\n", "a scale factor has no unit"),
        (factors, SCALES + "Mean,1.125,0.625\n", "ends with a row labelled 'Mean'"),
        (cells, "id,GK,APD\n1,1,300\n2,2,200\n3,1.5,240\nTotal,4.5,740\n", "labelled 'Total'"),
        (measurements, "APD (mV)\n285\n", "'mV', which cannot be converted to ms"),
        (measurements, "APD90,Vpeak\n285,35\n", "'APD90' of measured.csv is not understood"),
        (measurements, "output,value,spread\nAPD,285,3\n", "If it is the error, call it error"),
        (measurements, MEASURED.replace("285.5", "#DIV/0!"), "Line 2 of measured.csv has '#DIV"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("read", "data"),
    [
        (factors, SCALES.encode()),
        (measurements, MEASURED.encode()),
        (measurements, b"APD (s),APD sd,Vpeak\n0.28,0.01,35\n"),
        (lambda text: regress(cells(text)), csv_bytes(COLUMNS | {"status": ["ok"] * 20})),
    ],
    ids=["factors", "measurements", "one row", "population"],
)
def test_damage_gives_a_result_or_a_refusal(read, data):
    assert all(outcomes(read, mutants(data, 200)))
