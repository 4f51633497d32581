"""Start values: run many shapes of each term at once, pick those that together explain most, and scale them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from swaygraph.identification.fitting.device import Device
from swaygraph.identification.fitting.recipes import LOOPS
from swaygraph.identification.fitting.terms import Term
from swaygraph.identification.freerun.motion import spans_of
from swaygraph.identification.freerun.states import Accuracy

_ROUGH = Accuracy(3e-2, 12.0)
_KEPT = 1000  # about how many samples the shapes are compared on
_WEAKEST = 0.02  # a term starts with at least this share of the force, so that its shape has an effect


def direct_start(problem: Device) -> Iterator[np.ndarray]:
    """For a lone loop beside a spring, whose force is linear in both: only the loop's shape is scanned."""
    term, *others = problem.terms
    held = term.values.keys() - set(problem.coordinates.names)
    if others or not (term.recipe and term.recipe.loops) or held - {"n"}:
        return
    every = _every(problem)
    loops = _responses(problem, term, term.recipe.loops(term.scale, term.values, np.arange(LOOPS), 0.0), LOOPS)
    given = np.hstack([(motion.d[::every], force[::every]) for motion, force in zip(problem.motions, problem.forces)])
    rows = np.concatenate([loops, given])
    means = _centre(rows, spans_of(problem.motions, every))
    *products, (*zd, dd, df), (*zf, _, _) = (rows @ rows.T).tolist()
    found = []
    for i, row in enumerate(products):
        if (own := row[i] - zd[i] ** 2 / dd) > 1e-9 * row[i] and (pull := zf[i] - zd[i] * df / dd) > 0:
            spring = max(0.0, (df - pull / own * zd[i]) / dd)
            strength = (zf[i] - spring * zd[i]) / row[i]
            found.append((strength * zf[i] + spring * df, i, strength, spring))
    _, i, strength, spring = max(found, default=(0, 0, 0, 0))
    if strength > _WEAKEST:
        scale = term.scale._replace(force=strength * term.scale.force)
        offsets = means[:, -1] - strength * means[:, i] - spring * means[:, -2]
        yield _start(problem, term.recipe.loops(scale, term.values, i, spring), offsets)


def starts(problem: Device, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The best start and then, without end, the best of random subsets of the shapes."""
    every = _every(problem)
    shapes = [term.shapes(rng) for term in problem.terms]
    counts = [max(map(len, own.values()), default=1) for own in shapes]
    forces = [_responses(problem, *each) for each in zip(problem.terms, shapes, counts)]
    measured = np.concatenate([force[::every] for force in problem.forces])[None]
    means = [_centre(rows, spans_of(problem.motions, every)) for rows in (measured, *forces)]
    target, columns = measured[0], [rows.T for rows in forces]
    offered = [np.ones(each.shape[1], dtype=bool) for each in columns]
    unused = [each.copy() for each in offered]
    while True:
        picks = _choose(target, columns, offered, rng)
        chosen = np.column_stack([each[:, pick] for each, pick in zip(columns, picks)])
        norms = np.sqrt(_squares(chosen) / (target @ target))
        divisors = np.where(norms, norms, 1)
        strengths = regress(chosen / divisors, target, 1e-6)
        strengths = np.where(norms, np.maximum(strengths, _WEAKEST) / divisors, 1)
        values, offsets = dict[str, float](), means[0][:, 0].copy()
        for term, own, mean, pick, strength in zip(problem.terms, shapes, means[1:], picks, strengths):
            powers = term.powers
            values |= {term.prefix + a.name: own[a.name][pick] * strength ** powers[a.name][0] for a in term.axes}
            if all(motion.quasi_static for motion in problem.motions):  # nothing will move a viscous term from here
                values |= {term.prefix + a.name: 0 for a in term.axes if powers[a.name][2] < 0 and a.kind != "exp"}
            offsets -= mean[:, pick] * (strength if term.axes else 1)
        yield _start(problem, values, offsets)
        for each, pick in zip(unused, picks):
            each[pick] = False
        offered = [each & (rng.random(len(each)) < 0.35) for each in unused]


def regress(columns: np.ndarray, target: np.ndarray, rcond: float | None = None) -> np.ndarray:
    """The least-squares factors. A single column needs no factorisation."""
    if columns.shape[1] > 1:
        return np.linalg.lstsq(columns, target, rcond=rcond)[0]
    return target @ columns / (columns[:, 0] @ columns[:, 0] or 1.0)


def _every(problem: Device) -> int:
    return 1 + sum(map(len, problem.forces)) // _KEPT


def _start(problem: Device, values: Mapping[str, float], offsets: np.ndarray) -> np.ndarray:
    x = np.concatenate([problem.coordinates.locate(values), np.zeros(problem.own.size)])
    x[problem.own[:, 0]] = offsets / problem.spread
    return x


def _responses(problem: Device, term: Term, shapes: Mapping[str, Any], count: int) -> np.ndarray:
    """(shapes, samples); zero for a shape that diverges."""
    with np.errstate(all="ignore"):
        forces = term.specimen.forces(
            shapes, count, [each.within(term.prefix) for each in problem.motions], _ROUGH, _every(problem)
        )
    forces[~(np.abs(forces).max(axis=1) < 1e12 * problem.spread)] = 0
    return forces


def _centre(rows: np.ndarray, spans: list[slice]) -> np.ndarray:
    """Take from each row its mean over each span, and return those means as (spans, rows)."""
    counts = [span.stop - span.start for span in spans]
    means = np.add.reduceat(rows, [span.start for span in spans], axis=1) / counts
    rows -= means.repeat(counts, axis=1)
    return means.T


def _squares(columns: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", columns, columns)


def _choose(
    target: np.ndarray, columns: list[np.ndarray], offered: list[np.ndarray], rng: np.random.Generator
) -> list[int]:
    """For each term in turn, the shape that adds most to those of the others."""
    picks = [int(np.argmax(each + rng.random(len(each)))) for each in offered]
    for _ in range(1 if len(columns) == 1 else 3):
        for i, own in enumerate(columns):
            rest = own
            if others := [each[:, pick] for j, (each, pick) in enumerate(zip(columns, picks)) if j != i]:
                basis = np.linalg.qr(np.column_stack(others))[0]
                rest = own - basis @ (basis.T @ own)
            lengths = np.sqrt(_squares(rest)) + 1e-4 * np.sqrt(_squares(own))
            scores = np.where(offered[i] & (lengths > 0), target @ rest / (lengths + 1e-300), -np.inf)
            picks[i] = int(np.argmax(scores)) if scores.max() > -np.inf else picks[i]
    return picks
