"""A module's `Graph`, and that graph's constants as a JAX function of the module's weights."""

import functools
from collections.abc import Callable
from typing import Any

import equinox
import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from swaygraph.blocks.learned.graph import Graph, MatrixProduct
from swaygraph.blocks.learned.lowering.agreement import check_agreement
from swaygraph.blocks.learned.lowering.builder import Builder, is_traced
from swaygraph.blocks.learned.lowering.dicts import in_order, key_orders
from swaygraph.blocks.learned.lowering.interpreter import run
from swaygraph.errors import Error

_Lowering = tuple[Graph, Callable[..., list[Any]]]
_TINY = 1e-18  # a rise of a weight from zero, whose square float32 still holds


class GraphModule(equinox.Module):
    """A `Graph` as an Equinox module from one vector to another. Its leaves are the graph's constants."""

    constants: list[Any]
    structure: Graph = equinox.field(static=True)

    def __init__(self, graph: Graph) -> None:
        self.constants = graph.constants
        self.structure = graph.with_constants([np.zeros(each.shape) for each in graph.constants])

    def __call__(self, x: Any, *, key: Any = None) -> Any:
        return self.structure(jnp.asarray(x, dtype=float), fold(self, self.structure.inputs), jnp)


def graph_of(module: Any, inputs: int) -> Graph:
    """The graph of a module that takes a vector of this length, with its constants computed in float64."""
    if any(map(is_traced, jax.tree.leaves(module))):
        raise Error("its weights are being traced by JAX. Build it outside jit and grad, and use differentiable.")
    if isinstance(module, GraphModule):
        graph = module.structure.with_constants(module.constants)
    else:
        graph = _traced(module, inputs)
    for stage in graph.stages:  # a law may hold an infinity, as a mask or as a limit that is not used
        if np.isnan(stage.constants).any() or (isinstance(stage, MatrixProduct) and np.isinf(stage.weights).any()):
            raise Error(
                "the module's weights, or values that it computes from them, are not finite. Give finite ones, and "
                "increasing knots to any jnp.interp."
            )
    if not isinstance(module, GraphModule):
        with jax.core.eval_context():
            check_agreement(graph, functools.partial(_as_given, module, graph))
    return graph


def _traced(module: Any, inputs: int) -> Graph:
    """Always anew, since a global variable, a helper function or a plain object in a field may have changed."""
    structure, weights = _split(module, inputs)
    _traces(structure).clear()
    # Under a caller's jit, JAX would otherwise trace the constants although the weights are known.
    with jax.enable_x64(True):
        blank, constants = _lowered(structure, True)
        with jax.core.eval_context():
            return blank.with_constants(constants([np.asarray(w, dtype=_wide(w)) for w in weights]))


def check_unchanged(module: Any, graph: Graph, path: str) -> None:
    """Refuse a block's module that no longer gives the block's graph. Its derivatives would be another law's."""
    if isinstance(module, GraphModule):
        return
    now = _traced(module, graph.inputs)
    if not _alike(now, graph) or not all(map(np.array_equal, now.constants, graph.constants)):
        raise Error(
            f"{path}: its module computes something else than when the block was built, since a variable, a function "
            "or an object that it reads has changed. Build the block again, or keep that value in a field.",
            block=path,
            parameter="module",
        )


def detached(module: Any) -> Any:
    """The module with its own copies of any NumPy arrays, which their owner could change in place."""
    if not any(isinstance(leaf, np.ndarray) for leaf in jax.tree.leaves(module)) or isinstance(module, GraphModule):
        return module
    copied = jax.tree.map(lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, module)
    return in_order(copied, key_orders(module))


def fold(module: Any, inputs: int) -> list[Any]:
    """`graph_of(module, inputs).constants` at JAX's present precision. `jit`, `grad` and `vmap` pass through it.

    Only the module's floating-point arrays may be traced. The rest are indices and masks, which shape the graph.
    A weight of zero has the slope for a rise, also where the module takes its `relu` or its size.
    """
    constants, weights = _folding(module, inputs)
    if isinstance(module, GraphModule):
        return weights

    def slopes(given: Any, changes: Any) -> Any:
        raised = [each + jnp.where(each == 0, _TINY, 0).astype(each.dtype) for each in given[0]]
        return constants(*given), jax.jvp(constants, (raised,), changes)[1]

    from_above = jax.custom_jvp(lambda weights: constants(weights))
    from_above.defjvp(slopes)
    return from_above(weights)


