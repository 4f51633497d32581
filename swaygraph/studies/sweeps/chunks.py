"""The pieces of work of a sweep: how large each is, and how it is solved."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.errors import Code, Error
from swaygraph.graphs.model import Model
from swaygraph.native.memory import WIDTH, padded
from swaygraph.simulation.batch import solve_cases
from swaygraph.simulation.cases import DIVERGENT, FAILED, LIMIT, Drive, Outcome, Wanted
from swaygraph.simulation.reduction import quickest_plan
from swaygraph.simulation.run import allowed_range
from swaygraph.solvers.loading import forced
from swaygraph.solvers.methods import Auto, Solver
from swaygraph.studies.executors import stop_event
from swaygraph.studies.sweeps.grid import Cases
from swaygraph.studies.sweeps.peaking import Peaking, PeakWatch
from swaygraph.studies.sweeps.results import Block, Results
from swaygraph.studies.sweeps.settling import Restless, RestWatch, Settling, settle
from swaygraph.studies.sweeps.tail import Pace

# Work is counted in states times steps, of which a core does some 1e8 a second
_LEAST_WORK, _PLANNING_WORK, _MOST_WORK = 8e5, 4e6, 4e7
_ALONE = 30  # how much slower a case is outside the lanes
_MOST_CASES, _MOST_NUMBERS = 512, 2_000_000


class Chunk(NamedTuple):
    """The cases from `start` on, with just the records that they use."""

    start: int
    drives: Sequence[Drive]
    cases: Cases


def chunks(results: Results, missing: Sequence[tuple[int, int]], workers: int, watched: int) -> Iterator[Chunk]:
    """Large at first and smaller toward the end, so that the workers finish together.

    The histories of `watched` more ports are held while a chunk is solved.
    """
    suite, grid, left = results.suite, results.grid, sum(stop - start for start, stop in missing)
    work = suite.steps.mean() * (4 + sum(len(group.ids) for group in suite.plan.circuit.states))
    work, unit = (work, WIDTH) if suite.plan.plain else (work * _ALONE, 1)
    least = min((_PLANNING_WORK if grid.swept else _LEAST_WORK) / work, padded(-(-left // workers)))
    most = min(_MOST_WORK / work, _MOST_CASES, _MOST_NUMBERS / (results.numbers + watched * suite.steps.max() / 4))
    for start, end in missing:
        while start < end:
            share = left if workers == 1 else left / (2 * workers)
            stop = min(end, start + unit * max(1, round(min(max(share, least), most) / unit)))
            cases = grid.cases(start, stop)
            used, records = np.unique(cases.records, return_inverse=True)
            yield Chunk(start, [suite.drives[i] for i in used], cases._replace(records=records))
            start, left = stop, left - (stop - start)


def solve(
    model: Model, wanted: Wanted, solver: Solver, dt: float | None, settling: Settling | Peaking | None, chunk: Chunk
) -> tuple[int, np.ndarray, Block]:
    """The chunk's start, its cases' places, and their results. `dt` is the spacing for the RMS."""
    drives, (places, *cases), stop = chunk.drives, chunk.cases, stop_event()
    trained = quickest_plan(model, forced(drives[0].forces), solver).lowered.trained
    watched = dataclasses.replace(
        wanted, peaks=[*wanted.peaks, *(f"{name}.{p}" for name in trained for p in trained[name])]
    )
    outcome = solve_cases(model, drives, *cases, settling.extended(watched) if settling else watched, solver, stop)  # type: ignore[arg-type, call-arg]
    if settling:
        _settle(model, watched, solver, settling, chunk, outcome)
    if wanted.rms and drives[0].tail:  # the tail would dilute it
        loadings = [drive._replace(dt=dt, tail=0.0) for drive in drives]
        only = Wanted(at_samples=wanted.at_samples, rms=wanted.rms, limits=wanted.limits)
        rms = solve_cases(model, loadings, *cases, only, solver, stop).rms  # type: ignore[arg-type, call-arg]
        outcome.rms = np.where(np.isfinite(outcome.rms), rms, outcome.rms)
    outcome.finals[outcome.status == LIMIT] = np.nan
    steps = max(map(len, outcome.histories)) if wanted.histories else 0
    histories = np.full((len(places), len(wanted.histories), steps), np.nan)
    for row, history in zip(histories, outcome.histories if steps else ()):
        row[:, : len(history)] = history.T[: len(row)]
    histories[np.isin(outcome.status, (DIVERGENT, FAILED))] = np.nan
    peaks, motion = np.split(outcome.peaks, [len(wanted.peaks)], axis=1)
    block = {name: getattr(outcome, name) for name in ("status", "ended", "rms", "finals")}
    extrapolated = _extrapolated(model, wanted, solver, chunk, trained, motion)
    return chunk.start, places, block | {"peaks": peaks, "histories": histories, "extrapolated": extrapolated}


def _settle(
    model: Model, wanted: Wanted, solver: Solver, settling: Settling | Peaking, chunk: Chunk, outcome: Outcome
) -> None:
    _, records, scales, parameters = chunk.cases
    wanted = dataclasses.replace(wanted, rms=(), histories=settling.ports)
    adaptive = solver if isinstance(solver, Auto) else Auto()  # fixed steps cannot grow when nothing happens

    def again(cases: np.ndarray, drives: Sequence[Drive], which: np.ndarray, coarse: bool) -> Outcome:
        own, method = {name: column[cases] for name, column in parameters.items()}, adaptive if coarse else solver
        return solve_cases(model, drives, which, scales[cases], own, wanted, method, stop_event())

    def undamped(case: int) -> bool:
        return Pace(model.with_parameters({name: float(column[case]) for name, column in parameters.items()})).undamped

    tails = np.array([drive.tail for drive in chunk.drives])[records]
    if isinstance(settling, Peaking):
        settle(watch := PeakWatch(settling, tails), outcome, chunk.drives, records, again)
        outcome.discard(np.flatnonzero(watch.unbounded), DIVERGENT)
        return
    try:
        settle(RestWatch(settling, tails, undamped), outcome, chunk.drives, records, again)
    except Restless as restless:
        case, port, tail = restless.args
        values = ", ".join(f"{name}={column[case]:g}" for name, column in {"scale": scales, **parameters}.items())
        raise Error(
            f"{port} has no residual in a case with {values}: it has not come to rest after {tail:.3g} s of free "
            "vibration. Add damping, or give ",
            Code("tail="),
            ", the seconds after which residuals are read.",
        ) from None


def _extrapolated(
    model: Model, wanted: Wanted, solver: Solver, chunk: Chunk, trained: Mapping[str, Any], peaks: np.ndarray
) -> np.ndarray:
    """(cases, learned blocks): whether d, v or an input left the training range.

    A peak has no sign, so a case whose peak lies between the two ends of a lopsided range runs again for its history.
    """
    _, records, scales, parameters = chunk.cases
    ports = [(name, port) for name in trained for port in trained[name]]
    reach = np.reshape([allowed_range(port, *trained[name][port]) for name, port in ports], (-1, 2)) * [-1, 1]
    owners = np.reshape([name == each for name, _ in ports for each in trained], (len(ports), len(trained))).astype(
        bool
    )
    outside = (peaks > reach.max(axis=1)) @ owners
    unsure = np.flatnonzero(((peaks > reach.min(axis=1)) & ~(outside @ owners.T)).any(axis=1))
    histories = Wanted(histories=[f"{name}.{port}" for name, port in ports], limits=wanted.limits)
    for first in range(0, len(unsure), WIDTH):
        some = unsure[first : first + WIDTH]
        values = {name: column[some] for name, column in parameters.items()}
        again = solve_cases(model, chunk.drives, records[some], scales[some], values, histories, solver, stop_event())
        for case, history in zip(some, again.histories):
            past = (history < -reach[:, 0]) | (history > reach[:, 1])
            outside[case] |= past.any(axis=0) @ owners
    return outside
