"""Any element under an imposed motion, through the general solver: joints, events and stiffness included."""

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.ram import Polynomials, Ram
from swaygraph.blocks.timing import Source
from swaygraph.graphs.model import Model
from swaygraph.identification.freerun.motion import Motion
from swaygraph.signals.signal import Signal
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Solver
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.solution import Solution


def stroke(block: Element, motion: Motion, solver: Solver) -> np.ndarray:
    """The force at the samples."""
    name, model = block.label, Model().add("_ram", Ram(Polynomials(motion.cubics, motion.dt)))
    model.add(name, block, between=("ground", "_ram"))
    for i, port in enumerate(block.inputs):
        model.add(f"_input{i}", Source(Signal(motion[port], motion.dt))).wire(f"_input{i}.y", f"{name}.{port}")
    plan = Plan(model)
    solution = Solution(Loading(plan, None, None, None, motion.dt), solver)
    return solution.values(plan.lowered.signal(f"{name}.force"))
