"""Stiffness that is lost in rounding.

A mass's stiffnesses are added into one number. Beside a far stiffer link, a soft spring keeps only a few digits there,
and every pass then agrees on the answer to the wrong equations. The same goes for dashpots.
"""

from typing import NamedTuple

import numpy as np

from swaygraph.errors import Error
from swaygraph.graphs.rows import joined
from swaygraph.graphs.system import System

EPSILON = 2.0**-52
MAGNIFIED = 64


class _Links(NamedTuple):
    """How stiffly each mass is tied to another, by the positions (1/s2) and by the velocities (1/s)."""

    strengths: np.ndarray
    """(2, masses, cases). A link counts by the heavier of its two masses, since they move as one."""
    own: np.ndarray
    """(2, masses): the entry of the system's rows in which each mass's own stiffness or damping is; -1 if none."""


def _links(system: System) -> _Links:
    states = {kind: [group for group in system.circuit.states if group.kind == kind] for kind in "xv"}
    rates = joined([group.rates for group in states["v"]])
    rows, count = system.rows.take(rates), len(rates)
    entries = np.arange(len(rows.columns)) + (system.rows.starts[rates] - rows.starts[:-1])[rows.rows]
    found = _Links(np.zeros((2, count, system.circuit.cases)), np.full((2, count), -1))
    for strengths, own, kind in zip(*found, "xv"):
        mass = np.full(system.circuit.size, -1)
        mass[joined([group.ids for group in states[kind]])] = np.arange(count)
        i, j = rows.rows, mass[rows.columns]
        own[i[i == j]] = entries[i == j]
        tied = np.flatnonzero((j >= 0) & (i != j))
        _, there, back = np.intersect1d(i[tied] * count + j[tied], j[tied] * count + i[tied], True, True)
        sizes = np.abs(rows.values[tied])
        np.maximum.at(strengths, i[tied[there]], np.minimum(sizes[there], sizes[back]))
    return found


def stiffest(system: System) -> list[tuple[float, float]]:
    """For each case, the strength of its stiffest spring and dashpot between two masses."""
    return list(zip(*_links(system).strengths.max(axis=1, initial=0).tolist()))


def doubt(stiffness: float, damping: float, duration: float) -> float:
    """A bound on the share of the displacements that rounding could change."""
    return EPSILON * duration * (stiffness * duration / 4 + damping / 2)


def misround(system: System) -> None:
    """Add `MAGNIFIED` times the error that rounding is likely to leave. Errors at many like masses partly cancel."""
    for strengths, own in zip(*_links(system)):
        alike = int(np.count_nonzero(strengths >= 0.1 * strengths.max(initial=0)))
        system.rows.values[own[own >= 0]] *= 1 + MAGNIFIED * EPSILON / np.sqrt(max(alike, 1))


def too_stiff(system: System, duration: float, error: float) -> Error:
    stiffness, damping = _links(system).strengths[..., 0]
    rates = joined([group.rates for group in system.circuit.states if group.kind == "v"])
    name = system.circuit.owner(rates[np.argmax(stiffness * duration / 2 + damping)])[0]
    return Error(
        f"{name!r} is tied so stiffly to another mass that the softer parts of the model are lost in rounding, which "
        f"would move the result by {f'{error:.0e} of its peak' if error < 1e-2 else 'over 1%'}. Join the two into one "
        "mass, or soften the link: a million times the stiffness around it is rigid enough."
    )
