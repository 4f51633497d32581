"""How far to smooth a measured motion, as the fitted law and the measured force show it."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from swaygraph.identification.fitting.device import Device
from swaygraph.identification.fitting.inference import white
from swaygraph.identification.fitting.marquardt import Iterate, visit
from swaygraph.identification.freerun.motion import Motion, motion_along
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.quieter import FEWEST, as_curve, as_lines, loudness, with_rests

NARROWEST = 4  # samples between knots
_WIDEST = 256  # samples between knots, by which noise must have shown
_CLOSER = 1.3  # knots that are closer by this factor bend a motion five times less


def disturbed(problem: Device, point: Iterate, tests: Sequence[Measurement]) -> bool:
    """Whether the misfit is more than white and Gaussian, or d is nearly as noisy as the misfit is large."""
    if not 1e-14 < point.cost < math.inf:
        return False
    if any(4 * np.var(test.d - own.d) > point.cost * test.d.var() for test, own in zip(tests, problem.motions)):
        return True
    return not white(problem, point) or any(is_spiky(record.residual) for record in point.records)


def is_spiky(residual: np.ndarray) -> bool:
    squares = residual**2
    return bool(len(squares) * (squares @ squares) > (3 + 20 / math.sqrt(len(squares))) * squares.sum() ** 2)


def quieter(problem: Device, point: Iterate, active: np.ndarray, tests: Sequence[Measurement]) -> list[Motion]:
    """For each test, the motion along which the block at this point best gives the measured force."""
    return [
        _Witness(problem, point, active, i, test).motion() if len(test) >= FEWEST else problem.motions[i]
        for i, test in enumerate(tests)
    ]


def residual_along(problem: Device, point: Iterate, i: int, motion: Motion) -> np.ndarray:
    records = visit(problem.along([motion], [i]), point.x, point.cost, False).records
    return records[0].residual if records else np.full(len(motion.d), np.inf)


class _Witness:
    """The force of one test, which felt the true motion and none of the sensors' noise."""

    def __init__(self, problem: Device, point: Iterate, active: np.ndarray, i: int, test: Measurement) -> None:
        self.test, self.best, self.residual = (
            test,
            problem.motions[i],
            functools.partial(residual_along, problem, point, i),
        )
        _, columns, slopes = point.records[i]
        self.slopes = np.nan_to_num(np.asarray(slopes)[active[columns]], posinf=0, neginf=0)
        gram = self.slopes @ self.slopes.T
        self.inverse = np.linalg.inv(
            gram + (point.cost / problem.weights[i] + 1e-12 * gram.trace()) * np.eye(len(gram))
        )
        self.least = self.squares(self.best)

    def squares(self, motion: Motion) -> float:
        """What would be left after a step of the fit, since the parameters have adapted to the present noise."""
        if not np.isfinite(residual := self.residual(motion)).all():
            return math.inf
        gradient = self.slopes @ residual
        return float(residual @ residual - gradient @ self.inverse @ gradient)

    def motion(self) -> Motion:
        test, v = self.test, self.best.v if self.test.v_measured else None
        noise = self._ladder(test.d, self.best.d, lambda found: motion_along(test, found, v))
        if noise and (straight := as_lines(test.d, 1.1 * noise) or as_lines(test.d, 2 * noise)):
            self._offer(motion_along(test, straight, v))
        if resting := with_rests(test.d):
            self._offer(motion_along(test, resting, v))
        if test.v_measured:
            path = self.best
            self._ladder(test.v, path.v, lambda found: dataclasses.replace(path, v=found.d))
        return self.best

    def _offer(self, motion: Motion) -> None:
        if (squares := self.squares(motion)) < (1 - 1 / len(motion.d)) * self.least:
            self.best, self.least = motion, squares

    def _ladder(self, values: np.ndarray, present: np.ndarray, motion_of: Callable[..., Motion]) -> float:
        """Try ever smoother curves while they remove only noise. Returns the most that one removed.

        The curve that fits best also bends the motion, which biases a fit unseen. So a closer one is taken, whose
        greater noise can be allowed for. That also replaces a `present` curve which fits hardly better.
        """
        scores, loudest = dict[int, float](), 0.0

        def tried(width: int) -> bool:
            nonlocal loudest
            if width not in scores and NARROWEST <= width <= len(values) // 4:
                curve = as_curve(values, width)
                if noise := loudness(values - curve.d, values):
                    scores[width], loudest = self.squares(motion_of(curve)), max(loudest, noise)
            return width in scores

        if not tried(2 * NARROWEST):
            tried(NARROWEST)
        for width in (NARROWEST << octave for octave in range(2, 20)):
            promising = tried(width) and scores[width] < 1.2 * min(scores.values())
            if not promising and (scores or width >= _WIDEST):
                break
        for ratio in (1.4, 1.18) if scores else ():
            middle = min(scores, key=scores.__getitem__)
            tried(round(middle / ratio))
            tried(round(middle * ratio))
        plain = loudness(values - present, values) and np.diff(present).all() and self.best.tangents is not None
        if scores and (least := min(scores.values())) < (1.05 if plain else 1 - 1 / len(values)) * self.least:
            width = max(NARROWEST, round(min(scores, key=scores.__getitem__) / _CLOSER))
            self.best, self.least = motion_of(as_curve(values, width)), least
        return loudest
