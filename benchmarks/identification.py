"""The tables of docs/identification-benchmarks.md, from public data sets.

    python -m benchmarks.identification FOLDER [boucwen] [silverbox] [devices] [column] [emps]

FOLDER holds identification/ and devices/, with the files that the page lists.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import swaygraph as sg


def rms(values):
    return float(np.sqrt(np.mean(values**2)))


def oscillator(mass, element):
    return sg.Model().add("mass", sg.Mass(mass)).add("support", element, between=("ground", "mass"))


def boucwen(folder, learned=True):
    """Multisine test RMSE in m, on the second of two periods."""
    data, period = np.load(folder / "identification/boucwen.npz"), 8192

    def force(values):
        return {"mass": sg.Signal(values, 1 / 750, "bandlimited")}

    def calibrated(model):
        """The training set is five periods from rest. The mean of the last four stands for the steady state."""
        steady = {"mass.x": data["train_multisine_y"][period:].reshape(4, period).mean(axis=0)}
        load = force(data["train_multisine_u"][:period])
        return sg.calibrate(model, ["mass.m", "support"], steady, forces=load, warm_up=0.2).model

    def score(model):
        run = sg.simulate(model, forces=force(np.resize(data["test_multisine_u"], 2 * period + 512)))
        return rms(run["mass.x"][period : 2 * period] - data["test_multisine_y"])

    yield "BoucWen + Damper", score(calibrated(oscillator(1, sg.BoucWen(2e4, 2e4, 100, 0, 1.5) + sg.Damper(30))))
    if learned:
        linear = calibrated(oscillator(1, sg.Spring(5e4) + sg.Damper(30)))
        k, d = linear["support.spring"].k, np.abs(data["train_multisine_y"]).max()
        blank = sg.MemoryNetwork.untrained(k * d, d, d * np.sqrt(k / linear["mass"].m), loops=2, relaxations=0)
        yield "MemoryNetwork", score(calibrated(linear.replace("support", blank)))


def silverbox(folder, learned=True):
    """Free-run RMSE in mV on the multisine, the arrow, and the arrow without extrapolation."""
    data = loadmat(folder / "identification/SNLS80mV.mat")
    u, y = data["V1"].ravel(), data["V2"].ravel()

    def force(first, end):
        return {"mass": sg.Signal(u[first:end], 2**14 / 1e7, "bandlimited")}

    def calibrated(model, steps):
        names, measured = ["mass.m", "support", "bias.value"], {"mass.x": y[40650:105712]}
        return sg.calibrate(model, names, measured, forces=force(40650, 105712), skip=0.5, steps=steps)

    def score(result, first, end):
        """The first 50 samples set the state."""
        measured, load = y[first:end] - result.offsets[0]["mass.x"], force(first, end + 256)
        start = sg.calibrate(result.model, ["mass.x0", "mass.v0"], {"mass.x": measured[:50]}, forces=load, offset=False)
        return 1e3 * rms(sg.simulate(start.model, forces=load)["mass.x"][50 : len(measured)] - measured[50:])

    tests = (105712, 127400), (100, 40575), (100, 32100)
    model = oscillator(1e-5, sg.Duffing(1, 0, 1e-3)).add("bias", sg.Constant(0)).wire("bias.y", "mass.force")
    plain = calibrated(model, 100)
    yield "Duffing", [score(plain, *test) for test in tests]
    if learned:
        # Scales near the RMS motion did better than the peaks on a part of the training set that was set aside.
        residual = sg.MemoryNetwork.untrained(force=0.002, d=0.075, v=65, loops=0, residual=True)
        grey = calibrated(plain.model.replace("support", plain.model["support"] + residual), 60)
        yield "Duffing + MemoryNetwork", [score(grey, *test) for test in tests]


def friction_damper(folder):
    """(training tests, the test to run, its first sample to be scored, the analytic candidates)."""

    def test(name):
        rows = np.array(json.loads((folder / f"devices/{name}amplitude.json").read_text("utf-8"))["data"])
        return sg.Measurement(1 / 1024, 0.0254 * rows[:, 1], 4448.22 * rows[:, 2])

    kinds = [[sg.BoucWen], [sg.LuGre], [sg.DegradingBoucWen], [sg.BoucWen, sg.Damper]]
    return [test("0.5Hz36lbtension1.5"), test("1Hz36lbtension0.5")], test("1Hz36lbtension1"), 0, kinds


def mr_damper(folder):
    units, inputs = {"d": "cm", "v": "cm/s", "force": "N", "t": "s"}, {"voltage": "Y"}
    whole = sg.read_measurement(folder / "devices/ranran_50_converted.csv", "D", "F", "V", "t", None, units, inputs)
    return whole[:31500], whole[:63000], 31500, [[sg.MRDamper], [sg.MRDamper, sg.Inerter]]  # at rest after that


def wall(folder):
    whole = sg.read_measurement(folder / "devices/TS1_Experiment_Shear.csv", d=0, force=1, t=False, units="SI")[8380:]
    moving = sg.Measurement(None, whole.d - whole.d[0], whole.force)  # at rest before that
    kinds = [[sg.BoucWen], [sg.DegradingBoucWen], [sg.DegradingBoucWen, sg.PiecewiseLinear]]
    return moving[:720], moving, 720, kinds


def concrete_column(folder):
    whole = sg.Measurement(None, *loadmat(folder / "devices/rc_column.mat")["data_exp"].T)
    return whole[:288], whole, 288, [[sg.DegradingBoucWen]]


def held_out(result, test, first):
    """Free-run NRMSE from the unloaded state, with the sensor's offset as it was found in training."""
    error = sg.drive(result.block, test).force + np.mean(result.offsets) - test.force
    return rms(error[first:]) / test.force[first:].std()


