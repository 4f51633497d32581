"""Mode shapes, frequency responses and poles."""

import fnmatch
import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from swaygraph.errors import Error, count, unknown
from swaygraph.plots.page import Page, tiled
from swaygraph.plots.ports import labelled, quantity, sample
from swaygraph.plots.space import bent_modes, has_frames
from swaygraph.plots.style import BLUE, GREY, ORANGE, categories, colours, dress, legend, percent, scale_for, shown

if TYPE_CHECKING:
    from swaygraph.studies.linear.modal import Modes
    from swaygraph.studies.linear.response import FrequencyResponse
    from swaygraph.studies.linear.statespace import Linearisation
    from swaygraph.studies.stepped import SteppedSine

FREQUENCY = "Frequency (Hz)"
_SHAPE = "Shape (largest = 1)"


def draw_modes(modes: "Modes", *names: str, numbers: Any = None, azimuth: float = 30.0) -> Page:
    """The lowest four modes, or those whose `numbers`, from 1, are given. One axes holds them all.

    `names` choose the coordinates, and `*` stands for any text. Without them, an imported frame is drawn in space.
    """
    wanted = range(1, min(len(modes), 4) + 1) if numbers is None else np.ravel(numbers).tolist()
    chosen = [count(n, "plot: each of numbers") for n in wanted]
    if not chosen or max(chosen) > len(modes) or len(chosen) > 24:
        raise Error(f"plot: the model has {len(modes)} mode(s). Give 1 to 24 numbers among them, as in numbers=[1, 2].")
    if not names and has_frames(modes._model):
        return bent_modes(modes, chosen, azimuth)
    for name in names:
        if not _matching(modes.coordinates, [name]):
            raise unknown("coordinate", name, modes.coordinates, "plot")
    rows = _matching(modes.coordinates, names or ["*"])
    levels = np.arange(len(rows))

    def panel(these: list[int], named: bool, ax: Axes) -> None:
        ax.axvline(0, color=GREY, linewidth=0.8)
        lines, titles = [], [f"Mode {n}: {modes.hz[n - 1]:.3g} Hz" for n in these]
        for n, colour in zip(these, colours(len(these))):
            shape = modes.shapes[rows, n - 1] / (np.abs(modes.shapes[rows, n - 1]).max() or 1)
            lines += ax.plot(shape, levels, color=colour, marker="o" if len(levels) <= 40 else "", markersize=4.5)
        if len(these) == 1:
            ax.fill_betweenx(levels, shape, color=BLUE, alpha=0.12, linewidth=0)
            titles[0] += f"\n{percent(modes.damping[n - 1])} damping" if len(modes) <= 300 else ""
        else:
            legend(ax, lines, titles, "beside")
        dress(ax, _SHAPE, "", titles[0] if len(these) == 1 else "")
        categories(ax.yaxis, [modes.coordinates[row] for row in rows])
        ax.tick_params(labelleft=named)
        ax.set(xlim=(-1.15, 1.15), xticks=(-1, 0, 1))

    page = tiled([functools.partial(panel, [n], i % 6 == 0) for i, n in enumerate(chosen)], 6, (1.9, 4.2))
    page.summary = functools.partial(panel, chosen, True)
    return page


def _matching(coordinates: Sequence[str], names: Sequence[str]) -> list[int]:
    return [i for i, one in enumerate(coordinates) if any(one == n or fnmatch.fnmatchcase(one, n) for n in names)]


def draw_response(response: "FrequencyResponse", *outputs: str, input: str | None = None) -> Page:
    """Magnitude and phase of the named outputs, or of a few, for one input."""
    source, model = input or response.inputs[0], response._model
    names = list(outputs) or sample(response.outputs, 4)
    ratios = [response[name, source] for name in names]
    per = "m/s²" if source.startswith("ground") else quantity(source, model)[1] or "unit" if "." in source else "N"
    units = [f"{quantity(name, model)[1] or 'units'} per {per}" for name in names]

    def panel(phase: bool, ax: Axes) -> None:
        lines = []
        for ratio, colour in zip(ratios, colours(len(names) + len(ax.lines))[len(ax.lines) :]):
            values = np.degrees(np.unwrap(np.angle(ratio))) if phase else np.abs(ratio)
            lines += ax.plot(response.hz, values, color=colour, linewidth=1.3)
        alike = len(set(units)) == 1
        label = "Phase (degrees)" if phase else labelled("Magnitude", units[0] if alike else "units in the key")
        dress(ax, FREQUENCY, label, "" if phase else f"From {shown(source, 28)}")
        scale_for(ax, "x", response.hz)
        ax.margins(x=0)
        if not phase:
            ax.set_yscale("log" if all(np.abs(ratio).any() for ratio in ratios) else "linear")
            legend(ax, lines, names if alike else [labelled(shown(n, 20), u) for n, u in zip(names, units)], "beside")

    return Page([functools.partial(panel, phase) for phase in (False, True)], (9, 5.6), heights=(2, 1), shared=(0, 1))


def draw_stepped(test: "SteppedSine", *outputs: str) -> Page:
    """Each output's amplitude on the way up and on the way down. Crosses mark where it never became periodic."""

    def panel(name: str, ax: Axes) -> None:
        key = {}
        for label, branch, colour, marker in (("up", test.up, BLUE, ">"), ("down", test.down, ORANGE, "<")):
            size = branch.amplitude(name)
            key[label] = ax.plot(test.hz, size, color=colour, marker=marker, markersize=4, linewidth=1)[0]
            if not branch.settled.all():
                key["not periodic"] = ax.plot(test.hz[~branch.settled], size[~branch.settled], "x", color=GREY)[0]
        dress(ax, FREQUENCY, labelled("Amplitude", quantity(name, test.up._model)[1]), shown(name, 28))
        scale_for(ax, "x", test.hz)
        legend(ax, list(key.values()), list(key), "above")

    page = tiled([functools.partial(panel, name) for name in outputs or sample(test.up.outputs, 4)], 2, (5.2, 3.6))
    page.whole = bool(outputs)
    return page


def draw_poles(system: "Linearisation") -> Page:
    """The eigenvalues of the state matrix."""

    def panel(ax: Axes) -> None:
        poles = np.linalg.eigvals(system.A)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.plot(poles.real, poles.imag / math.tau, "x", color=BLUE)
        dress(ax, "Rate of growth (1/s)", FREQUENCY, "Poles")

    return Page([panel], (5.8, 4.6))
