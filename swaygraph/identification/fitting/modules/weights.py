"""The floating-point leaves of a block's module as one vector, and the graph's constants as a function of it."""

from collections.abc import Sequence
from typing import Any

import equinox
import jax
import jax.numpy as jnp
import numpy as np

from swaygraph.blocks.learned.base import Learned
from swaygraph.blocks.learned.graph import Graph
from swaygraph.blocks.learned.lowering.module import fold
from swaygraph.errors import Error


def _is_weight(leaf: Any) -> bool:
    """A leaf that holds an infinity is a mask or an open limit."""
    return equinox.is_inexact_array(leaf) and not np.iscomplexobj(leaf) and bool(leaf.size and np.isfinite(leaf).all())


class ModuleWeights:
    """`values` are the weights so far, and `units` say what a large change of each is. All is in float64."""

    def __init__(self, path: str, block: Learned) -> None:
        self.path, self.block = path, block
        weights, self._rest = equinox.partition(block.module, _is_weight)
        self._given, self._tree = jax.tree.flatten(weights)
        if not self._given:
            raise Error(
                f"{block!r} has no weights to train. Keep them in the fields of an Equinox module, as floating-point "
                "arrays such as jnp.array(1.0); a Python float is a setting."
            )
        self.values = np.concatenate([np.ravel(leaf) for leaf in self._given], dtype=float)
        ends = np.cumsum([leaf.size for leaf in self._given])
        self.leaves = [np.arange(end - leaf.size, end).reshape(leaf.shape) for leaf, end in zip(self._given, ends)]
        """Each leaf's positions in the vector, in the leaf's shape."""
        self.units = np.ones(len(self.values))
        self.scalar = np.concatenate([np.full(leaf.size, not leaf.ndim) for leaf in self.leaves])
        """Which weights are single numbers, as physical parameters are. These change by factors."""
        self._folded, self._flat = jax.jit(self.folded), jax.jit(self._joined)
        self._slopes = jax.jit(jax.jacfwd(self._joined))
        self._pulled = jax.jit(lambda values, adjoints: jax.vjp(self._joined, values)[1](adjoints)[0])

    def _module(self, leaves: Sequence[Any]) -> Any:
        return equinox.combine(jax.tree.unflatten(self._tree, leaves), self._rest)

    def folded(self, values: Any) -> list[Any]:
        """The graph's constants, as JAX code."""
        leaves = [values[leaf.min() : leaf.max() + 1].reshape(leaf.shape) for leaf in self.leaves]
        return fold(self._module(leaves), self.block.graph.inputs)

    def _joined(self, values: Any) -> Any:
        return jnp.concatenate([jnp.ravel(each) for each in self.folded(values)])

    def graph(self, values: np.ndarray) -> Graph:
        with jax.enable_x64(True):
            return self.block.graph.with_constants(self._folded(values))

    def constants(self, values: np.ndarray) -> np.ndarray:
        """End to end, as `Sensitivity` takes them."""
        with jax.enable_x64(True):
            return np.asarray(self._flat(values))

    def slopes(self, values: np.ndarray) -> np.ndarray:
        """Of the constants, with a column for each weight."""
        with jax.enable_x64(True):
            return np.asarray(self._slopes(values))

    def pull(self, values: np.ndarray, adjoints: np.ndarray) -> np.ndarray:
        """The gradient by the weights, from that by the constants."""
        with jax.enable_x64(True):
            return np.asarray(self._pulled(values, adjoints))

    def moved(self, x: Any, xp: Any = np) -> tuple[Any, Any]:
        """The weights at the coordinates x, which are zero at `values`, and the slope of each along its coordinate."""
        sizes = np.where(self.scalar & (self.values != 0), np.abs(self.values) / 10, self.units)
        angles = xp.where(self.scalar, np.arcsinh(self.values / sizes) + x, 0.0)
        values = xp.where(self.scalar, sizes * xp.sinh(angles), self.values + sizes * x)
        return values, sizes * xp.cosh(angles)

    def trained(self) -> Learned:
        """The block with the present weights, in leaves of the type and precision that the user gave."""
        with jax.enable_x64(True):
            leaves = [
                (jnp if isinstance(given, jax.Array) else np).asarray(self.values[leaf], dtype=given.dtype)
                for leaf, given in zip(self.leaves, self._given)
            ]
        return self.block.replace(module=self._module(leaves))
