"""An ensemble of multilayer perceptrons, each trained from its own random start."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.learned.network import ACTIVATIONS, Network
from swaygraph.errors import Error, count, unknown
from swaygraph.identification.levenberg import CHUNK, Training, advance
from swaygraph.identification.samples import Samples
from swaygraph.laws.calculus import derivative
from swaygraph.laws.expression import fold, node, variable
from swaygraph.laws.kernel import kernel
from swaygraph.native.memory import aligned, padded

MAX_WEIGHTS = 5000
_SMALL = 30  # weights
_SLICE = 3e9  # multiplications between two looks at Ctrl-C


@dataclasses.dataclass(frozen=True)
class Hyperparameters:
    """How each member is trained."""

    start: float = 0.3
    """The size of the first weights, as a share of Nguyen and Widrow's."""
    tries: int = 2
    """Starts for each member of a very small network, which often ends in a local minimum."""
    held_out: float = 0.1
    own_split: bool = False
    """Whether each member holds out other samples."""
    patience: int = 50
    """Steps without a new least error on the held-out samples."""
    stall: float = 2e-3
    nielsen: bool = True
    epochs: int = 500
    goal: float = 1e-5
    """An RMS error, over the force's standard deviation, that is small enough."""


PAPER = Hyperparameters(
    start=1.0, tries=1, held_out=0.2, own_split=True, patience=6, stall=0.0, nielsen=False, epochs=1000, goal=0.0
)
"""The defaults of MATLAB's trainlm, which Milicevic and Altay used."""


class Member(NamedTuple):
    block: Network
    error: float
    """The RMS error on the held-out samples, over the force's standard deviation."""
    epochs: int


def as_hidden(hidden: object, owner: str) -> tuple[int, ...]:
    layers = hidden if isinstance(hidden, tuple | list | np.ndarray) else [hidden]
    widths = tuple(count(width, f"{owner}: each width in hidden") for width in layers)
    if (size := _size((2, *widths, 1))) > MAX_WEIGHTS:
        raise Error(
            f"{owner}: hidden={widths} has {size:,} weights, and the limit is {MAX_WEIGHTS:,}. Use fewer units."
        )
    return widths


def _size(widths: tuple[int, ...]) -> int:
    return sum((inputs + 1) * width for inputs, width in itertools.pairwise(widths))


@functools.cache
def _kernels(activation: str) -> tuple[int, int, int]:
    """The addresses of an activation and of its slope, and whether the slope reads the sum or the cheaper value."""
    if activation not in ACTIVATIONS:
        raise unknown("activation", activation, ACTIVATIONS)
    law = ACTIVATIONS[activation](variable("x"))
    slope = derivative(law, "x")
    of_value = fold(slope, lambda item, *args: variable("y") if item is law else node(item.op, *args) if args else item)
    reads_sum = "x" in of_value.variables
    return kernel(law)[0].address, kernel(slope if reads_sum else of_value)[0].address, int(reads_sum)


