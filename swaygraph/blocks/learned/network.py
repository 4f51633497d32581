"""A neural network as an element."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np

from swaygraph.blocks.circuit import Circuit, Ids, Ports
from swaygraph.blocks.element import Element, Response
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import Array, array
from swaygraph.errors import Error, unknown
from swaygraph.laws.expression import ZERO, variable
from swaygraph.laws.functions import clip, exp, log, maximum, minimum, sin, tanh, where

ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "identity": lambda x: x,
    "tanh": tanh,
    "relu": lambda x: maximum(0.0, x),
    "leaky_relu": lambda x: maximum(0.01 * x, x),
    "sigmoid": lambda x: 0.5 + 0.5 * tanh(x / 2),
    "silu": lambda x: x * (0.5 + 0.5 * tanh(x / 2)),
    "gelu": lambda x: x * (0.5 + 0.5 * tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "softplus": lambda x: maximum(0.0, x) + log(1 + exp(-abs(x))),
    "elu": lambda x: where(x > 0, x, exp(minimum(0.0, x)) - 1),
    "selu": lambda x: 1.0507009873554805 * where(x > 0, x, 1.6732632423543772 * (exp(minimum(0.0, x)) - 1)),
    "mish": lambda x: x * tanh(ACTIVATIONS["softplus"](x)),
    "relu6": lambda x: clip(x, 0.0, 6.0),
    "hard_tanh": lambda x: clip(x, -1.0, 1.0),
    "soft_sign": lambda x: x / (1 + abs(x)),
    "sin": sin,
}


def _layers(value: Any, name: str) -> tuple[np.ndarray, ...]:
    return tuple(array(layer, name) for layer in value)


def _activation(value: Any, name: str) -> str:
    if value not in ACTIVATIONS:
        raise unknown("activation", value, ACTIVATIONS, name)
    return value


Layers = Annotated[Sequence[Any], _layers]
Activation = Annotated[str, _activation]


class Network(Element):
    """force = mlp([d, v]), from an `equinox.nn.MLP`. The block keeps the weights as NumPy arrays and runs without JAX.

    `trained_range` is [[least d, greatest d], [least v, greatest v]]; a run that leaves it says so.
    """

    weights: Layers
    biases: Layers
    activation: Activation = "tanh"
    final_activation: Activation = "identity"
    trained_range: Array | None = None

    def __init__(self, mlp: Any = None, **fields: Any) -> None:
        super().__init__(**({} if mlp is None else _unpack(mlp)) | fields)

    def check(self) -> None:
        width = 2
        for weight, bias in zip(self.weights, self.biases):
            if bias.ndim != 1 or weight.shape != (len(bias), width):
                raise Error(f"Network: a layer of shape {weight.shape} gets {width} values. It maps [d, v] to a force.")
            width = len(bias)
        if width != 1 or len(self.weights) != len(self.biases):
            raise Error(f"Network: it has {width} outputs. It maps [d, v] to one force, so use out_size=1.")
        if self.trained_range is not None and self.trained_range.shape != (2, 2):
            raise Error(
                "Network: trained_range must be [[least d, greatest d], [least v, greatest v]].",
                parameter="trained_range",
            )

    def __repr__(self) -> str:
        return f"Network({'-'.join(['2', *(str(len(bias)) for bias in self.biases)])}, {self.activation})"

    def parameters(self) -> dict[str, float]:
        return {}

    @property
    def order(self) -> int:
        return 1

    @property
    def response(self) -> Response:
        values: list[Any] = [variable("d"), variable("v")]
        for weight, bias, name in zip(self.weights, self.biases, self._activations):
            values = [ACTIVATIONS[name](sum(map(operator.mul, values, row), ZERO) + b) for row, b in zip(weight, bias)]
        return values[0], {}

    @property
    def kind(self) -> Any:
        return Network, id(self)

    def force(self, d: Any, v: Any) -> Any:
        """The force at arrays of d and v."""
        values = np.stack(np.broadcast_arrays(d, v), axis=-1)
        for weight, bias, name in zip(self.weights, self.biases, self._activations):
            values = ACTIVATIONS[name](values @ weight.T + bias)
        return values[..., 0]

    @property
    def _activations(self) -> list[str]:
        return [self.activation] * (len(self.weights) - 1) + [self.final_activation]

    def lower(self, group: Group, ports: Ports) -> Ports:
        layers = list(zip(self.weights, self.biases, self._activations))
        forces = [
            lower_layers(group.circuit, name, np.array([d, v]), layers)
            for name, d, v in zip(group.names, ports["d"], ports["v"])
        ]
        return ports | {"force": np.concatenate(forces)}


def lower_layers(circuit: Circuit, name: str, signals: Ids, layers: Sequence[tuple[Any, Any, str]]) -> Ids:
    """The outputs of the layers (weight, bias, activation), given the signals at their input."""
    for weight, bias, activation in layers:
        names = [name] * len(bias)
        summed = circuit.combine(names, "network", (circuit.one, bias))
        circuit.add_matrix(summed, signals, weight)
        signals = circuit.apply(names, "network", ACTIVATIONS[activation](variable("x")), {"x": summed})
    return signals


def _unpack(mlp: Any) -> dict[str, Any]:
    from equinox.nn import MLP, Linear

    if not isinstance(mlp, MLP):
        raise Error(f"Network takes an equinox.nn.MLP that maps [d, v] to a force, not {type(mlp).__name__}.")
    for part, plain in [(mlp, MLP), *((layer, Linear) for layer in mlp.layers)]:
        if type(part).__call__ is not plain.__call__:
            raise Error(f"Network: a {type(part).__name__} has its own __call__. Use a plain {plain.__name__}.")
    final = _recognise(mlp.final_activation)
    if len(mlp.layers) == 1 and final != "identity":
        raise Error("Network: Equinox may skip the final_activation of an MLP of depth 0. Give it a hidden layer.")
    return {
        "weights": [layer.weight for layer in mlp.layers],
        "biases": [np.zeros(len(layer.weight)) if layer.bias is None else layer.bias for layer in mlp.layers],
        "activation": _recognise(mlp.activation),
        "final_activation": final,
    }


def _recognise(function: Callable[[Any], Any]) -> str:
    """The name of the activation that JAX traces to the same operations; that also knows lambdas and jitted ones."""
    import jax

    def operations(activation: Callable[[Any], Any]) -> str:
        with jax.disable_jit():
            return str(jax.make_jaxpr(lambda x: activation(x))(jax.numpy.zeros(())))

    spellings = [(name, getattr(jax.nn, name)) for name in ACTIVATIONS if hasattr(jax.nn, name)]
    spellings += [*ACTIVATIONS.items(), ("relu", lambda x: maximum(x, 0.0)), ("elu", jax.nn.celu)]
    try:
        traced = operations(function)
    except (TypeError, ValueError):
        traced = None
    for name, known in spellings:
        if operations(known) == traced:
            return name
    raise Error(
        f"Network: the activation {function!r:.60} is not supported. "
        f"Use one of these, from jax.nn or jax.numpy and with its default settings: {', '.join(ACTIVATIONS)}."
    )
