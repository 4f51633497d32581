"""Solving a run: one pass, or several until they agree."""

import copy
import functools
import math
from typing import NamedTuple

import numpy as np

from swaygraph.errors import Error
from swaygraph.native.memory import WIDTH, aligned, padded
from swaygraph.simulation.between import Between
from swaygraph.simulation.runaway import REACH
from swaygraph.solvers.accuracy.comparison import disagreement
from swaygraph.solvers.accuracy.joints import check_joints, imbalance
from swaygraph.solvers.accuracy.refinement import BROKE, UNSETTLED, Ladder
from swaygraph.solvers.accuracy.rounding import MAGNIFIED, doubt, misround, too_stiff
from swaygraph.solvers.context import DONE, LARGEST, STALLED, Reading
from swaygraph.solvers.diagnosis import Unresolved, failure
from swaygraph.solvers.driver.observers import watch_ends, watch_peaks
from swaygraph.solvers.driver.sources import SILENCE
from swaygraph.solvers.interrupts import Stopped
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Auto, Exponential, OnePass, Pass, Solver
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.steppers.propagator import RESOLVED
from swaygraph.solvers.steppers.tableaus import THREE_EIGHTHS
from swaygraph.solvers.survey import survey
from swaygraph.solvers.workspace import NOTHING, Workspace, borrowed, reading

NUDGE = 1e-9
MAX_STORED = 1_000_000_000
_LARGE = 16_000_000  # stored numbers
_MOST_SUBSTEPS = 64  # for looking inside exponential steps
_CROWDED = 200  # steps for each breakpoint; with many rejected, some law is switching back and forth
_DEEP = 4  # a run that climbs to this level is tested for chaos


class Statistics(NamedTuple):
    """How the pass that was kept went. `error` is the default solver's bound: its distance from the pass before."""

    passes: int
    steps: int
    rejected: int
    implicit_steps: int
    error: float | None


