"""A run lists each assumption that it needs and no other, and --strict makes it an error."""

import re

import pytest
from cases import read_programs
from harness import FAILED, ROOT, interpret
from ptx_kernels import (
    BULK_DRAIN,
    BULK_STORE,
    CLUSTER_SYNC,
    block,
    fill_128_bytes,
    judge,
    poll,
    run,
    thread,
    wait,
)

INIT = thread(0, "mbarrier.init.shared.b64 [SMEM], 1;")
ARRIVE = "mbarrier.arrive.shared.b64 state, [SMEM];"
COMMIT = "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [SMEM];"
FILL = thread(0, "st.shared.v4.u32 [SMEM+128], {t, t, t, t};") + "fence.proxy.async; bar.sync 0;"
OWN_WORD = "shl.b32 a, t, 2; add.u32 a, a, SMEM;"
STORE_X = "mul.wide.u32 g, t, 4; add.u64 g, g, OUT; st.global.u32 [g], x;"
MMA = "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {y, z}, {t}, {t}, {t, t};"
SYNCWARP = "bar.warp.sync 0xffffffff;"
OTHER_FLAG = "ld.relaxed.gpu.global.u32 y, [OUT+4];"
SHUFFLE = "shfl.sync.idx.b32 x, t, 0, 31, -1;"
HALF_SYNC = "and.b32 b, t, 16; shl.b32 b, 0xffff, b; bar.warp.sync b;"
STORE_AND_ARRIVE = thread(0, "st.shared.u32 [SMEM], 1;") + "bar.arrive 1, 32;"
STORE_MATRIX = (
    "shl.b32 a, t, 4; add.u32 a, a, SMEM; stmatrix.sync.aligned.m8n8.x1.shared.b16 [a+128], {t};"
)
ALLOC = (
    "setp.lt.u32 p, t, 32; @p tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [SMEM], 32;"
    "bar.sync 0; ld.shared.u32 a, [SMEM];"
)
DEALLOC = "setp.lt.u32 p, t, 32; @p tcgen05.dealloc.cta_group::1.sync.aligned.b32 a, 32;"
OWN_QUARTER = "and.b32 b, t, 96; shl.b32 b, b, 16; add.u32 b, b, a;"
TMEM_STORE = "tcgen05.st.sync.aligned.32x32b.x1.b32 [b], {t}; tcgen05.wait::st.sync.aligned;"
TMEM_LOAD = "tcgen05.ld.sync.aligned.32x32b.x1.b32 {x}, [b];"
HAND_OVER = "tcgen05.fence::before_thread_sync; bar.sync 0; tcgen05.fence::after_thread_sync;"
PAIR = {"threads": 1, "blocks": 2, "cluster": 2}
WARP = {"threads": 32}


def peer_message(scope):
    return [
        INIT + CLUSTER_SYNC + "mapa.shared::cluster.u32 a, SMEM, 1;",
        block(0, "st.global.u32 [OUT], 7;"),
        block(0, f"mbarrier.arrive.release.{scope}.shared::cluster.b64 _, [a];"),
        block(1, wait(0, f".acquire.{scope}"), "ld.global.u32 x, [OUT];"),
        CLUSTER_SYNC,
    ]


def two_phases(signaller, between=""):
    """All lanes wait for the first phase, and one then starts the second."""
    first = [INIT, "bar.sync 0;", thread(signaller, ARRIVE), wait(0), between]
    return [*first, thread(signaller, ARRIVE, wait(1))]


def relaxed_start(fence):
    return [
        INIT + fence + "barrier.cluster.arrive.relaxed; barrier.cluster.wait;",
        "mapa.shared::cluster.u32 a, SMEM, 1;",
        block(0, "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [a];"),
        block(1, wait(0, ".acquire.cluster")),
        CLUSTER_SYNC,
    ]


def refill_from_peer(fence):
    """Block 0 copies over what block 1 has copied out."""
    return [
        INIT + FILL + CLUSTER_SYNC,
        block(1, BULK_STORE, BULK_DRAIN),
        CLUSTER_SYNC + fence,
        block(0, BULK_STORE, BULK_DRAIN),
    ]


