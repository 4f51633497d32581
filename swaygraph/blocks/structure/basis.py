"""A few shapes that carry the motion of a large structure, and that are uncoupled in mass and stiffness like modes.

A structure of moderate size gets all of its modes. A larger one gets Ritz vectors: the shapes under its loads, then the
shapes under the inertia of those, and so on, by the block Lanczos method. They hold the local deformation at a device,
which would take thousands of modes. Each `level` has more of them than the one before.
"""

import functools
import hashlib
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.structure import eigen
from swaygraph.blocks.structure.substitution import Substitution

FEW, MOST_COMPLETE = 1200, 5000
"""Coordinates with mass: up to which all modes are the quickest, and up to which they can be found at all."""
MOST_VECTORS, MOST_NUMBERS = 4000, 500_000_000
_DEPENDENT = 1e-14  # a direction with this share of a vector's energy is rounding
_NEGLIGIBLE = 1e-7  # the share of a mode's motion that damping may pass to another unnoticed
_MOST_COUPLED = 40_000  # terms of damping between modes; with more, a smaller basis is quicker
_KEPT = 2  # sets of loads whose bases a structure remembers


class Unsuitable(Exception):
    """The model is better run through the structure's own matrices."""


class TooLarge(Unsuitable):
    """The basis would pass `MOST_VECTORS` or `MOST_NUMBERS`."""


class Shapes(NamedTuple):
    """The matrix (coordinates, shapes) that is `vectors.T @ mix`. It is multiplied out only where it is read."""

    vectors: np.ndarray
    mix: np.ndarray | None = None

    def at(self, weights: Any) -> np.ndarray:
        """`weights @ shapes`, for sparse or dense weights on the coordinates."""
        if hasattr(weights, "tocsr"):
            used = np.unique((weights := weights.tocsr()).indices)
            rows = weights[:, used] @ self.vectors[:, used].T
        else:
            rows = weights @ self.vectors.T
        return rows if self.mix is None else rows @ self.mix

    def times(self, amplitudes: np.ndarray) -> np.ndarray:
        return self.vectors.T @ (amplitudes if self.mix is None else self.mix @ amplitudes)


class ModalBasis(NamedTuple):
    """q'' + damping q' + squares q = heavy^T force, for shapes of unit mass."""

    whole: Shapes
    """Over all coordinates, with those that have mass first."""
    heavy: Shapes
    """Over those alone. The two agree wherever a load acts; elsewhere `whole` is better for x, and this for a."""
    squares: np.ndarray
    damping: Any
    """Sparse. It is diagonal if the structure's damping is classical."""
    exact: bool


