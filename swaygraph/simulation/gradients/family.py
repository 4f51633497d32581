"""A model's runs for any values of some parameters, and their derivatives along the steps of a pass."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.errors import Error
from swaygraph.graphs.rows import joined
from swaygraph.native.memory import WIDTH, aligned
from swaygraph.simulation.gradients.variables import Case, InputSamples, Variable
from swaygraph.simulation.preload import loading_for
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.accuracy.first_pass import fastest_at_rest
from swaygraph.solvers.derivatives.origin import Origin
from swaygraph.solvers.derivatives.sweeps import Sweeps, sweeps_of
from swaygraph.solvers.diagnosis import Stalled
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Pass, Solver
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.workspace import Workspace

_STABLE = 2.5  # the longest stable explicit step, times the fastest rate of decay or swing
_PATIENCE = 200  # times the run's own steps; rounding noise in a law can keep a pass with a drift from ever ending
_UNEVEN = 2  # about how much longer than the mean step the longest are


class TooSteep(Exception):
    """A law has a ramp that is narrower than any step, so the steps know nothing of its slope."""


class Family:
    """The runs that one plan serves. `variables` maps those that change to their positions in a vector of values."""

    def __init__(
        self,
        case: Case,
        variables: Mapping[Variable, np.ndarray],
        outputs: Sequence[str],
        duration: float,
        dt: float,
        start: Callable[[Plan], np.ndarray] | None = None,
    ) -> None:
        """`start` gives the states at t = 0, where they are not those that the blocks say."""
        chosen = {key: place for each, positions in variables.items() for key, place in each.chosen(positions).items()}
        self.plan = plan = Plan(case.model, tuple(case.forces), chosen=chosen if variables else None)
        self._loading = loading_for(plan, case.ground, case.forces, duration, dt)
        self.origin = Origin(plan, start(plan) if start else self._loading.start)
        self.outputs = joined([np.array(plan.signals(port), dtype=np.int64) for port in outputs])
        self.unreached = {
            each
            for each, positions in variables.items()
            if type(each) is Variable and not np.isin(positions, self.origin.reached).any()
        }
        """The variables that no law reads."""
        used = plan.system.moving | plan.system.upstream(
            joined([self.outputs, *(each.values for each in plan.circuit.latches)])
        )
        used |= plan.system.upstream(joined([each.inputs for each in plan.circuit.delays]))
        laws = [each.kernel.law for each in plan.circuit.applications if used[each.results].any()]
        self.smooth = not plan.circuit.guards and all(law.smooth for law in laws)
        """Whether no law has a kink or a switch."""
        slots = [s if isinstance(s, tuple) else plan.circuit.owner(i) for i, s in plan.circuit.sources.items()]
        self._inputs = {slots.index(v.slot): (v, p) for v, p in variables.items() if isinstance(v, InputSamples)}
        for i, (each, _) in self._inputs.items():
            if support := plan.circuit.differentiated.get([*plan.circuit.sources][i]):
                raise Error(
                    f"{each.name} sets the position of {support}, so no derivative can be taken by its samples. Give "
                    "its acceleration, through two Integrators."
                )

    def loading(self, values: np.ndarray) -> Loading:
        origin, kept = self.origin.at(values), self.plan.layout.kept
        pieces = {i: each.value(values[positions]).pieces for i, (each, positions) in self._inputs.items()}
        return self._loading.varied(origin[:kept, None], origin[kept:], pieces)

    def sweeps(self, workspace: Workspace) -> Sweeps:
        return sweeps_of(workspace, self.outputs, [*self._inputs])

    def pull(self, run: "Evaluation", chosen: Pass, adjoints: np.ndarray) -> np.ndarray:
        """The gradient for these adjoints of the outputs; and in a second row, the size of the terms that it sums."""
        with self._resolving(run, chosen) as sweeps:
            own, peaks = sweeps.pull(chosen, run.scale, run.stiff, adjoints)
        (rows, columns, slopes), size, first = self.origin.slopes(run.at), len(run.at), len(self.origin)
        found = np.array(
            [np.bincount(columns, each, size) for each in (slopes * own[rows], abs(slopes) * peaks[rows])], float
        )
        for each, positions in self._inputs.values():
            found[0, positions] = each.adjoints(own[first : (first := first + each.block.pieces.coefficients.size + 1)])
        return found

    def push(self, run: "Evaluation", chosen: Pass, directions: np.ndarray, moves: Any = 0.0) -> np.ndarray:
        """The changes of the outputs as (times, outputs, directions), for changes of the values in columns.

        `moves` are the changes that go with them of a `start` that was given.
        """
        changes = self.origin.changes(run.at, directions)
        changes[: self.plan.layout.kept] += moves
        inputs = [each.coefficients(directions[positions]) for each, positions in self._inputs.values()]
        with self._resolving(run, chosen) as sweeps:
            return sweeps.push(chosen, run.scale, run.stiff, np.vstack([changes, *inputs]))

    @contextlib.contextmanager
    def _resolving(self, run: "Evaluation", chosen: Pass) -> Iterator[Sweeps]:
        """For one pass, which must get through every narrow ramp that it meets."""
        with run.workspace() as workspace:
            if not chosen.drift:
                workspace.run.control.set(gauging=1, roughness=run.roughness)
            else:
                workspace.most_steps = _PATIENCE * max(run.statistics.steps, len(run.timeline.times), 5000)
            try:
                yield self.sweeps(workspace)
            except Stalled:
                if workspace.run.narrows.met:
                    raise TooSteep from None
                raise
            if workspace.run.narrows.unresolved:
                raise TooSteep


class Evaluation(Solution):
    """The run of a family `at` some values. `outputs` is an array (times, outputs)."""

    outputs: np.ndarray
    raised: "Evaluation | None" = None
    """The same run with the zeros among its values raised a little, once that has been needed."""

    def __init__(self, family: Family, at: np.ndarray, solver: Solver) -> None:
        self.family, self.at = family, at
        super().__init__(family.loading(at), solver)
        if not np.isfinite(self.outputs).all():
            row, column = np.argwhere(~np.isfinite(self.outputs))[0]
            raise Error(
                f"{self.plan.circuit.label(family.outputs[column])} is NaN or infinite at t = "
                f"{self.timeline.outputs[row]:g} s. Check the laws and signals that feed it."
            )

    @functools.cached_property
    def roughness(self) -> np.ndarray:
        """As in `Control`, over the ordinary passes that have been made for its derivatives."""
        return aligned(self.plan.layout.moving + WIDTH)

    @functools.cached_property
    def hides_instability(self) -> bool:
        """Whether the steps are too long for a fast state, which has not shown since that state never moved."""
        kinds = [self.stored[:, first : first + count] for first, count in self.plan.layout.kinds]
        if all(each[-1].all() or each.any(axis=0).all() for each in kinds):
            return False
        with self.workspace() as workspace:
            workspace.prepare(self.kept, math.inf, math.inf)
            fastest = fastest_at_rest(workspace, everywhere=True)[0]
        loading = self.loading
        longest = min(
            loading.longest_step(self.kept, self.timeline), loading.duration / self.statistics.steps * _UNEVEN
        )
        return bool(self.kept.explicit or self.kept.multistep) and fastest * longest > _STABLE

    def workspace(self) -> Workspace:
        workspace = super().workspace()
        vars(self).setdefault("outputs", self.family.sweeps(workspace).record())  # the first is the run's own
        return workspace
