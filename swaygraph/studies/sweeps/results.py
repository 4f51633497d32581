"""The arrays that a sweep fills, and the dataset that they become."""

import contextlib
import contextvars
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from swaygraph.errors import Error, caution
from swaygraph.simulation.cases import CHAOTIC, DIVERGENT, FAILED, STATUSES, Wanted
from swaygraph.studies.sweeps.grid import RECORD, CaseGrid
from swaygraph.studies.sweeps.suite import Suite

if TYPE_CHECKING:
    import xarray as xr

MAX_NUMBERS = 1_000_000_000
SUFFIXES = {"peaks": "", "rms": "_rms", "finals": "_residual", "histories": "_history"}
Block = dict[str, np.ndarray]
"""`status`, `ended`, `extrapolated` and each key of `SUFFIXES`, with a row for each of some cases."""

_TROUBLES = {
    DIVERGENT: "diverged, so their peaks are infinite ('ended' says when)",
    FAILED: "failed, so their results are NaN, which means and medians skip (simulate on one says why)",
    CHAOTIC: "are chaotic, so use their results only as statistics",
}
_quiet = contextvars.ContextVar("quiet", default=False)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Sweeps in here give no cautions. It is for a search, whose trials are not its result."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


class Results:
    def __init__(self, suite: Suite, grid: CaseGrid, wanted: Wanted) -> None:
        self.suite, self.grid, self.wanted = suite, grid, wanted
        self.times = suite.output_times() if wanted.histories else [np.zeros(0)]
        steps = max(map(len, self.times))
        variables = [port + suffix for kind, suffix in SUFFIXES.items() for port in getattr(wanted, kind)]
        for name, uses in Counter([*variables, *(name for name, _ in grid.swept)]).items():
            if uses > 1:
                raise Error(f"{name!r} would name two things in the result. Rename the block's port or parameter.")
        self.numbers = len(variables) + steps * len(wanted.histories) + 5
        """For each case."""
        if grid.size * self.numbers > MAX_NUMBERS:
            raise Error(
                f"The results of {grid.size:,} cases would take {grid.size * self.numbers / 1.25e8:,.0f} GB, and the "
                "limit is 8 GB. Split the study, keep peaks in place of histories, or use a larger dt."
            )
        shapes = {kind: (len(getattr(wanted, kind)),) for kind in SUFFIXES}
        shapes["histories"] += (steps,)  # type: ignore[assignment]
        self.arrays: Block = {kind: np.full((grid.size, *shape), np.nan) for kind, shape in shapes.items()}
        self.arrays |= {"status": np.zeros(grid.size, np.int8), "ended": np.zeros(grid.size)}
        self.arrays["extrapolated"] = np.zeros((grid.size, len(suite.plan.lowered.trained)), bool)

    def put(self, places: np.ndarray, block: Block) -> None:
        for kind, array in self.arrays.items():
            filled = array[..., : block[kind].shape[-1]] if kind == "histories" else array
            filled[places] = block[kind]

    def dataset(self) -> "xr.Dataset":
        import xarray as xr

        def shaped(array: Any, *more: str) -> tuple[Any, np.ndarray]:
            return (*self.grid.axes, *more), array.reshape(*self.grid.shape, *array.shape[1:])

        coordinates, time = self._coordinates()
        variables = {
            port + suffix: shaped(self.arrays[kind][:, i], *[time] * (kind == "histories"))
            for kind, suffix in SUFFIXES.items()
            for i, port in enumerate(getattr(self.wanted, kind))
        }
        variables["status"] = shaped(np.array(STATUSES)[self.arrays["status"]])
        variables["ended"] = shaped(self.arrays["ended"])
        if self.suite.plan.lowered.trained:
            variables["extrapolated"] = shaped(self.arrays["extrapolated"].any(axis=1))
        if not _quiet.get():
            self._caution()
        return xr.Dataset(variables, coordinates)

    def _caution(self) -> None:
        size, counts = self.grid.size, {key: np.count_nonzero(self.arrays["status"] == key) for key in _TROUBLES}
        if parts := [f"{counts[key]:,} of {size:,} cases {text}." for key, text in _TROUBLES.items() if counts[key]]:
            caution(f"{' '.join(parts)} The variable 'status' marks them.")
        for name, cases in zip(self.suite.plan.lowered.trained, self.arrays["extrapolated"].sum(axis=0)):
            if cases:
                caution(
                    f"{name} left its training range in {cases:,} of {size:,} cases, so its force there is an "
                    "extrapolation. The variable 'extrapolated' marks them."
                )

    def _coordinates(self) -> tuple[dict[str, Any], str]:
        """And the dimension of the histories: "t" if all records have one spacing, else "step"."""
        found: dict[str, Any] = {
            name: (dimension, values) for dimension, axis in self.grid.axes.items() for name, values in axis.items()
        }
        along, records = found.get(RECORD, ("", 0))
        if along:
            found[RECORD] = along, np.array(self.suite.labels)[records]
            if any(self.suite.names):
                found["record_name"] = along, np.array(self.suite.names)[records]
        longest = max(self.times, key=len)
        if all(np.array_equal(times, longest[: len(times)]) for times in self.times):
            return found | ({"t": longest} if self.wanted.histories else {}), "t"
        padded = np.array([np.pad(t, (0, len(longest) - len(t)), constant_values=np.nan) for t in self.times])
        return found | {"t": ((along, "step"), padded[records])}, "step"
