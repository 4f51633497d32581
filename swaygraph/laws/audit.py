"""A user's law: traced on symbols and, the first time that it gives an expression, held against plain Python.

Symbols answer or refuse nearly every question. These checks are for what they cannot see: `type`, `is`, clocks, random
numbers, and whatever a law keeps from one call to the next.
"""

import contextlib
import functools
import gc
import math
import numbers
import pickle
import random
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from types import FrameType
from typing import Any

import numpy as np

from swaygraph.errors import Error
from swaygraph.laws.expression import SMOOTH, Expr, operate, walk
from swaygraph.laws.symbols import Symbol, building_vectors, stand_in
from swaygraph.laws.tracing import is_users, place, results, trace

Law = Callable[[Callable[[Any], Any]], Any]
"""Calls a law on what its argument makes of each variable and parameter, or array of them."""

_CANDIDATES, _POINTS, _TRIALS = 512, 48, 32
_CLOCKS = {"time", "time_ns", "perf_counter", "perf_counter_ns", "monotonic", "monotonic_ns", "now", "today"}
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_PURE = "A law may depend only on its arguments and parameters; use a state for memory, and a source for time or noise."
_passed: set[Hashable] = set()


def audited(law: Law, parameters: Callable[[], Mapping[str, float]], name: str, owner: Any) -> tuple[Expr, ...]:
    """As `trace`. `owner` tells this law from others that trace to the same expressions."""

    def traced() -> tuple[Expr, ...]:
        with building_vectors():
            return trace(lambda: law(stand_in), name)

    laws = traced()
    if (key := (owner, *map(id, laws))) not in _passed:
        with building_vectors(), _watching(name):  # the first also keeps other threads' audits out
            again = traced()
        if [*map(id, again)] != [*map(id, laws)]:
            raise Error(f"{name} cannot be compiled: it computes something else each time that it is called. {_PURE}")
        with np.errstate(all="ignore"):
            _compare(law, laws, parameters(), name)
        _passed.add(key)
    return laws


