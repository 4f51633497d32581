"""The stiffness on which a storey's damping is based, read from the expressions of its laws.

It is the force that stays after a small, slow push from rest, over that push. So a dashpot adds nothing, and neither
does a spring behind one. Friction with elastic pre-sliding has the same equations as a yielding frame, so its class
names the states that carry it, in `friction_states`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element, Parallel
from swaygraph.errors import Error, unknown
from swaygraph.laws.calculus import derivative
from swaygraph.laws.expression import Expr, evaluate

_PUSHES = np.array([1e-100, 1e-50, 1e-20, 1e-6, 1.0])[:, None, None] * np.array([1, -1])[:, None]
"""Values have the axes (size of the push, tension or compression, element)."""
Values = dict[str, Any]


def frame_stiffness(elements: Sequence[Element]) -> np.ndarray:
    """For each element; not finite where there is none. It is the mean of the whole element's two sides."""
    with np.errstate(all="ignore"):
        return _stiffnesses(elements).reshape(-1, 2).mean(axis=1)


def sudden_stiffness(elements: Sequence[Element]) -> np.ndarray:
    """(side, element), for single elements of one kind, before anything slips or relaxes.

    It is NaN for one that may carry a force at rest, and so move the joints of a `Series` away from zero.
    """
    with np.errstate(all="ignore"):
        return _from_laws(elements, sudden=True)


def _stiffnesses(elements: Sequence[Any]) -> np.ndarray:
    """(element, side)."""
    kinds: dict[Any, list[Any]] = {}
    found: dict[int, np.ndarray] = {}
    for each in {id(each): each for each in elements}.values():
        kinds.setdefault((type(each), *each.parts) if each.parts else each.kind, []).append(each)
    for alike in kinds.values():
        if labels := alike[0].parts:
            parts = np.array([_stiffnesses([each.parts[label] for each in alike]) for label in labels])
            values = parts.sum(axis=0) if isinstance(alike[0], Parallel) else 1 / (1 / parts).sum(axis=0)
        else:
            values = _from_laws(alike).T
        found.update(zip(map(id, alike), values))
    return np.array([found[id(each)] for each in elements])


class _NearRest:
    """NumPy, except that every push takes the branches that the smallest one takes."""

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def sign(self, x: Any) -> Any:
        return np.sign(x[:1] if np.ndim(x) == 3 else x)

    def where(self, condition: Any, a: Any, b: Any) -> Any:
        return np.where(self.sign(1.0 * condition), a, b)

    def absolute(self, x: Any) -> Any:
        return self.where(x < 0, -x, x)

    def minimum(self, a: Any, b: Any) -> Any:
        return self.where(a < b, a, b)

    def maximum(self, a: Any, b: Any) -> Any:
        return self.where(a > b, a, b)


def _slopes(laws: Sequence[Expr], names: Sequence[str], values: Values) -> np.ndarray:
    """(push, side, element, law, name)."""
    slopes = np.zeros((*values["d"].shape, len(laws), len(names)))
    for i, j in np.ndindex(len(laws), len(names)):
        if names[j] in laws[i].variables:
            slopes[..., i, j] = evaluate(derivative(laws[i], names[j]), values, _NearRest())
    return slopes


def _limit(slopes: np.ndarray) -> np.ndarray:
    """As the push tends to zero. A slope that still falls or grows between the two smallest is a power of it."""
    near, far = np.abs(slopes[:2])
    return np.where(near < 0.999999 * far, 0, np.where(near > 1.000001 * far, np.inf, slopes[0]))


