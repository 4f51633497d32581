"""Reduced models in which the damping of the lowest modes is found, for sparse, symmetric K and diagonal M."""

from typing import Any

import numpy as np

from swaygraph.blocks.structure.eigen import factors, least_shift

_CORRECTIONS = 2


def enriched(mass: Any, stiffness: Any, damping: Any, shapes: np.ndarray) -> np.ndarray:
    """Ritz vectors that span `shapes` and the static deflections under their damping forces."""
    roots, solve = np.sqrt(mass.diagonal())[:, None], factors(stiffness + least_shift(mass, stiffness) * mass).solve
    basis = new = roots * shapes  # mass-normalised shapes are orthonormal in these units
    for _ in range(_CORRECTIONS):
        new = roots * solve(damping @ (new / roots))
        new /= np.maximum(np.linalg.norm(new, axis=0), 1e-300)
        left, sizes, _ = np.linalg.svd(new - basis @ (basis.T @ new), full_matrices=False)
        new = left[:, sizes > 1e-8]
        new = np.linalg.qr(new - basis @ (basis.T @ new))[0]
        basis = np.hstack([basis, new])
    extra = basis[:, shapes.shape[1] :] / roots
    return np.hstack([shapes, extra @ np.linalg.eigh(extra.T @ (stiffness @ extra))[1]])