class Bases:
    """Those of one structure, whose sparse matrices have the coordinates with mass first. M covers just these.

    A basis depends on its arguments alone, whatever was asked before. Any thread may ask.
    """

    def __init__(self, M: Any, C: Any, K: Any, factored: Any = None) -> None:
        """`factored` is `eigen.pivots(K)`, if that is at hand."""
        self.M, self._C, self._K, self.size, self._factored = M, C, K, M.shape[0], factored
        self._lock, self._levels = threading.RLock(), dict[bytes, _Levels]()

    def basis(self, loads: Any, motions: np.ndarray, level: int, devices: bool) -> ModalBasis:
        """For the sparse patterns of force in the columns of `loads`, and a start with the columns of `motions`.

        Attached `devices` may need very many steps, so a few of them get a small basis even if all modes can be had.
        """
        with self._lock:
            narrow = devices and 4 * loads.shape[1] * _depth(loads.shape[1], 1) < self.size and self._is_rayleigh
            few = self.size <= FEW and not narrow
            if few and (self.complete.damping.nnz <= self.size + _MOST_COUPLED or not loads.shape[1]):
                return self.complete
            width = len({places.tobytes() for places in np.split(loads.indices, loads.indptr[1:-1])})
            if self.size > MOST_COMPLETE and width * _depth(width, level) > MOST_VECTORS:
                raise TooLarge  # before any work is done; the blocks may yet turn out wider
            patterns = np.column_stack([loads.toarray(), self._holding(motions) if motions.any() else motions])
            patterns = _canonical(patterns)
            key = hashlib.sha256(patterns.tobytes()).digest()
            levels = self._levels.pop(key, None) or _Levels(self, self.accelerations(patterns))
            self._levels = dict([*self._levels.items(), (key, levels)][-_KEPT:])
            return levels.basis(level)

    @functools.cached_property
    def _light(self) -> Substitution:
        return Substitution(eigen.factors(self._K[self.size :, self.size :]))

    def _followed(self, shapes: np.ndarray) -> np.ndarray:
        """Shapes of the coordinates with mass, and below them those of the others, which follow statically."""
        if self.size == self._K.shape[0]:
            return shapes
        return np.concatenate([shapes, -self._light.solve((self._K[self.size :, : self.size] @ shapes).T).T])

    def _holding(self, shapes: np.ndarray) -> np.ndarray:
        """The loads under which `deflections` gives these shapes."""
        return self._K[: self.size] @ self._followed(shapes) + self.shift * (self.M @ shapes)

    @functools.cached_property
    def _lumped(self) -> bool:
        return self.M.nnz == self.size

    @functools.cached_property
    def _padded_mass(self) -> Any:
        padded = self.M.copy()
        padded.resize(self._K.shape)
        return padded

    def accelerations(self, loads: np.ndarray) -> np.ndarray:
        return loads / self.M.diagonal()[:, None] if self._lumped else eigen.factors(self.M).solve(loads)

    @functools.cached_property
    def _stiffness(self) -> tuple[Substitution, float]:
        least = eigen.least_shift(self._padded_mass, self._K) or 1.0
        for shift in (0.0, *(least * 100.0 ** np.arange(1, 7))):
            factored, self._factored = self._factored, None
            factors, pivots = factored or eigen.pivots(self._K + shift * self._padded_mass if shift else self._K)
            if pivots.min() > 1e-12:
                return Substitution(factors), shift
        raise Unsuitable

    @property
    def shift(self) -> float:
        """The w^2 that holds a free structure while its shapes are found."""
        return self._stiffness[1]

    def deflections(self, loads: np.ndarray) -> np.ndarray:
        """Of all coordinates, under loads on those with mass. Both have a row for each load."""
        return self._stiffness[0].solve(loads)

    @functools.cached_property
    def complete(self) -> ModalBasis:
        """All the modes."""
        from scipy import linalg

        heavy, K = slice(self.size), self._K
        following = self._followed(np.eye(self.size))
        if self._lumped:
            scale = self.M.diagonal()[:, None] ** -0.5
            squares, shapes = linalg.eigh(scale * (K[heavy] @ following) * scale.T, driver="evd", check_finite=False)
            shapes *= scale
        else:
            squares, shapes = linalg.eigh(K[heavy] @ following, self.M.toarray(), check_finite=False)
        shapes = np.concatenate([shapes, following[self.size :] @ shapes])
        squares, shapes = eigen.refined(self._padded_mass, K, squares, shapes)
        low = squares < 1e-8 * squares.max()
        squares[low] = eigen.resolved(K, shapes[:, low], eigen.term_sizes(self._padded_mass, K, shapes[:, low]))
        own = Shapes(shapes[heavy].T)
        return ModalBasis(Shapes(shapes.T), own, squares, self.damping(own, squares), exact=True)

    @functools.cached_property
    def _rayleigh(self) -> tuple[float, float, Any]:
        """a, b and the rest, in C = a M + b K + rest. The rest leaves out the coordinates without mass."""
        heavy, light, M, C, K = slice(self.size), slice(self.size, None), self.M, self._C, self._K
        probe, units = np.random.default_rng(0).normal(size=self.size), np.sqrt(M.diagonal())
        inertial, viscous, elastic = (each[heavy, heavy] @ (probe / units) / units for each in (M, C, K))
        if self.size < K.shape[0]:
            b = C.diagonal()[light].sum() / K.diagonal()[light].sum()
            a = inertial @ (viscous - b * elastic) / (inertial @ inertial)
        else:
            norm = np.linalg.norm(elastic) or 1.0
            a, b = np.linalg.lstsq(np.column_stack([inertial, elastic / norm]), viscous)[0] / [1, norm]
        return a, b, (C[heavy, heavy] - b * K[heavy, heavy] - a * M).tocsr()

    @property
    def _is_rayleigh(self) -> bool:
        return bool(abs(self._rayleigh[2]).sum() <= 1e-12 * abs(self._C).sum())

    def drag(self, squares: np.ndarray) -> Any:
        """The part of the damping that is not Rayleigh's, or None if it is negligible for the modes with these w^2."""
        a, b, rest = self._rayleigh
        units = self.M.diagonal() ** -0.5
        if (units * (abs(rest) @ units)).max() <= _NEGLIGIBLE * (a + b * squares).min():
            return None
        return rest.toarray() if rest.nnz > self.size**2 / 10 else rest

    def damping(self, shapes: Shapes, squares: np.ndarray) -> Any:
        from scipy import sparse

        a, b, _ = self._rayleigh
        if (rest := self.drag(squares)) is None:
            return sparse.diags_array(a + b * squares).tocsr()
        full = shapes.vectors @ (rest @ shapes.vectors.T)
        full = (full if shapes.mix is None else shapes.mix.T @ full @ shapes.mix) + np.diag(a + b * squares)
        own, omega = np.abs(full.diagonal()), np.sqrt(np.abs(squares))
        apart = np.abs(omega - omega[:, None]) + np.sqrt(own * own[:, None]) + 1e-6 * omega
        return sparse.csr_array(np.where(np.abs(full) > _NEGLIGIBLE * apart, full, 0))


