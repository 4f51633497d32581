"""Exponential steps. Each runs one program, which `propagator.py` writes: the kernels, and then a dense product."""

from swaygraph.native.jit import inline
from swaygraph.native.memory import Each
from swaygraph.solvers.context import Context, Stepper
from swaygraph.solvers.driver.evaluation import compute
from swaygraph.solvers.driver.sources import set_sources
from swaygraph.solvers.program.assembler import MARGIN
from swaygraph.solvers.program.interpreter import copy, interpret
from swaygraph.solvers.steppers.runge_kutta import as_stepped


@inline
def _start(run: Context, jumped: Each) -> None:
    """Only the nonlinear forces have a past, and a jump of an input leaves that valid."""
    if run.clock.fresh:
        compute(run, run.method.priming, run.work, run.work)


@inline
def _step(run: Context) -> bool:
    program = run.method.odd if run.control.steps & 1 else run.method.even
    set_sources(run, run.work, run.clock.elapsed)
    interpret(program.code, program.numbers, run.work, run.errors, run.lanes)
    if run.lanes > 1 or run.moving > MARGIN:
        copy(run.work, run.errors, run.moving)
    if run.lanes > 1:
        copy(run.work + run.places.past, run.errors + run.moving, run.method.remembered)
    return True


EXPONENTIAL = Stepper(_start, _step, as_stepped, multistep=True)
