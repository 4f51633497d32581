"""From a model to a circuit. Mechanical connections become wires: motion goes to an element, and force comes back."""

import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.circuit import Account, Circuit, Ids, Ports, Reduction
from swaygraph.blocks.element import Element
from swaygraph.blocks.group import Group
from swaygraph.blocks.structure.mass import Mass
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.blocks.structure.point import Point
from swaygraph.blocks.two_axis import TwoAxisElement, axes_of, suffixes
from swaygraph.errors import Error, caution
from swaygraph.graphs.attachment import Attachments
from swaygraph.graphs.flattening import GROUND_PORTS
from swaygraph.graphs.model import Model, SteadyLoads
from swaygraph.graphs.points import GROUND, Spot, along, described, mentioned, terms, total
from swaygraph.graphs.rates import follow_inputs
from swaygraph.laws.expression import variable
from swaygraph.laws.functions import sqrt

_LENGTH = sqrt(variable("east") * variable("east") + variable("north") * variable("north"))


class Lowered:
    """A model's circuit, and where each port is in it.

    `forced` names the masses that `simulate` applies forces to, and `fed` the inputs that a `Simulator` sets.
    `overrides` maps parameters to one value for each case. `read` is as in `Attachments`, and the rest as in `Circuit`.
    With a `pattern` of loads, which the signal `factor` scales, it is lowered for statics.
    """

    def __init__(
        self,
        model: Model,
        forced: Sequence[str] = (),
        overrides: Mapping[str, Any] | None = None,
        fed: Sequence[str] = (),
        impulsive: bool = False,
        chosen: Mapping[tuple[str, str], Any] | None = None,
        reduction: Reduction | None = None,
        pattern: SteadyLoads | None = None,
        read: Sequence[str] | None = None,
    ) -> None:
        self.model, self.flat, self._fed = model.copy(), model.flat(), fed
        swept = {}
        for name, values in (overrides or {}).items():
            owner, _, key = ".".join(model.parameter(name)).rpartition(".")
            swept[owner, key] = np.asarray(values, dtype=float)
        self.circuit = circuit = Circuit(swept, impulsive, chosen, reduction)
        self.groups: list[tuple[Group, Ports]] = []
        kinds: dict[Any, list[str]] = {}
        for name, block in self.flat.blocks.items():
            kinds.setdefault(block.kind, []).append(name)
        groups = [Group(circuit, [self.flat.blocks[name] for name in names], names) for names in kinds.values()]
        steady = [(model.steady, circuit.one)]
        self.pull = [circuit.combine(["loads"], "a", (circuit.one, model.steady.pull))] if model.steady.pull else []
        if pattern is not None:
            circuit.slow, self.factor = True, circuit.free(["loads"], "factor")
            steady.append((pattern, self.factor))
        for loads, scale in steady:
            for axis, value in loads.ground:
                circuit.add(circuit.tilts.setdefault(axis, circuit.signals(["ground"], "a")), scale, value)
        self._forced = loaded = [*dict.fromkeys([*forced, *(name for loads, _ in steady for name, _ in loads.forces)])]
        for name in loaded:
            model.node(name, "forces")
        driven = [*(f"{name}.force" for name in loaded), *fed, *(target for _, target in self.flat.wires)]
        self._driven, indirect = set(driven), [*dict.fromkeys(filter(None, map(self._indirect, driven)))]
        self._coordinates = Attachments(circuit, self.flat, indirect, read)
        self._entries = {f"{name}.force": int(circuit.signals([name], "force")[0]) for name in indirect}
        self.unknown: dict[str, str] = {}
        """The ports that cannot be read, and why."""
        self._places: dict[str, tuple[Ports, int]] = {}
        self._grounds = {port: circuit.ground(axis) for port, axis in GROUND_PORTS.items() if axis == "x"}

        for group in (group for group in groups if group.block.nodes):
            self._lower(group)
        for group in (group for group in groups if not group.block.nodes):
            for alike in self._by_footing(group) if self._coordinates.massless and group.block.ends else [group]:
                self._lower(alike)
        for name in indirect:
            self._load([name], [self.flat.spot(name)], np.array([self.signal(f"{name}.force")]))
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
        entries = {name: self.signal(f"{name}.force") for name in loaded}
        for name in forced:
            circuit.add(np.array([entries[name]]), circuit.source(name, "force", ("force", name)))
        for loads, scale in steady:
            if forces := dict(loads.forces):
                circuit.add(np.array([entries[name] for name in forces]), scale, [*forces.values()])
        self._coordinates.finish()
        self.unknown |= follow_inputs(circuit, self.flat, self.groups)
        for structure in circuit.reduced:
            structure.close()

    def _indirect(self, port: str) -> str | None:
        """The coordinate, if this input is the force on one that is derived or has no mass."""
        path, own = self.flat.owner(port)
        if isinstance(block := self.flat.blocks[path], Structure) and block.is_indirect(own.removesuffix(".force")):
            return port.removesuffix(".force")
        return None

    def check_shaken(self, direction: str) -> None:
        """Refuse a direction of ground motion that may not be used."""
        felt = ", ".join(f"{axis!r}: ..." for axis in sorted(self.shakes))
        check_shaken(self.shakes, direction, f"Give ground={{{felt}}}.")

    def signal(self, port: str) -> int:
        """The signal at a port, given by its full name."""
        if port in GROUND_PORTS:
            if port not in self._grounds:
                raise Error(f"{port}: no block of this model moves in that direction.")
            return int(self._grounds[port][0])
        if port in self._entries:
            return self._entries[port]
        if port in self.unknown:
            raise Error(self.unknown[port])
        path = port.rpartition(".")[0]
        while path not in self._places:
            path = path.rpartition(".")[0]
        ports, index = self._places[path]
        return int(ports[port[len(path) + 1 :]][index])

    @functools.cached_property
    def shakes(self) -> dict[str, str | None]:
        """Each direction of ground motion that the model feels, with the reason why it may not be used, if any."""
        flat, distinct = self.flat, {frozenset(group.block.shaken()) for group, _ in self.groups if group.block.nodes}
        found: dict[str, str | None] = dict.fromkeys(sorted(set().union(*distinct)))
        found |= {GROUND_PORTS[source]: None for source, _ in flat.wires if source in GROUND_PORTS}
        mixed = len(distinct) > 1 or any(group.block.nodes not in ((), ("",)) for group, _ in self.groups)
        for name, ends in flat.between.items() if mixed else ():
            for axis in range(axes_of(flat.blocks[name]) if len(ends) == 2 else 0):
                for mass, other in itertools.permutations([along(end, axis) for end in ends], 2):
                    for direction in self._unshared(mass, other):
                        point = repr(described(other))
                        found[direction] = (
                            f"{name} joins {mass!r} and {point}, but ground motion along {direction} shakes only one "
                            f"of them. Give the Mass or TMD the direction= in which {point} moves."
                        )
        for group, _ in self.groups:
            if isinstance(group.block, Structure) and group.block.influence is None:
                return dict.fromkeys(
                    GROUND_PORTS.values(),
                    f"The ground cannot shake {group.names[0]!r}, since that Structure has no influence. Give "
                    "influence=1 if all its coordinates are translations along the shaking, or else a vector with 1 "
                    "for those and 0 for rotations and the other directions.",
                )
        return dict.fromkeys(found, problem) if (problem := self._mechanism()) else found

    def _mechanism(self) -> str | None:
        """What to say of a structure that stands on the ground, and yet can move freely."""
        structures = {name: block for name, block in self.flat.blocks.items() if isinstance(block, Structure)}
        named = (
            [name for ends in self.flat.between.values() for end in ends for name in mentioned(end)]
            if structures
            else []
        )
        for name, structure in structures.items():
            owners = map(self.flat.owner, [*named, *(port.removesuffix(".force") for port in self._driven)])
            if coordinate := structure.mechanism(
                own for path, own in owners if path == name and own in structure.places
            ):
                return (
                    f"{name!r} is a mechanism: neither its K nor any element resists a motion of {name}.{coordinate}. "
                    "Look for a missing support or member there, or attach an element."
                )
        return None

    def _unshared(self, mass: Spot, other: Spot) -> set[str]:
        """The directions that shake just one of a mass and a point. A sum that none shakes is taken for a lever."""
        if not isinstance(mass, str) or mass not in self.flat.blocks or other == GROUND:
            return set()
        own, theirs = (self.flat.carried(point).keys() - {"twist"} for point in (mass, other))
        return own ^ theirs if theirs or isinstance(other, str) else set()

    @functools.cached_property
    def loose(self) -> list[str]:
        """The masses that nothing is attached or wired to, and that are neither loaded nor thrown."""
        used = {name for ends in self.flat.between.values() for end in ends for name in mentioned(end)}
        used |= set(self._forced)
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

    def _points(self, group: Group, end: int, axis: int = 0) -> list[Spot]:
        return [along(self.flat.between[name][end], axis) for name in group.names]

    def lags(self, name: str) -> set[float]:
        """The lag of each massless coordinate that a block acts on; see `footing`."""
        return self._coordinates.lags(along(end, axis) for end in self.flat.between[name] for axis in (0, 1))

    def _by_footing(self, group: Group) -> list[Group]:
        """The blocks apart that act on massless coordinates, where it matters what their force reacts to."""
        alike: dict[Any, list[str]] = {}
        for name, block in zip(group.names, group.blocks):
            lags = self.lags(name)
            alike.setdefault((getattr(block, "order", 1), 0 in lags) if lags else None, []).append(name)
        return [Group(self.circuit, [self.flat.blocks[name] for name in names], names) for names in alike.values()]

    def _lower(self, group: Group) -> None:
        block = group.block
        ports = {name: group.combine(name) for name in block.inputs}
        if isinstance(block, Element | TwoAxisElement):
            ports = self._element(group, block, ports)
        elif isinstance(block, Point):
            ports = self._point(group, ports)
        else:
            for end in range(block.ends):
                connection = self._coordinates.connection(self._points(group, end))
                for name in ("x", "v", "a"):
                    connection.read(name, ports.setdefault(f"_{name}[{end}]", group.combine(name)))
                connection.push(force := ports.setdefault(f"_restoring[{end}]", group.combine("force")))
                connection.bear([f"{name}[{end}]" for name in group.names], force)
            ports = ports | block.lower(group, ports)
        if block.nodes:
            ports |= self._coordinates.enter(group, ports)
        if axes_of(block) == 2 and self.circuit.chosen is None:
            ports |= self._lengths(group, ports)
        self.groups.append((group, ports))
        self._places.update({name: (ports, i) for i, name in enumerate(group.names)})

    def _element(self, group: Group, block: Element | TwoAxisElement, ports: Ports) -> Ports:
        axes, lags = dict(enumerate(suffixes(block))), self._coordinates.massless and self.lags(group.names[0])
        ends = {axis: [self._coordinates.connection(self._points(group, end, axis)) for end in (0, 1)] for axis in axes}
        for (axis, suffix), (name, source) in itertools.product(axes.items(), (("d", "x"), ("v", "v"), ("a", "a"))):
            ports[name + suffix] = group.combine(name + suffix)
            for end, sign in zip(ends[axis], (-1, 1)):
                end.read(source, ports[name + suffix], sign)
        for suffix in axes.values() if self.circuit.slow else ():
            ports["v" + suffix] = self.circuit.change(group.names, "d" + suffix, ports["d" + suffix])
            ports["a" + suffix] = group.combine("a" + suffix)
        if lags and block.order == 2:
            raise Error(
                f"{group.names[0]} acts on a coordinate without mass, which has no acceleration for a "
                f"{type(block).__name__} to follow. Give that coordinate a small mass or, for friction, use Bilinear.",
                block=group.names[0],
            )
        if elastic := bool(lags) and block.order == 0:
            ports["_still"] = group.combine("v")  # its law may name v, with a factor of zero
        ports = block.attach(group, ports)
        for axis, suffix in axes.items():
            for end, sign in zip(ends[axis], (1, -1)):
                end.push(ports["force" + suffix], sign)
        if lags:
            self._bear(group, ports, _force_rates(group, block, ports) if elastic and 0 in lags else None)
        return ports

    def _bear(self, group: Group, ports: Ports, rates: list[Ids] | None) -> None:
        """Apply the forces of elements to massless coordinates."""
        # A parameter that is swept up from zero may raise an element's order, so each case gets its own circuit.
        own = tuple(f"{name}." for name in group.names)
        self.circuit.overridden -= {entry for entry in self.circuit.overridden if f"{entry[0]}.".startswith(own)}
        for axis, suffix in enumerate(suffixes(group.block)):
            ends = zip(group.names, self._points(group, 0, axis), self._points(group, 1, axis))
            for i, (name, first, second) in enumerate(ends):
                rate, factors = int(rates[axis][i]) if rates else None, terms(total([(first, 1), (second, -1)]))
                self._coordinates.bear(name + suffix, int(ports["force" + suffix][i]), rate, factors)

    def _point(self, group: Group, ports: Ports) -> Ports:
        for axis, suffix in enumerate(suffixes(group.block)):
            points = self._points(group, 0, axis)
            connection = self._coordinates.connection(points)
            for name in ("x", "v", "a", "a_abs"):
                connection.read(name, ports.setdefault(name + suffix, group.combine(name + suffix)))
            for i, name in enumerate(group.names):
                for motion, share in self.flat.grounded[name][axis].items():
                    self.circuit.add(ports["a_abs" + suffix][[i]], self.circuit.ground(motion), share)
            if loaded := [i for i, name in enumerate(group.names) if f"{name}.force{suffix}" in self._driven]:
                names = [group.names[i] + suffix for i in loaded]
                self._load(names, [points[i] for i in loaded], ports["force" + suffix][loaded])
        for name in (name for name in group.names if self.lags(name)):
            why = f"{name} is on a coordinate without mass, so it has only x and v. Give that coordinate a small mass."
            self.unknown |= {f"{name}.{port}": why for port in group.block.outputs if port.startswith("a")}
        return ports

    def _load(self, names: Sequence[str], points: Sequence[Spot], forces: Ids) -> None:
        """Apply forces from outside at these points."""
        connection, speeds = self._coordinates.connection(points), self.circuit.signals(names, "v")
        connection.read("v", speeds)
        connection.push(forces)
        connection.bear(names, forces)
        self.circuit.accounts.append(Account("input", names, forces, speeds))

    def _lengths(self, group: Group, ports: Ports) -> Ports:
        """The length of each port that has two entries."""
        names = [port[:-3] for port in group.block.ports if port.endswith("[1]") and f"{port[:-3]}[2]" not in ports]
        pairs = {name: {"east": ports[f"{name}[0]"], "north": ports[f"{name}[1]"]} for name in names}
        return {
            f"|{name}|": self.circuit.apply(group.names, name, _LENGTH, pair, group) for name, pair in pairs.items()
        }

    def length(self, port: str) -> int | None:
        """The length of a port that has two axes; None for any other."""
        path, name = self.flat.owner(port)
        ports, index = self._places.get(path, ({}, 0))
        return int(ports[f"|{name}|"][index]) if f"|{name}|" in ports else None

    def element_ports(self, port: str) -> list[Ids]:
        """The d, v or force of each group of elements, on each axis."""
        groups = ((ports, g.block) for g, ports in self.groups if isinstance(g.block, Element | TwoAxisElement))
        return [ports[port + suffix] for ports, block in groups for suffix in suffixes(block)]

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
        for source, target in self.flat.wires if self.circuit.slow else ():
            path, port = self.flat.owner(source)
            position = re.sub(r"(^|\.)v(\[\d+\])?$", r"\1x\2", port)
            if position != port and (self.flat.blocks[path].nodes or isinstance(self.flat.blocks[path], Point)):
                speed = self.circuit.change([path], position, np.array([self.signal(f"{path}.{position}")]))
                self.circuit.add(np.array([self.signal(target)]), speed)


def check_shaken(shakes: dict[str, str | None], direction: str, remedy: str) -> None:
    """Refuse a direction of ground motion that the model cannot take, or would not feel."""
    if direction not in shakes:
        remedy = remedy if shakes else "Add a Mass, or wire 'ground.a' to an input."
        raise Error(f"ground: no block of this model moves in direction {direction!r}. {remedy}")
    if problem := shakes[direction]:
        raise Error(problem)


def _force_rates(group: Group, block: Element | TwoAxisElement, ports: Ports) -> list[Ids] | None:
    """None where an input sets the force."""
    try:
        return [block.force_rate(group, ports)] if isinstance(block, Element) else block.force_rates(group, ports)
    except Error:
        return None
