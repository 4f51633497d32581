"""What a diagram shows: bodies, the links between them, signal boxes and wires. Large models are abridged."""

import collections
import dataclasses
import re
from typing import NamedTuple

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.signal.arithmetic import Sum
from swaygraph.blocks.structure.floor import RigidFloor
from swaygraph.blocks.structure.mass import Mass
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.blocks.two_axis import axes_of
from swaygraph.graphs.flattening import GROUND_PORTS, Flat
from swaygraph.graphs.model import Model
from swaygraph.graphs.points import GROUND, End, described, substituted, terms
from swaygraph.plots.diagram.captions import caption
from swaygraph.plots.ports import is_learned, is_link, leaves
from swaygraph.plots.style import shown

MOST_BLOCKS = 130
_MOST_TIES, _WIDE = 5, 4
REST = "…."
"""The name of the box for all that is left out. No block's name ends with a dot."""


class Box(NamedTuple):
    """A mass, a matrix structure, a terminal, a signal block or a group of blocks."""

    name: str
    detail: str
    shape: str


class Link(NamedTuple):
    """An element between two bodies or, without a block, a plain line."""

    name: str
    block: Block | None
    ends: tuple[str, str]
    detail: str = ""


class Wire(NamedTuple):
    source: str
    output: str
    target: str
    input: str
    bus: bool = False
    """Whether it joins the other wires to this input."""

    @property
    def inlet(self) -> object:
        """Equal for wires that enter at one point."""
        return (self.target, self.input, "bus") if self.bus else self


@dataclasses.dataclass
class Outline:
    bodies: dict[str, Box] = dataclasses.field(default_factory=dict)
    links: list[Link] = dataclasses.field(default_factory=list)
    boxes: dict[str, Box] = dataclasses.field(default_factory=dict)
    wires: list[Wire] = dataclasses.field(default_factory=list)


def outline(model: Model, depth: int | None = None, most: int = MOST_BLOCKS) -> Outline:
    """Subsystems nested more than `depth` deep are closed into boxes. Beyond `most` blocks, the typical ones stay."""
    flat = _with_terminals(model)
    between = flat.anchors()

    def owner(name: str) -> str:
        while name and name not in flat.blocks and name != GROUND:
            name = name.rpartition(".")[0]
        return name

    ends = {name: tuple(map(owner, points)) for name, points in between.items()}
    spread = {name: at for name, at in between.items() if len(at) > 1 and not is_link(flat.blocks[name])}
    ends = {name: points for name, points in ends.items() if name not in spread}
    group = {name: name if depth is None else ".".join(name.split(".")[: depth + 1]) for name in flat.blocks}
    if len(set(group.values())) > most:
        kept = _typical(flat, ends, group, most)
        group = {name: into if into in kept else REST for name, into in group.items()}
    members = collections.defaultdict(list)
    for name, into in group.items():
        members[into].append(flat.blocks[name])
    group[GROUND] = GROUND

    result, ties = Outline(), set()
    for name, blocks in members.items():
        block = flat.blocks.get(name)
        if not is_link(block):
            mechanical = any(one.nodes or one.ends for one in blocks)
            box = _group(name, blocks) if block is None else _box(name, block, name in model.terminals)
            if name in spread:  # lines to all its masses would hide the structure
                first, last = (shown(spread[name][i], 24) for i in (0, -1))
                box = Box(name, f"{type(block).__name__} on\n{first} … {last}", "terminal")
            (result.bodies if mechanical else result.boxes)[name] = box
    for name, block in flat.blocks.items():
        at = [group[end] for end in ends.get(name, (GROUND,) if isinstance(block, Structure) else ())]
        if is_link(block) and group[name] == name:
            inside = [p.removeprefix(f"{e}.") for p, e in zip(between[name], at) if p != e and e != REST]
            inside = list(between[name]) if len(inside) == 2 and at[0] != at[1] else inside
            if between[name] != flat.between[name]:
                inside = [shown(_place(end), 32) for end in flat.between[name] if end != GROUND]
            if at == [GROUND, GROUND]:
                at[1] = f"{GROUND}."
                result.bodies[at[1]] = Box(GROUND, "", "terminal")
            result.links.append(Link(name, block, (at[0], at[1]), f"at {' and '.join(inside)}" if inside else ""))
            continue
        for end in at:
            if end != group[name] and (end, group[name]) not in ties and (group[name], end) not in ties:
                ties.add((end, group[name]))
                result.links.append(Link("", None, (end, group[name])))
    tied = [link for link in result.links if link.block is None and REST in link.ends]
    if len(tied) > _MOST_TIES:
        result.links = [link for link in result.links if link not in tied]
        for end in {end for link in tied for end in link.ends} - {REST, GROUND}:
            result.bodies[end] = result.bodies[end]._replace(detail=f"{result.bodies[end].detail}\n+ more links")

    wires = []
    for output, entry in flat.wires:
        source, target = GROUND if output in GROUND_PORTS else group[owner(output)], group[owner(entry)]
        if source == GROUND:
            result.boxes[GROUND] = Box(GROUND, "acceleration", "signal")
        if source != target or source in flat.blocks:
            ports = ["" if at == REST else p.removeprefix(f"{at}.") for p, at in ((output, source), (entry, target))]
            if isinstance(block := flat.blocks.get(target), Sum) and (
                len(block.inputs) <= _WIDE or np.ptp(block.weights)
            ):
                weight = block.weights[block.inputs.index(ports[1])]
                ports[1] = {1: "+", -1: "\N{MINUS SIGN}"}.get(weight, f"\N{MULTIPLICATION SIGN}{weight:.3g}")
            wires.append(Wire(source, ports[0], target, ports[1]))
    result.wires = _gathered(wires)
    return result


