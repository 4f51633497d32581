"""Print the tables of docs/benchmarks.md. Run it with nothing else running."""

import argparse
import importlib

from benchmarks import race
from benchmarks import workloads as wl

PARTS = (
    "workloads",
    "scaling",
    "buildings",
    "stepping",
    "gradients",
    "features",
    "spectra",
    "training",
    "fitting",
    "marquardt",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}, or single workloads: {', '.join(wl.NAMES)}")
parser.add_argument("--all-peers", action="store_true", help=f"also {', '.join(race.SLOW)}, which take many minutes")
options = parser.parse_args()
if unknown := set(options.parts) - {*PARTS, *wl.NAMES}:
    parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
if single := [name for name in options.parts if name in wl.NAMES]:
    race.main(options.all_peers, single)
for part in (part for part in PARTS if part in options.parts or not options.parts):
    if part == "workloads":
        race.main(options.all_peers)
    else:
        importlib.import_module(f"benchmarks.{part}").main()
