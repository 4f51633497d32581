"""`run.verify()`."""

import contextlib
from typing import NamedTuple

import numpy as np

from swaygraph.blocks.structure.basis import TooLarge
from swaygraph.simulation.reduction import moved
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.accuracy.convergence import NUDGE
from swaygraph.solvers.methods import Auto


class Verification(NamedTuple):
    """Both are the largest change in any displacement, as a share of the largest displacement."""

    error: float
    """From a far more accurate solution."""
    sensitivity: float
    """Between two such solutions whose inputs differ by 1e-9."""

    @property
    def chaotic(self) -> bool:
        return self.sensitivity > 1e3 * NUDGE

    def __str__(self) -> str:
        verdict = ", so the response is chaotic" if self.chaotic else ""
        return f"error {self.error:.1e} of the peak; a 1e-9 change of input moves it by {self.sensitivity:.1e}{verdict}"


def verify(solution: Solution) -> Verification:
    rtol = min(1e-7, max(getattr(solution.solver, "rtol", 1) / 100, 1e-9))
    loading, reduced = solution.loading, solution.plan.circuit.reduced
    if reduced:
        with contextlib.suppress(TooLarge):
            loading = moved(loading, solution.plan.circuit.reduction.level + 1)  # type: ignore[union-attr]
    exact, nudged = (
        Solution(each, Auto(rtol), lengths_only=bool(reduced)) for each in (loading, loading.nudged(1 + NUDGE))
    )

    def positions(each: Solution) -> np.ndarray:
        monitors = each.plan.length_monitors if reduced else None
        if monitors:
            return each.table(monitors.readout.signals[: monitors.table[0, 1]])
        return each.stored[:, : solution.plan.layout.kinds[0][1] or None]

    reference = positions(exact)
    peak = max(np.abs(reference).max(initial=0), 1e6 * solution.loading.noise[0]) or 1
    return Verification(*(float(np.abs(positions(s) - reference).max(initial=0) / peak) for s in (solution, nudged)))
