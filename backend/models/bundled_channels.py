"""What the bundled channels carry beyond their equations: priors and a usual recording."""

from msgspec import Struct

from backend.models.choice import Distribution, Uniform


class ChannelDefaults(Struct, frozen=True):
    """With no changes, an upload's. Spreads are SDs of logarithms, around the model's values."""

    title: str = ""
    spread: float = 0.5
    exponent_spread: float = 0.25  # for a constant inside an exponential
    spreads: dict[str, float] = {}  # exceptions to those two
    medians: dict[str, float] = {}
    noise_sd: float | None = None
    blank_ms: float | None = None
    # The `paper` method's own prior, if it has one. Such cells start from the file's initial
    # state, and are redrawn until these rates are plausible.
    paper_prior: dict[str, Distribution] = {}
    paper_rates: tuple[str, ...] = ()


_HERG_KINETICS = [f"P{number}" for number in range(1, 9)]
# The medians of the nine cells of Beattie et al. (2018).
_HERG_MEDIANS = (4.0e-4, 0.0575, 6.8e-5, 0.0481, 0.0844, 7.0e-3, 5.1e-3, 0.0325)

CHANNEL_DEFAULTS = {
    "herg": ChannelDefaults(
        "hERG, two gates (Beattie 2018)",
        spread=0.7,
        spreads={"P6": 0.7},
        medians=dict(zip(_HERG_KINETICS, _HERG_MEDIANS, strict=True)) | {"G": 0.085},
        noise_sd=0.015,
        blank_ms=5.0,
        paper_prior={
            **dict.fromkeys(_HERG_KINETICS, Uniform(1e-7, 0.1)),
            "G": Uniform(0.0612, 0.612),
        },
        paper_rates=("ikr.k1", "ikr.k2", "ikr.k3", "ikr.k4"),
    ),
    "wang1997": ChannelDefaults(
        "hERG, five states (Wang 1997)", spread=0.7, noise_sd=0.015, blank_ms=5.0
    ),
    # Its rates span twelve decades over the usual voltages, so its slopes can vary little.
    "moreno2016": ChannelDefaults(
        "Sodium, eight states (Moreno 2016)", exponent_spread=0.1, noise_sd=0.2, blank_ms=0.2
    ),
    "zeng1995": ChannelDefaults(
        "L-type calcium, two gates (Zeng 1995)", spread=0.3, noise_sd=15.0, blank_ms=1.0
    ),
}
