"""Runs a jaxpr on arrays that depend on the input. An equation that reads none of them is left to JAX."""

import contextlib
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

from swaygraph.blocks.learned.lowering import primitives
from swaygraph.blocks.learned.lowering.builder import Builder, Varying, is_traced, unsupported
from swaygraph.blocks.learned.lowering.primitives import BITS, IF_FINITE, LAWS, LOGICAL
from swaygraph.blocks.learned.lowering.tables import ramps
from swaygraph.errors import Error
from swaygraph.laws.functions import where

LONGEST_SCAN = 256

_LARGEST_FACTOR = 2**14  # on an integer; larger ones are for hashes and generators, which rely on overflow
_CALLS = {"jit", "closed_call", "call", "core_call", "remat2", "checkpoint", "custom_jvp_call", "custom_vjp_call"}
_UNGUARDED = {"logaddexp", "logaddexp2", "softplus"}
"""These do without their tests for NaN and infinity, which serve only for infinite operands."""
_DROPPING_NAN = {"fmax", "fmin"}
"""These rely on a comparison with NaN being false, so their choice must not become a `maximum` or a `minimum`."""
_REARRANGING = dict.fromkeys(
    ("reshape", "transpose", "squeeze", "broadcast_in_dim", "rev", "tile", "slice", "split", "unstack"), slice(1)
)
_REARRANGING |= dict.fromkeys(("concatenate", "stack", "pad"), slice(None))
_REARRANGING |= {"gather": slice(1), "dynamic_slice": slice(1), "dynamic_update_slice": slice(2)}
_REARRANGING |= {"scatter": slice(0, 3, 2)}
"""The primitives that only move entries, with the operands that hold those. The other operands are indices."""
_LINEAR = {"dot_general", "conv_general_dilated", "reduce_sum", "cumsum", "reduce_window_sum"}
"""These are linear in each operand, if the others are fixed."""
_SOLVING = {"triangular_solve", "custom_linear_solve"}
"""These are linear in their last operand."""
_ADDING = {"scatter-add": slice(0, 3, 2), "scatter-sub": slice(0, 3, 2)}
_REDUCING = {"reduce_max": LAWS["max"], "reduce_min": LAWS["min"], "reduce_prod": operator.mul}
_REDUCING |= {"reduce_and": LAWS["min"], "reduce_or": LAWS["max"]}


def run(builder: Builder, jaxpr: Any, args: Sequence[Any]) -> list[Any]:
    """The results of a jaxpr, closed or not. Equations whose results nothing reads are passed over."""
    inner = getattr(jaxpr, "jaxpr", jaxpr)
    values = dict(zip([*inner.constvars, *inner.invars], [*getattr(jaxpr, "consts", ()), *args], strict=True))
    needed, equations = {id(atom) for atom in inner.outvars}, []
    for equation in reversed(inner.eqns):
        if any(id(atom) in needed for atom in equation.outvars):
            needed.update(map(id, equation.invars))
            equations.append(equation)

    def read(atoms: Sequence[Any]) -> list[Any]:
        return [atom.val if isinstance(atom, Literal) else values[atom] for atom in atoms]

    for equation in reversed(equations):
        values.update(zip(equation.outvars, _apply(builder, equation, read(equation.invars)), strict=True))
    return read(inner.outvars)


