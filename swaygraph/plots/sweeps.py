"""The dataset of a sweep."""

import functools
import re
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from swaygraph.errors import Error, unknown
from swaygraph.plots.curves import history
from swaygraph.plots.page import Page, tiled
from swaygraph.plots.ports import TIME, labelled, quantity, sample
from swaygraph.plots.style import (
    BLUE,
    GREY,
    RED,
    categories,
    colour_bar,
    colours,
    dress,
    from_zero,
    legend,
    scale_for,
    shown,
)

if TYPE_CHECKING:
    import xarray as xr

_MEASURES = {"_rms": "RMS", "_residual": "Residual", "_history": ""}
_REPEATS = ("record", "sample")
_UNITS = {"m": "kg", "k": "N/m", "c": "N s/m", "b": "kg", "fy": "N", "friction": "N", "gap": "m", "k3": "N/m³"}
_UNITS |= {"seconds": "s", "period": "s", "lag": "s"}
_MOST_CURVES = 8


def draw_sweep(results: "xr.Dataset | xr.DataArray", *names: str, x: str | None = None) -> Page:
    """Each named variable, or the first few, against the coordinate `x`; by default the longest dimension.

    Records and samples are summed up by their median. A case that was cut short is marked. If it passed a limit or
    diverged it ranks above all others, and if the solver failed it is left out.
    """
    data: Any = results if hasattr(results, "data_vars") else results.to_dataset(name=results.name or "value")
    known = [name for name in data.data_vars if data[name].dtype.kind == "f" and name != "ended"]
    for name in names:
        if name not in known:
            raise unknown("variable", name, known, "plot")
    if not known:
        raise Error("plot: this dataset holds no numbers to draw. Ask sweep for some, as in peaks=['floor1.x'].")
    data = data.squeeze()
    axes = [str(name) for name, values in data.coords.items() if values.ndim == 1 and values.dtype.kind in "fiu"]
    if x is not None and x not in axes:
        raise unknown("coordinate", x, axes, "plot: x")
    page = tiled([functools.partial(_panel, data, name, x) for name in names or known[:6]], 3, (4.4, 3.7))
    page.whole = bool(names)
    return page


def value_label(name: str) -> str:
    port, suffix = re.fullmatch(f"(.*?)({'|'.join(_MEASURES)})?", name, re.DOTALL).groups()  # type: ignore[union-attr]
    return labelled(f"{_MEASURES.get(suffix, 'Peak')} {shown(port, 28)}".strip(), quantity(port)[1])


def coordinate_label(name: str) -> str:
    unit = _UNITS.get(name.rpartition(".")[2], "")
    return "Scale factor" if name == "scale" else labelled(shown(name), unit)


def _panel(data: "xr.Dataset", name: str, x: str | None, ax: Axes) -> None:
    values, label = data[name], value_label(name)
    if time := next((dim for dim in ("t", "step") if dim in values.dims), None):
        _histories(values.transpose(..., time), label, ax)
        return
    beyond = data["status"].isin(["limit", "diverged"]) if "status" in data else values == np.inf
    cut, ranked = values.isnull() | beyond, values.where(~beyond, np.inf)
    design = sorted((str(dim) for dim in values.dims if dim not in _REPEATS), key=lambda dim: -values.sizes[dim])
    if x is not None and x not in design:
        along = values[x].broadcast_like(values).transpose(*values.dims).values
        ax.plot(along[~cut.values], values.values[~cut.values], ".", color=BLUE, markersize=3, rasterized=True)
        _mark(ax, along, values.values, cut.values, {})
        dress(ax, coordinate_label(x), label)
    elif not design:
        _spread(values, cut.values, label, ax)
    elif x is None and len(design) == 2 and "scale" not in design and values.sizes[design[1]] > _MOST_CURVES:
        _map(ranked.sortby(design).transpose(*design[::-1], ...), label, ax)
    else:
        order = [*(dim for dim in design if dim != (x or design[0])), x or design[0]]
        values, ranked, cut = (one.sortby(order[-1]).transpose(*order, ...) for one in (values, ranked, cut))
        _curves(values, _median(ranked.values, len(order)), cut.values, label, ax)


