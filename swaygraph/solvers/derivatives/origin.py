"""From the chosen parameters to the start of a run and its settings, with the slopes of that map."""

from typing import NamedTuple

import numpy as np

from swaygraph.blocks.circuit import Argument, Ids, Setting
from swaygraph.graphs.rows import joined
from swaygraph.laws.calculus import derivative
from swaygraph.laws.expression import Expr, evaluate
from swaygraph.solvers.plan import Plan


class Slopes(NamedTuple):
    """A sparse matrix, with a row for each entry of the origin and a column for each chosen parameter."""

    rows: Ids
    columns: Ids
    values: np.ndarray


class Origin:
    """One vector of the kept part of the work array at the start, and then the settings."""

    def __init__(self, plan: Plan, start: np.ndarray) -> None:
        layout, alike = plan.layout, dict[Expr, list[Setting]]()
        for each in (*plan.circuit.starts, *plan.circuit.settings):
            alike.setdefault(each.law, []).append(each)
        self._fixed = np.append(start[:, 0], np.zeros(layout.scratch - layout.settings))
        self._formulas: list[tuple[Ids, Expr, list[Argument]]] = []
        for law, settings in alike.items():
            places = layout.place[joined([each.ids for each in settings])]
            columns = zip(*(each.arguments for each in settings))
            arguments = [Argument(*map(np.concatenate, zip(*column))) for column in columns]
            self._formulas.append(
                (np.where(places < layout.kept, places, places - layout.settings + layout.kept), law, arguments)
            )
        self.reached = joined([each.positions for _, _, arguments in self._formulas for each in arguments])
        """The parameters that it depends on, and -1."""

    def __len__(self) -> int:
        return len(self._fixed)

    def at(self, chosen: np.ndarray) -> np.ndarray:
        """`chosen` may have a column for each of several cases."""
        found = np.add.outer(self._fixed, np.zeros(chosen.shape[1:]))
        for rows, law, arguments in self._formulas:
            found[rows] = evaluate(law, _values(arguments, chosen))
        return found

    def slopes(self, chosen: np.ndarray) -> Slopes:
        parts = [Slopes(joined([]), joined([]), np.zeros(0))]
        for rows, law, arguments in self._formulas:
            values = _values(arguments, chosen)
            for name, (_, positions) in zip(values, arguments):
                own, slopes = positions >= 0, np.zeros(len(rows)) + evaluate(derivative(law, name), values)
                parts.append(Slopes(rows[own], positions[own], slopes[own]))
        return Slopes(*map(np.concatenate, zip(*parts)))

    def changes(self, chosen: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Its own, for changes of the parameters in columns."""
        (rows, columns, slopes), found = self.slopes(chosen), np.zeros((len(self), directions.shape[1]))
        np.add.at(found, rows, slopes[:, None] * directions[columns])
        return found


def _values(arguments: list[Argument], chosen: np.ndarray) -> dict[str, np.ndarray]:
    return {f"c{i}": np.where(places >= 0, chosen[places].T, fixed).T for i, (fixed, places) in enumerate(arguments)}
