"""Arrays that depend on a module's input, and the stages that compute them.

Such an array is one law for all its entries. Each leaf of the law has an array of that shape, which says for each entry
what it reads: a wire, or a place in an array of constants. Elementwise operations only join laws, and rearrangements
only move those indices. A stage is made when the values are needed on wires, as by a product.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from swaygraph.blocks.circuit import Ids
from swaygraph.blocks.learned.graph import Elementwise, Graph, MatrixProduct, Stage, renamed
from swaygraph.blocks.learned.lowering.primitives import replaced
from swaygraph.errors import Error
from swaygraph.laws.expression import ROUGH, SMOOTH, Expr, expression, parameter, variable, walk

MOST_STAGES = 2000
MOST_WEIGHTS = 4_000_000
_LONGEST_LAW, _MOST_VARIABLES = 200, 8  # a larger law becomes a stage, so that kernels compile quickly
_SINGULAR = {"power", "sqrt", "exp", "log"}
_COSTLY = {"divide", "power", "sqrt", "exp", "log", "tanh", "sin", "cos", "arctan"}


@dataclasses.dataclass(frozen=True, eq=False)
class Varying:
    law: Expr
    shape: tuple[int, ...]


def is_traced(value: Any) -> bool:
    """Whether a value that does not vary depends on the weights. The rest are known while the graph is built."""
    return isinstance(value, jax.core.Tracer)


def unsupported(primitive: str, use: str = "a value that depends on its input") -> Error:
    return Error(
        f"the module applies the JAX primitive {primitive!r} to {use}, which a block cannot run. Write that step with "
        "the operations that docs/jax.md lists."
    )


class Builder:
    def __init__(self, inputs: int) -> None:
        self._inputs, self._size, self._weights = inputs, inputs, 0
        self._stages: list[tuple[Stage, Any]] = []
        """Each stage, in which zeros stand for the constants, and the JAX array of those."""
        self._leaves: dict[Any, Expr] = {}
        self._reads: dict[str, tuple[Any, Ids]] = {}
        """For each leaf, the array of constants that it reads, or None for the wires, and its indices there."""
        self._computed: dict[Expr, Expr] = {}
        """The laws whose values are on wires already, each with the leaf that reads them."""
        self._finite = np.ones(inputs, dtype=bool)
        """Which wires are known to hold neither NaN nor an infinity."""
        self.calls: list[str] = []
        """The names of the functions whose bodies are being lowered, from the outermost on."""

    def is_finite(self, value: Varying) -> bool:
        """Whether finite inputs and weights of any ordinary size are sure to give finite entries."""
        for item in walk(value.law):
            if item.op in ("variable", "parameter"):
                source, index = self._reads[item.value]
                finite = self._finite[index].all() if source is None else is_traced(source) or np.isfinite(source).all()
            elif item.op == "divide":
                finite = item.args[1].op == "constant" and item.args[1].value != 0
            else:
                finite = np.isfinite(item.value) if item.op == "constant" else item.op not in _SINGULAR
            if not finite:
                return False
        return True

    def on(self, wires: Ids) -> Varying:
        return Varying(self._leaf(None, wires), wires.shape)

    def _leaf(self, source: Any, index: Any) -> Expr:
        """Leaves that read the same are one object."""
        index = np.asarray(index, dtype=np.int64)
        key = (source.tobytes() if isinstance(source, np.ndarray) else id(source), index.shape, index.tobytes())
        if key not in self._leaves:
            self._leaves[key] = leaf = (variable if source is None else parameter)(f"{len(self._leaves)}")
            self._reads[leaf.value] = source, index
        return self._leaves[key]

    def lifted(self, value: Any) -> Varying:
        """Any array as a law. Nothing here depends on the value of a weight."""
        if isinstance(value, Varying):
            return Varying(replaced(value.law, self._computed), value.shape)
        if not is_traced(value):
            value = np.asarray(value, dtype=float)
            if value.size and (value == value.flat[0]).all():
                return Varying(expression(value.flat[0]), value.shape)
        return Varying(self._leaf(value, np.arange(value.size).reshape(value.shape)), value.shape)

    def taken(self, value: Any, places: Ids) -> Varying:
        """value.ravel()[places]."""
        value = value if isinstance(value, Varying) else self.lifted(value)
        if places.shape == value.shape and np.array_equal(places.ravel(), np.arange(places.size)):
            return value
        if places.size > np.prod(value.shape) and any(x.op in _COSTLY and x.variables for x in walk(value.law)):
            self.wires(value)  # each entry is computed once, and then repeated
        law = replaced(value.law, self._computed)
        reads = {leaf.value: self._reads[leaf.value] for leaf in _leaves(law)}
        moved = {name: self._leaf(source, index.ravel()[places]) for name, (source, index) in reads.items()}
        return Varying(renamed(law, moved), places.shape)

    def elementwise(self, law: Callable[..., Any], operands: Sequence[Any]) -> Varying:
        shapes = [x.shape if isinstance(x, Varying) else np.shape(x) for x in operands]
        shape = np.broadcast_shapes(*shapes)
        places = [np.broadcast_to(np.arange(np.prod(own, dtype=int)).reshape(own), shape) for own in shapes]
        result = Varying(expression(law(*(self.taken(*each).law for each in zip(operands, places)))), shape)
        if _is_large(result.law) and _is_large((result := self.lifted(result)).law):
            return self.on(self.wires(result))
        return result

    def wires(self, value: Any) -> Ids:
        """The wire of each entry, from a new stage if need be."""
        own = self.lifted(value)
        if own.law.op == "variable":
            return self._reads[own.law.value][1]
        if not (size := int(np.prod(own.shape))):
            return np.zeros(own.shape, dtype=np.int64)
        for item in walk(own.law):
            if item.args and item.op not in SMOOTH | ROUGH:
                raise unsupported(item.op)
        names, reads, rows = {}, list[Ids](), list[Any]()
        for leaf in _leaves(own.law):
            source, index = self._reads[leaf.value]
            if source is None:
                names[leaf.value] = variable(f"x{len(reads)}")
                reads.append(index.ravel())
            else:
                names[leaf.value] = parameter(f"p{len(rows)}")
                rows.append(jnp.ravel(jnp.asarray(source, dtype=float))[index.ravel()])
        table = np.array(reads, dtype=np.int64).reshape(-1, size)
        stage = Elementwise(renamed(own.law, names), table, np.zeros((len(rows), size)))
        wires = self._add(stage, jnp.stack(rows) if rows else jnp.zeros((0, size))).reshape(own.shape)
        self._finite[wires] = self.is_finite(own)
        if own.law.variables:
            self._computed[own.law] = self._computed[value.law] = self._leaf(None, wires)
        return wires

    def product(self, matrix: Callable[[], Any], reads: Ids, shape: tuple[int, ...]) -> Varying:
        """matrix() @ (the values on the wires), in this shape. The matrix is made once its size is known to be sane."""
        rows = int(np.prod(shape))
        if not rows or not len(reads):
            return Varying(expression(0), shape)
        self._weights += rows * len(reads)
        if self._weights > MOST_WEIGHTS:
            raise Error(f"the module's products hold over {MOST_WEIGHTS:,} weights in all. Use a smaller module.")
        stage = MatrixProduct(np.zeros((rows, len(reads))), reads)
        return self.on(self._add(stage, jnp.asarray(matrix(), dtype=float).reshape(rows, -1)).reshape(shape))

    def _add(self, stage: Stage, constants: Any) -> Ids:
        if len(self._stages) == MOST_STAGES:
            raise Error(f"the module has over {MOST_STAGES:,} stages. Use fewer layers, or work on whole arrays.")
        self._stages.append((stage, constants))
        self._size += stage.width
        self._finite = np.append(self._finite, np.full(stage.width, self._finite[stage.reads].all()))
        return np.arange(self._size - stage.width, self._size)

    def finish(self, outputs: Ids) -> tuple[Graph, list[Any]]:
        """The graph of the stages that these wires need, with zeros for its constants, and the constants."""
        needed, kept, end = np.zeros(self._size, dtype=bool), [], self._size
        needed[outputs] = needed[: self._inputs] = True
        for stage, constants in reversed(self._stages):
            own, end = slice(end - stage.width, end), end - stage.width
            if needed[own].any():
                needed[own] = needed[stage.reads] = True
                kept.append((stage, constants))
        numbers = np.cumsum(needed) - 1
        stages = [stage._replace(reads=numbers[stage.reads]) for stage, _ in reversed(kept)]
        return Graph(self._inputs, stages, numbers[outputs]), [constants for _, constants in reversed(kept)]


def _leaves(law: Expr) -> list[Expr]:
    return [item for item in walk(law) if item.op in ("variable", "parameter")]


def _is_large(law: Expr) -> bool:
    return len(law.variables) > _MOST_VARIABLES or sum(1 for _ in walk(law)) > _LONGEST_LAW
