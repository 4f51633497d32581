"""Ensembles of multilayer perceptrons."""

from collections.abc import Sequence

import numpy as np

from swaygraph.blocks.learned.network import ACTIVATIONS, Network
from swaygraph.errors import count, unknown
from swaygraph.identification.ensemble import PAPER, Ensemble, Hyperparameters, as_hidden
from swaygraph.identification.learners.base import Learner
from swaygraph.identification.samples import pool
from swaygraph.signals.measurement import Measurement


class Perceptron(Learner):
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

    def learn(self, data: Sequence[Measurement], seed: int) -> list[Network]:
        ensemble = Ensemble(pool(data), self.hidden, self.activation, self.final_activation)
        return [member.block for member in ensemble.members(self.members, seed, Hyperparameters())]


class Paper(Learner):
    """Milicevic and Altay's ensemble: ten 2-2-2-1 tanh networks, each with its own start and its own 80/20 split."""

    members: int = 10

    def __post_init__(self) -> None:
        vars(self).update(members=count(self.members, "Paper: members"))

    def learn(self, data: Sequence[Measurement], seed: int) -> list[Network]:
        samples = pool(data)
        ensemble = Ensemble(samples._replace(weight=np.ones(len(samples.d))), (2, 2))
        return [member.block for member in ensemble.members(self.members, seed, PAPER)]
