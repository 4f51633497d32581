"""`calibrate`."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.base import Learned
from swaygraph.blocks.learned.memory import MemoryNetwork
from swaygraph.errors import Error, caution, count, strict
from swaygraph.graphs.model import Model, as_model
from swaygraph.identification.fitting.coordinates import Axis, axis, limits
from swaygraph.identification.fitting.draws import Doubt
from swaygraph.identification.fitting.inference import errors, refine, white
from swaygraph.identification.fitting.marquardt import Iterate, marquardt, visit
from swaygraph.identification.fitting.memory_weights import weight_axes, with_constant_gains, with_range
from swaygraph.identification.fitting.progress import Progress
from swaygraph.identification.fitting.request import leaves, stand_in
from swaygraph.identification.fitting.responses import DynamicTest, responses
from swaygraph.identification.fitting.results import Calibration, estimate, warn_if_useless
from swaygraph.identification.fitting.search import best_of
from swaygraph.identification.fitting.sizes import Scale
from swaygraph.identification.fitting.system import ModelUpdating, histories
from swaygraph.identification.fitting.terms import Leaf
from swaygraph.identification.freerun.laws import laws_of
from swaygraph.simulation.preload import loading_for
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.loading import forced
from swaygraph.solvers.methods import Auto
from swaygraph.solvers.plan import plan_for

_DECADES = 10.0 ** np.arange(-12, 19, 2)  # the sizes tried for a parameter that starts at zero
_STEPS = 100
_POOR = 0.05  # an NRMSE at which other starts are worth trying
_LONGEST = 256  # lengths of the input, up to which a warm-up is lengthened
_SCATTER = 64  # random starts that are compared when the given one ends badly


@strict
def calibrate(
    model: Model,
    parameters: Sequence[str] | Mapping[str, tuple[float | None, float | None] | None] | str,
    measured: Any,
    ground: Any = None,
    forces: Any = None,
    dt: float | None = None,
    warm_up: float = 0.0,
    skip: float = 0.0,
    offset: bool = True,
    steps: int | None = None,
    seed: int | None = 0,
    progress: bool | None = None,
) -> Calibration:
    """Fit parameters of a model, from their present values, so that its free run matches measured responses.

    `parameters` lists names such as "storey1.k", or maps them to bounds (low, high). The name of an element stands for
    all its parameters, and trains a `MemoryNetwork` or a module in it for at most `steps`; so does "controller.module".
    `measured` maps ports to signals, or to samples that are `dt` apart or at the input's.
    `ground` and `forces` are as in `simulate`; lists give several tests.

    For periodic data, whose inputs hold whole periods, the run starts `warm_up` lengths of the input early, or earlier
    if the start has not died out by then. The first `skip` seconds are not compared. Each measured series gets an
    `offset` if it needs one.
    """
    model, steps = as_model(model, "calibrate"), None if steps is None else count(steps, "calibrate: steps")
    rng = np.random.default_rng(None if seed is None else count(seed, "calibrate: seed", least=0))
    tests = responses(model, measured, ground, forces, dt, warm_up, skip)
    named, learned, modules = _chosen(model, parameters)
    with Progress("calibrate", progress) as watch:
        while True:
            problem, point, active, doubt = _fitted(model, named, learned, modules, tests, offset, steps, rng, watch)
            if not warm_up or _steady(
                problem, point, responses(model, measured, ground, forces, dt, 2 * warm_up, skip), offset
            ):
                break
            if warm_up >= _LONGEST:
                raise Error(
                    f"calibrate: the start of the fitted model has not died out after warm_up={warm_up:g} lengths of "
                    "the input. Give it damping or a longer warm_up, or fit a test from rest with warm_up=0."
                )
            warm_up = min(max(4 * warm_up, 1), _LONGEST)
            tests = responses(model, measured, ground, forces, dt, warm_up, skip)
    result = _summary(
        problem, point._replace(converged=point.converged or bool(learned)), active, doubt, named, learned
    )
    warn_if_useless(result.nrmse, "calibrate")
    if result.undetermined and not learned and not modules:
        caution(f"calibrate: these data cannot determine {', '.join(result.undetermined)}. Measure more, or fit less.")
    elif not result.converged:
        caution(f"calibrate did not converge in {steps or _STEPS} steps. Raise steps=, or start from better values.")
    return result


def _fitted(
    model: Model,
    named: Mapping[str, tuple[float, float]],
    learned: list[str],
    modules: list[str],
    tests: Sequence[DynamicTest],
    offset: bool,
    steps: int | None,
    rng: np.random.Generator,
    watch: Progress,
) -> tuple[Any, Iterate, np.ndarray, Doubt]:
    """The problem, its best point, which coordinates were free there, and what gives the draws."""
    calm = model
    for path in modules:  # a network that has not been trained may diverge, which its training mends
        if isinstance(model[path], Element) and model[path].trained_range is None and not model[path].inputs:
            calm = calm.replace(path, stand_in())
    first = [_solved(calm, test) for test in tests]  # a fault in the model or its inputs is reported here
    axes, shrinkage = (
        [_axis(calm, name, bounds, tests, first[0]) for name, bounds in named.items()],
        [0.0] * len(named),
    )
    for path in learned:
        weights, own = weight_axes(model[path], min(test.dt for test in tests))
        axes, shrinkage = axes + [each._replace(name=f"{path}.{each.name}") for each in weights], shrinkage + own
    if modules:
        from swaygraph.identification.fitting.modules.structure import calibrated

        return calibrated(model, axes, modules, tests, offset, steps, rng, watch)
    problem = ModelUpdating(model, axes, tests)
    if (total := sum(len(values) for _, values in problem.series)) <= len(named) + offset * len(problem.series):
        raise Error(f"calibrate: {total} samples are too few for {len(named)} parameters. Give a longer test.")
    problem.shrinkage = np.append(shrinkage, np.zeros(len(problem.series)))
    active = np.append(np.ones(len(axes), dtype=bool), np.full(len(problem.series), bool(offset)))
    point = _search(problem, active, bool(learned), steps or _STEPS, rng, watch)
    if not learned:
        point, active = refine(problem, point, active, watch, alike=False)
    return problem, point, active, Doubt(problem, [point.x], point.cost, active)


def _steady(problem: ModelUpdating, point: Iterate, longer: Sequence[DynamicTest], offset: bool) -> bool:
    """Whether the same tests with a `longer` warm-up give the same response, to a small share of the misfit."""
    records = problem.on(longer).records(point.x, point.cost, slopes=False)
    if records is None:
        return False
    for new, old, (_, measured) in zip(records, point.records, problem.series):
        change, size = new.residual - old.residual, (measured + old.residual).std()
        allowed = max(0.05 * min(old.residual.std(), size), 1e-4 * size)
        if not np.abs(change).max() < math.inf or np.mean((change - offset * change.mean()) ** 2) > allowed**2:
            return False
    return True


def _chosen(model: Model, parameters: Any) -> tuple[dict[str, tuple[float, float]], list[str], list[str]]:
    """The bounds of each parameter by its full name, the paths of the `MemoryNetwork`s, and those of the modules."""
    listed = [parameters] if isinstance(parameters, str) else parameters
    if not isinstance(listed, Mapping | list | tuple) or not listed:
        raise Error(f"calibrate: parameters must list names, as in ['storey1.k'], not {parameters!r:.60}.")
    named, learned, modules = {}, [], []
    for name in listed:
        bounds = listed[name] if isinstance(listed, Mapping) else None
        ranged = (-math.inf, math.inf) if bounds is None else limits(bounds, name)
        if owners := _owners(model, name):
            if bounds is not None:
                raise Error(f"calibrate: {name} is a module, which takes no bounds. Constrain its weights inside it.")
            modules += owners
            continue
        if not (name in model and isinstance(model[name], Element)):
            named[".".join(model.parameter(name))] = ranged
            continue
        for path, block in leaves(name, model[name]):
            if isinstance(block, MemoryNetwork):
                learned.append(path)
            elif isinstance(block, Learned):
                modules.append(path)
            elif not block.parameters():
                raise Error(
                    f"calibrate cannot train {path}, a {type(block).__name__}. "
                    "Put a Network or a MemoryNetwork in its place."
                )
            else:
                named |= {f"{path}.{key}": ranged for key in block.parameters() if f"{path}.{key}" not in named}
    return named, list(dict.fromkeys(learned)), list(dict.fromkeys(modules))


def _owners(model: Model, name: Any) -> list[str]:
    """The paths of the blocks whose modules this name stands for, if it stands for nothing else."""
    if not isinstance(name, str) or (path := name.removesuffix(".module")) not in model:
        return []
    if path == name:
        return [path] * isinstance(model[path], Learned)
    return [inner for inner, block in leaves(path, model[path]) if isinstance(block, Learned)]


def _solved(model: Model, test: DynamicTest) -> Solution:
    return Solution(loading_for(plan_for(model, forced(test.drive.forces)), *test.drive), Auto(1e-2))


def _port(solution: Solution, port: str) -> np.ndarray:
    return solution.values(solution.plan.signal(port))


def _ports(runs: Sequence[Solution], path: str, port: str) -> np.ndarray:
    return np.concatenate([_port(run, f"{path}.{port}") for run in runs])


def _axis(model: Model, name: str, bounds: tuple[float, float], tests: Sequence[DynamicTest], run: Solution) -> Axis:
    """A parameter's size is its value. An element's may follow an exponent, as it does in `fit`."""
    path, _, key = name.rpartition(".")
    block = model[path]
    found = axis(block, key, abs(block.parameters()[key]) or _felt(model, name, tests[0]), bounds)._replace(name=name)
    if isinstance(block, Element) and (laws := laws_of(block)):
        force, d, v, *others = (
            np.abs(_port(run, f"{path}.{p}")).max() or 1.0 for p in ("force", "d", "v", *block.inputs)
        )
        inputs = {f"{path}.{port}": size for port, size in zip(block.inputs, others)}
        found = found._replace(follows=Leaf(f"{path}.", block, laws, Scale(force, d, v, inputs)).follows[key])
    return found


def _felt(model: Model, name: str, test: DynamicTest) -> float:
    """For a parameter that is zero, a value that changes the response by about a tenth."""
    size, change, before = 1.0, 0.0, histories(model, test, Auto(1e-4))
    for value in _DECADES:
        try:
            after = histories(model.with_parameters({name: value}), test, Auto(1e-4))
        except Error:
            break
        moved = max(np.linalg.norm(after[port] - rows) / np.linalg.norm(rows) for port, rows in before.items())
        if not moved < math.inf:
            break
        size, change = float(value), float(moved)
        if moved > 2e-3:
            break
    return size * min(50, max(0.1, 0.1 / change)) if change else 1.0


def _search(
    problem: ModelUpdating, active: np.ndarray, learned: bool, steps: int, rng: np.random.Generator, watch: Progress
) -> Iterate:
    """Descend, refining the mesh as the misfit falls."""
    x = np.append(problem.coordinates.locate(problem.model.parameters()), np.zeros(len(problem.series)))
    problem.mesh(x, 2e-3)
    for i, record in enumerate(problem.records(x, 1.0, slopes=False) or (), start=len(problem.coordinates)):
        shift = -np.nan_to_num(record.residual.mean()) / problem.spreads[i - len(problem.coordinates)]
        x[i] = shift if active[i] and abs(shift) > 1 else 0
    # A network is set free only after the plain bank of elements has come as close as it can.
    first, few = with_constant_gains(problem, active) if learned else active, max(1, steps // 3)
    attempts = [marquardt(problem, x, first, 1e-1, few if learned else steps, watch)]
    if _poor(problem, attempts[-1]):
        attempts.append(_growing(problem, x, first, few, watch))
    if learned:
        plain = min(attempts, key=lambda point: point.cost)
        attempts = [marquardt(problem, plain.x, active, plain.cost, few, watch)]
        if _poor(problem, attempts[-1]):
            attempts.append(_growing(problem, plain.x, active, few, watch))
    if not learned and all(_poor(problem, point) for point in attempts):
        attempts.append(best_of(problem, _scattered(problem, x, rng), active, watch, 4, _POOR))
    point = min(attempts, key=lambda point: point.cost * (1 if point is attempts[0] else 1.1))
    if point.cost == math.inf:
        raise Error("calibrate: the model diverges at its present values. Start from values at which it runs.")
    for i in range(2 if learned else 4):
        coarser = problem.solver
        if not problem.mesh(point.x, max(1e-6, 0.05 * math.sqrt(point.cost))) and not learned:
            break
        finer = marquardt(problem, point.x, active, point.cost, (steps + i + 1) // 3 if learned else steps, watch)
        if finer.cost == math.inf:  # as with a law that chatters, which error control cannot follow so closely
            problem.solver = coarser
            break
        point = finer
    return point


def _poor(problem: ModelUpdating, point: Iterate) -> bool:
    return point.cost > _POOR**2 and not white(problem, point)


def _growing(problem: ModelUpdating, x: np.ndarray, active: np.ndarray, steps: int, watch: Progress) -> Iterate:
    """Fit ever more of each test, since a short run cannot drift a whole cycle out of phase."""
    for share in (1 / 16, 1 / 8, 1 / 4, 1 / 2):
        part = problem.on([test.beginning(share) for test in problem.tests])
        x = marquardt(part, x, active & (np.arange(len(x)) < len(problem.coordinates)), 1e-1, steps, watch, near=5).x
    return marquardt(problem, x, active, 1e-1, steps, watch)


def _scattered(problem: ModelUpdating, x: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Points within a factor of about ten of x, the best first."""
    size = len(problem.coordinates)
    points = np.tile(x, (_SCATTER, 1))
    points[:, :size] += rng.uniform(-2.3, 2.3, (_SCATTER, size)) * np.linspace(0.3, 1, _SCATTER)[:, None]
    folded = np.where(problem.coordinates.positive, points[:, :size], np.abs(points[:, :size]) * np.sign(x[:size]))
    points[:, :size] = np.clip(folded, problem.coordinates.lower, problem.coordinates.upper)
    return iter(sorted(points, key=lambda point: visit(problem, point, 1.0, slopes=False).cost))


