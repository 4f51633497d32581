"""Hum and spikes that the displacement's sensor picks up, and that the force shows to be no motion."""

import numpy as np

from swaygraph.errors import Error
from swaygraph.signals.differentiation import median

_ABOVE = 8  # times the highest frequency of the motion
_CYCLES = 64  # of a tone in the record, to judge whether it is steady
_LOBE = 4  # frequencies on each side of a tone, over which the window spreads it
_PARTS = 8  # stretches of the record, in each of which a steady tone has the same amplitude and phase
_BESIDE = 8  # samples on each side of a spike
_WIDEST = 3  # samples in a spike


def hum(d: np.ndarray, force: np.ndarray) -> np.ndarray | None:
    """A steady, lone tone in `d`, far above the motion, if the force would show it and does not."""
    if (size := len(d)) < 4 * _CYCLES:
        return None
    from scipy.fft import next_fast_len, rfft

    window, length = _window(size), next_fast_len(size, real=True)
    power = abs(rfft((d - d.mean()) * window, length)) ** 2
    sums, bins = power.cumsum(), np.arange(len(power))
    top = max(1, int(np.searchsorted(sums, 0.95 * sums[-1])))
    if (lowest := max(_CYCLES, _ABOVE * top)) >= len(power) - _LOBE:
        return None
    speeds = power * bins**2
    at = lowest + int(power[lowest:-_LOBE].argmax())
    # The harmonics of a periodic motion have neighbours of their own size.
    others = np.append(power[int(at / 1.3) : at - _LOBE], power[at + _LOBE + 1 : int(at * 1.3)])
    if power[at] <= 10 * others.max() or speeds[at] < 1e-6 * speeds[:lowest].sum():
        return None
    from scipy.optimize import minimize_scalar

    samples, step, weighted = np.arange(size), 2 * np.pi / length, (d - d.mean()) * window

    def amplitude(shift: float, values: np.ndarray = weighted) -> complex:
        return complex(2 * (values @ np.exp(-1j * step * (at + shift) * samples)) / window.sum())

    shift = minimize_scalar(lambda x: -abs(amplitude(x)), bounds=(-1, 1), method="bounded").x
    frequency, height = step * (at + shift), amplitude(shift)
    wave = height * np.exp(1j * frequency * samples)
    span = (size - 2) // _PARTS
    left, whole = (np.diff(x, 2)[: span * _PARTS].reshape(_PARTS, span) for x in (d - wave.real, wave))
    if abs(2 * (left / whole) @ _window(span)).max() > 0.35 * _window(span).sum():
        return None
    # The stiffness and the damping of the slow motion say how much force the tone would cause.
    slow, forces = rfft(weighted, length)[:lowest], rfft((force - force.mean()) * window, length)
    causes = np.array([slow, 1j * step * bins[:lowest] * slow])
    gains = np.linalg.lstsq(causes.view(float).T, forces[:lowest].view(float), rcond=None)[0]
    if np.linalg.norm(gains @ causes) <= 0.5 * np.linalg.norm(forces):
        return None
    expected = np.hypot(gains[0], gains[1] * frequency) * abs(height)

    def heard(values: np.ndarray) -> tuple[float, float]:
        """The amplitude of the tone in some values, and that of the frequencies beside it."""
        spectrum = rfft(values := (values - values.mean()) * window, length)
        beside = np.append(spectrum[at - 6 * _LOBE : at - _LOBE], spectrum[at + _LOBE : at + 6 * _LOBE])
        return abs(amplitude(shift, values)), 2 * np.sqrt(np.mean(abs(beside) ** 2)) / window.sum()

    # The jumps of friction spread over all frequencies and can hide the tone, so it is also sought without them.
    changes = np.diff(force, prepend=force[0])
    changes[abs(changes) > 5 * median(abs(changes))] = 0
    (felt, floor), (between, its_floor) = heard(force), heard(changes)
    least = 0.01 * abs(height) * force.std() / d.std()
    silent = felt < max(3 * floor, least) and between < max(4 * its_floor, frequency * least)
    return wave.real if silent and felt + 2 * floor < expected / 4 else None


def _window(size: int) -> np.ndarray:
    """A window through which a large, slow motion leaks nothing to high frequencies."""
    return np.square(np.sin(np.pi / size * np.arange(size)) ** 2)


def without_spikes(d: np.ndarray, force: np.ndarray, noise: float) -> np.ndarray:
    """`d`, less the few samples that leap out of a level with this much `noise` while the force stays as it was."""
    steps = abs(np.diff(d, 2, prepend=d[0], append=d[-1])) > 5 * noise
    at = np.flatnonzero(np.convolve(steps, np.ones(_WIDEST), "same"))
    near = np.add.outer(at.clip(_BESIDE, len(d) - 1 - _BESIDE), np.arange(-_BESIDE, _BESIDE + 1))
    level, held = median(d[near]), median(force[near])
    quiet = np.sort(abs(d[near] - level[:, None]))[:, -1 - _WIDEST] < 3.5 * noise
    jolts = abs(force.take(np.add.outer(at, (-1, 0, 1)), mode="clip") - held[:, None]).max(axis=1)
    unfelt = jolts <= 3 * np.sort(abs(force[near] - held[:, None]))[:, -3 - _WIDEST] + 1e-3 * force.std()
    spikes = quiet & (abs(d[at] - level) > 5 * noise) & (unfelt | (jolts < 4 * median(abs(np.diff(force)))))
    if not spikes.any():
        return d
    mended = d.copy()
    mended[at[spikes]] = level[spikes]
    return mended


def refuse_dropout(d: np.ndarray, force: np.ndarray) -> None:
    """Raise an error if a few samples leap far off a smooth curve while the force carries on as it was."""
    if len(d) < 8 * _BESIDE or not np.ptp(force):
        return
    sizes, least = abs(np.diff(d, 4)), 1e-3 * np.ptp(d)
    start = int(sizes[_BESIDE:-_BESIDE].argmax())
    if sizes[start + _BESIDE] <= max(least, 10 * median(sizes[start : start + 2 * _BESIDE + 1])):
        return
    near = slice(start, start + 2 * _BESIDE + 5)
    fourth, jolts = np.diff([d[near], force[near]], 4)
    patterns = np.diff(np.eye(len(fourth) + 4), 4, axis=0)  # what a leap of each sample adds to the differences
    for first in range(_BESIDE - 1, _BESIDE + 4):
        own = patterns[:, first : first + _WIDEST]
        leaps, reached = np.linalg.lstsq(own, fourth, rcond=None)[0], own.any(axis=1)
        lone = abs(leaps).max() > max(least, 20 * abs(fourth - own @ leaps).max())
        if lone and abs(jolts[reached]).max() <= 3 * abs(jolts[~reached]).max():
            at = start + first + (worst := int(abs(leaps).argmax()))
            raise Error(
                f"Measurement: d[{at}] is {d[at]:.4g} where the curve leads to {d[at] - leaps[worst]:.4g}, and the "
                "force shows no such leap. Replace the samples that dropped out, or use those on one side of them."
            )
