"""Nonlinear algebraic loops, solved inside each evaluation by a damped Newton method that keeps its factors."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from swaygraph.blocks.circuit import Ids
from swaygraph.graphs.rows import joined
from swaygraph.graphs.system import Stage
from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import Floats, Ints, Struct, padded
from swaygraph.native.simd import larger
from swaygraph.solvers.program.assembler import MARGIN, Assembler
from swaygraph.solvers.program.interpreter import Program, execute
from swaygraph.solvers.program.sparse import Sparse, dependence, differences, factorise, pattern, solve

if TYPE_CHECKING:
    from swaygraph.solvers.program.layout import Layout

# A loop's part of the work array: two flags, these vectors, and then its factors. `_LARGEST` is each unknown's size in
# its own units: the largest that it has been, or that the terms it is added to have been. `_TERMS` is the
# size of the terms of each residual.
_KNOWN, _FAILED, _HEADER = 0, 1, 8
_RESIDUAL, _TRIAL, _STEP, _FROM, _NUDGES, _LARGEST, _TERMS, _BEFORE, _VECTORS = range(9)


class Loop(Struct):
    residuals: Program
    shape: Sparse
    redundant: Ints
    unknowns: int
    memory: int
    pitch: int
    linear: int
    inputs: int
    input_places: Ints
    """What the loop reads from outside. Their values are saved after its factors."""
    terms: int
    owners: Ints
    places: Ints
    weights: Floats
    """For each term that is added to an unknown: that unknown, the term's place, and its factor over the unknown's."""


class LoopTable(Struct):
    """The table that a program passes with the call."""

    loop: Loop


class LoopSolver:
    """The loops of one stage. Its memory is in the work array, so runs share nothing."""

    def __init__(self, layout: "Layout", stage: Stage, residuals: Program) -> None:
        system = layout.system
        self.ids = system.unknowns[stage.unknowns]
        redundant = system.elimination.redundant[stage.unknowns]
        structure = dependence(system, system.residuals[stage.unknowns], self.ids)
        shape = pattern(structure, np.arange(len(self.ids)), last=redundant)
        pitch = padded(len(self.ids))
        own = joined([self.ids, *(each.results for layer in stage.layers for each in layer)])
        inputs = np.setdiff1d(system.reads.take(own).columns, np.append(own, system.circuit.one))
        size = _HEADER + _VECTORS * pitch + int(shape.starts[len(self.ids)]) + len(inputs)
        self.loop = Loop(
            residuals=residuals,
            shape=shape,
            redundant=redundant.astype(np.int64),
            unknowns=int(layout.place[self.ids[0]]),
            memory=layout.reserve(extra=size + MARGIN),
            pitch=pitch,
            linear=layout.is_linear(stage),
            inputs=len(inputs),
            input_places=layout.place[inputs].astype(np.int64),
            **_terms_beside(layout, stage, self.ids),
        )

    def call(self, out: Assembler) -> None:
        out.call(solve_loop.address, [self.loop.address], held=self.loop)

    def failed(self, work: np.ndarray) -> int | None:
        """The unknown that had no solution in the last evaluation, if any."""
        flag = int(work[self.loop.memory + _FAILED])
        return int(self.ids[flag - 1]) if flag else None


def _terms_beside(layout: "Layout", stage: Stage, unknowns: Ids) -> dict[str, Any]:
    """The states and sources that the loop's laws read in one sum with an unknown. They limit its precision."""
    system = layout.system
    rows = system.rows.take(joined([ids for layer in stage.layers for each in layer for ids in each.variables]))
    position, factors = np.full(system.circuit.size, -1), np.abs(rows.values[:, 0])
    position[unknowns] = np.arange(len(unknowns))
    own, strongest = np.flatnonzero((position[rows.columns] >= 0) & (factors > 0)), np.zeros(len(unknowns))
    np.maximum.at(strongest, position[rows.columns[own]], factors[own])
    own = own[factors[own] > 0.1 * strongest[position[rows.columns[own]]]]
    sums = rows.take(rows.rows[own])
    given = ~system.computed[sums.columns]
    entries = own[sums.rows[given]]
    return {
        "terms": len(entries),
        "owners": position[rows.columns[entries]].astype(np.int64),
        "places": layout.place[sums.columns[given]].astype(np.int64),
        "weights": np.abs(sums.values[given, 0]) / factors[entries],
    }