def _apply(builder: Builder, equation: Any, args: list[Any]) -> list[Any]:
    name, settings = equation.primitive.name, equation.params
    varying = [i for i, arg in enumerate(args) if isinstance(arg, Varying)]
    if not varying:
        return _bind(equation, args)
    for dtype in (atom.aval.dtype for atom in equation.outvars):
        if jnp.issubdtype(dtype, jnp.complexfloating):
            raise unsupported(name, "complex numbers")
        if jnp.issubdtype(dtype, jnp.unsignedinteger) and "searchsorted" in builder.calls:
            raise Error(
                "the module searches a table, as jnp.searchsorted does, and jnp.interp with numbers for left, right or "
                "period, with a table that depends on the input, or under jax.grad, jax.jvp or jax.vmap. Use plain "
                "jnp.interp(x, xp, fp), once for each table, and jnp.where."
            )
        if jnp.issubdtype(dtype, jnp.unsignedinteger) or (jnp.issubdtype(dtype, jnp.number) and dtype.itemsize < 4):
            raise Error(
                f"the module computes in {dtype}, whose rounding or wrapping around a block does not follow. Use "
                "float or int for the values that depend on its input."
            )
    if name == "mul" and _kind(equation.outvars[0]) == "whole":
        known = (arg for arg in args if not isinstance(arg, Varying) and not is_traced(arg))
        if (factor := max((int(np.abs(arg).max(initial=0)) for arg in known), default=0)) > _LARGEST_FACTOR:
            raise Error(
                f"the module multiplies an integer by {factor:,}, and a block does not follow integers that wrap "
                "around. Compute in float, or take random numbers from a Noise block."
            )
    if name in _CALLS:
        return _call(builder, settings, args)
    if name == "cond":
        return _cond(builder, settings["branches"], *args)
    if name == "scan":
        return _scan(builder, equation, args)
    finite = (builder.is_finite(args[i]) for i in varying)
    if name in IF_FINITE and (_UNGUARDED.intersection(builder.calls) or all(finite)):
        return [builder.elementwise(IF_FINITE[name], args)]
    if name == "select_n" and _DROPPING_NAN.intersection(builder.calls) and not all(finite):
        return [builder.elementwise(where, [args[0], args[2], args[1]])]
    if law := _law(equation):
        if name in ("sign", BITS):  # the solvers can tell that a sign is harmless only if it is that of a variable
            builder.wires(args[0])
        return [builder.elementwise(law, args)]
    if name in _REDUCING:
        return [_reduced(builder, _REDUCING[name], args[0], settings["axes"])]
    if name in ("argmax", "argmin") and _kind(equation.invars[0]) != "float":  # as in select and piecewise
        return [_first_extreme(builder, args[0], settings["axes"], 1 if name == "argmax" else -1)]
    if part := (_REARRANGING | _ADDING).get(name):
        data = list(range(len(args))[part])
        if not set(varying) <= set(data):
            raise unsupported(name, "an index that depends on its input")
        if name in _ADDING or any(is_traced(arg) for i, arg in enumerate(args) if i not in data):
            return [_summed(builder, equation, _affine(builder, equation, args, varying))]
        return _rearranged(builder, equation, args, data)
    if name == "dot_general" and len(varying) == 2:
        return [_summed(builder, equation, _dot(builder, args[0], args[1], settings["dimension_numbers"]))]
    if (name in _LINEAR and len(varying) == 1) or (name in _SOLVING and varying == [len(args) - 1]):
        return [_summed(builder, equation, _linear(builder, equation, args, varying))]
    raise unsupported(name)


def _call(builder: Builder, settings: Any, args: list[Any]) -> list[Any]:
    jaxpr = settings["jaxpr" if "jaxpr" in settings else "call_jaxpr"]
    builder.calls.append(name := getattr(jaxpr, "jaxpr", jaxpr).debug_info.func_name.strip("_"))
    try:
        if name == "interp" and not any(isinstance(arg, Varying) for arg in args[1:]):
            jaxpr = ramps(jaxpr, args) or jaxpr
        return run(builder, jaxpr, args)
    except Error as error:
        raise Error(f"in {name}, " * (len(builder.calls) == 1), error) from None
    finally:
        builder.calls.pop()


def _summed(builder: Builder, equation: Any, total: Varying) -> Varying:
    """A sum of conditions holds if any of them does."""
    return builder.elementwise(operator.gt, [total, 0.5]) if _kind(equation.outvars[0]) == "bool" else total


def _bind(equation: Any, args: Sequence[Any], **changes: Any) -> list[Any]:
    """Let JAX compute an equation: at once if its operands are known, and else as a function of the weights."""
    primitive = equation.primitive
    settings = primitive.get_bind_params(equation.params | changes)
    functions, settings = settings if isinstance(settings, tuple) else ((), settings)  # JAX 0.9 gives a pair
    with contextlib.nullcontext() if any(map(is_traced, args)) else jax.ensure_compile_time_eval():
        results = primitive.bind(*functions, *args, **settings)
    return list(results) if primitive.multiple_results else [results]


def _law(equation: Any) -> Callable[..., Any] | None:
    """The law of an elementwise equation."""
    name, settings = equation.primitive.name, equation.params
    source, target = (_kind(atoms[0]) for atoms in (equation.invars, equation.outvars))
    if name == "convert_element_type":
        if target == "bool" and source != "bool":
            return primitives.nonzero
        return primitives.truncated if (source, target) == ("float", "whole") else operator.pos
    if name == "integer_pow":
        return functools.partial(primitives.whole_power, n=settings["y"])
    if name == "round":
        return functools.partial(primitives.rounded, to_even=bool(settings["rounding_method"]))
    if name == "div" and target == "whole":
        return lambda a, b: primitives.truncated(a / b)
    return LOGICAL.get(name) if name in LOGICAL and target == "bool" else LAWS.get(name)


