"""The stated limits. Check a request against them before allocating anything for it."""

from numbers import Integral

from backend.errors import InputError

UPLOAD_BYTES = 200_000_000
PROTOCOL_SEGMENTS = 10_000
PROTOCOL_SAMPLES = 10_000_000
PROTOCOL_DURATION_MS = 3_600_000
RUN_CELLS = 1_000_000
MODEL_STATES = 500
MODEL_VARIABLES = 10_000
MODEL_BYTES = 5_000_000
VOLTAGE_MV = 500
USUAL_VOLTAGES_MV = (-120, 60)


def require_at_most(amount: float, limit: int, subject: str, unit: str) -> None:
    """Refuse with, say, "The model has 600 states; the limit is 500."."""
    if not amount <= limit:
        raise InputError(f"{subject} has {shown(amount)} {unit}; the limit is {limit:,}.")


def require_whole(subject: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(
            f"The {subject} must be a whole number from {least:,} to {most:,}, not {value}."
        )


def require_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed}.")


def shown(number: float) -> str:
    """For a message. A typed integer may be too large to become a float."""
    return f"{number:,}" if isinstance(number, int) else f"{number:,.10g}"
