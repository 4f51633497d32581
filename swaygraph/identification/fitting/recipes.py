"""Where to look for each built-in element: shapes to try, in the units of the data. Their strength is fitted later."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.elements.actuator import Actuator
from swaygraph.blocks.elements.bilinear import Bilinear
from swaygraph.blocks.elements.boucwen import BoucWen, YieldingBoucWen
from swaygraph.blocks.elements.degrading import DegradingBoucWen
from swaygraph.blocks.elements.friction import Dahl, LuGre
from swaygraph.blocks.elements.gap import SIDES, Gap
from swaygraph.blocks.elements.imk import IMKBilinear, IMKPeakOriented, IMKPinching
from swaygraph.blocks.elements.mrdamper import MRDamper
from swaygraph.blocks.elements.piecewise import PiecewiseLinear
from swaygraph.blocks.elements.selfcentering import SelfCentering
from swaygraph.blocks.elements.viscous import Maxwell, Viscous
from swaygraph.identification.fitting.sizes import Scale

Values = Mapping[str, Any]
_REACHES = 8
LOOPS = 2 * _REACHES


class Recipe(NamedTuple):
    shapes: Callable[[Scale, Values], Values]
    """Given the scale and the element's present values, a number or a flat array for each parameter."""
    bounds: Mapping[str, tuple[float, float]] = {}
    held: Callable[[Any], tuple[str, ...]] = lambda block: ()
    """What no test can tell from the other parameters or a sensor's offset. It is fitted only if it is given bounds."""
    virgin: tuple[str, ...] = ()
    """States that record damage. Every test starts without any."""
    elastic: Callable[[float, Scale], Values] | None = None
    """The element that has a given stiffness and stays far from yield."""
    settings: Callable[[Scale], list[Values]] = lambda scale: [{}]
    """What a class is built with before the fit; each alternative is fitted."""
    loops: Callable[[Scale, Values, Any, Any], Values] | None = None
    """The parameters of the nth of `LOOPS` that yield at `Scale.force`, beside a spring of a given stiffness."""


def _yields(s: Scale, place: Any = None) -> np.ndarray:
    """Yield displacements over the amplitude, from the least that the samples resolve."""
    least = min(0.05, max(0.003, s.increment / s.d))
    return least * (1.5 / least) ** (np.arange(_REACHES) / (_REACHES - 1) if place is None else place)


def _grid(*axes: Any) -> list[np.ndarray]:
    return [values.ravel() for values in np.meshgrid(*axes)]


def _yielding_loop(s: Scale, given: Values, nth: Any, spring: Any) -> Values:
    reach = _yields(s, nth / (LOOPS - 1))
    k = s.force / s.d / reach + spring
    return {"k": k, "fy": k * reach * s.d, "hardening": spring / k, "n": given.get("n")}


