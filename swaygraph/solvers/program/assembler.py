"""Writes sparse rows and kernel calls as a program."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.graphs.rows import Rows
from swaygraph.native.memory import WIDTH, aligned, padded
from swaygraph.solvers.program.interpreter import CALL, DIRECT, END, RESULTS, ROW, TALLEST, Program

MARGIN = TALLEST * WIDTH
"""How far a diagonal may reach past the values that it uses. Its coefficients there are zero."""


class Assembler:
    """Places are counted in values; with `lanes` = `WIDTH` each value is a vector, and `cases` fill several batches."""

    def __init__(self, lanes: int, cases: int) -> None:
        self.lanes, self.cases, self.unit = lanes, cases, WIDTH // lanes
        self._code: list[Any] = []
        self._numbers: list[np.ndarray] = []
        self._size, self._results = 0, False
        self._held: list[Any] = []

    def copy(self) -> "Assembler":
        other = copy.copy(self)
        other._code, other._numbers, other._held = list(self._code), list(self._numbers), list(self._held)
        return other

    def _keep(self, numbers: np.ndarray) -> int:
        """Store an array (values, cases) and return where it starts."""
        self._numbers.append(numbers)
        self._size += len(numbers) * self.lanes
        return self._size - len(numbers) * self.lanes

    def call(self, address: int, table: Sequence[int], held: Any = None, direct: bool = False) -> None:
        """A function that is `direct` gets the caller's array, and any other the work array again."""
        self._code.append([DIRECT if direct else CALL, address, len(table), *table])
        self._held.append(held)

    def kernel(
        self, address: int, count: int, constants: list[np.ndarray], places: Sequence[int], direct: bool
    ) -> None:
        """Call a kernel on `count` instances. `places` are those of its results, `direct` or not, and its variables."""
        table = np.zeros((len(constants), padded(count * self.lanes) // self.lanes, self.cases))
        for row, constant in zip(table, constants):
            row[:count], row[count:] = constant, constant[-1]
        table = table.reshape(len(constants), table.shape[1] // self.unit, self.unit, self.cases).swapaxes(0, 1)
        alike = (table == table[:1]).all()
        first = self._keep((table[:1] if alike else table).reshape(-1, self.cases))
        first = ~first if alike else first
        self.call(address, [count * self.lanes, first, *(place * self.lanes for place in places)], direct=direct)

    def results(self, wanted: bool = True) -> None:
        if wanted != self._results:
            self._code.append([RESULTS, wanted])
        self._results = wanted

    def product(self, rows: Rows, target: int, whole: bool = False) -> None:
        """Write `rows` from `target` on, and zeros up to a whole vector. `whole` asks for the tallest blocks."""
        vectors = -(-rows.size // self.unit)
        if vectors:
            options = {min(vectors, TALLEST), *(() if whole else [1])}
            self._emit(min((_Blocks(rows, self.unit, height) for height in options), key=_Blocks.cost), rows, target)

    def _emit(self, blocks: "_Blocks", rows: Rows, target: int) -> None:
        span, seen = blocks.height * self.unit, dict[Any, int]()
        numbers = np.zeros((len(blocks.offsets), span, self.cases))
        numbers[blocks.term, blocks.position] = rows.values
        offsets, bounds = (blocks.offsets * self.lanes).tolist(), blocks.bounds.tolist()
        for i, first in enumerate(range(0, rows.size, span)):
            begin, middle, end = bounds[2 * i : 2 * i + 3]
            op = height = min(blocks.height, -((first - rows.size) // self.unit))
            own, places = numbers[begin:end, : height * self.unit], offsets[begin:end]
            if height == self.lanes == 1 and end - middle >= 4:
                spare = (middle - end) % 4
                op, own, places = ROW, np.concatenate([own, np.zeros((spare, WIDTH, 1))]), places + places[-1:] * spare
            if (
                key := own.tobytes() if self.cases == 1 else i
            ) not in seen:  # repeated storeys share their coefficients, which saves cache
                seen[key] = self._keep(own.reshape(-1, self.cases))
            diagonals = middle - begin
            self._code.append(
                [op, (target + first) * self.lanes, diagonals, len(places) - diagonals, seen[key], *places]
            )

    def programs(self) -> list[Program]:
        """The program for each batch of cases."""
        code = np.array([word for line in (*self._code, [END]) for word in line], dtype=np.int64)
        flat = np.concatenate([np.zeros((0, self.cases)), *self._numbers])
        numbers = aligned(max(self.cases // self.lanes, 1), len(flat), self.lanes, fill=None)
        numbers[:] = flat.reshape(len(flat), len(numbers), min(self.lanes, self.cases)).swapaxes(0, 1)
        programs = [Program(code=code, numbers=batch) for batch in numbers]
        for program in programs:
            vars(program)["callees"] = self._held
        return programs


class _Blocks:
    """Entries sorted into the terms of blocks: each joins its diagonal or its column, whichever is fuller."""

    def __init__(self, rows: Rows, unit: int, height: int) -> None:
        block, self.position = np.divmod(rows.rows, unit * height)
        self.height, self.count = height, -(-rows.size // (unit * height))
        diagonal = (2 * block) << 32 | (rows.columns - self.position + MARGIN)
        column = (2 * block + 1) << 32 | (rows.columns + MARGIN)
        chosen = np.where(_repeats(column) >= _repeats(diagonal), column, diagonal)
        keys = np.sort(chosen)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        self.term = np.searchsorted(keys, chosen)
        self.offsets = (keys & 0xFFFFFFFF) - MARGIN
        self.bounds = np.searchsorted(keys >> 32, np.arange(2 * self.count + 1))

    def cost(self) -> float:
        return len(self.offsets) * (self.height + 0.75) + 4 * self.count


def _repeats(keys: np.ndarray) -> np.ndarray:
    """How often each key occurs."""
    ordered = np.sort(keys)
    return np.searchsorted(ordered, keys, "right") - np.searchsorted(ordered, keys)
