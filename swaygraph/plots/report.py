"""`report`: a run or a comparison as one HTML page that needs no other file, no script and no network."""

import datetime
import platform
from collections.abc import Callable, Iterator, Sequence
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import numpy as np

import swaygraph
from swaygraph.errors import Error, strict
from swaygraph.files import as_path, write_file
from swaygraph.graphs.model import Model
from swaygraph.graphs.points import described
from swaygraph.plots.comparisons import default_labels
from swaygraph.plots.dispatch import page
from swaygraph.plots.markup import picture, table, tag
from swaygraph.plots.ports import elements, points, quantity, sample
from swaygraph.simulation.run import Run, for_drawing
from swaygraph.studies.comparison import Comparison

MOST_ROWS = 200
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_LIBRARIES = ("numpy", "scipy", "numba", "networkx", "matplotlib")


@for_drawing()
@strict
def report(result: Run | Comparison, path: Any, title: str | None = None) -> Path:
    """Write the diagram, inputs, peaks, plots, solver settings and versions to an HTML file, and return its path."""
    if not isinstance(result, Run | Comparison):
        raise Error(f"report takes the result of simulate or compare, not {type(result).__name__}.")
    target = as_path(path)
    if target.suffix.lower() not in (".html", ".htm"):
        raise Error(f"A report is a web page, so {path} must end in .html.")
    title = title or ("Simulation report" if isinstance(result, Run) else "Comparison report")
    style = resources.files("swaygraph.plots").joinpath("report.css").read_text(encoding="utf-8")
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"{tag('title', title)}\n<style>\n{style}</style>\n</head>\n<body>\n{tag('h1', title)}",
        *_sections(result),
        "</body>\n</html>\n",
    ]
    write_file(target, "\n".join(lines))
    return target


def _sections(result: Run | Comparison) -> Iterator[str]:
    runs = {"": result} if isinstance(result, Run) else dict(zip(default_labels(result), result.runs))
    first = next(iter(runs.values()))
    now = datetime.datetime.now().astimezone()
    yield tag(
        "p", f"{first.t[-1]:g} s simulated. SI units; positions are relative to the ground. {now:%Y-%m-%d %H:%M %Z}"
    )
    for run in runs.values():
        yield from (tag("aside", note) for note in (*run.cautions, *run.extrapolated.values()))

    for label, run in runs.items():
        yield tag("h2", f"Model: {label}" if label else "Model")
        yield picture(page(run.model), "Block diagram", vector=True)
        yield from _blocks(run.model)
    yield tag("h2", "Inputs")
    yield _inputs(first)
    yield tag("h2", "Peaks")
    yield tag("p", "The largest magnitudes, between the output times too.")
    yield from _peaks(result) if isinstance(result, Run) else _compared(result, list(runs))
    yield tag("h2", "Response")
    if first.ports:
        yield picture(page(result), "Histories and hysteresis loops")
    for label, run in runs.items():
        if 0 < len(elements(run.model)) <= MOST_ROWS:
            yield tag("h2", f"Energy: {label}" if label else "Energy")
            yield picture(page(run.energy), "Energy balance")
            yield tag("p", f"The balance closes to {run.energy.imbalance:.0e} of the largest energy put in.")
    yield tag("h2", "Solver")
    columns = [_settings(run) for run in runs.values()]
    yield table(
        ["Setting", *(label or "Value" for label in runs)], [[key, *(c[key] for c in columns)] for key in columns[0]]
    )
    yield tag("h2", "Versions")
    versions = [("swaygraph", swaygraph.__version__), ("Python", platform.python_version())]
    versions += [(name, metadata.version(name)) for name in _LIBRARIES]
    yield table(["Software", "Version"], [*versions, ("System", f"{platform.system()} {platform.machine()}")])


