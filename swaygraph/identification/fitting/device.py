"""The least-squares problem of an element on measurements of its force and displacement."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.element import Element
from swaygraph.errors import Error
from swaygraph.identification.fitting.coordinates import Coordinates
from swaygraph.identification.fitting.marquardt import Misfit, Problem, visit
from swaygraph.identification.fitting.terms import Term
from swaygraph.identification.freerun.motion import Motion, deviation, spans_of
from swaygraph.identification.freerun.states import Accuracy


class Device(Problem):
    """After the parameters, x holds for each record the sensor's offset and then each term's initial states."""

    every = 1
    """The misfit is taken at every so many samples."""
    emphasis: Sequence[np.ndarray] = ()
    """For each record, a factor on the residual at each sample; or nothing."""

    def __init__(
        self, block: Element, terms: Sequence[Term], motions: Sequence[Motion], forces: Sequence[np.ndarray]
    ) -> None:
        self.block, self.terms, self.motions, self.forces = block, terms, motions, forces
        self.coordinates = Coordinates(
            [
                each._replace(
                    name=term.prefix + each.name, follows={term.prefix + k: v for k, v in each.follows.items()}
                )
                for term in terms
                for each in term.axes
            ]
        )
        self.states = {term.prefix + name: size for term in terms for name, size in term.states.items()}
        size, each = len(self.coordinates), 1 + len(self.states)
        self.extend(each * len(motions))
        self.own = size + np.arange(each * len(motions)).reshape(-1, each)
        """For each record, where its offset and initial states are in x."""
        self.spread = math.sqrt(sum(len(force) * deviation(force) ** 2 for force in forces) / sum(map(len, forces)))
        self.weights = np.full(len(forces), 1 / (sum(map(len, forces)) * self.spread**2))
        solved = any(term.specimen.laws is None and term.axes for term in terms)
        self.eager = not solved and size + each <= 16
        self._columns, self._seats = (
            [np.concatenate([np.arange(size), own]) for own in self.own],
            list(_seats(terms)),
        )
        self._seen = [[motion.within(term.prefix) for motion in motions] for term in terms]
        self._checked = [
            term for term in terms if any(type(each.block).check is not Block.check for each in term.leaves)
        ]

    @property
    def reads_velocity(self) -> bool:
        """Whether the force at a sample depends on the velocity given for it, and not only on the path."""
        return any(term.specimen.laws and "v" in term.specimen.laws.force.variables for term in self.terms)

    def along(self, motions: Sequence[Motion], records: Sequence[int] | None = None) -> "Device":
        """The same x on other motions, for all records or only for some, and without any emphasis."""
        other = copy.copy(self)
        other.motions, other.emphasis = motions, ()
        other._seen = [[motion.within(term.prefix) for motion in motions] for term in self.terms]
        if records is not None:
            other.forces, other._columns = [self.forces[i] for i in records], [self._columns[i] for i in records]
            other.own, other.weights = self.own[list(records)], self.weights[list(records)]
        return other

    def active(self, offsets: bool | np.ndarray, states: bool | np.ndarray) -> np.ndarray:
        """A mask over x. Each choice holds for all records, or has an entry for each."""
        mask = np.ones(len(self.lower), dtype=bool)
        mask[self.own[:, 0]], mask[self.own[:, 1:]] = offsets, np.reshape(states, (-1, 1))
        return mask

    def at(self, block: Element) -> np.ndarray:
        """The x of a block, from the unloaded state and with the offsets that suit it."""
        x = np.append(self.coordinates.locate(block.parameters()), np.zeros(self.own.size))
        for place, record in zip(self.own[:, 0], visit(self, x, 1.0, slopes=False).records):
            x[place] = -np.nan_to_num(record.residual.mean()) / self.spread
        return x

    def built(self, x: np.ndarray) -> Element:
        return self.block.replace(self.coordinates.named(x))

    def allows(self, x: np.ndarray) -> bool:
        try:
            for term in self._checked:
                values = self.coordinates.named(x)
                term.block.replace({each.name: values[term.prefix + each.name] for each in term.axes})
        except Error:
            return False
        return True

    def records(self, x: np.ndarray, cost: float, slopes: bool) -> list[Misfit] | None:
        if not self.allows(x):
            return None
        size, own = len(self.coordinates), x[self.own]
        accuracy = Accuracy(min(1e-3, max(1e-9, 5e-3 * math.sqrt(cost))), 60.0)
        values, stretch = self.coordinates.values(x[:size, None]), self.coordinates.slopes(x[:size]) if slopes else x
        offsets = (self.spread * own[:, 0]).tolist()
        residual = np.concatenate([offset - force[:: self.every] for offset, force in zip(offsets, self.forces)])
        out = np.empty((size + own.shape[1] if slopes else 0, len(residual)))
        for term, motions, (rows, places, sizes) in zip(self.terms, self._seen, self._seats):
            names = [each.name for each in term.axes]
            table, shifts = term.values | dict(zip(names, values[rows, 0].tolist())), own[:, places] @ sizes
            found = term.specimen.slopes(table, names if slopes else None, motions, accuracy, self.every, shifts)
            residual += found[0]
            if slopes:
                np.matmul(stretch[rows, rows].T, found[1 : 1 + len(names)], out=out[rows])
                out[size:][places], out[size] = sizes @ found[1 + len(names) :], self.spread
        if self.emphasis:
            factors = np.concatenate([each[:: self.every] for each in self.emphasis])
            residual, out = residual * factors, out * factors
        spans = zip(spans_of(self.motions, self.every), self._columns)
        return [Misfit(residual[span], columns, out[:, span] if slopes else None) for span, columns in spans]


class Seat(NamedTuple):
    """A term's place in x."""

    rows: slice
    """Of its parameters."""
    places: slice
    """Of its initial states, among a record's own coordinates."""
    sizes: np.ndarray
    """A row for each of those coordinates, which turns it into shifts of all the term's states."""


def _seats(terms: Sequence[Term]) -> Iterator[Seat]:
    first, place = 0, 1
    for term in terms:
        states = term.specimen.laws.states if term.specimen.laws else ()
        sizes = np.array([[size * (name == state) for state in states] for name, size in term.states.items()])
        rows, places = slice(first, first := first + len(term.axes)), slice(place, place := place + len(term.states))
        yield Seat(rows, places, sizes.reshape(len(term.states), len(states)))
