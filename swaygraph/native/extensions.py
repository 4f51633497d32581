"""Teaches numba the pointers, structs and vectors of `memory.py` and `simd.py`."""

import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload,
    register_model,
    type_callable,
)

from swaygraph.native import simd
from swaygraph.native.memory import WIDTH, Constants, Each, Floats, Ints, Part, Struct

DOUBLE, INT32, INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
VECTOR = ir.VectorType(DOUBLE, WIDTH)
_NUMBERS = (types.Number, types.Boolean)


class VecType(types.Type):
    def unify(self, context: Any, other: Any) -> Any:
        """A variable may hold a number on one path and a vector on another. The number is then spread."""
        return self if isinstance(other, _NUMBERS) else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, _NUMBERS) else None


class StructType(types.Type):
    def __init__(self, struct: type[Struct], constants: Constants) -> None:
        self.struct, self.constants = struct, dict(constants)
        super().__init__(f"{struct.__module__}.{struct.__name__}.{abs(hash(constants)):x}")

    def keeping(self, names: frozenset[str]) -> "StructType":
        """Without the constants that are not named. One that is a function may use any, and `lanes` always counts."""
        named = names & self.constants.keys() - {"lanes"}
        return self if named else StructType(self.struct, tuple(c for c in self.constants.items() if c[0] == "lanes"))

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == self.keeping(frozenset()) else None

    def attribute(self, name: str) -> Any:
        """The type of a field or a constant. A named tuple is a struct that has only constants."""
        if name in self.struct.fields:
            kind = self.struct.fields[name]
            return numba_type(kind, tuple(self.constants.items()) if kind is Each or issubclass(kind, Part) else ())
        if isinstance(value := self.constants.get(name), tuple):
            return StructType(Struct, tuple(value._asdict().items()))  # type: ignore[attr-defined]
        return None if value is None else getattr(value, "_numba_type_", _PLAIN[int])


@register_model(VecType)
class VecModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


register_model(StructType)(models.OpaqueModel)
vec = VecType("Vec")
_PLAIN: dict[Any, Any] = {
    None: types.void,
    int: types.int64,
    float: types.float64,
    Floats: types.CPointer(types.float64),
    Ints: types.CPointer(types.int64),
}


def numba_type(kind: Any, constants: Constants = ()) -> Any:
    if kind is Each:
        return types.float64 if dict(constants)["lanes"] == 1 else vec
    return _PLAIN[kind] if kind in _PLAIN else StructType(kind, constants)


@infer_getattr
class StructFields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:  # type: ignore[override]
        return struct.attribute(name)


def _keep_loops_rolled(builder: Any) -> None:
    """This code is vectorised by hand and its loops are short. Unrolling them costs run time and compile time."""
    builder.function.attributes.add("optsize")


def _field(context: Any, builder: Any, struct: StructType, value: Any, name: str) -> Any:
    _keep_loops_rolled(builder)
    slot = builder.gep(value, [INT64(struct.struct.field_offsets[name])])
    return builder.bitcast(slot, context.get_value_type(struct.attribute(name)).as_pointer())


@lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, struct: StructType, value: Any, name: str) -> Any:
    if name not in struct.struct.fields:
        return INT64(int(struct.constants[name])) if struct.attribute(name) == _PLAIN[int] else value
    slot = _field(context, builder, struct, value, name)
    return builder.bitcast(slot, value.type) if issubclass(struct.struct.fields[name], Part) else builder.load(slot)


@lower_setattr_generic(StructType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    struct, given = signature.args
    value = context.cast(builder, arguments[1], given, struct.attribute(name))
    builder.store(value, _field(context, builder, struct, arguments[0], name))


def _define(function: Any, result: Callable[..., Any], patterns: Any, emit: Callable[..., Any]) -> None:
    """`result(*types)` types a call and `emit(builder, *values)` lowers it; numbers beside a vector are spread."""

    def typer(a: Any, b: Any = None, c: Any = None) -> Any:
        kinds = [kind for kind in (a, b, c) if kind is not None]
        matches = any(len(p) == len(kinds) and all(map(isinstance, kinds, p)) for p in patterns)
        return result(*kinds) if matches else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if any(isinstance(kind, types.CPointer) for kind in signature.args):
            wanted = [types.int64 if isinstance(kind, types.Integer) else kind for kind in signature.args]
        elif isinstance(signature.return_type, types.CPointer):
            wanted = [types.int64]
        else:
            wanted = [kind if kind == vec else types.float64 for kind in signature.args]
        values = [context.cast(builder, *cast) for cast in zip(values, signature.args, wanted)]
        if signature.return_type == vec and wanted[0] != _PLAIN[Floats]:
            values = [v if function is simd.update and i == 0 else spread(builder, v) for i, v in enumerate(values)]
        _keep_loops_rolled(builder)
        emitted = emit(builder, *values)
        return context.get_dummy_value() if signature.return_type == types.void else emitted

    # numba reads a call's arity from the typer's signature
    arities: dict[int, Any] = {1: lambda a: typer(a), 2: lambda a, b: typer(a, b), 3: lambda a, b, c: typer(a, b, c)}
    type_callable(function)(lambda context: arities[len(patterns[0])])
    for pattern in patterns:
        lower_builtin(function, *pattern)(lower)


def spread(builder: Any, value: Any) -> Any:
    if value.type == VECTOR:
        return value
    first = builder.insert_element(ir.Constant(VECTOR, None), value, INT32(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(INT32, WIDTH), None))


@lower_cast(StructType, StructType)
def _same_struct(context: Any, builder: Any, given: Any, _: Any, value: Any) -> Any:
    return value


@lower_cast(types.Number, VecType)
@lower_cast(types.Boolean, VecType)
def _spread_number(context: Any, builder: Any, given: Any, _: Any, value: Any) -> Any:
    return spread(builder, context.cast(builder, value, given, types.float64))


def _llvm(name: str, result: Any = None) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result or values[0].type, [value.type for value in values])
        suffix = "f64" if values[-1].type == DOUBLE else f"v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}"), values)

    return emit