def _place(end: End) -> str:
    """An end in words; on a rigid floor, its x and y."""
    if isinstance(end, tuple) and (east := next(iter(terms(end[0])), "")).endswith(".east"):
        y, x = (terms(point).get(f"{east.removesuffix('east')}twist", 0) for point in end)
        return f"({x:.4g}, {0 - y:.4g})"
    return described(end)


def _gathered(wires: list[Wire]) -> list[Wire]:
    """The entries of a vector between two blocks become one wire, and many wires into one vector become a bus."""

    def whole(port: str) -> str:
        return re.sub(r"\[\d+\]$", "", port)

    entries, sources = collections.defaultdict(list), collections.defaultdict(set)
    for wire in wires:
        if wire.input != whole(wire.input):
            sources[wire.target, whole(wire.input)].add((wire.source, whole(wire.output)))
    for wire in wires:
        bus = len(sources[wire.target, whole(wire.input)]) > _WIDE
        entries[wire.source, "" if bus else whole(wire.output), wire.target, whole(wire.input), bus].append(wire)
    gathered = []
    for (source, _, target, port, bus), found in entries.items():
        outputs = ", ".join(dict.fromkeys(whole(wire.output) for wire in found))
        gathered.append(found[0] if len(found) == 1 and not bus else Wire(source, outputs, target, port, bus))
    return gathered


def _with_terminals(model: Model) -> Flat:
    """The flat model, with a mass in the place of each terminal."""
    if not model.terminals:
        return model.flat()
    outer, name = Model(), "_".join(["", *model.terminals])
    for terminal in model.terminals:
        outer.add(terminal, RigidFloor(1, 1) if _in_plan(model, terminal) else Mass(1))
    flat = outer.add(name, model, model.terminals).flat()

    def own(path: str) -> str:
        return path.removeprefix(f"{name}.")

    return Flat(
        {own(path): block for path, block in flat.blocks.items()},
        {own(path): tuple(substituted(end, own) for end in ends) for path, ends in flat.between.items()},
        [(own(a), own(b)) for a, b in flat.wires],
        {},
    )


def _in_plan(model: Model, terminal: str) -> bool:
    """Whether a terminal is a pair of points."""
    for name, ends in model.between.items():
        if terminal in ends and isinstance(block := model.blocks[name], Block):
            return axes_of(block) == 2
        if terminal in ends and isinstance(block, Model) and block.terminals:
            return _in_plan(block, block.terminals[ends.index(terminal)])
    return False


def _typical(flat: Flat, ends: dict[str, tuple[str, ...]], group: dict[str, str], most: int) -> set[str]:
    """The first and the last few blocks of each kind, rare kinds first, with what they are attached to."""
    kinds = collections.defaultdict(list)
    for name, block in flat.blocks.items():
        kinds[block.nodes == ("",), *map(type, leaves(block))].append(name)
    attached = {end for points in ends.values() for end in points}
    ranked = sorted(([name for name in names if name not in attached] for names in kinds.values()), key=len)
    kept: set[str] = set()
    for turn in range(6):
        for names in filter(None, ranked):
            for name in (names[min(turn, len(names) - 1)], names[max(-turn - 1, -len(names))]):
                wanted = {group[one] for one in (name, *ends.get(name, ())) if one != GROUND}
                if len(kept | wanted) <= min(most, 40):
                    kept |= wanted
    return kept


def _box(name: str, block: Block, terminal: bool) -> Box:
    if terminal:
        return Box(name, "terminal", "terminal")
    shape = "learned" if is_learned(block) else "mass" if block.nodes or block.ends else "signal"
    return Box(name, caption(block), shape)


def _group(name: str, blocks: list[Block]) -> Box:
    learned = sum(map(is_learned, blocks))
    if name != REST:
        return Box(name, f"{len(blocks):,} blocks" + (f"\n{learned:,} learned" if learned else ""), "group")
    counts = collections.Counter(" + ".join(type(part).__name__ for part in leaves(block)) for block in blocks)
    lines = [f"{number:,} {shown(kind, 28)}" for kind, number in counts.most_common(3)] + ["…"] * (len(counts) > 3)
    return Box(f"{len(blocks):,} more blocks", "\n".join(lines), "group")
