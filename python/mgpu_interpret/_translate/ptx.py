"""The PTX instructions that only synchronise, and the op that each is."""

import dataclasses
from collections.abc import Iterator

from mgpu_interpret import _native
from mgpu_interpret._translate.ir import UnsupportedError

_SCOPES = {"cta": "block", "cluster": "cluster", "gpu": "device", "sys": "system"}
_ORDERS = ("sc", "acq_rel", "acquire", "release")
# No barrier, and no count of threads or groups, is as high.
_NUMBERS = range(2**31)

# By the instruction's name and its modifiers, less `.aligned`. There is an op for each count of
# operands. In it, {0} stands for the first operand as a value, and {n} for it as a literal.
_NAMED_BARRIERS = {
    "sync": {1: "mgpu.barrier.sync id {0}", 2: "mgpu.barrier.sync id {0} threads {1}"},
    "arrive": {2: "mgpu.barrier.arrive id {0} threads {1}"},
}
_OPS: dict[str, dict[str, dict[int, str]]] = {
    **{
        name: {block + verb: ops for verb, ops in _NAMED_BARRIERS.items() for block in ("", "cta ")}
        for name in ("bar", "barrier")
    },
    "barrier.cluster": {
        "arrive": {0: "mgpu.cluster.arrive"},
        "arrive release": {0: "mgpu.cluster.arrive"},
        "arrive relaxed": {0: "mgpu.cluster.arrive relaxed"},
        "wait": {0: "mgpu.cluster.wait"},
        "wait acquire": {0: "mgpu.cluster.wait"},
    },
    "fence": {
        **{ptx: {0: f"mgpu.fence acq_rel scope {scope}"} for ptx, scope in _SCOPES.items()},
        **{
            f"{order} {ptx}": {0: f"mgpu.fence {order} scope {scope}"}
            for order in _ORDERS
            for ptx, scope in _SCOPES.items()
        },
    },
    "fence.proxy.async": {
        "": {0: "mgpu.fence.proxy_async"},
        "global": {0: "mgpu.fence.proxy_async gmem"},
        "shared::cta": {0: "mgpu.fence.proxy_async smem"},
        "shared::cluster": {0: "mgpu.fence.proxy_async cluster_smem"},
    },
    # Of the two halves, the issuer's stands for the fence. Only a lowered run asks for both.
    "fence.proxy.async::generic": {
        "release sync_restrict::shared::cta cluster": {0: ""},
        "acquire sync_restrict::shared::cluster cluster": {
            0: "mgpu.fence.proxy_async cluster_smem"
        },
    },
    "fence.proxy.alias": {"": {0: "mgpu.fence.proxy_alias"}},
    "fence.mbarrier_init.release.cluster": {"": {0: "mgpu.fence.mbarrier_init"}},
    "griddepcontrol.wait": {"": {0: "mgpu.grid.wait"}},
    "tcgen05.fence::before_thread_sync": {"": {0: "mgpu.tcgen05.fence before"}},
    "tcgen05.fence::after_thread_sync": {"": {0: "mgpu.tcgen05.fence after"}},
    "tcgen05.wait::ld": {"sync": {0: "mgpu.tmem.wait_load"}},
    "tcgen05.wait::st": {"sync": {0: "mgpu.tmem.wait_store"}},
    "wgmma.fence": {"sync": {0: "mgpu.wgmma.fence"}},
    "wgmma.commit_group": {"sync": {0: "mgpu.wgmma.commit"}},
    "wgmma.wait_group": {"sync": {1: "mgpu.wgmma.wait {n}"}},
    "cp.async.bulk.commit_group": {"": {0: "mgpu.bulk.commit"}},
    "cp.async.bulk.wait_group": {
        "": {1: "mgpu.bulk.wait {n}"},
        "read": {1: "mgpu.bulk.wait {n} read"},
    },
    "cp.async.commit_group": {"": {0: "mgpu.cp_async.commit"}},
    "cp.async.wait_group": {"": {1: "mgpu.cp_async.wait {n}"}},
}
# An agent's lanes are always together, and no check depends on time.
_WITHOUT_EFFECT = ("bar.warp.sync", "nanosleep")


@dataclasses.dataclass(frozen=True)
class Argument:
    """An operand of the inline assembly."""

    position: int


@dataclasses.dataclass(frozen=True)
class Instruction:
    op: str
    # For the op's format fields.
    operands: tuple[int | Argument, ...]
    # What it is predicated on, and the value that this must have.
    guard: Argument | None
    runs_if: bool


def _translate_one(parsed: _native.PtxInstruction, arguments: int) -> Instruction | None:
    unsupported = UnsupportedError(f"the PTX instruction '{' '.join(parsed.text.split())}'")

    def argument(operand: _native.PtxOperand) -> Argument:
        if operand.register is None or operand.register >= arguments:
            raise unsupported
        return Argument(operand.register)

    def read(operand: _native.PtxOperand) -> int | Argument:
        if operand.is_negated:
            raise unsupported
        number = operand.integer
        return number if number is not None and number in _NUMBERS else argument(operand)

    opcode, count = parsed.opcode, len(parsed.operands)
    if not opcode.exists(count):
        raise unsupported
    if opcode.name in _WITHOUT_EFFECT:
        return None
    modifiers = " ".join(word for word in opcode.modifiers if word != "aligned")
    op = _OPS.get(opcode.name, {}).get(modifiers, {}).get(count)
    if op is None:
        raise unsupported
    operands = tuple(map(read, parsed.operands))
    if "{n}" in op:
        if isinstance(operands[0], Argument):
            raise unsupported
        op, operands = op.format(n=operands[0]), ()
    guard = parsed.guard
    runs_if = not (guard and guard.is_negated)
    return Instruction(op, operands, argument(guard) if guard else None, runs_if) if op else None


def translate(ptx: str, arguments: int) -> Iterator[Instruction]:
    """`arguments` counts the operands of the inline assembly."""
    try:
        # The last statement may lack its semicolon, or end in a comment.
        instructions = _native.parse_ptx(f"{ptx}\n;", arguments)
    except ValueError as error:
        raise UnsupportedError(f"the PTX '{' '.join(ptx.split())}', since {error}") from None
    return filter(None, (_translate_one(parsed, arguments) for parsed in instructions))
