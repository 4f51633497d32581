"""SIMD vectors and raw calls, for use inside `@jit` functions. `extensions.py` teaches them to numba."""

from typing import TYPE_CHECKING, Any, TypeVar

from swaygraph.native.memory import Each, Floats, Ints

T = TypeVar("T")
_COMPILED_ONLY = "this exists only inside compiled code"


class Vec:
    """`WIDTH` doubles. Arithmetic, `abs` and comparisons work lane by lane; a comparison gives 1.0 or 0.0."""

    if TYPE_CHECKING:

        def _combine(self, other: "Vec | float") -> "Vec": ...
        def __abs__(self) -> "Vec": ...

        __add__ = __sub__ = __mul__ = __truediv__ = __radd__ = __rsub__ = __rmul__ = __rtruediv__ = _combine
        __lt__ = __le__ = __gt__ = __ge__ = _combine


def load(pointer: Floats, index: int) -> Vec:
    raise TypeError(_COMPILED_ONLY)


def store(pointer: Floats, index: int, value: Vec) -> None:
    raise TypeError(_COMPILED_ONLY)


def prefetch(pointer: Floats, index: int) -> None:
    """Ask for a vector that will soon be used. It need not lie within the array."""
    raise TypeError(_COMPILED_ONLY)


def splat(value: float | Vec) -> Vec:
    """The same value in every lane."""
    raise TypeError(_COMPILED_ONLY)


def fma(a: Vec | float, b: Vec | float, c: Vec | float) -> Any:
    """a b + c."""
    raise TypeError(_COMPILED_ONLY)


def larger(a: Vec | float, b: Vec | float) -> Any:
    """The larger in each lane; `b` where either is NaN."""
    raise TypeError(_COMPILED_ONLY)


def smaller(a: Vec | float, b: Vec | float) -> Any:
    """The smaller in each lane; `b` where either is NaN."""
    raise TypeError(_COMPILED_ONLY)


def select(condition: Each, a: Vec | float, b: Vec | float) -> Any:
    raise TypeError(_COMPILED_ONLY)


def root(value: T) -> T:
    """The square root of a float or of each lane."""
    raise TypeError(_COMPILED_ONLY)


def ceil(value: T) -> T:
    raise TypeError(_COMPILED_ONLY)


def largest(value: Vec) -> float:
    """The largest lane, NaN aside."""
    raise TypeError(_COMPILED_ONLY)


def total(value: Vec) -> float:
    """The sum of the lanes."""
    raise TypeError(_COMPILED_ONLY)


def each(run: Any, value: Each) -> Each:
    """A value for each case of `run`: a float if it has one lane, and a vector otherwise."""
    raise TypeError(_COMPILED_ONLY)


def get(run: Any, pointer: Floats, index: int) -> Each:
    """Each case's entry of an array. The next entry is `run.lanes` further on."""
    raise TypeError(_COMPILED_ONLY)


def put(run: Any, pointer: Floats, index: int, value: Each) -> None:
    raise TypeError(_COMPILED_ONLY)


def case_largest(run: Any, value: Vec) -> Each:
    """For each case, the largest of its entries in a vector. A single case has all the entries; in lanes, one each."""
    raise TypeError(_COMPILED_ONLY)


def case_total(run: Any, value: Vec) -> Each:
    raise TypeError(_COMPILED_ONLY)


def anywhere(mask: Each) -> bool:
    """Whether a mask, which is 1 or 0 for each case, holds for any."""
    raise TypeError(_COMPILED_ONLY)


def update(mask: Each, new: Any, old: Any) -> Any:
    """`select`, for a mask that is known to hold `anywhere`. So for a single case it is just `new`, at no cost."""
    raise TypeError(_COMPILED_ONLY)


def floats(address: int) -> Floats:
    raise TypeError(_COMPILED_ONLY)


def ints(address: int) -> Ints:
    raise TypeError(_COMPILED_ONLY)


def call(address: int, first: Any, second: Any = None, third: Any = None, fourth: Any = None) -> int:
    """Call a kernel or an `@entry` by its address. The arguments must have the very types that it declares."""
    raise TypeError(_COMPILED_ONLY)
