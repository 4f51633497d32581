"""Telling a collapse from a large response.

A run may end while its structure is still falling, at any displacement. So a run that may have passed its point of no
return is followed on, in free vibration, until its displacements either level off or have plainly no bound.
"""

from collections.abc import Callable

import numpy as np

from swaygraph.solvers.driver.travel import EARLY, FIRST, LATEST, REACH, TURNED

TAIL_OUTPUTS = 400
_SHARP = 1.5  # growth in the last quarter; a steady drift or an undamped resonance gives 4 / 3
_THOUSANDFOLD = 1e3**0.25
_FAR = 0.3  # of its largest displacement; a structure that has come back from there can stand
_TAILS = (1, 4, 32, 256)  # times the run's length. The powers of time that a load causes stay below `_UNBOUNDED`.
_UNBOUNDED = 1e9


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
    reach, latest, lost = travel[:, REACH], travel[:, LATEST].copy(), np.zeros(len(travel), dtype=bool)
    falling = (reach > _SHARP * travel[:, TURNED]) & (reach > _SHARP * travel[:, EARLY]) & (not affine)
    grown = (reach > _THOUSANDFOLD * travel[:, EARLY]) & (reach > _THOUSANDFOLD**3 * travel[:, FIRST])
    far = ((latest > _FAR * reach) | (reach > travel[:, EARLY])) & softens
    cases = np.flatnonzero((grown | falling | far) & (driven or not affine))
    for factor in _TAILS if softens else _TAILS[:3]:
        if len(cases):
            further = follow(cases, factor)
            unbounded = further[:, REACH] > _UNBOUNDED * reach[cases]
            # A vibration that grows turns back from ever farther. A fall does so only while it is slow.
            lost[cases] = unbounded & (grown[cases] | far[cases] | (further[:, TURNED] < 10 * reach[cases]))
            outward = further[:, LATEST] > np.maximum(1.02 * latest[cases], _FAR * reach[cases])
            outward &= further[:, LATEST] > (further[:, EARLY] if factor > 1 else 0)
            latest[cases] = further[:, LATEST]
            cases = cases[~unbounded & ((further[:, REACH] > _SHARP * further[:, EARLY]) | (outward & softens))]
    return lost
