"""`State`: all that a model remembers at one time."""

import collections
import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.circuit import DISSIPATED, THRESHOLD
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.errors import Error, unknown
from swaygraph.graphs.expansion import Expanded
from swaygraph.graphs.flattening import GROUND_PORTS
from swaygraph.graphs.model import Model, SteadyLoads
from swaygraph.graphs.points import End, described
from swaygraph.graphs.rows import joined
from swaygraph.native.memory import padded
from swaygraph.solvers.driver.delays import POINTS
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.snapshot import Snapshot


@dataclasses.dataclass(frozen=True)
class _Names:
    """What lies where in the kept part of a plan's work array. The coordinates of reduced structures follow that."""

    states: dict[str, int]
    aids: dict[str, int]
    """What belongs to the solver, and may be missing."""
    delays: tuple[str, ...]
    ends: dict[str, tuple[End, ...]]
    """What each element with states is attached to."""


class State:
    """The motion, the hysteresis, what is on its way through delays, the sampled blocks' values and the time `t`.

    `state["floor2.x"]` reads any port. It comes from `run.final`, `simulator.state` or `static`, and cannot be
    changed. A run that starts from it keeps the loads of `static` on.
    """

    def __init__(self, plan: Plan, snapshot: Snapshot, ending: np.ndarray, sources: np.ndarray) -> None:
        self._snapshot, self._names = _expanded(plan, snapshot) if plan.circuit.reduced else snapshot, _names(plan)
        self._ports: _Ports | dict[str, float] = _Ports(plan, ending, sources)
        self._steady = plan.lowered.model.steady

    _steady = SteadyLoads()

    @property
    def t(self) -> float:
        return self._snapshot.time

    def anew(self) -> "State":
        """The same state, from which every input starts at its beginning, also one that was acting."""
        other = object.__new__(State)
        vars(other).update(vars(self), _snapshot=dataclasses.replace(self._snapshot, origins={}))
        return other

    def __getitem__(self, name: str) -> Any:
        """A port's value; for a vector port, an array."""
        ports = self._ports
        if isinstance(ports, _Ports):
            values = ports.values(ports.plan.lowered.model.port(name))
        elif not (
            values := [ports[name]] if name in ports else [v for k, v in ports.items() if k.startswith(f"{name}[")]
        ):
            raise unknown("port", name, ports)
        return np.array(values) if len(values) > 1 else values[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ports.names() if isinstance(self._ports, _Ports) else self._ports)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, State) or (self.t, self._names) != (other.t, other._names):
            return False
        own, theirs = self._snapshot, other._snapshot
        return np.array_equal(own.values, theirs.values) and np.array_equal(own.slots, theirs.slots)  # type: ignore[arg-type]

    def __hash__(self) -> int:
        return hash(self.t)

    def __repr__(self) -> str:
        shown = [
            f"  {name:<20} {self[name]:.6g}"
            for name in [*self._names.states][:200]
            if name.endswith((".x", ".v")) and name in self
        ][:10]
        return "\n".join([f"State at t = {self.t:g} s, of {len(self._names.states)} values", *shown])

    def __contains__(self, name: str) -> bool:
        try:
            self[name]
        except Error:
            return False
        return True

    def __getstate__(self) -> dict[str, Any]:
        """It travels as plain numbers, without its model."""
        ports = self._ports
        return vars(self) | {"_ports": dict(zip(self, ports.values([*self]))) if isinstance(ports, _Ports) else ports}

    def __deepcopy__(self, _: Any) -> "State":
        return self


