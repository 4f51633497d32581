"""Expressions: what a law computes, recorded by calling it on symbols."""

import contextvars
import functools
import hashlib
import numbers
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

# Each operation is named after the NumPy function that computes it. Conditions are numbers: 1.0 or 0.0.
SMOOTH = {"add", "subtract", "multiply", "divide", "negative", "power", "sqrt", "exp", "log", "tanh"}
SMOOTH |= {"sin", "cos", "arctan"}
ROUGH = {"absolute", "sign", "copysign", "minimum", "maximum", "floor", "less", "less_equal", "equal", "where"}
_POLYNOMIAL = {"variable", "add", "subtract", "multiply", "negative"}

decide: contextvars.ContextVar[Callable[["Expr"], bool]] = contextvars.ContextVar("decide")
"""Answers an `if` on an expression while a law is being traced."""

_interned: dict[tuple[Any, ...], "Expr"] = {}
_EXCEPTIONAL = "<exceptional>"


def _binary(op: str, swap: bool = False) -> Callable[[Any, Any], "Expr"]:
    def method(self: Any, other: Any) -> "Expr":
        if isinstance(other, np.ndarray) and other.ndim:
            return NotImplemented
        return node(op, other, self) if swap else node(op, self, other)

    return method


class Expr:
    """A node of a law: an operation on `args`, or a leaf whose `value` is a number or a name.

    Equal expressions are one object, so `is` compares them and shared terms are computed once.
    """

    def __init__(self, op: str, args: tuple["Expr", ...], value: Any) -> None:
        self.op, self.args, self.value = op, args, value
        self.variables: frozenset[str] = frozenset([value] if op == "variable" else []).union(
            *(arg.variables for arg in args)
        )
        smooth = args[-1].smooth if value is _EXCEPTIONAL else op not in ROUGH and all(arg.smooth for arg in args)
        self.smooth: bool = smooth or not self.variables
        self.polynomial: bool = not self.variables or (op in _POLYNOMIAL and all(arg.polynomial for arg in args))

    @functools.cached_property
    def digest(self) -> str:
        """Identifies a law across processes and versions, so it leaves out how `exceptional` values are handled."""
        usual = fold(self, lambda item, *args: args[-1] if item.value is _EXCEPTIONAL else rebuilt(item, *args))
        return hashlib.sha256(listing(usual).encode()).hexdigest()

    @functools.cached_property
    def nodes(self) -> tuple["Expr", ...]:
        """As `walk` gives them."""
        return tuple(walk(self))

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args))})" if self.args else str(self.value)

    __add__, __radd__ = _binary("add"), _binary("add", swap=True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", swap=True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", swap=True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", swap=True)
    __pow__, __rpow__ = _binary("power"), _binary("power", swap=True)
    __lt__, __gt__ = _binary("less"), _binary("less", swap=True)
    __le__, __ge__ = _binary("less_equal"), _binary("less_equal", swap=True)
    __and__ = __rand__ = _binary("multiply")
    __or__ = __ror__ = _binary("maximum")
    __eq__ = _binary("equal")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __ne__(self, other: Any) -> "Expr":  # type: ignore[override]
        return ~(self == other)

    def __invert__(self) -> "Expr":
        return node("equal", self, 0)

    def __neg__(self) -> "Expr":
        return node("negative", self)

    def __pos__(self) -> "Expr":
        return self

    def __abs__(self) -> "Expr":
        return node("absolute", self)

    def __bool__(self) -> bool:
        return bool(self.value) if self.op == "constant" else decide.get()(self)

    def __float__(self) -> float:
        raise TypeError("a law's values are symbols, which `math` and `float` cannot take; use NumPy, as in np.tanh(v)")

    def __array_ufunc__(self, function: Any, method: str, *args: Any) -> Any:
        if any(isinstance(arg, np.ndarray) and arg.ndim for arg in args):
            boxed = [np.array(arg, dtype=object) for arg in args]
            return np.frompyfunc(functools.partial(named, function.__name__), len(args), 1)(*boxed)
        return named(function.__name__, *args)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> "Expr":
        return named(function.__name__, *args, **options)


def _intern(op: str, args: tuple[Expr, ...] = (), value: Any = None) -> Expr:
    key = (op, repr(value), *map(id, args))
    return _interned[key] if key in _interned else _interned.setdefault(key, Expr(op, args, value))


def variable(name: str) -> Expr:
    """A value that changes during a run."""
    return _intern("variable", value=name)


def parameter(name: str) -> Expr:
    """A value that is fixed during a run."""
    return _intern("parameter", value=name)


def expression(value: Any) -> Expr:
    if isinstance(value, np.ndarray) and value.shape == ():
        value = value.item()
    if isinstance(value, Expr):
        return value
    if type(inner := getattr(value, "expr", None)) is Expr:  # a symbol of a user's law
        return inner
    if not isinstance(value, numbers.Real | np.bool_):
        raise TypeError(f"a law works with single numbers, not {type(value).__name__}")
    return _intern("constant", value=float(value))


ZERO, ONE = expression(0), expression(1)


def node(op: str, *operands: Any) -> Expr:
    """`op(*operands)`, with constants folded and zeros and ones dropped."""
    args = tuple(map(expression, operands))
    first, last = args[0], args[-1]
    if op in SMOOTH | ROUGH and all(arg.op == "constant" for arg in args):
        with np.errstate(all="ignore"):
            return expression(getattr(np, op)(*(arg.value for arg in args)))
    if (last is ZERO and op in ("add", "subtract")) or (last is ONE and op in ("multiply", "divide", "power")):
        return first
    if (first is ZERO and op == "add") or (first is ONE and op == "multiply") or (op == "where" and args[1] is last):
        return last
    if (first is ZERO and op in ("multiply", "divide")) or (last is ZERO and op == "multiply"):
        return ZERO
    if op == "where" and first.op == "constant":
        return args[1] if first.value else last
    if op == "power" and last.op == "constant" and last.value in range(17):
        half = first ** (last.value // 2) if last.value else ONE
        return half * half * (first if last.value % 2 else ONE)
    return _intern(op, args)


def exceptional(condition: Expr, rare: Any, usual: Expr) -> Expr:
    """`where(condition, rare, usual)` for the values at which a formula breaks down. It is as smooth as `usual`."""
    choice = node("where", condition, rare, usual)
    return _intern("where", choice.args, _EXCEPTIONAL) if choice.args and choice.args[0] is condition else choice


def rebuilt(item: Expr, *args: Expr) -> Expr:
    """The same operation on other arguments."""
    return exceptional(*args) if item.value is _EXCEPTIONAL else node(item.op, *args) if args else item


def interpolate(x: Expr, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Expr:
    """As `np.interp`. A repeated knot is a jump. Knots that turn out to fall give no finite value."""
    knots, values = list(map(expression, xp)), list(map(expression, fp))
    if not 0 < len(knots) == len(values):
        raise TypeError("np.interp needs as many values in fp as there are knots in xp")
    if any(item.op == "constant" and not np.isfinite(item.value) for item in knots + values):
        raise TypeError("np.interp needs finite knots and values")
    total = values[0]
    for a, b, low, high in zip(knots, knots[1:], values, values[1:]):
        if (b < a) is ONE:
            raise TypeError(f"np.interp needs rising knots, but xp falls from {a} to {b}; sort the table")
        jump = node("where", x >= a, high - low, 0) / (b == a)
        total += exceptional(b <= a, jump, (named("clip", x, a, b) - a) * ((high - low) / (b - a)))
    total = total if left is None else node("where", x < knots[0], left, total)
    return total if right is None else node("where", x > knots[-1], right, total)


def _hypot(a: Expr, b: Expr) -> Expr:
    usual, larger = node("sqrt", a * a + b * b), node("maximum", abs(a), abs(b))
    lost = (usual < larger) | (usual / 2 > larger)  # the squares have left the range of floats
    scale = node("where", lost, larger, 1)
    return exceptional(lost, scale * node("sqrt", (a / scale) ** 2 + (b / scale) ** 2), usual)


def _log1p(x: Expr) -> Expr:
    product = node("log", 1 + x) * x
    return node("where", 1 + x == 1, x, exceptional(product - product, node("log", 1 + x), product / ((1 + x) - 1)))


_DERIVED: dict[str, Callable[..., Any]] = {
    "clip": lambda x, low, high: node("minimum", high, node("maximum", low, x)),
    "greater": lambda a, b: node("less", b, a),
    "greater_equal": lambda a, b: node("less_equal", b, a),
    "not_equal": operator.ne,
    "logical_and": lambda a, b: (a != 0) & (b != 0),
    "logical_or": lambda a, b: (a != 0) | (b != 0),
    "logical_not": operator.invert,
    "logical_xor": lambda a, b: (a != 0) != (b != 0),
    "isnan": lambda x: x != x,
    "isfinite": lambda x: x - x == 0,
    "ceil": lambda x: -node("floor", -x),
    "conjugate": operator.pos,
    "fabs": abs,
    "positive": operator.pos,
    "square": lambda x: x * x,
    "cbrt": lambda x: node("copysign", abs(x) ** (1 / 3), x),
    "hypot": _hypot,
    "heaviside": lambda x, middle: exceptional(x != x, x, node("where", x == 0, middle, x > 0)),
    "tan": lambda x: node("sin", x) / node("cos", x),
    "cosh": lambda x: (node("exp", x) + node("exp", -x)) / 2,
    "sinh": lambda x: node("tanh", x) * named("cosh", x),
    "expm1": lambda x: node("tanh", x / 2) * (node("exp", x) + 1),
    "log1p": _log1p,
    "log10": lambda x: node("log", x) / np.log(10),
}


def named(name: str, *args: Any) -> Expr:
    """The NumPy function of this name, applied to expressions."""
    if name == "interp":
        return interpolate(*args)
    if name in _DERIVED:
        return _DERIVED[name](*map(expression, args))
    if name not in SMOOTH | ROUGH:
        raise TypeError(f"np.{name} cannot be used in a law; docs/writing-a-block.md lists the functions that can")
    return node(name, *args)


def walk(*roots: Expr) -> Iterator[Expr]:
    """Every node once, each after its arguments."""
    done: set[int] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        item, ready = stack.pop()
        if id(item) in done:
            continue
        if ready:
            done.add(id(item))
            yield item
        else:
            stack += [(item, True), *((arg, False) for arg in reversed(item.args))]


def listing(root: Expr) -> str:
    """The whole expression as text, the same in every process."""
    position = {id(item): i for i, item in enumerate(walk(root))}
    return repr([(item.op, item.value, [position[id(arg)] for arg in item.args]) for item in walk(root)])


def fold(root: Expr, visit: Callable[..., Any]) -> Any:
    """`visit(node, *results for its arguments)` from the leaves up."""
    results: dict[int, Any] = {}
    for item in root.nodes:
        results[id(item)] = visit(item, *[results[id(arg)] for arg in item.args])
    return results[id(root)]


def operate(op: str, args: Any, xp: Any) -> Any:
    """One operation on numbers or arrays."""
    if op == "where":
        return xp.where(args[0] != 0, *args[1:])
    result = getattr(xp, op)(*args)
    return xp.where(result, 1.0, 0.0) if op in ("less", "less_equal", "equal") else result


def evaluate(root: Expr, values: Any, xp: Any = np) -> Any:
    """The value of an expression, given its variables and parameters by name. `xp` is NumPy or `jax.numpy`."""

    def visit(item: Expr, *args: Any) -> Any:
        if not args:
            return item.value if item.op == "constant" else values[item.value]
        return operate(item.op, args, xp)

    if not root.args:
        return visit(root)
    with np.errstate(all="ignore"):  # the branch that `where` discards may be invalid
        return fold(root, visit)
