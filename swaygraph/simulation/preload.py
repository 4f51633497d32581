"""The states of elements that start deformed: as after a slow push from zero.

So slow a push meets no force from a dashpot. Hysteresis is loaded, and the parts of a series share the deformation as
they do under a static load.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.circuit import Ids
from swaygraph.blocks.element import Element, Parallel
from swaygraph.blocks.elements.elastic import Spring
from swaygraph.blocks.elements.series import Series
from swaygraph.blocks.signal.sources import Constant
from swaygraph.blocks.structure.ram import Polynomials, Ram
from swaygraph.blocks.two_axis import A, D, TwoAxisElement, V, suffixes
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.graphs.rows import joined
from swaygraph.laws.bounds import vanishes
from swaygraph.laws.calculus import derivative
from swaygraph.laws.expression import ZERO, evaluate
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.accuracy.refinement import ROUGH_PASS, controlled
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import ESDIRK, Auto, OnePass
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.snapshot import Snapshot

_SLOWEST = 1e18  # seconds
_STILL = dict.fromkeys(("v", "a", *V, *A), 0.0)


class Deformed(NamedTuple):
    name: str
    element: Any
    d: float
    north: float = 0.0
    """The second entry of d, for an element in plan."""


def loading_for(
    plan: Plan, ground: Any, forces: Any, duration: float | None, dt: float | None, tail: float = 0.0
) -> Loading:
    """The loading of a run that starts as its blocks say."""
    return Loading(plan, beginning(plan), ground, forces, duration, dt, tail)


def beginning(plan: Plan) -> Snapshot:
    """The states at t = 0."""
    if beginning not in plan.derived:
        pushed = plan.lanes == 1 and preloads(plan)
        plan.derived[beginning] = Snapshot(_preloaded(plan, plan.start) if pushed else plan.start)
    return plan.derived[beginning]


def preloads(plan: Plan) -> bool:
    """Whether some element with a memory starts deformed, or some chain of inerters starts moving."""
    first, count = plan.layout.kinds[1]
    return bool(plan.start[: first + count].any()) and (
        any(deformed(plan, plan.start)) or any(thrown(plan, plan.start))
    )


def _preloaded(plan: Plan, start: np.ndarray) -> np.ndarray:
    """`start`, with the states that the push leaves.

    A state to which a law gives a start other than zero keeps it, as does one that the motion does not reach.
    """
    pending, leaves, values = list(deformed(plan, start)), list[Deformed](), dict[str, float]()
    while pending:
        leaves += [each for each in pending if not isinstance(each.element, Series)]
        parts = list(_shared([each for each in pending if isinstance(each.element, Series)]))
        values |= {f"{part.name}.d": part.d for part in parts}
        pending = [inner for part in parts if part.d for inner in _remembering(part)]
    for leaf, states in _pushed(leaves):
        values |= {f"{leaf.name}.{port}": value for port, value in states.items() if port not in leaf.element.hints}
    for name, series, v, _ in thrown(plan, start):
        values |= _speeds(name, series, v)
    start = start.copy()
    for state in joined([group.ids for group in plan.circuit.states]).tolist():
        place = plan.layout.place[state]
        start[place] = start[place, 0] or values.get(plan.circuit.label(state), 0.0)
    return start


def deformed(plan: Plan, start: np.ndarray) -> Iterator[Deformed]:
    """The elements, and parts of sums, that have a memory and start deformed in some case."""
    for whole in _moving(plan, start, "d"):
        for each in _remembering(whole):
            if plan.lowered.lags(whole.name):
                raise Error(
                    f"{whole.name} has a memory and acts on a coordinate without mass, so x0 does not say how far it "
                    "is deformed. Start from v0, or from static(model, forces=...)."
                )
            yield each


def _moving(plan: Plan, start: np.ndarray, port: str) -> Iterator[Deformed]:
    """The elements whose d or v is not zero at the start of some case, with its value in the first."""
    for group, ports in plan.lowered.groups:
        if isinstance(group.block, Element | TwoAxisElement):
            rows = plan.layout.placed(joined([ports[port + suffix] for suffix in suffixes(group.block)]))
            values, read = np.zeros((rows.size, start.shape[1])), rows.columns < plan.layout.moving
            np.add.at(values, rows.rows[read], rows.values[read] * start[rows.columns[read]])
            axes = values.reshape(-1, len(group.names), start.shape[1])
            for i in np.flatnonzero(axes.any(axis=(0, 2))).tolist():
                yield Deformed(group.names[i], group.blocks[i], *axes[:, i, 0].tolist())


def thrown(plan: Plan, start: np.ndarray) -> Iterator[Deformed]:
    """The series that have an inerter in every part and start moving, with their v."""
    for whole in _moving(plan, start, "v"):
        yield from (
            each for each in _remembering(whole) if isinstance(each.element, Series) and each.element.order == 2
        )


def _inertance(element: Any) -> float:
    if isinstance(element, Series):
        return 1 / sum(1 / _inertance(part) for part in element.elements) if element.order == 2 else 0.0
    if element.parts:
        return sum(map(_inertance, element.elements))
    force, values = element.response
    return float(evaluate(derivative(force, "a"), values | dict.fromkeys(force.variables, 0.0)))


def _speeds(name: str, series: Series, v: float) -> dict[str, float]:
    """Each part's share of a speed that is given at once, as by a blow: the lighter the part, the larger."""
    found = {}
    for label, part in series.parts.items():
        found[f"{name}.{label}.v"] = share = v * _inertance(series) / _inertance(part)
        for inner in _remembering(Deformed(f"{name}.{label}", part, share)):
            if isinstance(inner.element, Series) and inner.element.order == 2:
                found |= _speeds(*inner[:3])
    return found