def _from_laws(elements: Sequence[Element], sudden: bool = False) -> np.ndarray:
    """(side, element), for elements of one kind."""
    first, zero = elements[0], np.zeros((*_PUSHES.shape[:2], len(elements)))
    states, friction = first.states, () if sudden else getattr(first, "friction_states", ())
    for name in set(friction) - set(states):
        raise unknown("state", name, states, f"{type(first).__name__}.friction_states")
    try:
        force = first.law("force")
    except Error:
        if type(first).lower is Element.lower:
            raise
        force = ()  # an element that lowers itself need not have a law
    if len(force) != 1 or len(rates := first.law("rates")) != len(states):
        return zero[0] + np.nan
    tables = [each.parameters() for each in elements]
    rest = {name: np.array([table[name] for table in tables]) for name in tables[0]}
    rest |= dict.fromkeys(first.variables, zero)
    rest |= {name: zero + evaluate(law, rest) for name, law in zip(states, first.law("start"))}

    pushed = rest | {"d": zero + _PUSHES, "v": zero + _PUSHES}
    by_push = zip(states, np.moveaxis(_limit(_slopes(rates, ["v"], pushed))[..., 0], -1, 0))
    half = {name: np.nan_to_num(rate, posinf=1) * _PUSHES / 2 for name, rate in by_push if name not in friction}
    half["d"] = _PUSHES / 2
    # The states settle halfway. A reversal point that is set there then lies behind the place where the slope is read.
    pushed |= {name: rest[name] + change for name, change in half.items()}
    pushed |= {name: evaluate(law, pushed, _NearRest()) + zero for name, law in zip(states, first.law("settle"))}
    pushed |= {name: pushed[name] + change for name, change in half.items()}
    held = pushed | {"v": zero}

    free = [name for name in states if name not in friction]
    rates = tuple(rate for name, rate in zip(states, rates) if name in free)
    output = _limit(_slopes(force, ["d", *free], held))[..., 0, :]
    if sudden:
        carried = (output[..., 1:] * _limit(_slopes(rates, ["v"], pushed))[..., 0]).sum(axis=-1)
        loaded = (evaluate(force[0], rest) + zero)[0] != 0
        return np.where(loaded | bool(force[0].variables & set(first.inputs)), np.nan, output[..., 0] + carried)
    if not output[..., 1:].any():
        return output[..., 0]
    flow = _limit(_slopes(rates, ["d", *free], held))
    for i, name in enumerate(free):
        # A power-law dashpot relaxes although its slope at rest is zero or infinite. Only the row's direction matters.
        rows = _slopes(rates[i : i + 1], ["d", *free], rest | {name: rest[name] + _PUSHES})[..., 0, :]
        usable = (np.abs(rows[..., 1 + i]) > 1e-290) & np.isfinite(rows).all(axis=-1)
        row = np.take_along_axis(rows, usable.argmax(axis=0)[None, ..., None], axis=0)[0]
        curved = usable.any(axis=0) & np.isin(flow[..., i, 1 + i], (0, np.inf))
        flow[curved, i] = (row / np.abs(row[..., 1 + i, None]))[curved]
    return _relaxed(output, flow, _limit(_slopes(rates, ["v"], pushed)))


def _relaxed(output: np.ndarray, flow: np.ndarray, by_speed: np.ndarray) -> np.ndarray:
    """The stiffness of force = output @ [d, s], with s' = flow @ [d, s] + by_speed v, under a very slow sine."""
    sound = np.isfinite(flow).all(axis=(-1, -2))
    flow = np.where(sound[..., None, None], flow, 0)
    state = flow[..., 1:]
    poles = np.abs(np.linalg.eigvals(state))
    poles[poles < 1e-12 * poles.max(axis=-1, keepdims=True)] = 0
    decays = np.concatenate([poles, np.abs(state.diagonal(0, -1, -2))], axis=-1)
    slowest = np.nan_to_num(np.where(decays > 0, decays, np.inf).min(axis=-1), posinf=1)
    s = 1e-7j * slowest[..., None, None]
    moved = np.linalg.solve(s * np.eye(state.shape[-1]) - state, flow[..., :1] + s * by_speed)[..., 0].real
    moved = np.where(flow.any(axis=-1), moved, by_speed[..., 0])  # a hysteretic state follows d exactly
    stiffness = output[..., 0] + (output[..., 1:] * moved).sum(axis=-1)
    sizes = np.abs(output[..., 0]) + np.abs(output[..., 1:] * by_speed[..., 0]).sum(axis=-1)
    return np.where(sound, np.where(np.abs(stiffness) < 1e-12 * sizes, 0, stiffness), np.nan)
