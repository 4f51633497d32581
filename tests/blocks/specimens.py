"""One instance of every public block class, sized for a 1 kg, 1 Hz oscillator that moves some centimetres."""

import numpy as np

import swaygraph as sg

RANGE = [[-1, 1], [-5, 5]]
LAG = {"A": [[-2, 1], [-9, -3]], "B": [[1, 0], [0.5, 2]], "C": [[1, 0], [2, -1]], "D": [[0, 0.3], [0, 0]]}
# From [u, z], with s = tanh(20 u + 0.5 z), this gives [0.7 s + z, s - 0.6 z].
GRAPH = {
    "inputs": 2,
    "outputs": [4, 5],
    "stages": [
        {"weights": [[20, 0.5]], "reads": [0, 1]},
        {"law": ["x0", "tanh 0"], "reads": [[2]], "constants": np.zeros((0, 1))},
        {"weights": [[0.7, 1], [1, -0.6]], "reads": [3, 1]},
    ],
}
IMK = {
    "k": 60,
    "fy": 0.5,
    "dp": 0.02,
    "dpc": 0.1,
    "residual": 0.2,
    "du": 0.2,
    "lambda_s": 2,
    "lambda_c": 3,
    "lambda_k": 4,
}
TIED = {"positions": {"a": [1], "b": [2], "c": [3]}, "derived": ["c.ux"]}

