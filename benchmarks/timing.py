"""Clocks, memory, fresh processes and tables."""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def least(function, seconds=0.5):
    """The least wall time of a call, over repeats that fill `seconds`: at least three, unless they are long."""
    times = []
    while sum(times) < seconds or (len(times) < 3 and sum(times) < 8 * seconds):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def fresh(module, *arguments, cores=1, timeout=300, **environment):
    """Run a module in a new process. Returns what it passes to `answer`, or its last error line as a string."""
    variables = os.environ | ONE_THREAD | {"MPLBACKEND": "Agg", "BENCHMARK_STARTED": str(time.time())} | environment
    pin = None
    if hasattr(os, "sched_setaffinity"):
        allowed = sorted(os.sched_getaffinity(0))[-cores:]
        pin = lambda: os.sched_setaffinity(0, allowed)  # noqa: E731
    command = [sys.executable, "-m", module, *map(str, arguments)]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, env=variables, cwd=ROOT, preexec_fn=pin
        )
    except subprocess.TimeoutExpired:
        return "timed out"
    lines = [line for line in done.stdout.splitlines() if line.startswith("RESULT ")]
    return json.loads(lines[-1][7:]) if lines else (done.stderr.strip().splitlines() or ["no result"])[-1][:80]


def since_start():
    """Seconds since `fresh` started this process."""
    return time.time() - float(os.environ["BENCHMARK_STARTED"])


def resident_megabytes(peak=False):
    """This process's resident memory, now or at its peak. It is NaN except on Linux.

    The peak that `getrusage` gives would not do, since a process inherits it from its parent.
    """
    if sys.platform != "linux":
        return math.nan
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text("utf-8").splitlines())
    return int(status["VmHWM" if peak else "VmRSS"].split()[0]) * 1024 / 1e6


def answer(**values):
    print("\nRESULT", json.dumps(values), flush=True)


def table(title, headings, rows):
    print(f"\n## {title}\n\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def milliseconds(seconds):
    return f"{1e3 * seconds:.3g}" if seconds < 1 else f"{1e3 * seconds:.0f}"
