"""Polls, atomics of several sizes and types, and fences that work one way or on one memory."""

import numpy as np
import pytest
from ptx_kernels import (
    BULK_DRAIN,
    BULK_STORE,
    CLUSTER_SYNC,
    block,
    judge,
    poll,
    run,
    thread,
    wait,
)

ADD = "red.release.gpu.global.add.u32 [OUT], 1;"
INIT = thread(0, "mbarrier.init.shared.b64 [SMEM], 1;")
WRITE = "st.shared.v4.u32 [SMEM+128], {t, t, t, t};"
READ = "ld.shared.u32 x, [SMEM+128];"
COPY = BULK_STORE + BULK_DRAIN
PEER = "mapa.shared::cluster.u32 a, SMEM, 1;"
WRITE_TO_PEER = "st.shared::cluster.v4.u32 [a+128], {t, t, t, t};"
RELEASE_SHARED = "fence.release.sync_restrict::shared::cta.cluster;"
ACQUIRE_SHARED = "fence.acquire.sync_restrict::shared::cluster.cluster;"
RELEASE_PROXY = "fence.proxy.async::generic.release.sync_restrict::shared::cta.cluster;"
ACQUIRE_PROXY = "fence.proxy.async::generic.acquire.sync_restrict::shared::cluster.cluster;"
RELAXED_SYNC = "barrier.cluster.arrive.relaxed; barrier.cluster.wait;"


def errors(tmp_path, *lines, **launch):
    verdict, rules, _ = judge(tmp_path, *lines, **launch)
    assert verdict == ("failed" if rules else "verified")
    return rules


def cluster_of(blocks):
    return {"threads": 1, "blocks": blocks, "cluster": blocks}


@pytest.mark.parametrize(("needed", "expected"), [(1, ["GL4"]), (2, [])])
@pytest.mark.parametrize("role", [thread, block])
def test_a_poll_follows_only_the_writes_that_it_needs(tmp_path, role, needed, expected):
    lines = [role(0, ADD, ADD), role(1, poll("lt", needed), "st.global.u32 [OUT], 0;")]
    launch = {"threads": 2} if role is thread else {"threads": 1, "blocks": 2}
    assert errors(tmp_path, *lines, **launch) == expected


@pytest.mark.parametrize(("order", "expected"), [("", ["HB2"]), ("bar.sync 0;", [])])
def test_a_later_atomic_does_not_hide_one_of_another_size(tmp_path, order, expected):
    half = "mov.b16 h, 0; red.relaxed.gpu.global.add.noftz.f16 [OUT], h;"
    lines = [thread(0, "red.relaxed.gpu.global.add.u32 [OUT], 0;", half), order, thread(32, half)]
    assert judge(tmp_path, *lines)[1] == expected


@pytest.mark.parametrize("communicates", ["", "st.relaxed.gpu.global.u32 [OUT+64], 0;"])
def test_atomics_of_two_sizes_race_between_blocks(tmp_path, communicates):
    wide, narrow = "red.global.add.u64 [OUT], 1;", "red.global.add.u32 [OUT], 1;"
    lines = [block(0, narrow, wide, communicates), block(1, narrow)]
    assert errors(tmp_path, *lines, threads=1, blocks=2) == ["HB2"]


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("add.u32 [OUT], 0x3F800000", "add.f32 [OUT], 0f3F800000", "passed"),
        ("max.s32 [OUT], 1", "max.u32 [OUT], -1", "passed"),
        ("add.s32 [OUT], -1", "add.u32 [OUT], 3", "verified"),
    ],
)
@pytest.mark.parametrize("op", ["red.global", "red.release.gpu.global"])
def test_updates_of_two_types_need_not_commute(tmp_path, op, first, second, verdict):
    lines = [thread(0, f"{op}.{first};"), thread(32, f"{op}.{second};")]
    assert judge(tmp_path, *lines)[:2] == (verdict, [])


def test_sc_fences_take_no_order_from_updates_that_commute(tmp_path):
    add, write = "red.relaxed.gpu.global.add.u32 [OUT], 1;", "st.global.u32 [OUT+4], c;"
    signal = "st.relaxed.gpu.global.u32 [OUT+8], 1;"
    lines = [block(0, write, "fence.sc.gpu;", add), block(1, add, "fence.sc.gpu;", write, signal)]
    assert judge(tmp_path, *lines, threads=1, blocks=2)[0] == "failed"


@pytest.mark.parametrize(("space", "expected"), [("global", 0), ("shared", 1)])
def test_f32_sums_flush_subnormals_in_global_memory_only(tmp_path, space, expected):
    word = "OUT" if space == "global" else "SMEM"
    lines = [
        f"st.{space}.u32 [{word}], 0; red.{space}.add.f32 [{word}], 0f00000001;",
        f"ld.{space}.u32 x, [{word}]; st.global.u32 [OUT+4], x; st.{space}.u32 [{word}], 0;",
        f"atom.{space}.add.f32 y, [{word}], 0f00000001; st.global.u32 [OUT+12], y;",
        f"ld.{space}.u32 x, [{word}]; st.global.u32 [OUT+8], x;",
    ]
    [out] = run(tmp_path, *lines, threads=1).clean_outputs()
    np.testing.assert_array_equal(out[1:3], [expected, expected])


