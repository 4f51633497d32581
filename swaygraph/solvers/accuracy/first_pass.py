"""Which pass of even steps the default solver tries first: with the method that was fastest on such models."""

import math

import numpy as np

from swaygraph.native.jit import entry
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import case_largest, each, larger, load, put, root, splat, store
from swaygraph.solvers.allocation import compiled
from swaygraph.solvers.context import TINY, Context
from swaygraph.solvers.driver.evaluation import compute
from swaygraph.solvers.driver.loop import go_to
from swaygraph.solvers.driver.timeline import Timeline
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import GivenUp, Pass
from swaygraph.solvers.program.layout import MOST_EXPONENTIAL
from swaygraph.solvers.steppers.tableaus import CLASSIC
from swaygraph.solvers.workspace import Workspace

_SMALL = 32  # states
_STIFF = 4  # radians for each sample
_EXACT = 1e4  # radians for each sample, up to which a matrix exponential needs no second opinion
_COMFORTABLE = 0.3  # radians for each Adams step; nearer to instability its error is far larger
_SUBSTEPS = (2, 3, 4, 6, 8, 12, 16, 24, 32)  # few choices, so that the lanes of a sweep mostly agree
_FEWEST_IMPULSES = 12  # steps for each sample
_NUDGE, _ROUNDS = 1e-12, 48


def first_pass(workspace: Workspace, loading: Loading, timeline: Timeline, lane: int = 0) -> Pass | None:
    """None where only error control applies."""
    plan, spacing = workspace.plan, timeline.spacing
    if plan.circuit.dissipators:
        longest = min([spacing, *(pieces.shortest_period / 32 for pieces in loading.pieces)])
        fastest = 0.0 if plan.circuit.reduced else fastest_at_rest(workspace)[0]
        needed = max(fastest * spacing / _COMFORTABLE, _FEWEST_IMPULSES * spacing / longest) if spacing else math.inf
        if not needed < 200:
            raise GivenUp
        return Pass(None, substeps=math.ceil(needed), multistep="impulses")
    if plan.circuit.reduced:
        sampled = spacing and loading.sample and not loading.curved
        return Pass(CLASSIC, substeps=2) if sampled and plan.plain and not plan.circuit.kinks else None
    if loading.curved or not spacing or not plan.multistep or plan.circuit.dashpots or plan.circuit.kinks:
        return None
    small, case = plan.layout.moving <= _SMALL, (workspace.batch * WIDTH + lane) % plan.circuit.cases
    if plan.smooth and plan.layout.moving <= MOST_EXPONENTIAL[1]:
        worthwhile = plan.layout.moving <= 4 * _SMALL or plan.rate_bound * spacing > 10 * _STIFF
        if not (worthwhile and plan.propagator):
            return None
        turn = plan.propagator.fastest[case] * spacing
        sparing = turn <= 1 or (plan.lanes == 1 and turn < _EXACT and not plan.propagator.laws_feel_fast(spacing))
        return Pass(None, substeps=0.5 if sparing else 1, multistep="exponential")
    if small and plan.propagator and plan.propagator.fastest[case] * spacing > _STIFF:
        return Pass(None, substeps=1, multistep="exponential")
    if loading.held or (small and plan.settles and plan.lanes == 1):  # in lanes, every case pays for each one's kinks
        return None
    needed = fastest_at_rest(workspace)[lane] * spacing / _COMFORTABLE * (4 / 3 if plan.limits else 1)  # sharper kinks
    substeps = next((count for count in _SUBSTEPS if not count < needed), _SUBSTEPS[-1] * (needed < 45))
    return Pass(None, substeps=substeps, multistep="adams") if substeps else None


def fastest_at_rest(workspace: Workspace, everywhere: bool = False) -> np.ndarray:
    """For each lane, the largest magnitude of an eigenvalue of the undeformed model.

    Unless it looks `everywhere`, it leaves out the states that no displacement moves.
    """
    key, derived = (fastest_at_rest, workspace.batch, everywhere), workspace.plan.derived
    if key not in derived or workspace.plan.circuit.settings:
        run, found = workspace.run, np.zeros(WIDTH)
        kinds = workspace.plan.layout.kinds
        direction = np.zeros((run.moving // workspace.lanes, workspace.lanes))
        for first, count in kinds if everywhere else [kinds[0] if kinds[0][1] else (0, 1)]:
            direction[first : first + count] = np.cos(math.pi * np.arange(count) + 0.3)[:, None]  # neighbours opposed
        compiled(_power_iteration, workspace.lanes)(run, np.zeros(run.kept), direction, found)
        derived[key] = found
    return derived[key]


@entry
def _power_iteration(run: Context, rest: Floats, direction: Floats, out: Floats) -> None:
    """The mean growth over the last sixteen rounds. An even count cancels the swing between x and v."""
    go_to(run, 0, rest, run.zeros)
    compute(run, run.rates, run.work, run.stages)
    growth = each(run, 1.0)
    for iteration in range(_ROUNDS):
        for i in range(0, run.moving, WIDTH):
            store(run.work, i, _NUDGE * load(direction, i))
        compute(run, run.rates, run.work, run.errors)
        size = splat(TINY)
        for i in range(0, run.moving, WIDTH):
            store(direction, i, (load(run.errors, i) - load(run.stages, i)) / _NUDGE)
            size = larger(abs(load(direction, i)), size)
        gain = case_largest(run, size)
        for i in range(0, run.moving, WIDTH):
            store(direction, i, load(direction, i) / gain)
        if iteration >= _ROUNDS - 16:
            growth *= root(root(root(root(gain))))
    put(run, out, 0, growth)
