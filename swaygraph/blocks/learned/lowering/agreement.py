"""Compares a graph, which is traced in float64, with its module at the precision at which the user runs it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from swaygraph.blocks.learned.graph import Graph
from swaygraph.errors import Error
from swaygraph.laws.expression import SMOOTH

_SIZES = np.repeat([1.0, 10, 0.1, 1e-2, 1e-3, 1e-5, 1e-7, 1e-9], 8)
_TOLERANCE = 2e-4  # leaves room for the rounding in what the module computes from its weights alone
_TRIALS, _MARGIN = 32, 10


class _SinglePrecision:
    """Stands for NumPy, and gives each result the range of float32 and a random error of a few of its last digits."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random

    def __call__(self, values: Any, exact: Any = False) -> Any:
        factors = self._random.uniform(1 - 5e-7, 1 + 5e-7, np.shape(values))
        single = np.float32(np.where(exact, values, values * factors))
        return np.where(abs(single) < np.finfo(np.float32).tiny, 0, single).astype(float)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = getattr(np, name)
        if name not in SMOOTH:  # these round nothing
            return function
        if name in ("add", "subtract", "multiply", "negative"):  # counts and indices stay exact
            return lambda *args: self(function(*args), (args[0] % 1 == 0) & (args[-1] % 1 == 0))
        return lambda *args: self(function(*args))


def check_agreement(graph: Graph, module: Callable[[np.ndarray], Any]) -> None:
    """Refuse a graph that differs from `module`, a function of rows of inputs, by more than rounding explains."""
    random = np.random.default_rng(0)
    points = (_SIZES[:, None] * random.normal(size=(len(_SIZES), graph.inputs))).astype(np.float32).astype(float)
    theirs, rounding = np.asarray(module(points), dtype=float), _SinglePrecision(random)
    with np.errstate(all="ignore"):
        ours = graph(points)
        apart = np.isfinite(theirs) & ~np.isclose(ours, theirs, rtol=_TOLERANCE, atol=1e-30)
        if not (rows := apart.any(axis=1)).any():
            return
        points, ours, theirs, apart = points[rows], ours[rows], theirs[rows], apart[rows]
        trials = graph(rounding(np.tile(points, (_TRIALS, 1, 1))), list(map(rounding, graph.constants)), rounding)
        spread = abs(trials - ours).max(axis=0)
        apart &= np.isnan(ours) | (abs(ours - theirs) > _MARGIN * spread)
    if apart.any():
        row, column = np.argwhere(apart)[0]
        raise Error(
            f"the module gives {theirs[row, column]:.6g} at {np.array2string(points[row], precision=3, threshold=8)}, "
            f"but {ours[row, column]:.6g} as a block, which computes in float64. Random draws from a key, finfo(dtype) "
            "and narrow types change with the precision, and a comparison may not be relied on to drop a NaN. Keep "
            "such draws and numbers as fields of the module, and test for NaN with isnan."
        )
