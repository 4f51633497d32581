"""`run.verify()`."""

from typing import NamedTuple

import numpy as np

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
    nudged = solution.loading.nudged(1 + NUDGE)
    exact, moved = (Solution(loading, Auto(rtol)) for loading in (solution.loading, nudged))
    columns = slice(solution.plan.layout.kinds[0][1] or None)
    reference = exact.stored[:, columns]
    peak = max(np.abs(reference).max(initial=0), 1e6 * solution.loading.noise[0]) or 1
    return Verification(
        *(float(np.abs(s.stored[:, columns] - reference).max(initial=0) / peak) for s in (solution, moved))
    )
