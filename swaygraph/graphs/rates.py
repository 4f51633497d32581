"""The speed and acceleration of a `Support` that follows its input: exact rates, worked out along the wires."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Circuit, Ids, Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.structure.support import Support
from swaygraph.errors import Error
from swaygraph.graphs.flattening import Flat
from swaygraph.graphs.points import mentioned
from swaygraph.graphs.rows import joined
from swaygraph.laws.bounds import may_jump
from swaygraph.laws.calculus import change
from swaygraph.laws.expression import variable
from swaygraph.signals.waveform import Given, Pieces

_SMOOTHED = "Put a lag before it, such as TransferFunction([1], [0.01, 1]), smooth the signal, or give Support(a=...)."


def follow_inputs(circuit: Circuit, flat: Flat, groups: Sequence[tuple[Group, Ports]]) -> dict[str, str]:
    """Give those supports their v and a. Returns the ports that cannot be read, and why."""
    wired = [(group, ports) for group, ports in groups if isinstance(group.block, Support) and group.block.a is None]
    unknown: dict[str, str] = {}
    for group, ports in [] if circuit.slow else wired:
        for i, name in enumerate(group.names):
            attached = [
                (other, flat.blocks[other])
                for other, ends in flat.between.items()
                if any(name in mentioned(end) for end in ends)
            ]
            for order, (port, rate) in enumerate((("x", "v"), ("v", "a")), 1):
                rates = _Rates(circuit, name)
                circuit.add(ports[rate][i : i + 1], rates.of(ports[port][i : i + 1]))
                reader = next((other for other, block in attached if _highest_rate(block) >= order), None)
                for time, source in rates.jumps:
                    why = f"{name}.{port} jumps with {source}" + f" at t = {time:g} s" * (time > 0)
                    if reader and time < 0:
                        raise Error(f"{why}, and {reader} needs its rate. {_SMOOTHED}", block=name)
                    if reader and time > 0:
                        circuit.jumps.append(
                            (time, f"{why}, and {reader} needs its rate. End the run there. {_SMOOTHED}")
                        )
                    if time < 0 or (time > 0 and rates.rough):
                        lost = ("v", "a", "a_abs")[order - 1 :]
                        unknown = {
                            f"{name}.{each}": f"{why}, so it has no {each}. {_SMOOTHED}" for each in lost
                        } | unknown
                remembering = next((other for other, block in attached if _remembers(block)), None)
                if order == 1 and remembering and any(time == 0 for time, _ in rates.jumps):
                    problem = (
                        f"{name} does not start at x = 0, and {remembering} has a memory. Give start=static(model)."
                    )
                    circuit.jumps.append((-math.inf, problem))
    return unknown


def _remembers(block: Block) -> bool:
    speeds = (name for law in block.law("rates") for name in law.variables if name.partition("[")[0] == "v")
    return any(speeds) or any(map(_remembers, block.parts.values()))


def _highest_rate(block: Block) -> int:
    """Of d, that a block's force or states read."""
    return max(
        getattr(block, "order", int(bool(block.ends and not block.outputs) or bool(block.nodes))), _remembers(block)
    )


