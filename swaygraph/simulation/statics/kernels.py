"""Compiled laws, called on arrays."""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.circuit import Application
from swaygraph.graphs.rows import joined
from swaygraph.laws.kernel import partials
from swaygraph.native.memory import WIDTH, location, padded

_KERNEL = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 4)


class KernelBank:
    """Applications that run side by side. `arguments` are the signals that they read, and `results` those they give.

    With `sloped`, `owners` has the position of each argument's result, and `slopes` can be called.
    """

    def __init__(self, applications: Sequence[Application], sloped: bool = False) -> None:
        self.arguments = joined([ids for each in applications for ids in each.variables])
        self.results = joined([each.results for each in applications])
        self._calls: dict[bool, list[tuple[Any, np.ndarray, np.ndarray]]] = {False: [], True: []}
        read, written, slopes, owners, first, last, count = [], [], [], [], 0, WIDTH, 0
        for each in applications:
            size, pitch, names = len(each.results), padded(len(each.results)), map(str, range(len(each.variables)))
            starts = [first + j * pitch for j in range(len(each.variables))]
            numbers = np.zeros((1 + len(each.constants), pitch))
            numbers[:-1, :size] = np.reshape(each.constants, (-1, size))
            numbers = np.append(numbers[:-1].reshape(-1, pitch // WIDTH, WIDTH).swapaxes(0, 1), 0.0)
            self._calls[False].append((each.kernel, np.array([size, 0, last, *starts], dtype=np.int64), numbers))
            read += [start + np.arange(size) for start in starts]
            written.append(last + np.arange(size))
            if sloped:
                code, places = partials(each.kernel, keys := tuple(names))
                if places:
                    self._calls[True].append((code, self._calls[False][-1][1], numbers))
                # A slope that is always zero is read from the start of the output, which nothing writes.
                slopes += [(key in places) * (written[-1] + pitch * places.get(key, 0)) for key in keys]
                owners += [count + np.arange(size)] * len(keys)
            first, last, count = first + pitch * len(starts), last + pitch * len(starts), count + size
        self._read, self._written, self._slopes, self.owners = map(joined, (read, written, slopes, owners))
        self._work, self._out = np.zeros(first + 1), np.zeros(last)

    @functools.cached_property
    def _bound(self) -> dict[bool, list[Any]]:
        return {
            sloped: [
                functools.partial(_KERNEL(code.address), *map(location, (self._work, table, numbers, self._out)))
                for code, table, numbers in calls
            ]
            for sloped, calls in self._calls.items()
        }

    def values(self, arguments: np.ndarray) -> np.ndarray:
        self._work[self._read] = arguments
        for call in self._bound[False]:
            call()
        return self._out[self._written]

    def slopes(self) -> np.ndarray:
        """Of each argument's result along it, at the arguments that `values` was last given."""
        for call in self._bound[True]:
            call()
        return self._out[self._slopes]
