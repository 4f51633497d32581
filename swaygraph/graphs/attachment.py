"""Mechanical connections as wires: motion goes to a block, and force comes back through the same factors."""

import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from swaygraph.blocks.circuit import Circuit, Ids, Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.structure.frame import Frame
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.graphs.flattening import MOTIONS, Flat
from swaygraph.graphs.footing import Borne, Footing, Moving
from swaygraph.graphs.points import GROUND, Spot, mentioned, terms

_PORTS = ("x", "v", "a", "a_abs", "_restoring")


class Attachments:
    """The signals of the coordinates that the model names, in its ends or among the `forced`.

    Where the ports that will be `read` are known, frames derive no others.
    """

    def __init__(self, circuit: Circuit, flat: Flat, forced: Sequence[str], read: Iterable[str] | None) -> None:
        self.circuit, self.flat = circuit, flat
        self._read = None if read is None else {*read, *(source for source, _ in flat.wires)}
        self._named: dict[str, list[str]] = {}
        ends = [*(end for ends in flat.between.values() for end in ends), *map(flat.spot, forced)]
        for name in dict.fromkeys(name for end in ends for name in mentioned(end)):
            path, coordinate = flat.owner(name)
            self._named.setdefault(path, []).append(coordinate)
        self._signals: dict[str, tuple[int, ...]] = {}
        self.massless: dict[str, Footing] = {}
        """The footing of each named coordinate that has no mass."""
        self._footings: dict[str, Footing] = {}
        self._borne: dict[Footing, list[Borne]] = {}
        self._derived: list[tuple[str, str, Ids, Ids]] = []

    @functools.cached_property
    def _nothing(self) -> int:
        return int(self.circuit.signals(["0"], "")[0])

    def enter(self, group: Group, ports: Ports) -> Ports:
        """Take in the coordinates of blocks that have been lowered. Returns the ports that now stand for others."""
        block, changed = group.block, dict[str, Ids]()
        light = set(block.massless) if isinstance(block, Structure) else set()
        for i, name in enumerate(group.names):
            named = self._named.get(name, ())
            if isinstance(block, Structure) and (name in self.flat.between or light.intersection(named)):
                footing = self._footings[name] = _footing(self.circuit, name, block, ports, i)
                for port, signals in zip("xv", footing.light):
                    for key, signal in zip((f"{each}.{port}" for each in block.massless), signals.tolist()):
                        changed.setdefault(key, ports[key].copy())[i] = signal
            for coordinate in named:
                keys, full = [f"{coordinate}.{port}".lstrip(".") for port in _PORTS], f"{name}.{coordinate}".rstrip(".")
                if coordinate in light:
                    self.massless[full] = footing
                    self._signals[full] = (*(int(changed[key][i]) for key in keys[:2]), *[self._nothing] * 3)
                else:
                    self._signals[full] = tuple([int(ports[key][i]) for key in keys])
        return changed | self._derive(group, block, ports | changed) if isinstance(block, Frame) else changed

    def _derive(self, group: Group, frame: Frame, ports: Ports) -> Ports:
        """The ports of a frame's derived names. `finish` adds the motion of its supports."""
        found: Ports = {}
        for kind in _PORTS[:4]:
            keys = [key for key, (own, _) in frame.derived_ports.items() if own == kind]
            if self._read is not None:
                keys = [key for key in keys if any(f"{name}.{key}" in self._read for name in group.names)]
            rows = np.array([frame.derived_ports[key][1] for key in keys], dtype=int)
            if not keys:
                continue
            used = np.unique((sums := frame.sums[rows]).indices)
            signals = np.zeros((len(keys), len(group.names)), dtype=int)
            for i, name in enumerate(group.names):
                signals[:, i] = self.circuit.signals([f"{name}.{frame.derived[row]}" for row in rows], kind)
                sources = np.array([ports[f"{frame.names[j]}.{kind}"][i] for j in used], dtype=int)
                self.circuit.add_matrix(signals[:, i], sources, sums[:, used])
                self._derived.append((name, kind, signals[:, i], rows))
            found |= dict(zip(keys, signals))
        return found

    def _carry(self, name: str, kind: str, signals: Ids, rows: Ids) -> None:
        """Add the motion of a frame's supports to derived signals."""
        frame, base = self.flat.blocks[name], dict(zip(MOTIONS, self.flat.between.get(name, ())))
        assert isinstance(frame, Frame)
        for motion, shares in frame.held.items():
            if len(own := np.flatnonzero(shares[rows])):
                moved = self.circuit.signals([name], kind)
                Connection(self, [base.get(motion, GROUND)]).read("a" if kind == "a_abs" else kind, moved)  # type: ignore[list-item]
                if kind == "a_abs" and motion != "twist":
                    self.circuit.add(moved, self.circuit.ground(motion))
                self.circuit.add(signals[own], moved.repeat(len(own)), shares[rows][own])

    def connection(self, points: Sequence[Spot]) -> "Connection":
        return Connection(self, points)

    def bear(self, name: str, force: int, rate: int | None, factors: Mapping[str, float]) -> None:
        """Apply a force to those of these coordinates that have no mass."""
        for footing in dict.fromkeys(self.massless[each] for each in factors if each in self.massless):
            own = {each: factor for each, factor in factors.items() if self.massless.get(each) is footing}
            self._borne.setdefault(footing, []).append(Borne(name, force, rate, own))

    def lags(self, points: Iterable[Spot]) -> set[float]:
        """The `lag` of each massless coordinate in these points."""
        return {self.massless[name].lag for point in points for name in terms(point) if name in self.massless}

    def finish(self) -> None:
        """Stand the structures on their bases, and load their massless coordinates."""
        for name, footing in self._footings.items():
            if base := {key: each for key, each in zip(MOTIONS, self.flat.between.get(name, ())) if each != GROUND}:
                structure, names = self.flat.blocks[name], [name] * len(base)
                assert isinstance(structure, Structure)
                below, motion = Connection(self, [*base.values()]), Ports()  # type: ignore[list-item]
                for port in ("x", "v"):
                    below.read(port, motion.setdefault(port, self.circuit.signals(names, port)))
                below.push(shear := self.circuit.signals(names, "force"))
                below.bear([f"{name} {key}" for key in base], shear)
                columns = [np.broadcast_to(structure.influence[key], len(structure.names)) for key in base]
                footing.stand(Moving(motion["x"], motion["v"], shear), np.column_stack(columns))
        for derived in self._derived:
            self._carry(*derived)
        for footing, loads in self._borne.items():
            footing.bear(loads)


