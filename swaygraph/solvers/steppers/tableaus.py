"""Runge-Kutta tableaus. The last stage of each is the new state, so its rates start the next step."""

import numpy as np

from swaygraph.solvers.context import LAST, MOST_STAGES, Tableau

ERROR = MOST_STAGES
"""The row of a tableau that holds the weights of the error estimate."""


def tableau(rows: list[list[float]], embedded: list[float] | None = None, diagonal: float = 0.0) -> Tableau:
    """From the rows below the diagonal, and the weights of the lower-order solution."""
    full = np.zeros((MOST_STAGES + 1, MOST_STAGES))
    for s, row in enumerate(rows, start=1):
        full[s, :s] = row
    if embedded:
        full[ERROR, [*range(len(rows)), LAST]] = np.subtract([*rows[-1], diagonal], embedded)
    order = np.argsort(full == 0, axis=1, kind="stable")
    return Tableau(
        stages=len(rows) + 1,
        nodes=np.array([0, *(sum(row) + diagonal for row in rows[:-1]), 1], dtype=float),
        counts=np.count_nonzero(full, axis=1).astype(np.int64),
        sources=order.astype(np.int64),
        weights=np.take_along_axis(full, order, axis=1),
        diagonal=diagonal,
        position_diagonal=diagonal,
    )


CLASSIC = tableau([[1 / 2], [0, 1 / 2], [0, 0, 1], [1 / 6, 1 / 3, 1 / 3, 1 / 6]])

# Kutta's 3/8 rule. Its third-order companion samples four distinct times, so the estimate sees a kink inside the step.
THREE_EIGHTHS = tableau(
    [[1 / 3], [-1 / 3, 1], [1, -1, 1], [1 / 8, 3 / 8, 3 / 8, 1 / 8]], embedded=[1 / 12, 1 / 2, 1 / 4, 0, 1 / 6]
)

DORMAND_PRINCE = tableau(
    [
        [1 / 5],
        [3 / 40, 9 / 40],
        [44 / 45, -56 / 15, 32 / 9],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ],
    embedded=[5179 / 57600, 0, 7571 / 16695, 393 / 640, -92097 / 339200, 187 / 2100, 1 / 40],
)

# The implicit half of Kennedy and Carpenter's ARK4(3)6L[2]SA: order 4, L-stable, stiffly accurate.
KENNEDY_CARPENTER = tableau(
    [
        [1 / 4],
        [8611 / 62500, -1743 / 31250],
        [5012029 / 34652500, -654441 / 2922500, 174375 / 388108],
        [15267082809 / 155376265600, -71443401 / 120774400, 730878875 / 902184768, 2285395 / 8070912],
        [82889 / 524892, 0, 15625 / 83664, 69875 / 102672, -2260 / 8211],
    ],
    embedded=[
        4586570599 / 29645900160,
        0,
        178811875 / 945068544,
        814220225 / 1159782912,
        -3700637 / 11593932,
        61727 / 225920,
    ],
    diagonal=1 / 4,
)


def newmark(beta: float, gamma: float) -> Tableau:
    """v1 = v + h ((1 - gamma) a + gamma a1); x1 = x + h ((1 - q) v + q v1) + h^2 (1/2 - q) a; q = beta / gamma."""
    method = tableau([[1 - gamma]], diagonal=gamma)
    method.position_diagonal = beta / gamma
    return method
