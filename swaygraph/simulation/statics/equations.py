"""The equations of one static step: a backward Euler step so long that every dashpot has given way.

No mass accelerates, and each element's v is its change of d over the step's length. So a law that does not depend on
rate is loaded along the path, and any other comes to rest. The results of kernels are unknowns too, which leaves one
sparse linear system, and one equation for each result.
"""

import types
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from swaygraph.blocks.circuit import AGES, MONTHS, Application, Ids
from swaygraph.blocks.elements.bearings import Moat
from swaygraph.blocks.elements.bilinear import Bilinear
from swaygraph.blocks.elements.gap import Gap
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.blocks.structure.support import Support
from swaygraph.graphs.elimination import components
from swaygraph.graphs.lowering import Lowered
from swaygraph.graphs.model import Model, SteadyLoads
from swaygraph.graphs.rows import joined
from swaygraph.graphs.system import System
from swaygraph.simulation.statics.kernels import KernelBank
from swaygraph.solvers.plan import Plan


class StaticPlan(Plan):
    """A model under a `pattern` of loads. Its values are one vector, with a `place` for each basic signal.

    The vector starts with the `count` unknowns: those of `equations`, in the same order and with the `lengths` first;
    the results of `laws`; the factor on the pattern; and the share of the model's own sources that is on.
    """

    def __init__(self, model: Model, pattern: SteadyLoads, control: str | None = None) -> None:
        self.lowered, self.pattern, self.derived, self._signals = Lowered(model, pattern=pattern), pattern, {}, {}
        self.circuit = circuit = self.lowered.circuit
        for direction, _ in (*model.steady.ground, *pattern.ground):
            self.lowered.check_shaken(direction)
        self.largest_load = max((abs(value) for _, value in pattern.forces), default=0.0) or np.inf
        self.settles = [latch for latch in circuit.latches if latch.period is None and not latch.hint]
        states, rates = (joined([group[i] for group in circuit.states]) for i in (0, 1))
        starts = circuit.free([circuit.label(state) for state in states.tolist()], "before")
        steps, onset = self._stepped(states, rates, starts), circuit.free(["sources"], "share")
        self.system = system = System(circuit)
        self._rows = system.rows.matrix(circuit.size)
        self._rows.eliminate_zeros()

        positions, self._speeds, self.accelerations = self._coordinates(states, rates)
        joints, sliders = ([each[:2] for each in circuit.balances if each[2] == length] for length in (True, False))
        own = ~np.isin(states, joined([positions, self._speeds])) & (np.diff(self._rows.indptr)[rates] > 0)
        ticks = [latch[:2] for latch in circuit.latches if latch.period is not None]
        held, sampled = (joined([each[i] for each in (*ticks, *circuit.delays)]) for i in (0, 1))
        loops = np.array([not self._is_speed(unknown) for unknown in system.unknowns.tolist()], dtype=bool)
        balances = [(positions, self.accelerations), *joints, *sliders]
        balances.append((system.unknowns[loops], system.residuals[loops]))
        stepped, targets = joined([states[own], held]), joined([steps[own], sampled])
        live = self._come_to_rest(stepped, joined([rates[own], sampled]), len(held), balances)
        balanced, residuals = (joined([each[i] for each in balances]) for i in (0, 1))
        unknowns = joined([balanced, stepped[live]])
        self.positions, self.lengths = len(positions), len(positions) + sum(len(ids) for ids, _ in joints)
        self.balanced = self.lengths + sum(len(ids) for ids, _ in sliders)
        """How many unknowns have a balance of forces for their equation."""

        before, changed = (joined([each[i] for each in circuit.changes]) for i in (0, 1))
        forces, watched = self.element_ports("force"), np.array([self.signal(control)] if control else [], dtype=int)
        needed = system.upstream(joined([residuals, targets[live], changed, forces, watched]))
        self.laws = KernelBank([*self._layer(circuit.applications, needed)], sloped=True)
        first = joined([unknowns, self.laws.results, self.lowered.factor, onset])
        basic = np.concatenate([first, np.setdiff1d(system.rows.columns, first)])
        self.place, self.count, self.size = np.full(circuit.size, -1), len(first), len(basic)
        self.place[basic], self.signals_at = np.arange(self.size), basic
        self.layout: Any = types.SimpleNamespace(place=self.place, kept=self.size)
        self._rows = sparse.csr_array(self._rows[:, basic])

        self.equations = sparse.vstack([self.rows(residuals), self.rows(targets[live]) - self.rows(stepped[live])])
        self.arguments, self.forces = self.rows(self.laws.arguments), self.rows(forces)
        self.strokes = self.rows(self.element_ports("d"))
        self.deformations, self.befores = self.rows(changed), self.place[before]
        self._states, self._starts = self.place[states], self.place[starts]
        self.latched = self.place[joined([latch.states for latch in self.settles])]
        stops = (each.ids for each in circuit.states if each.kind in ((Gap, "contact"), (Moat, "contact")))
        self.contacts = self.place[joined([*stops])]
        """Those of them that say whether a stop is touched, and that remember nothing else."""
        self._settled = self.rows(latching := joined([latch.values for latch in self.settles]))
        self._latching = self._in_order(system.upstream(latching) & ~needed)
        self.in_order = self._in_order(needed)
        self.kinds = self._kinds(first)
        """A number for each unknown, which those in the same unit share."""

    def rows(self, signals: Ids) -> Any:
        """The sparse matrix that gives these signals from the values."""
        return self._rows[signals]

    def _stepped(self, states: Ids, rates: Ids, starts: Ids) -> Ids:
        """What each state is after a step. One with a limit is settled within the step, so that its law may be flat."""
        circuit = self.circuit
        seconds = np.where(np.isin(states, joined(circuit.hurried)), MONTHS, AGES)
        steps = circuit.combine([circuit.label(state) for state in states.tolist()], "", (starts, 1), (rates, seconds))
        driven = np.isin(rates, joined([targets[self._has_terms(sources)] for targets, sources, _ in circuit.terms]))
        clipped = {name for group in circuit.elements if isinstance(group.block, Bilinear) for name in group.names}
        trials, settled = np.arange(circuit.size), np.arange(circuit.size)
        trials[states] = settled[states] = steps
        for latch in self.settles:
            if driven[np.isin(states, latch.states)].any() and circuit.owner(latch.states[0])[0] not in clipped:
                results = joined([sources for targets, sources, _ in circuit.terms if targets is latch.values])
                for each in circuit.applications:
                    if each.results[0] in results:
                        each.variables[:] = [np.where(np.isin(ids, latch.states), trials[ids], ids) for ids in each[2]]
                        settled[latch.states] = latch.values
        return settled[states]

    def _has_terms(self, signals: Ids) -> np.ndarray:
        if "fed" not in self.derived:
            self.derived["fed"] = np.zeros(self.circuit.size, dtype=bool)
            self.derived["fed"][joined([targets for targets, _, _ in self.circuit.terms])] = True
        return self.derived["fed"][signals]

    def _coordinates(self, states: Ids, rates: Ids) -> tuple[Ids, Ids, Ids]:
        """The x, v and a of each coordinate with mass."""
        rate_of = np.zeros(self.circuit.size, dtype=int)
        rate_of[states] = rates
        positions = joined([group.ids for group in self.circuit.states if group.kind == "x"])
        speeds = self._rows[rate_of[positions]].indices
        return positions, speeds, rate_of[speeds]

    def _is_speed(self, unknown: int) -> bool:
        """Whether it is the v of a coordinate without mass, which is zero."""
        name, port = self.circuit.owner(unknown)
        return port == "v" and isinstance(self.lowered.flat.blocks.get(self.lowered.flat.owner(name)[0]), Structure)

    def _come_to_rest(self, states: Ids, causes: Ids, held: int, balances: list[tuple[Ids, Ids]]) -> np.ndarray:
        """Which states do: those on a loop, and those of elements that the motion drives. A clock keeps its value.

        `causes` are their rates or, for the last `held` of them, their next values.
        """
        circuit, size = self.circuit, self.circuit.size
        rates = self._rows[causes] - sparse.csr_array(
            (np.ones(held), (len(states) - held + np.arange(held), states[len(states) - held :])), (len(states), size)
        )
        rates = sparse.vstack([rates, *(self._rows[residuals] for _, residuals in balances)]).tocoo()
        readers = joined([joined([states, *(ids for ids, _ in balances)])[rates.row], self.system.reads.rows])
        read = joined([rates.col, self.system.reads.columns])
        loop = components(size, readers, read, "strong")
        looped = np.bincount(readers[loop[readers] == loop[read]], minlength=size) > 0
        moved, count = np.zeros(size, dtype=bool), -1
        moved[joined([before for before, _ in circuit.changes])] = True
        while count < (count := moved.sum()):
            moved[readers[moved[read]]] = True
        flat = self.lowered.flat
        attached = [flat.blocks[flat.owner(circuit.label(state))[0]].ends > 0 for state in states[~looped[states]]]
        live = looped[states]
        live[~live] = moved[states[~live]] & np.array(attached, dtype=bool)
        return live

    def _layer(self, applications: Sequence[Application], wanted: np.ndarray) -> Iterator[Application]:
        for each in applications:
            if (picked := wanted[each.results]).any():
                variables, constants = ([array[picked] for array in arrays] for arrays in each[2:])
                yield Application(each.kernel, each.results[picked], variables, constants)

    def _in_order(self, wanted: np.ndarray) -> list[tuple[KernelBank, Any, Ids]]:
        """Kernels in the order of evaluation, with the rows of their arguments and the places of their results."""
        banks = (KernelBank([*self._layer(layer, wanted)]) for stage in self.system.stages for layer in stage.layers)
        return [(each, self.rows(each.arguments), self.place[each.results]) for each in banks if len(each.results)]

    def _kinds(self, unknowns: Ids) -> Ids:
        circuit, kinds = self.circuit, np.arange(self.circuit.size)
        groups = [each.ids for each in circuit.states] + [each.ids for each in circuit.unknowns]
        for ids in groups + [each.results for each in circuit.applications]:
            kinds[ids] = ids[:1]
        kinds[unknowns[: self.lengths]] = -1
        return np.unique(kinds[unknowns], return_inverse=True)[1]

    def standing(self) -> tuple[Ids, np.ndarray]:
        """The places and values of the model's own sources that are on: constants, and those that place a support."""
        supports = [ports["x"] for group, ports in self.lowered.groups if isinstance(group.block, Support)]
        placing = self.system.upstream(joined(supports))
        on = {
            signal: float(source(0.0))
            for signal, source in self.circuit.sources.items()
            if not isinstance(source, tuple)
            and (placing[signal] or (source.pieces.end == np.inf and source.pieces.coefficients.size == 1))
        }
        return self.place[np.array([*on], dtype=int)], np.array([*on.values()])

    def mass(self) -> Any:
        """The mass matrix of the positions, halved."""
        return self._account("kinetic", self.place[self._speeds])

    def loads(self) -> np.ndarray:
        """The pattern's forces on the positions."""
        return self._account("input", self.place[self.lowered.factor]).toarray()[0]

    def _account(self, kind: str, places: Ids) -> Any:
        """The factors on the products of these values with the speeds, in a part of the energy balance."""
        first, second = (joined([each[i] for each in self.circuit.accounts if each.kind == kind]) for i in (2, 3))  # type: ignore[misc]
        return self.rows(first)[:, places].T @ self.rows(second)[:, self.place[self._speeds]]

    def latches(self, values: np.ndarray) -> np.ndarray:
        """What `settle` makes of the `latched` states."""
        return self._settled @ evaluated(self._latching, values)

    def settled(self, values: np.ndarray) -> np.ndarray:
        """The values at the end of a step, made ready for the next."""
        values = values.copy()
        values[self.latched] = self.latches(values)
        self.begin_step(values)
        return values

    def begin_step(self, values: np.ndarray) -> None:
        """Make the values those from which the next step starts."""
        values[self._starts], values[self.befores] = values[self._states], self.deformations @ values


def evaluated(layers: list[tuple[KernelBank, Any, Ids]], values: np.ndarray) -> np.ndarray:
    """`values`, with the results of these kernels written into them."""
    for bank, arguments, results in layers:
        values[results] = bank.values(arguments @ values)
    return values
