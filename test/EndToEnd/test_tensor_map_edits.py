"""A kernel builds a tensor map, publishes it and copies through it."""

import numpy as np
import pytest
from ptx_kernels import (
    BULK_DRAIN,
    CLUSTER_SYNC,
    block,
    fill_128_bytes,
    judge,
    poll,
    run,
    thread,
    wait,
)

# The map is the first 128 bytes of the result, and the tensor starts at word 64.
TENSOR = 64
RELEASE = "fence.proxy.tensormap::generic.release.{};"
ACQUIRE = "fence.proxy.tensormap::generic.acquire.gpu [OUT], 128;"
FENCES = RELEASE.format("gpu") + ACQUIRE
SOURCE = (
    "st.shared.v4.u32 [SMEM+128], {1, 2, 3, 4}; st.shared.v4.u32 [SMEM+144], {5, 6, 7, 8};"
    "fence.proxy.async;"
)
COPY = "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [OUT, {0, 0}], [SMEM+128];"
ALONE = {"threads": 1}


def replace(field, value, space="global"):
    bits = 64 if field in ("global_address", "global_stride") else 32
    place = "OUT" if space == "global" else "SMEM"
    return f"tensormap.replace.tile.{field}.{space}.b1024.b{bits} [{place}], {value};"


def build(space="global", stride=32, rows=2):
    """A box of 2 by 4 words, in a tensor whose rows have 8."""
    fields = [
        ("global_address", "g"),
        ("rank", 1),
        ("elemtype", 2),
        ("global_dim", "0, 8"),
        ("global_dim", f"1, {rows}"),
        ("global_stride", f"0, {stride}"),
        ("box_dim", "0, 4"),
        ("box_dim", "1, 2"),
        ("element_stride", "0, 1"),
        ("element_stride", "1, 1"),
    ]
    start = f"add.u64 g, OUT, {4 * TENSOR};"
    return start + "".join(replace(field, value, space) for field, value in fields)


def test_a_prefetch_reads_its_map(tmp_path):
    prefetch = "cp.async.bulk.prefetch.tensor.2d.L2.global [OUT, {0, 0}];"
    assert judge(tmp_path, build(), prefetch, **ALONE)[:2] == ("failed", ["PX10"])
    assert judge(tmp_path, build(), FENCES, prefetch, **ALONE) == ("verified", [], [])


@pytest.mark.parametrize(("byte", "errors"), [(0, []), (8, ["HB6"])])
def test_padding_is_undefined(tmp_path, byte, errors):
    fields = [("global_address", "g"), ("rank", 0), ("elemtype", 14)]
    fields += [("global_dim", "0, 128"), ("box_dim", "0, 128"), ("element_stride", "0, 1")]
    lines = [
        "add.u64 g, OUT, 512;" + "".join(replace(*field) for field in fields) + FENCES,
        "mbarrier.init.shared.b64 [SMEM], 1; fence.proxy.async;",
        "mbarrier.arrive.expect_tx.shared.b64 _, [SMEM], 64;",
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes",
        "[SMEM+1024], [OUT, {0}], [SMEM];" + wait(0),
        f"ld.shared.u32 x, [SMEM+{1024 + byte}]; st.global.u32 [OUT+1000], x;",
    ]
    assert judge(tmp_path, *lines, flags=["--arch=sm_100a"], **ALONE)[1] == errors


@pytest.mark.parametrize(("signed", "verdict"), [(2, "verified"), (3, "passed")])
def test_one_reduction_through_maps_of_two_types(tmp_path, signed, verdict):
    second = (build() + replace("elemtype", signed)).replace("[OUT]", "[OUT+128]")
    reduce = "cp.reduce.async.bulk.tensor.2d.global.shared::cta.min.bulk_group"
    lines = [
        thread(0, SOURCE, build(), second, RELEASE.format("gpu")),
        "bar.sync 0; mul.wide.u32 d, t, 128; add.u64 d, d, OUT;",
        ACQUIRE.replace("[OUT]", "[d]"),
        f"{reduce} [d, {{0, 0}}], [SMEM+128];" + BULK_DRAIN,
    ]
    assert judge(tmp_path, *lines, threads=2)[:2] == (verdict, [])


@pytest.mark.parametrize("step", [0, 2])
def test_the_step_along_a_row_stays_one(tmp_path, step):
    lines = [SOURCE, build(), replace("element_stride", f"0, {step}"), FENCES, COPY, BULK_DRAIN]
    assert judge(tmp_path, *lines, **ALONE)[:2] == ("failed", ["TMA2"])


@pytest.mark.parametrize(("atomicity", "errors"), [(0, []), (1, ["TMA1"])])
def test_a_narrow_swizzle_has_one_atomicity(tmp_path, atomicity, errors):
    swizzle = replace("swizzle_mode", 1) + replace("swizzle_atomicity", atomicity)
    prefetch = "cp.async.bulk.prefetch.tensor.2d.L2.global [OUT, {0, 0}];"
    lines = [build(), replace("box_dim", "0, 8"), swizzle, FENCES, prefetch]
    assert judge(tmp_path, *lines, flags=["--arch=sm_100a"], **ALONE)[1] == errors


