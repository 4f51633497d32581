"""A run: histories, hysteresis loops and energy."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from swaygraph.blocks.structure.floor import RigidFloor
from swaygraph.blocks.structure.point import Point
from swaygraph.blocks.two_axis import axes_of
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.plots.curves import history, loop
from swaygraph.plots.page import Page, Panel
from swaygraph.plots.plans import plan
from swaygraph.plots.ports import TIME, axis_label, devices, is_link, labelled, largest, points, quantity, sample
from swaygraph.plots.style import BLUE, GREY, INK, ORANGE, colours, dress, legend, next_colour, shown

if TYPE_CHECKING:
    from swaygraph.simulation.energy import Energy
    from swaygraph.simulation.run import Run

MOST_PANELS = 24


def draw_run(run: "Run", *names: str) -> Page:
    """Named ports as histories, one panel a unit, and named elements as loops. By default, an overview."""
    model = run.model
    ports, loops = sort_names(model, names) if names else (main_ports(run), devices(run, 3))
    panels: list[Panel] = [functools.partial(histories, run, group) for group in by_unit(model, ports)]
    lead = [] if names else excitation(run)
    squares = [functools.partial(hysteresis, run, name) for name in loops]
    planar = [name for name in names or loops[:1] if name in model and axes_of(model[name]) == 2]
    floors = [name for name in names if name in model and isinstance(model[name], RigidFloor)]
    squares += [functools.partial(orbit, run, name) for name in planar]
    return arranged(panels, [*squares, *(functools.partial(plan, run, name) for name in floors)], lead, bool(names))


def sort_names(model: Model, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The ports and the elements among the names. A mass stands for its x, a signal block for its outputs."""
    ports, loops = [], []
    for name in names:
        block = model[name] if name in model else None  # noqa: SIM401
        if is_link(block):
            loops.append(name)
        elif isinstance(block, Model):
            ports += [f"{name}.{point}.x" for point in sample(points(block), 8)] or model.port(name)
        elif block is not None:
            own = [f"{node}.x".lstrip(".") for node in block.nodes] or block.outputs
            own = own[: block.axes] if isinstance(block, Point) else own
            ports += [f"{name}.{port}" for port in sample(own, 8)]
        else:
            ports += model.port(name)
    return list(dict.fromkeys(ports)), loops


def main_ports(run: "Run") -> list[str]:
    """The displacements of the first mass and of those that move most; without masses, the last blocks' outputs."""
    masses = points(run.model)
    chosen = masses if len(masses) <= 4 else dict.fromkeys([masses[0], *largest(run, masses, "x", 2)])
    return [f"{name}.x" for name in chosen] or run.ports[-4:]


