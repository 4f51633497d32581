"""Why a campaign has not met its tolerance."""

from collections.abc import Sequence

import numpy as np

from swaygraph.identification import hysteresis
from swaygraph.identification.belief import Belief, DutyBelief
from swaygraph.identification.experiment import Experiment
from swaygraph.identification.freerun.force import free_run
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.identification.learners.base import Learner
from swaygraph.identification.noise import systematic_share
from swaygraph.identification.samples import pool
from swaygraph.identification.validation import scores
from swaygraph.signals.measurement import Measurement

_COVERED, _SYSTEMATIC = 0.8, 0.3


def flipped(data: Sequence[Measurement], name: str) -> str:
    """A remark if the force seems to have the wrong sign."""
    if any(np.cov(test.force, test.d)[0, 1] < 0 and np.cov(test.force, test.v)[0, 1] < 0 for test in data):
        return f"In the {name} the force opposes both d and v, so its sign looks flipped. Tension is positive."
    return ""


def standing(best: Experiment, tolerance: float, small: float) -> str:
    """How a block compares with the tolerance, and with the doubt that may remain at `small` amplitudes."""
    if not best.scores:
        return f"the doubt in the device's stroke is {best.doubt:.3g}, for a tolerance of {tolerance:g}."
    floor = max(best.scores, key=lambda score: score.excess).floor
    above = f", or {best.excess:.2g} above a noise floor of {floor:.2g}" * (floor > 0.1 * tolerance)
    told = f"the test error is {best.error:.3g}{above}, for a tolerance of {tolerance:g}."
    if best.doubts and best.doubt > small:
        told += f" At small amplitudes the force is in doubt by {best.doubt:.2g}, and {small:g} may remain."
    return told


def doubt_diagnosis(best: Experiment, belief: Belief, learner: Learner) -> str:
    """The likeliest reason for which the doubt stays, and its remedy."""
    assert best.block is not None and belief.goal is not None
    if sign := flipped(data := belief.data, "measurement"):
        return sign
    if not (belief.runs if isinstance(belief, DutyBelief) else belief.states):
        return "The model cannot be run with the learned block. Simulate it with that block to see why."
    for name in belief.untried() if isinstance(belief, DutyBelief) else ():
        return (
            f"The duty takes the {name} to levels that no experiment came near. Give the space a range that has them."
        )
    strokes, worst = [np.abs(test.d).max() for test in data], belief.states[int(np.argmax(belief.doubts))].extent[0]
    if worst > max(strokes):
        return (
            f"Its data reach {max(strokes) / worst:.0%} of the stroke that the duty asks for. "
            "Widen the space or the rig's limits."
        )
    if (speed := belief._speed / belief.states[int(np.argmax(belief.doubts))].extent[1]) < _COVERED:
        return f"Its data reach {speed:.0%} of the speed that the duty asks for. Widen the space."
    if not (learner.memory or hysteresis.has_memory(best.block)) and hysteresis.is_hysteretic(data, best.block):
        return f"The specimen is hysteretic, which a map of d and v cannot show. {hysteresis.ADVICE}"
    own = max(scores(best.block, data), key=lambda score: score.excess)
    if own.excess > max(0.01, own.floor / 2):
        return f"It is off by {own.excess:.2g} on its own data, unless that is filtered noise. Try another learner."
    if belief.block is not belief.judged and max(belief.goal.errors(belief.judged, [belief.block])[0]) > best.doubt / 2:
        return f"Another law fits the data better and acts otherwise: {belief.block!r:.200}. Try the default learner."
    if min(strokes) > 3 * worst:
        return f"Its smallest test has a stroke of {min(strokes):.2g} m. Let the space hold gentler ones."
    return (
        "It fits its own data, so the response is very sensitive to the block, as a chaotic one is. "
        "Longer experiments lower the noise; otherwise allow a larger tolerance."
    )


def diagnosis(
    best: Experiment, data: Sequence[Measurement], tests: Sequence[Measurement], learner: Learner, tolerance: float
) -> str:
    """The likeliest cause, and its remedy. `data` is what the best block was learned from."""
    assert best.block is not None
    if sign := flipped(tests, "test set") or flipped(data, "measurement"):
        return sign
    memory = learner.memory or hysteresis.has_memory(best.block)
    if not memory and any(hysteresis.is_hysteretic(measured, best.block) for measured in (data, tests)):
        return f"The specimen is hysteretic, which a map of d and v cannot show. {hysteresis.ADVICE}"
    shares = np.abs(pool(data).range).max(axis=1) / np.abs(pool(tests).range).max(axis=1)
    if shares.min() < _COVERED:
        return (
            f"Its data reach {shares[0]:.0%} of the test set's displacement and {shares[1]:.0%} of its velocity. "
            "Widen the space or the rig's limits, and check that the test set is of this specimen."
        )
    worst, found = max(zip(tests, best.scores), key=lambda pair: pair[1].excess)
    if found.excess > found.floor and systematic_share(worst, free_run(best.block, motion_of(worst))) < _SYSTEMATIC:
        return (
            "The error hardly depends on d and v, so it is probably filtered noise in the test set, which counts as "
            "error, or a memory that lasts for few samples. Use unfiltered samples, a tolerance above the noise, or "
            'learner="memory".'
        )
    own = max(scores(best.block, data), key=lambda score: score.excess)
    if own.excess > max(tolerance, own.floor / 3):
        return f"It is off by {own.excess:.2g} on its own data too, so try a learner with more freedom."
    return (
        "It fits its own data. Noise may be the bound, which longer experiments lower; "
        "or the test set is of another specimen, or in other units."
    )
