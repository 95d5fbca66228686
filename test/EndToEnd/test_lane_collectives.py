"""Shuffles, votes, reductions and barriers give each lane what the ISA says."""

import numpy as np
import pytest
from lane_kernels import Words, rules, run, values
from threads import ALL

LANES = np.arange(32)


@pytest.mark.parametrize("width", [8, 32])
@pytest.mark.parametrize("mode", ["up", "down", "bfly", "idx"])
def test_shuffles_stay_in_their_segments(tmp_path, mode, width):
    control = (32 - width) << 8 | (0 if mode == "up" else 31)
    start = LANES // width * width
    source = {"up": LANES - 3, "down": LANES + 3, "bfly": LANES ^ 3, "idx": start + 3}[mode]
    inside = (source >= start) & (source < start + width)

    def body(k):
        operands = k.load(k.own), 3, control, ALL
        got, is_inside = k.ptx(f"shfl.sync.{mode}.b32", *operands, result=["i32", "i1"])
        k.store(k.select(is_inside, got, k.arith("subi", k.value(0), got)))

    expected = np.where(inside, source + 100, -LANES - 100)
    assert values(tmp_path, body, x=LANES + 100) == expected.tolist()


@pytest.mark.parametrize(
    ("mode", "x", "expected"),
    [
        ("all", [1] * 32, 1),
        ("all", [1] * 31 + [0], 0),
        ("any", [0] * 31 + [1], 1),
        ("any", [0] * 32, 0),
        ("uni", [0] * 32, 1),
        ("uni", [0, 1] * 16, 0),
    ],
)
def test_votes(tmp_path, mode, x, expected):
    def body(k):
        is_set = k.compare("ne", k.load(k.own), 0)
        k.store(k.ptx(f"vote.sync.{mode}.pred", is_set, ALL, result="i1"))

    assert values(tmp_path, body, x=x) == [expected] * 32


def test_halves_of_a_warp_meet_apart_and_from_different_ops(tmp_path):
    def body(k):
        is_set = k.compare("ne", k.load(k.own), 0)

        def ballot(mask):
            k.store(k.ptx("vote.sync.ballot.b32", is_set, mask, result="i32"))

        with k.below(k.thread, 16):
            with k.below(k.thread, 8):
                ballot(0xFFFF)
            with k.otherwise():
                ballot(0xFFFF)
        with k.otherwise():
            ballot(0xFFFF0000)

    assert values(tmp_path, body, x=[1, 0] * 16) == [0x5555] * 16 + [0x55550000] * 16


def over_the_warp(opcode):
    return lambda k: k.store(k.ptx(opcode, k.load(k.own), ALL, result="i32"))


@pytest.mark.parametrize(
    ("form", "reference"),
    [
        ("add.s32", np.sum),
        ("min.s32", np.min),
        ("max.u32", lambda x: x.view(np.uint32).max()),
        ("and.b32", np.bitwise_and.reduce),
        ("xor.b32", np.bitwise_xor.reduce),
    ],
)
def test_reductions(tmp_path, form, reference):
    x = np.random.default_rng(0).integers(-1000, 1000, 32, dtype=np.int32) | 4
    body = over_the_warp(f"redux.sync.{form}")
    assert values(tmp_path, body, x=x) == [np.array(reference(x)).astype(np.int32)] * 32


@pytest.mark.parametrize(("form", "expected"), [("min", -9), ("max.abs", 9), ("max.NaN", np.nan)])
def test_reductions_of_floats(tmp_path, form, expected):
    x = np.array([-9, np.nan, 3, 4] * 8, np.float32)
    body = over_the_warp(f"redux.sync.{form}.f32")
    bits = np.array(values(tmp_path, body, x=x, flags=["--arch=sm_100a"]), np.int32)
    np.testing.assert_array_equal(bits.view(np.float32), np.full(32, expected))


