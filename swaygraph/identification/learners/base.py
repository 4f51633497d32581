"""`Learner`: what a campaign needs from a way of learning."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.network import Network
from swaygraph.identification.freerun.force import free_run
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.identification.plugin import Plugin
from swaygraph.signals.measurement import Measurement


class Result(NamedTuple):
    block: Element
    draws: Callable[[int, int, bool], Sequence[Element]]
    """Blocks that the data cannot tell from it, given a count, a seed, and whether to be wary.

    Wary draws may hold whatever the data do not rule out, however unlikely it is.
    """
    free_form: bool = False
    """Whether it can imitate its tests and still be wrong on another path, as no draw shows. A learned memory can."""

    @staticmethod
    def of(fit: Any, free_form: bool = False) -> "Result":
        """From what `fit` or `train_memory` returns."""
        return Result(fit.block, lambda count, seed, _: fit.draws(count, seed=seed), free_form)


class Learner(Plugin):
    """A subclass annotates its settings, as a dataclass does, and writes `learn`."""

    memory: ClassVar[bool] = False
    """Whether its blocks can show hysteresis."""
    any_amplitude: ClassVar[bool] = False
    """Whether one block can be right from the largest motions to the smallest, so that a campaign demands it."""
    finds_form: ClassVar[bool] = False
    """Whether it searches for the form of the law, so that a campaign for a duty needs no second opinion."""
    blind: ClassVar[bool] = False
    """Whether plans are made without the test set's forces, which then only score the blocks."""

    def learn(self, data: Sequence[Measurement], seed: int) -> Sequence[Element]:
        """One or more blocks fitted to `data`, of which the campaign keeps the best.

        An `Error` marks the experiment as one that nothing could be learned from, and the campaign goes on.
        """
        raise NotImplementedError

    def results(self, data: Sequence[Measurement], seed: int) -> Sequence[Result]:
        """The blocks with their doubt. Unless a subclass knows better, each draw is learned from other noise."""
        return [Result(block, functools.partial(self._relearned, block, data)) for block in self.learn(data, seed)]

    def _relearned(self, block: Element, data: Sequence[Measurement], count: int, seed: int, _: bool) -> list[Element]:
        random, forces = np.random.default_rng(seed), [free_run(block, motion_of(test)) for test in data]

        def draw() -> Element:
            others = [_with_other_noise(test, force, random) for test, force in zip(data, forces)]
            return min(self.learn(others, int(random.integers(2**31))), key=lambda each: misfit(each, others))

        return [draw() for _ in range(count)]


class Doubting(Learner):
    """A learner that writes `results`, since it knows its own doubt."""

    def learn(self, data: Sequence[Measurement], seed: int) -> Sequence[Element]:
        return [result.block for result in self.results(data, seed)]


def misfit(block: Element, data: Sequence[Measurement]) -> float:
    """The mean over the tests of the squared NRMSE, less any offset of the force."""
    return float(np.mean([np.var(free_run(block, motion_of(test)) - test.force) / test.force.var() for test in data]))


def criterion(block: Element, data: Sequence[Measurement]) -> float:
    """The Bayesian information criterion; lower is better."""
    size = sum(map(len, data))
    return size * math.log(misfit(block, data) + 1e-300) + _freedom(block) * math.log(size)


def _freedom(block: Any) -> int:
    """How many numbers were fitted. A block's range, and its tails past that, follow from the others."""
    if block.parts:
        return sum(map(_freedom, block.parts.values()))
    if isinstance(block, Network):
        return sum(each.size for each in block.graph.constants)
    fitted = (value for name, value in block.parameters().items() if not name.startswith(("trained_range", "tails")))
    return sum(map(bool, fitted))


def _with_other_noise(test: Measurement, force: np.ndarray, random: np.random.Generator) -> Measurement:
    """`force` plus noise with the spectrum of the residual.

    The spectrum is smoothed, since the fit has taken up the noise at the frequencies of the motion.
    """
    power, window = np.abs(np.fft.rfft(test.force - force)) ** 2 / len(test), np.ones(min(41, len(test) // 2))
    level = np.convolve(power, window, "same") / np.convolve(np.ones(len(power)), window, "same")
    noise = np.fft.irfft(np.sqrt(level) * np.fft.rfft(random.normal(size=len(test))), len(test))
    return Measurement(test.dt, test.d, force + noise, test.v if test.v_measured else None, test.inputs)
