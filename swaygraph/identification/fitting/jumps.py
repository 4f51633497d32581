"""Parameters that move a jump of the force, such as the gap of a preloaded stop.

The misfit changes in steps as the jump crosses samples. Slopes do not see that, so these parameters are also searched
directly, and their errors may come from how far they can move.
"""

import functools
import math
from collections.abc import Iterator

import numpy as np

from swaygraph.identification.fitting.device import Device
from swaygraph.identification.fitting.inference import SIGNIFICANT, errors, variance
from swaygraph.identification.fitting.marquardt import Iterate, Problem, marquardt, normal_equations, visit
from swaygraph.identification.fitting.progress import Progress
from swaygraph.identification.freerun.laws import Laws, leaves
from swaygraph.laws.expression import Expr
from swaygraph.laws.switches import held_between_events

_MOVES = 0.5 ** np.arange(14)  # of a coordinate
_ROUNDS = 30
_EXACT = 1e-14  # a cost that leaves nothing to gain
_LOOSE = 0.05  # a relative standard error above which the jump may say more than the slopes do


def thresholds(problem: Device) -> list[int]:
    """The coordinates that move a jump."""
    owners = [(term.prefix + leaf.prefix, leaf.laws) for term in problem.terms for leaf in term.leaves]
    names = {prefix + name for prefix, laws in owners if laws for name in _moving_jumps(laws)}
    return [i for i, name in enumerate(problem.coordinates.names) if name in names]


@functools.lru_cache(maxsize=256)
def _moving_jumps(laws: Laws) -> list[str]:
    """A jump in a rate only bends the force. A jump that a state sets off moves with all that the states depend on."""
    felt = [laws.force]
    for law in felt:  # it grows by what sets each state that the force reads
        felt += [own for name, own in zip(laws.states, laws.settle) if name in law.variables and own not in {*felt}]
    values, found = dict.fromkeys(leaves("parameter", *felt), 0.7), list[Expr]()
    for law in felt:
        for side in held_between_events(law, values, frozenset())[1]:
            found += side.guards
            if any(guard.variables & set(laws.states) for guard in side.guards):
                found += [*laws.rates, *laws.settle, *laws.start]
    return leaves("parameter", *found)


def unseen(problem: Problem, point: Iterate, active: np.ndarray) -> list[int]:
    """The coordinates that have no slope at all, and yet change the misfit. That marks a threshold in a module."""
    point = visit(problem, point.x, point.cost, slopes=True)
    if not _EXACT < point.cost < math.inf:
        return []

    def changes(place: int) -> bool:
        moved = (problem.within(point.x + move * (np.arange(len(active)) == place)) for move in (-0.25, 0.25))
        return any(abs(visit(problem, x, point.cost, False).cost / point.cost - 1) > 1e-3 for x in moved)

    return [*filter(changes, np.flatnonzero(active & (normal_equations(problem, point)[0].diagonal() == 0)).tolist())]


def _moved(problem: Problem, point: Iterate, active: np.ndarray, place: int, move: float) -> Iterate:
    """With one coordinate moved and held, and the others fitted to it."""
    x, others = point.x.copy(), active.copy()
    x[place], others[place] = x[place] + move, False
    return marquardt(problem, problem.within(x), others, point.cost, 4)


def _past_worst(problem: Problem, point: Iterate, place: int) -> Iterator[float]:
    """The moves that take the jump just past the sample that fits worst, however close the next sample lies."""

    def misfit(move: float) -> np.ndarray:
        x = problem.within(point.x + move * (np.arange(len(point.x)) == place))
        return np.abs(
            np.hstack([each.residual for each in visit(problem, x, point.cost, False).records or point.records])
        )

    worst = (now := misfit(0)).argmax()
    for way in (1, -1):
        short, long = 0.0, next((way * m for m in _MOVES[::-1] if misfit(way * m)[worst] < now[worst] / 2), 0.0)
        if long:
            for _ in range(12):
                middle = (short + long) / 2
                short, long = (short, middle) if misfit(middle)[worst] < now[worst] / 2 else (middle, long)
            yield long


def across_jumps(problem: Problem, point: Iterate, active: np.ndarray, watch: Progress) -> Iterate:
    """Move each threshold by ever smaller amounts, in turn with the descent, until nothing gains."""
    for _ in range(_ROUNDS if problem.jumps else 0):
        before = point
        for size in (*_MOVES, 0):
            for place in problem.jumps:
                if not _EXACT < point.cost < math.inf:
                    return point
                watch(point.cost)
                moves = (size, -size) if size else _past_worst(problem, point, place)
                trials = (_moved(problem, point, active, place, move) for move in moves)
                trial = min(trials, key=lambda each: each.cost, default=point)
                if trial.cost < (1 - 1e-4) * point.cost:
                    point = marquardt(problem, trial.x, active, trial.cost)
        if point.cost > 0.99 * before.cost:
            break
    return point


def leeways(problem: Device, point: Iterate, active: np.ndarray) -> dict[int, np.ndarray]:
    """For each threshold that only the jump pins down, the longest change of x along it that fits as well."""
    found: dict[int, np.ndarray] = {}
    for place in problem.jumps:
        known = errors(problem, point, active, found)
        size = abs(problem.coordinates.slopes(point.x[: len(problem.coordinates)])[place, place])
        if not active[place] or not (known.blind[place] or known.own[place] > _LOOSE * size):
            continue
        reach = math.inf if known.blind[place] else known.own[place] / size
        allowed, ends = point.cost + SIGNIFICANT * variance(problem, point) + _EXACT, []
        for way in (1, -1):
            change = _MOVES[-1] * (np.arange(len(active)) == place)
            for move in _MOVES[reach > _MOVES][::-1]:
                if (trial := _moved(problem, point, active, place, way * move)).cost > allowed:
                    ends.append(change)
                    break
                change = trial.x - point.x
        if len(ends) == 2:
            found[place] = max(ends, key=lambda change: abs(change[place]))
    return found
