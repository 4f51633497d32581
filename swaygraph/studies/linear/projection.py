"""A model whose large structures keep only the shapes that its lowest modes need (Rayleigh and Ritz).

Those are a structure's own lowest modes, its shapes under the forces of what is attached, and its shapes under their
inertia in turn. Condensing a frame's rotations, or inverting a consistent mass, would fill its matrices.
"""

import functools
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from scipy import sparse

from swaygraph.blocks.structure import eigen
from swaygraph.blocks.structure.frame import Frame
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.blocks.two_axis import axes_of
from swaygraph.graphs.flattening import Flat
from swaygraph.graphs.model import Model
from swaygraph.graphs.points import along, terms, total

_LARGE = 300  # coordinates with mass


class Projected(Frame):
    """Stands in for `whole`, whose coordinates are `basis` times its own, and can be attached to by their names."""

    whole: Annotated[Any, lambda value, _: value] = None
    basis: Annotated[Any, lambda value, _: value] = None

    def check(self) -> None:
        Structure.check(self)

    @functools.cached_property
    def rows(self) -> dict[str, int]:
        return {name: i for i, name in enumerate((*getattr(self.whole, "derived", ()), *self.whole.names))}

    @functools.cached_property
    def held(self) -> dict[str, np.ndarray]:
        own = getattr(self.whole, "held", {})
        return {motion: np.pad(shares, (0, len(self.whole.names))) for motion, shares in own.items()}

    def factors(self, name: str) -> dict[str, float]:
        own = {name: 1.0} if name in self.whole.places else self.whole.factors(name)
        return dict(zip(self.names, (np.array([*own.values()]) @ self.basis[[self.whole.places[n] for n in own]])))


def projected(model: Model, count: int, level: int) -> tuple[Model, dict[str, Projected]] | None:
    """The model and its stand-ins, which grow with `level` from 1. None where that gains nothing."""
    flat, found = model.flat(), {}
    for name, block in flat.blocks.items():
        if isinstance(block, Structure) and len(block.nodes) > _LARGE and (block.massless or _is_coupled(block.M)):
            wired = any(flat.owner(port)[0] == name for wire in flat.wires for port in wire)
            if wired or (twin := _twin(block, _patterns(flat, name), name in flat.between, count, level)) is None:
                return None
            found[name], model = twin, model.replace(name, twin)
    return (model, found) if found else None


def _is_coupled(M: Any) -> bool:
    return sparse.csr_array(M).count_nonzero() > M.shape[0]


def _patterns(flat: Flat, name: str) -> np.ndarray:
    """A column for each force that an element can put on the structure."""
    places, columns = flat.blocks[name].places, {}  # type: ignore[attr-defined]
    for owner, ends in flat.between.items():
        for axis in range(axes_of(flat.blocks[owner])):
            points = [along(end, axis) for end in ends]
            for point in [total(zip(points, (-1, 1)))] if len(points) == 2 else points:
                own = {
                    places[key]: f
                    for full, f in terms(point).items()
                    for path, key in [flat.owner(full)]
                    if path == name
                }
                columns[frozenset(own.items())] = own
    found = np.zeros((len(places), len(columns)))
    for column, own in enumerate(columns.values()):
        found[[*own], column] = [*own.values()]
    return found


def _twin(whole: Structure, patterns: np.ndarray, standing: bool, count: int, level: int) -> Projected | None:
    M, C, K = (sparse.csr_array(whole.M.shape if each is None else each) for each in (whole.M, whole.C, whole.K))
    if 2 * (level + 1) * patterns.shape[1] > len(whole.nodes):
        return None
    if (lowest := eigen.lowest_shapes(M, K, (count + 6) * level)) is None:
        return None
    shift = 1e-3 * eigen.quotients(K, lowest).max()  # so that a free structure has static shapes too
    metric, influence = K + shift * M, _columns(whole.influence, M.shape[0])
    solve, basis = eigen.factors(metric).solve, _beside(lowest[:, :0], lowest, metric)
    rigid = np.column_stack([patterns[:, :0], *(influence.values() if standing else ())])
    patterns = np.hstack([patterns, M @ rigid])
    for _ in range(level + 1):
        basis = np.hstack([basis, block := _beside(basis, solve(patterns), metric)])
        patterns = M @ block
    basis = np.hstack([basis, _beside(basis, rigid, metric)])
    masses, mixes = np.linalg.eigh(basis.T @ (M @ basis))
    basis, heavy = basis @ mixes, masses > 1e-14 * masses.max()
    stiffnesses = eigen.resolved(K, basis, eigen.term_sizes(M, K, basis))
    damping = basis.T @ (C @ basis)
    lag = damping.diagonal()[~heavy].sum() / (stiffnesses[~heavy].sum() or 1)
    damping = (damping + damping.T) / 2 * np.outer(heavy, heavy) + np.diag(lag * stiffnesses * ~heavy)
    shares = {
        key: np.where(heavy, basis.T @ (M @ r) / np.where(heavy, masses, 1), basis.T @ (metric @ r))
        for key, r in influence.items()
    }
    return Projected(
        masses * heavy,
        damping,
        stiffnesses,
        [f"shape.{i}" for i in range(len(masses))],
        shares or None,
        positions=getattr(whole, "positions", {}),
        support_mass={key: basis.T @ load for key, load in (getattr(whole, "support_mass", None) or {}).items()},
        whole=whole,
        basis=basis,
    )


def _columns(given: Mapping[str, np.ndarray] | None, size: int) -> dict[str, np.ndarray]:
    return {key: np.broadcast_to(values, size) for key, values in (given or {}).items()}


def _beside(basis: np.ndarray, block: np.ndarray, metric: Any) -> np.ndarray:
    """What is new in `block`, orthonormal in the metric and to the basis."""
    block = block / np.sqrt(eigen.quotients(metric, block)).clip(1e-300)
    for least in (1e-14, 0.1):
        block = block - basis @ (basis.T @ (metric @ block))
        sizes, mixes = np.linalg.eigh(block.T @ (metric @ block))
        block = block @ (mixes[:, sizes > least] / np.sqrt(sizes[sizes > least]))
    return block
