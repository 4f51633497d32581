"""Modes of vibration: K shape = w^2 M shape, with shape^T M shape = 1."""

import contextlib
import functools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from swaygraph import errors
from swaygraph.display import Shown
from swaygraph.errors import Error, caution, strict, unknown
from swaygraph.graphs.flattening import GROUND_PORTS
from swaygraph.graphs.lowering import check_shaken
from swaygraph.graphs.model import Model, as_model
from swaygraph.graphs.points import terms
from swaygraph.studies.arguments import nodes
from swaygraph.studies.linear.algebra import is_full
from swaygraph.studies.linear.equations import Equations
from swaygraph.studies.linear.projection import Projected, projected
from swaygraph.studies.linear.statespace import check_size
from swaygraph.studies.linear.tangent import Tangent
from swaygraph.studies.tables import table

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 20
_LEVELS = 5


class Modes(Shown):
    """`hz`, `periods` and `damping` have an entry, and `shapes` a column, for each mode, from the lowest up.

    The rows of `shapes` are the `coordinates`; `modes["floor1"]` is one row, and any other point or port can be read
    so. A rigid-body mode has 0 Hz and a damping ratio of 0. One that is statically unstable has a negative frequency.
    """

    def __init__(self, model: Model, tangent: Tangent, count: int | None = None) -> None:
        state, inputs, _, _ = tangent.split("modes")
        n, directions = len(tangent.free), len(tangent.directions)
        self._state, pushed = state, inputs[n : 2 * n]
        mass = _inverse(pushed[:, directions + tangent.free])
        by_x, by_v = (_lighter(state[n : 2 * n, first : first + n]) for first in (0, n))
        equations = Equations(mass, -(mass @ by_v), -(mass @ by_x), abs(mass) @ abs(by_x), tangent.strain)
        loads = -(mass @ pushed[:, :directions].toarray())
        if state.shape[0] == 2 * n and equations.are_symmetric():
            squares, shapes, self._damping = equations.lowest(count)
            factors = shapes.T @ loads
        else:
            check_size(state.shape[0], "modes, where forces relax or feedback acts,")
            squares, shapes, self._damping = equations.from_poles(state.toarray())
            factors = np.linalg.lstsq(shapes.T @ (mass @ shapes), shapes.T @ loads)[0]  # they may not be orthogonal
        squares, shapes, factors = squares[:count], np.ascontiguousarray(shapes[:, :count]), factors[:count]
        if n:
            shapes *= (signs := _signs(shapes))
            factors *= signs[:, None]
        self.coordinates: list[str] = tangent.coordinates
        self.hz: np.ndarray = np.sign(squares) * np.sqrt(np.abs(squares)) / math.tau
        self.shapes: np.ndarray = tangent.motion @ shapes
        self._loads = dict(zip(tangent.directions, factors.T))
        self._masses = dict(zip(tangent.directions, (factors * (shapes.T @ loads)).T))
        self._shakes, self._free = tangent.shakes, shapes
        self._model = self._solved = model.copy()
        self._positions: dict[str, np.ndarray] = {}
        """The rows of projected structures, with those of their massless coordinates."""

    def _expanded(self, model: Model, twins: Mapping[str, Projected]) -> "Modes":
        """As those of `model`, whose structures these stood in for."""
        rows, kept = dict(zip(self.coordinates, self.shapes)), set(self.coordinates)
        for name, twin in twins.items():
            own = [f"{name}.{each}" for each in twin.names]
            shapes = twin.basis @ self._read([f"{each}.x" for each in own], range(len(self)))
            rows |= {f"{name}.{each}": row for each, row in zip(twin.whole.names, shapes)}
            kept -= {*own}
        self.coordinates = [*dict.fromkeys([*nodes(model), *(name for name in self.coordinates if name in kept)])]
        signs = _signs(shapes := np.array([rows[name] for name in self.coordinates]))
        self.shapes, self._free, self._model = shapes * signs, self._free * signs, model.copy()
        self._loads = {direction: loads * signs for direction, loads in self._loads.items()}
        self._positions = {name: row * signs for name, row in rows.items()}
        return self

    def _checked(self) -> "Modes":
        if (self.hz < 0).any():
            where = self.coordinates[np.abs(self.shapes[:, 0]).argmax()]
            caution(f"The model is unstable at rest: negative stiffness wins, most of all at {where!r}. hz[0] is < 0.")
        return self

    @property
    def periods(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return 1 / self.hz

    @functools.cached_property
    def damping(self) -> np.ndarray:
        """The share of critical damping with which each mode decays, from the exact poles; over 1 if overdamped."""
        return self._damping()[: len(self)]

    @functools.cached_property
    def poles(self) -> np.ndarray:
        """All eigenvalues of the state matrix, in 1/s and by size: those of filters and relaxing forces too."""
        from swaygraph.studies.linear.poles import eigenpairs

        check_size(self._state.shape[0], "Modes.poles")
        return eigenpairs(self._state.toarray(), vectors=False)[0]

    @strict
    def participation(self, direction: str = "x") -> np.ndarray:
        """The factor on the ground acceleration in each mode's equation."""
        if direction not in GROUND_PORTS.values():
            raise unknown("direction", direction, self._shakes)
        check_shaken(self._shakes, direction, f"Give direction={' or '.join(map(repr, self._shakes))}.")
        return self._loads[direction]

    @strict
    def effective_mass(self, direction: str = "x") -> np.ndarray:
        """The mass, in kg, that the ground moves in each mode."""
        self.participation(direction)  # which checks the direction
        return self._masses[direction]

    def __len__(self) -> int:
        return len(self.hz)

    def __getitem__(self, coordinate: str) -> np.ndarray:
        name = str(coordinate).removesuffix(".x")
        if name in self.coordinates:
            return self.shapes[self.coordinates.index(name)]
        for port in (f"{name}.x", coordinate):
            with contextlib.suppress(Error):
                ports = self._model.port(port)
                break
        else:
            raise unknown("coordinate", coordinate, self.coordinates)
        rows = self._read(ports, range(len(self)))
        return rows[0] if len(ports) == 1 else rows.T

    def _read(self, ports: Sequence[str], numbers: Sequence[int]) -> np.ndarray:
        """A row for each port: the part of it that is in step with the displacements, in each of these modes."""
        if self._positions:
            flat = self._model.flat()
            points = [terms(flat.spot(port.removesuffix(".x"))) for port in ports]
            if all(name in self._positions for point in points for name in point):
                rest = np.zeros(len(self))
                rows = [sum((f * self._positions[name] for name, f in point.items()), rest) for point in points]
                return np.array(rows)[:, list(numbers)]
        tangent = Tangent(self._solved, None, [self._solved.port(port)[0] for port in ports])
        state, _, outputs, _ = tangent.split("modes")
        n, found = len(self._free), np.zeros((len(ports), len(numbers)))
        for column, number in enumerate(numbers):
            rate = 2j * math.pi * max(self.hz[number], 1e-9)
            motion = np.append(self._free[:, number], rate * self._free[:, number])
            if others := state.shape[0] - 2 * n:
                own = sparse.csc_array(rate * sparse.eye_array(others) - state[2 * n :, 2 * n :])
                motion = np.append(motion, spsolve(own, state[2 * n :, : 2 * n] @ motion))
            found[:, column] = (outputs @ motion).real
        return found

    def to_pandas(self) -> "pd.DataFrame":
        """Frequency, period and damping, with a row for each mode from 1."""
        import pandas as pd

        columns = {"hz": self.hz, "period": self.periods, "damping": self.damping}
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self) + 1, name="mode"))

    def __repr__(self) -> str:
        columns: dict[str, Any] = {"mode": range(1, _SHOWN + 1), "Hz": self.hz, "period (s)": self.periods}
        if len(self) <= 300:  # beyond that, exact damping can take seconds
            columns["damping"] = [f"{ratio:.2%}" for ratio in self.damping]
        more = f"\n... {len(self)} modes in all" * (len(self) > _SHOWN)
        return table(list(columns), zip(*columns.values())) + more


