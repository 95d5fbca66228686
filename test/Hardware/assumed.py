"""Probes of mgpu's assumptions. Each relies on one, and would give other values if it failed.

Where timing matters, a probe goes round many times, and each thread sums up what it has seen.
"""

import dataclasses

import numpy as np
from copies import DRAIN, ON_BARRIER, count_up, probe_load
from operands import TYPES, narrow
from probe import (
    CLUSTER_SYNC,
    Probe,
    fill_smem,
    make_random,
    only,
    point,
    registers,
    repeat,
    wait,
)
from products import describe, run_wgmmas, store

WITHOUT_PROBES = {
    "a GPU would hang or fault if it failed": """
        barriers-meet-by-id early-return exit-releases-barrier mbarrier-init-fence pageable-memory
        starting-registers warp-waits-together
    """,
    "it needs Blackwell": """
        blocks-spread commit-passes-on commits-land-together descriptor-bit-46 implied-tmem-lanes
        pair-allocates-together tcgen05-fences tcgen05-pipelines tmem-load-used
    """,
    "it is about the driver, and probes have no host code": "free-waits pageable-copies",
    "it needs several GPUs": "multimem-atomics reductions-across-devices",
    "it is about a kernel or a compiler, not about a GPU": """
        discarded-values opaque-values shared-layout shared-neighbours warpgroup-grain
    """,
}

ROUNDS = 64
START = ".reg .b32 seen0, own, next, parity; mov.u32 seen0, 0; mad.lo.u32 own, tid, 4, SMEM;"
NOTE = "mad.lo.u32 seen0, seen0, 31, x;"
FRESH = "mad.lo.u32 x, turn, 1000, gid;"
FULL, EMPTY = "SMEM+1024", "SMEM+1032"


def assuming(assumption, *arguments, **options):
    return Probe(f"assumptions/{assumption}", *arguments, assumption=assumption, **options)


def summing(assumption, code, threads=32, blocks=8, smem=2048, data=None, **options):
    data = np.zeros(16, np.uint8) if data is None else data
    output = np.zeros(threads * blocks, np.uint32)
    code = START + code + store("seen", 1)
    return assuming(assumption, code, data, output, threads, blocks, smem=smem, **options)


def rounds(*lines):
    return repeat(0, ROUNDS, 1, "and.b32 parity, turn, 1;" + "".join(lines))


def init(**counts):
    places = {"full": FULL, "empty": EMPTY}
    inits = (f"mbarrier.init.shared.b64 [{places[name]}], {n};" for name, n in counts.items())
    return only("tid", 0, "".join(inits) + "fence.proxy.async;") + CLUSTER_SYNC


def arrive(barrier, modifiers=""):
    return f"mbarrier.arrive{modifiers}.shared.b64 _, [{barrier}];"


def dawdle(amount):
    """Takes a time that depends on `amount`, with work that the compiler must keep."""
    return repeat(0, amount, 1, "mad.lo.u32 seen0, seen0, seen0, 1;", "y")


def probe_warp_op_orders():
    converge = "movmatrix.sync.aligned.m8n8.trans.b16 seen0, seen0;"
    write = "and.b32 z, tid, 3;" + dawdle("z") + FRESH + "st.shared.u32 [own], x;"
    # ptxas moves a load ahead of the movmatrix unless its address comes from there.
    read = "and.b32 next, seen0, 124; add.u32 next, next, SMEM; ld.shared.u32 x, [next];" + NOTE
    return summing("warp-op-orders", rounds(write, converge, read, converge))


def probe_unobserved_phases():
    """Each round makes the first arrival of its second phase before it waits for its first."""
    test = f"mbarrier.test_wait.parity.shared.b64 p, [{FULL}], 0; selp.u32 x, 1, 2, p;"
    code = init(full=2) + rounds(arrive(FULL) * 3, test, NOTE, arrive(FULL), wait(FULL, 1))
    return summing("unobserved-phases", code, threads=1)


def probe_unwatched_barrier():
    code = init(full=1, empty=1)
    code += rounds(arrive(EMPTY), arrive(FULL), wait(FULL, "parity"), FRESH, NOTE)
    return summing("unwatched-barrier", code, threads=1)


