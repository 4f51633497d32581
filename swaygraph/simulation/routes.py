"""Which solution a port is read from.

Nearly every run has one solution. A model with many sliders or power-law dashpots has up to three, each found when it
is first needed, since their costs differ a hundredfold. Equal steps with implicit impulses give the displacements
quickly. Far more of them give the forces of dashpots, which swing within microseconds at each reversal. What is left,
such as the force of a slider, takes error control with every event located.

A model with a large structure has one for each basis; see `reduction.py`.
"""

import functools
from collections.abc import Sequence

import numpy as np

from swaygraph.simulation.reduction import Ladder, kind_of, moved, with_impulses
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.diagnosis import Stalled, Unconverged
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Auto, GivenUp, Solver
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.rounding import doubt

_MANY, _MANY_FOR_FORCES = 4, 6
"""With fewer sliders and dashpots than these, error control is about as quick."""


class Routes:
    def __init__(self, loading: Loading, solver: Solver) -> None:
        self.loading, self.solver, circuit = loading, solver, loading.plan.circuit
        count = _count([*circuit.sliders, *circuit.dashpots]) if circuit.sliders or circuit.dashpots else 0
        self._reduced, self._many_forces = bool(circuit.reduced), count >= _MANY_FOR_FORCES and not circuit.sliders
        self._lengths = self._by_impulses(lengths_only=True) if count >= _MANY and not self._reduced else None
        self._whole: Solution | None = None
        self._ladders: dict[bool, list[Ladder]] = {}
        """Those that have not failed, in the order to try them: for the displacements alone, and for every port."""
        if self._reduced:  # modal steps let a stuck slider creep, so even a single one is quicker by impulses
            for only, many in ((True, count >= _MANY or circuit.sliders), (False, self._many_forces)):
                kinds = (True, False) if many and _allows_impulses(loading, solver) else (False,)
                self._ladders[only] = [Ladder(loading, solver, only, impulsive) for impulsive in kinds]

    @property
    def first(self) -> Solution:
        """The cheapest solution."""
        if self._reduced:
            return self._by_basis(()) or self._by_matrices.first
        return self._lengths or self.whole

    def controlled(self, solution: Solution) -> Loading:
        """The loading on which error control comes closest to a solution."""
        if not solution.plan.circuit.reduced:
            return self._by_matrices.loading if self._reduced else self.loading
        return self.loading if solution.plan.circuit.impulsive else solution.loading

    def _by_basis(self, ports: Sequence[str] | None) -> Solution | None:
        ladders = self._ladders[ports is not None and all(kind_of(port) in ("x", "d") for port in ports)]
        for port in ports or ():
            self.loading.plan.signals(port)
        for ladder in list(ladders):
            try:
                return ladder.to(ports)
            except (GivenUp, Stalled, Unconverged):
                ladders.remove(ladder)
        return None

    @functools.cached_property
    def _by_matrices(self) -> "Routes":
        """For what no basis gives."""
        return Routes(moved(self.loading, None), self.solver)

    def _checked(self) -> Solution:
        solution = Solution(self.loading, self.solver)
        solution.check_rounding()
        return solution

    def _by_impulses(self, lengths_only: bool) -> Solution | None:
        plan = self.loading.plan
        if not _allows_impulses(self.loading, self.solver):
            return None
        if "impulsive" not in plan.derived:
            plan.derived["impulsive"] = Plan(plan.lowered.model, plan.forced, impulsive=True)
        try:
            return Solution(
                with_impulses(self.loading, plan.derived["impulsive"]), self.solver, lengths_only=lengths_only
            )
        except GivenUp:
            return None

    @property
    def whole(self) -> Solution:
        """The solution that has every port."""
        if self._reduced:
            return self._by_basis(None) or self._by_matrices.whole
        if self._whole is None:
            circuit = self.loading.plan.circuit
            possible = bool(circuit.dashpots and not circuit.sliders)
            first = self._many_forces and self._lengths is not None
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
        if self._reduced:
            return self._by_basis(ports) or self._by_matrices.to(ports)
        return self.quickly(ports) or self.whole


def _count(groups: Sequence[tuple[np.ndarray, ...]]) -> int:
    return sum(len(group[0]) for group in groups)


def _allows_impulses(loading: Loading, solver: Solver) -> bool:
    plan, resumed = loading.plan, loading.snapshot.origins is not None or loading.snapshot.source is not None
    if plan.ticks or plan.delays or plan.circuit.joints or resumed or not isinstance(solver, Auto):
        return False
    return doubt(*plan.stiffest[0], loading.loaded) < solver.rtol


def _is_length(plan: Plan, impulsive: Plan, port: str) -> bool:
    """Whether a port is a mass's x or an element's d."""
    plan.signals(port)
    if kind_of(port) not in ("x", "d"):
        return False
    rows = impulsive.layout.placed(np.array(impulsive.signals(port)))
    return bool((rows.columns < impulsive.layout.paired).all())
