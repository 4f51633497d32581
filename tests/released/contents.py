"""What version 0.1.0 was given to write the files here. They stand for users' files, so never write them again."""

import numpy as np

import swaygraph as sg


class Given:
    """The type of a block or a signal, and its parameters."""

    def __init__(self, kind, **parameters):
        self.kind, self.parameters = kind, parameters


RANGE = [[-1, 1], [-5, 5]]
LAG = {"B": [[1, 0], [0.5, 2]], "C": [[1, 0], [2, -1]], "D": [[0, 0.3], [0, 0]], "x0": [1, 0]}
FRAME = {"M": [[2, 0], [0, 1]], "C": [[3, -1], [-1, 1]], "K": [[90, -40], [-40, 40]], "names": ("low", "high")}
SPRING, DAMPER = Given("Spring", k=80), Given("Damper", c=2)

# Each of these is between the ground and the mass "m".
ELEMENTS = {
    "actuator": Given("Actuator", lag=0.05, limit=0.6),
    "bilinear": Given("Bilinear", k=60, fy=0.5, hardening=0.1),
    "boucwen": Given("BoucWen", k=5, eta=60, beta=80, gamma=20, n=1.3),
    "yielding": Given("YieldingBoucWen", k=60, fy=0.5, hardening=0.1, n=1.7),
    "degrading": Given(
        "DegradingBoucWen", k=60, fy=0.5, hardening=0.1, n=1.7, beta=0.7, strength_loss=0.01, stiffness_loss=0.02,
        pinching=0.8, pinch_rate=0.5, pinch_level=0.1, pinch_width=0.3, pinch_growth=0.01, pinch_coupling=0.4,
    ),
    "coulomb": Given("Coulomb", friction=0.4),
    "dahl": Given("Dahl", k=200, friction=0.5),
    "lugre": Given("LuGre", k=500, friction=0.4, static=0.6, stribeck=0.02, bristle_damping=3, c=0.1),
    "spring": SPRING,
    "damper": DAMPER,
    "duffing": Given("Duffing", k=10, k3=1e4, c=0.3),
    "inerter": Given("Inerter", b=0.5),
    "gap": Given("Gap", k=2e3, gap=0.03, c=5, side="tension", exponent=1.2),
    "maxwell": Given("Maxwell", k=50, c=3),
    "braced": Given("Viscous", c=0.8, exponent=0.3, k=400),
    "unbraced": Given("Viscous", c=0.8, exponent=1.5, k=None),
    "mr": Given(
        "MRDamper", c0_a=2, c0_b=0.3, c1_a=28, c1_b=0.4, alpha_a=14, alpha_b=20, k0=4.7, k1=0.5, gamma=4e4, beta=3e4,
        A=3, n=2, eta=30, x0=0.01,
    ),
    "mirrored": Given("PiecewiseLinear", displacements=[0.005, 0.02], forces=[0.3, 0.5], mirrored=True),
    "cable": Given("PiecewiseLinear", displacements=[-1, 0, 0.02], forces=[0, 0, 0.5], mirrored=False),
    "sum": Given("Parallel", elements=(SPRING, Given("Dahl", k=200, friction=0.5))),
    "series": Given("Series", elements=(SPRING, Given("Parallel", elements=(DAMPER, Given("Spring", k=3))))),
    "polynomial": Given("PolynomialMap", coefficients=[[0, 0.5], [10, 0], [0, 30], [1e4, 0]], trained_range=RANGE),
    "network": Given(
        "Network", weights=([[20, 0.5], [3, 2]], [[0.7, 0.4]]), biases=([0.1, -0.2], [0]), activation="softplus",
        final_activation="tanh", trained_range=RANGE,
    ),
    "passive": Given(
        "PassiveNetwork", terms=("d", "d^3", "tanh(v)"), coefficients=[9, 50, 0.4], shapes=[20],
        tails=np.arange(9, 21).reshape(2, 2, 3) / 8, trained_range=RANGE, preload=0.25,
    ),
    "memory": Given(
        "MemoryNetwork", force_scale=1, d_scale=0.05, v_scale=0.3, reach=[0.2], unloading=[0.7], sharpness=[1.5],
        pinching=[[0.1, 0, -0.1, 0.2, 0]], relaxation=[0.06], hidden_weights=[[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]],
        hidden_biases=[-0.3], gain_weights=[[0.1], [0.2], [-0.1], [0.3]], gain_biases=[0.8, -0.1, 0.2, 0.1],
        input_names=("voltage",), input_scales=[2], lags=[0.01, 0.1], damage=True, symmetric=True, residual=False,
        trained_range=RANGE,
    ),
}  # fmt: skip

