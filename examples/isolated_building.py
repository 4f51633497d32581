"""How far do the corner bearings of an isolated building that twists travel, and is its moat wide enough?

    python isolated_building.py [FOLDER] [--quick]

FOLDER holds the 22 far-field pairs of FEMA P695, as `farfield_recorded_g.npz` with `farfield_index.csv`. Without it,
the study uses generated motions. It writes isolated.png.
"""

import argparse
import csv
import itertools
import math
from pathlib import Path

import numpy as np

import swaygraph as sg

G, FLOORS, MOAT = 9.80665, 5, 0.45
WIDTH, DEPTH, MASS = 35.0, 21.0, 6.6e5  # of each floor
INERTIA = MASS * (WIDTH**2 + DEPTH**2) / 12
PLACES = [*itertools.product(7.0 * np.arange(6) - 18.7, 7.0 * np.arange(4) - 12.5)]  # from the centre of mass
CORNERS = [f"bearing{i}.d" for i in (0, 3, 20, 23)]


def pairs(folder, quick):
    if folder is None:
        motions = [sg.kanai_tajimi(duration=10 if quick else 30, dt=0.02, hz=1.5, seed=i) for i in range(44)]
    else:
        index = Path(folder, "farfield_index.csv")
        with index.open(encoding="utf-8") as file, np.load(index.with_name("farfield_recorded_g.npz")) as values:
            rows = list(csv.DictReader(file))
            motions = [sg.Record(values[r["key"]] * float(r["norm_factor"]), float(r["dt"]), units="g") for r in rows]
    return [{"x": first, "y": second} for first, second in zip(motions[::2], motions[1::2])][: 3 if quick else None]


def isolated():
    """The bearings give a period of 2.5 s once they have yielded, at 7% of the weight."""
    k, share = 2500 * MASS, MASS * (FLOORS + 1) / len(PLACES)
    bearing = sg.LeadRubber(k=10 * share * (math.tau / 2.5) ** 2, fy=0.07 * G * share, hardening=0.1)
    model = sg.Model().add("slab", sg.RigidFloor(MASS, INERTIA))
    for i, place in enumerate(PLACES):
        model.add(f"bearing{i}", bearing, between=("ground", sg.at("slab", *place)))
    upper = sg.torsional_building(MASS, INERTIA, k, 1.2 * k, 208 * k, (2, 1.2), sg.Rayleigh(0.02), FLOORS)
    model.add("upper", upper, between="slab")
    return model.add("drift", sg.Point(), between=sg.at("upper.floor1", *PLACES[0], relative_to="slab"))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    records, model = pairs(options.folder, options.quick), isolated()
    peaks = sg.sweep(model, ground=records, peaks=[*CORNERS, "drift.x"])
    travel = np.max([peaks[port].values.ravel() for port in CORNERS], axis=0)
    print(f"Corner bearings: median {np.median(travel):.3f} m, largest {travel.max():.3f} m")
    print(f"{(travel > MOAT).sum()} of {len(records)} pairs would reach a moat wall at {MOAT} m")
    print(f"Corner drift of the first storey: median {1e3 * peaks['drift.x'].median():.1f} mm")

    worst, gap = records[travel.argmax()], 0.8 * travel.max()
    free = sg.simulate(model, ground=worst)
    for i, port in enumerate(CORNERS):
        model.add(f"wall{i}", sg.Moat(k=5e8, gap=gap, c=2e6), between=model.between[port.removesuffix(".d")])
    struck = sg.simulate(model, ground=worst)
    growth = struck.peak("drift.x") / free.peak("drift.x")
    print(f"With a wall at {gap:.3f} m, the worst pair's drift is {growth:.1f} times as large")
    sg.plot(struck, "bearing0", "slab").savefig("isolated.png")


if __name__ == "__main__":
    main()
