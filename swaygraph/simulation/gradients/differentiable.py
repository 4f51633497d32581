"""`differentiable`."""

from collections.abc import Mapping, Sequence
from typing import Any

import equinox
import jax
import jax.numpy as jnp
import numpy as np

from swaygraph.blocks.learned.lowering.dicts import Orders, in_order, restored
from swaygraph.blocks.learned.lowering.module import Static, check_unchanged, fold, is_like, rises
from swaygraph.errors import Error, strict, unknown
from swaygraph.graphs.model import Model, as_model
from swaygraph.signals.waveform import Waveform
from swaygraph.simulation.gradients import primitives
from swaygraph.simulation.gradients.sensitivity import Sensitivity
from swaygraph.simulation.gradients.variables import InputSamples, Variable, Weights, changed
from swaygraph.solvers.methods import Solver, chosen


class Differentiable:
    """A function from a mapping like `values` to the ports' histories over `t`. A name left out keeps its value."""

    def __init__(self, runs: Sensitivity) -> None:
        self._runs, self._variables = runs, {each.name: each for each in runs.positions}
        self._pack, self._unpack = jax.jit(self._packed, static_argnums=(1, 2)), jax.jit(self._unpacked)
        self._modules = {name: each for name, each in self._variables.items() if isinstance(each, Weights)}
        for each in self._modules.values():
            check_unchanged(each.block.module, each.block.graph, each.path)

    @property
    def values(self) -> dict[str, Any]:
        """The model's own: a module as it is, and all else as arrays at JAX's present precision."""
        return {
            name: each.block.module if isinstance(each, Weights) else jnp.asarray(each.start.reshape(each.shape))
            for name, each in self._variables.items()
        }

    @property
    def t(self) -> np.ndarray:
        return self._runs.t.copy()

    def __repr__(self) -> str:
        names = ", ".join(list(self._variables)[:6]) + ", ..." * (len(self._variables) > 6)
        return f"Differentiable({', '.join(self._runs.ports)} at {len(self._runs.t):,} times, by {names})"

    def __call__(self, values: Mapping[str, Any]) -> dict[str, jax.Array]:
        self._check_names(values)
        arrays = {
            name: v if isinstance(self._variables[name], Weights) else _array(name, v) for name, v in values.items()
        }
        floats, rest = equinox.partition(arrays, equinox.is_inexact_array)
        packed = self._pack(floats, Static(rest), tuple(self._orders(values).items()))
        return self._unpack(primitives.run.bind(packed, runs=self._runs))

    def model(self, values: Mapping[str, Any]) -> Model:
        """The model with these values, to simulate or to save. `ground` and `forces` are no part of it."""
        self._check_names(values)
        modules = {name: in_order(values[name], orders) for name, orders in self._orders(values).items()}
        others = {
            self._variables[name]: np.asarray(values[name], dtype=float) for name in values if name not in modules
        }
        case = changed(self._runs.case(self._runs.start), {v: _shaped(v, each).ravel() for v, each in others.items()})
        return case.model.with_parameters(modules)

    def _orders(self, values: Mapping[str, Any]) -> dict[str, Orders]:
        """Of the keys in each module's dicts, as they were before a transformation or an optimiser sorted them."""
        return {
            name: restored(values[name], each.block.module) for name, each in self._modules.items() if name in values
        }

    def _check_names(self, values: Any) -> None:
        if not isinstance(values, Mapping):
            raise Error(f"This function takes a mapping like its .values, not {type(values).__name__}.")
        for name in values.keys() - self._variables.keys():
            raise unknown("parameter", name, self._variables, "differentiable")

    def _packed(self, floats: Any, rest: Static, orders: tuple[tuple[str, Orders], ...]) -> jax.Array:
        """The vector of values and, if there are modules, its `rises`."""
        values, parts, rows = equinox.combine(floats, rest.tree), list[Any](), list[Any]()
        values |= {name: in_order(values[name], own) for name, own in orders}
        for name, each in self._variables.items():
            if name not in values:
                parts.append(jnp.asarray(each.start))
            elif isinstance(each, Weights):
                parts += map(jnp.ravel, _constants(each, values[name]))
            else:
                parts.append(jnp.ravel(_shaped(each, values[name])))
            if name in values and isinstance(each, Weights):
                rows.append(rises(values[name], each.block.graph.inputs))
            else:
                rows.append(jnp.zeros((2, len(each.start))).at[0].set(name in values))
        if self._modules:
            parts.append(jnp.hstack(rows).ravel())
        return jnp.concatenate(parts, dtype=float)

    def _unpacked(self, outputs: jax.Array) -> dict[str, jax.Array]:
        runs = self._runs
        columns = jnp.split(outputs.reshape(len(runs.t), -1), np.cumsum(runs.widths)[:-1], axis=1)
        return {port: each[:, 0] if each.shape[1] == 1 else each for port, each in zip(runs.ports, columns)}


def _constants(variable: Weights, module: Any) -> list[Any]:
    if not callable(module) or not is_like(module, variable.block.graph):
        raise Error(
            f"{variable.name} must be the model's module with other weights, and this one computes something else. "
            "Only its floating-point arrays may change, so use equinox.filter_grad and filter_jit, which leave the "
            "rest alone.",
            parameter=variable.name,
        )
    return fold(module, variable.block.graph.inputs)


def _array(name: str, value: Any) -> Any:
    try:
        return (
            value
            if isinstance(value, jax.Array) and equinox.is_inexact_array(value)
            else jnp.asarray(value, dtype=float)
        )
    except (TypeError, ValueError):
        raise Error(f"{name} must be a number or an array, as in .values; not {value!r:.60}.", parameter=name) from None


def _shaped(variable: Variable, value: Any) -> Any:
    if value.shape != variable.shape:
        remedy = " For many values at once, use jax.vmap." * (not isinstance(variable, InputSamples))
        raise Error(f"{variable.name} has the shape {value.shape}; it must have {variable.shape}.{remedy}")
    return value


@strict
def differentiable(
    model: Model,
    parameters: Sequence[str] | str,
    outputs: Sequence[str] | str,
    ground: Waveform | Mapping[str, Waveform] | None = None,
    forces: Mapping[str, Waveform] | None = None,
    duration: float | None = None,
    dt: float | None = None,
    solver: Solver | None = None,
) -> Differentiable:
    """A run as a JAX function of some of its parameters, for use under `jit`, `grad`, `jacfwd` and `vmap`.

    `parameters` names numbers and arrays ("storey1.k", "floor1.x0"), modules ("tmd.module"), and the samples of inputs
    ("ground", "floor1.force", "source.signal"). `outputs` names ports. The rest is as in `simulate`.

    By default a derivative is within `rtol` where all laws are smooth, and within 100 `rtol` elsewhere. With a
    Runge-Kutta `solver` it is the exact derivative of that solver's steps.
    """
    names, ports = _names(parameters, "parameters", "storey1.k"), _names(outputs, "outputs", "floor2.x")
    model = as_model(model, "differentiable")
    return Differentiable(Sensitivity(model, names, ports, ground, forces, duration, dt, chosen(solver)))


def _names(given: Any, what: str, example: str) -> list[str]:
    names = [given] if isinstance(given, str) else list(given) if np.iterable(given) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise Error(f"differentiable: {what} must list names, as in [{example!r}], not {given!r:.60}.")
    return list(dict.fromkeys(names))
