"""`predict`: the doubt in fitted blocks, carried into the response of a model."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.display import Shown
from swaygraph.errors import Error, caution, count, number, strict
from swaygraph.graphs.model import Model, as_model
from swaygraph.identification.variants import Variants
from swaygraph.signals.waveform import Waveform
from swaygraph.simulation.cases import DIVERGENT, FAILED, Drive
from swaygraph.simulation.run import Run
from swaygraph.simulation.simulate import simulate
from swaygraph.solvers.methods import Auto, Solver
from swaygraph.studies.tables import table

_DRAWS = 200
_MOST_DRAWS = 10_000
_MOST_NUMBERS = 500_000_000  # in the histories of one port
_AT_ONCE = 20_000_000  # numbers in the histories of the ports that are read together
_SHOWN = 12  # ports
_PILOTS = 8  # draws that show how accurate the runs must be


class _Port(NamedTuple):
    band: np.ndarray
    peaks: np.ndarray


class Prediction(Shown):
    """`run` is that of the best blocks, at the times `t`. `draws` maps each name to the blocks that were tried.

    Draws that `diverged` or `failed` count as lying outside every range.
    """

    def __init__(self, run: Run, variants: Variants, level: float) -> None:
        self.run, self.level, self.draws, self._variants = run, level, variants.blocks, variants
        self._rank, self._ports = _rank(len(variants), level), dict[str, _Port]()
        every = run.ports
        own = [port for name in self.draws for end in ("d", "force", "y") if (port := f"{name}.{end}") in every]
        moving = [port for end in (".x", ".a_abs") for port in every if port.endswith(end)]
        spaced = np.unique(np.linspace(0, len(moving) - 1, min(_SHOWN, len(moving))).round().astype(int))
        self.ports = [port for port in [*own, *(moving[i] for i in spaced)] if run[port].ndim == 1]
        """What the table lists."""
        self._lost = np.zeros((2, len(variants)), bool)
        # Forces and accelerations can cost far more than displacements, so they wait until they are asked for.
        self._read([port for port in self.ports if port.endswith((".d", ".x"))] or self.ports[:1])

    @property
    def diverged(self) -> int:
        """How many draws ran away or collapsed."""
        return int(self._lost[0].sum())

    @property
    def failed(self) -> int:
        """How many others could not be run."""
        return int(np.sum(self._lost[1] & ~self._lost[0]))

    @property
    def t(self) -> np.ndarray:
        return self.run.t

    def _read(self, wanted: Sequence[str]) -> None:
        wanted = [port for port in wanted if port not in self._ports]
        most = max(1, _AT_ONCE // (len(self._variants) * len(self.t)))
        for ports in (wanted[first : first + most] for first in range(0, len(wanted), most)):
            status, peaks, histories = self._variants.solve(ports, len(self.t))
            self._lost |= [status == DIVERGENT, status == FAILED]
            for port, peak, history in zip(ports, peaks, histories):
                self._ports[port] = _Port(self._range(history), peak)
                for array in self._ports[port]:
                    array.flags.writeable = False

    def _range(self, values: np.ndarray) -> np.ndarray:
        """Over the first axis. A value that is not known may lie on either side."""
        lows, highs = (np.sort(np.where(np.isnan(values), side, values), axis=0) for side in (-np.inf, np.inf))
        return np.array([lows[self._rank - 1], highs[-self._rank]])

    def _port(self, port: str) -> _Port:
        if self.run[port].ndim > 1:
            raise Error(f"{port} is a vector. Name one entry, such as '{port}[0]'.")
        self._read([port])
        return self._ports[port]

    @strict
    def band(self, port: str) -> tuple[np.ndarray, np.ndarray]:
        """(low, high) at each of the times `t`. It holds at each time on its own, and not for all of them together."""
        low, high = self._port(port).band
        return low, high

    @strict
    def peak(self, port: str) -> tuple[float, float]:
        """(low, high) for the port's largest magnitude."""
        low, high = self._range(self._port(port).peaks).tolist()
        return max(low, 0.0), high

    @strict
    def peaks(self, port: str) -> np.ndarray:
        """The peak of each draw: infinite where it diverged, and NaN where it failed."""
        return self._port(port).peaks

    @property
    def _losses(self) -> str:
        counts = [f"{lost} {word}" for lost, word in ((self.diverged, "diverged"), (self.failed, "failed")) if lost]
        return f"Of {len(self._variants)} draws, {' and '.join(counts)}. They count as lying outside." * bool(counts)

    def __repr__(self) -> str:
        self._read(self.ports)
        rows = [(port, self.run.peak(port), *self.peak(port)) for port in self.ports]
        lines = [f"Prediction over {self.t[-1]:g} s from {len(self._variants)} draws of {', '.join(self.draws)}"]
        lines.append(table(("port", "peak", f"{100 * self.level:g}% from", "to"), rows))
        return "\n".join(filter(None, [*lines, self._losses, *self.run.extrapolated.values()]))