def elected_store(waiter):
    return [
        FILL + "elect.sync x|p, 0xffffffff; setp.eq.u32 q, t, 0;",
        f"@p {BULK_STORE} @p cp.async.bulk.commit_group; @{waiter} cp.async.bulk.wait_group 0;",
    ]


def float_sums(between):
    add = "red.global.add.f32 [OUT], 0f3DCCCCCD;"
    return [thread(0, add), between, thread(32, add)]


def multicast_commit(peer):
    commit = "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.multicast::cluster"
    issuer = block(0, f"mov.b16 h, 3; {commit}.b64 [SMEM], h;", wait(0, ".acquire.cluster"))
    return [INIT + CLUSTER_SYNC, issuer, block(1, peer), CLUSTER_SYNC]


def copy_to_tmem(version):
    """Every row of the source is the same 16 bytes."""
    rows = fill_128_bytes(1024, "t")
    return [
        ALLOC + "bar.sync 0;",
        thread(
            0,
            "mbarrier.init.shared.b64 [SMEM+8], 1;" + rows + "fence.proxy.async;",
            "add.u32 b, SMEM, 1024; shr.u32 b, b, 4; cvt.u64.u32 d, b;",
            f"or.b64 d, d, {version << 46}; tcgen05.cp.cta_group::1.128x128b [a], d;",
            "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [SMEM+8];",
            wait(0, barrier="SMEM+8"),
        ),
        HAND_OVER,
        DEALLOC,
    ]


def overwrite_source(between):
    """Lane 0 learns that its copy has read the source, and lane 1 overwrites that."""
    drain = "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"
    store = thread(1, "st.shared.u32 [SMEM+128], t;")
    return [FILL, thread(0, BULK_STORE, drain), between, store]


def two_arrivals(order):
    """Whoever has seen the second counts on the first."""
    inits = thread(0, "mbarrier.init.shared.b64 [SMEM], 1; mbarrier.init.shared.b64 [SMEM+8], 1;")
    arrivals = (f"mbarrier.arrive.{order}.cta.shared.b64 _, [SMEM+{at}];" for at in (0, 8))
    test = "mbarrier.test_wait.parity.shared.b64 p, [SMEM], 0; selp.u32 x, 1, 0, p;"
    reader = thread(32, wait(0, barrier="SMEM+8"), test, STORE_X, wait(0))
    return [inits, "bar.sync 0;", thread(0, *arrivals), reader]


def store_then_commit(direct):
    return [
        INIT + "bar.sync 0;",
        thread(32, "st.shared.u32 [SMEM+16], 7;"),
        f"setp.lt.u32 p, t, {96 if direct else 64}; @p bar.sync 1, {96 if direct else 64};",
        thread(0, COMMIT),
        thread(64, wait(0), "ld.shared.u32 x, [SMEM+16];"),
    ]


def write_to_peer(sync):
    group = "cta_group::2.sync.aligned"
    rows = fill_128_bytes(1024, "t")
    return [
        thread(0, "mbarrier.init.shared.b64 [SMEM+8], 1;" + rows + "fence.proxy.async;"),
        CLUSTER_SYNC + f"tcgen05.alloc.{group}.shared::cta.b32 [SMEM], 32;",
        sync + "ld.shared.u32 a, [SMEM];",
        "add.u32 b, SMEM, 1024; shr.u32 b, b, 4; cvt.u64.u32 d, b;",
        f"or.b64 d, d, {1 << 46}; mov.b16 h, 3;",
        block(
            0,
            thread(
                0,
                "tcgen05.cp.cta_group::2.128x128b [a], d; tcgen05.commit.cta_group::2"
                ".mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [SMEM+8], h;",
            ),
        ),
        wait(0, ".acquire.cluster", "SMEM+8"),
        f"tcgen05.fence::after_thread_sync; {CLUSTER_SYNC} tcgen05.dealloc.{group}.b32 a, 32;",
    ]


