"""The Python side of a pass: loading cases, choosing the method, and driving it to its end."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.errors import Error
from swaygraph.native.jit import Entry
from swaygraph.native.memory import WIDTH, aligned
from swaygraph.solvers.allocation import NO_NEWTON, NOTHING, Allocation, compiled, reading
from swaygraph.solvers.context import (
    DIVERGED,
    DONE,
    FORGETFUL,
    PAUSED,
    STALLED,
    STIFF,
    Reading,
)
from swaygraph.solvers.driver import delays, events, loop, narrows, observers, stiffness
from swaygraph.solvers.driver.recording import count_marks
from swaygraph.solvers.driver.sources import CURVED, plan_routine
from swaygraph.solvers.driver.timeline import MAX_TIMES, Timeline
from swaygraph.solvers.interrupts import check_stop
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.memories import recall
from swaygraph.solvers.methods import GivenUp, Pass
from swaygraph.solvers.monitors import Monitors
from swaygraph.solvers.plan import Plan, Readout
from swaygraph.solvers.program.layout import MOST_EXPONENTIAL
from swaygraph.solvers.steppers.impulses import IMPULSES
from swaygraph.solvers.steppers.tableaus import CLASSIC

MAX_STEPS = 2e9
_EMPTY, _UNLIMITED = np.zeros(1), np.full(WIDTH, np.inf)
_FIRST_STEPS = 300
_WORK_A_TURN = 20_000_000  # doubles of the work array, times steps, between two returns to Python
_MARKS = 1_500_000  # for each case; past so many, the monitors take turns
_EARLY_CHECKS = {True: 40, False: 600}  # by whether the steps are multistep; the errors of others are more erratic
_MOST_RING = 1 << 27
_PATIENCE = 100  # modal steps for each that the loading or the lowest mode needs


class Driver(NamedTuple):
    """The time loop for one stepper: for compiled code, and for Python to call with a budget of steps."""

    address: int
    advance: Callable[[int], int]


class Workspace(Allocation):
    """For one case of a plan, or one vector of cases. One run at a time uses it, and it carries nothing to the next."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        run = self.run
        self.unscaled = np.zeros(run.moving)
        self.budget = 1 + _WORK_A_TURN // (run.places.size + np.size(run.rates.numbers) // 4 + 500)
        """How many steps take some hundredths of a second."""
        self.most_steps = math.inf
        """A pass that has made more attempts at a step counts as stalled."""
        self.ramps = False
        """Whether error control looks out for narrow ramps, as derivatives need, and not only for bumps."""
        self.timelines: Sequence[Timeline] = ()
        self.derived: dict[Any, Any] = {}
        self.monitors: Any = None
        self._marks, self._watched = np.zeros(0), dict[int, Reading]()
        self._restart = compiled(loop.restart, self.lanes).bound(run)
        self._drivers: dict[str | None, Driver] = {}

    def load(self, loading: Loading, timeline: Timeline) -> None:
        """Take on one case."""
        self.loading, self.timeline, self.start, self.timelines = loading, timeline, loading.start, (timeline,)
        run, clock, inputs = self.run, self.run.clock, self.run.inputs
        inputs.table, inputs.factors, run.settings = loading.table, loading.factors, loading.settings
        inputs.curved = loading.curved or bool(self.plan.delays)
        inputs.waves = loading.curved and bool(loading.table[:, CURVED].any())
        clock.times[0], clock.flags[0], clock.intervals[0] = timeline.places
        clock.last[0], clock.earliest[0], clock.final_time[0] = timeline.places[2], loading.earliest, loading.end
        regular = (
            timeline.places[2] > 16
            and timeline.spacing > 0.99 * (loading.sample or math.inf)
            and not (inputs.curved or self.plan.ticks or loading.held)
        )
        clock.plan_routine = compiled(plan_routine).address if regular else 0
        clock.first_time, run.control.creep = loading.first, loading.noise[1]

    def load_lanes(
        self, batch: int, loadings: Sequence[Loading], timelines: Sequence[Timeline], factors: np.ndarray
    ) -> None:
        """Take on a case for each lane. `factors` is (sources, lanes); `batch` picks the parameters' values."""
        run, clock = self.run, self.run.clock
        self.timelines = timelines
        self.use_batch(batch)
        starts = self.plan.start[:, batch * WIDTH :][:, :WIDTH]
        self.start = np.ascontiguousarray(np.broadcast_to(starts, (len(starts), WIDTH)))
        alike, table = len(set(loadings)) == 1, np.stack([loading.table for loading in loadings], axis=1)
        run.inputs.set(table=table, factors=factors, alike=alike, curved=any(each.curved for each in loadings))
        run.inputs.waves = bool(table[..., CURVED].any())
        clock.times[:], clock.flags[:], clock.intervals[:] = zip(*(timeline.places for timeline in timelines))
        clock.last[:], clock.earliest[:] = clock.intervals, [loading.earliest for loading in loadings]
        clock.final_time[:] = [loading.end for loading in loadings]

    def least_scale(self) -> np.ndarray:
        """What errors are measured against at least. A model that stays stuck has no motion but rounding noise."""
        if not self.loading.noise[1]:
            return self.unscaled
        scale = self.unscaled.copy()
        for (first, count), size in zip(self.plan.layout.kinds, self.loading.noise):
            scale[first : first + count] = 1e4 * size
        return scale

    def keep_history(self, history: np.ndarray | None) -> None:
        """From now on, write the start of the work array to a row of `history` at each output time."""
        records = self.run.records
        records.keeping, records.history = history is not None, _EMPTY if history is None else history
        records.width = 0 if history is None else history.shape[1]

    def compare_passes(self, monitors: Monitors) -> None:
        """From now on, keep marks for the next pass to be compared with."""
        records = self.run.records
        if id(monitors) not in self.derived:
            self.derived[id(monitors)] = self.reading(monitors.readout, 3)
        self.monitors, records.monitors = monitors, self.derived[id(monitors)]
        size, intervals = records.monitors.size, max([timeline.places[2] for timeline in self.timelines])
        most = records.most_checks = max(64, _MARKS * self.lanes // (size + 1))
        records.checking, records.comparing = 1, 0
        if len(self._marks) < (needed := count_marks(intervals, self._early_checks(False), size, most)):
            self._marks = records.marks = aligned(needed, fill=None)

    def _early_checks(self, multistep: bool) -> int:
        """An implicit dashpot's force errs only briefly, at its reversals, so every breakpoint is checked for it."""
        every = self.plan.circuit.dissipators and self.monitors is self.plan.monitors
        return MAX_TIMES if every else _EARLY_CHECKS[multistep]

    def observe(self, hook: Entry, watched: Reading, **settings: Any) -> None:
        """From now on, let `hook` look inside the steps. `settings` are fields of the `Observer`."""
        observer = self.run.observer
        observer.hook, observer.reading = compiled(hook, self.lanes).address, watched
        observer.set(**settings)

    def watch(self, hook: Entry, readout: Readout, **settings: Any) -> np.ndarray:
        """`observe` with a new reading, which by default has no limits. Returns its values as (arrays, signals)."""
        watched = reading(readout, observers.ARRAYS)
        defaults = {"smooth": 0, "squaring": 0, "every": 1, "limits": np.full(watched.size, np.inf)}
        self.observe(hook, watched, **defaults | settings)
        return watched.values[:-WIDTH].reshape(observers.ARRAYS, -1)

    def watch_one(self, hook: Entry, signal: int) -> Reading:
        """`observe` one smooth signal, with a reading that is kept for the next run."""
        if signal not in self._watched:
            self._watched[signal] = reading(self.plan.readout(np.array([signal])), observers.ARRAYS)
        self.observe(hook, self._watched[signal], smooth=WIDTH, squaring=0, limits=_UNLIMITED)
        return self._watched[signal]

    def prepare(self, chosen: Pass, longest: Any, calm: Any, stiff: bool = False) -> Driver:
        """Set the method of the next pass, and return the driver for it. `longest` and `calm` are as in `Method`."""
        plan, run, method, multistep = self.plan, self.run, self.run.method, chosen.multistep
        method.multistep, method.tolerance, method.drift = multistep is not None, chosen.tolerance, chosen.drift
        method.longest[0 if self.lanes == 1 else ...] = longest
        run.events.settling = self.settling[multistep is not None]
        run.records.early = self._early_checks(multistep is not None)
        if plan.circuit.reduced:
            chosen, method.modes.length, method.modes.looked = chosen._replace(implicit=None), 0.0, 0.0
        implicit = chosen.implicit if (stiff or not chosen.explicit) and run.moving else None
        method.newton = self.newton(implicit, chosen.tolerance) if implicit else NO_NEWTON
        if len(plan.guards):
            run.events.guards = NOTHING if multistep else self.guards
            run.events.locate = 0 if multistep else compiled(events.locate).address
        run.narrows.hook = run.narrows.met = run.narrows.unresolved = 0
        if chosen.tolerance and not multistep and self.lanes == 1 and len(plan.features.signals):
            self._prepare_narrows(chosen.tolerance)
        if multistep:
            self._prepare_multistep(chosen, float(np.max(longest)) if self.lanes > 1 else longest)
        else:
            method.tableau, method.calm[:] = chosen.explicit or CLASSIC, calm if chosen.tolerance else math.inf
            method.least_steps = chosen.substeps if chosen.tolerance else 1
            controlled, own = chosen.tolerance and self.lanes == 1, run.stiffness
            own.hook = compiled(stiffness.review).address if controlled else 0
            own.gauged = compiled(stiffness.gauge).address if controlled and implicit else 0
            own.switching = bool(chosen.explicit and chosen.implicit)
        if multistep not in self._drivers:
            advance = compiled(loop.advance, self.lanes, multistep)
            self._drivers[multistep] = Driver(advance.address, advance.bound(run))
        return self._drivers[multistep]

    def _prepare_narrows(self, tolerance: float) -> None:
        """A derivative's error at a corner is in proportion to the step, so a law with corners has finer details."""
        plan, own, survey = self.plan, self.run.narrows, self.plan.features
        found = survey.at(self.loading.settings)
        if not (wanted := found.bump | self.ramps).any():
            return
        if narrows not in self.derived:
            self.derived[narrows] = self.reading(plan.readout(survey.signals), 2)
        tolerance = min(max(tolerance, 1e-10), 1e-4)
        details = found.gap * np.where(survey.smooth[found.instance], 1, tolerance ** (0.5 if self.ramps else 0.25))
        own.set(slots=found.instance[wanted], places=found.place[wanted], widths=found.width[wanted])
        own.set(details=details[wanted], narrow=np.zeros(wanted.sum(), np.int64), count=int(wanted.sum()), steps=-1)
        own.set(hook=compiled(narrows.limit).address, arguments=self.derived[narrows], pace=2 * tolerance**0.125)

    def _prepare_multistep(self, chosen: Pass, longest: float) -> None:
        plan, method = self.plan, self.run.method
        if not plan.multistep:
            raise Error(
                "Adams and Exponential cannot run events, ticks, delays or nonlinear loops. Use RK4 or the default."
            )
        if chosen.multistep == "impulses" and plan.coupling:
            step = longest if plan.circuit.reduced else 0.0
            if self.derived.get(IMPULSES, [None])[0] != step:
                self.derived[IMPULSES] = step, plan.coupling.memory(step)
            method.dissipators = self.derived[IMPULSES][1]
            method.dissipators.precision = min(3e-3, 0.1 / chosen.substeps)
        if chosen.multistep != "exponential":
            method.even = plan.adams_rates[self.batch]
            return
        spacing = self.timelines[int(self.run.clock.chosen.argmax()) if self.lanes > 1 else 0].spacing
        if plan.propagator is None or (self.lanes == 1 and self.loading.curved) or not spacing:
            raise Error(
                f"Exponential needs at most {MOST_EXPONENTIAL[1]} states and 10 nonlinear forces, a linear or held "
                "signal, and a dt and duration that fit its samples. Use the default solver."
            )
        parts = chosen.substeps if self.lanes > 1 else spacing / longest
        even, odd = plan.propagator.steps(spacing / max(1, math.ceil(parts - 1e-6)), chosen.substeps < 1)
        method.even, method.odd, method.priming = even[self.batch], odd[self.batch], plan.propagator.start[self.batch]
        method.remembered = len(plan.propagator.past) * self.lanes

    def restart(self, chosen: Pass, scale: np.ndarray) -> None:
        """Go to the start of the cases that are loaded, with errors measured against at least `scale`."""
        resumed = self.lanes == 1 and self.loading.snapshot.origins is not None
        self.run.start = self.plan.without_hints(self.start) if resumed and chosen.multistep else self.start
        self.run.least_scale = scale
        self._restart()
        if self.lanes == 1 and (self.plan.delays or self.loading.snapshot.past):
            recall(self.run, self.loading.snapshot, chosen)

    def finish(self, driver: Driver) -> int:
        """Drive the pass to its end. Returns how its first case ended."""
        run, clock, before, counted = self.run, self.run.clock, 0.0, 0
        effort = 1 if self.plan.plain and not run.inputs.curved and not run.method.newton.step else 10
        check_stop()
        while (paused := driver.advance(1 + int(min(self.budget // effort, self.most_steps)))) != DONE:
            check_stop()
            if run.control.steps + run.control.rejected > self.most_steps:
                return STALLED
            if self.plan.circuit.reduced and self._held_back():
                raise GivenUp
            if paused == FORGETFUL:
                if run.delays.ring.size > _MOST_RING:
                    return FORGETFUL
                delays.lengthen(run.delays)
            attempts = effort * (run.control.steps + run.control.rejected)
            if paused == PAUSED and self.lanes == 1 and not run.method.multistep and attempts - counted > 300_000:
                now, loaded = clock.start[0] + clock.elapsed[0] - clock.first_time, self.loading.loaded
                if (now - before) * MAX_STEPS < (attempts - counted) * (loaded - now if now < loaded else now):
                    return STALLED
                before, counted = now, attempts
        return int(clock.status[0])

    def _held_back(self) -> bool:
        """Whether devices that are stiff beside a reduced structure keep the steps of a first pass far too short.

        Implicit steps through the structure's own matrices are then quicker, unless those are very large.
        """
        run, reduced = self.run, self.plan.circuit.reduced
        attempts, now = run.control.steps + run.control.rejected, run.clock.start[0] + run.clock.elapsed[0]
        needed = max(run.clock.interval, 100 * (now - run.clock.first_time) / max(each.period for each in reduced))
        patience = _PATIENCE * max(1.0, sum(each.size for each in reduced) / 1000) ** 1.5
        return run.method.tolerance > 0 and run.method.least_steps == 1 and attempts > patience * (needed + 100)

    def attempt(
        self, chosen: Pass, scale: np.ndarray, stiff: bool = False, escort: Callable[[Driver], Driver] | None = None
    ) -> tuple[int, bool]:
        """Make one pass of a single case. Returns how it ended, and whether the model is now known to be `stiff`.

        A pass that may switch starts over on first meeting stiffness, so that no explicit step's noise is left in it.
        At each start, an `escort` gives what drives the pass in the driver's place.
        """
        loading = self.loading
        driver = self.prepare(chosen, loading.longest_step(chosen, self.timeline), loading.calm, stiff)
        self.restart(chosen, scale)
        status = self.finish(escort(driver) if escort else driver)
        if status == STIFF:
            return self.attempt(chosen, scale, True, escort)
        early = status in (DIVERGED, STALLED) and self.run.control.steps < _FIRST_STEPS
        if early and chosen.explicit and chosen.implicit and not stiff:
            # Even the shortest explicit step may be unstable, before the stiffness could be measured.
            if (again := self.attempt(chosen, scale, True, escort))[0] == DONE:
                return again
            return self.attempt(chosen._replace(implicit=None), scale, False, escort)
        return status, stiff

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        """Let go of what belongs to the run, and become idle."""
        run = self.run
        self.keep_history(None)
        run.records.checking, run.observer.hook, self.most_steps, self.ramps = 0, 0, math.inf, False
        run.control.gauging = 0
        run.observer.sums, run.records.samples, run.method.first_step = _EMPTY, NOTHING, 0.0
        if len(self._marks) > _MARKS:
            self._marks = run.records.marks = np.zeros(0)
        self.plan.idle.append(self)


def borrowed(plan: Plan) -> Workspace:
    """An idle workspace of the plan, or a new one. It goes back at the end of a `with` block."""
    try:
        return plan.idle.pop()
    except IndexError:
        return Workspace(plan)
