"""The symbols of elements, and their arrangement in series and in parallel."""

from typing import NamedTuple

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.element import Parallel
from swaygraph.blocks.elements.series import Series
from swaygraph.plots.diagram.canvas import LINE, Canvas, Rect, text_width
from swaygraph.plots.diagram.captions import caption
from swaygraph.plots.ports import is_learned, leaves
from swaygraph.plots.style import GREY, INK, ORANGE

LEARNED_FILL = "#fdeedd"
MOST_PARTS = 12
HALF = 2.0
"""Every symbol runs from x = -HALF to HALF, and stays within 1.1 of its line."""

_BOX = Rect(-2, -1.05, 4, 2.1).corners(0.25)
_SLANT = [[(-1.3, 1.05), (1.4, -1.0)], [(0.8, -0.92), (1.4, -1.0), (1.15, -0.47)]]
_SPRING = [[(-2, 0), *((-1.75 + 0.5 * i, 0.7 * (-1) ** (i + 1)) for i in range(8)), (2, 0)]]
_DAMPER = [
    [(-2, 0), (-1, 0)],
    [(1, -0.75), (-1, -0.75), (-1, 0.75), (1, 0.75)],
    [(0.1, -0.48), (0.1, 0.48)],
    [(0.1, 0), (2, 0)],
]
_TURN = np.linspace(0, 2 * np.pi, 33)
_NEURONS: list[list[tuple[float, float]]] = [[(-1.3, -0.35), (-1.3, 0.35)], [(0, -0.65), (0, 0), (0, 0.65)], [(1.3, 0)]]
STROKES: dict[str, list] = {
    "spring": _SPRING,
    "nonlinear spring": _SPRING + _SLANT,
    "damper": _DAMPER,
    "nonlinear damper": _DAMPER + _SLANT,
    "maxwell": [np.array(line) * (0.5, 1) + (x, 0) for x, lines in ((-1, _SPRING), (1, _DAMPER)) for line in lines],
    "inerter": [
        [(-2, 0), (-1.2, 0)],
        Rect(-1.2, -0.75, 2.4, 1.5).corners(),
        np.column_stack([0.48 * np.cos(_TURN) - 0.3, 0.48 * np.sin(_TURN)]),
        [(-0.3, 0), (2, 0)],
    ],
    "friction": [
        [(-2, 0), (-1.3, 0), (-1.3, 0.3), (1, 0.3)],
        [(2, 0), (1.4, 0), (1.4, -0.45), (0.5, -0.45)],
        Rect(-0.6, -0.85, 1.1, 1.0).corners(),
        *([(x, 0.3), (x - 0.35, 0.75)] for x in (-0.8, -0.35, 0.1, 0.55, 1.0)),
    ],
    "gap": [[(-2, 0), (-0.45, 0)], [(-0.45, -0.85), (-0.45, 0.85)], [(0.45, -0.85), (0.45, 0.85)], [(0.45, 0), (2, 0)]],
    "hysteresis": [_BOX, [(-1.35, 0.68), (-0.6, -0.42), (1.35, -0.68), (0.6, 0.42), (-1.35, 0.68)]],
    "actuator": [
        [(-2, 0), (-1.05, 0)],
        1.05 * np.column_stack([np.cos(_TURN), np.sin(_TURN)]),
        [(-0.6, 0), (0.6, 0)],
        [(0.2, -0.35), (0.6, 0), (0.2, 0.35)],
        [(1.05, 0), (2, 0)],
    ],
    "learned": [_BOX],
    "other": [_BOX, [(-1.3, 0.6), (-0.7, 0.15), (0.7, -0.15), (1.3, -0.6)]],
}
_WORDS = {
    "gap": ("gap", "impact", "contact", "pounding", "moat"),
    "friction": ("coulomb", "friction", "dahl", "lugre", "slider"),
    "actuator": ("actuator",),
    "maxwell": ("maxwell",),
    "inerter": ("inerter",),
    "nonlinear damper": ("damper", "viscous"),
    "hysteresis": ("leadrubber", "boucwen", "bilinear"),
    "nonlinear spring": ("spring", "duffing", "piecewise"),
}


