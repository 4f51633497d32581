"""A `Structure` that knows where its nodes are."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from swaygraph.blocks.circuit import Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.structure.matrices import MOTION, Structure, by_direction, distinct_names
from swaygraph.blocks.values import row, sparse_matrix
from swaygraph.errors import Error

TRANSLATIONS, ROTATIONS = ("ux", "uy", "uz"), ("rx", "ry", "rz")
_ROUNDING = 1e-10


def rigid_motions(position: np.ndarray, freedom: str) -> dict[str, float]:
    """How far one freedom of a node moves with each motion of the whole frame. It twists about the z axis."""
    found = {freedom[1]: 1.0} if freedom in TRANSLATIONS else {}
    if len(position) == 3:
        found["twist"] = {"ux": -float(position[1]), "uy": float(position[0]), "rz": 1.0}.get(freedom, 0.0)
    return found


def _table(check: Any) -> Any:
    def checked(value: Any, name: str) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise Error(f"{name} must be a mapping from names, not {value!r:.60}.")
        return {key: check(value[key], f"{name}[{key!r}]") for key in distinct_names([*value], name) or ()}

    return checked


def _dotted(value: Any, name: str) -> Any:
    return distinct_names(value, name, dots=1)


class Frame(Structure):
    """A finite-element model, as `from_opensees` gives it. Its coordinates are named like "node12.ux".

    `positions` has the place of each node, and `members` the nodes of each element. The `derived` names are the
    coordinates of fixed and constrained nodes, and member forces: each is a row of `sums` times the coordinates.
    `support_mass` is, by direction, the load on each coordinate from a unit acceleration of the supports alone.
    """

    names: Annotated[Any, _dotted] = None
    positions: Annotated[Any, _table(row)] = {}  # noqa: RUF012
    members: Annotated[Any, _table(distinct_names)] = {}  # noqa: RUF012
    derived: Annotated[Any, _dotted] = ()
    sums: Annotated[Any, sparse_matrix] = None
    support_mass: Annotated[Any, by_direction] = None

    def check(self) -> None:
        super().check()
        size = len(self.names)
        if (self.derived or self.sums is not None) and getattr(self.sums, "shape", ()) != (len(self.derived), size):
            raise Error("Frame: sums needs a row for each derived name, and a column for each coordinate.")
        if any(len(load) != size for load in (self.support_mass or {}).values()):
            raise Error("Frame: support_mass needs an entry for each coordinate.", parameter="support_mass")
        if {len(position) for position in self.positions.values()} not in ({1}, {2}, {3}):
            raise Error("Frame: positions needs 1, 2 or 3 numbers for each node, alike for all.", parameter="positions")
        for node in {node for nodes in self.members.values() for node in nodes} - self.positions.keys():
            raise Error(f"Frame: a member has the node {node!r}, which is not among the positions.")
        for name in self.rows.keys() & self.places.keys():
            raise Error(f"Frame: {name!r} is both a coordinate and derived. Give it once.")

    def __repr__(self) -> str:
        return f"Frame({len(self.positions)} nodes, {len(self.members)} members, {len(self.names)} coordinates)"

    @property
    def dimensions(self) -> int:
        return len(next(iter(self.positions.values())))

    @functools.cached_property
    def rows(self) -> dict[str, int]:
        """The row of `sums` for each derived name."""
        return {name: i for i, name in enumerate(self.derived)}

    def knows(self, name: str) -> bool:
        return name in self.places or name in self.rows

    def moves(self, name: str) -> bool:
        """Whether a name is that of a motion, and not of a member's force."""
        return name.partition(".")[0] in self.positions

    @functools.cached_property
    def held(self) -> dict[str, np.ndarray]:
        """For each motion of the supports, what it adds to each derived value besides moving the coordinates."""
        found = {motion: np.zeros(len(self.derived)) for motion in self.influence or ()}
        for i, name in enumerate(self.derived):
            node, _, freedom = name.partition(".")
            for motion, share in rigid_motions(self.positions[node], freedom).items() if self.moves(name) else ():
                if motion in found:
                    found[motion][i] = share
        for motion, rest in found.items() if self.derived else ():
            r = np.broadcast_to(self.influence[motion], len(self.names))
            rest -= self.sums @ r
            rest[np.abs(rest) < _ROUNDING * (abs(self.sums) @ np.abs(r))] = 0
        return found

    def factors(self, name: str) -> dict[str, float]:
        """The coordinates that a derived value is the sum of."""
        own = slice(*self.sums.indptr[self.rows[name] :][:2])
        return {self.names[i]: factor for i, factor in zip(self.sums.indices[own], self.sums.data[own].tolist())}

    @functools.cached_property
    def derived_ports(self) -> dict[str, tuple[str, int]]:
        """The kind of motion that each is made from, and its row. Only coordinates with mass have accelerations."""
        found, light = dict[str, tuple[str, int]](), abs(self.sums) @ ~self._heavy > 0 if self.derived else ()
        for i, name in enumerate(self.derived):
            if self.moves(name):
                found |= {f"{name}.{kind}": (kind, i) for kind in MOTION[: 2 if light[i] else 4]}
            else:
                found[name] = "x", i
        return found

    def has(self, port: str, entering: bool = False) -> bool:
        return super().has(port, entering) or (not entering and port in self.derived_ports)

    @functools.cached_property
    def outputs(self) -> tuple[str, ...]:  # type: ignore[override]
        """Member forces are left out, like states: they are many, and are read by name."""
        return *super().outputs, *filter(self.moves, self.derived_ports)

    def lower(self, group: Group, ports: Ports) -> Ports:
        for axis, loads in (self.support_mass or {}).items():
            for i in np.flatnonzero(loads * self._heavy):
                force = ports[f"{self.names[i]}.force"]
                group.circuit.add(force, group.circuit.ground(axis).repeat(len(force)), -loads[i])
        return super().lower(group, ports)
