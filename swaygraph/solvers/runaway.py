"""Telling a collapse from a large response.

A run may end while its structure is still falling, at any displacement. So a run whose displacements grew sharply near
its end is followed on, in free vibration, until they either level off or have plainly no bound.
"""

from collections.abc import Callable

import numpy as np

from swaygraph.native.jit import inline
from swaygraph.native.memory import WIDTH
from swaygraph.native.simd import Vec, larger, load, select, splat, store
from swaygraph.solvers.state import March

EARLY, REACH, LEFT, _LATEST, _TURNED, TRAVEL = range(6)
"""A run's travel, in terms of the sum of its displacements' magnitudes: the largest sum in the first three quarters of
the run and in all of it, and the time from which it stayed ten times beyond any that it had turned back from."""

TAIL_OUTPUTS = 400
_SHARP = 1.5  # growth in the last quarter; a steady drift or an undamped resonance gives 4 / 3
_THOUSANDFOLD = 1e3**0.25
_TAILS = (1, 4, 32)  # times the run's length. Any power of time that a load can cause stays far below `_UNBOUNDED`.
_UNBOUNDED = 1e9


@inline
def track(run: March, size: Vec, now: Vec, duration: Vec, live: Vec) -> None:
    """Note the sum of the displacements' magnitudes, in each live lane."""
    travel = run.travel
    latest = load(travel, _LATEST * WIDTH)
    size = select(live, size, latest)
    turned = larger(select(size < latest, latest, 0.0), load(travel, _TURNED * WIDTH))
    left = load(travel, LEFT * WIDTH)
    store(travel, LEFT * WIDTH, select(size > 10 * turned, select(left, left, now * live), splat(0.0)))
    store(travel, EARLY * WIDTH, larger(select(now <= 0.75 * duration, size, 0.0), load(travel, EARLY * WIDTH)))
    store(travel, REACH * WIDTH, larger(size, load(travel, REACH * WIDTH)))
    store(travel, _TURNED * WIDTH, turned)
    store(travel, _LATEST * WIDTH, size)


def run_away(
    travel: np.ndarray, affine: bool, driven: bool, follow: Callable[[np.ndarray, float], np.ndarray]
) -> np.ndarray:
    """Which of the cases, each a row of `travel`, have no bound.

    A nonlinear model that ends in a fall may be past its point of no return. Any other instability is there from the
    start, and a run may be meant to show it; it counts once the response has grown a thousandfold. A linear model
    that is not `driven` by any load can show nothing else, and is never followed.

    `follow(cases, factor)` gives the travel of some of them with a tail `factor` times as long as the run. Its reach is
    infinite where that run diverges.
    """
    lost = np.zeros(len(travel), dtype=bool)
    falling = (travel[:, REACH] > _SHARP * travel[:, _TURNED]) & (not affine)
    sharp, grown = (travel[:, REACH] > factor * travel[:, EARLY] for factor in (_SHARP, _THOUSANDFOLD))
    cases = np.flatnonzero((grown | (falling & sharp)) & (driven or not affine))
    for factor in _TAILS:
        if len(cases):
            further = follow(cases, factor)
            unbounded = further[:, REACH] > _UNBOUNDED * travel[cases, REACH]
            lost[cases] = unbounded & (grown[cases] | (further[:, _TURNED] < 10 * travel[cases, REACH]))
            cases = cases[~unbounded & (further[:, REACH] > _SHARP * further[:, EARLY])]
    return lost
