"""Recorded currents, read from tables, ATF and ABF files."""

from backend.fitting.recordings.reading import load_recording, read_recording
from backend.fitting.recordings.recording import Recording, Sweep

__all__ = ["Recording", "Sweep", "load_recording", "read_recording"]