@inline
def _vector(loop: Loop, work: Floats, which: int) -> Floats:
    return work + (loop.memory + _HEADER + which * loop.pitch)


@inline
def _residual(loop: Loop, work: Floats, which: int) -> float:
    """Compute the residuals into a vector, and return their squared length."""
    values, length = _vector(loop, work, which), 0.0
    execute(loop.residuals, work, values)
    for i in range(loop.shape.size):
        length += values[i] * values[i]
    return length


@jit
def _linearise(loop: Loop, work: Floats) -> int:
    """Factorise the Jacobian. The unknowns' units are not known, so each nudge grows until its residual feels it."""
    shape, q, factors = loop.shape, work + loop.unknowns, _vector(loop, work, _VECTORS)
    residual, nudged = _vector(loop, work, _RESIDUAL), _vector(loop, work, _TRIAL)
    nudges, origin, largest = _vector(loop, work, _NUDGES), _vector(loop, work, _FROM), _vector(loop, work, _LARGEST)
    for e in range(shape.starts[shape.size]):
        factors[e] = 0.0
    for k in range(loop.terms):
        largest[loop.owners[k]] = larger(abs(loop.weights[k] * work[loop.places[k]]), largest[loop.owners[k]])
    for i in range(shape.size):
        origin[i], nudges[i] = q[i], 1e-5 * abs(q[i]) + 1e-8 * largest[i] or 1e-60
    for colour in range(shape.colours):
        first, last = shape.colour_starts[colour], shape.colour_starts[colour + 1]
        for attempt in range(24):
            for k in range(first, last):
                q[shape.colour_members[k]] += nudges[shape.colour_members[k]]
            _residual(loop, work, _TRIAL)
            felt = True
            for k in range(first, last):
                i = shape.colour_members[k]
                q[i] = origin[i]
                unfelt = abs(nudged[i] - residual[i]) <= 1e-6 * abs(residual[i])
                if unfelt and attempt < (7 if largest[i] else 23):
                    nudges[i], felt = 1e3 * nudges[i], False
            if felt:
                break
        differences(shape, colour, residual, nudged, nudges, factors)
    terms = _vector(loop, work, _TERMS)
    for r in range(shape.size):
        terms[shape.order[r]] = 0.0
        for e in range(shape.starts[r], shape.starts[r + 1]):
            terms[shape.order[r]] += abs(factors[e]) * larger(abs(q[shape.columns[e]]), largest[shape.columns[e]])
    return factorise(shape, factors, nudges, 1e-9)


@inline
def _newton_step(loop: Loop, work: Floats) -> tuple[float, int]:
    """The step from here; returns the largest share of an unknown that it changes, and which unknown that is."""
    shape, q, factors = loop.shape, work + loop.unknowns, _vector(loop, work, _VECTORS)
    residual, step, largest = _vector(loop, work, _RESIDUAL), _vector(loop, work, _STEP), _vector(loop, work, _LARGEST)
    solved = True
    for i in range(shape.size):
        step[i] = -residual[i]
        solved &= abs(residual[i]) <= 2e-15 * _vector(loop, work, _TERMS)[i]
    if solved:  # to rounding, which would move unknowns that share a load at random
        return 0.0, 0
    solve(shape, factors, step)
    most, which = 0.0, 0
    for i in range(shape.size):
        if not loop.redundant[i] and factors[shape.diagonals[shape.ranks[i]]] == 0:
            step[i] = residual[i]  # flat here, so go the way that the loop itself pushes
        share = abs(step[i]) / (larger(abs(q[i]), 1e-3 * largest[i]) + 1e-250)
        if share > most:
            most, which = share, i
    return most, which


