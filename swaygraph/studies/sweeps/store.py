"""The folder of a sweep: `sweep.json` says which study it is, and each `cases-START-STOP.npz` holds finished cases."""

import contextlib
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from swaygraph.errors import Error, number
from swaygraph.files import as_path, replacing, write_file
from swaygraph.simulation.cases import DIVERGENT, STATUSES
from swaygraph.solvers.methods import Solver
from swaygraph.studies.sweeps.earlier import whole_tail, with_perceptrons
from swaygraph.studies.sweeps.fingerprint import digest
from swaygraph.studies.sweeps.results import Block, Results
from swaygraph.studies.sweeps.suite import Suite

FORMAT = 1
_MANIFEST = "sweep.json"
_ELSEWHERE = "Choose another folder; nothing in this one was changed."
_DRIVES = "records or their timing"
_DAMAGE = OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile


def stored_tails(folder: Any, suite: Suite, drawn: bool) -> list[float] | None:
    """The tails with which a folder's study began, for a call that gives none.

    Anything that is wrong with the folder is left for `Store` to name.
    """

    def ends() -> Iterator[float]:
        for _, _, path in _files(as_path(folder)):
            with contextlib.suppress(*_DAMAGE), path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                yield from np.unique(stored["ended"]).tolist()

    with contextlib.suppress(Error, *_DAMAGE):
        manifest = _manifest(as_path(folder))
        if "tails" in manifest:
            return [number(tail, "tail", least=0) for tail, _ in zip(manifest["tails"], suite.drives, strict=True)]
        if (whole := whole_tail(suite, drawn, manifest["study"][_DRIVES], ends())) is not None:
            return [float(whole)] * len(suite.drives)
    return None


def is_earlier(folder: Any) -> bool:
    """Whether version 0.1.0 began this folder."""
    with contextlib.suppress(Error, *_DAMAGE):
        return folder is not None and "tails" not in _manifest(as_path(folder))
    return False


def _manifest(folder: Path) -> Any:
    return json.loads((folder / _MANIFEST).read_text("utf-8-sig"))


def _files(folder: Path) -> Iterator[tuple[int, int, Path]]:
    for path in folder.iterdir():
        if match := re.fullmatch(r"cases-([0-9]+)-([0-9]+)\.npz", path.name):
            yield int(match[1]), int(match[2]), path


class Store:
    """`tails` are those that the sweep chose itself, if it did. An `earlier` folder does not list them."""

    def __init__(self, folder: Any, results: Results, solver: Solver, tails: Sequence[float]) -> None:
        self.folder, self.results, plan = as_path(folder), results, results.suite.plan
        users = [laws for block, _, laws in plan.circuit.traced if not type(block).__module__.startswith("swaygraph.")]
        parts = {
            "model": [with_perceptrons(plan.lowered.model) if is_earlier(folder) else plan.lowered.model, users],
            _DRIVES: results.suite.drives,
            "scales or parameters": results.grid.axes,
            "ports or limits": results.wanted,
            "solver": solver,
        }
        self.study = {name: digest(part) for name, part in parts.items()}
        self.stamp, self.earlier = digest(self.study), False
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            present = [path.name for path in self.folder.iterdir() if not path.name.startswith(".")]
        except OSError as error:
            raise Error(f"Cannot keep a sweep in {folder}: {error.strerror}. Choose a writable folder.") from None
        if _MANIFEST in present:
            self._check(self.folder / _MANIFEST, tails)
        elif present:
            raise Error(f"{folder} holds {present[0]!r} and no {_MANIFEST}, so it is not a sweep's. {_ELSEWHERE}")
        else:
            manifest = {"format": FORMAT, "cases": results.grid.size, "study": self.study, "tails": tails}
            write_file(self.folder / _MANIFEST, json.dumps(manifest, indent=2) + "\n")

    def _check(self, path: Path, tails: Sequence[float]) -> None:
        try:
            manifest = _manifest(self.folder)
            if manifest["format"] != FORMAT:
                raise Error(
                    f"{path} has format {manifest['format']!r:.20}, and this swaygraph reads {FORMAT}. Upgrade it."
                )
            changed = [name for name, part in self.study.items() if manifest["study"][name] != part]
            self.earlier = "tails" not in manifest
            if not changed and not self.earlier and manifest["tails"] != tails:
                changed = [_DRIVES]
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            raise Error(f"{path} is damaged, or is not from a sweep. {_ELSEWHERE}") from None
        if changed:
            raise Error(f"{self.folder} belongs to another study: it differs in the {'; '.join(changed)}. {_ELSEWHERE}")

    def save(self, start: int, block: Block) -> None:
        with replacing(self.folder / f"cases-{start}-{start + len(block['status'])}.npz") as file:
            np.savez(file, allow_pickle=False, study=self.stamp, start=start, **block)

    def restore(self) -> list[tuple[int, int]]:
        """Put the stored cases into the results, and return the ranges that are still missing."""
        missing, reached = [], 0
        for start, stop, path in sorted(_files(self.folder)):
            if reached < stop <= self.results.grid.size and self._load(path, start, stop):
                missing.append((reached, start))
                reached = stop
        return [(start, stop) for start, stop in [*missing, (reached, self.results.grid.size)] if start < stop]

    def _load(self, path: Path, start: int, stop: int) -> bool:
        """Whether the file is whole and of this study. If not, its cases run again."""
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                if stored["study"] != self.stamp or stored["start"] != start:
                    return False
                block = {kind: stored[kind] for kind in self.results.arrays}
            if len(block["status"]) != stop - start or not np.isin(block["status"], range(len(STATUSES))).all():
                return False
            for kind in ("peaks", "rms"):  # version 0.1.0 stored NaN
                block[kind][block["status"] == DIVERGENT] = np.inf
            self.results.put(self.results.grid.cases(start, stop).places, block)
        except _DAMAGE:
            return False
        return True
