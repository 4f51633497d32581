"""`train_memory`: a learned element with memory, alone or beside an analytic one."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.memory import MemoryNetwork, spread
from swaygraph.errors import Error, caution, count, strict
from swaygraph.identification.fitting import request
from swaygraph.identification.fitting.analytic import Data, fitted, is_inertial, summary
from swaygraph.identification.fitting.device import Device
from swaygraph.identification.fitting.inference import SIGNIFICANT, correlation, samples, variance, white
from swaygraph.identification.fitting.marquardt import Iterate, marquardt
from swaygraph.identification.fitting.memory_weights import memory_problem, strokes_of, with_constant_gains, with_range
from swaygraph.identification.fitting.progress import Progress
from swaygraph.identification.fitting.results import Fit, warn_if_useless
from swaygraph.identification.fitting.rivals import Rivals
from swaygraph.identification.fitting.sizes import scale_of
from swaygraph.identification.fitting.thinning import thinned
from swaygraph.identification.freerun.motion import Motion, motion_of
from swaygraph.identification.samples import shows_offset

_SEARCHED = 2000  # about how many samples the search uses
_STEPS = 200
_WORK = 400_000  # samples times steps, past which the default takes fewer steps
_HIDDEN = 4
_LEAST_STROKES = 16  # with fewer, hidden units leave the small cycles to chance
_WORTH = 0.3
_SHIFTS = (1.0, 2.5, 0.4, 6.0)  # of the loops' reach, from start to start

Form = dict[str, Any]
"""Keywords of `MemoryNetwork.untrained`, and the `shift` of the loops' reach."""


