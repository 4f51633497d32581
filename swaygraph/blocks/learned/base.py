"""What the blocks that are made from a module have in common."""

import functools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from swaygraph.blocks.block import Block, vector
from swaygraph.blocks.circuit import Ids, Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.learned.graph import Graph, from_data
from swaygraph.blocks.learned.spikes import spikes
from swaygraph.errors import Error, count
from swaygraph.laws.expression import Expr, variable

_MOST_APART = 8
"""So many states may each have units of their own. More are taken as one hidden layer, whose entries are alike."""


def _graph(value: Any, name: str) -> Graph | None:
    try:
        return value if value is None or isinstance(value, Graph) else from_data(value)
    except Error as error:
        raise Error(f"{name} is damaged: ", error, " Save the block again from its module.") from None


class Learned(Block):
    """A block whose `graph` maps what it reads and its states z to its results, and one more value for each state."""

    # The keyword `states` is a count, which `vars(self)` holds. The attribute is the names, as for every block.
    fields: ClassVar[dict[str, Any]] = {"states": (functools.partial(count, least=0), 0)}
    graph: Annotated[Any, _graph] = None

    _methods: ClassVar[tuple[str, str]]
    """The names of the laws of the results and of the states."""

    def _build(self, module: Any, read: int, fields: dict[str, Any]) -> None:
        """Set the parameters, with the graph of a module that takes `read` values before the states."""
        if module is not None:
            kind = type(self).__name__
            width = read + count(fields["states"], f"{kind}: states", least=0)
            if not callable(module) or isinstance(module, type) or fields.get("graph") is not None:
                raise Error(
                    f"{kind} takes one Equinox module, such as equinox.nn.MLP(...), not {module!r:.60}.", block=kind
                )
            from swaygraph.blocks.learned.lowering.module import detached, graph_of

            module = detached(module)
            try:
                fields["graph"], vars(self)["module"] = graph_of(module, width), module
            except Error as error:
                raise Error(f"{kind}: ", error, block=kind, parameter="module") from error.__cause__
        Block.__init__(self, **fields)

    def check(self) -> None:
        kind, width = type(self).__name__, len(self._read) + vars(self)["states"]
        if self.graph is None:
            raise Error(f"{kind} needs a module. Give one, as in {kind}(equinox.nn.MLP(...)).", parameter="module")
        if self.graph.inputs != width:
            raise Error(
                f"{kind}: its graph takes {self.graph.inputs} values, and with {vars(self)['states']} state(s) it gets "
                f"{width}. Give the numbers that it was built with, or a new module."
            )

    @property
    def states(self) -> tuple[str, ...]:  # type: ignore[override]
        return vector("z", vars(self)["states"])

    @property
    def _read(self) -> tuple[str, ...]:
        """The ports whose values come before the states in the module's argument."""
        return self.inputs

    @functools.cached_property
    def module(self) -> Any:
        """The module that was given. Where that is gone, as after `load`, one whose leaves are `graph.constants`."""
        from swaygraph.blocks.learned.lowering.module import GraphModule

        return GraphModule(self.graph)

    def __getstate__(self) -> dict[str, Any]:
        """Another process may have neither the module's class nor JAX."""
        return {name: vars(self)[name] for name in self.fields}

    def __repr__(self) -> str:
        sizes = (
            f"{self.graph.inputs} to {len(self.graph.outputs)} values, {sum(c.size for c in self.graph.constants):,}"
        )
        return f"{type(self).__name__}({sizes} weights{f', states={len(self.states)}' * bool(self.states)})"

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"graph": self.graph.data}

    def replaceable(self) -> list[str]:
        return [*super().replaceable(), "module"]

    def replace(self, changes: Mapping[str, Any] | None = None, /, **keywords: Any) -> Self:
        """A copy with another `module`, or with other settings."""
        given = {**(changes or {}), **keywords}
        other = type(self)(**self._kept(given) | given)
        if other.graph is self.graph and "module" in vars(self):
            vars(other)["module"] = self.module
        return other

    def _kept(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords that still hold when these are given."""
        return self.arguments() | {"graph": None if "module" in given else self.graph}

    @property
    def kind(self) -> Any:
        return type(self), id(self)

    def law(self, method: str) -> tuple[Expr, ...]:
        """Every weight is written into these expressions, so a run does without them."""
        results = len(self.graph.outputs) - len(self.states)
        if method == "_kinks":
            return self._spikes
        if method == self._methods[0]:
            return self._expressions[:results]
        return self._expressions[results:] if method == self._methods[1] and self.states else ()

    @functools.cached_property
    def _spikes(self) -> tuple[Expr, ...]:
        """Each narrow bump of a continuous law ends a step."""
        read = self._read if self._methods[1] == "rates" else ()
        return tuple(variable(name) - at for axis, name in enumerate(read) for at in spikes(self.graph, axis))

    @functools.cached_property
    def _expressions(self) -> tuple[Expr, ...]:
        return self.graph.expressions([variable(name) for name in (*self._read, *self.states)])

    def _equations(self, group: Group, read: Sequence[Ids]) -> tuple[Ports, list[Ids], list[Ids], list[Ids]]:
        """The states by name, their rates (zero so far), the results, and the value that the graph gives each state."""
        circuit, names = group.circuit, self.states
        kinds = [(self.kind, name if len(names) <= _MOST_APART else "z") for name in names]
        pairs = [circuit.state(group.names, name, kind) for name, kind in zip(names, kinds)]
        states, rates = [ids for ids, _ in pairs], [ids for _, ids in pairs]
        arguments = np.transpose([*read, *states])
        lowered = [
            self.graph.lower(circuit, *each, self._methods[1] == "rates") for each in zip(group.names, arguments)
        ]
        circuit.kinks += [group.follow("events", law, dict(zip(self._read, read))) for law in self._spikes]
        values = list(np.transpose(lowered))
        results = len(values) - len(names)
        return dict(zip(names, states)), rates, values[:results], values[results:]
