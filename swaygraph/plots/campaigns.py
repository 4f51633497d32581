"""Campaigns of experiments."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from swaygraph.errors import Error, unknown
from swaygraph.plots.devices import against_data, force_state, has_surface
from swaygraph.plots.page import Page, Panel
from swaygraph.plots.ports import labelled, sample
from swaygraph.plots.signals import draw_measurement, draw_signal
from swaygraph.plots.style import BLUE, GREEN, GREY, INK, ORANGE, RED, dress, legend, next_colour, shown

if TYPE_CHECKING:
    from swaygraph.identification.campaign import Campaign
    from swaygraph.identification.experiment import Experiment
    from swaygraph.identification.identify import Trials

_NUMBER = "Experiment"


def draw_campaign(campaign: "Campaign", *parameters: str) -> Page:
    """The path through two parameters of the space, the test error or the doubt, and the best block with its data."""
    ranges = campaign.space.ranges
    for name in parameters:
        if name not in ranges:
            raise unknown("parameter", name, ranges, "plot")
    if len(parameters) > 2:
        raise Error(f"plot: a campaign's path is drawn over one or two parameters, not {len(parameters)}.")
    panels: list[Panel] = [functools.partial(_path, campaign, list(parameters or ranges)[:2])]
    if (best := campaign.best) is not None:
        panels.append(functools.partial(_errors, campaign))
        used = campaign.experiments[: best.number] if campaign.pooled else [best]
        data = [each.measurement for each in used if each.measurement and each.block]
        if has_surface(campaign.block):
            panels.append(functools.partial(force_state, campaign.block, data, (None, None)))
        else:
            shown_test = campaign.tests[0] if campaign.tests else max(data, key=lambda test: np.ptp(test.d))
            panels.append(against_data(campaign.block, [shown_test]).panels[0])
    widths = (1, 0.85, 1.1)[: len(panels)]
    return Page(panels, (1.0 + 4.1 * len(panels), 4.3), [list(range(len(panels)))], widths=widths)


def _label(campaign: "Campaign", name: str) -> str:
    if name == "amplitude":
        return labelled("Amplitude", "m" if campaign.mass is None else "m/s²")
    if name == "voltage":
        return "Voltage (V)"
    if name == "hz":
        return "Frequency (Hz)"
    return labelled(shown(name), "Hz" if name.endswith("hz") else "s" if name in ("duration", "hold") else "")


def _path(campaign: "Campaign", names: list[str], ax: Axes) -> None:
    made = [*campaign.experiments, *filter(None, [campaign.pending])]
    spots = np.array([[e.number, *(e.parameters[name] for name in names)][-2:] for e in made]).reshape(-1, 2)
    ax.plot(*spots.T, color=GREY, linewidth=0.8, alpha=0.6)
    looks = {"tested": ("o", BLUE), "best": ("o", ORANGE), "no result": ("X", RED), "next": ("s", GREY)}
    states = [
        "best" if e is campaign.best else {"ok": "tested", "pending": "next"}.get(e.status, "no result") for e in made
    ]
    key = {}
    for state, (marker, colour) in looks.items():
        if state in states:
            key[state] = ax.plot(*spots[np.array(states) == state].T, marker, color=colour, markersize=7.5)[0]
    spans = [(0.5, max(len(made), 1) + 0.5), *(campaign.space.ranges[name] for name in names)][-2:]
    lows, sizes, taken = np.array(spans)[:, 0], np.ptp(spans, axis=1), np.zeros((0, 2))
    units = (spots - lows) / sizes
    for i in sorted(sample(range(len(made)), 50), key=lambda i: states[i] != "best"):
        covered = (np.abs(units - units[i] - 0.035) < 0.03).all(axis=1).any() and states[i] != "best"
        if not covered and not (np.abs(taken - units[i]) < (0.07, 0.05)).all(axis=1).any():
            ax.annotate(str(made[i].number), spots[i], (5, 4), textcoords="offset points", fontsize=8, color=INK)
            taken = np.vstack([taken, units[i]])
    *_, across, up = _NUMBER, *(_label(campaign, name) for name in names)
    dress(ax, across, up, "Path")
    xlim, ylim = lows[:, None] + np.outer(sizes, (-0.05, 1.08))
    ax.set(xlim=xlim, ylim=ylim)
    if len(names) == 1:
        _whole_numbers(ax)
    if key:
        legend(ax, list(key.values()), list(key), "above")


def _whole_numbers(ax: Axes) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _errors(campaign: "Campaign", ax: Axes) -> None:
    scored = [each for each in campaign.experiments if each.block]
    numbers = [each.number for each in scored]
    errors, excesses = 100 * np.array([(each.error, each.excess) for each in scored]).T
    measure = "doubt in the stroke" if campaign.duty else "test error"
    key: dict[str, Any] = {measure: ax.plot(numbers, errors, "o-", color=BLUE, markersize=5, linewidth=1)[0]}
    if (excesses < 0.9 * errors).any():
        key["above the noise"] = ax.plot(numbers, excesses, "v:", color=ORANGE, markersize=5, linewidth=1)[0]
    small = np.reshape([(each.number, 100 * each.doubt) for each in scored if each.scores and each.doubts], (-1, 2)).T
    if small.size:
        key["doubt at small amplitudes"] = ax.plot(*small, "s:", color=GREY, markersize=5, linewidth=1)[0]
    key["tolerance"] = ax.axhline(100 * campaign.tolerance, color=GREEN, linestyle="--", linewidth=1.2)
    dress(ax, _NUMBER, "NRMSE (%)", "Converged" if campaign.converged else "Not converged")
    values = np.r_[errors, excesses, small[1], 100 * campaign.tolerance]
    values = values[np.isfinite(values) & (values > 0)]
    ax.set(yscale="log", xlim=(0.5, len(campaign.experiments) + 0.5), ylim=(values.min() / 3.2, 4 * values.max()))
    ax.yaxis.set_major_formatter("{x:g}")
    _whole_numbers(ax)
    legend(ax, list(key.values()), list(key))


def draw_experiment(experiment: "Experiment") -> Page:
    """What was measured or, until then, the excitation."""
    measured = experiment.measurement
    return draw_signal(experiment.excitation) if measured is None else draw_measurement(measured)


def draw_trials(trials: "Trials") -> Page:
    """The share of repeated campaigns that had converged after each number of experiments."""

    def panel(ax: Axes) -> None:
        numbers = np.arange(trials.experiments.max() + 2)
        ax.step(numbers, [100 * trials.success(n) for n in numbers], where="post", color=next_colour(ax))
        dress(ax, "Number of experiments", "Campaigns converged (%)")
        ax.set_ylim(0, 103)
        _whole_numbers(ax)

    return Page([panel])
