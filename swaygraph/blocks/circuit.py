"""The circuit that blocks are lowered into: numbered signals, linear relations between them, and kernels.

A signal is a sum of others, unless it is a state, a source, a setting, a delayed value, an unknown or a kernel's
result. Everything is given for many signals at once. Values have a last axis of length 1, or one entry for each
swept case.
"""

import bisect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.laws.calculus import terms
from swaygraph.laws.dense import DenseProduct
from swaygraph.laws.expression import ONE, Expr, evaluate, variable
from swaygraph.laws.kernel import Kernel, kernel, shared
from swaygraph.signals.waveform import Waveform

Ids = np.ndarray
Ports = dict[str, Ids]
THRESHOLD, DISSIPATED, SWITCH = "threshold", "dissipated", "switch"
"""The kinds of state that belong to the solver."""
AGES, MONTHS = 1e20, 1e7
"""How long a static step lasts, in s; and how long for an element in which the rate of one state may drive another,
since the step multiplies the rounding of that rate."""


class States(NamedTuple):
    ids: Ids
    rates: Ids
    start: np.ndarray
    kind: Any
    """States of one kind share their units: "x", "v", or any other key."""


class Application(NamedTuple):
    kernel: Kernel
    results: Ids
    variables: list[Ids]
    constants: list[np.ndarray]

    @property
    def dense(self) -> bool:
        """Whether it is a matrix product, in which every result reads all of the first variable."""
        return isinstance(self.kernel, DenseProduct)

    @property
    def reads(self) -> list[tuple[Ids, Ids]]:
        """Results, and the signals that they read."""
        if self.dense:
            return [(self.results.repeat(len(self.variables[0])), np.tile(self.variables[0], len(self.results)))]
        return [(self.results, ids) for ids in self.variables]


class Argument(NamedTuple):
    """A parameter's value in each instance, and its position among the chosen parameters, or -1."""

    values: np.ndarray
    positions: np.ndarray


class Setting(NamedTuple):
    """Signals that start at a `law` of the parameters c0, c1, ...; see `settings.py`."""

    ids: Ids
    law: Expr
    arguments: list[Argument]


class Unknowns(NamedTuple):
    ids: Ids
    residuals: Ids
    redundant: bool
    """Whether one that its residual does not determine may keep its value, as with two stuck sliders side by side."""


class Latch(NamedTuple):
    """States that take new values after each step or, given `period`, at each multiple of it."""

    states: Ids
    values: Ids
    period: Any = None
    visible: bool = True
    """Whether other blocks read these states; the rest are latched last."""
    hint: bool = False


class DelayLine(NamedTuple):
    ids: Ids
    inputs: Ids
    seconds: np.ndarray


class Account(NamedTuple):
    """Products of two signals in the energy balance. "input" and "work" are powers; "kinetic" and "stored" energies."""

    kind: str
    names: Sequence[str]
    first: Ids
    second: Ids


class ModalExpansion(NamedTuple):
    """Signals that are a dense matrix times `sources`. Only the rows that are read are ever formed."""

    ids: Ids
    sources: Ids
    rows: Callable[[Any], np.ndarray]
    """Gives `weights @ matrix`, for sparse weights on the `ids`."""


class Reduction(NamedTuple):
    """Asks large structures for their equations in a basis; see `structure/reduced.py`."""

    level: int
    starts: tuple[tuple[str, bytes], ...] = ()
    """For a structure by its name, the positions and velocities of a start that the basis must hold."""
    impulsive: bool = False


