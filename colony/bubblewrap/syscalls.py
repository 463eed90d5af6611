"""A seccomp filter for what namespaces leave open.

Limits on memory and CPU are for each process, so the guest may start threads but no process, and
may hold no memory outside its address space. Namespaces also let through the user's kernel
keyring, and sockets to a virtual machine's host.
"""

import errno
import platform
import struct
from typing import Final

#: Each machine's audit code, and its column in the tables of system calls.
_MACHINES: Final = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
_CLONE: Final = (56, 220)
_CLONE3: Final = 435
_DENIED: Final = {
    "fork": (57, None),
    "vfork": (58, None),
    "unshare": (272, 97),
    "ptrace": (101, 117),
    "socket": (41, 198),
    "io_uring_setup": (425, 425),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
}
_CLONE_THREAD, _X32_CALL = 0x10000, 0x40000000

# Classic BPF: its opcodes, the offsets in `struct seccomp_data`, and the verdicts.
_LOAD, _EQUALS, _HAS_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_REFUSE: Final = _FAIL | errno.EPERM


def seccomp_filter() -> bytes:
    if (machine := platform.machine()) not in _MACHINES:
        raise ValueError(f"The sandbox runs on {' and '.join(_MACHINES)}, not on {machine}")
    architecture, column = _MACHINES[machine]
    denied = [number for row in _DENIED.values() if (number := row[column]) is not None]
    return b"".join(
        [
            _step(_LOAD, _ARCHITECTURE),
            _unless_equal(architecture, _REFUSE),
            _step(_LOAD, _NUMBER),
            _when(_HAS_BIT, _X32_CALL, _REFUSE),
            *(_when(_EQUALS, number, _REFUSE) for number in denied),
            # A filter cannot read clone3's flags. Told that it is missing, libc uses clone.
            _when(_EQUALS, _CLONE3, _FAIL | errno.ENOSYS),
            _unless_equal(_CLONE[column], _ALLOW),
            _step(_LOAD, _FIRST_ARGUMENT),
            _when(_HAS_BIT, _CLONE_THREAD, _ALLOW),
            _step(_RETURN, _REFUSE),
        ]
    )


def _when(test: int, value: int, verdict: int) -> bytes:
    return _step(test, value, skip_if_false=1) + _step(_RETURN, verdict)


def _unless_equal(value: int, verdict: int) -> bytes:
    return _step(_EQUALS, value, skip_if_true=1) + _step(_RETURN, verdict)


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)