def _kind(atom: Any) -> str:
    dtype = atom.aval.dtype
    return "bool" if jnp.issubdtype(dtype, jnp.bool_) else "whole" if jnp.issubdtype(dtype, jnp.integer) else "float"


def _places(shape: Sequence[int]) -> np.ndarray:
    return np.arange(np.prod(shape, dtype=int)).reshape(shape)


def _rearranged(builder: Builder, equation: Any, args: list[Any], data: list[int]) -> list[Varying]:
    """Number the entries of the operands, and see where JAX puts the numbers."""
    sources, numbered, changes = [args[i] for i in data], list(args), dict[str, Any]()
    starts = np.cumsum([0, *(equation.invars[i].aval.size for i in data)])
    for i, start in zip(data, starts):
        numbered[i] = np.asarray(start + _places(equation.invars[i].aval.shape), dtype=np.int32)
    if equation.primitive.name == "gather":  # what an index out of range gives is one more source
        fill = equation.params["fill_value"]
        sources.append(np.array(np.nan if fill is None else fill))
        changes["fill_value"] = int(starts[-1])
    if equation.primitive.name == "scatter":  # its rule for updates was traced for floats, and is not needed
        changes = {"update_jaxpr": None, "update_consts": ()}
    results = []
    for places in map(np.asarray, _bind(equation, numbered, **changes)):
        owners = np.searchsorted(starts, places, "right") - 1
        if len(used := np.unique(owners)) == 1:
            results.append(builder.taken(sources[used[0]], places - starts[used[0]]))
            continue
        wires = np.zeros(places.shape, dtype=np.int64)
        for i in used:
            wires[owners == i] = builder.wires(sources[i]).ravel()[places[owners == i] - starts[i]]
        results.append(builder.on(wires))
    return results


def _at(equation: Any, args: list[Any], varying: list[int], x: Any) -> Any:
    """The equation's result, with the vector x in place of the operands that vary."""
    args, start = list(args), 0
    for i in varying:
        like = equation.invars[i].aval
        args[i], start = x[start : start + like.size].reshape(like.shape).astype(like.dtype), start + like.size
    return _bind(equation, args)[0]


def _linear(builder: Builder, equation: Any, args: list[Any], varying: list[int]) -> Varying:
    """A product by the equation's Jacobian."""
    name, result = equation.primitive.name, equation.outvars[0].aval
    reads = np.concatenate([builder.wires(args[i]).ravel() for i in varying])
    if len(equation.outvars) > 1:
        raise unsupported(name)

    def matrix() -> Any:
        if name == "dot_general" and varying == [1] and args[1].shape == reads.shape:
            contracted, batched = equation.params["dimension_numbers"]
            if contracted[0] and not batched[0]:  # a matrix times a vector, whose Jacobian is at hand
                return jnp.moveaxis(args[0], contracted[0][0], -1)
        function = functools.partial(_at, equation, args, varying)
        if len(reads) > result.size and all(_kind(equation.invars[i]) == "float" for i in varying):
            return jax.jacrev(function)(jnp.zeros(len(reads)))
        columns = jax.vmap(function, out_axes=-1)(jnp.eye(len(reads)))
        return columns - function(jnp.zeros(len(reads)))[..., None]

    return builder.product(matrix, reads, result.shape)


def _affine(builder: Builder, equation: Any, args: list[Any], varying: list[int]) -> Varying:
    """For an equation whose other operands may add to the result."""
    offset = _at(equation, args, varying, np.zeros(sum(equation.invars[i].aval.size for i in varying)))
    data = range(len(args))[(_REARRANGING | _ADDING)[equation.primitive.name]]
    bare = [
        np.zeros(atom.aval.shape, atom.aval.dtype) if i in data and i not in varying else args[i]
        for i, atom in enumerate(equation.invars)
    ]
    return builder.elementwise(operator.add, [_linear(builder, equation, bare, varying), offset])


def _rows(value: Varying, *groups: Sequence[int]) -> np.ndarray:
    """The places of the entries, with one axis for each group of axes."""
    places = _places(value.shape).transpose([axis for group in groups for axis in group])
    return places.reshape([np.prod([value.shape[axis] for axis in group], dtype=int) for group in groups])