def test_an_overwritten_flag_is_explained_as_that(tmp_path):
    reset = "st.relaxed.gpu.global.u32 [OUT], 0;"
    done = run(tmp_path, ADD, poll("lt", 2), block(0, reset), threads=1, blocks=2)
    [error] = done.errors
    assert error["rule"] == "GL7"
    assert "overwrites 'out'[0] here, from 2 to 0" in error["locations"][1]["message"]
    assert "signal is missing" not in done.stderr


def test_a_missing_signal_is_not_taken_for_an_overwrite(tmp_path):
    done = run(tmp_path, ADD, poll("lt", 3), threads=1, blocks=2)
    assert "signal is missing" in done.stderr
    assert "overwrites" not in done.stderr


def message(release, arrival, waiting, acquire, write=WRITE, read=READ):
    return [
        INIT + "bar.sync 0;",
        thread(0, write, release, f"mbarrier.arrive{arrival}.shared.b64 state, [SMEM];"),
        thread(32, wait(0, waiting), acquire, read),
    ]


RELAXED = ".relaxed.cta"
IN_GLOBAL = {"write": "st.global.u32 [OUT], 1;", "read": "ld.global.u32 x, [OUT];"}


@pytest.mark.parametrize(
    ("lines", "is_ordered"),
    [
        (message("fence.acq_rel.cta;", RELAXED, "", ""), True),
        (message("", "", RELAXED, "fence.acq_rel.cta;"), True),
        (message("fence.release.cta;", RELAXED, RELAXED, "fence.acquire.cta;"), True),
        (message("fence.acquire.cta;", RELAXED, "", ""), False),
        (message("", "", RELAXED, "fence.release.cta;"), False),
        (message("", RELAXED, RELAXED, "fence.acq_rel.cta;"), False),
        (message(WRITE, RELAXED, "", "", write="fence.acq_rel.cta;"), False),
        (message(RELEASE_SHARED, RELAXED, RELAXED, ACQUIRE_SHARED), True),
        (message(RELEASE_SHARED, RELAXED, "", ""), True),
        (message("", "", RELAXED, ACQUIRE_SHARED), True),
        (message(RELEASE_SHARED, RELAXED, "", "", **IN_GLOBAL), False),
        (message("", "", RELAXED, ACQUIRE_SHARED, **IN_GLOBAL), False),
    ],
)
def test_fences_pair_with_relaxed_mbarrier_ops(tmp_path, lines, is_ordered):
    assert errors(tmp_path, *lines) == ([] if is_ordered else ["MB8"])


@pytest.mark.parametrize(
    ("fence", "expected"),
    [("fence.acq_rel.cluster;", []), ("fence.acq_rel.cta;", ["MB8"]), (RELEASE_SHARED, ["MB8"])],
)
def test_fences_pair_with_a_relaxed_cluster_barrier(tmp_path, fence, expected):
    lines = [CLUSTER_SYNC, PEER, block(0, WRITE_TO_PEER), fence, RELAXED_SYNC, block(1, READ)]
    assert errors(tmp_path, *lines, CLUSTER_SYNC, **cluster_of(2)) == expected


@pytest.mark.parametrize(
    ("writer", "sync", "issuer", "expected"),
    [
        (RELEASE_PROXY, "bar.sync 0;", ACQUIRE_PROXY, []),
        (RELEASE_PROXY, RELAXED_SYNC, ACQUIRE_PROXY, []),
        (RELEASE_PROXY, "bar.sync 0;", "", ["PX2"]),
        ("", "bar.sync 0;", ACQUIRE_PROXY, ["PX2"]),
        (ACQUIRE_PROXY, "bar.sync 0;", "", ["PX2"]),
        (ACQUIRE_PROXY, "bar.sync 0;", RELEASE_PROXY, ["PX2"]),
    ],
)
def test_a_one_way_proxy_fence_needs_both_halves(tmp_path, writer, sync, issuer, expected):
    assert errors(tmp_path, thread(0, WRITE, writer), sync, thread(32, issuer, COPY)) == expected


@pytest.mark.parametrize(
    ("fencer", "space", "expected"),
    [
        (1, "cta", []),
        (2, "cluster", []),
        (0, "cluster", []),
        (2, "cta", ["PX5"]),
        (0, "cta", ["PX5"]),
    ],
)
def test_a_fence_of_own_memory_covers_only_its_block(tmp_path, fencer, space, expected):
    steps = [block(0, WRITE_TO_PEER), block(fencer, f"fence.proxy.async.shared::{space};")]
    lines = [PEER, *(CLUSTER_SYNC + step for step in [*steps, block(1, COPY)])]
    assert errors(tmp_path, *lines, **cluster_of(3)) == expected


