"""Making the memory in which the driver works, and linking the compiled parts that a model needs."""

import functools

import numpy as np

from swaygraph.blocks.circuit import Latch
from swaygraph.graphs.rows import joined
from swaygraph.native.jit import Entry
from swaygraph.native.memory import WIDTH, aligned
from swaygraph.solvers.context import (
    MOST_STAGES,
    Context,
    Latches,
    Newton,
    Oscillators,
    Reading,
    Tableau,
)
from swaygraph.solvers.driver import delays, events, loop
from swaygraph.solvers.driver.travel import TRAVEL
from swaygraph.solvers.plan import Plan, Readout
from swaygraph.solvers.program.assembler import MARGIN
from swaygraph.solvers.steppers import modal
from swaygraph.solvers.steppers.adams import ADAMS
from swaygraph.solvers.steppers.exponential import EXPONENTIAL
from swaygraph.solvers.steppers.implicit import implicit_step, project
from swaygraph.solvers.steppers.impulses import IMPULSES
from swaygraph.solvers.steppers.runge_kutta import RUNGE_KUTTA

NOTHING = Reading()
NO_NEWTON, _NO_MODES, _NO_LATCHES = Newton(), Oscillators(), Latches(reading=NOTHING)
_STEPPERS = {None: RUNGE_KUTTA, "adams": ADAMS, "exponential": EXPONENTIAL, "impulses": IMPULSES}


@functools.cache
def compiled(function: Entry, lanes: int = 1, multistep: str | None = None) -> Entry:
    """A function of the driver, for so many lanes and one stepper."""
    conclude = loop.conclude_multistep if multistep else loop.conclude_judged
    return function.variant(lanes=lanes, stepper=_STEPPERS[multistep], conclude=conclude)


def reading(readout: Readout, arrays: int = 4, lanes: int = 1) -> Reading:
    size = len(readout.signals) * lanes
    values = aligned(arrays * size + WIDTH)
    needs = {"needs_rates": readout.needs_rates, "needs_sources": readout.needs_sources}
    return Reading(program=readout.programs[0], size=size, values=values, **needs)


