"""One term of the sum that is being fitted: which of its parameters move, on what scale, and shapes to start from."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.identification.fitting.coordinates import Axis, Coordinates, axis
from swaygraph.identification.fitting.recipes import RECIPES
from swaygraph.identification.fitting.sizes import Scale, Sizes, exponents, sizes
from swaygraph.identification.freerun.force import Specimen
from swaygraph.identification.freerun.laws import Laws, laws_of, leaves
from swaygraph.laws.expression import ZERO

_OPEN = (-math.inf, math.inf)
_TRIALS = 192  # shapes to try for a law without a recipe
_SOLVED_TRIALS = 24  # and for one that needs the general solver


class Leaf:
    """An element that has no parts, with the size of each parameter."""

    def __init__(self, prefix: str, block: Element, laws: Laws | None, scale: Scale) -> None:
        self.prefix, self.block, self.values, self.recipe = prefix, block, block.parameters(), RECIPES.get(type(block))
        if laws is None and self.values:
            rates, settle, start = map(block.law, ("rates", "settle", "start"))
            laws = Laws(block.inputs, block.states, block.law("force")[0], rates, settle, start)
        self.laws = laws
        self.scale = scale._replace(inputs={name: scale.inputs[prefix + name] for name in block.inputs})
        self.exponents = exponents(laws) if laws else []
        self.sizes = sizes(laws, self.values, self.scale) if laws else Sizes({}, {})
        self.follows: dict[str, dict[str, tuple[float, float]]] = {name: {} for name in self.values}
        for name in self.exponents:
            assert laws is not None
            raised = sizes(laws, self.values | {name: self.values[name] + 1}, self.scale)
            if self._linear(laws, name, raised):
                for key in self.values:
                    if abs(slope := raised.logs[key] - self.sizes.logs[key]) > 1e-3:
                        self.follows[key][prefix + name] = slope, self.values[name]

    def _linear(self, laws: Laws, name: str, raised: Sizes) -> bool:
        """Whether the logs of the sizes are straight lines in this exponent."""
        twice = sizes(laws, self.values | {name: self.values[name] + 2}, self.scale)
        return np.abs(np.diff([list(each.powers.values()) for each in (self.sizes, raised, twice)], 2, 0)).max() < 1e-3

    def axis(self, name: str, bounds: tuple[float, float] | None = None) -> Axis:
        usual = self.recipe.bounds.get(name, _OPEN) if self.recipe else (-20, 20) if name in self.exponents else _OPEN
        found = axis(self.block, name, math.exp(self.sizes.logs[name]), bounds or usual)
        return found._replace(name=self.prefix + name, follows=self.follows[name])

    def shapes(self, fixed: Collection[str], rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Sets of all parameters. Those that are `fixed` keep their values unless they scale with the force."""
        if self.recipe:
            shapes = self.values | dict(self.recipe.shapes(self.scale, self.values))
        else:
            axes = Coordinates([self.axis(name) for name in self.values])
            shapes = dict(zip(self.values, axes.values(self._scatter(axes, rng))))
        shapes |= {k: v for k, v in self.values.items() if self.prefix + k in fixed and not self.sizes.powers[k][0]}
        columns = np.broadcast_arrays(*(np.atleast_1d(shapes[name]) for name in self.values))
        return {self.prefix + name: column for name, column in zip(self.values, columns)}

    def _scatter(self, axes: Coordinates, rng: np.random.Generator) -> np.ndarray:
        """Points around the natural sizes, from close by to three decades away."""
        count = _TRIALS if len(axes) > 1 or self.block.states else 1
        decades = rng.uniform(-1, 1, (len(axes), count)) * np.linspace(0, 3, count)
        signs = np.where((rng.random(decades.shape) < 0.15) & (axes.lower[:, None] < 0) & (decades != 0), -1, 1)
        x = np.where(axes.positive[:, None], decades * math.log(10), np.arcsinh(signs * 10**decades))
        for i, name in enumerate(self.values):
            if name in self.exponents:
                powers = rng.choice([self.values[name], 0.5, 1, 2, 3], count)
                x[i] = np.log(np.abs(powers) + 1e-3) if axes.positive[i] else np.arcsinh(powers)
            elif not self.sizes.powers[name].any() and not axes.positive[i]:  # a ratio, most often from 0 to 1
                x[i] = np.where(rng.random(count) < 0.7, 0.85 * rng.random(count) ** 2, x[i])
        return np.clip(x, axes.lower[:, None], axes.upper[:, None])


