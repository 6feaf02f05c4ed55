"""Names and units in column headings: "Time (ms)", "time_ms", "TIME / MS"."""

import re

MS_PER_UNIT = {"ms": 1.0, "s": 1e3, "us": 1e-3, "min": 6e4}
MV_PER_UNIT = {"mV": 1.0, "V": 1e3, "uV": 1e-3}
NA_PER_UNIT = {"nA": 1.0, "pA": 1e-3, "uA": 1e3, "mA": 1e6, "A": 1e9}
TIME = re.compile(r"t|times?|.*\.time|elapsed(time)?")  # of a `comparable` name

_UNITS = (*MS_PER_UNIT, *MV_PER_UNIT, *NA_PER_UNIT)
_SPELLINGS = {unit.lower(): unit for unit in _UNITS} | {
    spelling + plural: unit
    for spelling, unit in {
        "sec": "s",
        "second": "s",
        "msec": "ms",
        "millisecond": "ms",
        "usec": "us",
        "microsecond": "us",
        "minute": "min",
        "volt": "V",
        "millivolt": "mV",
    }.items()
    for plural in ("", "s")
}
_SIEMENS = ("mS", "uS")
_BRACKETED = re.compile(r"(.*?)[\s_]*[(\[（]([^()\[\]（）]*)[)\]）]", re.DOTALL)
_SUFFIXED = re.compile(r"(.+?)(?:[\s_]in)?[\s_/,.]+((?i:[mnpuµ][\s_])?[^\W_]+)", re.DOTALL)
_RUN_ON = re.compile(r"(time|duration|voltage|current)(ms|mv|na|pa)", re.IGNORECASE)
_QUANTITY = re.compile(r"time|duration|voltage|potential|level|current|^[tv]$", re.IGNORECASE)
_ROW_LABELS = {"", "#", "cell", "id", "index", "row", "sample", "seed", "trial", "unnamed: 0"}
_LONGEST_HEADING = 200


def known_unit(text: str) -> str | None:
    """The usual spelling of a unit of time, voltage or current, in any letter case."""
    text = re.sub(r"[\s_]", "", text).strip("()[]").replace("µ", "u").replace("μ", "u")
    if text.startswith("\ufffd"):  # a micro sign saved in a Windows code page
        text = "u" + text[1:]
    return None if text in _SIEMENS else _SPELLINGS.get(text.lower())


def name_and_unit(heading: str) -> tuple[str, str | None]:
    if len(heading) > _LONGEST_HEADING:
        return heading, None
    if bracketed := _BRACKETED.fullmatch(heading):
        name, unit = bracketed.groups()
        return name, known_unit(unit) or unit.strip() or None
    suffixed = _SUFFIXED.fullmatch(heading) or _RUN_ON.fullmatch(heading)
    if suffixed and (unit := known_unit(suffixed[2])):
        # "g_Na" is not in nanoamperes, nor "tau_s" in seconds, nor "V_min" in minutes.
        if unit in ("ms", "mV") or (_QUANTITY.search(suffixed[1]) and unit != "min"):
            return suffixed[1], unit
        if suffixed[2] in ("nA", "pA") or suffixed[1].lower() in ("time", "duration"):
            return suffixed[1], unit
    return heading, None


def names_time(heading: str) -> bool:
    return TIME.fullmatch(comparable(name_and_unit(heading)[0])) is not None


def is_row_label(name: str) -> bool:
    """Whether a column of this name only numbers or labels the rows."""
    return name.casefold() in _ROW_LABELS


def comparable(name: str) -> str:
    """A name without the letter case, spaces and underscores that people vary."""
    return re.sub(r"[\s_-]+", "", name).casefold()
