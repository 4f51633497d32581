"""The Python side: passes through one vector of cases, until each has its result."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from swaygraph.native.memory import WIDTH, aligned, location
from swaygraph.simulation.cases import DIVERGENT, LIMIT, OK, Outcome, Wanted
from swaygraph.simulation.runaway import TRAVEL
from swaygraph.solvers.accuracy.comparison import disagreement
from swaygraph.solvers.accuracy.refinement import UNSETTLED, Ladder
from swaygraph.solvers.accuracy.rounding import doubt
from swaygraph.solvers.context import DIVERGED, DONE, LIMITED, PAUSED, STIFF, Reading
from swaygraph.solvers.driver import sources
from swaygraph.solvers.driver.timeline import Timeline
from swaygraph.solvers.interrupts import check_stop
from swaygraph.solvers.lanes.march import march_lanes
from swaygraph.solvers.lanes.shared import Lanes
from swaygraph.solvers.lanes.stride import adams_lanes, exponential_lanes
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Auto, Pass, Solver
from swaygraph.solvers.plan import Plan, Readout
from swaygraph.solvers.steppers.propagator import RESOLVED
from swaygraph.solvers.workspace import new_march, reading, restart, steps_a_turn

_LEVELS = 5  # a case that climbs further is solved on its own
_EACH = (
    "longest_step",
    "earliest",
    "calm",
    "durations",
    "live",
    "start",
    "span",
    "elapsed",
    "proposal",
    "mask",
    "due",
    "jumped",
    "ending",
    "lengths",
    "outputs",
)
_COUNTS = ("times", "flags", "intervals", "histories", "status", "reached")


class VectorSolver:
    def __init__(self, plan: Plan, wanted: Wanted, solver: Solver, outcome: Outcome) -> None:
        self.plan, self.wanted, self.outcome, self.checked = plan, wanted, outcome, isinstance(solver, Auto)
        self.solver = solver
        self.run = run = new_march(plan)
        self._readings: list[tuple[Reading, Readout]] = []
        self._timelines: dict[int, Timeline] = {}
        for held, latches in ((run.settle, plan.settles), (run.limits, plan.limits)):
            if latches:
                self._readings.append((held.reading, plan.readout(np.concatenate([each.values for each in latches]))))
        if self.checked:
            run.monitors, run.checking, run.marks = self._reading(plan.monitors.readout), 1, np.zeros(0)
        sampled = [*wanted.histories, *wanted.rms, *wanted.finals, *(wanted.peaks if wanted.at_samples else ())]
        self.squared = wanted.rms if self.checked and not wanted.at_samples else ()
        watched = {*wanted.limits, *self.squared, *(() if wanted.at_samples else wanted.peaks)}
        self.watched = sorted(watched, key=lambda port: (plan.rough[plan.signal(port)], port))
        self.observer = self._ports(self.watched, plan.clipped)
        self.observer.smooth = WIDTH * sum(not plan.rough[plan.signal(port)] for port in watched)
        self.lanes = Lanes(
            run=run,
            factors=aligned(run.sources),
            lines=aligned(3 * run.sources),
            samples=self._ports(sampled, {}),
            squaring=bool(self.squared),
            recorded=len(wanted.histories),
            limits=np.repeat([float(wanted.limits.get(port, np.inf)) for port in self.watched], WIDTH),
            **{name: aligned(WIDTH) for name in _EACH},
            **{name: np.zeros(WIDTH, np.int64) for name in _COUNTS},
        )
        needed = plan.system.upstream(np.array([plan.signal(port) for port in sampled], dtype=np.int64))
        self.lanes.samples.smooth = not (needed & plan.system.moving & plan.system.computed).any()
        self.arrays: dict[str, np.ndarray] = vars(self.lanes)["_held"]

    def _reading(self, readout: Readout) -> Reading:
        self._readings.append((reading(readout, lanes=WIDTH), readout))
        return self._readings[-1][0]

    def _ports(self, ports: Sequence[str], stand_ins: Mapping[int, int]) -> Reading:
        signals = [stand_ins.get(signal, signal) for signal in map(self.plan.signal, ports)]
        return self._reading(self.plan.readout(np.array(signals, dtype=np.int64)))

    def solve(self, batch: int, cases: np.ndarray, loadings: list[Loading], scales: np.ndarray) -> list[int]:
        """Fill in the outcome of up to `WIDTH` cases. Returns those that must be solved on their own."""
        self._load(batch if self.plan.circuit.overrides else 0, loadings, scales)
        if not isinstance(self.solver, Auto):
            waiting, alone = list(range(len(cases))), list[int]()
            while waiting:
                members, live = self._together(self.solver.way, waiting)
                self._pass(self.solver.way, live, np.zeros(self.run.moving), recording=True)
                stiff = live & (self.arrays["status"] == STIFF)
                self._keep(np.flatnonzero(live & ~stiff), cases)
                waiting, alone = (
                    [lane for lane in waiting if lane not in members],
                    alone + cases[stiff[: len(cases)]].tolist(),
                )
            return alone
        rtol, table, alone = self.solver.rtol, self.plan.monitors.table, []
        ladders = {lane: self._ladder(lane, rtol) for lane in range(len(cases))}
        for lane, loading in enumerate(loadings):
            if (
                doubt(*self.plan.stiffest[(self.batch * WIDTH + lane) % self.plan.circuit.cases], loading.loaded)
                >= rtol
            ):
                alone.append(int(cases[lane]))
                del ladders[lane]
        scale, distance = np.zeros((self.run.moving // WIDTH, WIDTH)), np.zeros(2 * WIDTH)
        while ladders:
            way = min(
                (ladder.way for ladder in ladders.values()),
                key=lambda w: (-bool(w.multistep), w.substeps, -w.tolerance),
            )
            members, live = self._together(way, [lane for lane, ladder in ladders.items() if ladder.way == way])
            self._pass(way, live, scale.ravel(), recording=any(ladders[lane].comparable for lane in members))
            disagreement(self.run, table, len(table), self.plan.monitors.gains, WIDTH, 0.0, distance)
            status, reached, finished = self.arrays["status"].tolist(), self.arrays["reached"].tolist(), []
            if not way.multistep:
                scale[:, live] = (np.reshape(self.run.scale, (-1, WIDTH)) * (self.arrays["status"] == DONE))[:, live]
            for lane in members:
                ladders[lane].report(status[lane], reached[lane], distance[lane], distance[WIDTH + lane])
                ladder = ladders[lane]
                if (
                    status[lane] == STIFF
                    or ladder.verdict == UNSETTLED
                    or (ladder.level >= _LEVELS and not ladder.verdict)
                ):
                    alone.append(int(cases[lane]))
                elif ladder.verdict:
                    finished.append(lane)
                else:
                    continue
                del ladders[lane]
            if finished:
                self._keep(np.array(finished), cases)
        return alone

    def _together(self, way: Pass, lanes: list[int]) -> tuple[list[int], np.ndarray]:
        """The lanes that can make this pass with the first, and their mask. An exponential step has one length."""
        if way.multistep == "exponential":
            lanes = [lane for lane in lanes if self.timelines[lane].spacing == self.timelines[lanes[0]].spacing]
        live = np.zeros(WIDTH, dtype=bool)
        live[lanes] = True
        return lanes, live

    def _ladder(self, lane: int, rtol: float) -> Ladder:
        plan, timeline, case = self.plan, self.timelines[lane], (self.batch * WIDTH + lane) % self.plan.circuit.cases
        method, substeps = self.loadings[lane].multistep(timeline, case), 1
        if method == "exponential" and self.watched and plan.linear:
            # The second pass must be fine enough to interpolate.
            needed = timeline.spacing * plan.linear.fastest[case] / (2 * RESOLVED)
            substeps = 2 ** math.ceil(math.log2(max(needed, 1)))
        return Ladder(rtol, plan.smooth, method if substeps <= 16 else None, substeps)

    def _load(self, batch: int, loadings: list[Loading], scales: np.ndarray) -> None:
        run, spare, self.batch = self.run, WIDTH - len(loadings), batch
        run.rates = self.plan.rates[batch]
        for each, readout in self._readings:
            each.program = readout.programs[batch]
        starts = self.plan.start[:, batch * WIDTH :][:, :WIDTH]
        self.start = np.ascontiguousarray(np.broadcast_to(starts, (len(starts), WIDTH)))
        self.loadings = loadings = loadings + loadings[-1:] * spare
        for loading in loadings:
            if id(loading) not in self._timelines:
                self._timelines[id(loading)] = loading.timeline(self.checked)
        self.timelines = timelines = [self._timelines[id(loading)] for loading in loadings]
        table = np.stack([loading.table for loading in loadings], axis=1)
        applied = [isinstance(slot, tuple) for slot in self.plan.circuit.sources.values()]
        table[applied, : len(scales), sources.SCALE] = scales
        run.source_table, run.curved = table, any(loading.curved for loading in loadings)
        self.arrays["times"][:] = [location(timeline.times) for timeline in timelines]
        self.arrays["flags"][:] = [location(timeline.flags) for timeline in timelines]
        self.lanes.factors[:], self.lanes.alike = table[..., sources.SCALE].ravel(), len(set(loadings)) == 1
        self.arrays["intervals"][:] = self.arrays["lengths"][:] = [len(timeline.times) - 1 for timeline in timelines]
        self.arrays["earliest"][:] = [loading.earliest for loading in loadings]
        self.arrays["durations"][:] = [loading.duration for loading in loadings]
        if self.wanted.histories:
            self.histories = [np.empty((len(timeline.outputs), self.lanes.recorded)) for timeline in timelines]
            self.arrays["histories"][:] = [*map(location, self.histories)]
        if self.checked:
            size = max(timeline.checks for timeline in timelines) * run.monitors.size
            if size > len(run.marks):  # new pages are dear, above all with several threads
                run.marks = aligned(size, fill=None)
            run.marks[:size] = 0

    def _pass(self, way: Pass, pending: np.ndarray, scale: np.ndarray, recording: bool) -> None:
        run, arrays = self.run, self.arrays
        run.explicit, run.tolerance, run.recording = way.explicit, way.tolerance, recording  # type: ignore[assignment]
        run.least_steps = way.substeps if way.tolerance else 1
        run.observer = self.observer if recording or self.wanted.limits else run.gauge
        run.zero_from("interval")
        restart(run, self.start, scale, WIDTH)
        for array in (arrays["status"], arrays["outputs"], self.lanes.samples.values, self.observer.values):
            array[:] = 0
        arrays["live"][:], arrays["proposal"][:], arrays["span"][:] = pending, np.inf, 1.0
        steps = {id(each): each.longest_step(way, self._timelines[id(each)]) for each in set(self.loadings)}
        arrays["longest_step"][:] = longest = [steps[id(loading)] for loading in self.loadings]
        arrays["calm"][:] = [loading.calm if way.tolerance else np.inf for loading in self.loadings]
        a_breakpoint = max(t.times[-1] / len(t.times) / step for t, step in zip(self.timelines, longest))
        budget, run.parts = 1 + int(steps_a_turn(run) / (a_breakpoint + way.substeps)), way.substeps
        loop = adams_lanes if way.multistep else march_lanes
        if way.multistep == "exponential" and (linear := self.plan.linear):
            h = self.timelines[int(pending.argmax())].spacing / way.substeps
            run.leap, run.priming, run.past = (
                linear.step(h)[self.batch],
                linear.start[self.batch],
                len(linear.past) * WIDTH,
            )
            loop = exponential_lanes
        elif way.multistep:
            run.leap = self.plan.adams_rates[self.batch]
        check_stop()
        while loop(self.lanes, budget) == PAUSED:
            check_stop()

    def _keep(self, done: np.ndarray, cases: np.ndarray) -> None:
        outcome, wanted, arrays, status = self.outcome, self.wanted, self.arrays, self.arrays["status"][done]
        outcome.status[cases[done]] = np.where(status == DONE, OK, np.where(status == LIMITED, LIMIT, DIVERGENT))
        outcome.ended[cases[done]] = (arrays["start"] + arrays["elapsed"])[done]
        outcome.travel[cases[done]] = np.reshape(self.run.travel, (TRAVEL, WIDTH)).T[done]
        done = done[status != DIVERGED]
        kept, counts = cases[done], arrays["outputs"][done].astype(int)
        peaks, squares, finals = _by_lane(self.lanes.samples)[1:4, done]
        first, second, third = itertools.accumulate(map(len, (wanted.histories, wanted.rms, wanted.finals)))
        outcome.rms[kept] = np.sqrt(squares[:, first:second] / np.maximum(counts, 1)[:, None])
        if self.squared:
            integrals = _by_lane(self.observer)[4, done][:, [*map(self.watched.index, self.squared)]]
            outcome.unalias(kept, integrals)
        outcome.finals[kept] = finals[:, second:third]
        if wanted.at_samples:
            outcome.peaks[kept] = peaks[:, third:]
        else:
            outcome.peaks[kept] = _by_lane(self.observer)[3, done][:, [*map(self.watched.index, wanted.peaks)]]
        for lane, case, count in zip(done, kept, counts) if wanted.histories else ():
            outcome.times[case] = self.timelines[lane].outputs[:count]
            outcome.histories[case] = self.histories[lane][:count].copy()


def _by_lane(each: Reading) -> np.ndarray:
    """A reading's values as (arrays, lanes, signals)."""
    return np.asarray(each.values)[: 5 * each.size].reshape(5, each.size // WIDTH, WIDTH).swapaxes(1, 2)