class _Rates:
    """Adds the time derivatives of signals to a circuit. `jumps` lists when what they read jumps; -1 for any time."""

    def __init__(self, circuit: Circuit, name: str) -> None:
        self._circuit, self._name, self._known = circuit, name, dict[int, int]()
        self.jumps: list[tuple[float, str]] = []
        self.rough = False
        """Whether a source jumps between its pieces, and not just at its ends."""
        self._pending, self._delays = list[int](), list[float]()
        self._terms = list(circuit.terms)
        self._targets = joined([targets for targets, _, _ in self._terms])
        self._ends = np.cumsum([len(targets) for targets, _, _ in self._terms])

    def of(self, signals: Ids) -> Ids:
        rates = self._later(signals)
        while self._pending:
            signal = self._pending.pop()
            self._circuit.differentiated[signal] = self._name
            self._define(signal, np.array([self._known[signal]]))
        self.jumps += [(delay, label) for time, label in self.jumps if time == 0 for delay in self._delays]
        return rates

    def _later(self, signals: Ids) -> Ids:
        for signal in signals.tolist():
            if signal not in self._known:
                self._known[signal] = int(self._circuit.signals([self._name], "v")[0])
                self._pending.append(signal)
        return np.array([self._known[signal] for signal in signals.tolist()], dtype=int)

    def _define(self, signal: int, rate: Ids) -> None:
        circuit, names, label = self._circuit, [self._name], self._circuit.label(signal)
        for entry in np.flatnonzero(self._targets == signal).tolist():
            term = int(np.searchsorted(self._ends, entry, side="right"))
            _, sources, factors = self._terms[term]
            i = entry - (self._ends[term] - len(sources))
            circuit.add(rate, self._later(sources[i : i + 1]), factors[i : i + 1])
        if isinstance(source := circuit.sources.get(signal), tuple):
            self.jumps.append((-1, label))
        elif source is not None:
            self._source(source.pieces, source.spacing, label, rate)
        if any(signal in latch.states and not latch.hint for latch in circuit.latches):
            self.jumps.append((-1, label))
        for states in (each for each in circuit.states if signal in each.ids):
            circuit.add(rate, states.rates[states.ids == signal])
            self.jumps += [(0, label)] * bool(states.start[states.ids == signal].any())
        for line in [each for each in circuit.delays if signal in each.ids]:
            own = line.ids == signal
            self._delays += line.seconds[own].tolist()
            circuit.add(rate, circuit.delay(names, "v", self._later(line.inputs[own]), line.seconds[own]))
        for unknowns in [each for each in circuit.unknowns if signal in each.ids]:
            unknown, residual = circuit.unknown(names, "v")
            circuit.add(residual, self._later(unknowns.residuals[unknowns.ids == signal]))
            circuit.add(rate, unknown)
        for each in [each for each in circuit.applications if signal in each.results]:
            own = each.results == signal
            constants = {} if each.dense else {f"c{j}": values[own] for j, values in enumerate(each.constants)}
            if each.dense or may_jump(each.kernel.law, {key: value[:, 0] for key, value in constants.items()}):
                self.jumps.append((-1, label))
                continue
            read = {str(j): ids[own] for j, ids in enumerate(each.variables)}
            law = change(each.kernel.law, {key: variable(f"{key}'") for key in read}, forward=True)
            read |= {f"{key}'": self._later(ids) for key, ids in read.items()}
            circuit.add(rate, circuit.apply(names, "v", law, read, constants, split=False))

    def _source(self, pieces: Pieces, spacing: float | None, label: str, rate: Ids) -> None:
        """The rate of a swept sine is another sine, and one more times the time."""
        circuit, lines, (amplitude, phase, speed, sweep) = self._circuit, pieces.coefficients, pieces.tones.T
        alike = functools.partial(Pieces, pieces.start, pieces.end, pieces.width, smooth=pieces.smooth)

        def source(other: Pieces) -> Ids:
            return circuit.source(f"the slope of {label}", "", Given(other, spacing))

        def cosines(amplitudes: np.ndarray) -> np.ndarray:
            return np.column_stack([amplitudes, phase + np.pi / 2, speed, sweep])

        circuit.add(rate, source(alike(np.polynomial.polynomial.polyder(lines, axis=1), cosines(amplitude * speed))))
        if sweep.any():
            clock = Pieces(pieces.start, pieces.end, pieces.width, np.array([[0.0, 1.0]]))
            read = {"t": source(clock), "u": source(alike(0 * lines, cosines(2 * amplitude * sweep)))}
            circuit.add(rate, circuit.apply([self._name], "v", variable("t") * variable("u"), read))
        steps = lines[1:, 0] - lines[:-1] @ pieces.width ** np.arange(lines.shape[1])
        steps = np.concatenate([[pieces(pieces.start)], steps, [pieces.final]])
        times = np.append(pieces.start + pieces.width * np.arange(len(lines)), pieces.end)
        large = np.abs(steps) > 1e-4 * pieces.size
        self.rough |= bool(large[1:-1].any())
        self.jumps += [(time, label) for time in times[large][:2].tolist()]