class Allocation:
    """The `Context` for one case of a plan, or for one vector of cases."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.lanes, self.batch, self.run = plan, plan.lanes, 0, _context(plan)
        self._readings: list[tuple[Reading, Readout]] = []
        self._newton: Newton | None = None
        self.settling = {False: self._latches(plan.settles), True: self._latches(plan.limits)}
        """By whether the method is a multistep one, which needs no hints."""
        self._add_events()
        if plan.circuit.delays:
            self._add_delays()

    def use_batch(self, batch: int) -> None:
        """Take the parameters' values of one batch of a sweep's cases."""
        self.batch, self.run.rates = batch, self.plan.rates[batch]
        for each, readout in self._readings:
            each.program = readout.programs[batch]

    def reading(self, readout: Readout, arrays: int = 4) -> Reading:
        """A reading that lasts as long as the workspace, and follows it from one batch of cases to the next."""
        self._readings.append((reading(readout, arrays, self.lanes), readout))
        self._readings[-1][0].program = readout.programs[self.batch]
        return self._readings[-1][0]

    def _latches(self, wanted: list[Latch]) -> Latches:
        if not wanted:
            return _NO_LATCHES
        plan, states = self.plan, joined([latch.states for latch in wanted])
        places, read = plan.layout.place[states], self.reading(plan.readout(joined([each.values for each in wanted])))
        covered = (places[0] <= plan.layout.place) & (plan.layout.place < places[0] + read.size // self.lanes)
        blocks = np.unique([plan.circuit.owner(state)[0] for state in states], return_inverse=True)[1]
        return Latches(
            reading=read,
            count=len(places),
            places=places * self.lanes,
            phases=blocks.astype(np.int64),
            contiguous=bool(covered.sum() == len(places) and (np.diff(places) == 1).all()),
        )

    def _add_events(self) -> None:
        plan, own = self.plan, self.run.events
        flags = [each.loop.memory for each in plan.layout.loops.values() if not each.loop.linear]
        own.set(guards=NOTHING, settling=_NO_LATCHES, loops=len(flags), loop_flags=np.array(flags, dtype=np.int64))
        if len(plan.guards):
            self.guards = self.reading(plan.readout(plan.guards))
            own.first_kink = sum(map(len, plan.circuit.guards))
        if plan.ticks:
            ordered = sorted(plan.ticks, key=lambda latch: not latch.visible)
            ticks = self._latches(ordered)
            ticks.phases = plan.tick_phases[0].astype(np.int64)
            own.set(ticks=ticks, tick=compiled(events.tick).address, last_phase=int(ticks.phases.max()))
            own.periods = np.concatenate([latch.period for latch in ordered])

    def _add_delays(self) -> None:
        inputs, seconds = (np.concatenate(column) for column in zip(*(each[1:] for each in self.plan.circuit.delays)))
        hooks = {name: compiled(getattr(delays, name)).address for name in ("recall", "shorten", "remember")}
        own, count = self.run.delays, len(inputs)
        own.set(count=count, inputs=self.reading(self.plan.readout(inputs)), seconds=seconds, **hooks)
        own.set(longest=seconds.max(), peaks=np.zeros(count), cursors=np.zeros(count, np.int64))

    def newton(self, method: Tableau, tolerance: float) -> Newton:
        """The implicit stepper, which is made when it is first needed."""
        plan, run = self.plan, self.run
        if self._newton is None:
            shape, program = plan.jacobian
            arrays = {name: aligned(3 * run.kept) for name in ("diagonals", "base", "change", "spare")}
            arrays |= {name: np.zeros(shape.starts[shape.size]) for name in ("jacobian", "factors")}
            self._newton = Newton(pattern=shape, program=program, gauge=self.reading(plan.gauge), **arrays)
            self._newton.set(step=compiled(implicit_step).address, project=compiled(project).address)
            self._newton.set(smooth=plan.smooth or plan.affine, linear=plan.affine)
            self._newton.gauge_work = aligned(run.places.size + 2 * MARGIN)[MARGIN:]
        newton = self._newton
        newton.tolerance = max(0.01 * tolerance, 1e-15) if tolerance else 1e-11
        if newton.method is not method:
            newton.method, newton.diagonals[:] = method, method.diagonal
            newton.diagonals[: plan.layout.kinds[1][1]] = method.position_diagonal
        return newton


def _context(plan: Plan) -> Context:
    layout, lanes = plan.layout, plan.lanes
    size, moving, margin = layout.reserve() * lanes, layout.moving * lanes, MARGIN * lanes
    bounds = np.array([(first, first + count) for first, count in layout.kinds], dtype=np.int64)
    sources = len(plan.circuit.sources) * lanes
    work, side, errors = (aligned(size + 2 * margin)[margin:] for _ in range(3))
    run = Context(rates=plan.rates[0], moving=moving, kept=layout.kept * lanes, work=work, side=side, errors=errors)
    run.set(stages=aligned(MOST_STAGES * moving), **{name: aligned(moving) for name in ("state", "spare", "zeros")})
    names = "paired", "unknowns", "sources", "delays", "past", "settings", "scratch"
    places = {name: getattr(layout, name) * lanes for name in names}
    run.places.set(size=size, kinds=len(bounds), kind_bounds=bounds * lanes, **places)
    run.clock.set(**{name: np.zeros(lanes, dtype=np.int64) for name in ("times", "flags", "intervals")})
    run.clock.chosen[:] = 1
    run.inputs.set(count=sources, slopes=work[layout.slopes * lanes :][:sources], lanes=aligned(5 * WIDTH))
    run.inputs.set(cursors=np.zeros(2 * sources, np.int64), offsets=aligned(sources), earlier_slopes=aligned(sources))
    run.control.set(scale=aligned(moving), kind_peaks=aligned(len(bounds) * lanes))
    run.inputs.bends, run.method.newton, run.method.patience = aligned(2 * sources), NO_NEWTON, 100
    run.method.modes = _modes(plan) if plan.circuit.reduced else _NO_MODES
    run.stiffness.steep = bool(plan.circuit.dashpots)
    run.records.set(samples=NOTHING, monitors=NOTHING, travel=aligned(TRAVEL * lanes), closing=aligned(run.kept))
    run.records.ending = aligned(run.kept)
    return run


def _modes(plan: Plan) -> Oscillators:
    own = np.concatenate([(each.squares, each.damping) for each in plan.circuit.reduced], axis=1)
    count, arrays = own.shape[1], aligned(*own.shape)
    arrays[:] = own
    modes = Oscillators(count=count, squares=arrays[0], damping=arrays[1], forces=aligned(modal.FORCES * count))
    modes.set(step=compiled(modal.step).address, inside=compiled(modal.inside).address)
    modes.responses = aligned(modal.TIMES * modal.RESPONSES * count)
    return modes
