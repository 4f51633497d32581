"""A module as plain data: matrix products and elementwise laws on numbered wires. Nothing here needs JAX."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks import settings
from swaygraph.blocks.circuit import Application, Argument, Circuit, Ids
from swaygraph.blocks.parameters import frozen
from swaygraph.errors import Error
from swaygraph.laws.calculus import terms
from swaygraph.laws.expression import ZERO, Expr, evaluate, expression, fold, parameter, rebuilt, variable, walk
from swaygraph.laws.kernel import kernel
from swaygraph.laws.text import from_lines, to_lines

_SHORT_SUM = 4  # a sum of so few terms costs less to compute again than to store and read back


class MatrixProduct(NamedTuple):
    """results = weights @ (the values on the wires `reads`)."""

    weights: np.ndarray
    reads: Ids

    @property
    def constants(self) -> np.ndarray:
        return self.weights

    @property
    def width(self) -> int:
        return len(self.weights)


class Elementwise(NamedTuple):
    """Result k is `law`, with the variable `xi` on the wire reads[i, k] and the parameter `pj` at constants[j, k]."""

    law: Expr
    reads: Ids
    constants: np.ndarray

    @property
    def width(self) -> int:
        return self.reads.shape[1]

    @property
    def linear(self) -> bool:
        return not any(term.args for _, term in terms(self.law))


Stage = MatrixProduct | Elementwise


def named(letter: str, rows: Iterable[Any]) -> dict[str, Any]:
    """Values for a law's variables, whose letter is "x", or for its parameters, whose letter is "p"."""
    return {f"{letter}{i}": row for i, row in enumerate(rows)}