def probe_relaxed_order():
    """Whoever has seen the second of two relaxed arrivals finds the first done."""
    test = f"mbarrier.test_wait.parity.shared.b64 p, [{FULL}], parity; selp.u32 x, 1, 2, p;"
    signal = only("tid", 0, arrive(FULL, ".relaxed.cta") + arrive(EMPTY, ".relaxed.cta"))
    look = only("tid", 32, wait(EMPTY, "parity") + test + NOTE + wait(FULL, "parity"))
    return summing(
        "relaxed-order", init(full=1, empty=1) + rounds(signal, look, "bar.sync 0;"), 64, 2
    )


def probe_cluster_scope():
    code = init(full=32) + "mov.u32 z, %cluster_ctarank; xor.b32 z, z, 1; .reg .b32 theirs;"
    code += "mapa.shared::cluster.u32 next, own, z; mapa.shared::cluster.u32 theirs, SMEM, z;"
    send = FRESH + "st.shared::cluster.u32 [next], x;"
    send += "mbarrier.arrive.shared::cluster.b64 _, [theirs+1024];"
    code += rounds(send, wait(FULL, "parity"), "ld.shared.u32 x, [own];", NOTE, CLUSTER_SYNC)
    return summing("cluster-scope", code, cluster=2)


def probe_finished_reads():
    """The source of a store is overwritten as soon as the store has read it."""
    send = (
        point("to", "OUT", "turn", 128)
        + "cp.async.bulk.global.shared::cta.bulk_group [to], [SMEM], 128;"
    )
    send += "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"
    free = only("tid", 0, send + arrive(EMPTY, ".relaxed.cta")) + wait(EMPTY, "parity")
    code = START + init(empty=1)
    code += rounds("st.shared.u32 [own], turn; fence.proxy.async; bar.sync 0;", free) + DRAIN
    output = np.zeros((ROUNDS, 32), np.uint32)
    return assuming("finished-reads", code, count_up(16), output, smem=2048)


def probe_async_across_blocks():
    """A block stores what its peer's copy has brought, with no proxy fence."""
    send = "mapa.shared::cluster.u32 next, SMEM, 1;" + point("from", "IN", "turn", 16)
    send += f"cp.async.bulk.shared::cluster.global.{ON_BARRIER} [next], [from], 16, [next+1024];"
    forward = f"mbarrier.arrive.expect_tx.shared.b64 _, [{FULL}], 16;" + wait(FULL, "parity")
    forward += point("to", "OUT", "turn", 16)
    forward += "cp.async.bulk.global.shared::cta.bulk_group [to], [SMEM], 16;" + DRAIN
    code = (
        START + init(full=1) + rounds(only("bid", 0, send), only("bid", 1, forward), CLUSTER_SYNC)
    )
    output = np.zeros(8 * ROUNDS, np.uint16)
    return assuming("async-across-blocks", code, count_up(16 * ROUNDS), output, 1, 2, 2, 2048)


def probe_repeated_copies():
    """ptxas makes one copy of those of all lanes, which is then why they do no harm."""
    code = fill_smem(512, 32) + "cp.async.bulk.global.shared::cta.bulk_group [OUT], [SMEM], 512;"
    output = np.zeros(256, np.uint16)
    return assuming("repeated-copies", code + DRAIN, count_up(512), output)


def multiply(assumption, seed, code):
    """`code` may run `PRODUCT`, which adds to c0 to c3 the product of what shared memory holds."""
    data = narrow(TYPES["f16"].draw_small_integers(make_random(seed, assumption), 2048), 16)
    start = fill_smem(4096, 128) + describe("left", 0, 128, 256) + describe("right", 2048, 128, 256)
    start += ".reg .b32 c<4>;" + "".join(f"mov.b32 c{i}, 0;" for i in range(4))
    note = "".join(f"mov.b32 x, c{i}; {NOTE}" for i in range(4))
    return summing(assumption, start + code + note, 128, 2, 4096, data)


PRODUCT = f"sync.aligned.m64n8k16.f32.f16.f16 {registers('c', 4)}, left, right, 1, 1, 1, 0, 0"