def by_unit(model: Model, ports: Sequence[str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for port in ports:
        groups.setdefault(quantity(port, model)[1], []).append(port)
    return list(groups.values())


def arranged(stacked: list[Panel], loops: list[Panel], lead: list[Panel], whole: bool) -> Page:
    """The excitation on top, then histories, then loops in rows of three."""
    panels = [*stacked, *loops, *lead]
    if not 0 < len(panels) <= MOST_PANELS:
        raise Error(f"plot: this would take {len(panels)} panels. Name 1 to {MOST_PANELS} ports or elements.")
    if len(panels) == 1 and loops:
        return Page(panels, (5.6, 4.6))
    numbers = list(range(len(panels)))
    timed, looped = (
        numbers[len(stacked) + len(loops) :] + numbers[: len(stacked)],
        numbers[len(stacked) :][: len(loops)],
    )
    across = min(len(loops), 3) or 1
    if len(loops) == 1 and timed:
        heights = [1.4] * len(lead) + [2.6] * len(stacked)
        size = (11.0, max(sum(heights) + 0.4, 3.6))
        return Page(panels, size, [[i, *looped] for i in timed], heights, (2.1, 1), timed, whole)
    rows = [(looped[i : i + across] + [-1] * across)[:across] for i in range(0, len(loops), across)]
    heights = [1.2] * len(lead) + [2.3] * len(stacked) + [2.6] * len(rows)
    size = (9.5, sum(heights) + 0.5 * len(heights) + 0.3)
    return Page(panels, size, [[i] * across for i in timed] + rows, heights, None, timed, whole)


def port_label(model: Model, ports: Sequence[str]) -> str:
    kinds = dict.fromkeys(quantity(port, model) for port in ports)
    name, unit = next(iter(kinds))
    if len(kinds) > 1:
        name = {"m": "Displacement", "m/s²": "Acceleration"}.get(unit, "Signal")
    return labelled(name, unit)


def histories(run: "Run", ports: Sequence[str], ax: Axes) -> None:
    palette = colours(len(ports) + len(ax.lines))[len(ax.lines) :]
    series = [run[port] for port in ports]
    lines = []
    for port, values, colour in zip(ports, series, palette):
        on_top = 2 + np.mean([np.ptp(values) < np.ptp(other) for other in series]) if len(ports) <= 8 else 2
        lines.append(history(ax, run.t, values, color=colour, label=port, zorder=on_top))
    dress(ax, TIME, port_label(run.model, ports))
    everything = [line for line in ax.lines if line in lines or not str(line.get_label()).startswith("_")]
    names = [line.get_label() for line in everything]
    legend(ax, everything, names, "above" if sum(len(shown(name)) + 8 for name in names) <= 80 else "beside")


def hysteresis(run: "Run", name: str, ax: Axes) -> None:
    d, force = (run[f"{name}.{port}"].reshape(len(run.t), -1).T for port in ("d", "force"))
    lines = [loop(ax, *axis, color=next_colour(ax)) for axis in zip(d, force)]
    dress(ax, axis_label("d"), axis_label("force"), shown(name, 28))
    ax.locator_params(axis="x", nbins=5)
    if len(lines) > 1:
        legend(ax, lines, ["east", "north"], "beside")


def orbit(run: "Run", name: str, ax: Axes) -> None:
    """The path of a two-axis element's d or of a pair of points, in the circle of its peak."""
    port = f"{name}.{'x' if f'{name}.x' in run else 'd'}"
    ax.add_patch(Circle((0, 0), run.peak(port), fill=False, color=GREY, linestyle=":"))
    ax.plot(*run[port].T, color=next_colour(ax), linewidth=0.9)
    dress(ax, "East (m)", "North (m)", shown(name, 28))
    ax.set_aspect("equal", adjustable="datalim")
    ax.locator_params(nbins=5)


def excitation(run: "Run") -> list[Panel]:
    """A panel for the ground motion and one for the applied forces, where there are any."""

    def panel(signals: Any, label: str, ax: Axes) -> None:
        names = sample(list(signals), 4)
        palette = [GREY] if len(names) == 1 else colours(len(names))
        lines = []
        for name, colour in zip(names, palette):
            signal = run.acting(signals[name])
            finer = (signal.spacing or np.inf) < run.dt
            t = np.arange(run.t[0], run.t[-1], signal.spacing) if finer else run.t
            lines.append(history(ax, t, signal(t), color=colour, linewidth=0.8))
        dress(ax, TIME, label)
        if names != ["x"]:
            legend(ax, lines, names, "above")

    loads = ((run.ground, "Ground (m/s²)"), (run.forces, "Load (N)"))
    return [functools.partial(panel, signals, label) for signals, label in loads if signals]


def draw_energy(energy: "Energy") -> Page:
    """Where the input has gone, stacked: what each element dissipated, then the stored and the kinetic energy."""

    def panel(ax: Axes) -> None:
        part = np.unique(np.linspace(0, len(energy.t) - 1, 4000).astype(int))
        t, supplied = energy.t[part], (energy.initial + energy.input)[part]
        lost = {name: values[part] for name, values in energy.dissipated.items()}
        ranked = sorted(lost, key=lambda name: -np.abs(lost[name]).max())
        ranked = [name for name in ranked if np.abs(lost[name]).max() > 1e-3 * np.abs(supplied).max()][:5]
        layers = {f"dissipated in {shown(name, 24)}": lost.pop(name) for name in ranked}
        if np.abs(rest := sum(lost.values(), 0 * t)).max() > 1e-3 * np.abs(supplied).max():
            layers["dissipated elsewhere"] = rest
        shades = [*(BLUE, "#5b93cf", "#a3c4e8", "#14866d", "#7cc4b2", "#b9c2ca")[: len(layers)], ORANGE, "#f7cf9c"]
        layers["stored"] = sum((values[part] for values in energy.stored.values()), 0 * t)
        layers["kinetic"] = energy.kinetic[part]
        areas = ax.stackplot(t, *layers.values(), colors=shades, linewidth=0)
        line = history(ax, t, supplied, color=INK)
        dress(ax, TIME, "Energy (J)")
        total = "initial + input" if energy.initial else "input"
        legend(ax, [line, *areas[::-1]], [total, *reversed(layers)], "beside")

    return Page([panel], (9.5, 4.0))
