"""Train a neural controller for an MR damper through earthquakes, with Optax.

The building is the three-storey model of Dyke, Spencer, Sain and Carlson (1996). It prints the response to a record
that training has not seen, beside passive-off and passive-on, and draws it in neural_controller.png.
`--quick` trains less.
"""

import sys

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from matplotlib.figure import Figure

import swaygraph as sg

M = 98.3 * np.eye(3)
C = np.array([[175, -50, 0], [-50, 100, -50], [0, -50, 50]])
K = 1e5 * np.array([[12, -6.84, 0], [-6.84, 13.7, -6.84], [0, -6.84, 6.84]])
VOLTS = 2.25
SENSORS = {"frame.first.v": 0.02, "frame.roof.v": 0.05, "frame.roof.x": 0.002, "damper.force": 500.0}  # and sizes
GOALS = {"frame.roof.x": 0.001, "frame.roof.a_abs": 1.5}  # RMS values that count as equally bad


class Controller(eqx.Module):
    net: eqx.nn.MLP

    def __call__(self, readings):
        scaled = readings / jnp.array(list(SENSORS.values()))
        # The voltage should be the same for a motion and for its mirror image.
        return VOLTS * jax.nn.sigmoid(self.net(scaled) + self.net(-scaled))


def building(controller):
    model = sg.Model()
    model.add("frame", sg.Structure(M, C, K, names=["first", "second", "roof"], influence=1))
    model.add("damper", sg.MRDamper.prototype(), between=("ground", "frame.first"))
    model.add("controller", controller).wire("controller.y", "damper.voltage")
    return model.wire(list(SENSORS), "controller.u") if controller.inputs else model


def faster(record):
    """Five times, for the scale of the model."""
    return sg.Signal(record.values, record.dt / 5)


def cost(run):
    return sum(jnp.mean((run[port] / size) ** 2) for port, size in GOALS.items())


def train(module, quakes, steps):
    model = building(sg.SignalNetwork(module, inputs=len(SENSORS)))
    runs = [sg.differentiable(model, "controller.module", list(GOALS), quake, solver=sg.RK43(1e-4)) for quake in quakes]
    optimiser = optax.adam(optax.cosine_decay_schedule(0.1, steps))

    @eqx.filter_value_and_grad
    def loss(module):
        return sum(cost(run({"controller.module": module})) for run in runs) / len(runs)

    @eqx.filter_jit
    def step(module, state):
        value, gradient = loss(module)
        updates, state = optimiser.update(gradient, state)
        return eqx.apply_updates(module, updates), state, value

    state = optimiser.init(eqx.filter(module, eqx.is_inexact_array))
    for i in range(steps):
        module, state, value = step(module, state)
        if i % 10 == 0:
            print(f"step {i:2}: cost {value:.3f}")
    return module


def main(quick=False):
    quakes = [faster(sg.kanai_tajimi(3.4, duration=10, dt=0.02, seed=seed)) for seed in range(2 if quick else 3)]
    module = Controller(eqx.nn.MLP(len(SENSORS), "scalar", 12, 1, jnp.tanh, key=jax.random.key(0)))
    neural = sg.SignalNetwork(train(module, quakes, 25 if quick else 80), inputs=len(SENSORS))

    controllers = {"passive-off": sg.Constant(0), "passive-on": sg.Constant(VOLTS), "neural": neural}
    runs = {name: sg.simulate(building(each), ground=faster(sg.el_centro())) for name, each in controllers.items()}
    axes = Figure(layout="constrained").subplots()
    for name, run in runs.items():
        x, a = map(run.peak, GOALS)
        print(f"{name:11}  cost {cost(run):.3f}; peaks at the roof {1e3 * x:.2f} mm, {a:.2f} m/s2")
        axes.plot(run.t, 1e3 * run["frame.roof.x"], linewidth=0.8, label=name)
    axes.set(xlim=(0, 3), xlabel="time (s)", ylabel="roof (mm)", title="El Centro, which training has not seen")
    axes.legend()
    axes.figure.savefig("neural_controller.png", dpi=110)
    return runs


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
