"""One WebAssembly instance with no way out, and calls into it that are paid for in fuel.

`wasmtime.Func` looks up its own type on every call, which costs more than a simple bot's turn.
So calls go straight to wasmtime's C API, and only this file touches its private bindings.
"""

import ctypes
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Final, NamedTuple, cast

import wasmtime
from wasmtime import _ffi as ffi

MEMORY_BYTES: Final = 32 << 20
#: Enough that JavaScript's recursion overflows the guest's stack, the same on any CPU, before it.
_NATIVE_STACK_BYTES: Final = 3 << 19
_SMALLEST_THREAD_STACK: Final = 2 << 20
_PAGE_BYTES: Final = 1 << 16
_AMPLE_FUEL: Final = 2_000_000_000

# With no declared parameter types, ctypes passes its own objects on without converting them.
_SET_FUEL: Final = ffi.dll["wasmtime_context_set_fuel"]
_GET_FUEL: Final = ffi.dll["wasmtime_context_get_fuel"]
_CALL: Final = ffi.dll["wasmtime_func_call_unchecked"]
_CALL.restype = ctypes.c_void_p


class TrapError(Exception):
    """A call was cut short. The machine's memory can still be read, but it must not run again."""

    def __init__(self, code: wasmtime.TrapCode | None) -> None:
        self.out_of_fuel = code is wasmtime.TrapCode.OUT_OF_FUEL
        # The guest's own stack lies at the bottom of its memory, and overflows by leaving it.
        self.out_of_stack = code in (
            wasmtime.TrapCode.MEMORY_OUT_OF_BOUNDS,
            wasmtime.TrapCode.STACK_OVERFLOW,
        )


class Program(NamedTuple):
    engine: wasmtime.Engine
    module: wasmtime.Module


def compile_program(wasm: bytes) -> Program:
    config = wasmtime.Config()
    config.consume_fuel = True
    config.cranelift_nan_canonicalization = True
    config.wasm_relaxed_simd = False  # its results may differ by CPU
    config.max_wasm_stack = _NATIVE_STACK_BYTES
    config.memory_may_move = False
    # By default each memory reserves 4 GiB of addresses, which saves the checks of its bounds.
    if _addresses_are_limited():
        config.memory_reservation = 2 * MEMORY_BYTES
    # The compiler's threads would be missing in a forked child.
    config.parallel_compilation = False
    # Without a writable cache folder, each process compiles for itself.
    with suppress(wasmtime.WasmtimeError):
        config.cache = True
    engine = wasmtime.Engine(config)
    return Program(engine, wasmtime.Module(engine, wasm))


def _addresses_are_limited() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY


def _refuse_a_small_stack() -> None:
    """wasmtime trusts the thread to have the stack it was promised, and crashes if it has not."""
    if sys.platform != "linux" or threading.current_thread() is threading.main_thread():
        return
    libc, attributes, size = ctypes.pythonapi, ctypes.create_string_buffer(128), ctypes.c_size_t()
    libc.pthread_getattr_np(ctypes.c_ulong(threading.get_ident()), attributes)
    libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
    libc.pthread_attr_destroy(attributes)
    if 0 < size.value < _SMALLEST_THREAD_STACK:
        raise ValueError(
            f"a match needs 2 MiB of stack, and this thread has {size.value >> 10} KiB: "
            "call threading.stack_size(2 << 20) before you start it"
        )


class Machine:
    """Every import is a stub that returns zero: there is no clock, file, entropy or host call."""

    def __init__(self, program: Program) -> None:
        _refuse_a_small_stack()
        engine, module = program
        self._store = store = wasmtime.Store(engine)
        store.set_limits(memory_size=MEMORY_BYTES)
        self._linker = linker = wasmtime.Linker(engine)
        linker.define_unknown_imports_as_default_values(store, module)
        # Through the linker, exports can be fetched singly; listing all of them is slow.
        linker.define_instance(store, "guest", linker.instantiate(store, module))
        self._memory = cast(wasmtime.Memory, self._export("memory"))

    def close(self) -> None:
        self._linker.close()
        self._store.close()

    def bind(self, export: str, *arguments: int) -> Callable[[int], tuple[int, int]]:
        """Prepare a call to an export whose parameters and result are all 32-bit integers.

        The function returned makes the call on the given fuel, and returns the result and the
        fuel that is left. It runs on every turn, so all else is looked up here.
        """
        set_fuel, get_fuel, call = _SET_FUEL, _GET_FUEL, _CALL
        context = self._store._context()
        function = ctypes.byref(cast(wasmtime.Func, self._export(export))._func)
        slots = (ffi.wasmtime_val_raw_t * (len(arguments) + 1))()
        for slot, argument in zip(slots, arguments, strict=False):
            slot.i32 = argument
        # The result is written over the first argument.
        first_slot, first_argument, count = slots[0], slots[0].i32, ctypes.c_size_t(len(slots))
        trap, fuel = ctypes.POINTER(ffi.wasm_trap_t)(), ctypes.c_uint64()
        trap_address, fuel_address = ctypes.byref(trap), ctypes.byref(fuel)

        def run(allowance: int) -> tuple[int, int]:
            first_slot.i32, fuel.value = first_argument, allowance
            set_fuel(context, fuel)
            if error := call(context, function, slots, count, trap_address):
                raise wasmtime.WasmtimeError._from_ptr(
                    ctypes.cast(error, ctypes.POINTER(ffi.wasmtime_error_t))
                )
            if trap:
                with wasmtime.Trap._from_ptr(trap) as caught:
                    raise TrapError(caught.trap_code)
            get_fuel(context, fuel_address)
            return first_slot.i32, fuel.value

        return run

    def call(self, export: str, *arguments: int) -> int:
        """Make one call that runs none of a bot's code, and so is not charged for."""
        return self.bind(export, *arguments)(_AMPLE_FUEL)[0]

    def set_global(self, export: str, value: int) -> None:
        cast(wasmtime.Global, self._export(export)).set_value(self._store, value)

    def memory(self, at_least: int = 0) -> memoryview:
        """The memory as it is now, grown if need be. The view is good until `close`."""
        missing = at_least - self._memory.data_len(self._store)
        if missing > 0:
            self._memory.grow(self._store, -(-missing // _PAGE_BYTES))
        return memoryview(self._memory.get_buffer_ptr(self._store)).cast("B")

    def _export(self, name: str) -> object:
        return self._linker.get(self._store, "guest", name)
