"""Blocks that an earlier version stored, as what stands for them today."""

from typing import Any

import numpy as np

from swaygraph.blocks.elements.boucwen import wen
from swaygraph.blocks.learned.graph import Elementwise, Graph
from swaygraph.blocks.learned.network import Network
from swaygraph.blocks.parameters import array
from swaygraph.laws.calculus import substitute
from swaygraph.laws.expression import Expr, expression, parameter, variable, walk
from swaygraph.laws.functions import exp, maximum, minimum, sign, sqrt, tanh

_KNOTS = (-0.7, -0.35, 0.0, 0.35, 0.7)


def is_gain_network(kind: str, table: dict[str, Any]) -> bool:
    """Whether this is the `MemoryNetwork` of version 0.1.0, whose network scaled each part's force."""
    return kind == "MemoryNetwork" and "gain_biases" in table


def gain_network(
    force_scale: float,
    d_scale: float,
    v_scale: float | None,
    input_names: Any = (),
    input_scales: Any = (),
    lags: Any = (),
    damage: bool = False,
    symmetric: bool = False,
    residual: bool = False,
    trained_range: Any = None,
    **arrays: Any,
) -> Network:
    """The same law as a `Network`, with the same ports and the same name as a part of a sum."""
    own = {name: array(values, name) for name, values in arrays.items()}
    sizes = {"z": len(own["reach"]), "w": len(own["relaxation"]), "u": len(lags), "extreme": 2 * damage}
    names = [f"{kind}[{i}]" for kind, size in sizes.items() for i in range(size)]
    arguments = [variable(f"x{i}") for i in range(2 + len(input_names) + len(names))]
    (d, v), inputs, z, w, u, before = np.split(
        np.array(arguments, object), np.cumsum([2, len(input_names), *sizes.values()])[:-1]
    )
    x, speed = d * (1 / d_scale), v * (1 / d_scale)
    direct, loops = [x] if v_scale is None else [x, v * (1 / v_scale)], (1 + own["reach"]) * z
    terms = np.array([*direct, *w, *loops])
    extremes = [pick(each, d) * (1 / d_scale) for pick, each in zip((minimum, maximum), before)]

    first, last = own["hidden_weights"].copy(), own["gain_weights"].copy()
    if not residual:  # the spring's gain saw no other term
        elastic = max(2, len(first) // 3)
        first[:elastic, 1 : len(terms)] = last[0, elastic:] = 0
    views = [[*terms, *u, *extremes], [*-terms, *u, *(-each for each in reversed(extremes))]][: 1 + symmetric]
    hidden = sum(np.array([tanh(y) for y in first @ np.array(view) + own["hidden_biases"]]) for view in views)
    gains, limited = last @ hidden + own["gain_biases"], [3 * tanh(each / 3) for each in (*direct, *w)]
    if not residual:
        gains, limited[: len(direct)] = np.array([(y + sqrt(y * y + 0.04)) / 2 for y in gains]), direct

    shapes = zip(z, *(own[name] for name in ("reach", "unloading", "sharpness", "pinching")), strict=True)
    given = np.repeat(inputs / array(input_scales, "input_scales"), 2)
    laws = [
        force_scale * (gains @ np.array([*limited, *loops])),
        *(wen(speed, r, 1, turn, 1 - turn, n) * _bumps(r * sign(speed), p) / reach for r, reach, turn, n, p in shapes),
        *(speed - each / time for each, time in zip(w, own["relaxation"])),
        *((target - each) / lag for each, target, lag in zip(u, given, lags, strict=True)),
        *(0 * d for _ in before),
    ]
    stages = [_stage(expression(law), len(arguments)) for law in laws]
    graph = Graph(len(arguments), stages, len(arguments) + np.arange(len(stages)))
    named = {"input_names": input_names, "state_names": names, "part_name": "memory"}
    return Network(states=len(names), graph=graph, extremes=damage, trained_range=trained_range, **named)


def _bumps(s: Any, heights: np.ndarray) -> Any:
    return exp(sum(h * maximum(0, 1 - 4 * (s - knot) ** 2) ** 2 for h, knot in zip(heights, _KNOTS, strict=True)))


def _stage(law: Expr, wires: int) -> Elementwise:
    """Whole numbers stay in the law. The others become the stage's constants, as a module's weights are."""
    weights = [item for item in walk(law) if item.op == "constant" and item.value % 1]
    law = substitute(law, {item: parameter(f"p{i}") for i, item in enumerate(weights)})
    return Elementwise(law, np.arange(wires)[:, None], np.array([item.value for item in weights] or [0.0])[:, None])
