"""`Element`: a block between two points, and elements side by side."""

import contextlib
import functools
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Self

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import AGES, MONTHS, Account, Ids, Ports
from swaygraph.blocks.group import Group
from swaygraph.errors import Error, unknown
from swaygraph.laws.calculus import change, substitute
from swaygraph.laws.expression import ZERO, Expr, parameter, variable, walk
from swaygraph.laws.methods import outdated

MAX_NESTING = 50
MOTION = ("d", "v", "a")
Response = tuple[Expr, dict[str, float]]


class Element(Block):
    """A block between (a, b), with d = x_b - x_a, v = d' and a force that is positive in tension.

    In place of `output` it has the law `force`, and optionally `energy`, the part of the work done on it that it
    gives back. Laws take `d`, `v`, the relative acceleration `a`, and the block's inputs and states.
    """

    inputs: ClassVar[tuple[str, ...]] = ()
    outputs: ClassVar[tuple[str, ...]] = ("d", "v", "force")
    ends = 2
    in_series: ClassVar[str] = ""
    """What to do instead, for an element that cannot be a part of a `Series`."""

    @property
    def variables(self) -> tuple[str, ...]:
        return (*MOTION, *super().variables)

    @property
    def response(self) -> Response:
        """The law of the force, less the terms that a parameter of zero removes, and the parameters' values."""
        values = self.parameters()
        zeros = {parameter(name): ZERO for name, value in values.items() if value == 0}
        return substitute(sum(self.law("force"), ZERO), zeros), values

    @property
    def order(self) -> int:
        """The highest derivative of d that the force reacts to at once: 0, 1 or 2."""
        read = self.response[0].variables
        return 2 if "a" in read else int("v" in read)

    @property
    def operations(self) -> int:
        """How long the law of the force is."""
        return sum(1 for _ in walk(self.response[0]))

    def __add__(self, other: "Element") -> "Parallel":
        return Parallel(self, other)

    def __radd__(self, other: Any) -> "Element":
        return self if isinstance(other, int) and other == 0 else Parallel(other, self)  # sum() starts from 0

    @property
    def _gentle(self) -> bool:
        """Whether the laws are known to have no narrow ramp or bump."""
        return False

    def lower(self, group: Group, ports: Ports) -> Ports:
        named: Iterable[tuple[str, Any]] = zip(group.names, group.blocks)
        group.circuit.gentle.update(name for name, each in named if each._gentle)
        ports = ports | group.add_states(ports)
        if outdated(type(self), "energy", ("force", "rates"), Element):
            with contextlib.suppress(Error):
                group.law("energy")  # a sweep's folder knows its model by all of the laws, this one included
        elif group.circuit.chosen is None:  # derivatives need no energy balance
            for law in self._energies(group):
                self.store(group, group.follow("energy", law, ports))
        read = ports | {"v": ports.get("_still", ports["v"])}
        return ports | group.apply("force", ("force",), read, split=True, jumps=True)

    def _energies(self, group: Group) -> tuple[Expr, ...]:
        """The laws that add up to the stored energy."""
        return group.law("energy")

    def store(self, group: Group, energy: Ids) -> None:
        group.circuit.accounts.append(Account("stored", group.names, energy, group.circuit.one.repeat(len(energy))))

    def attach(self, group: Group, ports: Ports) -> Ports:
        """`lower`, with the element's work entered in the energy balance."""
        circuit, first = group.circuit, len(group.circuit.states)
        if hurried := circuit.slow and not self.parts and sum(rate is not ZERO for rate in self.law("rates")) > 1:
            ports = ports | {"v": group.combine("v", (ports["v"], AGES / MONTHS))}
        ports = self.lower(group, ports)
        circuit.hurried += [states.ids for states in circuit.states[first:] if hurried]
        return self._enter(group, ports)

    def _enter(self, group: Group, ports: Ports) -> Ports:
        group.circuit.elements.append(group)
        group.circuit.accounts.append(Account("work", group.names, ports["force"], ports["v"]))
        return ports

    def force_rate(self, group: Group, ports: Ports) -> Ids:
        """The force's time derivative, for an element of order 0 that has been lowered to these ports."""
        rates = {"d": variable("v"), **dict(zip(self.states, group.law("rates")))}
        (force,) = group.law("force")
        if force.variables & set(self.inputs):
            raise Error(f"{group.names[0]}: an input sets its force directly, so it cannot be in series with a spring.")
        return group.follow("force", change(force, rates, forward=True), ports, jumps=True)


def _elements(value: Any, name: str) -> tuple[Element, ...]:
    for part in value:
        if not isinstance(part, Element):
            raise Error(f"Only elements such as Spring and Damper can be joined, not {part!r:.60}.")
    if len(value) < 2:
        raise Error(f"{name} must be two or more elements.")
    return tuple(value)