def _reduced(builder: Builder, law: Callable[..., Any], value: Varying, axes: Sequence[int]) -> Varying:
    """Join the two halves of the reduced axes, again and again."""
    kept = [axis for axis in range(len(value.shape)) if axis not in axes]
    places, shape, spare = _rows(value, kept, axes), [value.shape[axis] for axis in kept], []
    while (length := places.shape[1]) > 1:
        spare += [builder.taken(value, places[:, -1].reshape(shape))] if length % 2 else []
        value = builder.elementwise(law, [builder.taken(value, places[:, i : length - 1 + i : 2]) for i in (0, 1)])
        places = _places(value.shape)
    return functools.reduce(
        lambda *pair: builder.elementwise(law, pair), spare, builder.taken(value, places.reshape(shape))
    )


def _first_extreme(builder: Builder, value: Varying, axes: Sequence[int], side: int) -> Varying:
    """The index of the first of the largest whole numbers or, on the negative `side`, of the least."""
    kept = [axis for axis in range(len(value.shape)) if axis not in axes]
    shape = [value.shape[axis] for axis in kept]
    best, *others = (builder.taken(value, places.reshape(shape)) for places in _rows(value, axes, kept))
    index = builder.elementwise(lambda x: 0 * x, [best])
    for i, entry in enumerate(others, 1):
        better = builder.elementwise(lambda new, old: side * (new - old) > 0.5, [entry, best])
        index = builder.elementwise(lambda wins, old, i=i: where(wins, i, old), [better, index])
        best = builder.elementwise(where, [better, entry, best])
    return index


def _dot(builder: Builder, a: Varying, b: Varying, dimensions: Any) -> Varying:
    """Both operands vary, so their entries are multiplied in pairs, and a product adds those up."""
    factors, shape = [], [a.shape[axis] for axis in dimensions[1][0]]
    for value, summed, batched, spread in zip((a, b), *dimensions, (2, 1)):
        free = [axis for axis in range(len(value.shape)) if axis not in (*summed, *batched)]
        factors.append(builder.taken(value, np.expand_dims(_rows(value, batched, free, summed), spread)))
        shape += [value.shape[axis] for axis in free]
    pairs = builder.wires(builder.elementwise(operator.mul, factors))
    rows, length = int(np.prod(shape)), pairs.shape[-1]
    return builder.product(lambda: jnp.repeat(jnp.eye(rows), length, axis=1), pairs.ravel(), tuple(shape))


def _cond(builder: Builder, branches: Sequence[Any], which: Any, *args: Any) -> list[Any]:
    """Every branch is computed, and one result is chosen, as `jax.vmap` would do."""
    if not isinstance(which, Varying) and not is_traced(which):
        return run(builder, branches[int(which)], args)
    results = zip(*(run(builder, branch, args) for branch in branches))
    return [builder.elementwise(primitives.select, [which, *cases]) for cases in results]


def _scan(builder: Builder, equation: Any, args: list[Any]) -> list[Any]:
    """The body is written out once for each step."""
    settings = equation.params
    fixed, carried, length = settings["num_consts"], settings["num_carry"], settings["length"]
    if not 0 < length <= LONGEST_SCAN:
        raise Error(f"the module has a 'scan' of {length} steps, and a block runs 1 to {LONGEST_SCAN}. Shorten it.")
    carry, steps = args[fixed : fixed + carried], {}
    for i in range(length)[:: -1 if settings["reverse"] else 1]:
        entries = [_entry(builder, each, i) for each in args[fixed + carried :]]
        results = run(builder, settings["jaxpr"], [*args[:fixed], *carry, *entries])
        carry, steps[i] = results[:carried], results[carried:]
    return [*carry, *(_stacked(builder, column) for column in zip(*(steps[i] for i in range(length))))]


def _entry(builder: Builder, value: Any, i: int) -> Any:
    if isinstance(value, Varying):
        return builder.taken(value, _places(value.shape)[i, ...])
    with contextlib.nullcontext() if is_traced(value) else jax.ensure_compile_time_eval():
        return jnp.asarray(value)[i]


def _stacked(builder: Builder, values: Sequence[Any]) -> Any:
    if any(isinstance(value, Varying) for value in values):
        return builder.on(np.stack([builder.wires(value) for value in values]))
    with contextlib.nullcontext() if any(map(is_traced, values)) else jax.ensure_compile_time_eval():
        return jnp.stack(values)
