"""Two runs side by side."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from swaygraph.blocks.element import Element
from swaygraph.errors import Error
from swaygraph.plots.curves import MOST_SAMPLES, pair
from swaygraph.plots.diagram.drawing import diagram
from swaygraph.plots.page import Page, Panel
from swaygraph.plots.ports import TIME, axis_label, devices, is_learned, largest, points, sample
from swaygraph.plots.runs import arranged, excitation, port_label, sort_names
from swaygraph.plots.style import BLUE, GREY, ORANGE, categories, dress, legend, percent, shown

if TYPE_CHECKING:
    from swaygraph.studies.comparison import Comparison

_SMALL = 14
"""A model of up to so many blocks has its diagram in the overview."""


def draw_comparison(both: "Comparison", *names: str, labels: Sequence[str] | None = None) -> Page:
    """Named ports and loops of both runs. By default an overview, with the diagram of a small model and the peaks."""
    labels = default_labels(both) if labels is None else labels
    if not isinstance(labels, list | tuple) or len(labels) != 2:
        raise Error(f"plot: labels must name the two runs, as in labels=('bare', 'damped'); got {labels!r:.60}.")
    ports, loops = sort_names(both.first.model, names) if names else _telling(both)
    stacked: list[Panel] = [functools.partial(_histories, both, port, labels) for port in ports]
    looped: list[Panel] = [functools.partial(_loops, both, name, labels) for name in loops]
    if names:
        return arranged(stacked, looped, [], True)
    if not stacked:
        raise Error("plot: the two models share no port. Draw each run, as in plot(comparison.first).")

    panels: list[Panel] = [*stacked, *excitation(both.first), functools.partial(_peaks, both), *looped]
    peaks = len(panels) - len(looped) - 1
    timed = [*range(len(stacked), peaks), *range(len(stacked))]
    rows, heights = list(timed), [1.0] * (peaks - len(stacked)) + [2.0] * len(stacked)
    model = max((run.model for run in both.runs[::-1]), key=lambda model: len(model.flat().blocks))
    if len(model.flat().blocks) <= _SMALL:
        canvas, view = diagram(model)
        view = view.grown(max(60 - view.width, 0) / 2, 0)
        panels.append(lambda ax: canvas.paint(ax, view))
        rows, heights = [len(panels) - 1, *rows], [min(7.4 * view.height / view.width, 3.0), *heights]
    upper = max(len(rows) - len(stacked), 1) if looped else len(rows)
    if upper == len(rows) and looped:
        rows, heights = rows * 2, [heights[0]] * 2
    elif upper == 1 and len(rows) > 2:
        upper = 2
    grid = [[row, peaks if i < upper else peaks + 1] for i, row in enumerate(rows)]
    return Page(panels, (12, sum(heights) + 0.35 * len(rows) + 0.4), grid, heights, (2.15, 1), timed)


def default_labels(both: "Comparison") -> tuple[str, str]:
    """What sets the two models apart, if that takes few words."""
    ours, theirs = (run.model.flat().blocks for run in both.runs)
    if len(both.changed) == 1 and ours.keys() == theirs.keys():
        (name,) = both.changed
        kinds = ["learned" if is_learned(b[name]) else type(b[name]).__name__ for b in (ours, theirs)]
        if kinds[0] != kinds[1]:
            return f"{kinds[0]} {name}", f"{kinds[1]} {name}"
    extra = {name.partition(".")[0] for name in ours.keys() ^ theirs.keys() if (ours | theirs)[name].ends}
    if len(extra) == 1 and not both.changed and (ours.keys() < theirs.keys() or theirs.keys() < ours.keys()):
        labels = f"without {min(extra)}", f"with {min(extra)}"
        return labels if len(ours) < len(theirs) else (labels[1], labels[0])
    return "first", "second"


def _telling(both: "Comparison") -> tuple[list[str], list[str]]:
    """The structure's largest displacement and the changed element's deformation; and that element, for its loop."""
    ours, theirs = (run.model.flat() for run in both.runs)
    shared = [n for n in (*both.changed, *devices(both.first, 3)) if isinstance(theirs.blocks.get(n), Element)]
    device = [name for name in shared if isinstance(ours.blocks[name], Element)][:1]
    common = set(points(both.second.model))
    masses = [name for name in points(both.first.model) if name in common]
    changed = [name for name in device if name in both.changed]
    if changed:
        between = ours.anchors()
        attached = [end for ends in between.values() for end in ends]
        carried = {end for end in between[changed[0]] if attached.count(end) == 1 and end in ours.blocks}
        masses = [name for name in masses if name not in carried] or masses
    moving = largest(both.first, masses, "x", 1)
    ports = [f"{name}.x" for name in moving] + ([f"{n}.d" for n in changed] or [f"{n}.a_abs" for n in moving])
    return ports or both.ports[-2:], device


def _histories(both: "Comparison", port: str, labels: Sequence[str], ax: Axes) -> None:
    lines = pair(ax, both.t, both[port])
    dress(ax, TIME, port_label(both.first.model, [port]).replace("Absolute acc", "Acc"), shown(port, 28))
    note = f"NRMSE {percent(both.nrmse(port))}"
    ax.text(0.995, 0.98, note, transform=ax.transAxes, ha="right", va="top", fontsize=8.5, color=GREY)
    ax.margins(y=0.12)
    legend(ax, lines, labels, "above")


def _loops(both: "Comparison", name: str, labels: Sequence[str], ax: Axes) -> None:
    lines = pair(ax, both[f"{name}.d"], both[f"{name}.force"])
    dress(ax, axis_label("d"), axis_label("force"), shown(name, 28))
    ax.locator_params(axis="x", nbins=5)
    legend(ax, lines, labels, "best" if len(both.t) <= MOST_SAMPLES else "upper left")


def _peaks(both: "Comparison", ax: Axes) -> None:
    """How each peak of the second run differs from the first's."""
    peaks = {port: [run.peak(port) for run in both.runs] for port in sample(both.ports, 9)}
    changes = {port: second / first - 1 for port, (first, second) in peaks.items() if first}
    bars = ax.barh(range(len(changes)), 100 * np.array(list(changes.values())), 0.62, color=ORANGE)
    ax.bar_label(bars, [percent(change, "+") for change in changes.values()], padding=3, fontsize=8, color=GREY)
    ax.axvline(0, color=BLUE, linewidth=1.4)
    dress(ax, "Change of the peak (%)", "", "Peaks")
    categories(ax.yaxis, list(changes))
    low, high = 100 * min([0, *changes.values()]), 100 * max([0, *changes.values()])
    room = max(high - low, 1)
    ax.set(xlim=(low - 0.35 * room, high + 0.35 * room), ylim=(max(len(changes), 1) - 0.4, -0.6))
    ax.locator_params(axis="x", nbins=5)
    ax.grid(False, axis="y")
    ax.tick_params(axis="y", length=0)
