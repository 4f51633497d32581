"""Many cases of one model: in SIMD lanes where the model allows it, and one by one otherwise."""

import contextlib
import threading
from collections.abc import Mapping, Sequence

import numpy as np

from swaygraph.blocks.elements.softening import softens
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.native.memory import WIDTH, padded
from swaygraph.simulation.cases import CHAOTIC, DIVERGENT, FAILED, LIMIT, OK, STATUSES, Drive, Outcome, Wanted
from swaygraph.simulation.inside import integrated_squares
from swaygraph.simulation.lanes import LaneSolver
from swaygraph.simulation.preload import loading_for, preloads
from swaygraph.simulation.reduction import quickest_plan
from swaygraph.simulation.routes import Routes
from swaygraph.simulation.runaway import TAIL_OUTPUTS, run_away
from swaygraph.simulation.simulate import drawing_step
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.accuracy.refinement import ROUGH_PASS, controlled
from swaygraph.solvers.accuracy.survey import survey
from swaygraph.solvers.context import LIMITED
from swaygraph.solvers.diagnosis import Diverged
from swaygraph.solvers.driver.observers import watch_peaks
from swaygraph.solvers.driver.travel import LEFT, REACH
from swaygraph.solvers.features import bumpy_cases
from swaygraph.solvers.interrupts import Stopped, stopping
from swaygraph.solvers.loading import Loading, forced, nothing_moves
from swaygraph.solvers.methods import Auto, Solver, chosen
from swaygraph.solvers.plan import Plan, plan_for
from swaygraph.solvers.workspace import borrowed

__all__ = ["STATUSES", "Drive", "Outcome", "Wanted", "solve_cases"]
_LANE_NUMBERS = 4_000_000  # coefficients, times cases, in one plan


def solve_cases(
    model: Model,
    drives: Sequence[Drive],
    which: Sequence[int] | np.ndarray,
    scales: Sequence[float] | np.ndarray,
    parameters: Mapping[str, Sequence[float] | np.ndarray],
    wanted: Wanted,
    solver: Solver | None = None,
    stop: threading.Event | None = None,
    collapses: bool = True,
) -> Outcome:
    """Case i runs `drives[which[i]]` times `scales[i]`, with `parameters[name][i]`. Setting `stop` raises `Stopped`.

    It releases the GIL, and gives each case the same bits whatever cases come with it. Without `collapses`, a case
    that is still falling when it ends counts as finished.
    """
    which, scales, solver = np.asarray(which), np.asarray(scales, dtype=float), chosen(solver)
    values = {name: np.asarray(column, dtype=float) for name, column in parameters.items()}
    for pick in (np.min, np.max):
        _check(model, {name: float(pick(column)) for name, column in values.items()})
    names = tuple(dict.fromkeys(name for drive in drives for name in forced(drive.forces)))
    plan = quickest_plan(model, names, solver)
    for port in wanted.ports:
        plan.magnitude(port)
    loadings = [loading_for(plan, *drive) for drive in drives]
    if not values and any(loading.still for loading in loadings):
        raise nothing_moves()

    def solve(cases: np.ndarray, drives: Sequence[Drive], wanted: Wanted, solver: Solver) -> Outcome:
        own = {name: column[cases] for name, column in values.items()}
        with stopping(stop):
            return _solve(model, names, drives, which[cases], scales[cases], own, wanted, solver)

    def follow(cases: np.ndarray, factor: float) -> np.ndarray:
        tails = [factor * loading.duration for loading in loadings]
        longer = [d._replace(dt=tail / TAIL_OUTPUTS, tail=d.tail + tail) for d, tail in zip(drives, tails)]
        further = solve(cases, longer, Wanted(), ROUGH_PASS)
        further.travel[further.status == DIVERGENT, REACH] = np.inf
        return further.travel

    outcome = solve(np.arange(len(which)), drives, wanted, solver)
    if collapses:
        finished = np.where(np.isin(outcome.status, (OK, CHAOTIC))[:, None], outcome.travel, np.nan)
        corners = (model.with_parameters({k: float(pick(v)) for k, v in values.items()}) for pick in (np.min, np.max))
        soft = (
            not plan.affine and any(softens(each.flat().blocks.values()) for each in corners)
            if values
            else plan.softens
        )
        lost = run_away(finished, plan.affine, soft, any(each.pieces for each in loadings), follow)
        outcome.status[lost] = DIVERGENT
    if _fixed(solver) and len(past := np.flatnonzero((outcome.status == LIMIT) | (outcome.status == DIVERGENT))):
        # An unstable fixed step also passes any limit. That is the solver's failure, not the structure's.
        nearly = Wanted(limits={port: 0.9 * limit for port, limit in wanted.limits.items()})
        own = {name: column[past] for name, column in values.items()}
        again = solve_cases(model, drives, which[past], scales[past], own, nearly, ROUGH_PASS, stop, collapses)
        outcome.discard(past[(again.status != LIMIT) & (again.status != DIVERGENT)], FAILED)
    lost = np.flatnonzero(outcome.status == DIVERGENT)
    outcome.ended[lost] = np.where(outcome.travel[lost, LEFT] > 0, outcome.travel[lost, LEFT], outcome.ended[lost])
    outcome.discard(lost, DIVERGENT)
    return outcome


