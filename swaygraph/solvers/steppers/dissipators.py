"""What `impulses.py` needs to know of a model's sliders and power-law dashpots."""

from typing import Any

import numpy as np

from swaygraph.graphs.rows import Rows, joined
from swaygraph.laws.expression import node, parameter, variable
from swaygraph.laws.kernel import kernel
from swaygraph.native.memory import aligned, padded
from swaygraph.solvers.context import Dissipators
from swaygraph.solvers.program.assembler import MARGIN
from swaygraph.solvers.program.interpreter import Program
from swaygraph.solvers.program.layout import Layout
from swaygraph.solvers.program.sparse import pattern
from swaygraph.solvers.steppers.impulses import ARRAYS, FLUIDITY, FORCE

_FLUIDITY = node("absolute", variable("force") * parameter("scale")) ** parameter("power") * parameter("scale")
"""Speed over force, for a scale of 1 / c and a power of 1 / exponent - 1."""


class Coupling:
    """For a circuit that was lowered with `impulsive`. It `fits` if the forces act on the masses alone."""

    def __init__(self, layout: Layout) -> None:
        system, circuit, self.layout = layout.system, layout.system.circuit, layout
        self.forces, self.speeds = (joined([each[i] for each in circuit.dissipators]) for i in (0, 1))
        self.strengths, self.exponents = (np.concatenate([each[i] for each in circuit.dissipators]) for i in (2, 3))
        places, velocities = layout.place[self.forces], layout.paired + np.arange(layout.paired)
        others = [group.rates for group in circuit.states if group.kind != "v"]
        others += [ids for each in circuit.applications if system.moving[each.results].any() for ids in each.variables]
        speeds, rates = layout.placed(self.speeds), layout.placed(layout.rates[1] if layout.paired else self.speeds)
        self.fits = bool(
            layout.paired
            and (np.diff(places) == 1).all()
            and np.isin(speeds.columns, velocities).all()
            and not np.isin(system.rows.take(joined(others)).columns, self.forces).any()
        )
        if self.fits:
            self._pushes = rates.matrix(layout.size)[:, places]
            self._slowing = -(speeds.matrix(layout.size)[:, velocities[: rates.size]] @ self._pushes)
            self.fits = bool((self._slowing.diagonal() > 0).all())

    def start(self, states: np.ndarray) -> np.ndarray:
        """`states`, with the forces that their speeds give."""
        speeds, states = self.layout.placed(self.speeds).matrix(len(states)) @ states[:, 0], states.copy()
        states[self.layout.place[self.forces], 0] = self.strengths * np.sign(speeds) * np.abs(speeds) ** self.exponents
        return states

    def _product(self, matrix: Any) -> Program:
        entries, out = matrix.tocoo(), self.layout.assembler()
        out.results()
        rows, columns = entries.row.astype(np.int64), entries.col.astype(np.int64)
        out.product(Rows.gather(matrix.shape[0], rows, columns, entries.data[:, None]), 0)
        return out.programs()[0]

    def memory(self) -> Dissipators:
        """For one workspace."""
        layout, count, sliding = self.layout, len(self.forces), self.exponents == 0
        size, powers = padded(count), 1 / np.where(sliding, 1, self.exponents)
        (code, _, constants), laws = kernel(_FLUIDITY), layout.assembler()
        given = {"scale": 1 / self.strengths[:, None], "power": powers[:, None] - 1}
        laws.kernel(
            code.address, count, [given[each.value] for each in constants], [FLUIDITY * size, FORCE * size], False
        )
        shape = pattern(abs(self._slowing).sign(), np.arange(count))
        rows, entries = np.repeat(shape.order, np.diff(shape.starts)), aligned(padded(int(shape.starts[count])))
        entries[: len(rows)] = self._slowing.tocsr()[rows, shape.columns]
        own = Dissipators(size=size, place=layout.place[self.forces[0]], pattern=shape, entries=entries)
        own.set(factors=aligned(len(entries)), sliders=bool(sliding.any()), dashpots=not sliding.all())
        own.set(speeds=layout.reader([self.speeds])[0], laws=laws.programs()[0])
        own.set(slowing=self._product(self._slowing), accelerations=self._product(self._pushes))
        own.set(positions=aligned(layout.paired), velocities=aligned(layout.paired))
        columns = {"frictions": self.strengths * sliding, "powers": powers, "diagonal": self._slowing.diagonal()}
        own.set(**{name: np.pad(column, (0, size - count)) for name, column in columns.items()})
        own.values = aligned(ARRAYS * size + 2 * MARGIN)[MARGIN:]
        return own
