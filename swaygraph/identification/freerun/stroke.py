"""Any element under an imposed motion, through the general solver: joints, events and stiffness included."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element, Parallel
from swaygraph.blocks.elements.series import Series
from swaygraph.blocks.signal.timing import Source
from swaygraph.blocks.structure.ram import Polynomials, Ram
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.identification.freerun.motion import Motion, hermite
from swaygraph.laws.expression import evaluate
from swaygraph.signals.signal import Signal
from swaygraph.simulation.gradients.family import Evaluation, Family
from swaygraph.simulation.gradients.variables import Case, variable
from swaygraph.simulation.preload import loading_for
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.accuracy.refinement import controlled
from swaygraph.solvers.methods import Auto, Solver
from swaygraph.solvers.plan import Plan

_INSTANT = 1e-7  # of the time between samples
_NUDGE = 1e-7


def on_ram(block: Element, motion: Motion, name: str) -> Model:
    """The element between the ground and a ram that follows the motion."""
    model = Model().add("_ram", _ram(block, motion.path or motion))
    model.add(name, block, between=("ground", "_ram"))
    for i, port in enumerate(block.inputs):
        signal = motion.signal(port) or Signal(motion[port], motion.dt)
        model.add(f"_input{i}", Source(signal)).wire(f"_input{i}.y", f"{name}.{port}")
    return model


def _start(block: Element, motion: Motion, plan: Plan) -> np.ndarray:
    """The plan's start, with the joints where the first sample puts them."""
    name, start = block.label, plan.start.copy()
    joints = dict(_joints(name, block, "d", motion.d[0])) | dict(_joints(name, block, "v", motion.v[0]))
    for state in (state for group in plan.circuit.states for state in group.ids.tolist()):
        if (label := plan.circuit.label(state)) in joints:
            start[plan.layout.place[state]] = joints[label]
    return start


def stroke(block: Element, motion: Motion, solver: Solver) -> np.ndarray:
    """The force at the samples."""
    plan = Plan(on_ram(block, motion, block.label))
    loading = loading_for(plan, None, None, motion.dt * (len(motion.d) - 1), motion.dt)
    loading.start = _start(block, motion, plan)
    return Solution(loading, solver).values(plan.lowered.signal(f"{block.label}.force"))


def stroke_slopes(block: Element, motion: Motion, by: Sequence[str], rtol: float) -> np.ndarray:
    """The force, and then a row of its slopes `by` each of some parameters."""
    case, span = Case(on_ram(block, motion, block.label), {}, {}), (motion.dt * (len(motion.d) - 1), motion.dt)
    variables = {variable(f"{block.label}.{name}", case): np.array([i]) for i, name in enumerate(by)}
    family = Family(case, variables, [f"{block.label}.force"], *span, functools.partial(_start, block, motion))
    values = np.concatenate([each.start for each in variables])
    run, start = Evaluation(family, values, Auto(rtol)), _start(block, motion, family.plan)
    moves = np.zeros((len(start), len(by)))
    for i in np.flatnonzero(values).tolist() if (start != family.plan.start).any() else ():
        other = block.replace({by[i]: values[i] * (1 - _NUDGE)})
        moves[:, i] = (start - _start(other, motion, family.plan))[:, 0] / (_NUDGE * values[i])
    chosen = controlled(rtol, family.smooth, 1) if run.kept.multistep else run.kept
    return np.vstack([run.outputs[:, 0], family.push(run, chosen, np.eye(len(by)), moves)[:, 0].T])


def accelerates(block: Element) -> bool:
    """Whether the ram's acceleration matters. A spring in series shields an inerter from it."""
    if isinstance(block, Series | Parallel):
        return (isinstance(block, Parallel) or block.order > 0) and any(map(accelerates, block.elements))
    return any("a" in law.variables for law in (block.response[0], *block.law("rates")))


