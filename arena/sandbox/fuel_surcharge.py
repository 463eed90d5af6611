"""A surcharge in fuel for each step along a prototype chain.

Fuel counts instructions, and such a step is a few instructions that can each miss the CPU's cache.
Without it, `instanceof` on a long chain takes ten times as long as other work on that fuel.
"""

from typing import Final

#: `object->shape->proto` in the pinned build of QuickJS: i32.load offset=16, i32.load offset=44.
_STEP: Final = bytes.fromhex("280210 28022c")
#: `i32.const 0; drop` costs one unit of fuel, and compiles to nothing.
_SURCHARGE: Final = bytes.fromhex("4100 1a") * 64
_HEADER_BYTES: Final = 8
_CODE_SECTION: Final = 10


def with_surcharges(wasm: bytes) -> bytes:
    """A module is a header, then sections that each have an id, a size and their content."""
    rewritten, at = wasm[:_HEADER_BYTES], _HEADER_BYTES
    while at < len(wasm):
        section = wasm[at]
        content, at = _read_sized(wasm, at + 1)
        if section == _CODE_SECTION:
            content = _surcharged_functions(content)
        rewritten += bytes([section]) + _sized(content)
    return rewritten


def _surcharged_functions(code: bytes) -> bytes:
    count, at = _read_number(code, 0)
    pieces = [code[:at]]
    for _ in range(count):
        body, at = _read_sized(code, at)
        pieces.append(_sized(body.replace(_STEP, _STEP + _SURCHARGE)))
    return b"".join(pieces)


def _read_sized(data: bytes, at: int) -> tuple[bytes, int]:
    size, at = _read_number(data, at)
    return data[at : at + size], at + size


def _read_number(data: bytes, at: int) -> tuple[int, int]:
    """In LEB128: seven bits a byte, lowest first, with the top bit set on all but the last."""
    if data[at] < 0x80:
        return data[at], at + 1
    rest, end = _read_number(data, at + 1)
    return rest << 7 | data[at] & 0x7F, end


def _sized(content: bytes) -> bytes:
    """LEB128 may be padded, so every size takes four bytes."""
    size = len(content)
    return bytes([*(size >> shift & 0x7F | 0x80 for shift in (0, 7, 14)), size >> 21]) + content