class Graph:
    """The first `inputs` wires hold the module's argument, and then come the results of each of the `stages`."""

    def __init__(self, inputs: int, stages: Iterable[Stage], outputs: Ids) -> None:
        self.inputs, self.stages, self.outputs = inputs, tuple(stages), outputs
        self.starts = np.cumsum([0, inputs, *(stage.width for stage in self.stages)])
        """The first wire of the inputs and of each stage, and then the number of wires."""

    @property
    def constants(self) -> list[np.ndarray]:
        """One array for each stage."""
        return [stage.constants for stage in self.stages]

    def with_constants(self, arrays: Sequence[Any]) -> "Graph":
        """The same graph with other `constants`."""
        if [np.shape(each) for each in arrays] != [each.shape for each in self.constants]:
            raise Error("The arrays do not have the shapes of the graph's constants. Give one like each of those.")
        stages = (
            MatrixProduct(new, stage.reads) if isinstance(stage, MatrixProduct) else stage._replace(constants=new)
            for stage, new in zip(self.stages, map(_read_only, arrays))
        )
        return Graph(self.inputs, stages, self.outputs)

    def __call__(self, values: Any, constants: Sequence[Any] | None = None, xp: Any = np) -> Any:
        """The outputs (..., outputs) for `values` (..., inputs). `xp` is NumPy or `jax.numpy`."""
        parts = [values]

        def read(wires: Ids) -> Any:
            owners = np.searchsorted(self.starts, wires, "right") - 1
            used = np.unique(owners).tolist()
            source = parts[used[0]] if len(used) == 1 else xp.concatenate([parts[i] for i in used], axis=-1)
            offsets = np.cumsum([0, *(parts[i].shape[-1] for i in used)])
            places = wires - self.starts[owners] + offsets[np.searchsorted(used, owners)]
            return source if np.array_equal(places, np.arange(source.shape[-1])) else source[..., places]

        for stage, own in zip(self.stages, self.constants if constants is None else constants):
            if isinstance(stage, MatrixProduct):
                parts.append(read(stage.reads) @ own.T)
            else:
                result = evaluate(stage.law, named("x", map(read, stage.reads)) | named("p", own), xp)
                parts.append(xp.broadcast_to(xp.asarray(result), (*values.shape[:-1], stage.width)))
        return read(self.outputs)

    def lower(self, circuit: Circuit, name: str, signals: Ids, continuous: bool = True) -> Ids:
        """Write the graph into a circuit: given the signals at its inputs, return those at its outputs.

        Unless it is `continuous` it acts at ticks alone, where a jump needs no event.
        """
        chosen = (circuit.chosen or {}).get((name, "graph"))
        for i, (stage, held) in enumerate(zip(self.stages, self._held)):
            names, read = [name] * stage.width, signals[stage.reads]
            if isinstance(stage, MatrixProduct) and chosen:
                results = settings.product(circuit, name, Argument(stage.weights, chosen[i]), read)
            elif isinstance(stage, MatrixProduct):
                circuit.add_matrix(results := circuit.signals(names, "network"), read, stage.weights)
            elif circuit.chosen is None:
                parameters = named("p", stage.constants[..., None])
                results = circuit.apply(names, "network", stage.law, named("x", read), parameters, split=False)
            else:
                positions = chosen[i] if chosen else np.full(stage.constants.shape, -1)
                law, ports, own = stage.law, named("x", read), named("p", map(Argument, stage.constants, positions))
                if continuous:
                    law, ports = settings.located(circuit, names, law, ports, own.__getitem__)
                results = settings.follow(circuit, names, "network", law, ports, own.__getitem__, split=False)
            signals = np.concatenate([signals, _hold(circuit, names, results) if held else results])
        return signals[self.outputs]

    @functools.cached_property
    def _held(self) -> list[bool]:
        """Which stages to compute once and store. Elimination would write a long sum out for each of its readers."""
        linear = [isinstance(stage, MatrixProduct) or stage.linear for stage in self.stages]
        if all(linear):  # the block stays linear, and its sums are no longer than its inputs
            return [False] * len(linear)
        readers, lengths, held = np.bincount(self.outputs, minlength=self.starts[-1]), np.ones(self.starts[-1]), []
        for stage in self.stages:
            np.add.at(readers, stage.reads, stage.width if isinstance(stage, MatrixProduct) else 1)
        for stage, is_linear, first in zip(self.stages, linear, self.starts[1:]):
            own, length = slice(first, first + stage.width), lengths[stage.reads].sum(axis=0)
            held.append(is_linear and length.max() > _SHORT_SUM and readers[own].max() > 1)
            lengths[own] = length if is_linear and not held[-1] else 1
        return held

    def expressions(self, inputs: Sequence[Expr]) -> tuple[Expr, ...]:
        """Each output as one expression of the inputs, with every weight written into it."""
        wires = list(inputs)
        for stage in self.stages:
            if isinstance(stage, MatrixProduct):
                read = [wires[i] for i in stage.reads.tolist()]
                wires += [sum((x * w for x, w in zip(read, row) if w), ZERO) for row in stage.weights.tolist()]
                continue
            for reads, constants in zip(stage.reads.T.tolist(), stage.constants.T.tolist()):
                leaves = named("x", (wires[i] for i in reads)) | named("p", map(expression, constants))
                wires.append(renamed(stage.law, leaves))
        return tuple(wires[i] for i in self.outputs.tolist())

    @property
    def operations(self) -> int:
        """About how many operations the `expressions` hold."""
        return sum(
            stage.width
            * (2 * len(stage.reads) if isinstance(stage, MatrixProduct) else sum(1 for _ in walk(stage.law)))
            for stage in self.stages
        )

    def feeds(self, source: int) -> np.ndarray:
        """A mask of the outputs that read this input."""
        reached = np.arange(self.inputs) == source
        for stage in self.stages:
            read = reached[stage.reads]
            if isinstance(stage, MatrixProduct):
                own = stage.weights[:, read].any(axis=1)
            else:
                own = read[[f"x{i}" in stage.law.variables for i in range(len(read))]].any(axis=0)
            reached = np.concatenate([reached, own])
        return reached[self.outputs]

    @functools.cached_property
    def data(self) -> dict[str, Any]:
        """The graph as numbers, text and arrays, which `from_data` reads."""
        stages = tuple(
            stage._asdict() | ({} if isinstance(stage, MatrixProduct) else {"law": to_lines(stage.law)})
            for stage in self.stages
        )
        return {"inputs": self.inputs, "outputs": tuple(self.outputs.tolist()), "stages": stages}

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Graph) and self._value == other._value)

    def __hash__(self) -> int:
        return hash(self._value)

    @functools.cached_property
    def _value(self) -> Any:
        return frozen(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_data, (self.data,)  # equal expressions must be one object again

    def __repr__(self) -> str:
        return f"Graph({self.inputs} inputs, {len(self.stages)} stages, {len(self.outputs)} outputs)"


def renamed(law: Expr, leaves: Mapping[str, Expr]) -> Expr:
    """`law` with the variables and parameters of these names replaced."""
    return fold(law, lambda item, *args: rebuilt(item, *args) if args else leaves.get(item.value, item))


def _hold(circuit: Circuit, names: Sequence[str], signals: Ids) -> Ids:
    """Copies of the signals that have their own places in the work array."""
    copies = circuit.signals(names, "network")
    circuit.applications.append(Application(kernel(variable("x"))[0], copies.copy(), [signals], []))
    return copies


def _read_only(values: Any) -> np.ndarray:
    result = np.array(values, dtype=float, order="C")
    result.flags.writeable = False
    return result


def from_data(data: Any) -> Graph:
    """The graph that `Graph.data` describes. Every part is checked, since it may come from a file."""
    inputs, outputs, tables = _fields(data, "inputs", "outputs", "stages")
    if type(inputs) is not int or not 0 < inputs < 2**20 or not isinstance(tables, list | tuple):
        raise Error("its inputs must be a count, and its stages a list.")
    stages, size = list[Stage](), inputs
    for i, table in enumerate(tables):
        try:
            stages.append(_stage(table, size))
        except Error as error:
            raise Error(f"in stage {i}, ", error) from None
        size += stages[-1].width
    return Graph(inputs, stages, _wires(outputs, "outputs", 1, size))


def _stage(table: Any, size: int) -> Stage:
    if isinstance(table, Mapping) and "weights" in table:
        weights, reads = _fields(table, "weights", "reads")
        product = MatrixProduct(_numbers(weights, "weights"), _wires(reads, "reads", 1, size))
        if product.weights.shape[1] != len(product.reads) or not product.width or np.isinf(product.weights).any():
            raise Error(f"its weights must be finite, with a column for each of its {len(product.reads)} reads.")
        return product
    lines, reads, constants = _fields(table, "law", "reads", "constants")
    reads, constants = _wires(reads, "reads", 2, size), _numbers(constants, "constants")
    if reads.shape[1] != constants.shape[1]:
        raise Error("its reads and its constants must have equally many columns.")
    names = {name: variable(name) for name in named("x", reads)} | {n: parameter(n) for n in named("p", constants)}
    return Elementwise(from_lines(lines, names), reads, constants)


def _fields(table: Any, *keys: str) -> list[Any]:
    if not isinstance(table, Mapping) or set(table) != set(keys):
        raise Error(f"it must be a table with the keys {', '.join(keys)}.")
    return [table[key] for key in keys]


def _array(value: Any, name: str, kinds: str, dimensions: int) -> np.ndarray:
    try:
        values = np.asarray(value)
    except ValueError:  # the rows differ in length
        values = np.zeros(())
    if values.dtype.kind not in kinds or values.ndim != dimensions or not values.shape[-1]:
        raise Error(f"its {name} must be a {('list', 'matrix')[dimensions - 1]} of {'whole ' * (kinds == 'i')}numbers.")
    return values


def _numbers(value: Any, name: str) -> np.ndarray:
    if np.isnan(values := _array(value, name, "if", 2)).any():
        raise Error(f"its {name} hold NaN.")
    return _read_only(values)


def _wires(value: Any, name: str, dimensions: int, size: int) -> Ids:
    if (((wires := _array(value, name, "i", dimensions)) < 0) | (wires >= size)).any():
        raise Error(f"its {name} must be among the wires so far, 0 to {size - 1}.")
    return wires.astype(np.int64)
