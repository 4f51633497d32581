"""`Block`: an immutable set of parameters, with ports and laws."""

import inspect
import re
import sys
import typing
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

import numpy as np

import swaygraph
from swaygraph.blocks.parameters import Check, check_for, frozen
from swaygraph.errors import Error, number, unknown
from swaygraph.laws.audit import audited
from swaygraph.laws.expression import Expr, parameter, variable
from swaygraph.laws.methods import definer, is_builtin, reached
from swaygraph.laws.tracing import trace

if TYPE_CHECKING:
    from swaygraph.blocks.circuit import Ports
    from swaygraph.blocks.group import Group

_REQUIRED = inspect.Parameter.empty
_traced: dict[Any, tuple[Expr, ...]] = {}

_CONTINUOUS = ("rates", "start", "settle", "events")
LAWS = {
    "Block": ("output", *_CONTINUOUS),
    "Element": ("force", "energy", *_CONTINUOUS),
    "TwoAxisElement": ("force", "energy", *_CONTINUOUS),
    "Coulomb": ("force", "energy", *_CONTINUOUS),
    "Sampled": ("output", "update", "start"),
}
"""The laws that each built-in class's `lower` reads. The rest are made of matrices, sources or parts, and read none."""
_LAW_NAMES = sorted({name for names in LAWS.values() for name in names})


class ImmutableError(Error, AttributeError):
    pass


