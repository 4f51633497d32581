"""A learned element with memory that cannot create energy."""

import functools
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.springs import RoundedSpring
from swaygraph.blocks.parameters import Array, InputNames, Positive
from swaygraph.errors import Error, count, number, strict
from swaygraph.laws.expression import variable
from swaygraph.laws.functions import copysign, exp, log, maximum, minimum, sign, tanh

SPRINGS = ("inner", "outer", "corner", "rounding")
DAMAGE = ("stretch", "weakening", "damage_powers")
SHAPES = (*SPRINGS, *DAMAGE, "reach", "unloading", "sharpness", "damping", "maxwell", "relaxation", "lags")
"""The arrays whose entries are positive."""
WEIGHTS = (
    "skew",
    "direct_weights",
    "hidden_weights",
    "hidden_biases",
    "gain_weights",
    "creep_weights",
    "lever_weights",
)
"""The arrays whose entries are free."""
_ELASTIC = 2  # springs without a slider
_WIDEST = 3.0  # the logarithm of the largest gain
_STEEP = 30.0  # a weight that may give the laws a narrow bump


class Interior(NamedTuple):
    """The block's states by kind, and what its laws share."""

    x: Any
    z: list[Any]
    w: list[Any]
    u: list[Any]
    extremes: list[Any]
    work: list[Any]
    damage: list[Any]
    """The largest |x| so far and the work, if the block has `damage`."""
    strains: list[Any]
    """For each spring: its deformation over its stretch."""
    stretches: list[Any]
    weakenings: list[Any]
    levers: list[Any]
    """For each spring: how far it is moved as x moves by 1. Its force acts back through the same factor."""


