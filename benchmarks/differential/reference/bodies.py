"""The matrices of a case's masses and structures, with the massless coordinates condensed."""

from typing import NamedTuple

import numpy as np
from scipy import linalg


class Bodies(NamedTuple):
    names: list
    mass: np.ndarray
    damping: np.ndarray
    stiffness: np.ndarray
    influence: np.ndarray
    x0: np.ndarray
    v0: np.ndarray
    massless: list
    recovery: np.ndarray
    """The displacements of the massless coordinates are this matrix times those of the others."""


def assemble(case):
    each = [(_mass if body.kind == "Mass" else _structure)(name, body) for name, body in case.bodies.items()]
    return Bodies(*map(_join, zip(*each)))


def _join(items):
    if isinstance(items[0], list):
        return [name for names in items for name in names]
    return np.concatenate(items) if items[0].ndim == 1 else linalg.block_diag(*items)


def _mass(name, body):
    zero, start = np.zeros((1, 1)), np.array([[body.x0], [body.v0]])
    return Bodies([name], np.array([[body.m]]), zero, zero, np.ones(1), *start, [], np.zeros((0, 1)))


def _structure(name, body):
    m, k = np.array(body.M), np.array(body.K)
    heavy, names = np.diag(m) > 0, np.array([f"{name}.dof{i + 1}" for i in range(len(m))])
    recovery = -np.linalg.solve(k[~heavy][:, ~heavy], k[~heavy][:, heavy])
    m, k = m[heavy][:, heavy], k[heavy][:, heavy] + k[heavy][:, ~heavy] @ recovery
    vectors = np.array([body.influence, body.x0, body.v0])[:, heavy]
    return Bodies(names[heavy].tolist(), m, _damping(body.C, m, k), k, *vectors, names[~heavy].tolist(), recovery)


def _damping(rule, m, k):
    if rule is None:
        return 0 * m
    squares, shapes = linalg.eigh(k, m)
    omega = np.sqrt(squares)
    if rule.kind == "Rayleigh":
        first, second = 2 * np.pi * np.array(rule.hz) if "hz" in rule.parameters else omega[:2]
        return 2 * rule.ratio * (first * second * m + k) / (first + second)
    ratios = np.atleast_1d(rule.ratio).take(range(len(m)), mode="clip")
    return m @ shapes @ np.diag(2 * ratios * omega) @ shapes.T @ m
