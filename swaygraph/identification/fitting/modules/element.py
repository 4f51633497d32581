"""`fit` for an element that holds modules: each measurement is a run of the element on a ram."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element, Parallel
from swaygraph.errors import Error, count
from swaygraph.graphs.model import Model
from swaygraph.identification.fitting import request
from swaygraph.identification.fitting.analytic import Data, fitted, is_inertial, ranges_of
from swaygraph.identification.fitting.coordinates import Axis
from swaygraph.identification.fitting.inference import errors
from swaygraph.identification.fitting.modules.problem import Switching, ports_of
from swaygraph.identification.fitting.modules.trainer import Trainer
from swaygraph.identification.fitting.progress import Progress
from swaygraph.identification.fitting.responses import DynamicTest
from swaygraph.identification.fitting.results import ByName, Fit, estimate
from swaygraph.identification.fitting.sizes import Scale, scale_of
from swaygraph.identification.fitting.terms import Term
from swaygraph.identification.freerun.force import free_run, require_rate_independent, terms_of
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.identification.freerun.stroke import on_ram
from swaygraph.simulation.cases import Drive

_NAME = "specimen"
_FORCE = f"{_NAME}.force"


def trained(
    parts: Sequence[Any],
    paths: Sequence[str],
    data: Data,
    fixed: Any = (),
    bounds: Any = None,
    offset: bool = True,
    check_sign: bool = False,
    seed: int | None = 0,
    steps: int | None = None,
    watch: Progress | None = None,
) -> Fit:
    """The sum of the parts, with its parameters fitted and the `Network`s at these paths in it trained."""
    tests, watch = request.measurements(data, "fit"), watch or Progress("fit", False)
    rng = np.random.default_rng(None if seed is None else count(seed, "fit: seed", least=0))
    motions, forces = [motion_of(test) for test in tests], [test.force for test in tests]
    block = request.blanks(parts, scale_of(motions, forces))[-1]
    if check_sign:
        request.require_passive(motions, forces, is_inertial(block), "fit")
    block = request.holding(block, fixed) if fixed and isinstance(fixed, Mapping) else block
    if block.parameters().keys() - request.expanded(block, fixed, "fit: fixed").keys() and _is_sum(block, paths):
        block = _first_fit(
            parts, block, paths, tests, fixed=fixed, bounds=bounds, offset=offset, seed=seed, watch=watch
        )
    if any(motion.quasi_static for motion in motions):
        require_rate_independent(block)
    axes = _axes(block, scale_of(motions, forces, block.inputs), fixed, bounds)
    runs = [
        DynamicTest(Drive(None, None, motion.dt * (len(force) - 1), motion.dt), {_FORCE: force}, 0, 0.0, motion.dt)
        for motion, force in zip(motions, forces)
    ]

    def guide(models: Sequence[Model], path: str) -> list[np.ndarray]:
        """The network must bear what the other parts leave."""
        found = [ports_of(m, run, [f"{path}.d", f"{path}.v", _FORCE], Switching()) for m, run in zip(models, runs)]
        shared = _is_sum(block, paths)
        return [np.column_stack([rows[:, :2], force - shared * rows[:, 2]]) for rows, force in zip(found, forces)]

    models = [on_ram(block, motion, _NAME) for motion in motions]
    trainer = Trainer(models, runs, axes, [f"{_NAME}.{path}".rstrip(".") for path in paths])
    trainer.begin(guide, rng)
    trainer.descend(offset, steps, watch)
    problem, point, active, doubt = trainer.finish(_NAME)
    block, offsets = problem.built(point.x)[_NAME], (point.x[problem.offsets] * problem.spreads).tolist()
    found = tuple(free_run(block, motion) + shift for motion, shift in zip(motions, offsets))
    nrmse = math.sqrt(np.mean((np.concatenate(found) - np.concatenate(forces)) ** 2)) / problem.spreads[0]
    values = problem.coordinates.named(point.x)
    sizes = {name: max(abs(values[name]), size) for name, size in zip(values, problem.coordinates.sizes(point.x))}
    fields = estimate(problem, point, errors(problem, point, active), sizes, nrmse)
    fields |= {key: ByName({_own(name): v for name, v in fields[key].items()}) for key in ("values", "stderr")}
    fields |= {key: tuple(map(_own, fields[key])) for key in ("undetermined", "geometric")}
    states = tuple(dict[str, float]() for _ in tests)
    fields |= {"_doubt": doubt}
    return Fit(**fields, block=block, data=tests, fitted=found, offsets=tuple(offsets), initial_states=states)


def _own(name: str) -> str:
    return name.removeprefix(f"{_NAME}.")


def _is_sum(block: Element, paths: Sequence[str]) -> bool:
    """Whether each network adds its force to that of the other parts."""
    return isinstance(block, Parallel) and all(path in block.parts for path in paths)


def _first_fit(parts: Sequence[Any], block: Element, paths: Sequence[str], tests: Any, **options: Any) -> Element:
    """The sum, with its other parts fitted beside the networks that have been trained before, and without the rest."""
    fresh = {path: part for path in paths if vars(part := block.parts[path])["trained_range"] is None}
    terms = [each for part in parts for each in (part.elements if isinstance(part, Parallel) else [part])]
    stand_ins = [request.stand_in() if any(term is each for each in fresh.values()) else term for term in terms]
    found = fitted(stand_ins, tests, initial_state=False, **options)[0].block
    return block.replace({label: fresh.get(label, part) for label, part in zip(block.parts, found.parts.values())})


def _axes(block: Element, scale: Scale, fixed: Any, bounds: Any) -> list[Axis]:
    held, ranges = request.expanded(block, fixed, "fit: fixed"), ranges_of(block, bounds or {})
    if both := held.keys() & ranges.keys():
        raise Error(f"fit: {min(both)} is both fixed and bounded. Leave it out of one.")
    return [
        each._replace(
            name=f"{_NAME}.{prefix}{each.name}", follows={f"{_NAME}.{prefix}{k}": v for k, v in each.follows.items()}
        )
        for prefix, part in terms_of(block).items()
        if part.parameters()
        for each in Term(prefix, part, scale, held, ranges).axes
    ]
