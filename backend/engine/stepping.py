"""The length of each lane's next step, from the error of its last."""

from backend.engine.builder import Builder, Row
from backend.engine.values import Value

_FIRST_MS = 0.02
_MOST_GROWTH, _MOST_SHRINKAGE, _SAFETY = 20.0, 0.2, 0.9
_STEEPEST_TREND, _TRUSTED_GROWTH = 0.5, 3.0


class StepControl:
    """Gustafsson's predictive control (Hairer and Wanner 1996, section IV.8)."""

    def __init__(self, k: Builder, lanes: int) -> None:
        self.wish = k.row(lanes)
        self._growth_limit = k.row(lanes)
        self._last_ideal = k.row(lanes)  # the last accepted step, had it just met the tolerance
        self._initial: dict[Row, float] = {
            self.wish: _FIRST_MS,
            self._growth_limit: _MOST_GROWTH,
            self._last_ideal: 0.0,
        }

    def start(self, lane: Value) -> None:
        for row, value in self._initial.items():
            row[lane] = value

    def update(self, step: Value, squared_error: Value, accepted: Value, restart: Value) -> None:
        """An error that is NaN shrinks the step most. Lanes that `restart` begin a new period."""
        # The error grows as the step's fourth power.
        slack = 1.0 / squared_error.intrinsic("sqrt").intrinsic("sqrt").intrinsic("sqrt")
        # Where steps have been shrinking, as in an upstroke, expect that to go on.
        trend = (step * slack / self._last_ideal.value).at_most(1.0).at_least(_STEEPEST_TREND)
        growth = _SAFETY * slack * accepted.select(trend, 1.0)
        growth = growth.like(_MOST_SHRINKAGE).at_least(growth).at_most(self._growth_limit.value)
        ideal = step * slack.at_most(_TRUSTED_GROWTH)
        for row, value in (
            (self.wish, step * growth),
            (self._growth_limit, accepted.select(_MOST_GROWTH, 1.0)),
            (self._last_ideal, accepted.select(ideal, self._last_ideal.value)),
        ):
            row.set(restart.select(self._initial[row], value))
