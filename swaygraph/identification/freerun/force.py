"""An element's force under a motion, by the quickest way that is right for it."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.circuit import Circuit
from swaygraph.blocks.element import Element, Parallel
from swaygraph.blocks.elements.coulomb import Coulomb
from swaygraph.blocks.group import Group
from swaygraph.blocks.learned.network import Network
from swaygraph.errors import Error
from swaygraph.identification.freerun.lanes import Accuracy, Laws, kernels_of
from swaygraph.identification.freerun.motion import Motion
from swaygraph.identification.freerun.stroke import accelerates, stroke
from swaygraph.laws.bounds import vanishes
from swaygraph.laws.expression import ZERO, evaluate, parameter, variable
from swaygraph.laws.functions import sign
from swaygraph.signals.waveform import EDGE
from swaygraph.solvers.methods import Auto

EXACT = Accuracy(1e-8)


def laws_of(block: Element) -> Laws | None:
    """The block as an explicit differential equation; None if it has joints, or switches that must be located."""
    if isinstance(block, Coulomb):  # while the ram is at rest, nothing says what a stuck slider carries
        return Laws((), (), parameter("friction") * sign(variable("v")), (), (), ())
    if type(block).lower is not Element.lower:
        return None
    group, states = Group(Circuit(), [block], [block.label]), block.states
    rates = group.law("rates", states)
    settle, start = (group.law(name, states) if hasattr(block, name) else () for name in ("settle", "start"))
    settle = settle if any(law is not variable(name) for name, law in zip(states, settle)) else ()
    switches = settle and hasattr(block, "events") and any(rate is not ZERO for rate in rates)
    if switches or any(law.variables for law in start):
        return None
    return Laws(block.inputs, states, group.law("force", ["force"])[0], rates, settle, start or (ZERO,) * len(states))


class Specimen:
    """An element that is no sum, ready to be driven with other values of its parameters."""

    def __init__(self, block: Element) -> None:
        self.block, self.laws = block, laws_of(block)

    def forces(
        self,
        values: Mapping[str, Any],
        count: int,
        motions: Sequence[Motion],
        accuracy: Accuracy,
        every: int = 1,
        shifts: Any = None,
        apart: Any = False,
    ) -> np.ndarray:
        """As `Batch.forces`, for `count` sets of parameters as `Kernels.load` takes them."""
        if self.laws is None:
            return np.hstack([self._solved(values, count, motion, accuracy, every) for motion in motions])
        if self.laws.states:
            return kernels_of(self.laws).load(values, count, apart).forces(motions, accuracy, shifts, every)
        return np.hstack([self._evaluated(self.laws, values, count, motion, every) for motion in motions])

    @staticmethod
    def _evaluated(laws: Laws, values: Mapping[str, Any], count: int, motion: Motion, every: int) -> np.ndarray:
        columns = {name: np.reshape(value, (-1, 1)) for name, value in values.items()}
        known = columns | {name: motion[name][::every] for name in laws.force.variables}
        return np.zeros((count, len(motion.d[::every]))) + evaluate(laws.force, known)

    def _solved(
        self, values: Mapping[str, Any], count: int, motion: Motion, accuracy: Accuracy, every: int
    ) -> np.ndarray:
        forces = np.full((count, len(motion.d[::every])), np.nan)
        for lane in range(count):
            with contextlib.suppress(Error):
                own = {name: float(np.broadcast_to(value, count)[lane]) for name, value in values.items()}
                forces[lane] = self._exact(self.block.replace(own), motion, accuracy.tolerance)[::every]
        return forces

    @staticmethod
    def _exact(block: Element, motion: Motion, tolerance: float) -> np.ndarray:
        if isinstance(block, Network) and not block.states:
            return block.force(motion.d, motion.v)
        return stroke(block, motion, Auto(rtol=max(tolerance, 1e-6)))

    def force(self, motion: Motion) -> np.ndarray:
        """With the block's own parameters."""
        if (path := motion.path) and path.held and not self.block.inputs and not timed_part(self.block):
            # How fast d moves from level to level does not matter, so straight lines between them are exact.
            levels = (np.arange(len(motion.d)) * motion.dt / path.dt + EDGE).astype(int)
            return self.force(dataclasses.replace(path, held=False))[levels]
        if self.laws is not None and (not self.laws.states or motion.complete(self.laws.inputs)):
            force = self.forces(self.block.parameters(), 1, [motion], EXACT)[0]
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
