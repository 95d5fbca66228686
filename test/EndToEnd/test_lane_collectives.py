"""Shuffles, votes, reductions and barriers give each lane what the ISA says."""

import numpy as np
import pytest
from lane_kernels import ALL, let, ptx, rules, run, values, when, word

LOAD = ptx("ld.global.b32", "%a_own", to="%v")
STORE = ptx("st.global.b32", "%a_own", "%r")
LANES = np.arange(32)


def widen(flag):
    return f"%r = arith.extui {flag} : i1 to i32"


@pytest.mark.parametrize("width", [8, 32])
@pytest.mark.parametrize("mode", ["up", "down", "bfly", "idx"])
def test_shuffles_stay_in_their_segments(tmp_path, mode, width):
    control = (32 - width) << 8 | (0 if mode == "up" else 31)
    start = LANES // width * width
    source = {"up": LANES - 3, "down": LANES + 3, "bfly": LANES ^ 3, "idx": start + 3}[mode]
    inside = (source >= start) & (source < start + width)
    lines = [
        LOAD,
        ptx(f"shfl.sync.{mode}.b32", "%v", 3, control, ALL, to="%got %p_inside"),
        let("%negated", "subi", 0, "%got"),
        "%r = arith.select %p_inside, %got, %negated : i32",
        STORE,
    ]
    expected = np.where(inside, source + 100, -LANES - 100)
    assert values(tmp_path, *lines, x=LANES + 100) == expected.tolist()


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
    vote = ptx(f"vote.sync.{mode}.pred", "%p", ALL, to="%p_result")
    lines = [LOAD, let("%p", "cmpi ne,", "%v", 0), vote, widen("%p_result"), STORE]
    assert values(tmp_path, *lines, x=x) == [expected] * 32


def test_halves_of_a_warp_meet_apart_and_from_different_ops(tmp_path):
    def ballot(mask):
        return [ptx("vote.sync.ballot.b32", "%p", mask, to="%r"), STORE]

    low = when("%tid", "ult", 8, *ballot(0xFFFF), otherwise=ballot(0xFFFF))
    lines = [
        LOAD,
        let("%p", "cmpi ne,", "%v", 0),
        when("%tid", "ult", 16, low, otherwise=ballot(0xFFFF0000)),
    ]
    assert values(tmp_path, *lines, x=[1, 0] * 16) == [0x5555] * 16 + [0x55550000] * 16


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
    lines = [LOAD, ptx(f"redux.sync.{form}", "%v", ALL, to="%r"), STORE]
    assert values(tmp_path, *lines, x=x) == [np.array(reference(x)).astype(np.int32)] * 32


@pytest.mark.parametrize(("form", "expected"), [("min", -9), ("max.abs", 9), ("max.NaN", np.nan)])
def test_reductions_of_floats(tmp_path, form, expected):
    x = np.array([-9, np.nan, 3, 4] * 8, np.float32)
    lines = [LOAD, ptx(f"redux.sync.{form}.f32", "%v", ALL, to="%r"), STORE]
    bits = np.array(values(tmp_path, *lines, x=x, flags=["--arch=sm_100a"]), np.int32)
    np.testing.assert_array_equal(bits.view(np.float32), np.full(32, expected))


def test_match(tmp_path):
    lines = [LOAD, ptx("match.any.sync.b32", "%v", ALL, to="%r"), STORE]
    assert (
        values(tmp_path, *lines, x=LANES // 8)
        == [0xFF] * 8 + [0xFF00] * 8 + [0xFF0000] * 8 + [-(1 << 24)] * 8
    )


def test_one_live_lane_is_elected(tmp_path):
    elect = [ptx("elect.sync", ALL, to="%leader %p_leads"), widen("%p_leads"), STORE]
    lines = [when("%tid", "ult", 2, ptx("exit")), *elect]
    assert values(tmp_path, *lines, x=[7] * 32) == [7, 7, 1] + [0] * 29


@pytest.mark.parametrize(("form", "expected"), [("popc.u32", 5), ("and.pred", 0), ("or.pred", 1)])
def test_a_barrier_reduces_over_a_block_with_a_partial_warp(tmp_path, form, expected):
    result = "%r" if form == "popc.u32" else "%p_result"
    lines = [let("%p", "cmpi uge,", "%tid", 165), ptx(f"bar.red.{form}", 0, "%p", to=result)]
    lines += [STORE] if result == "%r" else [widen(result), STORE]
    assert values(tmp_path, *lines, block=170) == [expected] * 170


def swap(partner, *sync):
    return [
        ptx("st.shared.b32", "%own", "%tid"),
        *sync,
        let("%other", "xori", "%tid", partner),
        word("%theirs", "%smem", "%other"),
        ptx("ld.shared.b32", "%theirs", to="%r"),
        STORE,
    ]


@pytest.mark.parametrize(
    ("partner", "sync"),
    [
        (1, ptx("bar.warp.sync", ALL)),
        (33, ptx("bar.sync", 0)),
        (33, ptx("bar.sync", 3, 64)),
        (33, when("%tid", "ult", 7, ptx("barrier.sync", 0), otherwise=[ptx("barrier.sync", 0)])),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--seed=5"]])
def test_barriers_order_accesses(tmp_path, partner, sync, flags):
    expected = [lane ^ partner for lane in range(64)]
    assert values(tmp_path, *swap(partner, sync), block=64, flags=flags) == expected


@pytest.mark.parametrize(
    ("partner", "sync"),
    [
        (1, ""),
        (1, ptx("shfl.sync.idx.b32", "%tid", 0, 31, ALL, to="%first_lane")),
        (33, ptx("bar.warp.sync", ALL)),
        (16, when("%tid", "ult", 16, ptx("bar.warp.sync", 0xFFFF))),
    ],
)
def test_what_does_not_order_accesses(tmp_path, partner, sync):
    assert rules(tmp_path, *swap(partner, sync), block=64) == ["HB1"]


def test_a_race_names_both_lanes_and_is_explained(tmp_path):
    [race] = run(tmp_path, *swap(1)).errors
    assert "warp 0 lane 1 races with" in race["message"]
    assert "warp 0 lane 0" in race["message"]
    assert "'smem'[4:8]" in race["message"]
    assert "bar.warp.sync" in race["fix"]


def test_a_barrier_does_not_wait_for_lanes_and_warps_that_have_exited(tmp_path):
    lines = [when("%tid", "uge", 40, ptx("exit")), *swap(1, ptx("bar.sync", 0))]
    assert values(tmp_path, *lines, block=256) == [lane ^ (lane < 40) for lane in range(256)]


def test_a_deadlock_names_each_op_once(tmp_path):
    lines = [
        when("%tid", "eq", 0, ptx("mbarrier.init.shared.b64", "%bar", 129)),
        ptx("bar.sync", 0),
        ptx("mbarrier.arrive.shared.b64", "%bar"),
        ptx("mbarrier.try_wait.parity.shared.b64", "%bar", 0, to="%p", retried=True),
    ]
    [deadlock] = run(tmp_path, *lines, block=128).errors
    assert "lane 0, like 127 more lanes, waits for phase 0 of 'bar'[0]" in deadlock["message"]
    assert "owed 1 arrival" in deadlock["message"]