def rises(module: Any, inputs: int) -> Any:
    """How the constants, end to end, move as weights rise from zero: a row of rates, and one of labels.

    The label is n for a constant that the nth zero alone moves, and -1 if several do. It is 0 if none does, and the
    rate then says which way the other weights move it. It is NaN if the zeros meet at a kink, as in max(a, b).
    """
    constants, weights = _folding(module, inputs)
    if not weights:
        return jnp.zeros((2, sum(each.size for each in constants(weights))))
    flat, shaped = ravel_pytree(jax.lax.stop_gradient(weights))
    zero, uneven = flat == 0, 2 ** (8 * jnp.cos(2.4 * jnp.arange(flat.size)))
    marks = zero * jnp.sqrt(1.0 + jnp.cumsum(zero))

    def slopes(raised: Any, change: Any) -> Any:
        at, along = (shaped(each.astype(flat.dtype)) for each in (flat + zero * _TINY * raised, change))
        return ravel_pytree(jax.jvp(constants, (at,), (along,))[1])[0]

    rates, marked, others, crosswise = jax.vmap(slopes)(
        jnp.stack([uneven, uneven, uneven, 1 / uneven]), jnp.stack([zero, marks, ~zero * uneven, marks])
    )
    ranks = (marked / rates) ** 2 - 1
    single = (abs(ranks - jnp.round(ranks)) < 1e-3) & (ranks > 0.5)
    labels = jnp.where(single, jnp.round(ranks), jnp.where((marked == 0) & (rates == 0), 0, -1))
    kinked = abs(marked - crosswise) > 1e-3 * abs(marked) + 1e-6
    rates = jnp.where(rates != 0, rates, jnp.sign(marked + others))
    return jax.lax.stop_gradient(jnp.stack([rates, jnp.where(kinked, jnp.nan, labels)]))


def rises_of(module: Any, inputs: int) -> np.ndarray:
    """`rises` in float64, of a module whose weights are known."""
    with jax.enable_x64(True), jax.core.eval_context():
        return np.array(jax.jit(lambda: rises(module, inputs))())


def _folding(module: Any, inputs: int) -> tuple[Callable[..., list[Any]], list[Any]]:
    """The function from a module's weights to its constants, and the weights."""
    if isinstance(module, GraphModule):
        return list, [jnp.asarray(each, dtype=float) for each in module.constants]
    structure, weights = _split(module, inputs)
    blank, constants = _lowered(structure, jax.config.jax_enable_x64)  # type: ignore[attr-defined]
    with jax.enable_x64(True):
        if _wiring(blank) != _wiring(_lowered(structure, True)[0]):
            raise Error(
                "The module does other things in float32 than in float64, as when a number in its code is too small "
                "for float32. Scale that number, or use jax.enable_x64."
            )
    return constants, [jnp.asarray(weight, dtype=_wide(weight)) for weight in weights]


def is_like(module: Any, graph: Graph) -> bool:
    """Whether a module has this graph, but for the values of its constants. Its weights may be traced."""
    if isinstance(module, GraphModule):
        return _alike(module.structure, graph)
    with jax.enable_x64(True):
        return _alike(_lowered(_Skeleton(module, graph.inputs), True)[0], graph)


def _alike(own: Graph, graph: Graph) -> bool:
    laws = [[id(getattr(stage, "law", None)) for stage in each.stages] for each in (own, graph)]
    return _wiring(own) == _wiring(graph) and laws[0] == laws[1] and np.array_equal(own.outputs, graph.outputs)


def _wide(weight: Any) -> type:
    """The type that stands for JAX's present precision."""
    return complex if np.iscomplexobj(weight) else float


def _wiring(graph: Graph) -> list[Any]:
    return [(stage.constants.shape, stage.reads.tobytes()) for stage in graph.stages]


class _Skeleton:
    """All of a module but the values of its weights. Equal structures have the same graph, but for its constants."""

    def __init__(self, module: Any, inputs: int) -> None:
        leaves, self.tree = jax.tree.flatten(module)
        self.inputs, self.orders = inputs, key_orders(module)
        self.others = [None if equinox.is_inexact_array(leaf) else leaf for leaf in leaves]
        self.shapes = [(leaf.shape, _wide(leaf)) for leaf in leaves if equinox.is_inexact_array(leaf)]
        self._key = self.tree, self.orders, inputs, *self.shapes, *map(_hashable, self.others)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Skeleton) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def call(self, weights: list[Any], x: Any) -> list[Any]:
        given = iter(weights)
        module = jax.tree.unflatten(self.tree, [next(given) if leaf is None else leaf for leaf in self.others])
        return _results(in_order(module, self.orders), x)


