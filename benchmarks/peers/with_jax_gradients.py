"""The gradients of benchmarks/gradients.py by diffrax, and by classical Runge-Kutta steps in a `lax.scan`.

Run as a module, it computes the references again.
"""

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks import workloads as wl
from benchmarks.peers.with_diffrax import diffrax  # which also sets XLA's options, and float64

STIFFNESS = wl.storey_stiffness("tower")
VALUES = {"tower": [STIFFNESS, 0.01 * STIFFNESS], "learned": [wl.W1, wl.B1, wl.W2, wl.B2, wl.W3, wl.B3]}
SHAPES = {"tower": (3, 20), "learned": (6,)}


def rates(name, state, ground, values):
    if name == "tower":
        (x, v, z), (k, fy) = state, values
        drift, speed = (jnp.diff(each, prepend=0.0) for each in (x, v))
        shear = k * (wl.ALPHA * drift + (1 - wl.ALPHA) * z) + wl.C_OVER_K * STIFFNESS * speed
        yielding = z * (jnp.abs(speed * z) + speed * z) * (k / fy) ** 2 / 2
        return jnp.stack([v, jnp.diff(shear, append=0.0) / wl.M_FLOOR - ground, speed - yielding])

    def network(*inputs):
        hidden = jnp.array(inputs)
        for weights, biases in zip(values[:4:2], values[1:4:2]):
            hidden = jnp.tanh(weights @ hidden + biases)
        return (values[4] @ hidden + values[5])[0]

    return jnp.stack(wl.frame_rates(name, state, ground, network))


def output(name, state):
    return state[0, -1] if name == "tower" else state[2] - state[1]


def scan(name, substeps):
    h, count = wl.DT / substeps, substeps * (wl.N - 1)
    grounds = wl.SCALE * np.interp(h * (np.arange(count)[:, None] + [0, 0.5, 1]), wl.TIMES, wl.AG)

    def loss(values):
        def step(state, ground):
            slopes = [rates(name, state, ground[0], values)]
            for reach, at in ((h / 2, 1), (h / 2, 1), (h, 2)):
                slopes.append(rates(name, state + reach * slopes[-1], ground[at], values))
            state = state + h / 6 * (slopes[0] + 2 * (slopes[1] + slopes[2]) + slopes[3])
            return state, output(name, state)

        outputs = jax.lax.scan(jax.checkpoint(step), jnp.zeros(SHAPES[name]), grounds)[1]
        return jnp.sum(outputs[substeps - 1 :: substeps] ** 2) / wl.N

    return jax.jit(jax.grad(loss))


def with_diffrax(name, substeps):
    count, record = substeps * (wl.N - 1), jnp.asarray(wl.SCALE * wl.AG)

    def field(t, state, values):
        sample = jnp.clip((t / wl.DT).astype(int), 0, wl.N - 2)
        ground = record[sample] + (t / wl.DT - sample) * (record[sample + 1] - record[sample])
        return rates(name, state, ground, values)

    options = {
        "saveat": diffrax.SaveAt(t0=True, steps=substeps, fn=lambda t, state, values: output(name, state)),
        "stepsize_controller": diffrax.StepTo(jnp.linspace(0, wl.TIMES[-1], count + 1)),
        "adjoint": diffrax.RecursiveCheckpointAdjoint(checkpoints=count),
        "max_steps": count,
        "throw": False,
    }

    def loss(values):
        problem = diffrax.ODETerm(field), diffrax.Tsit5(), 0.0, wl.TIMES[-1], None, jnp.zeros(SHAPES[name]), values
        return jnp.mean(diffrax.diffeqsolve(*problem, **options).ys ** 2)

    return jax.jit(jax.grad(loss))


if __name__ == "__main__":
    finest = {"tower": 1024, "learned": 8}
    arrays = {f"{name} {i}": each for name in VALUES for i, each in enumerate(scan(name, finest[name])(VALUES[name]))}
    np.savez_compressed(wl.REFS / "gradients.npz", **arrays)
