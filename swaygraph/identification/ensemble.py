"""An ensemble of multilayer perceptrons, each trained from its own random start."""

import copy
import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swaygraph.blocks.learned.network import ACTIVATIONS, Network
from swaygraph.errors import Error, count, unknown
from swaygraph.identification.fitting.coordinates import Coordinates
from swaygraph.identification.fitting.marquardt import Damping, Iterate, Misfit, Problem, marquardt
from swaygraph.identification.sampled import SampledLaw
from swaygraph.identification.samples import Samples
from swaygraph.laws.calculus import finite, gradient
from swaygraph.laws.expression import Expr, parameter, variable
from swaygraph.laws.tabulation import tabulate, tabulation

MAX_WEIGHTS = 5000
_SMALL = 30  # weights
_SLOPES = 50_000_000  # the most that are held at once; beyond that, samples are left out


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
    """Training stops once ten steps have gained less than this share of the loss."""
    damping: Damping = Damping(1.0)  # noqa: RUF009 (it is immutable)
    epochs: int = 500
    goal: float = 1e-5
    """An RMS error, over the force's standard deviation, that is small enough."""


PAPER = Hyperparameters(
    start=1.0,
    tries=1,
    held_out=0.2,
    own_split=True,
    patience=6,
    stall=0.0,
    damping=Damping(1e-3, tenfold=True),
    epochs=1000,
    goal=0.0,
)
"""The defaults of MATLAB's trainlm, which Milicevic and Altay used."""


class Member(NamedTuple):
    block: Network
    error: float
    """The RMS error on the held-out samples, over the force's standard deviation."""
    parameters: np.ndarray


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
def _residual(widths: tuple[int, ...], activation: str, final_activation: str) -> Expr:
    """The weighted misfit of a network. The parameters are each unit's weights and then its bias, layer by layer."""
    for name in (activation, final_activation):
        if name not in ACTIVATIONS:
            raise unknown("activation", name, ACTIVATIONS)
    *values, force, weight = (variable(str(i)) for i in range(4))
    parameters = (parameter(f"c{i}") for i in itertools.count())
    for layer, width in enumerate(widths[1:], start=2):
        law = ACTIVATIONS[final_activation if layer == len(widths) else activation]
        values = [law(sum(next(parameters) * value for value in values) + next(parameters)) for _ in range(width)]
    return weight * (values[0] - force)


class _Stopping:
    """Keeps the parameters with the least loss on the held-out samples, and says when training has ended."""

    def __init__(self, start: np.ndarray, held: SampledLaw | None, recipe: Hyperparameters, goal: float) -> None:
        self.best, self.held, self.recipe, self.goal = start, held, recipe, goal
        self.least = self.earlier = math.inf
        self.epoch = self.best_epoch = 0

    def __call__(self, point: Iterate) -> bool:
        self.epoch += 1
        if (loss := self.held.squares(point.x) if self.held else point.cost) < self.least:
            self.best, self.least, self.best_epoch = point.x, loss, self.epoch
        if self.epoch % 10 == 0:
            if self.earlier - point.cost < self.recipe.stall * point.cost:
                return True
            self.earlier = point.cost
        return self.epoch - self.best_epoch >= self.recipe.patience or point.cost <= self.goal


class NetworkMisfit(Problem):
    """The misfit of an ensemble's networks to all its samples in their order, with the slopes at each."""

    centred = False

    def __init__(self, ensemble: "Ensemble") -> None:
        self.ensemble, self.coordinates = copy.copy(ensemble), Coordinates([])
        for name in ("residual", "fitted", "held"):  # laws and machine code cannot be pickled
            delattr(self.ensemble, name)
        self.rows = np.ascontiguousarray(ensemble.rows[:, :: 1 + ensemble.rows.shape[1] * ensemble.size // _SLOPES])
        self.weights = np.array([1 / self.rows.shape[1] / ensemble.spread**2])
        self.extend(ensemble.size)

    def records(self, x: np.ndarray, cost: float, slopes: bool) -> list[Misfit]:
        residual = _residual(self.ensemble.widths, *self.ensemble.activations)
        results = (residual, *(map(finite, gradient(residual, [f"c{i}" for i in range(len(x))])) if slopes else ()))
        found = np.empty((len(results), self.rows.shape[1]))
        tabulate(tabulation(results, len(self.rows), x.copy()), found.shape[1], self.rows, found)
        return [Misfit(found[0], np.arange(len(x)), found[1:] if slopes else None)]

    def built(self, x: np.ndarray) -> Network:
        return unloaded(self.ensemble._network(x.copy()))


def unloaded(block: Network) -> Network:
    """With no force at rest."""
    return block.replace(biases=(*block.biases[:-1], block.biases[-1] - block.force(0.0, 0.0)))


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
        self.size, self.residual = _size(self.widths), _residual(self.widths, *self.activations)

    def members(self, number: int, seed: int | None, recipe: Hyperparameters) -> Iterator[Member]:
        random, samples = np.random.default_rng(seed), self.rows.shape[1]
        held = math.ceil(recipe.held_out * samples)
        for member in range(number):
            if member == 0 or recipe.own_split:
                self.split(random.permutation(samples), held)
            tries = recipe.tries if self.size <= _SMALL else 1
            yield min(
                (self._member(random, recipe, held or samples) for _ in range(tries)), key=lambda each: each.error
            )

    def _member(self, random: np.random.Generator, recipe: Hyperparameters, judged: int) -> Member:
        best, least = self.descend(self.start(random, recipe.start), recipe)
        return Member(self._network(best), math.sqrt(least / judged) / self.spread, best)

    def split(self, order: np.ndarray, held: int) -> None:
        """Hold out the first samples in this order, and fit to the others."""
        self.fitted, self.samples = SampledLaw(self.residual, self.size, self.rows[:, order[held:]]), len(order) - held
        self.held = SampledLaw(self.residual, self.size, self.rows[:, order[:held]]) if held else None

    def start(self, random: np.random.Generator, share: float) -> np.ndarray:
        """After Nguyen and Widrow: each layer's units point in random directions and are spread over its inputs."""
        layers = []
        for inputs, width in itertools.pairwise(self.widths[:-1]):
            length, weights = 1.4 * width ** (1 / inputs), random.uniform(-1, 1, (width, inputs))
            weights *= length / np.linalg.norm(weights, axis=1, keepdims=True)
            biases = length * np.linspace(-1, 1, width) * np.sign(weights[:, 0]) * (width > 1)
            layers.append(np.column_stack([weights, biases]).ravel())
        return share * np.concatenate([*layers, random.uniform(-1, 1, self.widths[-2] + 1)])

    def descend(self, start: np.ndarray, recipe: Hyperparameters) -> tuple[np.ndarray, float]:
        """Train one member. Returns its best parameters, and their sum of squares on the held-out samples."""
        stop = _Stopping(start, self.held, recipe, self.samples * (recipe.goal * self.spread) ** 2)
        marquardt(
            self.fitted, start, np.full(self.size, True), iterations=recipe.epochs, stop=stop, rule=recipe.damping
        )
        return stop.best, stop.least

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