def _footing(circuit: Circuit, name: str, structure: Structure, ports: Ports, index: int) -> Footing:
    def signals(coordinates: Sequence[str], port: str) -> Ids:
        return np.array([ports[f"{each}.{port}"][index] for each in coordinates], dtype=int)

    heavy = Moving(*(signals(structure.nodes, port) for port in ("x", "v", "_restoring")))
    return Footing(circuit, name, structure, heavy, *(signals(structure.massless, port) for port in "xv"))


class Connection:
    """A sparse matrix from the coordinates to some points."""

    def __init__(self, coordinates: Attachments, points: Sequence[Spot]) -> None:
        self._coordinates, self._points = coordinates, points
        entries = [(i, name, factor) for i, point in enumerate(points) for name, factor in terms(point).items()]
        self._rows = np.array([i for i, _, _ in entries], dtype=int)
        self._factors = np.array([factor for _, _, factor in entries])
        signals = np.array([coordinates._signals[name] for _, name, _ in entries], dtype=int).reshape(-1, len(_PORTS))
        self._signals = dict(zip(_PORTS, signals.T))

    def read(self, port: str, targets: Ids, sign: float = 1.0) -> None:
        """Add the points' x, v, a or a_abs to a signal for each."""
        self._coordinates.circuit.add(targets[self._rows], self._signals[port], sign * self._factors)

    def push(self, forces: Ids, sign: float = 1.0) -> None:
        """Apply a force at each point, to the coordinates that have mass."""
        signals, factors, rows = self._signals["_restoring"], self._factors, self._rows
        if self._coordinates.massless:
            heavy = signals != self._coordinates._nothing
            signals, factors, rows = signals[heavy], factors[heavy], rows[heavy]
        self._coordinates.circuit.add(signals, forces[rows], sign * factors)

    def bear(self, names: Sequence[str], forces: Ids) -> None:
        """Apply them to the others."""
        for name, force, point in zip(names, forces.tolist(), self._points):
            self._coordinates.bear(name, force, None, terms(point))
