"""`pushover`."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.display import Shown
from swaygraph.errors import Error, number, strict
from swaygraph.graphs.model import Model, SteadyLoads, as_model
from swaygraph.simulation.ports import ByPort
from swaygraph.simulation.state import State
from swaygraph.simulation.statics.loads import SlowLoading, pattern_of
from swaygraph.simulation.statics.newton import Gauge
from swaygraph.simulation.statics.path import Blocked

_LONGEST = 1 / 100  # of the way to each end


class Pushover(Shown, ByPort):
    """`factor` and each port, as in `result["floor2.x"]`, are arrays over the points of the path.

    The points close in on every corner, so straight lines between them follow the path.
    """

    def __init__(self, loading: SlowLoading, control: str, ends: list[float], start: State | None) -> None:
        self._loading, self.control, self._ends, self._start = loading, control, ends, start
        self._plan = loading.plan
        self.factor = np.array([values[loading.factor] for values in loading.points])
        """On the pattern of loads."""

    @property
    def model(self) -> Model:
        return self._loading.plan.lowered.model.under(SteadyLoads()).copy()

    @property
    def forces(self) -> dict[str, float]:
        """The pattern."""
        return dict(self._loading.plan.pattern.forces)

    def __getitem__(self, name: str) -> np.ndarray:
        """A port's values; for a vector port, one column for each entry."""
        columns = [*map(self._loading.port, self._loading.plan.signals(name))]
        return np.column_stack(columns) if len(columns) > 1 else columns[0]

    @functools.cached_property
    def final(self) -> State:
        """The state at the last point. A run from it keeps those loads on."""
        return self._loading.state()

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels as the call that makes it."""
        return pushover, (self.model, self.forces, self.control, self._ends, self._start)

    def __repr__(self) -> str:
        control, peak = self[self.control], np.abs(self.factor).argmax()
        return (
            f"Pushover of {self.control} in {len(control)} points\n"
            f"  peak factor {self.factor[peak]:.5g} at {control[peak]:.5g}\n"
            f"  last factor {self.factor[-1]:.5g} at {control[-1]:.5g}"
        )


@strict
def pushover(
    model: Model, forces: Mapping[str, float], control: str, to: float | Sequence[float], start: State | None = None
) -> Pushover:
    """Scale the pattern `forces` slowly until the port `control` reaches `to`, past the peak too.

    With a list, the control goes to each value in turn. The loads of a `start`, such as gravity, stay on unscaled.
    """
    pattern = pattern_of(forces, None)
    if not any(value for _, value in pattern.forces):
        raise Error("pushover: forces has no load to scale. Give a pattern, as in forces={'floor1': 1, 'floor2': 2}.")
    ends = [number(end, "pushover: to") for end in (to if np.iterable(to) and not isinstance(to, str) else [to])]  # type: ignore[union-attr]
    if not ends or not isinstance(control, str):
        raise Error("pushover: control is a port such as 'floor2.x', and to is the value that it is to reach.")
    loading = SlowLoading("pushover", as_model(model, "pushover"), pattern, start, control)
    row = loading.plan.rows(np.array([loading.plan.signal(control)]))
    if (
        control.rpartition(".")[2].partition("[")[0] in ("v", "a", "a_abs")
        or not (row.indices < loading.plan.count).any()
    ):
        raise Error(f"pushover: slow loads do not move {control}. Choose a displacement, such as the roof's x.")
    try:
        loading.push(Gauge(row.indices, row.data), ends, _LONGEST)
    except Blocked as blocked:
        raise Error(
            f"pushover: {control} gets no further than {blocked.reached:.4g}{loading.running(blocked)}. Choose a "
            "control that grows as the structure gives way, such as the roof's x or that element's d."
        ) from None
    return Pushover(loading, control, ends, start)
