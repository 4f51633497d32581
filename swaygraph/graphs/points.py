"""What a block can be attached to.

A *point* is the ground, a coordinate, or a weighted sum of coordinates. An *end* is a point or, in plan, a pair.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from swaygraph.errors import Error, number, strict

GROUND = "ground"


class Weighted(Mapping[str, float]):
    """A sum of coordinates, each times a factor. Unlike a dict, it cannot be changed."""

    def __init__(self, factors: Mapping[str, float]) -> None:
        self._factors = dict(factors)

    def __getitem__(self, name: str) -> float:
        return self._factors[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._factors)

    def __len__(self) -> int:
        return len(self._factors)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def __repr__(self) -> str:
        return repr(self._factors)


Spot = str | Weighted
End = Spot | tuple[Spot, Spot]


@strict
def at(name: str, x: float, y: float, relative_to: str | None = None) -> tuple[dict[str, float], dict[str, float]]:
    """The pair of points, east and north, at (x, y) from the centre of mass of a `RigidFloor`.

    With `relative_to`, it is less the motion at the same (x, y) of another floor: the drift there.
    """
    x, y = number(x, "at: x"), number(y, "at: y")
    floors = [(name, 1.0)] + [(relative_to, -1.0)] * (relative_to not in (None, GROUND))
    if not all(isinstance(floor, str) for floor, _ in floors) or name == relative_to:
        raise Error(f"at takes the name of a RigidFloor, as in at('slab', 14, -7), and perhaps another; got {name!r}.")
    east, north = (
        {f"{floor}.{key}": sign * factor for floor, sign in floors for key, factor in ((axis, 1), ("twist", arm))}
        for axis, arm in (("east", -y), ("north", x))
    )
    below = {GROUND: -1.0} if relative_to == GROUND else {}
    return east | below, north | below


def as_end(value: Any, asker: str, inner: bool = False) -> End:
    """An end as a user gives it, checked for its form."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping) and value and all(isinstance(name, str) for name in value):
        return Weighted({name: number(each, f"{asker}: the factor of {name!r}") for name, each in value.items()})
    if isinstance(value, tuple | list) and len(value) == 2 and not inner:
        return as_end(value[0], asker, True), as_end(value[1], asker, True)  # type: ignore[return-value]
    raise Error(
        f"{asker}: {value!r:.60} is not a point. Give a name such as 'floor1', or names with their factors, as in "
        "{'frame.dof1': 0.8, 'frame.dof2': 0.6}.",
        block=asker,
    )


def terms(point: Any) -> Mapping[str, float]:
    """The coordinates of one point, with their factors."""
    return point if type(point) is Weighted else {} if point == GROUND else {point: 1.0}


def total(parts: Iterable[tuple[Any, float]]) -> Spot:
    """The sum of points times factors, in its plainest form."""
    factors: dict[str, float] = {}
    for point, factor in parts:
        for name, own in terms(point).items():
            factors[name] = factors.get(name, 0.0) + factor * own
    factors = {name: factor for name, factor in factors.items() if factor}
    return GROUND if not factors else next(iter(factors)) if [*factors.values()] == [1] else Weighted(factors)


def along(end: End, axis: int) -> Spot:
    """One point of a pair. The ground, or any one point, stands for itself."""
    return end[axis] if isinstance(end, tuple) else end


def mentioned(end: End) -> list[str]:
    """The names in an end, those with a factor of zero too."""
    if isinstance(end, str):
        return [end]
    return [*end] if isinstance(end, Weighted) else [*mentioned(end[0]), *mentioned(end[1])]


def substituted(end: End, meaning: Callable[[str], End]) -> End:
    """The end with what each of its names means."""
    if isinstance(end, str):
        return meaning(end)
    if isinstance(end, tuple):
        return substituted(end[0], meaning), substituted(end[1], meaning)  # type: ignore[return-value]
    return total((meaning(name), factor) for name, factor in end.items())


def anchor(end: End) -> str:
    """One name that a picture can draw the end at."""
    return mentioned(end)[0]


def described(end: End) -> str:
    if isinstance(end, str):
        return end
    if isinstance(end, tuple):
        return f"({described(end[0])}, {described(end[1])})"
    shown = [f"{'-' if f < 0 else '+'} {f'{abs(f):.4g} ' * (abs(f) != 1)}{name}" for name, f in end.items() if f]
    return " ".join(shown[:4] + ["+ ..."] * (len(shown) > 4)).removeprefix("+ ")


def plain(end: End) -> Any:
    """The end in text, dicts and lists."""
    return end if isinstance(end, str) else dict(end) if isinstance(end, Weighted) else [*map(plain, end)]
