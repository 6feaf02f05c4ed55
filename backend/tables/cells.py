"""What one cell holds: a number in either decimal convention, nothing, or text."""

import math
import re

DECIMAL_MARKS = {"point": ".", "comma": ","}

_MISSING = {"", "-", "nan", "na", "n/a", "#n/a", "null", "none"}
_PLAIN = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": " "})


def _pattern(mark: str, groupers: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{groupers}]\d{{3}})+"
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+]?(?:{digits})(?:[eE][-+]?\d+)?")


_PLAINEST = re.compile(r"-?\d+(?:[.,]\d+)?")  # a short cut, for the thousands of cells in a head
_CONVENTIONS = {
    "point": (_pattern(".", ", '"), str.maketrans("", "", ", '")),
    "comma": (_pattern(",", ". '"), str.maketrans(",", ".", ". '")),
}

# A spreadsheet runs text that starts so as a formula, unless an apostrophe comes first.
# The apostrophe itself and the comment sign get one too, so that all text reads back.
_NEEDS_APOSTROPHE = ("=", "+", "-", "@", "'", "#")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def number(cell: str, decimal: str) -> float | None:
    """The cell's value: NaN if it is empty, None if it is text."""
    if is_missing(cell):
        return math.nan
    cell = cell.strip() if cell.isascii() else cell.strip().translate(_PLAIN)
    pattern, to_python = _CONVENTIONS[decimal]
    return float(cell.translate(to_python)) if pattern.fullmatch(cell) else None


def is_number(cell: str) -> bool:
    if _PLAINEST.fullmatch(cell):
        return True
    return not is_missing(cell) and any(number(cell, mark) is not None for mark in _CONVENTIONS)


def protect(text: str) -> str:
    """Text as a CSV cell that no spreadsheet runs."""
    if text.lstrip().startswith(_NEEDS_APOSTROPHE) and not is_number(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"\t\r\n]', text) else text


def unprotect(cell: str) -> str:
    cell = cell.strip()
    is_protected = cell.startswith("'") and cell[1:].lstrip().startswith(_NEEDS_APOSTROPHE)
    return cell[1:] if is_protected else cell
