"""The elements that the default learner may put beside its map of d and v, as terms of a regression.

With a positive coefficient, none of them can create energy. They are written for a displacement x and a velocity y that
lie within [-1, 1], in a time in which x' = y. A shape that may span decades is given by its logarithm to base 10.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.bilinear import Bilinear
from swaygraph.blocks.elements.boucwen import BoucWen
from swaygraph.blocks.elements.coulomb import Coulomb
from swaygraph.blocks.elements.friction import Dahl, LuGre
from swaygraph.blocks.elements.gap import SIDES, Gap
from swaygraph.blocks.elements.viscous import Maxwell, Viscous
from swaygraph.identification.freerun.motion import Motion
from swaygraph.native.jit import entry, inline
from swaygraph.native.memory import Floats

_PIECES = 4  # straight ones, that stand for the curve between two samples
_LARGEST_CHANGE = 0.1  # of a state in one step
SLIDER, BRISTLES, WEN, FLOW = range(4)


@inline
def _rate(law: int, y: float, z: float, a: float, b: float) -> tuple[float, float]:
    """z' times the reach, and its slope along z."""
    if law == BRISTLES:
        grip = 1.0 if a == 1 else 1 + (a - 1) * math.exp(-(y / b) * (y / b))
        return y - abs(y) * z / grip, -abs(y) / grip
    slope = 1.0 if a == 1 else abs(z) ** (a - 1)
    if law == FLOW:
        return y - slope * z, -a * slope
    slope *= abs(y) if y * z >= 0 else abs(y) * (2 * b - 1)
    return y - slope * z, -a * slope


