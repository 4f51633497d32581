"""Exponential steps for small models: the linear part and the straight inputs exactly, the rest from four past values.

With y' = A y + B u + C n, where n are the kernels' results, a step is one dense product whose matrix comes from
expm(A h). So a stiff or lightly damped linear part sets no limit on the step, and a linear model has no error at all.
"""

import functools
import math

import numpy as np

from swaygraph.graphs.rows import Rows, joined
from swaygraph.solvers.program.assembler import MARGIN
from swaygraph.solvers.program.interpreter import Program
from swaygraph.solvers.program.layout import Layout

RESOLVED = 0.08
"""h omega, for steps that are to be interpolated."""
PAST = 4
# Row p: the weights of n now and at the steps before, in the p-th derivative of the cubic through them, in steps
DERIVATIVES = np.linalg.inv([[(-j) ** p / math.factorial(p) for p in range(PAST)] for j in range(PAST)])


class Linear:
    """A model's rates as matrices (cases, rows, columns) over its states, its sources and its kernels' results."""

    def __init__(self, layout: Layout) -> None:
        self.layout, size = layout, layout.moving
        rows, starts = layout.placed(joined(layout.rates)), layout.targets(layout.rates)
        targets = joined([start + np.arange(len(ids)) for start, ids in zip(starts, layout.rates)])[rows.rows]
        places, column = np.unique(np.concatenate([np.arange(size), rows.columns]), return_inverse=True)
        dense = np.zeros((rows.values.shape[1], size, len(places)))
        dense[:, targets, column[size:]] = rows.values.T
        straight = (layout.sources <= places) & (places < layout.scratch)
        other = (places >= size) & ~straight
        self.states, self.inputs = dense[..., :size], dense[..., straight]
        self.input_places, self.kernel_places = places[straight], places[other]
        # What needs a past is either the results or, where they are many, as in a network, the rates that they act on.
        loaded = np.unique(targets[other[column[size:]]])
        if len(loaded) < other.sum():
            self.loads, self.forces = np.eye(size)[None, :, loaded], dense[:, loaded][..., other]
        else:
            self.loads, self.forces = dense[..., other], np.eye(other.sum())[None]
        self.past = layout.past + np.arange((PAST - 1) * self.forces.shape[1])
        self.fits = len(self.past) <= MARGIN
        self.step = functools.lru_cache(maxsize=16)(self._step)

    @functools.cached_property
    def fastest(self) -> np.ndarray:
        """For each case, the largest magnitude of an eigenvalue of A."""
        return np.abs(np.linalg.eigvals(self.states)).max(axis=1)

    def _rows(self, *blocks: tuple[np.ndarray, np.ndarray]) -> Rows:
        """From (matrices, the places of their columns). Which entries are kept must not depend on a sweep's values."""
        cases, parts = len(self.states), []
        for matrices, places in blocks:
            rows, columns = np.nonzero(matrices[0] if len(matrices) == 1 else np.ones(matrices.shape[1:]))
            parts.append((rows, places[columns], matrices[:, rows, columns].T + np.zeros(cases)))
        return Rows.gather(blocks[0][0].shape[1], *map(np.concatenate, zip(*parts)))

    @functools.cached_property
    def start(self) -> list[Program]:
        """Fills the past with the present."""
        out = self.layout.nonlinear()
        out.product(self._rows((np.tile(self.forces, (PAST - 1, 1)), self.kernel_places)), self.layout.past)
        return out.programs()

    def _step(self, h: float) -> list[Program]:
        """Computes the kernels, then the next state as its result. The past shifts in place or, in lanes, follows."""
        layout, (cases, size, sources), count = self.layout, self.inputs.shape, self.forces.shape[1]
        drive = np.concatenate([self.inputs, self.loads + np.zeros((cases, 1, 1))], axis=2)
        transition, powers = _responses(h * self.states, h * drive)
        ago = np.einsum("cipf,pj->cijf", powers[..., sources:], DERIVATIVES)
        state = self._rows(
            (transition, np.arange(size)),
            (powers[:, :, 0, :sources], self.input_places),
            (h * powers[:, :, 1, :sources], self.input_places - layout.sources + layout.slopes),
            (ago[:, :, 1:].reshape(cases, size, -1), self.past),
            (ago[:, :, 0] @ self.forces, self.kernel_places),
        )
        newest = np.pad(self.forces, ((0, 0), (0, len(self.past) - count), (0, 0)))
        shifted = self._rows((np.eye(len(self.past), k=-count)[None], self.past), (newest, self.kernel_places))
        out = layout.nonlinear()
        out.results()
        out.product(state, 0, whole=True)
        out.results(layout.lanes > 1)
        out.product(shifted, size if layout.lanes > 1 else layout.past, whole=True)
        return out.programs()


def _responses(states: np.ndarray, drive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over a unit of time: expm(states), and the response (cases, state, p, column) to each column times t^p / p!."""
    from scipy.linalg import expm

    cases, size, width = drive.shape
    units, magnitudes = np.ones((cases, size, 1)), np.abs(states) * (1 - np.eye(size))
    for _ in range(12):  # balancing keeps a stiff part's tiny deformation from drowning in rounding
        scaled = magnitudes * units.swapaxes(1, 2) / units
        across, down = scaled.sum(axis=2), scaled.sum(axis=1)
        units *= np.divide(across, down, out=np.ones_like(down), where=across * down > 0)[..., None] ** 0.25
    drive = drive / units
    weights = np.abs(drive).max(axis=1, keepdims=True, initial=0) + 1e-300
    joint = np.tile(np.eye(size + PAST * width, k=width), (cases, 1, 1))  # a chain of integrators makes the powers
    joint[:, :size] = 0
    joint[:, :size, :size], joint[:, :size, size : size + width] = (
        states * units.swapaxes(1, 2) / units,
        drive / weights,
    )
    with np.errstate(all="ignore"):
        top = units * expm(joint)[:, :size]
    return top[..., :size] / units.swapaxes(1, 2), top[..., size:].reshape(cases, size, PAST, width) * weights[:, None]
