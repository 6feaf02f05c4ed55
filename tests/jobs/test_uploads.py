"""Recordings that the server holds for a page."""

import numpy as np
import pytest

from backend.errors import InputError
from backend.fitting.recordings.recording import Recording, Sweep
from tasks import uploads
from tasks.service import documents, opened
from tests.processes import wait_until


def test_a_recording_goes_after_its_time_with_no_further_upload(tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "_CLEARED_EVERY_S", 0.01)
    recording = Recording("cell", (Sweep("sweep 0", np.zeros(2), 0.0, 0.1),), "nA")
    with opened(tmp_path), uploads.clearing_old_recordings():
        (key,) = uploads.hold_recordings([recording])
        assert uploads.held_recording(key).name == "cell"
        monkeypatch.setattr(uploads, "_KEPT_S", 0)
        wait_until(lambda: not documents().list(uploads._RECORDINGS), timeout_s=10)
        with pytest.raises(InputError, match="kept for a day"):
            uploads.held_recording(key)
