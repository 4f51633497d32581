"""`Campaign`: experiments chosen one after another, until a learned block meets a tolerance."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.display import Shown
from swaygraph.errors import Code, Error, caution, number, strict, unknown
from swaygraph.errors import count as whole
from swaygraph.identification.belief import Belief, DutyBelief, SmallAmplitudes
from swaygraph.identification.choices import as_learner, as_strategy
from swaygraph.identification.duty import Duty
from swaygraph.identification.experiment import STATUSES, Experiment
from swaygraph.identification.folder import Folder, same
from swaygraph.identification.learners.base import Result
from swaygraph.identification.noise import Score
from swaygraph.identification.rigs import as_limits, breach, require_plausible, sampled_inputs
from swaygraph.identification.samples import timed_tests
from swaygraph.identification.space import Space
from swaygraph.identification.strategies.base import Exhausted, Situation
from swaygraph.identification.strategies.forecast import Forecast
from swaygraph.identification.validation import Validation, scores, validate
from swaygraph.identification.verdict import diagnosis, doubt_diagnosis, flipped, standing
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.waveform import Waveform
from swaygraph.solvers.interrupts import Stopped
from swaygraph.studies.tables import table

MAX_EXPERIMENTS = 10_000
MAX_DRAWS = 10_000
_PROGRESS = 0.9  # an error over this share of the best before it is no progress
_SMALL = 3.0  # times the tolerance: the doubt that may remain in the force at small amplitudes
_RIG, _LEARNER, _RIVALS = range(3)  # streams of random numbers
_BINDING = ("space", "mass", "strategy", "seed", "duty")  # the stored experiments make sense only with these
_SETTINGS = (*_BINDING, "tolerance", "learner", "max_experiments", "pooled", "patience", "limits")


class Campaign(Shown):
    """`ask` gives the next excitation, and `tell` takes what was measured under it.

    - `test`: one or more measurements. They judge each block, and nothing is fitted to them. Or a `Duty`.
    - `mass`: what the specimen carries on the table; None where the rig imposes the displacement.
    - `tolerance`: on the force NRMSE of every test set, above that set's noise floor. With a duty it is on the
      doubt: the NRMSE of the device's d that may remain in each run.
    - `pooled`: whether to learn from all measurements or from the last alone; by default as suits the strategy.
    - `patience`: how many experiments without progress make a plateau, which finishes the campaign.
    - `limits`: the rig's, such as `{"stroke": 0.2, "force": 5e3}`.
    - `folder`: where each step is stored. A folder that holds this same campaign is resumed.
    """

    @strict
    def __init__(
        self,
        test: Measurement | Sequence[Measurement] | Duty,
        space: Space,
        mass: float | None,
        folder: Any = None,
        *,
        tolerance: float = 0.01,
        strategy: Any = None,
        learner: Any = None,
        max_experiments: int = 50,
        seed: int | None = 0,
        pooled: bool | None = None,
        patience: int | None = None,
        limits: Mapping[str, float] | None = None,
    ) -> None:
        if not isinstance(space, Space):
            raise Error(f"space must be a Space, as in Space(Sine, amplitude=(1, 20), ...), not {space!r:.60}.")
        self.duty, self.space = test if isinstance(test, Duty) else None, space
        self.tests = () if self.duty else tuple(timed_tests(test, "The test set"))
        if self.duty and (differing := self.duty.inputs ^ set(space.fed)):
            raise Error(
                f"Only one of the space and the duty's {self.duty.element!r} has the input {min(differing)!r}. "
                "Give the space its voltage, and the model a first guess that takes one, such as an MRDamper."
            )
        self.mass = None if mass is None else number(mass, "Campaign: mass (None for an imposed displacement)", above=0)
        self.tolerance = number(tolerance, "Campaign: tolerance", above=0)
        self.strategy, self.learner = as_strategy(strategy), as_learner(learner)
        self.max_experiments = whole(max_experiments, "Campaign: max_experiments")
        if self.max_experiments > MAX_EXPERIMENTS:
            raise Error(f"Campaign: max_experiments is {max_experiments}; it must be at most {MAX_EXPERIMENTS:,}.")
        self.seed = _seed(seed)
        self.pooled = self.strategy.pooled or bool(self.duty) if pooled is None else bool(pooled)
        self.patience = self.strategy.patience if patience is None else whole(patience, "Campaign: patience")
        self.limits = as_limits(limits, "Campaign")
        if sign := flipped(self.tests, "test set"):
            caution(sign)
        self.experiments: tuple[Experiment, ...] = ()
        self.pending: Experiment | None = None
        """The experiment that was asked for and has not been told."""
        self._exhausted = ""
        self._beliefs: dict[int, Belief] = {}
        self._folder: Folder | None = None
        if folder is not None:
            self._folder = Folder(folder)
            settings = {name: getattr(self, name) for name in _SETTINGS if name != "duty" or self.duty}
            self._folder.create(settings, self.tests)
            self._catch_up()

    @classmethod
    @strict
    def open(cls, folder: Any, **changes: Any) -> Self:
        """Go on with a stored campaign. A measurement that was stored but not yet learned from is learned from now.

        Keywords give a space, strategy or learner that is your own code. They may also change the learner, tolerance,
        budget or limits, for this object alone.
        """
        for name in changes:
            if name not in _SETTINGS:
                raise unknown("keyword", name, _SETTINGS, "Campaign.open")
        stored = Folder(folder)
        settings = stored.settings(changes)
        campaign = cls(settings.pop("duty", None) or stored.tests(), **settings)
        stored.check({name: getattr(campaign, name) for name in changes if name in _BINDING})
        campaign._folder = stored
        campaign._catch_up()
        return campaign

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_beliefs": {}}

    @property
    def folder(self) -> Path | None:
        return self._folder.path if self._folder else None

    def ask(self) -> Waveform:
        """The next excitation; the same one until it is told. Check `finished` to see whether one is needed.

        If the space has a voltage, `pending.inputs` then holds it.
        """
        with self._turn():
            if self.pending is None:
                if len(self.experiments) >= self.max_experiments:
                    raise Exhausted(f"The campaign has made all of its max_experiments={self.max_experiments}.")
                planned = self._plan()
                if self._folder:
                    self._folder.put_plan(planned)
                self.pending = planned
            return self.pending.excitation

    def _situation(self, belief: Callable[[], Belief | None]) -> Situation:
        seen = self.space, self.tests, self.mass, self.limits, self.experiments, self.max_experiments, self.seed
        return Situation(*seen, self.duty, self.learner.blind and not self.duty, belief)

    def _plan(self) -> Experiment:
        last = self._last if self.duty or (self.pooled and self.learner.memory) else None
        try:
            point = np.asarray(
                self.strategy.propose(self._situation(lambda: self._belief(last) if last else None)), dtype=float
            )
        except Exhausted as error:
            self._exhausted = str(error)
            raise
        if point.shape != (len(self.space.ranges),) or not np.all((point >= 0) & (point <= 1)):
            raise Error(f"{self.strategy!r} proposed {point}. It must give a number from 0 to 1 for each range.")
        parameters = self.space.at(point)
        excitation, inputs = self.space.excitation(parameters), self.space.inputs(parameters)
        return Experiment(len(self.experiments) + 1, tuple(point.tolist()), parameters, excitation, inputs=inputs)

    @strict
    def tell(self, measurement: Measurement) -> Experiment:
        """Store what was measured under the excitation last asked for, then learn from it.

        A voltage that was asked for and not measured is taken to have been as asked.
        """
        if not isinstance(measurement, Measurement):
            raise Error(f"tell takes a Measurement, not {type(measurement).__name__}. read_measurement reads a file.")
        timed_tests(measurement, "The measurement")
        with self._turn():
            twins = [e for e in self.experiments if e.measurement and same(e.measurement, _fed(measurement, e))]
            if twins and self.pending is None:
                return twins[-1]  # told again after a crash
            pending = self._awaited("tell")
            measurement = _fed(measurement, pending)
            require_plausible(measurement, pending.excitation, self.mass)
            if any(same(test, measurement) for test in self.tests):
                caution("This measurement is a test set, so the test error no longer judges the block fairly.")
            elif twins and all(each.parameters != pending.parameters for each in twins):
                caution(f"This measurement equals that of experiment {twins[0].number}. Check that it is the new one.")
            elif sign := flipped([measurement], "measurement"):
                caution(sign)
            if self._folder:
                self._folder.put_measurement(pending.number, measurement)
            self.pending = dataclasses.replace(pending, measurement=measurement)
            return self._conclude(self.pending)

    @strict
    def fail(self, message: str = "The test was abandoned.", status: str = "tripped") -> Experiment:
        """Record that the excitation last asked for gave no measurement. Later plans keep away from it."""
        if status not in STATUSES[1:]:
            raise unknown("status", status, STATUSES[1:], "Campaign.fail")
        with self._turn():
            failed = dataclasses.replace(self._awaited("fail"), status=status, message=str(message))
            if self._folder:
                self._folder.put_result(failed)
            return self._add(failed)

    def _awaited(self, caller: str) -> Experiment:
        if self.pending is None:
            raise Error(
                f"{caller}: no experiment is waiting for its result. ",
                Code("Call ask()"),
                " first, and run what it gives.",
            )
        return self.pending

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """Hold the folder, and take in what other processes have stored in it."""
        with self._folder.locked() if self._folder else contextlib.nullcontext():
            self._catch_up()
            yield

    def _catch_up(self) -> None:
        while self._folder and (stored := self._folder.experiment(len(self.experiments) + 1, self.space)):
            self.pending = stored
            if stored.status != "pending":
                self._add(stored)
            elif stored.measurement:
                self._conclude(stored)
            else:
                break
        if self.pending and self.pending.measurement:  # its training was interrupted
            self._conclude(self.pending)

    def _conclude(self, measured: Experiment) -> Experiment:
        assert measured.measurement is not None
        tripped = breach(measured.measurement, self.limits)
        try:
            judged = self._judged(measured)
            done = dataclasses.replace(judged, status="tripped" if tripped else "ok", message=tripped or "")
        except Stopped:
            raise
        except Error as error:
            done = dataclasses.replace(measured, status="failed", message=f"Nothing was learned: {error}")
        self._add(done)
        if self._folder:
            try:
                self._folder.put_result(done)
            except Error as error:
                caution("The measurement is stored, but its block will be learned again on opening. ", error)
        return done

    def _judged(self, measured: Experiment) -> Experiment:
        """With the best block that can be learned after it, and how good that is."""
        result, found = self._learned(measured)
        judged = dataclasses.replace(measured, block=result.block, scores=found)
        belief = self._believe(judged, result)
        return dataclasses.replace(judged, doubts=belief.doubts) if belief.goal else judged

    def _learned(self, experiment: Experiment) -> tuple[Result, tuple[Score, ...]]:
        """The learner's best result, and its scores on the test sets."""
        data = self._data(experiment)
        results = self.learner.results(data, self.seed_of(experiment.number, _LEARNER))
        if self.duty:
            return self.duty.choose(results, data), ()
        scored = [(result, scores(result.block, self.tests)) for result in results]
        if not (scored := [pair for pair in scored if all(score.error < math.inf for score in pair[1])]):
            raise Error("No block came out that gives a finite force on the test set.")
        return min(scored, key=lambda pair: max(score.excess for score in pair[1]))

    def _believe(self, experiment: Experiment, result: Result) -> Belief:
        data, seed = self._data(experiment), self.seed_of(experiment.number, _RIVALS)
        if self.duty:
            earlier = next((e.block for e in reversed(self.experiments[: experiment.number - 1]) if e.block), None)
            belief: Belief = DutyBelief(result, data, seed, self.duty, earlier, not self.learner.finds_form)
        else:
            belief = Belief(result, data, seed)
        if not self.duty and self.pooled and self.learner.any_amplitude and experiment.excess <= self.tolerance:
            belief.goal = SmallAmplitudes(self.tests, Forecast(self._situation(lambda: belief)).least_stroke())
        kept = self.best.number if self.best else None
        self._beliefs = {experiment.number: belief} | {n: each for n, each in self._beliefs.items() if n == kept}
        return belief

    def _belief(self, experiment: Experiment) -> Belief:
        """What was held possible after an experiment. A folder keeps only the block, so it may be learned again."""
        return self._beliefs.get(experiment.number) or self._believe(experiment, self._learned(experiment)[0])

    def _data(self, experiment: Experiment) -> list[Measurement]:
        """What an experiment's block is learned from."""
        earlier = [each for each in self.experiments[: experiment.number - 1] if each.block and self.pooled]
        return [each.measurement for each in (*earlier, experiment) if each.measurement]

    def _add(self, experiment: Experiment) -> Experiment:
        self.experiments, self.pending, self._exhausted = (*self.experiments, experiment), None, ""
        return experiment

    def seed_of(self, number: int, stream: int = _RIG) -> int:
        """The seed that a simulated rig gets for an experiment."""
        return int(np.random.SeedSequence([self.seed, number, stream]).generate_state(1)[0] >> 1)

    def _met(self, experiment: Experiment) -> bool:
        return experiment.excess <= self.tolerance and max(experiment.doubts, default=0) <= _SMALL * self.tolerance

    @property
    def converged(self) -> bool:
        return self.best is not None and self._met(self.best)

    @property
    def _last(self) -> Experiment | None:
        return next((each for each in reversed(self.experiments) if each.block is not None), None)

    @property
    def best(self) -> Experiment | None:
        """The experiment after which the best block was learned. With a duty that is the last, which knows most."""
        if self.duty:
            return self._last
        learned = [each for each in self.experiments if each.block is not None]
        return min(
            learned, key=lambda e: (max(e.excess, self.tolerance), not self._met(e) and e.doubt, e.excess), default=None
        )

    @property
    def block(self) -> Element:
        """The best block so far, whether or not it meets the tolerance."""
        if self.best is None or self.best.block is None:
            raise Error(f"The campaign has no block. {self.reason}")
        return self.best.block

    @property
    def error(self) -> float:
        """The best block's NRMSE on the worst test set, or its doubt in the worst run of the duty."""
        return self.best.error if self.best else math.inf

    @strict
    def draws(self, count: int, seed: int | None = 0) -> list[Element]:
        """So many blocks that the measurements cannot tell from the best one. They differ most where none has been."""
        if whole(count, "draws: count") > MAX_DRAWS:
            raise Error(f"draws: count is {count:,}, and the limit is {MAX_DRAWS:,}. Ask for fewer.")
        if self.best is None:
            raise Error(f"The campaign has no block. {self.reason}")
        return self._belief(self.best).draws(int(count), _seed(seed))

    @property
    def finished(self) -> bool:
        """Whether it has converged, stalled, or used up its experiments."""
        return self.converged or bool(self._stop)

    @property
    def _stop(self) -> str:
        if len(self.experiments) >= self.max_experiments:
            return f"It has used max_experiments={self.max_experiments}."
        errors, patience = [each.excess for each in self.experiments if each.block], self.patience or MAX_EXPERIMENTS
        if len(errors) > patience and min(errors[-patience:]) > _PROGRESS * min(errors[:-patience]):
            return f"It is on a plateau: the last {patience} experiments gained less than {1 - _PROGRESS:.0%}."
        if len(recent := self.experiments[-3 * patience :]) == 3 * patience and not any(e.block for e in recent):
            return f"Nothing came of the last {len(recent)} experiments."
        return self._exhausted

    @property
    def reason(self) -> str:
        """Where the campaign stands and, if it has stopped short, why."""
        made, best = f"{len(self.experiments)} experiment{'s' * (len(self.experiments) != 1)}", self.best
        state = "Converged" if self.converged else "Did not converge" if self.finished else "Not yet converged"
        if best is None:
            last = f"The last: {self.experiments[-1].message}" if self.experiments else ""
            return " ".join(filter(None, [f"{state} in {made}.", self._stop, last]))
        told = f"{state} in {made}: {standing(best, self.tolerance, _SMALL * self.tolerance)}"
        if self.converged or not self.finished:
            return told
        if best.doubts:
            cause = doubt_diagnosis(best, self._belief(best), self.learner)
        else:
            cause = diagnosis(best, self._data(best), self.tests, self.learner, self.tolerance)
        return f"{told} {self._stop} {cause}"

    @strict
    def validate(self, data: Measurement | Sequence[Measurement]) -> Validation:
        """The best block on measurements that the campaign has not seen."""
        seen = [*self.tests, *(each.measurement for each in self.experiments if each.measurement)]
        if any(same(test, known) for test in timed_tests(data, "validate: data") for known in seen):
            raise Error("validate: the campaign has used this measurement already. Give it an independent one.")
        return validate(self.block, data, self.tolerance)

    def __repr__(self) -> str:
        listed = [*self.experiments, *filter(None, [self.pending])]
        rows = [(e.number, *e.parameters.values(), e.status, e.error if e.block else "") for e in listed]
        lines = (
            [table(["experiment", *self.space.ranges, "status", "doubt" if self.duty else "test error"], rows)]
            if rows
            else []
        )
        block = [f"Block: {self.block!r}"] if self.best else []
        return "\n".join([f"Campaign over {self.space!r}", *lines, self.reason, *block])


def _seed(seed: Any) -> int:
    return int(np.random.default_rng().integers(2**32)) if seed is None else whole(seed, "seed", least=0)


def _fed(test: Measurement, experiment: Experiment) -> Measurement:
    """With the inputs that the experiment asked for, where they were not measured."""
    if experiment.inputs.keys() <= test.inputs.keys():
        return test
    inputs = sampled_inputs(experiment.inputs, test.t) | dict(test.inputs)
    return Measurement(test.dt, test.d, test.force, test.v if test.v_measured else None, inputs)