class Solution:
    """The states at the output times, and all that it takes to repeat the pass which gave them."""

    def __init__(
        self, loading: Loading, solver: Solver, multistep: bool = True, scale: np.ndarray | None = None
    ) -> None:
        self.loading, self.plan, self.solver, self.stiff = loading, loading.plan, solver, False
        self.cautions: list[str] = []
        self.chaotic = self._chatters = False
        self._coarser: Pass | None = None
        """The pass before the last, if the two still differ in some force or acceleration."""
        self._peaks: dict[int, float] = {}
        self._sources: dict[int, np.ndarray | float] = {}
        self.timeline = loading.timeline(checked=isinstance(solver, Auto))
        size = len(self.timeline.outputs) * self.plan.layout.kept
        if size > MAX_STORED:
            raise Error(f"The run would hold {size:,} values, and the limit is {MAX_STORED:,} (8 GB). Use a larger dt.")
        width = self.plan.layout.kept if size < _LARGE else padded(self.plan.layout.kinds[0][1])
        self.stored = aligned(len(self.timeline.outputs), width, fill=None)
        """The states at the output times or, for a large run, just the positions."""
        survey(loading, solver.rtol if isinstance(solver, Auto) else 1e-4)
        with borrowed(self.plan) as workspace:
            workspace.load(loading, self.timeline)
            workspace.run.history, self.scale = self.stored, workspace.least_scale() if scale is None else scale
            if isinstance(solver, Auto):
                self._converge(workspace, solver.rtol, loading.multistep(self.timeline) if multistep else None)
            else:
                workspace.run.recording, self.way = width, solver.way
                self._attempt(workspace, self.way)
                self._note(workspace, 1, None)
        if self._chatters and not self.cautions:
            self.cautions.append("A law jumps back and forth at every step, so the ports that it sets cannot be read.")
        if self.plan.circuit.joints:
            check_joints(self.plan, self.values, self.peak, isinstance(solver, Auto))

    def _note(self, workspace: Workspace, passes: int, error: float | None) -> None:
        run = workspace.run
        self.statistics = Statistics(passes, run.steps, run.rejected, run.implicit_steps, error)
        self.reached = run.scale.copy()
        self.travel = run.travel[::WIDTH].copy()
        if self.loading.noise[0] and self.travel[REACH] < self.loading.noise[0]:
            self.travel[:] = 0

    def _attempt(self, workspace: Workspace, way: Pass) -> None:
        status, self.stiff = workspace.attempt(way, self.scale, self.stiff)
        if status != DONE:
            raise failure(workspace, way, status)

    def _watch(self, workspace: Workspace) -> None:
        run = workspace.run
        if run.monitors is NOTHING:
            run.monitors = reading(self.plan.monitors.readout)
        run.marks, run.checking = aligned(self.timeline.checks * run.monitors.size), 1

    def _distance(self, workspace: Workspace) -> tuple[float, float, int]:
        """Between the last two passes: over all monitors, over the positions, and the signal that differs most."""
        monitors, out, noise = self.plan.monitors, np.zeros(2), self.loading.noise[0]
        worst = disagreement(workspace.run, monitors.table, len(monitors.table), monitors.gains, 1, noise, out)
        return float(out[0]), float(out[1]), int(monitors.readout.signals[worst]) if out[0] else 0

    def _converge(self, workspace: Workspace, rtol: float, multistep: str | None) -> None:
        self._watch(workspace)
        run, least, ladder = workspace.run, self.scale, Ladder(rtol, self.plan.smooth, multistep)
        sensitivity, distance, self.way = math.inf, math.inf, ladder.way
        while not ladder.verdict:
            coarser, self.way, was_stiff = self.way, ladder.way, self.stiff
            run.recording = self.stored.shape[1] if ladder.comparable or ladder.level else 0
            if not self.way.multistep:
                # A pass that went astray leaves scales that are far too large.
                self.scale = run.scale * (1e-4 if 1 < distance < math.inf else 1) if ladder.comparable else least
            status, self.stiff = workspace.attempt(self.way, self.scale, self.stiff)
            stalled = status == STALLED and not ladder.level and not run.steep
            if stalled and (reach := self._reach(workspace)) is not None:
                least, ladder.chattering, self.stiff = reach, True, False
            ladder.comparable &= self.stiff == was_stiff  # else the abandoned attempt overwrote some of the marks
            distance, moved, worst = self._distance(workspace) if ladder.comparable else (math.inf, math.inf, 0)
            moved = moved if self.plan.layout.kinds[0][1] else distance
            if distance <= rtol and status == DONE and self.plan.circuit.joints:
                gap, pair = imbalance(self.plan, self.values)
                distance, worst = (0.3 * gap, pair[0]) if 0.3 * gap > distance else (distance, worst)
            ladder.report(status, run.interval, distance, moved, run.steps)
            if ladder.verdict == BROKE:
                raise failure(workspace, self.way, status)
            if ladder.verdict:
                crowded = run.steps > _CROWDED * run.intervals and run.rejected > 0.4 * run.steps
                self._chatters = (ladder.chattering or (crowded and not run.steep)) and bool(self.plan.jumps.any())
                self._note(workspace, ladder.passes, distance)
            if ladder.verdict == UNSETTLED or (ladder.verdict and (ladder.level >= _DEEP or self.plan.sensitive)):
                settled = moved < rtol < distance or ladder.chattering
                before, sensitivity = sensitivity, 0.0 if settled else self._nudged(workspace, self.way)
                # Two passes can agree by luck. What finer steps make smaller is their error, and no chaos.
                if max(rtol, 1e-5) < sensitivity < min(before / 2, 0.1) and ladder.reopen():
                    continue
                self._judge(ladder, distance, moved, worst, sensitivity)
                self._coarser = coarser if distance > rtol and not self.chaotic else None

    def _reach(self, workspace: Workspace) -> np.ndarray | None:
        """How large the states get under fixed steps. A law that chatters at rest has nothing else to be judged by."""
        status, _ = workspace.attempt(Pass(THREE_EIGHTHS, tolerance=LARGEST / 2, substeps=16), workspace.unscaled)
        return workspace.run.scale.copy() if status == DONE else None

    def _judge(self, ladder: Ladder, distance: float, moved: float, worst: int, sensitivity: float) -> None:
        """Say so if the response is chaotic, or could not be pinned down."""
        rtol = ladder.rtol
        if sensitivity > max(rtol, 1e-4) or (moved > rtol and sensitivity > 1e3 * NUDGE):
            self.chaotic = True
            self.cautions.append(
                f"This response is chaotic: changing the input by {NUDGE:g} moves it by {sensitivity:.1g} of its peak. "
                "No solver can give its history reliably; use its statistics, over several runs."
            )
        elif distance > rtol:
            port = self.plan.circuit.label(worst)
            message = (
                f"The two finest passes differ in {port} by {distance / rtol:.2g} times what rtol={rtol:g} allows."
            )
            if ladder.chattering:
                message += " A law like sgn(v) chatters at rest; Coulomb and Viscous do not."
            if moved > rtol:
                raise Error(f"{message} Use a larger rtol, or smooth the law that jumps.")
            self.cautions.append(f"{message} The displacements agree, and ports that do not cannot be read.")

    def _nudged(self, workspace: Workspace, way: Pass) -> float:
        """How far the displacements move when the last pass is repeated with slightly larger inputs."""
        workspace.load(self.loading.nudged(1 + NUDGE), self.timeline)
        workspace.run.recording = 0
        self._attempt(workspace, way)
        workspace.load(self.loading, self.timeline)
        return self._distance(workspace)[1]

    def check_port(self, port: str, signal: int) -> None:
        """Refuse a port on which the two finest passes do not agree."""
        if self._chatters and (jumping := self.plan.jumping(signal)):
            raise Unresolved(
                f"{port} is not known, since the law of {jumping!r} jumps back and forth at every step, as sgn(v) does "
                "at rest. Use Coulomb for friction, or smooth the law. The displacements are right."
            )
        if self._coarser is None or not isinstance(self.solver, Auto):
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
    def _before(self) -> "Solution":
        assert self._coarser
        return Solution(self.loading, OnePass(self._coarser), scale=self.scale)

    def check_rounding(self) -> None:
        """Refuse a default run whose displacements depend on how the model's stiffnesses were rounded."""
        loading, rtol = self.loading, min(getattr(self.solver, "rtol", 0), 1e-3)
        if not isinstance(self.solver, Auto) or self.chaotic or doubt(*self.plan.stiffest[0], loading.loaded) < rtol:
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

    def replay(self, observer: Reading, sums: np.ndarray, first_step: float = 0.0) -> None:
        """Repeat the pass that was kept, with an observer that writes to `sums`."""
        way = self.way._replace(substeps=self._resolving)
        if way.substeps > max(_MOST_SUBSTEPS, self.way.substeps):
            if self.plan.layout.moving <= 32:
                self._stepped.replay(observer, sums)
                return
            # Error control through a finely meshed model takes minutes, for modes that hardly move.
            way = way._replace(substeps=max(self.way.substeps, 64 if self.plan.layout.moving <= 256 else 16))
        with borrowed(self.plan) as workspace:
            workspace.load(self.loading, self.timeline)
            workspace.run.observer, workspace.run.sums, workspace.run.first_step = observer, sums, first_step
            self._attempt(workspace, way)

    @property
    def _resolving(self) -> int:
        """The substeps that are short enough to interpolate. An exponential step may be far longer."""
        if self.way.multistep != "exponential" or not self.plan.linear:
            return self.way.substeps
        step = self.loading.longest_step(self.way, self.timeline)
        return self.way.substeps * math.ceil(step * self.plan.linear.fastest[0] / RESOLVED + 1e-9)

    @functools.cached_property
    def _between(self) -> Between:
        assert self.plan.linear
        step, every = self.loading.longest_step(self.way, self.timeline), copy.copy(self.loading)
        every.dt = self.timeline.spacing / max(1, math.ceil(self.timeline.spacing / step - 1e-6))
        return Between(Solution(every, Exponential()), self.plan.linear, every.dt)

    @functools.cached_property
    def history(self) -> np.ndarray:
        """All states at the output times. A large run is repeated for them."""
        if self.stored.shape[1] == self.plan.layout.kept:
            return self.stored
        history = aligned(len(self.stored), self.plan.layout.kept, fill=None)
        with borrowed(self.plan) as workspace:
            workspace.load(self.loading, self.timeline)
            workspace.run.history, workspace.run.recording = history, history.shape[1]
            self._attempt(workspace, self.way)
        self.stored = history
        return history

    @functools.cached_property
    def _stepped(self) -> "Solution":
        return Solution(self.loading, self.solver if isinstance(self.solver, Auto) else Auto(), multistep=False)

    def peak(self, signal: int) -> float:
        """A port's largest magnitude over the solver's steps, from a repeat of the pass.

        The first port that is asked for may be the only one. After it, one repeat serves all that are alike.
        """
        signal = self.plan.clipped.get(signal, signal)
        if signal not in self._peaks and self._resolving > max(_MOST_SUBSTEPS, self.way.substeps):
            self._peaks[signal] = self._between.peak(signal)
        if signal not in self._peaks:
            rough, single = bool(self.plan.rough[signal]), not self._peaks and self.plan.layout.moving > 32
            readout = self.plan.readout(np.array([signal])) if single else self.plan.port_readout(rough)
            found = np.zeros(len(readout.signals))
            if rough:  # it is dear to follow inside a step, and a first look spares most of that
                self.replay(reading(readout, watch_ends, smooth=-1), found)
            # Implicit steps would pass over the brief response of a stiff part to a jump.
            first_step = 0.1 / self.plan.rate_bound if self.stiff and self.plan.rate_bound else 0.0
            self.replay(reading(readout, watch_peaks, smooth=-1 if rough else len(found)), found, first_step)
            self._peaks |= {port: peak for port, peak in zip(readout.signals.tolist(), found.tolist()) if port >= 0}
        return self._peaks[signal]

    def values(self, signal: int) -> np.ndarray:
        """Any signal of the circuit at the output times."""
        return np.zeros(len(self.stored)) + self.plan.system.value(signal, self)

    def __getitem__(self, basic: int) -> np.ndarray | float:
        """A stored signal or a source, at the output times."""
        place = self.plan.layout.place[basic]
        if place < self.plan.layout.kept:
            return (self.stored if place < self.stored.shape[1] else self.history)[:, place]
        if basic not in self._sources:
            pieces = self.loading.sources[place - self.plan.layout.sources]
            self._sources[basic] = 0.0 if pieces is SILENCE else pieces(self.timeline.outputs)
        return self._sources[basic]
