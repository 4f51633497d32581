"""Reading what a user asks `fit` for: the measurements, the element, and the names of parameters."""

import inspect
import itertools
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Assembly, Element, Parallel
from swaygraph.blocks.elements.boucwen import BoucWen, YieldingBoucWen
from swaygraph.blocks.learned.network import Network
from swaygraph.errors import Code, Error, Message, caution
from swaygraph.identification import samples
from swaygraph.identification.fitting.recipes import RECIPES
from swaygraph.identification.fitting.sizes import Scale
from swaygraph.identification.freerun.motion import Motion
from swaygraph.signals.measurement import Measurement

_FEWEST = 5


def measurements(data: Any, caller: str) -> tuple[Measurement, ...]:
    return tuple(samples.measurements(data, f"{caller}: data", _FEWEST))


def require_passive(motions: Sequence[Motion], forces: Sequence[np.ndarray], inertial: bool, caller: str) -> None:
    """Report a force that opposes the usual sign: a device that gives out energy, or pushes the way it is moved."""
    for i, (motion, force) in enumerate(zip(motions, forces)):
        columns = np.array([motion.d, motion.d, force])
        changes = motion.d[1:] - motion.d[:-1]
        columns[1, 0], columns[1, 1:-1], columns[1, -1] = changes[0], (changes[1:] + changes[:-1]) / 2, changes[-1]
        columns -= columns.sum(axis=1, keepdims=True) / len(force)
        (dd, dv, df), (_, vv, vf), (_, _, ff) = (columns @ columns.T).tolist()
        dv, df, vf = dv / math.sqrt(dd * vv + 1e-300), df / math.sqrt(dd * ff), vf / math.sqrt(vv * ff + 1e-300)
        if abs(dv) > 0.9 or vv < 1e-12 * dd / len(force) ** 2:  # a one-way push shows no damping apart from stiffness
            dv = vf = 0
        stiffness, damping = (df - dv * vf) / (1 - dv**2), (vf - dv * df) / (1 - dv**2)
        explained = stiffness * df + damping * vf
        doubt = 1e-3 + 4 * math.sqrt(max(0, 1 - explained) / len(force))
        name = f"{caller}: the force{f' of data[{i}]' * (len(forces) > 1)}"
        remedy = Message("Force is positive in tension: give ", Code("Measurement(dt, d, -force)"))
        if explained > 0.3 and damping < -doubt and (stiffness < 0 or damping < -0.5):
            raise Error(
                f"{name} seems to have its sign flipped, since the loops run backward and give out energy. ",
                remedy,
                ". For a device that does give out energy, use ",
                Code("check_sign=False"),
                ".",
            )
        if stiffness < -0.5 and damping < doubt and not inertial:
            caution(
                f"{name} falls as d rises, so its sign may be flipped. ",
                remedy,
                ", or use ",
                Code("check_sign=False"),
                ".",
            )
            return


def is_module(value: Any) -> bool:
    """Whoever has an Equinox module has imported Equinox, so this need not."""
    return "equinox" in sys.modules and isinstance(value, sys.modules["equinox"].Module)


def requested(what: Any) -> list[Any]:
    """The elements and classes of elements whose sum is to be fitted."""
    parts = list(what) if isinstance(what, list | tuple) else [what]
    parts = [YieldingBoucWen if part is BoucWen.from_yield else part for part in parts]
    parts = [Network(part) if is_module(part) else part for part in parts]
    for part in parts or [what]:
        if not (isinstance(part, Element) or (isinstance(part, type) and issubclass(part, Element))):
            raise Error(
                f"fit takes an element, its class, or a list of them to add up, and then data; not {part!r:.60}."
            )
        if part is Network:
            raise Error("fit cannot choose a Network's form. Give Network(module), or use train(data).")
        if isinstance(part, type) and issubclass(part, Assembly):
            raise Error(
                "fit needs the parts: [BoucWen, Damper] for a sum, or Series(Spring(1), Damper(1)) with any values."
            )
    return parts


def leaves(path: str, block: Any) -> Iterator[tuple[str, Any]]:
    """The blocks without parts in the one at this path, which may be empty, with their paths."""
    if not block.parts:
        yield path, block
    for label, part in block.parts.items():
        yield from leaves(f"{path}.{label}".lstrip("."), part)


