"""LQR control of a three-storey frame by a tendon whose command is late and whose force is limited."""

import numpy as np
from scipy.linalg import solve_continuous_are

import swaygraph as sg

M = 1000 * np.eye(3)
K = 1e6 * np.array([[2, -1, 0], [-1, 2, -1], [0, -1, 1]])
FRAME = sg.Structure(M, sg.Rayleigh(0.02), K, names=["first", "second", "roof"], influence=1)


def lqr_gain(effort=2e-6):
    """The feedback of [x, v] that minimises the integral of x'Kx + v'Mv + effort force^2."""
    zero, inverse = np.zeros((3, 3)), np.linalg.inv(M)
    A = np.block([[zero, np.eye(3)], [-inverse @ K, -inverse @ FRAME.C]])
    B = np.vstack([zero, -inverse])[:, :1]  # a tendon in tension pulls the first floor back
    return -B.T @ solve_continuous_are(A, B, np.block([[K, zero], [zero, M]]), effort) / effort


def controlled(delay, limit):
    model = sg.Model()
    model.add("frame", FRAME)
    model.add("tendon", sg.Actuator(lag=0.002, limit=limit), between=("ground", "frame.first"))
    model.add("lqr", sg.Gain(lqr_gain()))
    model.add("delay", sg.Delay(delay))
    model.wire(["frame.x", "frame.v"], "lqr.u")
    model.wire("lqr.y", "delay.u")
    model.wire("delay.y", "tendon.command")
    return model


def main():
    models = {
        "uncontrolled": sg.Model().add("frame", FRAME),
        "ideal": controlled(delay=0, limit=None),
        "late and limited": controlled(delay=0.01, limit=3000),
    }
    runs = {name: sg.simulate(model, ground=sg.el_centro()) for name, model in models.items()}
    for name, run in runs.items():
        force = run.peak("tendon.force") if "tendon.force" in run else 0
        print(f"{name:16}  roof {1e3 * run.peak('frame.roof.x'):5.1f} mm, tendon {force:5.0f} N")
    return runs


if __name__ == "__main__":
    main()
