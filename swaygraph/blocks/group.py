"""Blocks of one kind, on their way into a circuit."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from swaygraph.blocks.circuit import Circuit, Ids, Latch, Ports
from swaygraph.errors import Error
from swaygraph.laws.calculus import substitute
from swaygraph.laws.expression import ZERO, Expr, evaluate

if TYPE_CHECKING:
    from swaygraph.blocks.block import Block


class Group:
    """`group[name]` is a parameter of every block, as an array (blocks, 1), or (blocks, cases) where it is swept."""

    def __init__(self, circuit: Circuit, blocks: Sequence["Block"], names: Sequence[str]) -> None:
        self.circuit, self.blocks, self.names, self.block = circuit, blocks, names, blocks[0]
        self._values: dict[str, np.ndarray] = {}
        self.stand_ins: dict[Expr, Expr] = {}
        """What takes the place of some leaves of the laws."""

    def __getitem__(self, parameter: str) -> np.ndarray:
        if parameter not in self._values:
            tables = self._entries if "[" in parameter else map(vars, self.blocks)
            values = np.array([table[parameter] for table in tables])[:, None]
            for (name, key), cases in self.circuit.overrides.items():
                if key == parameter and name in self._positions:
                    values = values + np.zeros(len(cases))
                    values[self._positions[name]] = cases
                    self.circuit.overridden.add((name, key))
            self._values[parameter] = values
        return self._values[parameter]

    @functools.cached_property
    def _entries(self) -> list[dict[str, float]]:
        return [block.parameters() for block in self.blocks]

    @functools.cached_property
    def _positions(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    def part(self, label: str) -> "Group":
        """The same part of each block."""
        return Group(self.circuit, [block.parts[label] for block in self.blocks], [f"{n}.{label}" for n in self.names])

    def combine(self, port: str, *parts: tuple[Ids, Any]) -> Ids:
        return self.circuit.combine(self.names, port, *parts)

    def follow(self, port: str, law: Expr, ports: Ports, split: bool = True) -> Ids:
        """A signal for each block that follows `law`."""
        law = substitute(law, self.stand_ins) if self.stand_ins else law
        return self.circuit.apply(self.names, port, law, ports, self, split)

    def law(self, method: str, results: Sequence[str] | None = None) -> tuple[Expr, ...]:
        """A traced method, which must give one value for each of `results`."""
        laws = self.block.law(method)
        self.circuit.traced.append((self.block, method, laws))
        if results is not None and len(laws) != len(results):
            raise Error(
                f"{self.names[0]}: {type(self.block).__name__} needs a method {method}() that returns "
                f"{len(results)} value(s), for {', '.join(results)}; it has {len(laws) or 'none'}."
            )
        return laws

    def apply(self, method: str, results: Sequence[str], ports: Ports, split: bool = False) -> Ports:
        """A signal for each result. Terms that are `split` would cancel only to rounding, as in u - clip(u)."""
        return {port: self.follow(port, law, ports, split) for port, law in zip(results, self.law(method, results))}

    def new_states(self) -> dict[str, tuple[Ids, Ids]]:
        """The blocks' states and their rates, which are zero so far."""
        states = self.block.states
        starts = self.law("start", states) if hasattr(self.block, "start") else [ZERO] * len(states)
        if any(start.variables for start in starts):
            raise Error(f"{self.names[0]}: {type(self.block).__name__}.start may use the parameters only.")
        return {
            name: self.circuit.state(self.names, name, (type(self.block), name), evaluate(start, self))
            for name, start in zip(states, starts)
        }

    def add_states(self, ports: Ports) -> Ports:
        """The blocks' states, with their `rates`, `settle` and `events`."""
        states = self.new_states()
        own = {name: ids for name, (ids, _) in states.items()}
        ports = ports | own
        for name, law in zip(states, self.law("rates", self.block.states)):
            self.circuit.add(states[name][1], self.follow(name, law, ports, split=False))
        if hasattr(self.block, "settle"):
            for name, law in zip(states, self.law("settle", self.block.states)):
                if law.op != "variable" or law.value != name:
                    values = self.follow(name, law, ports, split=False)
                    self.circuit.latches.append(Latch(own[name], values, hint=name in self.block.hints))
        self.circuit.guards += [self.follow("events", law, ports) for law in self.law("events")]
        self.circuit.kinks += [self.follow("events", law, ports) for law in self.block.law("_kinks")]
        return own