def two_wgmmas(fence):
    """The second starts from constants, in the registers that have just been stored."""
    rows = "shl.b32 a, t, 4; add.u32 a, a, SMEM; st.shared.v4.u32 [a], {0, 0, 0, 0};"
    product = (
        "mov.f32 f0, 1.0; mov.f32 f1, 1.0; mov.f32 f2, 1.0; mov.f32 f3, 1.0; FENCE"
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {f0, f1, f2, f3}, d, d, 1, 1, 1, 0, 0;"
        "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
        "add.f32 f0, f0, f1; mov.b32 x, f0;" + STORE_X
    )
    return [
        ".reg .f32 f<4>;" + rows + "fence.proxy.async; bar.sync 0;",
        "shr.u32 b, SMEM, 4; cvt.u64.u32 d, b;",
        product.replace("FENCE", "wgmma.fence.sync.aligned;"),
        product.replace("FENCE", fence),
    ]


def spin_with_back_off(flag_writer):
    spin = (
        "{ AGAIN: nanosleep.u32 8; ld.acquire.gpu.global.u32 x, [OUT]; and.b32 x, x, 1;"
        "setp.eq.u32 q, x, 0; @q bra AGAIN; }"
    )
    return [
        block(flag_writer, thread(1, "st.release.gpu.global.u32 [OUT], 1;")),
        block(0, thread(0, spin)),
    ]


def after_warp_op(first, second, others=""):
    """The accesses are ordered by an MMA of their warp, or by a barrier too."""
    start = INIT + thread(0, WRITE) + "bar.sync 0;"
    return (*([start, first, MMA + sync, second, others] for sync in ("", SYNCWARP)), {})


def leader_fences(stores, index):
    """The lanes in which `index` is zero run the proxy fence."""
    fence = f"setp.eq.u32 p, {index}, 0; @p fence.proxy.async; bar.sync 0;"
    return [stores, fence, thread(0, BULK_STORE.replace("+128", "+144"), BULK_DRAIN)]


def next_round(signal, observe):
    """Two warps arrive on a barrier, and two others learn that from a counter."""
    return [
        f"setp.ge.u32 p, t, 64; @p bra LATE; bar.arrive 1, 64; {SYNCWARP}",
        "and.b32 b, t, 31; setp.eq.u32 p, b, 0;",
        f"@p red.{signal}.gpu.global.add.u32 [OUT], 1; exit;",
        f"LATE: {poll('lt', 2, observe)} bar.sync 1, 64;",
    ]


def peer_bytes(scope):
    return [
        INIT + CLUSTER_SYNC + "mapa.shared::cluster.u32 a, SMEM, 1;",
        block(0, f"mbarrier.complete_tx.relaxed.{scope}.shared::cluster.b64 [a], 16;"),
        block(
            1, "mbarrier.arrive.expect_tx.shared.b64 _, [SMEM], 16;", wait(0, ".acquire.cluster")
        ),
        CLUSTER_SYNC,
    ]


def in_iterations(first):
    """Each warp comes to the barrier in one of two iterations."""
    return [
        f"{first} mov.u32 b, 0; {{ AGAIN: setp.eq.u32 p, a, b; @p bar.sync 0;",
        "add.u32 b, b, 1; setp.lt.u32 q, b, 2; @q bra AGAIN; }",
    ]


