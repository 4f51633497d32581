"""Telling whether a force depends on the path, and not only on d and v."""

import itertools
from collections.abc import Sequence

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.series import Series
from swaygraph.errors import Code, Message
from swaygraph.identification.freerun.force import free_run
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.identification.noise import score
from swaygraph.signals.measurement import Measurement

ADVICE = Message(
    "Use a block with memory: ", Code("fit(BoucWen, data)"), ", or ", Code('learner="memory"'), " in a campaign."
)
_LONGEST = 20_000
_YIELDS = (0.03, 0.07, 0.15, 0.3, 0.6)  # of the largest displacement


def bumps(values: np.ndarray, number: int, reach: float = 1.0) -> np.ndarray:
    """Overlapping Gaussians from -reach to reach, one row each."""
    return np.exp(-0.5 * ((values - np.linspace(-reach, reach, number)[:, None]) * ((number - 1) / (2 * reach))) ** 2)


def has_memory(block: Element) -> bool:
    return bool(block.states) or isinstance(block, Series) or any(map(has_memory, getattr(block, "elements", ())))


def is_hysteretic(data: Sequence[Measurement], block: Element) -> bool:
    """Whether the history of d explains most of what neither `block` nor any other smooth map of d and v can.

    The history is seen through elastoplastic sliders of several sizes.
    """
    data = [test[:_LONGEST] if len(test) > _LONGEST else test for test in data[-5:]]
    motions = [motion_of(test) for test in data]
    forces = [free_run(block, motion) for motion in motions]
    if max(score(test, force).excess for test, force in zip(data, forces)) < 0.005:
        return False
    x, y = (np.concatenate([motion[name] for motion in motions]) for name in "dv")
    scale, y = np.abs(x).max(), y / np.abs(y).max()
    joint = (bumps(x / scale, 5)[:, None] * bumps(y, 5)).reshape(25, -1)
    kinks = [np.tanh(y / width) for width in (1e-4, 0.01, 0.03, 0.1)]
    force = np.concatenate([test.force for test in data])
    plain = np.vstack([np.ones(len(x)), np.concatenate(forces) / force.std(), bumps(x / scale, 21), joint, kinks])
    history = [np.concatenate([_slider(motion.d / scale, size) for motion in motions]) for size in _YIELDS]
    pooled = Measurement(1.0, x, force, y)
    without, with_history = (
        score(pooled, np.linalg.lstsq(columns.T, force, 1e-7)[0] @ columns)
        for columns in (plain, np.vstack([plain, history]))
    )
    gain = without.error**2 - with_history.error**2
    return gain > max(0.005**2, 0.25 * without.excess**2, 60 * without.error**2 / len(x))


def _slider(x: np.ndarray, size: float) -> np.ndarray:
    """The stretch of a spring that slips at `size`."""
    stretch = itertools.accumulate(np.diff(x).tolist(), lambda z, step: max(-size, min(size, z + step)), initial=0.0)
    return np.fromiter(stretch, float, len(x))
