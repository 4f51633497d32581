"""Signals that are a dense matrix times others, such as the coordinates of a reduced structure.

Elimination treats them as basic. Their rows, or their values, are formed only when they are asked for.
"""

from typing import Any

import numpy as np

from swaygraph.blocks.circuit import Circuit, Ids
from swaygraph.graphs.rows import Rows
from swaygraph.laws.expression import evaluate


class Expander:
    """`rows` are those that elimination gave."""

    def __init__(self, circuit: Circuit, rows: Rows) -> None:
        self.expansions, self._rows, self.owner = circuit.expansions, rows, np.full(circuit.size, -1)
        self.sources: list[tuple[Ids, Any]] = []
        """For each expansion: the basic signals that its sources read, and the sparse matrix by which they do."""
        for i, each in enumerate(self.expansions):
            self.owner[each.ids] = i
            own = rows.take(each.sources)
            basics, columns = np.unique(own.columns, return_inverse=True)
            self.sources.append((basics, own._replace(columns=columns).matrix(len(basics))))

    def weights(self, rows: Rows) -> list[tuple[int, Ids, Any]]:
        """For each expansion that these rows read: its number, those rows, and their sparse weights on its signals."""
        from scipy.sparse import csr_array

        owners, readers, found = self.owner[rows.columns], rows.rows, []
        for i in np.unique(owners[owners >= 0]).tolist():
            ids, own = self.expansions[i].ids, owners == i
            used, places = np.unique(readers[own], return_inverse=True)
            entries = rows.values[own, 0], (places, rows.columns[own] - ids[0])
            found.append((i, used, csr_array(entries, (len(used), len(ids)))))
        return found

    def expanded(self, rows: Rows) -> Rows:
        """The same sums, over signals that are truly basic."""
        if (plain := self.owner[rows.columns] < 0).all():
            return rows
        parts = [(rows.rows[plain], rows.columns[plain], rows.values[plain, 0])]
        for i, used, weights in self.weights(rows):
            basics, matrix = self.sources[i]
            dense = self.expansions[i].rows(weights) @ matrix
            parts.append((used.repeat(len(basics)), np.tile(basics, len(used)), dense.ravel()))
        readers, columns, values = map(np.concatenate, zip(*parts))
        return Rows.gather(rows.size, readers, columns, values[:, None])

    def mark(self, marked: np.ndarray) -> None:
        """Mark the signals of each expansion that reads a marked one."""
        for each, (basics, _) in zip(self.expansions, self.sources):
            marked[each.ids] = marked[basics].any()


class ExpandingRows(Rows):
    """Rows that `take` gives expanded. Their own arrays are as elimination left them."""

    expander: Expander

    def take(self, rows: np.ndarray) -> Rows:
        return self.expander.expanded(super().take(rows))


class Expanded:
    """The values of many signals at once, for a `System` with expansions. `known` is as in `System.value`."""

    def __init__(self, system: Any, known: Any) -> None:
        self._system, self._known, self._expander = system, known, system.rows.expander
        self._sources: dict[int, np.ndarray] = {}
        self._results: dict[int, Any] = {int(system.circuit.one[0]): 1.0}

    def table(self, signals: Ids) -> np.ndarray:
        """A row for each signal."""
        from scipy.sparse import csr_array

        rows = Rows.take(self._system.rows, signals)
        plain = self._expander.owner[rows.columns] < 0
        basics, columns = np.unique(rows.columns[plain], return_inverse=True)
        matrix = csr_array((rows.values[plain, 0], (rows.rows[plain], columns)), (rows.size, len(basics)))
        found = matrix @ self._stack(basics)
        for i, used, weights in self._expander.weights(rows):
            found[used] += self._expander.expansions[i].rows(weights) @ self._source(i)
        return found

    def motion(self, signals: Ids) -> list[np.ndarray] | None:
        """Their `table`, and those of their first two rates; None unless they read only one structure's positions."""
        rows = Rows.take(self._system.rows, signals)
        found = self._expander.weights(rows)
        if len(found) != 1 or found[0][2].nnz < len(rows.columns) or len(found[0][1]) < rows.size:
            return None
        index, _, weights = found[0]
        if index % 3:  # each structure has three in a row: for x, v and a
            return None
        shapes = self._expander.expansions[index].rows(weights)
        return [shapes @ self._source(index + order) for order in range(3)]

    def _source(self, index: int) -> np.ndarray:
        if index not in self._sources:
            basics, matrix = self._expander.sources[index]
            self._sources[index] = matrix @ self._stack(basics)
        return self._sources[index]

    def _stack(self, basics: Ids) -> np.ndarray:
        found = np.empty((len(basics), *np.shape(self._known[self._system.circuit.reduced[0].q[0]])))
        for i, basic in enumerate(basics.tolist()):
            if basic in self._system.kernels and basic not in self._results:
                each, instance = self._system.kernels[basic]
                read = self.table(np.array([ids[instance] for ids in each.variables], dtype=int))
                values = {str(j): row for j, row in enumerate(read)}
                values |= {f"c{j}": constant[instance, 0] for j, constant in enumerate(each.constants)}
                self._results[basic] = evaluate(each.kernel.law, values, np)
            found[i] = self._results[basic] if basic in self._results else self._known[basic]
        return found
