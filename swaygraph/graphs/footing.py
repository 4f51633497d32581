"""What a `Structure` needs beyond its own equations: a base that moves, and forces on coordinates without mass.

The structure condenses those coordinates, x_l = T x_h, as if nothing acted on them and the base stood still. Both are
added here by superposition, so its equations stay as they are:

    x_l = T x_h + (R_l - T R_h) b + K_ll^-1 w,

where b is the base's motion, R the influences, and w the load that the massless coordinates bear. A force g on them
goes back through the same factors, and w + lag w' = g, where the lag is the damping's factor on K.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.circuit import Account, Circuit, Ids
from swaygraph.blocks.structure.matrices import Structure

LEAST_LAG = 1e-7
"""In s. Without damping w is g, but w' then needs the rate of g. Where that is not known, this lag stands in."""
_NEGLIGIBLE = 1e-14


class Moving(NamedTuple):
    """Signals of some points."""

    x: Ids
    v: Ids
    restoring: Ids


class Borne(NamedTuple):
    """A force on massless coordinates, which is shared among them by `factors`."""

    name: str
    force: int
    rate: int | None
    factors: Mapping[str, float]


class Footing:
    """`light` has the x and v of the massless coordinates, with all that is added here."""

    def __init__(self, circuit: Circuit, name: str, structure: Structure, heavy: Moving, x: Ids, v: Ids) -> None:
        self._circuit, self._name, self._structure, self._heavy = circuit, name, structure, heavy
        labels = [f"{name}.{coordinate}" for coordinate in structure.massless]
        self.light = circuit.combine(labels, "x", (x, 1)), circuit.combine(labels, "v", (v, 1))
        self._places = {label: i for i, label in enumerate(labels)}
        massless = set(structure.massless)
        self._is_light = np.array([each in massless for each in structure.names])
        self._K, self._C = (_sparse(matrix, len(structure.names)) for matrix in (structure.K, structure.C))
        stiffness = self._K.diagonal()[self._is_light].sum()
        self.lag = float(self._C.diagonal()[self._is_light].sum() / stiffness) if labels else 0.0
        self._base: tuple[Moving, np.ndarray] | None = None

    @functools.cached_property
    def _factors(self) -> Any:
        from scipy.sparse.linalg import splu

        return splu(self._K[self._is_light][:, self._is_light].tocsc())

    def _flexed(self, loads: np.ndarray) -> np.ndarray:
        """The shapes under loads on the massless coordinates, with the others held."""
        shapes = np.zeros((len(self._is_light), loads.shape[1]))
        shapes[self._is_light] = self._factors.solve(loads) if len(loads) else 0
        return shapes

    def _add(self, targets: Ids, sources: Ids, matrix: np.ndarray) -> None:
        largest = np.abs(matrix).max(axis=0, initial=0)
        self._circuit.add_matrix(targets, sources, np.where(np.abs(matrix) > _NEGLIGIBLE * largest, matrix, 0))

    def stand(self, base: Moving, influences: np.ndarray) -> None:
        """Tie the structure to a base in place of the ground. `influences` has a column for each of its motions."""
        circuit, heavy, light = self._circuit, self._heavy, self._is_light
        slack = self._flexed((self._K @ influences)[light])
        shapes, names = influences - slack, [self._name] * len(base.x)
        self._base = base, slack[light]
        for port, (matrix, own, moved) in enumerate(((self._K, heavy.x, base.x), (self._C, heavy.v, base.v))):
            self._add(self.light[port], moved, slack[light])
            ties = (matrix @ shapes)[~light]
            ties[np.abs(ties) < _NEGLIGIBLE * (abs(matrix) @ np.abs(shapes))[~light]] = 0
            tied, held, dragged = (circuit.signals(names, "force") for _ in range(3))
            circuit.add_matrix(heavy.restoring, moved, ties)
            circuit.add_matrix(tied, own, ties.T)
            circuit.add_matrix(held, moved, shapes[~light].T @ ties)
            circuit.add_matrix(dragged, heavy.v, -ties.T)
            circuit.add(base.restoring, shear := circuit.combine(names, "force", (tied, 1), (held, -1)))
            circuit.accounts += [
                Account("work", names, dragged, moved),
                Account("work", names, circuit.combine(names, "force", (shear, -1)), base.v),
            ]
            if matrix is self._K:
                stored = circuit.combine(names, "force", (tied, -1), (held, 0.5))
                circuit.accounts.append(Account("stored", names, stored, base.x))

    def bear(self, loads: Sequence[Borne]) -> None:
        circuit, light = self._circuit, self._is_light
        shares = np.zeros((len(self._places), len(loads)))
        for column, load in enumerate(loads):
            shares[[self._places[name] for name in load.factors], column] = [*load.factors.values()]
        forces, shapes = np.array([load.force for load in loads]), self._flexed(shares)
        borne, rates = np.array([self._felt(load) for load in loads]).T
        self._add(self._heavy.restoring, forces, -(self._K @ shapes)[~light])
        if self._base:
            circuit.add_matrix(self._base[0].restoring, forces, self._base[1].T @ shares)
        names, flexibility = [self._name] * len(loads), shares.T @ shapes[light]
        give, speed = circuit.signals(names, "d"), circuit.signals(names, "v")
        for signals, whole, own in ((borne, self.light[0], give), (rates, self.light[1], speed)):
            self._add(whole, signals, shapes[light])
            circuit.add_matrix(own, signals, flexibility)
        circuit.accounts += [
            Account("work", names, forces, speed),
            Account("stored", names, circuit.combine(names, "force", (borne, 0.5)), give),
        ]

    def _felt(self, load: Borne) -> tuple[int, int]:
        """The w of one force, and its rate."""
        circuit, names = self._circuit, [f"{load.name} on {self._name}"]
        if load.rate is not None and not self.lag:
            return load.force, load.rate
        (borne, slope), (rate, residual) = circuit.state(names, "borne", "borne"), circuit.unknown(names, "rate")
        circuit.add(slope, rate)
        for signal, factor in ((np.array([load.force]), 1), (borne, -1), (rate, -(self.lag or LEAST_LAG))):
            circuit.add(residual, signal, factor)
        return int(borne[0]), int(rate[0])


def _sparse(matrix: Any, size: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((size, size) if matrix is None else matrix, dtype=float)
