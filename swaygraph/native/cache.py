"""Machine code on disk: built once per key, checked on every read, and linked into this process."""

import contextlib
import functools
import hashlib
import os
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import platformdirs

_lock = threading.RLock()
_linked: dict[str, tuple[int, Any]] = {}
compiled: list[str] = []
"""What this process has had to compile, by name."""


def folder() -> Path:
    """Where compiled code is kept. It is safe to delete."""
    if chosen := os.environ.get("SWAYGRAPH_CACHE"):
        return Path(chosen)
    if shared := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(shared) / "swaygraph"
    return platformdirs.user_cache_path("swaygraph", appauthor=False)


def address(name: str, key: str, build: Callable[[str], llvm.ModuleRef]) -> int:
    """The address of the function that `build(symbol)` defines. `key` must cover all that the code depends on."""
    with _lock:
        symbol = f"{name}_{_digest((key + repr(_host()) + llvmlite.__version__).encode()).hex()[:32]}"
        if symbol not in _linked:
            code = _read(folder() / symbol) or _compile(name, symbol, build)
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _linked[symbol] = engine.get_function_address(symbol), engine
        return _linked[symbol][0]


def target_machine() -> llvm.TargetMachine:
    triple, cpu, features = _host()
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu=cpu, features=features, opt=3, codemodel="jitdefault", jit=True
    )


@functools.cache
def _host() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # the processor's name alone may promise instructions that this system has turned off
        return llvm.get_process_triple(), "generic", ""


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    return stored[32:] if stored[:32] == _digest(path.name.encode() + stored[32:]) else None


def _outlook() -> str:
    """Whether what is compiled now can be kept."""
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder(), buffering=0) as trial:
            trial.write(b"\0")
    except OSError as error:
        return (
            f"every run will do so again, since {folder()} cannot be written ({error.strerror}). "
            "Set SWAYGRAPH_CACHE to a folder that can."
        )
    return f"later runs reuse it from {folder()}"


def _compile(name: str, symbol: str, build: Callable[[str], llvm.ModuleRef]) -> bytes:
    if not compiled:
        print(f"swaygraph: compiling for this machine; {_outlook()}", file=sys.stderr, flush=True)
    compiled.append(name)
    code = target_machine().emit_object(build(symbol))
    draft = folder() / f"{uuid.uuid4().hex}.part"
    with contextlib.suppress(OSError):  # a read-only or full disk only costs the next process a compilation
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.write_bytes(_digest(symbol.encode() + code) + code)
            draft.replace(folder() / symbol)
        finally:
            draft.unlink(missing_ok=True)
    return code
