"""One pass through a run, with the derivatives of its outputs.

A tape holds a stretch of the run that is short enough to stay in the processor's cache. Tangents sweep each stretch as
soon as it is written. Adjoints need the last stretch first, so the pass leaves checkpoints, and each stretch is run
again from its own.
"""

import math
from collections.abc import Callable

import numpy as np

from swaygraph.blocks.circuit import Ids
from swaygraph.graphs.rows import joined
from swaygraph.native.memory import WIDTH, aligned, location, padded
from swaygraph.solvers.allocation import compiled
from swaygraph.solvers.context import DONE, MOST_STAGES, Reading
from swaygraph.solvers.derivatives import recorder, tape
from swaygraph.solvers.derivatives.checkpoints import Checkpoint, changing
from swaygraph.solvers.derivatives.linearised import Lineariser
from swaygraph.solvers.derivatives.operations import COLUMNS, VALUES
from swaygraph.solvers.diagnosis import failure
from swaygraph.solvers.driver.delays import POINTS
from swaygraph.solvers.interrupts import check_stop
from swaygraph.solvers.methods import Pass
from swaygraph.solvers.program.assembler import MARGIN
from swaygraph.solvers.program.sparse import dependence, pattern
from swaygraph.solvers.workspace import Driver, Workspace

_STRETCH, _WHOLE = 400_000, 4_000_000  # numbers on the tape: for one stretch of many, and for a run that is only one
_HOOKS = ("stage", "output", "tick", "latch", "remember", "step", "jump")


