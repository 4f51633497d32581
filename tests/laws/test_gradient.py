"""Many slopes of one law at once, against differences."""

import ctypes

import numpy as np
import pytest

from swaygraph.laws.calculus import gradient
from swaygraph.laws.expression import evaluate, parameter, variable
from swaygraph.laws.functions import clip, copysign, exp, log, maximum, sqrt, tanh, where
from swaygraph.laws.kernel import kernel, partials

x, y, p = variable("x"), variable("y"), parameter("p")
LAWS = [
    tanh(p * x + y) * exp(-y * y) / (1 + x * x),
    y - copysign(y, x) * abs(x) ** p,
    p * x + sqrt(maximum(0, x)) * y,
    where(x > 0, y * log(x), p * y),
    clip(x * y, -0.3, p / 9),
]
POINTS = dict(zip("xy", np.random.default_rng(0).normal(size=(2, 13))), p=1.7)


def difference(law, name):
    low, high = (evaluate(law, POINTS | {name: POINTS[name] + step}) for step in (-1e-6, 1e-6))
    return (high - low) / 2e-6


@pytest.mark.parametrize("law", LAWS, ids=range(len(LAWS)))
def test_slopes_equal_differences_also_beside_a_branch_that_is_not_finite(law):
    for name, slope in zip("xyp", gradient(law, "xyp")):
        np.testing.assert_allclose(evaluate(slope, POINTS), difference(law, name), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("law", LAWS, ids=range(len(LAWS)))
def test_one_kernel_gives_all_the_slopes(law):
    code, reads, constants = kernel(law)
    slopes, names = partials(code, ("0", "1"))
    work, out = np.pad([POINTS[name] for name in reads], [(0, 0), (0, 3)]), np.zeros((2, 16))
    numbers = np.repeat([evaluate(each, POINTS) for each in constants], 8)
    arrays = work, np.array([13, ~0, 0, 0, 16]), numbers, out
    ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 4)(slopes.address)(*(each.ctypes.data for each in arrays))
    assert names == {"0": 0, "1": 1}
    for row, name in zip(out, reads):
        np.testing.assert_allclose(row[:13], difference(law, name), rtol=1e-6, atol=1e-8)
