"""`Model`: named blocks, what they attach to, and the wires between them."""

import types
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import swaygraph
from swaygraph.blocks.block import Block
from swaygraph.blocks.structure.floor import RigidFloor
from swaygraph.blocks.structure.mass import Mass
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.blocks.structure.point import Point
from swaygraph.display import Shown
from swaygraph.errors import Code, Error, strict, unknown
from swaygraph.graphs.flattening import GROUND_PORTS, Flat, check_axes, flattened
from swaygraph.graphs.nodes import at_nodes, node_of
from swaygraph.graphs.points import GROUND, End, as_end, described, mentioned

MAX_DEPTH = 50
MAX_BLOCKS = 1_000_000


class SteadyLoads(NamedTuple):
    """Constant forces by point, and constant accelerations of the ground by direction."""

    forces: tuple[tuple[str, float], ...] = ()
    ground: tuple[tuple[str, float], ...] = ()
    pull: float = 0.0
    """After a static analysis, the size of the accelerations that cancel. What is left of them is rounding noise."""

    def plus(self, other: "SteadyLoads", factor: float) -> "SteadyLoads":
        sums = [dict(self.forces), dict(self.ground)]
        for total, added in zip(sums, (other.forces, other.ground)):
            total |= {name: total.get(name, 0.0) + factor * value for name, value in added}
        return SteadyLoads(tuple(sums[0].items()), tuple(sums[1].items()), self.pull)


