"""What a user's law is called on: stand-ins for numbers and arrays that answer as those would, or refuse.

An `Expr` is a key in dictionaries and has no type, so it would answer `in` and `isinstance` wrongly.
"""

import contextlib
import functools
import math
import numbers
import operator
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from swaygraph.laws.expression import ZERO, Expr, exceptional, expression, interpolate, named, node, walk
from swaygraph.laws.tracing import in_try, refusals, refusing

_array = np.array
_MAY_NOT_BE_FINITE = {"divide", "sqrt", "log", "exp", "power"}
_LOGICAL = {"bitwise_and": "multiply", "bitwise_or": "maximum", "bitwise_xor": "not_equal", "invert": "logical_not"}

# NumPy writes these with ufuncs, comparisons and rearrangements alone, so its own code runs on symbols.
_COMPOSITE = {"sum", "prod", "mean", "cumsum", "max", "min", "amax", "amin", "any", "all", "clip", "polyval"}
_COMPOSITE |= {"dot", "inner", "outer", "norm", "trace", "argmax", "argmin", "sort", "ndim", "shape", "size", "copy"}
_COMPOSITE |= {"concatenate", "stack", "hstack", "vstack", "append", "reshape", "ravel", "transpose", "squeeze"}
_COMPOSITE |= {
    "flip",
    "roll",
    "atleast_1d",
    "atleast_2d",
    "diag",
    "diagonal",
    "tile",
    "repeat",
    "take",
    "einsum",
    "cross",
}


def _operator(name: str, function: Callable[..., Any], swap: bool = False) -> Callable[..., Any]:
    def method(self: "Symbol", *others: Any) -> Any:
        if not all(isinstance(other, numbers.Real | np.bool_ | Expr) for other in others):
            return NotImplemented
        return _apply(name, function, *((*others, self) if swap else (self, *others)))

    return refusing(method)


