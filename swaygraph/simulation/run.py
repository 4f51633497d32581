"""`Run`: the result of a simulation."""

import contextlib
import contextvars
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import swaygraph
from swaygraph.display import Shown
from swaygraph.errors import Error, caution, strict
from swaygraph.graphs.model import Model, SteadyLoads
from swaygraph.signals.waveform import Given, Waveform
from swaygraph.simulation import export
from swaygraph.simulation.ports import ByPort
from swaygraph.simulation.routes import Routes
from swaygraph.simulation.solution import Solution
from swaygraph.simulation.state import State
from swaygraph.solvers.methods import Solver
from swaygraph.solvers.trajectory import Statistics

if TYPE_CHECKING:
    import pandas

    from swaygraph.simulation.energy import Energy
    from swaygraph.simulation.verification import Verification

_MARGIN = 0.02  # of a training range, within which a run does not count as outside it
_drawing = contextvars.ContextVar("drawing", default=False)


def allowed_range(port: str, low: float, high: float) -> tuple[float, float]:
    """What a learned element's port may span, if it was trained from `low` to `high`. Rest is always allowed."""
    margin, rest = _MARGIN * (high - low or abs(high)), [0.0] * (port in ("d", "v"))
    return min([low, *rest]) - margin, max([high, *rest]) + margin


@contextlib.contextmanager
def for_drawing() -> Iterator[None]:
    """Within this, a port can be read even if the run has said that it is rough. A picture may still show it."""
    token = _drawing.set(True)
    try:
        yield
    finally:
        _drawing.reset(token)


