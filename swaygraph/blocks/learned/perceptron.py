"""A `Network` as the weights and named activations of a multilayer perceptron, if it is one."""

import functools
from typing import Any

import numpy as np

from swaygraph.blocks.learned.graph import Elementwise, MatrixProduct, renamed
from swaygraph.blocks.learned.network import ACTIVATIONS, Network
from swaygraph.laws.expression import Expr, parameter, variable

_X = variable("x0")


def as_perceptron(block: Network) -> Network | None:
    """The same network, given by `weights`. Each layer's law must be the very expression of a named activation."""
    if block.weights is not None:
        return block
    stages, starts = list(block.graph.stages), block.graph.starts.tolist()
    if block.states or block.inputs or not stages or block.graph.outputs[0] != starts[-1] - 1 or stages[-1].width != 1:
        return None
    weights, biases, names = list[Any](), list[Any](), list[str]()
    for i, stage in enumerate(stages):
        if not np.array_equal(stage.reads.ravel(), np.arange(*starts[i : i + 2])):
            return None
        if isinstance(stage, MatrixProduct):
            weights, biases, names = [*weights, stage.weights], [*biases, np.zeros(stage.width)], [*names, "identity"]
        elif i and isinstance(stages[i - 1], MatrixProduct) and len(stage.reads) == 1 and stage.law in _names():
            biases[-1], names[-1] = stage.constants[0] if len(stage.constants) else biases[-1], _names()[stage.law]
        else:
            return None
    if len(set(names[:-1])) > 1:
        return None
    hidden = names[0] if len(names) > 1 else "relu"  # Equinox's default, which a single layer does not use
    return Network(
        weights=weights, biases=biases, activation=hidden, final_activation=names[-1], trained_range=block.trained_range
    )


@functools.cache
def _names() -> dict[Expr, str]:
    """The activations by their laws, with and without a bias, as JAX spells them and as `ACTIVATIONS` does."""
    import jax

    from swaygraph.blocks.learned.lowering.module import graph_of

    spellings = [(name, getattr(jax.nn, name)) for name in ACTIVATIONS if hasattr(jax.nn, name)]
    names = {}
    for name, function in [*ACTIVATIONS.items(), *spellings, ("elu", jax.nn.celu)]:
        stages = graph_of(function, 1).stages
        law = stages[0].law if stages and isinstance(stages[0], Elementwise) else _X
        names[law] = names[renamed(law, {"x0": _X + parameter("p0")})] = name
    return names
