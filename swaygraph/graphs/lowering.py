"""From a model to a circuit. Mechanical connections become wires: motion goes to an element, and force comes back."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Circuit, Ids, Ports
from swaygraph.blocks.element import Element
from swaygraph.blocks.group import Group
from swaygraph.blocks.structure.mass import Mass
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.errors import Error, caution
from swaygraph.graphs.model import GROUND, GROUND_PORTS, Model

_NODE_PORTS = ("x", "v", "a", "_restoring")


class Lowered:
    """A model's circuit, and where each port is in it.

    `forced` names the masses that `simulate` applies forces to, and `fed` the inputs that a `Simulator` sets.
    `overrides` maps parameters to one value for each case. `impulsive` and `chosen` are as in `Circuit`.
    """

    def __init__(
        self,
        model: Model,
        forced: Sequence[str] = (),
        overrides: Mapping[str, Any] | None = None,
        fed: Sequence[str] = (),
        impulsive: bool = False,
        chosen: Mapping[tuple[str, str], Any] | None = None,
    ) -> None:
        self.model, self.flat, self._forced, self._fed = model.copy(), model.flat(), forced, fed
        swept = {}
        for name, values in (overrides or {}).items():
            owner, _, key = ".".join(model.parameter(name)).rpartition(".")
            swept[owner, key] = np.asarray(values, dtype=float)
        self.circuit = circuit = Circuit(swept, impulsive, chosen)
        self.groups: list[tuple[Group, Ports]] = []
        self._nodes: dict[str, tuple[int, ...]] = {}
        self._directions: dict[str, frozenset[str]] = {}
        self._places: dict[str, tuple[Ports, int]] = {}
        self._grounds = {port: circuit.ground(axis) for port, axis in GROUND_PORTS.items() if axis == "x"}

        kinds: dict[Any, list[str]] = {}
        for name, block in self.flat.blocks.items():
            kinds.setdefault(block.kind, []).append(name)
        groups = [Group(circuit, [self.flat.blocks[name] for name in names], names) for names in kinds.values()]
        for group in sorted(groups, key=lambda group: not group.block.nodes):
            self._lower(group)
        self._wire()
        self.trained = {
            name: dict(zip(("d", "v", *block.inputs), block.trained_range))
            for group in circuit.elements
            for name, block in zip(group.names, group.blocks)
            if getattr(block, "trained_range", None) is not None
        }
        """For each learned element, the range of each port on which it was trained."""
        for port in fed:
            circuit.add(np.array([self.signal(port)]), circuit.source(port, "input", ("input", port)))
        for name in forced:
            model.node(name, "forces")
            circuit.add(np.array([self.signal(f"{name}.force")]), circuit.source(name, "force", ("force", name)))

    def signal(self, port: str) -> int:
        """The signal at a port, given by its full name."""
        if port in GROUND_PORTS:
            if port not in self._grounds:
                raise Error(f"{port}: no block of this model moves in that direction.")
            return int(self._grounds[port][0])
        path = port.rpartition(".")[0]
        while path not in self._places:
            path = path.rpartition(".")[0]
        ports, index = self._places[path]
        return int(ports[port[len(path) + 1 :]][index])

    @functools.cached_property
    def shakes(self) -> dict[str, str | None]:
        """Each direction of ground motion that the model feels, with the reason why it may not be used, if any."""
        distinct = set(self._directions.values())
        found: dict[str, str | None] = dict.fromkeys(axis for directions in distinct for axis in directions)
        found |= {GROUND_PORTS[source]: None for source, _ in self.flat.wires if source in GROUND_PORTS}
        for name, ends in self.flat.between.items() if len(distinct) > 1 else ():
            for mass, other in itertools.permutations(ends if len(ends) == 2 and GROUND not in ends else (), 2):
                for axis in self._directions[mass] ^ self._directions[other] if mass in self.flat.blocks else ():
                    found[axis] = (
                        f"{name} joins {mass!r} and {other!r}, but ground motion along {axis} shakes only one of them. "
                        f"Give the Mass or TMD the direction= in which {other!r} moves."
                    )
        for group, _ in self.groups:
            if isinstance(group.block, Structure) and group.block.influence is None:
                return dict.fromkeys(
                    GROUND_PORTS.values(),
                    f"The ground cannot shake {group.names[0]!r}, since that Structure has no influence. Give "
                    "influence=1 if all its coordinates are translations along the shaking, or else a vector with 1 "
                    "for those and 0 for rotations and the other directions.",
                )
        return found

    @functools.cached_property
    def loose(self) -> list[str]:
        """The masses that nothing is attached or wired to, and that are neither loaded nor thrown."""
        used = {end for ends in self.flat.between.values() for end in ends} | set(self._forced)
        used |= {port.rpartition(".")[0] for wire in (*self.flat.wires, self._fed) for port in wire}
        masses = (name for group, _ in self.groups if isinstance(group.block, Mass) for name in group.names)
        return [name for name in masses if name not in used and not vars(self.flat.blocks[name])["v0"]]

    def caution_loose(self) -> None:
        if self.loose:
            others = f" and {len(self.loose) - 1} other mass(es)" * (len(self.loose) > 1)
            caution(
                f"Nothing is attached to {self.loose[0]!r}{others}, so it takes no part in the structure's response. "
                "Join it with an element, by between=, or remove it."
            )

    def _lower(self, group: Group) -> None:
        block: Block = group.block
        ports = {name: group.combine(name) for name in block.inputs}
        if isinstance(block, Element):
            ends = [self._points(group, end) for end in (0, 1)]
            for name, source in (("d", "x"), ("v", "v"), ("a", "a")):
                ports[name] = group.combine(name)
                for (free, point), sign in zip(ends, (-1, 1)):
                    self.circuit.add(ports[name][free], point[source], sign)
            ports = block.attach(group, ports)
            for (free, point), sign in zip(ends, (1, -1)):
                self.circuit.add(point["_restoring"], ports["force"][free], sign)
        else:
            for end in range(block.ends):
                free, point = self._points(group, end)
                for name in ("x", "v", "a"):
                    ports[f"_{name}[{end}]"] = group.combine(name)
                    self.circuit.add(ports[f"_{name}[{end}]"][free], point[name])
                ports[f"_restoring[{end}]"] = group.combine("force")
                self.circuit.add(point["_restoring"], ports[f"_restoring[{end}]"][free])
            ports = ports | block.lower(group, ports)
        for node, directions in zip(block.nodes, block.directions()):
            points = [f"{name}.{node}".rstrip(".") for name in group.names]
            self._directions.update(dict.fromkeys(points, directions))
            columns = zip(*(ports[f"{node}.{name}".lstrip(".")].tolist() for name in _NODE_PORTS))
            self._nodes.update(zip(points, columns))
        self.groups.append((group, ports))
        self._places.update({name: (ports, i) for i, name in enumerate(group.names)})

    def _points(self, group: Group, end: int) -> tuple[Ids, Ports]:
        """Which blocks of the group have this end on a mass, and the signals of those masses."""
        points = [self.flat.between[name][end] for name in group.names]
        free = np.array([i for i, point in enumerate(points) if point != GROUND], dtype=int)
        signals = np.array([self._nodes[point] for point in points if point != GROUND], dtype=int).reshape(-1, 4)
        return free, dict(zip(_NODE_PORTS, signals.T))

    def _wire(self) -> None:
        used = {source for source, _ in self.flat.wires}
        for port, axis in GROUND_PORTS.items():
            if port in used or ("ground", axis) in self.circuit.sources.values():
                self._grounds[port] = self.circuit.ground(axis)
        wired = {target for _, target in self.flat.wires} | set(self._fed)
        for group, _ in self.groups:
            summing = set(group.block.summing)
            for port in (f"{name}.{key}" for key in group.block.inputs if key not in summing for name in group.names):
                if port not in wired:
                    raise Error(
                        f"The input {port} is not wired. Feed it with model.wire('block.port', {port!r}).",
                        block=port.rpartition(".")[0],
                    )
        if self.flat.wires:
            sources, targets = (np.array([self.signal(port) for port in side]) for side in zip(*self.flat.wires))
            self.circuit.add(targets, sources)
