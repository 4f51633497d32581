"""A trajectory that refuses what it cannot vouch for, and that knows its peaks."""

import copy
import functools
from collections.abc import Sequence

import numpy as np

from swaygraph.errors import Error
from swaygraph.simulation.peaks import Peaks
from swaygraph.solvers.accuracy.joints import check_joints
from swaygraph.solvers.diagnosis import Unresolved
from swaygraph.solvers.interrupts import Stopped
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Auto, OnePass, Solver
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.rounding import MAGNIFIED, doubt, misround, too_stiff
from swaygraph.solvers.trajectory import Trajectory


class Solution(Trajectory):
    def __init__(
        self,
        loading: Loading,
        solver: Solver,
        multistep: bool = True,
        scale: np.ndarray | None = None,
        lengths_only: bool = False,
    ) -> None:
        super().__init__(loading, solver, multistep, scale, lengths_only)
        self._peaks = Peaks()
        if self.plan.circuit.joints:
            check_joints(self.plan, self.values, self.peak, isinstance(solver, Auto))

    def peak(self, signal: int, values: np.ndarray | None = None) -> float:
        """A signal's largest magnitude, between the output times too. `values` are its own, if they are at hand."""
        return self._peaks.find(self, signal, values)

    def peaks_of(self, signals: Sequence[int]) -> list[float]:
        self._peaks.expect(self, signals)
        return [*map(self.peak, signals)]

    def check_port(self, port: str, signal: int) -> None:
        """Refuse a port on which the two finest passes do not agree, or that this method leaves unset."""
        if signal in self.plan.hints and self.kept.multistep:
            raise Error(f"{port} only guides error control, and this run needed none. Use solver=RK43() to read it.")
        if self.convergence is None or not isinstance(self.solver, Auto):
            return
        if self.convergence.chatters and (jumping := self.plan.jumping(signal)):
            raise Unresolved(
                f"{port} is not known, since the law of {jumping!r} jumps back and forth at every step, as sgn(v) does "
                "at rest. Use Coulomb for friction, or smooth the law. The displacements are right."
            )
        if self.convergence.coarser is None:
            return
        values, unit = self.values(signal), port.rpartition(".")[2].partition("[")[0]
        segment = {"x": 0, "d": 0, "force": 3, "a": 4, "a_abs": 4}.get(unit)
        first, last = (0, 0) if segment is None else self.plan.monitors.table[segment, :2]
        alike = self.plan.monitors.readout.signals[first:last][:: (last - first) // 64 + 1]
        size = max([np.abs(values).max(), *(1e-3 * np.abs(self.values(other)).max() for other in alike)])
        if (gap := np.abs(values - self._before.values(signal)).max()) > 10 * self.solver.rtol * size:
            raise Unresolved(
                f"{port} is not known to within {10 * self.solver.rtol:g} of its peak: the two finest passes differ by "
                f"{gap / size:.2g} of it. It chatters, or is lost in rounding. Smooth a law that jumps, or soften a "
                "very stiff part; or take it as it is, from a solver such as ESDIRK() or a larger Auto(rtol=...)."
            )

    @functools.cached_property
    def _before(self) -> Trajectory:
        assert self.convergence and self.convergence.coarser
        return Trajectory(self.loading, OnePass(self.convergence.coarser), scale=self.scale)

    def check_rounding(self) -> None:
        """Refuse a default run whose displacements depend on how the model's stiffnesses were rounded."""
        if not isinstance(self.solver, Auto):
            return
        loading, rtol = self.loading, min(self.solver.rtol, 1e-3)
        if doubt(*self.plan.stiffest[0], loading.loaded) < rtol or self.chaotic:
            return
        other = copy.copy(loading)
        other.plan = Plan(self.plan.lowered.model, self.plan.forced)
        misround(other.plan.system)
        positions = self.stored[:, : self.plan.layout.kinds[0][1]]
        try:
            moved = np.abs(Solution(other, self.solver).stored[:, : positions.shape[1]] - positions).max()
        except Stopped:
            raise
        except Error:
            moved = np.abs(positions).max()
        if moved > MAGNIFIED * rtol * np.abs(positions).max():
            raise too_stiff(self.plan.system, loading.loaded, moved / MAGNIFIED / np.abs(positions).max())
