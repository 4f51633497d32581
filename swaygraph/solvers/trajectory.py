"""A solved run: its states at the output times, and all that it takes to repeat the pass which gave them."""

import functools
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swaygraph.errors import Code, Error
from swaygraph.graphs.expansion import Expanded
from swaygraph.native.jit import entry
from swaygraph.native.memory import Floats, aligned, padded
from swaygraph.solvers.accuracy.convergence import Convergence
from swaygraph.solvers.accuracy.first_pass import first_pass
from swaygraph.solvers.accuracy.refinement import Refinement
from swaygraph.solvers.accuracy.survey import survey
from swaygraph.solvers.context import DONE
from swaygraph.solvers.diagnosis import failure
from swaygraph.solvers.driver.observers import PEAKS, watch_peaks
from swaygraph.solvers.driver.sources import SILENCE
from swaygraph.solvers.driver.travel import REACH
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.memories import snapshot
from swaygraph.solvers.methods import Auto, GivenUp, Pass, Solver
from swaygraph.solvers.plan import Terms
from swaygraph.solvers.snapshot import Snapshot
from swaygraph.solvers.workspace import Workspace, borrowed

MAX_STORED = 1_000_000_000
_LARGE = 16_000_000  # stored numbers


class Statistics(NamedTuple):
    """How the pass that was kept went. `error` is the default solver's bound, from its distance to the pass before."""

    passes: int
    steps: int
    rejected: int
    implicit_steps: int
    error: float | None


