"""The solvers that users choose from. Each says which passes to make through a run."""

import dataclasses
from typing import NamedTuple, dataclass_transform

from swaygraph.errors import Error, count, number, strict
from swaygraph.solvers.context import Tableau
from swaygraph.solvers.steppers import tableaus


class GivenUp(Exception):
    """Steps with implicit impulses, or modal steps, do not apply or do not converge. Their plan has no other kind."""


class Pass(NamedTuple):
    """How one pass through a run takes its steps. With both tableaus it switches between them."""

    explicit: Tableau | None
    implicit: Tableau | None = None
    tolerance: float = 0.0
    """For the local error; 0 for fixed steps."""
    substeps: float = 1
    """Fixed steps for each sample, or the fewest error-controlled ones between two breakpoints.

    One half stands for exponential steps that compute the nonlinear forces at every second sample only.
    """
    multistep: str | None = None
    """In place of a tableau: 'adams' or 'exponential'."""
    drift: float = 0.0
    """If not zero, the most local error for each second that a step covers; see `driver/control.py`."""

    @property
    def even(self) -> bool:
        """Whether its steps are all alike, so that only another pass can show their error."""
        return not self.tolerance


@dataclass_transform(frozen_default=True)
class Solver:
    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True)(cls)
        cls.__init__ = strict(cls.__init__)  # type: ignore[method-assign]

    def __post_init__(self) -> None:
        name, settings = type(self).__name__, vars(self)
        if "substeps" in settings:
            settings["substeps"] = count(settings["substeps"], f"{name}: substeps")
        if "rtol" in settings and not 1e-13 <= number(settings["rtol"], f"{name}: rtol", above=0) < 1:
            raise Error(f"{name}: rtol is {settings['rtol']:g}; it must be at least 1e-13 and less than 1.")

    @property
    def only_pass(self) -> Pass:
        """The one pass that it makes. `Auto` makes several; see `accuracy/refinement.py`."""
        raise NotImplementedError


class Auto(Solver):
    """The default. `rtol` bounds the error of the whole run, not of one step.

    It solves the run at rising accuracy until two passes agree: each displacement within `rtol` of its own peak,
    and each element's d and force and each absolute acceleration within 10 `rtol`. It handles stiffness unaided.
    """

    rtol: float = 1e-4


class Adams(Solver):
    """The four-step Adams-Bashforth method, with `substeps` equal steps for each input sample.

    One evaluation a step makes it the fastest for large hysteretic models. It is stable up to about h omega = 0.4.
    """

    substeps: int = 8

    @property
    def only_pass(self) -> Pass:
        return Pass(None, substeps=self.substeps, multistep="adams")


class Exponential(Solver):
    """Exact for the linear part of a model, and of order four for the rest, with `substeps` steps for each sample.

    It is the fastest for small models, stiff or not, under a linear or held signal.
    """

    substeps: int = 1

    @property
    def only_pass(self) -> Pass:
        return Pass(None, substeps=self.substeps, multistep="exponential")


class RK4(Solver):
    """The classical Runge-Kutta method, with `substeps` equal steps for each input sample and no error control."""

    substeps: int = 1

    @property
    def only_pass(self) -> Pass:
        return Pass(tableaus.CLASSIC, substeps=self.substeps)


class RK5(Solver):
    """Dormand and Prince's fifth-order method, with `substeps` equal steps for each input sample."""

    substeps: int = 1

    @property
    def only_pass(self) -> Pass:
        return Pass(tableaus.DORMAND_PRINCE, substeps=self.substeps)


class Newmark(Solver):
    """Newmark's method with Newton iterations; by default, average acceleration."""

    substeps: int = 1
    beta: float = 0.25
    gamma: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.beta, "Newmark: beta", above=0)
        number(self.gamma, "Newmark: gamma", least=0.5)

    @property
    def only_pass(self) -> Pass:
        return Pass(None, tableaus.newmark(self.beta, self.gamma), substeps=self.substeps)


class RK43(Solver):
    """Kutta's 3/8 rule with a third-order error estimate. `rtol` bounds each step's error; it suits hysteresis."""

    rtol: float = 1e-6

    @property
    def only_pass(self) -> Pass:
        return Pass(tableaus.THREE_EIGHTHS, tolerance=self.rtol)


class RK54(Solver):
    """Dormand and Prince's pair of orders 5 and 4. `rtol` bounds each step's error; it suits smooth laws."""

    rtol: float = 1e-8

    @property
    def only_pass(self) -> Pass:
        return Pass(tableaus.DORMAND_PRINCE, tolerance=self.rtol)


class ESDIRK(Solver):
    """An L-stable implicit pair of orders 4 and 3, with a sparse Jacobian. `rtol` bounds each step's error."""

    rtol: float = 1e-7

    @property
    def only_pass(self) -> Pass:
        return Pass(None, tableaus.KENNEDY_CARPENTER, self.rtol)


class OnePass(Solver):
    """Any one pass, for the solvers' own use."""

    given: Pass

    @property
    def only_pass(self) -> Pass:
        return self.given


def chosen(solver: object) -> Solver:
    """The solver that a user passed, or the default."""
    if solver is not None and not isinstance(solver, Solver):
        raise Error(f"solver must be a solver object, such as RK4(substeps=2) or Auto(rtol=1e-6), not {solver!r}.")
    return solver or _DEFAULT


_DEFAULT = Auto()
