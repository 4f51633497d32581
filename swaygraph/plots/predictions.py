"""The range of a response that fitted blocks leave open."""

import functools
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from swaygraph.errors import Error
from swaygraph.plots.curves import MOST_SAMPLES
from swaygraph.plots.page import Page, Panel
from swaygraph.plots.ports import TIME, largest, points
from swaygraph.plots.runs import port_label
from swaygraph.plots.style import BLUE, INK, ORANGE, dress, legend, shown

if TYPE_CHECKING:
    from swaygraph.identification.prediction import Prediction

_MOST_PORTS = 12


def draw_prediction(prediction: "Prediction", *names: str) -> Page:
    """For each port, its band over time and the peaks of the draws. By default the devices' d and the largest x."""
    run = prediction.run
    own = [port for name in prediction.draws if (port := f"{name}.d") in prediction.ports][:3]
    ports = list(names) or [*own, *(f"{name}.x" for name in largest(run, points(run.model), "x", 1))]
    ports = ports or prediction.ports[:2]
    if len(ports) > _MOST_PORTS:
        raise Error(f"plot: a prediction shows at most {_MOST_PORTS} ports, not {len(ports)}. Name fewer.")
    panels: list[Panel] = [functools.partial(draw, prediction, port) for port in ports for draw in (_band, _peaks)]
    grid = [[2 * row, 2 * row + 1] for row in range(len(ports))]
    return Page(panels, (11, 0.5 + 2.4 * len(ports)), grid, None, (3, 1), range(0, len(panels), 2))


def _band(prediction: "Prediction", port: str, ax: Axes) -> None:
    (low, high), best = prediction.band(port), prediction.run[port]
    reach = 3 * np.abs(best).max()
    low, high = (np.nan_to_num(side, posinf=reach, neginf=-reach) for side in (low, high))
    starts = np.arange(0, len(best), -(-len(best) // MOST_SAMPLES))
    t, low, high = prediction.t[starts], np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
    area = ax.fill_between(t, low, high, color=ORANGE, alpha=0.55, linewidth=0)
    (line,) = ax.plot(prediction.t, best, color=BLUE, linewidth=0.7)
    dress(ax, TIME, port_label(prediction.run.model, [port]).replace("Absolute acc", "Acc"), shown(port, 28))
    ax.margins(x=0, y=0.08)
    unbounded = ", unbounded" * bool(np.isinf(prediction.band(port)[1]).any())
    legend(ax, [line, area], ["best fit", f"{100 * prediction.level:g}% band{unbounded}"], "above")


def _peaks(prediction: "Prediction", port: str, ax: Axes) -> None:
    peaks, (low, high), best = prediction.peaks(port), prediction.peak(port), prediction.run.peak(port)
    known = peaks[np.isfinite(peaks)]
    if len(known) and np.ptp(known) > 1e-12 * best:
        ax.hist(known, bins=24, color=INK, alpha=0.45)
        ax.axvspan(low, min(high, known.max()), color=ORANGE, alpha=0.25, linewidth=0, zorder=0)
    ax.axvline(best, color=BLUE, linewidth=1.4)
    digits = int(np.clip(2 - np.log10((high - low) / (best or 1) + 1e-9), 3, 6))
    lost = f"; {len(peaks) - len(known)} diverged or failed" * (len(known) < len(peaks))
    dress(ax, f"Peak{lost}", "Draws", f"{low:.{digits}g} to {high:.{digits}g}")
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.locator_params(nbins=3)
