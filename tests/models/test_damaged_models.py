"""A damaged model file gives a model or a clear refusal, at each stage that reads it."""

import pytest

from backend.cells.model import cell_model
from backend.cells.study import CellChoice
from backend.fitting.export import model_file
from backend.models.channels import load_channel
from backend.models.choice import ChannelChoice, ModelSource
from backend.models.reading import model_text, uploaded_model
from tests.cells.toy_models import PASSIVE, PASSIVE_SI
from tests.mutation import mutants, outcomes


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("IONSIGHT_CACHE_DIR", str(tmp_path))


def damaged(data, count):
    """Most damage is a syntax error, so half is kept to the digits, to get past the parser."""
    digits = [at for at, code in enumerate(data) if chr(code).isdigit()]
    return [*mutants(data, count), *mutants(data, count, within=digits)]


@pytest.mark.parametrize("form", ["herg", "wang1997", "cellml"])
def test_channels(form):
    if form == "cellml":
        data = model_file(load_channel(ChannelChoice()), ".cellml", "hERG")
    else:
        data = model_text(ModelSource(form)).encode()

    def read(data):
        load_channel(ChannelChoice(uploaded_model("mine", data))).prior()

    assert all(outcomes(read, damaged(data, 100)))


@pytest.mark.parametrize("text", [PASSIVE, PASSIVE_SI], ids=["usual units", "SI units"])
def test_cells(text):
    def read(data):
        model = cell_model(CellChoice(uploaded_model("mine", data)))
        model.system(model.conductances)

    assert all(outcomes(read, damaged(text.encode(), 200)))
