"""The stated limits. Check a request against them before allocating anything for it."""

from backend.errors import InputError

UPLOAD_BYTES = 200_000_000
PROTOCOL_SEGMENTS = 10_000
PROTOCOL_SAMPLES = 10_000_000
PROTOCOL_DURATION_MS = 3_600_000
RUN_CELLS = 1_000_000
MODEL_STATES = 500
VOLTAGE_MV = 500
USUAL_VOLTAGES_MV = (-120, 60)


def require_at_most(amount: float, limit: int, subject: str, unit: str) -> None:
    """Refuse with, say, "The model has 600 states; the limit is 500."."""
    if not amount <= limit:
        raise InputError(f"{subject} has {amount:,.10g} {unit}; the limit is {limit:,}.")
