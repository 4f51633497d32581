"""An element on its own: its force-state surface or its loops, with the data that it came from."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.patches import Rectangle

from swaygraph.blocks.element import Element, Parallel
from swaygraph.errors import Error, number, unknown
from swaygraph.identification.drive import drive
from swaygraph.plots.curves import distinct, loop, pair
from swaygraph.plots.page import Page, Panel, tiled
from swaygraph.plots.ports import TIME, axis_label, leaves, sample
from swaygraph.plots.runs import port_label
from swaygraph.plots.signals import time_label
from swaygraph.plots.style import GREEN, INK, colour_bar, dress, legend, next_colour, percent, shown
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.signal import Signal

if TYPE_CHECKING:
    from swaygraph.identification.fitting.results import Calibration

_GRID = 61


def draw_element(
    block: Element, *, data: Any = None, d: Any = None, v: Any = None, inputs: Mapping[str, Any] | None = None
) -> Page:
    """A law of d and v as a surface, under the `data`; a block with memory as loops. `d` and `v` are amplitudes."""
    tests = measurements(data)
    reach = [None if value is None else number(value, f"plot: {name}", above=0) for name, value in (("d", d), ("v", v))]
    if has_surface(block) and all(test.dt for test in tests):
        panel = functools.partial(force_state, block, tests, reach)
        return Page([panel, panel], (11.5, 4.8), [[1, 0]], widths=(1.05, 1), solid=[1])
    if tests:
        return against_data(block, tests)
    return Page([functools.partial(_cycles, block, reach[0] or _typical_reach(block), reach[1], inputs)], (5.8, 4.6))


def draw_fit(result: Any, *, data: Any = None) -> Page:
    """A fitted or trained block beside the data that it came from, or beside other `data`."""
    tests = measurements(getattr(result, "data", None) if data is None else data)
    if not tests or (hasattr(result.block, "trained_range") and has_surface(result.block)):
        return draw_element(result.block, data=tests)
    return against_data(result.block, tests, getattr(result, "fitted", None) if data is None else None)


def draw_calibration(result: "Calibration", *ports: str) -> Page:
    """The measured and the modelled history of the named ports, or of a few, in each test."""
    for port in ports:
        if port not in result.rmse:
            raise unknown("measured port", port, result.rmse, "plot")

    def panel(test: int, port: str, ax: Axes) -> None:
        lines = pair(ax, result.t[test], (result.measured[test][port], result.fitted[test][port]), measured=True)
        title = shown(port, 28) + f", test {test + 1}" * (len(result.t) > 1)
        dress(ax, TIME, port_label(result.model, [port]), title)
        legend(ax, lines, ["measured", "model"], "above")

    cases = [(i, port) for i, test in enumerate(result.measured) for port in test if port in (ports or test)]
    return tiled([functools.partial(panel, *case) for case in sample(cases, 8)], 1, (8.3, 2.5))


def measurements(data: Any) -> list[Measurement]:
    tests = [] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    for test in tests:
        if not isinstance(test, Measurement):
            raise Error(f"plot: data must be a Measurement or a list of them, not {type(test).__name__}.")
    return tests


def has_surface(block: Element) -> bool:
    """Whether the force is a function of d and v alone."""
    if block.parts:
        return isinstance(block, Parallel) and all(map(has_surface, block.elements))
    return not block.states and not block.inputs and block.order < 2


def _typical_reach(block: Element) -> float:
    """A deformation that shows what the block does: a few times its yield point, or past its gap."""
    found = []
    for part in leaves(block):
        p = part.parameters()
        if getattr(part, "trained_range", None) is not None:
            found.append(np.abs(part.trained_range[0]).max())  # type: ignore[attr-defined]
        elif strength := p.get("fy") or p.get("friction"):
            found.append(6 * strength / p.get("k", math.inf))
        elif p.get("eta", 0) > 0 and p.get("beta", 0) + p.get("gamma", 0) > 0 and "n" in p:
            found.append(6 * (p["eta"] / (p["beta"] + p["gamma"])) ** (1 / p["n"]) / p["eta"])
        elif p.get("k3") and p.get("k"):
            found.append(math.sqrt(abs(p["k"] / p["k3"])))
        else:
            found += [1.3 * abs(value) for name, value in p.items() if name == "gap" or name.startswith("d[")]
    return max(found, default=0) or 0.05


def _cycles(block: Element, d: float, v: float | None, inputs: Mapping[str, Any] | None, ax: Axes) -> None:
    """Three growing cycles and a full one, at 1 Hz unless the peak velocity is given."""
    cycles, hz = np.linspace(0, 4.26, 1705), v / (math.tau * d) if v else 1.0
    motion = Signal(
        d * np.sin(math.pi / 2 * np.minimum(cycles / 3.25, 1)) ** 2 * np.sin(math.tau * cycles), cycles[1] / hz
    )
    test = drive(block, motion, inputs=dict.fromkeys(block.inputs, 0.0) if inputs is None else inputs)
    loop(ax, test.d[:-3], test.force[:-3], color=next_colour(ax), linewidth=1.2)
    dress(ax, axis_label("d"), axis_label("force"), f"{type(block).__name__}, cycled at {hz:.3g} Hz")


def _span(amplitude: float | None, known: np.ndarray, typical: float) -> tuple[float, float]:
    """The amplitude asked for, or else a little more than the data cover."""
    if amplitude or not known.size or not np.ptp(known):
        return -(amplitude or typical), amplitude or typical
    return known.min() - 0.1 * np.ptp(known), known.max() + 0.1 * np.ptp(known)


def force_state(block: Element, tests: Sequence[Measurement], reach: Sequence[float | None], ax: Any) -> None:
    """A map of the force over d and v or, in three-dimensional axes, its surface."""
    trained = next((r for part in leaves(block) if (r := getattr(part, "trained_range", None)) is not None), None)
    cloud = np.hstack([np.zeros((3, 0)), *([test.d, test.v, test.force] for test in tests)])
    known = np.hstack([cloud[:2], np.zeros((2, 0)) if trained is None else trained[:2]])
    typical = reach[0] or _typical_reach(block)
    spans = [_span(*given) for given in zip(reach, known, (typical, math.tau * typical))]
    d, v = np.meshgrid(*(np.linspace(low, high, _GRID) for low, high in spans))
    force = drive(block, Measurement(1.0, d.ravel(), 0 * d.ravel(), v.ravel())).force.reshape(d.shape)
    if tests:
        cloud = cloud[:, distinct(cloud[0], cloud[1], 90)]
    colouring = {"cmap": "coolwarm", "norm": CenteredNorm(0, np.abs(force).max() or 1)}
    if ax.name == "3d":
        ax.computed_zorder = False
        ax.plot_surface(d, v, force, rcount=30, ccount=30, linewidth=0.2, edgecolor="#ffffff80", **colouring)
        ax.plot(*cloud, ".", markersize=1.6, color=INK, alpha=0.6, zorder=3)
        ax.set(xlabel=axis_label("d"), ylabel=axis_label("v"), zlabel=axis_label("force"))
        ax.tick_params(labelsize=8, pad=1)
        ax.locator_params(nbins=5)
        ax.view_init(24, -122)
        ax.set_box_aspect((1, 1, 0.8), zoom=0.92)
        return
    colour_bar(ax, ax.contourf(d, v, force, 20, **colouring), axis_label("force"))
    key = {"data": ax.plot(*cloud[:2], ".", markersize=1.8, color=INK, alpha=0.6)[0]} if tests else {}
    if trained is not None:
        frame = Rectangle(trained[:, 0], *np.ptp(trained, axis=1), fill=False, edgecolor=GREEN, linestyle="--", lw=1.3)
        key["training range"] = ax.add_patch(frame)
    dress(ax, axis_label("d"), axis_label("v"), type(block).__name__)
    ax.set(xlim=spans[0], ylim=spans[1])
    if key:
        legend(ax, list(key.values()), list(key), "above")


def against_data(block: Element, tests: Sequence[Measurement], forces: Sequence[np.ndarray] | None = None) -> Page:
    """A row for each of a few tests: the measured force and the block's, over time and over d."""

    def panel(test: Measurement, force: np.ndarray, timed: bool, ax: Axes) -> None:
        lines = pair(ax, test.t if timed else (test.d, test.d), (test.force, force), measured=True)
        error = np.sqrt(np.mean((force - test.force) ** 2)) / (np.std(test.force) or np.nan)
        title = f"NRMSE {percent(error)}" if timed else ""
        dress(ax, time_label(test) if timed else axis_label("d"), axis_label("force"), title)
        legend(ax, lines, ["measured", "block"], "above")

    panels: list[Panel] = []
    for i, test in sample(list(enumerate(tests)), 4):
        force = drive(block, test).force if forces is None else forces[i]
        panels += [functools.partial(panel, test, force, timed) for timed in (False, True)]
    grid = [[i + 1, i] for i in range(0, len(panels), 2)]
    return Page(panels, (11.5, 1.4 + 2.4 * len(grid)), grid, widths=(1.9, 1))
