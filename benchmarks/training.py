"""Ten 2-2-2-1 networks trained to one loss: our Levenberg-Marquardt beside Optimistix's under `jit` and `vmap`.

Both get the same scaled samples and the same first weights, in float64. Each is given the fewest steps, from a
list, with which its best member reaches the loss, and all ten members take those steps. The times are medians
over several draws of the first weights; a trainer that does not reach the loss from a draw takes infinitely long.
Run it on one core: `taskset -c 0 python benchmarks/training.py`.
"""

import dataclasses
import functools
import math
import time

import numpy as np

import swaygraph as sg
from swaygraph.identification.ensemble import Ensemble, Hyperparameters
from swaygraph.identification.samples import pool

MEMBERS, DRAWS, NOISE = 10, 9, 0.03
GOAL = 1.05 * NOISE
"""The RMS training error to reach, over the force's standard deviation."""
STEPS = (25, 50, 75, 100, 150, 200, 300)


def fastest(function, repeats=3):
    """The least processor time of a call."""
    least = math.inf
    for _ in range(repeats):
        start = time.process_time()
        function()
        least = min(least, time.process_time() - start)
    return least


def optimistix_trainer(ensemble):
    import jax
    import jax.numpy as jnp
    import optimistix

    states, force = jnp.asarray(ensemble.rows[:2]), jnp.asarray(ensemble.rows[2])

    def residual(theta, _):
        first, second, last = theta[:6].reshape(2, 3), theta[6:12].reshape(2, 3), theta[12:]
        hidden = jnp.tanh(second[:, :2] @ jnp.tanh(first[:, :2] @ states + first[:, 2:]) + second[:, 2:])
        return last[:2] @ hidden + last[2] - force

    @functools.partial(jax.jit, static_argnums=1)
    def errors(thetas, steps):
        def one(theta):
            solver = optimistix.LevenbergMarquardt(rtol=1e-8, atol=1e-8)
            found = optimistix.least_squares(residual, solver, theta, max_steps=steps, throw=False).value
            return jnp.sqrt(jnp.mean(residual(found, None) ** 2))

        return jax.vmap(one)(thetas)

    return lambda starts, steps: float(jnp.nanmin(errors(jnp.asarray(starts), steps))) / ensemble.spread


def our_trainer(ensemble):
    recipe, samples = Hyperparameters(held_out=0, stall=0), ensemble.rows.shape[1]
    ensemble.split(np.arange(samples), 0)

    def train(starts, steps):
        losses = [ensemble.descend(start, dataclasses.replace(recipe, epochs=steps))[1] for start in starts]
        return math.sqrt(min(losses) / samples) / ensemble.spread

    return train


def time_to_goal(train, starts):
    steps = next((steps for steps in STEPS if train(starts, steps) <= GOAL), None)
    return fastest(lambda: train(starts, steps)) if steps else math.inf


def main():
    import jax

    rig = sg.ShakeTable(sg.Duffing(k=39.48, k3=10, c=1.25), mass=1, noise=NOISE)
    ensemble, random = Ensemble(pool([rig.run(sg.Sine(19.26, 1.25, 20), seed=0)]), (2, 2)), np.random.default_rng(0)
    draws = np.array([[ensemble.start(random, Hyperparameters.start) for _ in range(MEMBERS)] for _ in range(DRAWS)])
    medians = {}
    with jax.enable_x64():
        for name, train in {"optimistix": optimistix_trainer(ensemble), "swaygraph": our_trainer(ensemble)}.items():
            times = 1e3 * np.array([time_to_goal(train, starts) for starts in draws])
            medians[name] = np.median(times)
            print(f"{name:<11} median {medians[name]:6.1f} ms to an error of {GOAL:.4f}; each draw: {times.round()}")
    ratio = medians["optimistix"] / medians["swaygraph"]
    print(f"ratio {ratio:.1f}")
    return ratio


if __name__ == "__main__":
    main()
