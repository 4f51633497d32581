"""The memory of one run, and the Python side of a pass through it."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from swaygraph.blocks.circuit import Ids, Latch
from swaygraph.errors import Error
from swaygraph.graphs.rows import joined
from swaygraph.native.jit import Entry, entry
from swaygraph.native.memory import WIDTH, Floats, aligned
from swaygraph.native.simd import larger, load, splat, store
from swaygraph.simulation.runaway import TRAVEL
from swaygraph.solvers import stride
from swaygraph.solvers.context import (
    DIVERGED,
    DONE,
    FORGETFUL,
    PAUSED,
    STALLED,
    STIFF,
    Latches,
    March,
    Memory,
    Newton,
    Reading,
)
from swaygraph.solvers.driver import delays, events
from swaygraph.solvers.driver.delays import forget
from swaygraph.solvers.driver.loop import march
from swaygraph.solvers.driver.timeline import Timeline
from swaygraph.solvers.interrupts import check_stop
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Pass
from swaygraph.solvers.plan import Plan, Readout
from swaygraph.solvers.program.assembler import MARGIN
from swaygraph.solvers.program.interpreter import copy
from swaygraph.solvers.program.layout import MOST_EXPONENTIAL
from swaygraph.solvers.steppers.implicit import implicit_step, project
from swaygraph.solvers.steppers.runge_kutta import TINY
from swaygraph.solvers.steppers.tableaus import CLASSIC, MOST_STAGES, Tableau

NOTHING = Reading()
MAX_STEPS = 2e9
_FIRST_STEPS = 300
_NO_NEWTON = Newton()
_WORK_A_TURN = 20_000_000  # doubles of the work array, times steps, between two returns to Python


def reading(readout: Readout, hook: Entry | None = None, lanes: int = 1, smooth: int = 0) -> Reading:
    size = len(readout.signals) * lanes
    values = aligned(10 * size + WIDTH)
    return Reading(
        hook=hook.address if hook else 0, program=readout.programs[0], size=size, values=values, smooth=smooth
    )


def latches(plan: Plan, wanted: list[Latch], hook: Entry | None = None) -> Latches:
    if not wanted:
        return Latches(reading=Reading())
    places = plan.layout.place[joined([latch.states for latch in wanted])] * plan.lanes
    values = plan.readout(joined([latch.values for latch in wanted]))
    read = reading(values, hook, plan.lanes)
    covered = np.count_nonzero((places[0] <= plan.layout.place) & (plan.layout.place < places[0] + read.size))
    stretch = covered == len(places) and (np.diff(places) == 1).all()
    return Latches(reading=read, count=len(places), places=places, stretch=bool(stretch))


def new_march(plan: Plan) -> March:
    """The arrays for one batch of a plan's cases."""
    layout, lanes = plan.layout, plan.lanes
    size, moving, margin = layout.reserve() * lanes, layout.moving * lanes, MARGIN * lanes
    bounds = np.array([(first, first + count) for first, count in layout.kinds], dtype=np.int64)
    sources = len(plan.circuit.sources) * lanes
    work, side, spare = (
        aligned(length + 2 * margin)[margin:] for length in (size, size, max(3 * moving, moving + size))
    )
    return March(
        rates=plan.rates[0],
        size=size,
        moving=moving,
        kept=layout.kept * lanes,
        paired=layout.paired * lanes,
        kinds=len(bounds),
        kind_bounds=bounds * lanes,
        unknown_place=layout.unknowns * lanes,
        source_place=layout.sources * lanes,
        sources=sources,
        slope_place=layout.slopes * lanes,
        past_place=layout.past * lanes,
        bends=aligned(sources),
        scratch=layout.scratch * lanes,
        newton=_NO_NEWTON,
        steep=bool(plan.circuit.dashpots),
        work=work,
        side=side,
        spare=spare,
        state=aligned(moving),
        stages=aligned(MOST_STAGES * moving),
        scale=aligned(moving),
        kind_peaks=aligned(len(bounds) * lanes),
        offsets=aligned(sources),
        slopes=aligned(sources),
        travel=aligned(TRAVEL * WIDTH),
        monitors=NOTHING,
        gauge=NOTHING,
        guards=NOTHING,
        observer=NOTHING,
        settle=latches(plan, plan.settles),
        limits=latches(plan, plan.limits),
        memory=Memory(),
    )


