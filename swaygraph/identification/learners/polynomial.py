"""A polynomial force-state map, by linear least squares."""

from collections.abc import Sequence

import numpy as np

from swaygraph.blocks.elements.forcestate import PolynomialMap
from swaygraph.errors import Error, count
from swaygraph.identification.learners.base import Learner
from swaygraph.identification.samples import pool
from swaygraph.signals.measurement import Measurement


class Polynomial(Learner):
    """Learns a `PolynomialMap` with every term d^i v^j for which 1 <= i + j <= `degree`."""

    degree: int = 3

    def __post_init__(self) -> None:
        if count(self.degree, "Polynomial: degree") > 15:
            raise Error(f"Polynomial: degree is {self.degree}; it must be at most 15.")

    def learn(self, data: Sequence[Measurement], seed: int) -> list[PolynomialMap]:
        samples, degree = pool(data), int(self.degree)
        d_scale, v_scale = np.abs(samples.range).max(axis=1)
        i, j = np.indices((degree + 1, degree + 1))
        used = (i + j >= 1) & (i + j <= degree)
        columns = np.polynomial.polynomial.polyvander2d(samples.d / d_scale, samples.v / v_scale, [degree, degree])
        coefficients, weight = np.zeros(used.shape), samples.weight
        coefficients[used] = np.linalg.lstsq(weight[:, None] * columns[:, used.ravel()], weight * samples.force, 1e-8)[
            0
        ]
        return [PolynomialMap(coefficients / (d_scale**i * v_scale**j), samples.range)]
