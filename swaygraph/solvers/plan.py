"""A model made ready to run: its equations, laid out and written as programs. A plan never changes."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.circuit import THRESHOLD, Ids, Reduction
from swaygraph.blocks.elements.softening import softens
from swaygraph.errors import Error
from swaygraph.graphs.expansion import Expanded, ExpandingRows
from swaygraph.graphs.lowering import Lowered
from swaygraph.graphs.model import Model
from swaygraph.graphs.rows import joined
from swaygraph.graphs.system import System
from swaygraph.laws.bounds import may_jump
from swaygraph.native.memory import Floats, Ints, Struct
from swaygraph.solvers.features import Survey, knotted
from swaygraph.solvers.monitors import Monitors, monitors
from swaygraph.solvers.program.interpreter import Program
from swaygraph.solvers.program.layout import MOST_EXPONENTIAL, Layout
from swaygraph.solvers.program.sparse import Sparse, dependence, pattern
from swaygraph.solvers.rounding import stiffest
from swaygraph.solvers.steppers.dissipators import Coupling
from swaygraph.solvers.steppers.propagator import Propagator


class Readout(NamedTuple):
    """A program for each batch of cases, and the signal in each of its results; -1 in the padding."""

    programs: list[Program]
    signals: Ids
    starts: list[int]
    needs_rates: bool
    """Whether it reads results of the kernels that the rates compute."""
    needs_sources: bool


class Terms(Struct):
    """A signal that is a sum of kept values alone."""

    count: int
    places: Ints
    factors: Floats
    farthest: int


class Plan:
    """With `overrides` and `lanes`, it holds many cases of one model, in batches that fill the lanes of a vector."""

    def __init__(
        self,
        model: Model,
        forced: Sequence[str] = (),
        overrides: Mapping[str, Any] | None = None,
        lanes: int = 1,
        fed: Sequence[str] = (),
        impulsive: bool = False,
        chosen: Mapping[tuple[str, str], Any] | None = None,
        reduction: Reduction | None = None,
    ) -> None:
        self.lowered, self.forced = Lowered(model, forced, overrides, fed, impulsive, chosen, reduction), forced
        self.circuit = circuit = self.lowered.circuit
        self._knotted = knotted(circuit) if lanes == 1 else []
        self.system, self.lanes = System(circuit), lanes
        self.settles = [latch for latch in circuit.latches if latch.period is None]
        self.limits = [latch for latch in self.settles if not latch.hint]
        self.hints = frozenset(joined([latch.states for latch in self.settles if latch.hint]).tolist())
        """The states that only guide error control."""
        self.ticks = [latch for latch in circuit.latches if latch.period is not None]
        self.periods = tuple(sorted({float(period) for latch in self.ticks for period in np.ravel(latch.period)}))
        self.delays = tuple(sorted({float(seconds) for delay in circuit.delays for seconds in delay.seconds}))
        self.plain = not (len(self.system.unknowns) or circuit.guards or self.ticks or self.delays)
        """Whether it has no loops, events, ticks or delays, so that it can run in lanes."""
        kernels = [each for stage in self.system.stages if stage.moving for layer in stage.layers for each in layer]
        self.smooth = self.plain and not self.settles and all(each.kernel.law.smooth for each in kernels)
        self.affine = not kernels
        """Whether the rates are linear in the states."""
        self.sensitive = bool(circuit.guards)
        """Whether it has impacts or switches, which often make a response chaotic."""
        self.guards = joined(circuit.guards + circuit.kinks)
        self.idle: list[Any] = []
        """Workspaces that no run is using."""
        self.derived: dict[Any, Any] = {}
        """What later layers have worked out from the plan, by any key."""
        self._signals: dict[str, list[int]] = {}
        self._terms: dict[int, Terms | None] = {}
        self._readouts: dict[tuple[bytes, ...], Readout] = {}
        self._edited = [entry for entry in circuit.traced if not type(entry[0]).__module__.startswith("swaygraph.")]

    def current(self) -> bool:
        """Whether users' laws still compute what they did when this plan was made."""
        return all([*map(id, block.law(method))] == [*map(id, laws)] for block, method, laws in self._edited)

    @functools.cached_property
    def moves(self) -> bool:
        """Whether anything happens without an input: a state starts away from zero, or a law drives it from there."""
        circuit, known = self.circuit, np.zeros(self.circuit.size)
        if any(group.start.any() for group in circuit.states if group.kind != THRESHOLD):
            return True
        for group in circuit.states:
            known[group.ids] = group.start[:, 0]
        own = joined([group.ids for group in circuit.states if group.kind == THRESHOLD])
        latches = [latch for latch in circuit.latches if latch.states[0] not in own]
        causes = [*(group.rates for group in circuit.states), *(latch.values for latch in latches)]
        causes += [self.system.residuals, *(delay.inputs for delay in circuit.delays)]
        with np.errstate(all="ignore"):
            if circuit.expansions:
                return bool(Expanded(self.system, known).table(joined(causes)).any())
            return any(self.system.value(signal, known) != 0 for signal in joined(causes).tolist())

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout(self.system, self.lanes)

    @functools.cached_property
    def rates(self) -> list[Program]:
        return self.layout.finish(self.layout.nonlinear(), self.layout.rates)

    @functools.cached_property
    def adams_rates(self) -> list[Program]:
        """Only what an Adams step reads: not the rates of paired positions, nor kernel results in the work array."""
        return self.layout.bare_rates()

    @functools.cached_property
    def start(self) -> np.ndarray:
        """The kept part of the work array as the blocks give it, as (places, cases)."""
        start = np.zeros((self.layout.kept, self.circuit.cases))
        for group in self.circuit.states:
            start[self.layout.place[group.ids]] = group.start
        return start

    def without_hints(self, kept: np.ndarray) -> np.ndarray:
        """Kept values as (places, 1), for a multistep method. It never settles hints, so it must start without any."""
        places, kept = self.layout.place[[*self.hints]], kept.copy()
        kept[places] = self.start[places]
        return kept

    def signals(self, port: str) -> list[int]:
        """The signals at a port, named as users name it; several for a vector port."""
        if not isinstance(port, str) or port not in self._signals:
            self._signals[port] = [*map(self.lowered.signal, self.lowered.model.port(port))]
        return self._signals[port]

    def magnitude(self, port: str) -> int:
        """The signal that has a port's peak: its only one or, for a port with two axes, its length."""
        length = self.lowered.length(port) if len(self.signals(port)) > 1 else None
        return self.signal(port) if length is None else length

    def signal(self, port: str) -> int:
        first, *others = self.signals(port)
        if others:
            raise Error(f"{port} is a vector port. Name one entry, such as {self.lowered.model.port(port)[0]}.")
        return first

    def state_terms(self, signal: int) -> Terms | None:
        if signal not in self._terms:
            entries = slice(*self.system.rows.starts[signal : signal + 2])
            places, factors = self.layout.place[self.system.rows.columns[entries]], self.system.rows.values[entries, 0]
            plain = len(places) > 0 and places.max() < self.layout.kept
            terms = (
                Terms(count=len(places), places=places, factors=factors.copy(), farthest=places.max())
                if plain
                else None
            )
            self._terms[signal] = terms
        return self._terms[signal]

    @functools.cached_property
    def clipped(self) -> dict[int, int]:
        """For each state that may pass its limit within a step, the signal that stays within it."""
        pairs = (pair for latch in self.limits for pair in zip(latch.states.tolist(), latch.values.tolist()))
        return {state: value for state, value in pairs if self.layout.place[state] < self.layout.moving}

    @functools.cached_property
    def tick_phases(self) -> tuple[Ids, int]:
        """`System.phases` of the sampled states, with those that other blocks read first."""
        ordered = sorted(self.ticks, key=lambda latch: not latch.visible)
        shown = sum(len(latch.states) for latch in ordered if latch.visible)
        return self.system.phases(
            joined([each.states for each in ordered]), joined([each.values for each in ordered]), shown
        )

    def readout(self, *segments: Ids) -> Readout:
        key = tuple(ids.tobytes() for ids in segments)
        if key not in self._readouts:
            self._readouts[key] = self._readout(*segments)
        return self._readouts[key]

    def _readout(self, *segments: Ids) -> Readout:
        starts = self.layout.targets(list(segments))
        signals = np.full(starts[-1], -1)
        for start, ids in zip(starts, segments):
            signals[start : start + len(ids)] = ids
        read = self.system.upstream(joined([*segments]))
        needs = (read & self.system.moving & self.system.computed).any(), read[[*self.circuit.sources]].any()
        return Readout(self.layout.reader(list(segments)), signals, starts, *map(bool, needs))

    def port_readout(self, rough: bool) -> Readout:
        """Every port that is `rough`, or every one that is not."""
        pairs = (
            (ports, key) for group, ports in self.lowered.groups for key in (*group.block.ports, *group.block.inputs)
        )
        named = [ports[key] for ports, key in pairs if key in ports]  # a slider has no `slip` if its force is implicit
        named += [ids for _, ports in self.lowered.groups for key, ids in ports.items() if key.startswith("|")]
        ids = np.unique(joined([*named, np.array([*self.circuit.sources, *self.clipped.values()], dtype=np.int64)]))
        if self.circuit.reduced:  # reading every coordinate would cost far more than the steps
            ids = np.setdiff1d(ids, joined([own for each in self.circuit.reduced for own in each.ports.values()]))
        return self.readout(ids[self.rough[ids] == rough])

    @functools.cached_property
    def jumps(self) -> np.ndarray:
        """A mask of the kernels' results that may jump as their arguments change."""
        found = np.zeros(self.circuit.size, dtype=bool)
        for each in self.circuit.applications:
            constants = {f"c{j}": values[:, 0] for j, values in enumerate(each.constants)}
            found[each.results] = may_jump(each.kernel.law, constants)
        found[joined(self.circuit.continuous)] = False
        return found

    @functools.cached_property
    def features(self) -> Survey:
        """The ramps and bumps of the laws, but for those that only latches, events or the energy balance read."""
        system, circuit = self.system, self.circuit
        aside = [*(latch.values for latch in circuit.latches), *(ids for each in circuit.accounts for ids in each[2:])]
        used = ~system.upstream(joined([*aside, self.guards])) | system.moving
        used |= system.upstream(joined([self.element_ports("force"), *(delay.inputs for delay in circuit.delays)]))
        kernels = [each for each in self._knotted if used[each.application.results].any()]
        return Survey(kernels, lambda ids: self.layout.place[ids] - self.layout.settings)

    @functools.cached_property
    def bumpy(self) -> bool:
        """Whether a law may have a narrow bump, which steps in lanes would not look out for."""
        return bool(self.circuit.kinks) or self.features.may_be_narrow(self.system)

    @functools.cached_property
    def may_jump(self) -> bool:
        """Whether some rate may jump. That of a state which is clipped to a limit does not count."""
        rates = joined([group.rates for group in self.circuit.states if int(group.ids[0]) not in self.clipped])
        return not self.smooth and bool((self.system.upstream(rates) & self.jumps).any())

    def jumping(self, signal: int) -> str | None:
        """A block whose law may jump, and that a signal depends on at the same instant."""
        causes = np.flatnonzero(self.system.upstream(np.array([signal])) & self.jumps)
        return self.circuit.owner(causes[0])[0] if len(causes) else None

    def element_ports(self, port: str) -> Ids:
        return joined(self.lowered.element_ports(port))

    @functools.cached_property
    def monitors(self) -> Monitors:
        return monitors(self, forces=True)

    @functools.cached_property
    def length_monitors(self) -> Monitors:
        """For a caller who reads displacements alone, and so needs no forces or accelerations to agree."""
        return monitors(self, forces=False)

    def monitors_for(self, signals: Sequence[int]) -> Monitors:
        lengths = self.length_monitors.readout.signals[: self.length_monitors.table[1, 1]]
        return self.length_monitors if np.isin(signals, lengths).all() else self.monitors

    @functools.cached_property
    def multistep(self) -> bool:
        """Whether multistep methods apply. They settle a state before they evaluate it, so that must need no rates."""
        settled = self.system.upstream(joined([latch.values for latch in self.limits]))
        if self.circuit.reduced and not self.circuit.dissipators:
            return False
        return self.plain and not (settled & self.system.moving & self.system.computed).any()

    @functools.cached_property
    def rate_bound(self) -> float:
        """Gershgorin's bound, in 1/s, on the fastest swing or decay of the masses on their springs and dampers."""
        (_, positions), (first, velocities) = self.layout.kinds[:2]
        rows = self.layout.placed(joined([group.rates for group in self.circuit.states if group.kind == "v"]))
        stiffness, damping = (
            np.bincount(rows.rows, np.abs(rows.values[:, 0]) * (low <= rows.columns) * (rows.columns < high)).max(
                initial=0
            )
            for low, high in ((0, positions), (first, first + velocities))
        )
        return float(max(np.sqrt(stiffness), damping))

    @functools.cached_property
    def softens(self) -> bool:
        return not self.affine and softens(self.lowered.flat.blocks.values())

    @functools.cached_property
    def stiffest(self) -> list[tuple[float, float]]:
        return stiffest(self.system)

    @functools.cached_property
    def propagator(self) -> Propagator | None:
        """The split for exponential steps, where they apply."""
        if self.multistep and 0 < self.layout.moving <= MOST_EXPONENTIAL[self.lanes]:
            return split if (split := Propagator(self.layout)).fits else None
        return None

    @functools.cached_property
    def coupling(self) -> Coupling | None:
        """What steps with implicit impulses need, where they apply."""
        if self.circuit.dissipators and self.multistep and not (self.circuit.dashpots or self.circuit.kinks):
            return coupling if (coupling := Coupling(self.layout)).fits else None
        return None

    @functools.cached_property
    def gauge(self) -> Readout:
        """Each element's d, for the error control of stiff models."""
        return self.readout(self.element_ports("d"))

    @functools.cached_property
    def jacobian(self) -> tuple[Sparse, Program]:
        """The pattern of an implicit step's matrix, and the program whose differences fill it."""
        layout, system = self.layout, self.system
        groups = [group for group in self.circuit.states if layout.place[group.ids[0]] < layout.moving]
        opened = joined([stage.unknowns for stage in layout.opened])
        causes = joined([*(group.ids for group in groups), system.unknowns[opened]])
        results = joined([*(group.rates for group in groups), system.residuals[opened]])
        shape = pattern(dependence(system, results, causes), layout.place[causes])
        return shape, layout.unsolved() if len(opened) else self.rates[0]

    @functools.cached_property
    def rough(self) -> np.ndarray:
        """A mask of the signals that may have a kink or a jump inside a step, or be as steep there as tanh can."""
        system, marked = self.system, np.zeros(self.circuit.size, dtype=bool)
        marked[
            joined(
                [
                    system.unknowns,
                    *(latch.states for latch in self.settles),
                    *(delay.ids for delay in self.circuit.delays),
                ]
            )
        ] = True
        for each in (each for stage in system.stages for layer in stage.layers for each in layer):
            read = system.reads.take(each.results)
            marked[each.results[read.rows[marked[read.columns]]]] = True
            marked[each.results] |= not each.kernel.law.polynomial
        if isinstance(system.rows, ExpandingRows):
            system.rows.expander.mark(marked)
        return np.bincount(system.rows.rows[marked[system.rows.columns]], minlength=self.circuit.size) > 0


def plan_for(
    model: Model,
    forced: tuple[str, ...] = (),
    lanes: int = 1,
    fed: tuple[str, ...] = (),
    reduction: Reduction | None = None,
) -> Plan:
    """The model's plan, which is kept until the model or one of its laws changes. Only the last start's is kept."""
    plan = model.plans.get(key := (forced, lanes, fed, reduction and reduction._replace(starts=())))
    if plan is None or not plan.current() or plan.circuit.reduction != reduction:
        impulsive = bool(reduction and reduction.impulsive)
        plan = model.plans[key] = Plan(model, forced, lanes=lanes, fed=fed, impulsive=impulsive, reduction=reduction)
    return plan
