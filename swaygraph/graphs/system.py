"""A circuit as equations in evaluation order. networkx orders ports, not blocks, so there are no false loops."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from swaygraph.blocks.circuit import Application, Circuit, Ids
from swaygraph.graphs.elimination import Elimination, grouped
from swaygraph.graphs.expansion import Expanded, Expander, ExpandingRows
from swaygraph.graphs.rows import Rows, joined
from swaygraph.laws.expression import evaluate


class Stage(NamedTuple):
    """Kernels that can run together. With `unknowns` it is a set of algebraic loops, whose kernels run in `layers`."""

    layers: list[list[Application]]
    unknowns: Ids
    """Positions in `System.unknowns`."""
    moving: bool
    """Whether the rates of the states depend on it."""


class System:
    """Linear `rows` over the basic signals, and the `stages` that compute the nonlinear ones. All are plain arrays."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self.elimination = circuit, (solved := Elimination(circuit))
        self.rows: Rows = solved.rows
        if circuit.expansions:
            self.rows = ExpandingRows(*solved.rows)
            self.rows.expander = Expander(circuit, solved.rows)
        self.unknowns, self.residuals = solved.unknowns, solved.residuals
        readers = [pair for each in circuit.applications for pair in each.reads]
        readers.append((self.unknowns, self.residuals))
        read = self.rows.take(joined([ids for _, ids in readers]))
        reader = joined([ids for ids, _ in readers])[read.rows]
        self.reads = Rows.gather(circuit.size, reader, read.columns, np.ones((len(reader), 1)))
        """The basic signals that each kernel result and each unknown is computed from."""
        self.computed = np.zeros(circuit.size, dtype=bool)
        self.computed[joined([ids for ids, _ in readers])] = True
        self.moving = self.upstream(joined([self.unknowns, *(group.rates for group in circuit.states)]))
        for each in (each for each in circuit.applications if each.dense):
            self.moving[each.results] = self.moving[each.results].any()
        self.loop = np.full(circuit.size, -1)
        """For each signal in an algebraic loop, the loop's number."""
        self.stages = list(self._order())

    def upstream(self, signals: Ids) -> np.ndarray:
        """A mask of the basic signals that these depend on at the same instant."""
        found, front = np.zeros(self.circuit.size, dtype=bool), self.rows.take(signals).columns
        while len(front):
            found[front] = True
            front = self.reads.take(np.unique(front[self.computed[front]])).columns
            front = front[~found[front]]
        return found

    def _graph(self, among: np.ndarray) -> nx.DiGraph:
        keep = among[self.reads.columns]
        return nx.DiGraph(zip(self.reads.columns[keep].tolist(), self.reads.rows[keep].tolist()))

    def _order(self) -> Iterator[Stage]:
        size, graph = self.circuit.size, self._graph(self.computed)
        level, layer = np.zeros(size, dtype=np.int64), np.zeros(size, dtype=np.int64)
        if len(self.unknowns):
            graph.add_edges_from((unknown, unknown) for unknown in self.unknowns.tolist())
        for depth, members in _generations(graph):
            level[members] = depth
            if len(members) > 1 or graph.has_edge(members[0], members[0]):
                self.loop[members] = members[0]
        if len(self.unknowns):
            inside = nx.DiGraph((a, b) for a, b in graph.edges if self.loop[a] == self.loop[b] >= 0)
            inside.remove_nodes_from(self.unknowns.tolist())
            for depth, members in _generations(inside):
                layer[members] = depth
        rank = (~self.moving * size + level) * 2 + (self.loop >= 0)
        layers: dict[int, dict[int, list[Application]]] = {key: {} for key in rank[self.unknowns].tolist()}
        for each in _merged(self.circuit.applications):
            if each.dense:  # all its results read the same signals, so all can be had as soon as any
                first = each.results[np.argmin(rank[each.results] * size + layer[each.results])]
                layers.setdefault(rank[first], {}).setdefault(layer[first], []).append(each)
                continue
            for picked in grouped(rank[each.results] * size + layer[each.results]):
                first = each.results[picked[0]]
                columns = [[array[picked] for array in arrays] for arrays in (each.variables, each.constants)]
                part = Application(each.kernel, each.results[picked], *columns)
                layers.setdefault(rank[first], {}).setdefault(layer[first], []).append(part)
        for key in sorted(layers):
            ordered = [layers[key][depth] for depth in sorted(layers[key])]
            yield Stage(ordered, np.flatnonzero(rank[self.unknowns] == key), key < 2 * size)

    def phases(self, states: Ids, values: Ids, shown: int) -> tuple[Ids, int]:
        """The order in which to latch `states`, so that each one's value sees the new values of those upstream.

        The first `shown` are outputs, and the rest come last. But the outputs in a loop share a phase, and so does
        all else of their blocks, which thus read their inputs once. The number that is returned too counts the states
        of each loop, less one.
        """
        among, listed = self.computed.copy(), states.tolist()
        among[states[:shown]] = True
        graph, read = self._graph(among), self.rows.take(values)
        edges = [(source, listed[i], i) for source, i in zip(read.columns.tolist(), read.rows.tolist())]
        graph.add_nodes_from(listed[:shown])
        graph.add_edges_from((source, state) for source, state, i in edges if i < shown)
        looped = {each for _, members in _generations(graph) for each in members if len(members) > 1}
        owners = [self.circuit.owner(state)[0] for state in listed]
        leaders = {owner: s for owner, s in zip(owners, listed[:shown]) if s in looped or graph.has_edge(s, s)}
        tied = {state: leaders[owner] for state, owner in zip(listed, owners) if owner in leaders}
        graph.add_edges_from([*tied.items(), *((leader, state) for state, leader in tied.items())])
        graph.add_edges_from((source, state) for source, state, _ in edges if state in tied)
        place = {member: (depth, members[0]) for depth, members in _generations(graph) for member in members}
        places = [place[state] if i < shown or state in tied else (len(graph), state) for i, state in enumerate(listed)]
        return np.unique([depth for depth, _ in places], return_inverse=True)[1], len(places) - len(set(places))

    @functools.cached_property
    def kernels(self) -> dict[int, tuple[Application, int]]:
        """The kernel and instance that gives each result."""
        return {s: (each, i) for each in self.circuit.applications for i, s in enumerate(each.results.tolist())}

    def value(self, signal: int, known: Any, xp: Any = np) -> Any:
        """A signal's value by NumPy or JAX. `known[s]` gives each state, source, delay and unknown, as arrays."""
        if self.circuit.expansions:
            return Expanded(self, known).table(np.array([signal]))[0]
        results: dict[int, Any] = {int(self.circuit.one[0]): 1.0}

        def total(signal: int) -> Any:
            entries = slice(*self.rows.starts[signal : signal + 2])
            pairs = zip(self.rows.columns[entries].tolist(), self.rows.values[entries, 0].tolist())
            return sum((factor * (results[s] if s in results else known[s]) for s, factor in pairs), 0.0)

        stack = self.rows.columns[slice(*self.rows.starts[signal : signal + 2])].tolist()
        while stack:
            basic = stack.pop()
            if basic in results or not self.computed[basic] or basic not in self.kernels:
                continue
            read = self.reads.columns[slice(*self.reads.starts[basic : basic + 2])].tolist()
            if waiting := [s for s in read if s in self.kernels and s not in results]:
                stack += [basic, *waiting]
            elif self.kernels[basic][0].dense:
                (_, _, (vector, entries), _), i = self.kernels[basic]
                results[basic] = sum(
                    known[w] * total(x) for x, w in zip(vector, entries[i :: len(entries) // len(vector)])
                )
            else:
                each, i = self.kernels[basic]
                values = {str(j): total(ids[i]) for j, ids in enumerate(each.variables)}
                values |= {f"c{j}": constant[i, 0] for j, constant in enumerate(each.constants)}
                results[basic] = evaluate(each.kernel.law, values, xp)
        return total(signal)


def _generations(graph: nx.DiGraph) -> Iterator[tuple[int, list[int]]]:
    """The members of each strongly connected component, with its depth in the order of evaluation."""
    condensed = nx.condensation(graph)
    for depth, generation in enumerate(nx.topological_generations(condensed)):
        for component in generation:
            yield depth, sorted(condensed.nodes[component]["members"])


def _merged(applications: list[Application]) -> Iterator[Application]:
    """One application for each kernel."""
    by_kernel: dict[Any, list[Application]] = {}
    for each in applications:
        by_kernel.setdefault(each.kernel, []).append(each)
    for kernel, alike in by_kernel.items():
        variables = [np.concatenate(column) for column in zip(*(each.variables for each in alike))]
        constants = [np.concatenate(column) for column in zip(*(each.constants for each in alike))]
        yield Application(kernel, np.concatenate([each.results for each in alike]), variables, constants)
