"""An expression as a SIMD loop in LLVM, numba's own back end. numba alone does not vectorise such loops reliably."""

from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from swaygraph.laws.expression import Expr, walk
from swaygraph.native import cache
from swaygraph.native.memory import WIDTH

DOUBLE, INT = ir.DoubleType(), ir.IntType(64)
VECTOR, BITS = ir.VectorType(DOUBLE, WIDTH), ir.VectorType(INT, WIDTH)
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
_INTRINSICS = {"absolute": "fabs", "arctan": "atan"}
_MOSTLY = 1000  # the odds that all lanes take one side of a branch, which LLVM lays the code out for


def module(law: Expr, symbol: str) -> llvm.ModuleRef:
    """The function that `Kernel` describes. Lanes past the last instance are set to zero."""
    source = ir.Module()
    source.triple = llvm.get_process_triple()
    kind = ir.FunctionType(INT, [DOUBLE.as_pointer(), INT.as_pointer(), DOUBLE.as_pointer(), DOUBLE.as_pointer()])
    function = ir.Function(source, kind, symbol)
    work, table, numbers, out = function.args
    start, loop = function.append_basic_block(), function.append_basic_block()
    builder = ir.IRBuilder(start)
    count, first, result, *columns = (builder.load(builder.gep(table, [INT(i)])) for i in range(3 + len(law.variables)))
    shared = builder.icmp_signed("<", first, INT(0))
    builder.branch(loop)
    builder.position_at_end(loop)
    i = builder.phi(INT)

    def vector_at(array: Any, offset: Any, index: Any) -> Any:
        return builder.bitcast(builder.gep(array, [builder.add(offset, index)]), VECTOR.as_pointer())

    parameters = [item for item in walk(law) if item.op == "parameter"]
    row = builder.select(shared, builder.not_(first), builder.add(first, builder.mul(i, INT(len(parameters)))))
    places = {item: (numbers, row, INT(WIDTH * int(item.value[1:]))) for item in parameters}
    places |= {item: (work, columns[int(item.value)], i) for item in walk(law) if item.op == "variable"}
    known = {item: builder.load(vector_at(*at), align=8) for item, at in places.items()}

    left = builder.insert_element(BITS(None), builder.sub(count, i), INT(0))
    left = builder.shuffle_vector(left, left, ir.VectorType(ir.IntType(32), WIDTH)(None))
    live = builder.icmp_signed("<", BITS(list(range(WIDTH))), left)
    pitch = builder.and_(builder.add(count, INT(WIDTH - 1)), INT(-WIDTH))
    for each in law.args[1:] if law.op == "partials" else (law,):
        value = builder.select(live, _emit(builder, each, known), VECTOR(None))
        builder.store(value, vector_at(out, result, i), align=8)
        result = builder.add(result, pitch)
    following = builder.add(i, INT(WIDTH))
    i.add_incoming(INT(0), start)
    i.add_incoming(following, builder.block)
    end = function.append_basic_block()
    builder.cbranch(builder.icmp_signed("<", following, count), loop, end)
    ir.IRBuilder(end).ret(INT(0))

    code = llvm.parse_assembly(str(source))
    passes = llvm.create_pass_builder(cache.target_machine(), llvm.create_pipeline_tuning_options(speed_level=1))
    passes.getModulePassManager().run(code, passes)
    return code


def _emit(builder: Any, root: Expr, known: dict[Expr, Any]) -> Any:
    """Emit what is not yet `known` of `root`."""
    stack = [root]
    while stack:
        item = stack[-1]
        needed = _needed(item)
        if item in known:
            stack.pop()
        elif missing := [arg for arg in needed if arg not in known]:
            stack += missing
        elif item.op == "branch":
            known[item] = _branch(builder, item, known)
        elif item.op == "apart":
            known[item] = _apart(builder, item.args[0], known)
        else:
            known[item] = _operation(builder, item, *(known[arg] for arg in needed))
    return known[root]


def _needed(item: Expr) -> tuple[Expr, ...]:
    """The arguments to emit before an operation. A `branch` emits its two sides itself, and `apart` its argument."""
    if item.op == "branch":
        condition, _, _, *shared = item.args
        return condition, *shared
    return () if item.op == "apart" else item.args


