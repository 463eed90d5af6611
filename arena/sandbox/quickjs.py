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

from arena.sandbox.machine import Machine, Program, compile_program

#: The guest's stack lies below this address; its data and heap lie above.
_HEAP_START: Final = 1 << 20
#: Small enough to overflow before the native stack, whose frames differ from one CPU to another.
_STACK_BYTES: Final = 128 << 10
#: harness.js leaves this in the mailbox, so that it can be found.
_MAILBOX_MARK: Final = bytes(range(255, 223, -1))
_MAILBOX_BYTES: Final = 2048


@dataclass(frozen=True, slots=True)
class _Image:
    """A started engine. The numbers are addresses in its memory."""

    program: Program
    heap: bytes
    mailbox: int
    harness: int
    undefined: int
    scratch: int


class Interpreter:
    """A JavaScript engine of its own for one bot, with harness.js loaded."""

    def __init__(self) -> None:
        with _starting:
            self._image = image = _start_engine()
        self.machine = Machine(image.program)
        memory = self.machine.memory(at_least=_HEAP_START + len(image.heap))
        memory[_HEAP_START:] = image.heap
        self.machine.set_global("__stack_pointer", _STACK_BYTES)
        self.mailbox = memory[image.mailbox : image.mailbox + _MAILBOX_BYTES]

    def run(self, json: bytes | None = None) -> bool:
        """Call the harness, with one argument or none. False if the call itself failed."""
        image, machine = self._image, self.machine
        if json and machine.call("new_from_json", *_send(machine, json), image.scratch):
            return False
        arguments = image.scratch, 1 if json else 0
        return not machine.call(
            "call_function", image.harness, image.undefined, *arguments, image.scratch + 4
        )

    def close(self) -> None:
        self.mailbox.release()
        self.machine.close()


@cache
def engine_digest() -> str:
    return hashlib.sha256(_read_wasm()).hexdigest()


def _read_wasm() -> bytes:
    # Importing the package would load its own engine, which is not wanted.
    path = metadata.distribution("quickjs-rs").locate_file("quickjs_rs/_guest.wasm")
    return Path(str(path)).read_bytes()


def _send(machine: Machine, data: bytes) -> tuple[int, int]:
    address = machine.call("qjs_alloc", len(data))
    machine.memory()[address : address + len(data)] = data
    return address, len(data)


_starting = threading.Lock()


@cache
def _start_engine() -> _Image:
    program = compile_program(_read_wasm())
    machine = Machine(program)
    machine.fuel = 1_000_000_000
    scratch = machine.call("qjs_alloc", 8)
    # Line endings depend on the checkout, and would change the fuel that a bot is seen to use.
    source = resources.files("arena.sandbox").joinpath("harness.js").read_text("utf-8")
    if machine.call("eval_code", *_send(machine, source.encode()), scratch):
        raise RuntimeError("the sandbox's harness does not run; reinstall lessonledger")
    undefined = machine.call("new_undefined")
    memory = bytes(machine.memory())
    machine.close()
    (harness,) = struct.unpack_from("<i", memory, scratch)
    mailbox = memory.index(_MAILBOX_MARK, scratch)
    return _Image(program, memory[_HEAP_START:], mailbox, harness, undefined, scratch)
