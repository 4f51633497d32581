"""Rates that rest on one network. It is computed once, and its units and those rates then share their kernels too."""

import functools
from collections.abc import Callable, Mapping, Sequence

from swaygraph.blocks.circuit import Circuit, Ids, Ports
from swaygraph.laws.calculus import shared_terms, substitute
from swaygraph.laws.expression import ZERO, Expr, variable, walk
from swaygraph.laws.switches import held_between_events, hides_jump

_LEAST_TERM = 5  # nodes of a term that is worth a kernel of its own
_LEAST_SAVED = 150  # nodes that would otherwise be computed again

Follow = Callable[[str, Expr, Ports, bool], Ids]
"""Gives the signals that follow a law, from their port's name, the law, its ports, and whether it may jump."""


@functools.lru_cache(maxsize=256)
def _terms(laws: tuple[Expr, ...]) -> list[Expr]:
    saved = sum(len(list(walk(law))) for law in laws) - len(list(walk(*laws)))
    return shared_terms(laws, _LEAST_TERM) if saved >= _LEAST_SAVED else []


def rates_of(
    circuit: Circuit, laws: Mapping[str, Expr], values: Callable[[], Mapping[str, float]], ports: Ports, follow: Follow
) -> Sequence[Ids]:
    """The signals of each state's rate. `values` gives the parameters."""
    terms, held = _terms(tuple(laws.values())), frozenset(name for name, law in laws.items() if law is ZERO)
    if not terms or any(
        held_between_events(law, values(), held)[1] or hides_jump(law, values()) for law in laws.values()
    ):
        return [follow(name, law, ports, True) for name, law in laws.items()]
    known, ports, first = dict[Expr, Expr](), dict(ports), len(circuit.applications)
    for term in terms:
        ports[name := f"term {len(known)}"] = follow("network", substitute(term, known), ports, False)
        known[term] = variable(name)
    rates = [follow(name, substitute(law, known), ports, False) for name, law in laws.items()]
    circuit.continuous += [each.results for each in circuit.applications[first:]]
    return rates
