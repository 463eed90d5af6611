"""The glue to the QuickJS build inside `quickjs-rs`, whose exports are private to that package.

Starting the engine and compiling the harness is done once in a process. Each bot then gets a new
instance, with a copy of the heap as it was at that moment.
"""

import hashlib
import struct
import threading
from dataclasses import dataclass
from functools import cache
from importlib import metadata, resources
from pathlib import Path
from typing import Final

from arena.sandbox.fuel_surcharge import with_surcharges
from arena.sandbox.machine import Machine, Program, compile_program

#: The guest's stack lies below this address; its data and heap lie above.
_HEAP_START: Final = 1 << 20
#: Small enough that JavaScript overflows it before the native stack, whose frames differ by CPU.
_STACK_BYTES: Final = 128 << 10
#: harness.js leaves this in the mailbox, so that it can be found.
_MAILBOX_MARK: Final = bytes(range(255, 223, -1))
_MAILBOX_BYTES: Final = 2048

_starting = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Image:
    """A started engine. The numbers are addresses in its memory."""

    program: Program
    heap: bytes
    mailbox: int
    harness: int
    undefined: int
    argument: int


class Interpreter:
    """A JavaScript engine of its own for one bot, with harness.js loaded. `setup` is JSON."""

    def __init__(self, setup: bytes) -> None:
        with _starting:
            image = _start_engine()
        self._machine = Machine(image.program)
        memory = self._machine.memory(at_least=_HEAP_START + len(image.heap))
        memory[_HEAP_START:] = image.heap
        self._machine.set_global("__stack_pointer", _STACK_BYTES)
        self.mailbox = memory[image.mailbox : image.mailbox + _MAILBOX_BYTES]
        if self._machine.call("new_from_json", *_send(self._machine, setup), image.argument):
            raise RuntimeError("the sandbox refused its setup")
        #: Calls the harness on the given fuel. Returns 0 if the call worked, and the fuel left.
        self.run = self._machine.bind(
            "call_function", image.harness, image.undefined, image.argument, 1, image.argument + 4
        )

    def close(self) -> None:
        self.mailbox.release()
        self._machine.close()


@cache
def engine_digest() -> str:
    return hashlib.sha256(_read_wasm()).hexdigest()


@cache
def _read_wasm() -> bytes:
    # Importing the package would load its own engine, which is not wanted.
    path = metadata.distribution("quickjs-rs").locate_file("quickjs_rs/_guest.wasm")
    return with_surcharges(Path(str(path)).read_bytes())


def _send(machine: Machine, data: bytes) -> tuple[int, int]:
    address = machine.call("qjs_alloc", len(data))
    machine.memory()[address : address + len(data)] = data
    return address, len(data)


@cache
def _start_engine() -> _Image:
    program = compile_program(_read_wasm())
    machine = Machine(program)
    scratch = machine.call("qjs_alloc", 8)
    # Read as text, so that a checkout's line endings cannot change the heap, and with it the fuel.
    source = resources.files("arena.sandbox").joinpath("harness.js").read_text("utf-8")
    if machine.call("eval_code", *_send(machine, source.encode()), scratch):
        raise RuntimeError("the sandbox's harness does not run; reinstall lessonledger")
    undefined = machine.call("new_undefined")
    memory = bytes(machine.memory())
    machine.close()
    (harness,) = struct.unpack_from("<i", memory, scratch)
    mailbox = memory.index(_MAILBOX_MARK, scratch)
    return _Image(program, memory[_HEAP_START:], mailbox, harness, undefined, scratch)
