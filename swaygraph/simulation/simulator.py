"""`Simulator`: a model that is advanced one step at a time."""

import dataclasses
import math
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.errors import Error, number, strict
from swaygraph.graphs.flattening import GROUND_PORTS
from swaygraph.graphs.model import Model, as_model
from swaygraph.native.memory import aligned, location
from swaygraph.signals.waveform import Given, Pieces, Waveform
from swaygraph.simulation.preload import beginning
from swaygraph.simulation.state import State, loaded, snapshot_for
from swaygraph.solvers import memories
from swaygraph.solvers.accuracy.refinement import unchecked
from swaygraph.solvers.accuracy.survey import ROUNDS, Thresholds, has_thresholds
from swaygraph.solvers.allocation import compiled
from swaygraph.solvers.context import DONE, FORGETFUL, PAUSED, TICK
from swaygraph.solvers.diagnosis import failure
from swaygraph.solvers.driver import delays, stepwise, timeline
from swaygraph.solvers.driver.observers import PEAKS, watch_ends
from swaygraph.solvers.driver.sources import SILENCE
from swaygraph.solvers.driver.stepwise import CARRIED, COUNT, DT, IS_STIFF, ORIGIN, SURVEYED_AT, Stepwise
from swaygraph.solvers.driver.timeline import Timeline, room
from swaygraph.solvers.loading import Loading, directions, forced
from swaygraph.solvers.methods import Auto, Solver, chosen
from swaygraph.solvers.plan import plan_for
from swaygraph.solvers.snapshot import Snapshot
from swaygraph.solvers.workspace import Workspace


