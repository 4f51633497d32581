"""A `Sensitivity` as three JAX primitives: the run, its tangent, and the tangent's transpose.

Their arguments may have any leading axes, which `vmap` adds. The values may have a length of 1 along those, and then
all the tangents along that axis are found in one pass. The values may be followed by the two rows of their `rises`.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from swaygraph.errors import Error
from swaygraph.simulation.gradients.sensitivity import Sensitivity


def _outputs(runs: Sensitivity, values: np.ndarray, *_: Any) -> np.ndarray:
    return runs.run(values).outputs.reshape(1, -1)


def _tangents(runs: Sensitivity, values: np.ndarray, directions: np.ndarray, rises: Any) -> np.ndarray:
    return runs.push(values, directions.T, rises).reshape(-1, len(directions)).T


def _adjoints(runs: Sensitivity, values: np.ndarray, adjoints: np.ndarray, rises: Any) -> np.ndarray:
    return np.array([runs.pull(values, each.reshape(len(runs.t), -1), rises) for each in adjoints])


def _primitive(name: str, function: Callable[..., np.ndarray]) -> Primitive:
    """`function` takes one vector of values, the rows of a second argument that go with it, and its rises."""

    def shape(*arguments: Any, runs: Sensitivity) -> Any:
        length = len(runs.start) if function is _adjoints else len(runs.t) * sum(runs.widths)
        return jax.core.ShapedArray((*arguments[-1].shape[:-1], length), arguments[0].dtype)

    def compute(*arguments: Any, runs: Sensitivity) -> np.ndarray:
        result, values, rows = shape(*arguments, runs=runs), *(np.asarray(arguments[i], float) for i in (0, -1))
        values, rises = np.split(values, [len(runs.start)], axis=-1)
        # The model's own values keep all their digits, so that a step at 0.1 s still comes at the output time 0.1 s.
        values = np.where(values == runs.start.astype(result.dtype), runs.start, values)
        found = np.empty(result.shape, result.dtype)
        for index in np.ndindex(values.shape[:-1]):
            own = tuple(slice(None) if length == 1 else i for i, length in zip(index, values.shape))
            given = rows[own].reshape(-1, rows.shape[-1]), rises[index].reshape(2, -1) if rises.size else None
            found[own] = function(runs, values[index], *given).reshape(found[own].shape)
        return found

    def called_back(*arguments: Any, runs: Sensitivity) -> Any:
        """The numbers travel as bits, since the thread that JAX calls from may not be set to double precision."""
        result = shape(*arguments, runs=runs)

        def on_bits(*words: Any) -> np.ndarray:
            found = compute(*(np.ascontiguousarray(each).view(result.dtype)[..., 0] for each in words), runs=runs)
            return found[..., None].view(np.uint16)

        words = jax.ShapeDtypeStruct((*result.shape, result.dtype.itemsize // 2), jnp.uint16)
        bits = jax.pure_callback(
            on_bits, words, *(jax.lax.bitcast_convert_type(each, jnp.uint16) for each in arguments)
        )
        return jax.lax.bitcast_convert_type(bits, result.dtype)

    def batched(axis_data: Any, arguments: Any, axes: Any, runs: Sensitivity) -> tuple[Any, int | None]:
        if all(axis is None for axis in axes):
            return primitive.bind(*arguments, runs=runs), None
        moved = [each[None] if axis is None else jnp.moveaxis(each, axis, 0) for each, axis in zip(arguments, axes)]
        moved[-1] = jnp.broadcast_to(moved[-1], (axis_data.size, *moved[-1].shape[1:]))
        return primitive.bind(*moved, runs=runs), 0

    primitive = Primitive(f"swaygraph_{name}")
    primitive.def_impl(lambda *arguments, runs: jnp.asarray(compute(*arguments, runs=runs)))
    primitive.def_abstract_eval(shape)
    mlir.register_lowering(primitive, mlir.lower_fun(called_back, multiple_results=False))
    batching.fancy_primitive_batchers[primitive] = batched
    return primitive


run, tangent, adjoint = map(_primitive, ("run", "tangent", "adjoint"), (_outputs, _tangents, _adjoints))


def _second_derivative(*_: Any, runs: Sensitivity) -> Any:
    raise Error("A run has first derivatives only. For a Hessian, use Gauss and Newton's, from jax.jacfwd.")


def _linear(primitive: Primitive, change: Any, values: Any, _: Any, runs: Sensitivity) -> Any:
    return primitive.bind(values, change, runs=runs)


def _transposed(other: Primitive, change: Any, values: Any, _: Any, runs: Sensitivity) -> list[Any]:
    return [None, None if type(change) is ad.Zero else other.bind(values, change, runs=runs)]


ad.defjvp(run, lambda change, values, runs: tangent.bind(values, change[..., : len(runs.start)], runs=runs))
for _one, _other in ((tangent, adjoint), (adjoint, tangent)):
    ad.defjvp(_one, _second_derivative, functools.partial(_linear, _one))
    ad.primitive_transposes[_one] = functools.partial(_transposed, _other)