def devices(folder):
    """Training and held-out NRMSE."""
    for device in (friction_damper, mr_damper, wall, concrete_column):
        training, test, first, kinds = device(folder)
        for parts in [*kinds, [sg.MemoryNetwork]]:
            result = sg.fit(parts, training)
            name = " + ".join(part.__name__ for part in parts)
            yield f"{device.__name__}: {name}", [result.nrmse, held_out(result, test, first)]


def column(folder, seeds=12):
    """Least, median and greatest over the seeds: held-out NRMSE, and drift in mm as the only storey of a building."""
    training, whole, first, _ = concrete_column(folder)
    quake, errors, drifts, rests = sg.el_centro().scaled(0.3), [], [], []
    for seed in range(seeds):
        errors.append(held_out(sg.train_memory(training, seed=seed), whole, first))
        storey = sg.train_memory(whole, seed=seed).block + sg.Damper(0.1)
        run = sg.simulate(oscillator(1 / 9.81, storey), ground=quake, duration=quake.duration + 30)
        drifts.append(1e3 * run.peak("mass.x"))
        rests.append(1e3 * np.ptp(run["mass.x"][run.t > run.t[-1] - 2]))
    for name, values in {"held out": errors, "peak drift": drifts, "swing 30 s after the record": rests}.items():
        yield name, np.quantile(values, [0, 0.5, 1])


def emps(folder):
    """Free-run RMSE of the position in mm, on the training set and the test set."""
    files = [loadmat(folder / f"identification/DATA_EMPS{name}.mat") for name in ("", "_PULSES")]
    sets = [(each["qm"].ravel(), {"mass": sg.Signal((each["vir"] * each["gtau"]).ravel(), 1e-3)}) for each in files]
    yield "work over the whole set, J", [np.trapezoid(load["mass"].values, x) for x, load in sets]
    blanks = {
        "Damper + Coulomb": sg.Damper(200) + sg.Coulomb(20),
        "MemoryNetwork": sg.MemoryNetwork.untrained(40, 0.12, 0.1),
    }
    for name, blank in blanks.items():
        model = oscillator(95, blank).add("bias", sg.Constant(0)).wire("bias.y", "mass.force")
        free, (x, load) = ["mass.m", "support", "bias.value"], sets[0]
        model = sg.calibrate(model, free, {"mass.x": x}, forces=load, offset=False, steps=30).model
        yield name, [1e3 * rms(sg.simulate(model, forces=load)["mass.x"] - x) for x, load in sets]


def main():
    tables = {table.__name__: table for table in (boucwen, silverbox, devices, column, emps)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", default=list(tables))
    options = parser.parse_args()
    warnings.simplefilter("ignore", sg.Caution)  # the tests leave the training range on purpose
    for table in map(tables.__getitem__, options.tables):
        print(f"{table.__name__}: {table.__doc__}")
        began = time.process_time()
        for name, scores in table(options.folder):
            figures = "".join(f"{score:10.3g}" for score in np.atleast_1d(scores))
            print(f"  {name:45}{figures}   ({time.process_time() - began:.0f} s)", flush=True)
            began = time.process_time()


if __name__ == "__main__":
    main()
