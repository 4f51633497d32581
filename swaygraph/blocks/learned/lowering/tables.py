"""`jnp.interp` as a sum of ramps. JAX looks up the segment by an index, which a graph has no means to follow."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def is_interp(jaxpr: Any) -> bool:
    """Whether this is JAX's `interp` of x, xp and fp, with no numbers for `left`, `right` or `period`."""
    info = jaxpr.jaxpr.debug_info
    return info.func_name == "_interp" and "lax_numpy" in info.func_src_info and len(jaxpr.in_avals) == 3


def ramps(jaxpr: Any) -> Any:
    """The jaxpr of the same function. Its constants are not finite unless the knots increase."""
    x, knots, values = jaxpr.in_avals
    # The jaxpr does not record whether it extrapolates, but its values beyond the table of f(x) = x tell.
    with jax.core.eval_context():
        line = [np.arange(knots.size, dtype=each.dtype) for each in (knots, values)]
        left, right = (
            np.all(jax.core.eval_jaxpr(jaxpr.jaxpr, jaxpr.consts, np.full(x.shape, end, x.dtype), *line)[0] == end)
            for end in (-1, knots.size)
        )

    def interp(x: Any, xp: Any, fp: Any) -> Any:
        x, xp, fp = (jnp.asarray(each, dtype=jaxpr.out_avals[0].dtype) for each in (x, xp, fp))
        slopes = jnp.diff(fp) / jnp.maximum(jnp.diff(xp), 0)
        total = fp[0] + (jnp.clip(x[..., None], xp[:-1], xp[1:]) - xp[:-1]) @ slopes
        total = total + slopes[0] * jnp.minimum(x - xp[0], 0) if left else total
        return total + slopes[-1] * jnp.maximum(x - xp[-1], 0) if right else total

    return jax.make_jaxpr(interp)(*(jax.ShapeDtypeStruct(each.shape, each.dtype) for each in jaxpr.in_avals))
