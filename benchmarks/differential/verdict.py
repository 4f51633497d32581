"""Holding a result to what docs/solvers.md promises for the default solver."""

import contextlib
import itertools
from typing import NamedTuple

import numpy as np

import swaygraph as sg
from benchmarks.differential import reference, subject
from benchmarks.differential.draw import draw

VERDICTS = ("ok", "chaotic", "unjudged", "refused", "timed out", "crashed", "wrong")
PROMISED = {"x": 1e-4, "d": 1e-3, "force": 1e-3, "a_abs": 1e-3}
TOLERANCES = (1e-7, 3e-9, 1e-10, 3e-12, 1e-13)
CERTAIN = 0.1
"""The share of the promised error within which two solutions of the reference must agree."""


class Outcome(NamedTuple):
    error: float
    """The largest error, as a multiple of what is promised."""
    verdict: str
    detail: str = ""
    cautions: tuple = ()


def bounds(case, expected):
    """The error that the manual allows in each port."""
    names, _, kinds = np.array([port.rpartition(".") for port in expected.ports]).T
    peaks, units = expected.peaks[0], np.array([case.units[kind] for kind in kinds])
    family = np.where(kinds == "d", "x", kinds)
    largest = np.array([peaks[family == kind].max() for kind in family])
    largest = np.where(largest > 1e-12 * units, largest, units)  # Where nothing moves, the peaks are rounding noise.
    floors = np.where(np.isin(names, list(case.stiff)) & (kinds != "x"), 1e-3, 1e-6) * largest
    return np.array([PROMISED[kind] for kind in kinds]) * np.maximum(peaks, floors)


def compare(case, expected, samples, peaks):
    """The largest error as a multiple of what is promised, and where it is."""
    errors = np.vstack([np.abs(samples - expected.samples).min(axis=0), np.abs(peaks - expected.peaks).min(axis=0)])
    errors = np.nan_to_num(errors / bounds(case, expected), nan=np.inf)
    i, j = np.unravel_index(errors.argmax(), errors.shape)
    if i == len(samples):
        where = f"the peak of {expected.ports[j]} is {peaks[j]:.6g}, not {expected.peaks[0, j]:.6g}"
    else:
        where = f"{expected.ports[j]}[{i}] is {samples[i, j]:.6g}, not {expected.samples[0, i, j]:.6g}"
    return float(errors[i, j]), where


def certified(case):
    """Each solution of the reference that agrees with the one before it, as the tolerance is tightened."""
    before = None
    for tolerance in TOLERANCES:
        with contextlib.suppress(reference.Failed):
            response = reference.solve(case, tolerance)
            if before and compare(case, response, before.samples[0], before.peaks[0])[0] <= CERTAIN:
                yield response
            before = response


def chaotic(case):
    """The manual's test, made on the reference: a change of 1e-9 in the input moves a displacement by over 1e-4."""
    try:
        plain, moved = (reference.solve(case, 1e-12, factor) for factor in (1, 1 + 1e-9))
    except reference.Failed:
        return False
    beyond = np.abs(moved.samples[0] - plain.samples[0]).max(axis=0) > bounds(case, plain)
    return any(far and port.endswith(".x") for far, port in zip(beyond, plain.ports))


def judge_case(case, seconds=None):
    try:
        result = subject.simulate(case, reference.ports(case), seconds)
    except sg.Error as error:
        return Outcome(np.nan, "refused", str(error))
    except subject.TimedOut:
        return Outcome(np.nan, "timed out", f"no answer in {seconds:g} s")
    except Exception as error:
        return Outcome(np.nan, "crashed", repr(error))
    verdict, error, where = "unjudged", np.nan, "the reference does not agree with itself"
    for expected in itertools.islice(certified(case), 2):  # A finer solution gives a second chance.
        verdict, (error, where) = "wrong", compare(case, expected, result.samples, result.peaks)
        if error <= 1:
            return Outcome(error, "ok", where, result.cautions)
    return Outcome(error, "chaotic" if chaotic(case) else verdict, where, result.cautions)


def judge(seed, seconds=None):
    """The `Outcome` of a seed's model. `seconds` limits swaygraph's processor time."""
    return judge_case(draw(seed), seconds)
