"""JAX cannot see into a simulation, so a value that it traces is refused wherever it enters."""

import jax
import jax.numpy as jnp
import pytest

import swaygraph as sg

PUSH = sg.Signal([0, 1, 0], 0.1)


def oscillator(element=None):
    return sg.Model().add("m", sg.Mass(1)).add("e", element or sg.Spring(40), between=("ground", "m"))


def closing_over(k):
    return type("Own", (sg.Element,), {"force": lambda self, d: k * d})()


ENTRIES = {
    "parameter": lambda k: sg.Spring(k),
    "ratio": lambda k: sg.Bilinear(1, 1, k),
    "start": lambda k: sg.Mass(1, x0=k),
    "array": lambda k: sg.Lookup([0, 1], k * jnp.ones(2)),
    "list": lambda k: sg.Lookup([0, 1], [0, k]),
    "gain": lambda k: sg.Gain(k),
    "matrix": lambda k: sg.Structure([1], None, [[k]], influence=1),
    "damping": lambda k: sg.Rayleigh(k),
    "modal": lambda k: sg.Modal(k),
    "building": lambda k: sg.shear_building([1], [k]),
    "masses": lambda k: sg.shear_building([k], [1]),
    "tuning": lambda k: sg.TMD(k, 1, 0.1),
    "changed": lambda k: oscillator().with_parameters({"e.k": k}),
    "sine": lambda k: sg.Sine(k, 1, 1),
    "samples": lambda k: sg.Signal(k * jnp.ones(3), 0.1),
    "record": lambda k: sg.Record([0, k], 0.1, units="g"),
    "scaled": lambda k: PUSH.scaled(k),
    "duration": lambda k: sg.simulate(oscillator(), ground=PUSH, duration=k),
    "solver": lambda k: sg.Auto(rtol=k / 1000),
    "scales": lambda k: sg.sweep(oscillator(), ground=PUSH, scales=[k]),
    "swept": lambda k: sg.sweep(oscillator(), ground=PUSH, parameters={"e.k": [k]}),
    "law": lambda k: sg.simulate(oscillator(closing_over(k)), ground=PUSH),
}


@pytest.mark.parametrize("transform", [jax.grad, jax.jit])
@pytest.mark.parametrize("entry", ENTRIES)
def test_a_tracer_is_refused(entry, transform):
    with pytest.raises(sg.Error, match=r"JAX is tracing|Tracer"):
        transform(lambda k: (ENTRIES[entry](k), 1.0)[1])(0.5)


def test_a_plain_jax_number_is_taken():
    assert sg.Spring(jnp.asarray(2.0)) == sg.Spring(2)
