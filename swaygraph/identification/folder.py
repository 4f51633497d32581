"""A campaign on disk. Every file is written whole or not at all, and a measurement is never written twice."""

import contextlib
import dataclasses
import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.signal.timing import Source
from swaygraph.errors import Code, Error
from swaygraph.files import as_path, replacing, write_file
from swaygraph.graphs.file import kinds
from swaygraph.graphs.file.reading import decode, load
from swaygraph.graphs.file.writing import encode
from swaygraph.graphs.model import Model
from swaygraph.identification import choices
from swaygraph.identification.duty import Duty
from swaygraph.identification.experiment import STATUSES, Experiment
from swaygraph.identification.learners.base import Learner
from swaygraph.identification.noise import Score
from swaygraph.identification.space import Space
from swaygraph.identification.strategies.base import Strategy
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.waveform import Waveform

VERSION = 2
MAX_BYTES = 2 << 30
"""Of one measurement, unpacked."""
_INDEX = "campaign.json"
_BUDGET = ("max_experiments", "patience")  # may change when a campaign is resumed


class Folder:
    def __init__(self, path: Any) -> None:
        self.path = as_path(path).absolute()

    @property
    def exists(self) -> bool:
        return (self.path / _INDEX).exists()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes from writing. The lock ends with the process that holds it."""
        lock = filelock.FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except OSError as error:
            raise Error(f"Cannot write in {self.path}: {error.strerror}. Choose a folder that is writable.") from None
        try:
            yield
        finally:
            lock.release()

    def create(self, settings: Mapping[str, Any], tests: Sequence[Measurement]) -> None:
        """Start a campaign here, or check that the one here is the same."""
        stored = {name: _stored(value) for name, value in settings.items()}
        with self.locked():
            if self.exists:
                index = self._index()
                changed = self._differing({name: settings[name] for name in settings if name not in _BUDGET})
                changed += ["test"] * (len(tests) != index["tests"] or not all(map(same, tests, self.tests())))
                self._refuse(list(dict.fromkeys(changed)))
                if index["settings"] != stored:
                    _put_json(self.path / _INDEX, {"format_version": VERSION, **index, "settings": stored})
                return
            if any(self.path.glob("[0-9][0-9][0-9]-*")):
                raise Error(
                    f"{self.path} holds experiments but no {_INDEX}. Restore that file, or choose a new folder."
                )
            for number, test in enumerate(tests, start=1):
                self._put_arrays(self.path / f"campaign-test-{number}.npz", test)
            _put_json(self.path / _INDEX, {"format_version": VERSION, "tests": len(tests), "settings": stored})

    def _differing(self, settings: Mapping[str, Any]) -> list[str]:
        stored = self._index()["settings"]
        return [name for name, value in settings.items() if stored.get(name) != _stored(value)]

    def _refuse(self, changed: Sequence[str]) -> None:
        if changed:
            raise Error(
                f"{self.path} holds a campaign with another {' and '.join(changed)}. Go on with it as it is by ",
                Code("Campaign.open(folder)"),
                ", or choose a new folder.",
            )

    def check(self, settings: Mapping[str, Any]) -> None:
        """Refuse settings that differ from the stored ones."""
        self._refuse(self._differing(settings))

    def _index(self) -> dict[str, Any]:
        if not self.exists:
            raise Error(
                f"{self.path} holds no campaign: it has no {_INDEX}. Start one with ",
                Code("Campaign(..., folder=)"),
                ".",
            )
        with _reading(self.path / _INDEX) as content:
            index = json.loads(content)
            if index["format_version"] not in range(1, VERSION + 1):
                raise Error(
                    f"its format version is {index['format_version']}, and this swaygraph reads up to {VERSION}. "
                    "Install a newer swaygraph."
                )
            return {"tests": int(index["tests"]), "settings": dict(index["settings"])}

    def settings(self, own: Mapping[str, Any]) -> dict[str, Any]:
        """`own` supplies those that are a user's code, which no file holds."""
        stored = self._index()["settings"]
        with _reading(self.path / _INDEX):
            return {name: _restored(value, name) for name, value in stored.items() if name not in own} | dict(own)

    def tests(self) -> list[Measurement]:
        return [_measurement(self.path / f"campaign-test-{i + 1}.npz") for i in range(self._index()["tests"])]

    def _file(self, number: int, name: str) -> Path:
        return self.path / f"{number:03}-{name}"

    def put_plan(self, experiment: Experiment) -> None:
        _put_json(
            self._file(experiment.number, "plan.json"), {"point": experiment.point, "parameters": experiment.parameters}
        )

    def put_measurement(self, number: int, measurement: Measurement) -> None:
        self._put_arrays(self._file(number, "measurement.npz"), measurement)

    def put_result(self, experiment: Experiment) -> None:
        if experiment.block is not None:
            write_file(self._file(experiment.number, "block.toml"), encode(experiment.block))
        scores = [score._asdict() for score in experiment.scores]
        result = {
            "status": experiment.status,
            "message": experiment.message,
            "scores": scores,
            "doubts": experiment.doubts,
        }
        _put_json(self._file(experiment.number, "result.json"), result)

    @staticmethod
    def _put_arrays(path: Path, test: Measurement) -> None:
        with replacing(path) as file:
            np.savez(file, **_arrays(test))

    def experiment(self, number: int, space: Space) -> Experiment | None:
        """As far as it got: planned, measured, or done."""
        plan, measured, result = (self._file(number, name) for name in ("plan.json", "measurement.npz", "result.json"))
        if not plan.exists():
            if (measured.exists() or self._file(number + 1, "plan.json").exists()) and not plan.exists():
                raise Error(f"{plan} is missing. Restore it from a copy; the other files are untouched.")
            return None
        with _reading(plan) as content:
            point, parameters = map(json.loads(content).__getitem__, ("point", "parameters"))
            found = Experiment(number, tuple(map(float, point)), parameters, space.excitation(parameters))
            found = dataclasses.replace(found, inputs=space.inputs(parameters))
        done = result.exists()  # looked at first, since another process may be writing
        if measured.exists():
            found = dataclasses.replace(found, measurement=_measurement(measured))
        if not done:
            return found
        with _reading(result) as content:
            stored = json.loads(content)
            scores = tuple(Score(*(float(score[name]) for name in Score._fields)) for score in stored["scores"])
            status, message = STATUSES[STATUSES.index(stored["status"])], str(stored["message"])
            doubts = tuple(map(float, stored.get("doubts", ())))
        if (scores or doubts) and found.measurement is None:
            raise Error(f"{measured} is missing. Restore it from a copy; the other files are untouched.")
        block = load(self._file(number, "block.toml")) if scores or doubts else None
        return dataclasses.replace(found, status=status, message=message, scores=scores, doubts=doubts, block=block)


