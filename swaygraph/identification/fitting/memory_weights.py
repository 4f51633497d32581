"""The weights of a `MemoryNetwork` as the coordinates of a fit."""

from collections.abc import Callable, Sequence

import numpy as np

from swaygraph.blocks.learned.memory import SHAPES, WEIGHTS, MemoryNetwork
from swaygraph.identification.fitting.coordinates import Axis
from swaygraph.identification.fitting.marquardt import Problem
from swaygraph.identification.fitting.terms import Term
from swaygraph.identification.freerun.force import Specimen
from swaygraph.identification.freerun.motion import Motion
from swaygraph.laws.expression import walk

_RANGES = {
    "corner": (0.05, 30.0),
    "rounding": (0.05, 10.0),
    "damage_powers": (1.0, 3.0),
    "unloading": (0.01, 30.0),
    "sharpness": (1.0, 6.0),
}
_LOOSE = 7e-4  # the shrinkage of shapes while they are first searched for


def weight_axes(
    block: MemoryNetwork, spacing: float, increment: float = 0.0, strokes: int = 80
) -> tuple[list[Axis], list[float]]:
    """What training moves, and the shrinkage of each: the share of the square error that a change of 1 must save.

    No lag gets much shorter than the `spacing` of the samples, and no loop than the `increment` of d between them.
    A network could learn a few `strokes` by heart, however many samples they have, so it is then shrunk more.
    """
    axes, shrinkage, share = [], [], min(0.06, max(1e-3, 0.45 / strokes))
    used = {item.value for item in walk(*block.law("force"), *block.law("rates"))}
    least = {"lags": spacing / 2, "relaxation": spacing / 2, "reach": max(1e-4, 0.5 * increment / block.d_scale)}
    for name, value in block.parameters().items():
        if name not in used:
            continue
        if (stem := name.partition("[")[0]) in SHAPES:
            low, high = _RANGES.get(stem, (least.get(stem, 1e-6 * value), 1e3 * value))
            axes.append(Axis(name, value, min(low, value), max(high, value), "exp"))
            shrinkage.append(share / 4 if block.hidden_biases.size else _LOOSE)
        elif stem in WEIGHTS:
            axes.append(Axis(name, 1.0, kind="plain"))
            shrinkage.append(share)
    return axes, shrinkage


def strokes_of(motions: Sequence[Motion]) -> int:
    """How often d goes out to one side of its mean."""
    return sum(1 + int(np.count_nonzero(np.diff(motion.d > motion.d.mean()))) for motion in motions)


def with_constant_gains(problem: Problem, active: np.ndarray) -> np.ndarray:
    """`active`, less the weights that make a gain vary or the two sides differ."""
    names, kept = problem.coordinates.names, active.copy()
    kept[: len(names)] &= [name.partition("[")[0].rpartition(".")[2] not in WEIGHTS for name in names]
    return kept


def with_range(block: MemoryNetwork, read: Callable[[str], np.ndarray]) -> MemoryNetwork:
    """Marked as trained on the values that are `read` at its ports. Without dependence on rate, any speed will do."""
    ranges = [(values.min(), values.max()) for values in map(read, ("d", "v", *block.inputs))]
    if block.v_scale is None:
        ranges[1] = -1e30, 1e30
    return block.replace(trained_range=ranges)


class LearnedTerm(Term):
    """It starts each test unloaded, as the returned block will."""

    def __init__(self, prefix: str, block: MemoryNetwork, motions: Sequence[Motion]) -> None:
        self.prefix, self.block, self.specimen, self.values = prefix, block, Specimen(block), block.parameters()
        self.leaves, self.states = [], {}
        spacing, increment = np.min([(motion.dt, motion.statistics[2]) for motion in motions], axis=0).tolist()
        self.axes, self.shrinkage = weight_axes(block, spacing, increment, strokes_of(motions))
