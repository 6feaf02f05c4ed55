"""An adaptive stiff integrator with one task in each vector lane.

Each lane has its own time and step, lands exactly on pulse edges, and takes the next task when
its own ends. Lanes share instructions but no numbers, so no task can affect another.
"""

import numpy as np

from backend.engine import graph
from backend.engine.builder import LANES, Builder
from backend.engine.elementary import SAFE_REACH
from backend.engine.graph import Node
from backend.engine.kernels import kernel
from backend.engine.pulses import Outcome, PulsedSystem, Tolerance, Train
from backend.engine.rodas import RodasStep, rodas_step
from backend.engine.values import F64, I64, Value
from backend.records import Array

_FIRST_STEP_MS = 0.02
_SHORTEST_STEP_MS = 1e-10
_MOST_GROWTH, _MOST_SHRINKAGE, _SAFETY = 6.0, 0.2, 0.9
_DIGITS = 9  # of exp and log: ample beside a step's own error, and quicker than all 15
_USUAL_STEPS = 512  # room in a recording; one that needs more is run again


class LaneIntegrator:
    def __init__(self, system: PulsedSystem) -> None:
        self._kernel = _integrate(system)
        self._channels = 1 + len(system.watched)

    def run(
        self,
        states: Array,
        inputs: Array,
        train: Train,
        tolerance: Tolerance,
        room: int = _USUAL_STEPS,
    ) -> Outcome:
        tasks = len(states)
        settings = np.empty((tasks, 3))
        settings[:, 0], settings[:, 1] = train.amplitude, train.period_ms
        settings[:, 2] = train.most_steps(settings[:, 1])
        ends, reports = np.empty(states.shape), np.empty((tasks, 3))
        samples = np.empty((tasks, self._channels, 3 * room + 1) if train.record else 0)
        self._kernel(
            tasks=tasks,
            starts=np.ascontiguousarray(states),
            inputs=np.ascontiguousarray(inputs),
            settings=settings,
            pulse_ms=train.pulse_ms,
            periods=train.periods,
            stop_above=train.stop_above,
            relative=tolerance.relative,
            floors=tolerance.floors,
            room=room if train.record else 0,
            ends=ends,
            reports=reports,
            samples=samples,
        )
        failed, stopped, steps = reports[:, 0] > 0, reports[:, 1] > 0, reports[:, 2].astype(int)
        ends[failed] = np.nan
        if not train.record:
            return Outcome(ends, stopped, None)
        steps[failed], samples[failed, :, 0] = 0, np.nan
        longest = steps.max(initial=1)
        if longest > room:
            return self.run(states, inputs, train, tolerance, longest)
        last = samples[np.arange(tasks), :, 3 * steps, None]
        taken = np.arange(3 * longest + 1) <= 3 * steps[:, None, None]
        return Outcome(ends, stopped, np.where(taken, samples[:, :, : 3 * longest + 1], last))


class _Row:
    """A number for each lane, kept in memory so that one lane can be changed alone."""

    def __init__(self, k: Builder) -> None:
        self.lanes = k.scratch(LANES)

    @property
    def value(self) -> Value:
        return self.lanes.load(0, LANES)

    def set(self, value: Value) -> None:
        self.lanes[0] = value