class Assembly(Element):
    """Elements joined into one. The parts are named after their kind: `spring`, `damper`, `spring2`."""

    elements: Annotated[tuple[Element, ...], _elements]

    def __init__(self, *parts: Element, elements: Any = (), **others: Any) -> None:
        flat = [inner for p in (*parts, *elements) for inner in (p.elements if type(p) is type(self) else [p])]
        super().__init__(flat, **others)
        named: dict[str, Element] = {}
        counts: dict[str, int] = {}
        for part in self.elements:
            counts[part.label] = counts.get(part.label, 0) + 1
            named[part.label if counts[part.label] == 1 else f"{part.label}{counts[part.label]}"] = part
        self.__dict__.update(_parts=named, _depth=1 + max(getattr(part, "_depth", 0) for part in flat))
        if self.__dict__["_depth"] > MAX_NESTING:
            raise Error(f"Elements in series and in parallel may nest {MAX_NESTING} deep at most.")

    @property
    def parts(self) -> Mapping[str, Element]:
        return self.__dict__["_parts"]

    def __getattr__(self, name: str) -> Any:
        """A part, or a parameter that only one part has."""
        parts = {} if name.startswith("_") else self.__dict__.get("_parts", {})
        owners = [
            part for part in parts.values() if name in part.fields or (name == "module" and name in part.replaceable())
        ]
        if name in parts or (len(owners) == 1 and name != "trained_range"):
            return parts[name] if name in parts else getattr(owners[0], name)
        raise AttributeError(f"{type(self).__name__} has no one {name!r}; its parts are {', '.join(parts)}.")

    def _prefixed(self, attribute: str) -> tuple[str, ...]:
        return tuple(f"{label}.{name}" for label, part in self.parts.items() for name in getattr(part, attribute))

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._prefixed("inputs")

    @functools.cached_property
    def summing(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._prefixed("summing")

    @property
    def ports(self) -> tuple[str, ...]:
        return (*self.outputs, *self._prefixed("ports"))

    @property
    def kind(self) -> Any:
        return type(self), *(part.kind for part in self.elements)

    def parameters(self) -> dict[str, float]:
        return {f"{label}.{k}": v for label, part in self.parts.items() for k, v in part.parameters().items()}

    def replaceable(self) -> list[str]:
        return [f"{label}.{name}" for label, part in self.parts.items() for name in part.replaceable()]

    def replace(self, changes: Mapping[str, Any] | None = None, /, **keywords: Any) -> Self:
        """A copy with some parameters, or whole parts, changed."""
        parts, edits = dict(self.parts), dict[str, dict[str, Any]]()
        for name, value in {**(changes or {}), **keywords}.items():
            if isinstance(value, Block):
                label, _, rest = name.partition(".")
                if label not in parts:
                    raise unknown("part", label, parts, type(self).__name__)
            else:
                label, _, rest = self.resolve(name, self.replaceable(), "parameter").partition(".")
            if rest:
                edits.setdefault(label, {})[rest] = value
            else:
                parts[label] = value
        for label, inner in edits.items():
            try:
                parts[label] = parts[label].replace(inner)
            except Error as error:
                error.block, error.parameter = type(self).__name__, error.parameter and f"{label}.{error.parameter}"
                raise
        return type(self)(*parts.values())

    def without(self, *labels: str) -> Element:
        """A copy that lacks some parts."""
        kept = [part for label, part in self.parts.items() if label not in labels]
        if not kept or len(kept) + len(set(labels)) != len(self.parts):
            raise Error(f"Cannot remove {', '.join(labels)} from {self!r}; replace or remove the whole element.")
        return type(self)(*kept) if len(kept) > 1 else kept[0]

    def attach_part(self, group: Group, label: str, ports: Ports, motion: Ports) -> Ports:
        """Lower one part under the given d, v and a; its ports come back prefixed with its name."""
        part = self.parts[label]
        own = part.attach(group.part(label), motion | _within(label, ports))
        return {f"{label}.{name}": ids for name, ids in own.items()}

    def part_rate(self, group: Group, label: str, ports: Ports) -> Ids:
        return self.parts[label].force_rate(group.part(label), _within(label, ports))


def _within(label: str, ports: Ports) -> Ports:
    return {name.removeprefix(f"{label}."): ids for name, ids in ports.items() if name.startswith(f"{label}.")}


class Parallel(Assembly):
    """Elements that share d and add their forces. `a + b` makes one."""

    def __init__(self, *parts: Element, elements: Any = (), **others: Any) -> None:
        super().__init__(*parts, elements=elements, **others)

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.elements))

    @property
    def order(self) -> int:
        return max(part.order for part in self.elements)

    @property
    def in_series(self) -> str:  # type: ignore[override]
        advice = (part.in_series for part in self.elements)
        return "" if "a" in self.response[0].variables else next(filter(None, advice), "")

    @functools.cached_property
    def response(self) -> Response:
        total, values = ZERO, dict[str, float]()
        for label, part in self.parts.items():
            force, own = part.response
            names = {variable(name): variable(f"{label}.{name}") for name in force.variables - set(MOTION)}
            total += substitute(force, names | {parameter(name): parameter(f"{label}.{name}") for name in own})
            values |= {f"{label}.{name}": value for name, value in own.items()}
        return total, values

    def lower(self, group: Group, ports: Ports) -> Ports:
        motion: Ports = {name: ports[name] for name in (*MOTION, "_still") if name in ports}
        result = dict(ports)
        for label in self.parts:
            result |= self.attach_part(group, label, ports, motion)
        return result | {"force": group.combine("force", *((result[f"{label}.force"], 1) for label in self.parts))}

    def force_rate(self, group: Group, ports: Ports) -> Ids:
        return group.combine("force", *((self.part_rate(group, label, ports), 1) for label in self.parts))
