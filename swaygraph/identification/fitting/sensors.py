"""Noise on the measured motion, which plain least squares takes for motion and is biased by.

The noise that smoothing leaves is as slow as the motion. The samples at which it upsets the force, as it does friction
at a reversal, weigh less. Its other effects are measured by adding such noise to the motion, and taken off the fit.
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from swaygraph.identification.fitting.device import Device
from swaygraph.identification.fitting.inference import SIGNIFICANT, variance
from swaygraph.identification.fitting.marquardt import Echoes, Iterate, normal_equations, visit
from swaygraph.identification.fitting.scatter import steady
from swaygraph.identification.fitting.witness import NARROWEST, is_spiky, residual_along
from swaygraph.identification.freerun.motion import CREEP, Motion
from swaygraph.signals.differentiation import median
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.quieter import FEWEST, Remainder, as_curve, loudness, remainder

_REACH = 3.5  # standard deviations of the velocity's noise, within which the force is tried
_PAIRS = 4  # of opposite noises, in which all that is linear cancels
_ECHOES = 16  # noises from which the scatter of the fit is judged
_FAINT = 0.1  # of the variance of one parameter; a noise that does less to all together needs no more probes


class MotionNoise:
    """What remains of the sensors' noise in the motion of one test."""

    def __init__(self, problem: Device, point: Iterate, i: int, test: Measurement) -> None:
        from scipy.ndimage import maximum_filter1d

        motion, residual = problem.motions[i], point.records[i].residual
        self.motion, self.derived, self.usual = motion, not test.v_measured, 1e-6 * problem.spread
        """`usual` is the standard deviation of the misfit without its spikes."""
        self.d, self.v = _left(test.d, motion.d), None if self.derived else _left(test.v, motion.v)
        self.seed = int.from_bytes(np.packbits(test.d[:256] > motion.d[:256]).tobytes(), "big")
        """Of the noises that are tried. It differs between tests, so that no error of those is common to all."""
        self.moving = motion.v != 0 if self.derived else np.diff(motion.d, append=np.inf) != 0
        """A hold has been recognised as such, and has no noise left."""
        self.slack = np.zeros(len(test))
        """The standard deviation of the velocity at each sample."""
        if self.v:
            self.slack += self.v.deviation * self.v.profile(test.v - motion.v)
        elif self.d and self.derived and not motion.quasi_static:
            self.slack += self.moving * self.d.slope / motion.dt * self.d.profile(test.d - motion.d)
            # A corner between lines, or at the end of a hold, may lie a few samples earlier or later.
            corners = np.diff(self.moving, prepend=self.moving[0])
            near = maximum_filter1d(np.abs(motion.v), 2 * NARROWEST)
            jumps = np.abs(np.diff(motion.v, prepend=motion.v[0])) if motion.tangents is None else corners * near
            self.slack += maximum_filter1d(jumps, 2 * NARROWEST) / _REACH
        elif self.derived and not motion.quasi_static and len(test) >= FEWEST and is_spiky(residual):
            # Smoothing would have cost as much motion as it removed noise, so all of that is in doubt.
            curve = as_curve(test.d, 2 * NARROWEST)
            if loudness(test.d - curve.d, test.d):
                self.slack += 2 * self.moving * median(np.abs(curve.slopes / motion.dt - motion.v))
        if self.slack.any():
            self.usual = max(self.usual, 1.5 * median(np.abs(residual - median(residual))))

    def __bool__(self) -> bool:
        return bool(self.d or self.v)

    def pair(self, rng: np.random.Generator) -> list[Motion]:
        """The motion with some such noise, and with the opposite."""
        motion = self.motion
        d, slopes = np.array(self.d.sample(rng)[:2]) * self.moving if self.d else np.zeros((2, len(motion.d)))
        slopes = slopes / motion.dt
        v = self.v.sample(rng).d if self.v else slopes * self.derived * (CREEP if motion.quasi_static else 1)
        return [
            dataclasses.replace(
                motion,
                d=motion.d + way * d,
                v=motion.v + way * v,
                tangents=None if motion.tangents is None else motion.tangents + way * slopes,
                peaks={at: peak + way * d[at] for at, peak in motion.peaks.items()},
            )
            for way in (1, -1)
        ]


def _left(measured: np.ndarray, kept: np.ndarray) -> Remainder | None:
    """Holds are left out, since all their noise is gone."""
    removed = (measured - kept)[np.diff(kept, append=np.inf) != 0]
    return remainder(removed, len(kept)) if len(removed) >= FEWEST and loudness(removed, measured) else None