WRITE, READ = "st.shared.u32 [SMEM+16], 7;", "ld.shared.u32 x, [SMEM+16];"
# By id: a kernel that needs it, one that just does not, and their launch.
KERNELS = {
    "cluster-scope": (peer_message("cta"), peer_message("cluster"), PAIR),
    "same-value-stores": (["st.global.u32 [OUT], 1;"], [thread(0, "st.global.u32 [OUT], 1;")], {}),
    "repeated-copies": (
        [FILL, BULK_STORE, BULK_DRAIN],
        [FILL, thread(0, BULK_STORE, BULK_DRAIN)],
        WARP,
    ),
    "warp-waits-together": (two_phases(0), two_phases(0, SYNCWARP), WARP),
    "warp-waits-together, with the last lane": (two_phases(31), two_phases(31, SYNCWARP), WARP),
    "warp-op-orders": (
        *(
            [OWN_WORD, "st.shared.u32 [a], t;", MMA, sync, "xor.b32 a, a, 4; ld.shared.u32 x, [a];"]
            for sync in ("", SYNCWARP)
        ),
        WARP,
    ),
    "warp-op-orders, through an arrival": (
        *(
            [
                INIT + "bar.sync 0;",
                thread(5, "st.shared.u32 [SMEM+16], 7;"),
                MMA + sync,
                thread(0, ARRIVE),
                thread(32, wait(0), "ld.shared.u32 x, [SMEM+16];"),
            ]
            for sync in ("", SYNCWARP)
        ),
        {},
    ),
    "warp-op-orders, through a wait": (
        *(
            [
                INIT + "bar.sync 0;",
                thread(32, "st.shared.u32 [SMEM+16], 7;", ARRIVE),
                thread(0, wait(0)),
                MMA + sync,
                thread(5, "ld.shared.u32 x, [SMEM+16];"),
            ]
            for sync in ("", SYNCWARP)
        ),
        {},
    ),
    "warp-op-orders, after a fence": after_warp_op(
        thread(0, WRITE, "fence.acq_rel.cta;"), thread(1, READ)
    ),
    "warp-op-orders, for volatile accesses": after_warp_op(
        thread(0, WRITE.replace("st.", "st.volatile.")),
        thread(1, READ.replace("ld.", "ld.volatile."), STORE_X),
    ),
    "warp-op-orders, behind a read": after_warp_op(thread(0, READ), thread(1, READ, WRITE)),
    "warp-op-orders, for the op's own store": after_warp_op(
        "setp.lt.u32 p, t, 32; shl.b32 a, t, 4; add.u32 a, a, SMEM;"
        "@p stmatrix.sync.aligned.m8n8.x1.shared.b16 [a+16], {t};",
        thread(0, ARRIVE),
        thread(32, wait(0), READ),
    ),
    "warp-op-orders, as a relay": (
        *(
            [
                INIT + "bar.sync 0;",
                thread(32, WRITE, ARRIVE),
                thread(0, wait(0)),
                MMA + sync,
                thread(1, "st.release.cta.global.u32 [OUT], 1;"),
                thread(64, poll("eq", 0), READ),
            ]
            for sync in ("", SYNCWARP)
        ),
        {"threads": 96},
    ),
    "finished-reads": (
        overwrite_source("shfl.sync.idx.b32 x, t, 0, 31, -1;"),
        overwrite_source(SYNCWARP),
        WARP,
    ),
    "relaxed-order": (two_arrivals("relaxed"), two_arrivals("release"), {}),
    "commit-passes-on": (store_then_commit(False), store_then_commit(True), {"threads": 96}),
    "pair-allocates-together": (
        write_to_peer("bar.sync 0;"),
        write_to_peer(CLUSTER_SYNC),
        PAIR | WARP,
    ),
    "renamed-registers": (
        two_wgmmas(""),
        two_wgmmas("wgmma.fence.sync.aligned;"),
        {"threads": 128},
    ),
    "resident-together, with a back-off": (
        spin_with_back_off(1),
        spin_with_back_off(0),
        {"threads": 2, "blocks": 2},
    ),
    "resident-together, on two flags": (
        *(
            [
                block(writer, thread(1, "st.release.gpu.global.u32 [OUT], 1;")),
                block(0, thread(0, poll("eq", 0).replace("AGAIN:", f"AGAIN: {OTHER_FLAG}"))),
            ]
            for writer in (1, 0)
        ),
        {"threads": 2, "blocks": 2},
    ),
    "elect-lowest-lane, in two halves": (
        *(
            [f"and.b32 b, t, 16; shl.b32 b, 0xffff, b; elect.sync x|p, {mask};"]
            for mask in ("b", -1)
        ),
        WARP,
    ),
    "barriers-meet-by-id, in other iterations": (
        in_iterations("shr.u32 a, t, 5;"),
        in_iterations("mov.u32 a, 1;"),
        {},
    ),
    "warp-waits-together, before an inval": (
        *(
            [
                INIT,
                "bar.sync 0;",
                thread(0, ARRIVE),
                wait(0),
                sync,
                thread(0, "mbarrier.inval.shared.b64 [SMEM];"),
            ]
            for sync in ("", SYNCWARP)
        ),
        WARP,
    ),
    "elect-lowest-lane, or any but the second": (
        *(
            [
                f"elect.sync x|p, -1; setp.eq.u32 q, {lane}, 1; and.pred p, p, q;",
                "@p st.global.u32 [OUT], 1;",
            ]
            for lane in ("t", "c")
        ),
        WARP,
    ),
    "elect-lowest-lane": (elected_store("q"), elected_store("p"), WARP),
    "early-return": (
        ["setp.ge.u32 p, t, 16; @p exit; bar.sync 0;"],
        ["setp.ge.u32 p, t, 16; @p exit; barrier.sync 0;"],
        WARP,
    ),
    "exit-releases-barrier": (
        ["setp.lt.u32 p, t, 32; @p bar.sync 0;"],
        ["setp.lt.u32 p, t, 32; @p bar.sync 0, 32;"],
        {},
    ),
    "barriers-meet-by-id": (
        ["setp.lt.u32 p, t, 32; @p bar.sync 0; @!p bar.sync 0;"],
        ["setp.lt.u32 p, t, 32; @p barrier.sync 0; @!p barrier.sync 0;"],
        {},
    ),
    "mbarrier-init-fence": (
        relaxed_start(""),
        relaxed_start("fence.mbarrier_init.release.cluster;"),
        PAIR,
    ),
    "unwatched-barrier": (
        [INIT, thread(0, ARRIVE, ARRIVE, ARRIVE)],
        [INIT, thread(0, ARRIVE, wait(0), ARRIVE, wait(1))],
        {},
    ),
    "warp-op-orders, behind a fence and a second op": after_warp_op(
        thread(0, WRITE) + MMA + thread(0, "fence.acq_rel.cta;"), thread(1, READ)
    ),
    "warp-op-orders, long before": (
        *(
            [thread(0, WRITE), sync, STORE_AND_ARRIVE * 10, thread(1, READ)]
            for sync in ("", SYNCWARP)
        ),
        WARP,
    ),
    "warp-op-orders, past a barrier of half the lanes": (
        *(
            [
                INIT + "bar.sync 0;",
                thread(32, WRITE, ARRIVE),
                thread(0, wait(0)),
                MMA + sync,
                thread(17, READ),
            ]
            for sync in (HALF_SYNC, SYNCWARP)
        ),
        {},
    ),
    "warp-op-orders, for one lane's proxy fence": (
        leader_fences(OWN_WORD + "st.shared.u32 [a+128], t;" + MMA, "t"),
        leader_fences(OWN_WORD + "st.shared.u32 [a+128], t;" + MMA, "c"),
        WARP,
    ),
    "warp-op-orders, for one lane's fence of the op's store": (
        leader_fences(STORE_MATRIX, "t"),
        leader_fences(STORE_MATRIX, "c"),
        WARP,
    ),
    "relaxed-order, after an init fence": (
        *(
            [
                INIT + thread(0, "fence.mbarrier_init.release.cluster;"),
                sync,
                thread(1, ARRIVE, wait(0)),
            ]
            for sync in ("shfl.sync.idx.b32 x, t, 0, 31, -1;", SYNCWARP)
        ),
        WARP,
    ),
    "relaxed-order, for expected bytes": (
        *(
            [
                INIT + "bar.sync 0;",
                thread(0, "mbarrier.expect_tx.shared.b64 [SMEM], 16;"),
                sync,
                thread(1, ARRIVE),
                "bar.sync 0;",
                thread(0, "mbarrier.complete_tx.relaxed.cta.shared.b64 [SMEM], 16;", wait(0)),
            ]
            for sync in (SHUFFLE, SYNCWARP)
        ),
        WARP,
    ),
    "relaxed-order, for an arrival that must not complete": (
        *(
            [
                INIT.replace("], 1;", "], 2;") + "bar.sync 0;",
                thread(0, "mbarrier.arrive.noComplete.shared.b64 state, [SMEM], 1;"),
                sync,
                thread(1, ARRIVE, wait(0)),
            ]
            for sync in (SHUFFLE, SYNCWARP)
        ),
        WARP,
    ),
    "relaxed-order, for a named barrier's round": (
        next_round("relaxed", "relaxed"),
        next_round("release", "acquire"),
        {"threads": 128},
    ),
    "warp-waits-together, at another barrier": (
        *(
            [
                INIT + thread(0, "mbarrier.init.shared.b64 [SMEM+8], 1;") + "bar.sync 0;",
                thread(0, wait(1)),
                sync,
                thread(1, "mbarrier.inval.shared.b64 [SMEM];"),
            ]
            for sync in (wait(1, barrier="SMEM+8"), SYNCWARP)
        ),
        WARP,
    ),
    "barriers-meet-by-id, with a count": (
        *(
            [f"setp.lt.u32 p, t, 32; @p {name}.sync 0, 64; @!p barrier.sync 0, 64;"]
            for name in ("bar", "barrier")
        ),
        {},
    ),
    "relaxed-order, for an overwritten flag": (
        *(
            [
                thread(0, *(f"st.{store}.gpu.global.u32 [OUT], {n};" for n in (1, 2))),
                thread(32, poll("ne", 2, load), "ld.global.u32 y, [OUT];"),
            ]
            for store, load in (("relaxed", "relaxed"), ("release", "acquire"))
        ),
        {},
    ),
    "cluster-scope, for bytes": (peer_bytes("cta"), peer_bytes("cluster"), PAIR),
    "warp-op-orders, before a barrier of other lanes": (
        *(
            [thread(0, WRITE), "barrier.arrive 1, 32;", sync, thread(1, READ)]
            for sync in (thread(0, "bar.warp.sync 1;"), SYNCWARP)
        ),
        WARP,
    ),
    "async-across-blocks": (refill_from_peer(""), refill_from_peer("fence.proxy.async;"), PAIR),
    "float-sum-order": (float_sums(""), float_sums("bar.sync 0;"), {}),
    "resident-together": (
        [block(0, "st.release.gpu.global.u32 [OUT], 1;"), block(1, poll("eq", 0))],
        [block(0, "st.release.gpu.global.u32 [OUT], 1;", poll("eq", 0))],
        {"threads": 1, "blocks": 2},
    ),
    "discarded-values": (
        *(
            [
                first,
                "bar.sync 0; ld.shared.u32 y, [SMEM]; setp.gt.u32 p, t, 99; selp.u32 x, y, 1, p;",
                STORE_X,
            ]
            for first in ("", thread(0, "st.shared.u32 [SMEM], 5;"))
        ),
        {},
    ),
    "descriptor-bit-46": (copy_to_tmem(0), copy_to_tmem(1), WARP),
    "commits-land-together": (
        multicast_commit(""),
        multicast_commit(wait(0, ".acquire.cluster")),
        PAIR,
    ),
    "implied-tmem-lanes": (
        [ALLOC, "mov.b32 b, a;", TMEM_STORE, HAND_OVER, DEALLOC],
        [ALLOC, OWN_QUARTER, TMEM_STORE, HAND_OVER, DEALLOC],
        {},
    ),
    "tcgen05-fences": (
        [ALLOC, OWN_QUARTER, TMEM_STORE, "bar.sync 0;", DEALLOC],
        [ALLOC, OWN_QUARTER, TMEM_STORE, HAND_OVER, DEALLOC],
        {},
    ),
    "tmem-load-used": (
        *(
            [ALLOC, OWN_QUARTER, TMEM_STORE, TMEM_LOAD, finish, STORE_X, HAND_OVER, DEALLOC]
            for finish in ("", "tcgen05.wait::ld.sync.aligned;")
        ),
        {},
    ),
}


