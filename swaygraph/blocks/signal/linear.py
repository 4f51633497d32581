"""Signal blocks made of matrices. They become linear relations, in which a zero entry feeds nothing through."""

import functools
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from swaygraph.blocks.block import Block, vector
from swaygraph.blocks.circuit import Ids, Latch, Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import Positive
from swaygraph.blocks.signal.sampled import Sampled
from swaygraph.blocks.values import Matrix, Row, matrix
from swaygraph.errors import Error, number
from swaygraph.laws.expression import parameter


def port_names(name: str, width: int) -> tuple[str, ...]:
    return (name,) if width == 1 else vector(name, width)


def _values(group: Group, name: str) -> np.ndarray:
    """An array parameter as (blocks, ..., cases), with the entries that are swept."""
    values = np.array([vars(block)[name] for block in group.blocks])[..., None]
    for key in {key for owner, key in group.circuit.overrides if key.startswith(f"{name}[") and owner in group.names}:
        values = values + np.zeros(group.circuit.cases)
        values[:, *map(int, key[len(name) + 1 : -1].split(","))] = group[key]
    return values


def _relate(group: Group, targets: Sequence[Ids], name: str, sources: Sequence[Ids]) -> None:
    """targets += the matrix of this name @ sources."""
    values, chosen = _values(group, name), group.circuit.chosen or ()
    for key in sorted({key for owner, key in chosen if key.startswith(f"{name}[") and owner in group.names}):
        row, column = map(int, key[len(name) + 1 : -1].split(","))
        group.circuit.add(targets[row], group.scaled("y", sources[column], parameter(key)))
        values[:, row, column] = 0
    blocks, rows, columns = np.nonzero(values.any(axis=-1))
    group.circuit.add(
        np.array(targets)[rows, blocks], np.array(sources)[columns, blocks], values[blocks, rows, columns]
    )


def _gain(value: Any, name: str) -> Any:
    return matrix(value, name) if np.iterable(value) and not isinstance(value, str) else number(value, name)


class Gain(Block):
    """y = k u. With a matrix k, or a flat list for one row, u and y are vectors."""

    k: Annotated[Any, _gain]

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return port_names("u", np.atleast_2d(self.k).shape[1])

    @functools.cached_property
    def outputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return port_names("y", np.atleast_2d(self.k).shape[0])

    def lower(self, group: Group, ports: Ports) -> Ports:
        if isinstance(self.k, float):
            return ports | {"y": group.scaled("y", ports["u"], parameter("k"))}
        outputs = {name: group.combine(name) for name in self.outputs}
        _relate(group, list(outputs.values()), "k", [ports[name] for name in self.inputs])
        return ports | outputs


class Matrices(Block):
    """What the continuous and the discrete state space have in common."""

    A: Matrix
    B: Matrix
    C: Matrix
    D: Matrix = 0.0

    def check(self) -> None:
        fields, size = vars(self), len(self.A)
        if self.B.shape == (1, size):
            fields["B"] = self.B.T
        if self.D.size == 1 and not self.D.any():
            fields["D"] = matrix(np.zeros((len(self.C), self.B.shape[1])), "D")
        if fields["x0"].size == 1:
            fields["x0"] = np.broadcast_to(fields["x0"], size)
        inputs, outputs = self.B.shape[1], len(self.C)
        shapes = {"A": (size, size), "B": (size, inputs), "C": (outputs, size), "D": (outputs, inputs), "x0": (size,)}
        for name, shape in shapes.items():
            if fields[name].shape != shape:
                raise Error(
                    f"{type(self).__name__}: {name} has the shape {fields[name].shape}. With {size} state(s), "
                    f"{inputs} input(s) and {outputs} output(s) it must be {shape}.",
                    parameter=name,
                )

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return port_names("u", self.B.shape[1])

    @functools.cached_property
    def outputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return port_names("y", len(self.C))

    @functools.cached_property
    def states(self) -> tuple[str, ...]:  # type: ignore[override]
        return vector("x", len(self.A))

    def _equations(self, group: Group, ports: Ports) -> tuple[Ports, list[Ids], list[Ids], list[Ids]]:
        """The states by name, their rates (zero so far), A x + B u, and C x + D u."""
        kind = type(self), group.names[0]
        states, rates = zip(*(group.state(x, kind, parameter(f"x0[{i}]")) for i, x in enumerate(self.states)))
        changes, outputs = ([group.combine(name) for name in names] for names in (self.states, self.outputs))
        for targets, (of_states, of_inputs) in ((changes, ("A", "B")), (outputs, ("C", "D"))):
            _relate(group, targets, of_states, states)
            _relate(group, targets, of_inputs, [ports[name] for name in self.inputs])
        return dict(zip(self.states, states)), list(rates), changes, outputs


class StateSpace(Matrices):
    """x' = A x + B u and y = C x + D u, from x = x0."""

    x0: Row = 0.0

    def lower(self, group: Group, ports: Ports) -> Ports:
        states, rates, changes, outputs = self._equations(group, ports)
        group.circuit.add(np.concatenate(rates), np.concatenate(changes))
        return ports | states | dict(zip(self.outputs, outputs))


class DiscreteStateSpace(Matrices, Sampled):
    """At each tick y = C x + D u, which is held until the next, and then x becomes A x + B u."""

    period: Positive
    x0: Row = 0.0

    def lower(self, group: Group, ports: Ports) -> Ports:
        circuit, periods = group.circuit, np.array([vars(block)["period"] for block in group.blocks])
        states, _, changes, outputs = self._equations(group, ports)
        held = {name: circuit.state(group.names, name, (type(self), group.names[0]))[0] for name in self.outputs}
        circuit.latches += [Latch(x, value, periods, visible=False) for x, value in zip(states.values(), changes)]
        circuit.latches += [Latch(y, value, periods) for y, value in zip(held.values(), outputs)]
        return ports | states | held