def _results(module: Any, x: Any) -> list[Any]:
    try:
        returned = module(x)
        results = [jnp.ravel(jnp.asarray(each)) for each in jax.tree.leaves(returned)]
    except Exception as error:  # a user's code may fail in any way
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise Error(
            f"the module failed on a vector of {len(x)} values, with {type(error).__name__}: {reason:.300}. "
            "It must take that one vector, and be code that jax.jit can trace. Check its sizes against states=."
        ) from error
    if not sum(each.size for each in results):
        raise Error("the module returns nothing. It must return a vector, a number, or a tuple of those.")
    if any(list(keys) != sorted(keys) for keys in key_orders(returned)):
        raise Error("the module returns a dict, whose entries JAX would put in another order. Return a tuple.")
    return results


class Static:
    """A tree without its floating-point arrays, as a static argument of `jit`. Equal ones share what is compiled."""

    def __init__(self, tree: Any) -> None:
        leaves, structure = jax.tree.flatten(tree)
        self.tree, self._key = detached(tree), (structure, *map(_hashable, leaves))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def _hashable(leaf: Any) -> Any:
    if is_traced(leaf):
        raise Error(
            "A module's arrays of whole numbers and conditions shape its graph. Keep them out of jit and vmap: split "
            "it with equinox.partition(values, equinox.is_inexact_array), and pass only the first part."
        )
    if equinox.is_array(leaf):
        values = np.asarray(jax.random.key_data(leaf) if jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key) else leaf)
        return str(leaf.dtype), values.shape, values.tobytes()
    return type(leaf), leaf


def _split(module: Any, inputs: int) -> tuple[_Skeleton, list[Any]]:
    return _Skeleton(module, inputs), list(filter(equinox.is_inexact_array, jax.tree.leaves(module)))


def _as_given(module: Any, graph: Graph, points: np.ndarray) -> Any:
    """What the user's own object gives for rows of inputs, at JAX's present precision."""

    def call(x: Any) -> Any:
        with jax.ensure_compile_time_eval():  # or a cached_property would leave a tracer in the user's object
            results = _results(module, x)
        return jnp.concatenate(results, dtype=float)

    try:
        return jax.jit(jax.vmap(call))(points)
    except Error:  # the module runs in float64 alone, so there is nothing else that it could mean
        return graph(points)


def _lowered(structure: _Skeleton, double: bool) -> _Lowering:
    """As it was when a block of this structure was last built or checked."""
    if double not in (known := _traces(structure)):
        known[double] = _lower(structure)
    return known[double]


def _traces(structure: _Skeleton) -> dict[bool, _Lowering]:
    """The place for a structure's lowerings, by whether they are in float64."""
    try:
        return _kept(structure)
    except (TypeError, ValueError):  # the module holds something that cannot be compared
        return {}


@functools.lru_cache(maxsize=128)
def _kept(structure: _Skeleton) -> dict[bool, _Lowering]:
    return {}


def _lower(structure: _Skeleton) -> _Lowering:
    """The graph with zeros for its constants, and the compiled function from the weights to those."""
    graphs = list[Graph]()

    def constants(weights: list[Any]) -> list[Any]:
        builder = Builder(structure.inputs)
        results = run(builder, jaxpr, [*weights, builder.on(np.arange(structure.inputs))])
        graph, arrays = builder.finish(np.concatenate([builder.wires(each) for each in results]))
        graphs.append(graph)
        return arrays

    *weights, x = (
        jax.ShapeDtypeStruct(shape, jnp.result_type(kind))
        for shape, kind in (*structure.shapes, ((structure.inputs,), float))
    )
    jaxpr = jax.make_jaxpr(lambda *args: structure.call(*args))(weights, x)
    folding = jax.make_jaxpr(constants)(weights)
    return graphs[0], jax.jit(lambda weights: list(jax.core.eval_jaxpr(folding.jaxpr, folding.consts, *weights)))
