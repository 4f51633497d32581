"""`identify`: a whole campaign on a rig, and many of them for statistics."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.display import Shown
from swaygraph.errors import Error, caution, count, strict
from swaygraph.identification.campaign import Campaign
from swaygraph.identification.duty import Duty
from swaygraph.identification.rigs import Rig, Tripped, as_limits, require_plausible
from swaygraph.identification.samples import timed_tests
from swaygraph.identification.space import Space
from swaygraph.identification.strategies.base import Exhausted
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.waveform import Waveform
from swaygraph.solvers.diagnosis import Diverged
from swaygraph.studies.executors import parallel_map
from swaygraph.studies.progress import progress_bar


@strict
def identify(
    rig: Any,
    test: Measurement | Sequence[Measurement] | Duty,
    space: Space,
    tolerance: float = 0.01,
    strategy: Any = None,
    learner: Any = None,
    max_experiments: int = 50,
    seed: int | None = 0,
    *,
    pooled: bool | None = None,
    patience: int | None = None,
    limits: Mapping[str, float] | None = None,
    folder: Any = None,
    progress: bool | None = None,
) -> Campaign:
    """Run experiments from `space` on `rig` until a learned block is within `tolerance` on `test`, or in a `Duty`.

    A rig has `.mass`, `.run(excitation, seed=)` and perhaps `.limits`. If the space has a voltage, `run` gets it as
    `inputs=`. `Campaign` describes the other arguments.
    """
    goal: dict[str, Any] = {"tolerance": tolerance, "max_experiments": max_experiments, "patience": patience}
    means: dict[str, Any] = {"strategy": strategy, "learner": learner, "pooled": pooled, "seed": seed}
    campaign = _conduct(rig, test, space, progress, limits, folder=folder, **goal, **means)
    if not campaign.converged:
        caution(f"identify: {campaign.reason}")
    return campaign


def _conduct(rig: Any, test: Any, space: Space, progress: bool | None, limits: Any = None, **settings: Any) -> Campaign:
    if not hasattr(rig, "mass") or not callable(getattr(rig, "run", None)):
        raise Error(f"A rig has .mass and .run(excitation, seed=), as a ShakeTable does; {rig!r:.60} has not.")
    own, given = as_limits(getattr(rig, "limits", None), "The rig"), as_limits(limits, "identify")
    tightest = {name: min(limit, own.get(name, limit)) for name, limit in (own | given).items()}
    if isinstance(rig, Rig) and isinstance(space, Space):
        rig.fed(dict.fromkeys(space.fed, 0.0), "identify")
    campaign = Campaign(test, space, rig.mass or None, limits=tightest, **settings)
    with progress_bar("identify", campaign.max_experiments, len(campaign.experiments), progress) as advance:
        while not campaign.finished:
            try:
                excitation = campaign.ask()
            except Exhausted:
                break
            _run(rig, excitation, campaign)
            advance(1, f"{'doubt' if campaign.duty else 'least test error'} {campaign.error:.3g}")
    return campaign


def _run(rig: Any, excitation: Waveform, campaign: Campaign) -> None:
    fed = {"inputs": campaign.pending.inputs} if campaign.pending and campaign.pending.inputs else {}
    try:
        measurement = rig.run(excitation, seed=campaign.seed_of(len(campaign.experiments) + 1), **fed)
        if isinstance(measurement, Measurement):
            timed_tests(measurement, "The measurement")
            require_plausible(measurement, excitation, campaign.mass)
    except (Error, ArithmeticError) as error:
        runaway = isinstance(error, Diverged | ArithmeticError)
        campaign.fail(str(error), "tripped" if isinstance(error, Tripped) else "diverged" if runaway else "failed")
        return
    try:
        campaign.tell(measurement)
    except Error as error:
        if not isinstance(measurement, Measurement):
            raise Error(f"A rig's run must return a Measurement, not {type(measurement).__name__}.") from None
        raise Unstored(error, measurement) from None


class Unstored(Error):
    """A test was run, and its folder would not take it."""

    def __init__(self, cause: object, measurement: Measurement | None = None) -> None:
        super().__init__(cause, " This error keeps the test as .measurement, to tell once the folder is mended.")
        self.measurement = measurement


class Trials(Shown):
    """For each of many campaigns: how many `experiments` it made, whether it `converged`, and its error."""

    def __init__(self, outcomes: Sequence[tuple[int, bool, float]]) -> None:
        self.experiments, self.converged, self.errors = map(np.array, zip(*outcomes))

    def success(self, by: int) -> float:
        """The share of campaigns that converged within so many experiments."""
        return float(np.mean(self.converged & (self.experiments <= by)))

    @property
    def mean(self) -> float:
        """The mean number of experiments, over the campaigns that converged."""
        return float(self.experiments[self.converged].mean()) if self.converged.any() else np.nan

    def percentile(self, q: float) -> float:
        """The number of experiments by which q% of all campaigns had converged; infinite if fewer ever did."""
        return float(np.percentile(np.where(self.converged, self.experiments, np.inf), q, method="inverted_cdf"))

    def __repr__(self) -> str:
        return (
            f"{len(self.converged)} campaigns: {self.converged.mean():.0%} converged, after a mean of {self.mean:.3g} "
            f"experiments; 95th percentile {self.percentile(95):g}"
        )


@strict
def repeat_campaigns(
    rig: Any,
    test: Measurement | Sequence[Measurement] | Duty,
    space: Space,
    seeds: int | Iterable[int] = 100,
    *,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
    **settings: Any,
) -> Trials:
    """`identify` once for each seed, with the other keywords as `settings`, on threads or on an `executor`."""
    listed = list(seeds if isinstance(seeds, Iterable) else range(count(seeds, "repeat_campaigns: seeds")))
    if not listed or {"seed", "folder"} & set(settings):
        raise Error("repeat_campaigns takes seeds=, as a count or a list of one or more, and no seed= or folder=.")
    outcomes = []
    with progress_bar("campaigns", len(listed), show=progress) as advance:
        for outcome in parallel_map(functools.partial(_trial, rig, test, space, settings), listed, workers, executor):
            outcomes.append(outcome)
            advance(1, f"{sum(converged for _, converged, _ in outcomes)} converged")
    return Trials(outcomes)


def _trial(rig: Any, test: Any, space: Space, settings: Mapping[str, Any], seed: int) -> tuple[int, bool, float]:
    campaign = _conduct(rig, test, space, False, seed=seed, **settings)
    return len(campaign.experiments), campaign.converged, campaign.error
