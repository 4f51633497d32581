"""From what a user passes as `learner=` or `strategy=` to the plug-in."""

import importlib
from typing import Any

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.network import Network
from swaygraph.blocks.learned.perceptron import as_perceptron
from swaygraph.errors import Error, unknown
from swaygraph.identification.fitting.request import is_module, networks, requested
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
_OTHERS = {"analytic": "learners.fitted:Analytic", "module": "learners.module:Module"}
PLUGINS = LEARNERS | STRATEGIES | _OTHERS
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


def _perceptron(choice: Any) -> Network | None:
    """What stands for an architecture alone: a plain MLP, unless it is a class of the user's."""
    block = Network(choice) if is_module(choice) else choice
    if not isinstance(block, Network):
        return None
    library = "module" not in vars(block) or type(block.module).__module__.startswith(("equinox.", "swaygraph.blocks."))
    return as_perceptron(block) if library else None


def as_learner(choice: Any) -> Learner:
    """Besides names and learners: an Equinox MLP, for its architecture, and whatever `fit` takes."""
    if like := _perceptron(choice):
        hidden = tuple(len(bias) for bias in like.biases[:-1])
        return plugin("network")(hidden, activation=like.activation, final_activation=like.final_activation)
    kind = choice if isinstance(choice, type) else type(choice)
    if is_module(choice) or isinstance(choice, list | tuple) or issubclass(kind, Element):
        found = networks(parts := requested(choice))
        learns = "" in found or any(block.trained_range is None for block in found.values())
        return plugin("module" if learns else "analytic")(parts)
    return _chosen(choice, Learner, LEARNERS)
