"""IDA curves, fragility curves, constant-ductility spectra and optimised designs."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from swaygraph.plots.page import Page, tiled
from swaygraph.plots.ports import labelled, quantity
from swaygraph.plots.signals import against_period
from swaygraph.plots.style import BLUE, COLOURS, GREY, ORANGE, RED, dress, legend, scale_for, shown
from swaygraph.plots.sweeps import coordinate_label, value_label

if TYPE_CHECKING:
    from swaygraph.studies.design.optimise import Optimum
    from swaygraph.studies.fragility import Fragility
    from swaygraph.studies.incremental import IDA
    from swaygraph.studies.spectra import DuctilitySpectrum

_MOST_PANELS = 9


def _intensity(measure: str) -> str:
    return "Intensity" if measure == "intensity" else labelled(shown(measure), "m/s²")


def _demand(study: "IDA") -> str:
    ports = [str(name) for name in study.cases.data_vars if "." in str(name)]
    finite = np.isfinite(study.demands)
    if not np.array_equal(np.max([study.cases[port].values for port in ports], axis=0)[finite], study.demands[finite]):
        return "Demand (largest peak over its divisor)"
    units = ", ".join(sorted({quantity(port)[1] for port in ports}))
    return value_label(ports[0]) if len(ports) == 1 else labelled(f"Largest peak of {len(ports)} ports", units)


def draw_ida(study: "IDA") -> Page:
    """Intensity against demand for each record, up to its first collapse, with the 16%, 50% and 84% curves."""

    def panel(ax: Axes) -> None:
        levels, curves, ends = np.append(0, study.intensities), [], []
        for demands in np.pad(study.demands, [(0, 0), (1, 0)]):
            standing = (np.cumsum(np.isinf(demands)) == 0) & ~np.isnan(demands)
            curves.append(np.column_stack([demands, levels])[standing])
            ends += [curves[-1][-1]] * bool(np.isinf(demands).any())
        key: dict[str, Any] = {"each record": LineCollection(curves, colors=GREY, alpha=0.45, linewidths=0.7)}
        ax.add_collection(key["each record"])
        for name, percent, style, width in (
            ("median", 50, "-", 2.2),
            *(("16% and 84%", p, "--", 1.3) for p in (16, 84)),
        ):
            key[name] = ax.plot(np.append(0, study.percentile(percent)), levels, style, color=BLUE, linewidth=width)[0]
        if ends:
            key["last before collapse"] = ax.plot(*np.transpose(ends), "o", color=RED, markersize=3.5)[0]
        if study.collapse:
            key["collapse"] = ax.axvline(study.collapse, color=RED, linestyle=":", linewidth=1.2)
        dress(ax, _demand(study), _intensity(study.measure), f"{len(curves):,} records")
        ax.set(xlim=(0, None), ylim=(0, 1.03 * levels[-1]))
        legend(ax, list(key.values()), list(key), "beside")

    return Page([panel], (8.4, 4.8))


def draw_fragility(curve: "Fragility", *, confidence: float = 0.95) -> Page:
    """The fitted curve with its confidence band, and the shares of the records that failed."""
    levels, shares = curve.observed
    end = max(1.1 * levels.max(), curve.median * np.exp(min(2.2 * curve.dispersion, 1.6)))
    x = end * np.r_[np.linspace(0, 1, 400), np.geomspace(1.02, 50, 100)]  # a later curve may widen the view
    low, high = curve.bounds(x, confidence)

    def panel(ax: Axes) -> None:
        colour = COLOURS[len(ax.collections) % len(COLOURS)]
        right = max(end, ax.get_xlim()[1]) if ax.lines else end
        band = ax.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
        (dots,) = ax.plot(levels, shares, "o", color=colour, markersize=3.5, clip_on=False)
        (line,) = ax.plot(x, curve(x), color=colour, linewidth=1.8)
        fitted = f"median {curve.median:.3g}, dispersion {curve.dispersion:.2f}"
        dress(ax, _intensity(curve.measure), "Probability of failure")
        ax.set(xlim=(0, right), ylim=(0, 1))
        legend(ax, [line, band, dots], [fitted, f"{100 * confidence:g}% confidence", "observed"], "lower right")

    return Page([panel])


def draw_ductility(spectrum: "DuctilitySpectrum") -> Page:
    curves = {
        "Yield force over mass (m/s²)": spectrum.yield_acceleration,
        "Reduction factor": spectrum.reduction,
        "Displacement (m)": spectrum.sd,
    }
    return against_period(spectrum.periods, curves, f"Ductility {spectrum.ductility:g}", False)


def draw_optimum(optimum: "Optimum") -> Page:
    """The objective of every design that was tried, against each parameter. Many parameters are shown side by side."""
    if len(optimum.parameters) > _MOST_PANELS:
        return tiled([functools.partial(panel, optimum) for panel in (_layout, _progress)], 2, (5.5, 3.7))

    def panel(name: str, ax: Axes) -> None:
        key = {"tried": ax.plot(optimum.tried[name], optimum.values, ".", color=BLUE, markersize=4, alpha=0.6)[0]}
        key["best"] = ax.plot(optimum.parameters[name], optimum.value, "*", color=ORANGE, markersize=13)[0]
        if np.isfinite(optimum.initial):
            key["before"] = ax.axhline(optimum.initial, color=GREY, linestyle="--", linewidth=1)
        dress(ax, coordinate_label(name), "Objective (SI units)")
        scale_for(ax, "x", optimum.tried[name])
        legend(ax, list(key.values()), list(key), "above")

    return tiled([functools.partial(panel, name) for name in optimum.parameters], 3, (4.0, 3.7))


def _layout(optimum: "Optimum", ax: Axes) -> None:
    """A bar for each parameter. Values that may differ in their units are shown as shares of their ranges."""
    names, values = list(optimum.parameters), np.array(list(optimum.parameters.values()))
    low, high = np.array(list(optimum.bounds.values())).T
    alike = len({name.rpartition(".")[2] for name in names}) == 1
    ax.bar(range(len(names)), values if alike else (values - low) / (high - low), color=BLUE)
    dress(ax, "", "Best value (SI units)" if alike else "Best value, as a share of its range")
    ticks = np.linspace(0, len(names) - 1, 5).round().astype(int)
    ax.set_xticks(ticks, [shown(names[i]) for i in ticks])


def _progress(optimum: "Optimum", ax: Axes) -> None:
    order = np.arange(1, len(optimum.values) + 1)
    key = {"tried": ax.plot(order, optimum.values, ".", color=BLUE, markersize=4, alpha=0.6)[0]}
    key["best so far"] = ax.plot(order, np.minimum.accumulate(optimum.values), color=ORANGE)[0]
    if np.isfinite(optimum.initial):
        key["before"] = ax.axhline(optimum.initial, color=GREY, linestyle="--", linewidth=1)
    dress(ax, "Design", "Objective (SI units)")
    legend(ax, list(key.values()), list(key), "above")
