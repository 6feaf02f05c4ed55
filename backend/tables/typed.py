"""A number as a person types it into a box, where no other cell settles what a comma means."""

import math
import re

from backend.errors import InputError
from backend.tables.cells import number

_GROUPED = re.compile(r"[1-9]\d{0,2}([,. ])\d{3}(\1\d{3})*")


def typed_number(typed: object, subject: str) -> float:
    """With a decimal point or a decimal comma. "1,000" could have either, and is refused."""
    text = _text(typed)
    if not text:
        raise InputError(f"{subject} needs a number.")
    with_point, with_comma = number(text, "point"), number(text, "comma")
    found = with_comma if with_point is None else with_point
    if found is None or not math.isfinite(found):
        raise InputError(f"{subject} is '{text}', which is not a number such as 2, 0.05 or 5e-2.")
    if "," in text and with_comma not in (None, found):
        whole, decimal = text.replace(",", ""), text.replace(",", ".")
        raise InputError(f"{subject} could be {whole} or {decimal}. Write one of those.")
    return found


def typed_whole_number(typed: object, subject: str) -> int:
    """Here "10,000" and "10.000" can only be thousands."""
    text = _text(typed)
    if _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    found = typed_number(text, subject)
    if not found.is_integer():
        raise InputError(f"{subject} needs a whole number, not '{text}'.")
    return int(text if text.isdecimal() else found)  # a float would round a long seed


def is_blank(typed: object) -> bool:
    return not _text(typed)


def _text(typed: object) -> str:
    return "" if typed is None else str(typed).strip()