class _Driver:
    """Writes the kernel. Its methods are the parts of the main loop."""

    def __init__(self, k: Builder, system: PulsedSystem) -> None:
        self.k, self.system = k, system
        self.tasks, self.periods = k.scalar("tasks"), k.scalar("periods")
        self.room = k.scalar("room")
        self.pulse_ms, self.stop_above, self.relative = (
            k.scalar(name, F64) for name in ("pulse_ms", "stop_above", "relative")
        )
        self.starts, self.given, self.settings, self.floors = map(
            k.array, ("starts", "inputs", "settings", "floors")
        )
        self.ends, self.reports, self.samples = map(k.array, ("ends", "reports", "samples"))

        self.next_task = k.variable(0)
        self.task = k.scratch(LANES, I64)
        self.states = [_Row(k) for _ in system.states]
        self.inputs = [_Row(k) for _ in system.inputs]
        self.amplitude, self.period, self.most_steps = _Row(k), _Row(k), _Row(k)
        self.time, self.step, self.periods_left = _Row(k), _Row(k), _Row(k)
        self.tried, self.taken, self.growth_limit = _Row(k), _Row(k), _Row(k)

    def write(self) -> None:
        k = self.k
        with k.when(self.tasks > 0):
            with k.loop(0, LANES) as lane:
                self.refill(lane)
            with k.while_(lambda: self.busy().any()):
                failed, stopped, finished = self.advance()
                with k.each_lane(self.busy() & (failed | stopped | finished)) as lane:
                    self.report(lane, failed, stopped)
                    self.refill(lane)

    def busy(self) -> Value:
        return self.task.load(0, LANES) < self.tasks

    def refill(self, lane: Value) -> None:
        task = self.task[lane] = self.next_task.value
        self.next_task.set(task + 1)
        # With no task left, the lane idles on the last one, whose numbers are at least ordinary.
        source = task.at_most(self.tasks - 1)
        for rows, table in (
            (self.states, self.starts),
            (self.inputs, self.given),
            ([self.amplitude, self.period, self.most_steps], self.settings),
        ):
            for column, row in enumerate(rows):
                row.lanes[lane] = table[source * len(rows) + column]
        for row in (self.time, self.tried, self.taken):
            row.lanes[lane] = 0.0
        self.step.lanes[lane] = _FIRST_STEP_MS
        self.growth_limit.lanes[lane] = _MOST_GROWTH
        self.periods_left.lanes[lane] = self.periods

    def report(self, lane: Value, failed: Value, stopped: Value) -> None:
        task = self.task[lane]
        for column, row in enumerate(self.states):
            self.ends[task * len(self.states) + column] = row.lanes[lane]
        for column, value in enumerate((failed, stopped, self.taken.value)):
            self.reports[task * 3 + column] = value.to(F64).lane(lane)

    def advance(self) -> tuple[Value, Value, Value]:
        """Try a step in each lane. Tells which tasks failed, were stopped, or are finished."""
        k, system = self.k, self.system
        time, period, wish = self.time.value, self.period.value, self.step.value
        pulsing = time < self.pulse_ms
        edge = pulsing.select(period.at_most(self.pulse_ms), period)
        lands = time + 1.05 * wish >= edge
        step = lands.select(edge - time, wish)

        scope = {node: row.value for node, row in zip(system.inputs, self.inputs, strict=True)}
        scope[system.pulse] = pulsing.select(self.amplitude.value, 0.0)
        origin = {node: row.value for node, row in zip(system.states, self.states, strict=True)}
        taken = rodas_step(k, system.rates, origin, scope, step)
        start = [row.value for row in self.states]
        error = self.error(start, taken)
        accepted = error <= 1.0
        arrival = lands.select(edge, time + step)
        with k.when(self.room > 0):
            self.record(accepted & self.busy(), scope, start, taken, time, arrival)
        now = [accepted.select(new, old) for new, old in zip(taken.end, start, strict=True)]
        for row, value in zip(self.states, now, strict=True):
            row.set(value)

        # The error grows as the step's fourth power. One that is NaN shrinks the step most.
        growth = _SAFETY / error.intrinsic("sqrt").intrinsic("sqrt").intrinsic("sqrt")
        growth = growth.like(_MOST_SHRINKAGE).at_least(growth).at_most(self.growth_limit.value)
        self.growth_limit.set(accepted.select(_MOST_GROWTH, 1.0))
        wraps = accepted & (arrival >= period)
        self.step.set(wraps.select(_FIRST_STEP_MS, step * growth))
        self.time.set(wraps.select(0.0, accepted.select(arrival, time)))
        self.periods_left.set(self.periods_left.value - wraps.to(F64))
        self.tried.set(wraps.select(0.0, self.tried.value + 1.0))
        self.taken.set(self.taken.value + accepted.to(F64))

        failed = (self.tried.value > self.most_steps.value) | (
            ~accepted & (step < _SHORTEST_STEP_MS)
        )
        (level,) = k.evaluate(
            system.watched[:1], scope | dict(zip(system.states, now, strict=True))
        )
        return failed, level > self.stop_above, self.periods_left.value <= 0.0

    def error(self, start: list[Value], taken: RodasStep) -> Value:
        """The square of the error's 2-norm, in units of the tolerance. NaN if the step broke."""
        shares = [
            error / (abs(old).at_least(abs(new)) + self.floors[index])
            for index, (old, new, error) in enumerate(
                zip(start, taken.end, taken.error, strict=True)
            )
        ]
        return sum(share * share for share in shares) / (self.relative * self.relative)

    def record(
        self,
        wanted: Value,
        scope: dict[Node, Value],
        start: list[Value],
        taken: RodasStep,
        time: Value,
        arrival: Value,
    ) -> None:
        k, system = self.k, self.system
        used = graph.symbols_in(system.watched)
        points: list[list[Value]] = []
        for third in range(4):
            at = {
                node: taken.between(index, start[index], third / 3)
                for index, node in enumerate(system.states)
                if node in used
            }
            moment = arrival if third == 3 else time + (arrival - time) * (third / 3)
            points.append([moment, *k.evaluate(system.watched, scope | at)])
        rows = [[_Row(k) for _ in point] for point in points]
        for point, places in zip(points, rows, strict=True):
            for value, row in zip(point, places, strict=True):
                row.set(value)
        length = 3 * self.room + 1
        with k.each_lane(wanted & (self.taken.value < self.room.to(F64))) as lane:
            first = self.task[lane] * len(points[0]) * length + 3 * self.taken.lanes[lane].to(I64)
            for third, places in enumerate(rows):
                for channel, row in enumerate(places):
                    self.samples[first + channel * length + third] = row.lanes[lane]


@kernel
def _integrate(k: Builder, system: PulsedSystem) -> None:
    k.digits = _DIGITS
    k.reach = SAFE_REACH
    _Driver(k, system).write()
