"""One WebAssembly instance with no way out, and calls into it that are paid for in fuel.

`wasmtime.Func` looks up its own type on every call, which costs more than a simple bot's turn.
So calls go through the bindings to wasmtime's C API, and only this file touches those.
"""

import ctypes
from contextlib import suppress
from typing import Final, NamedTuple, cast

import wasmtime
from wasmtime import _ffi as ffi

MEMORY_BYTES: Final = 32 << 20
_PAGE_BYTES: Final = 1 << 16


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
    config.max_wasm_stack = 3 << 19
    config.memory_reservation = 2 * MEMORY_BYTES
    config.memory_may_move = False
    # The compiler's threads would be missing in a forked child.
    config.parallel_compilation = False
    # Without a writable cache folder, each process compiles for itself.
    with suppress(wasmtime.WasmtimeError):
        config.cache = True
    engine = wasmtime.Engine(config)
    return Program(engine, wasmtime.Module(engine, wasm))


class Machine:
    """Every import is a stub that returns zero: there is no clock, file, entropy or host call."""

    def __init__(self, program: Program) -> None:
        engine, module = program
        self._store = store = wasmtime.Store(engine)
        store.set_limits(memory_size=MEMORY_BYTES)
        self._linker = linker = wasmtime.Linker(engine)
        linker.define_unknown_imports_as_default_values(store, module)
        # Through the linker, exports can be fetched singly; listing all of them is slow.
        linker.define_instance(store, "guest", linker.instantiate(store, module))
        self._functions: dict[str, ffi.wasmtime_func_t] = {}
        self._memory = cast(wasmtime.Memory, self._export("memory"))
        self._context = store._context()
        self._slots = (ffi.wasmtime_val_raw_t * 8)()
        self._trap = ctypes.POINTER(ffi.wasm_trap_t)()
        self._fuel = ctypes.c_uint64()

    def close(self) -> None:
        self._linker.close()
        self._store.close()

    @property
    def fuel(self) -> int:
        ffi.wasmtime_context_get_fuel(self._context, self._fuel)
        return self._fuel.value

    @fuel.setter
    def fuel(self, amount: int) -> None:
        ffi.wasmtime_context_set_fuel(self._context, amount)

    def call(self, export: str, *arguments: int) -> int:
        """Call an export whose parameters and result are all 32-bit integers."""
        slots = self._slots
        for index, argument in enumerate(arguments):
            slots[index].i32 = argument
        function = self._functions.get(export)
        if function is None:
            function = self._functions[export] = cast(wasmtime.Func, self._export(export))._func
        error = ffi.wasmtime_func_call_unchecked(self._context, function, slots, 8, self._trap)
        if error:
            raise wasmtime.WasmtimeError._from_ptr(error)
        if self._trap:
            with wasmtime.Trap._from_ptr(self._trap) as trap:
                raise TrapError(trap.trap_code)
        result: int = slots[0].i32
        return result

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
