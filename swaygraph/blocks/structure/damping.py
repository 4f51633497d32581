"""A structure's own damping. It is worked out once, as a matrix, so devices attached later do not change it."""

import contextlib
import dataclasses
from typing import Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Account, Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.structure import digits, eigen
from swaygraph.blocks.structure.compression import add_product
from swaygraph.blocks.values import Square, row, square
from swaygraph.errors import Error, count, strict
from swaygraph.laws.expression import parameter

MAX_MODAL = 5000
_DENSE = 200  # the lowest modes of a larger structure come from a sparse solver
_FULL = 1000  # up to this many coordinates, a free structure's Rayleigh damping is a full matrix
_APART = 100  # in w^2, from modes that only rounding holds to the first flexible one
FAINT, _SLOW = 1e-7, 1 / 20  # a share of a mode's terms that 8 digits would hide, and of Rayleigh's lower frequency
_REPEATED = 1e-3  # the shapes of modes whose frequencies are closer than this depend on the last digits of M and K


def _ratios(value: Any, name: str) -> tuple[float, ...]:
    ratios = row(value, name)
    if ratios.min() < 0 or ratios.max() > 1:
        raise Error(f"{name} is {value!r:.60}; it must be from 0 to 1. For 5% of critical, give 0.05.")
    return tuple(ratios.tolist())


def _pair(M: Any, K: Any, owner: str) -> tuple[Any, Any]:
    from scipy.sparse import csc_array

    M, K = csc_array(square(M, f"{owner}: M")), csc_array(square(K, f"{owner}: K"))
    if M.shape != K.shape:
        raise Error(f"{owner}: M has the shape {M.shape} and K {K.shape}; they must be alike.")
    return M, K


