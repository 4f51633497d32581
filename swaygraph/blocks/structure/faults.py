"""Where a sparse matrix of masses or stiffnesses is at fault. Each function gives a coordinate's place, or None."""

from typing import Any

import numpy as np

from swaygraph.blocks.structure import eigen


def unsymmetric(matrix: Any) -> tuple[int, int] | None:
    """The row and the column of the entry that differs most from its mirror image."""
    if eigen.is_symmetric(matrix):
        return None
    scaled = eigen.unit_diagonal(matrix)
    gaps = abs(scaled - scaled.T).tocoo()
    first, second = sorted(int(each[gaps.data.argmax()]) for each in (gaps.row, gaps.col))
    return first, second


def indefinite(matrix: Any, margin: float) -> int | None:
    """A coordinate in a motion whose energy is under `margin` times that of the diagonal alone."""
    from scipy.sparse import eye_array

    scaled = eigen.unit_diagonal(matrix)
    if (own := scaled.diagonal()).min() < margin:
        return int(own.argmin())
    factors, pivots = eigen.pivots(scaled - margin * eye_array(len(own)))
    if (failed := np.flatnonzero(pivots <= 0)).size == 0:
        return None
    return int(failed[factors.perm_c[failed].argmin() if factors else 0])  # later pivots are spoilt by the first


def mechanism(K: Any) -> int | None:
    """The coordinate that moves most in a motion that nothing resists. It is found by inverse iteration."""
    from scipy.sparse import eye_array

    if not K.shape[0]:
        return None
    scaled, shape = eigen.unit_diagonal(K), np.random.default_rng(0).random(K.shape[0])
    solve = eigen.factors(scaled + 1e-14 * eye_array(len(shape))).solve
    for _ in range(3):
        shape = solve(shape / np.linalg.norm(shape))
    free = abs(shape @ (scaled @ shape)) <= eigen.RIGID * (shape @ shape)
    return int(np.abs(shape).argmax()) if free else None
