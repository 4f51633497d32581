"""Telling a collapse from a large response.

A run may end while its structure is still falling, at any displacement. So a run that may have passed its point of no
return is followed on, in free vibration, until its displacements either level off or have plainly no bound.
"""

from collections.abc import Callable

import numpy as np

from swaygraph.native.jit import inline
from swaygraph.native.memory import WIDTH
from swaygraph.native.simd import Vec, larger, load, select, splat, store
from swaygraph.solvers.context import March

EARLY, REACH, LEFT, _FIRST, _LATEST, _TURNED, TRAVEL = range(7)
"""A run's travel, in terms of the sum of its displacements' magnitudes: the largest sum in the first three quarters of
the run and in all of it, and the time from which it stayed ten times beyond any that it had turned back from."""

TAIL_OUTPUTS = 400
_SHARP = 1.5  # growth in the last quarter; a steady drift or an undamped resonance gives 4 / 3
_THOUSANDFOLD = 1e3**0.25
_FAR = 0.3  # of its largest displacement; a structure that has come back from there can stand
_TAILS = (1, 4, 32, 256)  # times the run's length. The powers of time that a load causes stay below `_UNBOUNDED`.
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
    store(travel, _FIRST * WIDTH, larger(select(now <= 0.25 * duration, size, 0.0), load(travel, _FIRST * WIDTH)))
    store(travel, REACH * WIDTH, larger(size, load(travel, REACH * WIDTH)))
    store(travel, _TURNED * WIDTH, turned)
    store(travel, _LATEST * WIDTH, size)


def run_away(
    travel: np.ndarray, affine: bool, softens: bool, driven: bool, follow: Callable[[np.ndarray, float], np.ndarray]
) -> np.ndarray:
    """Which of the cases, each a row of `travel`, have no bound.

    A nonlinear model that ends in a fall may be past its point of no return. So may one that `softens`, wherever it
    ends far out. Any other instability is there from the start, and a run may be meant to show it; it counts once the
    response has grown a thousandfold. A linear model that is not `driven` by any load can show nothing else.

    `follow(cases, factor)` gives the travel of some of them with a tail `factor` times as long as the run. Its reach is
    infinite where that run diverges.
    """
    reach, latest, lost = travel[:, REACH], travel[:, _LATEST].copy(), np.zeros(len(travel), dtype=bool)
    falling = (reach > _SHARP * travel[:, _TURNED]) & (reach > _SHARP * travel[:, EARLY]) & (not affine)
    grown = (reach > _THOUSANDFOLD * travel[:, EARLY]) & (reach > _THOUSANDFOLD**3 * travel[:, _FIRST])
    far = ((latest > _FAR * reach) | (reach > travel[:, EARLY])) & softens
    cases = np.flatnonzero((grown | falling | far) & (driven or not affine))
    for factor in _TAILS if softens else _TAILS[:3]:
        if len(cases):
            further = follow(cases, factor)
            unbounded = further[:, REACH] > _UNBOUNDED * reach[cases]
            # A vibration that grows turns back from ever farther. A fall does so only while it is slow.
            lost[cases] = unbounded & (grown[cases] | far[cases] | (further[:, _TURNED] < 10 * reach[cases]))
            outward = further[:, _LATEST] > np.maximum(1.02 * latest[cases], _FAR * reach[cases])
            outward &= further[:, _LATEST] > (further[:, EARLY] if factor > 1 else 0)
            latest[cases] = further[:, _LATEST]
            cases = cases[~unbounded & ((further[:, REACH] > _SHARP * further[:, EARLY]) | (outward & softens))]
    return lost
