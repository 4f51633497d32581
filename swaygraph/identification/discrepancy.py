"""The force that a block fails to explain in its tests, carried over to other motions.

It is a Gaussian process: a sum of many random neurons with normal weights. The neurons come in a range of amplitudes,
so that a small test speaks for small motions. Each sees d, v, a relaxing spring, two sliders and any inputs. The size
of the weights is inferred too. For a right law it is as small as the tests can show.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swaygraph.identification.freerun.motion import Motion, motion_of
from swaygraph.identification.learners.elements import FLOW, SLIDER, Path
from swaygraph.identification.learners.history import History
from swaygraph.identification.learners.posterior import MISFITS, noise_and_misfit
from swaygraph.signals.measurement import Measurement

_AMPLITUDES = 3.0 ** -np.array([0, 0, 1, 2, 3, 4, 5, 6])  # over the largest of the tests
_NEURONS, _STEEPEST = 64, 12.0  # for each amplitude
_SEEN = 5  # signals, besides the inputs
_SIZES = np.geomspace(1e-6, 1, 40)  # of the weights, over the spread of the force; all are equally likely
_POWERS = (0.0, 0.5, 1.0)  # of the amplitude, with which they grow: not at all for friction, in step for a stiffness
_HIDDEN = 1.5  # the whole error over the part that shows, since a fit takes up what it can of it on its own tests
_ROWS = 12_000  # past so many, neighbouring samples are averaged
_AT_ONCE = 10_000  # samples for which the neurons are held


class _Supposition(NamedTuple):
    """The weights, given one size and one power. They are `axes` times independent normal variables."""

    evidence: float
    axes: np.ndarray
    means: np.ndarray
    deviations: np.ndarray


class Discrepancy:
    """`count` draws of it, from some tests and a block's `forces` under them."""

    def __init__(self, data: Sequence[Measurement], forces: Sequence[np.ndarray], count: int, seed: int) -> None:
        random, history = np.random.default_rng([seed, 2]), History(data)
        names = sorted(set.intersection(*(set(test.inputs) for test in data)))
        fed = {name: np.concatenate([test.inputs[name] for test in data]) for name in names}
        self._inputs = {name: (each.mean(), np.ptp(each) / 2) for name, each in fed.items() if np.ptp(each)}
        self._scales, shape = history.scales, (len(_AMPLITUDES), _NEURONS, 1)
        directions = random.normal(size=(*shape[:2], _SEEN + len(self._inputs))) ** 3  # most heed one or two signals
        steepness = _STEEPEST ** random.random(shape)
        self._slopes = steepness * directions / np.linalg.norm(directions, axis=2, keepdims=True)
        self._biases = steepness * random.uniform(-1, 1, shape)
        cases = self._inferred(data, forces, history)
        self.evidence = max(map(_evidence, cases))
        """The log of how much likelier the data are with it than with noise alone."""
        chances = np.exp([case.evidence - self.evidence for case in cases])
        drawn = [cases[i] for i in random.choice(len(cases), count, p=chances / chances.sum())]
        self._weights = _HIDDEN * np.array([case.axes @ random.normal(case.means, case.deviations) for case in drawn])

    def forces(self, motion: Motion) -> np.ndarray:
        """A row for each draw."""
        seen = self._seen(motion)
        parts = np.split(seen, range(_AT_ONCE, len(motion.d), _AT_ONCE), axis=2)
        return np.hstack([self._weights @ self._neurons(part) for part in parts])

    def _seen(self, motion: Motion) -> np.ndarray:
        """By amplitude, signal and sample."""
        path, seen = Path([motion], self._scales), []
        inputs = [(motion.inputs[name] - middle) / half for name, (middle, half) in self._inputs.items()]
        linear = np.array([path.x, path.y, path.state(FLOW, 0.0)])
        for size in _AMPLITUDES:
            sliders = [path.state(SLIDER, math.log10(share * size)) for share in (0.5, 0.15)]
            seen.append([*linear / size, *sliders, *inputs])
        return np.array(seen)

    def _neurons(self, seen: np.ndarray) -> np.ndarray:
        """A row for each. All are zero at rest."""
        rest = self._biases + self._slopes[..., _SEEN:] @ seen[:, _SEEN:] if self._inputs else self._biases
        return np.vstack(np.tanh(self._slopes[..., :_SEEN] @ seen[:, :_SEEN] + rest) - np.tanh(rest))

    def _inferred(
        self, data: Sequence[Measurement], forces: Sequence[np.ndarray], history: History
    ) -> list[_Supposition]:
        """First each test's noise is all that is broad in its spectrum. Then it is all that the neurons leave."""
        every, starts, tables = -(-len(history.rows) // _ROWS), np.cumsum([0, *map(len, data)]), []
        for i, rows in history.by_test(history.rows).items():
            test, rows = data[i], rows - starts[i]
            groups = rows[: len(rows) // every * every].reshape(-1, every).T if len(rows) > 4 * every else [rows]
            seen, measured = self._seen(motion_of(test)), np.array([test.force, test.force - forces[i]])
            table = np.zeros((2 + len(_AMPLITUDES) * _NEURONS, len(groups[0])))
            for some in groups:
                table += np.vstack([measured[:, some], self._neurons(seen[..., some])]) / len(groups)
            tables.append(table - table.mean(axis=1, keepdims=True))  # an offset may be the sensor's
        grams, weights = [table[1:] @ table[1:].T for table in tables], np.zeros(len(_AMPLITUDES) * _NEURONS)
        for share in (0, 1 / MISFITS):
            noises = []
            for table in tables:
                level, misfit = noise_and_misfit(table[1] - weights @ table[2:], table[0])
                noises.append(max(level, history.floor * table[0].var(), 1e-14 * history.size**2) + share * misfit)
            cases = _cases(np.tensordot(1 / np.array(noises), grams, 1), history.size)
            likeliest = max(cases, key=_evidence)
            weights = likeliest.axes @ likeliest.means
        return cases


def _cases(products: np.ndarray, force: float) -> list[_Supposition]:
    """From the products of the residual and the neurons with each other, over the variance of the noise."""
    cases = []
    for power in _POWERS:
        prior = np.repeat(force * _AMPLITUDES**power, _NEURONS) / math.sqrt(_NEURONS)
        shown, axes = np.linalg.eigh(products[1:, 1:] * np.outer(prior, prior))
        axes = prior[:, None] * axes
        pull = products[0, 1:] @ axes
        for size in _SIZES:
            precision = np.maximum(shown, 0) + size**-2
            evidence = np.sum(pull**2 / precision - np.log(precision * size**2)) / 2
            cases.append(_Supposition(evidence, axes, pull / precision, precision**-0.5))
    return cases


def _evidence(case: _Supposition) -> float:
    return case.evidence