class Ensemble:
    """Networks from [d, v] to the force. They train on values scaled to [-1, 1], and come out in the data's units."""

    def __init__(
        self, samples: Samples, hidden: tuple[int, ...], activation: str = "tanh", final_activation: str = "identity"
    ) -> None:
        self.widths, self.activations, self.range = (2, *hidden, 1), (activation, final_activation), samples.range
        columns = np.array(samples[:3])
        self.centre, self.half = (columns.max(axis=1) + columns.min(axis=1)) / 2, np.ptp(columns, axis=1) / 2
        self.half[self.half == 0] = 1.0
        self.spread = samples.force.std() / self.half[2]
        if final_activation != "identity":  # no scale can be folded into the last layer
            self.centre[2], self.half[2], self.spread = 0.0, 1.0, samples.force.std()
        self.rows = np.vstack([(columns - self.centre[:, None]) / self.half[:, None], samples.weight])
        size, units = _size(self.widths), sum(self.widths)
        pitch = padded(size + 1)
        self.state = Training(
            layers=len(hidden) + 1,
            widths=np.array(self.widths, dtype=np.int64),
            size=size,
            pitch=pitch,
            kernels=np.array([*_kernels(activation), *_kernels(final_activation)], dtype=np.int64),
            table=np.zeros(4, dtype=np.int64),
            units=units,
            work=aligned(3 * units, CHUNK),
            jacobian=aligned(pitch, CHUNK),
            gram=aligned(pitch, pitch),
            factor=aligned(pitch, pitch),
            step=np.zeros(size),
            trial=np.zeros(size),
        )

    def members(self, number: int, seed: int | None, recipe: Hyperparameters) -> Iterator[Member]:
        random, samples = np.random.default_rng(seed), self.rows.shape[1]
        held = math.ceil(recipe.held_out * samples)
        for member in range(number):
            if member == 0 or recipe.own_split:
                self.split(random.permutation(samples), held)
            tries = recipe.tries if self.state.size <= _SMALL else 1
            yield min(
                (self._member(random, recipe, held or samples) for _ in range(tries)), key=lambda each: each.error
            )

    def _member(self, random: np.random.Generator, recipe: Hyperparameters, judged: int) -> Member:
        best = self.descend(self.start(random, recipe.start), recipe)
        return Member(self._network(best), math.sqrt(self.state.least / judged) / self.spread, self.state.epoch)

    def split(self, order: np.ndarray, held: int) -> None:
        """Hold out the first samples in this order, and fit to the others."""
        fitted, others = _chunks(self.rows[:, order[held:]]), _chunks(self.rows[:, order[:held]])
        state: Any = self.state
        state.data = aligned(len(fitted) + len(others), 4, CHUNK, fill=np.concatenate([fitted, others]))
        state.fitted, state.held, state.samples = len(fitted), len(others), len(order) - held

    def start(self, random: np.random.Generator, share: float) -> np.ndarray:
        """After Nguyen and Widrow: each layer's units point in random directions and are spread over its inputs."""
        layers = []
        for inputs, width in itertools.pairwise(self.widths[:-1]):
            length, weights = 1.4 * width ** (1 / inputs), random.uniform(-1, 1, (width, inputs))
            weights *= length / np.linalg.norm(weights, axis=1, keepdims=True)
            biases = length * np.linspace(-1, 1, width) * np.sign(weights[:, 0]) * (width > 1)
            layers.append(np.column_stack([weights, biases]).ravel())
        return share * np.concatenate([*layers, random.uniform(-1, 1, self.widths[-2] + 1)])

    def descend(self, start: np.ndarray, recipe: Hyperparameters) -> np.ndarray:
        """Train one member, and return its best parameters."""
        state: Any = self.state
        best, samples = start.copy(), state.samples
        state.set(loss=0.0, failures=0, epoch=0)
        state.now, state.best = start, best
        state.nielsen, state.patience, state.stall = int(recipe.nielsen), recipe.patience, recipe.stall
        state.damping, state.goal = 1.0 if recipe.nielsen else 1e-3, samples * (recipe.goal * self.spread) ** 2
        state.least = state.earlier = math.inf
        burst = math.ceil(_SLICE / (samples * (state.size + 20) ** 2))
        while state.epoch < recipe.epochs and not advance(state, min(burst, recipe.epochs - state.epoch)):
            pass
        return best

    def _network(self, parameters: np.ndarray) -> Network:
        weights, biases = [], []
        for inputs, width in itertools.pairwise(self.widths):
            layer, parameters = np.split(parameters, [(inputs + 1) * width])
            weights.append(layer.reshape(width, -1)[:, :-1])
            biases.append(layer.reshape(width, -1)[:, -1])
        weights[0] = weights[0] / self.half[:2]
        biases[0] = biases[0] - weights[0] @ self.centre[:2]
        weights[-1], biases[-1] = self.half[2] * weights[-1], self.half[2] * biases[-1] + self.centre[2]
        names = dict(zip(("activation", "final_activation"), self.activations))
        return Network(weights=weights, biases=biases, trained_range=self.range, **names)


def _chunks(rows: np.ndarray) -> np.ndarray:
    """(chunks, 4, CHUNK); the padding has no weight."""
    return np.pad(rows, [(0, 0), (0, -rows.shape[1] % CHUNK)]).reshape(4, -1, CHUNK).swapaxes(0, 1)
