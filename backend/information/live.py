"""The `precision` score at a cost that suits scoring after every edit."""

from msgspec.structs import replace

from backend.information.scores import Score, ScoreSettings
from backend.information.scoring import score_protocol
from backend.models.channels import load_channel
from backend.protocols.protocol import Protocol

# A Markov chain costs three to ten times as much a cell as gates do.
_MARKOV_CELLS = 128


def live_score(protocol: Protocol, settings: ScoreSettings) -> Score:
    has_only_gates = load_channel(settings.channel).system.has_only_gates
    samples = None if has_only_gates else _MARKOV_CELLS
    return score_protocol(protocol, replace(settings, method="precision", samples=samples))