def _leaves(prefix: str, block: Element, scale: Scale) -> Iterator[Leaf]:
    for label, part in block.parts.items():
        assert isinstance(part, Element)
        if part.parts:
            yield from _leaves(f"{prefix}{label}.", part, scale)
        else:
            yield Leaf(f"{prefix}{label}.", part, laws_of(part), scale)


def _started(laws: Laws, free: set[str]) -> list[str]:
    """The states whose start is left to a `free` parameter, from which a fitted initial state would take its effect."""
    own = free - set(leaves("parameter", laws.force, *laws.rates, *laws.settle))
    return [
        name
        for name, law in zip(laws.states, laws.start)
        if (free if law.op == "parameter" else own).intersection(leaves("parameter", law))
    ]


class Term:
    """Names here are the term's own; `prefix` makes them the sum's."""

    def __init__(
        self,
        prefix: str,
        block: Element,
        scale: Scale,
        fixed: Collection[str],
        bounds: Mapping[str, tuple[float, float]],
    ) -> None:
        self.prefix, self.block, self.specimen, self.values = prefix, block, Specimen(block), block.parameters()
        self.scale = scale = scale._replace(inputs={name: scale.inputs[prefix + name] for name in block.inputs})
        laws = self.specimen.laws
        self.axes: list[Axis] = []
        self.states: dict[str, float] = {}
        """The size of each state whose initial value is fitted."""
        self.leaves = list(_leaves("", block, scale)) if block.parts else [Leaf("", block, laws, scale)]
        for leaf in self.leaves:
            for key in leaf.values:
                name = prefix + leaf.prefix + key
                if name not in fixed and (name in bounds or not leaf.recipe or key not in leaf.recipe.held(leaf.block)):
                    self.axes.append(leaf.axis(key, bounds.get(name)))
        if laws:
            virgin = self.recipe.virgin if self.recipe else _started(laws, {each.name for each in self.axes})
            moving = (name for name, rate in zip(laws.states, laws.rates) if rate is not ZERO and name not in virgin)
            self.states = {name: math.exp(self.leaves[0].sizes.logs[name]) for name in moving}

    def __getstate__(self) -> dict[str, Any]:
        """What a fitted problem needs to run again. Laws and their machine code are not stored."""
        return vars(self) | {"leaves": [], "specimen": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, specimen=Specimen(state["block"]))

    @property
    def recipe(self) -> Any:
        return RECIPES.get(type(self.block))

    @property
    def powers(self) -> dict[str, np.ndarray]:
        """Each parameter's dimension. The first entry is its power of force."""
        return {leaf.prefix + name: leaf.sizes.powers[name] for leaf in self.leaves for name in leaf.values}

    def shapes(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Sets of parameters to start from, up to a factor on the force."""
        if not self.axes:
            return {name: np.array([value]) for name, value in self.values.items()}
        fixed = self.values.keys() - {each.name for each in self.axes}
        drawn = [leaf.shapes(fixed, rng) for leaf in self.leaves if leaf.values]
        if self.specimen.laws:
            return drawn[0]
        shapes = {}
        for leaf, own in zip((leaf for leaf in self.leaves if leaf.values), drawn):
            picks = rng.integers(len(next(iter(own.values()))), size=_SOLVED_TRIALS)
            strength = 10 ** rng.uniform(-1, 1, _SOLVED_TRIALS)
            for name, column in own.items():
                shapes[name] = column[picks] * strength ** leaf.sizes.powers[name.removeprefix(leaf.prefix)][0]
        return shapes