class Model(Shown):
    """A block diagram. `"ground"` always exists, and its acceleration is the port `"ground.a"`.

    A model can be a subsystem of another. Its `terminals` are the points that the outer model binds with `between=`;
    a model without any can stand on a base, which then takes the place of its ground. On its own, a model's
    terminals are the ground.
    """

    steady = SteadyLoads()
    """The loads of the state that a run starts from. Only the copies that `under` makes have any."""

    @strict
    def __init__(self, terminals: Sequence[str] | str = ()) -> None:
        self.terminals = (terminals,) if isinstance(terminals, str) else tuple(terminals)
        self._blocks: dict[str, Block | Model] = {}
        self._between: dict[str, tuple[End, ...]] = {}
        self._wires: list[tuple[str, str]] = []
        self._fed: set[str] = set()
        self._nested, self._depth, self._size = False, 0, 0
        self.plans: dict[Any, Any] = {}
        """What the solvers have derived from this model. Any change empties it."""
        for i, name in enumerate(self.terminals):
            _check_name(name, self.terminals[:i])

    @property
    def blocks(self) -> Mapping[str, "Block | Model"]:
        return types.MappingProxyType(self._blocks)

    @property
    def between(self) -> Mapping[str, tuple[End, ...]]:
        """What each element or subsystem is attached to."""
        return types.MappingProxyType(self._between)

    @property
    def wires(self) -> tuple[tuple[str, str], ...]:
        """(output, input) for each wire."""
        return tuple(self._wires)

    def __iter__(self) -> Iterator[str]:
        return iter(self._blocks)

    def __len__(self) -> int:
        return len(self._blocks)

    def __contains__(self, name: str) -> bool:
        try:
            self[name]
        except Error:
            return False
        return True

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"plans": {}}

    def __copy__(self) -> "Model":
        return self.copy()

    def __repr__(self) -> str:
        width, shown = max(map(len, self._blocks), default=0), list(self._blocks.items())[:40]
        lines = [f"Model with {len(self)} blocks"]
        for name, block in shown:
            ends = f"  between {' and '.join(map(described, self._between[name]))}" if name in self._between else ""
            lines.append(f"  {name:<{width}}  {repr(block).splitlines()[0]}{ends}")
        lines += ["  ..."] * (len(self) > len(shown)) + [f"  {a} -> {b}" for a, b in self._wires[:40]]
        return "\n".join(lines)

    def __getitem__(self, name: str) -> Any:
        """A block, subsystem or part of a sum, by its dotted name."""
        found: Any = self
        for step in str(name).split("."):
            inside = found._blocks if isinstance(found, Model) else found.parts
            if step not in inside:
                raise unknown("block", step, inside, "" if step == name else name, block=str(name))
            found = inside[step]
        return found

    @strict
    def add(self, name: str, block: "Block | Model", between: Any = None) -> "Model":
        """Add a block or a subsystem. An element goes `between` two points.

        A point is "ground", a mass, a coordinate, or a mapping from such names to factors.
        """
        self._change()
        _check_name(name, self.terminals)
        if name in self._blocks:
            raise Error(
                f"The name {name!r} is already taken. Choose another, or use model.replace({name!r}, ...).", block=name
            )
        if isinstance(block, Model):
            if block._depth >= MAX_DEPTH:
                raise Error(f"{name}: subsystems may nest {MAX_DEPTH} deep at most.", block=name)
            block = block if block._nested else block.copy()
            block._nested = True
        elif not isinstance(block, Block):
            hint = f"; build it first, as in {block.__name__}(...)" if isinstance(block, type) else ""
            hint = "; use its .block" if hasattr(block, "block") else hint
            raise Error(f"{name}: a {type(block).__name__} is not a block{hint}.", block=name)
        size = block._size if isinstance(block, Model) else 1
        if self._size + size > MAX_BLOCKS:
            raise Error(f"{name}: a model may hold {MAX_BLOCKS:,} blocks at most, subsystems included.", block=name)
        if ends := self._ends(name, block, between):
            self._between[name] = ends
            if isinstance(block, Point) and (axes := self._axes(at_nodes(self, name, block, ends)[0])):
                block = Point(axes)
        self._blocks[name] = block
        self._size += size
        self._depth = max(self._depth, block._depth + 1 if isinstance(block, Model) else 0)
        return self

    def _change(self) -> None:
        if self._nested:
            raise Error("A subsystem cannot be changed in place. Edit a .copy(), and put it back with model.replace.")
        self.plans = {}

    def _ends(self, name: str, block: "Block | Model", between: Any) -> tuple[End, ...]:
        given = () if between is None else tuple(between) if isinstance(between, tuple | list) else (between,)
        standing = isinstance(block, Structure) or (isinstance(block, Model) and not block.terminals)
        wanted = min(len(given), 1) if standing else len(block.terminals) if isinstance(block, Model) else block.ends
        if wanted == 1 and len(given) == 2 and GROUND not in given and not self._are_masses(given, block):
            given = (given,)
        if len(given) != wanted:
            kind = "subsystem" if isinstance(block, Model) else type(block).__name__
            if not wanted:
                raise Error(f"{name}: a {kind} takes no between=; that is for elements, such as springs.", block=name)
            example = {1: "'floor1'", 2: "('ground', 'floor1')"}.get(wanted, "(...)")
            raise Error(
                f"{name}: this {kind} attaches to {wanted} point(s), as in between={example}; got {between!r}.",
                block=name,
            )
        try:
            ends = tuple([self._end(name, end) for end in given])
            meant = at_nodes(self, name, block, ends)
        except Error as error:
            error.block = name
            raise
        for end in meant if isinstance(block, Block) and not standing and not isinstance(block, Point) else ():
            if axes := self._axes(end):
                check_axes(name, block, axes, end)  # type: ignore[arg-type]
        if len(set(ends)) < len(ends):
            raise Error(
                f"{name} is between {described(ends[0])!r} and itself. Attach it to two different masses, or the "
                "ground.",
                block=name,
            )
        return ends

    def _are_masses(self, given: Sequence[Any], block: "Block | Model") -> bool:
        """Whether two names for a subsystem are more likely two ends, by mistake, than a pair of points."""
        masses = [self._blocks.get(end) if isinstance(end, str) else None for end in given]
        directions = [getattr(mass, "direction", None) for mass in masses]
        return not isinstance(block, Point) and directions[0] is not None and directions[0] == directions[1]

    def _end(self, asker: str, given: Any) -> End:
        if type(given) is str and (given == GROUND or type(self._blocks.get(given)) is Mass):
            return given
        if node_of(self, end := as_end(given, asker)):
            return end
        if isinstance(end, str) and end in self and isinstance(self[end], RigidFloor | Point):
            return end if isinstance(self[end], Point) else (f"{end}.east", f"{end}.north")
        for name in mentioned(end):
            if name != GROUND and name not in self.terminals:
                self.node(name, asker)
        return end

    def _axes(self, end: End) -> int:
        """How many points an end has; 0 where it may have one or two."""
        if not isinstance(end, str):
            return 2 if isinstance(end, tuple) else 1
        return 0 if end == GROUND or end in self.terminals else getattr(self.locate(end)[1], "axes", 1)

    def locate(self, name: str, asker: str = "") -> tuple[str, Block, str]:
        """A dotted name split into the path of a block, the block, and what follows."""
        found: Block | Model = self
        steps, used = str(name).split("."), 0
        while isinstance(found, Model):
            if used == len(steps):
                raise Error(f"{name!r} is a subsystem. Name a block in it: {', '.join(list(found)[:12])}.", block=name)
            if steps[used] in (GROUND, *found.terminals):
                what = "the ground" if steps[used] == GROUND else "a terminal"
                raise Error(
                    f"{asker}{': ' if asker else ''}{name!r} names {what}, which is not a block. Name a mass or another"
                    " block. The ground is moved by ",
                    Code("ground="),
                    ", and its acceleration is the output 'ground.a'.",
                )
            if steps[used] not in found._blocks:
                known = [*found._blocks, *([GROUND] if found is self else [])]
                where = asker or (name if len(steps) > 1 else "")
                raise unknown("block", steps[used], known, where, block=".".join(steps[: used + 1]))
            found, used = found._blocks[steps[used]], used + 1
        return ".".join(steps[:used]), found, ".".join(steps[used:])

    def node(self, name: str, asker: str) -> None:
        """Check that `name` is a point that elements and forces can act on."""
        path, block, rest = self.locate(name, asker)
        if isinstance(block, Point) and not rest:
            if block.axes == 2:
                raise Error(f"{asker}: {name} is a pair of points. Add a Point for one of them, as at(...)[0].")
        elif not block.nodes:
            raise Error(
                f"{asker}: {path!r} is a {type(block).__name__}, not a mass. Name a mass, or use Series.", block=path
            )
        elif not (block.knows(rest) if isinstance(block, Structure) else rest in block.nodes):
            known = (*block.names, *getattr(block, "derived", ())) if isinstance(block, Structure) else block.nodes
            raise unknown("point", name, (f"{path}.{node}".rstrip(".") for node in known), asker, block=path)

    def port(self, name: str, *, entering: bool = False) -> list[str]:
        """The full names of an output, or of an input if `entering`; several for a vector port."""
        if not isinstance(name, str):
            raise Error(f"A port is named by one string, such as 'floor1.x', not by {name!r:.60}.")
        if name in GROUND_PORTS and not entering:
            return [name]
        path, block, rest = self.locate(name)
        if isinstance(block, Structure) and block.has(rest, entering):  # it may have too many ports to search
            return [name]
        known = block.inputs if entering else (*block.ports, *block.inputs, *getattr(block, "derived_ports", ()))
        if not rest:
            raise Error(
                f"{name!r} is a block. Name one of its ports: {', '.join(f'{name}.{port}' for port in known[:8])}.",
                block=path,
            )
        if entries := [port for port in known if port.startswith(f"{rest}[")]:
            return [f"{path}.{entry}" for entry in entries]
        return [f"{path}.{block.resolve(rest, known, 'input' if entering else 'port', path)}"]

    @strict
    def wire(self, source: str | Sequence[str], target: str | Sequence[str]) -> "Model":
        """Feed an output to an input. Lists of ports and vector ports are wired entry by entry."""
        self._change()
        outputs = [port for name in _names(source) for port in self.port(name)]
        inputs = [port for name in _names(target) for port in self.port(name, entering=True)]
        if len(outputs) != len(inputs):
            raise Error(
                f"Cannot wire {len(outputs)} value(s) of {source} to the {len(inputs)} of {target}.",
                block=self.locate(inputs[0])[0] if inputs else None,
            )
        for i, port in enumerate(inputs):
            path, block, rest = self.locate(port)
            if rest not in block.summing and (self._is_fed(port) or port in inputs[:i]):
                raise Error(
                    f"{port} is already wired. An input takes one wire; add several signals with Sum.", block=path
                )
        self._wires += zip(outputs, inputs)
        self._fed.update(inputs)
        return self

    def _is_fed(self, port: str) -> bool:
        first, _, rest = port.partition(".")
        return port in self._fed or (isinstance(inner := self._blocks[first], Model) and inner._is_fed(rest))

    def copy(self) -> "Model":
        other = Model(self.terminals)
        other._blocks, other._between, other._wires = dict(self._blocks), dict(self._between), list(self._wires)
        other._fed, other._depth, other._size = set(self._fed), self._depth, self._size
        other.steady = self.steady
        return other

    def under(self, loads: SteadyLoads) -> "Model":
        """The model with these `steady` loads. The last such copy is kept, with its plans."""
        if loads == self.steady:
            return self
        if SteadyLoads not in self.plans or self.plans[SteadyLoads].steady != loads:
            self.plans[SteadyLoads] = self.copy()
            self.plans[SteadyLoads].steady = loads
        return self.plans[SteadyLoads]

    @strict
    def replace(self, name: str, block: "Block | Model") -> "Model":
        """A new model with another block in this one's place, attached and wired as it was."""
        self[name]
        first, _, rest = name.partition(".")
        old = self._blocks[first]
        if rest:
            block = old.replace(rest, block) if isinstance(old, Model) else old.replace({rest: block})
        return self._rebuilt({**self._blocks, first: block}, self._wires, f"Cannot replace {name!r}")

    @strict
    def without(self, name: str, *more: str) -> "Model":
        """A new model without these blocks and their wires."""
        blocks, names = dict(self._blocks), (name, *more)
        inner: dict[str, list[str]] = {}
        for path in names:
            self[path]
            first, _, rest = path.partition(".")
            if rest:
                inner.setdefault(first, []).append(rest)
            else:
                blocks.pop(first, None)
        for first in inner.keys() & blocks.keys():
            old = blocks[first]
            blocks[first] = old.without(*inner[first])  # type: ignore[union-attr]
        gone = tuple(f"{path}." for path in names)
        wires = [wire for wire in self._wires if not any(port.startswith(gone) for port in wire)]
        return self._rebuilt(blocks, wires, f"Cannot remove {name!r} while a block is attached to it; name both")

    def _rebuilt(self, blocks: Mapping[str, Any], wires: Sequence[tuple[str, str]], failure: str) -> "Model":
        other = Model(self.terminals)
        try:
            for name, block in blocks.items():
                other.add(name, block, self._between.get(name))
            for wire in wires:
                other.wire(*wire)
        except Error as error:
            raise Error(f"{failure}. ", error) from None
        return other

    def parameters(self) -> dict[str, float]:
        """Every number that can be swept or fitted, by its full name."""
        return {f"{n}.{k}": v for n, block in self._blocks.items() for k, v in block.parameters().items()}

    def parameter(self, name: str, modules: bool = False) -> tuple[str, str]:
        """The path of the block that has this parameter, or with `modules` this module, and its full name there."""
        path, block, rest = self.locate(name)
        return path, block.resolve(rest, block.replaceable() if modules else block.parameters(), "parameter", path)

    def with_parameters(self, values: Mapping[str, Any]) -> "Model":
        """A new model with some parameters changed, as in `{"tmd.k": 40}` or `{"tmd.module": trained}`."""
        changes: dict[str, dict[str, Any]] = {}
        for name, value in values.items():
            first, _, rest = ".".join(self.parameter(name, modules=True)).partition(".")
            changes.setdefault(first, {})[rest] = value
        other = self.copy()
        for first, inner in changes.items():
            old = self._blocks[first]
            try:
                other._blocks[first] = new = (
                    old.with_parameters(inner) if isinstance(old, Model) else old.replace(inner)
                )
            except Error as error:
                path = f"{first}.{error.block}" if isinstance(old, Model) else first
                raise Error(f"{first}: ", error, block=path) from None
            if isinstance(new, Model):
                new._nested = True
            elif isinstance(old, Block) and new.outputs != old.outputs:
                raise Error(f"{first}: the new module has other outputs than the old. Use model.replace.", block=first)
        return other

    def flat(self) -> Flat:
        return flattened(self)

    def save(self, path: Any) -> None:
        """Write the model to a TOML file, which `load` reads."""
        swaygraph.save(self, path)


def _names(ports: Any) -> Sequence[str]:
    return ports if isinstance(ports, list | tuple) else [ports]


def _check_name(name: Any, taken: Sequence[str]) -> None:
    if not isinstance(name, str) or not name or "." in name:
        raise Error(f"{name!r:.60} cannot name a block. Use some text without a dot, such as 'floor1'.")
    if name == GROUND or name in taken:
        raise Error(f"The name {name!r} is already taken: it is the ground or a terminal. Choose another.")


def as_model(value: Any, caller: str) -> Model:
    """`value`, which must be a model."""
    if not isinstance(value, Model):
        raise Error(f"{caller} takes a Model, not {type(value).__name__}. Build one with Model() and model.add(...).")
    return value
