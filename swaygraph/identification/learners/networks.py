"""Ensembles of multilayer perceptrons."""

import functools
from collections.abc import Sequence

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.network import ACTIVATIONS
from swaygraph.errors import count, unknown
from swaygraph.identification.ensemble import PAPER, Ensemble, Hyperparameters, Member, NetworkMisfit, as_hidden
from swaygraph.identification.fitting.draws import Doubt
from swaygraph.identification.learners.base import Doubting, Result
from swaygraph.identification.samples import pool
from swaygraph.signals.measurement import Measurement


class Perceptron(Doubting):
    """Learns `members` networks with these `hidden` widths. An `equinox.nn.MLP` as a learner stands for its like."""

    hidden: tuple[int, ...] = (8,)
    members: int = 5
    activation: str = "tanh"
    final_activation: str = "identity"

    def __post_init__(self) -> None:
        vars(self).update(
            hidden=as_hidden(self.hidden, "Perceptron"), members=count(self.members, "Perceptron: members")
        )
        for name in (self.activation, self.final_activation):
            if name not in ACTIVATIONS:
                raise unknown("activation", name, ACTIVATIONS, "Perceptron")

    def results(self, data: Sequence[Measurement], seed: int) -> list[Result]:
        ensemble = Ensemble(pool(data), self.hidden, self.activation, self.final_activation)
        return _results(ensemble, self.members, seed, Hyperparameters())


class Paper(Doubting):
    """Milicevic and Altay's ensemble: ten 2-2-2-1 tanh networks, each with its own start and its own 80/20 split."""

    members: int = 10

    blind = True

    def __post_init__(self) -> None:
        vars(self).update(members=count(self.members, "Paper: members"))

    def results(self, data: Sequence[Measurement], seed: int) -> list[Result]:
        samples = pool(data)
        ensemble = Ensemble(samples._replace(weight=np.ones(len(samples.d))), (2, 2))
        return _results(ensemble, self.members, seed, PAPER)


def _results(ensemble: Ensemble, number: int, seed: int, recipe: Hyperparameters) -> list[Result]:
    """The draws for each member lie around it, and around the others that fit as well."""
    members = list(ensemble.members(number, seed, recipe))

    def draws(first: Member, count: int, seed: int, _: bool) -> list[Element]:
        minima = [first.parameters, *(other.parameters for other in members if other is not first)]
        return Doubt(NetworkMisfit(ensemble), minima, first.error**2, np.full(ensemble.size, True)).draws(count, seed)

    return [Result(member.block, functools.partial(draws, member)) for member in members]
