"""An element's force under a motion, by the quickest way that is right for it."""

import contextlib
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element, Parallel
from swaygraph.blocks.learned.network import Network
from swaygraph.errors import Error
from swaygraph.identification.freerun.laws import Laws, laws_of, leaves
from swaygraph.identification.freerun.motion import Motion, spans_of
from swaygraph.identification.freerun.states import Accuracy, follower
from swaygraph.identification.freerun.stroke import accelerates, stroke, stroke_slopes
from swaygraph.laws.bounds import vanishes
from swaygraph.laws.calculus import finite, gradient, substitute
from swaygraph.laws.expression import Expr, evaluate, parameter, variable
from swaygraph.laws.tabulation import Tabulation, tabulate, tabulation
from swaygraph.native.memory import WIDTH
from swaygraph.signals.waveform import EDGE
from swaygraph.solvers.methods import Auto

EXACT = Accuracy(1e-8)


@functools.lru_cache(maxsize=64)
def _numbered(laws: Laws, by: tuple[str, ...]) -> tuple[tuple[Expr, ...], list[str], list[str]]:
    """The force and its slopes `by` some names, in numbered leaves; the motion's variables; and the parameters."""
    moved = [name for name in leaves("variable", laws.force) if name not in laws.states]
    names = leaves("parameter", laws.force)
    numbers = {variable(name): variable(str(i)) for i, name in enumerate((*moved, *laws.states))}
    numbers |= {parameter(name): parameter(f"c{i}") for i, name in enumerate(names)}
    force, renamed = substitute(laws.force, numbers), {old.value: new.value for old, new in numbers.items()}
    return (force, *map(finite, gradient(force, [renamed.get(name, "") for name in by]))), moved, names


