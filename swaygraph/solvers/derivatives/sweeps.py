"""One pass through a run, with the derivatives of its outputs.

A tape holds a stretch of the run that is short enough to stay in the processor's cache. Tangents sweep each stretch as
soon as it is written. Adjoints need the last stretch first, so the pass leaves checkpoints, and each stretch is run
again from its own.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from swaygraph.blocks.circuit import Ids
from swaygraph.native.memory import WIDTH, aligned, location, padded
from swaygraph.solvers.context import DONE
from swaygraph.solvers.derivatives import tape
from swaygraph.solvers.derivatives.checkpoints import Checkpoint, changing
from swaygraph.solvers.derivatives.taping import Taper
from swaygraph.solvers.diagnosis import failure
from swaygraph.solvers.interrupts import check_stop
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Pass
from swaygraph.solvers.workspace import Driver, Workspace

_STRETCH, _WHOLE = 400_000, 4_000_000  # numbers on the tape: for one stretch of many, and for a run that is only one


class _Again(Exception):
    """The pass must start over: the tape was too short, or the delays' ring has grown and so moved its slots."""


class Sweeps:
    """The arguments, and what a run's origin is, are as for a `Taper`."""

    def __init__(self, workspace: Workspace, outputs: Ids, varied: list[int]) -> None:
        self.workspace, self._outputs, self._varied = workspace, outputs, varied
        self._samples, self._histories = workspace.reading(workspace.plan.readout(outputs)), np.zeros(1, dtype=np.int64)
        self._gentle: Loading | None = None
        """A run that has shown no narrow ramp, so that its finer passes need not look for one."""

    @functools.cached_property
    def _taper(self) -> Taper:
        return Taper(self.workspace, self._outputs, self._varied)

    def record(self) -> np.ndarray:
        """Until the workspace is given back, a pass that keeps records writes the outputs to the array returned."""
        self._values = np.empty((len(self.workspace.timeline.outputs), len(self._outputs)))
        self._histories[0] = location(self._values)
        self.workspace.run.records.set(samples=self._samples, histories=self._histories, listed=len(self._outputs))
        return self._values

    def _run(self, chosen: Pass, scale: np.ndarray, stiff: bool, escort: Callable[[Driver], Callable[[], int]]) -> None:
        """Make the pass. `escort` is called at each of its starts, and gives the function that goes on by a stretch."""
        delays = self.workspace.run.delays

        def escorted(driver: Driver) -> Driver:
            stretch, capacity = escort(driver), delays.capacity

            def advance(_: int) -> int:
                if delays.capacity != capacity:
                    raise _Again
                return stretch()

            return Driver(driver.address, advance)

        workspace, narrows = self.workspace, self.workspace.run.narrows
        workspace.run.records.keeping, workspace.ramps = 1, workspace.loading is not self._gentle
        try:
            status, _ = workspace.attempt(chosen, scale, stiff, escorted)
        except _Again:
            return self._run(chosen, scale, stiff, escort)
        if status != DONE:
            raise failure(workspace, chosen, status)
        if narrows.hook and not narrows.met:
            self._gentle = workspace.loading

    def _write(self, driver: Driver, budget: int) -> int:
        taper = self._taper
        status = taper.advance(driver, budget, writing=True)
        if taper.tape.overflowed:
            taper.make_room(2 * taper.tape.most_used)
            raise _Again
        return status

    def _budget(self) -> int:
        """Attempts at a step in one stretch. A checkpoint holds the delays' whole ring, which takes some to pay for."""
        return max(_STRETCH // self._taper.step, self.workspace.run.delays.capacity, 16)

    def push(self, chosen: Pass, scale: np.ndarray, stiff: bool, changes: np.ndarray) -> np.ndarray:
        """The changes of the outputs as (times, outputs, directions), for `changes` of the origin in columns."""
        taper, arena, directions = self._taper, np.zeros(0), changes.shape[1]

        def escort(driver: Driver) -> Callable[[], int]:
            nonlocal arena
            arena, origin = taper.begin(padded(directions), self._values.size)
            arena[origin, :directions] = changes
            taper.mark_spans(arena)

            def stretch() -> int:
                status = self._write(driver, self._budget())
                tape.push(taper.tape, arena)
                return status

            return stretch

        self._run(chosen, scale, stiff, escort)
        return arena[taper.recorder.results :, :directions].reshape(*self._values.shape, directions)

    def pull(self, chosen: Pass, scale: np.ndarray, stiff: bool, adjoints: np.ndarray) -> np.ndarray:
        """The origin's adjoints, for those of the outputs; and in a second row, the largest that each has been."""
        taper, stretches = self._taper, list[tuple[Driver, Checkpoint, int]]()
        expected = math.ceil(1.3 * len(self.workspace.timeline.times) * chosen.substeps)
        arena, origin, short = np.zeros(0), np.zeros(0, dtype=np.int64), expected * taper.step < _WHOLE

        def escort(driver: Driver) -> Callable[[], int]:
            nonlocal arena, origin
            arena, origin = taper.begin(1, adjoints.size)
            arrays = changing(self.workspace.run, taper.recorder.crossed)
            size = sum(array.nbytes for array in arrays) // 8
            stretches.clear()

            def stretch() -> int:
                if short and not stretches:  # it may well be the only one
                    stretches.append((driver, Checkpoint(arrays), expected))
                    return self._write(driver, expected)
                budget = max(self._budget(), len(stretches) * size // taper.step)  # checkpoints and tape grow alike
                stretches.append((driver, Checkpoint(arrays), budget))
                return taper.advance(driver, budget, writing=False)

            return stretch

        self._run(chosen, scale, stiff, escort)
        arena[taper.recorder.results :, 0], peaks = adjoints.ravel(), aligned(len(arena) + WIDTH)
        for stretch in reversed(stretches):
            check_stop()
            if len(stretches) > 1 or not short:
                self._replay(*stretch)
            tape.pull(taper.tape, arena, peaks, taper.recorder.old)
        return np.array([arena[origin, 0], peaks[origin]])

    def _replay(self, driver: Driver, checkpoint: Checkpoint, budget: int) -> None:
        checkpoint.restore()
        try:
            self._write(driver, budget)
        except _Again:
            self._replay(driver, checkpoint, budget)


def sweeps_of(workspace: Workspace, outputs: Ids, varied: list[int]) -> Sweeps:
    """Those that are kept with the workspace. Its plan must always be asked for the same outputs and sources."""
    if Sweeps not in workspace.derived:
        workspace.derived[Sweeps] = Sweeps(workspace, outputs, varied)
    return workspace.derived[Sweeps]