class Simulator:
    """`step(values)` holds the `inputs` at these values for `dt`, and returns the `outputs` at the new time `t`.

    An input is an unwired input port, a mass's `force`, or `"ground.a"`. `ground` and `forces` are signals that act
    besides, as in `simulate`. One thread at a time may use a simulator.
    """

    @strict
    def __init__(
        self,
        model: Model,
        dt: float,
        inputs: Sequence[str] | str = (),
        outputs: Sequence[str] | str = (),
        ground: Waveform | Mapping[str, Waveform] | None = None,
        forces: Mapping[str, Waveform] | None = None,
        solver: Solver | None = None,
    ) -> None:
        self._model, self._dt = as_model(model, "Simulator").copy(), number(dt, "Simulator: dt", above=0)
        self._ground, self._forces, self._solver = directions(ground), forces, chosen(solver)
        self.inputs = _inputs(model, inputs, self._ground)
        """The full names, in the order of the values. A vector port stands for all its entries."""
        self.outputs = tuple(port for name in _listed(outputs, "outputs") for port in model.port(name))
        self._plan = plan = plan_for(model, forced(forces), fed=tuple(p for p in self.inputs if p not in GROUND_PORTS))
        self._rtol = self._solver.rtol if isinstance(self._solver, Auto) else 1e-4
        self._pass = unchecked(self._rtol, plan.smooth) if isinstance(self._solver, Auto) else self._solver.only_pass
        self._workspace = workspace = Workspace(plan)
        run, count = workspace.run, len(self.inputs)
        readout = plan.readout(np.array([*map(plan.lowered.signal, self.outputs)], dtype=np.int64))
        run.records.set(keeping=1, samples=workspace.reading(readout))
        run.records.samples.needs_rates = 1
        self._thresholds = Thresholds(plan) if has_thresholds(plan) else None
        self._peaks = workspace.watch(watch_ends, self._thresholds.readout)[PEAKS] if self._thresholds else np.zeros(0)
        self._own = own = Stepwise(inputs=count, outputs=len(self.outputs), given=np.zeros(count), held=np.zeros(count))
        own.set(opening=aligned(run.kept), ending=aligned(run.kept), sources=np.zeros(run.inputs.count))
        own.set(scale=aligned(run.moving), carried=np.zeros(CARRIED + 2 * len(self._peaks)))
        self._held = {
            port: Given(Pieces(0.0, math.inf, 1.0, own.held[i:][:1, None]), self._dt)
            for i, port in enumerate(self.inputs)
        }
        self._pack, self._given = struct.Struct(f"{count}d").pack_into, own.given.data
        self._results = run.records.samples.values[: len(self.outputs)]
        self._step = compiled(stepwise.step, 1, self._pass.multistep).bound(run, own)
        self._go_on_from(beginning(plan))
        self._first = self._opening_state()
        plan.lowered.caution_loose()

    def __repr__(self) -> str:
        names = f"inputs {', '.join(self.inputs) or 'none'}; outputs {', '.join(self.outputs) or 'none'}"
        return f"Simulator at t = {self.t:g} s, in steps of {self.dt:g} s; {names:.300}"

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels as the call that makes it, and its state."""
        call = self._model, self.dt, self.inputs, self.outputs, self._ground, self._forces, self._solver
        return Simulator, call, (None, {"state": self.state})

    @property
    def dt(self) -> float:
        return self._dt

    @property
    def t(self) -> float:
        carried = self._own.carried
        return float(carried[ORIGIN] + carried[COUNT] * carried[DT])

    def step(self, values: Any = ()) -> np.ndarray:
        """Advance by `dt`, and return a new array of the outputs. After an error the state is as it was."""
        try:
            self._pack(self._given, 0, *(values.tolist() if type(values) is np.ndarray else values))
        except (struct.error, TypeError, OverflowError):
            self._take(values)
        if status := self._step():
            self._recover(status)
        return self._results.copy()

    def _take(self, values: Any) -> None:
        """Values that are no flat sequence of as many numbers as there are inputs."""
        wanted = f"{len(self.inputs)} number(s), for {', '.join(self.inputs) or 'no inputs':.200}"
        given = np.asarray(values, dtype=object).ravel()
        if len(given) != len(self.inputs) or isinstance(values, Mapping | str):
            raise Error(f"Simulator.step takes {wanted}; it got {len(given)}: {values!r:.60}.")
        self._own.given[:] = [number(value, f"Simulator.step: {port}") for port, value in zip(self.inputs, given)]

    @property
    def state(self) -> State:
        """Assign one to go back, or to go on from a run's `final`."""
        own = self._own
        if own.carried[COUNT] == self._unmoved:
            return self._first
        snapshot = memories.snapshot(self._workspace.run, self.t, self._workspace.loading.origins, self._pass)
        kept: dict[str, Any] = {
            "values": own.opening[:, None].copy(),
            "scale": own.scale.copy(),
            "carried": own.carried.copy(),
        }
        past = None if own.restarts else snapshot.past
        return State(self._plan, dataclasses.replace(snapshot, past=past, **kept), own.ending, own.sources)

    @state.setter
    def state(self, state: State) -> None:
        if isinstance(state, State) and (model := loaded(self._model, state)) is not self._model:
            other = Simulator(model, self.dt, self.inputs, self.outputs, self._ground, self._forces, self._solver)
            other.state = state
            vars(self).update(vars(other))
            return
        self._go_on_from(snapshot_for(state, self._plan, "Simulator.state"))
        self._first = state

    def _go_on_from(self, snapshot: Snapshot) -> None:
        own, workspace, dt = self._own, self._workspace, self._dt
        ground = self._ground | {GROUND_PORTS[port]: held for port, held in self._held.items() if port in GROUND_PORTS}
        loading = Loading(self._plan, snapshot, ground, self._forces, dt, dt, inputs=self._held)
        workspace.load(loading, self._timeline(loading))
        carried = snapshot.carried
        alike = carried is not None and carried.shape == own.carried.shape and carried[DT] == dt
        own.carried[:] = carried if alike else 0.0
        if not alike:
            own.carried[[ORIGIN, DT]] = snapshot.time, dt
        own.opening[:] = (self._plan.without_hints(snapshot.values) if self._pass.multistep else snapshot.values)[:, 0]
        own.scale[:] = snapshot.scale if alike else 0.0
        self._unmoved = own.carried[COUNT]
        self._prepare()
        workspace.restart(self._pass, own.scale)
        own.restarts = workspace.run.clock.fresh
        if self._thresholds and not alike:
            self._allow_for(self._thresholds.first_noise(own.opening, dt))
        workspace.run.control.creep = own.carried[stepwise.CREEP]

    def _timeline(self, loading: Loading) -> Timeline:
        """Room for the breakpoints of one step, which the step itself fills in."""
        own, dt = self._own, self._dt
        cadences = timeline.cadences(timeline.joints(loading.pieces), 0.0, None, self._plan.periods)
        size = room(cadences, dt, self._plan.delays) + 2
        own.set(cadences=np.array(cadences, dtype=float), cadence_count=len(cadences))
        own.set(times=np.zeros(size), flags=np.zeros(size, dtype=np.int64), open=0, restarts=1)
        joints = [(each.start, each.start + each.width * (each.number > 1), each.end) for each in cadences]
        shares = [(time - loading.first) / dt for times in joints for time in times if time < math.inf]
        even = all(abs(share - round(share)) < 1e-6 for share in shares)
        return Timeline(
            own.times, own.flags, own.times[:0], dt * even, False, (location(own.times), location(own.flags), 1)
        )

    def _prepare(self) -> None:
        workspace, loading = self._workspace, self._workspace.loading
        longest, stiff = loading.longest_step(self._pass, workspace.timeline), bool(self._own.carried[IS_STIFF])
        self._driver = workspace.prepare(self._pass, longest, loading.calm, stiff)
        self._own.set(driver=self._driver.address, budget=1 + workspace.budget // 10)

    def _opening_state(self) -> State:
        """At t = 0, with the inputs at zero."""
        loading, run = self._workspace.loading, self._workspace.run
        slots = delays.pending(run.delays, 0.0) if run.delays.count else None
        snapshot = dataclasses.replace(loading.snapshot, origins=loading.origins, slots=slots)
        own, shortest = self._own, min([self.dt, *(each.width for each in loading.pieces)])
        run.clock.last[0], run.clock.intervals[0] = 0, 1  # a pass that ends on its first breakpoint
        own.times[:2], own.flags[0] = (0.0, shortest), TICK if self._plan.ticks else 0
        self._workspace.finish(self._driver)
        own.restarts = 1
        sources = np.array([0.0 if each is SILENCE else each(0.0) for each in loading.sources])
        return State(self._plan, snapshot, run.records.ending, sources)

    def _recover(self, status: int) -> None:
        """Finish a step that needs Python's help, or undo it."""
        own, workspace = self._own, self._workspace
        if status == stepwise.BAD_INPUT:
            self._take(own.given.copy())
        before = [(array, array.copy()) for array in (own.opening, own.scale, own.carried)]
        try:
            rounds = 0
            while status != DONE:
                if status in (PAUSED, FORGETFUL) and (status := workspace.finish(self._driver)) == DONE:
                    pass
                elif status == stepwise.OUTGROWN:
                    rounds += 1
                    self._fit_thresholds(again=rounds < ROUNDS)
                elif status == stepwise.BAD_OUTPUT:
                    port = self.outputs[int(np.isfinite(self._results).argmin())]
                    when = f"at t = {self.t + self.dt:g} s"
                    raise Error(f"{port} is NaN or infinite {when}. Check the laws and signals that feed it.")
                elif self._pass.explicit and self._pass.implicit and not own.carried[IS_STIFF]:
                    # A failure counts as stiffness too: even the shortest explicit step may be unstable.
                    own.carried[IS_STIFF] = own.carried[stepwise.IMPLICIT] = 1
                    self._undo()
                else:
                    raise failure(workspace, self._pass, status)
                status = self._step()
        except BaseException:
            for array, values in before:
                array[:] = values
            self._undo()
            raise

    def _undo(self) -> None:
        """Forget the open step."""
        run = self._workspace.run
        self._own.set(open=0, restarts=1)
        self._prepare()
        if run.delays.count:
            delays.refill(run.delays, delays.pending(run.delays, self.t), self.t)

    def _fit_thresholds(self, again: bool) -> None:
        """Fit them to the motion so far. If they were far off, take the step `again`."""
        assert self._thresholds
        own, places, steps = self._own, self._thresholds.places, self._own.carried[COUNT] + 1
        fitted, noise = self._thresholds.fit(own.opening, self._peaks, steps * self.dt, steps * self.dt, self._rtol)
        own.carried[SURVEYED_AT], own.carried[CARRIED + len(self._peaks) :] = steps, self._peaks
        if again and not fitted:
            self._undo()
        else:
            self._workspace.run.records.closing[places] = own.opening[places]
        self._allow_for(noise)

    def _allow_for(self, noise: tuple[float, float]) -> None:
        workspace, own = self._workspace, self._own
        workspace.loading.noise = noise
        workspace.run.control.creep = own.carried[stepwise.CREEP] = noise[1]
        if own.carried[COUNT] == 0:  # the first guess of the noise may have been far too large
            own.scale[:] = 0.0
        for scale in (own.scale, workspace.run.control.scale):
            np.maximum(scale, workspace.least_scale(), out=scale)


def _listed(names: Any, argument: str) -> Sequence[str]:
    if not isinstance(names, str | list | tuple):
        raise Error(f"Simulator: {argument} is a list of ports, such as ['floor1.force'], not {names!r:.60}.")
    return [names] if isinstance(names, str) else names


def _inputs(model: Model, names: Any, ground: Mapping[str, Waveform]) -> tuple[str, ...]:
    ports, wired = list[str](), {target for _, target in model.flat().wires}
    for name in _listed(names, "inputs"):
        for port in [name] if isinstance(name, str) and name in GROUND_PORTS else model.port(name, entering=True):
            if port in GROUND_PORTS:
                if GROUND_PORTS[port] in (*ground, *map(GROUND_PORTS.get, ports)):
                    raise Error(f"Simulator: {port} is given twice. Give it once, as an input or by ground=.")
            elif port in ports:
                raise Error(f"Simulator: {port} is among the inputs twice.")
            elif port in wired and (place := model.locate(port))[2] not in place[1].summing:
                raise Error(f"Simulator: {port} is wired, so it cannot be an input. Remove the wire, or add a Sum.")
            ports.append(port)
    return tuple(ports)
