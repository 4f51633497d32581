"""Ready-made structures. Each is an ordinary model of public blocks, to run alone or to add as a subsystem."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.elastic import Damper, Spring
from swaygraph.blocks.parameters import array
from swaygraph.blocks.structure.damping import DampingMatrix, Modal, Rayleigh
from swaygraph.blocks.structure.eigen import RESOLVED, lost_in_rounding
from swaygraph.blocks.structure.floor import RigidFloor
from swaygraph.blocks.structure.mass import Mass
from swaygraph.blocks.structure.stiffness import frame_stiffness
from swaygraph.errors import Error, caution, count, number, strict
from swaygraph.graphs.model import MAX_BLOCKS, Model
from swaygraph.graphs.points import GROUND, at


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
    weights, elements = _for_each_floor("shear_building", floors, 2, masses=masses, storeys=storeys)
    size = len(weights)
    model, points = Model(), [GROUND, *(f"floor{i + 1}" for i in range(size))]
    for i in range(size):
        weights[i] = number(weights[i], f"shear_building: the mass of floor{i + 1}", above=0)
        elements[i] = _storey(elements[i], f"shear_building: the stiffness of storey{i + 1}")
        model.add(points[i + 1], Mass(weights[i], direction=direction))
        model.add(f"storey{i + 1}", elements[i], between=points[i : i + 2])
    if rule := _rule(damping, "shear_building"):
        from scipy.sparse import diags_array

        k = _stiffnesses(elements, "shear_building", "storey{}")
        K = diags_array([k + np.append(k[1:], 0), -k[1:], -k[1:]], offsets=[0, 1, -1], shape=(size, size))
        model.add("damping", DampingMatrix(rule.matrix(weights, K)), between=points)
    return model


@strict
def torsional_building(
    masses: float | Sequence[float],
    inertias: float | Sequence[float],
    east: float | Element | Sequence[float | Element],
    north: float | Element | Sequence[float | Element],
    twist: float | Element | Sequence[float | Element],
    eccentricity: Sequence[Any] = (0.0, 0.0),
    damping: float | Rayleigh | Modal | None = None,
    floors: int | None = None,
) -> Model:
    """The rigid floors `floor1`, `floor2`, ..., with their centres of mass on one vertical line.

    Storey 1 is the elements `east1`, `north1` and `twist1`, each a stiffness or any element. They act at its centre of
    rigidity, which is `eccentricity`, an (x, y) or one for each storey, from that line. The rest is as in
    `shear_building`.
    """
    caller, offsets = "torsional_building", array(eccentricity, "torsional_building: eccentricity")
    if offsets.ndim not in (1, 2) or offsets.shape[-1] != 2:
        raise Error(f"{caller}: eccentricity must be an (x, y), or a list of them with one for each storey.")
    given: dict[str, Any] = {"masses": masses, "inertias": inertias, "east": east, "north": north, "twist": twist}
    given["eccentricities"] = offsets @ [1, 1j]
    weights, polar, *storeys, centres = _for_each_floor(caller, floors, 4, **given)
    model, names = Model(), [f"floor{i + 1}" for i in range(len(weights))]
    for i, (name, centre) in enumerate(zip(names, centres)):
        try:
            model.add(name, RigidFloor(weights[i], polar[i]))
        except Error as error:
            raise Error(f"{caller}: {name}: ", error) from None
        ends = [(*at(each, centre.real, centre.imag), f"{each}.twist") for each in names[max(i - 1, 0) : i + 1]]
        for axis, (label, elements) in enumerate(zip(RigidFloor.nodes, storeys)):
            elements[i] = _storey(elements[i], f"{caller}: the stiffness of {label}{i + 1}")
            model.add(f"{label}{i + 1}", elements[i], between=(ends[0][axis] if i else GROUND, ends[-1][axis]))
    if rule := _rule(damping, caller):
        from scipy import sparse

        chain = sparse.eye_array(len(names)) - sparse.eye_array(len(names), k=-1)
        x, y = (sparse.diags_array(part(centres)) @ chain for part in (np.real, np.imag))
        stretch = sparse.block_array([[chain, None, -y], [None, chain, x], [None, None, chain]])
        k = np.concatenate(
            [_stiffnesses(each, caller, f"{label}{{}}") for label, each in zip(RigidFloor.nodes, storeys)]
        )
        C = rule.matrix([*weights, *weights, *polar], stretch.T @ sparse.diags_array(k) @ stretch)
        coordinates = [f"{name}.{node}" for node in RigidFloor.nodes for name in names]
        model.add("damping", DampingMatrix(C), between=[GROUND, *coordinates])
    return model


def _for_each_floor(caller: str, floors: int | None, blocks: int, **given: Any) -> list[list[Any]]:
    """Each of the values as a list, for a building with so many `blocks` a floor."""
    lists = {
        name: list(values) for name, values in given.items() if np.iterable(values) and not isinstance(values, str)
    }
    sizes = {name: len(values) for name, values in lists.items()}
    sizes |= {} if floors is None else {"floors": count(floors, f"{caller}: floors")}
    if not sizes:
        raise Error(f"{caller} needs floors=, or a list of masses or storeys.")
    if len(set(sizes.values())) > 1 or not 0 < (size := max(sizes.values())) < MAX_BLOCKS / blocks:
        found = " and ".join(f"{length:,} {name}" for name, length in sizes.items())
        raise Error(f"{caller} got {found}. Give one of each for every floor, up to {MAX_BLOCKS // blocks - 1:,}.")
    return [lists.get(name, [value] * size) for name, value in given.items()]


def _storey(value: Any, name: str) -> Element:
    return value if isinstance(value, Element) else Spring(number(value, name))


def _rule(damping: Any, caller: str) -> Rayleigh | Modal | None:
    if damping is None or isinstance(damping, Rayleigh | Modal):
        return damping
    return Modal(damping) if number(damping, f"{caller}: damping") else None


def _stiffnesses(storeys: Sequence[Element], caller: str, label: str) -> np.ndarray:
    """Those that the damping rests on. `label` gives a storey's name from its number."""
    k = frame_stiffness(storeys)
    for name in map(label.format, np.flatnonzero(~np.isfinite(k))[:1] + 1):
        raise Error(
            f"{caller}: {name} has no initial stiffness to base the damping on, since its law cannot be read or is "
            f"infinitely steep at rest. Build it with a stiffness, and then use model.replace('{name}', ...)."
        )
    stiffest_above = np.maximum.accumulate(k[::-1])[::-1]
    for i in np.flatnonzero((k > 0) & (k < RESOLVED * stiffest_above))[:1]:
        raise lost_in_rounding(
            f"{caller}: the stiffness of {label.format(i + 1)}", label.format(i + k[i:].argmax() + 1)
        )
    if not k.any():
        caution(f"{caller}: damping= adds nothing, since the storeys have no stiffness besides their devices.")
    return k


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
