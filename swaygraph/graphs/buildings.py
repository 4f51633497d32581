"""Ready-made structures. Each is an ordinary model of public blocks, to run alone or to add as a subsystem."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.elastic import Damper, Spring
from swaygraph.blocks.structure.damping import DampingMatrix, Modal, Rayleigh
from swaygraph.blocks.structure.eigen import RESOLVED, lost_in_rounding
from swaygraph.blocks.structure.mass import Mass
from swaygraph.blocks.structure.stiffness import frame_stiffness
from swaygraph.errors import Error, caution, count, number, strict
from swaygraph.graphs.model import GROUND, MAX_BLOCKS, Model


@strict
def shear_building(
    masses: float | Sequence[float],
    storeys: float | Element | Sequence[float | Element],
    damping: float | Rayleigh | Modal | None = None,
    floors: int | None = None,
    direction: str = "x",
) -> Model:
    """The masses `floor1`, `floor2`, ... on the elements `storey1`, `storey2`, ..., from the bottom up.

    A storey is a stiffness or any element. One value goes for all `floors`. `damping` is `Rayleigh`, `Modal` or a ratio
    for every mode. It comes from the storeys' initial stiffness without their friction and viscous devices, and is a
    block of its own, named `damping`. The floors move in `direction`.
    """
    given: dict[str, Any] = {"masses": masses, "storeys": storeys}
    lists = {
        name: list(values) for name, values in given.items() if np.iterable(values) and not isinstance(values, str)
    }
    sizes = {name: len(values) for name, values in lists.items()}
    sizes |= {} if floors is None else {"floors": count(floors, "shear_building: floors")}
    if not sizes:
        raise Error("shear_building needs floors=, or a list of masses or storeys.")
    if len(set(sizes.values())) > 1 or not 0 < (size := max(sizes.values())) < MAX_BLOCKS / 2:
        found = " and ".join(f"{length:,} {name}" for name, length in sizes.items())
        raise Error(f"shear_building got {found}. Give one of each for every floor, up to {MAX_BLOCKS // 2 - 1:,}.")
    weights, elements = (lists.get(name, [value] * size) for name, value in given.items())
    model, points = Model(), [GROUND, *(f"floor{i + 1}" for i in range(size))]
    for i in range(size):
        weights[i] = number(weights[i], f"shear_building: the mass of floor{i + 1}", above=0)
        if not isinstance(elements[i], Element):
            elements[i] = Spring(number(elements[i], f"shear_building: the stiffness of storey{i + 1}"))
        model.add(points[i + 1], Mass(weights[i], direction=direction))
        model.add(f"storey{i + 1}", elements[i], between=points[i : i + 2])
    if isinstance(damping, Rayleigh | Modal) or (damping is not None and number(damping, "shear_building: damping")):
        rule = damping if isinstance(damping, Rayleigh | Modal) else Modal(damping)
        model.add("damping", DampingMatrix(rule.matrix(weights, _stiffness_matrix(elements))), between=points)
    return model


def _stiffness_matrix(storeys: Sequence[Element]) -> Any:
    from scipy.sparse import diags_array

    k = frame_stiffness(storeys)
    for i in np.flatnonzero(~np.isfinite(k))[:1]:
        raise Error(
            f"shear_building: storey{i + 1} has no initial stiffness to base the damping on, since its law cannot be "
            f"read or is infinitely steep at rest. Build it with a stiffness, and then use "
            f"model.replace('storey{i + 1}', ...)."
        )
    stiffest_above = np.maximum.accumulate(k[::-1])[::-1]
    for i in np.flatnonzero((k > 0) & (k < RESOLVED * stiffest_above))[:1]:
        raise lost_in_rounding(f"shear_building: the stiffness of storey{i + 1}", f"storey{i + k[i:].argmax() + 1}")
    if not k.any():
        caution("shear_building: damping= adds nothing, since the storeys have no stiffness besides their devices.")
    return diags_array([k + np.append(k[1:], 0), -k[1:], -k[1:]], offsets=[0, 1, -1], shape=(len(k), len(k)))


@strict
def TMD(mass: float, hz: float, damping: float, direction: str = "x") -> Model:
    """A tuned mass damper: the block `mass` on a spring and damper, `link`. Add it with `between=` the mass it sits on.

    `hz` and the `damping` ratio are those that it has on a fixed base.
    """
    mass, omega = number(mass, "TMD: mass", above=0), math.tau * number(hz, "TMD: hz", above=0)
    if (ratio := number(damping, "TMD: damping", least=0)) > 1:
        raise Error(f"TMD: damping is {ratio:g}; it must be from 0 to 1. For 10% of critical, give 0.1.")
    link = Spring(mass * omega**2) + Damper(2 * ratio * mass * omega)
    return Model("host").add("mass", Mass(mass, direction=direction)).add("link", link, between=("host", "mass"))
