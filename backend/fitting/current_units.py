"""Bring a recorded current into the model's unit, and catch a unit that cannot be right."""

import math

from backend.errors import InputError
from backend.models.channels import Channel
from backend.models.model import Unit
from backend.tables.headings import NA_PER_UNIT, comparable, known_unit

PER_CAPACITANCE = "pA/pF"
CURRENT_UNITS = (*NA_PER_UNIT, PER_CAPACITANCE)

_NANOAMPERE = Unit("nA", (0, 0, 0, 1, 0, 0, 0), 1e-9)
# The second is the first at a membrane's usual 1 µF/cm².
_DENSITIES = (
    Unit("A/F", (1, 2, -4, -1, 0, 0, 0), 1e3),
    Unit("uA/cm^2", (0, -2, 0, 1, 0, 0, 0), 1e-2),
)
_DENSITY_SPELLINGS = ("pa/pf", "a/f", "na/nf", "ua/uf", "µa/µf", "ua/cm2", "ua/cm^2")
_PLAUSIBLE_FOLD = 100  # cells differ tenfold or so, and units a thousandfold


def to_model_unit(name: str, unit: str, channel: Channel, capacitance_pF: float | None) -> float:
    """The factor from `unit`. It is 1 for a model whose current states no unit."""
    is_density = comparable(unit) in _DENSITY_SPELLINGS
    amperes = known_unit(unit)
    if not is_density and amperes not in NA_PER_UNIT:
        raise InputError(
            f"{name} gives its current in '{unit}', which is no unit of current. "
            f"Use {', '.join(CURRENT_UNITS)}."
        )
    recorded = 1.0 if is_density else NA_PER_UNIT[amperes or ""]
    variable = channel.structure.model.variables[channel.current]
    in_nA = variable.factor_to(_NANOAMPERE)
    modelled = in_nA or next(filter(None, map(variable.factor_to, _DENSITIES)), None)
    if modelled is None:
        return 1.0
    if is_density != bool(in_nA):
        return recorded / modelled
    if capacitance_pF is None:
        raise InputError(
            f"{name} is in {unit} and {channel.name} in {channel.current_unit}, so the cell's "
            "capacitance is needed (--capacitance on the command line)."
        )
    nA_per_density = capacitance_pF / 1000
    return recorded / modelled * (nA_per_density if is_density else 1 / nA_per_density)


def require_plausible_size(
    name: str, stated_unit: str | None, peak: float, channel: Channel, modelled_peak: float
) -> None:
    """Compare peaks, both in the model's unit."""
    usual = max(modelled_peak, 4 * channel.noise_sd)  # with the channel shut, the noise's peak
    if abs(math.log(peak / usual)) < math.log(_PLAUSIBLE_FOLD):
        return
    unit = channel.current_unit
    reading = f"Read in {stated_unit}, as it states" if stated_unit else f"Read in {unit}"
    raise InputError(
        f"The unit of the current in {name} looks wrong. {reading}, it peaks at {peak:.3g} {unit}, "
        f"where {channel.name} gives about {usual:.2g} {unit}. Choose the current's unit "
        "(--current-unit on the command line) to correct or to confirm it."
    )