def _canonical(patterns: np.ndarray) -> np.ndarray:
    """Each distinct pattern once, in an order and at a scale that do not depend on what applies them."""
    largest = patterns[np.abs(patterns).argmax(axis=0), np.arange(patterns.shape[1])]
    distinct = {each.tobytes(): each for each in (patterns[:, largest != 0] / largest[largest != 0] + 0.0).T}
    return np.array([distinct[key] for key in sorted(distinct)]).reshape(-1, len(patterns)).T


class _Levels:
    """The bases for one set of loads, which give the structure these `accelerations`."""

    def __init__(self, bases: Bases, accelerations: np.ndarray) -> None:
        self._bases, self._first = bases, accelerations.T
        self._lanczos = _Lanczos(bases, self._first)
        self.basis: Callable[[int], ModalBasis] = functools.cache(self._basis)

    def _basis(self, level: int) -> ModalBasis:
        if len(dragged := self._dragged(level)):
            return self._plain(_Lanczos(self._bases, np.concatenate([self._first, dragged])), level)
        return self._plain(self._lanczos, level)

    def _plain(self, lanczos: "_Lanczos", level: int) -> ModalBasis:
        bases, depth = self._bases, _depth(lanczos.width, level)
        count = depth * lanczos.width
        if not count or (2 * count > bases.size and bases.size <= MOST_COMPLETE):
            return bases.complete
        if count > MOST_VECTORS or count * (bases.size + lanczos.length) > MOST_NUMBERS:
            raise TooLarge
        return lanczos.basis(depth)

    def _dragged(self, level: int) -> np.ndarray:
        """What damping that is not classical does to the lowest shapes. It can stir motion that no load reaches."""
        bases, before = self._bases, self.basis(level - 1) if level else self._plain(self._lanczos, 0)
        if (rest := bases.drag(before.squares)) is None:
            return self._first[:0]
        lowest = before.heavy.times(np.eye(len(before.squares), min(8 << level, len(before.squares))))
        own = before.damping.diagonal()[: lowest.shape[1]]
        dragged = bases.accelerations(rest @ lowest)
        stirred = dragged - lowest @ (lowest.T @ (bases.M @ dragged))
        return dragged.T[eigen.quotients(bases.M, stirred) > (10 * _NEGLIGIBLE * own) ** 2]


