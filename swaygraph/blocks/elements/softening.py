"""Whether a structure can collapse: only if some force falls as its deformation grows."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.element import Element
from swaygraph.blocks.two_axis import TwoAxisElement
from swaygraph.laws.bounds import least_sign
from swaygraph.laws.calculus import derivative
from swaygraph.laws.expression import evaluate

_MOST_SEARCHED = 20  # different blocks of one kind; with more, they are taken to soften
_LARGEST_SEARCHED = 1000  # operations of one law; so is a larger one, such as a wide network


def softens(blocks: Iterable[Block]) -> bool:
    """Whether any element has a negative tangent stiffness somewhere, as with P-delta or a descending backbone."""
    kinds: dict[object, dict[int, Element]] = {}
    distinct = {id(block): block for block in blocks}.values()
    if any(isinstance(block, TwoAxisElement) and block.may_soften for block in distinct):
        return True
    for leaf in _leaves(distinct):
        kinds.setdefault(leaf.kind, {})[id(leaf)] = leaf
    return any(_any_soften(list(alike.values())) for alike in kinds.values())


def _leaves(blocks: Iterable[Block]) -> Iterator[Element]:
    for block in blocks:
        if isinstance(block, Element):
            yield from _leaves(block.parts.values()) if block.parts else [block]


def _any_soften(alike: list[Element]) -> bool:
    if type(alike[0]).response is Element.response:
        slope = derivative(alike[0].law("force")[0], "d")
        if not slope.variables:
            tables = [leaf.parameters() for leaf in alike]
            return bool(np.any(evaluate(slope, {key: np.array([t[key] for t in tables]) for key in tables[0]}) < 0))
    distinct = set(alike)
    return len(distinct) > _MOST_SEARCHED or any(map(_softens, distinct))


@functools.lru_cache(maxsize=256)
def _softens(leaf: Element) -> bool:
    if leaf.operations > _LARGEST_SEARCHED:
        return True
    force, values = leaf.response
    return least_sign(derivative(force, "d"), values) < 0
