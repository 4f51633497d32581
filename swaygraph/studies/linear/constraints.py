"""The algebraic equations of small motions: loops, massless joints and locked dashpots."""

import numpy as np
from scipy import sparse

from swaygraph.blocks.circuit import Ids
from swaygraph.errors import Error
from swaygraph.graphs.elimination import components, grouped
from swaygraph.studies.linear.algebra import dependent_rows, product, pseudo_inverse, selection
from swaygraph.studies.linear.rest import Rest

_CANCELLED = 1e-13
_DIFFERENTIATIONS = 4


def solved(rest: Rest, slopes: sparse.csr_array, outputs: Ids) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The slopes with the unknowns solved for, and the sums of states that the equations hold at zero."""
    system, unknowns, loops = rest.system, rest.unknowns, len(rest.system.unknowns)
    if not len(unknowns):
        return slopes, sparse.csr_array((0, slopes.shape[1]))
    residuals = product(rest.rows[rest.residuals], slopes)
    joints, held = _reduced(rest, slopes, residuals[loops:])
    residuals = sparse.vstack([residuals[:loops], joints], format="csr")
    square = residuals[:, unknowns]
    inverse = pseudo_inverse(square)
    determined = np.abs(inverse.multiply(square.T).sum(axis=1) - 1) < 1e-6
    for unknown in system.unknowns[~determined[:loops] & ~system.elimination.redundant][:1].tolist():
        raise system.elimination.unsolvable(unknown, "has no single solution for small motions about rest")
    if len(free := loops + np.flatnonzero(~determined[loops:])):
        read = rest.rows[outputs] @ slopes[:, unknowns]
        left, sizes = read - read @ inverse @ square, abs(read) + abs(read) @ abs(inverse) @ abs(square)
        for column in (abs(left) > 1e-9 * sizes)[:, free].nonzero()[1][:1]:
            name, port = rest.circuit.owner(unknowns[free[column]])
            raise Error(
                f"{name!r} shares its {'force' if port == 'force' else 'motion'} with other parts that are locked or "
                "slack at rest, and small motions do not settle its share. Choose other outputs, or use stepped_sine."
            )
    every = sparse.diags_array(1.0 * ~np.isin(np.arange(slopes.shape[1]), unknowns), format="csr")
    found = product(inverse, residuals @ every, _CANCELLED)
    return product(slopes, every - selection(unknowns, slopes.shape[1]).T @ found), held


def _reduced(rest: Rest, slopes: sparse.csr_array, rows: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Index reduction: a sum of equations that holds no unknown ties states together, so its rate takes its place.

    Returns the new equations and those sums.
    """
    width, count = slopes.shape[1], rows.shape[0]
    own, held = rest.unknowns[len(rest.unknowns) - count :], [rows[:0]]
    if not count:
        return rows, held[0]
    rates = selection(rest.states, width).T @ product(rest.rows[rest.rates], slopes)
    others = sparse.diags_array(1.0 * ~np.isin(np.arange(width), rest.unknowns), format="csr")
    given = ~np.isin(np.arange(width), [*rest.states, *rest.fixed.nonzero()[0]])
    for turn in range(_DIFFERENTIATIONS + 1):
        free, bound, factors = dependent_rows(rows[:, rest.unknowns])
        sums = selection(bound, count) - factors @ selection(free, count)
        ties = product(sums, rows @ others, _CANCELLED)
        ties.eliminate_zeros()
        for row in bound[abs(ties) @ (given | (turn == _DIFFERENTIATIONS)) > 0][:1]:
            raise Error(
                f"The joint beside {rest.circuit.owner(own[row])[0]!r} has no linear form: an input, or a law that "
                "jumps or is infinitely steep at rest, sets a force that the other parts cannot follow. Put a small "
                "Mass at the joint, or use stepped_sine."
            )
        rows = selection(free, count).T @ rows[free] + selection(bound, count).T @ product(ties, rates, _CANCELLED)
        rows = sparse.csr_array(rows)
        rows.eliminate_zeros()
        if not ties.nnz:
            break
        held.append(ties)
        if not turn:
            elastic = [row for row in bound[np.diff(sums.indptr) == 1] if rest.circuit.owner(own[row])[1] == "v"]
            _check_stability(rest, rows[elastic][:, own[elastic]], own[elastic])
    return rows, sparse.vstack(held, format="csr")


def _check_stability(rest: Rest, stiffness: sparse.csr_array, joints: Ids) -> None:
    """Joints that only stiffness holds would snap through unless it is positive in every direction."""
    if (stiffness.data >= 0).all() and (stiffness.diagonal() >= stiffness.sum(axis=1) / 2).all():
        return
    rows, columns = stiffness.nonzero()
    for members in grouped(components(len(joints), rows, columns, "weak")):
        values = np.linalg.eigvals(stiffness[members][:, members].toarray()).real
        if values.min() < -1e-12 * np.abs(values).max():
            raise Error(
                f"The joint beside {rest.circuit.owner(joints[members[0]])[0]!r} would snap through, since negative "
                "stiffness wins there at rest. Stiffen the other parts, or put a small Mass at the joint."
            )
