"""Finds out what a lowered kernel needs of the other devices of its mesh."""

import enum
from collections.abc import Iterator
from typing import Any

# After the kernel's buffers, XLA passes the mesh's table for the device and for the host, and then
# the barrier semaphore.
MESH_TABLES = 2
# Without those tables, a kernel asks NVSHMEM.
OWN_INDEX, PEER_ADDRESS, MULTIMEM_ADDRESS = "nvshmem_my_pe", "nvshmem_ptr", "nvshmemx_mc_ptr"


class Reach(enum.IntEnum):
    NOTHING = 0
    OWN_INDEX = 1
    PEERS = 2


def walk(op: Any) -> Iterator[Any]:
    """Yields the ops in the regions of `op`."""
    for region in op.regions:
        for block in region.blocks:
            for inner in block.operations:
                yield inner.operation
                yield from walk(inner.operation)


def callee_of(op: Any) -> str | None:
    is_direct = op.name == "llvm.call" and "callee" in op.attributes
    return str(op.attributes["callee"].value) if is_direct else None


def list_users(value: Any) -> list[Any]:
    return [use.owner.operation for use in value.uses]


def slot_of(op: Any) -> int:
    """Takes a user of the host function's table of buffers."""
    return int(op.attributes["rawConstantIndices"][0]) if op.name == "llvm.getelementptr" else 0


def _is_zero(value: Any) -> bool:
    is_constant = getattr(value.owner, "name", "") == "arith.constant"
    return is_constant and value.owner.attributes["value"].value == 0


def _gives_only_index(op: Any) -> bool:
    """Takes an op on the way from a table's address to its words. The first word is the index."""
    if op.name == "memref.load":
        return _is_zero(op.operands[1])
    steps = ("llvm.load", "llvm.insertvalue", "builtin.unrealized_conversion_cast")
    return op.name in steps and all(map(_gives_only_index, list_users(op.result)))


def find(host: Any, buffers: int) -> Reach:
    """Takes the simplified host function of a kernel with that many buffers."""
    callees = set(map(callee_of, walk(host)))
    if callees & {PEER_ADDRESS, MULTIMEM_ADDRESS}:
        return Reach.PEERS
    reach = Reach.OWN_INDEX if OWN_INDEX in callees else Reach.NOTHING
    for op in list_users(host.regions[0].blocks[0].arguments[1]):
        if (slot := slot_of(op)) < buffers:
            continue
        if slot >= buffers + MESH_TABLES or not all(map(_gives_only_index, list_users(op.result))):
            return Reach.PEERS
        reach = Reach.OWN_INDEX
    return reach