def test_a_later_fence_undoes_no_earlier_one(tmp_path):
    publish = (
        "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
        " [OUT+{}], [SMEM], 128;"
    )
    two_maps = [
        thread(0, fill_128_bytes(0, "0"), build("shared::cta"), SOURCE) + "bar.sync 0;",
        publish.format(0) + publish.format(128),
        thread(0, ACQUIRE, COPY, BULK_DRAIN),
    ]
    assert judge(tmp_path, *two_maps, threads=32)[:2] == ("verified", [])
    two_scopes = [
        block(0, build(), RELEASE.format("gpu"), RELEASE.format("cta")) + CLUSTER_SYNC,
        block(1, SOURCE, ACQUIRE, ACQUIRE.replace(".gpu", ".cta"), COPY, BULK_DRAIN),
    ]
    assert judge(tmp_path, *two_scopes, threads=1, blocks=2, cluster=2)[:2] == ("verified", [])


def test_a_block_edits_no_map_of_its_peer(tmp_path):
    edit = (
        "mapa.shared::cluster.u32 a, SMEM, 1; cvt.u64.u32 g, a; cvta.shared::cluster.u64 g, g;"
        "tensormap.replace.tile.rank.b1024.b32 [g], 1;"
    )
    lines = [fill_128_bytes(0, "0"), CLUSTER_SYNC, block(0, edit), CLUSTER_SYNC]
    assert judge(tmp_path, *lines, threads=1, blocks=2, cluster=2)[:2] == ("failed", ["MEM1"])


def get_tensor(done):
    assert done.report["verdict"] == "verified", done.stderr
    return done.clean_outputs()[0][TENSOR : TENSOR + 24]


@pytest.mark.parametrize(("stride", "rows"), [(32, 2), (64, 2), (32, 1)])
def test_a_copy_follows_the_new_fields(tmp_path, stride, rows):
    lines = [SOURCE, build(stride=stride, rows=rows), FENCES, COPY, BULK_DRAIN]
    expected = np.zeros(24, np.int32)
    for row in range(rows):
        expected[row * stride // 4 :][:4] = np.arange(1, 5) + 4 * row
    np.testing.assert_array_equal(get_tensor(run(tmp_path, *lines, **ALONE)), expected)


def test_a_new_field_keeps_the_limits_of_a_map(tmp_path):
    lines = [SOURCE, build(stride=40), FENCES, COPY, BULK_DRAIN]
    assert judge(tmp_path, *lines, **ALONE)[:2] == ("failed", ["TMA1"])


@pytest.mark.parametrize(("acquire", "rules"), [(ACQUIRE, []), ("", ["PX10"])])
def test_a_warp_publishes_a_map_from_shared_memory(tmp_path, acquire, rules):
    zeros = fill_128_bytes(0, "0")
    lines = [
        thread(0, SOURCE, zeros, build("shared::cta")),
        "bar.warp.sync -1;",
        "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
        " [OUT], [SMEM], 128; bar.warp.sync -1;",
        thread(0, acquire, COPY, BULK_DRAIN),
    ]
    assert judge(tmp_path, *lines, threads=32)[:2] == ("failed" if rules else "verified", rules)


def test_publishing_one_map_releases_no_other(tmp_path):
    zeros = fill_128_bytes(0, "0")
    lines = [
        thread(0, SOURCE, zeros, build()),
        "bar.warp.sync -1;",
        "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
        " [OUT+128], [SMEM], 128; bar.warp.sync -1;",
        thread(0, ACQUIRE, COPY, BULK_DRAIN),
    ]
    assert judge(tmp_path, *lines, threads=32)[:2] == ("failed", ["PX10"])


@pytest.mark.parametrize(
    ("release", "acquire", "rules"),
    [("gpu", "gpu", []), ("cta", "gpu", ["PX10"]), ("gpu", "cta", ["PX10"])],
)
def test_both_fences_must_reach_the_other_block(tmp_path, release, acquire, rules):
    flag = "OUT+128"
    fence = ACQUIRE.replace("gpu", acquire)
    lines = [
        block(0, build(), RELEASE.format(release), f"st.release.gpu.global.u32 [{flag}], 1;"),
        block(1, SOURCE, poll("eq", 0, flag=flag), fence, COPY, BULK_DRAIN),
    ]
    assert judge(tmp_path, *lines, threads=1, blocks=2)[1] == rules


@pytest.mark.parametrize("waits_first", [True, False])
def test_a_map_is_in_use_until_its_copy_is_over(tmp_path, waits_first):
    steps = [BULK_DRAIN, replace("global_dim", "1, 1")]
    lines = [SOURCE, build(), FENCES, COPY, *(steps if waits_first else reversed(steps))]
    done = run(tmp_path, *lines, **ALONE)
    assert [error["kind"] for error in done.errors] == ([] if waits_first else ["data-race"])
