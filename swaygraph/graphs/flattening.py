"""A model without subsystems. Terminals and named points give way to what they stand for, and bases are worked in."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from swaygraph.blocks.block import Block
from swaygraph.blocks.structure.floor import RigidFloor
from swaygraph.blocks.structure.frame import Frame
from swaygraph.blocks.structure.mass import Mass
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.blocks.structure.point import Point
from swaygraph.blocks.two_axis import axes_of
from swaygraph.errors import Error
from swaygraph.graphs.nodes import at_nodes
from swaygraph.graphs.points import GROUND, End, Spot, along, anchor, described, mentioned, substituted, terms, total

if TYPE_CHECKING:
    from swaygraph.graphs.model import Model

GROUND_PORTS = {"ground.a": "x", "ground.a_x": "x", "ground.a_y": "y", "ground.a_z": "z"}
MOTIONS = ("x", "y", "z", "twist")
"""How a base can move."""


class Flat(NamedTuple):
    """Every name is a full dotted path. A `Structure` on a base is `between` a point for each of `MOTIONS`."""

    blocks: dict[str, Block]
    between: dict[str, tuple[End, ...]]
    wires: list[tuple[str, str]]
    grounded: dict[str, list[dict[str, float]]]
    """For each axis of a `Point`, how much of the ground's own motion it has by naming that or a frame's supports."""

    def spot(self, name: str) -> Spot:
        """What a name stands for. One that a frame derives is a sum of its coordinates, and of its base."""
        path, own = self.owner(name)
        if not isinstance(frame := self.blocks.get(path), Frame) or own not in frame.rows:
            return name
        base = zip(self.between.get(path, ()), map(self.held(name).get, MOTIONS))
        parts = [(f"{path}.{coordinate}", factor) for coordinate, factor in frame.factors(own).items()]
        return total([*parts, *((point, share) for point, share in base if share)])

    def held(self, name: str) -> dict[str, float]:
        """How far a name that a frame derives follows each motion of the frame's supports alone."""
        path, own = self.owner(name)
        if not isinstance(frame := self.blocks.get(path), Frame) or own not in frame.rows:
            return {}
        return {motion: float(shares[frame.rows[own]]) for motion, shares in frame.held.items()}

    def owner(self, name: str) -> tuple[str, str]:
        """The path of the block that has this coordinate or port, and its name there."""
        path = name
        while path and path not in self.blocks:
            path = path.rpartition(".")[0]
        return path, name[len(path) + 1 :]

    def anchors(self) -> dict[str, tuple[str, ...]]:
        """For pictures: `between` with one name for each end, and one for a structure's base."""
        found = {name: tuple(map(anchor, ends)) for name, ends in self.between.items()}
        bases = (name for name in found if isinstance(self.blocks[name], Structure))
        return found | {name: (next(end for end in found[name] if end != GROUND),) for name in bases}

    def carried(self, point: Spot) -> dict[str, float]:
        """How far a point moves with each of the `MOTIONS` of all that it stands on."""
        found: dict[str, float] = {}
        for name, factor in terms(point).items():
            path, coordinate = self.owner(name)
            for motion, share in self.blocks[path].carried(coordinate).items():
                found[motion] = found.get(motion, 0.0) + factor * share
        return {motion: share for motion, share in found.items() if abs(share) > 1e-12}


def flattened(model: "Model") -> Flat:
    flat = Flat({}, {}, [], {})
    _flatten(model, flat, "", dict.fromkeys(model.terminals, GROUND), GROUND)
    return flat


