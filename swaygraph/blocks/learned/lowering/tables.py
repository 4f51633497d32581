"""`jnp.interp` as a sum of ramps. JAX looks up the segment by an index, which a graph has no means to follow."""

import functools
import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from swaygraph.blocks.learned.lowering.builder import is_traced
from swaygraph.errors import Error


def ramps(jaxpr: Any, args: list[Any]) -> Any:
    """The jaxpr of the same function, or None if this is no plain `interp` of x, xp and fp.

    Knots that are weights are not known yet. The constants are not finite unless they increase.
    """
    if not _has_plain_signature(jaxpr) or (ends := _extrapolated_ends(jaxpr)) is None:
        return None
    if not is_traced(args[1]) and not (np.diff(knots := np.asarray(args[1], dtype=float)) > 0).all():
        i = int(np.argmin(np.diff(knots) > 0))
        raise Error(
            f"the knots must increase, but {knots[i]:g} is followed by {knots[i + 1]:g}. Give increasing knots, and "
            "write a jump with jnp.where."
        )
    interp = functools.partial(_interp, jaxpr.out_avals[0].dtype, *ends)
    return jax.make_jaxpr(interp)(*(jax.ShapeDtypeStruct(each.shape, each.dtype) for each in jaxpr.in_avals))


def _interp(dtype: Any, left: bool, right: bool, x: Any, xp: Any, fp: Any) -> Any:
    x, xp, fp = (jnp.asarray(each, dtype=dtype) for each in (x, xp, fp))
    slopes = jnp.diff(fp) / jnp.maximum(jnp.diff(xp), 0)
    total = fp[0] + (jnp.clip(x[..., None], xp[:-1], xp[1:]) - xp[:-1]) @ slopes
    total = total + slopes[0] * jnp.minimum(x - xp[0], 0) if left else total
    return total + slopes[-1] * jnp.maximum(x - xp[-1], 0) if right else total


def _has_plain_signature(jaxpr: Any) -> bool:
    """Whether JAX's `interp` takes x and one table here, and gives one value for each x.

    The name alone does not tell, since `jax.grad`, `jax.jvp` and `jax.vmap` keep it for what they make of a function.
    """
    info = jaxpr.jaxpr.debug_info
    if info.func_name != "_interp" or "lax_numpy" not in info.func_src_info or len(jaxpr.in_avals) != 3:
        return False
    x, knots, values = (each.shape for each in jaxpr.in_avals)
    return len(knots) == 1 and knots == values and [each.shape for each in jaxpr.out_avals] == [x]


def _extrapolated_ends(jaxpr: Any) -> tuple[bool, bool] | None:
    """Whether it extrapolates to the left and to the right. The jaxpr does not record that, but its values tell.

    On the table of f(x) = x + 1, a plain `interp` gives each x its own value. For anything else the answer is None.
    """
    x, knots, values = jaxpr.in_avals
    line, last = 2 * np.arange(knots.size), 2 * (knots.size - 1)
    table = line.astype(knots.dtype), (line + 1).astype(values.dtype)
    inside = np.linspace(0, last, x.size + 2)[1:-1].reshape(x.shape)
    points = np.array([inside - last - 1, inside, inside + last + 1]).astype(x.dtype)
    with jax.core.eval_context():
        found = [np.asarray(jax.core.eval_jaxpr(jaxpr.jaxpr, jaxpr.consts, each, *table)[0]) for each in points]
    for left, right in itertools.product((False, True), repeat=2):
        if np.allclose(found, np.clip(points, -np.inf if left else 0, np.inf if right else last) + 1, atol=1e-4):
            return left, right
    return None
