"""Reduces every signal of a circuit to a sum of basic ones, and solves the linear algebraic loops on the way.

Inerters, full mass matrices, acceleration feedback and linear joints are all such loops. Each loop is cut by making a
signal an unknown. Unknowns that only linear relations tie are solved for here; the rest are left to the solver.
"""

from collections.abc import Iterator

import networkx as nx
import numpy as np

from swaygraph.blocks.circuit import Circuit, Ids, Unknowns
from swaygraph.errors import Error
from swaygraph.graphs.rows import Rows, joined

_DENSE_LOOP = 300
"""A sparse linear loop with more unknowns is solved during the run, since its inverse would be dense."""
_DENSE_STATIC_LOOP = 20  # statics factors one sparse matrix anyway


class Elimination:
    """`rows[s]` gives signal s in terms of states, sources, delays, kernel results and the remaining `unknowns`."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        wide = np.zeros(circuit.cases)
        kept = [(t, s, f, f[:, 0] != 0 if f.shape[1] == 1 else slice(None)) for t, s, f in circuit.terms]
        self.targets = joined([targets[keep] for targets, _, _, keep in kept])
        self.sources = joined([sources[keep] for _, sources, _, keep in kept])
        self.factors = np.concatenate([np.zeros((0, circuit.cases))] + [f[keep] + wide for _, _, f, keep in kept])
        self._original = self._edges()
        self._declared = joined([group.ids for group in circuit.unknowns])
        """The unknowns that blocks have declared, unlike those that cut a loop of wires."""
        linear = self._cut_loops()
        self.rows = self._substitute()
        self.unknowns = joined([group.ids for group in circuit.unknowns])
        self.residuals = joined([group.residuals for group in circuit.unknowns])
        self.redundant = joined([np.full(len(group.ids), group.redundant) for group in circuit.unknowns]).astype(bool)
        self.linear = linear
        """The unknowns that only linear relations tie, whether they were solved for here or not."""
        if len(linear):
            left = ~np.isin(self.unknowns, self._solve(np.flatnonzero(np.isin(self.unknowns, linear))))
            self.unknowns, self.residuals, self.redundant = (
                self.unknowns[left],
                self.residuals[left],
                self.redundant[left],
            )

    def _edges(self, kernels: bool = True, unknowns: bool = True) -> tuple[Ids, Ids]:
        """(reader, read) for each direct feedthrough between two signals."""
        pairs = [(self.targets, self.sources)]
        for ids, sources, _ in self.circuit.expansions:  # the first stands between the others and all that they read
            pairs += [(ids[1:], ids[:1].repeat(len(ids) - 1)), (ids[:1].repeat(len(sources)), sources)]
        if kernels:
            pairs += [pair for each in self.circuit.applications for pair in each.reads]
        if unknowns:
            pairs += [(group.ids, group.residuals) for group in self.circuit.unknowns]
        return joined([reader for reader, _ in pairs]), joined([read for _, read in pairs])

    def _loops(self, readers: Ids, read: Ids) -> tuple[Ids, Ids]:
        """Each signal's strongly connected component, and how many signals it reads in that component."""
        component = components(self.circuit.size, readers, read, "strong")
        return component, np.bincount(readers[component[readers] == component[read]], minlength=self.circuit.size)

    def _cut_loops(self) -> Ids:
        """Leave no cycle that does not pass through an unknown. Returns the unknowns of linear loops."""
        circuit = self.circuit
        component, inside = self._loops(*self._original)
        if not inside.any():
            return joined([])
        declared, results = self._declared, joined([a.results for a in circuit.applications])
        linear = declared[(inside[declared] > 0) & ~np.isin(component[declared], component[results])]

        _, inside = self._loops(*self._edges(unknowns=False))
        for application in circuit.applications:
            if (cyclic := inside[application.results] > 0).any():
                application.results[cyclic] = self._cut(application.results[cyclic])

        # Every cycle meets a signal that reads two others in the loop, unless the loop is one plain ring.
        component, inside = self._loops(*self._edges(kernels=False, unknowns=False))
        merges = np.flatnonzero(inside > 1)
        ringed = np.flatnonzero((inside == 1) & ~np.isin(component, component[merges]))
        cuts = np.concatenate([merges, ringed[np.unique(component[ringed], return_index=True)[1]]])
        before, stand_ins = len(self.targets), self._cut(cuts)
        moved = np.arange(circuit.size)
        moved[cuts] = stand_ins
        self.targets[:before] = moved[self.targets[:before]]
        return np.concatenate([linear, cuts])

    def _cut(self, signals: Ids) -> Ids:
        """Make `signals` unknowns that must equal the new signals which this returns."""
        labels = [self.circuit.label(signal) for signal in signals]
        stand_ins, residuals = self.circuit.signals(labels, ""), self.circuit.signals(labels, "")
        self.circuit.unknowns.append(Unknowns(signals, residuals, redundant=False))
        ones = np.ones((len(signals), self.circuit.cases))
        self.targets = np.concatenate([self.targets, residuals, residuals])
        self.sources = np.concatenate([self.sources, stand_ins, signals])
        self.factors = np.concatenate([self.factors, ones, -ones])
        return stand_ins

    def _substitute(self) -> Rows:
        circuit = self.circuit
        basic = joined(
            [circuit.one, np.fromiter(circuit.sources, dtype=np.int64)]
            + [
                group.ids
                for groups in (circuit.states, circuit.settings, circuit.delays, circuit.unknowns, circuit.expansions)
                for group in groups
            ]
            + [application.results for application in circuit.applications]
        )
        is_basic = np.zeros(circuit.size, dtype=bool)
        is_basic[basic] = True
        values = np.concatenate([self.factors, np.ones((len(basic), circuit.cases))])
        rows = Rows.gather(circuit.size, joined([self.targets, basic]), joined([self.sources, basic]), values)
        while not is_basic[rows.columns].all():
            rows = rows.times(rows)
        return rows

    def _solve(self, which: Ids) -> Ids:
        """Substitute the solutions for these unknowns, where that is cheap. Returns those that are gone."""
        unknowns, size = self.unknowns[which], self.circuit.size
        equations, place = self.rows.take(self.residuals[which]), np.full(size, -1)
        place[unknowns] = np.arange(len(unknowns))
        tied = place[equations.columns] >= 0
        component = components(len(unknowns), equations.rows[tied], place[equations.columns[tied]], "weak")
        entries = []
        for members in grouped(component):
            block = equations.take(members)
            if (
                len(members) <= (_DENSE_STATIC_LOOP if self.circuit.slow else _DENSE_LOOP)
                or len(block.columns) > len(members) ** 2 / 10
            ):
                entries.append(self._solution(unknowns[members], block))
        solved = np.unique(joined([rows for rows, _, _, _ in entries]))
        others = np.setdiff1d(np.arange(size), solved)
        entries.append((others, others, others, np.ones((len(others), self.circuit.cases))))
        self.rows = self.rows.times(Rows.gather(size, *(np.concatenate([e[i] for e in entries]) for i in (1, 2, 3))))
        return solved

    def _solution(self, unknowns: Ids, equations: Rows) -> tuple[Ids, Ids, Ids, np.ndarray]:
        """The unknowns, and the entries (rows, columns, values) that give them in terms of other signals."""
        others = np.setdiff1d(equations.columns, unknowns)
        columns, count = np.concatenate([unknowns, others]), len(unknowns)
        order = np.argsort(columns)
        dense = np.zeros((self.circuit.cases, count, len(columns)))
        places = order[np.searchsorted(columns[order], equations.columns)]
        dense[:, equations.rows, places] = equations.values.T
        try:
            inverse = np.linalg.inv(dense[..., :count])
        except np.linalg.LinAlgError:
            inverse = np.full((1, count, count), np.inf)
        # Where a loop was cut, this is 1 / (1 - its gain), which has no units.
        amplified = np.abs(inverse.diagonal(0, 1, 2))[:, ~np.isin(unknowns, self._declared)]
        if not np.isfinite(inverse).all() or (amplified > 1e12).any():
            raise self.unsolvable(unknowns[0], "has no single solution")
        reads = np.zeros((count, len(columns)), dtype=bool)
        reads[equations.rows, places] = True
        rows, felt = np.nonzero(_felt(reads))
        return unknowns, unknowns[rows], others[felt], -(inverse @ dense[..., count:])[:, rows, felt].T

    def unsolvable(self, unknown: int, why: str) -> Error:
        """The error that names the loop through this unknown, port by port."""
        graph = nx.DiGraph(zip(self._original[1].tolist(), self._original[0].tolist()))
        graph.add_node(unknown)
        paths = nx.shortest_path(graph, source=unknown)
        cycle = min((paths[last] for last in graph.predecessors(unknown) if last in paths), key=len, default=[unknown])
        ports = list(dict.fromkeys(map(self.circuit.label, cycle)))
        return Error(
            f"The algebraic loop {' -> '.join([*ports, ports[0]])} {why}. "
            "Change its gains, or break it with a Delay, a SampleHold or a block with a state."
        )


def _felt(reads: np.ndarray) -> np.ndarray:
    """Which other signals each unknown depends on, given what its residual reads of the unknowns and of those.

    A factor that is zero but for rounding would close a loop through a kernel that is not in one.
    """
    from scipy.sparse import csgraph

    count = len(reads)
    rows, columns = np.nonzero(reads[:, :count])
    loop = components(count, rows, columns, "strong")
    member = np.eye(loop.max() + 1, dtype=np.float32)[loop]
    direct = member.T @ reads
    reached = np.isfinite(csgraph.shortest_path(direct[:, :count] @ member, unweighted=True))
    return (reached @ direct[:, count:] > 0)[loop]


def components(size: int, rows: Ids, columns: Ids, connection: str) -> Ids:
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(rows)), (rows, columns)), shape=(size, size))
    return csgraph.connected_components(graph, connection=connection)[1]


def grouped(keys: np.ndarray) -> Iterator[Ids]:
    """The positions of each distinct key, in the keys' order."""
    order = np.argsort(keys, kind="stable")
    if len(keys):
        yield from np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