def _bouc_wen_loop(s: Scale, given: Values, nth: Any, spring: Any) -> Values:
    """Each yield displacement with beta = gamma, and with a small gamma. From zero, gamma would hardly move."""
    eta = s.force / s.d / _yields(s, nth // 2 / (_REACHES - 1))
    both, share = eta / s.force ** given["n"], 0.5 + 0.4 * (nth % 2)
    return {"k": spring, "eta": eta, "beta": share * both, "gamma": (1 - share) * both, "n": given["n"]}


def _yielding(s: Scale, _: Values) -> Values:
    reach, after = _grid(_yields(s), [0.05, 1.0, 5.0])  # `after`: what hardening adds to the yield force at full stroke
    return {"k": s.force / s.d / reach, "fy": s.force, "hardening": after * reach / (1 + after * reach), "n": 2.0}


def _bouc_wen(s: Scale, given: Values) -> Values:
    nth, after = _grid(2 * np.arange(_REACHES), [0.05, 1.0, 5.0])
    return _bouc_wen_loop(s, given, nth, after * s.force / s.d)


def _degrading(s: Scale, given: Values) -> Values:
    plain = {name: np.tile(np.broadcast_to(value, 3 * _REACHES), 4) for name, value in _yielding(s, given).items()}
    reach, (pinching, loss) = (
        plain["fy"] / plain["k"] / s.d,
        np.repeat(_grid([0.1, 0.8], [1e-3, 3e-2]), 3 * _REACHES, 1),
    )
    damage = {"strength_loss": loss * reach / 3, "stiffness_loss": loss * reach, "pinch_growth": loss * reach / 10}
    return plain | damage | {"pinching": pinching, "pinch_rate": reach}


def _capped(s: Scale, given: Values) -> Values:
    """Yield, cap and fall at several shares of the stroke, with a slow or a quick loss of strength."""
    reach, cap, fall, capacity = _grid(np.geomspace(0.05, 0.7, 6), [0.4, 1.0], [2.0, 6.0], [30.0, 150.0])
    shape = {"k": s.force / s.d / reach, "fy": s.force, "dp": cap * s.d, "dpc": fall * s.d}
    shape |= {"cap_ratio": 1.15, "residual": 0.2}
    shape |= {f"{name}_neg": value for name, value in shape.items()}
    return shape | {name: capacity * s.d for name in given if name.startswith("lambda")}


def _deteriorating(modes: str) -> Recipe:
    """The exponents and rates of damage are hardly told from its capacities, and a break is read off the test."""
    return Recipe(
        _capped,
        dict.fromkeys(("cap_ratio", "cap_ratio_neg"), (1.0, 10.0)),
        lambda block: ("du", "du_neg", "rate", *(f"c_{mode}" for mode in modes)),
        settings=lambda s: [
            {"k": s.force / s.d, "fy": s.force, "dp": s.d, "dpc": s.d} | {f"lambda_{mode}": s.d for mode in modes}
        ],
    )


def _flag(s: Scale, given: Values) -> Values:
    return {**_yielding(s, given), "beta": 0.5, "slip": 1.5 * s.d, "bearing": 1.6 * s.d}


def _lugre(s: Scale, _: Values) -> Values:
    reach, speed, viscous = _grid(_yields(s) / 2, [0.03, 0.3], [0.02, 0.5])
    friction = {"friction": s.force, "static": 1.3 * s.force, "stribeck": speed * s.v}
    return friction | {
        "k": s.force / s.d / reach,
        "bristle_damping": 0.01 * s.force / s.v,
        "c": viscous * s.force / s.v,
    }


def _viscous(s: Scale, given: Values) -> Values:
    reach, exponent = _grid(_yields(s) if "k" in given else 1.0, [0.3, 0.6, 1.2])
    return {"c": s.force / s.v**exponent, "exponent": exponent, "k": s.force / s.d / reach}


def _gap(s: Scale, given: Values) -> Values:
    gap, k = s.d * np.linspace(0.02, 1.9, 48), s.force / s.d ** given["exponent"]
    return {"gap": gap, "k": k, "c": 0.01 * s.force / s.v}


def _mr_damper(s: Scale, given: Values) -> Values:
    reach, viscous, effect, lag = _grid(np.geomspace(0.007, 0.25, 5), [0.2, 1.0], [0.3, 4.0], [0.03, 0.3])
    gain, limit, c0 = effect / s.inputs["voltage"], given["A"] * reach * s.d, viscous * s.force / s.v
    half, alpha, soft = given["A"] / limit ** given["n"] / 2, s.force / limit, 0.03 * s.force / s.d
    dashpots = {"c0_a": c0, "c0_b": c0 * gain / 4, "c1_a": 15 * s.force / s.v, "c1_b": s.force / s.v * gain}
    loop = {"alpha_a": alpha, "alpha_b": alpha * gain, "gamma": half, "beta": half, "eta": 1 / (lag * s.time)}
    return dashpots | loop | {"k0": soft, "k1": soft}


def _table(s: Scale, given: Values) -> Values:
    """Straight lines, with the points where they were given and at other spreads."""
    points = {name: d for name, d in given.items() if name.startswith("displacements")}
    ends, warps = (-min(points.values()), max(points.values())), np.array([1, 0.4, 0.7, 1.5, 2.2, 3.3, 5])
    shapes = {name: d * (abs(d) / ends[d > 0] if d else 1) ** (warps - 1) for name, d in points.items()}
    return shapes | {name.replace("displacements", "forces"): d * s.force / s.d for name, d in shapes.items()}


def _table_ends(block: PiecewiseLinear) -> tuple[str, ...]:
    """The outer points could slide along their segments."""
    return f"displacements[{len(block.displacements) - 1}]", *["displacements[0]"] * (not block.mirrored)


def _far(k: float, s: Scale) -> Values:
    return {"k": k, "fy": 1e3 * abs(k) * s.d, "hardening": 0.0}


_SHARPNESS = {"n": (0.2, 20.0)}
RECIPES: dict[type, Recipe] = {
    Bilinear: Recipe(_yielding, elastic=_far, loops=_yielding_loop),
    YieldingBoucWen: Recipe(_yielding, _SHARPNESS, elastic=_far, loops=_yielding_loop),
    BoucWen: Recipe(
        _bouc_wen,
        _SHARPNESS,
        elastic=lambda k, s: {"eta": k, "k": 0.0, "beta": 0.0, "gamma": 0.0},
        settings=lambda s: [{"n": 2.0}],
        loops=_bouc_wen_loop,
    ),
    DegradingBoucWen: Recipe(_degrading, _SHARPNESS | {"pinching": (0, 0.999)}, virgin=("e",), elastic=_far),
    IMKBilinear: _deteriorating("sck"),
    IMKPeakOriented: _deteriorating("scak"),
    IMKPinching: _deteriorating("scak"),
    SelfCentering: Recipe(_flag, held=lambda block: ("bearing_ratio",) * (block.bearing is None), elastic=_far),
    Dahl: Recipe(
        lambda s, _: {"k": s.force / s.d / _yields(s), "friction": s.force},
        elastic=lambda k, s: {"k": k, "friction": 1e6 * abs(k) * s.d},
    ),
    LuGre: Recipe(_lugre),
    Maxwell: Recipe(lambda s, _: {"k": s.force / s.d / np.geomspace(0.02, 50, 16), "c": s.force / s.v}),
    Viscous: Recipe(_viscous, {"exponent": (0.05, 20.0)}, settings=lambda s: [{}, {"k": 1.0}]),
    Actuator: Recipe(
        lambda s, _: {"lag": s.time * np.geomspace(0.003, 10, 8), "limit": 0.7 * s.force},
        settings=lambda s: [{"lag": s.time}, {"lag": s.time, "limit": s.force}],
    ),
    Gap: Recipe(_gap, {"exponent": (0.2, 20.0)}, settings=lambda s: [{"side": side} for side in SIDES]),
    MRDamper: Recipe(_mr_damper, _SHARPNESS, lambda block: ("A", "x0"), settings=lambda s: [{"A": 100.0, "n": 2.0}]),
    PiecewiseLinear: Recipe(
        _table,
        {},
        _table_ends,
        settings=lambda s: [{"displacements": s.d * np.arange(1, 5) / 4, "forces": np.arange(1.0, 5)}],
    ),
}
