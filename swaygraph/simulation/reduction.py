"""Runs of a model whose large structures are reduced to a basis, and the check of that basis.

The run is solved in one basis, and its last pass is repeated in the next smaller one. A port is read from the first
basis in which it agrees with the one before. So displacements, which converge soonest, do not pay for accelerations.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from swaygraph.blocks.circuit import Ids, Reduction
from swaygraph.blocks.structure.basis import MOST_NUMBERS, MOST_VECTORS, TooLarge, Unsuitable
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.graphs.rows import joined
from swaygraph.simulation.preload import beginning
from swaygraph.simulation.solution import Solution
from swaygraph.simulation.state import State, motions
from swaygraph.solvers.accuracy.refinement import ROUGH_PASS
from swaygraph.solvers.diagnosis import Unresolved
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Auto, GivenUp, OnePass, Solver
from swaygraph.solvers.plan import Plan, plan_for
from swaygraph.solvers.rounding import doubt
from swaygraph.solvers.snapshot import Snapshot
from swaygraph.solvers.trajectory import Trajectory

_ORDER = 1.5  # the error is taken to fall no faster than this power of the basis's size
_FLOOR = 1e-6  # of the largest signal of a kind, as in the comparison of passes
_AT_ONCE = 512  # signals
_MOST_UNREDUCED = 20_000  # coordinates; a run through the matrices of a larger mesh would take many hours


def quickest_plan(
    model: Model, forced: tuple[str, ...] = (), solver: Solver | None = None, start: State | None = None
) -> Plan:
    """The plan that a run begins with: a reduced one, where the default solver meets a large structure."""
    if solver is not None and not isinstance(solver, Auto) and solver is not ROUGH_PASS:
        return plan_for(model, forced)
    if (key := (quickest_plan, forced)) not in model.plans:
        blocks = model.flat().blocks.items()
        model.plans[key] = {name: each for name, each in blocks if isinstance(each, Structure) and each.is_large}
    if large := model.plans[key]:
        starts = motions(start, large) if isinstance(start, State) else {}
        try:
            plan = plan_for(model, forced, reduction=Reduction(1, tuple((k, v.tobytes()) for k, v in starts.items())))
            if doubt(*plan.stiffest[0], 100.0) < 1e-6:
                return plan
        except Unsuitable as reason:
            name = max(large, key=lambda name: len(large[name].names))
            if isinstance(reason, TooLarge) and (size := len(large[name].names)) > _MOST_UNREDUCED:
                raise Error(
                    f"{name!r} has {size:,} coordinates and so many devices and loads that its basis would pass "
                    f"{MOST_VECTORS:,} shapes or {8e-9 * MOST_NUMBERS:g} GB. Use a coarser mesh or rigid diaphragms, "
                    "put linear devices into its matrices, or apply loads that vary together at one Point.",
                    block=name,
                ) from None
            model.plans[key] = {}
    return plan_for(model, forced)


def moved(loading: Loading, level: int | None, impulsive: bool = False) -> Loading:
    """The same loading, in the basis of another level or, with None, on the structures' own matrices."""
    plan, source = loading.plan, loading.snapshot.source
    assert plan.circuit.reduction
    reduction = None if level is None else Reduction(level, plan.circuit.reduction.starts, impulsive)
    other = plan_for(plan.lowered.model, tuple(plan.forced), reduction=reduction)
    if impulsive:
        return with_impulses(loading, other)
    return loading.on(other, beginning(other) if source is None else source(other))


def with_impulses(loading: Loading, plan: Plan) -> Loading:
    """The same loading from its beginning, on a plan that is `impulsive`."""
    if not plan.coupling:
        raise GivenUp
    return loading.on(plan, Snapshot(plan.coupling.start(beginning(plan).values)))


def kind_of(port: str) -> str:
    """Such as "x" or "force"."""
    return port.rpartition(".")[2].partition("[")[0]


