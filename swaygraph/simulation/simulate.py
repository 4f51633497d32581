"""`simulate`."""

import copy
import math
from collections.abc import Mapping

import numpy as np

from swaygraph.errors import Error, strict
from swaygraph.graphs.model import Model, as_model
from swaygraph.signals.waveform import Waveform
from swaygraph.simulation.preload import beginning
from swaygraph.simulation.reduction import moved, quickest_plan
from swaygraph.simulation.routes import Routes
from swaygraph.simulation.run import Run
from swaygraph.simulation.runaway import TAIL_OUTPUTS, run_away
from swaygraph.simulation.solution import Solution
from swaygraph.simulation.state import State, loaded, snapshot_for
from swaygraph.solvers.accuracy.refinement import ROUGH_PASS
from swaygraph.solvers.accuracy.survey import survey
from swaygraph.solvers.diagnosis import Diverged, diverged
from swaygraph.solvers.driver.travel import EARLY, LEFT, REACH, TRAVEL
from swaygraph.solvers.interrupts import Stopped
from swaygraph.solvers.loading import Loading, forced, nothing_moves
from swaygraph.solvers.methods import GivenUp, Solver, chosen
from swaygraph.solvers.workspace import borrowed


@strict
def simulate(
    model: Model,
    ground: Waveform | Mapping[str, Waveform] | None = None,
    forces: Mapping[str, Waveform] | None = None,
    duration: float | None = None,
    dt: float | None = None,
    solver: Solver | None = None,
    start: State | None = None,
) -> Run:
    """Run a model under a ground acceleration, applied forces, or its initial motion.

    `ground` is a signal, or one for each direction, as in `{"x": east, "y": north}`. `forces` maps a mass's name to a
    signal. A `duration` past the end of the input adds free vibration. `dt` is the output spacing, never the accuracy:
    by default the input's samples or, where there are none, fine enough to draw the response.

    From a `start`, such as another run's `final`, the time goes on. An input that was acting then goes on too, and any
    other starts from its beginning. The loads of a `static` state stay on, besides `ground` and `forces`.
    """
    plan = quickest_plan(loaded(as_model(model, "simulate"), start), forced(forces), solver, start)
    snapshot = beginning(plan) if start is None else snapshot_for(start, plan, "start")
    loading = Loading(plan, snapshot, ground, forces, duration, dt)
    if loading.still:
        raise nothing_moves()
    if loading.dt is None:
        loading.dt = drawing_step(loading, every_cycle=True)
    routes = Routes(loading, chosen(solver))
    if plan.softens or routes.first.travel[REACH] > routes.first.travel[EARLY]:
        _refuse_collapse(routes.controlled(routes.first), routes.first)
    return Run(routes, start)


def _refuse_collapse(loading: Loading, solution: Solution) -> None:
    plan = loading.plan

    def follow(_: np.ndarray, factor: float) -> np.ndarray:
        tail = factor * loading.duration
        longer = Loading(
            plan, loading.snapshot, loading.ground, loading.forces, loading.duration, tail / TAIL_OUTPUTS, tail
        )
        try:
            return Routes(longer, ROUGH_PASS).first.travel[None]
        except Stopped:
            raise
        except Error as error:
            return error.travel[None] if isinstance(error, Diverged) else np.full((1, TRAVEL), np.nan)

    if run_away(solution.travel[None], plan.affine, plan.softens, bool(loading.pieces), follow)[0]:
        own = solution.plan
        positions = solution.stored[-1, : own.layout.kinds[0][1]]
        port = own.circuit.label(int(np.argmax(own.layout.place == np.abs(positions).argmax())))
        raise diverged(port, solution.travel[LEFT] or loading.end, solution.travel)


def drawing_step(loading: Loading, every_cycle: bool = False) -> float:
    """A round spacing that gives some 40 points to a cycle, judged by the steps of a rough pass.

    These average over the run. With `every_cycle` it also suits a vibration that soon dies out.
    """
    loading = copy.copy(loading)
    try:
        survey(loading)
        with borrowed(loading.plan) as workspace:
            workspace.load(loading, loading.timeline(checked=True))
            workspace.attempt(ROUGH_PASS.only_pass, workspace.least_scale())
            steps, reached = workspace.run.control.steps, workspace.run.control.scale.copy()
    except GivenUp:
        return drawing_step(moved(loading, None), every_cycle)
    waves = max((loading.duration / pieces.shortest_period for pieces in loading.pieces), default=0)
    x, v = (reached[first : first + count] for first, count in loading.plan.layout.kinds[:2])
    if every_cycle and x.max(initial=0) > loading.noise[0] and np.isfinite(reached).all():
        lengths = np.maximum(x, 1e-3 * x.max()) if len(x) == len(v) else x.max()
        waves = max(waves, loading.duration * (v / lengths).max(initial=0) / math.tau)
    points = max(1000, min(max(2 * steps, 40 * waves), 1e6, 5e7 / (loading.plan.layout.kept + 1)))
    step = min([loading.duration / points, *(max(p, loading.duration / 1e6) for p in loading.plan.periods[:1])])
    power = 10.0 ** math.floor(math.log10(step))
    step = max(digit * power for digit in (1, 2, 5) if digit * power <= step * (1 + 1e-9))
    return loading.duration / math.ceil(loading.duration / step - 1e-9)