@entry
def restart(run: March, start: Floats, scale: Floats, lanes: int) -> None:
    """Go back to t = 0, with errors measured against at least `scale`."""
    for i in range(0, run.size, WIDTH):
        store(run.work, i, splat(0.0))
        store(run.side, i, splat(0.0))
    copy(run.work, start, run.kept)
    for i in range(run.source_place + run.sources, run.source_place + run.sources + lanes):
        run.work[i] = run.side[i] = 1.0
    for i in range(0, run.moving, WIDTH):
        store(run.scale, i, larger(larger(abs(load(start, i)), load(scale, i)), TINY))
    for i in range(run.sources):
        run.offsets[i] = run.slopes[i] = 0.0
    for i in range(run.kinds * lanes):
        run.kind_peaks[i] = 0.0
    for i in range(run.monitors.size, 3 * run.monitors.size):
        run.monitors.values[i] = 0.0
    for i in range(4 * run.gauge.size):
        run.gauge.values[i] = 0.0
    for i in range(TRAVEL * WIDTH):
        run.travel[i] = 0.0
    if run.memory.count:
        forget(run.memory)
    run.proposal, run.implicit = 1 / TINY, run.newton.step != 0


def steps_a_turn(run: March) -> int:
    """How many steps take some hundredths of a second."""
    return _WORK_A_TURN // (run.size + np.size(run.rates.numbers) // 4 + 500)