def networks(parts: Sequence[Any]) -> dict[str, Network]:
    """By their paths in the sum. A network that stands alone has the empty path."""
    given = [part for part in parts if isinstance(part, Element)]
    if not any(isinstance(leaf, Network) for part in given for _, leaf in leaves("", part)):
        return {}
    whole = blanks(parts, Scale(1, 1, 1, {}))[-1]
    return {path: leaf for path, leaf in leaves("", whole) if isinstance(leaf, Network)}


def stand_in(k: float = 0.0, c: float = 0.0) -> Network:
    """A spring and a dashpot that take a network's place and keep its label, so that no other name changes."""
    return Network(weights=[[[k, c]]], biases=[[0.0]])


def to_train(parts: Sequence[Any], fixed: Any) -> tuple[list[str], Any]:
    """The paths of the networks that `fixed` does not name, and `fixed` without those that it does."""
    found, fixed = networks(parts), [fixed] if isinstance(fixed, str) else fixed or ()
    if not found or not isinstance(fixed, Mapping | list | tuple | set):
        return [], fixed
    names = {path: {"module", path, f"{path}.module"} for path in found}
    held = set(fixed) & set().union(*names.values())
    if isinstance(fixed, Mapping) and any(fixed[name] is not None for name in held):
        raise Error(f"fit: a network is held as it is given. Write fixed={{{min(held)!r}: None}}.")
    rest = [name for name in fixed if name not in held]
    paths = [path for path in found if not names[path] & held]
    return paths, {name: fixed[name] for name in rest} if isinstance(fixed, Mapping) else rest


def blanks(parts: Sequence[Any], scale: Scale) -> list[Element]:
    """The sum, with placeholders for what was not given; several where a class has settings to choose from."""
    choices = [[part] if isinstance(part, Element) else _placeholders(part, scale) for part in parts]
    return [Parallel(*each) if len(each) > 1 else each[0] for each in itertools.product(*choices)]


def _placeholders(kind: type[Element], scale: Scale) -> list[Element]:
    recipe = RECIPES.get(kind)
    return [_placeholder(kind, settings) for settings in (recipe.settings(scale) if recipe else [{}])]


def _placeholder(kind: type[Element], settings: Mapping[str, Any]) -> Element:
    block = object.__new__(kind)  # its `check` may refuse placeholders
    for name, (check, default) in kind.fields.items():
        options = (
            [settings[name]] if name in settings else [1.0, 0.5] if default is inspect.Parameter.empty else [default]
        )
        for value in options:
            try:
                vars(block)[name] = check(value, name)
                break
            except (Error, TypeError):
                continue
        if name not in vars(block) or (len(options) > 1 and not isinstance(vars(block)[name], float)):
            raise Error(f"fit cannot choose {kind.__name__}'s {name}. Give a {kind.__name__}(...) with any values.")
    return block.replace() if settings else block


def holding(block: Any, values: Mapping[str, Any]) -> Element:
    """As `replace`, but a user's `check` does not get to compare the values with placeholders."""
    if isinstance(block, Parallel):
        own: dict[str, dict[str, Any]] = {}
        for name, value in values.items():
            label, _, rest = block.resolve(name, block.parameters(), "parameter", "fit: fixed").partition(".")
            own.setdefault(label, {})[rest] = value
        return block.replace({label: holding(block.parts[label], each) for label, each in own.items()})
    if type(block) in RECIPES or not values or not all(isinstance(vars(block).get(name), float) for name in values):
        return block.replace(values)
    other, kind = object.__new__(type(block)), type(block).__name__
    vars(other).update(block.arguments() | {k: block.fields[k][0](v, f"{kind}: {k}") for k, v in values.items()})
    return other


def expanded(block: Element, names: Iterable[str], caller: str) -> dict[str, str]:
    """The full name of each parameter that is meant, with the name it was given by. An array means its entries."""
    if not names:
        return {}
    known, found = block.parameters(), dict[str, str]()
    stems = dict.fromkeys([*known, *(name.partition("[")[0] for name in known)])
    for name in names:
        full = block.resolve(name, stems, "parameter", caller)
        found |= {key: name for key in known if full in (key, key.partition("[")[0])}
    return found


def storable(parts: Sequence[Any]) -> tuple[Element, ...]:
    """Elements in place of classes, as a campaign's folder can hold them."""
    return tuple(part if isinstance(part, Element) else _placeholders(part, Scale(1, 1, 1, {}))[-1] for part in parts)
