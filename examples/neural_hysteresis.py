"""Learn the hysteresis of a brace inside a frame, from noisy floor accelerations alone.

The brace's force is never measured. It prints the errors under another earthquake, and draws the true and the learned
loops in neural_hysteresis.png.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure

import swaygraph as sg

SENSORS = ("floor1.a_abs", "floor2.a_abs")


class Hysteresis(eqx.Module):
    """The state z follows the motion and fades as a network says. Its rate is in proportion to the speed."""

    net: eqx.nn.MLP
    out: eqx.nn.Linear

    def __call__(self, x):
        d, v, z = x
        fading = jax.nn.softplus(self.net(jnp.stack([z, z * jnp.sign(v)])))
        return self.out(jnp.stack([d, z])), (v - fading * jnp.abs(v) * z) / 0.005


def frame(brace):
    model = sg.shear_building([2e4, 2e4], sg.Spring(4e6) + sg.Damper(1e4))
    return model.add("brace", brace, between=("ground", "floor1"))


def main():
    true = frame(sg.BoucWen.from_yield(k=8e6, fy=3e4, hardening=0.05, n=2))
    quake, rng = sg.el_centro(), np.random.default_rng(0)
    run = sg.simulate(true, ground=quake)
    measured = {port: run[port] + 0.02 * run[port].std() * rng.normal(size=len(run.t)) for port in SENSORS}

    first, second = jax.random.split(jax.random.key(0))
    module = Hysteresis(eqx.nn.MLP(2, "scalar", 8, 1, jnp.tanh, key=first), eqx.nn.Linear(2, 1, False, key=second))
    result = sg.calibrate(frame(sg.Network(module, states=1)), ["brace.module"], measured, ground=quake, steps=40)
    print(result)

    other = sg.kanai_tajimi(pga=2.0, duration=20, seed=1)
    runs = {"true": sg.simulate(true, ground=other), "learned": sg.simulate(result.model, ground=other)}
    for port in ("brace.force", "floor2.x"):
        error = np.std(runs["learned"][port] - runs["true"][port]) / np.std(runs["true"][port])
        print(f"NRMSE of {port} under another earthquake: {error:.3f}")

    axes = Figure(layout="constrained").subplots()
    for (name, each), style in zip(runs.items(), ("-", "--")):
        axes.plot(1e3 * each["brace.d"], 1e-3 * each["brace.force"], style, linewidth=0.8, label=name)
    axes.set(xlabel="drift (mm)", ylabel="brace force (kN)", title="Under an earthquake that training has not seen")
    axes.legend()
    axes.figure.savefig("neural_hysteresis.png", dpi=110)
    return runs


if __name__ == "__main__":
    main()
