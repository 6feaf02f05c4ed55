"""The default study of each bundled cell model, after Sarkar and Sobie (2010)."""

from msgspec import Struct

from backend.cells.beats import CALCIUM, VOLTAGE
from backend.models.choice import ModelSource


class Recipe(Struct, frozen=True):
    """None takes what is found in the model: its conductances, and the outputs of a plain beat."""

    title: str = ""
    parameters: tuple[str, ...] | None = None
    outputs: tuple[str, ...] | None = None
    sd: float = 0.15
    beats: int = 30
    fast_bcl_ms: float = 600.0
    corrections: tuple[str, ...] = ()
    tolerance: float = 1e-5  # of the lanes; looser only where the model was validated so


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_VOLTAGE_OUTPUTS = _names(
    "APD APD50 Vrest Vpeak dVdtmax V20 V100 Ithresh APD_hypo Vrest_hypo Vpeak_hypo "
    "APD_hyper Vrest_hyper Vpeak_hyper Frequency"
)

BUNDLED = {
    "tnnp2004": Recipe(
        "ten Tusscher 2004 (human)",
        _names("GNa GNab GCa GCab Gto GKr GKs GK1 GpK KNaK KNCX KpCa Krel1 Krel2 Kleak KSERCA"),
        _names(
            "APD Vrest Vpeak dVdtmax dCa Vmaxmin Vminmax tminmax BCLalt Ithresh Maxslope Ca_ttp "
            "Ca_decay APD_pause dCa_pause Vmaxmin_pause Vminmax_pause tminmax_pause APD_diff "
            "dCa_diff APD_hypo APD_hyper Vmaxmin_hypo Vminmax_hypo tminmax_hypo Vmaxmin_hyper "
            "Vminmax_hyper tminmax_hyper Ca_rest Na_rest K_rest Frequency"
        ),
        fast_bcl_ms=500.0,
        tolerance=1e-4,
    ),
    "bernus2002": Recipe(
        "Bernus 2002 (human)",
        _names("GNa GNab GCa Gto GK GK1 KNaK KNCX"),
        _VOLTAGE_OUTPUTS,
        beats=10,
        tolerance=1e-4,
        corrections=(
            "Its CellML file divides currents in A/F by 153.4 pF, and never fires; this does not.",
            "A slope in the calcium current's inactivation is −0.11; its CellML file has −11.",
            "Faraday's constant is 96485 C/mol; its CellML file has 96845.",
        ),
    ),
    "lr1991": Recipe(
        "Luo–Rudy 1991 (guinea pig)",
        _names("GNa Gsi GK GK1 GKp Gb"),
        _VOLTAGE_OUTPUTS,
        beats=10,
        tolerance=1e-4,
    ),
    "hund2004": Recipe(
        "Hund–Rudy 2004 (dog)",
        _names("GK1 GKs Gto KNCX KRyR KSERCA Kleak"),
        tuple(name + suffix for suffix in ("", "_hypo", "_hyper") for name in VOLTAGE | CALCIUM),
        sd=0.3,
        corrections=("KSERCA scales the uptake alone; in its CellML file it scales the leak too.",),
    ),
}


def recipe_for(source: ModelSource) -> Recipe:
    return BUNDLED.get(source.name, Recipe()) if source.text is None else Recipe()
