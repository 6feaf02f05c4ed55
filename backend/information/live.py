"""The `precision` score at a cost that suits scoring after every edit."""

from msgspec.structs import replace

from backend.information.learning import Learning, learning_of
from backend.information.scores import Score, ScoreSettings
from backend.information.scoring import MOST_TIME_POINTS, score_protocol
from backend.models.channels import load_channel
from backend.protocols.protocol import Protocol

# A Markov chain costs some twenty times as much a cell as gates do.
_MARKOV_CELLS = 128
# A map of shades needs fine times more than it needs many cells.
_LEARNING_CELLS = 32


def live_score(protocol: Protocol, settings: ScoreSettings) -> Score:
    has_only_gates = load_channel(settings.channel).system.has_only_gates
    samples = None if has_only_gates else _MARKOV_CELLS
    return score_protocol(protocol, replace(settings, method="precision", samples=samples))


def live_learning(protocol: Protocol, settings: ScoreSettings) -> Learning | None:
    sparse = replace(
        settings, method="precision", samples=_LEARNING_CELLS, time_points=MOST_TIME_POINTS
    )
    return learning_of(score_protocol(protocol, sparse))
