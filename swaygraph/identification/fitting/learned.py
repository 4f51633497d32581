"""`train_memory`: a learned element with memory, alone or as the residual of an analytic one."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.memory import SHAPES, WEIGHTS, MemoryNetwork
from swaygraph.errors import Error, count, strict
from swaygraph.identification.fitting import request
from swaygraph.identification.fitting.analytic import Data, fitted, summary
from swaygraph.identification.fitting.coordinates import Axis
from swaygraph.identification.fitting.device import Device
from swaygraph.identification.fitting.inference import SIGNIFICANT, correlation, samples, variance, white
from swaygraph.identification.fitting.marquardt import Point, Problem, marquardt
from swaygraph.identification.fitting.progress import Progress
from swaygraph.identification.fitting.results import Fit
from swaygraph.identification.fitting.sizes import Scale, scale_of
from swaygraph.identification.fitting.terms import Term
from swaygraph.identification.freerun.force import Specimen, terms_of
from swaygraph.identification.freerun.motion import Motion, motion_of
from swaygraph.identification.samples import shows_offset
from swaygraph.laws.expression import walk

SHRINKAGE = 3e-3
"""A weight of 1 must lower the mean square error by this share to be worth having."""
_COMPARED = 6000  # about how many samples the misfit is taken at; the states pass through all
_RANGES = {"reach": (2e-3, 30.0), "unloading": (0.02, 100.0), "sharpness": (1.0, 6.0)}
_WORTH = 0.3


def weight_axes(block: MemoryNetwork, spacing: float) -> tuple[list[Axis], list[float]]:
    """What training moves, and the shrinkage of each. No lag gets much shorter than the `spacing` of the samples."""
    axes, shrinkage = [], []
    used = {item.value for item in walk(*block.law("force"), *block.law("rates"))}
    for name, value in block.parameters().items():
        if name not in used:
            continue
        if (stem := name.partition("[")[0]) in SHAPES:
            axes.append(Axis(name, value, *_RANGES.get(stem, (min(value, spacing / 2), 1e3 * value)), "exp"))
            shrinkage.append(SHRINKAGE / 4)
        elif stem in WEIGHTS:
            axes.append(Axis(name, 1.0, kind="plain"))
            shrinkage.append(SHRINKAGE / 4 if stem.endswith("biases") else SHRINKAGE)
    return axes, shrinkage


def with_constant_gains(problem: Problem, active: np.ndarray) -> np.ndarray:
    """`active`, less the weights that make a gain vary."""
    names, kept = problem.coordinates.names, active.copy()
    kept[: len(names)] &= [not any(word in name for word in ("pinching[", "hidden_", "gain_weights")) for name in names]
    return kept


def with_range(block: MemoryNetwork, d: np.ndarray, v: np.ndarray) -> MemoryNetwork:
    """Marked as trained on these motions. A block that does not depend on rate is at home at any speed."""
    speeds = (-1e30, 1e30) if block.v_scale is None else (v.min(), v.max())
    return block.replace(trained_range=[(d.min(), d.max()), speeds])


class LearnedTerm(Term):
    def __init__(self, prefix: str, block: MemoryNetwork, spacing: float) -> None:
        self.prefix, self.block, self.specimen, self.values = prefix, block, Specimen(block), block.parameters()
        self.leaves, self.states = [], {name: 1.0 for name in block.states if name.startswith(("z", "u"))}
        self.axes, self.shrinkage = weight_axes(block, spacing)


@strict
def train_memory(
    data: Data,
    base: Any = None,
    loops: int = 3,
    hidden: int = 6,
    relaxations: int = 1,
    rate_dependent: bool | None = None,
    symmetric: bool | None = None,
    damage: bool | None = None,
    members: int = 2,
    steps: int = 120,
    offset: bool = True,
    check_sign: bool = True,
    seed: int | None = 0,
    progress: bool | None = None,
) -> Fit:
    """Train a `MemoryNetwork` on one measurement or several, through the simulation of its states.

    With a `base`, which is anything that `fit` takes, the result is a grey box: that element plus a learned residual.
    Unless told, the block is `rate_dependent`, not `symmetric`, or sees `damage` only where the data call for it.
    Each form, and `members` starts of the chosen one, get a quarter of the `steps`; the best gets the rest.
    """
    tests = request.measurements(data, "train_memory")
    members, steps = count(members, "train_memory: members"), count(steps, "train_memory: steps", least=4)
    rng = np.random.default_rng(None if seed is None else count(seed, "train_memory: seed", least=0))
    motions, forces = [motion_of(test) for test in tests], [test.force for test in tests]
    if check_sign:
        request.require_passive(motions, forces, False, "train_memory")
    timed = not any(motion.quasi_static for motion in motions)
    if rate_dependent and not timed:
        raise Error("train_memory: a quasi-static test shows no dependence on rate. Give its dt.")
    names = list(dict.fromkeys(name for test in tests for name in test.inputs))
    scale = scale_of(motions, forces, names)
    shown = shows_offset(tests)
    offsets = shown & bool(offset)
    with Progress("train_memory", progress) as watch:
        known = None if base is None else fitted(base, tests, offset=offsets.any(), seed=seed, watch=watch)[0]
        size = scale.force if known is None else scale.force * min(1, max(10 * _unexplained(known), 1e-6))
        shape = {"loops": loops, "hidden": hidden, "relaxations": relaxations, "inputs": dict(scale.inputs)}

        def begin(form: Mapping[str, Any]) -> tuple[Device, Point]:
            options = {**shape, **form, "residual": known is not None, "seed": rng.integers(2**31)}
            blank = MemoryNetwork.untrained(size, scale.d, **options)
            problem = _problem(known.block if known else None, blank, motions, forces, scale)
            return problem, _first_steps(problem, offsets, steps // 4, watch)

        form: dict[str, Any] = {
            "v": scale.v if rate_dependent or (names and timed and rate_dependent is None) else None
        }
        form |= {"symmetric": symmetric is not False, "damage": bool(damage)}
        richer: list[dict[str, Any]] = [{"v": scale.v}] * (timed and rate_dependent is None and not names)
        richer += [{"symmetric": False}] * (symmetric is None) + [{"damage": True}] * (damage is None)
        problem, point = begin(form)
        for i, change in enumerate(richer + [{}] * (members - 1), start=2):
            watch.stage = f"start {i}, "
            other, reached = begin(form | change)
            if reached.cost < point.cost - (_price(problem, point) if change else 0):
                form, problem, point = form | change, other, reached
        watch.stage = ""
        point, active = _last_steps(problem, point, offsets, shown, steps - steps // 4, watch)
    if point.cost == math.inf:
        raise Error("train_memory: the states could not be integrated along this motion. Check d and dt.")
    d, v = (np.concatenate([motion[name] for motion in motions]) for name in "dv")
    learned = problem.terms[-1]
    ranged = with_range(learned.block, d, v)  # type: ignore[arg-type]
    problem.block = problem.block.replace({learned.prefix[:-1]: ranged}) if known else ranged
    return summary(problem, point._replace(converged=True), active, tests)


def _unexplained(result: Fit) -> float:
    """The part of the NRMSE that is not white noise."""
    misfit = np.concatenate([force - test.force for force, test in zip(result.fitted, result.data)])
    return result.nrmse * math.sqrt(max(misfit[1:] @ misfit[:-1] / (misfit @ misfit + 1e-300), 1 / len(misfit)))


def _price(problem: Device, point: Point) -> float:
    """What a richer form must save: a good share of the misfit that is not noise, and more than chance would."""
    if point.cost == math.inf:
        return 0.0
    return point.cost * max(_WORTH * correlation(problem, point), len(problem.coordinates) / 2 / samples(point))


def _problem(
    base: Element | None, blank: MemoryNetwork, motions: Sequence[Motion], forces: Sequence[np.ndarray], scale: Scale
) -> Device:
    block = blank if base is None else base + blank
    *parts, (prefix, _) = terms_of(block).items()
    inputs: Mapping[str, float] = scale_of(motions, forces, block.inputs).inputs
    terms = [Term(name, part, scale._replace(inputs=inputs), (), {}) for name, part in parts]
    learned = LearnedTerm(prefix, blank, min(motion.dt for motion in motions))
    problem = Device(block, [*terms, learned], motions, forces)
    problem.shrinkage = np.zeros(len(problem.lower))
    problem.shrinkage[len(problem.coordinates) - len(learned.axes) : len(problem.coordinates)] = learned.shrinkage
    problem.shrinkage[problem.own[:, 1:]] = 0.1
    problem.every = 1 + sum(map(len, forces)) // _COMPARED
    problem.weights = problem.weights * problem.every
    return problem


def _first_steps(problem: Device, offsets: np.ndarray, steps: int, watch: Progress) -> Point:
    """With constant gains at first, so that the network starts from the best plain bank of elements and its offsets."""
    plain = problem.active(offsets, False)
    start = np.where(plain, problem.at(problem.block), 0)
    point = marquardt(problem, start, with_constant_gains(problem, plain), 0.1, 4, watch)
    mirrored = vars(problem.terms[-1].block)["symmetric"]  # then the network cannot stand in for an offset
    return marquardt(problem, point.x, problem.active(offsets & mirrored, False), point.cost, steps, watch)


def _last_steps(
    problem: Device, start: Point, offsets: np.ndarray, shown: np.ndarray, steps: int, watch: Progress
) -> tuple[Point, np.ndarray]:
    """Offsets stay only if they are needed, since a network can trade them against an asymmetry of the device.

    So do the initial states of a test whose offset is not `shown`, since they could stand in for one.
    """
    active, without = problem.active(offsets, True), problem.active(False, shown)
    point = marquardt(problem, start.x, active, start.cost, steps // 2, watch)
    if (
        (optional := np.count_nonzero(active & ~without))
        and point.cost < math.inf
        and np.abs(point.x[problem.own[:, 0]]).max() < 1
    ):
        gain = SIGNIFICANT * optional * variance(problem, point) if white(problem, point) else point.cost / 2
        zeroed = marquardt(problem, np.where(without, start.x, 0), without, start.cost, steps // 2, watch)
        point, active = (zeroed, without) if zeroed.cost < point.cost + gain else (point, active)
    return marquardt(problem, point.x, active, point.cost, steps - steps // 2, watch), active