SIGNALS = {
    "sine": Given("Sine", amplitude=2, hz=3, duration=4),
    "chirp": Given("Chirp", amplitude=1, start_hz=0.5, end_hz=3, duration=5),
    "multisine": Given("Multisine", amplitude=1, start_hz=2, end_hz=3, duration=4, tones=3, seed=5),
    "aprbs": Given("APRBS", amplitude=1, hold=0.1, duration=4, longest=3, seed=5),
    "samples": Given("Signal", values=[0, 1 / 3, 2], dt=0.1, interpolation="hold"),
    "record": Given("Record", values=[0, 1, -0.5], dt=0.7, interpolation="bandlimited", name="Station 1"),
}

OTHERS = {
    "m": Given("Mass", m=2, x0=0.001, v0=-0.2, direction="x"),
    "sideways": Given("Mass", m=3, x0=0, v0=0, direction="y"),
    # The first two were built without `influence`.
    "dense": Given("Structure", **FRAME, influence={"x": [1]}, x0=[0], v0=[0]),
    "sparse": Given("Structure", **FRAME, influence={"x": [1]}, x0=[0.01, 0.02], v0=[0]),
    "dense_given": Given("Structure", **FRAME | {"C": None}, influence={"x": [1, 0]}, x0=[0], v0=[0.1, 0]),
    "sparse_given": Given("Structure", **FRAME, influence={"x": [1, 0], "y": [0, 1]}, x0=[0], v0=[0]),
    "constant": Given("Constant", value=2),
    "step": Given("Step", height=2, start=0.77),
    "pulse": Given("Pulse", height=2, width=0.31, start=0.5),
    "noise": Given("Noise", std=2, dt=0.03, duration=5, seed=3),
    "deadzone": Given("DeadZone", low=-0.004, high=0.5),
    "saturation": Given("Saturation", low=-0.004, high=0.5),
    "delay": Given("Delay", seconds=0.033),
    "gain": Given("Gain", k=3),
    "matrix": Given("Gain", k=[[1, 2], [0, -3], [4, 0]]),
    "integrator": Given("Integrator", y0=0.3),
    "lookup": Given("Lookup", points=[-0.5, 0.002, 0.7], values=[1, -1, 3]),
    "pid": Given("PID", kp=2, ki=3, kd=0.1, lag=0.05, low=-0.01, high=1.5, tracking=0.2),
    "product": Given("Product", factors=3),
    "adder": Given("Sum", weights=[1, -2, 0.5]),
    "switch": Given("Switch", threshold=0.2, hysteresis=0.1),
    "hold": Given("SampleHold", period=0.06),
    "unit_delay": Given("UnitDelay", period=0.04, y0=1),
    "filter": Given("TransferFunction", numerator=[1, 2, 3], denominator=[2, 3, 40]),
    "continuous": Given("StateSpace", A=[[-2, 1], [-9, -3]], **LAG),
    "discrete": Given("DiscreteStateSpace", A=[[0.5, 0.1], [0, 0.9]], **LAG, period=0.04),
} | {name: Given("Source", signal=signal) for name, signal in SIGNALS.items()}

# Blocks with what they are attached to. "left" and "right" are one subsystem with a terminal, and "top" has none.
ATTACHED = {
    "damping": (Given("DampingMatrix", C=[[1.5, -0.5], [-0.5, 0.5]], scale=2), ("ground", "m", "dense.low")),
    "left.bob": (Given("Mass", m=0.5), ()),
    "left.link": (SPRING, ("dense.high", "left.bob")),
    "right.bob": (Given("Mass", m=0.5), ()),
    "right.link": (SPRING, ("sparse.low", "right.bob")),
    "top.inner.bob": (Given("Mass", m=0.5), ()),
    "top.inner.link": (SPRING, ("m", "top.inner.bob")),
}

NEGATIVE_BETA = Given("BoucWen", k=10, eta=30, beta=-0.5, gamma=1, n=1)


