"""Builds, in host code, the tables of addresses that XLA would pass to a kernel."""

from collections.abc import Sequence

from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.ir import Builder, quote
from mgpu_interpret._translate.memory import Allocation, allocate_global

POINTER = "!llvm.ptr"
_WORD_BYTES = 8
# Those before the addresses in a mesh's table. The first is the device's index.
_HEADER_WORDS = 4
_BARRIER_SEMAPHORES = 1024


def constant(b: Builder, value: int, type_: str = "i64") -> str:
    return b.value(f"arith.constant {value} : {type_}")


def to_word(b: Builder, pointer: str) -> str:
    return b.value(f"llvm.ptrtoint {pointer} : {POINTER} to i64")


def to_pointer(b: Builder, word: str) -> str:
    return b.value(f"llvm.inttoptr {word} : i64 to {POINTER}")


def address_of(b: Builder, buffer: Allocation) -> str:
    typed = f"{buffer.value} : {buffer.type} -> index"
    index = b.value(f"memref.extract_aligned_pointer_as_index {typed}")
    return b.value(f"arith.index_cast {index} : index to i64")


def _call(b: Builder, function: str, words: Sequence[str], text: str = "") -> None:
    label = f" text {quote(text)}" if text else ""
    types = ", ".join(["i64"] * len(words))
    b.op(f"mgpu.extern_call {quote(function)}{label}({', '.join(words)}) : ({types}) -> ()")


def multimem_address(b: Builder, word: str) -> str:
    return b.value(f'mgpu.extern_call "mgpui_multimem_address"({word}) : (i64) -> i64')


def peer_address(b: Builder, word: str, device: str) -> str:
    return b.value(f'mgpu.extern_call "mgpui_peer_address"({word}, {device}) : (i64, i32) -> i64')


def allocate(b: Builder, words: int) -> str:
    return b.value(f"llvm.alloca {constant(b, max(words, 1))} x i64 : (i64) -> {POINTER}")


def slot(b: Builder, table: str, position: int) -> str:
    return b.value(f"llvm.getelementptr {table}[{position}] : ({POINTER}) -> {POINTER}, i64")


def row(b: Builder, table: str, length: int, index: str) -> str:
    """Takes an i32."""
    typed = f"({POINTER}, i32) -> {POINTER}, !llvm.array<{length} x i64>"
    return b.value(f"llvm.getelementptr {table}[{index}] : {typed}")


def fill(b: Builder, table: str, words: Sequence[str], start: int = 0) -> None:
    for position, word in enumerate(words, start):
        b.op(f"llvm.store {word}, {slot(b, table, position)} : i64, {POINTER}")


def of(b: Builder, words: Sequence[str]) -> str:
    table = allocate(b, len(words))
    fill(b, table, words)
    return table


def seal(b: Builder, table: str) -> None:
    """Lets kernels read the table, which nothing writes again."""
    _call(b, "mgpui_seal", [to_word(b, table)])


def spread(b: Builder, copies: Sequence[Allocation], has_multimem: bool) -> list[str]:
    """Gives each device its copy of a buffer, and returns their addresses."""
    addresses = [address_of(b, copy) for copy in copies]
    _call(b, "mgpui_spread", addresses, "multimem" if has_multimem else "")
    return addresses


def new_barrier_semaphore(b: Builder) -> Allocation:
    buffer = allocate_global(b, "barrier semaphore", (_BARRIER_SEMAPHORES,), tiles.I32)
    size = _BARRIER_SEMAPHORES * tiles.I32.itemsize
    _call(b, "memset", [address_of(b, buffer), constant(b, 0), constant(b, size)])
    return buffer


def count_devices(words: int, buffers: int) -> int:
    """Takes the size of a table like those of `for_mesh`."""
    return (words - _HEADER_WORDS) // buffers - 1


def for_mesh(b: Builder, addresses: Sequence[Sequence[str]], has_multimem: bool) -> list[str]:
    """Takes each buffer's address on each device. Returns the address of each device's table."""
    # Host code encodes a tensor map for a peer even where no copy goes there, as at the end of a
    # chain of devices. So the words round those of the peers are addresses too.
    words = [addresses[0][0]] * _HEADER_WORDS + [word for each in addresses for word in each]
    words += [multimem_address(b, each[0]) if has_multimem else each[0] for each in addresses]
    count, size = len(addresses[0]), constant(b, len(words) * _WORD_BYTES)
    table = allocate(b, count * len(words))
    fill(b, table, words)
    starts = [to_word(b, slot(b, table, device * len(words))) for device in range(count)]
    for start in starts[1:]:
        _call(b, "memcpy", [start, starts[0], size])
    for device in range(count):
        fill(b, table, [constant(b, device)], device * len(words))
    seal(b, table)
    return starts
