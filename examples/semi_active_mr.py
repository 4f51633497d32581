"""Semi-active control of the three-storey model of Dyke, Spencer, Sain and Carlson (1996) with an MR damper."""

import numpy as np

import swaygraph as sg

M = 98.3 * np.eye(3)
C = np.array([[175, -50, 0], [-50, 100, -50], [0, -50, 50]])
K = 1e5 * np.array([[12, -6.84, 0], [-6.84, 13.7, -6.84], [0, -6.84, 6.84]])
QUAKE = sg.Record(sg.el_centro().values, dt=0.004, units="m/s2")  # five times faster, for the scale of the model


class Clipped(sg.Sampled):
    """Full voltage while the damper's force is short of `gain` times the roof's velocity, and has its sign."""

    gain: float
    volts: float = 2.25

    inputs = ("velocity", "force")

    def output(self, velocity, force):
        return self.volts if (self.gain * velocity - force) * force > 0 else 0


def building(controller):
    model = sg.Model()
    model.add("frame", sg.Structure(M, C, K, names=["first", "second", "roof"], influence=1))
    model.add("damper", sg.MRDamper.prototype(), between=("ground", "frame.first"))
    model.add("controller", controller)
    model.wire("controller.y", "damper.voltage")
    if controller.inputs:
        model.wire(["frame.roof.v", "damper.force"], ["controller.velocity", "controller.force"])
    return model


def main():
    controllers = {"0 V": sg.Constant(0), "2.25 V": sg.Constant(2.25), "semi-active": Clipped(period=0.002, gain=8000)}
    runs = {name: sg.simulate(building(controller), ground=QUAKE) for name, controller in controllers.items()}
    for name, run in runs.items():
        x, a, force = map(run.peak, ("frame.roof.x", "frame.roof.a_abs", "damper.force"))
        print(f"{name:11}  roof {1e3 * x:.2f} mm, {a:.2f} m/s2; damper {force:4.0f} N")
    return runs


if __name__ == "__main__":
    main()
