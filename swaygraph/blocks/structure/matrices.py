"""A linear structure given by its matrices."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np

from swaygraph.blocks.block import Block, vector
from swaygraph.blocks.circuit import Account, Argument, Circuit, Ids, Ports, Setting
from swaygraph.blocks.group import Group
from swaygraph.blocks.structure import digits, eigen, faults
from swaygraph.blocks.structure.basis import FEW, Bases
from swaygraph.blocks.structure.damping import FAINT, Modal, Rayleigh
from swaygraph.blocks.structure.reduced import Reduced
from swaygraph.blocks.values import Row, Square, one_of, row, square
from swaygraph.errors import Error
from swaygraph.laws.expression import parameter

MOTION = ("x", "v", "a", "a_abs")
_SMALL = 64  # coordinates with mass
_EFFORT = 1e7  # entries of C and K, times the fastest rate in 1/s: about the work of explicit steps through a second


def _damping(value: Any, name: str) -> Any:
    return value if value is None or isinstance(value, Rayleigh | Modal) else square(value, name)


def distinct_names(value: Any, name: str, dots: int = 0) -> tuple[str, ...] | None:
    if value is None:
        return None
    names = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
    for each in names:
        if not isinstance(each, str) or not each or each.count(".") != dots:
            form = "with one dot, such as 'node1.ux'" if dots else "without a dot, such as 'roof'"
            raise Error(f"{name}: {each!r:.60} cannot name a coordinate. Use some text {form}.")
    if repeated := [each for each, uses in Counter(names).items() if uses > 1]:
        raise Error(f"{name}: {repeated[0]!r} is used twice. Give each coordinate its own name.")
    return tuple(map(str, names))


def by_direction(value: Any, name: str) -> dict[str, np.ndarray] | None:
    if value is None:
        return None
    given = value if isinstance(value, Mapping) else {"x": value}
    return {one_of(("x", "y", "z", "twist"))(axis, name): row(values, name) for axis, values in given.items()}


class Structure(Block):
    """M (x'' + r a_ground) + C x' + K x = force + the forces of attached elements; x is relative to the ground.

    The matrices are dense or sparse, or flat lists for diagonals. C may be None, `Rayleigh` or `Modal`. `influence` is
    r, or one for each direction of ground motion, as in {"x": ..., "y": ...}; without it the ground cannot shake the
    structure. Each coordinate with mass acts like a `Mass` under its name, by default dof1, dof2, ... Those without
    mass are condensed; they have only `x` and `v`. Added `between` a base, it stands on that in place of the ground.
    """

    M: Square
    C: Annotated[Any, _damping]
    K: Square
    names: Annotated[Any, distinct_names] = None
    influence: Annotated[Any, by_direction] = None
    x0: Row = 0.0
    v0: Row = 0.0

    def check(self) -> None:
        fields, size = vars(self), self.M.shape[0]
        fields["names"] = self.names or tuple(f"dof{i + 1}" for i in range(size))
        if size > 1 and getattr(self.C, "shape", None) == (1, 1):
            if ratio := self.C[0, 0]:
                raise Error(
                    f"Structure: C is one number, {ratio:g}. Give a matrix or, for a ratio, Modal({ratio:g}).",
                    parameter="C",
                )
            fields["C"] = None
        sizes = {name: fields[name].shape[0] for name in ("C", "K") if hasattr(fields[name], "shape")}
        vectors = {"x0": self.x0, "v0": self.v0}
        vectors |= {f"influence[{axis!r}]": r for axis, r in (self.influence or {}).items()}
        sizes |= {"names": len(self.names)} | {name: len(values) for name, values in vectors.items() if len(values) > 1}
        for name, length in sizes.items():
            if length != size:
                raise Error(
                    f"Structure: M has {size} coordinate(s) and {name} has {length}; they must be alike.",
                    parameter=name,
                )
        if len(self._influences) > 1 and size > 1 and any(len(r) == 1 and r.any() for r in self._influences.values()):
            raise Error(
                "Structure: with several directions, give each a whole influence vector.", parameter="influence"
            )
        self._check_mass(self._sparse("M"))
        for name in (name for name in ("C", "K") if name in sizes):
            rows, columns = self._sparse(name).nonzero()
            if (rows < columns).any() != (rows > columns).any():
                first, second = (self.names[each[np.argmax(rows != columns)]] for each in (rows, columns))
                raise Error(
                    f"Structure: {name} holds only one triangle, so it is not symmetric between {first!r} and "
                    f"{second!r}. Give the whole matrix.",
                    parameter=name,
                )
        self._check_stiffness(self._sparse("K"))
        if isinstance(self.C, Rayleigh | Modal):
            fields["C"] = square(self.C.matrix(self.M, self.K), "Structure: C")
        if not self._heavy.all():
            self._check_massless(np.flatnonzero(~self._heavy))

    @property
    def _influences(self) -> dict[str, np.ndarray]:
        return {axis: r for axis, r in (self.influence or {}).items() if axis != "twist"}

    def _sparse(self, name: str) -> Any:
        from scipy.sparse import csr_array

        return csr_array(self.M.shape if vars(self)[name] is None else vars(self)[name], dtype=float)

    @functools.cached_property
    def _heavy(self) -> np.ndarray:
        """A mask of the coordinates that have mass."""
        return abs(self._sparse("M")).sum(axis=1) != 0

    @functools.cached_property
    def _ordered(self) -> tuple[Any, Any, Any]:
        """Sparse M, C and K, with the coordinates that have mass first. M has just those."""
        order, size = np.argsort(~self._heavy, kind="stable"), len(self.nodes)
        M, C, K = (self._sparse(key)[order][:, order] for key in ("M", "C", "K"))
        return M[:size, :size], C, K

    @functools.cached_property
    def is_large(self) -> bool:
        """Whether the default solver does better in a basis. It does not with lumped masses on few, soft springs."""
        if (size := len(self.nodes)) < _SMALL:
            return False
        M, C, K = self._ordered
        if size < len(self.names) or M.nnz > size:
            return eigen.is_symmetric(C)
        stiffness, damping = ((abs(matrix).sum(axis=1) / M.diagonal()).max() for matrix in (K, C))
        return bool((C.nnz + K.nnz) * max(np.sqrt(stiffness), damping) > _EFFORT) and eigen.is_symmetric(C)

    @functools.cached_property
    def _bases(self) -> Bases:
        return Bases(*self._ordered, vars(self).pop("_factors", None))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_bases", "_ordered", "_factors")}

    def _check_mass(self, M: Any) -> None:
        if (bad := (M.diagonal() <= 0) & (self._heavy | ~self._heavy.any())).any():
            name, mass = self.names[np.argmax(bad)], M.diagonal()[np.argmax(bad)]
            raise Error(f"Structure: the mass of {name!r} is {mass:g}; it must be positive.", parameter="M")
        self._check_symmetry("M")
        if M.nnz > len(self.nodes) and (i := faults.indefinite(M[self._heavy][:, self._heavy], 1e-13)) is not None:
            raise Error(
                f"Structure: M is not positive definite, so some motion of {self.nodes[i]!r} has no mass. Check its "
                "entries there.",
                parameter="M",
            )

    def _check_symmetry(self, name: str) -> None:
        if pair := faults.unsymmetric(matrix := self._sparse(name)):
            first, second = (self.names[i] for i in pair)
            raise Error(
                f"Structure: {name} is not symmetric: it has {matrix[pair]:g} between {first!r} and {second!r}, and "
                f"{matrix[pair[::-1]]:g} the other way. Give the whole matrix, and check those entries.",
                parameter=name,
            )

    @functools.cached_property
    def _supported(self) -> bool:
        """Whether K clearly resists every motion. Its factors are dear, so they are kept for a basis."""
        order = np.argsort(~self._heavy, kind="stable")
        factors, pivots = eigen.pivots(self._sparse("K")[order][:, order])
        if len(self.nodes) > FEW:
            vars(self)["_factors"] = factors, pivots
        return bool(pivots.min() > 1e-9)

    def _check_stiffness(self, K: Any) -> None:
        self._check_symmetry("K")
        if self._supported:
            return
        if (i := faults.indefinite(K, -max(FAINT, 10 * digits.doubt(K)))) is not None:
            raise Error(
                f"Structure: K is indefinite, so the structure is unstable: a motion of {self.names[i]!r} has negative "
                "stiffness. Check the signs there, and export K with all its digits. Attach a negative stiffness that "
                "is meant, such as P-delta, as a Spring.",
                parameter="K",
            )
        if (i := faults.mechanism(K[~self._heavy][:, ~self._heavy])) is not None:
            raise Error(
                f"Structure: K does not hold {self.massless[i]!r}, which has no mass, so it is a mechanism. Restrain "
                "that coordinate, give it mass, or remove it.",
                parameter="K",
            )

    def mechanism(self, attached: Iterable[str]) -> str | None:
        """A coordinate that moves freely, although K ties the structure to the ground and those `attached` are held."""
        if self._supported or not self._influences:
            return None
        K, free = self._sparse("K"), np.ones(len(self.names), dtype=bool)
        for r in (np.broadcast_to(r, len(free)) for r in self._influences.values()):
            if (np.abs(K @ r) <= 1e-4 * (abs(K) @ np.abs(r))).all():
                return None
        free[[self.places[name] for name in attached]] = False
        return None if (i := faults.mechanism(K[free][:, free])) is None else self.names[np.flatnonzero(free)[i]]

    def _check_massless(self, light: Ids) -> None:
        C, K = self._sparse("C")[light], self._sparse("K")[light]
        share = C[:, light].diagonal().sum() / K[:, light].diagonal().sum()
        if (bad := abs(C - share * K).sum(axis=1) > 1e-6 * abs(C).sum(axis=1)).any():
            raise Error(
                f"Structure: {self.names[light[np.argmax(bad)]]!r} has no mass, and damping that is not proportional "
                "to the stiffness, so it cannot be condensed. Give it a small mass, or use Series for that damper."
            )

    def __repr__(self) -> str:
        return f"Structure({', '.join(self.names[:6])}{f', ... ({len(self.names)} in all)' * (len(self.names) > 6)})"

    @functools.cached_property
    def places(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    def knows(self, name: str) -> bool:
        """Whether this name is a point."""
        return name in self.places

    def is_indirect(self, name: str) -> bool:
        """Whether it is a point without a mass of its own, so that a load there reaches the masses through others."""
        return self.knows(name) and not (name in self.places and self._heavy[self.places[name]])

    def has(self, port: str, entering: bool = False) -> bool:
        """Whether this is a port of one coordinate; if `entering`, an input."""
        coordinate, _, kind = port.rpartition(".")
        if entering and kind == "force" and self.is_indirect(coordinate):
            return True
        if (place := self.places.get(coordinate)) is None:
            return False
        kinds = ("force", *MOTION) if self._heavy[place] else MOTION[:2]
        return kind in kinds and (kind == "force" or not entering)

    def carried(self, coordinate: str) -> dict[str, float]:
        place = self.places[coordinate]
        return {axis: share for axis, r in (self.influence or {}).items() if (share := float(r[place % len(r)]))}

    def shaken(self) -> set[str]:
        return {axis for axis, r in self._influences.items() if (r * self._heavy).any()}

    @functools.cached_property
    def massless(self) -> tuple[str, ...]:
        return tuple(name for name, heavy in zip(self.names, self._heavy) if not heavy)

    def parameters(self) -> dict[str, float]:
        return {}

    @property
    def kind(self) -> Any:
        return Structure, id(self)

    @functools.cached_property
    def nodes(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(name for name, heavy in zip(self.names, self._heavy) if heavy)

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(f"{node}.force" for node in self.nodes)

    @property
    def summing(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.inputs

    @functools.cached_property
    def outputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(f"{n}.{port}" for n, heavy in zip(self.names, self._heavy) for port in MOTION[: 4 if heavy else 2])

    @functools.cached_property
    def ports(self) -> tuple[str, ...]:  # type: ignore[override]
        """The outputs, and the vectors `x`, `v`, `a` and `a_abs` over the coordinates that have mass."""
        return *self.outputs, *(entry for port in MOTION for entry in vector(port, len(self.nodes)))

    def lower(self, group: Group, ports: Ports) -> Ports:
        applied = np.array([ports[name] for name in self.inputs]).T
        copies = [self._equations(group.circuit, name, forces) for name, forces in zip(group.names, applied)]
        light, ports = self.massless, dict(ports)
        for port in copies[0]:
            signals = np.array([copy[port] for copy in copies]).T
            ports.update(zip((f"{name}.{port}" for name in (*self.nodes, *light)), signals))
            ports.update(zip(vector(port, len(self.nodes)) if port in MOTION else (), signals))
        return ports

    def _equations(self, circuit: Circuit, name: str, applied: Ids) -> Ports:
        """Each port's signals: first for the coordinates with mass, and then, in `x` and `v`, for the others."""
        order, size = np.argsort(~self._heavy, kind="stable"), len(self.nodes)
        (M, C, K), labels = self._ordered, [f"{name}.{each}" for each in (*self.nodes, *self.massless)]
        points, whole = labels[:size], [name] * size

        def entries(values: np.ndarray) -> np.ndarray:
            return np.broadcast_to(values, len(order))[order[:size]]

        if circuit.reduction and self.is_large:
            influences = {axis: entries(r) for axis, r in self._influences.items()}
            start = np.column_stack([entries(self.x0), entries(self.v0)])
            return Reduced(circuit, name, self._bases, labels, applied, influences, start).ports

        def product(matrix: Any, signals: Ids) -> Ids:
            circuit.add_matrix(result := circuit.signals(points, "force"), signals, matrix)
            return result

        def condensed(port: str, signals: Ids) -> Ids:
            if size < len(order):
                unknowns, balance = circuit.unknown(labels[size:], port)
                signals = np.append(signals, unknowns)
                circuit.add_matrix(balance, signals, K[size:] / abs(K[size:]).max(axis=1).toarray()[:, None])
            return signals

        x, x_rate = circuit.state(points, "x", "x", entries(self.x0))
        v, a = circuit.state(points, "v", "v", entries(self.v0))
        for ids, key in ((x, "x0"), (v, "v0")):
            if circuit.chosen and (name, key) in circuit.chosen:
                given = Argument(entries(vars(self)[key]), entries(circuit.chosen[name, key]))
                circuit.starts.append(Setting(ids, parameter("c0"), [given]))
        ports = {"x": condensed("x", x), "v": condensed("v", v), "a": a, "_restoring": circuit.signals(points, "force")}
        elastic, masses = product(K[:size], ports["x"]), M.diagonal()
        resisting = circuit.combine(points, "force", (elastic, 1), (product(C[:size], ports["v"]), 1))
        net = ((applied, 1 / masses), (ports["_restoring"], 1 / masses), (resisting, -1 / masses))
        a_abs = circuit.combine(points, "a_abs", *net)
        if M.nnz > size:
            lumped, (a_abs, balance) = a_abs, circuit.unknown(points, "a_abs")
            circuit.add_matrix(balance, a_abs, M / masses[:, None])
            circuit.add(balance, lumped, -1)
        ground = circuit.combine(
            points, "a", *((circuit.ground(axis), entries(r)) for axis, r in self._influences.items())
        )
        circuit.add(x_rate, v)
        circuit.add(a, circuit.combine(points, "a", (a_abs, 1), (ground, -1)))
        circuit.accounts += [
            Account("kinetic", whole, product(M / 2, v), v),
            Account("input", whole, circuit.combine(points, "force", (applied, 1), (product(M, ground), -1)), v),
            Account("work", whole, resisting, v),
            Account("stored", whole, circuit.combine(points, "force", (elastic, 0.5)), x),
        ]
        return ports | {"a_abs": a_abs}
