"""The units of a module's weights, found from what each multiplies.

A fresh module suits inputs and results near 1. A weight that multiplies an input has the inverse of that input's size
as its unit, and a weight in which a result is linear has that result's size. Scales that the module applies itself
count, since the sizes are read off its graph. Multiplying fresh weights by these units folds the data's scales in.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from swaygraph.blocks.learned.graph import Graph
from swaygraph.identification.fitting.modules.weights import ModuleWeights

_FEW = 4  # entries of a vector that may each have a meaning of their own
_SMALL = 1e-6  # of the inputs, where every smooth law is linear
_FAR = 1e3  # a weight at which a constraint such as softplus is straight
_STRONG = 10.0  # no unit of a weight changes the results by more than this many times their size


def rms(values: np.ndarray) -> np.ndarray:
    """Of each column."""
    return np.sqrt(np.mean(values**2, axis=0))


def scaled(weights: ModuleWeights, inputs: np.ndarray, sizes: np.ndarray, fresh: bool) -> tuple[np.ndarray, np.ndarray]:
    """The weights and their units, for rows of typical `inputs` and the `sizes` of the results.

    The weights are rescaled only if they are `fresh`.
    """
    values, units = weights.values.copy(), np.ones(len(weights.values))
    with np.errstate(all="ignore"):
        for group in _groups(weights, inputs.shape[1]):
            if weights.logarithmic[group].any():
                continue
            if (units[group] == 1).all() and (size := _multiplied(weights, values, group, inputs)):
                units[group] = 1 / size
                values[group] /= size if fresh else 1
        before, done = values.copy(), np.zeros(len(values), dtype=bool)
        for group in (*_groups(weights, len(sizes)), *np.flatnonzero(weights.scalar)[:, None]):
            effect, positive = _linear_effect(weights, before, group, units[group], inputs, sizes)
            if done[group].any() or not effect:
                continue
            done[group] = True
            if positive and effect > 1:  # below zero, such a constraint acts as an exponential
                values[group] -= np.log(effect) * fresh
                continue
            units[group] /= effect
            if fresh:  # a single number has no random size to keep
                own = np.copysign(0.5, values[group]) if weights.scalar[group].all() else values[group]
                values[group] = (np.abs(own) if positive else own) / effect
        results = weights.graph(values)(inputs)
        for leaf in _free(weights.leaves):  # any other unit follows the leaf's size and its effect
            if (units[leaf] == 1).all():
                units[leaf] = np.maximum(1, rms(values[leaf]))
                nudged = _with(values, leaf, values[leaf] + _SMALL * units[leaf] * _signs(leaf))
                effect = rms((weights.graph(nudged)(inputs) - results) / sizes).max() / _SMALL / len(leaf) ** 0.5
                units[leaf] /= effect / _STRONG if _STRONG < effect < np.inf else 1
    logarithmic = weights.logarithmic > 0  # a change by one is large, whatever such a weight multiplies
    values[logarithmic], units[logarithmic] = weights.values[logarithmic], 1 / weights.logarithmic[logarithmic]
    return values, units


def _groups(weights: ModuleWeights, width: int) -> Iterator[np.ndarray]:
    """The sets of weights that may belong to one entry of a vector of at most this width."""
    for leaf in weights.leaves:
        if leaf.ndim == 1:
            yield from _free(leaf[:, None] if len(leaf) <= max(width, _FEW) else [leaf])
        elif leaf.ndim == 2:
            yield from _free(line for lines in (leaf.T, leaf) if len(lines) <= width for line in lines)


def _free(groups: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The groups without their frozen weights."""
    return (group[group >= 0] for group in groups if (group >= 0).any())


def _with(values: np.ndarray, group: np.ndarray, new: np.ndarray) -> np.ndarray:
    values = values.copy()
    values[group] = new
    return values


def _signs(group: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice([-1.0, 1.0], len(group))


def _multiplied(weights: ModuleWeights, values: np.ndarray, group: np.ndarray, inputs: np.ndarray) -> float:
    """The size of what these weights multiply, if that is in proportion to the inputs; otherwise zero."""
    graphs = [weights.graph(_with(values, group, np.full(len(group), level))) for level in (0.0, 1.0)]
    changed = [i for i, pair in enumerate(zip(*(each.constants for each in graphs))) if not np.array_equal(*pair)]
    if not changed:
        return 0.0
    stages = changed[0] + 1
    wires = np.arange(*graphs[0].starts[stages : stages + 2])
    without, given = (Graph(each.inputs, each.stages[:stages], wires) for each in graphs)
    small = _SMALL / max(1, np.abs(inputs).max())
    once, twice = (given(share * inputs) - without(share * inputs) for share in (small, 2 * small))
    if np.count_nonzero(rms(once)) < len(group) or not np.abs(twice - 2 * once).max() < 1e-2 * np.abs(once).max():
        return 0.0
    return float(rms(once).max() / small)


def _linear_effect(
    weights: ModuleWeights,
    values: np.ndarray,
    group: np.ndarray,
    units: np.ndarray,
    inputs: np.ndarray,
    sizes: np.ndarray,
) -> tuple[float, bool]:
    """The change of the results with one unit of one weight, as a share of their sizes; zero unless it is linear.

    The second value tells that it is linear only for positive weights, because the module constrains them.
    """
    for positive, levels in enumerate(
        [np.outer([-1, 0.5, 2], _signs(group)), np.outer([1, 2.5, 4], np.ones(len(group)))]
    ):
        points = [_with(values, group, _FAR * units * level) for level in levels]
        low, middle, high = (weights.graph(point)(inputs) / sizes for point in points)
        if np.abs(high - 2 * middle + low).max() < 1e-7 * np.abs(high - low).max() < np.inf:
            return float(rms(high - low).max() / (3 * _FAR * len(group) ** 0.5)), bool(positive)
        first, second, third = map(weights.constants, points)
        if np.allclose(first + third, 2 * second):
            break
    return 0.0, False