def emphasis(problem: Device, point: Iterate, noises: Sequence[MotionNoise]) -> list[np.ndarray]:
    """A factor on each residual, which is small where the velocity's noise changes the force far more than is usual."""
    factors = []
    for i, (motion, noise) in enumerate(zip(problem.motions, noises)):
        factors.append(np.ones(len(motion.d)))
        if noise.slack.any() and problem.reads_velocity:
            below, at, above = (
                residual_along(problem, point, i, motion.with_velocity(motion.v + way * _REACH * noise.slack))
                for way in (-1, 0, 1)
            )
            changes = np.nan_to_num(np.maximum(abs(above - at), abs(below - at)) / _REACH, nan=0, posinf=0)
            factors[-1] = 1 / np.sqrt(1 + (changes / (2 * noise.usual)) ** 4)
    return factors


def corrected(problem: Device, point: Iterate, active: np.ndarray, noises: Sequence[MotionNoise]) -> Iterate:
    """The point, less the bias that a fit would have if this were the truth and the motion had these noises.

    It also sets the problem's `echoes`, since such noise is loudest where the block is stiff or has just turned.
    """
    rng = np.random.default_rng([each.seed for each in noises])
    exact = visit(problem.along(problem.motions), point.x, point.cost, False).records
    forces = [force + record.residual for force, record in zip(problem.forces, exact)]
    gram, gradients, echoes = normal_equations(problem, point)[0], list[np.ndarray](), list[Iterate]()
    free = np.flatnonzero(active & (gram.diagonal() < 1e24) & (point.x > problem.lower) & (point.x < problem.upper))
    noise = variance(problem, point)
    inverse = np.linalg.inv(
        gram[np.ix_(free, free)] + (10 * SIGNIFICANT * noise + 1e-13 * gram[free, free].sum()) * np.eye(len(free))
    )

    def probe(motions: Sequence[Motion], slopes: bool) -> Iterate:
        other = problem.along(motions)
        other.forces, other.emphasis = forces, problem.emphasis
        if problem.emphasis:  # it follows the measured velocity, and so its noise
            other.emphasis = emphasis(other, point, noises)
        there = visit(other, point.x, point.cost, slopes)
        if slopes and there.cost < math.inf:
            gradients.append(normal_equations(other, there)[1][free])
        return there

    def is_faint(pulls: np.ndarray) -> bool:
        return np.sum(pulls @ inverse * pulls) < _FAINT * len(pulls) * noise

    for i in range(_ECHOES):
        first, second = zip(*(each.pair(rng) for each in noises))
        paired = i == 0 or (i < _PAIRS and not is_faint(np.mean(gradients, axis=0, keepdims=True)))
        echoes.append(probe(first, slopes=paired))
        if echoes[-1].cost == math.inf or (paired and probe(second, slopes=True).cost == math.inf):
            return point
        if i == _PAIRS - 1 and is_faint(_gradients(problem, point, echoes)[:, free]):
            break
    # The noise cannot have caused more misfit than there is.
    share = min(1, 1.1 * point.cost / (np.mean([each.cost for each in echoes]) + 1e-300))
    pulls = math.sqrt(share / len(echoes)) * _gradients(problem, point, echoes)
    series = [math.sqrt(share) * np.array([each.records[i].residual for each in echoes]) for i in range(len(noises))]
    floor = _floor(problem, point, noises, series)
    problem.echoes = Echoes(pulls.T @ pulls, steady(problem, point, series), floor, len(pulls))
    x = point.x.copy()
    x[free] += share * inverse @ np.mean(gradients, axis=0)
    moved = visit(problem, problem.within(x), point.cost, True)
    return moved._replace(converged=point.converged) if moved.cost < 1.5 * point.cost else point


def _floor(problem: Device, point: Iterate, noises: Sequence[MotionNoise], echoes: Sequence[np.ndarray]) -> np.ndarray:
    """Just above the frequencies of the motion's noise, the misfit is the force's noise, which is no weaker below."""
    from scipy.fft import dct

    floor = np.zeros((len(point.x),) * 2)
    for weight, (residual, columns, slopes), noise, own in zip(problem.weights, point.records, noises, echoes):
        if slopes is not None and (left := noise.d or noise.v):
            band = slice(first := min(left.band, left.size // 2), 2 * first + FEWEST // 2)
            density = np.mean(dct(residual, norm="ortho")[band] ** 2) - np.mean(dct(own, norm="ortho")[:, band] ** 2)
            floor[np.ix_(columns, columns)] += weight**2 * max(density, 0) * np.nan_to_num(slopes @ slopes.T)
    return floor


def _gradients(problem: Device, point: Iterate, echoes: Sequence[Iterate]) -> np.ndarray:
    """For each echo, half the gradient that its residuals would give at the point."""
    found = np.zeros((len(echoes), len(point.x)))
    for row, echo in zip(found, echoes):
        for weight, (_, columns, slopes), (residual, _, _) in zip(problem.weights, point.records, echo.records):
            row[columns] += weight * (slopes @ residual)
    return np.nan_to_num(found)
