"""From all the freedoms of a model to independent coordinates: freedoms = T coordinates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from swaygraph.blocks.structure import faults
from swaygraph.blocks.structure.eigen import unit_diagonal
from swaygraph.errors import Error

_ROUNDING = 1e-12
_MOST_COUPLED = 5000  # coordinates that share a singular mass matrix, which is factored densely
_NEGLIGIBLE = 1e-8


def untied(ties: Any, dependent: np.ndarray, names: Sequence[str]) -> Any:
    """T for the constraints `ties`, which give each freedom that is `dependent`, through chains of them too."""
    free, bound = np.flatnonzero(~dependent), np.flatnonzero(dependent)
    columns, pulls = [sparse.csc_array((len(bound), 0))], sparse.csc_array(ties[bound][:, free])
    if pulls.nnz:
        if (i := faults.mechanism(ties[bound][:, bound])) is not None:
            raise Error(f"from_opensees: the constraints on {names[bound[i]]} run in a circle. Remove one of them.")
        solve, used = splu(sparse.csc_array(ties[bound][:, bound])).solve, np.flatnonzero(np.diff(pulls.indptr))
        for first in range(0, len(used), 256):
            part = -solve(pulls[:, used[first : first + 256]].toarray())
            columns.append(sparse.csc_array(part * (np.abs(part) > _ROUNDING * np.abs(part).max(axis=0))))
        pulls = sparse.hstack(columns) @ sparse.eye_array(len(free), format="csr")[used]
    T = sparse.vstack([sparse.eye_array(len(free)), pulls], format="csr")[np.argsort(np.append(free, bound))]
    if (broken := abs(ties @ T).sum(axis=1) > 1e-9 * (abs(ties) @ abs(T)).sum(axis=1)).any():
        raise Error(
            f"from_opensees: the constraints near {names[int(np.argmax(broken))]} are too many: a freedom is both "
            "fixed and tied, or tied twice. Fix or tie its retained node instead."
        )
    return T


def without_traces(M: Any, K: Any, lengths: np.ndarray) -> Any:
    """M without the tiny masses that are given only to keep it regular. `lengths` make an inertia a mass."""
    masses, stiffnesses = M.diagonal(), np.abs(K.diagonal())
    slowness = masses / np.where(stiffnesses > 0, stiffnesses, np.nan)
    trace = (masses / lengths**2 < _NEGLIGIBLE * (masses / lengths**2).max()) & (np.diff(M.indptr) == 1)
    trace &= slowness < _NEGLIGIBLE * np.nan_to_num(slowness).max()
    return sparse.csr_array(sparse.diags_array(1.0 * ~trace) @ M)


def with_traces(M: Any, C: Any, K: Any) -> Any:
    """M with a tiny mass on each coordinate that has none, and cannot be condensed since its damping is its own."""
    masses, stiffnesses = M.diagonal(), K.diagonal()
    if not len(light := np.flatnonzero((masses == 0) & (stiffnesses > 0))):
        return M
    share = np.sort(C.diagonal()[light] / stiffnesses[light])[len(light) // 2]
    own = light[abs(C[light] - share * K[light]).sum(axis=1) > 1e-7 * abs(C[light]).sum(axis=1)]
    held, added = stiffnesses > 0, np.zeros(len(masses))
    added[own] = _NEGLIGIBLE * np.median((masses[held] / stiffnesses[held])[masses[held] > 0]) * stiffnesses[own]
    return M + sparse.diags_array(added)


def separated(M: Any) -> tuple[Any, np.ndarray]:
    """S and a mask, such that S^T M S is definite on the mask and zero elsewhere.

    One point mass on a rigid link, say, gives three coordinates mass and has just two motions. Then two of them give
    way to the motions of that mass.
    """
    heavy, entries = M.diagonal() > 0, [(np.zeros(0, dtype=int),) * 3]
    groups = csgraph.connected_components(M, directed=False)[1]
    for group in np.flatnonzero(np.bincount(groups) > 1):
        own = np.flatnonzero(groups == group)
        if len(own) > _MOST_COUPLED or faults.indefinite(block := M[own][:, own], 1e-10) is None:
            continue
        _, order, rank, _ = linalg.lapack.dpstrf(unit_diagonal(block).toarray(), tol=1e-10)
        kept, light, dense = order[:rank] - 1, order[rank:] - 1, block.toarray()
        scale = np.sqrt(dense.diagonal())
        dense /= np.outer(scale, scale)
        shares = linalg.solve(dense[np.ix_(kept, kept)], dense[np.ix_(kept, light)], assume_a="pos")
        i, j = np.nonzero(np.abs(shares) > 1e-10)
        entries.append((own[kept[i]], own[light[j]], -shares[i, j] * scale[light[j]] / scale[kept[i]]))
        heavy[own[light]] = False
    rows, columns, values = map(np.concatenate, zip(*entries))
    return sparse.eye_array(len(heavy), format="csr") + sparse.csr_array((values, (rows, columns)), M.shape), heavy