@inline
def _move(loop: Loop, work: Floats, share: float) -> float:
    q, origin, step = work + loop.unknowns, _vector(loop, work, _FROM), _vector(loop, work, _STEP)
    for i in range(loop.shape.size):
        q[i] = origin[i] + share * step[i]
    return _residual(loop, work, _RESIDUAL)


@jit
def _search(loop: Loop, work: Floats, length: float, after: float) -> float:
    """After a step that overshot, as across a saturation: bisect to where the residual turns against the old one."""
    before, residual = _vector(loop, work, _BEFORE), _vector(loop, work, _RESIDUAL)
    low, high, share = 0.0, 1.0, 1.0
    for attempt in range(60):
        along = 0.0
        for i in range(loop.shape.size):
            along += before[i] * residual[i]
        if abs(along) < 0.01 * length or (share == 1 and along > 0 and after < length):
            break
        if along > 0 and share < 1:
            low = share
        else:
            high = share
        share = 0.5 * (low + high) if low or attempt < 4 else 0.03 * high
        after = _move(loop, work, share)
    return after


@jit
def _is_rounding(loop: Loop, work: Floats) -> bool:
    """Whether each residual is no larger than what the last digits of the loop's inputs would change it by."""
    residual, shaken, terms = _vector(loop, work, _RESIDUAL), _vector(loop, work, _TRIAL), _vector(loop, work, _TERMS)
    saved = _vector(loop, work, _VECTORS) + loop.shape.starts[loop.shape.size]
    for k in range(loop.inputs):
        saved[k] = work[loop.input_places[k]]
        work[loop.input_places[k]] *= 1 + 1e-14 * (1 + k * 7919 % 13)
    _residual(loop, work, _TRIAL)
    for k in range(loop.inputs):
        work[loop.input_places[k]] = saved[k]
    _residual(loop, work, _RESIDUAL)
    found = True
    for i in range(loop.shape.size):
        found &= abs(residual[i]) <= abs(shaken[i] - residual[i]) + 1e-12 * terms[i]
    return found


@inline
def _iterate(loop: Loop, work: Floats) -> int:
    """Returns 0, or one more than the position of an unknown that has no solution."""
    q, flags, origin = work + loop.unknowns, work + loop.memory, _vector(loop, work, _FROM)
    length, which = _residual(loop, work, _RESIDUAL), 0
    for iteration in range(100):
        if not 0 < length < math.inf:  # solved exactly, or the trouble lies upstream
            return 0
        fresh = not flags[_KNOWN]
        if fresh:
            flags[_KNOWN] = _linearise(loop, work) == 0
        most, which = _newton_step(loop, work)
        if most <= 1e-12 or (loop.linear and iteration > 1):  # one step and one refinement reach rounding
            if fresh:
                _residual(loop, work, _RESIDUAL)
            return 0
        for i in range(loop.shape.size):
            origin[i], _vector(loop, work, _BEFORE)[i] = q[i], _vector(loop, work, _RESIDUAL)[i]
        after = _move(loop, work, 1.0)
        if not loop.linear and not after < 1e-3 * length:
            flags[_KNOWN] = 0
            if not fresh and not after < length:
                after = _move(loop, work, 0.0)
            elif fresh and not after < 0.25 * length:
                if most < (1e-6 if iteration > 20 else 1e-9):  # rounding is all that is left
                    return 0
                after = _search(loop, work, length, after)
                if not after < 0.25 * length and _is_rounding(loop, work):
                    return 0
        length = after
    return which + 1


@entry
def solve_loop(work: Floats, table: LoopTable, numbers: Floats, out: Floats) -> int:
    loop = table.loop
    q, largest, failed = work + loop.unknowns, _vector(loop, work, _LARGEST), _iterate(loop, work)
    if failed:
        work[loop.memory + _FAILED] = failed
    for i in range(loop.shape.size):
        if failed:
            q[i] = math.nan
        largest[i] = larger(abs(q[i]), largest[i])
    return 0
