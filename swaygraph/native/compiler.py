"""From a Python function to a self-contained LLVM module, through numba. Imported only when the cache misses."""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba

from swaygraph.native.cache import target_machine
from swaygraph.native.extensions import StructType, numba_type

# No fastmath: it would drop the NaN checks and let results depend on how loops were vectorised.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_RUNTIME = ("numba_", "NRT_", "Py", "_Py")


def callee(function: Callable[..., Any], inline: bool, names: frozenset[str]) -> Any:
    """It is compiled for just those constants that are among its `names`, so that variants share what they can."""
    options: dict[str, Any] = {"forceinline": inline, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options, **_OPTIONS)(function)
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template(
        tuple(kind.keeping(names) if isinstance(kind, StructType) else kind for kind in kinds), named
    )
    return dispatcher


def module(function: Callable[..., Any], kinds: list[Any], result: Any, constants: Any, symbol: str) -> llvm.ModuleRef:
    """A module whose one public function is `symbol`, with the C calling convention."""
    signature = numba_type(result)(*(numba_type(kind, constants) for kind in kinds))
    compiled = numba.cfunc(signature, forceinline=True, **_OPTIONS)(function)
    code = llvm.parse_assembly(compiled.inspect_llvm())
    code.get_function(compiled.native_name).name = symbol
    for item in (*code.functions, *code.global_variables):
        if not item.is_declaration and item.name != symbol and item.linkage != llvm.Linkage.common:
            item.linkage = "internal"
    _simplify(code)
    needed = [item.name for item in code.functions if item.is_declaration and item.name.startswith(_RUNTIME)]
    if needed:
        raise TypeError(f"{function.__name__} may raise or allocate (it needs {needed}); a `range` step can do that")
    return code


def _simplify(code: llvm.ModuleRef) -> None:
    """Drop numba's exception paths, which are dead once every function is internal."""
    builder = llvm.create_pass_builder(target_machine(), llvm.create_pipeline_tuning_options(speed_level=1))
    passes = llvm.create_new_module_pass_manager()
    passes.add_ipsccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_strip_dead_prototype_pass()
    passes.run(code, builder)