class Specimen:
    """An element that is no sum, ready to be driven with other values of its parameters. It serves one thread.

    Forces come at every so many samples of each motion in turn, and are NaN where a run diverges or is too stiff.
    """

    def __init__(self, block: Element) -> None:
        self.block, self.laws = block, laws_of(block)
        self._tabulations: dict[tuple[str, ...], Tabulation] = {}

    def forces(
        self, values: Mapping[str, Any], count: int, motions: Sequence[Motion], accuracy: Accuracy, every: int = 1
    ) -> np.ndarray:
        """A row for each of `count` sets of values. `values` has each parameter as a number, or one for each set."""
        laws, rows = self.laws, []
        if laws is None:
            for i in range(count):
                own = {name: float(np.broadcast_to(value, count)[i]) for name, value in values.items()}
                rows.append(self.slopes(own, None, motions, accuracy, every)[0])
            return np.array(rows)
        known = {name: np.reshape(value, (-1, 1)) for name, value in values.items()}
        for motion in motions:
            known |= {name: motion[name][::every] for name in laws.force.variables - set(laws.states)}
            if laws.states:
                lanes = follower(laws, WIDTH)
                table = np.array([np.broadcast_to(values[name], count) for name in lanes.names]).reshape(-1, count)
                known |= dict(zip(laws.states, lanes.many(table, motion, accuracy, every)))
            rows.append(np.zeros((count, len(motion.d[::every]))) + evaluate(laws.force, known))
        return np.hstack(rows)

    def slopes(
        self,
        values: Mapping[str, float],
        by: Sequence[str] | None,
        motions: Sequence[Motion],
        accuracy: Accuracy,
        every: int = 1,
        shifts: Any = None,
    ) -> np.ndarray:
        """The force, and rows of its slopes `by` some parameters and then by each state's start, unless that is None.

        `shifts` (motions, states) are added to the starts.
        """
        laws, spans = self.laws, spans_of(motions, every)
        if laws is None:
            found = np.full((1 + len(by or ()), spans[-1].stop), np.nan)
            with contextlib.suppress(Error):
                block = self.block.replace(values)
                for motion, span in zip(motions, spans):
                    rtol = max(accuracy.tolerance, 1e-6)
                    own = stroke_slopes(block, motion, by, rtol) if by else self._exact(block, motion, rtol)[None]
                    found[:, span] = own[:, ::every]
            return found
        wanted, runs = () if by is None else (*by, *laws.states), []
        results, moved, names = _numbered(laws, wanted)
        variables = np.empty((len(moved) + len(laws.states), spans[-1].stop))
        if laws.states:
            single = follower(laws, 1)
            own = np.array([values[name] for name in single.names], dtype=float)
            shifts = np.zeros(len(motions)) if shifts is None else shifts
            runs = single.one(own, motions, accuracy, every, shifts, by is not None)
        for i, (motion, span) in enumerate(zip(motions, spans)):
            for row, name in zip(variables, moved):
                row[span] = motion[name][::every]
            variables[len(moved) :, span] = runs[i][0].T if runs else 0
        if wanted not in self._tabulations:
            self._tabulations[wanted] = tabulation(results, len(variables), np.zeros(len(names)))
        found, table = np.empty((len(results), spans[-1].stop)), self._tabulations[wanted]
        table.x[:] = [values[name] for name in names]
        tabulate(table, found.shape[1], variables, found)
        if runs and by is not None:  # so far the last rows hold the slopes along the states themselves
            places = {name: i for i, name in enumerate((*single.names, *laws.states))}
            rows, columns = np.array([(i, places[name]) for i, name in enumerate(wanted, 1) if name in places]).T
            for (_, changes), span in zip(runs, spans):
                through = np.einsum("sn,nsk->kn", found[-len(laws.states) :, span], changes)
                found[-len(laws.states) :, span] = 0
                found[rows, span] += through[columns]
        if runs:
            found[0, np.isnan(variables[-1])] = np.nan
        return found

    @staticmethod
    def _exact(block: Element, motion: Motion, tolerance: float) -> np.ndarray:
        if isinstance(block, Network) and not block.states and not block.inputs:
            return block.force(motion.d, motion.v)
        return stroke(block, motion, Auto(rtol=max(tolerance, 1e-6)))

    def force(self, motion: Motion) -> np.ndarray:
        """With the block's own parameters."""
        if (path := motion.path) and path.held and not self.block.inputs and not timed_part(self.block):
            # How fast d moves from level to level does not matter, so straight lines between them are exact.
            levels = (np.arange(len(motion.d)) * motion.dt / path.dt + EDGE).astype(int)
            return self.force(dataclasses.replace(path, held=False))[levels]
        if self.laws is not None and (not self.laws.states or motion.complete(self.laws.inputs)):
            values = self.block.parameters()
            if self.laws.states:
                (force,) = self.slopes(values, None, [motion], EXACT)
            else:  # NumPy needs nothing compiled
                (force,) = self.forces(values, 1, [motion], EXACT)
            if np.isfinite(force).all():
                return force
        force = self._exact(self.block, motion, EXACT.tolerance)  # it copes with stiffness, or names what diverged
        if not np.isfinite(force).all():
            raise Error(f"The force of {self.block!r:.80} is not finite at sample {np.argmin(np.isfinite(force))}.")
        return force


def terms_of(block: Element) -> dict[str, Element]:
    """The parts of a sum by the prefix of their parameters' names, or the block itself."""
    return {f"{label}.": part for label, part in block.parts.items()} if isinstance(block, Parallel) else {"": block}


def timed_part(block: Any, joined: bool = False) -> Element | None:
    """The first part with a state that goes on changing while d stands still, if there is one."""
    for part in block.parts.values():
        if found := timed_part(part, joined or not isinstance(block, Parallel)):
            return found
    drifts = not all(vanishes(rate, block.parameters() | {"v": 0.0, "a": 0.0}) for rate in block.law("rates"))
    return block if drifts or (joined and not block.parts and block.order) else None


def require_rate_independent(block: Any) -> None:
    """For a motion without a time step, refuse a block that depends on time."""
    if part := timed_part(block):
        raise Error(f"{type(part).__name__} depends on time, and the test is quasi-static. Give it a dt.")


def free_run(block: Element, motion: Motion) -> np.ndarray:
    """The force at the samples, from the unloaded state."""
    if motion.quasi_static:
        require_rate_independent(block)
    if motion.path is not None and accelerates(block):
        remedy = "" if motion.path.held else f", or a dt that is a multiple of its {motion.path.dt:g} s"
        raise Error(
            f"{block!r:.80} reacts to acceleration, which is infinite where d has a corner or a jump. "
            f'Give a smooth signal, such as Signal(values, dt, "bandlimited"){remedy}.'
        )
    return np.sum([Specimen(part).force(motion.within(prefix)) for prefix, part in terms_of(block).items()], axis=0)
