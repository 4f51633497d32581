"""`plot`, which finds the picture for a thing by the name of its class and imports only what that picture needs."""

import importlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from swaygraph.errors import Error, strict, unknown
from swaygraph.simulation.run import for_drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from swaygraph.plots.page import Page

PICTURES = {
    "Model": "diagram.drawing.draw_model",
    "Run": "runs.draw_run",
    "Energy": "runs.draw_energy",
    "Comparison": "comparisons.draw_comparison",
    "Generator": "signals.draw_signal",
    "Waveform": "signals.draw_signal",
    "Measurement": "signals.draw_measurement",
    "Spectrum": "signals.draw_spectrum",
    "Element": "devices.draw_element",
    "Frame": "space.draw_frame",
    "Block": "diagram.drawing.draw_block",
    "Trained": "devices.draw_fit",
    "Fit": "devices.draw_fit",
    "Calibration": "devices.draw_calibration",
    "Prediction": "predictions.draw_prediction",
    "Campaign": "campaigns.draw_campaign",
    "Experiment": "campaigns.draw_experiment",
    "Trials": "campaigns.draw_trials",
    "Dataset": "sweeps.draw_sweep",
    "DataArray": "sweeps.draw_sweep",
    "IDA": "earthquakes.draw_ida",
    "Fragility": "earthquakes.draw_fragility",
    "DuctilitySpectrum": "earthquakes.draw_ductility",
    "Optimum": "earthquakes.draw_optimum",
    "Pushover": "statics.draw_pushover",
    "Modes": "linear.draw_modes",
    "FrequencyResponse": "linear.draw_response",
    "SteppedSine": "linear.draw_stepped",
    "Linearisation": "linear.draw_poles",
}
_CURVES = ("Waveform", "Measurement", "Spectrum", "DuctilitySpectrum", "Fragility", "Trials")
"""The kinds of which several can share one axes."""


@strict
def plot(thing: Any, *names: Any, ax: Any = None, **options: Any) -> "Figure":
    """Draw a model, block, signal, measurement or result, and return the matplotlib figure.

    `names` choose what to show, as in `plot(run, "floor2.x", "tmd")` for a history and a hysteresis loop. `ax` is an
    axes to draw the main panel into, or a list with one for each panel. docs/plots.md lists each picture's options.
    """
    picture = page(thing, *names, **options)
    return picture.window() if ax is None else picture.into(ax)


def kinds(thing: Any) -> list[str]:
    """The names of a thing's classes, the most particular first, leaving out those of users."""
    return [kind.__name__ for kind in type(thing).__mro__ if kind.__module__.startswith(("swaygraph.", "xarray."))]


def has_picture(thing: Any) -> bool:
    return any(kind in PICTURES for kind in kinds(thing))


def drawer(thing: Any) -> Callable[..., "Page"]:
    for kind in kinds(thing):
        if kind in PICTURES:
            module, _, function = PICTURES[kind].rpartition(".")
            return getattr(importlib.import_module(f"swaygraph.plots.{module}"), function)
    hint = "Wrap samples as Signal(values, dt), or name a port" if hasattr(thing, "__array__") else "Name a port"
    raise Error(
        f"plot cannot draw a {type(thing).__name__}. It takes a model, block, signal, measurement or result. "
        f"{hint} as in plot(run, 'floor1.x')."
    )


@for_drawing()
def page(thing: Any, *names: Any, **options: Any) -> "Page":
    if isinstance(thing, Mapping | Sequence) and not isinstance(thing, str) and not has_picture(thing):
        return _together(thing, *names, **options)
    draw, where = drawer(thing), f"plot of a {type(thing).__name__}"
    accepted = inspect.signature(draw).parameters.values()
    keywords = [one.name for one in accepted if one.kind is one.KEYWORD_ONLY]
    for key in options:
        if key not in keywords:
            raise unknown("keyword", key, ["ax", *keywords], where)
    flat = [name for entry in names for name in (entry if isinstance(entry, list | tuple) else [entry])]
    if flat and not any(one.kind is one.VAR_POSITIONAL for one in accepted):
        raise Error(f"{where} takes no names. Its keywords are: {', '.join(['ax', *keywords])}.")
    for name in flat:
        if not isinstance(name, str):
            raise Error(f"{where}: {name!r:.60} is not a name. Pass an axes as ax=, and draw one thing at a time.")
    return draw(thing, *flat, **options)


def _together(things: Mapping[Any, Any] | Sequence[Any], *names: Any, **options: Any) -> "Page":
    """Several things of one kind in one axes. The keys of a dictionary name the curves."""
    from swaygraph.plots.overlay import overlay

    named = dict(things) if isinstance(things, Mapping) else dict(enumerate(things))
    if not named or not any(all(kind in kinds(one) for one in named.values()) for kind in _CURVES):
        raise Error(
            "plot: a list or dictionary must hold signals, measurements, spectra or fragility curves, all of one kind. "
            "Wrap samples as Signal(values, dt), set two runs side by side with compare, or reuse one ax=."
        )
    return overlay({key: page(one, *names, **options) for key, one in named.items()})
