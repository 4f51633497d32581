"""Whether the forces at each massless joint balance. A law that jumps, or a long step, can upset them."""

from collections.abc import Callable

import numpy as np

from swaygraph.errors import Error
from swaygraph.solvers.plan import Plan

Values = Callable[[int], np.ndarray]


def imbalance(plan: Plan, values: Values) -> tuple[float, tuple[int, ...]]:
    """The largest gap between two forces that meet, as a share of their peak; and those two."""
    pairs = [pair for forces in plan.circuit.joints for pair in zip(*forces)]
    if not pairs or not len(plan.system.unknowns):
        return 0.0, ()
    forces = [np.array([*map(values, pair)]) for pair in pairs]
    noise = 1e-6 * max(np.abs(values(signal)).max() for signal in plan.element_ports("force")) + 1e-300
    gaps = [float(np.ptp(both, axis=0).max() / max(np.abs(both).max(), noise)) for both in forces]
    return max(zip(gaps, pairs))


def check_joints(plan: Plan, values: Values, peak: Callable[[int], float], controlled: bool) -> None:
    (gap, pair), allowed = imbalance(plan, values), 1e-3 if controlled else 2e-2
    if gap > allowed and np.abs(values(pair[0]) - values(pair[1])).max() > allowed * peak(pair[0]):
        names = " and ".join(plan.circuit.owner(signal)[0] for signal in pair)
        raise Error(
            f"The forces of {names} differ by {gap:.1%} at some time, so no position of the joint between them "
            f"balances them. Put a small Mass at the joint{'' if controlled else ', or use the default solver'}."
        )