def _remembering(whole: Deformed) -> Iterator[Deformed]:
    if isinstance(whole.element, Parallel):
        for label, part in whole.element.parts.items():
            yield from _remembering(Deformed(f"{whole.name}.{label}", part, whole.d))
    elif isinstance(whole.element, Series) or _is_loaded(whole.element):
        yield whole


def _is_loaded(leaf: Element) -> bool:
    """Whether the push moves a state. One that feels v alone, and changes even at rest, relaxes as it is pushed."""
    return any(
        rate.variables & {"d", *D} or (rate.variables & {"v", *V} and vanishes(rate, leaf.parameters() | _STILL))
        for rate in leaf.law("rates")
    )


def _solid(element: Any) -> Element | None:
    """The element without the parts that bear no force in a slow push; None if nothing is left."""
    if not element.parts:
        if _is_loaded(element) or type(element).lower is not Element.lower:
            return element
        idle = dict.fromkeys((*element.inputs, *(() if element.law("settle") else element.states)), 0.0)
        return None if vanishes(element.law("force")[0], element.parameters() | _STILL | idle) else element
    solids = [solid for part in element.elements if (solid := _solid(part))]
    if not solids or (isinstance(element, Series) and len(solids) < len(element.parts)):
        return None
    return type(element)(*solids) if len(solids) > 1 else solids[0]


def _shared(chains: Sequence[Deformed]) -> Iterator[Deformed]:
    """The parts of each series, with their shares of its deformation."""
    loaded = []
    for name, series, d, _ in chains:
        solids = {f"{name}.{label}": _solid(part) for label, part in series.parts.items()}
        if all(solids.values()):
            # A sum keeps a part that is itself a series from being merged into the whole.
            wrapped = [part + Spring(0) if isinstance(part, Series) else part for part in solids.values()]
            loaded.append((series, Deformed(name, Series(*filter(None, wrapped)), d)))
            continue
        # Nothing is loaded: any slack is taken up, and the dashpots share the rest.
        shares = {}
        for part, solid in solids.items():
            shares[part] = _slack(solid, d) if solid else 0.0
            d -= shares[part]
        fluids = [part for part, solid in solids.items() if not solid]
        for (part, share), element in zip(shares.items(), series.parts.values()):
            yield Deformed(part, element, d / len(fluids) if part in fluids else share)
    originals = {whole.name: series for series, whole in loaded}
    for (name, slow, *_), found in _pushed([whole for _, whole in loaded]):
        for (label, element), stand_in in zip(originals[name].parts.items(), slow.parts):
            yield Deformed(f"{name}.{label}", element, found[f"{stand_in}.d"])


def _slack(element: Element, d: float) -> float:
    """How much of `d` an elastic element takes before it bears any force."""
    if isinstance(element, Parallel):
        return min((_slack(part, d) for part in element.elements), key=abs)
    if type(element).lower is not Element.lower or any(rate is not ZERO for rate in element.law("rates")):
        return 0.0
    low, high = 0.0, d
    for _ in range(6):
        trials = np.linspace(low, high, 1025)
        values = element.parameters() | dict.fromkeys(element.variables, 0.0) | {"d": trials}
        values |= {state: evaluate(law, values) for state, law in zip(element.states, element.law("settle"))}
        if not (bearing := evaluate(element.law("force")[0], values) + 0 * trials != 0)[1:].any():
            return high
        low, high = trials[bearing[1:].argmax() :][:2]
    return float(low)


