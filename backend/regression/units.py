"""The units in which people write a cell's outputs."""

from backend.tables.headings import MS_PER_UNIT, MV_PER_UNIT, known_unit

# Units of one quantity, each with its size.
_FAMILIES = (
    {unit.lower(): size for unit, size in MS_PER_UNIT.items()},
    {unit.lower(): size for unit, size in MV_PER_UNIT.items()},
    {"nm": 1e-3, "um": 1.0, "mm": 1e3, "nmol/l": 1e-3, "umol/l": 1.0, "mmol/l": 1e3},
    {"mv/ms": 1.0, "v/s": 1.0},
    {"a/f": 1.0, "pa/pf": 1.0, "ua/uf": 1.0},
    {"": 1.0, "-": 1.0, "1": 1.0, "%": 0.01},
)


def conversion(unit: str, wanted: str) -> float | None:
    """What turns a value in `unit` into one in `wanted`; None if they measure different things."""
    unit, wanted = _plain(unit), _plain(wanted)
    if unit == wanted:
        return 1.0
    both = (sizes for sizes in _FAMILIES if unit in sizes and wanted in sizes)
    return next((sizes[unit] / sizes[wanted] for sizes in both), None)


def _plain(unit: str) -> str:
    """U+FFFD is a micro sign that was saved in a Windows code page."""
    return (known_unit(unit) or unit).translate(str.maketrans("µμ\ufffd", "uuu", " ")).lower()
