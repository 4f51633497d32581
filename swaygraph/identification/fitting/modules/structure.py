"""`calibrate` for a model that holds modules, whose forces nobody has measured."""

import functools
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.identification.fitting.coordinates import Axis
from swaygraph.identification.fitting.draws import Doubt
from swaygraph.identification.fitting.marquardt import Iterate
from swaygraph.identification.fitting.modules.problem import Switching, Training, plain_cost, ports_of
from swaygraph.identification.fitting.modules.starts import sizes_of
from swaygraph.identification.fitting.modules.trainer import Trainer
from swaygraph.identification.fitting.progress import Progress
from swaygraph.identification.fitting.request import stand_in
from swaygraph.identification.fitting.responses import DynamicTest
from swaygraph.solvers.methods import Auto

_DECADES = 10.0 ** np.arange(-12, 19)
_FELT = 0.03  # the share by which a spring must change the motion across it
_STIFFER = 10 ** np.arange(0, 5, 1 / 3)
_LOCKED = 1e-3  # the share of that motion at which no stiffer spring is tried
_LOSSES = (0.1, 1.0)  # the dashpot's force, as a share of the spring's


def calibrated(
    model: Model,
    axes: Sequence[Axis],
    paths: Sequence[str],
    tests: Sequence[DynamicTest],
    offset: bool,
    steps: int | None,
    rng: np.random.Generator,
    watch: Progress,
) -> tuple[Training, Iterate, np.ndarray, Doubt]:
    """As `Trainer.finish` gives it."""
    trainer = Trainer([model] * len(tests), tests, axes, paths)
    trainer.begin(functools.partial(_linear_guide, tests), rng)
    trainer.descend(offset, steps, watch)
    return trainer.finish()


def _linear_guide(tests: Sequence[DynamicTest], models: Sequence[Model], path: str) -> list[np.ndarray]:
    """The histories of the spring and dashpot that best stand in for the network."""
    ports = [f"{path}.{port}" for port in ("d", "v", "force")]

    def linear(k: float, c: float) -> list[Model]:
        return [model.replace(path, stand_in(k, c)) for model in models]

    def motion(k: float) -> np.ndarray:
        return ports_of(linear(k, 0)[0], tests[0], ports[:2], Auto(1e-2))

    free = motion(0)
    felt = next((k for k in _DECADES if np.abs(motion(k) - free)[:, 0].max() > _FELT * np.abs(free[:, 0]).max()), None)
    if felt is None:
        raise Error(f"calibrate: no force of {path} changes its motion in the first test. Give a test that deforms it.")

    def cost(logs: np.ndarray) -> float:
        return min(plain_cost(linear(*np.exp(logs)), tests), 1e30)

    trials = []
    for k in felt * _STIFFER:
        d, v = sizes_of(motion(k))
        trials += [np.log([k, loss * k * d / v]) for loss in _LOSSES]
        if d < _LOCKED * sizes_of(free)[0]:
            break
    start = min(trials, key=cost)
    options = {"initial_simplex": start + 0.5 * np.eye(3, 2), "maxfev": 30}
    found = linear(*np.exp(minimize(cost, start, method="Nelder-Mead", options=options).x))
    return [ports_of(model, test, ports, Switching()) for model, test in zip(found, tests)]
