"""Which solution a port is read from.

Nearly every run has one solution. A model with many sliders or power-law dashpots has up to three, each found when it
is first needed, since their costs differ a hundredfold. Equal steps with implicit impulses give the displacements
quickly. Far more of them give the forces of dashpots, which swing within microseconds at each reversal. What is left,
such as the force of a slider, takes error control with every event located.

A model with a large structure has one for each basis; see `reduction.py`.
"""

from collections.abc import Sequence

import numpy as np

from swaygraph.simulation.preload import beginning
from swaygraph.simulation.reduction import Ladder, kind_of, moved
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.diagnosis import Stalled, Unconverged
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Auto, GivenUp, Solver
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.rounding import doubt
from swaygraph.solvers.snapshot import Snapshot

_MANY, _MANY_FOR_FORCES = 4, 6
"""With fewer sliders and dashpots than these, error control is about as quick."""


class Routes:
    def __init__(self, loading: Loading, solver: Solver) -> None:
        self.loading, self.solver = loading, solver
        circuit = loading.plan.circuit
        many = (circuit.sliders or circuit.dashpots) and _count([*circuit.sliders, *circuit.dashpots]) >= _MANY
        self._lengths = self._by_impulses(lengths_only=True) if many else None
        self._whole: Solution | None = None
        self._ladders = {only: Ladder(loading, solver, only) for only in (True, False)} if circuit.reduced else {}
        """For the displacements alone, and for every port."""

    @property
    def first(self) -> Solution:
        """The cheapest solution."""
        return self._by_basis(()) or self._lengths or self._unreduced()

    def _by_basis(self, ports: Sequence[str] | None) -> Solution | None:
        if not self._ladders:
            return None
        lengths_only = ports is not None and all(kind_of(port) in ("x", "d") for port in ports)
        try:
            return self._ladders[lengths_only].to(ports) if lengths_only in self._ladders else None
        except (GivenUp, Stalled, Unconverged):
            self._ladders = {} if lengths_only else {True: self._ladders[True]}
            return None

    def _checked(self) -> Solution:
        solution = Solution(
            moved(self.loading, None) if self.loading.plan.circuit.reduced else self.loading, self.solver
        )
        solution.check_rounding()
        return solution

    def _by_impulses(self, lengths_only: bool) -> Solution | None:
        plan = _impulsive_plan(self.loading, self.solver.rtol) if isinstance(self.solver, Auto) else None
        if not (plan and plan.coupling):
            return None
        loading = self.loading.on(plan, Snapshot(plan.coupling.start(beginning(plan).values)))
        try:
            return Solution(loading, self.solver, lengths_only=lengths_only)
        except GivenUp:
            return None

    @property
    def whole(self) -> Solution:
        """The solution that has every port."""
        return self._by_basis(None) or self._unreduced()

    def _unreduced(self) -> Solution:
        if self._whole is None:
            circuit = self.loading.plan.circuit
            possible = bool(circuit.dashpots and not circuit.sliders)
            first = possible and self._lengths is not None and _count(circuit.dashpots) >= _MANY_FOR_FORCES
            try:
                self._whole = (self._by_impulses(lengths_only=False) if first else None) or self._checked()
            except Stalled:  # as on a dashpot that is all but locked
                self._whole = self._by_impulses(lengths_only=False) if possible and not first else None
                if self._whole is None:
                    raise
        return self._whole

    def quickly(self, ports: Sequence[str]) -> Solution | None:
        """The solution for the displacements alone, if there is one and these ports are such."""
        quick = self._lengths
        return quick if quick and all(_is_length(self.loading.plan, quick.plan, port) for port in ports) else None

    def to(self, ports: Sequence[str]) -> Solution:
        """The cheapest solution that has these ports."""
        return self._by_basis(ports) or self.quickly(ports) or self._unreduced()


def _count(groups: Sequence[tuple[np.ndarray, ...]]) -> int:
    return sum(len(group[0]) for group in groups)


def _impulsive_plan(loading: Loading, rtol: float) -> Plan | None:
    plan = loading.plan
    if plan.ticks or plan.delays or plan.circuit.joints or loading.snapshot.origins is not None:
        return None
    if doubt(*plan.stiffest[0], loading.loaded) >= rtol:
        return None
    if "impulsive" not in plan.derived:
        other = Plan(plan.lowered.model, plan.forced, impulsive=True)
        plan.derived["impulsive"] = other if other.coupling else None
    return plan.derived["impulsive"]


def _is_length(plan: Plan, impulsive: Plan, port: str) -> bool:
    """Whether a port is a mass's x or an element's d."""
    plan.signals(port)
    if kind_of(port) not in ("x", "d"):
        return False
    rows = impulsive.layout.placed(np.array(impulsive.signals(port)))
    return bool((rows.columns < impulsive.layout.paired).all())