SPECIMENS = {
    "Actuator": lambda: sg.Actuator(lag=0.05, limit=0.6),
    "Bilinear": lambda: sg.Bilinear(60, 0.5, 0.1),
    "BoucWen": lambda: sg.BoucWen(5, 60, 80, 20, 1.3),
    "Constant": lambda: sg.Constant(2),
    "Coulomb": lambda: sg.Coulomb(0.4),
    "Dahl": lambda: sg.Dahl(200, 0.5),
    "Damper": lambda: sg.Damper(1),
    "DampingMatrix": lambda: sg.DampingMatrix([[1.5]]),
    "DeadZone": lambda: sg.DeadZone(-0.004, 0.5),
    "DegradingBoucWen": lambda: sg.DegradingBoucWen(60, 0.5, 0.1, 1.7, 0.7, 0.01, 0.02, 0.8, 0.5, 0.1, 0.3, 0.01, 0.4),
    "Delay": lambda: sg.Delay(0.033),
    "DiscreteStateSpace": lambda: sg.DiscreteStateSpace(**LAG | {"A": [[0.5, 0.1], [0, 0.9]]}, period=0.04),
    "Duffing": lambda: sg.Duffing(10, 1e4, 0.3),
    "Frame": lambda: sg.Frame(
        [2, 1], sg.Modal(0.05), [[90, -40], [-40, 40]], ["a.ux", "b.ux"], 1, **TIED, sums=[[0.3, 0.6]]
    ),
    "FrictionPendulum": lambda: sg.FrictionPendulum(5, 0.5, 0.1, 0.05, 20, 2e-3),
    "Gain": lambda: sg.Gain([[1, 2], [0, -3], [4, 0]]),
    "Gap": lambda: sg.Gap(2e3, 0.03, 5, "both", 1.2),
    "IMKBilinear": lambda: sg.IMKBilinear(**IMK),
    "IMKPeakOriented": lambda: sg.IMKPeakOriented(**IMK, lambda_a=2, c_a=1.2),
    "IMKPinching": lambda: sg.IMKPinching(**IMK, fy_neg=0.4, kappa_f=0.3),
    "Inerter": lambda: sg.Inerter(0.5),
    "Integrator": lambda: sg.Integrator(0.3),
    "LeadRubber": lambda: sg.LeadRubber(60, 0.5, 0.1),
    "Lookup": lambda: sg.Lookup([-0.5, 0.002, 0.7], [1, -1, 3]),
    "LuGre": lambda: sg.LuGre(500, 0.4, 0.6, 0.02, 3, 0.1),
    "MRDamper": lambda: sg.MRDamper(2, 0.3, 28, 0.3, 14, 20, 4.7, 0.5, 4e4, 3e4, 3, 2, 30, 0.01),
    "Mass": lambda: sg.Mass(2, x0=0.1, v0=-0.2),
    "Maxwell": lambda: sg.Maxwell(50, 3),
    "MemoryNetwork": lambda: sg.MemoryNetwork.untrained(1, 0.05, 0.3, inputs={"voltage": 1}, damage=True),
    "Moat": lambda: sg.Moat(2e3, 0.03, 5, 1.2),
    "Network": lambda: sg.Network(weights=[[[20, 0.5], [3, 2]], [[0.7, 0.4]]], biases=[[0.1, -0.2], [0.0]]),
    "Noise": lambda: sg.Noise(2, 0.03, 5, seed=3),
    "PID": lambda: sg.PID(2, 3, 0.1, lag=0.05, low=-0.01, high=1.5),
    "Parallel": lambda: sg.Spring(5) + sg.Dahl(200, 0.5),
    "PassiveNetwork": lambda: sg.PassiveNetwork(
        ("d", "d^3", "tanh(v)"), [9, 50, 0.4], [20], np.full((2, 2, 3), 1.5), RANGE
    ),
    "PiecewiseLinear": lambda: sg.PiecewiseLinear([0.005, 0.02, 0.03], [0.3, 0.5, 1.5]),
    "Point": lambda: sg.Point(),
    "PolynomialMap": lambda: sg.PolynomialMap([[0, 0.5], [10, 0], [0, 30], [1e4, 0]]),
    "Product": lambda: sg.Product(3),
    "Pulse": lambda: sg.Pulse(2, width=0.31, start=0.5),
    "RigidFloor": lambda: sg.RigidFloor(2, 3, x0=(0.02, 0, 0.01)),
    "Rubber": lambda: sg.Rubber(8, 0.3),
    "SampleHold": lambda: sg.SampleHold(0.06),
    "SampledNetwork": lambda: sg.SampledNetwork(graph=GRAPH, period=0.04, states=1),
    "Saturation": lambda: sg.Saturation(-0.004, 0.5),
    "SelfCentering": lambda: sg.SelfCentering(60, 0.5, 0.1, 0.7, slip=0.03, bearing=0.04, bearing_ratio=0.5),
    "Series": lambda: sg.Series(sg.Spring(80), sg.Damper(2) + sg.Duffing(3, 1e3)),
    "SignalNetwork": lambda: sg.SignalNetwork(graph=GRAPH, states=1),
    "Source": lambda: sg.Source(sg.Chirp(1, 0.5, 3, 5)),
    "Spring": lambda: sg.Spring(-5),
    "StateSpace": lambda: sg.StateSpace(**LAG, x0=[1, 0]),
    "Step": lambda: sg.Step(2, start=0.77),
    "Structure": lambda: sg.Structure([[2, 0.5], [0.5, 1]], sg.Modal(0.05), [[90, -40], [-40, 40]], ["low", "high"], 1),
    "Sum": lambda: sg.Sum([1, -2, 0.5]),
    "Support": lambda: sg.Support(sg.Chirp(1, 0.5, 3, 5)),
    "Switch": lambda: sg.Switch(0.2, hysteresis=0.1),
    "TransferFunction": lambda: sg.TransferFunction([1, 2, 3], [2, 3, 40]),
    "UnitDelay": lambda: sg.UnitDelay(0.04, y0=1),
    "Viscous": lambda: sg.Viscous(0.8, 0.3, 400),
    "YieldingBoucWen": lambda: sg.BoucWen.from_yield(60, 0.5, 0.1, 1.7),
}


def ends(block):
    """What a specimen is between, on an oscillator whose mass is "m"."""
    if isinstance(block, sg.TwoAxisElement):
        return "ground", ({"m": 0.8}, {"m": -0.6})
    return [None, {"m": 0.7}, ("ground", "m")][block.ends]


def links(block):
    """The name and the ends of each spring that holds a specimen's own coordinates."""
    if isinstance(block, sg.RigidFloor):
        return [("east", ("m", sg.at("b", 1, 0.5)[0])), ("north", ("ground", sg.at("b", 1, 0.5)[1]))]
    return [(f"link{i}", ("m", f"b.{node}".rstrip("."))) for i, node in enumerate(block.nodes)]