def _slot(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), VECTOR.as_pointer())


def _prefetch(builder: Any, pointer: Any, index: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, INT32, INT32, INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.gep(pointer, [index]), INT32(0), INT32(3), INT32(1)])  # read, keep, data


def _sum(builder: Any, value: Any) -> Any:
    for half in (WIDTH >> shift for shift in range(1, WIDTH.bit_length())):
        order = ir.Constant(ir.VectorType(INT32, WIDTH), [lane ^ half for lane in range(WIDTH)])
        value = builder.fadd(value, builder.shuffle_vector(value, value, order))
    return builder.extract_element(value, INT32(0))


def _compare(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(sign, a, b), VECTOR)


def _pick(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _select(builder: Any, condition: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_unordered("!=", condition, condition.type(None)), a, b)


def _anywhere(builder: Any, mask: Any) -> Any:
    held = builder.fcmp_ordered(">", mask, mask.type(None))
    bits = ir.IntType(WIDTH)
    return held if mask.type == DOUBLE else builder.icmp_unsigned("!=", builder.bitcast(held, bits), bits(0))


def _any(count: int) -> list[tuple[Any, ...]]:
    """Every mix of vectors and numbers."""
    return list(itertools.product((VecType, *_NUMBERS), repeat=count))


def _widest(*kinds: Any) -> Any:
    return vec if vec in kinds else types.float64


_MIXED = [pair for pair in _any(2) if VecType in pair]
for _operator, _in_place, _method in [
    (operator.add, operator.iadd, ir.IRBuilder.fadd),
    (operator.sub, operator.isub, ir.IRBuilder.fsub),
    (operator.mul, operator.imul, ir.IRBuilder.fmul),
    (operator.truediv, operator.itruediv, ir.IRBuilder.fdiv),
]:
    _define(_operator, _widest, _MIXED, _method)
    _define(_in_place, _widest, _MIXED, _method)
for _operator, _sign in [(operator.lt, "<"), (operator.le, "<="), (operator.gt, ">"), (operator.ge, ">=")]:
    _define(_operator, _widest, _MIXED, _compare(_sign))

_INDEXED = (types.CPointer, types.Integer)
_define(abs, _widest, [(VecType,)], _llvm("fabs"))
_define(operator.add, lambda pointer, _: pointer, [_INDEXED], lambda b, pointer, offset: b.gep(pointer, [offset]))
_define(simd.load, lambda *_: vec, [_INDEXED], lambda b, *at: b.load(_slot(b, *at), align=8))
_define(simd.store, lambda *_: types.void, [(*_INDEXED, VecType)], lambda b, p, i, v: b.store(v, _slot(b, p, i), 8))
_define(simd.prefetch, lambda *_: types.void, [_INDEXED], _prefetch)
_define(simd.splat, lambda _: vec, _any(1), lambda b, value: value)
_define(simd.fma, _widest, _any(3), _llvm("fmuladd"))
_define(simd.larger, _widest, _any(2), _pick(">"))
_define(simd.smaller, _widest, _any(2), _pick("<"))
_define(simd.select, _widest, _any(3), _select)
_define(simd.update, _widest, _any(3), lambda b, c, x, y: x if c.type == DOUBLE else _select(b, c, x, y))
_define(simd.anywhere, lambda _: types.boolean, _any(1), _anywhere)
_define(simd.root, _widest, _any(1), _llvm("sqrt"))
_define(simd.ceil, _widest, _any(1), _llvm("ceil"))
_define(simd.largest, lambda _: types.float64, [(VecType,)], _llvm("vector.reduce.fmax", DOUBLE))
_define(simd.total, lambda _: types.float64, [(VecType,)], _sum)
_define(simd.floats, lambda _: _PLAIN[Floats], [(types.Integer,)], lambda b, a: b.inttoptr(a, DOUBLE.as_pointer()))
_define(simd.ints, lambda _: _PLAIN[Ints], [(types.Integer,)], lambda b, a: b.inttoptr(a, INT64.as_pointer()))


def _by_lanes(function: Any, single: Callable[..., Any], wide: Callable[..., Any]) -> None:
    """Define a function of a struct as one of two, by the struct's number of lanes."""
    chosen = lambda run, *_: single if run.constants["lanes"] == 1 else wide  # noqa: E731
    options: Any = {"error_model": "numpy", "_nrt": False, "forceinline": True}
    overload(function, jit_options=options, strict=False)(chosen)


def _put_one(run: Any, pointer: Any, index: Any, value: Any) -> None:
    pointer[index] = value


_by_lanes(simd.each, lambda run, value: float(value), lambda run, value: simd.splat(value))
_by_lanes(simd.get, lambda run, pointer, i: pointer[i], lambda run, pointer, i: simd.load(pointer, i))
_by_lanes(simd.put, _put_one, lambda run, pointer, i, value: simd.store(pointer, i, simd.splat(value)))
_by_lanes(simd.case_largest, lambda run, value: simd.largest(value), lambda run, value: value)
_by_lanes(simd.case_total, lambda run, value: simd.total(value), lambda run, value: value)


@type_callable(simd.call)
def _type_call(context: Any) -> Any:
    def typer(address: Any, first: Any, second: Any = None, third: Any = None, fourth: Any = None) -> Any:
        return types.int64

    return typer


@lower_builtin(simd.call, types.VarArg(types.Any))
def _call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, *arguments = values
    kind = ir.FunctionType(INT64, [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)
