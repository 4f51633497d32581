"""The weights of a `MemoryNetwork` as the coordinates of a fit."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.memory import SHAPES, WEIGHTS, MemoryNetwork
from swaygraph.identification.fitting.coordinates import Axis
from swaygraph.identification.fitting.device import Device
from swaygraph.identification.fitting.marquardt import Problem
from swaygraph.identification.fitting.sizes import scale_of
from swaygraph.identification.fitting.terms import Term
from swaygraph.identification.freerun.force import Specimen, terms_of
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
_COMPARED = 8000  # about how many samples the misfit is taken at; the states pass through all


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


def arrays_of(problem: Problem) -> list[str]:
    """For each coordinate, the name of the array that holds it."""
    return [name.partition("[")[0].rpartition(".")[2] for name in problem.coordinates.names]


def with_constant_gains(problem: Problem, active: np.ndarray) -> np.ndarray:
    """`active`, less the weights that make a gain vary or the two sides differ."""
    kept = active.copy()
    kept[: len(problem.coordinates)] &= ~np.isin(arrays_of(problem), WEIGHTS)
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


def memory_problem(block: Element, motions: Sequence[Motion], forces: Sequence[np.ndarray]) -> Device:
    """For a sum that ends in an untrained network, or for that alone."""
    *parts, (prefix, blank) = terms_of(block).items()
    scale = scale_of(motions, forces, block.inputs)
    # The network may not make up for a negative spring or dashpot in the base, since it might not do so past the data.
    signs = {name: (0.0, math.inf) for name, value in block.parameters().items() if value >= 0}
    terms = [Term(name, part, scale, (), {}) for name, part in parts]
    for term in terms:
        term.axes = [
            each._replace(low=max(each.low, 0)) if term.prefix + each.name in signs else each for each in term.axes
        ]
    learned = LearnedTerm(prefix, blank, motions)  # type: ignore[arg-type]
    problem = Device(block, [*terms, learned], motions, forces)
    problem.shrinkage = np.zeros(len(problem.lower))
    problem.shrinkage[len(problem.coordinates) - len(learned.axes) : len(problem.coordinates)] = learned.shrinkage
    problem.every = 1 + sum(map(len, forces)) // _COMPARED
    problem.weights = problem.weights * problem.every
    return problem