class Own(sg.Element):
    """A sweep's folder knows a user's law by its expression. This one uses all that version 0.1.0 could trace."""

    k: sg.Positive
    c: sg.Array = (0.5, 0.25)

    states = ("z",)

    def force(self, d, v, z):
        size = np.sqrt(1 + d * d) + np.cbrt(2 + z) + np.square(d) + np.power(2 + z, 1.5) + np.hypot(d, 1) + 2**d
        size += np.exp(d) + np.expm1(d) + np.log(2 + z) + np.log1p(d * d) + np.log10(2 + z) + np.sin(d) + np.cos(d)
        size += np.tan(z) + np.arctan(d) + np.sinh(d) + np.cosh(d) + np.tanh(v) + np.abs(d) + abs(v) + d**3
        size += np.sign(d) + np.copysign(z, d) + np.floor(d) + np.heaviside(d, 0.5) + np.minimum(d, z)
        size += np.maximum(d, z) + np.clip(d, -1, 1) + np.interp(d, [-1, 0, 2], [3, -1, 2]) + sg.pow(2 + z, 0.3)
        size += np.where((d > 0) & (v <= 0) | (z != 0), d, -z) + np.logical_and(d, v) + np.logical_or(d > 0, v != 0)
        size += np.logical_not(d >= z) + min(d, z) + max(d, 0) + sum([d, z]) + (d if d > 0 and not v < 0 else +z)
        return self.k * d + self.c @ np.array([v, z]) + 1e-3 * d * size

    def rates(self, v, z):
        return v - 10 * abs(v) * z


def oscillator(element):
    return sg.Model().add("m", sg.Mass(1)).add("e", element, between=("ground", "m"))


def perceptron():
    """An Equinox MLP whose weights come from no random numbers."""
    import equinox as eqx
    import jax

    mlp = eqx.nn.MLP(2, 1, 2, 1, jax.nn.softplus, use_final_bias=False, key=jax.random.key(0))
    values = [np.array(each, dtype=float) for each in ([[20, 0.5], [3, 2]], [0.1, -0.2], [[0.7, 0.4]])]
    return eqx.tree_at(lambda m: [m.layers[0].weight, m.layers[0].bias, m.layers[1].weight], mlp, values)


PUSH = sg.Signal([0, 1, 1, 1, 0], 0.25)
FULL = {"peaks": ["m.x", "e.force"], "rms": "m.v", "histories": "m.x"}

# The model and the keywords of each sweep. The folder "partial" holds only some of its cases.
SWEEPS = {
    "complete": lambda: (
        sg.shear_building([2, 1], [sg.Bilinear(80, 1, 0.1), sg.Spring(40) + sg.Damper(1)]),
        {
            "ground": [PUSH, sg.Sine(1, 2, 1)],
            "scales": [1, 2],
            "parameters": {"storey1.fy": [1, 2]},
            "peaks": "storey1.d",
            "limits": {"storey1.d": 0.1},
        },
    ),
    "damped": lambda: (sg.shear_building([2, 1], [80, 40], damping=0.05), {"ground": PUSH, "scales": [1, 2]}),
    "partial": lambda: (
        oscillator(sg.Duffing(40, -400, 0.5)),
        {"ground": PUSH, "scales": [1, 900, 2, 3, 0.5, 0.25], **FULL},
    ),
    "residuals": lambda: (
        oscillator(sg.Bilinear(40, 1, 0.05) + sg.Damper(1)),
        {"ground": PUSH, "scales": [1, 2], "residuals": "m.x", "tail": 5},
    ),
    "settled": lambda: (
        oscillator(sg.Bilinear(40, 1, 0.05) + sg.Damper(1)),
        {"ground": PUSH, "scales": [1, 2], "residuals": "m.x"},
    ),
    "structure": lambda: (
        sg.Model().add("s", sg.Structure(**FRAME, influence=1)),
        {"forces": {"s.high": PUSH}, "scales": [1, 2], "peaks": "s.high.x", "solver": sg.RK4(16)},
    ),
    "network": lambda: (
        oscillator(sg.Spring(40) + sg.Network(perceptron())),
        {"ground": PUSH, "scales": [1, 2], "peaks": "m.x"},
    ),
    "own": lambda: (oscillator(Own(40)), {"ground": PUSH, "scales": [1, 2], "peaks": "m.x"}),
}