def _flatten(model: "Model", flat: Flat, prefix: str, bound: Mapping[str, End], base: End) -> None:
    """`bound` gives each terminal's end, and `base` takes the place of the model's ground."""

    def meaning(ground: End) -> Callable[[str], End]:
        def resolve(name: str) -> End:
            if name == GROUND or name in bound:
                return ground if name == GROUND else bound[name]
            if type(flat.blocks.get(full := prefix + name)) is Point:
                return flat.between[full][0]
            return flat.spot(full) if "." in name else full

        return resolve

    between, outside, inside = model.between, meaning(base), meaning(GROUND)
    for name, block in model.blocks.items():
        path, ends = prefix + name, at_nodes(model, name, block, between.get(name, ()))
        if not isinstance(block, Block):
            own = dict(zip(block.terminals, (substituted(end, inside) for end in ends)))
            standing = substituted(ends[0], outside) if ends and not block.terminals else base
            _flatten(block, flat, f"{path}.", own, standing)
            continue
        flat.blocks[path] = block
        if isinstance(block, Structure):
            if (standing := substituted(ends[0], outside) if ends else base) != GROUND:
                flat.between[path] = _footing(flat, path, block, standing)
        elif ends:
            resolved = tuple([substituted(end, inside) for end in ends])
            _check_axes(path, block, resolved)
            if type(block) is Point:
                flat.grounded[path] = [_grounded(flat, prefix, ends[0], axis) for axis in range(block.axes)]
                flat.between[path] = (_with_ground(flat, path, ends[0], resolved[0], base),)
            else:
                flat.between[path] = resolved if base == GROUND else _on_base(flat, block, resolved, base)
    flat.wires.extend((a if a in GROUND_PORTS else prefix + a, prefix + b) for a, b in model.wires)


def _with_ground(flat: Flat, name: str, given: End, resolved: End, base: End) -> End:
    """The end of a `Point`. Where it was `given` a share of the ground, that goes to its base or else to `grounded`."""
    moved = []
    for axis, grounded in enumerate(flat.grounded[name]):
        own, point = along(given, axis), along(resolved, axis)
        share = 1.0 if own == GROUND else terms(own).get(GROUND, 0.0)
        if share and base == GROUND and len(ways := [*flat.carried(point).keys() - {"twist"}]) == 1:
            grounded[ways[0]] = grounded.get(ways[0], 0.0) + share
        moved.append(_with_base(flat, name, point, share, base))
    return moved[0] if len(moved) == 1 else (moved[0], moved[1])


def _grounded(flat: Flat, prefix: str, end: End, axis: int) -> dict[str, float]:
    found: dict[str, float] = {}
    for own, factor in terms(along(end, axis)).items():
        if (name := prefix + own) in flat.grounded:
            shares = flat.grounded[name][axis % len(flat.grounded[name])]
        else:
            base = dict(zip(MOTIONS, flat.between.get(flat.owner(name)[0], ())))
            shares = {key: share for key, share in flat.held(name).items() if base.get(key, GROUND) == GROUND}
        for motion, share in shares.items():
            found[motion] = found.get(motion, 0.0) + factor * share
    return {motion: share for motion, share in found.items() if share and motion != "twist"}


def _check_axes(name: str, block: Block, ends: tuple[End, ...]) -> None:
    for end in ends:
        if end != GROUND:
            check_axes(name, block, 2 if isinstance(end, tuple) else 1, end)


def check_axes(name: str, block: Block, axes: int, end: End) -> None:
    if axes > axes_of(block):
        raise Error(
            f"{name}: a {type(block).__name__} acts along one line, and {described(end)} is a pair of points. Take "
            "one of the pair, as in at(...)[0], or a two-axis element such as Rubber or LeadRubber.",
            block=name,
        )
    if axes < axes_of(block):
        raise Error(
            f"{name}: a {type(block).__name__} acts in plan, and {described(end)} is one point. Give a pair, such as "
            "at('slab', 0, 0) or ('east mass', 'north mass').",
            block=name,
        )


def _motions(flat: Flat, base: End, wanted: set[str]) -> dict[str, Spot]:
    """The point that gives each motion of a base. One point gives the only one that is `wanted`, or else its own."""
    if isinstance(base, tuple):
        first, second = (total(_twists(flat, point)) for point in base)
        if first != second:
            raise Error(
                f"The base {described(base)} has no one twist, since its two points belong to different floors or "
                "nodes. Stand on a RigidFloor, or on a node whose ux and uy are free or in a diaphragm."
            )
        return {"x": base[0], "y": base[1], "twist": first}
    if len(own := wanted if len(wanted) == 1 else set(flat.carried(base)) - {"twist"}) != 1:
        raise Error(
            f"What stands on {described(base)} moves along {' and '.join(sorted(wanted))}, and that base along "
            f"{' and '.join(sorted(own)) or 'no axis'}. Stand it on a Mass, a RigidFloor or a pair of points."
        )
    return dict.fromkeys(own, base)