def _median(values: np.ndarray, kept: int) -> np.ndarray:
    """Over all axes but the first few; NaN where half the cases or more rank as infinite."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # every case may have failed
        median = np.nanmedian(values.reshape(*values.shape[:kept], -1), axis=-1)
    return np.where(np.isfinite(median), median, np.nan)


def _mark(ax: Axes, x: np.ndarray, y: np.ndarray, cut: np.ndarray, key: dict[str, Any]) -> None:
    """Crosses on the cases that were cut short, along the top edge if they have no value; and the key."""
    for which, top in ((cut & np.isfinite(y), False), (cut & ~np.isfinite(y), True)):
        if which.any():
            place: Any = {"transform": ax.get_xaxis_transform()} if top else {}
            height = np.full(which.sum(), 0.98) if top else y[which]
            key["cut short"] = ax.plot(x[which], height, "x", color=RED, markersize=4, **place)[0]
    if key:
        legend(ax, list(key.values()), list(key), "upper left" if len(key) < 4 else "beside")


def _curves(values: "xr.DataArray", medians: np.ndarray, cut: np.ndarray, label: str, ax: Axes) -> None:
    *hues, along = map(str, values.dims[: medians.ndim])
    x, repeated, key = values[along].values, values.ndim > medians.ndim, dict[str, Any]()
    if repeated and not hues:
        cases = np.array(sample(values.where(values < np.inf).values.reshape(len(x), -1).T, 200))  # type: ignore[arg-type]
        thin = LineCollection([np.column_stack([x, y]) for y in cases], colors=GREY, alpha=0.4, linewidths=0.6)
        key[f"each {values.dims[-1]}"] = ax.add_collection(thin)
    picks = sample(list(np.ndindex(medians.shape[:-1])), _MOST_CURVES)
    for index, colour in zip(picks, colours(len(picks))):
        name = ", ".join(f"{shown(hue, 18)} = {values[hue].values[i]:.4g}" for hue, i in zip(hues, index))
        (line,) = ax.plot(x, medians[index], color=colour, linewidth=1.7, marker="o" * (len(x) <= 25), markersize=3.5)
        key |= {name or "median": line} if name or repeated else {}
    dress(ax, coordinate_label(along), label, "Medians" if repeated and hues else "")
    scale_for(ax, "x", x)
    if not (values < 0).any():
        from_zero(ax)
    _mark(ax, values[along].broadcast_like(values).transpose(*values.dims).values, values.values, cut, key)


def _map(values: "xr.DataArray", label: str, ax: Axes) -> None:
    down, across = (values[dim] for dim in values.dims[:2])
    medians = _median(values.values, 2)
    colour_bar(ax, ax.pcolormesh(across, down, medians, shading="nearest", rasterized=True), label)
    dress(ax, coordinate_label(str(across.name)), coordinate_label(str(down.name)), "Medians" * (values.ndim > 2))
    ax.grid(False)
    if np.isfinite(medians).any():
        row, column = np.unravel_index(np.nanargmin(medians), medians.shape)
        least = ax.plot(across[column], down[row], "*", color="white", markeredgecolor="black", markersize=11)
        legend(ax, least, ["least"], "above")


def _spread(values: "xr.DataArray", cut: np.ndarray, label: str, ax: Axes) -> None:
    """A bar for each record, or a histogram of many cases."""
    if values.ndim > 1 or values.size > 60 or "sample" in values.dims:
        ax.hist(values.values[~cut], min(60, max(8, round(values.size**0.5))), color=BLUE, rwidth=0.92)
        dress(ax, label, "Number of cases", f"Without {cut.sum():,} that were cut short" if cut.any() else "")
        return
    heights, places = values.values.ravel(), np.arange(values.size)
    heights = np.where(np.isinf(heights), 1.1 * np.abs(heights[np.isfinite(heights)]).max(initial=0) or 1, heights)
    ax.barh(places, heights, 0.7, color=np.where(cut.ravel(), RED, BLUE))
    dress(ax, label, "Record" * values.ndim, "Red: cut short, or without bound" * bool(cut.any()))
    categories(ax.yaxis, np.ravel(values.coords.get("record_name", values.coords.get("record", ""))).tolist(), 22)
    ax.set_ylim(values.size - 0.4, -0.6)
    ax.grid(False, axis="y")


def _histories(values: "xr.DataArray", label: str, ax: Axes) -> None:
    picks, lines, names = sample(list(np.ndindex(values.shape[:-1])), _MOST_CURVES), [], []
    for index, colour in zip(picks, colours(len(picks))):
        case = values[index]
        lines.append(history(ax, case["t"].values, case.values, color=colour, linewidth=0.8))
        settings = [(dim, case[dim].item()) for dim in values.dims[:-1]]
        names.append(", ".join(f"{dim} {f'{v:.4g}' if isinstance(v, float) else v}" for dim, v in settings))
    cases = int(np.prod(values.shape[:-1]))
    dress(ax, TIME, label, f"{len(picks)} of {cases:,} cases" * (len(picks) < cases))
    if cases > 1:
        legend(ax, lines, names, "beside")
