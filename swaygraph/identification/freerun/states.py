"""An element's states along an imposed motion, for any values of its parameters and with their slopes.

A fit asks for them thousands of times. So one plan serves all values and all motions, and each run is a single pass of
the driver. Its steps end at each sample and at each reversal, where a hysteretic law has a kink.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks import settings
from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Argument, Ids, Latch, Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.sharing import rates_of
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.identification.freerun.laws import Laws, leaves
from swaygraph.identification.freerun.motion import Motion
from swaygraph.laws.expression import ZERO, Expr, variable
from swaygraph.native.memory import WIDTH, aligned, location
from swaygraph.solvers.context import DONE, OUTPUT
from swaygraph.solvers.derivatives.origin import Origin
from swaygraph.solvers.derivatives.sweeps import sweeps_of
from swaygraph.solvers.driver.timeline import Timeline
from swaygraph.solvers.interrupts import Stopped
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Pass
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.snapshot import Snapshot
from swaygraph.solvers.steppers.tableaus import THREE_EIGHTHS
from swaygraph.solvers.workspace import Workspace, borrowed

_CREDIT = 4000  # steps that may be taken beyond the allowance, for a hard stretch


class Accuracy(NamedTuple):
    tolerance: float
    allowance: float = 200.0
    """The most steps for each sample, on average. A run that needs more is given up."""


class Memories(Block):
    """The states of some `laws`, as a block whose inputs are the motion. With `locating`, each jump is an event."""

    laws: Any
    locating: bool

    outputs = ()

    @property
    def states(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.laws.states

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(
            name for name in leaves("variable", *self.laws.rates, *self.laws.settle) if name not in self.states
        )

    @functools.cached_property
    def names(self) -> list[str]:
        """Of the parameters that the states depend on. All are chosen, in this order."""
        return leaves("parameter", *self.laws.rates, *self.laws.settle, *self.laws.start)

    @property
    def kind(self) -> Any:
        return Memories, id(self)

    def lower(self, group: Group, ports: Ports) -> Ports:
        circuit, laws, names = group.circuit, self.laws, group.names
        circuit.gentle.update(names if laws.gentle else ())

        def argument(name: str) -> Argument:
            return Argument(np.ones(1), np.array([self.names.index(name)]))

        pairs = [circuit.state(names, name, (Memories, name)) for name in self.states]
        ports = ports | {name: ids for name, (ids, _) in zip(self.states, pairs)}
        held = frozenset(name for name, rate in zip(self.states, laws.rates) if rate is ZERO)

        def follow(port: str, law: Expr, read: Ports, jumps: bool) -> Ids:
            if jumps and self.locating:
                law, read = settings.located(circuit, names, law, read, argument, held)
            return settings.follow(circuit, names, port, law, read, argument, split=False)

        rates = rates_of(
            circuit, dict(zip(self.states, laws.rates)), lambda: dict.fromkeys(self.names, 1.0), ports, follow
        )
        for (ids, rate), signals, start in zip(pairs, rates, laws.start):
            circuit.add(rate, signals)
            circuit.starts.append(settings.setting(ids, start, argument))
        for name, law in zip(self.states, laws.settle):
            if law is not variable(name):
                circuit.latches.append(
                    Latch(ports[name], settings.follow(circuit, names, name, law, ports, argument, False))
                )
        return ports


class Follower:
    """Runs one set of values at a time or, with `lanes`, a vector of them. Values come in the order of `names`.

    A run that diverges or is given up gives NaN.
    """

    def __init__(self, laws: Laws, lanes: int) -> None:
        block = Memories(laws, locating=lanes == 1)
        self.names, self._read = block.names, block.inputs
        fed = [f"element.{name}" for name in block.inputs]
        self.plan = plan = Plan(Model().add("element", block), lanes=lanes, fed=fed, chosen={})
        self._origin = Origin(plan, plan.start)
        self._signals = np.array([plan.lowered.signal(f"element.{name}") for name in laws.states])
        self._places = plan.layout.place[self._signals]

    def _course(self, motion: Motion, every: int) -> tuple[Loading, Timeline]:
        if (key := (self._read, every)) not in motion.derived:
            samples = motion.dt * np.arange(len(motion.d))
            inputs = {f"element.{name}": motion.waveform(name) for name in self._read}
            loading = Loading(self.plan, Snapshot(self.plan.start), None, None, samples[-1], motion.dt, inputs=inputs)
            flags = np.zeros(len(samples), dtype=np.int64)
            flags[::every], before = OUTPUT, np.searchsorted(samples, motion.reversals)
            times, flags = np.insert(samples, before, motion.reversals), np.insert(flags, before, 0)
            places = location(times), location(flags), len(times) - 1
            motion.derived[key] = loading, Timeline(times, flags, samples[::every], 0.0, False, places)
        return motion.derived[key]

    def one(
        self, values: np.ndarray, motions: Any, accuracy: Accuracy, every: int, shifts: Any, slopes: bool
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each motion, the states at every so many samples as (samples, states), from their start plus `shifts`.

        With `slopes`, also those as (samples, states, directions): along each parameter, and then each state's start.
        """
        origin, kept, count = self._origin.at(values), self.plan.layout.kept, len(self._places)
        changes = np.zeros((0, 0))
        if slopes:
            changes = self._origin.changes(values, np.eye(len(values), len(values) + count))
            changes[self._places, len(values) + np.arange(count)] = 1
        found = []
        with borrowed(self.plan) as workspace:
            for motion, shift in zip(motions, shifts):
                (loading, timeline), start = self._course(motion, every), origin[:kept, None].copy()
                start[self._places, 0] += shift
                workspace.load(loading.varied(start, origin[kept:], {}), timeline)
                workspace.most_steps = _CREDIT + accuracy.allowance * len(motion.d)
                found.append(self._pass(workspace, Pass(THREE_EIGHTHS, tolerance=accuracy.tolerance), changes))
        return found

    def _pass(self, workspace: Workspace, chosen: Pass, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shape = len(workspace.timeline.outputs), len(self._places)
        try:
            if changes.size:
                sweeps = sweeps_of(workspace, self._signals, [])
                return sweeps.record(), sweeps.push(chosen, workspace.unscaled, False, changes)
            workspace.keep_history(history := aligned(shape[0], self.plan.layout.kept, fill=None))
            if workspace.attempt(chosen, workspace.unscaled)[0] == DONE:
                return history[:, self._places], np.zeros((*shape, 0))
        except Stopped:
            raise
        except Error:
            pass
        return np.full(shape, np.nan), np.zeros((*shape, changes.shape[1]))

    def many(self, values: np.ndarray, motion: Motion, accuracy: Accuracy, every: int) -> np.ndarray:
        """The states as (states, cases, samples), for `values` with a column for each case."""
        (loading, timeline), cases, kept = self._course(motion, every), values.shape[1], self.plan.layout.kept
        origins = self._origin.at(values[:, np.minimum(np.arange(cases + -cases % WIDTH), cases - 1)])
        found = np.empty((len(self._places), origins.shape[1], len(timeline.outputs)))
        chosen, history = Pass(THREE_EIGHTHS, tolerance=accuracy.tolerance), aligned(len(timeline.outputs), kept, WIDTH)
        with borrowed(self.plan) as workspace:
            run = workspace.run
            workspace.load_lanes(0, [loading] * WIDTH, [timeline] * WIDTH, np.ones((len(loading.sources), WIDTH)))
            workspace.keep_history(history.reshape(len(history), -1))
            driver, run.method.patience = workspace.prepare(chosen, np.inf, np.inf), accuracy.allowance
            for first in range(0, cases, WIDTH):
                own = origins[:, first : first + WIDTH].copy()
                workspace.start, run.settings = own[:kept], own[kept:]
                workspace.restart(chosen, workspace.unscaled)
                workspace.finish(driver)
                found[:, first : first + WIDTH] = history[:, self._places].transpose(1, 2, 0)
                found[:, first + np.flatnonzero(run.clock.status != DONE)] = np.nan
        return found[:, :cases]


follower = functools.lru_cache(maxsize=64)(Follower)
