"""Two models under one loading, side by side."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from swaygraph.display import Shown
from swaygraph.errors import Error, strict
from swaygraph.graphs.model import Model, as_model
from swaygraph.signals.waveform import Waveform
from swaygraph.simulation.run import Run
from swaygraph.simulation.simulate import simulate
from swaygraph.solvers.methods import Solver
from swaygraph.studies.tables import table

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 20


class Comparison(Shown):
    """`first` and `second` are the two runs, on the same times `t`; `runs` is the pair. Printing it gives a table."""

    def __init__(self, first: Run, second: Run) -> None:
        self.first, self.second, self.runs = first, second, (first, second)

    @property
    def t(self) -> np.ndarray:
        return self.first.t

    @functools.cached_property
    def changed(self) -> list[str]:
        """The blocks that both models have, but with another kind or other parameters."""
        ours, theirs = (run.model.flat().blocks for run in self.runs)
        return [name for name, block in ours.items() if name in theirs and block != theirs[name]]

    @functools.cached_property
    def ports(self) -> list[str]:
        """What the table lists: the changed blocks' outputs, then each displacement and absolute acceleration."""
        theirs, changed = set(self.second.ports), tuple(f"{name}." for name in self.changed)
        shared = [port for port in self.first.ports if port in theirs]
        picked = [port for port in shared if port.startswith(changed) and not port.endswith((".v", ".a"))]
        picked += [port for suffix in (".x", ".a_abs") for port in shared if port.endswith(suffix)]
        return list(dict.fromkeys(picked)) or shared

    def __getitem__(self, port: str) -> tuple[np.ndarray, np.ndarray]:
        """A port's values in each run."""
        values = []
        for which, run in zip(("first", "second"), self.runs):
            try:
                values.append(run[port])
            except Error as error:
                raise Error(f"In the {which} model: ", error) from None
        if values[0].shape != values[1].shape:
            raise Error(f"{port} has another width in each model. Compare one entry, such as '{port}[0]'.")
        return values[0], values[1]

    @strict
    def nrmse(self, port: str) -> float:
        """RMS(second - first) / std(first). Where the first run is constant, it is 0 or infinite."""
        first, second = self[port]
        error, spread = math.sqrt(np.mean((second - first) ** 2)), math.sqrt(np.mean(first.var(axis=0)))
        return error / spread if spread else math.inf if error else 0.0

    def _row(self, port: str) -> tuple[float, float, float]:
        error = self.nrmse(port)
        return self.first.peak(port), self.second.peak(port), error

    @strict
    def to_pandas(self, ports: Sequence[str] | None = None) -> "pd.DataFrame":
        """Both peaks and the NRMSE, with a row for each port."""
        import pandas as pd

        names = self.ports if ports is None else [ports] if isinstance(ports, str) else list(ports)
        columns = ["first peak", "second peak", "nrmse"]
        return pd.DataFrame([self._row(port) for port in names], pd.Index(names, name="port"), columns)

    def __repr__(self) -> str:
        rows: list[Sequence[Any]] = []
        for port in self.ports[:_SHOWN]:
            first, second, error = self._row(port)
            rows.append((port, first, second, f"{second / first - 1:+.2%}" if first else "", f"{error:.2%}"))
        lines = [f"Comparison over {self.t[-1]:g} s"]
        lines.append(table(("port", "first peak", "second peak", "change", "NRMSE"), rows))
        if len(self.ports) > _SHOWN:
            lines.append(f"... and {len(self.ports) - _SHOWN} more, which .to_pandas() lists")
        return "\n".join([*lines, *self.first.extrapolated.values(), *self.second.extrapolated.values()])


@strict
def compare(
    model: Model,
    other: Model,
    ground: Waveform | Mapping[str, Waveform] | None = None,
    forces: Mapping[str, Waveform] | None = None,
    duration: float | None = None,
    dt: float | None = None,
    solver: Solver | None = None,
) -> Comparison:
    """Run two models under the loading that `simulate` takes. The second gets the first one's output times."""
    model, other = as_model(model, "compare"), as_model(other, "compare")
    first = simulate(model, ground, forces, duration, dt, solver)
    try:
        second = simulate(other, ground, forces, first.duration, first.dt, solver)
    except Error as error:
        raise type(error)("In the second model: ", error) from None
    return Comparison(first, second)
