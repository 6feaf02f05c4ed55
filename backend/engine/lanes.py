"""An adaptive stiff integrator with one task in each vector lane.

Each lane has its own time and step, lands exactly on pulse edges, and takes the next task when
its own ends. Lanes share instructions but no numbers, so no task can affect another.
"""

import numpy as np

from backend.engine import graph
from backend.engine.builder import Builder
from backend.engine.elementary import SAFE_REACH
from backend.engine.graph import Node
from backend.engine.kernels import Kernel, kernel
from backend.engine.pulses import Outcome, PulsedSystem, Tolerance, Train
from backend.engine.rodas import RodasStep, rodas_step
from backend.engine.stepping import StepControl
from backend.engine.tabulation import REACH_MV, TabulatedRates
from backend.engine.values import F64, I64, Value
from backend.records import Array

_SHORTEST_STEP_MS = 1e-10
_DIGITS = 9  # of exp and log: ample beside a step's own error, and quicker than all 15
_USUAL_STEPS = 512  # in a recording at a tolerance of 1e-5; one that needs more is run again


class LaneIntegrator:
    """`alone` is for one task at a time: it compiles a single lane, whose steps are quicker."""

    def __init__(self, system: PulsedSystem, alone: bool = False) -> None:
        self._system, self._alone = system, alone
        self._kernel = _integrate(system, alone, in_full=False)

    def run(self, states: Array, inputs: Array, train: Train, tolerance: Tolerance) -> Outcome:
        """A task whose voltage leaves the table of rates is run again without the table."""
        outcome, last_mV = self._run(self._kernel, states, inputs, train, tolerance)
        rows = np.flatnonzero(np.isnan(outcome.states[:, 0]) & (np.abs(last_mV) > REACH_MV - 1))
        if len(rows) == 0:
            return outcome
        in_full = _integrate(self._system, self._alone, in_full=True)
        retried, _ = self._run(in_full, states[rows], inputs[rows], train[rows], tolerance)
        return outcome.mended(rows, retried)

    def _run(
        self,
        integrate: Kernel,
        states: Array,
        inputs: Array,
        train: Train,
        tolerance: Tolerance,
        room: int = 0,
    ) -> tuple[Outcome, Array]:
        """Also gives the voltage at which each task ended or gave up."""
        system, tasks = self._system, len(states)
        room = room or int(_USUAL_STEPS * max(1, 1e-5 / tolerance.relative) ** 0.25)
        settings = np.empty((tasks, 3))
        settings[:, 0], settings[:, 1] = train.amplitude, train.period_ms
        settings[:, 2] = train.most_steps(settings[:, 1])
        ends, reports = np.empty(states.shape), np.empty((tasks, 3))
        samples = np.empty((tasks, 1 + len(system.watched), 3 * room + 1) if train.record else 0)
        integrate(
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
        last_mV = ends[:, system.states.index(system.voltage)].copy()
        ends[failed] = np.nan
        if not train.record:
            return Outcome(ends, stopped, None), last_mV
        steps[failed], samples[failed, :, 0] = 0, np.nan
        if steps.max(initial=0) > room:
            return self._run(integrate, states, inputs, train, tolerance, steps.max())
        return Outcome(ends, stopped, _padded(samples, steps)), last_mV


def _padded(samples: Array, steps: Array) -> Array:
    """Cut to the longest task. A shorter one repeats its last sample."""
    samples = samples[:, :, : 3 * steps.max(initial=1) + 1].copy()
    for task, last in zip(samples, (3 * steps).tolist(), strict=True):
        task[:, last + 1 :] = task[:, last, None]
    return samples


class _Driver:
    """Writes the kernel. Its methods are the parts of the main loop."""

    def __init__(self, k: Builder, system: PulsedSystem, lanes: int, in_full: bool) -> None:
        self.k, self.system, self.lanes = k, system, lanes
        self.tasks, self.periods = k.scalar("tasks"), k.scalar("periods")
        self.room = k.scalar("room")
        self.pulse_ms, self.stop_above, self.relative = (
            k.scalar(name, F64) for name in ("pulse_ms", "stop_above", "relative")
        )
        self.starts, self.given, self.settings, self.floors = map(
            k.array, ("starts", "inputs", "settings", "floors")
        )
        self.ends, self.reports, self.samples = map(k.array, ("ends", "reports", "samples"))

        self.rates = TabulatedRates(k, system.rates, system.voltage, in_full)
        self.next_task = k.variable(0)
        self.task = k.row(lanes, I64)
        self.states = [k.row(lanes) for _ in system.states]
        self.inputs = [k.row(lanes) for _ in system.inputs]
        self.amplitude, self.period, self.most_steps = k.row(lanes), k.row(lanes), k.row(lanes)
        self.time, self.periods_left, self.tried, self.taken = (k.row(lanes) for _ in range(4))
        self.control = StepControl(k, lanes)

    def write(self) -> None:
        k = self.k
        with k.when(self.tasks > 0):
            with k.loop(0, self.lanes) as lane:
                self.refill(lane)
            with k.while_(lambda: self.busy().any()):
                failed, stopped, finished = self.advance()
                with k.each_lane(self.busy() & (failed | stopped | finished)) as lane:
                    self.report(lane, failed, stopped)
                    self.refill(lane)

    def busy(self) -> Value:
        return self.task.value < self.tasks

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
                row[lane] = table[source * len(rows) + column]
        for row in (self.time, self.tried, self.taken):
            row[lane] = 0.0
        self.control.start(lane)
        self.periods_left[lane] = self.periods

    def report(self, lane: Value, failed: Value, stopped: Value) -> None:
        task = self.task[lane]
        for column, row in enumerate(self.states):
            self.ends[task * len(self.states) + column] = row[lane]
        for column, value in enumerate((failed, stopped, self.taken.value)):
            self.reports[task * 3 + column] = value.to(F64).lane(lane)

    def advance(self) -> tuple[Value, Value, Value]:
        """Try a step in each lane. Tells which tasks failed, were stopped, or are finished."""
        k, system = self.k, self.system
        time, period, wish = self.time.value, self.period.value, self.control.wish.value
        pulsing = time < self.pulse_ms
        edge = pulsing.select(period.at_most(self.pulse_ms), period)
        lands = time + 1.05 * wish >= edge
        step = lands.select(edge - time, wish)

        scope = {node: row.value for node, row in zip(system.inputs, self.inputs, strict=True)}
        scope[system.pulse] = pulsing.select(self.amplitude.value, 0.0)
        start = [row.value for row in self.states]
        taken = rodas_step(k, self.rates, dict(zip(system.states, start, strict=True)), scope, step)
        error = self.squared_error(start, taken)
        accepted = error <= 1.0
        arrival = lands.select(edge, time + step)
        with k.when(self.room > 0):
            self.record(accepted & self.busy(), scope, start, taken, time, arrival)
        now = [accepted.select(new, old) for new, old in zip(taken.end, start, strict=True)]
        for row, value in zip(self.states, now, strict=True):
            row.set(value)

        wraps = accepted & (arrival >= period)
        self.control.update(step, error, accepted, wraps)
        self.move_clocks(accepted, arrival, wraps)

        stuck = ~accepted & (step < _SHORTEST_STEP_MS)
        failed = stuck | (self.tried.value > self.most_steps.value)
        voltage = now[system.states.index(system.voltage)]
        return failed, voltage > self.stop_above, self.periods_left.value <= 0.0

    def move_clocks(self, accepted: Value, arrival: Value, wraps: Value) -> None:
        """Time and tries count from the start of a period; steps taken, from that of the task."""
        self.time.set(wraps.select(0.0, accepted.select(arrival, self.time.value)))
        self.tried.set(wraps.select(0.0, self.tried.value + 1.0))
        self.taken.set(self.taken.value + accepted.to(F64))
        self.periods_left.set(self.periods_left.value - wraps.to(F64))

    def squared_error(self, start: list[Value], taken: RodasStep) -> Value:
        """Of the 2-norm, in units of the tolerance. NaN if the step broke."""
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
        """Store the time and the watched values at the step's ends and thirds."""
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
            points.append([moment, *k.evaluate(system.watched, scope | at, self.lanes)])
        rows = [[k.row(self.lanes) for _ in point] for point in points]
        for point, places in zip(points, rows, strict=True):
            for value, row in zip(point, places, strict=True):
                row.set(value)
        length = 3 * self.room + 1
        with k.each_lane(wanted & (self.taken.value < self.room.to(F64))) as lane:
            first = self.task[lane] * len(points[0]) * length + 3 * self.taken[lane].to(I64)
            for third, places in enumerate(rows):
                for channel, row in enumerate(places):
                    self.samples[first + channel * length + third] = row[lane]


@kernel
def _integrate(k: Builder, system: PulsedSystem, alone: bool, in_full: bool) -> None:
    k.digits = _DIGITS
    k.reach = SAFE_REACH
    _Driver(k, system, 1 if alone else k.best_lanes, in_full).write()
