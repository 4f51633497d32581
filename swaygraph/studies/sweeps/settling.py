"""Residuals: telling from a case's history whether it has come to rest, and running it for longer until it has."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from swaygraph.blocks.elements.elastic import Damper
from swaygraph.blocks.elements.viscous import Maxwell, Viscous
from swaygraph.errors import Error
from swaygraph.graphs.rows import joined
from swaygraph.simulation.cases import CHAOTIC, DIVERGENT, LIMIT, OK, Drive, Outcome, Wanted
from swaygraph.solvers.plan import Plan

# These are shares of a port's peak: the vibration that may be left, and the creep in a tenth of the first tail.
_LEFT, _CREEP = 1e-4, 1e-8
NOISE = 1e-6  # a port smaller than this share of the largest in its unit may be rounding noise
_FAINT = 1e-7  # of a port's peak
_WITNESSES = 4  # of each kind of state
_FEWEST_OUTPUTS, _OUTPUTS, _MOST_OUTPUTS = 50, 997, 20_000  # in a tail; a prime does not keep time with a vibration
_LONGEST, _MOST_TICKS = 1e40, 2e6  # a tail, in first tails and in sample periods or delays
_PATIENCE, _MOST_SWINGING = 4, 6  # runs
_HOLDING = 1e5  # first tails that friction holds for, before rounding could show as creep
_GROUP = 128  # cases

Solve = Callable[[np.ndarray, Sequence[Drive], np.ndarray, bool], Outcome]
"""Runs some of the cases, each under one of these drives. The flag says that their output times are far apart."""
Undamped = Callable[[int], bool]
"""Whether a case has a mode without damping. It is dear, so it is asked only when a vibration persists."""


class Settling(NamedTuple):
    """What a sweep needs in order to judge rest.

    `ports` starts with the `asked` ones. Some states are watched too, as `witnesses`: a port may stand still behind
    friction or a gap while something else is moving. So are the forces of `dashpots`, which vanish at rest, however
    slowly. Both are masks of the ports. No tail under `least` seconds shows all creep, and none over `most` can be
    afforded. With `hidden`, a case may creep more slowly than the model's poles say.
    """

    ports: list[str]
    asked: int
    witnesses: np.ndarray
    dashpots: np.ndarray
    least: float
    most: float
    hidden: bool
    sticks: bool
    """Whether friction may hold something still."""

    def extended(self, wanted: Wanted) -> Wanted:
        return dataclasses.replace(wanted, histories=[*wanted.histories, *self.ports])


def settling_for(plan: Plan, ports: Sequence[str], least: float, hidden: bool) -> Settling:
    circuit = plan.circuit
    kinds = dict.fromkeys(group.kind for group in circuit.states if group.kind != "v")
    witnesses = [name for kind in kinds for name in witnesses_of(plan, kind)]
    in_series = any(group.kind == "joint" for group in circuit.states)
    dashpots = [
        f"{name}.{'z' if group.block.states else 'force'}"
        for group in circuit.elements
        if isinstance(group.block, Maxwell | Viscous) or (in_series and isinstance(group.block, Damper))
        for name in group.names
    ]
    watched = list(dict.fromkeys([*ports, *witnesses, *(name for name in dashpots if _is_port(plan, name))]))
    masks = np.isin(watched, witnesses), np.isin(watched, dashpots)
    return Settling(watched, len(ports), *masks, least, longest_tail(plan), hidden, bool(circuit.sliders))


def witnesses_of(plan: Plan, kind: str) -> list[str]:
    """The ports of a few states of one kind, spread over the model."""
    reduced = plan.circuit.reduced  # whose states are no ports, so some of their coordinates stand in
    ids = joined([group.ids for group in plan.circuit.states[2 * len(reduced) :] if group.kind == kind])
    ids = ids[plan.layout.place[ids] < plan.layout.moving]
    ids = joined([*(each.ports[kind][each.watched] for each in reduced if kind in ("x", "v")), ids])[::-1]
    labels = map(plan.circuit.label, ids[:: len(ids) // (_WITNESSES + 1) + 1].tolist())
    return [name for name in labels if _is_port(plan, name)]


def longest_tail(plan: Plan) -> float:
    return _MOST_TICKS * min([math.inf, *plan.periods, *plan.delays])


def alike_units(ports: Sequence[str]) -> np.ndarray:
    """(ports, ports): whether two have the same unit, as far as their names tell."""
    names = [port.rpartition(".")[2] for port in ports]
    units = np.array([{"d": "x", "a_abs": "a"}.get(name, name) for name in names])
    return units == units[:, None]


def _is_port(plan: Plan, name: str) -> bool:
    try:
        plan.magnitude(name)
    except Error:
        return False
    return True


class Restless(Exception):
    """Its arguments are a case that does not come to rest, the port that moves, and the longest tail that was tried."""


class Watch(Protocol):
    """It judges which cases must run again, and sets their `tails`. See `RestWatch`."""

    tails: np.ndarray
    rested: np.ndarray

    def judge(self, cases: np.ndarray, outcome: Outcome, rows: np.ndarray) -> np.ndarray: ...


def settle(watch: Watch, outcome: Outcome, drives: Sequence[Drive], which: np.ndarray, solve: Solve) -> None:
    """Run each finished case in `outcome` for as long as the `watch` asks, or until it meets its fate on the way."""
    cases = np.flatnonzero(np.isin(outcome.status, (OK, CHAOTIC)))
    moving = watch.judge(cases, outcome, cases)
    for first in range(0, len(moving), _GROUP):
        cases = moving[first : first + _GROUP]
        while len(cases):
            spacings = np.array([outcome.times[case][:2][-1] for case in cases])
            tails, left = watch.tails[cases], []
            sparse = (tails < _FEWEST_OUTPUTS * spacings) | (tails > _MOST_OUTPUTS * spacings) | (spacings == 0)
            for coarse in np.unique(sparse).tolist():
                some = cases[sparse == coarse]
                dt = watch.tails[some] / _OUTPUTS if coarse else spacings[~sparse]
                kinds, own = np.unique(np.transpose([which[some], watch.tails[some], dt]), axis=0, return_inverse=True)
                longer = [drives[int(record)]._replace(tail=tail, dt=step) for record, tail, step in kinds.tolist()]
                again = solve(some, longer, own, coarse)
                finished = _merge(outcome, some, again, watch.rested[some] > 0)
                left.append(watch.judge(some[finished], again, np.flatnonzero(finished)))
            cases = joined(left)


def _merge(outcome: Outcome, cases: np.ndarray, again: Outcome, rested: np.ndarray) -> np.ndarray:
    """Take over what longer runs found. Returns which of them ran to their end.

    Where the ports have `rested`, it does not count that a free body drifts out of the solver's reach.
    """
    finished, limited = np.isin(again.status, (OK, CHAOTIC)), again.status == LIMIT
    taken = finished | limited | ~rested
    outcome.finals[cases[taken]] = again.finals[taken]
    outcome.peaks[cases[taken]] = np.maximum(outcome.peaks[cases[taken]], again.peaks[taken])
    changed, cut = taken & (again.status != OK), taken & ~finished
    outcome.status[cases[changed]], outcome.ended[cases[cut]] = again.status[changed], again.ended[cut]
    outcome.rms[cases[cut & ~limited]] = np.where(again.status[cut & ~limited] == DIVERGENT, np.inf, np.nan)[:, None]
    return finished


class RestWatch:
    """What is known of each case from its runs so far, and the tail of its next run."""

    def __init__(self, settling: Settling, tails: np.ndarray, undamped: Undamped) -> None:
        self.settling, self.undamped = settling, undamped
        self.tails, self.first = tails, np.maximum(tails, settling.least)
        self.peaks, self.swings, self.drifts, self.ratcheting = np.zeros((4, len(tails), len(settling.ports)))
        self.swinging, self.rested = np.zeros((2, len(tails)), dtype=int)
        """The number of runs that ended in vibration, and of the latest ones that ended with the ports at rest."""
        self.alike = alike_units(settling.ports)
        self.lengths = np.array([port.endswith((".x", ".d")) for port in settling.ports])

    def judge(self, cases: np.ndarray, outcome: Outcome, rows: np.ndarray) -> np.ndarray:
        """Those of the cases that must run again. Their latest runs are these `rows` of the outcome."""
        settling, asked, tails = self.settling, self.settling.asked, self.tails[cases]
        peaks, finals, swings, before, drifts, paths = _measured(outcome, rows, tails, len(settling.ports))
        self.peaks[cases] = peaks = np.maximum(peaks, self.peaks[cases])
        peaks = np.maximum(peaks, NOISE * (peaks[:, None, :] * self.alike).max(axis=2))
        holding = self.first[cases] * (_HOLDING if settling.sticks else np.inf)
        longest = np.minimum(holding, np.minimum(settling.most, _LONGEST * self.first[cases]))
        last, noise = tails >= longest, _LEFT * peaks * (tails / holding)[:, None] * self.lengths

        allowed = np.where(last, _LEFT / 10, np.minimum(_CREEP * tails / self.first[cases], _LEFT / 10))
        # Hysteresis shifts the centre of each cycle a little, which dies out along with the vibration.
        fading = (drifts <= 0.7 * before) & (drifts <= _LEFT / 2 * peaks) & (not settling.hidden)
        quiet = swings <= _LEFT * peaks + noise
        still = quiet & (fading | (drifts <= allowed[:, None] * peaks + noise)) & (tails >= settling.least)[:, None]
        held = tails >= holding
        drained = held | (finals <= _LEFT * peaks)[:, settling.dashpots].all(axis=1)
        # Even a faint vibration is dear to follow for long, and hysteresis alone damps it ever more slowly.
        ringing = (swings > _FAINT * peaks + noise) & ((swings > 2 * (before + drifts)) | (paths > 8 * swings))
        rested, vibrates, swinging = still[:, :asked].all(axis=1), ringing.any(axis=1), ringing & ~quiet
        self.rested[cases] = (self.rested[cases] + 1) * rested
        last |= self._persists(cases, swinging, swings)
        # A vibration that decays like 1 / t, as in Dahl's friction, can shift its centre equally far in every run.
        even = vibrates[:, None] & ~still & (np.abs(drifts - self.drifts[cases]) < 0.2 * drifts)
        self.drifts[cases], self.ratcheting[cases] = drifts, (self.ratcheting[cases] + 1) * even
        last |= (self.ratcheting[cases, :asked] >= 2).any(axis=1)

        stuck = held & still[:, settling.witnesses | self.lengths].all(axis=1)  # so other ports show only rounding
        for row in np.flatnonzero(last & ~((rested | stuck) & drained)):
            raise Restless(cases[row], settling.ports[still[row, :asked].argmin()], tails[row])
        factors = np.where(vibrates | (drained & (tails == self.first[cases])), 4, 1000)
        self.tails[cases] = np.minimum(np.maximum(factors * tails, settling.least), longest)
        return cases[~(last | drained & (still.all(axis=1) | (self.rested[cases] >= _PATIENCE - 1)))]

    def _persists(self, cases: np.ndarray, swinging: np.ndarray, swings: np.ndarray) -> np.ndarray:
        """Which cases have a vibration that no affordable tail would see out."""
        self.swinging[cases] += swinging.any(axis=1)
        runs, earlier, self.swings[cases] = self.swinging[cases], self.swings[cases], swings
        found = (runs >= _MOST_SWINGING) | ((swinging & (swings > 0.95 * earlier)).any(axis=1) & (runs >= _PATIENCE))
        for row in np.flatnonzero((swinging & (swings > 0.7 * earlier)).any(axis=1) & (runs == 2)):
            found[row] = self.undamped(cases[row])
        return found


def _measured(outcome: Outcome, rows: np.ndarray, tails: np.ndarray, ports: int) -> np.ndarray:
    """(6, cases, ports): a lower bound on the peak, the last magnitude, the last amplitude, two drifts and a path.

    The drifts are the changes between three averages, a tenth of the tail apart, whose smooth weights cancel vibration.
    The path is the distance travelled in the last tenth, which shows a vibration that rides on a drift. All but the
    first two are NaN where the output times are too few to tell.
    """
    found, alike = np.full((6, len(rows), ports), np.nan), dict[tuple[int, int], list[int]]()
    for i, (row, tail) in enumerate(zip(rows.tolist(), tails.tolist())):
        times = outcome.times[row]
        alike.setdefault((len(times), int(tail / (10 * times[1])) if len(times) > 1 else 0), []).append(i)
    for (size, tenth), members in alike.items():
        histories = [outcome.histories[row][:, -ports:] for row in rows[members]]
        found[0, members] = np.abs([history[:: size // 100 + 1].T for history in histories]).max(axis=2)
        found[1, members] = np.abs([history[-1] for history in histories])
        if 10 * tenth >= _FEWEST_OUTPUTS:
            bell = np.sin(np.linspace(0, math.pi, 3 * tenth)) ** 8
            step = (np.pad(bell, (tenth, 0)) - np.pad(bell, (0, tenth))) / bell.sum()
            weights = np.array([np.pad(step, (0, tenth)), np.pad(step, (tenth, 0))])
            found[2, members] = np.ptp([history[-tenth:].T for history in histories], axis=2) / 2
            found[5, members] = np.abs(np.diff([history[-tenth:].T for history in histories])).sum(axis=2)
            found[3:5, members] = np.abs([weights @ history[-5 * tenth :] for history in histories]).swapaxes(0, 1)
    return found
