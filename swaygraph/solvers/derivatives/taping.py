"""The Python side of a tape: the equations that it needs, the rows of its arena, and the writing of one stretch."""

import functools
import itertools

import numpy as np

from swaygraph.blocks.circuit import Ids
from swaygraph.graphs.rows import joined
from swaygraph.native.memory import WIDTH, aligned, location, padded
from swaygraph.solvers.allocation import compiled
from swaygraph.solvers.context import MOST_STAGES
from swaygraph.solvers.derivatives import recorder, tape
from swaygraph.solvers.derivatives.linearised import Lineariser
from swaygraph.solvers.derivatives.operations import COLUMNS, SPANS, VALUES
from swaygraph.solvers.driver.delays import POINTS
from swaygraph.solvers.program.assembler import MARGIN
from swaygraph.solvers.program.sparse import dependence, pattern
from swaygraph.solvers.workspace import Driver, Workspace

_HOOKS = ("stage", "output", "tick", "latch", "remember", "step", "jump")


class Taper:
    """For a workspace, its `outputs`, and the positions of the sources whose samples are `varied`.

    A run's *origin* is one vector of all that it depends on: the kept part of the work array at the start, the
    settings, and for each varied source the coefficients of its pieces and its last value.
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
        self.step = (MOST_STAGES - 2) * (parts["rates"].compiled.weights + 32)
        """About how many numbers a step takes on the tape."""
        for name in (name for name in read if len(read[name])):
            moved = sources if name == "settling" else sources[varied]  # an event's shift moves every source
            parts[name] = Lineariser(layout, [read[name]], [layout.kept], moved, room)
            self.step += parts[name].compiled.weights + 3 * len(read[name])
        self._rows = padded(max(part.size for part in parts.values()))
        self.tape = tape.Tape(moving=layout.moving, kept=layout.kept, out=layout.reserve())
        self.tape.set(**{name: part.compiled for name, part in parts.items()})
        self.make_room(2 * self.step + 4096)
        if len(plan.system.unknowns):
            self.tape.loops = self._system(states=False)

        blocks = sorted({circuit.owner(state)[0] for latch in plan.settles for state in latch.states})
        numbers = {name: i for i, name in enumerate(blocks)}
        owners = [numbers.get(circuit.owner(guard)[0], -1) for guard in plan.guards] + [-1] * WIDTH
        size, guards = run.places.size + MARGIN, padded(len(plan.guards))
        self.recorder = recorder.Recorder(tape=self.tape, owners=np.array(owners), varied=len(varied))
        self.recorder.set(crossed=np.zeros(guards + 1), inputs=np.zeros(len(sources) + 1, dtype=np.int64))
        self.recorder.set(work=aligned(size + MARGIN)[MARGIN:], values=aligned(size + guards), before=aligned(run.kept))

        # Which guards have crossed is followed even while nothing is written, since the next stretch needs to know.
        always = dict.fromkeys(("step", "jump") if len(plan.guards) or plan.delays else ())
        writing = {"stage": 1, "output": 1, "tick": plan.ticks, "latch": plan.settles, "remember": plan.delays}
        self._hooks = [
            {name: compiled(getattr(recorder, name)).address if name in used else 0 for name in _HOOKS}
            for used in (always, [*always, *filter(writing.get, writing)])
        ]

    def make_room(self, numbers: int) -> None:
        if numbers > self.tape.most_used:
            length = numbers // 4
            self.tape.set(numbers=aligned(numbers, fill=None), operations=np.empty(tape.FIELDS * length, np.int64))
            self.tape.set(most_used=numbers, most_length=length)

    def _arena(self, rows: int, columns: int) -> np.ndarray:
        run, whole = self.workspace.run, aligned(rows * columns + 2 * MARGIN)
        whole[MARGIN + COLUMNS], whole[MARGIN + VALUES] = columns, location(run.work[run.places.settings :])
        self._header = whole[:MARGIN]
        return whole[MARGIN:-MARGIN].reshape(rows, columns)

    def mark_spans(self, arena: np.ndarray) -> None:
        """Once the changes of the settings are in an arena, note for each the columns that are not zero."""
        places = self.workspace.run.places
        used = arena[: places.scratch] != 0
        first, last = used.argmax(axis=1) & -WIDTH, (arena.shape[1] - used[:, ::-1].argmax(axis=1)) * used.any(axis=1)
        self._spans = np.column_stack([first, last]).astype(float)
        self._header[SPANS] = location(self._spans)

    def _system(self, states: bool) -> tape.LinearSystem:
        """For the unknowns, and perhaps the moving `states` too."""
        layout, system = self.workspace.plan.layout, self.workspace.plan.system
        groups = [each for each in system.circuit.states if states and layout.place[each.ids[0]] < layout.moving]
        causes = joined([*(each.ids for each in groups), system.unknowns])
        results = joined([*(each.rates for each in groups), system.residuals])
        last = np.append(np.zeros(len(causes) - len(system.unknowns), dtype=bool), system.elimination.redundant)
        shape = pattern(dependence(system, results, causes), layout.place[causes], last)
        probe = self._arena(self._rows, padded(shape.colours))
        probe[shape.colour_members, np.repeat(np.arange(shape.colours), np.diff(shape.colour_starts))] = 1
        arrays = {"factors": np.zeros(shape.starts[shape.size]), "vector": np.zeros(layout.kept)}
        return tape.LinearSystem(shape=shape, probe=probe, **arrays)

    @functools.cached_property
    def _stages(self) -> tape.LinearSystem:
        return self._system(states=True)

    def begin(self, columns: int, results: int) -> tuple[np.ndarray, Ids]:
        """For the pass that has just been started: an arena that ends with so many results, and the origin's rows."""
        run, own, plan = self.workspace.run, self.recorder, self.workspace.plan
        ring = run.delays.capacity * (1 + POINTS * run.delays.count)
        pieces = [self.workspace.loading.sources[i].coefficients.size + 1 for i in self.varied]
        sizes = [self._rows, run.moving, run.moving, MOST_STAGES * run.moving, 1, run.events.guards.size, ring, *pieces]
        own.state, own.old, own.stages, own.shift, own.shifts, own.ring, *firsts = itertools.accumulate(sizes)
        own.inputs[self.varied], own.results, own.crossed[:] = firsts[:-1], firsts[-1], 0
        own.span = run.moving if columns == 1 else max(first + count for first, count in plan.layout.kinds)
        if run.method.newton.step:
            self.tape.stages = self._stages
        if run.method.newton.step or len(plan.system.unknowns):
            self.tape.solve = (tape.pull_solved if columns == 1 else tape.push_solved).address
        origin = (own.state, own.old), (run.moving, run.kept), (run.places.settings, run.places.scratch)
        rows = np.concatenate([np.arange(*ends) for ends in (*origin, (firsts[0], firsts[-1]))])
        return self._arena(own.results + results, columns), rows

    def advance(self, driver: Driver, budget: int, writing: bool) -> int:
        """Go on by a stretch. If it is written, the tape then holds all of it, unless that has `overflowed`."""
        run, own, taping = self.workspace.run, self.recorder, self.workspace.run.taping
        if writing:
            self.make_room(int(1.2 * budget * self.step) + 4096)
        own.steps, own.stale, own.jumping = -1, 1, 0
        self.tape.length = self.tape.used = self.tape.overflowed = 0
        taping.set(tape=own.address, **self._hooks[writing])
        try:
            status = driver.advance(budget)
        finally:
            taping.stage = taping.output = taping.tick = taping.latch = taping.remember = taping.step = taping.jump = 0
        if own.steps == run.control.steps:  # the last attempt did not stand
            self.tape.length = own.marked_length
        return status
