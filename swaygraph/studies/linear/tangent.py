"""The linear equations of a model's small motions about rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Ids
from swaygraph.blocks.signal.timing import Source
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.blocks.structure.point import Point
from swaygraph.errors import Error
from swaygraph.graphs.flattening import GROUND_PORTS
from swaygraph.graphs.lowering import check_shaken
from swaygraph.graphs.model import Model
from swaygraph.graphs.rows import joined
from swaygraph.graphs.system import System
from swaygraph.signals.signal import Signal
from swaygraph.studies.arguments import nodes
from swaygraph.studies.linear.algebra import dependent_rows, product, reached, selection
from swaygraph.studies.linear.constraints import solved
from swaygraph.studies.linear.rest import Rest
from swaygraph.studies.linear.small import Small
from swaygraph.studies.linear.strain import Strain


class Tangent:
    """[s', delayed inputs, y] = matrix @ [s, delayed outputs, u], with a sparse `matrix`.

    The `states` s are the displacements of the `free` coordinates, their velocities, and the states that have dynamics
    of their own. A hysteretic force, which follows its displacement, is no state, nor is a coordinate that friction
    or a dashpot locks to others. `coordinates` names them all, and `motion` gives their displacements from the free
    ones'.

    Without `inputs`, these are the ground motion in each of `directions` and then a force on each coordinate.
    """

    def __init__(self, model: Model, inputs: Sequence[str] | None, outputs: Sequence[str]) -> None:
        self._lowered = lowered = Small(_fed(model, inputs or ()), read=outputs)
        self._circuit = circuit = lowered.circuit
        self.coordinates, positions, speeds, forces = self._coordinates()
        slots = {slot: signal for signal, slot in circuit.sources.items() if isinstance(slot, tuple)}
        grounds = {direction: signal for (kind, direction), signal in slots.items() if kind == "ground"}
        self.directions, self.shakes = list(grounds), lowered.shakes
        if inputs is None:
            driven = joined([np.array(list(grounds.values()), dtype=int), self._inject(*forces)])
        else:
            driven = np.array([self._input(port) for port in inputs], dtype=int)
        rest = Rest(system := System(circuit), *lowered.constraints())
        slopes, steep, steep_arguments = rest.slopes()
        asked = np.array([lowered.signal(port) for port in outputs], dtype=int)
        slopes, ties = solved(rest, slopes, asked)

        mechanical = rest.rows[joined([positions, speeds])].indices
        states = joined([mechanical, np.setdiff1d(rest.states, mechanical)])
        rates = np.zeros(circuit.size, dtype=int)
        for group in circuit.states:
            rates[group.ids] = group.rates
        columns = joined([states, rest.held[0], circuit.size + np.arange(len(steep)), driven])
        self.strain = Strain(lowered, structures=inputs is None)
        read = joined([asked, self.strain.signals])
        rows = rest.rows[joined([rates[states], rest.held[1], steep_arguments, read])]
        self.matrix = product(rows, slopes[:, columns])
        self._signals = joined([states, rest.held[0], steep])
        self._prune(len(mechanical), len(self.strain.signals))
        self._refuse(steep)
        velocities = mechanical[len(positions) :]
        rigid = ties[np.flatnonzero(np.diff(ties.indptr) == np.diff(ties[:, velocities].indptr))]
        self._lock(sparse.vstack([rest.rows[self._stuck(system)][:, velocities], rigid[:, velocities]], format="csr"))
        self._drop_followers()
        height = self.matrix.shape[0] - len(self.strain.signals)
        self.strain.measure(self.matrix[height:, : len(self.free)])
        self.matrix = self.matrix[:height]

    @property
    def states(self) -> list[str]:
        count = len(self._signals) - len(self.delays)
        return [self._circuit.label(signal) for signal in self._signals[:count].tolist()]

    def split(self, caller: str) -> tuple[Any, Any, Any, Any]:
        """A, B, C and D, for a model without delays."""
        if self.delays:
            raise Error(
                f"{caller}: {next(iter(self.delays))!r} is a delay, which no finite set of states describes. Use "
                "frequency_response, which takes delays exactly, or replace it with a Pade TransferFunction."
            )
        size, matrix = len(self._signals), self.matrix
        return matrix[:size, :size], matrix[:size, size:], matrix[size:, :size], matrix[size:, size:]

    def _coordinates(self) -> tuple[list[str], Ids, Ids, tuple[Ids, np.ndarray]]:
        """The masses and the inerters in series: names, displacements, velocities, and (forces, their signs)."""
        signal, circuit = self._lowered.signal, self._circuit
        moving = joined([group.ids for group in circuit.states if group.kind == "v"])
        points = nodes(self._lowered.model)
        parts = {name for group in circuit.elements for name in group.names}
        joints = [name for name, _ in map(circuit.owner, moving.tolist()) if name in parts]
        ports = [(f"{name}.x", f"{name}.v", f"{name}.force") for name in points]
        ports += [(f"{name}.d", f"{name}.v", f"{name}.force") for name in joints]
        x, v, force = np.array([[signal(port) for port in three] for three in ports], dtype=int).reshape(-1, 3).T
        return points + joints, x, v, (force, np.repeat([1.0, -1.0], [len(points), len(joints)]))

    def _inject(self, targets: Ids, signs: Any = 1.0) -> Ids:
        """New sources that add to these signals."""
        sources = self._circuit.signals(["input"] * len(targets), "")
        self._circuit.sources.update(dict.fromkeys(sources.tolist(), ("force", "input")))
        self._circuit.add(targets, sources, signs)
        return sources

    def _input(self, port: str) -> int:
        if port in GROUND_PORTS:
            felt = [f"'ground.a_{direction}'" for direction in self.shakes]
            check_shaken(self.shakes, GROUND_PORTS[port], f"Give the input {' or '.join(felt)}.")
        signal = self._lowered.signal(port)
        if support := self._circuit.differentiated.get(signal):
            raise Error(
                f"{port} sets the position of {support} directly, which no state-space model can take as an input. "
                f"Take its acceleration for the input, through two Integrators that are wired to {support}.x."
            )
        return signal if signal in self._circuit.sources else int(self._inject(np.array([signal]))[0])

    def _stuck(self, system: System) -> Ids:
        """The velocity across each element whose force is a reaction."""
        owners = map(self._circuit.owner, system.unknowns[system.elimination.redundant].tolist())
        return np.array([self._lowered.signal(f"{name}.v") for name, port in owners if port == "force"], dtype=int)

    def _reduce(self, kept: Ids, basis: Any = None) -> None:
        """Keep some of the states and delays; `basis` gives them all from those."""
        size, (height, width) = len(self._signals), self.matrix.shape
        basis = selection(kept, size).T if basis is None else basis
        wide = sparse.block_diag([basis, sparse.eye_array(width - size)], format="csr")
        self.matrix = product(self.matrix[joined([kept, np.arange(size, height)])], wide)
        self._signals = self._signals[kept]

    def _prune(self, mechanical: int, unseen: int) -> None:
        """Leave out what neither the inputs nor the structure move, and what moves neither it nor the outputs."""
        size = len(self._signals)
        links, structure = self.matrix[:size, :size], np.arange(size) < mechanical
        driven = abs(self.matrix[:size, size:]).sum(axis=1) > 0
        seen = abs(self.matrix[size : self.matrix.shape[0] - unseen, :size]).sum(axis=0) > 0
        self._reduce(np.flatnonzero(reached(links.T, structure | driven) & reached(links, structure | seen)))

    def _refuse(self, steep: Ids) -> None:
        circuit = self._circuit
        sampled = joined([latch.states for latch in circuit.latches if latch.period is not None])
        for signals, why in ((steep, "jumps or is infinitely steep at rest"), (sampled, "is sampled")):
            for signal in np.intersect1d(self._signals, signals)[:1].tolist():
                raise Error(
                    f"{circuit.owner(signal)[0]!r} {why}, so the model has no linear form. Leave it out with "
                    "model.without, replace it with a smooth, continuous block, or use stepped_sine."
                )
        seconds = {signal: s for delay in circuit.delays for signal, s in zip(delay.ids.tolist(), delay.seconds)}
        self.delays = {circuit.owner(s)[0]: float(seconds[s]) for s in self._signals.tolist() if s in seconds}
        """The length of each delay, by name."""

    def _lock(self, constraints: Any) -> None:
        """Keep the coordinates that stay free when constraints @ v = 0."""
        count, size = len(self.coordinates), len(self._signals)
        locked, self.free, factors = dependent_rows(constraints.T.tocsr())
        self.motion = (selection(self.free, count).T - selection(locked, count).T @ factors.T).tocsr()
        if len(locked):
            basis = sparse.block_diag([self.motion, self.motion, sparse.eye_array(size - 2 * count)])
            self._reduce(joined([self.free, count + self.free, np.arange(2 * count, size)]), basis)

    def _drop_followers(self) -> None:
        """A state whose rate is a sum of velocities and of other states' rates is the same sum of their integrals."""
        n, size = len(self.free), len(self._signals)
        own = np.arange(2 * n, size - len(self.delays))
        rates, speeds = self.matrix[own], np.arange(n, 2 * n)
        free, bound, factors = dependent_rows(rates[:, np.setdiff1d(np.arange(rates.shape[1]), speeds)])
        if len(bound):
            by_position = (rates[bound] - factors @ rates[free])[:, speeds] @ selection(np.arange(n), size)
            follow = selection(own[bound], size).T @ (by_position + factors @ selection(own[free], size))
            kept = np.setdiff1d(np.arange(size), own[bound])
            self._reduce(kept, selection(kept, size).T + follow.tocsr()[:, kept])
            self._drop_followers()


def _needs_wire(block: Block, port: str) -> bool:
    if isinstance(block, Structure):
        return block.is_indirect(port.removesuffix(".force"))
    return port in block.inputs and (port not in block.summing or isinstance(block, Point))


def _fed(model: Model, inputs: Sequence[str]) -> Model:
    """The model with a source of zero on each of these inputs that needs a wire to act and has none."""
    wired, other = {target for _, target in model.flat().wires} if inputs else set(), model.copy()
    for port in dict.fromkeys(inputs):
        if port not in wired and port not in GROUND_PORTS:
            _, block, rest = model.locate(port)
            if _needs_wire(block, rest):
                name = f"input {port.replace('.', ' ')}"
                other.add(name, Source(Signal([0, 0], 1))).wire(f"{name}.y", port)
    return other
