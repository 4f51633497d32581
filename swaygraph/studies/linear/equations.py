"""The frequencies, shapes and damping ratios of M x'' + C x' + K x = 0."""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from swaygraph.blocks.structure import eigen
from swaygraph.errors import Code, Message
from swaygraph.studies.linear.lowest import enriched
from swaygraph.studies.linear.statespace import check_size
from swaygraph.studies.linear.strain import Strain

_FEW = 150  # coordinates, whose modes are found sooner all at once
Found = tuple[np.ndarray, np.ndarray, Callable[[], np.ndarray]]
"""w^2, the shapes, and a function that gives the damping ratios."""


@dataclasses.dataclass(frozen=True, eq=False)
class Equations:
    """The matrices are dense or sparse. `terms` holds the magnitudes that were added up to each entry of K."""

    M: Any
    C: Any
    K: Any
    terms: Any
    strain: Strain

    def are_symmetric(self) -> bool:
        """Whether there are real modes without damping."""
        if (self.M.diagonal() <= 0).any():
            return False
        scale = self.M.diagonal() ** -0.5
        pairs = (self.M, abs(self.M)), (self.K, self.terms)
        return all((abs(matrix - matrix.T) @ scale <= 1e-8 * (sizes @ scale)).all() for matrix, sizes in pairs)

    def lowest(self, count: int | None) -> Found:
        """At least the lowest `count` undamped modes."""
        large = sparse.issparse(self.M) and sparse.issparse(self.K) and self.M.shape[0] > _FEW
        if count and large and (shapes := eigen.lowest_shapes(self.M, self.K, count)) is not None:
            return *self._ordered(shapes), functools.partial(self._lowest_decay, count)
        check_size(
            2 * self.M.shape[0],
            "modes",
            Message("Give a small ", Code("count="), " for the lowest modes of a stable model."),
        )
        if not self.M.shape[0]:
            return np.zeros(0), np.zeros((0, 0)), functools.partial(np.zeros, 0)
        solve = eigen.lumped_modes if sparse.issparse(self.M) else eigen.all_modes
        squares, shapes = self._ordered(solve(self.M, self.K)[1])
        return squares, shapes, functools.partial(_decay, squares, shapes.copy(), self.C)

    def from_poles(self, state: np.ndarray) -> Found:
        """The modes of a model that has none without damping."""
        from swaygraph.studies.linear.poles import paired
        from swaygraph.studies.linear.storage import undamped_shapes

        if not self.M.shape[0]:
            return self.lowest(None)
        squares, rates, shapes, least = paired(state, self.M.diagonal())
        turned = shapes * np.exp(-0.5j * np.angle(eigen.quotients(self.M, shapes)))
        shapes = turned.real.copy()
        shapes /= np.sqrt(np.abs(eigen.quotients(self.M, shapes)))
        least = np.maximum(least, eigen.RESOLVED * self.strain.term_sizes(shapes))
        squares[np.abs(squares) < least] = 0
        strained = np.abs(sum(self.strain.energies(shapes))) / least
        if ((squares == 0) & (strained > 1e-3) & (strained < 2)).any():  # a far larger strain relaxes
            raise eigen.lost_in_rounding()
        if self.are_symmetric():
            mass = self.M.toarray() if sparse.issparse(self.M) else self.M
            shapes = shapes if (real := undamped_shapes(state, mass, squares, turned)) is None else real
        order = np.argsort(squares, kind="stable")
        return squares[order], shapes[:, order], functools.partial(_ratios, squares[order], rates[order])

    def _lowest_decay(self, count: int) -> np.ndarray:
        """The damping ratios, from ever larger reduced models until two agree."""
        size, before = count, np.full(count, np.nan)
        while (shapes := eigen.lowest_shapes(self.M, self.K, size)) is not None:
            ratios = _decay(*self._ordered(enriched(self.M, self.K, self.C, shapes)), self.C)[:count]
            if np.allclose(ratios, before, rtol=1e-6, atol=1e-12):
                return ratios
            size, before = 2 * shapes.shape[1] + 4, ratios
        return self.lowest(None)[2]()

    def _ordered(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """w^2 and the shapes, from the lowest up."""
        sizes = np.maximum(eigen.term_sizes(self.M, self.terms, shapes), self.strain.term_sizes(shapes))
        squares = eigen.resolved(self.K, shapes, sizes)
        if (rigid := squares == 0).any():
            held = np.abs(self.strain.energies(shapes[:, rigid])[0]) / sizes[rigid].clip(1e-300)
            if ((held > 1e-8 * eigen.RIGID) & (held < eigen.RESOLVED)).any():  # more is cancelled on purpose
                raise eigen.lost_in_rounding()
        order = np.argsort(squares, kind="stable")
        squares, shapes = squares[order], shapes[:, order]
        apart = np.diff(squares, prepend=-np.inf, append=np.inf) > 1e-10 * np.abs(np.append(squares, 0))
        for first, last in itertools.pairwise(np.flatnonzero(apart)):
            if last > first + 1:  # any mix of repeated modes is a mode, so take those that damping does not couple
                repeated = shapes[:, first:last]
                shapes[:, first:last] = repeated @ np.linalg.eigh(repeated.T @ (self.C @ repeated))[1]
        return squares, shapes


def _ratios(squares: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """A rigid-body mode has no critical damping to compare with, and gets 0."""
    return np.divide(rates, 2 * np.sqrt(np.abs(squares)), out=np.zeros(len(rates)), where=squares != 0)


def _decay(squares: np.ndarray, shapes: np.ndarray, damping: Any) -> np.ndarray:
    """The damping ratios. Modes that damping couples get those of the complex modes that are most like them."""
    coupling, sizes = shapes.T @ (damping @ shapes), eigen.quotients(abs(damping), np.abs(shapes))
    sizes += 1e-14 * sizes.max()  # a mode that no damper moves still picks up rounding from the others
    rates = np.where(np.abs(coupling.diagonal()) > eigen.RIGID * sizes, coupling.diagonal(), 0)
    np.fill_diagonal(coupling, 0)
    strong = coupling**2 > 1e-12 * np.abs(np.outer(rates, rates)) + 1e-20 * np.outer(sizes, sizes)
    ratios, coupled = _ratios(squares, rates), np.flatnonzero(strong.any(axis=0) | strong.any(axis=1))
    if n := len(coupled):
        from scipy.optimize import linear_sum_assignment

        from swaygraph.studies.linear.poles import paired

        modal = coupling[np.ix_(coupled, coupled)] + np.diag(rates[coupled])
        state = np.block([[np.zeros((n, n)), np.eye(n)], [-np.diag(squares[coupled]), -modal]])
        exact_squares, exact_rates, mixes, _ = paired(state, np.ones(n))
        found = _ratios(exact_squares, exact_rates)[linear_sum_assignment(np.abs(mixes) ** 2, maximize=True)[1]]
        ratios[coupled] = np.where(squares[coupled] == 0, 0, found)
    return ratios
