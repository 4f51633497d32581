"""Kernels: one nonlinear expression, applied to many instances at once."""

import functools
from pathlib import Path
from typing import Any

from swaygraph.laws.calculus import finite, gradient
from swaygraph.laws.expression import ZERO, Expr, fold, listing, node, parameter, rebuilt, variable, walk
from swaygraph.native import cache


class Kernel:
    """An expression of the variables "0", "1", ... and the parameters "c0", "c1", ...

    Its machine code is `int kernel(double *work, int64 *table, double *numbers, double *out)`. The table holds the
    number of instances, where their parameters start in `numbers` (a vector of each in turn; complemented if the
    first vectors serve all), where the results start in `out`, and where each variable starts in `work`. The cache key
    is the expression itself, so an edited law or helper is never stale.
    """

    def __init__(self, law: Expr) -> None:
        self.law = law

    @functools.cached_property
    def address(self) -> int:
        return cache.address("law", listing(self.law) + _generator(), self._build)

    def _build(self, symbol: str) -> Any:
        from swaygraph.laws import elementary, emit

        return emit.module(elementary.expand(self.law), symbol)


@functools.cache
def _generator() -> str:
    return "".join(path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.py")))


shared = functools.cache(Kernel)
"""The one kernel for an expression."""


@functools.cache
def partials(code: Kernel, names: tuple[str, ...]) -> tuple[Kernel, dict[str, int]]:
    """The kernel for a law's slopes along those of `names` that it depends on, and which of its results each is.

    It takes the law's own table. The results come out one after the other, each in whole vectors.
    """
    slopes = {name: slope for name, slope in zip(names, gradient(code.law, names)) if slope is not ZERO}
    places = {slope: i for i, slope in enumerate(dict.fromkeys(slopes.values()))}
    return shared(node("partials", code.law, *map(finite, places))), {name: places[slopes[name]] for name in slopes}


@functools.cache
def kernel(law: Expr) -> tuple[Kernel, tuple[str, ...], tuple[Expr, ...]]:
    """The kernel for `law`, the variables that it reads, and its parameters, which are computed before the run."""
    names = tuple(item.value for item in walk(law) if item.op == "variable")
    hoisted: dict[Expr, Expr] = {}

    def operand(arg: Expr, renamed: Expr) -> Expr:
        if arg.variables or arg.op == "constant":
            return renamed
        return hoisted.setdefault(arg, parameter(f"c{len(hoisted)}"))

    def visit(item: Expr, *args: Expr) -> Expr:
        if item.op == "variable":
            return variable(str(names.index(item.value)))
        return rebuilt(item, *map(operand, item.args, args)) if item.variables else item

    return shared(fold(law, visit)), names, tuple(hoisted)