def _both(name: str, function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(name, function), _operator(name, function, swap=True)


def _refused(reason: str, for_conditions: Callable[[Any], Any] | None = None) -> Callable[..., Any]:
    def method(self: "Symbol", *_: Any) -> Any:
        if for_conditions and self.kind in (bool, np.bool_):
            return for_conditions(self.kind(bool(self)))
        raise TypeError(f"a law's values are symbols, which {reason}")

    return refusing(method)


class Symbol:
    """A number that `expr` computes. `kind` is the type that it has when the law is called on floats."""

    __slots__ = ("expr", "kind")

    def __init__(self, expr: Expr, kind: type) -> None:
        self.expr, self.kind = expr, kind

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks this."""
        return self.kind

    __add__, __radd__ = _both("add", operator.add)
    __sub__, __rsub__ = _both("subtract", operator.sub)
    __mul__, __rmul__ = _both("multiply", operator.mul)
    __truediv__, __rtruediv__ = _both("divide", operator.truediv)
    __pow__, __rpow__ = _both("power", operator.pow)
    __and__, __rand__ = _both("bitwise_and", operator.and_)
    __or__, __ror__ = _both("bitwise_or", operator.or_)
    __xor__, __rxor__ = _both("bitwise_xor", operator.xor)
    __lt__, __gt__ = _both("less", operator.lt)
    __le__, __ge__ = _both("less_equal", operator.le)
    __eq__, __ne__ = _operator("equal", operator.eq), _operator("not_equal", operator.ne)
    __neg__, __pos__ = _operator("negative", operator.neg), _operator("positive", operator.pos)
    __abs__, __invert__ = _operator("absolute", abs), _operator("invert", operator.invert)

    __float__ = _refused("`math`, `float` and arrays of floats cannot take; use NumPy, as in np.tanh(v)", float)
    __int__ = _refused("`int` cannot take; use np.floor", int)
    __index__ = _refused("cannot be an index or a count; use np.where or np.interp", operator.index)
    __hash__ = _refused("cannot be looked up in a set, a dict or a cache; compare them with == or use np.where")
    __round__ = __trunc__ = __floor__ = __ceil__ = _refused("Python cannot round; use np.floor or np.ceil")
    __mod__ = __rmod__ = __floordiv__ = __rfloordiv__ = __divmod__ = __rdivmod__ = _refused(
        "%, // and divmod cannot take; use np.floor, as in a - b * np.floor(a / b)"
    )
    __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = _refused("have no bits to shift; multiply by a power of 2")

    @refusing
    def __bool__(self) -> bool:
        return bool(self.expr)

    def __format__(self, _: str = "") -> str:
        return "<symbol>"

    def __copy__(self, _: Any = None) -> "Symbol":
        return self

    __repr__, __deepcopy__ = __format__, __copy__

    def __getattr__(self, name: str) -> Any:
        if isinstance(function := vars(np).get(name), np.ufunc):  # NumPy looks for these on the entries of an array
            return functools.partial(function, self)
        if name.startswith("__") or not hasattr(self.kind, name):
            raise AttributeError(f"{self.kind.__name__!r} object has no attribute {name!r}")
        if not hasattr(Vector, name):
            _refused(f"have no {name}; use NumPy's functions")(self)
        return getattr(vector(self), name)

    @refusing
    def __array_ufunc__(self, function: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return _ufunc(function, method, *args, **options)

    @refusing
    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        name = function.__name__ if function.__module__ in ("numpy", "numpy.linalg") else None
        if name in _OWN:
            return _OWN[name](*args, **options)
        if name not in _COMPOSITE:
            raise _unsupported(f"np.{function.__name__}")
        args = tuple(vector(arg) if type(arg) is Symbol else arg for arg in args)
        result = np.empty(0).__array_function__(function, (np.ndarray,), args, options)
        return vector(result)[()] if type(result) is np.ndarray and result.dtype == object else result


class Vector(np.ndarray):
    """An array with symbols in it. A plain array of objects would branch on each entry that NumPy compares."""

    __array_ufunc__, __array_function__ = Symbol.__array_ufunc__, Symbol.__array_function__  # type: ignore[assignment]
    __array_priority__ = 1.0

    @refusing
    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, _entries(vector(value, _common(self)))[()])

    @refusing
    def astype(self, dtype: Any, *_: Any, **__: Any) -> "Vector":  # type: ignore[override]
        return vector(self, dtype)

    def mean(self, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        """The mean of conditions or of whole numbers is a float."""
        return np.ndarray.mean(vector(self, float), *args, **options)


def _unsupported(what: str) -> TypeError:
    return TypeError(f"{what} cannot be used in a law; docs/writing-a-block.md lists what can")


def _kind(value: Any) -> type:
    return float if type(value) is Expr else value.__class__


def _common(entries: np.ndarray) -> type:
    """The type of an array of these entries."""
    return np.result_type(*set(map(_kind, entries.flat)) or [float]).type


@functools.cache
def _result(function: Callable[..., Any], *kinds: type) -> type:
    """Python and NumPy themselves say what type an operation gives, and whether it is allowed."""
    with np.errstate(all="ignore"):
        result = function(*(kind(1) for kind in kinds))
    return result.dtype.type if isinstance(result, np.ndarray) else type(result)


def _apply(name: str, function: Callable[..., Any], *operands: Any) -> Symbol:
    """`function` of single numbers. `name` is that of the ufunc that does the same."""
    args, kinds = tuple(map(expression, operands)), tuple(map(_kind, operands))
    if name == "invert" and kinds[0] is bool:
        raise TypeError("~ makes -2 of True and -1 of False; use `not` or np.logical_not")
    kind = _result(function, *kinds)
    if kind in (bool, np.bool_):
        name = "maximum" if name == "add" else _LOGICAL.get(name, name)  # NumPy adds conditions as `or` does
    elif name in _LOGICAL:
        raise TypeError("&, |, ^ and ~ can join only conditions, such as (d > 0) & (v > 0)")
    elif kind is np.float16:
        raise TypeError(f"np.{name} of a condition has only three digits; give it 1.0 * condition")
    result = named(name, *args)
    may_raise = name == "power" or (name == "divide" and args[1].op != "constant")
    if (may_raise if kind is float else "raise" in np.geterr().values()) and in_try():
        raise TypeError("compiled arithmetic raises no errors for `try` to catch; test the values with `if`")
    if result is ZERO and name in ("multiply", "divide"):
        other = args[0] if args[0] is not ZERO else args[1] if name == "multiply" else 1 / args[1]
        if any(item.op in _MAY_NOT_BE_FINITE or item.value in (math.inf, -math.inf) for item in walk(other)):
            result = exceptional(other - other, other - other, ZERO)  # zero times infinity is NaN
    return Symbol(result, kind)


def _cast(value: Any, kind: type) -> Any:
    if type(value) not in (Symbol, Expr):
        return kind(value)
    if _kind(value) is kind:
        return value
    if not np.can_cast(_kind(value), kind):
        raise TypeError(f"a law's values cannot be converted to {kind.__name__}; keep them as floats")
    return Symbol(expression(value), kind)


def _entries(value: Any) -> np.ndarray:
    """A plain array of objects, on which NumPy does not call back."""
    if isinstance(value, list | tuple):
        return _array([_entries(item)[()] for item in value], dtype=object)
    if isinstance(value, np.ndarray) and value.dtype != object:
        return np.fromiter(value.flat, dtype=object).reshape(value.shape)
    return _array(value, dtype=object)


def vector(value: Any, dtype: Any = None) -> Vector:
    """As `np.array`: all entries get one type."""
    entries = _entries(value)
    kind = _common(entries) if dtype is None or np.dtype(dtype) == object else np.dtype(dtype).type
    return np.fromiter((_cast(item, kind) for item in entries.flat), dtype=object).reshape(entries.shape).view(Vector)


def _wrapped(result: Any) -> Any:
    return result.view(Vector) if isinstance(result, np.ndarray) else result


def _each(function: Callable[..., Any], *args: Any) -> Any:
    return _wrapped(np.frompyfunc(function, len(args), 1)(*map(_operand, args)))


def _operand(value: Any) -> np.ndarray:
    return _entries(vector(value) if isinstance(value, list | tuple) else value)


def _ufunc(function: np.ufunc, method: str, *args: Any, out: Any = None, where: Any = True, **options: Any) -> Any:
    name, dtype = function.__name__, options.pop("dtype", None)
    apply = functools.partial(_apply, name, function)
    if out and options.get("casting") == "unsafe" and _common(_entries(out[0])) is np.float64:
        options.pop("casting")  # np.mean divides in place with these options, which change nothing for floats
        options.pop("subok", None)
    if dtype is not None and np.dtype(dtype) not in (float, object) and not name.startswith("logical"):
        raise _unsupported(f"np.{name} with dtype={np.dtype(dtype)}")
    if dtype is not None and np.dtype(dtype) == float:
        args = tuple(vector(arg, float) for arg in args)
    if out and not isinstance(out[0], Vector):
        raise TypeError("an array of floats cannot take a law's symbols; write y = y + x, not y += x or out=y")
    if method in ("reduce", "accumulate") and where is True:
        entries = vector(args[0])
        if name.startswith("logical") and _common(entries) is not np.bool_:
            entries = vector(entries != 0)
        elif name in ("add", "multiply") and _common(entries) is np.bool_:
            entries = vector(entries, int)
        pairwise = np.frompyfunc(apply, 2, 1, identity=function.identity)
        result = _wrapped(getattr(pairwise, method)(_entries(entries), **options))
    elif method != "__call__" or options or (where is not True and not out):
        given = [f"{key}=" for key in (*options, *["where"] * (where is not True))]
        raise _unsupported(f"np.{name}.{method}".removesuffix(".__call__") + "".join(f" with {key}" for key in given))
    elif function is np.matmul:
        result = _wrapped(np.matmul(*map(_operand, args)))
    else:
        result = _each(apply, *args)
    if not out:
        return result
    out[0][...] = result if where is True else _where(where, result, out[0])
    return out[0]


def _where(*args: Any) -> Any:
    def choose(*three: Any) -> Symbol:
        return Symbol(node("where", *three), _result(np.where, *map(_kind, three)))

    if len(args) != 3:
        raise _unsupported("np.where without its two choices")
    return _each(choose, *args)


def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    if period is not None:
        raise _unsupported("np.interp with period=")
    return _each(lambda each: Symbol(interpolate(expression(each), xp, fp, left, right), np.float64), x)


def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    """NumPy's own code would subtract conditions, since it cannot see their type in an array of objects."""
    if n < 0:
        raise ValueError(f"np.diff needs an order of 0 or more, not {n}")
    if n == 0:
        return a
    edge = list(np.shape(_entries(a)))
    edge[axis] = 1
    parts = [_entries(part) for part in (prepend, a, append) if part is not None]
    result: Any = vector(np.concatenate([part if part.ndim else np.broadcast_to(part, edge) for part in parts], axis))
    change = np.not_equal if _common(result) is np.bool_ else np.subtract
    result = result.swapaxes(axis, 0)
    for _ in range(n):
        result = change(result[1:], result[:-1])
    return result.swapaxes(axis, 0)


def _filled(value: int, a: Any, dtype: Any = None) -> Vector:
    entries = _entries(a)
    return vector(np.full(entries.shape, value), dtype or _common(entries))


_OWN: dict[str | None, Callable[..., Any]] = {
    "where": _where,
    "interp": _interp,
    "diff": _diff,
    "empty_like": functools.partial(_filled, 0),
    "zeros_like": functools.partial(_filled, 0),
    "ones_like": functools.partial(_filled, 1),
}


def stand_in(value: Any) -> Symbol | Vector:
    """For a variable or a parameter, or an array of them."""
    return Symbol(value, float) if isinstance(value, Expr) else vector(value, float)


def _symbolic(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(_symbolic, value.flat))
    return any(map(_symbolic, value)) if isinstance(value, list | tuple) else type(value) is Symbol


def _constructor(plain: Callable[..., Any]) -> Callable[..., Any]:
    @refusing
    def build(value: Any, dtype: Any = None, **options: Any) -> Vector:
        result = vector(value, dtype)
        if plain is not _array and isinstance(value, Vector) and _common(value) is _common(result):
            return value
        return result.reshape((1,) * (options.get("ndmin", 0) - result.ndim) + result.shape)

    @functools.wraps(plain)
    def construct(*args: Any, **options: Any) -> Any:
        return (build if refusals.get() is not None and _symbolic(args[:1]) else plain)(*args, **options)

    return construct


_CONSTRUCTORS = {name: _constructor(getattr(np, name)) for name in ("array", "asarray")}
_lock = threading.RLock()


@contextlib.contextmanager
def building_vectors() -> Iterator[None]:
    """Makes `np.array([d, v])` a `Vector`. NumPy has no hook for that, so two of its names are wrapped meanwhile.

    Calls without symbols, and those of other threads, go straight through.
    """
    with _lock:
        before = {name: getattr(np, name) for name in _CONSTRUCTORS}
        vars(np).update(_CONSTRUCTORS)
        try:
            yield
        finally:
            vars(np).update(before)
