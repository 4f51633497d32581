"""A run as a function from one vector of values to an array of outputs, with its derivatives."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from swaygraph.blocks.circuit import SWITCH
from swaygraph.errors import Error, caution
from swaygraph.graphs.model import Model
from swaygraph.simulation.gradients import differences, ramps
from swaygraph.simulation.gradients.agreement import NOISE, ROUGH, Unsettled, agreed, gradient_gaps, tangent_gaps
from swaygraph.simulation.gradients.family import Evaluation, Family, TooSteep
from swaygraph.simulation.gradients.variables import Case, Variable, changed, changed_blocks, variable
from swaygraph.simulation.gradients.zeros import Zeros
from swaygraph.simulation.preload import loading_for
from swaygraph.simulation.simulate import drawing_step
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.accuracy.refinement import controlled
from swaygraph.solvers.context import LARGEST
from swaygraph.solvers.diagnosis import Diverged, Stalled, Unconverged
from swaygraph.solvers.interrupts import Stopped
from swaygraph.solvers.loading import forced
from swaygraph.solvers.methods import Auto, Pass, Solver
from swaygraph.solvers.plan import plan_for
from swaygraph.solvers.rounding import doubt

_LEVELS, _STEEP_LEVELS = 8, 5
_MOST_STEPS = 3_000_000  # of the finest pass that is tried, roughly
_ABREAST = 256  # directions


class Sensitivity:
    """`start` is the model's own vector, in which `positions` gives the entries of each variable."""

    def __init__(
        self,
        model: Model,
        parameters: Sequence[str],
        outputs: Sequence[str],
        ground: Any,
        forces: Any,
        duration: float | None,
        dt: float | None,
        solver: Solver,
    ) -> None:
        plan = plan_for(model, forced(forces))
        loading = loading_for(plan, ground, forces, duration, dt)
        loading.dt = loading.dt or drawing_step(loading, every_cycle=True)
        self._case, self._span = Case(model.copy(), loading.ground, loading.forces), (loading.duration, loading.dt)
        self.t, self.ports, self.solver = loading.timeline(checked=False).outputs.copy(), outputs, solver
        self.rtol = solver.rtol if isinstance(solver, Auto) else Auto().rtol
        """The tolerance of the derivatives. A descent whose end is judged by other means may loosen it."""
        self.widths = [len(plan.signals(port)) for port in outputs]
        """How many columns each port has."""
        if doubt(*plan.stiffest[0], loading.loaded) > 1e-5:
            Solution(loading, solver).check_rounding()
        variables = [variable(name, self._case) for name in parameters]
        ends = np.cumsum([0, *(len(each.start) for each in variables)])
        self.positions = {each: np.arange(first, last) for each, first, last in zip(variables, ends, ends[1:])}
        self.start = np.concatenate([each.start for each in variables])
        _refuse_twins(self.positions)
        keys: dict[Any, int] = {}
        self._peers = np.array([keys.setdefault(key, len(keys)) for each in variables for key in each.peers])
        self._single = np.array([not each.shape for each in variables]).repeat(np.diff(ends))
        self._apart = differences.needed(plan, self.positions)
        """The variables whose derivatives are differences between runs, and that each need a plan of their own."""
        self._family = self._planned(self.start)
        if unreached := self._family[1].unreached:
            self._apart |= unreached
            self._family = self._planned(self.start)
        self._untaped = differences.beyond_tape(self._family[1].plan)
        differences.check_count(self.positions if self._untaped else self._apart, self._untaped)
        self._last: Evaluation | None = None
        self._slopes = WeakKeyDictionary[Evaluation, dict[int, np.ndarray]]()
        """The differences that have been found at a run, by position."""
        self._ramps = ramps.Check(self._peers)
        self._said: set[str] = set()
        self._twins = {solver: self}

    def case(self, values: np.ndarray, among: Any = None) -> Case:
        """The model and inputs with these values, for all variables or those `among` some."""
        return changed(
            self._case, {each: values[self.positions[each]] for each in (self.positions if among is None else among)}
        )

    def using(self, solver: Solver) -> "Sensitivity":
        """The same runs with another solver. They share their plan."""
        if solver not in self._twins:
            self._twins[solver] = other = copy.copy(self)
            other.solver, other._last = solver, None
        return self._twins[solver]

    def _key(self, values: np.ndarray) -> list[bytes]:
        return [values[positions].tobytes() for each, positions in self.positions.items() if each in self._apart]

    def _planned(self, values: np.ndarray) -> tuple[list[bytes], Family]:
        within = {each: positions for each, positions in self.positions.items() if each not in self._apart}
        return self._key(values), Family(self.case(values, self._apart), within, self.ports, *self._span)

    def run(self, values: np.ndarray) -> Evaluation:
        """The run at these values. The last is kept, since its derivatives are usually asked for next."""
        if (last := self._last) is not None and np.array_equal(last.at, values):
            return last
        if not np.isfinite(values).all():
            name = self._name(int(np.isfinite(values).argmin()))
            raise Error(f"{name} holds NaN or infinity. Give finite numbers.", parameter=name)
        changed_blocks({each: values[own] for each, own in self.positions.items() if type(each) is Variable})
        key, family = self._family
        if key != self._key(values):
            key, family = self._family = self._planned(values)
        self._check_loops(family, values)
        solver = self.solver
        if isinstance(solver, Auto) and family.smooth:  # an error in the outputs is one in the gradient of a loss too
            solver = Auto(max(solver.rtol / 10, 1e-13))
        try:
            self._last = run = Evaluation(family, np.array(values), solver)
        except Stalled:
            if len(self.start) > differences.MOST or not any(
                each.kind == SWITCH for each in family.plan.circuit.states
            ):
                raise
            # A law that jumps back and forth makes an event of each jump. An ordinary plan steps across them.
            self._apart = set(self.positions)
            self._family = self._planned(values)
            return self.run(values)
        for port in self.ports:
            for signal in family.plan.signals(port):
                run.check_port(port, signal)
        for message in run.convergence.cautions if run.convergence else ():
            if message not in self._said:
                self._said.add(message)
                caution(message)
        return run

    def _check_loops(self, family: Family, values: np.ndarray) -> None:
        """A family's plan has a wire for each value, even for a zero. In a loop, sampled blocks read older values."""
        if values.all() or not (family.plan.ticks and family.plan.tick_phases[1]):
            return
        model, _, forces = self.case(values)
        if plan_for(model, tuple(forces)).tick_phases[1] != family.plan.tick_phases[1]:
            names = [each.name for each, positions in self.positions.items() if not values[positions].all()]
            raise Error(
                f"A zero in {' or '.join(names)} keeps sampled blocks from forming a loop. With any other value they "
                "would read each other's values from before the tick, so the outputs jump here. Leave that entry "
                "out, or put a UnitDelay in the loop."
            )

    def pull(self, values: np.ndarray, adjoints: np.ndarray, rises: np.ndarray | None = None) -> np.ndarray:
        """The gradient of the sum of the outputs times `adjoints`. `rises` is as for `Zeros`."""
        if not np.isfinite(adjoints).all():
            return np.full(len(values), np.nan)
        run, units = self.run(values), np.where(self._single & (values != 0), np.abs(values), 1.0)
        noise = np.where(self._single & (values != 0), NOISE * np.abs(adjoints * run.outputs).sum() / units, 0.0)

        def estimate(run: Evaluation, chosen: Pass, _: np.ndarray) -> np.ndarray:
            return run.family.pull(run, chosen, adjoints) + np.array([0 * noise, noise])

        def gaps(before: np.ndarray, after: np.ndarray, among: np.ndarray) -> np.ndarray:
            return np.where(among, gradient_gaps(before, after, self._peers, units), 0.0)

        zeros, gradient = Zeros(run, self.positions, self._apart, rises), np.zeros(len(values))
        left, parts = self._parts(run, zeros, np.ones(len(values), dtype=bool), estimate, gaps, self._name)
        for among, found in parts:
            gradient[among] = found[0, among]
        gradient[left] = 0.0
        for position, slopes in self._by_differences(run, zeros, left):
            gradient[position] = np.sum(slopes * adjoints)
        return gradient

    def push(self, values: np.ndarray, directions: np.ndarray, rises: np.ndarray | None = None) -> np.ndarray:
        """The changes of the outputs as (times, outputs, directions), for changes of the values in columns."""
        if not np.isfinite(directions).all():
            good = np.isfinite(directions).all(axis=0)
            return np.where(good, self.push(values, np.where(good, directions, 0.0), rises), np.nan)
        if len(directions.T) > _ABREAST:
            chunks = np.split(directions, range(_ABREAST, len(directions.T), _ABREAST), axis=1)
            return np.concatenate([self.push(values, chunk, rises) for chunk in chunks], axis=2)
        run = self.run(values)

        def estimate(run: Evaluation, chosen: Pass, among: np.ndarray) -> np.ndarray:
            return run.family.push(run, chosen, directions if among.all() else directions * among[:, None])

        def gaps(before: np.ndarray, after: np.ndarray, among: np.ndarray) -> np.ndarray:
            return tangent_gaps(before, after, run.outputs)

        def name(column: int) -> str:
            return self._name(int(np.abs(directions[:, column]).argmax()))

        zeros, changes = (
            Zeros(run, self.positions, self._apart, rises),
            np.zeros((*run.outputs.shape, len(directions.T))),
        )
        left, parts = self._parts(run, zeros, np.count_nonzero(directions, axis=1) > 0, estimate, gaps, name)
        for _, found in parts:
            changes += found
        for position, slopes in self._by_differences(run, zeros, left):
            changes += slopes[..., None] * directions[position]
        return changes

    def _name(self, position: int) -> str:
        return next(each.name for each, positions in self.positions.items() if position in positions)

    def _parts(
        self, run: Evaluation, zeros: Zeros, wanted: np.ndarray, estimate: Any, gaps: Any, name: Any
    ) -> tuple[np.ndarray, Iterator[tuple[np.ndarray, Any]]]:
        """A mask of the `wanted` values that are left to differences; and masks of the rest, each with its derivative.

        `estimate` and `gaps` take such a mask last. The first mask is complete once the others have all been taken.
        """
        left, last = np.zeros(len(wanted), dtype=bool), list[Any]()
        for each in self._apart:
            left[self.positions[each]] = wanted[self.positions[each]]

        def along(rise: np.ndarray, among: np.ndarray) -> Any:
            def noted(run: Evaluation, chosen: Pass) -> Any:
                last[:] = run, chosen
                return estimate(run, chosen, among)

            raised = functools.cache(lambda: zeros.raised(rise))
            return self._found(run, raised, noted, functools.partial(gaps, among=among), name)

        def agrees(rise: np.ndarray) -> bool:
            (raised, chosen), among = last, rise != 0
            try:
                with np.errstate(all="ignore"):
                    both = (estimate(each, chosen, among) for each in (zeros.raised(rise), raised))
                    return bool(gaps(*both, among).max() <= self.rtol * ROUGH / 4)
            except Stopped:
                raise
            except (Error, TooSteep):
                return False

        def parts() -> Iterator[tuple[np.ndarray, Any]]:
            rest = np.ones(len(wanted), dtype=bool)
            found = along(zeros.together, rest)
            for position in (lone := [] if found is None else zeros.lone(wanted, agrees)):
                rest &= ~(among := (rise := zeros.rise(position)) != 0)
                if (own := along(rise, among)) is None:
                    left[among] = wanted[among]
                else:
                    yield among, own
            if lone and not (rest & wanted).any():
                return
            if (found := along(zeros.together, rest) if lone else found) is None:
                left[rest] = wanted[rest]
            else:
                yield rest, found

        return left, parts()

    def _found(self, run: Evaluation, raised: Callable[[], Evaluation], estimate: Any, gaps: Any, name: Any) -> Any:
        """Along the steps of the user's solver, if that is a Runge-Kutta method; otherwise to within the tolerance.

        `raised` gives the run off its kinks. Returns None where the steps cannot tell, and the values are few enough
        for differences between runs.
        """
        try:
            with np.errstate(all="ignore"):  # unstable steps overflow, and their estimates are dropped
                return self._along_steps(run, raised, estimate, gaps, name)
        except TooSteep:
            reason = (
                "A law has a ramp that is narrower than any step. Widen it, or write it as a jump with sign or where."
            )
            differences.check_count(self.positions, reason)
            return None

    def _along_steps(
        self, run: Evaluation, raised: Callable[[], Evaluation], estimate: Any, gaps: Any, name: Any
    ) -> Any:
        kept, smooth = run.kept, run.family.smooth
        untaped = self._untaped or len(self._apart) == len(self.positions)
        plain = kept.implicit is None or kept.implicit.diagonal == kept.implicit.position_diagonal
        if not isinstance(self.solver, Auto) and not kept.multistep and plain:
            if untaped:
                return None
            if not run.hides_instability and np.abs(found := estimate(raised(), kept)).max() < LARGEST:
                return found
        if run.chaotic or (run.convergence and run.convergence.chatters):
            what = "is chaotic" if run.chaotic else "has a law that jumps back and forth at every step"
            raise Error(f"This run {what}, so it has no derivative that can be found. Shorten it, or smooth the model.")
        if untaped or len(self._slopes.get(run, ())) == len(self.start):
            return None
        run = raised()

        passes: list[Pass] = []

        def estimates(implicit: bool, levels: int, steep: bool) -> Iterator[Any]:
            for level in range(min(levels, _STEEP_LEVELS) if steep else levels):
                chosen = controlled(self.rtol, smooth, level)
                chosen = chosen._replace(explicit=None) if implicit else chosen
                passes.append(ramps.resolving(chosen, run, self.rtol, level) if steep else chosen)
                try:
                    yield estimate(run, passes[-1])
                except Stalled:
                    if not steep:
                        raise
                    raise TooSteep from None

        # Error control lets explicit steps be unstable for a stiff motion that is at rest, so its changes explode.
        # Exponential steps never find out whether there is one.
        _, steps, _, implicit_steps, _ = run.statistics
        most = max(3, min(_LEVELS, (_MOST_STEPS // max(len(run.timeline.times), steps // 8)).bit_length()))
        explicit = most if not run.stiff else 3 if implicit_steps < steps / 10 else 0
        resting = run.hides_instability
        stiff = run.stiff or resting or kept.multistep == "exponential"
        methods = (False, min(explicit, 3) if resting else explicit), (True, most * stiff)
        for steep in (False, True):
            for implicit, levels in (each for each in methods if each[1]):
                try:
                    found = agreed(estimates(implicit, levels, steep), gaps, self.rtol, smooth)
                except Unsettled as error:
                    entry, gap = error.args
                    continue
                if steep or not self._ramps.passes_over(passes[-1], run, self.rtol):
                    return found
                break
        if len(self.start) > differences.MOST:
            raise _unsettled(name(entry), gap)
        return None

    def _by_differences(self, run: Evaluation, zeros: Zeros, wanted: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """The position of each `wanted` value, and the outputs' slopes along it.

        Zeros that move together have their slopes as one, under the first of them.
        """
        known = self._slopes.setdefault(run, {})
        for each, positions in self.positions.items():
            for position in positions[wanted[positions]].tolist():
                if not (run.at[position] or zeros.leads(position)):
                    continue
                rise = zeros.rise(position)

                def moved(value: float, position: int = position, rise: np.ndarray = rise) -> Case:
                    if rise.any():
                        return self.case(run.at + value * rise / abs(rise[position]))
                    return self.case(np.where(np.arange(len(run.at)) == position, value, run.at))

                try:
                    if position not in known:
                        known[position] = differences.slopes(moved, self.ports, run, each, position, self.solver)
                except Unsettled as error:
                    raise _unsettled(each.name, error.args[1]) from None
                except Unconverged:
                    raise Error(
                        f"The derivative by {each.name} takes very accurate runs at nearby values, and a law is too "
                        "steep for those. Widen its ramp, or write it as a jump with sign or where.",
                        parameter=each.name,
                    ) from None
                except (Stalled, Diverged) as error:
                    why = f"The derivative by {each.name} takes runs at nearby values, and one of them failed. "
                    raise Error(why, error, parameter=each.name) from None
                yield position, known[position] * (np.sign(rise[position]) or 1.0)


def _unsettled(name: str, gap: float) -> Error:
    return Error(
        f"The derivative by {name} cannot be found: the two finest estimates differ by {gap:.2g} of it. The outputs "
        "jump or turn sharply at this value, as where a stop is only just touched, or after thousands of undamped "
        "cycles. Move the value a little, smooth that law, shorten the run, or use a larger Auto(rtol=...).",
        parameter=name,
    )


def _refuse_twins(positions: dict[Variable, np.ndarray]) -> None:
    owners: dict[Any, Variable] = {}
    for each, own in positions.items():
        for key in each.chosen(own) or [(each.path, each.key)]:
            if owners.setdefault(key, each) is not each:
                raise Error(f"parameters names one thing twice, as {owners[key].name} and {each.name}. Leave one out.")
