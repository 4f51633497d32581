"""What derivatives can be taken by: a number, an array, a module's weights, or the samples of an input."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.learned.base import Learned
from swaygraph.blocks.signal.timing import Source
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.errors import Error
from swaygraph.graphs.flattening import GROUND_PORTS
from swaygraph.graphs.model import Model
from swaygraph.graphs.points import GROUND
from swaygraph.signals.signal import Signal
from swaygraph.signals.waveform import Waveform


class Case(NamedTuple):
    model: Model
    ground: Mapping[str, Waveform]
    forces: Mapping[str, Waveform]


class Variable:
    """The parameter `key` of the block at `path`. `name` is what the caller calls it."""

    def __init__(self, name: str, path: str, key: str, block: Any, value: Any) -> None:
        self.name, self.path, self.key, self.block, self.shape = name, path, key, block, np.shape(value)
        self.start = np.ravel(value).astype(float)

    def chosen(self, positions: np.ndarray) -> dict[tuple[str, str], Any]:
        """Its entries of `Circuit.chosen`."""
        if isinstance(self.block, Structure):
            return {(self.path, self.key): positions}
        keys = [f"{self.key}{list(index)}" for index in np.ndindex(self.shape)] if self.shape else [self.key]
        return {(self.path, key): position for key, position in zip(keys, positions.tolist())}

    @property
    def peers(self) -> list[Any]:
        """For each entry, a key that it shares with those that its derivative's error is measured against."""
        return [self.name if self.shape else (type(self.block), self.key.partition("[")[0])] * len(self.start)

    def value(self, numbers: np.ndarray) -> Any:
        """As a block's `replace` takes it."""
        return numbers.reshape(self.shape) if self.shape else float(numbers[0])


class Weights(Variable):
    """The constants of a module's graph, end to end."""

    def __init__(self, name: str, path: str, block: Learned) -> None:
        self._shapes = [each.shape for each in block.graph.constants]
        super().__init__(name, path, "graph", block, np.concatenate([[], *map(np.ravel, block.graph.constants)]))

    def _split(self, numbers: np.ndarray) -> list[np.ndarray]:
        ends = np.cumsum([rows * columns for rows, columns in self._shapes], dtype=int)
        return [part.reshape(shape) for part, shape in zip(np.split(numbers, ends), self._shapes)]

    def chosen(self, positions: np.ndarray) -> dict[tuple[str, str], Any]:
        return {(self.path, self.key): self._split(positions)}

    @property
    def peers(self) -> list[Any]:
        return [(self.name, i) for i, (rows, columns) in enumerate(self._shapes) for _ in range(rows * columns)]

    @functools.cached_property
    def rates(self) -> np.ndarray:
        """The first row of `module.rises` for those that start at zero, and 1 for the others."""
        if self.start.all():
            return np.ones(len(self.start))
        from swaygraph.blocks.learned.lowering.module import rises_of

        return np.where(self.start == 0, rises_of(self.block.module, self.block.graph.inputs)[0], 1.0)

    def value(self, numbers: np.ndarray) -> Any:
        return self.block.graph.with_constants(self._split(numbers))


