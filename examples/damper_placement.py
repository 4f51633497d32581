"""Dampers placed by gradient: a fixed amount of damping is shared among the storeys to make the largest drift least."""

import numpy as np

import swaygraph as sg

FLOORS, MASS, TOTAL = 12, 400e3, 60e6
"""The number of floors, the mass of each in kg, and the sum of the dampers' coefficients in N s/m."""

STIFFNESS = np.linspace(700e6, 300e6, FLOORS)
STOREYS = range(1, FLOORS + 1)


def building():
    """With the same damper in every storey."""
    model = sg.shear_building(MASS, STIFFNESS, damping=0.02)
    for i in STOREYS:
        below = f"floor{i - 1}" if i > 1 else "ground"
        model.add(f"damper{i}", sg.Damper(TOTAL / FLOORS), between=(below, f"floor{i}"))
    return model


def main():
    uniform, record, drifts = building(), sg.el_centro(), [f"storey{i}.d" for i in STOREYS]
    sizes = {f"damper{i}.c": (0, TOTAL) for i in STOREYS}
    best = sg.optimise(uniform, sizes, minimise=drifts, ground=record, budget=TOTAL)

    before, after = (sg.simulate(model, ground=record) for model in (uniform, best.model))
    print("storey  damper (MN s/m)  drift with equal dampers (mm)  drift now (mm)")
    for i, size, drift in zip(STOREYS, best.parameters.values(), drifts):
        print(f"{i:6}  {size / 1e6:15.1f}  {1e3 * before.peak(drift):29.1f}  {1e3 * after.peak(drift):14.1f}")
    print(f"The largest drift falls by {1 - best.value / best.initial:.0%}, with the same amount of damping.")
    return best


if __name__ == "__main__":
    main()