class Circuit:
    def __init__(
        self,
        overrides: Mapping[tuple[str, str], np.ndarray] | None = None,
        impulsive: bool = False,
        chosen: Mapping[tuple[str, str], Any] | None = None,
        reduction: Reduction | None = None,
    ) -> None:
        self.reduction = reduction
        self.reduced: list[Any] = []
        """The structures that have taken up the `reduction`. Their states come before all others."""
        self.expansions: list[ModalExpansion] = []
        self.holds: list[Application] = []
        """The applications that `held` has made."""
        self.chosen = chosen
        """For derivatives: by block and name, the position of each parameter that they are taken by."""
        self.settings: list[Setting] = []
        self.starts: list[Setting] = []
        """The states whose start depends on those parameters."""
        self.hidden_jumps: list[str] = []
        """Blocks whose laws may jump in a way that cannot be made an event."""
        self.impulsive = impulsive
        """Whether the forces of sliders and power-law dashpots are left to the solver, as `dissipators`."""
        self.overrides = dict(overrides or {})
        self.overridden: set[tuple[str, str]] = set()
        self.cases = max(map(len, self.overrides.values()), default=1)
        self.size = 0
        self.terms: list[tuple[Ids, Ids, np.ndarray]] = []
        self.states: list[States] = []
        self.applications: list[Application] = []
        self.unknowns: list[Unknowns] = []
        self.latches: list[Latch] = []
        self.delays: list[DelayLine] = []
        self.accounts: list[Account] = []
        self.elements: list[Any] = []
        """Every group of elements, the parts of sums included."""
        self.guards: list[Ids] = []
        self.kinks: list[Ids] = []
        """Guards that only keep a step from passing over a narrow feature. A solver without events may ignore them."""
        self.continuous: list[Ids] = []
        """The results of kernels whose jumps, if they have any, are known to cancel in the rates."""
        self.gentle: set[str] = set()
        """The blocks whose laws are known to have no narrow ramp or bump, so that none is searched for."""
        self.sources: dict[int, Waveform | tuple[str, str]] = {}
        self.joints: list[tuple[Ids, Ids]] = []
        """Pairs of forces that meet at a massless joint."""
        self.sliders: list[tuple[Ids, Ids, Ids]] = []
        """The speed and the acceleration below which a slider counts as at rest, and its force."""
        self.dashpots: list[tuple[Ids, Ids, Ids]] = []
        """The speed below which a power law is linear, and the dashpot's d and v."""
        self.dissipators: list[tuple[Ids, Ids, np.ndarray, np.ndarray]] = []
        """Forces c sgn(v) |v|^exponent, with their v, c and exponent. A slider's exponent is 0."""
        self.traced: list[tuple[Any, str, tuple[Expr, ...]]] = []
        """(block, method, expressions) for every law that was used."""
        self.slow = False
        """Whether it is for statics, where nothing has a speed but what `change` gives it."""
        self.changes: list[tuple[Ids, Ids]] = []
        """In statics: signals as they were before the step, and the signals themselves."""
        self.balances: list[tuple[Ids, Ids, bool]] = []
        """In statics: the unknowns of joints and sliders, their residuals, and whether they are lengths."""
        self.differentiated: dict[int, str] = {}
        """The signals whose rates are worked out from the circuit, with the support that needs them."""
        self.jumps: list[tuple[float, str]] = []
        """Times that no run may pass, since an input jumps then, and why it may not. -inf stands for a first run."""
        self.hurried: list[Ids] = []
        """In statics: the states whose step lasts `MONTHS`."""
        self.tilts: dict[str, Ids] = {}
        """A steady part of the ground's acceleration, by direction."""
        self._labels: list[tuple[int, Sequence[str], str]] = []
        self._grounds: Ports = {}
        self.one = self.signals(["1"], "")

    def signals(self, names: Sequence[str], port: str) -> Ids:
        """A new signal for each of the named blocks; zero until something is added to it."""
        self._labels.append((self.size, names, port))
        self.size += len(names)
        return np.arange(self.size - len(names), self.size)

    def owner(self, signal: int) -> tuple[str, str]:
        """The block and port that a signal belongs to."""
        start, names, port = self._labels[bisect.bisect_right(self._labels, signal, key=lambda entry: entry[0]) - 1]
        return names[signal - start], port

    def label(self, signal: int) -> str:
        return ".".join(filter(None, self.owner(signal)))

    def add(self, targets: Ids, sources: Ids, factors: Any = 1.0) -> None:
        """targets += factors sources. `factors` is a number, one for each target, or an array (targets, cases)."""
        factors = np.asarray(factors, dtype=float)
        if factors.ndim < 2 or len(factors) != len(targets):
            factors = np.zeros((len(targets), 1)) + (factors.reshape(-1, 1) if factors.ndim < 2 else factors)
        self.terms.append((targets, sources if len(sources) == len(targets) else sources.repeat(len(targets)), factors))

    def add_matrix(self, targets: Ids, sources: Ids, matrix: Any) -> None:
        """targets += matrix @ sources, for a dense or a sparse matrix."""
        if hasattr(matrix, "tocoo"):
            entries = matrix.tocoo()
            self.add(targets[entries.row], sources[entries.col], entries.data)
        else:
            rows, columns = np.nonzero(matrix)
            self.add(targets[rows], sources[columns], matrix[rows, columns])

    def combine(self, names: Sequence[str], port: str, *parts: tuple[Ids, Any]) -> Ids:
        """New signals: the sum of (signals, factors)."""
        result = self.signals(names, port)
        for sources, factors in parts:
            self.add(result, sources, factors)
        return result

    def held(self, signals: Ids) -> Ids:
        """The same values as a kernel's results, so that they are computed once and not multiplied out."""
        held = self.signals([self.owner(each)[0] for each in signals], "force")
        if len(held):
            self.holds.append(Application(shared(variable("0")), held, [signals], []))
            self.applications.append(self.holds[-1])
        return held

    def state(self, names: Sequence[str], port: str, kind: Any, start: Any = 0.0) -> tuple[Ids, Ids]:
        """New states, and the signals that are their rates. `start` is shaped like the factors of `add`."""
        ids, rates, start = (
            self.signals(names, port),
            self.signals(names, "a" if kind == "v" else port),
            np.asarray(start, dtype=float),
        )
        start = np.zeros((len(ids), self.cases)) + (start if start.ndim == 2 else start.reshape(-1, 1))
        self.states.append(States(ids, rates, start, kind))
        return ids, rates

    def threshold(self, names: Sequence[str], port: str, guess: float) -> Ids:
        """Values that stay constant through a run, and that the solver fits to its motion beforehand."""
        return self.state(names, port, THRESHOLD, guess)[0]

    def dissipator(self, names: Sequence[str], speeds: Ids, strengths: np.ndarray, exponents: np.ndarray) -> Ids:
        """New forces, which the solver finds together with each step."""
        self.dissipators.append((self.state(names, "force", DISSIPATED)[0], speeds, strengths, exponents))
        return self.dissipators[-1][0]

    def unknown(self, names: Sequence[str], port: str, redundant: bool = False) -> tuple[Ids, Ids]:
        """New signals, and their residuals: the solver finds the values that make the residuals zero."""
        self.unknowns.append(Unknowns(self.signals(names, port), self.signals(names, port), redundant))
        return self.unknowns[-1][:2]

    def source(self, name: str, port: str, waveform: Waveform | tuple[str, str]) -> Ids:
        """A signal that follows a waveform, or what `simulate` gets for ("ground", direction) or ("force", name)."""
        ids = self.signals([name], port)
        self.sources[int(ids[0])] = waveform
        return ids

    def ground(self, direction: str = "x") -> Ids:
        """The ground's acceleration."""
        if direction not in self._grounds:
            ids = self.source("ground", f"a_{direction}", ("ground", direction))
            if direction in self.tilts:
                ids = self.combine(["ground"], f"a_{direction}", (ids, 1), (self.tilts[direction], 1))
            self._grounds[direction] = ids
        return self._grounds[direction]

    def free(self, names: Sequence[str], port: str) -> Ids:
        """New signals whose values a static analysis chooses."""
        ids = self.signals(names, port)
        self.sources.update(dict.fromkeys(ids.tolist(), ("static", port)))
        return ids

    def change(self, names: Sequence[str], port: str, signals: Ids) -> Ids:
        """The rates of `signals` over a static step. `port` is theirs."""
        self.changes.append((before := self.free(names, port), signals))
        return self.combine(names, "v", (signals, 1 / AGES), (before, -1 / AGES))

    def delay(self, names: Sequence[str], port: str, inputs: Ids, seconds: np.ndarray) -> Ids:
        """`inputs` as they were some positive `seconds` ago, and zero before the start."""
        self.delays.append(DelayLine(self.signals(names, port), inputs, seconds))
        return self.delays[-1].ids

    def apply(
        self, names: Sequence[str], port: str, law: Expr, variables: Ports, parameters: Any = None, split: bool = True
    ) -> Ids:
        """New signals that follow `law`. Its linear terms become relations, unless it is nonlinear and not `split`."""
        parts = terms(law)
        if not split and any(term.args for _, term in parts):
            parts = ((ONE, law),)
        result = self.signals(names, port)
        for factor, term in parts:
            if term.args:
                code, reads, constants = kernel(term)
                sources = self.signals(names, port)
                values = [np.zeros((len(names), self.cases)) + evaluate(c, parameters) for c in constants]
                self.applications.append(Application(code, sources, [variables[name] for name in reads], values))
            else:
                sources = self.one if term is ONE else variables[term.value]
            self.add(result, sources, evaluate(factor, parameters))
        return result
