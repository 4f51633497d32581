"""Solving a run: one pass, or several until they agree."""

import functools
import math
from typing import NamedTuple

import numpy as np

from swaygraph.errors import Error
from swaygraph.native.memory import WIDTH, aligned, padded
from swaygraph.solvers.agreement import disagreement
from swaygraph.solvers.diagnosis import failure
from swaygraph.solvers.exponential import RESOLVED
from swaygraph.solvers.ladder import BROKE, UNSETTLED, Ladder
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Auto, Pass, Solver
from swaygraph.solvers.observers import watch_ends, watch_peaks
from swaygraph.solvers.sources import SILENCE
from swaygraph.solvers.state import DONE, LARGEST, STALLED, Reading
from swaygraph.solvers.tableaus import THREE_EIGHTHS
from swaygraph.solvers.workspace import NOTHING, Workspace, borrowed, reading

NUDGE = 1e-9
MAX_STORED = 1_000_000_000
_LARGE = 16_000_000  # stored numbers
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

    def __init__(self, loading: Loading, solver: Solver, multistep: bool = True) -> None:
        self.loading, self.plan, self.solver, self.stiff = loading, loading.plan, solver, False
        self.cautions: list[str] = []
        self.chaotic = False
        self._peaks: dict[int, float] = {}
        self._sources: dict[int, np.ndarray | float] = {}
        self.timeline = loading.timeline(checked=isinstance(solver, Auto))
        size = len(self.timeline.outputs) * self.plan.layout.kept
        if size > MAX_STORED:
            raise Error(f"The run would hold {size:,} values, and the limit is {MAX_STORED:,} (8 GB). Use a larger dt.")
        width = self.plan.layout.kept if size < _LARGE else padded(self.plan.layout.kinds[0][1])
        self.stored = aligned(len(self.timeline.outputs), width, fill=None)
        """The states at the output times or, for a large run, just the positions."""
        with borrowed(self.plan) as workspace:
            workspace.load(loading, self.timeline)
            workspace.run.history, self.scale = self.stored, workspace.unscaled
            if self.plan.circuit.creep:
                self.scale = self._creeping(workspace)
            if isinstance(solver, Auto):
                self._converge(workspace, solver.rtol, loading.multistep(self.timeline) if multistep else None)
            else:
                workspace.run.recording, self.way = width, solver.way
                self._attempt(workspace, self.way)
                self._note(workspace, 1, None)

    def _creeping(self, workspace: Workspace) -> np.ndarray:
        """Scales for a model that may stay stuck, in which case its motion is all rounding noise."""
        scale, least = workspace.unscaled.copy(), 1e4 * self.plan.circuit.creep
        for (first, count), size in zip(self.plan.layout.kinds, (least * self.loading.duration, least)):
            scale[first : first + count] = size
        return scale

    def _note(self, workspace: Workspace, passes: int, error: float | None) -> None:
        run = workspace.run
        self.statistics = Statistics(passes, run.steps, run.rejected, run.implicit_steps, error)
        self.travel = run.travel[::WIDTH].copy()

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
        monitors, out, noise = self.plan.monitors, np.zeros(2), self.plan.circuit.creep * self.loading.duration
        worst = disagreement(workspace.run, monitors.table, len(monitors.table), monitors.gains, 1, noise, out)
        return float(out[0]), float(out[1]), worst

    def _converge(self, workspace: Workspace, rtol: float, multistep: str | None) -> None:
        self._watch(workspace)
        run, least, ladder = workspace.run, self.scale, Ladder(rtol, self.plan.smooth, multistep)
        while not ladder.verdict:
            self.way, was_stiff = ladder.way, self.stiff
            run.recording = self.stored.shape[1] if ladder.comparable or ladder.level else 0
            if not self.way.multistep:
                self.scale = np.array(run.scale) if ladder.comparable else least
            status, self.stiff = workspace.attempt(self.way, self.scale, self.stiff)
            if status == STALLED and not ladder.level and (reach := self._reach(workspace)) is not None:
                least, ladder.chattering, self.stiff = reach, True, False
            ladder.comparable &= self.stiff == was_stiff  # else the abandoned attempt overwrote some of the marks
            distance, moved, worst = self._distance(workspace) if ladder.comparable else (math.inf, math.inf, 0)
            ladder.report(status, run.interval, distance, moved, run.steps)
        if ladder.verdict == BROKE:
            raise failure(workspace, self.way, status)
        self._note(workspace, ladder.passes, distance)
        if ladder.verdict == UNSETTLED or ladder.level >= _DEEP or self.plan.sensitive:
            self._judge(workspace, ladder, distance, moved, worst)

    def _reach(self, workspace: Workspace) -> np.ndarray | None:
        """How large the states get under fixed steps. A law that chatters at rest has nothing else to be judged by."""
        status, _ = workspace.attempt(Pass(THREE_EIGHTHS, tolerance=LARGEST / 2, substeps=16), workspace.unscaled)
        return workspace.run.scale.copy() if status == DONE else None

    def _judge(self, workspace: Workspace, ladder: Ladder, distance: float, moved: float, worst: int) -> None:
        """Say so if the response is chaotic, or could not be pinned down."""
        rtol = ladder.rtol
        settled = moved < rtol < distance or ladder.chattering
        sensitivity = 0.0 if settled else self._nudged(workspace, self.way)
        if sensitivity > max(rtol, 1e-4) or (moved > rtol and sensitivity > 1e3 * NUDGE):
            self.chaotic = True
            self.cautions.append(
                f"This response is chaotic: changing the input by {NUDGE:g} moves it by {sensitivity:.1g} of its peak. "
                "No solver can give its history reliably; use its statistics, over several runs."
            )
        elif distance > rtol:
            port = self.plan.circuit.label(self.plan.monitors.readout.signals[worst])
            message = (
                f"The two finest passes differ in {port} by {distance / rtol:.2g} times what rtol={rtol:g} allows."
            )
            if ladder.chattering:
                message += " A law like sgn(v) chatters at rest; Coulomb and Viscous do not."
            if moved > rtol:
                raise Error(f"{message} Use a larger rtol, or smooth the law that jumps.")
            self.cautions.append(f"{message} The displacements agree.")

    def _nudged(self, workspace: Workspace, way: Pass) -> float:
        """How far the displacements move when the last pass is repeated with slightly larger inputs."""
        workspace.load(self.loading.nudged(1 + NUDGE), self.timeline)
        workspace.run.recording = 0
        self._attempt(workspace, way)
        return self._distance(workspace)[1]

    def replay(self, observer: Reading, sums: np.ndarray) -> None:
        """Repeat the pass that was kept, with an observer that writes to `sums`."""
        way, timeline, linear = self.way, self.timeline, self.plan.linear
        if way.multistep == "exponential" and linear:  # its steps may be far too long to interpolate
            step = self.loading.longest_step(way, timeline)
            way = way._replace(substeps=way.substeps * math.ceil(step * linear.fastest[0] / RESOLVED + 1e-9))
            if way.substeps > 64 and self.plan.layout.moving > 32:
                # Error control through a finely meshed model takes minutes, for modes that hardly move.
                way = way._replace(substeps=max(self.way.substeps, 64 if self.plan.layout.moving <= 256 else 16))
            elif way.substeps > 64:
                self._stepped.replay(observer, sums)
                return
        with borrowed(self.plan) as workspace:
            workspace.load(self.loading, timeline)
            workspace.run.observer, workspace.run.sums = observer, sums
            self._attempt(workspace, way)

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
        if signal not in self._peaks:
            rough, single = bool(self.plan.rough[signal]), not self._peaks and self.plan.layout.moving > 32
            readout = self.plan.readout(np.array([signal])) if single else self.plan.port_readout(rough)
            found = np.zeros(len(readout.signals))
            # Rough ports are dear to follow inside a step. A first look spares most of that, and with the default's
            # Adams steps it is all that is needed.
            enough = rough and self.way.multistep == "adams" and isinstance(self.solver, Auto)
            if enough or (rough and len(found) > 64):
                self.replay(reading(readout, watch_ends, smooth=-1), found)
            if not enough:
                self.replay(reading(readout, watch_peaks, smooth=0 if rough else len(found)), found)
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