class Run(Shown, ByPort):
    """`run.t` and `run["floor2.x"]` are arrays over the output times. A port is computed when it is asked for."""

    def __init__(self, routes: Routes, start: State | None = None) -> None:
        self._routes, self._plan = routes, routes.loading.plan
        self.start = start
        """The state that it went on from, if any."""
        self.extrapolated: dict[str, str] = {}
        """How each learned block left its training range, if it did."""
        self._plan.lowered.caution_loose()
        self.cautions: tuple[str, ...] = ()
        """What the solver has warned of."""
        self._heeded(routes.first)
        for name, bounds in self._plan.lowered.trained.items():
            self._check_range(name, bounds)

    def _heeded(self, solution: Solution) -> Solution:
        for message in solution.convergence.cautions if solution.convergence else ():
            if message not in self.cautions:
                self.cautions += (message,)
                caution(message)
        return solution

    @property
    def _solution(self) -> Solution:
        return self._heeded(self._routes.whole)

    @property
    def model(self) -> Model:
        """The model as it was when it ran."""
        return self._plan.lowered.model.under(SteadyLoads()).copy()

    @property
    def ground(self) -> Mapping[str, Waveform]:
        """The ground motion, by direction, as it was given."""
        return self._routes.loading.ground

    @property
    def forces(self) -> Mapping[str, Waveform]:
        return self._routes.loading.forces

    def acting(self, signal: Waveform) -> Waveform:
        """One of `ground` or `forces` as a function of `t`. It is later than as given, if it began with a `start`."""
        return Given(self._routes.loading.shifted(signal.pieces), signal.spacing)

    @property
    def solver(self) -> Solver:
        return self._routes.solver

    @property
    def statistics(self) -> Statistics:
        return self._routes.first.statistics

    @property
    def dt(self) -> float:
        return float(self._routes.loading.dt or 0)

    @property
    def duration(self) -> float:
        return self._routes.loading.duration

    @functools.cached_property
    def t(self) -> np.ndarray:
        return self._routes.first.timeline.outputs.copy()

    def _sketch(self, ports: Sequence[str]) -> Iterator[np.ndarray]:
        """Many displacements at once, from the cheapest solution. That is enough to draw them, or to rank them."""
        first = self._routes.first
        signals = np.array([*map(first.plan.lowered.signal, ports)], dtype=np.int64)
        for some in np.array_split(signals, 1 + len(ports) // 512):
            yield from first.table(some)

    def __repr__(self) -> str:
        ports = [port for port in self.ports if port.endswith(".x")]
        positions = {port: float(np.abs(values).max()) for port, values in zip(ports, self._sketch(ports))}
        largest = set(sorted(positions, key=positions.__getitem__)[-10:])
        lines = [f"Run of {self.t[-1] - self.t[0]:g} s at {len(self.t)} times, by {self.solver!r}"]
        lines += [f"  peak {port:<20} {self.peak(port):.4g}" for port in positions if port in largest]
        return "\n".join(lines + [f"  and {len(positions) - 10} smaller"] * (len(positions) > 10))

    def __reduce__(self) -> tuple[Any, ...]:
        """A run travels as the call that makes it, since its programs belong to one process."""
        return swaygraph.simulate, (
            self.model,
            self.ground,
            self.forces,
            self.duration,
            self.dt,
            self.solver,
            self.start,
        )

    def __getitem__(self, name: str) -> np.ndarray:
        """A port's values; for a vector port, one column for each entry."""
        solution = self._heeded(self._routes.to([name]))
        signals = solution.plan.signals(name)
        for signal in () if _drawing.get() else signals:
            solution.check_port(name, signal)
        values = np.ascontiguousarray(solution.table(signals).T) if len(signals) > 1 else solution.values(signals[0])
        if not math.isfinite(np.vdot(values, values)) and not np.isfinite(values).all():
            when = self.t[np.argwhere(~np.isfinite(values))[0, 0]]
            raise Error(f"{name} is NaN or infinite at t = {when:g} s. Check the laws and signals that feed it.")
        return values

    @strict
    def peak(self, name: str, at_samples: bool = False) -> float:
        """The largest magnitude of a port, between the output times too unless `at_samples`; in plan, its length."""
        if not isinstance(at_samples, bool | np.bool_):
            raise Error(f"peak takes one port at a time; at_samples is True or False, not {at_samples!r:.60}.")
        values, solution = self[name], self._routes.to([name])
        signals = solution.plan.signals(name)
        if (length := solution.plan.lowered.length(name)) is not None:
            signals, values = [length], np.hypot(*values.T)
        if at_samples:
            return float(np.abs(values).max())
        return max(solution.peaks_of(signals)) if len(signals) > 1 else solution.peak(signals[0], values)

    @functools.cached_property
    def final(self) -> State:
        """The state at the end, from which another run or a `Simulator` can go on."""
        loading, (snapshot, ending) = self._routes.loading, self._solution.closing
        return State(self._solution.plan, snapshot, ending, np.array([each(loading.end) for each in loading.sources]))

    @functools.cached_property
    def energy(self) -> "Energy":
        """The energy balance: input, kinetic, and what each element stores and dissipates."""
        from swaygraph.simulation.energy import Energy

        return Energy(self._solution)

    def verify(self) -> "Verification":
        """Estimate this run's error, and how much it depends on tiny changes of the input."""
        from swaygraph.simulation.verification import verify

        return verify(self._solution)

    @strict
    def to_pandas(self, ports: export.Selection = None) -> "pandas.DataFrame":
        """A column for each of `ports`, by default every block's outputs, indexed by time."""
        return export.to_pandas(self, ports)

    @strict
    def to_csv(self, path: Any, ports: export.Selection = None) -> None:
        """Write `t` and a column for each of `ports`, in SI units and with every digit."""
        export.to_csv(self, path, ports)

    @strict
    def to_mat(self, path: Any, ports: export.Selection = None) -> None:
        """Write `t` and a variable such as `floor2_x` for each of `ports`. The cell array `ports` pairs the names."""
        export.to_mat(self, path, ports)

    def _check_range(self, name: str, bounds: Mapping[str, np.ndarray]) -> None:
        for port, (low, high) in bounds.items():
            values, (least, greatest) = self[f"{name}.{port}"], allowed_range(port, low, high)
            if values.min() < least or values.max() > greatest:
                self.extrapolated[name] = (
                    f"{name} left its training range: {port} spans {values.min():.3g} to {values.max():.3g}, "
                    f"and it was trained on {low:.3g} to {high:.3g}. Its force there is an extrapolation."
                )
                caution(self.extrapolated[name])
                return