def _abridged(headings: Sequence[str], names: Sequence[Any], row: Callable[[Any], Sequence[Any]]) -> Iterator[str]:
    """A table with a row for each name. Of very many: an even sample, and the row with each column's largest number."""
    if not names:
        return
    rows = list(map(row, names))
    kept = set(sample(range(len(rows)), MOST_ROWS))
    for column in zip(*rows):
        kept.add(int(np.argmax([abs(cell) if isinstance(cell, float) else 0 for cell in column])))
    yield table(headings, (rows[i] for i in sorted(kept)))
    if len(kept) < len(rows):
        yield tag("p", f"These are {len(kept)} of {len(rows):,} rows. The largest number of each column is among them.")


def _blocks(model: Model) -> Iterator[str]:
    flat = model.flat()

    def row(name: str) -> tuple[str, ...]:
        ends = [*map(described, flat.between.get(name, ()))]
        return name, f"{flat.blocks[name]!r:.400}", ", ".join(ends if len(ends) < 5 else (*ends[:2], "…", ends[-1]))

    yield from _abridged(["Block", "Kind and parameters", "Between"], list(flat.blocks), row)
    yield from _abridged(["Wire from", "To"], flat.wires, tuple)


def _inputs(run: Run) -> str:
    loads = [(f"ground motion along {axis}", signal, "m/s²") for axis, signal in run.ground.items()]
    loads += [(f"force on {name}", signal, "N") for name, signal in sample(list(run.forces.items()), MOST_ROWS)]
    rows = []
    for name, signal, unit in loads:
        joints = run.acting(signal).pieces.breakpoints
        values = run.acting(signal)(np.r_[run.t, joints[(run.t[0] <= joints) & (joints <= run.t[-1])]])
        rows.append((name, f"{signal!r:.200}", float(np.abs(values).max()), unit))
    if not rows:
        return tag("p", "None. The model moves from its initial state, or by its own sources.")
    return table(["Input", "Signal", "Peak", "Unit"], rows)


def _peaks(run: Run) -> Iterator[str]:
    model = run.model

    outputs = set(run.ports)

    def row(ports: Sequence[str]) -> Any:
        return lambda name: (
            name,
            *(run.peak(one) if {one := f"{name}.{port}", f"{one}[0]"} & outputs else "" for port in ports),
        )

    headings = ["Mass", "Displacement (m)", "Velocity (m/s)", "Absolute acceleration (m/s²)"]
    yield from _abridged(headings, points(model), row(("x", "v", "a_abs")))
    headings = ["Element", "Deformation (m)", "Velocity (m/s)", "Force (N)"]
    yield from _abridged(headings, list(elements(model)), row(("d", "v", "force")))
    blocks = model.flat().blocks
    signals = [f"{name}.{port}" for name, b in blocks.items() if not b.nodes and not b.ends for port in b.outputs]
    yield from _abridged(["Signal", "Peak"], signals, lambda port: (port, run.peak(port)))


def _compared(both: Comparison, labels: Sequence[str]) -> Iterator[str]:
    model = both.first.model

    def row(port: str) -> tuple[Any, ...]:
        first, second = (run.peak(port) for run in both.runs)
        change = round(100 * (second / first - 1), 3) if first else ""
        return port, quantity(port, model)[1], first, second, change, round(100 * both.nrmse(port), 3)

    yield from _abridged(["Port", "Unit", *labels, "Change (%)", "NRMSE (%)"], both.ports, row)


def _settings(run: Run) -> dict[str, str]:
    statistics = run.statistics
    return {
        "Solver": repr(run.solver),
        "Output times": f"{len(run.t):,}, {run.dt:g} s apart",
        "Passes": str(statistics.passes),
        "Steps in the last pass": f"{statistics.steps:,}, of which {statistics.implicit_steps:,} implicit",
        "Rejected steps": f"{statistics.rejected:,}",
        "Error bound, as a share of the peak": "none" if statistics.error is None else f"{statistics.error:.1e}",
    }