class MemoryNetwork(Element):
    """Springs, sliders and dashpots side by side, where a network sets how readily the sliders and dashpots give way.

    With x = d / d_scale and y = v / v_scale, and with gains g and levers m that are all positive:

        force = force_scale (sum s(x / r) / q + sum m s(z / r) / q + sum maxwell w + damping g y)
        reach z' = m (x' - slip)                    loops
        slip = |x'| sgn(z) (g |z / r|)^sharpness    times `unloading` while x' opposes z
        w' = x' - g w / relaxation                  Maxwell elements
        u' = (input / input_scale - u) / lag        two lags in a row for each input, which set the levers

    Each s is a `RoundedSpring`. With `damage`, its stretch r and weakening q rise from 1 with the largest |x| so far
    and with the work that the loops have dissipated. The network sees the motion and the states, and never touches the
    springs. So whatever its weights are, the work done on the block is at least the `energy` in its springs.

    A `symmetric` block is alike in tension and compression. Without `v_scale` the force does not depend on rate.
    `trained_range` has the least and the greatest d, v and value of each input.
    """

    force_scale: Positive
    d_scale: Positive
    v_scale: Positive | None
    work_scale: Positive
    inner: Array
    outer: Array
    corner: Array
    rounding: Array
    skew: Array
    stretch: Array
    weakening: Array
    damage_powers: Array
    reach: Array
    unloading: Array
    sharpness: Array
    damping: Array
    maxwell: Array
    relaxation: Array
    direct_weights: Array
    hidden_weights: Array
    hidden_biases: Array
    gain_weights: Array
    creep_weights: Array
    lever_weights: Array
    input_names: InputNames = ()
    input_scales: Array = ()
    lags: Array = ()
    damage: bool = False
    symmetric: bool = False
    trained_range: Array | None = None

    label = "memory"

    @staticmethod
    @strict
    def untrained(
        force: float,
        d: float,
        v: float | None = None,
        loops: int = 3,
        hidden: int = 4,
        relaxations: int = 1,
        inputs: dict[str, float] | None = None,
        damage: bool = False,
        symmetric: bool = False,
        residual: bool = False,
        seed: int | None = 0,
    ) -> "MemoryNetwork":
        """A start for training, given the amplitudes of the force, d, v and any `inputs`.

        It is close to a spring of stiffness force / d or, as a `residual` beside another element, gives little force.
        """
        where, inputs = "MemoryNetwork.untrained", inputs or {}
        loops, hidden = count(loops, f"{where}: loops", least=0), count(hidden, f"{where}: hidden", least=0)
        relaxations = 0 if v is None else count(relaxations, f"{where}: relaxations", least=0)
        if max(loops, hidden, relaxations) > 32:
            raise Error(f"{where}: loops, hidden and relaxations may each be 32 at most.")
        force, d = number(force, f"{where}: force", above=0), number(d, f"{where}: d", above=0)
        time = 1.0 if v is None else d / number(v, f"{where}: v", above=0)
        rng = np.random.default_rng(None if seed is None else count(seed, f"{where}: seed", least=0))
        shapes = _shapes(loops, hidden, relaxations, len(inputs), v is not None, damage, symmetric)
        stiffness = np.repeat([0.8 / _ELASTIC, 0.06], [_ELASTIC, loops])
        starts: dict[str, Any] = {
            "inner": (0.1 if residual else 1) * stiffness,
            "outer": (0.1 if residual else 1) * stiffness,
            "corner": np.append(spread(0.1, 1.5, _ELASTIC), np.full(loops, 0.4)),
            "rounding": 0.5,
            "stretch": 0.2,
            "weakening": 0.1,
            "damage_powers": 1.0,
            "reach": spread(0.015, 1.5, loops),
            "unloading": 0.4,
            "sharpness": 1.5,
            "damping": 0.05,
            "maxwell": 0.05,
            "relaxation": time * spread(0.03, 3, relaxations),
            "hidden_weights": rng.normal(0, 0.5, shapes["hidden_weights"]),
            "hidden_biases": rng.normal(0, 0.5, hidden),
            "input_scales": list(inputs.values()),
            "lags": np.tile([0.1 * time, 0.2 * time], len(inputs)),
        }
        arrays: dict[str, Any] = {name: np.broadcast_to(starts.get(name, 0.0), shape) for name, shape in shapes.items()}
        flags: dict[str, Any] = {"input_names": tuple(inputs), "damage": damage, "symmetric": symmetric}
        return MemoryNetwork(force, d, v, work_scale=10 * force * d, **arrays, **flags)

    def check(self) -> None:
        sizes = self.reach.size, self.hidden_biases.size, self.relaxation.size, len(self.input_names)
        shapes = _shapes(*sizes, self.v_scale is not None, self.damage, self.symmetric)
        shapes["trained_range"] = 2 + len(self.input_names), 2
        for name, shape in shapes.items():
            if (value := getattr(self, name)) is not None and value.size == 0 and 0 in shape:
                vars(self)[name] = value.reshape(shape)  # a file does not keep the shape of an empty array
            elif value is not None and value.shape != shape:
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
        notes += ["rate-dependent"] * (self.v_scale is not None)
        notes += [name for name in ("damage", "symmetric") if getattr(self, name)]
        return f"MemoryNetwork({', '.join(notes)})"

    def parameters(self) -> dict[str, float]:
        return dict(self._parameters)

    @functools.cached_property
    def _parameters(self) -> dict[str, float]:
        return {name: value for name, value in super().parameters().items() if not name.startswith("trained_range")}

    @property
    def _gentle(self) -> bool:
        """The network sees values of about 1, so only huge weights could make it steep."""
        return type(self) is MemoryNetwork and all(np.all(abs(getattr(self, name)) < _STEEP) for name in WEIGHTS)

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.input_names

    @functools.cached_property
    def states(self) -> tuple[str, ...]:  # type: ignore[override]
        sizes = {"z": len(self.reach), "w": len(self.relaxation), "u": len(self.lags)}
        sizes |= {"extreme": 2 * self.damage, "work": int(self.damage)}
        return tuple(f"{name}[{i}]" for name, size in sizes.items() for i in range(size))

    def _inside(self) -> Interior:
        """The laws name their own variables, since how many there are differs from block to block."""
        kinds = ("z", "w", "u", "extreme", "work")
        z, w, u, before, work = ([variable(s) for s in self.states if s.startswith(f"{kind}[")] for kind in kinds)
        x = variable("d") * (1 / self.d_scale)
        extremes = [pick(extreme, x) for pick, extreme in zip((minimum, maximum), before)]
        measures = [maximum(abs(extremes[0]), abs(extremes[1])), abs(work[0])] if self.damage else []
        harm = [(measure + 1e-3) ** power for measure, power in zip(measures, self.damage_powers)]
        stretches, weakenings = (
            [1 + sum(share * each for share, each in zip(row, harm)) for row in rows]
            for rows in (self.stretch, self.weakening)
        )
        strains = [e / stretch for e, stretch in zip([x] * _ELASTIC + z, stretches)]
        levers = [1.0] * _ELASTIC + [_gain(_dot(row, u)) if u else 1.0 for row in self.lever_weights]
        return Interior(x, z, w, u, extremes, work, measures, strains, stretches, weakenings, levers)

    def _springs(self) -> list[RoundedSpring]:
        springs = []
        for inner, outer, corner, rounding, skew in zip(self.inner, self.outer, self.corner, self.rounding, self.skew):
            a, b = (1.0, 1.0) if self.symmetric else map(exp, skew)
            springs.append(RoundedSpring(inner, (outer * a, outer / a), (corner * b, corner / b), rounding * corner))
        return springs

    def _forces(self, inside: Interior) -> list[Any]:
        parts = zip(self._springs(), inside.strains, inside.weakenings, inside.levers)
        return [lever * spring.force(e) / q for spring, e, q, lever in parts]

    def _conditions(self, inside: Interior) -> list[Any]:
        """What the network sees that is the same in both directions: the lagged inputs, and the speed."""
        if self.v_scale is None:
            return inside.u
        return [*inside.u, 0.4 * log(1 + abs(variable("v")) * (30 / self.v_scale)) - 0.8]

    def _gains(self, inside: Interior) -> list[Any]:
        """Of the loops and the dashpot.

        What has a sign is seen from the direction of motion, so the gains can differ between opening and closing. The
        damage bypasses the hidden layer, since a later motion usually goes further than the tests did.
        """
        signed = [1.5 * tanh(inside.x / 1.5), *map(tanh, inside.strains[_ELASTIC:]), *[1.0] * (not self.symmetric)]
        harm = []
        if self.damage:
            furthest, work = inside.damage
            signed, harm = [*signed, inside.x / (furthest + 0.1)], [2 * tanh(furthest) - 1, tanh(work)]
        seen = [*self._conditions(inside), *(sign(variable("v")) * each for each in signed)]
        hidden = [tanh(_dot(row, seen) + bias) for row, bias in zip(self.hidden_weights, self.hidden_biases)]
        rows = zip(self.direct_weights, self.gain_weights)
        return [_gain(_dot(direct, [*seen, *harm]) + _dot(last, hidden)) for direct, last in rows]

    def force(self) -> Any:
        inside = self._inside()
        total = sum(self._forces(inside)) + _dot(self.maxwell, inside.w)
        if self.v_scale is not None:
            total = total + self.damping[0] / self.v_scale * self._gains(inside)[-1] * variable("v")
        return self.force_scale * total

    def energy(self) -> Any:
        inside, lengths = self._inside(), [*[1.0] * _ELASTIC, *self.reach]
        parts = zip(self._springs(), inside.strains, lengths, inside.stretches, inside.weakenings)
        stored = sum(spring.energy(e) * length * r / q for spring, e, length, r, q in parts)
        return self.force_scale * self.d_scale * (stored + _dot(self.maxwell, [w * w / 2 for w in inside.w]))

    def rates(self) -> list[Any]:
        inside, speed = self._inside(), variable("v") * (1 / self.d_scale)
        slips = [
            ((1 + back) / 2 * copysign(speed, z) + (1 - back) / 2 * speed) * _yielding(gain * abs(e), n)
            for z, e, gain, back, n in zip(
                inside.z, inside.strains[_ELASTIC:], self._gains(inside), self.unloading, self.sharpness
            )
        ]
        creeps = [
            w * _gain(_dot(row, [log(1 + 100 * w * w) / 2, *self._conditions(inside)])) * (1 / time)
            for w, row, time in zip(inside.w, self.creep_weights, self.relaxation)
        ]
        inputs = zip(self.inputs, self.input_scales, inside.u[::2])
        given = [each for name, scale, lagged in inputs for each in (variable(name) * (1 / scale), lagged)]
        power = _dot(slips, self._forces(inside)[_ELASTIC:]) * (self.force_scale * self.d_scale / self.work_scale)
        return [
            *(m * (speed - slip) * (1 / reach) for m, slip, reach in zip(inside.levers[_ELASTIC:], slips, self.reach)),
            *(speed - creep for creep in creeps),
            *((target - u) * (1 / lag) for u, target, lag in zip(inside.u, given, self.lags)),
            *(0 for _ in inside.extremes),
            *(power for _ in inside.work),
        ]

    def settle(self) -> list[Any]:
        inside = self._inside()
        return [*inside.z, *inside.w, *inside.u, *inside.extremes, *inside.work]


