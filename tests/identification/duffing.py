"""The specimen, test set and space of Milicevic and Altay."""

import functools
import subprocess
import sys
import time

import swaygraph as sg

K, K3, C = 39.48, 10.0, 1.25
DAMPER = sg.Duffing(K, K3, C)
RIG = sg.ShakeTable(DAMPER, mass=1, noise=0.03)
SWEEP = sg.Chirp(20, 0.5, 3, 50)
SPACE = sg.Space(sg.Sine, amplitude=(1, 20), hz=(0.1, 10), duration=20)
QUICK = sg.Coverage(candidates=64)


@functools.cache
def sweep_test():
    return RIG.run(SWEEP, noise=0)


def kill_when(path, command):
    """Start a process, and kill it outright as soon as it has written this file."""
    with subprocess.Popen([sys.executable, *map(str, command)]) as process:
        while not path.exists():
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    assert process.returncode != 0
