"""The PTX instructions that only synchronise, and the op that each is."""

import dataclasses
import re
from collections.abc import Iterator

from mgpu_interpret._translate.ir import UnsupportedError

_BARRIER = r"(?:bar|barrier)(?:\.cta)?"
_ALIGNED = r"(?:\.sync)?(?:\.aligned)?"
# A leading zero would mean octal, and no operand needs more digits.
_NUMBER = r"(?:0|[1-9][0-9]{0,8})"
_OPERAND = rf"(\$?{_NUMBER})"
_ONE_WAY_FENCE = r"fence\.proxy\.async::generic"
_SCOPES = {"cta": "block", "cluster": "cluster", "gpu": "device", "sys": "system"}

# In an op, {0} stands for the first operand as a value, and \1 for its text.
_INSTRUCTIONS = {
    rf"{_BARRIER}\.sync{_ALIGNED} {_OPERAND}": "mgpu.barrier.sync id {0}",
    rf"{_BARRIER}\.sync{_ALIGNED} {_OPERAND}, ?{_OPERAND}": "mgpu.barrier.sync id {0} threads {1}",
    rf"{_BARRIER}\.arrive{_ALIGNED} {_OPERAND}, ?{_OPERAND}": (
        "mgpu.barrier.arrive id {0} threads {1}"
    ),
    rf"barrier\.cluster\.arrive(?:\.release)?{_ALIGNED}": "mgpu.cluster.arrive",
    rf"barrier\.cluster\.arrive\.relaxed{_ALIGNED}": "mgpu.cluster.arrive relaxed",
    rf"barrier\.cluster\.wait(?:\.acquire)?{_ALIGNED}": "mgpu.cluster.wait",
    r"fence\.proxy\.async": "mgpu.fence.proxy_async",
    r"fence\.proxy\.async\.global": "mgpu.fence.proxy_async gmem",
    r"fence\.proxy\.async\.shared::cta": "mgpu.fence.proxy_async smem",
    r"fence\.proxy\.async\.shared::cluster": "mgpu.fence.proxy_async cluster_smem",
    # Of the two halves, the issuer's stands for the fence. Only a lowered run asks for both.
    rf"{_ONE_WAY_FENCE}\.release\.sync_restrict::shared::cta\.cluster": "",
    rf"{_ONE_WAY_FENCE}\.acquire\.sync_restrict::shared::cluster\.cluster": (
        "mgpu.fence.proxy_async cluster_smem"
    ),
    r"fence\.proxy\.alias": "mgpu.fence.proxy_alias",
    **{
        rf"fence\.(sc|acq_rel|acquire|release)\.{ptx}": rf"mgpu.fence \1 scope {scope}"
        for ptx, scope in _SCOPES.items()
    },
    **{rf"fence\.{ptx}": f"mgpu.fence acq_rel scope {scope}" for ptx, scope in _SCOPES.items()},
    r"griddepcontrol\.wait": "mgpu.grid.wait",
    r"fence\.mbarrier_init\.release\.cluster": "mgpu.fence.mbarrier_init",
    r"tcgen05\.fence::(before|after)_thread_sync": r"mgpu.tcgen05.fence \1",
    rf"tcgen05\.wait::ld{_ALIGNED}": "mgpu.tmem.wait_load",
    rf"tcgen05\.wait::st{_ALIGNED}": "mgpu.tmem.wait_store",
    rf"wgmma\.fence{_ALIGNED}": "mgpu.wgmma.fence",
    rf"wgmma\.commit_group{_ALIGNED}": "mgpu.wgmma.commit",
    rf"wgmma\.wait_group{_ALIGNED} ({_NUMBER})": r"mgpu.wgmma.wait \1",
    r"cp\.async\.bulk\.commit_group": "mgpu.bulk.commit",
    rf"cp\.async\.bulk\.wait_group ({_NUMBER})": r"mgpu.bulk.wait \1",
    rf"cp\.async\.bulk\.wait_group\.read ({_NUMBER})": r"mgpu.bulk.wait \1 read",
    r"cp\.async\.commit_group": "mgpu.cp_async.commit",
    rf"cp\.async\.wait_group ({_NUMBER})": r"mgpu.cp_async.wait \1",
    # An agent's lanes are always together, and no check depends on time.
    r"(?:bar\.warp\.sync|nanosleep\.u32)\b.*": "",
}


@dataclasses.dataclass(frozen=True)
class Instruction:
    op: str
    # For the op's format fields. Each is a number, or "$2" for an operand of the inline assembly.
    operands: tuple[str, ...]
    # The operand that it is predicated on, and the value that this must have.
    guard: str | None
    runs_if: bool


def translate(ptx: str) -> Iterator[Instruction]:
    for statement in re.sub(r"//.*|[{}]", "", ptx).split(";"):
        text = " ".join(statement.split())
        if not text:
            continue
        negation, guard = None, None
        if guarded := re.match(rf"@(!?)(\${_NUMBER}) ", text):
            negation, guard = guarded.groups()
        for pattern, op in _INSTRUCTIONS.items():
            if match := re.fullmatch(pattern, text[guarded.end() :] if guarded else text):
                if op:
                    operands = match.groups() if "{" in op else ()
                    yield Instruction(match.expand(op), operands, guard, not negation)
                break
        else:
            raise UnsupportedError(f"the PTX instruction '{text}'")