@strict
def train_memory(
    data: Data,
    base: Any = None,
    loops: int = 3,
    hidden: int | None = None,
    relaxations: int = 1,
    rate_dependent: bool | None = None,
    symmetric: bool | None = None,
    damage: bool | None = None,
    members: int = 2,
    steps: int | None = None,
    offset: bool = True,
    check_sign: bool = True,
    seed: int | None = 0,
    progress: bool | None = None,
) -> Fit:
    """Train a `MemoryNetwork` on one measurement or several, through the simulation of its states.

    With a `base`, which is anything that `fit` takes, the result is a grey box: that element plus a learned one.
    Unless told, the block is `rate_dependent`, not `symmetric`, or sees `damage` only where the data call for it.
    Each form, and `members` starts of the chosen one, get an eighth of the `steps`, without hidden units. The best
    then gets half of the steps and, unless the tests have only a few strokes, those units.
    """
    tests = request.measurements(data, "train_memory")
    members = count(members, "train_memory: members")
    steps = None if steps is None else count(steps, "train_memory: steps", least=4)
    seed = None if seed is None else count(seed, "train_memory: seed", least=0)
    motions, forces = [motion_of(test) for test in tests], [test.force for test in tests]
    if check_sign:
        parts = [] if base is None else request.blanks(request.requested(base), scale_of(motions, forces))
        request.require_passive(motions, forces, any(map(is_inertial, parts)), "train_memory")
    timed = not any(motion.quasi_static for motion in motions)
    if rate_dependent and not timed:
        raise Error("train_memory: a quasi-static test shows no dependence on rate. Give its dt.")
    names = list(dict.fromkeys(name for test in tests for name in test.inputs))
    scale, offsets = scale_of(motions, forces, names), shows_offset(tests) & bool(offset)
    hidden = _HIDDEN * (strokes_of(motions) >= _LEAST_STROKES) if hidden is None else hidden
    few = thinned(motions, forces, _SEARCHED)
    effort = sum(map(len, few[1])) * (1 + len(names))  # an input's lags and weights about double the cost of a sample
    steps = steps or int(np.clip(_WORK // effort, _STEPS // 3, _STEPS))
    work = max(scale.force * scale.d, *(np.trapezoid(force, motion.d) for motion, force in zip(motions, forces)))
    with Progress("train_memory", progress) as watch:
        known = None
        if base is not None:
            known = fitted(base, tests, offset=offsets.any(), initial_state=False, seed=seed, watch=watch)[0]
        size = scale.force if known is None else scale.force * min(1, max(10 * _unexplained(known), 1e-6))
        shape = {"loops": loops, "relaxations": relaxations, "inputs": dict(scale.inputs), "seed": seed}

        def untrained(form: Form, hidden: int) -> Element:
            options = {**shape, **form, "hidden": hidden}
            reach = spread(0.015, 1.5, loops) * options.pop("shift")
            blank = MemoryNetwork.untrained(size, scale.d, **options)
            stiffness = np.repeat([0.1, 0.25], [len(blank.inner) - loops, loops]) * (0.3 if known else 1)
            blank = blank.replace(reach=reach, inner=stiffness, outer=stiffness, work_scale=work)
            return blank if known is None else known.block + blank

        def begin(form: Form, shapes: Mapping[str, float]) -> tuple[Device, Iterate]:
            problem = memory_problem(untrained(form, 0), *few)
            return problem, _first_steps(problem, shapes, offsets, max(1, steps // 8), watch)

        untrained({"shift": 1.0}, hidden)  # a wrong size is refused at once
        form = {"v": scale.v if rate_dependent or (names and timed and rate_dependent is None) else None, "shift": 1.0}
        form |= {"symmetric": symmetric is not False, "damage": bool(damage)}
        changes: list[Form] = [{"v": scale.v}] * (timed and rate_dependent is None and not names)
        changes += [{"damage": True}] * (damage is None) + [{"symmetric": False}] * (symmetric is None)
        changes += [{"shift": _SHIFTS[i % len(_SHIFTS)] * 1.2 ** (i // len(_SHIFTS))} for i in range(1, members)]
        form, problem, point = _best_form(begin, form, changes, watch)
        blank = untrained(form, hidden).replace(problem.coordinates.named(point.x))  # shrinkage now pulls to these
        whole = memory_problem(blank, *few)
        point, active = _last_steps(whole, _carried(problem, point, whole), offsets, steps // 2, watch)
        if (total := sum(map(len, forces))) > sum(map(len, few[1])):
            problem, whole = whole, memory_problem(blank, motions, forces)
            last = min(steps // 8, _WORK // 2 // total)
            point = marquardt(whole, _carried(problem, point, whole).x, active, point.cost, last, watch, near=0)
    if point.cost == math.inf:
        raise Error("train_memory: the states could not be integrated along this motion. Check d and dt.")
    learned = whole.terms[-1]
    ranged = with_range(learned.block, lambda port: np.concatenate([motion[port] for motion in motions]))  # type: ignore[arg-type]
    whole.block = whole.block.replace({learned.prefix[:-1]: ranged}) if known else ranged
    result = summary(whole, point._replace(converged=True), active, tests)
    if check_sign:
        warn_if_useless(result.nrmse, "train_memory")
        _warn_if_thin(motions)
    # What the data did not call for may still be there, unless the caller has ruled it out.
    low, high = min(motion.d.min() for motion in motions), max(motion.d.max() for motion in motions)
    form |= {"v": scale.v if timed and rate_dependent is not False else None, "damage": damage is not False}
    form |= {"symmetric": form["symmetric"] and bool(symmetric or min(-low, high) > max(-low, high) / 2)}
    rivals = Rivals(result.block, result.offsets, untrained(form | {"shift": 1.0}, hidden), *few, seed, progress)
    return dataclasses.replace(result, _doubt=rivals)


def _best_form(
    begin: Callable[[Form, Mapping[str, float]], tuple[Device, Iterate]],
    form: Form,
    changes: list[Form],
    watch: Progress,
) -> tuple[Form, Device, Iterate]:
    """Try each change in turn, and keep it if it is worth its price. `begin` trains a form from some given shapes."""
    problem, point = begin(form, {})
    for i, change in enumerate(changes, start=2):
        watch.stage, richer = f"start {i}, ", "shift" not in change
        other, reached = begin(form | change, {})
        if richer and reached.cost < point.cost - _price(problem, point):
            # The richer form may only have found a better minimum, which the plainer one has too.
            again = begin(form, other.coordinates.named(reached.x))
            problem, point = min((problem, point), again, key=lambda trial: trial[1].cost)
        if reached.cost < point.cost - richer * _price(problem, point):
            form, problem, point = form | change, other, reached
    watch.stage = ""
    return form, problem, point


def _warn_if_thin(motions: Sequence[Motion]) -> None:
    """Say so where many laws fit the tests, and they differ on motions within the tests' range."""
    strokes, steps = [], []
    for motion in motions:
        crossings = np.flatnonzero(np.diff(motion.d > motion.d.mean())) + 1
        strokes += [np.abs(part - motion.d.mean()).max() for part in np.split(motion.d, crossings)[1:-1]]
        steps.append(motion.statistics[2] / motion.statistics[0])
    if min(steps) > 0.25:
        lack = "has hardly any samples between its reversals, so the shape of its loops is unknown. Sample faster"
    elif strokes and min(strokes) > 0.7 * max(strokes):
        lack = "has cycles of one amplitude only, so smaller ones are unknown. Add some, at other speeds too"
    else:
        return
    caution(f"train_memory: the test {lack}, or fit an element whose form you know.")


def _unexplained(result: Fit) -> float:
    """The part of the NRMSE that is not white noise."""
    misfit = np.concatenate([force - test.force for force, test in zip(result.fitted, result.data)])
    return result.nrmse * math.sqrt(max(misfit[1:] @ misfit[:-1] / (misfit @ misfit + 1e-300), 1 / len(misfit)))


def _price(problem: Device, point: Iterate) -> float:
    """What a richer form must save: a good share of the misfit that is not noise, and more than chance would."""
    if point.cost == math.inf:
        return 0.0
    return point.cost * max(_WORTH * correlation(problem, point), len(problem.coordinates) / 2 / samples(point))


def _carried(problem: Device, point: Iterate, other: Device) -> Iterate:
    """The same block and offsets in another problem, whose further weights keep their first values."""
    values = other.block.parameters() | problem.coordinates.named(point.x)
    own = point.x[problem.own].ravel() * problem.spread / other.spread
    return Iterate(np.append(other.coordinates.locate(values), own), point.cost, [])


def _first_steps(
    problem: Device, shapes: Mapping[str, float], offsets: np.ndarray, steps: int, watch: Progress
) -> Iterate:
    """With constant gains at first, so that the network starts from the best plain bank of elements and its offsets."""
    plain = problem.active(offsets, False)
    constant = with_constant_gains(problem, plain)
    given = {name: shapes[name] for name, kept in zip(problem.coordinates.names, constant) if kept and name in shapes}
    start = np.where(plain, problem.at(problem.block.replace(given)), 0)
    point = marquardt(problem, start, constant, 0.1, 4, watch)
    mirrored = vars(problem.terms[-1].block)["symmetric"]  # then the network cannot stand in for an offset
    return marquardt(
        problem, point.x, problem.active(offsets & mirrored, False), point.cost, steps, watch, stop=_stalled()
    )


def _stalled() -> Callable[[Iterate], bool]:
    """Ends a descent once three steps together have saved under 2%."""
    costs = [math.inf] * 3

    def stop(point: Iterate) -> bool:
        costs.append(point.cost)
        return costs[-1] > 0.98 * costs[-4]

    return stop


def _last_steps(
    problem: Device, start: Iterate, offsets: np.ndarray, steps: int, watch: Progress
) -> tuple[Iterate, np.ndarray]:
    """Offsets stay only if they are needed, since a network can trade them against an asymmetry of the device."""
    active, without = problem.active(offsets, False), problem.active(False, False)
    point = marquardt(problem, start.x, active, start.cost, steps // 4, watch)
    if offsets.any() and point.cost < math.inf and (largest := np.abs(point.x[problem.own[:, 0]]).max()) < 1:
        if not vars(problem.terms[-1].block)["symmetric"]:
            price = 0.5 * point.cost
        else:
            price = SIGNIFICANT * offsets.sum() * variance(problem, point) if white(problem, point) else point.cost / 10
        if largest < 0.3 * math.sqrt(point.cost) and not white(problem, point):  # it is lost in the misfit
            price = math.inf
        zeroed = marquardt(problem, np.where(without, start.x, 0), without, start.cost, steps // 4, watch)
        point, active = (zeroed, without) if zeroed.cost < point.cost + price else (point, active)
    return marquardt(problem, point.x, active, point.cost, steps - steps // 4, watch, near=0), active
