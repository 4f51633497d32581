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
from swaygraph.solvers.steppers.impulses import ARRAYS, DAMPER, FLUIDITY, FORCE, GAIN, OSCILLATOR_ARRAYS, SPRING, THETA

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
        held, originals = joined([h.results for h in circuit.holds]), joined([h.variables[0] for h in circuit.holds])
        kernels = [each for each in circuit.applications if not any(each is hold for hold in circuit.holds)]
        others += [ids for each in kernels if system.moving[each.results].any() for ids in each.variables]
        passed_on = layout.placed(originals).matrix(layout.size)[:, places]
        felt = np.concatenate([self.forces, held[passed_on.nonzero()[0]]])
        speeds, rates = layout.placed(self.speeds), layout.placed(layout.rates[1] if layout.paired else self.speeds)
        self.fits = bool(
            layout.paired
            and (np.diff(places) == 1).all()
            and np.isin(speeds.columns, velocities).all()
            and not np.isin(system.rows.take(joined(others)).columns, felt).any()
            and not np.isin(system.rows.take(originals).columns, felt[len(places) :]).any()
        )
        if self.fits:
            accelerations = rates.matrix(layout.size)
            self._pushes = accelerations[:, places] + accelerations[:, layout.place[held]] @ passed_on
            self._speeds = speeds.matrix(layout.size)[:, velocities[: rates.size]]
            self.fits = bool(((self._speeds @ self._pushes).diagonal() < 0).all())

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

    def _oscillators(self, h: float) -> np.ndarray:
        reduced = self.layout.system.circuit.reduced
        k, c = np.concatenate([np.zeros((2, 0)), *((each.squares, each.damping) for each in reduced)], axis=1)
        arrays, stiffness = aligned(OSCILLATOR_ARRAYS, len(k)), (np.abs(k) * h**2 + (c * h) ** 2) / 8
        theta = arrays[THETA] = 1 - 0.5 / (1 + stiffness)
        arrays[SPRING], arrays[DAMPER] = h * k, h * (c + theta * h * k)
        arrays[GAIN] = 1 / (1 + theta * arrays[DAMPER])
        return arrays

    def memory(self, step: float) -> Dissipators:
        """For one workspace. Only reduced structures make it depend on the `step`."""
        from scipy.sparse import diags_array

        oscillators = self._oscillators(step)
        gains = np.pad(oscillators[GAIN], (0, self._pushes.shape[0] - oscillators.shape[1]), constant_values=1)
        pushes = diags_array(gains) @ self._pushes
        slowing = -(self._speeds @ pushes)
        layout, count, sliding = self.layout, len(self.forces), self.exponents == 0
        size, powers = padded(count), 1 / np.where(sliding, 1, self.exponents)
        (code, _, constants), laws = kernel(_FLUIDITY), layout.assembler()
        given = {"scale": 1 / self.strengths[:, None], "power": powers[:, None] - 1}
        laws.kernel(
            code.address, count, [given[each.value] for each in constants], [FLUIDITY * size, FORCE * size], False
        )
        shape = pattern(abs(slowing).sign(), np.arange(count))
        rows, entries = np.repeat(shape.order, np.diff(shape.starts)), aligned(padded(int(shape.starts[count])))
        entries[: len(rows)] = slowing.tocsr()[rows, shape.columns]
        own = Dissipators(size=size, place=layout.place[self.forces[0]], pattern=shape, entries=entries)
        own.set(factors=aligned(len(entries)), sliders=bool(sliding.any()), dashpots=not sliding.all())
        own.set(speeds=layout.reader([self.speeds])[0], laws=laws.programs()[0])
        own.set(slowing=self._product(slowing), accelerations=self._product(pushes), oscillators=oscillators)
        own.set(positions=aligned(layout.paired), velocities=aligned(layout.paired))
        columns = {"frictions": self.strengths * sliding, "powers": powers, "diagonal": slowing.diagonal()}
        own.set(**{name: np.pad(column, (0, size - count)) for name, column in columns.items()})
        own.values = aligned(ARRAYS * size + 2 * MARGIN)[MARGIN:]
        return own
