"""A model on its way through slowly applied loads."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.circuit import DISSIPATED, THRESHOLD
from swaygraph.blocks.signal.sources import Constant
from swaygraph.errors import Error, caution, number
from swaygraph.graphs.model import Model, SteadyLoads, as_model
from swaygraph.graphs.rows import joined
from swaygraph.native.memory import padded
from swaygraph.signals.waveform import Waveform
from swaygraph.simulation.run import allowed_range
from swaygraph.simulation.simulator import Simulator
from swaygraph.simulation.state import State, loaded, snapshot_for
from swaygraph.simulation.statics.equations import StaticPlan, evaluated
from swaygraph.simulation.statics.newton import LEAST_FORCE, LEAST_LENGTH, Gauge, StepSolver
from swaygraph.simulation.statics.path import Blocked, Continuation
from swaygraph.solvers.driver.delays import POINTS
from swaygraph.solvers.snapshot import Snapshot

_ROUGH, _FINE, _RESTS = 1e-2, 2e-5, 30


def _level(value: Any, name: str) -> float:
    if isinstance(value, Waveform) and not isinstance(value, Constant):
        raise Error(f"{name} is a {type(value).__name__}, and a static load is a number. Use simulate for a signal.")
    return value.value if isinstance(value, Constant) else number(value, name)


def pattern_of(forces: Any, ground: Any) -> SteadyLoads:
    if forces is not None and not isinstance(forces, Mapping):
        raise Error(f"forces must map a mass's name to a number, as in forces={{'floor1': 1e3}}; got {forces!r:.60}.")
    tilts = ground if isinstance(ground, Mapping) else {} if ground is None else {"x": ground}
    return SteadyLoads(
        tuple((name, _level(value, f"forces[{name!r}]")) for name, value in (forces or {}).items()),
        tuple((axis, _level(value, f"ground[{axis!r}]")) for axis, value in tilts.items()),
    )


class SlowLoading:
    """`points` are the values along the path. The first is the balance that the model finds without the pattern."""

    def __init__(self, caller: str, model: Model, pattern: SteadyLoads, start: Any, control: str | None = None) -> None:
        self._caller, model = caller, loaded(as_model(model, caller), start)
        self.plan = plan = StaticPlan(model, pattern, control)
        self._newton, self.factor, self._start = StepSolver(plan), plan.count - 2, start
        self.by_factor, self._onset = (Gauge(np.array([plan.count - i]), np.ones(1)) for i in (2, 1))
        plan.lowered.caution_loose()
        if start is None and any(group.start.any() for group in plan.circuit.states if group.kind == "x"):
            start = Simulator(model, 1.0).state
        with np.errstate(all="ignore"):
            self.points = [self._released(self._values(start), virgin=start is None)]

    def _values(self, start: Any) -> np.ndarray:
        plan, circuit = self.plan, self.plan.circuit
        values = np.zeros(plan.size)
        values[plan.place[circuit.one]] = 1
        for group in circuit.states:
            values[plan.place[group.ids]] = group.start[:, 0]
        plan.begin_step(values)
        if start is not None:
            vars(plan)["start"] = values[:, None]
            plan.delays = ()
            values = snapshot_for(start, plan, "start").values[:, 0].copy()
        for group in circuit.states:
            if group.kind in ("v", THRESHOLD, DISSIPATED):
                values[plan.place[group.ids]] = 0
        if start is not None:
            values[plan.count - 2 : plan.count] = 0
            plan.begin_step(values)
            for signal in joined(
                [each[0] for each in circuit.balances] + [each[0] for each in circuit.changes]
            ).tolist():
                values[plan.place[signal]] = start[circuit.label(signal)]
            places, full = plan.standing()
            values[places] = full
        return evaluated(plan.in_order, values)

    def _released(self, values: np.ndarray, virgin: bool) -> np.ndarray:
        """After the model's own sources have come on, and whatever held the positions has let go."""
        plan, newton = self.plan, self._newton
        places, full = plan.standing()
        if not newton.residuals(values)[0].any() and not (virgin and full.any()):
            return values
        newton.free(plan.count - 1, pinned=True)
        if (held := newton.solve(values, self._onset, 0.0)) is None:
            raise Error(f"{self._caller}: the states and loops of this model find no rest. Use simulate.")
        plan.begin_step(held)
        newton.free(plan.count - 1)
        newton.holding = newton.residuals(held)[0][: plan.positions]
        newton.sources = (places, full) if virgin else newton.sources
        newton.free(plan.count - 1)
        try:
            values = self._path(held, plan.count - 1, self._onset, [1.0], 1.0)[-1]
        except Blocked as blocked:
            raise Error(
                f"{self._caller}: the structure finds no rest even without these loads{self.running(blocked)}. Check "
                "its constant sources, and the state that it starts from."
            ) from None
        newton.holding, newton.sources = 0 * newton.holding, (places[:0], full[:0])
        newton.free(self.factor)
        return values

    def push(self, control: Gauge, ends: Sequence[float], longest: float) -> None:
        """Go on to each of the control's `ends` in turn."""
        with np.errstate(all="ignore"):
            self.points += self._path(self.points[-1], self.factor, control, ends, longest)[1:]
            self.points[-1] = self._rested(self.points[-1], control, ends[-1])
        self._check_ranges()

    def _rested(self, values: np.ndarray, control: Gauge, end: float) -> np.ndarray:
        """After further steps with the control held, in which dashpots shed the last of their force."""
        plan = self.plan
        for _ in range(_RESTS):
            if (later := self._newton.solve(values, control, end)) is None:
                break
            moved, values = np.abs(later - values)[: plan.lengths], plan.settled(later)
            if moved.max(initial=0) <= 1e-9 * np.abs(values[: plan.lengths]).max(initial=LEAST_LENGTH):
                return values
        else:
            name = plan.circuit.label(plan.signals_at[moved.argmax()])
            raise Error(f"{self._caller}: {name} creeps on under these loads. A dashpot holds none; add a spring.")
        return values

    def _path(
        self, start: np.ndarray, factor: int, control: Gauge, ends: Sequence[float], longest: float
    ) -> list[np.ndarray]:
        """A rough pass gives the fine one the sizes that its errors are measured against."""
        sizes = np.array([LEAST_LENGTH, LEAST_FORCE, LEAST_FORCE / self.plan.largest_load or 1])
        linear = not len(self.plan.laws.results)
        if control.places.tolist() == [factor]:
            sizes[2] = max(map(abs, ends))
        for tolerance in (_FINE,) if linear else (_ROUGH, _FINE):
            path, points = Continuation(self._newton, start, factor, sizes, tolerance), [start]
            try:
                for end in ends:
                    points += path.follow(control, end, longest if tolerance == _FINE else max(longest, 0.25))
            except Blocked:
                if tolerance == _FINE:
                    raise
            sizes, self._halts = path.sizes, path.halts
        return points

    def running(self, blocked: Blocked) -> str:
        """For a message: the element that gives way."""
        if blocked.running is None:
            return ""
        return f", and {self.plan.circuit.owner(self.plan.signals_at[self.plan.befores[blocked.running]])[0]} gives way"

    def check_stability(self) -> None:
        """A stable structure has gone the way of its loads, and yields to more in the shape of its displacement."""
        plan, newton, values = self.plan, self._newton, self.points[-1]
        peaks = [(halt, then) for halt, then in self._halts if halt.reached > 1e-6]
        for halt, then in peaks:
            if plan.loads() @ (values - then)[: plan.positions] < -1e-6 * abs(plan.loads() @ then[: plan.positions]):
                raise halt
        shape, load = values[: plan.positions], np.zeros(plan.count)
        load[: plan.positions] = -shape
        if np.abs(shape).max(initial=0) > 1e-3 * LEAST_LENGTH:
            moved, inertia = newton.divide(load, self.by_factor, newton.residuals(values)[2]), plan.mass() @ shape
            if moved is not None and moved[: plan.positions] @ inertia < -1e-12 * (shape @ inertia):
                if peaks:
                    raise peaks[0][0]  # what came after the peak was a fall
                name = plan.circuit.label(plan.signals_at[np.abs(shape * inertia).argmax()])
                raise Error(
                    f"{self._caller}: the balance is unstable, since {name} has a negative stiffness there. Stiffen "
                    "the structure or, if it has another position of rest, start there with x0."
                )

    def port(self, signal: int) -> np.ndarray:
        """A signal at each point."""
        return np.zeros(len(self.points)) + self.plan.system.value(signal, self)

    def __getitem__(self, basic: int) -> np.ndarray:
        place = self.plan.place[basic]
        return np.array([values[place] for values in self.points])

    def _check_ranges(self) -> None:
        for name, bounds in self.plan.lowered.trained.items():
            d, (low, high) = self.port(self.plan.signal(f"{name}.d")), bounds["d"]
            if d.min() < allowed_range("d", low, high)[0] or d.max() > allowed_range("d", low, high)[1]:
                caution(
                    f"{name} left its training range: d spans {d.min():.3g} to {d.max():.3g}, and it was trained on "
                    f"{low:.3g} to {high:.3g}. Its force there is an extrapolation."
                )

    def state(self) -> State:
        """At the last point, with the loads that act there."""
        plan, values, delays = self.plan, self.points[-1], self.plan.circuit.delays
        time, slots = 0.0 if self._start is None else self._start.t, None
        if delays:
            passing, longest = values[plan.place[joined([e.ids for e in delays])]], max(e.seconds.max() for e in delays)
            passing = np.pad(passing, (0, padded(len(passing)) - len(passing)))
            slots = np.concatenate([[time - longest, longest], np.tile(passing, POINTS)])[None]
        state = State(plan, Snapshot(values[:, None], time, {}, slots), values, np.zeros(0))
        pulls = abs(plan.rows(plan.accelerations)[:, self.factor :]) @ np.abs(values[self.factor :])
        loads = plan.lowered.model.steady.plus(plan.pattern, float(values[self.factor]))
        state._steady = loads._replace(pull=float(pulls.max(initial=1.0)))
        return state
