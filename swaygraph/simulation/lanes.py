"""Passes through one vector of cases, until each has its result."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from swaygraph.native.memory import WIDTH, location
from swaygraph.simulation.cases import DIVERGENT, LIMIT, OK, Outcome, Wanted
from swaygraph.simulation.inside import together
from swaygraph.solvers.accuracy.comparison import distances
from swaygraph.solvers.accuracy.first_pass import first_pass
from swaygraph.solvers.accuracy.refinement import UNSETTLED, Refinement
from swaygraph.solvers.context import DIVERGED, DONE, LIMITED, STALLED, STIFF, Reading
from swaygraph.solvers.driver import observers, recording
from swaygraph.solvers.driver.timeline import Timeline
from swaygraph.solvers.driver.travel import TRAVEL
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Auto, Pass, Solver
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.rounding import doubt
from swaygraph.solvers.steppers.propagator import RESOLVED
from swaygraph.solvers.workspace import Workspace

_LEVELS = 5  # a case that needs finer passes is solved on its own
_MOST_SUBSTEPS = 16  # that exponential steps take only so that they can be interpolated


class LaneSolver:
    def __init__(self, plan: Plan, wanted: Wanted, solver: Solver, outcome: Outcome) -> None:
        self.plan, self.wanted, self.solver, self.outcome = plan, wanted, solver, outcome
        self.workspace, self._timelines = Workspace(plan), dict[Loading, Timeline]()
        self.run = run = self.workspace.run
        sampled = [*wanted.histories, *wanted.rms, *wanted.finals, *(wanted.peaks if wanted.at_samples else ())]
        self.squared = wanted.rms if isinstance(solver, Auto) and not wanted.at_samples else ()
        watched = {*wanted.limits, *self.squared, *(() if wanted.at_samples else wanted.peaks)}
        self.watched = sorted(watched, key=lambda port: (plan.rough[plan.magnitude(port)], port))
        self.observed = self._ports(self.watched, plan.clipped, observers.ARRAYS)
        smooth = sum(not plan.rough[plan.magnitude(port)] for port in watched)
        limits = np.repeat([float(wanted.limits.get(port, np.inf)) for port in self.watched], WIDTH)
        run.observer.set(smooth=WIDTH * smooth, squaring=bool(self.squared), limits=limits)
        self._monitors = plan.monitors_for([*map(plan.magnitude, (*sampled, *watched))])
        self._rough = smooth < len(watched)
        run.records.set(samples=self._ports(sampled, {}, 4), histories=np.zeros(WIDTH, np.int64))
        run.records.listed = len(wanted.histories)

    def _ports(self, ports: Sequence[str], stand_ins: Mapping[int, int], arrays: int) -> Reading:
        signals = [stand_ins.get(signal, signal) for signal in map(self.plan.magnitude, ports)]
        return self.workspace.reading(self.plan.readout(np.array(signals, dtype=np.int64)), arrays)

    def solve(self, batch: int, cases: np.ndarray, loadings: list[Loading], scales: np.ndarray) -> list[int]:
        """Fill in the outcome of up to `WIDTH` cases. Returns those that must be solved on their own."""
        self._load(batch if self.plan.circuit.overrides else 0, loadings, scales)
        if isinstance(self.solver, Auto):
            return cases[self._converge(self.solver.rtol, cases)].tolist()
        waiting, alone, chosen = list(range(len(cases))), list[int](), self.solver.only_pass
        while waiting:
            members = self._pass(chosen, waiting, self.workspace.unscaled, keeping=True)
            stuck = [lane for lane in members if self.run.clock.status[lane] in (STIFF, STALLED)]
            self._keep([lane for lane in members if lane not in stuck], cases)
            waiting, alone = [lane for lane in waiting if lane not in members], alone + stuck
        return cases[alone].tolist()

    def _converge(self, rtol: float, cases: np.ndarray) -> list[int]:
        """The default solver. Each lane is refined on its own, and those that need the same pass make it together."""
        run, plan, lanes, workspace = self.run, self.plan, range(len(cases)), self.workspace
        alone = [lane for lane in lanes if doubt(*plan.stiffest[self._case(lane)], self.loadings[lane].loaded) >= rtol]
        pending = {lane: Refinement(rtol, plan, self._first_pass(lane)) for lane in lanes if lane not in alone}
        scale = np.zeros((run.moving // WIDTH, WIDTH))
        workspace.compare_passes(self._monitors)
        while pending:
            chosen = min(
                (each.next for each in pending.values()), key=lambda p: (not p.multistep, p.substeps, -p.tolerance)
            )
            ready = [lane for lane, each in pending.items() if each.next == chosen]
            run.records.comparing = comparing = any(pending[lane].comparable for lane in ready)
            members = self._pass(chosen, ready, scale.ravel(), keeping=comparing)
            statuses, reached, finished = run.clock.status.tolist(), run.clock.reached.tolist(), []
            apart = distances(workspace) if comparing else None
            if not chosen.multistep:
                scale[:, members] = (run.control.scale.reshape(-1, WIDTH) * (run.clock.status == DONE))[:, members]
            for lane in members:
                each, status = pending[lane], int(statuses[lane])
                each.report(status, int(reached[lane]), *(apart[lane][:2] if apart else (math.inf, math.inf)))
                if (
                    status in (STIFF, STALLED)
                    or each.verdict == UNSETTLED
                    or (each.level >= _LEVELS and not each.verdict)
                ):
                    alone.append(lane)
                elif each.verdict:
                    finished.append(lane)
                else:
                    continue
                del pending[lane]
            self._keep(finished, cases)
        return alone

    def _case(self, lane: int) -> int:
        return (self.workspace.batch * WIDTH + lane) % self.plan.circuit.cases

    def _first_pass(self, lane: int) -> Pass | None:
        timeline, case, propagator = self.timelines[lane], self._case(lane), self.plan.propagator
        first = first_pass(self.workspace, self.loadings[lane], timeline, lane)
        if not (first and first.multistep == "exponential" and self.watched and propagator):
            return first
        # The second pass must be fine enough to interpolate. With limits, so must the first; a zigzag needs two looks.
        needed = timeline.spacing * propagator.fastest[case] / (2 * RESOLVED)
        whole = self.wanted.limits or any(each.jagged for each in self.loadings[lane].pieces)
        substeps = max(2.0 ** math.ceil(math.log2(max(needed, 0.5))), 1 if whole else first.substeps)
        return first._replace(substeps=substeps) if substeps <= _MOST_SUBSTEPS else None

    def _load(self, batch: int, loadings: list[Loading], scales: np.ndarray) -> None:
        self.loadings = loadings = loadings + loadings[-1:] * (WIDTH - len(loadings))
        for loading in set(loadings) - self._timelines.keys():
            self._timelines[loading] = loading.timeline(isinstance(self.solver, Auto))
        self.timelines = [self._timelines[loading] for loading in loadings]
        applied = [isinstance(slot, tuple) for slot in self.plan.circuit.sources.values()]
        factors = np.ones((len(applied), WIDTH))
        factors[applied, : len(scales)] = scales
        self.workspace.load_lanes(batch, loadings, self.timelines, factors)
        if self.wanted.histories:
            self.histories = [np.empty((len(each.outputs), len(self.wanted.histories))) for each in self.timelines]
            self.run.records.histories[:] = [*map(location, self.histories)]

    def _pass(self, chosen: Pass, lanes: list[int], scale: np.ndarray, keeping: bool) -> list[int]:
        """Make a pass in those of the `lanes` that can make it with the first, and return them."""
        run, workspace = self.run, self.workspace
        if chosen.multistep == "exponential":  # its step has one length
            lanes = [lane for lane in lanes if self.timelines[lane].spacing == self.timelines[lanes[0]].spacing]
        run.clock.chosen[:], run.records.keeping, run.observer.hook = 0, keeping, 0
        run.clock.chosen[lanes] = 1
        if self.watched and (keeping or self.wanted.limits):
            workspace.observe(observers.watch_peaks, self.observed, every=together(self.plan, chosen, self._rough))
            self.observed.values[:] = 0
        steps = {each: each.longest_step(chosen, self._timelines[each]) for each in set(self.loadings)}
        driver = workspace.prepare(chosen, [*map(steps.get, self.loadings)], [each.calm for each in self.loadings])
        workspace.restart(chosen, scale)
        workspace.finish(driver)
        return lanes

    def _keep(self, lanes: list[int], cases: np.ndarray) -> None:
        if not lanes:
            return
        outcome = self.outcome
        wanted = self.wanted
        clock = self.run.clock
        records = self.run.records
        done = np.array(lanes)
        status = clock.status[done]
        outcome.status[cases[done]] = np.where(status == DONE, OK, np.where(status == LIMITED, LIMIT, DIVERGENT))
        outcome.ended[cases[done]] = (clock.start + clock.elapsed)[done]
        outcome.travel[cases[done]] = records.travel.reshape(TRAVEL, WIDTH).T[done]
        done = done[status != DIVERGED]
        kept, counts = cases[done], records.outputs[done].astype(int)
        first, second, third = itertools.accumulate(map(len, (wanted.histories, wanted.rms, wanted.finals)))
        if wanted.rms:
            squares = _by_lane(records.samples, recording.SQUARES)[done, first:second]
            outcome.rms[kept] = np.sqrt(squares / np.maximum(counts, 1)[:, None])
        if self.squared:
            integrals = _by_lane(self.observed, observers.SQUARES)[done]
            outcome.unalias(kept, integrals[:, [*map(self.watched.index, self.squared)]])
        outcome.finals[kept] = _by_lane(records.samples, recording.FINALS)[done, second:third]
        if wanted.at_samples:
            outcome.peaks[kept] = _by_lane(records.samples, recording.PEAKS)[done, third:]
        else:
            peaks = _by_lane(self.observed, observers.PEAKS)[done]
            outcome.peaks[kept] = peaks[:, [*map(self.watched.index, wanted.peaks)]]
        for lane, case, count in zip(done, kept, counts) if wanted.histories else ():
            outcome.times[case] = self.timelines[lane].outputs[:count]
            outcome.histories[case] = self.histories[lane][:count].copy()


def _by_lane(each: Reading, array: int) -> np.ndarray:
    """One of a reading's arrays, as (lanes, signals)."""
    return each.values[array * each.size : (array + 1) * each.size].reshape(-1, WIDTH).T
