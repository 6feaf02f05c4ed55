"""Compile kernels for the host CPU, cache their machine code, and call them on NumPy arrays."""

import ctypes
import threading
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

import msgspec
import numpy as np

from backend.cache import cached, fingerprint
from backend.engine.builder import Builder
from backend.engine.values import F32, F64, I32, I64

if TYPE_CHECKING:
    from backend.engine.machine import LoadedFunction

_C_TYPES: dict[str, Any] = {
    F64: ctypes.c_double,
    F32: ctypes.c_float,
    I64: ctypes.c_int64,
    I32: ctypes.c_int32,
}
_DTYPES = {element: np.dtype(c_type) for element, c_type in _C_TYPES.items()}
_KEPT_IN_MEMORY = 64  # variants of each kernel; a server meets ever more uploaded models
_compiling = threading.RLock()
Options = ParamSpec("Options")


class _Compiled(msgspec.Struct):
    arguments: list[tuple[str, str, bool]]
    machine_code: bytes


class Kernel:
    """Call it with each argument by name. Other threads run meanwhile."""

    def __init__(self, arguments: list[tuple[str, str, bool]], code: "LoadedFunction") -> None:
        self._arguments, self._code = arguments, code
        types = [ctypes.c_void_p if array else _C_TYPES[kind] for _, kind, array in arguments]
        self._function = ctypes.CFUNCTYPE(None, *types)(code.address)

    def __call__(self, **given: Any) -> None:
        self._function(*self._values(given))

    def bound(self, **given: Any) -> Callable[[], None]:
        """A call with its arguments checked once. The caller must keep the arrays alive."""
        values = self._values(given)
        return lambda: self._function(*values)

    def _values(self, given: dict[str, Any]) -> list[Any]:
        values = []
        for name, element, is_array in self._arguments:
            value = given[name]
            if is_array and not (value.dtype == _DTYPES[element] and value.flags.c_contiguous):
                raise TypeError(f"{name} must be a contiguous array of {element}")
            values.append(value.ctypes.data if is_array else value)
        return values


def kernel(write: Callable[Concatenate[Builder, Options], None]) -> Callable[Options, Kernel]:
    """Turn `write(builder, *options)` into `f(*options) -> Kernel`, compiled once per options.

    `write` must depend on its options alone, and they must have a `fingerprint`.
    """
    name = write.__name__
    loaded: dict[str, Kernel] = {}

    @wraps(write)
    def load(*args: Options.args, **kwargs: Options.kwargs) -> Kernel:
        key = fingerprint(write.__module__, name, args, kwargs)
        if found := loaded.get(key):
            return found
        with _compiling:
            if key not in loaded:
                if len(loaded) >= _KEPT_IN_MEMORY:
                    del loaded[next(iter(loaded))]
                loaded[key] = _load(name, key, lambda builder: write(builder, *args, **kwargs))
            return loaded[key]

    return load


def _load(name: str, key: str, write: Callable[[Builder], None]) -> Kernel:
    from backend.engine import machine  # LLVM is slow to load, and a start needs no kernel

    def build() -> bytes:
        builder = Builder(machine.best_lanes())
        write(builder)
        code = machine.machine_code(builder.assembly(name), machine.target_machine())
        return msgspec.msgpack.encode(_Compiled(builder.arguments, code))

    stored = cached(fingerprint(key, machine.target()), build)
    compiled = msgspec.msgpack.decode(stored, type=_Compiled)
    return Kernel(compiled.arguments, machine.LoadedFunction(compiled.machine_code, name))


def aligned_empty(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    buffer = np.empty(size + 64, np.uint8)
    start = -buffer.ctypes.data % 64
    return buffer[start : start + size].view(dtype).reshape(shape)