class _Ports:
    """Computes ports from the kept part of a work array and the sources' values."""

    def __init__(self, plan: Plan, ending: np.ndarray, sources: np.ndarray) -> None:
        self.plan, self._known = plan, np.concatenate([ending, sources])

    def __getitem__(self, basic: int) -> float:
        return self._known[self.plan.layout.place[basic]]

    def values(self, ports: Sequence[str]) -> list[float]:
        system, signals = self.plan.system, [*map(self.plan.lowered.signal, ports)]
        if not system.circuit.expansions:
            return [float(system.value(signal, self)) for signal in signals]
        expanded, some = Expanded(system, self), np.array_split(signals, 1 + len(signals) // 1000)
        return np.concatenate([expanded.table(each) for each in some]).tolist()

    def names(self) -> list[str]:
        blocks = self.plan.lowered.flat.blocks
        grounds = [
            port for port, axis in GROUND_PORTS.items() if ("ground", axis) in self.plan.circuit.sources.values()
        ]
        ports = (f"{name}.{port}" for name, each in blocks.items() for port in (*each.ports, *each.inputs))
        return grounds + [port for port in ports if port not in self.plan.lowered.unknown]


def loaded(model: Model, state: Any) -> Model:
    """The model under the loads that a state keeps on."""
    return model.under(state._steady if isinstance(state, State) else SteadyLoads())


def snapshot_for(state: Any, plan: Plan, argument: str, at_rest: str | tuple[()] = ()) -> Snapshot:
    """A state in the layout of a plan. Its model may have other parameters, loads and stateless blocks.

    It may also have further states, if their names start with `at_rest`. They start at zero.
    """
    if not isinstance(state, State):
        hint = " Give run.final." if hasattr(state, "final") else ""
        raise Error(
            f"{argument} must be a State, from run.final, simulator.state or static, not {type(state).__name__}.{hint}"
        )
    old, new, snapshot = state._names, _names(plan), state._snapshot
    if old != new:
        had, needed = {*old.states, *old.delays}, {n for n in (*new.states, *new.delays) if not n.startswith(at_rest)}
        needed -= {name for name in needed - had if name.endswith(".borne")}  # a new load on a massless coordinate
        for odd, problem in ((needed - had, "the State has no value for"), (had - needed, "this model has no state")):
            if odd:
                names = ", ".join(sorted(odd)[:4]) + ", ..." * (len(odd) > 4)
                raise Error(f"{argument}: {problem} {names}. Use a model with the same masses, states and delays.")
        for name in sorted(old.ends.keys() & new.ends.keys()):
            if old.ends[name] != new.ends[name]:
                ends = " and ".join(map(described, old.ends[name]))
                raise Error(f"{argument}: the states of {name} belong between {ends}. Attach it there.", block=name)
    if snapshot.slots is not None and snapshot.time - plan.delays[-1] < snapshot.slots[0, 0] - 1e-9 * plan.delays[-1]:
        raise Error(
            f"{argument}: the State does not reach back {plan.delays[-1]:g} s. Use the delays that it came from."
        )
    if old == new and not plan.circuit.reduced:
        return snapshot
    coordinates = 2 * sum(len(each.labels) for each in plan.circuit.reduced)
    values, places = np.pad(plan.start, ((0, coordinates), (0, 0))), old.aids | old.states
    for name, place in (new.aids | new.states).items():
        if name in places:
            values[place] = snapshot.values[places[name]]
    slots = snapshot.slots
    if slots is not None:
        width = padded(len(new.delays))
        order = np.array([*map(old.delays.index, new.delays), *range(len(new.delays), width)])
        slots = slots[:, [0, 1, *(2 + width * np.arange(POINTS)[:, None] + order).ravel()]]
    if not coordinates:
        return Snapshot(values, snapshot.time, snapshot.origins, slots)
    first = plan.layout.kept
    for each in plan.circuit.reduced:
        own, first = values[first:][: 2 * len(each.labels)], first + 2 * len(each.labels)
        values[plan.layout.place[np.column_stack([each.q, each.v])], 0] = each.amplitudes(own.reshape(-1, 2))
    again = functools.partial(snapshot_for, state, argument=argument, at_rest=at_rest)
    return Snapshot(values[: plan.layout.kept], snapshot.time, snapshot.origins, slots, source=again)


def _expanded(plan: Plan, snapshot: Snapshot) -> Snapshot:
    """With the positions and velocities of reduced structures, so that it suits any basis, or none."""
    amplitudes = (snapshot.values[plan.layout.place[np.column_stack([r.q, r.v])], 0] for r in plan.circuit.reduced)
    coordinates = [each.motions(own).reshape(-1, 1) for each, own in zip(plan.circuit.reduced, amplitudes)]
    return dataclasses.replace(snapshot, values=np.concatenate([snapshot.values, *coordinates]), scale=None)


def motions(state: State, structures: Mapping[str, Structure]) -> dict[str, np.ndarray]:
    """For each structure that a state knows, x and v of its coordinates with mass, in two columns."""
    places, found = state._names.states, {}
    for name, structure in structures.items():
        rows = [places.get(f"{name}.{node}.{port}", -1) for node in structure.nodes for port in "xv"]
        if min(rows) >= 0:
            found[name] = state._snapshot.values[rows].reshape(-1, 2)
    return found


def _names(plan: Plan) -> _Names:
    if _Names not in plan.derived:
        circuit, seen = plan.circuit, collections.Counter[str]()

        def named(signals: np.ndarray) -> dict[str, int]:
            found = {}
            for signal in signals.tolist():
                label = circuit.label(signal)
                found[label + "'" * seen[label]] = int(plan.layout.place[signal])
                seen[label] += 1
            return found

        solvers = (THRESHOLD, DISSIPATED)
        own = circuit.states[2 * len(circuit.reduced) :]
        states = named(joined([each.ids for each in own if each.kind not in solvers]))
        expanded = [f"{label}.{port}" for each in circuit.reduced for label in each.labels for port in "xv"]
        states |= {name: plan.layout.kept + i for i, name in enumerate(expanded)}
        aids = named(joined([each.ids for each in circuit.states if each.kind in solvers]))
        delays = named(joined([each.ids for each in circuit.delays]))
        flat = plan.lowered.flat
        ends = {name: points for name, points in flat.between.items() if flat.blocks[name].states}
        plan.derived[_Names] = _Names(states, aids | named(plan.system.unknowns), tuple(delays), ends)
    return plan.derived[_Names]
