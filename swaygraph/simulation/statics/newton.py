"""Newton's method for one static step."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from swaygraph.blocks.circuit import Ids
from swaygraph.simulation.statics.equations import StaticPlan, evaluated

_ITERATIONS, _SWITCHES = 25, 20
_ROUNDING, _SOLVED, _SMALL = 4e-16, 1e-13, 1e-10
LEAST_LENGTH, LEAST_FORCE = 1e-8, 1e-9
"""In m and N: errors are measured against no less."""
_DRAG = 1e-8
"""Taken from the diagonal of the Jacobian, and not from the equations: what nothing holds then stays where it is."""
_LARGE, _MOST_UPDATES = 20_000, 200
"""With so many entries, factors are kept for as long as no more than so many laws have changed their slopes."""


class Gauge(NamedTuple):
    """A weighted sum of the values, by which a step is measured."""

    places: Ids
    weights: np.ndarray

    def __call__(self, values: np.ndarray) -> float:
        return float(values[self.places] @ self.weights)


class StepSolver:
    """Solves a plan's equations with a gauge at a given value. The last unknown but one is free, or else the last.

    While the last is free it brings on the model's own sources, and takes away the forces that are `holding` it.
    """

    def __init__(self, plan: StaticPlan) -> None:
        self.plan, self.holding = plan, np.zeros(plan.positions)
        self.sources = np.zeros(0, dtype=int), np.zeros(0)
        """The places and full values of the sources that are being brought on."""
        self.first_correction = np.zeros(plan.size)
        """Of the last solution that needed any."""
        self.allowance: Any = 0.0
        """What is taken from the residuals."""
        self.sizes = np.zeros(plan.size)
        """Of the last values whose residuals were found, with the terms that they are sums of."""
        self.free(plan.count - 2)

    def free(self, place: int, pinned: bool = False) -> None:
        """Choose the free factor. If `pinned`, the positions stay as they are instead of being in balance."""
        plan, count = self.plan, self.plan.count
        places, full = self.sources
        # How all values change with the unknowns.
        rows, columns = np.append(np.arange(count), places), np.append(np.arange(count), [count - 1] * len(places))
        self._spread = sparse.csr_array((np.append(np.ones(count), full), (rows, columns)), (plan.size, count))
        results = sparse.eye_array(len(plan.laws.results), plan.size, k=plan.equations.shape[0])
        linear = sparse.vstack([plan.equations, -results, sparse.csr_array((2, plan.size))])
        held, one = np.flatnonzero(self.holding), plan.place[plan.circuit.one[0]]
        entries = np.append(self.holding[held], -self.holding[held])
        linear += sparse.csr_array((entries, (np.tile(held, 2), np.repeat([count - 1, one], len(held)))), linear.shape)
        self._linear = sparse.csr_array(
            sparse.diags_array(1.0 * (np.arange(count) >= pinned * plan.positions)) @ linear
        )
        self._sizes, self._argument_sizes = abs(self._linear), abs(plan.arguments)
        diagonal = np.zeros(count)
        diagonal[: plan.balanced] = -_DRAG
        fixed = sparse.coo_array(([1.0], ([count - 1], [2 * count - 3 - place])), (count, count))
        self._constant = (self._linear @ self._spread + sparse.diags_array(diagonal) + fixed).tocoo()
        self._reads, self._laws = (plan.arguments @ self._spread).tocoo(), slice(plan.equations.shape[0], count - 2)
        self._factored: tuple[Gauge, np.ndarray] | None = None

    def residuals(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The residuals, the sizes of the terms that they are sums of, and the laws' slopes."""
        laws, residuals = self.plan.laws, self._linear @ values - self.allowance
        residuals[self._laws] += laws.values(self.plan.arguments @ values)
        slopes, self.sizes = laws.slopes(), np.abs(values)
        # A result is no more exact than its arguments, so a force that is zero may still be a large sum.
        spread = np.abs(slopes) * (self._argument_sizes @ self.sizes)
        self.sizes[self._laws] += np.bincount(laws.owners, spread, len(laws.results))
        return residuals, self._sizes @ self.sizes, slopes

    def solve(self, guess: np.ndarray, gauge: Gauge, target: float) -> np.ndarray | None:
        """The values at the end of a step, if any are found. Switches that change the balance are thrown."""
        plan, guess = self.plan, evaluated(self.plan.in_order, guess.copy())
        for attempt in range(_SWITCHES):
            solved = self._iterate(values := guess.copy(), gauge, target, first=not attempt)
            if not len(plan.latched if solved else plan.contacts):
                return values if solved else None
            settled = values.copy()
            settled[plan.latched] = plan.latches(values)
            settled[: plan.count] = values[: plan.count]  # a limit is a part of the equations
            if not solved:  # what ran away may have passed through a stop
                if (settled[plan.contacts] == guess[plan.contacts]).all():
                    return None
                guess[plan.contacts] = settled[plan.contacts]
                continue
            if not (changed := settled != values).any():
                return values
            residuals, terms, _ = self.residuals(settled)
            if not (upset := np.abs(residuals - self.residuals(values)[0]) > 10 * _SMALL * terms).any():
                return values
            read = self._sizes.T @ upset + self._argument_sizes.T @ upset[self._laws][plan.laws.owners]
            guess = np.where(changed & (read > 0), settled, values)
        return None

    def _iterate(self, values: np.ndarray, gauge: Gauge, target: float, first: bool) -> bool:
        """Whether the values, which it changes, have converged."""
        count, kinds = self.plan.count, self.plan.kinds
        sizes, widest, last = np.full(kinds.max() + 1, 1e-100), np.zeros(count), np.zeros(self.plan.lengths)
        for iteration in range(_ITERATIONS):
            residuals, terms, slopes = self.residuals(values)
            residuals[-2], terms[-2] = gauge(values) - target, np.abs(values[gauge.places]) @ np.abs(gauge.weights)
            if not np.isfinite(residuals).all():
                break
            if (np.abs(residuals) <= (_SOLVED if iteration else _ROUNDING) * terms).all():
                return True
            widest = np.maximum(widest, terms)
            residuals[np.abs(residuals) <= np.maximum(_ROUNDING * widest, (iteration > 2) * _SOLVED * terms)] = 0
            if (correction := self.divide(residuals, gauge, slopes)) is None:
                break
            values -= (change := self._spread @ correction)
            if first and not iteration:
                self.first_correction = -change
            # What tends to zero is measured by its earlier values; but not a length, which may have run away.
            sizes[0] = LEAST_LENGTH
            np.maximum.at(sizes, kinds, np.abs(values[:count]))
            if (np.abs(correction) <= _SMALL * sizes[kinds]).all():
                return True
            last, earlier = correction[: len(last)], last
            if iteration > 4 and np.abs(last + earlier).max(initial=0) < 1e-6 * np.abs(last).max(initial=0):
                break  # it goes back and forth across a corner
        self._factored = None
        return False

    def divide(self, residuals: np.ndarray, gauge: Gauge, slopes: np.ndarray) -> np.ndarray | None:
        """The residuals over the Jacobian; None if that is singular."""
        owners, reads = self.plan.laws.owners, self._reads
        current = self._factored is not None and self._factored[0] is gauge
        changes = slopes - self._factored[1] if self._factored and current else slopes
        changed = np.unique(owners[changes != 0])
        try:
            if not current or len(changed) > _MOST_UPDATES * (self._constant.nnz > _LARGE):
                self._factor(gauge, slopes)
                changed = changed[:0]
            found = self._lu.solve(residuals / self._scales)
            if len(changed):  # Woodbury's identity
                kept = changes[reads.row] != 0
                places = np.searchsorted(changed, owners[reads.row[kept]]), reads.col[kept]
                rows = sparse.csr_array(((changes[reads.row] * reads.data)[kept], places), (len(changed), len(found)))
                responses = self._responses(changed)
                found -= responses @ np.linalg.solve(np.eye(len(changed)) + rows @ responses, rows @ found)
        except (RuntimeError, np.linalg.LinAlgError):
            return None
        return found if np.isfinite(found).all() else None

    def _factor(self, gauge: Gauge, slopes: np.ndarray) -> None:
        constant, reads, count = self._constant, self._reads, self.plan.count
        own = gauge.places < count
        sourced = sum(gauge.weights[gauge.places == place].sum() * full for place, full in zip(*self.sources))
        rows = [constant.row, self._laws.start + self.plan.laws.owners[reads.row], np.full(own.sum() + 1, count - 2)]
        columns = [constant.col, reads.col, gauge.places[own], [count - 1]]
        entries = np.concatenate([constant.data, slopes[reads.row] * reads.data, gauge.weights[own], [sourced]])
        places, self._scales, self._factored = (np.concatenate(rows), np.concatenate(columns)), np.zeros(count), None
        np.maximum.at(self._scales, places[0], np.abs(entries))
        if not self._scales.all():
            raise np.linalg.LinAlgError
        matrix = sparse.csc_array((entries / self._scales[places[0]], places), (count, count))
        large: Any = (
            {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0.0, "options": {"SymmetricMode": True}}
            if constant.nnz > _LARGE
            else {}
        )
        self._lu, self._factored = splu(matrix, **large), (gauge, slopes)
        self._known: dict[int, np.ndarray] = {}
        self._stacked: tuple[bytes, np.ndarray] = b"", np.zeros(0)

    def _responses(self, laws: Ids) -> np.ndarray:
        """The inverse of the factored Jacobian, at the columns of these laws."""
        if self._stacked[0] != laws.tobytes():
            for law in set(laws.tolist()) - self._known.keys():
                self._known[law] = self._lu.solve(
                    (np.arange(len(self._scales)) == self._laws.start + law) / self._scales
                )
            self._stacked = laws.tobytes(), np.column_stack([self._known[law] for law in laws.tolist()])
        return self._stacked[1]
