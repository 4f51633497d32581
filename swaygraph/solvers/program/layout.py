"""Where each signal lives in the work array, and the programs that compute signals there."""

import functools
from typing import Any

import numpy as np

from swaygraph.blocks.circuit import Application, Ids
from swaygraph.graphs.rows import Rows, joined
from swaygraph.graphs.system import Stage, System
from swaygraph.native.memory import WIDTH
from swaygraph.solvers.program.assembler import MARGIN, Assembler
from swaygraph.solvers.program.interpreter import Program
from swaygraph.solvers.program.loops import LoopSolver

MOST_EXPONENTIAL = {1: 1024, WIDTH: 24}
"""The most states for exponential steps, whose product is dense; by the number of lanes."""


class Layout:
    """In order: states that move, states that are only latched, unknowns, delays, sources, settings, kernels' arrays.

    Places are counted from the first state; the array has a margin of zeros at both ends.
    """

    def __init__(self, system: System, lanes: int) -> None:
        self.system, self.lanes, circuit = system, lanes, system.circuit
        self.place, self.size = np.full(circuit.size, -1), 0
        kinds: dict[Any, list[Any]] = {"x": [], "v": []}
        for group in circuit.states:
            kinds.setdefault(group.kind, []).append(group)
        rates = {kind: joined([group.rates for group in groups]) for kind, groups in kinds.items()}
        moving = [kind for kind in kinds if kind in ("x", "v") or len(system.rows.take(rates[kind]).columns)]
        states = {kind: joined([group.ids for group in groups]) for kind, groups in kinds.items()}
        tight = sum(len(states[kind]) for kind in moving) <= WIDTH and not circuit.dissipators
        self.kinds = [(self.reserve(states[kind], align=not tight), len(states[kind])) for kind in moving]
        """(first place, count) of each kind of moving state; positions come first, then velocities."""
        self.moving = self.reserve()
        self.paired = 0 if tight or len(states["x"]) != len(states["v"]) else self.kinds[1][0]
        self.rates = [joined([rates[kind] for kind in moving])] if tight else [rates[kind] for kind in moving]
        for kind in kinds:
            if kind not in moving:
                self.reserve(states[kind])
        self.unknowns = self.reserve()
        for stage in system.stages:
            self.reserve(system.unknowns[stage.unknowns])
        self.delays = self.reserve(joined([group.ids for group in circuit.delays]))
        self.kept = self.reserve()
        """What a run stores at each output time ends here."""
        self.sources = self.reserve(np.array([*circuit.sources, *circuit.one]))
        self.slopes = self.reserve(extra=self.reserve() - self.sources)
        self.past = self.reserve(extra=MARGIN * (self.moving <= MOST_EXPONENTIAL[lanes]))
        """The slopes of the sources and, for exponential steps, the past nonlinear forces."""
        self.settings = self.reserve()
        for setting in circuit.settings:
            self.reserve(setting.ids)
        self.scratch = self.reserve()
        self.variables: dict[int, list[tuple[int, Ids | None]]] = {}
        """For each application, by its `id`: what `_variable` gives for each of its variables."""
        for wanted in (True, False):
            for stage in system.stages:
                for each in (each for layer in stage.layers for each in layer if stage.moving == wanted):
                    self.variables[id(each)] = [self._variable(ids) for ids in each.variables]
                    self.reserve(each.results)
            self.size += MARGIN  # keeps a NaN in a port that only reports from reaching the rates
        self.loops = {id(stage): self._loop(stage) for stage in system.stages if len(stage.unknowns)}

    def reserve(self, ids: Ids | None = None, align: bool = True, extra: int = 0) -> int:
        """Places for signals, and `extra` more; returns the first."""
        first = self.size + (-self.size % (WIDTH // self.lanes) if align else 0)
        if ids is not None:
            self.place[ids] = first + np.arange(len(ids))
        self.size = first + extra + (0 if ids is None else len(ids))
        return first

    def _variable(self, ids: Ids) -> tuple[int, Ids | None]:
        """Where a kernel reads a variable, and the signals to write there first, unless it is there already."""
        rows = self.system.rows.take(ids)
        if _is_copy(rows):
            places = self.place[rows.columns]
            if places[0] >= 0 and places[0] * self.lanes % WIDTH == 0 and (np.diff(places) == 1).all():
                return int(places[0]), None
        return self.reserve(extra=len(ids)), ids

    def _loop(self, stage: Stage) -> LoopSolver:
        inner = self.assembler()
        self._layers(inner, stage.layers)
        return LoopSolver(self, stage, self.finish(inner, [self.system.residuals[stage.unknowns]])[0])

    def placed(self, ids: Ids) -> Rows:
        """The signals' rows, with places for columns."""
        rows = self.system.rows.take(ids)
        return Rows(rows.starts, self.place[rows.columns], rows.values)

    def assembler(self) -> Assembler:
        return Assembler(self.lanes, self.system.circuit.cases)

    def _layers(self, out: Assembler, layers: list[list[Application]]) -> None:
        for layer in layers:
            self._layer(out, layer, [None] * len(layer))

    def _layer(self, out: Assembler, layer: list[Application], targets: list[int | None]) -> None:
        """A kernel with a target writes there among the program's results."""
        for place, ids in (variable for each in layer for variable in self.variables[id(each)]):
            if ids is not None:
                out.product(self.placed(ids), place)
        for each, target in zip(layer, targets):
            first = self.place[each.results[0]] if target is None else target
            places = [first, *(place for place, _ in self.variables[id(each)])]
            out.kernel(each.kernel.address, len(each.results), each.constants, places, target is not None)

    def finish(self, out: Assembler, segments: list[Ids]) -> list[Program]:
        """End a program with its results. Each segment starts on a whole vector."""
        out.results()
        for ids, target in zip(segments, self.targets(segments)):
            out.product(self.placed(ids), target)
        return out.programs()

    def targets(self, segments: list[Ids]) -> list[int]:
        """Where each segment of results starts, and where the last ends."""
        unit = WIDTH // self.lanes
        return np.cumsum([0, *(len(ids) + -len(ids) % unit for ids in segments)]).tolist()

    def nonlinear(self) -> Assembler:
        """The start of a program that computes every kernel and unknown that the rates need."""
        return self._nonlinear.copy()

    @functools.cached_property
    def _nonlinear(self) -> Assembler:
        return self._stages(skipped=set())

    def _stages(self, skipped: set[int]) -> Assembler:
        out = self.assembler()
        for stage in (stage for stage in self.system.stages if id(stage) not in skipped):
            if id(stage) in self.loops:
                self.loops[id(stage)].call(out)
            elif stage.moving:
                self._layers(out, stage.layers)
        return out

    @functools.cached_property
    def opened(self) -> list[Stage]:
        """The large linear loops. An implicit step treats their unknowns like states, to keep its matrix sparse."""
        return [stage for stage in self.system.stages if len(stage.unknowns) and self.is_linear(stage)]

    def is_linear(self, stage: Stage) -> bool:
        return not stage.layers and bool(
            np.isin(self.system.unknowns[stage.unknowns], self.system.elimination.linear).all()
        )

    def unsolved(self) -> Program:
        """The rates with the `opened` loops left as they are, and their residuals at the places of their unknowns."""
        out = self._stages(skipped={*map(id, self.opened)})
        out.results()
        for stage in self.opened:
            out.product(
                self.placed(self.system.residuals[stage.unknowns]), self.place[self.system.unknowns[stage.unknowns[0]]]
            )
        return self.finish(out, self.rates)[0]

    def bare_rates(self) -> list[Program]:
        """The rates, less those of paired positions. A kernel whose results are a kind's rates writes them there.

        For the oscillators of reduced structures, it gives their `loads`.
        """
        targets, out, direct, rates = self.targets(self.rates), self.assembler(), {}, list(self.rates)
        if len(loads := joined([each.loads for each in self.system.circuit.reduced])):
            rates[1] = np.concatenate([loads, rates[1][len(loads) :]])
        readers = np.bincount(
            np.concatenate([self.system.rows.take(joined(self.rates)).columns, self.system.reads.columns])
        )
        for segment, ids in enumerate(self.rates):
            rows = self.system.rows.take(ids)
            if len(ids) and _is_copy(rows) and (readers[rows.columns] == 1).all():
                direct[rows.columns.tobytes()] = segment
        written = set()
        for layer in (layer for stage in self.system.stages if stage.moving for layer in stage.layers):
            segments = [direct.get(each.results.tobytes()) for each in layer]
            self._layer(out, layer, [None if segment is None else targets[segment] for segment in segments])
            written.update(segments)
        out.results()
        for segment, ids in enumerate(rates):
            if segment not in written and (segment or not self.paired):
                out.product(self.placed(ids), targets[segment])
        return out.programs()

    def reader(self, segments: list[Ids]) -> list[Program]:
        """A program that computes these signals, once the rates have been computed in the same work array."""
        out, needed = self.assembler(), self.system.upstream(joined(segments))
        for stage in reversed(self.system.stages):  # a kernel runs for all its instances, so all need their inputs
            for each in (each for layer in stage.layers for each in layer if not stage.moving):
                if needed[each.results].any():
                    needed |= self.system.upstream(each.results)
        for stage in self.system.stages:
            if not stage.moving:
                self._layers(out, [[each for each in layer if needed[each.results[0]]] for layer in stage.layers])
        return self.finish(out, segments)


def _is_copy(rows: Rows) -> bool:
    return np.array_equal(rows.rows, np.arange(rows.size)) and bool((rows.values == 1).all())
