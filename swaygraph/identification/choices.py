"""From what a user passes as `learner=` or `strategy=` to the plug-in."""

import importlib
from typing import Any

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.network import ACTIVATIONS, Network
from swaygraph.blocks.learned.perceptron import as_perceptron
from swaygraph.errors import Error, unknown
from swaygraph.identification.learners.base import Learner
from swaygraph.identification.strategies.base import Strategy

LEARNERS = {
    "passive": "learners.passive:Passive",
    "paper": "learners.networks:Paper",
    "network": "learners.networks:Perceptron",
    "polynomial": "learners.polynomial:Polynomial",
    "memory": "learners.fitted:Memory",
    "grey": "learners.fitted:Grey",
}
STRATEGIES = {
    "coverage": "strategies.coverage:Coverage",
    "pattern": "strategies.pattern:Pattern",
    "random": "strategies.sampling:Random",
    "lhs": "strategies.sampling:LatinHypercube",
    "sobol": "strategies.sampling:Sobol",
}
PLUGINS = LEARNERS | STRATEGIES | {"analytic": "learners.fitted:Analytic"}
"""By the name that a folder stores."""


def plugin(name: str) -> type:
    module, _, kind = PLUGINS[name].partition(":")
    return getattr(importlib.import_module(f"swaygraph.identification.{module}"), kind)


def name_of(chosen: Learner | Strategy) -> str | None:
    """None for a user's own."""
    place = f"{type(chosen).__module__.removeprefix('swaygraph.identification.')}:{type(chosen).__name__}"
    return next((name for name in PLUGINS if PLUGINS[name] == place), None)


def _chosen(choice: Any, base: type, names: dict[str, str]) -> Any:
    what = base.__name__.lower()
    if choice is None or isinstance(choice, str):
        if (name := next(iter(names)) if choice in (None, "default") else choice) not in names:
            raise unknown(what, name, names)
        return plugin(name)()
    if isinstance(choice, type) and issubclass(choice, base):
        return choice()
    if not isinstance(choice, base):
        raise Error(f"{what} must be a {base.__name__} or one of {', '.join(map(repr, names))}, not {choice!r:.60}.")
    return choice


def as_strategy(choice: Any) -> Strategy:
    return _chosen(choice, Strategy, STRATEGIES)


def _perceptron(block: Network) -> Network:
    if (found := as_perceptron(block)) is None:
        raise Error(
            f"learner: {block!r} is no plain multilayer perceptron. Give an equinox.nn.MLP whose activation is one of "
            f"these, with its default settings: {', '.join(ACTIVATIONS)}."
        )
    return found


def as_learner(choice: Any) -> Learner:
    """Besides names and learners: an Equinox MLP, for its architecture, and whatever `fit` takes."""
    if isinstance(choice, Network) or hasattr(choice, "layers"):
        like = _perceptron(choice if isinstance(choice, Network) else Network(choice))
        hidden = tuple(len(bias) for bias in like.biases[:-1])
        return plugin("network")(hidden, activation=like.activation, final_activation=like.final_activation)
    if isinstance(choice, Element | list | tuple) or (isinstance(choice, type) and issubclass(choice, Element)):
        return plugin("analytic")(choice)
    return _chosen(choice, Learner, LEARNERS)