@strict
def modes(model: Model, count: int | None = None) -> Modes:
    """The modes of small motions about rest, one for each coordinate that is free to move, or the lowest `count`.

    Frequencies and shapes are those without damping. Where forces relax, as in a Maxwell element, or feedback makes
    the stiffness unsymmetric, there are no such modes, and the frequencies come from the poles.
    """
    count = None if count is None else errors.count(count, "modes: count")
    model, before = as_model(model, "modes"), None
    for level in range(1, _LEVELS + 1) if count else ():
        try:
            if not (twin := projected(model, count, level)):  # type: ignore[arg-type]
                break
            found = Modes(twin[0], Tangent(twin[0], None, ()), count)
        except Error:  # the whole model says what is wrong, in its own names
            break
        if before is not None and np.allclose(found.hz, before, rtol=1e-7, atol=0):
            return found._expanded(model, twin[1])._checked()
        before = found.hz
    tangent = Tangent(model, None, ())
    if not tangent.coordinates:
        raise Error("modes: this model has no masses. For the poles of its other blocks, use linearise.")
    return Modes(model, tangent, count)._checked()


def _signs(shapes: np.ndarray) -> np.ndarray:
    """Of the largest entry in each column."""
    sizes = np.abs(shapes)
    return np.sign(shapes[np.argmax(sizes > 0.999999 * sizes.max(axis=0), axis=0), np.arange(shapes.shape[1])])


def _lighter(matrix: Any) -> Any:
    return matrix.toarray() if is_full(matrix) else matrix


def _is_diagonal(matrix: Any) -> bool:
    return matrix.count_nonzero() == np.count_nonzero(matrix.diagonal())


def _inverse(mobility: Any) -> Any:
    """The mass matrix, inertance included: sparse if it is diagonal."""
    if _is_diagonal(mobility):
        return sparse.diags_array(1 / mobility.diagonal(), format="csr")
    check_size(2 * mobility.shape[0], "modes, where inerters or a full matrix couple the masses,")
    scale = np.abs(mobility.diagonal())[:, None] ** -0.5
    return scale * np.linalg.inv(scale * mobility.toarray() * scale.T) * scale.T