class Trajectory:
    def __init__(
        self,
        loading: Loading,
        solver: Solver,
        multistep: bool = True,
        scale: np.ndarray | None = None,
        lengths_only: bool = False,
    ) -> None:
        """Without `multistep`, the default solver goes straight to error control. `scale` is as in `Control`.

        With `lengths_only`, it vouches for the displacements alone.
        """
        self.loading, self.plan, self.solver = loading, loading.plan, solver
        self.lengths_only = lengths_only
        self.convergence: Convergence | None = None
        self.peaks: dict[int, float] = {}
        """Those that were found on the way."""
        self._sources: dict[int, np.ndarray | float] = {}
        layout, rtol = self.plan.layout, solver.rtol if isinstance(solver, Auto) else None
        self.timeline = loading.timeline(checked=rtol is not None or bool(self.plan.circuit.reduced))
        size = len(self.timeline.outputs) * layout.kept
        if size > MAX_STORED:
            raise Error(
                f"The run would hold {size:,} values, and the limit is {MAX_STORED:,} (8 GB). Use a larger ",
                Code("dt", name="spacing"),
                ".",
            )
        width = layout.kept if size < _LARGE else padded(layout.kinds[0][1])
        self.stored = aligned(len(self.timeline.outputs), width, fill=None)
        """The states at the output times or, for a large run, just the positions."""
        survey(loading, rtol or 1e-4)
        with self.workspace() as workspace:
            self.scale = workspace.least_scale() if scale is None else scale
            if rtol is None:
                self.kept, self.stiff = solver.only_pass, False
                workspace.keep_history(self.stored)
                self.repeat(workspace)
                self._note(workspace, self.kept, 1, None)
            else:
                self._converge(workspace, rtol, multistep, lengths_only)
                if self.kept.even and self.plan.features.narrow(loading.settings, self.values):
                    if self.kept.multistep == "impulses":
                        raise GivenUp
                    self.scale = workspace.least_scale() if scale is None else scale
                    self._converge(workspace, rtol, False, lengths_only)

    def _converge(self, workspace: Workspace, rtol: float, multistep: bool, lengths_only: bool) -> None:
        first = first_pass(workspace, self.loading, self.timeline) if multistep else None
        refinement = Refinement(rtol, self.plan, first)
        workspace.compare_passes(self.plan.length_monitors if lengths_only else self.plan.monitors)
        watched = self._watch_lengths(workspace) if lengths_only and self.plan.circuit.dissipators else None
        found = Convergence(workspace, refinement, self.scale, self.stored, self._passing, self._note)
        self.convergence, self.kept, self.scale, self.stiff = found, found.kept, found.scale, found.stiff
        if watched is not None:
            self.peaks = dict(zip(self.plan.length_monitors.readout.signals.tolist(), watched.tolist()))

    def _passing(self, signal: int) -> np.ndarray:
        """`values`, of a pass that may not be the last."""
        values = self.values(signal)
        vars(self).pop("expanded", None)
        return values

    def _watch_lengths(self, workspace: Workspace) -> np.ndarray:
        """Follow the peaks of x and d in every pass. Beside steps with implicit impulses, that costs little."""
        readout = self.plan.length_monitors.readout
        return workspace.watch(watch_peaks, readout, every=4, smooth=len(readout.signals))[PEAKS]

    def _note(self, workspace: Workspace, kept: Pass, passes: int, error: float | None) -> None:
        run = workspace.run
        self.statistics = Statistics(
            passes, run.control.steps, run.control.rejected, run.stiffness.implicit_steps, error
        )
        self.travel = run.records.travel.copy()
        if self.loading.noise[0] and self.travel[REACH] < self.loading.noise[0]:
            self.travel[:] = 0
        if not kept.multistep:  # beside so dear a pass this costs nothing
            self.closing = self._closing(workspace, kept)

    def _closing(self, workspace: Workspace, kept: Pass) -> tuple[Snapshot, np.ndarray]:
        run = workspace.run
        return snapshot(run, self.loading.end, self.loading.origins, kept), run.records.ending.copy()

    @functools.cached_property
    def closing(self) -> tuple[Snapshot, np.ndarray]:
        """What a later run goes on from, and the kept part of the work array as ports are read from it at the end."""
        with self.workspace() as workspace:
            self.repeat(workspace)
            return self._closing(workspace, self.kept)

    @property
    def chaotic(self) -> bool:
        return self.convergence is not None and self.convergence.chaotic

    def workspace(self) -> Workspace:
        """A borrowed workspace that is loaded with this run."""
        workspace = borrowed(self.plan)
        workspace.load(self.loading, self.timeline)
        return workspace

    def repeat(self, workspace: Workspace, instead: Pass | None = None) -> None:
        """Make the pass that was kept, or one like it."""
        status, self.stiff = workspace.attempt(instead or self.kept, self.scale, self.stiff)
        if status != DONE:
            raise failure(workspace, instead or self.kept, status)

    @property
    def history(self) -> np.ndarray:
        """All states at the output times. A large run is repeated for them."""
        if self.stored.shape[1] < self.plan.layout.kept:
            history = aligned(len(self.stored), self.plan.layout.kept, fill=None)
            with self.workspace() as workspace:
                workspace.keep_history(history)
                self.repeat(workspace)
            self.stored = history
        return self.stored

    def values(self, signal: int) -> np.ndarray:
        """Any signal of the circuit at the output times."""
        if self.plan.circuit.expansions:
            return self.table(np.array([signal]))[0]
        if (terms := self.plan.state_terms(signal)) and terms.farthest < self.stored.shape[1]:
            values = np.empty(len(self.stored))
            _add_columns(self.stored, *self.stored.shape, terms, values)
            return values
        values = self.plan.system.value(signal, self)
        return values if np.ndim(values) else np.full(len(self.stored), values)

    def table(self, signals: Sequence[int] | np.ndarray) -> np.ndarray:
        """A row of `values` for each signal."""
        if self.plan.circuit.expansions:
            return self.expanded.table(np.asarray(signals, dtype=np.int64))
        return np.array([*map(self.values, signals)]).reshape(len(signals), len(self.stored))

    @functools.cached_property
    def expanded(self) -> Expanded:
        return Expanded(self.plan.system, weakref.proxy(self))

    def __getitem__(self, basic: int) -> np.ndarray | float:
        """A stored signal, a setting or a source, at the output times."""
        place = self.plan.layout.place[basic]
        if place < self.plan.layout.kept:
            return (self.stored if place < self.stored.shape[1] else self.history)[:, place]
        if place >= self.plan.layout.settings:
            return self.loading.settings[place - self.plan.layout.settings]
        if basic not in self._sources:
            index = place - self.plan.layout.sources
            pieces = self.loading.sources[index]
            self._sources[basic] = 0.0 if pieces is SILENCE else pieces(self.timeline.outputs)
        return self._sources[basic]


@entry
def _add_columns(history: Floats, rows: int, width: int, terms: Terms, out: Floats) -> None:
    """What `System.value` gives for a sum of states, in a quarter of the time."""
    for k in range(terms.count):
        column, factor = history + terms.places[k], terms.factors[k]
        for row in range(rows):
            out[row] = factor * column[row * width] + (out[row] if k else 0.0)
