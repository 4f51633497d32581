"""Descent along the corners of a cost, by cutting planes in a trust region.

Where a cost is the largest of several, its slope at one point holds only up to the next corner, and a line search
stalls there. The slopes at nearby points together show the way along the corner.
"""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from swaygraph.studies.design.space import DesignSpace

_FIRST_RADIUS, _LARGEST_RADIUS = 0.01, 0.25
_GAIN = 1e-6  # of the cost; a smaller one is not worth a step
_STEPS_EACH = 60  # for each parameter


def descend_corners(
    value: Callable[[np.ndarray], float],
    plane: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    space: DesignSpace,
    units: np.ndarray,
    blur: np.ndarray,
) -> bool:
    """Return whether it came to a minimum. `plane` gives the `value` and its slopes, by differences over `blur`.

    The values are of order one, and so is their change over a step of `units`.
    """
    random, count = np.random.default_rng(0), len(start)
    centre, level, radius = start, value(start), _FIRST_RADIUS
    points, values, slopes = np.zeros((0, count)), np.zeros(0), np.zeros((0, count))
    trial, smallest = start, 10 * float((blur / units).max())
    for _ in range(_STEPS_EACH * count):
        # Differences across a corner are the slopes of neither side, and each trial aims at a corner.
        beside = (trial + units * radius * random.uniform(-0.1, 0.1, count)).clip(0, 1)
        height, slope = plane(beside)
        if np.isfinite(height) and np.isfinite(slope).all():
            points, values, slopes = np.vstack([points, beside]), np.append(values, height), np.vstack([slopes, slope])
        elif not len(points):
            return True
        distances = np.abs((points - centre) / units).max(axis=1)
        near = np.argsort(distances)[: 4 * count]
        near = near[distances[near] <= max(8 * radius, distances.min())]
        points, values, slopes = points[near], values[near], slopes[near]
        # A cost need not be convex, so a plane that passes above the centre is lowered to as far below it.
        gaps = np.abs(level - values - ((centre - points) * slopes).sum(axis=1))
        move, gain = _best_move(slopes, gaps, centre, radius * units, space)
        if gain <= _GAIN:
            trial, radius = centre, radius / 16  # planes from afar may hide a way down
        else:
            trial = space.nearest(centre + move)
            gained = level - (found := value(trial))
            if gained > 0.1 * gain:
                centre, level = trial, found
                radius = min(2 * radius, _LARGEST_RADIUS) if gained > 0.5 * gain else radius
            else:
                radius *= 0.5 ** (1 / np.sqrt(count)) if np.isfinite(found) else 0.5
        if radius < smallest:
            return True
    return False


def _best_move(
    slopes: np.ndarray, gaps: np.ndarray, centre: np.ndarray, reach: np.ndarray, space: DesignSpace
) -> tuple[np.ndarray, float]:
    """The allowed move within `reach` that lowers the highest of the planes most, and by how much."""
    scale = np.abs(slopes * reach).max() or 1.0
    low, high = np.maximum(-centre / reach, -1), np.minimum((1 - centre) / reach, 1)
    found = optimize.linprog(
        np.append(np.zeros(len(centre)), 1),
        np.column_stack([slopes * reach / scale, -np.ones(len(gaps))]),
        gaps / scale,
        np.pad(space.rows * reach / reach.max(), [(0, 0), (0, 1)]),
        np.zeros(len(space.rows)),
        [*zip(low, high), (None, None)],
    )
    return (found.x[:-1] * reach, -(found.fun * scale + gaps.min())) if found.success else (0 * centre, 0.0)
