"""`sweep`."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from swaygraph.errors import Error, caution, number, strict
from swaygraph.graphs.model import Model, as_model
from swaygraph.simulation.cases import Wanted
from swaygraph.solvers.methods import Solver, chosen
from swaygraph.studies.arguments import displacements, names
from swaygraph.studies.executors import parallel_map, worker_count
from swaygraph.studies.progress import progress_bar
from swaygraph.studies.sweeps.chunks import chunks, solve
from swaygraph.studies.sweeps.grid import CaseGrid, columns, set_moving
from swaygraph.studies.sweeps.peaking import Peaking, peaking_for
from swaygraph.studies.sweeps.results import Results
from swaygraph.studies.sweeps.settling import Settling, settling_for
from swaygraph.studies.sweeps.store import Store, is_earlier, stored_tails
from swaygraph.studies.sweeps.suite import Suite
from swaygraph.studies.sweeps.tail import Pace, Tail

if TYPE_CHECKING:
    import xarray as xr

Ports = Sequence[str] | str | None


@strict
def sweep(
    model: Model,
    ground: Any = None,
    forces: Any = None,
    scales: Any = None,
    parameters: Mapping[str, Any] | None = None,
    peaks: Ports = None,
    at_samples: bool = False,
    limits: Mapping[str, float] | None = None,
    solver: Solver | None = None,
    workers: int | None = None,
    executor: Any = None,
    *,
    samples: Mapping[str, Any] | None = None,
    rms: Ports = None,
    residuals: Ports = None,
    histories: Ports = None,
    duration: float | None = None,
    dt: float | None = None,
    tail: float | Tail | None = None,
    folder: Any = None,
    progress: bool | None = None,
) -> "xr.Dataset":
    """Run every combination of records, `scales` and `parameters`, on all cores or on an `executor`.

    The dimensions are `record` (where `ground` or `forces` is a list), `scale`, one for each key of `parameters`, and
    `sample`, along which the columns of `samples` vary together. Each port in `peaks` gives a variable of that name;
    `rms`, `residuals` and `histories` give `<port>_rms`, `<port>_residual` and `<port>_history`. Residuals are read
    after `tail` seconds of free vibration; by default, when the case has come to rest.

    `status` is "ok", "limit" (a port passed its magnitude in `limits`), "diverged" (its peaks are infinite), "failed"
    (its results are NaN) or "chaotic", and `ended` is the time at which the case ended. With a `folder`, finished cases
    are kept there, and the same call goes on where it stopped.
    """
    model, solver, size = as_model(model, "sweep"), chosen(solver), worker_count(workers, executor)
    wanted = _wanted(model, peaks, at_samples, rms, residuals, histories, limits)
    gridded, paired = columns(parameters, "parameters"), columns(samples, "samples")
    given, model = model, set_moving(model, gridded | paired)
    suite = Suite(model, ground, forces, duration, dt, 0.0 if tail is None or isinstance(tail, Tail) else tail)
    grid = CaseGrid(model, suite, scales, gridded, paired)
    for port in wanted.ports:
        (suite.plan.signal if port in wanted.histories else suite.plan.magnitude)(port)
    settling: Settling | Peaking | None = None
    tails = list[float]()
    if isinstance(tail, Tail):  # a study wants the peaks of all the free vibration, which starts with this tail
        settling = peaking_for(suite.plan, wanted.peaks, tail.seconds)
    elif tail is None and wanted.finals:
        pace = Pace(given, wanted.finals)
        tail = pace.to_rest()
        settling = settling_for(suite.plan, wanted.finals, pace.slowest_creep, pace.relaxes and bool(grid.swept))
    if isinstance(tail, Tail):
        begun = None if folder is None else stored_tails(folder, suite, bool(wanted.histories))
        tails = begun or [tail.after(loading) for loading in suite.loadings]
        suite = suite.with_tails(tails)
    suite.plan.lowered.caution_loose()
    if not is_earlier(folder):  # whose cases keep the output times of the unswept model
        tailed = bool(suite.drives[0].tail)
        if wanted.rms and tailed and not any(each.dt for each in suite.loadings):  # the RMS has runs without the tail
            dt = min(suite.with_tails([0.0] * len(suite.drives)).drawing_steps(model, grid.largest, grid.swept))
        if wanted.histories or wanted.at_samples or (wanted.rms and not tailed):
            suite = suite.with_steps(suite.drawing_steps(model, grid.largest, grid.swept))
    results = Results(suite, grid, wanted)
    store = None if folder is None else Store(folder, results, solver, tails)
    if store and store.earlier:
        _caution_unchecked(folder, suite, settling)
    missing = store.restore() if store else [(0, grid.size)]
    left = sum(stop - start for start, stop in missing)
    task = functools.partial(solve, model, wanted, solver, dt, settling)
    pieces = chunks(results, missing, size, len(settling.ports) if settling else 0)
    with (
        progress_bar("sweep", grid.size, grid.size - left, progress) as advance,
        contextlib.closing(parallel_map(task, pieces, size, executor)) as finished,
    ):
        for start, places, block in finished:
            results.put(places, block)
            if store:
                store.save(start, block)
            advance(len(places))
    return results.dataset()


def _caution_unchecked(folder: Any, suite: Suite, settling: Settling | Peaking | None) -> None:
    """For a folder from before tails were free of loading and rest was checked."""
    tail, loadings = suite.drives[0].tail, suite.with_tails([0.0] * len(suite.drives)).loadings
    shaken = tail and any(pieces.end > loading.duration for loading in loadings for pieces in loading.pieces)
    if shaken or (isinstance(settling, Settling) and tail < 0.8 * settling.least):
        caution(
            f"The cases that version 0.1.0 stored in {folder} may not have been at rest after their tail of {tail:g} "
            "s. Choose another folder to compute them again."
        )


def _wanted(model: Model, peaks: Any, at_samples: Any, rms: Any, finals: Any, histories: Any, limits: Any) -> Wanted:
    if limits is not None and not isinstance(limits, Mapping):
        raise Error("limits must map ports to the magnitudes that end a case, as in limits={'storey1.d': 0.1}.")
    bounds = {port: number(size, f"limits[{port!r}]", above=0) for port, size in (limits or {}).items()}
    others = names(rms, "rms"), names(finals, "residuals"), names(histories, "histories")
    if peaks is None and not any(others):
        peaks = list(bounds) or displacements(model, "peaks")
    return Wanted(names(peaks, "peaks"), bool(at_samples), *others, bounds)