class Sweeps:
    """For a workspace, its `outputs`, and the positions of the sources whose samples are `varied`.

    A run's *origin* is one vector of all that it depends on: the kept part of the work array at the start, the
    settings, and the coefficients of the pieces of each varied source.
    """

    def __init__(self, workspace: Workspace, outputs: Ids, varied: list[int]) -> None:
        self.workspace, self.varied, plan = workspace, varied, workspace.plan
        layout, circuit, run = plan.layout, plan.circuit, workspace.run
        sources = np.array([*circuit.sources], dtype=np.int64)
        read = {
            "outputs": outputs,
            "settling": joined([latch.values for latch in plan.settles]),
            "ticks": joined([latch.values for latch in sorted(plan.ticks, key=lambda latch: not latch.visible)]),
            "guards": plan.guards,
            "delays": joined([delay.inputs for delay in circuit.delays]),
        }
        room = layout.kept + padded(max(map(len, read.values())))
        parts = {"rates": Lineariser(layout, layout.rates, layout.targets(layout.rates), sources[varied], room)}
        for name, ids in read.items():
            if len(ids):  # an event's shift moves every source that a latch reads
                moved = sources if name == "settling" else sources[varied]
                parts[name] = Lineariser(layout, [ids], [layout.kept], moved, room)
        self._size = padded(max(part.size for part in parts.values()))
        self._step = (MOST_STAGES - 2) * (parts["rates"].compiled.weights + 32)
        self._step += sum(parts[name].compiled.weights + 3 * len(read[name]) for name in parts if name != "rates")
        self.tape = tape.Tape(moving=layout.moving, kept=layout.kept, out=layout.reserve())
        self.tape.set(**{name: part.compiled for name, part in parts.items()})
        self._make_room(2 * self._step + 4096)
        self._equations: dict[str, tape.LinearSystem] = {}
        self._samples: Reading = workspace.reading(plan.readout(outputs))
        self._listed, self._histories = len(outputs), np.zeros(1, dtype=np.int64)

        blocks = sorted({circuit.owner(state)[0] for latch in plan.settles for state in latch.states})
        numbers = {name: i for i, name in enumerate(blocks)}
        owners = [numbers.get(circuit.owner(guard)[0], -1) for guard in plan.guards] + [-1] * WIDTH
        size, guards = run.places.size + MARGIN, padded(len(plan.guards))
        self.recorder = recorder.Recorder(tape=self.tape, owners=np.array(owners), varied=len(varied))
        self.recorder.set(crossed=np.zeros(guards + 1), inputs=np.zeros(len(sources) + 1, dtype=np.int64))
        self.recorder.set(work=aligned(size + MARGIN)[MARGIN:], values=aligned(size + guards), before=aligned(run.kept))

    def _make_room(self, numbers: int) -> None:
        if numbers > self.tape.most_used:
            length = numbers // 4
            self.tape.set(numbers=aligned(numbers, fill=None), operations=np.empty(tape.FIELDS * length, np.int64))
            self.tape.set(most_used=numbers, most_length=length)

    def _arena(self, rows: int, columns: int) -> np.ndarray:
        whole = aligned(rows * columns + 2 * MARGIN)
        run = self.workspace.run
        whole[MARGIN + COLUMNS], whole[MARGIN + VALUES] = columns, location(run.work[run.places.settings :])
        return whole[MARGIN:-MARGIN].reshape(rows, columns)

    def _solving(self, name: str) -> tape.LinearSystem:
        """The equations for the "loops", or for implicit "stages"."""
        if name not in self._equations:
            layout, system = self.workspace.plan.layout, self.workspace.plan.system
            moving = [each for each in system.circuit.states if layout.place[each.ids[0]] < layout.moving]
            states = moving if name == "stages" else []
            causes = joined([*(each.ids for each in states), system.unknowns])
            results = joined([*(each.rates for each in states), system.residuals])
            last = np.append(np.zeros(len(causes) - len(system.unknowns), dtype=bool), system.elimination.redundant)
            shape = pattern(dependence(system, results, causes), layout.place[causes], last)
            probe = self._arena(self._size, padded(shape.colours))
            probe[shape.colour_members, np.repeat(np.arange(shape.colours), np.diff(shape.colour_starts))] = 1
            arrays = {"factors": np.zeros(shape.starts[shape.size]), "vector": np.zeros(layout.kept)}
            self._equations[name] = tape.LinearSystem(shape=shape, probe=probe, **arrays)
        return self._equations[name]

    def record(self) -> np.ndarray:
        """From now on, every pass that keeps its records writes the outputs to the array that this returns."""
        values = np.empty((len(self.workspace.timeline.outputs), self._listed))
        self._histories[0], self._values = location(values), values
        self.workspace.run.records.set(samples=self._samples, histories=self._histories, listed=self._listed)
        return values

    def _lay_out(self, columns: int) -> tuple[np.ndarray, Ids]:
        """An arena for the pass that has just been started, and the rows of the origin in it."""
        run, own, loading = self.workspace.run, self.recorder, self.workspace.loading
        ring = run.delays.capacity * (1 + POINTS * run.delays.count)
        pieces = [loading.sources[i].coefficients.size for i in self.varied]
        sizes = [run.moving, run.moving, MOST_STAGES * run.moving, 1, run.events.guards.size, ring, *pieces]
        own.state, own.old, own.stages, own.shift, own.shifts, own.ring, *firsts, own.results = np.cumsum(
            [self._size, *sizes]
        ).tolist()
        own.inputs[self.varied], own.crossed[:] = firsts, 0
        own.span = (
            run.moving if columns == 1 else max(first + count for first, count in self.workspace.plan.layout.kinds)
        )
        for name in ["loops"] * bool(len(self.workspace.plan.system.unknowns)) + ["stages"] * bool(
            run.method.newton.step
        ):
            setattr(self.tape, name, self._solving(name))
            self.tape.solve = (tape.pull_solved if columns == 1 else tape.push_solved).address
        stretches = [(own.state, own.old), (run.moving, run.kept), (run.places.settings, run.places.scratch)]
        stretches.append((firsts[0] if firsts else 0, own.results if firsts else 0))
        return self._arena(own.results + self._values.size, columns), joined([np.arange(*each) for each in stretches])

    def _hook(self, writing: bool) -> None:
        """Which guards have crossed is followed even while nothing is written, since the next stretch needs to know."""
        run, own, plan = self.workspace.run, self.recorder, self.workspace.plan
        events = len(plan.guards) + len(plan.delays)
        kinds = {"tick": len(plan.ticks), "latch": len(plan.settles), "remember": len(plan.delays)}
        for name in _HOOKS:
            wanted = events if name in ("step", "jump") else writing and kinds.get(name, 1)
            setattr(run.taping, name, compiled(getattr(recorder, name)).address if wanted else 0)
        run.taping.tape, own.steps, own.stale, own.jumping = own.address, -1, 1, 0
        self.tape.length = self.tape.used = self.tape.overflowed = 0

    def _write(self, driver: Driver, budget: int, checkpoint: Checkpoint) -> int:
        """Tape a stretch, from the checkpoint at which the pass now is."""
        self._make_room(int(1.2 * budget * self._step) + 4096)
        while True:
            self._hook(writing=True)
            status = driver.advance(budget)
            if not self.tape.overflowed:
                break
            self._make_room(2 * self.tape.most_used)
            checkpoint.restore()
        if self.recorder.steps == self.workspace.run.control.steps:
            self.tape.length = self.recorder.marked_length
        return status

    def _run(self, chosen: Pass, scale: np.ndarray, stiff: bool, escort: Callable[[Driver], Callable[[], int]]) -> None:
        """Make the pass. `escort` is called at each of its starts, and gives the function that goes on by a stretch."""
        workspace, capacity = self.workspace, -1

        def escorted(driver: Driver) -> Driver:
            nonlocal capacity
            advance, capacity = escort(driver), workspace.run.delays.capacity
            return driver._replace(advance=lambda _: advance())

        workspace.run.records.keeping = 1
        try:
            while capacity != workspace.run.delays.capacity:  # a ring that has grown on the way has moved its slots
                status, stiff = workspace.attempt(chosen, scale, stiff, escorted)
        finally:
            workspace.run.taping.set(**dict.fromkeys(_HOOKS, 0))
        if status != DONE:
            raise failure(workspace, chosen, status)

    def _budget(self) -> int:
        return max(_STRETCH // self._step, self.workspace.run.delays.capacity, 16)

    def push(self, chosen: Pass, scale: np.ndarray, stiff: bool, changes: np.ndarray) -> np.ndarray:
        """The changes of the outputs as (times, outputs, directions), for `changes` of the origin in columns."""
        arena = np.zeros(0)

        def escort(driver: Driver) -> Callable[[], int]:
            nonlocal arena
            arena, origin = self._lay_out(padded(changes.shape[1]))
            arena[origin, : changes.shape[1]] = changes
            arrays, capacity = changing(self.workspace.run, self.recorder.crossed), self.workspace.run.delays.capacity

            def advance() -> int:
                if self.workspace.run.delays.capacity != capacity:
                    self.workspace.run.taping.set(**dict.fromkeys(_HOOKS, 0))
                    return driver.advance(self._budget())
                status = self._write(driver, self._budget(), Checkpoint(arrays))
                tape.push(self.tape, arena)
                return status

            return advance

        self._run(chosen, scale, stiff, escort)
        return arena[self.recorder.results :, : changes.shape[1]].reshape(*self._values.shape, -1)

    def pull(self, chosen: Pass, scale: np.ndarray, stiff: bool, adjoints: np.ndarray) -> np.ndarray:
        """The origin's adjoints, for those of the outputs; and in a second row, the largest that each has been."""
        stretches: list[tuple[Checkpoint, int]] = []
        run, drivers, whole = self.workspace.run, list[Driver](), False

        def escort(driver: Driver) -> Callable[[], int]:
            nonlocal whole
            stretches.clear()
            drivers.append(driver)
            self._lay_out(1)
            arrays = changing(run, self.recorder.crossed)
            steps = math.ceil(1.3 * len(self.workspace.timeline.times) * chosen.substeps)
            whole, size = steps * self._step < _WHOLE, sum(array.nbytes for array in arrays) // 8

            def advance() -> int:
                nonlocal whole
                whole, checkpoint = whole and not stretches, Checkpoint(arrays)
                # Longer stretches keep the checkpoints together no larger than the tape.
                stretches.append(
                    (checkpoint, steps if whole else max(self._budget(), len(stretches) * size // self._step))
                )
                if whole:
                    return self._write(driver, steps, checkpoint)
                self._hook(writing=False)
                return driver.advance(stretches[-1][1])

            return advance

        self._run(chosen, scale, stiff, escort)
        arena, origin = self._lay_out(1)
        arena[self.recorder.results :, 0], peaks = adjoints.ravel(), aligned(len(arena) + WIDTH)
        try:
            for checkpoint, budget in reversed(stretches):
                check_stop()
                if not whole:
                    checkpoint.restore()
                    self._write(drivers[-1], budget, checkpoint)
                tape.pull(self.tape, arena, peaks, self.recorder.old)
        finally:
            run.taping.set(**dict.fromkeys(_HOOKS, 0))
        return np.array([arena[origin, 0], peaks[origin]])
