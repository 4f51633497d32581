"""Judge random models against an independent reference. The exit status is 1 if any is wrong or crashes."""

import argparse
import functools
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.differential import gradients
from benchmarks.differential.draw import draw
from benchmarks.differential.verdict import VERDICTS, judge


def report(seeds, outcomes):
    """Lists every model that is not plainly right as it comes, and then the totals."""
    seen = {}
    for seed, outcome in zip(seeds, outcomes):
        seen[seed] = outcome
        if outcome.verdict != "ok":
            size = f" ({outcome.error:.3g} times the bound)" if outcome.error > 0 else ""
            print(f"seed {seed}: {outcome.verdict}{size}: {outcome.detail}", flush=True)
        for message in outcome.cautions:
            print(f"seed {seed}: caution: {message}", flush=True)
    verdicts = [outcome.verdict for outcome in seen.values()]
    print(", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in VERDICTS))
    print(f"{sum(bool(outcome.cautions) for outcome in seen.values())} of these gave a caution")
    if errors := [outcome.error for outcome in seen.values() if outcome.verdict == "ok"]:
        print(f"errors of those that are ok, over the bound: median {np.median(errors):.2g}, largest {max(errors):.2g}")
    return int("wrong" in verdicts or "crashed" in verdicts)


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.differential", description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="how many models (default 2000)")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default 0)")
    parser.add_argument("--seed", type=int, nargs="+", help="judge only these seeds")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes (default 1)")
    parser.add_argument("--limit", type=float, default=60, help="swaygraph's processor seconds a model (default 60)")
    parser.add_argument("--show", type=int, metavar="SEED", help="print the script that runs this model, and stop")
    parser.add_argument("--gradients", action="store_true", help="judge derivatives, against differences of runs")
    options = parser.parse_args(arguments)
    if options.show is not None:
        print(draw(options.show).script())
        return 0
    seeds = options.seed or range(options.first, options.first + options.count)
    task = functools.partial(gradients.judge if options.gradients else judge, seconds=options.limit)
    if options.jobs == 1:
        return report(seeds, map(task, seeds))
    with ProcessPoolExecutor(options.jobs) as pool:
        return report(seeds, pool.map(task, seeds))


if __name__ == "__main__":
    sys.exit(main())