def _depth(width: int, level: int) -> int:
    """How many blocks of `width` vectors a level has. A small basis doubles, and a large one grows by less."""
    depth = max(8, -(-32 // max(width, 1)))
    for done in range(level):
        depth += max(min(depth, 256 // max(width, 1)), min(done, 2) * depth // 4, 2)
    return depth


class _Lanczos:
    """Blocks of vectors, orthonormal in M. Each block spans what is new in the deflections under the one before."""

    def __init__(self, bases: Bases, first: np.ndarray) -> None:
        self._bases, self._vectors = bases, np.zeros((0, bases.size))
        self._next = self._orthonormal(first)
        self._deflections = bases.deflections(self._vectors)
        self.width, self.length = len(self._next), self._deflections.shape[1]
        self._bounds, self._flexibility = [0], list[np.ndarray]()
        self.basis: Callable[[int], ModalBasis] = functools.cache(self._basis)

    def _inertia(self, vectors: np.ndarray) -> np.ndarray:
        M = self._bases.M
        return vectors * M.diagonal() if M.nnz == M.shape[0] else (M @ vectors.T).T

    def _orthonormal(self, block: np.ndarray, known: slice = slice(0)) -> np.ndarray:
        """What is new in a block. Exact arithmetic would need only the latest vectors, and rounding needs them all."""
        sizes = np.sqrt(np.einsum("ij,ij->i", block, self._inertia(block)))
        block = block[sizes > 0] / sizes[sizes > 0, None]
        for earlier, least in ((self._vectors[known][-2 * len(block) :], _DEPENDENT), (self._vectors[known], 1e-3)):
            block = block - (self._inertia(block) @ earlier.T) @ earlier
            energies, mixes = np.linalg.eigh(block @ self._inertia(block).T)
            new = energies > least * max(energies.max(initial=0), 1)
            block = (mixes[:, new] / np.sqrt(energies[new])).T @ block
        return block

    def _grow(self, depth: int) -> None:
        bounds, size = self._bounds, self._bases.size
        if len(self._vectors) < depth * self.width:  # with room for the next level, which costs nothing until used
            self._vectors, self._deflections = (
                _with_room(each[: bounds[-1]], 2 * depth * self.width) for each in (self._vectors, self._deflections)
            )
        while len(bounds) <= depth:
            if len(bounds) > 1:
                self._next = self._orthonormal(self._deflections[bounds[-2] : bounds[-1], :size], slice(bounds[-1]))
            own = slice(bounds[-1], bounds[-1] + len(self._next))
            self._vectors[own], self._deflections[own] = self._next, self._bases.deflections(self._inertia(self._next))
            near = self._vectors[bounds[max(len(bounds) - 2, 0)] : own.stop]
            self._flexibility.append(self._inertia(self._deflections[own, :size]) @ near.T)
            bounds.append(own.stop)

    def _basis(self, depth: int) -> ModalBasis:
        from scipy import linalg

        self._grow(depth)
        bases, bounds = self._bases, self._bounds
        count = bounds[depth]
        flexibility = np.zeros((count, count))
        for first, last, rows in zip(bounds, bounds[1 : depth + 1], self._flexibility):
            flexibility[first:last, last - rows.shape[1] : last] = rows
        inverses, mix = linalg.eigh(-flexibility, driver="evd", check_finite=False, overwrite_a=True)
        inverses = np.maximum(-inverses, -1e-16 * inverses[0])
        squares = 1 / inverses - bases.shift
        squares[np.abs(squares) < 1e-5 * bases.shift] = 0
        heavy = Shapes(self._vectors[:count], mix)
        exact = count == bounds[depth - 1] and bases.drag(squares) is None
        whole = Shapes(self._deflections[:count], mix / inverses)
        return ModalBasis(whole, heavy, squares, bases.damping(heavy, squares), exact)


def _with_room(rows: np.ndarray, count: int) -> np.ndarray:
    larger = np.empty((count, rows.shape[1]))
    larger[: len(rows)] = rows
    return larger