def _shapes(
    loops: int, hidden: int, relaxations: int, inputs: int, timed: bool, damage: bool, symmetric: bool
) -> dict[str, tuple[int, ...]]:
    springs, gains, conditions = _ELASTIC + loops, loops + timed, 2 * inputs + timed
    seen = conditions + 1 + loops + (not symmetric) + bool(damage)
    return {
        **dict.fromkeys(SPRINGS, (springs,)),
        **dict.fromkeys(("skew", "stretch", "weakening"), (springs, 2)),
        "damage_powers": (2,),
        **dict.fromkeys(("reach", "unloading", "sharpness"), (loops,)),
        "damping": (int(timed),),
        **dict.fromkeys(("maxwell", "relaxation"), (relaxations,)),
        "direct_weights": (gains, seen + 2 * bool(damage)),
        "hidden_weights": (hidden, seen),
        "hidden_biases": (hidden,),
        "gain_weights": (gains, hidden),
        "creep_weights": (relaxations, 1 + conditions),
        "lever_weights": (loops, 2 * inputs),
        "input_scales": (inputs,),
        "lags": (2 * inputs,),
    }


def embedded(block: MemoryNetwork, blank: MemoryNetwork) -> MemoryNetwork:
    """The law of `block` in the form of an untrained `blank`, which may add rate, asymmetry or damage to its form."""
    rate, sides, damage = (
        [had] * offered
        for had, offered in zip(*((b.v_scale is not None, not b.symmetric, b.damage) for b in (block, blank)))
    )
    seen = [*[True] * len(block.lags), *rate, *[True] * (1 + len(block.reach)), *sides, *damage]
    columns = {"hidden_weights": seen, "direct_weights": seen + 2 * damage}
    arrays = {name: np.array(getattr(blank, name)) for name in (*SHAPES, *WEIGHTS)}
    for name in ("stretch", "weakening", "damping", "maxwell", "hidden_weights"):
        arrays[name] *= 1e-12
    for name, new in arrays.items():
        if (old := getattr(block, name)).size and (block.damage or name not in DAMAGE):
            places = [np.flatnonzero(columns[name])] if name in columns else map(np.arange, old.shape[1:])
            new[np.ix_(np.arange(len(old)), *places)] = old
    return blank.replace(**arrays)


def _dot(weights: Any, values: Any) -> Any:
    return sum(weight * value for weight, value in zip(weights, values))


def _gain(total: Any) -> Any:
    return exp(_WIDEST * tanh(total * (1 / _WIDEST)))


def _yielding(load: Any, sharpness: Any) -> Any:
    """load^sharpness, as in Bouc and Wen's law. Past 1 it goes on straight, so that a sudden gain is not too stiff."""
    return minimum(load, 1) ** sharpness + sharpness * maximum(load - 1, 0)


def spread(low: float, high: float, size: int) -> np.ndarray:
    """The middles of `size` equal parts of a logarithmic range."""
    return low * (high / low) ** ((np.arange(size) + 0.5) / max(1, size))