@dataclass_transform(frozen_default=True)
class Block:
    """A block of a diagram. A subclass annotates its parameters, names its ports and states, and writes its laws.

    A law is a method whose arguments are any of the inputs and states, by name:

    - `output`: one value for each of `outputs`;
    - `rates`: the time derivative of each of `states`;
    - `start`: each state at t = 0, zero by default;
    - `settle`: each state after a step, for limits and switches;
    - `events`: values at whose changes of sign a step must end.
    """

    inputs: ClassVar[tuple[str, ...]] = ("u",)
    outputs: ClassVar[tuple[str, ...]] = ("y",)
    states: ClassVar[tuple[str, ...]] = ()
    hints: ClassVar[tuple[str, ...]] = ()
    """Settled states that only make long steps more accurate. The multistep methods leave them at zero."""
    summing: ClassVar[tuple[str, ...]] = ()
    """The inputs that add up any number of wires. The others need exactly one."""
    nodes: ClassVar[tuple[str, ...]] = ()
    """The prefixes of the ports `x`, `v`, `a` and `force` of each point that elements can attach to."""
    ends: ClassVar[int] = 0
    """How many names `between=` takes."""
    label: ClassVar[str] = "block"
    """The block's name as a part of a sum."""
    fields: ClassVar[dict[str, tuple[Check, Any]]] = {}

    def __init_subclass__(cls) -> None:
        hints = typing.get_type_hints(type("Own", (), dict(vars(cls), __slots__=())), include_extras=True)
        reserved = ("inputs", "outputs", "states", "hints", "summing", "nodes", "ends", "label")
        own = {name: hint for name, hint in hints.items() if typing.get_origin(hint) is not ClassVar}
        cls.fields = cls.fields | {
            name: (check_for(hint), vars(cls).get(name, _REQUIRED))
            for name, hint in own.items()
            if name not in reserved
        }
        cls.label = vars(cls).get("label", cls.__name__.lower())
        if isinstance(cls.states, str) or isinstance(cls.inputs, str) or isinstance(cls.outputs, str):
            raise Error(f'{cls.__name__}: inputs, outputs and states are tuples of names, such as ("z",).')
        if cls.__init__ is Block.__init__:
            named = inspect.Parameter.POSITIONAL_OR_KEYWORD
            listed = [inspect.Parameter(name, named, default=default) for name, (_, default) in cls.fields.items()]
            cls.__signature__ = inspect.Signature(listed, __validate_parameters__=False)  # type: ignore[attr-defined]

    def __init__(self, *args: Any, **keywords: Any) -> None:
        kind, given = type(self).__name__, dict(zip(self.fields, args))
        for name in keywords:
            if name not in self.fields:
                if isinstance(getattr(type(self), name, None), int | float) and name != "ends":
                    raise Error(
                        f"{kind}: {name} is not a parameter. Annotate it in the class, as `{name}: float`.",
                        block=kind,
                        parameter=name,
                    )
                raise unknown("parameter", name, self.fields, kind, block=kind)
        if len(given | keywords) != len(args) + len(keywords):
            raise Error(
                f"{kind} got too many values, or one twice. Its parameters are: {', '.join(self.fields)}.", block=kind
            )
        given |= keywords
        for name, (check, default) in self.fields.items():
            try:
                if (value := given.get(name, default)) is _REQUIRED:
                    raise Error(f"{kind} needs a value for {name}. Its parameters are: {', '.join(self.fields)}.")
                self.__dict__[name] = check(value, f"{kind}: {name}")
            except Error as error:
                error.block, error.parameter = kind, name
                raise
        try:
            self.check()
            if not is_builtin(type(self)):
                self._refuse_unused_laws()
        except Error as error:
            error.block = kind
            raise

    def _refuse_unused_laws(self) -> None:
        cls = type(self)
        if not is_builtin(base := definer(cls, "lower")):
            return
        used = LAWS.get(base.__name__, ())
        own = [name for name in _LAW_NAMES if callable(getattr(cls, name, None)) and not is_builtin(definer(cls, name))]
        if cls.law is not Block.law:  # such a block drops some laws, depending on its parameters
            base, used = definer(cls, "law"), tuple(name for name in used if name not in own or self.law(name))
        for name in own:
            if name not in used and name not in reached(cls, used):
                parent = next(each for each in cls.__mro__ if is_builtin(each) and issubclass(each, base)).__name__
                why = f"the laws of this {parent} are {', '.join(used)}" if used else f"{parent} is not built from laws"
                raise Error(
                    f"{cls.__name__}.{name} would never be used: {why}. Derive the class from sg.Element for a force, "
                    "sg.Block for a continuous signal or sg.Sampled for ticks, and write the laws of that class. If "
                    f"{name} is not meant as a law, rename it."
                )

    def check(self) -> None:
        """Raise an `Error` if the parameters do not fit together."""

    def __setattr__(self, name: str, value: Any) -> None:
        if sys._getframe(1).f_code.co_name == "__init__":
            raise ImmutableError(f"A block needs no __init__. Declare the parameter in the class, as `{name}: float`.")
        raise ImmutableError(f"A {type(self).__name__} cannot be changed; block.replace({name}=...) makes a new one.")

    def arguments(self) -> dict[str, Any]:
        """The keywords that build this block again."""
        return {name: self.__dict__[name] for name in self.fields}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Block) and type(other) is type(self) and self._value() == other._value()

    def __hash__(self) -> int:
        return hash(self._value())

    def _value(self) -> Any:
        return frozen(self.arguments())

    def __repr__(self) -> str:
        def brief(value: Any) -> str:
            if isinstance(value, np.ndarray) or hasattr(value, "tocoo"):
                return (
                    f"<{'x'.join(map(str, value.shape))} array>"
                    if value.size > 8 or hasattr(value, "tocoo")
                    else str(value.tolist())
                )
            return f"{value:g}" if isinstance(value, float) else repr(value)

        return f"{type(self).__name__}({', '.join(f'{k}={brief(v)}' for k, v in self.arguments().items())})"

    def parameters(self) -> dict[str, float]:
        """The numbers that can be swept or fitted, by name. An array's entries are named like `c[0]`."""
        found = {}
        for name, value in self.arguments().items():
            if isinstance(value, float):
                found[name] = value
            elif isinstance(value, np.ndarray):
                found |= dict(zip(_entries(name, value), value.ravel().tolist()))
        return found

    def replaceable(self) -> list[str]:
        """The names that `Model.with_parameters` takes: the `parameters`, and the `module` of a learned block."""
        return list(self.parameters())

    def resolve(self, name: str, known: Iterable[str], what: str, owner: str = "") -> str:
        """The one of the `known` names that `name` means: itself, or the only part's that ends with it."""
        known, owner = list(known), owner or type(self).__name__
        matches = [name] if name in known else [full for full in known if self.parts and full.endswith(f".{name}")]
        if len(matches) > 1:
            raise Error(
                f"{owner}: {what} {name!r} could be any of {', '.join(matches)}.",
                block=owner,
                parameter=name if what == "parameter" else None,
            )
        if not matches:
            raise unknown(what, name, known, owner, block=owner)
        return matches[0]

    @property
    def parts(self) -> Mapping[str, "Block"]:
        """The blocks that this one is made of, by name."""
        return {}

    def replace(self, changes: Mapping[str, Any] | None = None, /, **keywords: Any) -> Self:
        """A copy with some parameters changed."""
        kind, arguments = type(self).__name__, self.arguments()
        for name, value in {**(changes or {}), **keywords}.items():
            if name not in arguments:
                name, *index = re.findall(r"[^\[\], ]+", self.resolve(name, self.parameters() | arguments, "parameter"))
                edited = np.array(arguments[name])
                try:
                    edited[tuple(map(int, index))] = number(value, f"{kind}: {name}{list(map(int, index))}")
                except Error as error:
                    raise Error(error, block=kind, parameter=name) from None
                value = edited
            arguments[name] = value
        return type(self)(**arguments)

    def save(self, path: Any) -> None:
        """Write the block to a TOML file, which `load` reads."""
        swaygraph.save(self, path)

    @property
    def kind(self) -> Any:
        """Equal for blocks that differ only in `parameters`, which are lowered together."""
        values = map(self.__dict__.__getitem__, self.fields)
        return type(self), *(
            float if isinstance(v, float) else v.shape if isinstance(v, np.ndarray) else frozen(v) for v in values
        )

    @property
    def variables(self) -> tuple[str, ...]:
        """The names that a law may take as arguments."""
        return (*self.inputs, *self.states)

    @property
    def ports(self) -> tuple[str, ...]:
        """All that can be read from a run or wired onward."""
        return (*self.outputs, *self.states)

    @property
    def locates_jumps(self) -> bool:
        """Whether its laws are known to jump only at its own events."""
        return hasattr(self, "events") and is_builtin(type(self))

    def law(self, method: str) -> tuple[Expr, ...]:
        """What a method computes, as expressions of `variables` and `parameters`; nothing if it does not exist."""
        if not hasattr(self, method):
            return ()
        if not is_builtin(type(self)):  # a user may edit a helper between two runs
            return self._trace(method, audit=True)
        if (key := (self.kind, method)) not in _traced:
            _traced[key] = self._trace(method)
        return _traced[key]

    def _trace(self, method: str, audit: bool = False) -> tuple[Expr, ...]:
        title, settings = f"{type(self).__name__}.{method}", self.arguments()
        numbers: dict[str, Any] = {}
        for name, value in settings.items():
            if isinstance(value, np.ndarray):
                numbers[name] = np.fromiter(map(parameter, _entries(name, value)), dtype=object).reshape(value.shape)
            elif isinstance(value, float):
                numbers[name] = parameter(name)
        arguments: dict[str, Any] = {}
        for name in inspect.signature(getattr(self, method)).parameters:
            if name in self.variables:
                arguments[name] = variable(name)
            elif vector := [variable(entry) for entry in self.variables if entry.startswith(f"{name}[")]:
                arguments[name] = np.fromiter(vector, dtype=object)
            else:
                raise unknown("argument", name, self.variables, title)

        def call(convert: Any) -> Any:
            """Each call gets its own block and arrays, so that what one path changes cannot reach the next."""
            twin = object.__new__(type(self))
            twin.__dict__.update(settings, **{name: convert(value) for name, value in numbers.items()})
            return getattr(twin, method)(**{name: convert(value) for name, value in arguments.items()})

        if audit:
            return audited(call, lambda: Block.parameters(self), title, (type(self), getattr(type(self), method, None)))
        return trace(lambda: call(lambda value: value.copy() if isinstance(value, np.ndarray) else value), title)

    def carried(self, coordinate: str) -> dict[str, float]:
        """How far a coordinate moves when the whole structure moves by 1 along "x", "y" or "z", or by a "twist"."""
        return {}

    def shaken(self) -> set[str]:
        """The directions of ground motion that it feels."""
        return {motion for node in self.nodes for motion in self.carried(node)} - {"twist"}

    def lower(self, group: "Group", ports: "Ports") -> "Ports":
        """Write a group of blocks of this kind into a circuit: given the signals at the inputs, return all ports.

        The default uses the laws. Blocks made of matrices override it.
        """
        ports = ports | group.add_states(ports)
        return ports | group.apply("output", self.outputs, ports, jumps=True)


def _entries(name: str, value: np.ndarray) -> list[str]:
    return [f"{name}{list(index)}" for index in np.ndindex(value.shape)]


def vector(name: str, width: int) -> tuple[str, ...]:
    """The names of a vector port's entries. The bare name stands for all of them in wires, laws and runs."""
    return tuple(f"{name}[{i}]" for i in range(width))
