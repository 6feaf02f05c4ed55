"""Real Axon files with one setting changed, against pyABF, Myokit or the right value."""

import struct

import myokit.formats.axon
import numpy as np
import pyabf
import pytest

from backend.errors import InputError
from backend.fitting.recordings import load_recording
from tests.support import reference

OLD, NEW, TWO_INPUTS = "abf-v1", "171116sh_0013", "18702001-pulseTrain"
SECTIONS = {"settings": 76, "inputs": 92, "data": 236, "sweeps": 316}


@pytest.fixture
def changed(tmp_path):
    """A change is (offset, layout, values...), where the offset may be (section, offset)."""

    def write(name, *changes):
        data = bytearray(reference(f"rigs/axon/{name}.abf").read_bytes())
        for offset, layout, *values in changes:
            if isinstance(offset, tuple):
                offset = 512 * struct.unpack_from("<I", data, SECTIONS[offset[0]])[0] + offset[1]
            struct.pack_into("<" + layout, data, offset, *values)
        (path := tmp_path / "changed.abf").write_bytes(data)
        return path

    return write


def samples(path, channel=None):
    sweeps = load_recording(path, {"input_channel": channel} if channel else {}).sweeps
    return np.concatenate([sweep.current for sweep in sweeps])


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        (OLD, [(730, "f", 4), (986, "f", 7), (4512, "h", 1), (4576, "f", 5)]),
        (OLD, [(1410, "h", 1), (1050, "f", 8), (1114, "f", 3)]),
        (OLD, [(8, "h", 3)]),
        (OLD, [(16, "i", 0)]),
        (NEW, [(("inputs", 28), "f", 4), (("inputs", 44), "f", 7), (("inputs", 2), "h", 0)]),
        (NEW, [(("settings", 138), "h", 1), (("inputs", 48), "2f", 8, 3)]),
        (NEW, [(("settings", 0), "h", 3)]),
        (NEW, [(12, "I", 0)]),
        (NEW, [(("sweeps", 4), "i", 19_000), (("sweeps", 12), "i", 21_000)]),
        (NEW, [(("settings", 0), "h", 1), (("sweeps", 4), "i", 2), (("sweeps", 12), "i", 39_998)]),
        (TWO_INPUTS, [(("sweeps", 4), "i", 30_000), (("sweeps", 12), "i", 50_000)]),
    ],
)
def test_gains_offsets_and_sweeps_agree_with_pyabf(changed, name, changes):
    theirs = pyabf.ABF(path := changed(name, *changes))
    for channel, signal in enumerate(theirs.adcNames):
        ours = load_recording(path, {"input_channel": signal})
        assert len(ours.sweeps) == theirs.sweepCount
        for number, sweep in enumerate(ours.sweeps):
            theirs.setSweep(number, channel)
            np.testing.assert_allclose(sweep.current, theirs.sweepY, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "changes"),
    [(OLD, [(1050, "f", 8), (1114, "f", 3)]), (NEW, [(("inputs", 48), "2f", 8, 3)])],
)
@pytest.mark.filterwarnings("ignore:Unsupported epoch type")
def test_the_gain_of_an_absent_conditioner_is_ignored_as_in_myokit(changed, name, changes):
    theirs = myokit.formats.axon.AbfFile(path := changed(name, *changes))
    expected = np.concatenate([sweep[0].values() for sweep in theirs])
    np.testing.assert_allclose(samples(path), expected, rtol=1e-5, atol=1e-4)


def test_floats_are_in_their_unit_already(changed):
    values = np.linspace(-5, 5, 900, dtype=np.float32)
    old = changed(OLD, (10, "i", 900), (100, "h", 1), (8192, "900f", *values))
    assert np.array_equal(samples(old), values)
    new = changed(NEW, (12, "I", 3), (240, "Iq", 4, 900), (("data", 0), "900f", *values))
    assert np.array_equal(samples(new), values)


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        (OLD, [(126, "f", 500)], "changes its sampling rate"),
        (OLD, [(922, "f", 0)], "gain or the offset"),
        (NEW, [(("settings", 0), "h", 1), (("sweeps", 4), "i", 2)], "do not fill its sweeps"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(changed, name, changes, cause):
    with pytest.raises(InputError, match=cause):
        load_recording(changed(name, *changes))
