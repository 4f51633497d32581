"""Running a case in swaygraph, with default settings."""

import contextlib
import signal
import warnings
from typing import NamedTuple

import numpy as np

import swaygraph as sg


class TimedOut(BaseException):
    """This is no `Exception`, so that nothing inside swaygraph can take it for a failure of its own."""


class Result(NamedTuple):
    samples: np.ndarray
    peaks: np.ndarray
    cautions: tuple


def simulate(case, ports, seconds=None):
    with warnings.catch_warnings(record=True) as caught, limited(seconds):
        warnings.simplefilter("always", sg.Caution)
        exec(case.script(), names := {})
        samples, peaks = zip(*((names["run"][port], names["run"].peak(port)) for port in ports))
    return Result(np.column_stack(samples), np.array(peaks), tuple(str(warning.message) for warning in caught))


@contextlib.contextmanager
def limited(seconds):
    """Processor time is counted, so that a busy machine causes no time-outs."""

    def stop(*_):
        raise TimedOut

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds or 0, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
