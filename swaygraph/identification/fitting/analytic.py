"""Fitting the parameters of analytic elements."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.errors import Error, count
from swaygraph.identification.fitting import request, sensors, witness
from swaygraph.identification.fitting.collinear import told_by_noise
from swaygraph.identification.fitting.coordinates import limits
from swaygraph.identification.fitting.device import Device
from swaygraph.identification.fitting.draws import Doubt
from swaygraph.identification.fitting.inference import SIGNIFICANT, errors, refine, variance
from swaygraph.identification.fitting.jumps import across_jumps, leeways, thresholds
from swaygraph.identification.fitting.marquardt import Iterate, marquardt, visit
from swaygraph.identification.fitting.progress import Progress
from swaygraph.identification.fitting.results import Fit, estimate
from swaygraph.identification.fitting.search import best_of, settled, without_yield
from swaygraph.identification.fitting.sizes import scale_of
from swaygraph.identification.fitting.starts import direct_start, starts
from swaygraph.identification.fitting.terms import Term
from swaygraph.identification.freerun.force import require_rate_independent, terms_of
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.signals.measurement import Measurement

Data = Measurement | Sequence[Measurement]


def fitted(
    block: Any,
    data: Data,
    fixed: Any = (),
    bounds: Any = None,
    offset: bool = True,
    initial_state: bool = True,
    check_sign: bool = False,
    seed: int | None = 0,
    watch: Progress | None = None,
) -> tuple[Fit, bool]:
    """`fit` without its warnings, and whether the test never yields."""
    parts, tests, watch = request.requested(block), request.measurements(data, "fit"), watch or Progress("fit", False)
    rng = np.random.default_rng(None if seed is None else count(seed, "fit: seed", least=0))
    motions, forces = [motion_of(test) for test in tests], [test.force for test in tests]
    blanks = request.blanks(parts, scale_of(motions, forces))
    if check_sign:
        request.require_passive(motions, forces, is_inertial(blanks[0]), "fit")
    given = all(isinstance(part, Element) for part in parts)
    held = _held(blanks[-1], parts, fixed or ())
    ranges = ranges_of(blanks[-1], bounds or {})
    named = held.keys() | ranges.keys()
    blanks, trials = [blank for blank in blanks if named <= blank.parameters().keys()], []
    for blank in blanks:
        blank = request.holding(blank, fixed) if fixed and isinstance(fixed, Mapping) else blank
        problem = _problem(blank, motions, forces, held, ranges)
        active = problem.active(offset, initial_state)
        point = across_jumps(problem, _search(problem, active, given, rng, watch), active, watch)
        trials.append(_Trial(problem, point, active))
    price = 1 + SIGNIFICANT / sum(map(len, forces))  # of one more parameter
    best = min(trials, key=lambda trial: trial.point.cost * price ** len(trial.problem.coordinates))
    if best.point.cost == math.inf:
        raise Error(f"fit found no values at which {type(problem.block).__name__} gives a finite force. Give it some.")
    plain = min(trials, key=lambda each: (each.point.cost == math.inf, len(each.problem.coordinates), each.point.cost))
    trial = _allowing_for_noise(plain, tests, watch)
    if plain is not best and _is_needed(best, trial):
        trial = _allowing_for_noise(best, tests, watch)
    problem, (point, active) = trial.problem, refine(*trial[:3], watch)
    if any(trial.noises):
        point = sensors.corrected(problem, point, active, trial.noises)
    return summary(problem, point, active, tests, told_by_noise(problem, point, active, tests)), trial.elastic


class _Trial(NamedTuple):
    """The fit of one form of the block."""

    problem: Device
    point: Iterate
    active: np.ndarray
    elastic: bool = False
    noises: Sequence[sensors.MotionNoise] = ()


def _allowing_for_noise(trial: _Trial, tests: Sequence[Measurement], watch: Progress) -> _Trial:
    """The fit along the motions that the force bears out, with less weight where their noise upsets the force."""
    problem, point, active = trial[:3]

    def refitted(problem: Device) -> Iterate:
        return across_jumps(problem, marquardt(problem, point.x, active, point.cost, watch=watch), active, watch)

    for _ in range(2 * witness.disturbed(problem, point, tests)):  # a fit that was far off is asked once more
        motions, before = witness.quieter(problem, point, active, tests), point.cost
        if any(new is not old for new, old in zip(motions, problem.motions)):
            point = refitted(problem := problem.along(motions))
        if point.cost > before / 2:
            break
    point, active, elastic = without_yield(problem, point, active)
    noises = [sensors.MotionNoise(problem, point, i, test) for i, test in enumerate(tests)]
    factors = sensors.emphasis(problem, point, noises)
    if min(each.min() for each in factors) < 0.7:
        problem.emphasis = factors
        point = refitted(problem)
    return _Trial(problem, point, active, elastic, noises)


def _is_needed(richer: _Trial, plain: _Trial) -> bool:
    """Whether a richer form still fits better once noise is allowed for. A brace, say, may only have filtered that."""
    if not any(plain.noises) and not plain.problem.emphasis:
        return True
    problem = richer.problem.along(plain.problem.motions)
    problem.emphasis = plain.problem.emphasis
    point = marquardt(problem, richer.point.x, richer.active, plain.point.cost, 3)
    return point.cost < plain.point.cost - SIGNIFICANT * variance(problem, point) if point.records else False


def is_inertial(block: Element) -> bool:
    return any(is_inertial(part) for part in getattr(block, "elements", ())) or any(
        "a" in law.variables for law in ([] if block.parts or not block.parameters() else block.law("force"))
    )


def _held(blank: Element, parts: Sequence[Any], fixed: Any) -> Mapping[str, str]:
    if not isinstance(fixed, Mapping | list | tuple | set | str):
        raise Error(f"fit: fixed must map names to values, as in {{'n': 2}}, or list names; not {fixed!r:.60}.")
    held = request.expanded(blank, [fixed] if isinstance(fixed, str) else fixed, "fit: fixed")
    given = [inner for part in parts if isinstance(part, Element) for inner in terms_of(part).values()]
    for prefix, part in terms_of(blank).items():
        names = [name for key, name in held.items() if key.startswith(prefix)]
        if names and not isinstance(fixed, Mapping) and not any(part is each for each in given):
            raise Error(
                f"fit: fixed gives no values. Write fixed={{{names[0]!r}: ...}}, or fit an element with values."
            )
    return held


def ranges_of(block: Element, bounds: Any) -> dict[str, tuple[float, float]]:
    if not isinstance(bounds, Mapping):
        raise Error(f"fit: bounds must map names to (low, high), as in {{'n': (1, 3)}}, not {bounds!r:.60}.")
    return {key: limits(bounds[name], name) for key, name in request.expanded(block, bounds, "fit: bounds").items()}


def _problem(block: Element, motions: list[Any], forces: list[np.ndarray], held: Any, ranges: Any) -> Device:
    if both := held.keys() & ranges.keys():
        raise Error(f"fit: {min(both)} is both fixed and bounded. Leave it out of one.")
    scale = scale_of(motions, forces, block.inputs)
    terms = [Term(prefix, part, scale, held, ranges) for prefix, part in terms_of(block).items()]
    if any(motion.quasi_static for motion in motions):
        require_rate_independent(block)
    if not (free := sum(len(term.axes) for term in terms)):
        raise Error(f"fit: no parameter of {block!r:.80} is left to fit. To score a block, use nrmse.")
    if sum(map(len, forces)) <= free + len(forces):
        raise Error(f"fit: {sum(map(len, forces))} samples are too few for {free} parameters. Give a longer test.")
    problem = Device(block, terms, motions, forces)
    problem.jumps = thresholds(problem)
    return problem


def _search(problem: Device, active: np.ndarray, given: bool, rng: np.random.Generator, watch: Progress) -> Iterate:
    def candidates() -> Any:
        if given:
            yield problem.at(problem.block)
        yield from starts(problem, rng)

    known = all(term.recipe or not term.specimen.block.states for term in problem.terms)
    simple = known and len(problem.coordinates) <= 5
    most, good = (5 if simple else 10 if known else 20) + given, 1e-3 if simple else 1e-4
    direct = best_of(problem, () if given else direct_start(problem), active, watch, 1, good)
    if settled(problem, direct, good):
        return direct
    return min(best_of(problem, candidates(), active, watch, most, good), direct, key=lambda point: point.cost)


def summary(
    problem: Device, point: Iterate, active: np.ndarray, tests: Sequence[Measurement], blind: np.ndarray | bool = False
) -> Fit:
    """The result at a point. `blind` marks the parameters that are already known to be undetermined."""
    doubt = Doubt(copy.copy(problem), [point.x], point.cost, active, leeways(problem, point, active))
    found, problem.every = errors(problem, point, active, doubt.leeways), 1
    found = found._replace(blind=found.blind | blind)
    whole, problem.emphasis = len(point.records[0].residual) == len(tests[0]) and not problem.emphasis, ()
    residuals = [record.residual for record in (point if whole else visit(problem, point.x, point.cost, False)).records]
    nrmse = math.sqrt(sum(r @ r for r in residuals) / sum(map(len, residuals))) / problem.spread
    own = point.x[problem.own] * [problem.spread, *problem.states.values()]
    return Fit(
        **estimate(problem, point, found, _sizes(problem, point), nrmse),
        _doubt=doubt,
        block=problem.built(point.x),
        data=tuple(tests),
        fitted=tuple(test.force + residual for test, residual in zip(tests, residuals)),
        offsets=tuple(own[:, 0].tolist()),
        initial_states=tuple(dict(zip(problem.states, row[1:].tolist())) for row in own),
    )


def _sizes(problem: Device, point: Iterate) -> dict[str, float]:
    """What each error is compared with: the value or, where that may be zero, its natural size and its peers."""
    values, sizes = problem.coordinates.named(point.x), {}
    natural = dict(zip(values, problem.coordinates.sizes(point.x)))
    positive = dict(zip(values, problem.coordinates.positive))
    for term in problem.terms:
        powers = {term.prefix + name: row.tolist() for name, row in term.powers.items() if term.prefix + name in values}
        for name, dimension in powers.items():
            peers = [values[other] for other, row in powers.items() if row == dimension and any(row)]
            sizes[name] = max(map(abs, [values[name], *([] if positive[name] else [natural[name], *peers])]))
    return sizes
