"""Descent on the gradient alone, for modules that are too large for least squares."""

import math
from collections.abc import Callable

import jax
import numpy as np
import optax
from scipy.optimize import Bounds, minimize

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""The cost and its gradient. The cost is infinite where a run diverges."""

_RATE = 3e-3
_RATE_PER_ERROR = 0.03  # a larger rate would undo a good start
_FIRST_STEP = 0.01  # of L-BFGS, which knows no curvature yet


def adam(objective: Objective, x: np.ndarray, bounds: Bounds, steps: int) -> np.ndarray:
    """The best point that Adam reaches. After a step that diverges it goes back there, at half the rate."""
    schedule = optax.warmup_cosine_decay_schedule(0.01, 1.0, steps // 10, steps + 1, 0.03)
    optimiser = optax.chain(optax.clip_by_global_norm(10.0), optax.adam(schedule))
    update, best, least, share = jax.jit(optimiser.update), x, math.inf, 1.0
    state = optimiser.init(x.astype(np.float32))
    for _ in range(steps):
        cost, gradient = objective(x)
        if cost == math.inf:
            x, share = best, share / 2
            continue
        best, least = (x, cost) if cost < least else (best, least)
        change, state = update((gradient / max(cost, 1e-30)).astype(np.float32), state)  # of the cost's logarithm
        x = np.clip(x + share * min(_RATE, _RATE_PER_ERROR * least**0.5) * np.asarray(change), bounds.lb, bounds.ub)
    return best


def lbfgs(objective: Objective, x: np.ndarray, bounds: Bounds | None, steps: int) -> np.ndarray:
    """The best point of at most so many. It descends on the cost's logarithm, so that its size does not matter."""
    best, least, left = x, math.inf, steps

    def logarithm(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best, least, left
        if (left := left - 1) < 0:
            raise StopIteration
        cost, gradient = objective(x := _FIRST_STEP * scaled)
        if not (cost < math.inf and np.isfinite(gradient).all()):  # a finite rise makes the line search step back
            return math.log(least + 1e-30) + 5, np.zeros(len(x))
        best, least = (x.copy(), cost) if cost < least else (best, least)
        return math.log(cost + 1e-30), _FIRST_STEP * gradient / (cost + 1e-30)

    bounds = bounds and Bounds(bounds.lb / _FIRST_STEP, bounds.ub / _FIRST_STEP)
    try:
        while True:  # a line search that fails at a kink ends one descent, and the next may get past it
            before = least
            minimize(logarithm, best / _FIRST_STEP, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxcor": 30})
            if not least < 0.999 * before:
                return best
    except StopIteration:
        return best
