"""A learned element with memory."""

import functools
import re
from typing import Annotated, Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.boucwen import wen
from swaygraph.blocks.parameters import Array, Positive
from swaygraph.errors import Error, count, number, strict
from swaygraph.laws.expression import variable
from swaygraph.laws.functions import exp, maximum, minimum, sign, sqrt, tanh

SHAPES = ("reach", "unloading", "sharpness", "relaxation", "lags")
WEIGHTS = ("pinching", "hidden_weights", "hidden_biases", "gain_weights", "gain_biases")
_KNOTS = (-0.7, -0.35, 0.0, 0.35, 0.7)
_KNEE = 0.04  # a gain is (y + sqrt(y^2 + this)) / 2, a smooth max(0, y)


def _names(value: Any, name: str) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not all(
        isinstance(n, str) and re.fullmatch(r"[^.\[]+", n) for n in value
    ):
        raise Error(f"{name} must be a list of names such as 'voltage', without a dot or a bracket, not {value!r:.60}.")
    return tuple(value)


class MemoryNetwork(Element):
    """A bank of passive elements whose strengths a network sets. With x = d / d_scale and y = v / v_scale:

        force = force_scale (g_x x + g_y y + sum g_z (1 + reach) z + sum g_w 3 tanh(w / 3))
        reach z' = h (x' - (unloading |x'| sgn(z) + (1 - unloading) x') |z|^sharpness)   Bouc-Wen loops, |z| <= 1
        w' = x' - w / relaxation                                                         Maxwell elements
        u' = (input / input_scale - u) / lag                                             two lags on each input

    Each loop's h is a positive function of z sgn(x'), which `pinching` shapes. The gains g come from one tanh layer
    that sees all the terms, the lags and, with `damage`, the extremes of x so far. They are bounded and not negative,
    and g_x sees x alone of the terms. So there is no force at rest, and a large vibration dies down.

    A `symmetric` block adds each hidden unit's value for the mirrored motion, and so
    is alike in tension and compression. A `residual`, which corrects another element, has gains of either sign and a
    bounded force. Without `v_scale` the force does not depend on rate.
    """

    force_scale: Positive
    d_scale: Positive
    v_scale: Positive | None
    reach: Array
    unloading: Array
    sharpness: Array
    pinching: Array
    relaxation: Array
    hidden_weights: Array
    hidden_biases: Array
    gain_weights: Array
    gain_biases: Array
    input_names: Annotated[tuple[str, ...], _names] = ()
    input_scales: Array = ()
    lags: Array = ()
    damage: bool = False
    symmetric: bool = False
    residual: bool = False
    trained_range: Array | None = None

    label = "memory"

    @staticmethod
    @strict
    def untrained(
        force: float,
        d: float,
        v: float | None = None,
        loops: int = 3,
        hidden: int = 6,
        relaxations: int = 1,
        inputs: dict[str, float] | None = None,
        damage: bool = False,
        symmetric: bool = False,
        residual: bool = False,
        seed: int | None = 0,
    ) -> "MemoryNetwork":
        """A start for training, given the amplitudes of the force, d, v and any `inputs`.

        It is close to a spring of stiffness force / d or, as a `residual`, gives no force.
        """
        where, inputs = "MemoryNetwork.untrained", inputs or {}
        loops, hidden = count(loops, f"{where}: loops", least=0), count(hidden, f"{where}: hidden")
        relaxations = 0 if v is None else count(relaxations, f"{where}: relaxations", least=0)
        if max(loops, hidden, relaxations) > 32:
            raise Error(f"{where}: loops, hidden and relaxations may each be 32 at most.")
        time = 1.0 if v is None else number(d, f"{where}: d", above=0) / number(v, f"{where}: v", above=0)
        rng = np.random.default_rng(None if seed is None else count(seed, f"{where}: seed", least=0))
        terms = 1 + (v is not None) + loops + relaxations
        features = terms + 2 * len(inputs) + 2 * bool(damage)
        return MemoryNetwork(
            force,
            d,
            v,
            reach=_spread(0.015, 1.5, loops, rng),
            unloading=np.full(loops, 0.7),
            sharpness=np.full(loops, 1.5),
            pinching=np.zeros((loops, len(_KNOTS))),
            relaxation=time * _spread(0.1, 5, relaxations, rng),
            hidden_weights=rng.normal(0, features**-0.5, (hidden, features)),
            hidden_biases=rng.normal(0, 0.5, hidden),
            gain_weights=np.zeros((terms, hidden)),
            gain_biases=np.zeros(terms) if residual else np.append(0.8, np.full(terms - 1, -0.1)),
            input_names=tuple(inputs),
            input_scales=list(inputs.values()),
            lags=np.tile([0.05 * time, 0.3 * time], len(inputs)),
            damage=damage,
            symmetric=symmetric,
            residual=residual,
        )

    def check(self) -> None:
        loops, hidden, inputs = self.reach.size, self.hidden_biases.size, len(self.input_names)
        terms = 1 + (self.v_scale is not None) + loops + self.relaxation.size
        shapes = {
            **dict.fromkeys(("reach", "unloading", "sharpness"), (loops,)),
            "pinching": (loops, len(_KNOTS)),
            "relaxation": (self.relaxation.size,),
            "lags": (2 * inputs,),
            "input_scales": (inputs,),
            "hidden_weights": (hidden, terms + 2 * inputs + 2 * bool(self.damage)),
            "hidden_biases": (hidden,),
            "gain_weights": (terms, hidden),
            "gain_biases": (terms,),
            "trained_range": (2, 2),
        }
        for name, shape in shapes.items():
            if (value := getattr(self, name)) is not None and value.shape != shape:
                raise Error(
                    f"MemoryNetwork: {name} has the shape {value.shape}, and the other arrays need {shape}.",
                    parameter=name,
                )
            if name in (*SHAPES, "input_scales") and (value <= 0).any():
                raise Error(
                    f"MemoryNetwork: {name} holds {value.min():g}; its entries must be positive.", parameter=name
                )

    def __repr__(self) -> str:
        notes = [f"{len(self.reach)} loops", f"{len(self.hidden_biases)} hidden units", *self.input_names]
        notes += [name for name in ("damage", "symmetric", "residual") if getattr(self, name)]
        return f"MemoryNetwork({', '.join(notes)})"

    def parameters(self) -> dict[str, float]:
        return dict(self._parameters)

    @functools.cached_property
    def _parameters(self) -> dict[str, float]:
        return {name: value for name, value in super().parameters().items() if not name.startswith("trained_range")}

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.input_names

    @functools.cached_property
    def states(self) -> tuple[str, ...]:  # type: ignore[override]
        sizes = {"z": len(self.reach), "w": len(self.relaxation), "u": len(self.lags), "extreme": 2 * self.damage}
        return tuple(f"{name}[{i}]" for name, size in sizes.items() for i in range(size))

    def _states(self) -> list[list[Any]]:
        """The laws name their own variables, since how many there are differs from block to block."""
        return [[variable(s) for s in self.states if s.startswith(f"{name}[")] for name in ("z", "w", "u", "extreme")]

    def _extremes(self, x: Any, before: list[Any]) -> list[Any]:
        return [pick(extreme, x) for pick, extreme in zip((minimum, maximum), before)]

    def force(self) -> Any:
        (z, w, u, extremes), x = self._states(), variable("d") * (1 / self.d_scale)
        direct = [x] if self.v_scale is None else [x, variable("v") * (1 / self.v_scale)]
        loops = [(1 + reach) * each for reach, each in zip(self.reach, z)]
        terms, extremes = np.array([*direct, *w, *loops]), self._extremes(x, extremes)
        first, last = np.array(self.hidden_weights), np.array(self.gain_weights)
        if not self.residual:  # the spring's gain sees no other term, or it could feed a vibration
            elastic = max(2, len(first) // 3)  # it takes two units to harden on both sides
            first[:elastic, 1 : len(terms)] = last[0, elastic:] = 0
        moved, hidden = first[:, : len(terms)] @ terms, np.zeros(len(first), object)
        for total, seen in [(moved, extremes), (-moved, [-e for e in reversed(extremes)])][: 1 + self.symmetric]:
            total = total + self.hidden_biases + first[:, len(terms) :] @ np.array([*u, *seen], object)
            hidden = hidden + np.array([tanh(each) for each in total])
        gains, limited = last @ hidden + self.gain_biases, [3 * tanh(each / 3) for each in (*direct, *w)]
        if self.residual:
            return self.force_scale * (gains @ np.array([*limited, *loops]))
        gains = np.array([(y + sqrt(y * y + _KNEE)) / 2 for y in gains])
        return self.force_scale * (gains @ np.array([*direct, *limited[len(direct) :], *loops]))

    def rates(self) -> list[Any]:
        speed: Any = variable("v") * (1 / self.d_scale)
        z, w, u, extremes = self._states()
        loops = zip(z, self.reach, self.unloading, self.sharpness, self.pinching)
        given = [variable(name) * (1 / scale) for name, scale in zip(self.inputs, self.input_scales) for _ in range(2)]
        return [
            *(
                wen(speed, r, 1, turn, 1 - turn, n) * _stiffening(r * sign(speed), p) * (1 / reach)
                for r, reach, turn, n, p in loops
            ),
            *(speed - each * (1 / time) for each, time in zip(w, self.relaxation)),
            *((target - each) * (1 / lag) for each, target, lag in zip(u, given, self.lags)),
            *(0 for _ in extremes),
        ]

    def settle(self) -> list[Any]:
        z, w, u, extremes = self._states()
        return [*z, *w, *u, *self._extremes(variable("d") * (1 / self.d_scale), extremes)]


def _stiffening(s: Any, heights: Any) -> Any:
    """h(s) = exp(a sum of smooth bumps), by which a loop is stiffer or softer along its branches."""
    return exp(sum(height * maximum(0, 1 - 4 * (s - knot) ** 2) ** 2 for height, knot in zip(heights, _KNOTS)))


def _spread(low: float, high: float, size: int, rng: np.random.Generator) -> np.ndarray:
    """One value near the middle of each of `size` equal parts of a logarithmic range."""
    return low * (high / low) ** ((np.arange(size) + rng.uniform(0.3, 0.7, size)) / max(1, size))
