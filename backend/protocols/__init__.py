"""Voltage protocols: segments and sweeps, the library, and rig formats."""
