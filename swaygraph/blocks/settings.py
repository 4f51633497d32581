"""Parameters that may change from run to run, and that derivatives are taken by.

An ordinary circuit has every parameter worked into its factors. Here each term that depends on a chosen parameter is a
*setting*: a signal that stays constant through a run. So new values need no new plan, and the derivative by a parameter
follows from those by the settings and by the states at the start.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.circuit import SWITCH, Application, Argument, Circuit, Ids, Latch, Ports, Setting
from swaygraph.laws import dense
from swaygraph.laws.calculus import substitute
from swaygraph.laws.expression import Expr, fold, parameter, rebuilt, variable, walk
from swaygraph.laws.switches import held_between_events, hides_jump
from swaygraph.native.memory import padded

Arguments = Callable[[str], Argument]
"""A parameter of some blocks, by its name."""


def setting(ids: Ids, law: Expr, arguments: Arguments) -> Setting:
    """The law's parameters are renamed c0, c1, ..., so that settings with the same formula are computed together."""
    leaves = _parameters(law)
    renamed = substitute(law, {leaf: parameter(f"c{i}") for i, leaf in enumerate(leaves)})
    return Setting(ids, renamed, [arguments(leaf.value) for leaf in leaves])


def depends(law: Expr, arguments: Arguments) -> bool:
    """Whether a law reads a chosen parameter."""
    return any((arguments(leaf.value).positions >= 0).any() for leaf in _parameters(law))


@functools.cache
def _parameters(law: Expr) -> tuple[Expr, ...]:
    return tuple(item for item in walk(law) if item.op == "parameter")


def follow(
    circuit: Circuit, names: Sequence[str], port: str, law: Expr, ports: Ports, arguments: Arguments, split: bool = True
) -> Ids:
    """As `Circuit.apply`, with a setting for each constant term that reads a chosen parameter."""
    ports, settings = dict(ports), dict[Expr, Expr]()

    def operand(term: Expr) -> Expr:
        if term.variables or not depends(term, arguments):
            return term
        if term not in settings:
            settings[term] = variable(name := f"setting {len(settings)}")
            ports[name] = circuit.signals(names, port)
            circuit.settings.append(setting(ports[name], term, arguments))
        return settings[term]

    values = {leaf.value: arguments(leaf.value).values[:, None] for leaf in _parameters(law)}
    law = operand(fold(law, lambda item, *args: rebuilt(item, *map(operand, args)) if item.variables else item))
    return circuit.apply(names, port, law, ports, values, split)


def located(
    circuit: Circuit,
    names: Sequence[str],
    law: Expr,
    ports: Ports,
    arguments: Arguments,
    held: frozenset[str] = frozenset(),
) -> tuple[Expr, Ports]:
    """The law with each of its jumps made an event, and its ports. The variables that are `held` only ever jump.

    A jump that comes a little earlier changes all that follows, and only an event tells by how much it does.
    """
    values = {leaf.value: float(arguments(leaf.value).values[0]) for leaf in _parameters(law)}
    if hides_jump(law, values):
        circuit.hidden_jumps.append(names[0])
    law, switches = held_between_events(law, values, held)
    ports = ports | {each.name: circuit.state(names, "switch", SWITCH)[0] for each in switches}
    for name, value, guards in switches:
        circuit.latches.append(Latch(ports[name], follow(circuit, names, "switch", value, ports, arguments, False)))
        circuit.guards += [follow(circuit, names, "events", guard, ports, arguments) for guard in guards]
    return law, ports


def product(circuit: Circuit, name: str, weights: Argument, sources: Ids) -> Ids:
    """New signals: a matrix of chosen parameters times the `sources`."""
    rows, columns = weights.values.shape
    if rows < dense.ABREAST:  # a row fills a vector better than so short a column does
        flat = Argument(weights.values.ravel(), weights.positions.ravel())
        law, ports = parameter("w") * variable("x"), {"x": np.tile(sources, rows)}
        terms = follow(circuit, [name] * (rows * columns), "network", law, ports, lambda _: flat)
        circuit.add((sums := circuit.signals([name] * rows, "network")).repeat(columns), terms)
        return sums
    padding = (0, padded(rows) - rows), (0, -columns % dense.ABREAST)
    laid = Argument(*(np.pad(each, padding, constant_values=fill).T.ravel() for each, fill in zip(weights, (0, -1))))
    entries, results = circuit.signals([name] * len(laid.values), "network"), circuit.signals([name] * rows, "network")
    sources = np.append(sources, circuit.one.repeat(padding[1][1]))
    circuit.settings.append(Setting(entries, parameter("c0"), [laid]))
    code: Any = dense.DenseProduct()
    circuit.applications.append(Application(code, results, [sources, entries], [np.full((rows, 1), len(sources))]))
    return results
