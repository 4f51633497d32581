"""The default solver for a single case: passes of rising accuracy until two agree, and what it means if none do."""

import math
from collections.abc import Callable

import numpy as np

from swaygraph.solvers.accuracy.comparison import Distance, distances
from swaygraph.solvers.accuracy.joints import imbalance
from swaygraph.solvers.accuracy.refinement import BROKE, UNSETTLED, Refinement
from swaygraph.solvers.context import DONE, LARGEST, STALLED
from swaygraph.solvers.diagnosis import Unconverged, failure
from swaygraph.solvers.methods import Pass
from swaygraph.solvers.steppers.tableaus import THREE_EIGHTHS
from swaygraph.solvers.workspace import Workspace

NUDGE = 1e-9
_CROWDED = 200  # steps for each breakpoint; with many rejected, some law is switching back and forth
_DEEP = 4  # a run that is refined to this level is tested for chaos
_FAR = Distance(math.inf, math.inf, 0)


class Convergence:
    """Leaves the kept pass's states in `history`. `values` reads a signal from there, and `note` sees that pass end."""

    def __init__(
        self,
        workspace: Workspace,
        refinement: Refinement,
        scale: np.ndarray,
        history: np.ndarray,
        values: Callable[[int], np.ndarray],
        note: Callable[[Workspace, Pass, int, float | None], None],
    ) -> None:
        self.kept, self.scale, self.stiff = refinement.next, scale, False
        """The last pass, and what it takes to repeat it."""
        self.coarser: Pass | None = None
        """The pass before the last, if the two still differ in some force or acceleration."""
        self.chaotic = self.chatters = False
        self.cautions: list[str] = []
        self._least, sensitivity, distance = scale, math.inf, _FAR
        run, plan, rtol = workspace.run, workspace.plan, refinement.rtol
        while not refinement.verdict:
            coarser, self.kept = self.kept, refinement.next
            workspace.keep_history(history if refinement.comparable or refinement.level else None)
            status, distance = self._attempt(workspace, refinement, distance.overall)
            if distance.overall <= rtol and plan.circuit.joints:
                gap, pair = imbalance(plan, values)
                distance = (
                    distance._replace(overall=0.3 * gap, worst=pair[0]) if 0.3 * gap > distance.overall else distance
                )
            steps = run.control.steps
            refinement.report(status, run.clock.interval, distance.overall, distance.positions, steps)
            if refinement.verdict == BROKE:
                raise failure(workspace, self.kept, status)
            if not refinement.verdict:
                continue
            crowded = steps > _CROWDED * run.clock.interval and run.control.rejected > 0.4 * steps
            self.chatters = (refinement.chattering or (crowded and not run.stiffness.steep)) and bool(plan.jumps.any())
            note(workspace, self.kept, refinement.passes, refinement.error)
            if refinement.verdict == UNSETTLED or refinement.level >= _DEEP or plan.sensitive:
                settled = distance.positions < rtol < distance.overall or refinement.chattering
                before, sensitivity = sensitivity, 0.0 if settled else self._nudged(workspace)
                # Two passes can agree by luck. What finer steps make smaller is their error, and no chaos.
                if max(rtol, 1e-5) < sensitivity < min(before / 2, 0.1) and refinement.reopen():
                    continue
                self._judge(workspace, refinement, distance, sensitivity)
                self.coarser = coarser if refinement.error > rtol and not self.chaotic else None
        self.fewest_stable = refinement.fewest_stable
        if self.chatters and not self.cautions:
            self.cautions.append("A law jumps back and forth at every step, so the ports that it sets cannot be read.")

    def _attempt(self, workspace: Workspace, refinement: Refinement, before: float) -> tuple[int, Distance]:
        """Make the next pass. `before` is how far the last was from its own forerunner."""
        run, was_stiff = workspace.run, self.stiff
        if not self.kept.even:  # a pass that went astray leaves scales that are far too large
            astray = 1 < before < math.inf
            self.scale = run.control.scale * (1e-4 if astray else 1) if refinement.comparable else self._least
        run.records.comparing = refinement.comparable
        if run.observer.hook:
            run.observer.reading.values[:] = 0
        status, self.stiff = workspace.attempt(self.kept, self.scale, self.stiff)
        if status == STALLED and not (refinement.level or self.kept.even or run.stiffness.steep):
            # A law that chatters at rest can only be judged by how large the states get under fixed steps.
            fixed = Pass(THREE_EIGHTHS, tolerance=LARGEST / 2, substeps=16)
            if workspace.attempt(fixed, workspace.unscaled)[0] == DONE:
                self._least, refinement.chattering, self.stiff = run.control.scale.copy(), True, False
        refinement.comparable &= self.stiff == was_stiff  # else the abandoned attempt overwrote some of the marks
        return status, distances(workspace)[0] if refinement.comparable and status == DONE else _FAR

    def _nudged(self, workspace: Workspace) -> float:
        """How far the displacements move when the last pass is repeated with slightly larger inputs."""
        loading, timeline = workspace.loading, workspace.timeline
        workspace.load(loading.nudged(1 + NUDGE), timeline)
        workspace.keep_history(None)
        workspace.run.records.comparing = 1
        status, self.stiff = workspace.attempt(self.kept, self.scale, self.stiff)
        if status != DONE:
            raise failure(workspace, self.kept, status)
        workspace.load(loading, timeline)
        return distances(workspace)[0].positions if workspace.plan.layout.kinds[0][1] else 0.0

    def _judge(self, workspace: Workspace, refinement: Refinement, distance: Distance, sensitivity: float) -> None:
        """Say so if the response is chaotic, or could not be pinned down."""
        rtol = refinement.rtol
        if sensitivity > max(rtol, 1e-4) or (distance.positions > rtol and sensitivity > 1e3 * NUDGE):
            self.chaotic = True
            self.cautions.append(
                f"This response is chaotic: changing the input by {NUDGE:g} moves it by {sensitivity:.1g} of its peak. "
                "No solver can give its history reliably; use its statistics, over several runs."
            )
        elif refinement.error > rtol:
            port, excess = workspace.plan.circuit.label(distance.worst), distance.overall / rtol
            message = f"The two finest passes differ in {port} by {excess:.2g} times what rtol={rtol:g} allows."
            if refinement.chattering:
                message += " A law like sgn(v) chatters at rest; Coulomb and Viscous do not."
            if distance.positions > rtol:
                raise Unconverged(f"{message} Use a larger rtol, or smooth the law that jumps.")
            self.cautions.append(f"{message} The displacements agree, and ports that do not cannot be read.")
