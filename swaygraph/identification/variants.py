"""One model with many choices of some of its blocks, under one loading."""

import contextlib
from collections.abc import Mapping, Sequence

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.simulation.batch import solve_cases
from swaygraph.simulation.cases import FAILED, Drive, Outcome, Wanted
from swaygraph.solvers.driver.travel import EARLY, REACH
from swaygraph.solvers.interrupts import Stopped
from swaygraph.solvers.methods import Solver
from swaygraph.studies.executors import parallel_map, stop_event

_CHUNK = 40  # variants for one thread


class Variants:
    """Variant i has `blocks[name][i]` under each name. Those that differ only in their parameters are one sweep."""

    def __init__(
        self, model: Model, blocks: Mapping[str, Sequence[Block]], drive: Drive, solver: Solver | None
    ) -> None:
        self.model, self.blocks, self.drive, self.solver = model, blocks, drive, solver
        self._groups: list[list[int]] = []
        known: dict[tuple[object, ...], list[int]] = {}
        for i in range(len(self)):
            kind = tuple((type(each[i]), *each[i].parameters()) for each in blocks.values())
            if kind in known and all(_alike(each[known[kind][0]], each[i]) for each in blocks.values()):
                known[kind].append(i)
            else:
                self._groups.append([i])
                known[kind] = self._groups[-1]

    def __len__(self) -> int:
        return len(next(iter(self.blocks.values())))

    def first(self, number: int) -> "Variants":
        return Variants(
            self.model, {name: each[:number] for name, each in self.blocks.items()}, self.drive, self.solver
        )

    def solve(self, ports: Sequence[str], times: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The statuses, the peaks as (ports, variants), and the histories at so many `times`, or NaN where lost."""
        wanted = Wanted(peaks=ports, histories=ports if times else ())
        status, peaks = np.full(len(self), FAILED), np.full((len(ports), len(self)), np.nan)
        histories = np.full((len(ports), len(self), times), np.nan)
        chunks = [group[first : first + _CHUNK] for group in self._groups for first in range(0, len(group), _CHUNK)]
        for outcomes in parallel_map(lambda chunk: self._outcomes(chunk, wanted), chunks):
            for cases, outcome in outcomes:
                status[cases], peaks[:, cases] = outcome.status, outcome.peaks.T
                for case, history in zip(cases, outcome.histories if times else ()):
                    histories[:, case, : len(history)] = history.T
        return status, peaks, histories

    def _outcomes(self, cases: list[int], wanted: Wanted) -> list[tuple[list[int], Outcome]]:
        """A sweep refuses parameters whose extremes do not go together, so its cases are then run one by one."""
        model, columns = self.model, dict[str, list[float]]()
        try:
            for name, each in self.blocks.items():
                model, rows = model.replace(name, each[cases[0]]), [each[i].parameters() for i in cases]
                columns |= {f"{name}.{key}": [row[key] for row in rows] for key in rows[0]}
            columns = {name: column for name, column in columns.items() if min(column) < max(column)}
            given = model, [self.drive], [0] * len(cases), np.ones(len(cases)), columns, wanted, self.solver
            outcome = solve_cases(*given, stop_event(), collapses=len(cases) > 1)
            # Whether a learned block can soften takes longer to find than a run, so only a growing run is asked.
            if len(cases) == 1 and outcome.travel[0, REACH] > outcome.travel[0, EARLY]:
                outcome = solve_cases(*given, stop_event())
            return [(cases, outcome)]
        except Stopped:
            raise
        except Error:
            return [each for case in cases for each in self._outcomes([case], wanted)] if len(cases) > 1 else []


def _alike(one: Block, other: Block) -> bool:
    with contextlib.suppress(Error):
        return one.replace(other.parameters()) == other
    return False
