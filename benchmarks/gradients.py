"""Gradients through a whole run, under `jit`: ours, diffrax's, and those of a hand-written `lax.scan`.

"tower" is the mean square of the roof's displacement by each storey's k and fy, 40 numbers. "learned" is that of the
damper's stroke by the network's 1,185 weights. The error is the largest in any array, over that array's largest entry.
Each setting is the cheapest that reaches 1e-2 on "tower" and 1e-4 on "learned".
"""

import sys
import time

import numpy as np

from benchmarks import timing
from benchmarks import workloads as wl

PORTS = {"tower": "floor20.x", "learned": "tmd.d"}
SETTINGS = {
    "tower": {"default": None, "tuned": 1e-4, "scan": 12, "with_diffrax": 24},
    "learned": {"default": None, "tuned": 1, "scan": 1, "with_diffrax": 1},
}
STOREYS = [f"storey{i}.{key}" for key in ("k", "fy") for i in range(1, 21)]


def ours(name, setting, parameters=None, solver=None):
    """The gradient as a function of a number that varies the values, since the last run would be remembered."""
    import equinox
    import jax

    import swaygraph as sg
    from benchmarks.models import workload

    jax.config.update("jax_enable_x64", True)
    if setting:
        solver = sg.RK43(setting) if name == "tower" else sg.RK4(setting)
    names, ground = parameters or (STOREYS if name == "tower" else ["tmd.module"]), sg.Signal(wl.SCALE * wl.AG, wl.DT)
    f = sg.differentiable(workload(name), names, PORTS[name], ground=ground, solver=solver)
    gradient, values = equinox.filter_grad(lambda values: (f(values)[PORTS[name]] ** 2).mean()), f.values

    @jax.jit
    def arrays(factor):
        found = gradient(jax.tree.map(lambda value: factor * value, values))
        if name == "learned":
            return found["tmd.module"].constants
        return jax.numpy.array([found[key] for key in names]).reshape(min(2, len(names)), -1)

    return arrays


def peer(name, who, substeps):
    from benchmarks.peers import with_jax_gradients as peers

    gradient = getattr(peers, who)(name, substeps)
    return lambda _: gradient(peers.VALUES[name])


def measure(function, name=None):
    calls = iter(range(1, 10**9))

    def call():
        return [np.asarray(each) for each in function(1 + 1e-12 * next(calls))]

    start, found = time.perf_counter(), call()
    first, error = time.perf_counter() - start, 0.0
    with np.load(wl.REFS / "gradients.npz") as references:
        for i, array in enumerate(found if name else ()):
            exact = references[f"{name} {i}"].ravel()
            error = max(error, np.abs(array.ravel() - exact).max() / np.abs(exact).max())
    timing.answer(
        seconds=timing.least(call, 1.5), first=first, error=error, memory=timing.resident_megabytes(peak=True)
    )


def main():
    rows = []
    for name, settings in SETTINGS.items():
        found = {who: timing.fresh("benchmarks.gradients", name, who) for who in settings}
        for who, result in found.items():
            if isinstance(result, str):
                rows.append([name, who, result])
                continue
            others = (found[other] for other in ("with_diffrax", "scan"))
            ratios = ["" if isinstance(each, str) else f"{each['seconds'] / result['seconds']:.2g}" for each in others]
            figures = timing.milliseconds(result["seconds"]), f"{result['error']:.1e}", f"{result['first']:.1f}"
            rows.append([name, who.removeprefix("with_"), *figures, *ratios])
    headings = "Workload", "Who", "ms", "Error", "First call, s", "diffrax over this", "scan over this"
    timing.table("Gradients", headings, rows)
    one, all_forty, long = (timing.fresh("benchmarks.gradients", "tower", who) for who in ("one", "forty", "long"))
    print(f"\n40 parameters of tower take {all_forty['seconds'] / one['seconds']:.2f} times as long as one.")
    print(f"A million steps of tower take {long['seconds']:.1f} s and {long['memory']:.0f} MB, JAX included.")


def part(name, who):
    if who in ("default", "tuned"):
        return measure(ours(name, SETTINGS[name][who]), name)
    if who in SETTINGS[name]:
        return measure(peer(name, who, SETTINGS[name][who]), name)
    import swaygraph as sg

    return measure(ours(name, None, STOREYS[:1] if who == "one" else STOREYS, sg.RK4(642 if who == "long" else 12)))


if __name__ == "__main__":
    part(*sys.argv[1:]) if sys.argv[1:] else main()
