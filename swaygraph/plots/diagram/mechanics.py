"""The layout of masses and elements.

A spanning tree grows from the ground to the right, with bodies and stacks of elements in alternate columns. Where it
would get too wide or too tall, it goes on in a new piece that repeats the body. A link that closes a loop hangs from
one of its bodies, and either a routed line leads to the other or that one is repeated too.
"""

import collections
import math
from typing import NamedTuple

import networkx as nx

from swaygraph.graphs.points import GROUND
from swaygraph.plots.diagram.outline import Link, Outline
from swaygraph.plots.diagram.parts import Body, Piece, Stack

_GAP = 2
_FEW_LOOPS = 5


class _Limb(NamedTuple):
    links: list[Link]
    far: str
    ending: str  # "child", "wall", "bar" or "repeat"


def lay_out_mechanics(outline: Outline) -> list[Piece]:
    forest = _Forest(outline)
    forest.lay_out()
    forest.repeat_distant()
    return forest.lay_out()


class _Forest:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.wired = {name for wire in outline.wires for name in (wire.source, wire.target)}
        bundles = collections.defaultdict(list)
        for link in sorted(outline.links, key=lambda link: link.name in self.wired):
            bundles[tuple(sorted(link.ends))].append(link)
        self.across = max(6, round(math.sqrt(1.1 * len(bundles))))
        self.tallest = max(60, 11 * math.sqrt(len(bundles)))
        grounded = {a if b == GROUND else b: bundles.pop((a, b)) for a, b in list(bundles) if GROUND in (a, b)}
        graph = nx.Graph()
        graph.add_nodes_from(outline.bodies)
        graph.add_weighted_edges_from((*ends, order) for order, ends in enumerate(bundles) if ends[0] != ends[1])
        tree = nx.minimum_spanning_tree(graph)

        self.branches: dict[str, list[_Limb]] = collections.defaultdict(list)
        self.reach: dict[str, int] = collections.defaultdict(int)
        depth: dict[str, int] = {}
        roots = []
        for root in (*grounded, *outline.bodies):
            if root not in depth:
                roots.append((root, grounded.pop(root, [])))
                depth[root], edges = 0, list(nx.bfs_edges(tree, root))
                for parent, child in edges:
                    depth[child] = depth[parent] + 1
                    self.branches[parent].append(_Limb(bundles.pop(tuple(sorted((parent, child)))), child, "child"))
        for ends, links in bundles.items():
            near, far = sorted(ends, key=depth.__getitem__)
            close = len(bundles) <= len(depth) and nx.shortest_path_length(tree, near, far) <= 3
            close |= len(bundles) < len(depth) / 2 + 1 and depth[far] - depth[near] <= 1
            self.branches[near].append(_Limb(links, far, "bar" if close or len(bundles) <= _FEW_LOOPS else "repeat"))
        for name, links in grounded.items():
            self.branches[name].append(_Limb(links, GROUND, "wall"))
        self.depth, self.roots, self.grounded = depth, roots, set(grounded)

    def lay_out(self) -> list[Piece]:
        def importance(branch: _Limb) -> tuple[bool, int]:
            """The longest branch goes straight on, unless it is another structure, with its own footing."""
            return branch.ending == "child", self._columns(branch) - 3 * (branch.far in self.grounded)

        for name in sorted(self.depth, key=self.depth.__getitem__, reverse=True):
            self.branches[name].sort(key=importance, reverse=True)
            self.reach[name] = max(map(self._columns, self.branches[name]), default=0)
        self.pieces: list[Piece] = []
        for root, links in self.roots:
            self.waiting = collections.deque([(root, self.branches[root], links, False)])
            while self.waiting:
                self._piece(*self.waiting.popleft())
        return self.pieces

    def repeat_distant(self) -> None:
        """A line from one piece to another would be long, so such a link ends on a repeated body instead."""
        distant = set()
        for piece in self.pieces:
            present = {part.key for part in piece.parts if isinstance(part, Body)}
            distant |= {id(part.links) for part in piece.parts if isinstance(part, Stack) and part.far not in present}
        for branches in self.branches.values():
            for i, branch in enumerate(branches):
                if branch.ending == "bar" and id(branch.links) in distant:
                    branches[i] = branch._replace(ending="repeat")

    def _columns(self, branch: _Limb) -> int:
        return {"child": 2 + self.reach[branch.far], "repeat": 2}.get(branch.ending, 1)

    def _piece(self, root: str, branches: list[_Limb], to_ground: list[Link], again: bool) -> None:
        self.columns: dict[int, list[Body | Stack]] = collections.defaultdict(list)
        stack = Stack(to_ground, self.wired, left="wall") if to_ground else None
        self._grow(Body(root, self.outline.bodies[root], again), stack, branches, 1, 0, 2 * self.across + 1)
        x = 0.0
        for _, parts in sorted(self.columns.items()):
            width = max(part.rect.width for part in parts)
            for part in parts:
                part.rect = part.rect._replace(x=x, width=width)
            x += width
        self.pieces.append(Piece([part for parts in self.columns.values() for part in parts]))

    def _put(self, part: Body | Stack, column: int, y: float) -> None:
        part.rect = part.rect._replace(y=y)
        self.columns[column].append(part)

    def _grow(self, body: Body, stack: Stack | None, branches: list[_Limb], column: int, y: float, last: int) -> None:
        """Place a body, the stack on its left, and all that hangs on its right."""
        self._put(body, column, y)
        if stack:
            self._put(stack, column - 1, y)
            _stretch(body, stack)
        if column >= last and self.reach[body.key] > 2 and branches:
            self.waiting.append((body.key, branches, [], True))
            return
        for i, branch in enumerate(branches):
            under = range(column + 1, column + 1 + min(self._columns(branch), max(last - column, 0) + 2))
            top = max([y, *(self.columns[c][-1].rect.bottom + _GAP for c in under if c in self.columns)])
            if i and top > self.tallest and sum(map(self._columns, branches[i:])) > 2:
                self.waiting.append((body.key, branches[i:], [], True))
                return
            onward = branch.ending in ("child", "repeat")
            stack = Stack(branch.links, self.wired, right="body" if onward else branch.ending, far=branch.far)
            if onward:
                child = Body(branch.far, self.outline.bodies[branch.far], again=branch.ending == "repeat")
                self._grow(child, stack, [] if child.again else self.branches[branch.far], column + 2, top, last)
            else:
                self._put(stack, column + 1, top)
            _stretch(body, stack)


def _stretch(body: Body, stack: Stack) -> None:
    body.rect = body.rect._replace(height=max(body.rect.bottom, stack.covered) - body.rect.y)