def get_id(name):
    return name.partition(",")[0]


@pytest.mark.parametrize("name", KERNELS)
def test_a_run_lists_what_it_needs(tmp_path, name):
    needy, plain, launch = KERNELS[name]
    assert judge(tmp_path, *needy, **launch) == ("verified", [], [get_id(name)])
    assert judge(tmp_path, *needy, **launch, flags=["--strict"])[::2] == ("failed", [])
    assert judge(tmp_path, *plain, **launch, flags=["--strict"]) == ("verified", [], [])


@pytest.mark.parametrize(
    ("name", "rule", "title"),
    [
        ("multimem-atomics", "PX8", "Accepted: atomics through both views"),
        ("reductions-across-devices", "TMA14", "Two devices reduce into one buffer"),
        ("unobserved-phases", "MB5", "An arrival precedes the wait for the phase before"),
    ],
)
def test_a_kernel_of_the_rule_book_lists_it(tmp_path, name, rule, title):
    parts = read_programs(ROOT / f"test/Rules/{rule}.mlir")
    [kernel] = [part for part in parts if title in part]
    assert name in {used["id"] for used in interpret(tmp_path, kernel).report["assumptions"]}
    assert rule in {e["rule"] for e in interpret(tmp_path, kernel, flags=["--strict"]).errors}