def symbol(block: Block) -> str:
    """The symbol that a word in the name of the block's class calls for; else a loop if the block has memory."""
    if is_learned(block):
        return "learned"
    for kind in type(block).__mro__:
        name = kind.__name__.lower()
        if name in STROKES:
            return name
        for found, words in _WORDS.items():
            if any(word in name for word in words):
                return found
    return "hysteresis" if block.states else "other"


class Extent(NamedTuple):
    """The room that an element takes, above and below the line on which its ends lie."""

    width: float
    above: float
    below: float


def _opened(block: Block) -> bool:
    return isinstance(block, Parallel | Series) and len(list(leaves(block))) <= MOST_PARTS


def lanes(block: Block) -> list[Block]:
    """The parts that lie side by side. Those with inputs come last, where a wire can reach them."""
    if isinstance(block, Parallel) and _opened(block):
        return sorted(block.elements, key=lambda part: bool(part.inputs))
    return [block]


def levels(block: Block) -> list[float]:
    """The y of each lane's line, from the top of the element."""
    found, y = [], 0.0
    for part in lanes(block):
        size = extent(part)
        found.append(y + size.above)
        y += size.above + size.below
    return found


def extent(block: Block) -> Extent:
    if not _opened(block):
        words = caption(block)
        return Extent(max(2 * HALF + 2, text_width(words) + 1.2), 1.6 + LINE * len(words.splitlines()), 1.2)
    if isinstance(block, Series):
        sizes = [extent(part) for part in block.elements]
        return Extent(sum(s.width for s in sizes), max(s.above for s in sizes), max(s.below for s in sizes))
    sizes = [extent(part) for part in lanes(block)]
    height = sum(size.above + size.below for size in sizes)
    line = (sizes[0].above + height - sizes[-1].below) / 2
    return Extent(max(size.width for size in sizes) + 2, line, height - line)


def draw_element(canvas: Canvas, block: Block, left: float, right: float, y: float) -> None:
    """Draw an element whose ends are (left, y) and (right, y)."""
    if not _opened(block):
        _draw_symbol(canvas, block, left, right, y)
    elif isinstance(block, Series):
        widths = np.array([0, *(extent(part).width for part in block.elements)]).cumsum()
        joints = left + widths * (right - left) / widths[-1]
        for part, start, end in zip(block.elements, joints, joints[1:]):
            draw_element(canvas, part, start, end, y)
        for x in joints[1:-1]:
            canvas.dot(x, y)
    else:
        ys = [y - extent(block).above + level for level in levels(block)]
        for lane, level in zip(lanes(block), ys):
            draw_element(canvas, lane, left + 1, right - 1, level)
        for end, bar in ((left, left + 1), (right, right - 1)):
            canvas.line([(end, y), (bar, y)])
            canvas.line([(bar, ys[0]), (bar, ys[-1])])


def _draw_symbol(canvas: Canvas, block: Block, left: float, right: float, y: float) -> None:
    kind, centre, words = symbol(block), np.array([(left + right) / 2, y]), caption(block)
    colour = ORANGE if kind == "learned" else INK
    canvas.line([(left, y), (centre[0] - HALF, y)])
    canvas.line([(centre[0] + HALF, y), (right, y)])
    for stroke in STROKES[kind]:
        canvas.line(centre + stroke, colour)
    if kind == "learned":
        canvas.fill(centre + _BOX, LEARNED_FILL)
        for before, layer in zip([[], *_NEURONS], _NEURONS):
            for neuron in layer:
                canvas.dot(centre[0] + neuron[0], y + neuron[1], ORANGE, 0.2)
                for other in before:
                    canvas.line(centre + np.array([other, neuron]), ORANGE, 0.07)
    top = y - 0.75 - LINE * len(words.splitlines())
    canvas.text(centre[0], top, words, colour=ORANGE if kind == "learned" else GREY)


def draw_ground(canvas: Canvas, x: float, top: float, bottom: float, side: int) -> None:
    """A wall, hatched on its left (side -1) or right (side 1)."""
    canvas.line([(x, top), (x, bottom)], width=0.24)
    for y in np.arange(top, bottom - 0.5, 0.7):
        canvas.line([(x, y), (x + 0.8 * side, y + 0.8)], GREY, 0.1)