class InputSamples(Variable):
    """The values of an input. Its `slot` is as in `Circuit.sources` or, for a `Source`, the block's port."""

    def __init__(self, name: str, slot: tuple[str, str], signal: Any) -> None:
        if not isinstance(signal, Signal):
            raise Error(
                f"{name} is a {type(signal).__name__}, which has no samples. Give signal.sampled(dt) in its place.",
                parameter=name,
            )
        super().__init__(name, *slot, signal, signal.values)
        self.slot = slot

    def chosen(self, positions: np.ndarray) -> dict[tuple[str, str], Any]:
        return {}

    def value(self, numbers: np.ndarray) -> Any:
        return self.block.with_samples(numbers)

    def set_in(self, case: Case, numbers: np.ndarray) -> Case:
        signal = self.value(numbers)
        if self.path == GROUND:
            return case._replace(ground={**case.ground, self.key: signal})
        if self.key != "y":
            return case._replace(forces={**case.forces, self.key: signal})
        return case._replace(model=case.model.replace(self.path, Source(signal)))

    def coefficients(self, changes: np.ndarray) -> np.ndarray:
        """The changes of its pieces' coefficients and of its last value, for changes of the samples in columns."""
        return np.column_stack([np.append(self.value(each).pieces.coefficients, each[-1]) for each in changes.T])

    def adjoints(self, coefficients: np.ndarray) -> np.ndarray:
        """The transpose of `coefficients`. Each sample adds the same shape to the signal, only later."""
        from scipy.signal import correlate

        (shape, lead), count = self._bump, len(self.start)
        columns = coefficients[:-1].reshape(-1, shape.shape[1]).T
        every = len(columns[0]) // (count - 1)
        padding = lead, len(shape) - lead
        found = np.sum([correlate(np.pad(c, padding), s, "valid") for c, s in zip(columns, shape.T)], 0)[::every][
            :count
        ]
        return np.append(found[:-1], found[-1] + coefficients[-1])

    @functools.cached_property
    def _bump(self) -> tuple[np.ndarray, int]:
        """The coefficients that one sample gives to the pieces around it, and how many of those come before it."""
        reach = len(self.start) if self.block.pieces.smooth else 1
        shape = self.value(np.eye(1, 2 * reach + 1, reach)[0]).pieces.coefficients
        return shape, len(shape) // 2


def changed_blocks(values: Mapping[Variable, np.ndarray]) -> dict[str, Block]:
    """By path, the blocks with these values. Those of one block change together, since it may compare them."""
    changes, found = dict[str, tuple[Block, dict[str, Any]]](), dict[str, Block]()
    for each, numbers in values.items():
        if not isinstance(each, InputSamples) and (numbers != each.start).any():
            changes.setdefault(each.path, (each.block, {}))[1][each.key] = each.value(numbers)
    for path, (block, own) in changes.items():
        try:
            found[path] = block.replace(own)
        except Error as error:
            raise Error(f"{path}: ", error, block=path) from None
    return found


def changed(case: Case, values: Mapping[Variable, np.ndarray]) -> Case:
    """The case with these values."""
    for path, block in changed_blocks(values).items():
        case = case._replace(model=case.model.replace(path, block))
    for each, numbers in values.items():
        case = each.set_in(case, numbers) if isinstance(each, InputSamples) and (numbers != each.start).any() else case
    return case


def variable(name: Any, case: Case) -> Variable:
    """What a user's name stands for."""
    if not isinstance(name, str):
        raise Error(f"parameters must list names, as in ['storey1.k', 'tmd.module', 'ground'], not {name!r:.60}.")
    first, _, rest = name.partition(".")
    if first == GROUND:
        direction = GROUND_PORTS.get(name, rest) or next(iter(case.ground), "x")
        if direction not in case.ground or (not rest and len(case.ground) > 1):
            given = ", ".join(f"ground.{axis}" for axis in case.ground)
            raise Error(f"{name} does not name one ground motion. The run has {given or 'none; give ground='}.")
        return InputSamples(name, (GROUND, direction), case.ground[direction])
    if (mass := name.removesuffix(".force")) != name and mass in case.forces:
        return InputSamples(name, ("force", mass), case.forces[mass])
    path, block, rest = case.model.locate(name)
    if isinstance(block, Source) and rest == "signal":
        return InputSamples(name, (path, "y"), block.signal)
    known = [*block.replaceable(), *(("x0", "v0") if isinstance(block, Structure) else ())]
    *labels, key = block.resolve(
        rest, dict.fromkeys([*known, *(k.partition("[")[0] for k in known)]), "parameter", path
    ).split(".")
    leaf: Block = functools.reduce(lambda whole, label: whole.parts[label], labels, block)
    path = ".".join([path, *labels])
    if isinstance(leaf, Learned) and key == "module":
        return Weights(name, path, leaf)
    if key == "period":
        raise Error(f"{name} has no derivative, since the outputs jump whenever a tick passes one.", parameter=name)
    if isinstance(leaf, Structure) and key in ("x0", "v0"):  # one number there stands for every coordinate
        return Variable(name, path, key, leaf, np.broadcast_to(vars(leaf)[key], len(leaf.names)))
    return Variable(name, path, key, leaf, leaf.parameters()[key] if "[" in key else vars(leaf)[key])
