"""Ends that name a whole node of a `Frame`, and the coordinates that they stand for."""

from typing import TYPE_CHECKING

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.structure.frame import TRANSLATIONS, Frame
from swaygraph.blocks.structure.mass import Mass
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.blocks.structure.point import Point
from swaygraph.blocks.two_axis import TwoAxisElement
from swaygraph.errors import Error
from swaygraph.graphs.points import GROUND, End, total

if TYPE_CHECKING:
    from swaygraph.graphs.model import Model


def node_of(model: "Model", end: End) -> tuple[Frame, str] | None:
    """The frame and its node, if the end is one."""
    if not isinstance(end, str) or "." not in end:
        return None
    path, _, node = end.rpartition(".")
    try:
        _, block, rest = model.locate(path)
    except Error:
        return None
    return (block, node) if isinstance(block, Frame) and not rest and node in block.positions else None


def at_nodes(model: "Model", name: str, block: "Block | Model", ends: tuple[End, ...]) -> tuple[End, ...]:
    """The ends without nodes. Between two, a block acts along their line; in plan, a node is its ux and uy."""
    nodes = {end: found for end in ends if (found := node_of(model, end))}
    if not nodes:
        return ends
    in_plan = isinstance(block, TwoAxisElement | Point | Structure) or not getattr(block, "terminals", True)
    dimensions = {frame.dimensions for frame, _ in nodes.values()}
    if dimensions == {1} or (in_plan and dimensions == {3}):
        meant = {end: f"{end}.ux" if dimensions == {1} else (f"{end}.ux", f"{end}.uy") for end in nodes}
        return tuple(meant.get(end, end) for end in ends)
    if in_plan or len(nodes) != 2 or len(ends) != 2 or len(dimensions) > 1:
        raise Error(
            f"{name}: {next(iter(nodes))} is a whole node, which moves in several directions. Name one of them, as in "
            f"'{next(iter(nodes))}.ux', or put an element between two nodes.",
            block=name,
        )
    if len({_footings(model, end) for end in nodes}) > 1:  # type: ignore[arg-type]
        raise Error(
            f"{name}: the frames of {ends[0]} and {ends[1]} stand at different points, so their own coordinates do not "
            f"give the line between them. Name the direction, as in ('{ends[0]}.ux', '{ends[1]}.ux').",
            block=name,
        )
    first, second = (frame.positions[node] for frame, node in nodes.values())
    if (length := np.linalg.norm(second - first)) <= 1e-12 * np.abs(first).max():
        raise Error(
            f"{name}: {ends[0]} and {ends[1]} are at one place, so no line joins them. Name the direction, as in "
            f"('{ends[0]}.ux', '{ends[1]}.ux').",
            block=name,
        )
    cosines = {key: float(cosine) for key, cosine in zip(TRANSLATIONS, (second - first) / length) if cosine}
    return tuple(total((f"{end}.{key}", cosine) for key, cosine in cosines.items()) for end in ends)


def _footings(model: "Model", node: str) -> tuple[tuple[str, End], ...]:
    """What a node's frame stands on, and so on outward, with where each is named. A plain `Mass` has no place."""
    found, steps = [], node.split(".")[:-1]
    for depth, step in enumerate(steps):
        for base in model.between.get(step, ()) if not getattr(model.blocks[step], "terminals", ()) else ():
            if not isinstance(base, str) or base in model.terminals or not (base == GROUND or _is_mass(model, base)):
                found.append((".".join(steps[:depth]), base))
        model = model.blocks[step]  # type: ignore[assignment]
    return tuple(found)


def _is_mass(model: "Model", name: str) -> bool:
    return isinstance(model.locate(name)[1], Mass)