def _ram(block: Element, motion: Motion) -> Ram:
    """A ram that shows the block what a single element sees of the motion.

    Every polynomial has a piece beyond the last sample, so that no rounding of the time can fall off its end.
    """
    dt, d, v, instant = motion.dt, motion.d, motion.v, _INSTANT * motion.dt
    if motion.held:
        # Each jump is a steep ramp just before its sample: the difference of d's integral at two close times.
        levels = d - d[0]
        area = np.column_stack([np.append(0, np.cumsum(levels[:-1]) * dt), levels]) / (10 * instant)
        early, late = Polynomials(area, dt, -11 * instant), Polynomials(-area, dt, -instant)
        return Ram((early, late, Polynomials(np.full((1, 1), d[0]), dt * len(d))))
    cubics = np.vstack([motion.cubics, [d[-1], v[-1], 0, 0]])
    path = Polynomials(cubics if motion.curved else cubics[:, :2], dt)
    if accelerates(block):
        speeds = np.vstack([hermite(v, motion.a, dt), [v[-1], motion.a[-1], 0, 0]])
        return Ram(path, velocity=(Polynomials(speeds, dt),))
    if block.order == 0 or (motion.curved and v is motion.tangents):
        return Ram(path)
    # For an instant around each sample, v is the sample's. One staircase adds the excess and a later one removes it.
    slopes = path.derivative().pieces.coefficients
    excess = np.cumsum(v - slopes[:, 0])[:, None]
    terms = (slopes, -instant), (excess, -instant), (-excess, instant)
    return Ram(path, velocity=tuple(Polynomials(coefficients, dt, start) for coefficients, start in terms))


def _joints(name: str, block: Element, port: str, amount: float) -> Iterator[tuple[str, float]]:
    """Each part's share of the first d or v, by port. Only inerters share v, as they would an acceleration."""
    if not amount or not isinstance(block, Series | Parallel) or (port == "v" and block.order < 2):
        return
    shares = [amount] * len(block.elements)
    if isinstance(block, Series):
        shares = _shares(block.elements, "a" if port == "v" else "d", amount)
    for label, part, share in zip(block.parts, block.elements, shares):
        yield f"{name}.{label}.{port}", share
        yield from _joints(f"{name}.{label}", part, port, share)


def _shares(parts: Sequence[Element], name: str, amount: float) -> list[float]:
    """How parts in series divide an `amount` of d or a, so that they bear one force with their states at the start."""
    if len(parts) == 1 or not amount:
        return [amount] * len(parts)
    shares, left = [0.0] * len(parts), amount
    for i in sorted(range(len(parts)), key=lambda i: name not in parts[i].response[0].variables):  # gaps close first
        shares[i] = _slack(parts[i], name, left)
        left -= shares[i]
    if not left:
        return shares

    from scipy.optimize import brentq

    def imbalance(share: float) -> float:
        return _borne(parts[0], name, share) - _borne(parts[1], name, _shares(parts[1:], name, amount - share)[0])

    for beyond in (0, 1, 10, 1e3):  # beside a negative stiffness, a share may exceed the whole
        ends = -beyond * amount, (1 + beyond) * amount
        if np.sign(imbalance(ends[0])) * np.sign(imbalance(ends[1])) <= 0:
            first = brentq(imbalance, *ends, xtol=1e-15 * abs(amount), maxiter=500)
            return [first, *_shares(parts[1:], name, amount - first)]
    raise Error(f"No position of the joint beside {parts[0]!r:.80} balances it at the first sample. Start d at zero.")


def _slack(part: Element, name: str, amount: float) -> float:
    """How much of the amount a part takes up without force."""
    if not _borne(part, name, amount):
        return amount
    low, high = 1e-15 * amount, amount
    if _borne(part, name, low):
        return 0.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (low, middle) if _borne(part, name, middle) else (middle, high)
    return low


def _borne(part: Element, name: str, amount: float) -> float:
    """The force that an amount of d or a adds, at rest and with the states at their start."""
    if isinstance(part, Series):
        return _borne(part.elements[0], name, _shares(part.elements, name, amount)[0])
    if isinstance(part, Parallel):
        return sum(_borne(each, name, amount) for each in part.elements)
    force, parameters = part.response
    values: dict[str, Any] = parameters | dict.fromkeys(part.variables, 0.0) | {name: np.array([0.0, amount])}
    for method in ("start", "settle"):
        values |= {state: evaluate(law, values) for state, law in zip(part.states, part.law(method))}
    return float(np.diff(np.zeros(2) + evaluate(force, values))[0])