def _branch(builder: Any, item: Expr, known: dict[Expr, Any]) -> Any:
    """A `where` that computes each side only if some lane takes it."""
    holds, mask = _holds(builder, known[item.args[0]]), ir.IntType(WIDTH)
    lanes, start = builder.bitcast(holds, mask), builder.block
    some, others, both, end = (builder.append_basic_block() for _ in range(4))
    none = builder.icmp_unsigned("==", lanes, mask(0))
    builder.cbranch(none, others, some)

    builder.position_at_end(some)
    first = _emit(builder, item.args[1], dict(known)), builder.block
    builder.cbranch(builder.icmp_unsigned("==", lanes, mask(-1)), end, others).set_weights([_MOSTLY, 1])

    builder.position_at_end(others)
    kept = _merged(builder, first, (VECTOR(ir.Undefined), start))
    second = _emit(builder, item.args[2], dict(known)), builder.block
    builder.cbranch(none, end, both).set_weights([_MOSTLY, 1])

    builder.position_at_end(both)
    mixed = builder.select(holds, kept, second[0]), both
    builder.branch(end)

    builder.position_at_end(end)
    return _merged(builder, first, second, mixed)


def _merged(builder: Any, *arrivals: tuple[Any, Any]) -> Any:
    """Of several pairs of a value and a basic block, the value whose block ran last."""
    value = builder.phi(VECTOR)
    for arrival in arrivals:
        value.add_incoming(*arrival)
    return value


def _apart(builder: Any, root: Expr, known: dict[Expr, Any]) -> Any:
    """`_emit` for rare values, as a function of its own. Inline, its constants would be loaded on every call."""
    given = [item for item in walk(root) if item in known and item.op != "constant"]
    kind = ir.FunctionType(VECTOR, [VECTOR] * len(given))
    function = ir.Function(builder.module, kind, builder.module.get_unique_name("apart"))
    function.linkage = "internal"
    function.attributes.add("noinline")
    function.attributes.add("cold")
    inner = ir.IRBuilder(function.append_basic_block())
    inner.ret(_emit(inner, root, dict(zip(given, function.args))))
    return builder.call(function, [known[item] for item in given])


def _holds(builder: Any, condition: Any) -> Any:
    return builder.fcmp_unordered("!=", condition, VECTOR(None))


def _operation(builder: Any, item: Expr, *args: Any) -> Any:
    op = item.op
    if op == "constant":
        return VECTOR([item.value] * WIDTH)
    if op in _ARITHMETIC:
        return getattr(builder, _ARITHMETIC[op])(*args, flags=("contract",))
    if op == "negative":
        return builder.fneg(*args)
    if op in _COMPARISONS:
        return builder.uitofp(builder.fcmp_ordered(_COMPARISONS[op], *args), VECTOR)
    if op in ("minimum", "maximum"):
        chosen = builder.select(builder.fcmp_ordered("<" if op == "minimum" else ">", *args), *args)
        return builder.select(builder.fcmp_unordered("uno", args[0], args[0]), args[0], chosen)  # a NaN is passed on
    if op == "where":
        return builder.select(_holds(builder, args[0]), *args[1:])
    if op == "two_to_the":  # of the integer in the lowest bits
        biased = builder.add(builder.bitcast(args[0], BITS), BITS([1023] * WIDTH))
        return builder.bitcast(builder.shl(biased, BITS([52] * WIDTH)), VECTOR)
    if op == "bit":  # of the integer in the lowest bits, at a constant place
        masked = builder.and_(builder.bitcast(args[0], BITS), BITS([1 << int(item.args[1].value)] * WIDTH))
        return builder.uitofp(builder.icmp_unsigned("!=", masked, BITS(None)), VECTOR)
    if op in ("exponent", "mantissa"):  # k and m of a normal float 2^k m, with m from sqrt(1/2) to sqrt(2)
        least = builder.bitcast(VECTOR([0.5**0.5] * WIDTH), BITS)
        above = builder.sub(builder.bitcast(args[0], BITS), least)
        if op == "mantissa":
            return builder.bitcast(builder.add(builder.and_(above, BITS([2**52 - 1] * WIDTH)), least), VECTOR)
        return builder.sitofp(builder.ashr(above, BITS([52] * WIDTH)), VECTOR)
    name = f"llvm.{_INTRINSICS.get(op, op)}.v{WIDTH}f64"
    kind = ir.FunctionType(VECTOR, [VECTOR] * len(args))
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, kind, name), args)