class Workspace:
    """One run at a time uses it. It is reset in full before each pass, so it carries nothing from run to run."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.run = plan, new_march(plan)
        self.unscaled = np.zeros(self.run.moving)
        self._newton: Newton | None = None
        self._steps_a_turn = steps_a_turn(self.run)
        circuit, run = plan.circuit, self.run
        if len(plan.guards):
            run.guards = reading(plan.readout(plan.guards), events.locate)
        if len(plan.guards) or plan.settles:
            owners = [circuit.owner(state)[0] for latch in plan.settles for state in latch.states.tolist()]
            run.settle.reading.hook = events.settle.address
            run.settle.phases = np.unique(owners, return_inverse=True)[1].astype(np.int64)
            flags = [each.loop.memory for each in plan.layout.loops.values() if not each.loop.linear]
            run.loops, run.loop_flags = len(flags), np.array(flags, dtype=np.int64)
        if plan.ticks:
            run.ticks = self._ticks()
        if circuit.delays:
            inputs, seconds = (np.concatenate(column) for column in zip(*(d[1:] for d in circuit.delays)))
            run.memory = Memory(
                reading=reading(plan.readout(inputs), delays.remember),
                recall=delays.recall.address,
                shorten=delays.shorten.address,
                peaks=np.zeros(len(inputs)),
                count=len(inputs),
                place=plan.layout.delays,
                seconds=seconds,
                longest=seconds.max(),
                cursors=np.zeros(len(inputs), dtype=np.int64),
            )
            self._lengthen_memory(1024)

    def _ticks(self) -> Latches:
        ordered = sorted(self.plan.ticks, key=lambda latch: not latch.visible)
        ticks, visible = latches(self.plan, ordered, events.tick), [latch for latch in ordered if latch.visible]
        phases: Ids = self.plan.system.phases(
            *(joined([getattr(latch, name) for latch in visible]) for name in ("states", "values"))
        )
        hidden = np.full(ticks.count - len(phases), phases.max(initial=-1) + 1)
        ticks.phases = np.concatenate([phases, hidden]).astype(np.int64)
        ticks.last_phase = int(ticks.phases[-1] if len(hidden) else phases.max())
        ticks.periods = np.concatenate([latch.period for latch in ordered])
        return ticks

    def _lengthen_memory(self, capacity: int) -> None:
        memory = self.run.memory
        memory.capacity, memory.ring = capacity, np.zeros(capacity * (2 + delays.POINTS * memory.reading.size))

    def _implicit(self, method: Tableau, tolerance: float) -> Newton:
        if self._newton is None:
            (shape, program), kept = self.plan.jacobian, self.run.kept
            arrays = {name: aligned(3 * kept) for name in ("diagonals", "base", "change", "spare")}
            entries = {name: np.zeros(shape.starts[shape.size]) for name in ("jacobian", "factors")}
            arrays["errors"] = aligned(self.run.size + 2 * MARGIN)[MARGIN:]
            hooks = {"step": implicit_step.address, "project": project.address}
            self._newton = Newton(pattern=shape, program=program, **hooks, **arrays, **entries)
            self._gauge = reading(self.plan.gauge)
        newton = self._newton
        newton.zero_from("tolerance")
        newton.method, newton.tolerance = method, max(0.01 * tolerance, 1e-15) if tolerance else 1e-11
        newton.hasty, newton.linear = self.plan.smooth or self.plan.affine, self.plan.affine
        newton.diagonals[:] = method.diagonal
        newton.diagonals[: self.plan.layout.kinds[1][1]] = method.position_diagonal
        return newton

    def load(self, loading: Loading, timeline: Timeline) -> None:
        run, self.loading, self.timeline = self.run, loading, timeline
        run.source_table, run.curved = loading.table, loading.curved or run.memory.count > 0
        run.times, run.flags = timeline.times, timeline.flags
        run.intervals, run.earliest, run.creep = len(timeline.times) - 1, loading.earliest, loading.noise[1]

    def least_scale(self) -> np.ndarray:
        """What errors are measured against at least. A model that stays stuck has no motion but rounding noise."""
        if not self.loading.noise[1]:
            return self.unscaled
        scale = self.unscaled.copy()
        for (first, count), size in zip(self.plan.layout.kinds, self.loading.noise):
            scale[first : first + count] = 1e4 * size
        return scale

    def attempt(self, way: Pass, scale: np.ndarray, stiff: bool = False) -> tuple[int, bool]:
        """Make one pass. Returns how it ended, and whether the model is now known to be `stiff`.

        A pass that may switch starts over on first meeting stiffness, so that no explicit step's noise is left in it.
        """
        if way.multistep:
            return self._stride(way, scale), stiff
        run, implicit = self.run, way.implicit if (stiff or not way.explicit) and self.run.moving else None
        run.explicit, run.switching = way.explicit or CLASSIC, bool(way.explicit and way.implicit)
        run.tolerance, run.least_steps = way.tolerance, way.substeps if way.tolerance else 1
        run.longest_step = self.loading.longest_step(way, self.timeline)
        run.calm = self.loading.calm if way.tolerance else math.inf
        while True:
            run.newton = self._implicit(implicit, way.tolerance) if implicit else _NO_NEWTON
            run.gauge = self._gauge if implicit else NOTHING
            check_stop()
            run.zero_from("interval")
            restart(run, self.loading.start, scale, 1)
            status = self._march()
            if status == STIFF:
                return self.attempt(way, scale, stiff=True)
            if status in (DIVERGED, STALLED) and run.switching and not stiff and run.steps < _FIRST_STEPS:
                # Even the shortest explicit step may be unstable, before the stiffness could be measured.
                if (again := self.attempt(way, scale, stiff=True))[0] == DONE:
                    return again
                return self.attempt(way._replace(implicit=None), scale)
            if status != FORGETFUL:
                return status, stiff
            if run.memory.ring.size > 1 << 27:
                return status, stiff
            self._lengthen_memory(4 * run.memory.capacity)

    def _stride(self, way: Pass, scale: np.ndarray) -> int:
        plan, run, spacing = self.plan, self.run, self.timeline.spacing
        if not plan.strides:
            raise Error(
                "Adams and Exponential cannot run events, ticks, delays or nonlinear loops. Use RK4 or the default."
            )
        run.tolerance = 0.0
        run.longest_step, loop = self.loading.longest_step(way, self.timeline), stride.adams
        if way.multistep == "exponential":
            if plan.linear is None or self.loading.curved or not spacing:
                raise Error(
                    f"Exponential needs at most {MOST_EXPONENTIAL[1]} states and 10 nonlinear forces, a linear or held "
                    "signal, and a dt and duration that fit its samples. Use the default solver."
                )
            h = spacing / max(1, math.ceil(spacing / run.longest_step - 1e-6))
            run.leap, run.priming, loop = plan.linear.step(h)[0], plan.linear.start[0], stride.exponential
        else:
            run.leap = plan.adams_rates[0]
        run.zero_from("interval")
        restart(run, self.loading.start, scale, 1)
        budget = 1 + self._steps_a_turn // math.ceil(self.loading.duration / run.intervals / run.longest_step)
        while (status := loop(run, budget)) == PAUSED:
            check_stop()
        return status

    def _march(self) -> int:
        run, before, counted = self.run, 0.0, 0
        effort = 1 if self.plan.plain and not run.curved and not run.newton.step else 10
        while (status := march(run, 1 + self._steps_a_turn // effort)) == PAUSED:
            check_stop()
            if (attempts := effort * (run.steps + run.rejected)) - counted > 300_000:
                now = run.start + run.elapsed
                if (now - before) * MAX_STEPS < (attempts - counted) * (
                    (self.loading.loaded if now < self.loading.loaded else 2 * now) - now
                ):
                    return STALLED
                before, counted = now, attempts
        return status


@contextlib.contextmanager
def borrowed(plan: Plan) -> Iterator[Workspace]:
    """An idle workspace of the plan, or a new one."""
    try:
        workspace = plan.idle.pop()
    except IndexError:
        workspace = Workspace(plan)
    yield workspace
    run = workspace.run
    run.history = run.marks = run.sums = None  # type: ignore[assignment]
    run.recording, run.checking, run.observer, run.first_step = 0, 0, NOTHING, 0.0
    plan.idle.append(workspace)
