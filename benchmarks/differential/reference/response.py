"""The ports that are judged, at the output times and at their peaks, from the steps of an integration."""

from typing import NamedTuple

import numpy as np

from benchmarks.differential.reference.bodies import assemble

THIRDS = np.linspace(0, 1, 4)
"""Where in a step its four values are stored."""


class Response(NamedTuple):
    """The first axis of each array has two entries, either of which is right. They differ only on a jump."""

    ports: list
    samples: np.ndarray
    peaks: np.ndarray


def ports(case):
    bodies = assemble(case)
    names = [f"{name}.{port}" for port in ("x", "a_abs") for name in bodies.names]
    names += [f"{name}.{port}" for name in case.elements for port in ("d", "force")]
    return names + [f"{name}.x" for name in bodies.massless]


def _weights(shares):
    """Lagrange's weights of a step's four values, at some shares of its length."""
    return np.vander(shares, 4) @ np.linalg.inv(np.vander(THIRDS))


def respond(case, system, times, history, first, last, jumps, margin):
    """`first` and `last` are the values at the start and just after the end.

    A jump is its time, the uncertainty of that time, and the values before and after it.
    """
    names, bodies = ports(case), system.bodies
    select = np.eye(len(last))[:, [system.columns[port] for port in names if port in system.columns]]
    select = np.hstack([select, select[:, : len(bodies.names)] @ bodies.recovery.T])
    history, last, t = history @ select, last @ select, case.dt * np.arange(case.samples + 1)
    steps = np.searchsorted(times, t[:-1] + margin, side="right") - 1
    shares = np.clip((t[:-1] - times[steps]) / np.diff(times)[steps], 0, 1)
    samples = np.array([np.vstack([np.einsum("ij,ijk->ik", _weights(shares), history[steps]), last])] * 2)
    samples[:, 0] = first @ select
    for when, uncertainty, before, after in jumps:
        near, change = (np.abs(t - when) <= uncertainty) & (t > 0), (after - before) @ select
        samples[1, near] += np.where(t[near] + margin >= when, -1, 1)[:, None] * change
    # When one slider stops, another may be freed and turned back within a step that is as short as rounding.
    heights = np.where((np.diff(times) > 1e-11 * times[1:])[:, None], np.abs(history).max(axis=1), -1.0)
    fine, highest = _weights(np.linspace(0, 1, 61)), heights >= 0.98 * heights.max(axis=0)
    peaks = np.array([np.abs(history[highest[:, i], :, i] @ fine.T).max(initial=0) for i in range(len(names))])
    peaks = np.maximum(peaks, np.abs(samples[0, 0]))
    return Response(names, samples, np.array([peaks, np.maximum(peaks, np.abs(last))]))
