"""Parameters that only the noise on d tells apart, such as a spring and an inerter on one sine.

Least squares takes that noise for motion, and so gives them wrong values with small standard errors.
"""

from collections.abc import Sequence

import numpy as np

from swaygraph.identification.fitting.device import Device
from swaygraph.identification.fitting.marquardt import Iterate, normal_equations, visit
from swaygraph.identification.freerun.motion import Motion, deviation, motion_of
from swaygraph.signals.differentiation import noise_level
from swaygraph.signals.measurement import Measurement

_INFLATED = 30.0  # the variance inflation factor above which a parameter is collinear with others
_LOUDER = 10.0  # the noise that is added, over the noise that was measured


def told_by_noise(problem: Device, point: Iterate, active: np.ndarray, tests: Sequence[Measurement]) -> np.ndarray:
    """Which parameters are collinear, and would have under half the standard error if d were noisier."""
    found = np.zeros(len(active), bool)
    removed = [deviation(test.d - motion.d) for test, motion in zip(tests, problem.motions)]
    if any(removed):
        variances, inflation = _variances(problem, point, active)
        if (inflation > _INFLATED).any():
            rng = np.random.default_rng(0)
            motions = [_noisier(test, most, rng) for test, most in zip(tests, removed)]
            other = Device(problem.block, problem.terms, motions, problem.forces)
            other.weights = problem.weights
            if (there := visit(other, point.x, point.cost, slopes=True)).cost < np.inf:
                found[active] = (inflation > _INFLATED) & (4 * _variances(other, there, active)[0] < variances)
    return found[: len(problem.coordinates)]


def _variances(problem: Device, point: Iterate, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance of each coordinate for a unit misfit, and how many times smaller it is if the others are known."""
    gram = normal_equations(problem, point)[0][np.ix_(active, active)]
    sizes = np.sqrt(gram.diagonal() + 1e-100)
    inflation = np.linalg.inv(gram / sizes / sizes[:, None] + 1e-13 * np.eye(len(gram))).diagonal()
    return inflation / sizes**2, inflation


def _noisier(test: Measurement, most: float, rng: np.random.Generator) -> Motion:
    """The motion under more noise. The noise that was measured is at `most` what was smoothed out."""
    if not (noise := min(most, noise_level(test.d))):
        return motion_of(test)
    d = test.d + _LOUDER * noise * rng.normal(size=len(test))
    v = test.v + _LOUDER * noise_level(test.v) * rng.normal(size=len(test)) if test.v_measured else None
    return motion_of(Measurement(test.dt, d, test.force, v, test.inputs))