def test_the_summary_and_the_report_name_it(tmp_path):
    done = run(tmp_path, *peer_message("cta"), **PAIR)
    assert done.stderr.splitlines() == [done.report["summary"]]
    assert done.report["summary"].endswith("; assumes cluster-scope (GPU: sm_90a)")
    [used] = done.report["assumptions"]
    assert (used["id"], used["file"]) == ("cluster-scope", "program.mlir")
    assert "inline_asm" in (tmp_path / "program.mlir").read_text().split("\n")[used["line"] - 1]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--severity=cluster-scope=error"], ("failed", ["MB11"], [])),
        (["--severity=MB11=error"], ("failed", ["MB11"], [])),
        (["--severity=barrier-misuse=error"], ("verified", [], ["cluster-scope"])),
        (["--strict", "--severity=cluster-scope=ignore"], ("verified", [], ["cluster-scope"])),
    ],
)
def test_severities_name_it_by_id_or_rule(tmp_path, flags, expected):
    assert judge(tmp_path, *peer_message("cta"), **PAIR, flags=flags) == expected


def test_commits_may_run_through_the_phases_of_an_unwatched_barrier(tmp_path):
    last = "mbarrier.init.shared.b64 [SMEM+8], 1;" + COMMIT.replace("SMEM", "SMEM+8")
    lines = [INIT, thread(0, COMMIT, COMMIT, last, wait(0, barrier="SMEM+8"))]
    assumed = ["commits-land-together", "unwatched-barrier"]
    assert judge(tmp_path, *lines) == ("verified", [], assumed)