@contextlib.contextmanager
def _watching(name: str) -> Iterator[None]:
    """Refuses a law that reads a clock or draws a random number. One that only compares it may trace alike twice."""
    found: list[str] = []
    generators: dict[int, tuple[Any, bytes, str]] = {}

    def watch(frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call" and (called.__name__ == "urandom" or (called.__name__ in _CLOCKS and _owns(frame))):
            found.append(place(frame))
        elif event == "call" and is_users(frame.f_code.co_filename):
            for each in _generators(frame):
                generators.setdefault(id(each), (each, pickle.dumps(each), place(frame)))

    with contextlib.ExitStack() as undo:
        if gc.isenabled():  # a collection runs other people's code, which may read a clock
            gc.disable()
            undo.callback(gc.enable)
        if sys.getprofile() is None:  # a profiler could not be put back
            undo.callback(sys.setprofile, None)
            sys.setprofile(watch)
        yield
    if found := found + [where for each, state, where in generators.values() if pickle.dumps(each) != state]:
        raise Error(f"{name} cannot be compiled: it reads a clock or draws random numbers. {_PURE}{found[0]}")


def _owns(frame: FrameType) -> bool:
    """Whether the user wrote this code. `logging`, say, reads the clock for its own ends."""
    return frame.f_globals.get("__name__", "").partition(".")[0] not in sys.stdlib_module_names


def _generators(frame: FrameType) -> list[Any]:
    """The random generators that a function can reach by name, or as the attribute of something that it names."""
    names = frame.f_code.co_names
    near = [*frame.f_locals.values(), *map(frame.f_globals.get, names)]
    near += [np.random.random, random.random] if "random" in names else []
    spaces = [vars(each) for item in near for each in (item, type(item)) if hasattr(each, "__dict__")]
    near += [space.get(name) for space in spaces for name in names]
    owners = (getattr(item, "__self__", item) for item in near)
    return [each for each in owners if isinstance(each, _GENERATORS) and not isinstance(each, random.SystemRandom)]


def _compare(law: Law, laws: tuple[Expr, ...], parameters: Mapping[str, float], name: str) -> None:
    """Refuses a law that gives other values on floats than its expressions do."""
    nodes, rng = list(walk(*laws)), np.random.default_rng(0)
    marked = [parameters.get(item.value, item.value) for item in nodes if not (item.args or item.variables)]
    marked = [value for value in marked if abs(value) < 1e100]
    scale = 10 ** rng.uniform(-6, 4, _CANDIDATES)

    @functools.cache
    def column(leaf: str) -> np.ndarray:
        """A variable's values: of all sizes, and often a number of the law's own, where its branches may meet."""
        if leaf in parameters:
            return np.full(_CANDIDATES, parameters[leaf])
        exact = rng.choice([0.0] * (1 + len(marked) // 2) + [1.0, *marked], _CANDIDATES)
        spread = np.where(rng.random(_CANDIDATES) < 0.3, 3, scale) * rng.exponential(size=_CANDIDATES)
        return np.where(rng.random(_CANDIDATES) < 0.25, exact, spread) * rng.choice([-1, 1], _CANDIDATES)

    values = _values(nodes, column, _CANDIDATES)
    sides = [values[id(item.args[0])] != 0 for item in nodes if item.op == "where"]
    covering = sorted({int(pick(side)) for side in sides for pick in (np.argmax, np.argmin)})[-_POINTS:]
    for i in sorted({*range(_POINTS), *covering}):

        def plain(value: Any, i: int = i) -> Any:
            if isinstance(value, Expr):
                return float(column(value.value)[i])
            return np.array([plain(entry) for entry in value.flat]).reshape(value.shape)

        try:
            given = results(law(plain))
        except Exception:  # the law is not meant for this point; it may divide by zero there
            continue
        if len(given) != len(laws) or any(type(value) is Symbol for value in given):
            raise Error(f"{name} cannot be compiled: it keeps values from one call to the next. {_PURE}")
        for root, value in zip(laws, given):
            if _differs(value, ours := values[id(root)][i], root, lambda leaf, i=i: column(leaf)[i]):
                at = ", ".join(f"{leaf}={column(leaf)[i]:g}" for leaf in sorted(root.variables)[:6])
                raise Error(
                    f"{name} cannot be compiled: {f'at {at} ' if at else ''}it gives {value:g} on floats, but {ours:g} "
                    "on the symbols that it is compiled from. Do not test its values with `type` or `is`, and give "
                    f"NumPy arrays, not lists. {_PURE}"
                )


def _differs(value: Any, ours: float, root: Expr, leaf: Callable[..., float]) -> bool:
    """By more than rounding explains, even in single precision. A run that meets infinity or NaN says so itself."""
    if not isinstance(value, numbers.Real | np.bool_) or math.isinf(value) or not math.isfinite(ours):
        return False
    gap = math.inf if math.isnan(value) else abs(float(value) - ours)
    if gap <= 1e-5 * abs(ours) + 1e-30:
        return False
    shaken = _values(list(walk(root)), leaf, _TRIALS, np.random.default_rng(0))[id(root)]
    return gap > 30 * np.abs(shaken - ours).max()


def _values(nodes: list[Expr], leaf: Callable[..., Any], size: int, rng: Any = None) -> dict[int, np.ndarray]:
    """Each node's values, by id. With `rng`, rounding errors are made large, to show how far they can move a result."""
    values: dict[int, np.ndarray] = {}
    for item in nodes:
        args = [values[id(arg)] for arg in item.args]
        for j, arg in enumerate(item.args if rng else ()):
            if arg.op in SMOOTH or (item.op in SMOOTH and arg.op != "constant"):
                args[j] = args[j] * rng.normal(1, 1e-6, size)
        if args:
            values[id(item)] = operate(item.op, args, np)
        else:
            values[id(item)] = np.broadcast_to(item.value if item.op == "constant" else leaf(item.value), size)
    return values