class Ladder:
    """The solutions of one run in ever larger bases, each found when it is first needed.

    With `lengths_only`, their steps suit the displacements alone.
    """

    def __init__(self, loading: Loading, solver: Solver, lengths_only: bool, impulsive: bool = False) -> None:
        self._loading, self._solver, self._lengths_only, self._impulsive = loading, solver, lengths_only, impulsive
        self._rungs: dict[int, _Rung] = {}

    def to(self, ports: Sequence[str] | None) -> Solution:
        """The first solution in which these ports are right. None stands for the devices and the motion as a whole."""
        level = 1
        while worst := self._rung(level).unsettled(ports):
            try:
                self._rung(level := level + 1)
            except TooLarge:
                raise Unresolved(
                    f"{worst} has not settled in the largest basis that the structure can be given. Use a larger "
                    "Auto(rtol=...) or a coarser mesh; or take it from the whole matrices, with ESDIRK()."
                ) from None
        return self._rung(level).solution

    def _rung(self, level: int) -> "_Rung":
        if level not in self._rungs:
            given, below = level == 1 and not self._impulsive, self._rungs.get(level - 1)
            loading = self._loading if given else moved(self._loading, level, self._impulsive)
            solution = Solution(loading, self._solver, lengths_only=self._lengths_only)
            self._rungs[level] = _Rung(solution, level, below.solution if below else None)
        return self._rungs[level]


class _Rung:
    def __init__(self, solution: Solution, level: int, below: Solution | None) -> None:
        self.solution, self._level, self._below = solution, level, below
        self._verdicts: dict[str | None, str | None] = {}

    @functools.cached_property
    def _coarser(self) -> Trajectory:
        """By the same steps, whose errors then cancel."""
        own = self.solution
        if self._below and self._below.kept == own.kept:
            return self._below
        loading = moved(own.loading, self._level - 1, own.plan.circuit.impulsive)
        scale = np.zeros(loading.plan.layout.moving)
        for (first, count), (start, size) in zip(loading.plan.layout.kinds, own.plan.layout.kinds):
            scale[first : first + count] = own.scale[start : start + size].min(initial=np.inf)
        return Trajectory(loading, OnePass(own.kept), scale=scale)

    @functools.cached_property
    def _allowed(self) -> float:
        """The distance from the coarser basis that leaves this one within `rtol`."""
        pairs = zip(self.solution.plan.circuit.reduced, self._coarser.plan.circuit.reduced)
        growth = min(len(own.q) / len(other.q) for own, other in pairs if not own.basis.exact)
        return self.solution.solver.rtol * min(max(growth, 1.1) ** _ORDER - 1, 1.0)  # type: ignore[attr-defined]

    def unsettled(self, ports: Sequence[str] | None) -> str | None:
        """One of the ports that still changes with the basis, if any does."""
        solution = self.solution
        exact = all(each.basis.exact for each in solution.plan.circuit.reduced)
        if exact or solution.chaotic or not isinstance(solution.solver, Auto):
            return None
        for port in [None] if ports is None else ports:
            if port not in self._verdicts:
                self._verdicts[port] = self._whole() if port is None else self._port(port)
            if self._verdicts[port]:
                return self._verdicts[port]
        return None

    def _port(self, port: str) -> str | None:
        return None if self._agree(lambda plan: np.array(plan.signals(port)), kind_of(port)) else port

    def _whole(self) -> str | None:
        """Each device's d and force, and the structures' positions and velocities beside the largest of them."""
        for kind in ("d", "force"):
            if not self._agree(functools.partial(Plan.element_ports, port=kind), kind):
                return f"The {kind} of some element"
        for kind in "xv":
            if not self._agree(functools.partial(_watched, port=kind), kind, together=True):
                return f"The {kind} of some coordinate"
        return None

    def _agree(self, signals: Callable[[Plan], Ids], kind: str, together: bool = False) -> bool:
        own, other = signals(self.solution.plan), signals(self._coarser.plan)
        peaks, gaps = np.zeros((2, len(own)))
        for first in range(0, len(own), _AT_ONCE):
            some = slice(first, first + _AT_ONCE)
            values = self.solution.table(own[some])
            peaks[some] = np.abs(values).max(axis=1)
            gaps[some] = np.abs(values - self._coarser.table(other[some])).max(axis=1)
        allowed = self._allowed * (1 if kind == "x" else 10)
        floor = peaks.max(initial=0) * (1 if together else _FLOOR)
        if (gaps <= allowed * np.maximum(peaks, floor)).all():
            return True
        return bool((gaps <= allowed * np.maximum(peaks, max(floor, _FLOOR * self._largest(kind)))).all())

    def _largest(self, kind: str) -> float:
        """The peak among the watched signals in the same unit."""
        plan = self.solution.plan
        if kind == "force":
            alike = plan.element_ports(kind)
        elif port := {"x": "x", "d": "x", "v": "v", "a": "a", "a_abs": "a"}.get(kind):
            alike = _watched(plan, port)
        else:
            return 0.0
        return float(np.abs(self.solution.table(alike)).max(initial=0))


def _watched(plan: Plan, port: str) -> Ids:
    return joined([each.ports[port][each.watched] for each in plan.circuit.reduced])
