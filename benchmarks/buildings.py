"""Structures of real size, from the matrices to the histories. `python -m benchmarks.buildings huge` adds the largest.

The ground motion is the first FEMA P695 pair where `../shared/data` holds it, and else El Centro.
"""

import csv
import itertools
import sys
import time

import numpy as np
from scipy import sparse

import swaygraph as sg
from benchmarks.peers import buildings_by_hand as by_hand
from benchmarks.timing import ROOT, answer, fresh, milliseconds, resident_megabytes, table

FRAMES = {"braced": (10, 5, 4), "highrise": (30, 7, 6), "huge": (30, 17, 17)}
"""Storeys, and lines of columns in each direction."""


def record_pair(seconds=20.0):
    """Accelerations in m/s2, as (samples, 2) from a row of zeros, and their spacing."""
    if not (folder := ROOT.parent / "shared" / "data" / "p695").exists():
        values = np.column_stack([sg.el_centro().values, 0.85 * np.roll(sg.el_centro().values, 37)])
        return np.vstack([[0, 0], values[: round(seconds / 0.02)]]), 0.02
    rows = csv.reader((folder / "farfield_index.csv").read_text("utf-8").splitlines())
    dt, records = (
        float(next(row for row in rows if row[0].startswith("01"))[6]),
        np.load(folder / "farfield_recorded_g.npz"),
    )
    values = np.column_stack([records[f"01{side}"][: round(seconds / dt)] for side in "ab"])
    return by_hand.G * np.vstack([[0, 0], values]), dt


def histories(model, ports, ground, dt):
    run = sg.simulate(model, ground={axis: sg.Signal(values, dt) for axis, values in zip("xy", ground.T)})
    return np.column_stack([run[port] for port in ports])


def error(result, reference):
    return float((np.abs(result - reference).max(axis=0) / np.abs(reference).max(axis=0)).max())