@pytest.mark.parametrize(("fencer", "expected"), [(0, []), (1, ["MB12"])])
def test_an_init_fence_serves_only_its_own_thread(tmp_path, fencer, expected):
    lines = [
        thread(0, "mbarrier.init.shared.b64 [SMEM+8], 1;") + "bar.sync 0;",
        INIT + "setp.lt.u32 p, t, 32; @p bar.warp.sync 0xffffffff;",
        thread(fencer, "fence.mbarrier_init.release.cluster;"),
        thread(fencer, "mbarrier.arrive.relaxed.cta.shared.b64 state, [SMEM+8];"),
        thread(32, wait(0, barrier="SMEM+8"), "mbarrier.arrive.shared.b64 state, [SMEM];", wait(0)),
    ]
    assert errors(tmp_path, *lines) == expected


def test_lanes_that_arrive_on_each_block_with_one_instruction_stay_in_step(tmp_path):
    arrive = "@p mbarrier.arrive.release.cluster.shared::cluster.b64 _, [a];"
    lines = [
        thread(0, "mbarrier.init.shared.b64 [SMEM], 2;") + CLUSTER_SYNC,
        "setp.lt.u32 p, t, 2; and.b32 b, t, 1; mapa.shared::cluster.u32 a, SMEM, b;",
        *(arrive + wait(parity, ".acquire.cluster") + "bar.sync 0;" for parity in (0, 1)),
        CLUSTER_SYNC,
    ]
    verdict, rules, assumptions = judge(tmp_path, *lines, threads=32, blocks=2, cluster=2)
    assert (verdict, rules) == ("verified", [])
    assert "warp-waits-together" in assumptions


READ_ONLY, OVERWRITE = "ld.global.nc.u32 x, [OUT];", "st.global.u32 [OUT], 7;"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([OVERWRITE, READ_ONLY], ("failed", ["HB7"])),
        ([ADD, READ_ONLY], ("failed", ["HB7"])),
        ([OVERWRITE, "ldu.global.u32 x, [OUT];"], ("failed", ["HB7"])),
        ([READ_ONLY, OVERWRITE], ("passed", [])),
        ([READ_ONLY, "st.global.u32 [OUT+4], x;"], ("verified", [])),
    ],
)
def test_a_read_only_load_sees_no_write_of_its_launch(tmp_path, lines, expected):
    assert judge(tmp_path, *lines, threads=1)[:2] == expected


def test_a_read_only_load_sees_no_write_of_another_block(tmp_path):
    signal = "st.release.gpu.global.u32 [OUT+4], 1;"
    lines = [block(0, OVERWRITE, signal), block(1, poll("eq", 0, flag="OUT+4"), READ_ONLY)]
    assert errors(tmp_path, *lines, threads=1, blocks=2) == ["HB7"]


def test_an_atomic_and_a_copy_that_reduces_are_not_verified(tmp_path):
    reduce = "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [OUT], [SMEM+128], 16;"
    copy = thread(0, WRITE, "fence.proxy.async;", reduce, BULK_DRAIN)
    report = run(tmp_path, copy, thread(32, "red.global.add.u32 [OUT], 1;")).report
    assert report["verdict"] == "passed"
    assert [(found["severity"], found["rule"]) for found in report["findings"]] == [
        ("warning", "HB2")
    ]


@pytest.mark.parametrize(("threads", "expected"), [(256, "passed"), (1024, "failed")])
def test_a_guess_at_the_registers_gives_no_deadlock(tmp_path, threads, expected):
    barrier = thread(0, ADD, poll("lt", 3))
    assert judge(tmp_path, barrier, threads=threads, blocks=3, flags=["--sms=1"])[0] == expected


LOAD = "ld.global.u32 x, [OUT];"
REDUCE = "red.global.add.u32 [OUT], 1;"


@pytest.mark.parametrize("rival", [LOAD, REDUCE])
def test_a_read_and_a_reduction_of_one_block_each_race_with_another(tmp_path, rival):
    lines = [block(0, LOAD, REDUCE), block(1, rival)]
    assert judge(tmp_path, *lines, threads=1, blocks=2)[:2] == ("failed", ["HB2"])


def test_a_read_does_not_stand_in_for_the_same_read_of_another_block(tmp_path):
    lines = ["ld.acquire.gpu.global.u32 x, [OUT+4];", LOAD, block(1, "st.global.u32 [OUT], 1;")]
    done = judge(tmp_path, *lines, threads=1, blocks=2, flags=["--replay=seed:0"])
    assert done[:2] == ("failed", ["HB1"])