def _rank(draws: int, level: float) -> int:
    """One more draw lies between those of this rank from either end with a probability of about `level`."""
    return round((draws + 1) * (1 - level) / 2)


@strict
def predict(
    model: Model,
    results: Mapping[str, Any],
    ground: Waveform | Mapping[str, Waveform] | None = None,
    forces: Mapping[str, Waveform] | None = None,
    level: float = 0.9,
    seed: int | None = 0,
    draws: int | None = None,
    duration: float | None = None,
    dt: float | None = None,
    solver: Solver | None = None,
) -> Prediction:
    """The range of a model's response that fitted blocks leave open, under the loading that `simulate` takes.

    `results` maps the names of blocks to what `fit`, `train`, `train_memory` or `identify` returned. Blocks with the
    same result are the same device, and share each of the `draws`.
    """
    model, level = as_model(model, "predict"), number(level, "predict: level")
    if not 0 < level < 1:
        raise Error(f"predict: level is {level:g}; it must lie between 0 and 1, as 0.9 does.", parameter="level")
    size = max(_DRAWS, math.ceil(4 / (1 - level))) if draws is None else count(draws, "predict: draws", least=2)
    if size > _MOST_DRAWS or _rank(size, level) < 1:
        raise Error(
            f"predict: a level of {level:g} takes at least {math.ceil(1 / (1 - level)):,} draws, and the limit is "
            f"{_MOST_DRAWS:,}; this would be {size:,}. Give another level, or other draws."
        )
    rng = np.random.default_rng(None if seed is None else count(seed, "predict: seed", least=0))
    for name, result in _checked(results).items():
        model = model.replace(name, result.block)
    run = simulate(model, ground, forces, duration, dt, solver)
    if size * len(run.t) > _MOST_NUMBERS:
        raise Error(
            f"predict: {size:,} draws at {len(run.t):,} times are over the limit of {_MOST_NUMBERS:,} values. "
            "Give a larger dt, or fewer draws."
        )
    distinct = {id(result): result for result in results.values()}
    drawn = {key: list(result.draws(size, seed=int(rng.integers(2**31)))) for key, result in distinct.items()}
    blocks = {name: drawn[id(result)] for name, result in results.items()}
    for name, each in blocks.items():
        if len(each) != size:
            raise Error(f"predict: the result for {name!r} gave {len(each)} draws, not {size}. Mend its method draws.")
    variants = Variants(model, blocks, Drive(ground, forces, run.duration, run.dt), solver)
    if solver is None and (rtol := _tolerance(variants, run)) < Auto().rtol:
        variants.solver = Auto(rtol)
        run = simulate(model, ground, forces, run.duration, run.dt, variants.solver)
    prediction = Prediction(run, variants, level)
    if prediction._losses:
        caution(f"predict: {prediction._losses} Test the device further, or bound its parameters.")
    return prediction


def _checked(results: Any) -> Mapping[str, Any]:
    if not isinstance(results, Mapping) or not results:
        raise Error(f"predict: results must map names to fits, as in {{'tmd': fit(...)}}, not {results!r:.60}.")
    for name, result in results.items():
        if isinstance(result, Block):
            raise Error(f"predict: {name!r} is given a block, which has no doubt. Give the result that it came from.")
        if not callable(getattr(result, "draws", None)) or not isinstance(getattr(result, "block", None), Block):
            raise Error(
                f"predict: {name!r} is given a {type(result).__name__} without a block to draw. "
                "Give the result of fit, train, train_memory or identify."
            )
    return results


def _tolerance(variants: Variants, run: Run) -> float:
    """Precise tests give ranges that are narrower than the default solver's error, so a few draws are run first."""
    ports = [port for name in variants.blocks if (port := f"{name}.d") in run.ports and run[port].ndim == 1]
    peaks = variants.first(_PILOTS).solve(ports, 0)[1] if ports else np.empty((0, 0))
    spreads = [float(row.std() / row.mean()) for row in peaks if np.isfinite(row).all() and row.any()]
    return max(min(spreads, default=1.0) / 10, 1e-6)
