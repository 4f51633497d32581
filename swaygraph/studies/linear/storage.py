"""The real shapes of a model whose forces relax: those of its storage stiffness, with the damping left out."""

import numpy as np
from scipy import linalg
from scipy.optimize import linear_sum_assignment

_PASSES = 3


def undamped_shapes(state: np.ndarray, mass: np.ndarray, squares: np.ndarray, shapes: np.ndarray) -> np.ndarray | None:
    """An orthonormal shape for each of the complex `shapes`, or None if the forces are not reciprocal.

    The state matrix starts with the displacements and the velocities. Its other states add a stiffness, of which each
    mode feels the part that is in step with the motion at its own w^2 in `squares`.
    """
    n, root = len(mass), linalg.cholesky(mass)
    inverse = linalg.solve_triangular(root, np.eye(n))
    own, basis = linalg.schur(state[2 * n :, 2 * n :], output="complex")
    # In the coordinates root @ x, the masses are 1.
    by_x, by_v = (basis.conj().T @ state[2 * n :, first : first + n] @ inverse for first in (0, n))
    forces, springs = -root @ state[n : 2 * n, 2 * n :] @ basis, -root @ state[n : 2 * n, :n] @ inverse
    rates = 1j * np.sqrt(np.abs(squares))
    rates[rates == 0] = 1e-6j * (np.abs(rates[rates != 0]).min() if rates.any() else 1)

    def stored(rate: complex, motion: np.ndarray) -> np.ndarray:
        states = linalg.solve_triangular(rate * np.eye(len(own)) - own, by_x @ motion + rate * (by_v @ motion))
        return (forces @ states).real

    try:
        for rate in rates[[0, -1]]:
            added = stored(rate, np.eye(n))
            if np.abs(added - added.T).max() > 1e-8 * (np.abs(added) + np.abs(springs)).max():
                return None
        target = root @ shapes
        target /= np.linalg.norm(target, axis=0)
        found = linalg.polar(target.real)[0]
        ranks = np.argsort(np.argsort(squares))
        for _ in range(_PASSES):
            added = np.column_stack([stored(rate, shape) for rate, shape in zip(rates, found.T)])
            modal = found.T @ (springs @ found + added)
            found = found @ np.linalg.eigh((modal + modal.T) / 2)[1]
            # Damping can mix two modes evenly. Then the lower shape goes to the lower pole.
            likeness = np.abs(target.T @ found) ** 2 + 0.2 * (ranks[:, None] == np.arange(n))
            found = found[:, linear_sum_assignment(likeness, maximize=True)[1]]
    except np.linalg.LinAlgError:  # a filter without damping resonates with a mode
        return None
    return inverse @ found
