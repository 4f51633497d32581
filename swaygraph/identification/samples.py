"""Measurements pooled into samples of a force-state map."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.errors import Error
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.signals.differentiation import noise_level
from swaygraph.signals.measurement import Measurement

FEWEST = 20
_NEAR = 0.05  # of the range of a test; a law can be continued this far beyond it


def measurements(data: Any, name: str, fewest: int) -> list[Measurement]:
    """One measurement or several, as a list. In each, d and the force must vary."""
    tests = list(data) if isinstance(data, list | tuple) else [data]
    if not tests:
        raise Error(f"{name} is an empty list. Give one Measurement or more.")
    for i, test in enumerate(tests):
        own = f"{name}[{i}]" if len(tests) > 1 else name
        if not isinstance(test, Measurement):
            raise Error(
                f"{own} must be a Measurement, not {type(test).__name__}. Make one with Measurement(dt, d, force)."
            )
        if len(test) < fewest:
            raise Error(f"{own} has {len(test)} samples. Give at least {fewest}.")
        for column in ("d", "force"):
            if np.ptp(getattr(test, column)) == 0:
                raise Error(f"{own}: {column} is constant. Check that column, and that the specimen moved.")
    return tests


def timed_tests(data: Any, name: str) -> list[Measurement]:
    """`measurements` that have a velocity."""
    tests = measurements(data, name, FEWEST)
    if any(test.dt is None for test in tests):
        raise Error(
            f"{name} is quasi-static, so it has no velocity, and its loops are hysteresis. "
            "Give its dt, or use fit or train_memory, whose blocks have memory."
        )
    return tests


def shows_offset(tests: Sequence[Measurement]) -> np.ndarray:
    """For each test, whether a law of free form can tell a force offset from stiffness.

    That takes a test that reaches d = 0, or one that shares displacements with a test that shows its offset.
    """
    low, high = np.array([(test.d.min(), test.d.max()) for test in tests]).T
    low, high = low - _NEAR * (high - low), high + _NEAR * (high - low)
    shown = (low <= 0) & (high >= 0)
    for _ in tests:
        shown = (low <= high[shown].max(initial=0)) & (high >= low[shown].min(initial=0))
    return shown


class Samples(NamedTuple):
    d: np.ndarray
    v: np.ndarray
    force: np.ndarray
    weight: np.ndarray
    """On each residual: greater for the quieter tests, with a mean square of 1."""

    @property
    def range(self) -> np.ndarray:
        """[[least d, greatest d], [least v, greatest v]], widened to hold the state of rest."""
        return np.array([[values.min(initial=0), values.max(initial=0)] for values in (self.d, self.v)])

    def take(self, rows: Any) -> "Samples":
        return Samples(*(column[rows] for column in self))


def pool(data: Sequence[Measurement]) -> Samples:
    data = timed_tests(data, "The data")
    motions = [motion_of(test) for test in data]
    noise, spread = np.array([(noise_level(test.force), test.force.std()) for test in data]).T
    noise = np.where(noise > 0, noise, (noise / spread).max() * spread)  # a fast test hides its noise
    noise = np.maximum(noise, max(0.1 * noise.max(), 3e-3 * spread.max()))
    weight = np.repeat(1 / noise, [len(test) for test in data])
    d, v = (np.concatenate([motion[name] for motion in motions]) for name in "dv")
    if not v.any():
        raise Error("The measured velocity is zero throughout. Check that column, or leave it out to have it derived.")
    return Samples(d, v, np.concatenate([test.force for test in data]), weight / np.sqrt(np.mean(weight**2)))
