"""A steel frame from OpenSees, retrofitted with dampers that are learned from a test. Needs `pip install openseespy`.

The frame is SAP2000's verification example 1-022, whose periods are published.
"""

import numpy as np
import openseespy.opensees as ops

import swaygraph as sg

INCH, KIP = 0.0254, 4448.2216152605
PUBLISHED = [1.2732, 0.4313, 0.2420, 0.1602, 0.1190, 0.0951, 0.0795]
LEVELS = INCH * np.cumsum([0, 162, 162, 156, 156, 156, 156, 156])
# Area in square inches, and moment of inertia in inches to the fourth.
W14 = {176: (51.7, 2150), 211: (62.1, 2670), 246: (72.3, 3230), 287: (84.4, 3910)}
W24 = {110: (32.5, 3330), 130: (38.3, 4020), 160: (47.1, 5120)}
STOREYS = [(246, 287, 160)] * 2 + [(246, 287, 130), (211, 246, 130), (211, 246, 110)] + [(176, 211, 110)] * 2


def build():
    """Node 10 i + j is on floor i and column line j. So is the column under it; the beam to its left has 100 more."""
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 3)
    ops.geomTransf("Linear", 1)

    def member(tag, first, second, section):
        area, inertia = section[0] * INCH**2, section[1] * INCH**4
        ops.element("elasticBeamColumn", tag, first, second, area, 29500 * KIP / INCH**2, inertia, 1)

    for floor, height in enumerate(LEVELS):
        for line in (1, 2, 3):
            ops.node(10 * floor + line, 360 * INCH * (line - 1), height)
    ops.fixY(0.0, 1, 1, 1)
    for floor, (outer, inner, beam) in enumerate(STOREYS, 1):
        left, middle, right = range(10 * floor + 1, 10 * floor + 4)
        ops.mass(middle, 0.49 * KIP / INCH, 0.0, 0.0)
        for node in (left, middle, right):
            member(node, node - 10, node, W14[inner if node == middle else outer])
        for node in (middle, right):
            member(100 + node, node - 1, node, W24[beam])
        for node in (left, right):
            ops.equalDOF(middle, node, 1)


def retrofitted(bare, damper):
    model = bare.copy()
    for floor in range(3):
        model.add(f"damper{floor + 1}", damper, between=(f"frame.node{10 * floor + 1}", f"frame.node{10 * floor + 12}"))
    return model


def main():
    build()
    bare = sg.Model().add("frame", sg.from_opensees(ops, damping=sg.Rayleigh(0.02)))
    print("periods  ", sg.modes(bare).periods.round(4))
    print("published", np.array(PUBLISHED))

    specimen = sg.Viscous(c=1.5e6, exponent=0.5, k=2e8)
    t = np.arange(0, 12, 0.005)
    stroke = sg.Signal(0.025 * np.sin(np.pi * t / 12) ** 2 * np.sin(2 * np.pi * (0.4 + 0.06 * t) * t), 0.005)
    learned = sg.train_memory(sg.drive(specimen, stroke), seed=0).block

    models = {"bare": bare, "with the true dampers": retrofitted(bare, specimen)}
    for label, model in (models | {"with the learned ones": retrofitted(bare, learned)}).items():
        run = sg.simulate(model, ground=sg.el_centro())
        roof, moment = run.peak("frame.node71.ux.x"), run.peak("frame.member11.Mz1")
        print(f"{label:<22} roof {1e3 * roof:5.1f} mm, moment at the foot of a column {moment / 1e3:5.0f} kN m")
    sg.plot(sg.modes(model), numbers=[1, 2, 3]).savefig("seven_storey_modes.png")


if __name__ == "__main__":
    main()