def test_match(tmp_path):
    assert (
        values(tmp_path, over_the_warp("match.any.sync.b32"), x=LANES // 8)
        == [0xFF] * 8 + [0xFF00] * 8 + [0xFF0000] * 8 + [-(1 << 24)] * 8
    )


def test_one_live_lane_is_elected(tmp_path):
    def body(k):
        with k.below(k.thread, 2):
            k.ptx("exit")
        _, leads = k.ptx("elect.sync", ALL, result=["i32", "i1"])
        k.store(leads)

    assert values(tmp_path, body, x=[7] * 32) == [7, 7, 1] + [0] * 29


@pytest.mark.parametrize(("form", "expected"), [("popc.u32", 5), ("and.pred", 0), ("or.pred", 1)])
def test_a_barrier_reduces_over_a_block_with_a_partial_warp(tmp_path, form, expected):
    def body(k):
        result = "i32" if form == "popc.u32" else "i1"
        k.store(k.ptx(f"bar.red.{form}", 0, k.compare("uge", k.thread, 165), result=result))

    assert values(tmp_path, body, block=170) == [expected] * 170


def swap(partner, sync):
    def body(k):
        k.ptx("st.shared.b32", k.slot, k.thread)
        sync(k)
        k.store(k.load(k.element(k.smem, k.arith("xori", k.thread, partner)), "shared.b32"))

    return body


def nothing(_):
    pass


def warp_barrier(k):
    k.ptx("bar.warp.sync", ALL)


def half_warp_barrier(k):
    with k.below(k.thread, 16):
        k.ptx("bar.warp.sync", 0xFFFF)


def counted_barrier(k):
    k.ptx("bar.sync", 3, 64)


def divergent_barrier(k):
    with k.below(k.thread, 7):
        k.ptx("barrier.sync", 0)
    with k.otherwise():
        k.ptx("barrier.sync", 0)


def shuffle(k):
    k.ptx("shfl.sync.idx.b32", k.thread, 0, 31, ALL, result="i32")


@pytest.mark.parametrize(
    ("partner", "sync"),
    [(1, warp_barrier), (33, Words.sync), (33, counted_barrier), (33, divergent_barrier)],
)
@pytest.mark.parametrize("flags", [[], ["--seed=5"]])
def test_barriers_order_accesses(tmp_path, partner, sync, flags):
    expected = [lane ^ partner for lane in range(64)]
    assert values(tmp_path, swap(partner, sync), block=64, flags=flags) == expected


@pytest.mark.parametrize(
    ("partner", "sync"), [(1, nothing), (1, shuffle), (33, warp_barrier), (16, half_warp_barrier)]
)
def test_what_does_not_order_accesses(tmp_path, partner, sync):
    assert rules(tmp_path, swap(partner, sync), block=64) == ["HB1"]


def test_a_race_names_both_lanes_and_is_explained(tmp_path):
    [race] = run(tmp_path, swap(1, nothing)).errors
    assert "warp 0 lane 0 races with" in race["message"]
    assert "warp 0 lane 1" in race["message"]
    assert "'smem'[4:8]" in race["message"]
    assert "bar.warp.sync" in race["fix"]


def test_a_barrier_does_not_wait_for_lanes_and_warps_that_have_exited(tmp_path):
    def body(k):
        with k.when(k.compare("uge", k.thread, 40)):
            k.ptx("exit")
        swap(1, Words.sync)(k)

    assert values(tmp_path, body, block=256) == [lane ^ (lane < 40) for lane in range(256)]


def test_a_deadlock_names_each_op_once(tmp_path):
    def body(k):
        with k.only(0):
            k.ptx("mbarrier.init.shared.b64", k.barrier, 129)
        k.sync()
        k.arrive(k.barrier)
        k.wait(k.barrier)

    [deadlock] = run(tmp_path, body, block=128).errors
    assert "lane 0, like 127 more lanes, waits for phase 0 of 'bar'[0]" in deadlock["message"]
    assert "owed 1 arrival" in deadlock["message"]


@pytest.mark.parametrize("syncs", [True, False])
def test_one_lane_releases_to_the_cluster_what_its_block_barrier_has_told_it(tmp_path, syncs):
    def body(k):
        k.store(k.place)
        if syncs:
            k.sync()
        with k.only(0):
            k.ptx("barrier.cluster.arrive.release")
        with k.otherwise():
            k.ptx("barrier.cluster.arrive.relaxed")
        k.ptx("barrier.cluster.wait")
        k.ptx("st.shared.b32", k.slot, k.load(k.element(k.x, k.arith("xori", k.place, 64))))

    assert rules(tmp_path, body, block=64, grid=2, cluster=2) == ([] if syncs else ["MB8"])