def _arrays(test: Measurement) -> dict[str, Any]:
    arrays = {"dt": test.dt, "d": test.d, "force": test.force} | ({"v": test.v} if test.v_measured else {})
    return arrays | {f"input.{name}": values for name, values in test.inputs.items()}


def same(first: Measurement, second: Measurement) -> bool:
    one, other = _arrays(first), _arrays(second)
    return one.keys() == other.keys() and all(np.array_equal(one[name], other[name]) for name in one)


def _measurement(path: Path) -> Measurement:
    with _reading(path) as content:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise Error(f"a measurement holds {MAX_BYTES >> 30} GB at most.")
        arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
        inputs = {name.removeprefix("input."): values for name, values in arrays.items() if name.startswith("input.")}
        return Measurement(arrays["dt"], arrays["d"], arrays["force"], arrays.get("v"), inputs)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[bytes]:
    try:
        yield path.read_bytes()
    except Error as error:
        raise Error(f"Cannot read {path}: ", error) from None
    except Exception as error:  # a damaged file can upset its parser in any way
        problem = f"{type(error).__name__}: {error}"
        raise Error(f"Cannot read {path}: it is missing or damaged ({problem:.120}). Restore it from a copy.") from None


def _put_json(path: Path, content: Any) -> None:
    write_file(path, json.dumps(content, indent=2) + "\n")


def _stored(value: Any) -> Any:
    """A setting as JSON. Whatever is no number, text or list becomes a table with a `type`."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return list(map(_stored, value))
    if isinstance(value, Mapping):
        return {"type": "table", "items": [[_stored(key), _stored(item)] for key, item in value.items()]}
    if isinstance(value, Space):
        return {"type": "space", "kind": _stored(value.kind), "parameters": _stored(value.ranges | value.fixed)}
    if isinstance(value, Duty):
        return {"type": "duty", "arguments": _stored(value.arguments())}
    if isinstance(value, Learner | Strategy) and (name := choices.name_of(value)):
        return {"type": "plugin", "name": name, "settings": _stored(value.settings())}
    if isinstance(value, type) and issubclass(value, Block | Waveform):
        return {"type": "class", "name": kinds.name_of(value)}
    if isinstance(value, Waveform | Block | Model):
        kind, block = ("signal", Source(value)) if isinstance(value, Waveform) else ("block", value)
        return {"type": kind, "file": encode(block).decode("utf-8")}
    return {"type": "code", "name": getattr(value, "__qualname__", type(value).__qualname__)}


def _restored(value: Any, setting: str) -> Any:
    if isinstance(value, list):
        return tuple(_restored(item, setting) for item in value)
    if not isinstance(value, dict):
        return value
    match value["type"]:
        case "table":
            return dict(_restored(value["items"], setting))
        case "space":
            return Space(_restored(value["kind"], setting), **_restored(value["parameters"], setting))
        case "duty":
            return Duty(**_restored(value["arguments"], setting))
        case "plugin":
            return choices.plugin(value["name"])(**_restored(value["settings"], setting))
        case "class":
            return kinds.find(value["name"])
        case "block" | "signal":
            block = decode(value["file"].encode("utf-8"), setting)
            return block if value["type"] == "block" else next(iter(block.arguments().values()))
    raise Error(
        f"its {setting} uses {value['name']}, which is code of your own. Pass it again, as open(folder, {setting}=)."
    )
