"""An element's laws, laid out for `integrate` with many sets of parameters."""

import functools
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.identification.freerun import integrator as rows
from swaygraph.identification.freerun.integrator import ABREAST, Bench, integrate
from swaygraph.identification.freerun.motion import Motion, spans_of
from swaygraph.laws.expression import Expr, evaluate, variable
from swaygraph.laws.kernel import kernel
from swaygraph.native.memory import WIDTH, aligned, padded


class Laws(NamedTuple):
    """An element that is an explicit differential equation. `settle` is empty or has a law for each state."""

    inputs: tuple[str, ...]
    states: tuple[str, ...]
    force: Expr
    rates: tuple[Expr, ...]
    settle: tuple[Expr, ...]
    start: tuple[Expr, ...]


class Accuracy(NamedTuple):
    tolerance: float
    allowance: float = 200.0
    """The most steps for each sample, on average."""


class Kernels:
    """One element's kernels. Its batches hold work space, so it serves one thread and one set of values at a time."""

    def __init__(self, laws: Laws) -> None:
        every = (laws.force, *laws.rates, *laws.settle)
        self.laws, self.codes = laws, [kernel(law if law.variables else law + variable("_nought")) for law in every]
        accelerates = any("a" in law.variables for law in every)
        self.columns = ("d", "v", *["a"] * accelerates, *laws.inputs)
        self.constants = (*(law for _, _, hoisted in self.codes for law in hoisted), *laws.start)
        self._batches: dict[bytes, Batch] = {}

    def load(self, values: Mapping[str, Any], count: int, apart: Any = False) -> "Batch":
        """`values` has each parameter as a number, or one for each of `count` lanes.

        Lanes whose rates and start are those of the first share its states. Lanes that are `apart` never do.
        """
        table = np.zeros((len(self.constants), count))
        for row, law in zip(table, self.constants):
            row[:] = evaluate(law, values)
        dynamic = table[len(self.codes[0][2]) :]
        own = (dynamic != dynamic[:, :1]).any(axis=0) | apart
        own[0] = True
        if (key := own.tobytes()) not in self._batches:
            self._batches[key] = Batch(self, own)
        batch = self._batches[key]
        batch.numbers[:], batch.starts = table.take(batch.sources), table[len(table) - len(self.laws.start) :]
        return batch


def kernels_of(laws: Laws) -> Kernels:
    """This thread's own."""
    return _kernels_of(laws, threading.get_ident())


@functools.lru_cache(maxsize=32)
def _kernels_of(laws: Laws, thread: int) -> Kernels:
    return Kernels(laws)


class Batch:
    """The work space for sets of parameters, one to a lane, given which lanes have their `own` states."""

    starts: np.ndarray

    def __init__(self, kernels: Kernels, own: np.ndarray) -> None:
        laws, self.columns, self.count = kernels.laws, kernels.columns, len(own)
        width, states, first = padded(len(own)), len(laws.states), rows.MOTION + len(self.columns)
        self.moving, self.owners = _filled(np.flatnonzero(own)), _filled(np.where(own, np.cumsum(own) - 1, 0))
        self.work = aligned(ABREAST, first + rows.GROUPS * states, width)
        self.stage = self.work[:, first + rows.STAGE * states :][:, :states, : len(self.moving)]
        places = {name: rows.MOTION + i for i, name in enumerate(self.columns)}
        places["_nought"] = rows.NOUGHT
        calls, tables, sources, row = [], list[int](), list[np.ndarray](), 0
        for i, (code, reads, hoisted) in enumerate(kernels.codes):
            used, group = (self.moving, rows.STAGE) if i else (_filled(np.arange(len(own))), rows.GATHERED)
            places |= {name: first + group * states + j for j, name in enumerate(laws.states)}
            result = (i - 1) % states if i else 0
            calls += [code.address, len(tables)]
            tables += [len(used), sum(map(len, sources)), result * width, *(places[name] * width for name in reads)]
            offsets = len(own) * np.arange(row, row := row + len(hoisted))
            sources.append((used.reshape(-1, 1, WIDTH) + offsets[:, None]).ravel())
        self.sources = np.concatenate(sources)
        """For each number that the kernels read, its place in the table of constants."""
        self.numbers = aligned(len(self.sources))
        shared = {
            "width": width,
            "moving": len(self.moving),
            "vectors": states * len(self.moving) // WIDTH,
            "places": (width * np.arange(states)[:, None] + np.arange(0, len(self.moving), WIDTH)).ravel(),
            "owners": self.owners,
            "states": states,
            "columns": len(self.columns),
            "kernels": np.array(calls, dtype=np.int64),
            "tables": np.array(tables, dtype=np.int64),
            "numbers": self.numbers,
            "settles": bool(laws.settle),
            "lanes": self.count,
        }
        self.benches: list[Any] = [Bench(work=work, **shared) for work in self.work]

    def forces(self, motions: Sequence[Motion], accuracy: Accuracy, shifts: Any = None, every: int = 1) -> np.ndarray:
        """(lanes, samples of each motion in turn); NaN where a lane diverges or is too stiff.

        `shifts` (motions, states, lanes) are added to the initial states.
        """
        spans = spans_of(motions, every)
        forces = np.empty((self.count, spans[-1].stop))
        for first in range(0, len(motions), ABREAST):
            turn = slice(first, first + ABREAST)
            used = len(spans[turn])
            self.stage[:used] = (self.starts if shifts is None else self.starts + shifts[turn]).take(self.moving, -1)
            for bench, motion, span in zip(self.benches, motions[turn], spans[turn]):
                bench.track, bench.out = motion.track(self.columns), forces[0, span]
            if integrate(*self.benches, used, *accuracy, every, forces.shape[1]):
                for work, span in zip(self.work, spans[turn]):
                    forces[work[rows.ALIVE, self.owners[: self.count]] == 0, span] = np.nan
        for bench in self.benches[: len(motions)]:
            bench.track = bench.out = None  # a batch outlives the data
        return forces


def _filled(lanes: np.ndarray) -> np.ndarray:
    """With the first lane repeated to make whole vectors."""
    return np.concatenate([lanes, np.zeros(padded(len(lanes)) - len(lanes), dtype=np.int64)])
