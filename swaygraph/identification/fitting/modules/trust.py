"""A trust region that grows, for weights that are decades away from their values.

The k3 of exp(p) d^3 at p = 0 has next to no effect on a force of kilonewtons. Any damping that suits the other weights
holds it still, so Levenberg-Marquardt stops as if at a minimum. A trust region limits only the length of a step.
"""

import contextlib
import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import least_squares

from swaygraph.identification.fitting.inference import SIGNIFICANT, samples
from swaygraph.identification.fitting.marquardt import Iterate, Problem, visit

_EXACT = 1e-10  # a cost below this is the solver's error
_ENOUGH = 1e-4  # the share of the cost that is not worth another step
_DEPENDENT = 1e-7  # slopes that differ by less than this share have the same shape


def trust_region(
    problem: Problem, start: Iterate, active: np.ndarray, steps: int, watch: Callable[[float], None]
) -> Iterate:
    """Go on from `start` for at most so many steps, if its slopes explain more of its misfit than chance would."""
    if start.cost < _EXACT or not steps or not active.any():
        return start
    best, roots, taken = start, np.sqrt(problem.weights), 0
    chance = (active.sum() + SIGNIFICANT) / samples(start)

    def at(change: np.ndarray, slopes: bool) -> Iterate:
        x = start.x.copy()
        x[active] += change
        return visit(problem, problem.within(x), best.cost, slopes)

    def stacked(point: Iterate) -> np.ndarray:
        return np.concatenate([root * record.residual for root, record in zip(roots, point.records)])

    def residuals(change: np.ndarray) -> np.ndarray:
        nonlocal best
        point = at(change, slopes=False)
        best = point if point.cost < best.cost else best
        return stacked(point) if point.cost < math.inf else np.full(len(stacked(start)), 1e50)

    def jacobian(change: np.ndarray) -> np.ndarray:
        nonlocal best, taken
        if taken == steps:
            best = best._replace(converged=False)
            raise StopIteration
        if not _EXACT < (point := at(change, slopes=True)).cost < math.inf:
            raise StopIteration
        matrix = _slopes(point, roots)[:, active]
        if _explained(matrix, stacked(point)) < (_ENOUGH if taken else chance):
            raise StopIteration
        taken += 1
        watch(point.cost)
        return matrix

    bounds = (problem.lower - start.x)[active], (problem.upper - start.x)[active]
    with contextlib.suppress(StopIteration), np.errstate(all="ignore"):
        zero = np.zeros(active.sum())
        least_squares(residuals, zero, jacobian, bounds, ftol=None, gtol=None, max_nfev=4 * steps)
    return best


def _slopes(point: Iterate, roots: np.ndarray) -> np.ndarray:
    """Of the weighted residuals, with a column for each coordinate. A slope that is not finite counts as zero."""
    blocks = []
    for root, (residual, columns, slopes) in zip(roots, point.records):
        assert slopes is not None
        blocks.append(np.zeros((len(residual), len(point.x))))
        blocks[-1][:, columns] = root * np.where(np.isfinite(slopes), slopes, 0.0).T
    return np.vstack(blocks)


def _explained(matrix: np.ndarray, residual: np.ndarray) -> float:
    """The share of the cost that the columns can remove by their shapes, however small they are."""
    sizes = np.abs(matrix).max(axis=0)
    shapes = matrix / np.where(sizes > 0, sizes, 1.0)
    removed = shapes @ np.linalg.lstsq(shapes, residual, rcond=_DEPENDENT)[0]
    return float(removed @ removed / (residual @ residual))
