"""How far the entries of an exported stiffness matrix may be from the true ones, judged by their own digits."""

from typing import Any

import numpy as np

_FEWEST, _MOST = 5, 14  # significant digits; fewer are taken as typed by hand, and more as complete
_SAMPLE = 500  # distinct entries whose digits are read


def rounding(K: Any) -> Any:
    """Half a unit in the last place of each entry of a sparse K, or None if nothing shows that they were rounded.

    An export keeps a number of significant digits, a number of decimals, or single precision. Round numbers and their
    sums, such as 1e9 + 1000, are taken as exact.
    """
    errors = abs(K)
    errors.eliminate_zeros()
    sizes = np.unique(errors.data)
    figures, powers = _printed(sizes)
    if sum(len(each) - each.count("0") >= _FEWEST - 1 for each in figures) < 2:
        return None
    units, digits = np.zeros(errors.nnz), max(map(len, figures))
    if _FEWEST <= digits <= _MOST:
        finest = min(power + 1 - len(each) for power, each in zip(powers, figures))
        units = 10.0 ** np.maximum(np.floor(np.log10(errors.data)) + 1 - digits, finest)
    if digits > 7 and sizes[-1] < 1e38 and (sizes.astype(np.float32) == sizes).all():
        units = np.maximum(units, np.spacing(errors.data.astype(np.float32)))
    errors.data = units / 2
    return errors if units.any() and not is_exact_network(K, errors.sum(axis=1)) else None


def _printed(sizes: np.ndarray) -> tuple[list[str], list[int]]:
    """The significant figures of a sample of these numbers, and their powers of ten."""
    printed = [f"{size:.{_MOST}e}".split("e") for size in sizes[:: len(sizes) // _SAMPLE + 1]]
    return [mantissa.replace(".", "").rstrip("0") for mantissa, _ in printed], [int(power) for _, power in printed]


def may_be_exact(K: Any) -> bool:
    """Whether half of the distinct entries have two digits fewer than the longest, as in a mesh of round dimensions."""
    lengths = np.array([*map(len, _printed(np.unique(np.abs(K.data)))[0])])
    return bool(np.mean(lengths <= lengths.max() - 2) >= 0.5)


def doubt(K: Any) -> float:
    """The largest `rounding` on the diagonal, as a share of its entry."""
    errors = rounding(K)
    return 0.0 if errors is None else float((errors.diagonal() / np.abs(K.diagonal()).clip(1e-300)).max())


def is_exact_network(K: Any, margins: np.ndarray) -> bool:
    """Whether K is of plain springs, and each row adds up to zero or to a support that is beyond its margin."""
    entries, supports = K.tocoo(), np.abs(K.sum(axis=1))
    if (entries.data[entries.row != entries.col] > 0).any():
        return False
    return bool(((supports <= 1e-15 * abs(K).sum(axis=1)) | (supports > margins)).all())
