"""The floating-point leaves of a block's module as one vector, and the graph's constants as a function of it."""

from collections.abc import Sequence
from typing import Any

import equinox
import jax
import jax.numpy as jnp
import numpy as np

from swaygraph.blocks.learned.base import Learned
from swaygraph.blocks.learned.graph import Graph
from swaygraph.blocks.learned.lowering.dicts import in_order, key_orders
from swaygraph.blocks.learned.lowering.module import check_unchanged, fold
from swaygraph.errors import Error

FEW = 30
"""So few weights may be physical parameters, in a form that hides their units."""


def _is_weight(leaf: Any) -> bool:
    """A leaf that holds an infinity is a mask or an open limit."""
    return equinox.is_inexact_array(leaf) and not np.iscomplexobj(leaf) and bool(leaf.size and np.isfinite(leaf).all())


class ModuleWeights:
    """`values` are the weights so far, and `units` say what a large change of each is. All is in float64.

    A weight that no derivative reaches, as behind `stop_gradient`, is frozen: it is not among the `values`.
    """

    def __init__(self, path: str, block: Learned) -> None:
        self.path, self.block = path, block
        check_unchanged(block.module, block.graph, path or type(block).__name__)
        weights, self._rest = equinox.partition(block.module, _is_weight)
        self._given, self._tree = jax.tree.flatten(weights)
        if not self._given:
            raise Error(
                f"{block!r} has no weights to train. Keep them in the fields of an Equinox module, as floating-point "
                "arrays such as jnp.array(1.0); a Python float is a setting."
            )
        self._all = np.concatenate([np.ravel(leaf) for leaf in self._given], dtype=float)
        ends = np.cumsum([leaf.size for leaf in self._given])
        self._places = [np.arange(end - leaf.size, end).reshape(leaf.shape) for leaf, end in zip(self._given, ends)]
        self._free = self._reached()
        self.values, positions = self._all[self._free], np.where(self._free, np.cumsum(self._free) - 1, -1)
        self.leaves = [np.asarray(positions[places]) for places in self._places]
        """Each leaf's positions in the vector, in the leaf's shape, with -1 for a frozen weight."""
        self.units = np.ones(len(self.values))
        self.scalar = np.concatenate([np.full(leaf.size, not leaf.ndim) for leaf in self.leaves])[self._free]
        """Which weights are single numbers, as physical parameters are. These change by factors."""
        self._folded, self._flat = jax.jit(self.folded), jax.jit(self._joined)
        self._slopes = jax.jit(jax.jacfwd(self._joined))
        self._pulled = jax.jit(lambda values, adjoints: jax.vjp(self._joined, values)[1](adjoints)[0])
        self.logarithmic = self._logarithmic()
        """For a weight p that the module uses as exp(a p), the size of a; otherwise zero."""
        self.scalar &= self.logarithmic == 0

    def __reduce__(self) -> tuple[Any, ...]:
        """A block is pickled without its module, whose class holds the constraints on the weights."""
        return _restored, (self.path, self.block, self.block.module), {"values": self.values, "units": self.units}

    def _module(self, leaves: Sequence[Any]) -> Any:
        module = equinox.combine(jax.tree.unflatten(self._tree, leaves), self._rest)
        return in_order(module, key_orders(self.block.module))

    def _reached(self) -> np.ndarray:
        """Which weights have a slope. A slope may vanish by chance, as that of p^2 at zero, so others are tried too."""
        rng, reached = np.random.default_rng(0), np.zeros(len(self._all), dtype=bool)
        adjoints = [rng.normal(size=each.shape) for each in self.block.graph.constants]
        near = rng.uniform(0.1, 0.9, len(reached))
        with jax.enable_x64(True):
            pulled = jax.jit(lambda weights: jax.vjp(self._fold_all, weights)[1](adjoints)[0])
            for weights in (self._all, near, -near, self._all + near, self._all - near, self._all / near):
                slopes = np.asarray(pulled(weights))
                reached |= (slopes != 0) & ~np.isnan(slopes)
        return reached

    def _logarithmic(self) -> np.ndarray:
        """Only a module with few weights is examined."""
        rates = np.zeros(len(self.values))
        for i in range(len(rates) if len(rates) <= FEW else 0):
            points = (np.where(np.arange(len(rates)) == i, level, self.values) for level in (10.0, 20.0, 30.0))
            with np.errstate(all="ignore"):
                first, second = np.abs(np.diff(np.log(np.abs([*map(self.constants, points)])), axis=0)) / 10
                rates[i] = second[(second > 0.3) & (np.abs(second - first) < 0.1 * second)].max(initial=0)
        return rates

    def _fold_all(self, weights: Any) -> list[Any]:
        leaves = [weights[places.min() : places.max() + 1].reshape(places.shape) for places in self._places]
        return fold(self._module(leaves), self.block.graph.inputs)

    def folded(self, values: Any) -> list[Any]:
        """The graph's constants, as JAX code."""
        return self._fold_all(values if self._free.all() else jnp.asarray(self._all).at[self._free].set(values))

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
        """The block with the present weights."""
        return self.block.replace(module=self.at(self.values))

    def at(self, values: np.ndarray) -> Any:
        """The module with these weights, in leaves of the type and precision that the user gave."""
        weights = self._all.copy()
        weights[self._free] = values
        with jax.enable_x64(True):
            leaves = [
                (jnp if isinstance(given, jax.Array) else np).asarray(weights[places], dtype=given.dtype)
                for places, given in zip(self._places, self._given)
            ]
        return self._module(leaves)


def _restored(path: str, block: Learned, module: Any) -> ModuleWeights:
    return ModuleWeights(path, block.replace(module=module))