def probe_renamed_registers(seed):
    unfenced = run_wgmmas(PRODUCT).removeprefix("wgmma.fence.sync.aligned;")
    code = run_wgmmas(PRODUCT) + "mov.b32 x, c0;" + NOTE + "mov.b32 c0, c1;" + unfenced
    return multiply("renamed-registers", seed, code)


def probe_own_rows(seed):
    """Each warp rewrites its rows of A at its own pace."""
    rewrite = "mul.lo.u32 z, tid, 16; add.u32 next, z, SMEM; and.b32 z, z, 0x600;" + dawdle("z")
    # A square plus one is never 3, but the test keeps the store after the delay.
    rewrite += "mad.lo.u32 x, turn, 0x400, 0x3C003C00; setp.ne.u32 p, seen0, 3;"
    rewrite += "@p st.shared.u32 [next], x;"
    rewrite += "fence.proxy.async; bar.warp.sync -1;"
    return multiply(
        "wgmma-own-rows", seed, repeat(0, 4, 1, rewrite + run_wgmmas(PRODUCT) + "bar.warp.sync -1;")
    )


def probe_same_value_stores():
    write = "st.shared.u32 [SMEM], turn; bar.sync 0;"
    code = rounds(write, "ld.shared.u32 x, [SMEM];", NOTE, "bar.sync 0;")
    return summing("same-value-stores", code, 128, 2)


def probe_election():
    """Each block has another lowest lane."""
    code = "shl.b32 z, -1, bid; setp.lt.u32 q, tid, bid; @q bra END;"
    code += "elect.sync x|p, z; selp.u32 seen0, 100, x, p; END:"
    return summing("elect-lowest-lane", code, blocks=32)


def probe_residency():
    """Each block counts itself in, and polls a bounded number of times for the others."""
    blocks = 100
    poll = "ld.acquire.gpu.global.u32 x, [OUT]; setp.eq.u32 p, x, 100; @p bra END;"
    code = "red.release.gpu.global.add.u32 [OUT], 1;" + repeat(0, 1 << 16, 1, poll)
    code += "END:" + point("to", "OUT", "gid", 4) + "st.global.u32 [to+4], x;"
    output = np.zeros(1 + blocks, np.uint32)
    return assuming("resident-together", code, count_up(16), output, 1, blocks)


def probe_wmma_rows():
    """CUDA's guide allows these strides."""
    shape, sums = "sync.aligned.row.m16n16k16.global.f32", registers("c", 8)
    code = f".reg .b32 c<8>; wmma.load.c.{shape} {sums}, [IN], 20;"
    code += f"wmma.store.d.{shape} [OUT], {sums}, 28;"
    data, output = np.arange(16 * 20, dtype=np.uint32), np.zeros(16 * 28, np.uint32)
    return assuming("wmma-rows", code, data, output)


def probe_float_sums():
    """Small whole numbers add up to the same in any order."""
    code = "cvt.rn.f32.u32 x, tid; red.global.add.f32 [OUT], x;"
    output = np.zeros(1, np.float32)
    return assuming("float-sum-order", code, count_up(16), output, 128, 16)


def probe_uncached_map():
    probe = probe_load("", "u16", (32, 4), (32, 4), (0, 0))
    name = "uncached-tensor-map"
    return dataclasses.replace(probe, name=f"assumptions/{name}", assumption=name)


def probe_shared_layout():
    """It only looks at the address, since a misaligned access would fault."""
    return Probe(
        "assumptions/shared-start",
        "st.shared.u32 [SMEM], 0; st.global.u32 [OUT], SMEM;",
        count_up(16),
        np.zeros(1, np.uint32),
        1,
    )


def list_probes(seed):
    return [
        probe_warp_op_orders(),
        probe_unobserved_phases(),
        probe_unwatched_barrier(),
        probe_relaxed_order(),
        probe_cluster_scope(),
        probe_finished_reads(),
        probe_async_across_blocks(),
        probe_repeated_copies(),
        probe_renamed_registers(seed),
        probe_own_rows(seed),
        probe_same_value_stores(),
        probe_election(),
        probe_residency(),
        probe_wmma_rows(),
        probe_float_sums(),
        probe_uncached_map(),
        probe_shared_layout(),
    ]