@pytest.mark.parametrize("writer", [0, 1])
def test_a_warp_op_relays_what_another_block_has_released(tmp_path, writer):
    release = "st.global.u32 [OUT+16], 7; st.release.gpu.global.u32 [OUT], 1;"
    for sync, is_needed in (("", True), (SYNCWARP, False)):
        lines = [block(writer, thread(0, release), "exit;"), thread(0, poll("eq", 0)), MMA + sync]
        read = thread(17, "ld.global.u32 x, [OUT+16];")
        verdict, _, assumed = judge(tmp_path, *lines, read, blocks=2, **WARP)
        assert (verdict, "warp-op-orders" in assumed) == ("verified", is_needed)


def test_an_election_that_only_a_later_schedule_reaches_counts(tmp_path):
    ticket = "mov.u32 y, 0;" + thread(0, "atom.global.exch.b32 y, [OUT+8], 1;")
    elect = "elect.sync y|q, -1; setp.ne.u32 p, y, 0; and.pred p, p, q; @p st.global.u32 [OUT], 1;"
    lines = [
        ticket + "shfl.sync.idx.b32 y, y, 0, 31, -1;",
        block(1, f"setp.ne.u32 p, y, 0; @p bra LATE; {elect} LATE:"),
    ]
    assert judge(tmp_path, *lines, blocks=2, **WARP) == ("verified", [], ["elect-lowest-lane"])
    assert judge(tmp_path, *lines, blocks=2, flags=["--strict"], **WARP)[:2] == ("failed", ["LN4"])