def _solve(
    model: Model,
    names: tuple[str, ...],
    drives: Sequence[Drive],
    which: np.ndarray,
    scales: np.ndarray,
    values: Mapping[str, np.ndarray],
    wanted: Wanted,
    solver: Solver,
) -> Outcome:
    plan, outcome, alone = quickest_plan(model, names, solver), Outcome(len(which), wanted), list[int]()
    abreast = not plan.circuit.reduced and _in_lanes(model, names, drives, wanted, solver)
    step = WIDTH * max(1, _LANE_NUMBERS // (WIDTH * len(plan.system.rows.columns)))
    for cases in np.split(np.arange(len(which)), range(step, len(which), step)):
        filled = np.pad(cases, (0, padded(len(cases)) - len(cases)), mode="edge")
        wide = _wide_plan(model, names, {name: column[filled] for name, column in values.items()}) if abreast else None
        if wide is None:
            alone += cases.tolist()
            continue
        loadings = {i: _loading(wide, plan, drives[i], wanted, solver) for i in set(which[cases].tolist())}
        vector = LaneSolver(wide, wanted, solver, outcome)
        for batch, first in enumerate(range(0, len(cases), WIDTH)):
            some = cases[first : first + WIDTH]
            alone += vector.solve(batch, some, [loadings[i] for i in which[some].tolist()], scales[some])
        if isinstance(solver, Auto) or solver.only_pass.tolerance:
            bumpy = cases[np.broadcast_to(bumpy_cases(wide.system), len(filled))[: len(cases)]]
            outcome.discard(bumpy, FAILED)  # steps in lanes do not look out for bumps
            alone += bumpy.tolist()
    for case in dict.fromkeys(alone):
        own = model.with_parameters({name: float(column[case]) for name, column in values.items()}) if values else model
        _solve_one(own, names, drives[which[case]].scaled(float(scales[case])), wanted, solver, outcome, case)
    return outcome


def _check(model: Model, extremes: Mapping[str, float]) -> None:
    """Refuse an impossible value. The extremes of two parameters need not fit together, as no case may have both."""
    try:
        model.with_parameters(extremes)
    except Error:
        for name, value in extremes.items():
            model.with_parameters({name: value})


def _fixed(solver: Solver) -> bool:
    return not isinstance(solver, Auto) and not solver.only_pass.tolerance


def _in_lanes(model: Model, names: tuple[str, ...], drives: Sequence[Drive], wanted: Wanted, solver: Solver) -> bool:
    plan = plan_for(model, names)
    if preloads(plan) or plan.circuit.dashpots:  # each case needs a run beforehand
        return False
    if any(each.last is not None for drive in drives for each in loading_for(plan, *drive).pieces):
        # A held signal's last value acts for an instant, so the peaks that lanes find inside the steps would miss it.
        read = plan.system.upstream(np.array([*map(plan.magnitude, wanted.ports)], dtype=np.int64))
        if read[[*plan.circuit.sources]].any():
            return False
    if isinstance(solver, Auto) or solver.only_pass.explicit:
        return plan.plain and not plan.bumpy
    if not solver.only_pass.multistep or not plan.multistep:
        return False
    loadings = [loading_for(plan, *drive) for drive in drives]
    if solver.only_pass.multistep == "exponential":  # its steps may be too long to find peaks between them
        between = wanted.limits or (wanted.peaks and not wanted.at_samples)
        if between or any(each.curved for each in loadings) or not plan_for(model, names, WIDTH).propagator:
            return False
    return all(each.dt and each.timeline(False).spacing > 0.999999 * (each.sample or each.dt) for each in loadings)


def _wide_plan(model: Model, names: tuple[str, ...], values: Mapping[str, np.ndarray]) -> Plan | None:
    """A plan in lanes, unless a parameter changes more than coefficients."""
    if not values:
        return plan_for(model, names, WIDTH)
    try:
        plan = Plan(model, names, values, WIDTH)
    except Error:  # the case that causes it gets a status of its own
        return None
    alike = plan_for(model, names, WIDTH)
    if preloads(plan) or plan.circuit.dashpots:
        return None
    same = plan.plain and plan.multistep == alike.multistep and (plan.propagator is None) == (alike.propagator is None)
    return plan if same and plan.circuit.overridden == plan.circuit.overrides.keys() else None


def _loading(plan: Plan, single: Plan, drive: Drive, wanted: Wanted, solver: Solver) -> Loading:
    loading = loading_for(plan, *drive)
    sampled = wanted.at_samples or wanted.rms or wanted.finals or wanted.histories
    if loading.dt is None and (sampled or _fixed(solver)):
        loading.dt = drawing_step(loading_for(single, *drive))
    return loading


def _solve_one(
    model: Model, names: tuple[str, ...], drive: Drive, wanted: Wanted, solver: Solver, outcome: Outcome, case: int
) -> None:
    plan = quickest_plan(model, names, solver)
    loading = loading_for(plan, *drive)
    loading.dt = loading.dt or drawing_step(loading)
    try:
        solution, crossing = _up_to_limits(loading, wanted, solver)
        plan, loading = solution.plan, solution.loading
        for port in (*wanted.peaks, *wanted.rms, *wanted.finals):
            solution.check_port(port, plan.magnitude(port))
    except Stopped:
        raise
    except Error as error:
        if isinstance(error, Diverged):
            outcome.status[case], outcome.ended[case], outcome.travel[case] = DIVERGENT, error.time, error.travel
        return

    def columns(ports: Sequence[str]) -> np.ndarray:
        return solution.table([*map(plan.magnitude, ports)])

    past = crossing or any(solution.peak(plan.magnitude(port)) > limit for port, limit in wanted.limits.items())
    outcome.status[case] = LIMIT if past else CHAOTIC if solution.chaotic else OK
    outcome.ended[case], outcome.travel[case] = loading.duration, solution.travel
    outcome.peaks[case] = np.abs(columns(wanted.peaks)).max(axis=1)
    if not wanted.at_samples:
        outcome.peaks[case] = np.maximum(outcome.peaks[case], solution.peaks_of([*map(plan.magnitude, wanted.peaks)]))
    outcome.rms[case] = np.sqrt(np.mean(columns(wanted.rms) ** 2, axis=1))
    if wanted.rms and isinstance(solver, Auto) and not wanted.at_samples:
        outcome.unalias(case, integrated_squares(solution, [*map(plan.magnitude, wanted.rms)]))
    outcome.finals[case] = columns(wanted.finals)[:, -1]
    if wanted.histories:
        outcome.times[case], outcome.histories[case] = solution.timeline.outputs, columns(wanted.histories).T


def _up_to_limits(loading: Loading, wanted: Wanted, solver: Solver) -> tuple[Solution, float | None]:
    """A solution that has the wanted ports, and the time at which it ends early since one is past its limit."""
    ports, routes = wanted.ports, Routes(loading, solver)
    if wanted.limits:
        quick = routes.quickly(ports)
        if loading.plan.circuit.reduced:  # the basis in which to look for the crossing is not known before
            with contextlib.suppress(Diverged):
                loading = routes.controlled(quick := routes.to(ports))
        if (
            quick
            and (
                np.array(quick.peaks_of([*map(quick.plan.magnitude, wanted.limits)])) <= [*wanted.limits.values()]
            ).all()
        ):
            return quick, None
        if crossing := _crossing(loading, wanted.limits, solver):
            routes.loading.duration = crossing
            return Routes(routes.loading, solver).to(ports), crossing
    return routes.to(ports), None


def _crossing(loading: Loading, limits: Mapping[str, float], solver: Solver) -> float | None:
    """The end of the first step that takes a port past its limit."""
    plan = loading.plan
    fine = controlled(solver.rtol, plan.smooth, 2) if isinstance(solver, Auto) else solver.only_pass
    readout = plan.readout(np.array([plan.magnitude(port) for port in limits]))
    bounds = np.full(len(readout.signals), np.inf)
    bounds[: len(limits)] = list(limits.values())
    survey(loading)
    with borrowed(plan) as workspace:
        run = workspace.run
        workspace.load(loading, loading.timeline(checked=False))
        workspace.watch(watch_peaks, readout, limits=bounds)
        status, _ = workspace.attempt(fine, workspace.least_scale())
        return float(run.clock.start[0] + run.clock.elapsed[0]) if status == LIMITED else None