def _twists(flat: Flat, point: Spot) -> list[tuple[Spot, float]]:
    """The twist of each floor or node that a point moves with."""
    found: list[tuple[Spot, float]] = []
    for name, factor in terms(point).items():
        path, key = flat.owner(name)
        block, (node, _, freedom) = flat.blocks[path], key.partition(".")
        if isinstance(block, RigidFloor) and key != "twist":
            found.append((f"{path}.twist", factor))
        elif isinstance(block, Frame) and freedom[:2] in ("ux", "uy") and block.knows(f"{node}.rz"):
            found.append((flat.spot(f"{path}.{node}.rz"), factor * (block.dimensions == 3)))
    return found


def _with_base(flat: Flat, name: str, point: Spot, factor: float, base: End) -> Spot:
    """A `Point` that named the ground with this factor, where the base has taken its place."""
    if not factor or not isinstance(base, tuple):
        return total([(point, 1), (base, factor)] if factor else [(point, 1)])
    shares, motions = flat.carried(point), _motions(flat, base, set())
    if len(along_ground := [share for motion, share in shares.items() if motion != "twist"] or [*shares.values()]) != 1:
        raise Error(f"{name} names the ground, and has no one direction in which to follow {described(base)}.")
    return total([(point, 1), *((motions.get(key, GROUND), factor * s / along_ground[0]) for key, s in shares.items())])


def _on_base(flat: Flat, block: Block, ends: tuple[End, ...], base: End) -> tuple[End, ...]:
    """Ends that feel each coordinate's motion relative to the base."""
    named = [name for end in ends for name in mentioned(end) if name != GROUND]
    if not isinstance(base, tuple) and all(isinstance(flat.blocks.get(end), Mass) or end == GROUND for end in ends):  # type: ignore[arg-type]
        return tuple(base if end == GROUND else end for end in ends)
    directions = {axis for name in named for axis in flat.blocks[flat.owner(name)[0]].shaken()}
    motions = _motions(flat, base, directions)

    def moved(point: Spot, sign: float) -> list[tuple[Spot, float]]:
        return [(motions.get(motion, GROUND), sign * share) for motion, share in flat.carried(point).items()]

    if len(ends) != 2:
        return tuple(total([(end, 1), *moved(end, -1)]) for end in ends)  # type: ignore[arg-type]
    pairs = [(along(ends[0], axis), along(ends[1], axis)) for axis in range(axes_of(block))]
    first = [total([(a, 1), *moved(a, -1), *moved(b, 1)]) for a, b in pairs]
    return first[0] if len(first) == 1 else (first[0], first[1]), ends[1]


def _footing(flat: Flat, name: str, structure: Structure, base: End) -> tuple[Spot, ...]:
    influence = structure.influence or {}
    if getattr(structure, "support_mass", None):
        raise Error(
            f"{name} cannot stand on {described(base)}, since its members' consistent mass reaches its supports. Lump "
            "that mass, or free the supports before the import and attach the bearings to those nodes.",
            block=name,
        )
    motions = _motions(flat, base, set(structure.shaken()) or {"x"})
    if not influence.keys() & motions.keys():
        raise Error(
            f"{name} stands on {described(base)}, but has no influence along {' or '.join(motions)} to say how its "
            "coordinates move with it. Give influence=1 if all are translations that way, or else a vector.",
            block=name,
        )
    if motions.get("twist", GROUND) != GROUND and "twist" not in influence:
        raise Error(
            f"{name} stands on a floor that twists. Add to its influence how far each coordinate moves with a unit "
            "twist of the base, as in influence={'x': ..., 'y': ..., 'twist': ...}.",
            block=name,
        )
    return tuple(motions.get(motion, GROUND) if motion in influence else GROUND for motion in MOTIONS)
