"""Fewer samples of the same tests, on which a search is quicker."""

from collections.abc import Sequence

import numpy as np

from swaygraph.identification.freerun.motion import Motion

_TRAVEL = 0.98  # the share of the distance travelled that must be left


def thinned(
    motions: Sequence[Motion], forces: Sequence[np.ndarray], wanted: int
) -> tuple[list[Motion], list[np.ndarray]]:
    """About the `wanted` number of samples in all, or as many more as it takes to follow the motion."""
    most = max(1, sum(map(len, forces)) // wanted)
    strides = [_stride(motion.d, most) for motion in motions]
    return list(map(_every, motions, strides)), [force[::stride] for force, stride in zip(forces, strides)]


def _stride(d: np.ndarray, stride: int) -> int:
    travel = np.abs(np.diff(d)).sum()
    while stride > 1 and np.abs(np.diff(d[::stride])).sum() < _TRAVEL * travel:
        stride = min(stride - 1, int(0.85 * stride))
    return max(1, stride)


def _every(motion: Motion, stride: int) -> Motion:
    """The inputs are averaged, since they may switch between the samples that are kept."""
    if stride == 1:
        return motion
    from scipy.ndimage import convolve1d

    hat = np.bartlett(2 * stride + 1) / stride
    inputs = {name: convolve1d(values, hat, mode="nearest")[::stride] for name, values in motion.inputs.items()}
    d, v, curved = motion.d[::stride], motion.v[::stride], motion.tangents is not None
    return Motion(motion.dt * stride, d, v, inputs, curved, quasi_static=motion.quasi_static)