def isolated_model(building):
    model, floors = sg.Model(), [f"floor{i}" for i in range(len(building.mass) // 3)]
    storey = building.K[:3, :3]
    x, y = storey[1, 2] / storey[1, 1], -storey[0, 2] / storey[0, 0]  # the centre of rigidity
    stiffnesses = storey[0, 0], storey[1, 1], storey[2, 2] - storey[0, 0] * y**2 - storey[1, 1] * x**2
    for floor in floors:
        model.add(floor, sg.RigidFloor(building.mass[0], building.mass[2]))
    for pair in itertools.pairwise(floors):
        ends = zip(*((*sg.at(floor, x, y), f"{floor}.twist") for floor in pair))
        for axis, k, between in zip(sg.RigidFloor.nodes, stiffnesses, ends):
            model.add(f"{pair[1]}_{axis}", sg.Spring(k) + sg.Damper(0.003 * k), between=between)
    for i, (place, k, fy) in enumerate(zip(building.places, building.k, building.fy)):
        model.add(f"bearing{i}", sg.LeadRubber(k, fy, building.hardening), between=("ground", sg.at("floor0", *place)))
    return model, [f"{floor}.{axis}.x" for floor in (floors[0], floors[-1]) for axis in sg.RigidFloor.nodes]


def frame_model(frame, matrices, braced=True):
    M, C, K, elongations, influence = matrices
    model = sg.Model().add("frame", sg.Structure(M, C, K, influence=dict(zip("xy", influence.T))))
    damper = sg.Viscous(frame.c, frame.exponent, k=frame.brace if braced else None)
    for i, row in enumerate(elongations.toarray()):
        model.add(f"damper{i}", damper, between=("ground", {f"frame.dof{j + 1}": row[j] for j in row.nonzero()[0]}))
    return model, [f"frame.dof{j + 1}.x" for j in by_hand.watched_coordinates(frame)]


def beam(elements, length, EI, m, held):
    """A `Structure` with consistent mass and 0.5% damping. Coordinates are deflection and slope, less those `held`."""
    h, kept = length / elements, np.delete(np.arange(2 * elements + 2), held)
    arms = np.outer([1, h, 1, h], [1, h, 1, h])
    mass = m * h / 420 * arms * [[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]
    stiffness = EI / h**3 * arms * [[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]
    ends = sparse.eye_array(2 * elements + 2, format="csr")[(2 * np.arange(elements)[:, None] + range(4)).ravel()][
        :, kept
    ]
    M, K = (ends.T @ sparse.kron(sparse.eye_array(elements), each) @ ends for each in (mass, stiffness))
    return sg.Structure(M, sg.Rayleigh(0.005), K, influence=1.0 * (kept % 2 == 0))


def cantilever():
    return sg.simulate(sg.Model().add("beam", beam(400, 60, 2e11, 4000, [0, 1])), ground=sg.el_centro())[
        "beam.dof799.x"
    ]


def modal_storeys():
    return sg.simulate(sg.shear_building(3e5, 6e8, damping=0.05, floors=1000), ground=sg.el_centro())["floor1000.x"]


def modal_matrices():
    drifts = sparse.eye_array(1000) - sparse.eye_array(1000, k=-1)
    tower = sg.Structure(np.full(1000, 3e5), sg.Modal(0.05), 6e8 * drifts.T @ drifts, influence=1)
    return sg.simulate(sg.Model().add("tower", tower), ground=sg.el_centro())["tower.dof1000.x"]


def footbridge(link):
    model = sg.Model().add("deck", beam(200, 50, 1e10, 2500, [0, 400])).add("tmd", sg.Mass(1500))
    model.add("link", link, between=("deck.dof200", "tmd"))
    return sg.simulate(model, forces={"deck.dof200": sg.Sine(2000, 1.25, 60)})["deck.dof200.x"]


def unbraced():
    frame = by_hand.frame(*FRAMES["braced"])
    return histories(*frame_model(frame, by_hand.matrices(frame), braced=False), *record_pair())


OTHERS = {
    "A cantilever of 400 elements with consistent mass": cantilever,
    "`Modal` damping on 1,000 storeys, as a `Structure`": modal_matrices,
    "The same from `shear_building`": modal_storeys,
    "A footbridge of 200 elements, with a `Duffing` TMD": lambda: footbridge(sg.Duffing(k=9e4, k3=1e7, c=2000)),
    "The same with `Viscous(800, 0.5)`": lambda: footbridge(sg.Spring(9e4) + sg.Viscous(800, 0.5)),
    "The same with `Coulomb(150)`": lambda: footbridge(sg.Spring(9e4) + sg.Coulomb(150)),
    "`braced`, with no brace behind its dampers": unbraced,
}


def timed(function):
    """The result, and the processor time that it took."""
    start = time.process_time()
    return function(), time.process_time() - start


def least(function, repeats=20):
    return min(timed(function)[1] for _ in range(repeats))


def measure_isolated():
    building, (ground, dt) = by_hand.isolated(), record_pair()
    model, ports = isolated_model(building)
    reference = by_hand.solve_isolated(building, ground, dt, 256)
    answer(
        error=error(histories(model, ports, ground, dt), reference),
        first=least(lambda: histories(*isolated_model(building), ground, dt)),
        again=least(lambda: histories(model, ports, ground, dt)),
        memory=resident_megabytes(peak=True),
        hand=least(lambda: by_hand.solve_isolated(building, ground, dt, 2)),
        hand_error=error(by_hand.solve_isolated(building, ground, dt, 2), reference),
    )


def measure_frame(name):
    (ground, dt), small, frame = record_pair(), by_hand.frame(*FRAMES["braced"]), by_hand.frame(*FRAMES[name])
    histories(*frame_model(small, by_hand.matrices(small)), ground[:50], dt)  # loads the compiled code
    matrices = by_hand.matrices(frame)
    (model, ports), building = timed(lambda: frame_model(frame, matrices))
    result, solving = timed(lambda: histories(model, ports, ground, dt))
    found = {"first": building + solving, "memory": resident_megabytes(peak=True)}
    found["again"] = timed(lambda: histories(model, ports, 0.8 * ground, dt))[1]
    if name != "huge":
        modes, finding = timed(lambda: by_hand.modal(frame, matrices))
        coarse, fine = (by_hand.solve_frame(frame, ground, dt, substeps, modes) for substeps in (16, 32))
        reference = fine + (fine - coarse) / 3
        theirs, marching = timed(lambda: by_hand.solve_frame(frame, ground, dt, 3, modes))
        found |= {"error": error(result, reference), "hand": finding + marching, "hand_error": error(theirs, reference)}
    answer(**found)


def row(name):
    if isinstance(found := fresh("benchmarks.buildings", "measure", name, timeout=3600), str):
        return name, found
    times = [milliseconds(found[key]) if key in found else "" for key in ("first", "again", "hand")]
    errors = [f"{found[key]:.0e}" if key in found else "" for key in ("error", "hand_error")]
    return f"`{name}`", *times[:2], errors[0], f"{found['memory']:.0f}", times[2], errors[1]


def main(names=("isolated", "braced", "highrise")):
    headings = "Workload", "First run, ms", "Next record, ms", "Error", "MB", "Hand-written, ms", "Its error"
    table("Buildings", headings, map(row, names))
    table(
        "Meshes and modal damping", ("Job", "ms"), ((job, milliseconds(least(run, 2))) for job, run in OTHERS.items())
    )


if __name__ == "__main__":
    if sys.argv[1:2] != ["measure"]:
        main(("isolated", "braced", "highrise", *sys.argv[1:]))
    elif sys.argv[2] == "isolated":
        measure_isolated()
    else:
        measure_frame(sys.argv[2])