def _agree(estimates: np.ndarray, squares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.abs(estimates - squares) <= 1e-8 * np.abs(squares) + eigen.RIGID * sizes


def _lowest(M: Any, K: Any, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """By one plain iteration if K is supported and the result stands up, and else by the more careful one."""
    from scipy.sparse.linalg import eigsh

    if eigen.is_supported(K):
        with contextlib.suppress(RuntimeError):
            squares, shapes = eigsh(K, count, M, sigma=0, v0=np.random.default_rng(0).random(M.shape[0]))
            sizes, top = eigen.term_sizes(M, K, shapes), 0.9999 * squares.max()
            complete = eigen.modes_below(M, K, top) == np.count_nonzero(squares < top)
            if complete and _agree(squares, eigen.quotients(K, shapes), sizes).all():
                return squares, shapes
    careful = eigen.lowest_shapes(M, K, count)
    return None if careful is None else (eigen.quotients(K, careful), careful)


def _modes(M: Any, K: Any, lowest: int | None = None, slow: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """w^2 and the mass-normalised shapes, from the lowest up: all, or at least the `lowest` and every rigid one.

    A mode is rigid too if it lies far below the others, and the rounding of K's digits explains its stiffness. Since a
    change of units hides the digits, a faint stiffness with a w^2 under `slow` counts as rounding as well.
    """
    if not eigen.is_symmetric(K):
        raise Error("K is not symmetric, so it has no real modes to damp. Give the damping matrix itself.")
    try:
        found = _lowest(M, K, lowest) if lowest and np.count_nonzero(M.diagonal()) > max(_DENSE, 4 * lowest) else None
        estimates, shapes = found or eigen.all_modes(M, K)
    except (ValueError, RuntimeError):
        raise Error(
            "M and K have no modes to damp. Check that the masses are positive and that K holds what has no mass."
        ) from None
    squares, sizes, errors = eigen.quotients(K, shapes), eigen.term_sizes(M, K, shapes), digits.rounding(K)
    left = np.abs(squares)
    rounded = left < (0 if errors is None else eigen.quotients(errors, np.abs(shapes)))
    loose = rounded | (left < np.minimum(slow, FAINT * sizes))
    if found and loose.all() and len(loose) < 32:
        return _modes(M, K, 2 * len(loose), slow)
    if loose.all() or left[~loose].min() < _APART * left[loose].max(initial=0):
        if (rounded & (left > eigen.RIGID * sizes)).any() and not digits.may_be_exact(K):
            raise Error(
                "K has too few digits to tell whether its lowest modes are rigid or flexible, so they cannot be "
                "damped. Export K with all its digits, or give the damping matrix itself."
            )
        loose[:] = False
    squares = eigen.resolved(K, shapes * ~loose, sizes)
    # A sweep's folder knows its model by the bits of C, so a solver's own value stands wherever it is right.
    squares = np.where((squares != 0) & _agree(estimates, squares, sizes), estimates, squares)
    order = np.argsort(squares)
    return squares[order], shapes[:, order]


def _frequencies(squares: np.ndarray) -> np.ndarray:
    if squares[0] < 0:
        raise Error(
            "K is unstable: a mode has negative stiffness. Attach that stiffness as a Spring, afterwards. If the "
            "structure is free to move, export K with all its digits."
        )
    return np.sqrt(squares)


def _deforming_mass(M: Any, K: Any, lower: float, highest: float) -> Any:
    """P^T M P, where P takes the rigid motion out of a velocity: the part of M that the deformation moves.

    Every coordinate has a share in the rigid motion, which fills the matrix. So in a large structure it is read from a
    few coordinates, with weights that are exact for the modes up to ten times the frequency `highest`.
    """
    from scipy import linalg, sparse

    exact = digits.is_exact_network(K, FAINT * abs(K).sum(axis=1))
    slow = 0.0 if exact else (_SLOW * lower) ** 2
    if eigen.is_supported(K, 10 * max(digits.doubt(K), FAINT if slow else 1e-13)):
        return M
    masses, (squares, shapes) = M.diagonal(), _modes(M, K, 2, slow)
    if squares.all():
        return M
    size, read = np.count_nonzero(masses), np.flatnonzero(masses)
    while size > _FULL and (len(squares) < 32 or (squares[-1] < 100 * highest**2 and len(squares) < 128)):
        squares, shapes = _modes(M, K, max(32, 2 * len(squares)), slow)
    weights = momenta = M @ shapes[:, squares == 0]
    if size > _FULL and len(squares) < size:
        read = linalg.qr(shapes.T * np.sqrt(masses), mode="r", pivoting=True)[1][: len(squares)]
        weights = np.zeros_like(momenta)
        weights[read] = np.linalg.solve(shapes[read].T, np.eye(len(squares))[:, squares == 0])
    elif size > MAX_MODAL:
        raise Error(f"Rayleigh: the rigid-body modes of {size:,} coordinates were not found. Give C = b K instead.")
    rigid = sparse.csr_array((momenta - weights / 2) @ weights[read].T) @ sparse.eye_array(len(masses)).tocsr()[read]
    return M - rigid - rigid.T


@dataclasses.dataclass(frozen=True)
class Rayleigh:
    """C = a M + b K, with the damping `ratio` in two `modes`, counted from 1, or else at two frequencies `hz`.

    In a structure that is free to move, a M acts only on the deformation, so rigid motion meets no damping force.
    """

    ratio: float
    modes: tuple[int, int] | None = None
    hz: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if len(_ratios(self.ratio, "Rayleigh: ratio")) != 1:
            raise Error("Rayleigh takes one ratio. For a ratio in each mode, use Modal.")
        if self.modes is not None and self.hz is not None:
            raise Error("Rayleigh got both modes and hz; give one of them.")
        for name, pair in (("modes", self.modes), ("hz", self.hz)):
            if pair is not None and (len(values := row(pair, f"Rayleigh: {name}")) != 2 or values.min() <= 0):
                raise Error(
                    f"Rayleigh: {name} is {pair!r:.60}; give two positive numbers, such as (1, 3).", parameter=name
                )

    def matrix(self, M: Any, K: Any) -> Any:
        """The sparse damping matrix. By default the modes are the first two."""
        M, K = _pair(M, K, "Rayleigh")
        if self.hz is None:
            size = np.count_nonzero(M.diagonal())
            modes = [
                count(mode, "Rayleigh: modes") for mode in ((1, min(2, size)) if self.modes is None else self.modes)
            ]
            if max(modes) > size:
                raise Error(f"Rayleigh: there is no mode {max(modes)}; the structure has {size}.")
            frequencies = _frequencies(_modes(M, K, max(modes))[0])
            first, second = frequencies[np.array(modes) - 1]
            if not first or not second:
                free = np.count_nonzero(frequencies == 0)
                raise Error(f"Rayleigh: mode {min(modes)} moves freely. Choose modes above {free}, or give hz=.")
        else:
            first, second = 2 * np.pi * np.ravel(self.hz)
        mass = _deforming_mass(M, K, min(first, second), max(first, second))
        return (2 * self.ratio / (first + second) * (first * second * mass + K)).tocsr()


@dataclasses.dataclass(frozen=True)
class Modal:
    """The damping `ratio` in every mode. A list gives one for each mode from the lowest; its last goes for the rest."""

    ratio: Any

    def __post_init__(self) -> None:
        _ratios(self.ratio, "Modal: ratio")

    def matrix(self, M: Any, K: Any) -> np.ndarray:
        """The damping matrix, which is dense."""
        M, K = _pair(M, K, "Modal")
        if M.shape[0] > MAX_MODAL:
            raise Error(
                f"Modal damping of {M.shape[0]:,} coordinates is too dense ({MAX_MODAL:,} at most); use Rayleigh."
            )
        (squares, shapes), given = _modes(M, K), _ratios(self.ratio, "Modal: ratio")
        if len(given) > len(squares):
            raise Error(f"Modal has {len(given)} ratios, and the structure only {len(squares)} mode(s).")
        frequencies, ratios = _frequencies(squares), np.pad(given, (0, len(squares) - len(given)), "edge")
        for i in np.flatnonzero((np.diff(frequencies) < _REPEATED * frequencies[1:]) & (np.diff(ratios) != 0))[:1]:
            raise Error(
                f"Modal: modes {i + 1} and {i + 2} share the frequency {frequencies[i] / (2 * np.pi):.4g} Hz, so any "
                f"mix of them is a mode, and nothing says which gets {ratios[i]:g} and which {ratios[i + 1]:g}. Give "
                "them one ratio, or give the damping matrix itself."
            )
        inertias = M @ shapes
        return inertias * (2 * ratios * frequencies) @ inertias.T


for _kind in (Rayleigh, Modal):
    _kind.__init__ = strict(_kind.__init__)  # type: ignore[method-assign]


class DampingMatrix(Block):
    """Forces -scale C (v - v_base) on several masses, with the reaction on the base: `between=(base, mass1, ...)`."""

    C: Square
    scale: float = 1.0

    inputs = outputs = ()

    @property
    def ends(self) -> int:  # type: ignore[override]
        return self.C.shape[0] + 1

    @property
    def kind(self) -> Any:
        return DampingMatrix, id(self.C)

    def __repr__(self) -> str:
        return f"DampingMatrix({self.ends - 1} masses)"

    def parameters(self) -> dict[str, float]:
        return {"scale": self.scale}

    def lower(self, group: Group, ports: Ports) -> Ports:
        circuit = group.circuit
        speeds, loads = (np.array([ports[f"{key}[{i}]"] for i in range(self.ends)]).T for key in ("_v", "_restoring"))
        for name, block, v, load in zip(group.names, group.blocks, speeds, loads):
            names = [name] * (self.ends - 1)
            relative, unscaled = circuit.combine(names, "v", (v[1:], 1), (v[:1], -1)), circuit.combine(names, "force")
            add_product(circuit, unscaled, relative, self.C)
            force = Group(circuit, [block] * len(names), names).scaled("force", unscaled, parameter("scale"))
            circuit.add(load[1:], force, -1)
            circuit.add(load[:1].repeat(len(force)), force)
            circuit.accounts.append(Account("work", names, force, relative))
        return {}
