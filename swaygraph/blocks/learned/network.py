"""Any module as an element."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from swaygraph.blocks.circuit import Latch, Ports
from swaygraph.blocks.element import MOTION, Element, Response
from swaygraph.blocks.group import Group
from swaygraph.blocks.learned.base import Learned
from swaygraph.blocks.learned.graph import Elementwise, Graph, MatrixProduct, Stage
from swaygraph.blocks.parameters import Array, InputNames, array
from swaygraph.errors import Error, unknown
from swaygraph.laws.expression import ZERO, Expr, parameter, variable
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


def _layers(value: Any, name: str) -> tuple[np.ndarray, ...] | None:
    return None if value is None else tuple(array(layer, name) for layer in value)


def _activation(value: Any, name: str) -> str:
    if value not in ACTIVATIONS:
        raise unknown("activation", value, ACTIVATIONS, name)
    return value


def _state_names(value: Any, name: str) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(n, str) and n and "." not in n for n in value):
        raise Error(f"{name} must be a list of names without a dot, not {value!r:.60}.")
    return tuple(value)


Layers = Annotated[Any, _layers]
Activation = Annotated[str, _activation]
_PORTS = {"input_names": (), "state_names": (), "extremes": False, "part_name": "network"}
_PERCEPTRON = ("weights", "biases", "activation", "final_activation")


class Network(Learned, Element):
    """[force, *z'] = module([d, v, *z]), for any Equinox module. The states z start at zero.

    The block keeps the module as a `graph` of NumPy arrays, and runs without JAX. In place of a module it takes the
    `weights`, `biases` and activations of a multilayer perceptron.

    With `input_names`, such as a voltage, the module gets those inputs after d and v. With `extremes`, the last two
    states are the least and the greatest d at the end of any step so far, and their rates are ignored. `state_names`
    renames the states, and `part_name` is the block's name in a sum.

    `trained_range` is [[least d, greatest d], [least v, greatest v]]; a run that leaves it says so.
    """

    weights: Layers = None
    biases: Layers = None
    activation: Activation = "tanh"
    final_activation: Activation = "identity"
    trained_range: Array | None = None
    input_names: InputNames = ()
    state_names: Annotated[tuple[str, ...], _state_names] = ()
    extremes: bool = False
    part_name: str = "network"

    _methods = ("force", "rates")

    def __init__(self, module: Any = None, states: Any = 0, **fields: Any) -> None:
        if (module is not None or fields.get("graph") is not None) and fields.keys() & set(_PERCEPTRON):
            raise Error("Network takes either a module, or weights, biases and activations. Leave one of them out.")
        check = self.fields["input_names"][0]
        self._build(
            module, 2 + len(check(fields.get("input_names", ()), "Network: input_names")), fields | {"states": states}
        )

    @property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.input_names

    @property
    def states(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.state_names or super().states

    @property
    def label(self) -> str:  # type: ignore[override]
        return self.part_name

    @property
    def _read(self) -> tuple[str, ...]:
        return "d", "v", *self.input_names

    def check(self) -> None:
        if self.weights is not None or self.biases is not None:
            vars(self)["graph"] = _perceptron(
                self.weights or (), self.biases or (), self.activation, self.final_activation
            )
        super().check()
        ports = [*MOTION, "force", *self.inputs, *self.states]
        if len(self.states) != vars(self)["states"] or len(set(ports)) < len(ports):
            raise Error(
                "Network: give one of state_names for each state, and a name of its own to each state and input."
            )
        if self.extremes and len(self.states) < 2:
            raise Error("Network: with extremes, the last two states hold them. Give states=2 or more.")
        if not self.part_name.isidentifier():
            raise Error(f"Network: part_name is {self.part_name!r:.60}. Give a plain word.", parameter="part_name")
        if (given := len(self.graph.outputs)) != 1 + len(self.states):
            raise Error(
                f"Network: the module returns {given} value(s). It must return {1 + len(self.states)}: the force, and "
                f"then the rate of each of the {len(self.states)} state(s).",
                parameter="module",
            )
        if self.trained_range is not None and self.trained_range.shape != (2, 2):
            raise Error(
                "Network: trained_range must be [[least d, greatest d], [least v, greatest v]].",
                parameter="trained_range",
            )

    def __repr__(self) -> str:
        if self.weights is None:
            return super().__repr__()
        return f"Network({'-'.join(['2', *(str(len(bias)) for bias in self.biases)])}, {self.activation})"

    @property
    def _settings(self) -> dict[str, Any]:
        """The keywords beside the module. A file holds only those on its ports that were given."""
        ports = {name: vars(self)[name] for name, default in _PORTS.items() if vars(self)[name] != default}
        return {"states": len(self.states), "trained_range": self.trained_range, **ports}

    def arguments(self) -> dict[str, Any]:
        if self.weights is None:
            return self._settings | {"graph": self.graph.data}
        return {name: vars(self)[name] for name in (*_PERCEPTRON, *self._settings) if name != "states"}

    def _kept(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if given.keys() & {"module", "graph", *(_PERCEPTRON if self.weights is None else ())}:
            return self._settings
        return super()._kept(given) if self.weights is None else self.arguments()

    def law(self, method: str) -> tuple[Expr, ...]:
        if not self.extremes or method not in ("rates", "settle"):
            return super().law(method)
        if method == "rates":
            return *super().law(method)[:-2], ZERO, ZERO
        *others, least, greatest = map(variable, self.states)
        return *others, minimum(least, variable("d")), maximum(greatest, variable("d"))

    def parameters(self) -> dict[str, float]:
        return {}

    @property
    def order(self) -> int:
        return int(self.graph.feeds(1)[0])

    @property
    def response(self) -> Response:
        return self.law("force")[0], {}

    @property
    def operations(self) -> int:
        return self.graph.operations

    def force(self, d: Any, v: Any, z: Sequence[Any] = ()) -> Any:
        """The force at arrays of d and v. `z` has a value or an array for each state."""
        if self.inputs:
            raise Error(f"Network: its force depends on {', '.join(self.inputs)}. Use drive, with inputs=.")
        if len(z) != len(self.states):
            raise Error(f"Network: its force depends on {len(self.states)} state(s). Give z too, or use drive.")
        return self.graph(np.stack(np.broadcast_arrays(d, v, *z), axis=-1, dtype=float))[..., 0]

    def lower(self, group: Group, ports: Ports) -> Ports:
        states, rates, (force,), changes = self._equations(group, [ports[name] for name in self._read])
        moving = len(states) - 2 * self.extremes
        for rate, change in zip(rates[:moving], changes):
            group.circuit.add(rate, change)
        for name, law in zip(self.states[moving:], self.law("settle")[moving:]):
            group.circuit.latches.append(Latch(states[name], group.follow(name, law, ports | states, split=False)))
        return ports | states | {"force": force}


def _perceptron(weights: Sequence[np.ndarray], biases: Sequence[np.ndarray], activation: str, final: str) -> Graph:
    stages, wires = list[Stage](), np.arange(2)
    for weight, bias, name in zip(weights, biases, [activation] * (len(weights) - 1) + [final]):
        if bias.ndim != 1 or weight.shape != (len(bias), len(wires)) or not len(bias):
            raise Error(
                f"Network: a layer of shape {weight.shape} gets {len(wires)} values. It maps [d, v] to a force."
            )
        sums = wires[-1] + 1 + np.arange(len(bias))
        law = ACTIVATIONS[name](variable("x0") + parameter("p0"))
        stages += [MatrixProduct(weight, wires), Elementwise(law, sums[None], bias[None])]
        wires = sums + len(bias)
    if len(weights) != len(biases):
        raise Error(f"Network: it has {len(weights)} weights and {len(biases)} biases. Give both for each layer.")
    if len(wires) != 1:
        raise Error(
            f"Network: it has {len(wires)} outputs. It maps [d, v] to one force, so give the last layer one row."
        )
    return Graph(2, stages, wires)