def test_one_lane_that_waits_beside_another_is_assumed_to_keep_up(tmp_path):
    assert judge(tmp_path, *two_phases(1), threads=2) == ("verified", [], ["warp-waits-together"])


def test_a_used_load_still_wants_the_fence_after_the_barrier(tmp_path):
    lines = [ALLOC, OWN_QUARTER, TMEM_STORE, HAND_OVER, TMEM_LOAD, STORE_X, "bar.sync 0;", DEALLOC]
    assert judge(tmp_path, *lines) == ("verified", [], ["tcgen05-fences", "tmem-load-used"])


def test_a_wait_after_the_use_still_wants_the_fence_before_the_barrier(tmp_path):
    hand_over = "tcgen05.wait::ld.sync.aligned; bar.sync 0; tcgen05.fence::after_thread_sync;"
    lines = [ALLOC, OWN_QUARTER, TMEM_STORE, HAND_OVER, TMEM_LOAD, STORE_X, hand_over, DEALLOC]
    assert judge(tmp_path, *lines) == ("verified", [], ["tcgen05-fences"])


@pytest.mark.parametrize(
    "first",
    [
        "setp.lt.u32 p, t, 99; @p LOAD",
        "mov.u32 z, 0; mov.u32 y, 0; { AGAIN: mov.u32 x, y; STORE LOAD"
        "add.u32 z, z, 1; setp.lt.u32 p, z, 2; @p bra AGAIN; }",
    ],
    ids=["branch", "loop"],
)
def test_using_one_load_excuses_no_other(tmp_path, first):
    first = first.replace("LOAD", TMEM_LOAD.replace("{x}", "{y}")).replace("STORE", STORE_X)
    lines = [ALLOC, OWN_QUARTER, TMEM_STORE, first, TMEM_LOAD, STORE_X, HAND_OVER, DEALLOC]
    assert judge(tmp_path, *lines, "mov.u32 x, y;", STORE_X)[:2] == ("failed", ["TC4"])


def test_a_load_whose_value_is_yet_to_be_used_is_not_over(tmp_path):
    lines = [ALLOC, OWN_QUARTER, TMEM_STORE, TMEM_LOAD, "add.u32 x, x, 1;", HAND_OVER, DEALLOC]
    done = run(tmp_path, *lines, STORE_X)
    assert (done.status, [error["rule"] for error in done.errors]) == (FAILED, ["TC4"])


@pytest.mark.parametrize(
    "op",
    ["bar.sync 0;", SYNCWARP, "vote.sync.all.pred q, p, 0xffffffff;", "elect.sync x|q, -1;"],
)
def test_lanes_that_skip_an_op_and_rejoin_are_an_error(tmp_path, op):
    lines = ["setp.lt.u32 p, t, 16; mov.u32 x, t;", f"@p {op}", STORE_X]
    assert judge(tmp_path, *lines, **WARP)[:2] == ("failed", ["LN1"])


def test_lanes_may_work_before_they_return(tmp_path):
    lines = ["mov.u32 x, t;", STORE_X, "setp.ge.u32 p, t, 16; @p exit;", SYNCWARP, STORE_X]
    assert judge(tmp_path, *lines, **WARP) == ("verified", [], [])


def test_each_assumption_is_tested():
    table = (ROOT / "include/mgpu/Runtime/Assumptions.def").read_text()
    ids = re.findall(r'^MGPU_ASSUMPTION\(\s*\w+,\s*"([\w-]+)"', table, re.M)
    tests = [*ROOT.glob("test/*/test_*.py"), *ROOT.glob("test/Rules/*.mlir")]
    text = "".join(path.read_text() for path in tests)
    assert ids
    assert [name for name in ids if name not in text] == []