@entry
def _follow(x: Floats, count: int, step: float, law: int, reach: float, a: float, b: float, states: Floats) -> None:
    """The state at `count` samples, by exponential Euler steps, which are exact for a law that is linear in z."""
    z = 0.0
    for i in range((count - 1) * _PIECES):
        y, left = (x[i + 1] - x[i]) / step, step / reach
        if law == SLIDER:
            z, left = min(max(z + y * left, -1.0), 1.0), 0.0
        while left > 0:
            rate, slope = _rate(law, y, z, a, b)
            span = left
            if abs(rate) * span > _LARGEST_CHANGE and abs(rate) > -slope * _LARGEST_CHANGE:
                span = _LARGEST_CHANGE / abs(rate)
            decay = slope * span
            z += rate * (span * (1 + decay / 2 + decay * decay / 6) if abs(decay) < 0.02 else math.expm1(decay) / slope)
            left -= span
            if law == WEN:  # past its bound, the law may run away
                z = min(max(z, -1.0), 1.0)
        states[(i + 1) // _PIECES + ((i + 1) % _PIECES > 0)] = z


class Path:
    """The motions of some tests end to end, over the `scales` of d and v. Each starts with its states at zero."""

    def __init__(self, motions: Sequence[Motion], scales: np.ndarray) -> None:
        self.x, self.y = (np.concatenate([each[name] for each in motions]) / size for name, size in zip("dv", scales))
        self._pieces = []
        for motion in motions:
            powers = (motion.dt * np.arange(_PIECES) / _PIECES) ** np.arange(4)[:, None]
            fine = np.append(motion.cubics @ powers, motion.d[-1]) / scales[0]
            self._pieces.append((fine, len(motion.d), motion.dt / _PIECES * scales[1] / scales[0]))

    def state(self, law: int, reach: float, a: float = 1.0, b: float = 1.0) -> np.ndarray:
        found = [np.zeros(count) for _, count, _ in self._pieces]
        for (fine, count, step), states in zip(self._pieces, found):
            _follow(fine, count, step, law, 10**reach, a, b, states)
        return np.concatenate(found)


class ElementTerm(NamedTuple):
    force: Callable[..., np.ndarray]
    """Of a `Path` and the shape parameters."""
    element: Callable[..., Element]
    """Of the coefficient in N, the scales of d and v, and the shape parameters."""
    shape: tuple[tuple[float, float], ...] = ()
    starts: tuple[Sequence[float], ...] = ()
    """The values of each shape parameter from which a search begins."""

    @property
    def grid(self) -> list[tuple[float, ...]]:
        return list(itertools.product(*self.starts))


def _lugre_force(path: Path, reach: float, static: float, stribeck: float, damping: float = -math.inf) -> np.ndarray:
    y, z = path.y, path.state(BRISTLES, reach, static, 10**stribeck)
    return z + 10**damping * (static * y - abs(y) * z / (1 + (static - 1) * np.exp(-((y / 10**stribeck) ** 2))))


def _lugre(
    f: float, d: float, v: float, reach: float, static: float, stribeck: float, damping: float = -math.inf
) -> LuGre:
    """Damped bristles can give out energy, unless c is at least bristle_damping (static / friction - 1)."""
    bristles = f * 10**damping / v
    return LuGre(f / d / 10**reach, f, static * f, v * 10**stribeck, bristles, bristles * (static - 1))


def _boucwen(f: float, d: float, v: float, reach: float, n: float, beta: float) -> BoucWen:
    eta = f / d / 10**reach
    return BoucWen(0.0, eta, eta * beta / f**n, eta * (1 - beta) / f**n, n)


def _stop(side: str) -> ElementTerm:
    def force(path: Path, gap: float, lag: float) -> np.ndarray:
        depths = {sign: sign * path.x - gap for sign in SIDES[side]}
        return np.sum([s * (p > 0) * np.maximum(p + 10**lag * s * path.y, 0) for s, p in depths.items()], axis=0)

    return ElementTerm(
        force,
        lambda f, d, v, gap, lag: Gap(f / d, gap * d, f * 10**lag / v, side),
        ((0.0, 0.99), (-2.5, 0.5)),
        (np.linspace(0.1, 0.9, 9).tolist(), [-1.0]),
    )


_REACH, _REACHES = (-4.0, 0.3), np.arange(-3.5, 0.1, 0.5).tolist()
_BRISTLE_SHAPES, _BRISTLE_STARTS = (_REACH, (1.0, 4.0), (-3.5, 0.0)), (_REACHES[:-1:2], [1.5], [-2.5, -1.7, -1.0])

PARTS = {
    "Coulomb": ElementTerm(lambda path: np.sign(path.y), lambda f, d, v: Coulomb(f)),
    "Dahl": ElementTerm(
        lambda path, reach: path.state(BRISTLES, reach),
        lambda f, d, v, reach: Dahl(f / d / 10**reach, f),
        (_REACH,),
        (_REACHES,),
    ),
    "Bilinear": ElementTerm(
        lambda path, reach: path.state(SLIDER, reach),
        lambda f, d, v, reach: Bilinear(f / d / 10**reach, f),
        ((-4.0, 0.0),),
        (np.arange(-3.5, 0, 0.25).tolist(),),
    ),
    "BoucWen": ElementTerm(
        lambda path, reach, n, beta: path.state(WEN, reach, n, beta),
        _boucwen,
        (_REACH, (1.0, 8.0), (0.05, 4.0)),
        (_REACHES, [1.5], [0.5]),
    ),
    "LuGre": ElementTerm(_lugre_force, _lugre, _BRISTLE_SHAPES, _BRISTLE_STARTS),
    "damped LuGre": ElementTerm(_lugre_force, _lugre, (*_BRISTLE_SHAPES, (-1.5, 3.0)), (*_BRISTLE_STARTS, [0.5])),
    "Maxwell": ElementTerm(
        lambda path, lag: path.state(FLOW, lag),
        lambda f, d, v, lag: Maxwell(f / d / 10**lag, f / v),
        ((-1.7, 1.7),),
        (np.arange(-1.25, 1.5, 0.5).tolist(),),
    ),
    "Viscous": ElementTerm(
        lambda path, reach, exponent: path.state(FLOW, reach, 1 / exponent),
        lambda f, d, v, reach, exponent: Viscous(f / v**exponent, exponent, f / d / 10**reach),
        ((-3.0, 0.3), (0.15, 1.0)),
        ([-2.0, -1.25, -0.5], [0.4]),
    ),
    **{f"Gap, {side}": _stop(side) for side in SIDES},
}
YIELDING = ("Dahl", "Bilinear", "BoucWen", "LuGre", "damped LuGre", "Viscous")
"""Those whose first shape parameter is the displacement over which they yield."""
