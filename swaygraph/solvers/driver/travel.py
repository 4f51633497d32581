"""How far each case moves, in terms of the sum of its displacements' magnitudes. This is how a collapse is noticed."""

from swaygraph.native.jit import inline
from swaygraph.native.memory import WIDTH, Each
from swaygraph.native.simd import anywhere, case_total, each, get, larger, load, put, select, splat
from swaygraph.solvers.context import DIVERGED, FARTHEST, LARGEST, Context
from swaygraph.solvers.driver.evaluation import retire

EARLY, REACH, LEFT, FIRST, LATEST, TURNED, TRAVEL = range(7)
"""The entries of a run's travel: the largest sum in the first three quarters of the run, and in all of it; the time
from which it stayed ten times beyond any that it had turned back from; the largest in the first quarter; the present
sum; and the largest that it has turned back from."""


@inline
def _raise(run: Context, entry: int, value: Each) -> Each:
    value = larger(value, get(run, run.records.travel, entry * run.lanes))
    put(run, run.records.travel, entry * run.lanes, value)
    return value


@inline
def check_bounds(run: Context, mask: Each) -> None:
    """Note how far the cases in `mask` have moved, and end those that have diverged."""
    clock, travel, positions, others = run.clock, run.records.travel, each(run, 0.0), splat(0.0)
    for i in range(0, run.places.kind_bounds[1], run.lanes):
        positions += abs(get(run, run.work, i))
    for i in range(0, run.moving, WIDTH):
        others += abs(load(run.work, i))
    now = clock.start + clock.elapsed
    latest = get(run, travel, LATEST * run.lanes)
    left = get(run, travel, LEFT * run.lanes)
    size, done, length = select(mask, positions, latest), now - clock.first_time, clock.final_time - clock.first_time
    turned = _raise(run, TURNED, select(size < latest, latest, 0.0))
    put(run, travel, LEFT * run.lanes, select(size > 10 * turned, select(left, left, now * mask), 0.0))
    put(run, travel, LATEST * run.lanes, size)
    _raise(run, EARLY, select(done <= 0.75 * length, size, 0.0))
    _raise(run, FIRST, select(done <= 0.25 * length, size, 0.0))
    _raise(run, REACH, size)
    lost = mask * (1.0 - (positions < FARTHEST) * (case_total(run, others) < LARGEST))
    if anywhere(lost):
        retire(run, lost, DIVERGED)