def _pushed(members: Sequence[Deformed]) -> Iterator[tuple[Deformed, dict[str, float]]]:
    """Each member, with its states and its parts' d after the push, by port."""
    try:
        if prompt := [each for each in members if not _relaxes(each.element)]:
            yield from zip(prompt, _push(prompt, _SLOWEST, stiff=False))
        yield from ((each, _relaxed(each)) for each in members if _relaxes(each.element))
    except Error as error:
        raise Error(
            f"{', '.join(each.name for each in members[:3])} cannot be pushed slowly to the deformation that x0 gives. "
            f"Start from v0 or from a load instead. ({error})"
        ) from None


def _relaxed(member: Deformed) -> dict[str, float]:
    """Push ever more slowly until nothing changes. A far slower push than that would add up rounding errors."""
    seconds, found = 1.0, _push([member], 1.0, stiff=True)[0]
    # A state that relaxes to nothing shows its size in a quick push alone.
    sizes, changes = np.abs([*_push([member], 1e-6, stiff=True)[0].values()]), np.zeros(len(found))
    while seconds < _SLOWEST:
        seconds, before, earlier = 1e3 * seconds, [*found.values()], changes
        found = _push([member], seconds, stiff=True)[0]
        sizes = np.maximum(sizes, np.abs([before, [*found.values()]]).max(axis=0))
        changes = np.abs(np.subtract([*found.values()], before))
        lengths = np.array([port.endswith(".d") for port in found], dtype=bool)
        if (changes <= np.where(changes < earlier, 1e-3, 1e-7) * np.where(lengths, abs(member.d), sizes)).all():
            break
    return found


def _push(members: Sequence[Deformed], seconds: float, stiff: bool) -> list[dict[str, float]]:
    model = Model().add("zero", Constant(0))
    path = Polynomials(np.array([[0, 0, 3 / seconds**2, -2 / seconds**3]]), seconds)
    for i, (_, element, d, north) in enumerate(members):
        if isinstance(element, TwoAxisElement):
            model.add(f"ram{i}", Ram(path)).add(str(i), element, ("ground", ({f"ram{i}": d}, {f"ram{i}": north})))
        else:
            model.add(f"ram{i}", Ram(path, d)).add(str(i), element, between=("ground", f"ram{i}"))
        for port in element.inputs:
            model.wire("zero.y", f"{i}.{port}")
    plan = Plan(model)
    loading = loading_for(plan, None, None, seconds, seconds)
    # Over so long a time, no explicit step may be tried on a dashpot. The rough pass gives the fine one its scales.
    rough, fine = (ESDIRK(1e-3), ESDIRK(1e-9)) if stiff else (ROUGH_PASS, OnePass(controlled(1e-4, False, 4)))
    if plan.circuit.joints and not stiff:  # the default solver also refines until the joints balance
        solution = Solution(loading, Auto(1e-7), multistep=False)
    else:
        solution = Solution(loading, fine, scale=Solution(loading, rough).closing[0].scale)
    signals = {plan.circuit.label(state): state for state in _moved(plan).tolist()}
    shares = [f"{i}.{label}.d" for i, each in enumerate(members) for label in each.element.parts]
    found: list[dict[str, float]] = [{} for _ in members]
    for port, signal in (signals | {port: plan.lowered.signal(port) for port in shares}).items():
        index, _, rest = port.partition(".")
        found[int(index)][rest] = float(solution.values(signal)[-1])
    return found


def _relaxes(element: Any) -> bool:
    """Whether anything in the element moves while its ends stand still."""
    if element.parts:
        return any(_relaxes(part) or (isinstance(element, Series) and part.order > 0) for part in element.elements)
    return not all(vanishes(rate, element.parameters() | _STILL) for rate in element.law("rates"))


def _moved(plan: Plan) -> Ids:
    """The states that the rams' motion reaches, through rates or through `settle`."""
    circuit, system = plan.circuit, plan.system
    states = joined([*(group.ids for group in circuit.states), *(latch.states for latch in plan.settles)])
    causes = joined([*(group.rates for group in circuit.states), *(latch.values for latch in plan.settles)])
    reached = np.zeros(circuit.size, dtype=bool)
    reached[[signal for signal, source in circuit.sources.items() if isinstance(source, Polynomials)]] = True
    read, count = system.rows.take(causes), 0
    while count < (count := reached.sum()):
        reached[system.reads.rows[reached[system.reads.columns]]] = True
        reached[states[read.rows[reached[read.columns]]]] = True
    return np.unique(states[reached[states]])