def _summary(
    problem: ModelUpdating,
    point: Iterate,
    active: np.ndarray,
    doubt: Doubt,
    named: Mapping[str, Any],
    learned: list[str],
) -> Calibration:
    model, size = problem.built(point.x), len(problem.coordinates)
    runs = [_solved(model, test) for test in problem.tests] if learned else []
    for path in learned:
        model = model.replace(path, with_range(model[path], functools.partial(_ports, runs, path)))
    residuals, offsets = (
        iter(record.residual for record in point.records),
        iter(point.x[size:][: len(problem.spreads)] * problem.spreads),
    )
    fitted = tuple({port: values + next(residuals) for port, values in test.measured.items()} for test in problem.tests)
    misfits: dict[str, list[np.ndarray]] = {}
    for (port, _), record in zip(problem.series, point.records):
        misfits.setdefault(port, []).append(record.residual)
    relative = np.concatenate([record.residual / spread for record, spread in zip(point.records, problem.spreads)])
    values, natural = problem.coordinates.named(point.x), problem.coordinates.sizes(point.x)
    sizes = {
        name: max(abs(values[name]), 0 if positive else own)
        for name, own, positive in zip(values, natural, problem.coordinates.positive)
        if name in named
    }
    return Calibration(
        **estimate(problem, point, errors(problem, point, active), sizes, math.sqrt(np.mean(relative**2))),
        _doubt=doubt,
        model=model,
        t=tuple(test.start + test.dt * np.arange(max(map(len, test.measured.values()))) for test in problem.tests),
        measured=tuple(test.measured for test in problem.tests),
        fitted=fitted,
        offsets=tuple({port: float(next(offsets)) for port in test.measured} for test in problem.tests),
        rmse={port: math.sqrt(np.mean(np.concatenate(parts) ** 2)) for port, parts in misfits.items()},
    )
