"""The equations of a large `Structure` in a basis: a few uncoupled oscillators, from which its coordinates are read.

The basis depends on where forces act. So the structure first declares its ports, and writes its equations once all
that is attached or wired to them is in the circuit.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.circuit import Account, Circuit, Ids, ModalExpansion, Ports
from swaygraph.blocks.structure.basis import Bases, Shapes, Unsuitable
from swaygraph.native.memory import padded

_WATCHED = 16  # coordinates under load, and as many others, on which passes are compared


class Reduced:
    """`labels` name the coordinates, with those that have mass first. `start` has their x and v in its two columns."""

    def __init__(
        self,
        circuit: Circuit,
        name: str,
        bases: Bases,
        labels: Sequence[str],
        applied: Ids,
        influences: Mapping[str, np.ndarray],
        start: np.ndarray,
    ) -> None:
        self.name, self.size, self.labels = name, len(labels), labels[: bases.size]
        self._circuit, self._bases, self._applied, self._start = circuit, bases, applied, start
        self._shakes = [(circuit.ground(axis), r) for axis, r in influences.items()]
        self._mass = float(bases.M.diagonal().sum())
        """Of each oscillator, so that its position is about the root mean square of the displacements."""
        self.ports: Ports = {port: circuit.signals(labels, port) for port in ("x", "v")}
        self.ports |= {"a": circuit.signals(self.labels, "a"), "_restoring": circuit.signals(self.labels, "force")}
        self.ports["a_abs"] = circuit.combine(self.labels, "a_abs", (self.ports["a"], 1), *self._shakes)
        circuit.reduced.append(self)

    def _loads(self, targets: Ids) -> tuple[Ids, Any]:
        """The signals that are added to these forces, and their sparse patterns, as (coordinates, signals)."""
        from scipy.sparse import csc_array

        circuit, place = self._circuit, np.full(self._circuit.size, -1)
        place[targets] = np.arange(len(targets))
        rows, sources, factors = (np.concatenate([each[i] for each in circuit.terms]) for i in range(3))
        own = place[rows] >= 0
        signals, columns = np.unique(sources[own], return_inverse=True)
        return signals, csc_array((factors[own, 0], (place[rows[own]], columns)), (len(targets), len(signals)))

    def close(self) -> None:
        """Write the equations."""
        from scipy import sparse

        circuit, bases = self._circuit, self._bases
        (outer, applied), (inner, restoring) = self._loads(self._applied), self._loads(self.ports["_restoring"])
        if 2 * len(inner) > bases.size:
            raise Unsuitable
        assert circuit.reduction
        inertias = [sparse.csc_array(-(bases.M @ r)[:, None]) for _, r in self._shakes]
        loads, given = sparse.hstack([restoring, applied, *inertias], "csc"), dict(circuit.reduction.starts)
        start = np.frombuffer(given[self.name]).reshape(-1, 2) if self.name in given else self._start
        self.basis = basis = bases.basis(loads, start, circuit.reduction.level, devices=len(inner) > 0)

        used = len(basis.squares)
        names = [self.name] * padded(used)  # whole vectors, so that no other state lies among the modes
        self.squares, self.damping = (
            np.pad(a, (0, len(names) - used)) for a in (basis.squares, basis.damping.diagonal())
        )
        (self.q, q_rate), (self.v, a) = (
            circuit.state(names, kind, kind, values) for kind, values in zip("xv", self.amplitudes(self._start).T)
        )
        ahead = 2 * circuit.reduced.index(self)
        circuit.states[ahead:] = [*circuit.states[-2:], *circuit.states[ahead:-2]]
        # As a plain sum, the force of a linear device would tie all modes together.
        forces = np.concatenate([circuit.held(inner), circuit.held(outer), *(ground for ground, _ in self._shakes)])
        shares = basis.heavy.at(loads.T).T / math.sqrt(self._mass)
        driving, elastic = circuit.signals(names, "force"), circuit.combine(names, "force", (self.q, self.squares))
        resisting = circuit.combine(names, "force", (elastic, 1))
        circuit.add_matrix(driving, forces[len(inner) :], shares[:, len(inner) :])
        circuit.add_matrix(resisting, self.v, basis.damping)
        circuit.add_matrix(a, forces[: len(inner)], shares[:, : len(inner)])
        for target, source, sign in ((q_rate, self.v, 1), (a, driving, 1), (a, resisting, -1)):
            circuit.add(target, source, sign)
        if circuit.dissipators:
            self.loads = circuit.combine(names, "a", (a, 1), (elastic, 1), (self.v, self.damping))
            """Each oscillator's acceleration, without that from its own spring and damper."""
        for port, sources, shapes in (("x", self.q, basis.whole), ("v", self.v, basis.whole), ("a", a, basis.heavy)):
            circuit.expansions.append(ModalExpansion(self.ports[port], sources[:used], self._reader(shapes)))
        position, momentum = (circuit.combine(names, "v", (ids, self._mass)) for ids in (self.q, self.v))
        circuit.accounts += [
            Account("kinetic", names, circuit.combine(names, "v", (self.v, 0.5)), momentum),
            Account("input", names, driving, momentum),
            Account("work", names, resisting, momentum),
            Account("stored", names, circuit.combine(names, "force", (elastic, 0.5)), position),
        ]
        strongest = [abs(each).argmax(axis=0) for each in (restoring, applied) if each.nnz]
        loaded = np.unique(np.concatenate([[0], *strongest]))
        self.watched = np.union1d(loaded[_spread(len(loaded))], _spread(bases.size))
        """Errors of the steps enter through the loads alone, so a sample of the coordinates shows them."""

    def _reader(self, shapes: Shapes) -> Any:
        return lambda weights: math.sqrt(self._mass) * shapes.at(weights)

    @property
    def period(self) -> float:
        """The longest, in s."""
        return math.tau / math.sqrt(self.squares[self.squares > 0].min(initial=1e300))

    @property
    def fastest_swing(self) -> float:
        """In rad/s, among the oscillators that are not overdamped."""
        return math.sqrt((self.squares - self.damping**2 / 4).max(initial=0))

    def amplitudes(self, motions: np.ndarray) -> np.ndarray:
        """The oscillators' positions or velocities, from columns of those of the coordinates with mass."""
        found = np.zeros((padded(len(self.basis.squares)), motions.shape[1]))
        if motions.any():
            found[: len(self.basis.squares)] = self.basis.heavy.at((self._bases.M @ motions).T).T
        return found / math.sqrt(self._mass)

    def motions(self, amplitudes: np.ndarray) -> np.ndarray:
        """The inverse of `amplitudes`."""
        whole = self.basis.whole.times(amplitudes[: len(self.basis.squares)])
        return math.sqrt(self._mass) * whole[: len(self.labels)]


def _spread(count: int) -> np.ndarray:
    """Some of so many places. Steps of the golden ratio never fall in with a pattern, such as a node's directions."""
    if count <= _WATCHED:
        return np.arange(count)
    return np.unique((np.arange(_WATCHED) * 0.6180339887 % 1 * count).astype(int))
