"""Any module as a signal block, continuous or sampled."""

import functools
from typing import Any, ClassVar

import numpy as np

from swaygraph.blocks.circuit import Latch, Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.learned.base import Learned
from swaygraph.blocks.signal.linear import port_names
from swaygraph.blocks.signal.sampled import Sampled
from swaygraph.errors import Error, count


class LearnedSignal(Learned):
    """The ports `u` and `y`, each a vector unless it has one entry. `vars(self)` holds the count of `inputs`."""

    fields: ClassVar[dict[str, Any]] = {"inputs": (count, 1), **Learned.fields}

    def _build_from(self, module: Any, **fields: Any) -> None:
        self._build(module, count(fields["inputs"], f"{type(self).__name__}: inputs"), fields)

    def check(self) -> None:
        super().check()
        if (given := len(self.graph.outputs)) <= len(self.states):
            raise Error(
                f"{type(self).__name__}: the module returns {given} value(s). It must return at least one output, and "
                f"then one value for each of the {len(self.states)} state(s).",
                parameter="module",
            )

    @property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return port_names("u", vars(self)["inputs"])

    @functools.cached_property
    def outputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return port_names("y", len(self.graph.outputs) - len(self.states))


class SignalNetwork(LearnedSignal):
    """[*y, *z'] = module([*u, *z]), for any Equinox module. The states z start at zero."""

    _methods = ("output", "rates")

    def __init__(self, module: Any = None, inputs: int = 1, states: int = 0, **fields: Any) -> None:
        self._build_from(module, inputs=inputs, states=states, **fields)

    def lower(self, group: Group, ports: Ports) -> Ports:
        states, rates, outputs, changes = self._equations(group, [ports[name] for name in self.inputs])
        for rate, change in zip(rates, changes):
            group.circuit.add(rate, change)
        return ports | states | dict(zip(self.outputs, outputs))


class SampledNetwork(LearnedSignal, Sampled):
    """At each tick [*y, *next z] = module([*u, *z]), for any Equinox module. y is held, and z starts at zero."""

    fields: ClassVar[dict[str, Any]] = {**Sampled.fields, **LearnedSignal.fields}
    _methods = ("output", "update")

    def __init__(self, module: Any = None, period: Any = None, inputs: int = 1, states: int = 0, **fields: Any) -> None:
        given = {} if period is None else {"period": period}
        self._build_from(module, inputs=inputs, states=states, **given, **fields)

    def lower(self, group: Group, ports: Ports) -> Ports:
        circuit, periods = group.circuit, np.full(len(group.names), self.period)
        states, _, outputs, following = self._equations(group, [ports[name] for name in self.inputs])
        held = {name: circuit.state(group.names, name, (self.kind, "y"))[0] for name in self.outputs}
        circuit.latches += [Latch(z, value, periods, visible=False) for z, value in zip(states.values(), following)]
        circuit.latches += [Latch(y, value, periods) for y, value in zip(held.values(), outputs)]
        return ports | states | held
