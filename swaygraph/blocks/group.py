"""Blocks of one kind, on their way into a circuit."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from swaygraph.blocks import settings
from swaygraph.blocks.circuit import Argument, Circuit, Ids, Latch, Ports
from swaygraph.blocks.sharing import rates_of
from swaygraph.errors import Error
from swaygraph.laws.calculus import substitute
from swaygraph.laws.expression import ZERO, Expr, evaluate, variable
from swaygraph.laws.functions import where
from swaygraph.laws.methods import is_builtin
from swaygraph.laws.switches import implied_events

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
    def _positions(self) -> dict[str, list[int]]:
        """A block with many instances of one law stands in the group once for each."""
        found: dict[str, list[int]] = {}
        for i, name in enumerate(self.names):
            found.setdefault(name, []).append(i)
        return found

    def part(self, label: str) -> "Group":
        """The same part of each block."""
        return Group(self.circuit, [block.parts[label] for block in self.blocks], [f"{n}.{label}" for n in self.names])

    def combine(self, port: str, *parts: tuple[Ids, Any]) -> Ids:
        return self.circuit.combine(self.names, port, *parts)

    def argument(self, parameter: str) -> Argument:
        chosen = self.circuit.chosen or {}
        return Argument(self[parameter][:, 0], np.array([chosen.get((name, parameter), -1) for name in self.names]))

    def follow(self, port: str, law: Expr, ports: Ports, split: bool = True, jumps: bool = False) -> Ids:
        """A signal for each block that follows `law`. With `jumps`, derivatives look for those in it."""
        law = substitute(law, self.stand_ins) if self.stand_ins else law
        if self.circuit.chosen is None:
            return self.circuit.apply(self.names, port, law, ports, self, split)
        if jumps and not self.block.locates_jumps:
            held = frozenset(name for name, rate in zip(self.block.states, self.block.law("rates")) if rate is ZERO)
            law, ports = settings.located(self.circuit, self.names, law, ports, self.argument, held)
        return settings.follow(self.circuit, self.names, port, law, ports, self.argument, split)

    def scaled(self, port: str, signals: Ids, factor: Expr) -> Ids:
        """A signal for each block: one of `signals` times a law of its parameters."""
        if self.circuit.chosen is None:
            return self.combine(port, (signals, evaluate(factor, self)))
        return self.follow(port, factor * variable("u"), {"u": np.broadcast_to(signals, len(self.names))})

    def state(self, port: str, kind: Any, start: Expr) -> tuple[Ids, Ids]:
        """A state for each block, which starts at a law of its parameters; and its rate."""
        ids, rates = self.circuit.state(self.names, port, kind, evaluate(start, self))
        if self.circuit.chosen and settings.depends(start, self.argument):
            self.circuit.starts.append(settings.setting(ids, start, self.argument))
        return ids, rates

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

    def apply(
        self, method: str, results: Sequence[str], ports: Ports, split: bool = False, jumps: bool = False
    ) -> Ports:
        """A signal for each result. Terms that are `split` would cancel only to rounding, as in u - clip(u)."""
        laws = zip(results, self.law(method, results))
        return {port: self.follow(port, law, ports, split, jumps) for port, law in laws}

    def new_states(self) -> dict[str, tuple[Ids, Ids]]:
        """The blocks' states and their rates, which are zero so far."""
        states = self.block.states
        starts = self.law("start", states) if hasattr(self.block, "start") else [ZERO] * len(states)
        if any(start.variables for start in starts):
            raise Error(f"{self.names[0]}: {type(self.block).__name__}.start may use the parameters only.")
        return {name: self.state(name, (type(self.block), name), start) for name, start in zip(states, starts)}

    def add_states(self, ports: Ports) -> Ports:
        """The blocks' states, with their `rates`, `settle` and `events`."""
        states = self.new_states()
        own = {name: ids for name, (ids, _) in states.items()}
        ports = ports | own
        laws = dict(zip(states, self.law("rates", self.block.states)))

        def follow(port: str, law: Expr, read: Ports, jumps: bool) -> Ids:
            return self.follow(port, law, read, split=False, jumps=jumps)

        for (_, rate), ids in zip(states.values(), rates_of(self.circuit, laws, self.block.parameters, ports, follow)):
            self.circuit.add(rate, ids)
        if hasattr(self.block, "settle"):
            # Where there are events, blocks settle one at a time. So one may say that it can wait for its next event.
            waits = self.apply("_waits", ("waits",), ports) if hasattr(self.block, "_waits") else {}
            for name, law in zip(states, self.law("settle", self.block.states)):
                if law.op != "variable" or law.value != name:
                    hint = name in self.block.hints
                    value = where(variable("waits") > 0, variable(name), law) if waits else law
                    values = self.follow(name, value, ports | waits, split=False, jumps=not hint)
                    self.circuit.latches.append(Latch(own[name], values, hint=hint))
        self.circuit.guards += [self.follow("events", law, ports) for law in self.law("events")]
        if not (is_builtin(type(self.block)) or self.block.law("events")) and self.circuit.chosen is None:
            settled = {k: law for k, law in zip(states, self.block.law("settle")) if k not in self.block.hints}
            held = frozenset(name for name, rate in laws.items() if rate is ZERO)
            implied = implied_events(settled, self.block.parameters(), held)
            self.circuit.guards += [self.follow("events", law, ports) for law in implied]
        self.circuit.kinks += [self.follow("events", law, ports) for law in self.block.law("_kinks")]
        return own
