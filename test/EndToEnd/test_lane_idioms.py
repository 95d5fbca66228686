"""What CUDA programmers write between blocks, with and without a bug."""

import pytest
from lane_kernels import rules, run, values
from threads import ALL


def last_block_reads(before, after):
    """Two blocks of two threads. `x` has four terms, a counter, and two results."""

    def body(k):
        k.ptx("st.b32", k.own, 7)
        for instruction in before:
            k.ptx(*instruction)
        with k.only(0):
            old = k.ptx("atom.add.u32", k.element(k.x, 4), 1, result="i32")
            k.ptx("st.shared.b32", k.smem, old)
        k.sync()
        with k.where(k.load(k.smem, "shared.b32"), 1):
            for instruction in after:
                k.ptx(*instruction)
            theirs = k.load(k.element(k.x, k.arith("xori", k.place, 2)), "b32")
            k.ptx("st.b32", k.element(k.x, k.add(k.thread, 5)), theirs)

    return body


SYNC, DEVICE_FENCE, BLOCK_FENCE = ("bar.sync", 0), ("membar.gl",), ("membar.cta",)


@pytest.mark.parametrize(
    ("before", "after", "is_right"),
    [
        ([DEVICE_FENCE, SYNC], [DEVICE_FENCE], True),
        ([SYNC], [DEVICE_FENCE], False),
        ([DEVICE_FENCE], [DEVICE_FENCE], False),
        ([DEVICE_FENCE, SYNC], [], False),
        ([BLOCK_FENCE, SYNC], [DEVICE_FENCE], False),
        ([DEVICE_FENCE, SYNC], [BLOCK_FENCE], False),
    ],
)
def test_a_barrier_may_lie_between_an_sc_fence_and_an_atomic(tmp_path, before, after, is_right):
    body, options = last_block_reads(before, after), {"x": [0] * 7, "block": 2, "grid": 2}
    if is_right:
        assert values(tmp_path, body, **options) == [7, 7, 7, 7, 2, 7, 7]
    else:
        assert {error["kind"] for error in run(tmp_path, body, **options).errors} == {"data-race"}


def hand_over(first, second):
    """Lane 0 of block 1 waits for that of block 0, on the second element of `x`."""

    def body(k):
        flag = k.element(k.x, 1)
        with k.where(k.block, 0):
            first(k)
            with k.only(0):
                k.ptx("st.release.gpu.b32", flag, 1)
        with k.otherwise():
            with k.only(0):
                k.poll(flag, "acquire.gpu.b32")
            second(k)

    return body


def read_in_lane_0(k):
    with k.only(0):
        k.call("printf", k.load(k.x, "b32"), text="%d")


def test_another_block_need_follow_only_one_of_the_same_stores(tmp_path):
    body = hand_over(lambda k: k.ptx("st.b32", k.x, 5), read_in_lane_0)
    assert values(tmp_path, body, x=[0, 0], grid=2) == [5, 1]


@pytest.mark.parametrize("synchronises", [False, True])
def test_each_of_the_same_stores_must_follow_another_blocks_read(tmp_path, synchronises):
    def store(k):
        if synchronises:
            k.ptx("bar.warp.sync", ALL)
        else:
            # A vote holds the other lanes back, but orders no accesses.
            k.ptx("vote.sync.ballot.b32", 1, ALL, result="i32")
        k.ptx("st.b32", k.x, 5)

    body = hand_over(read_in_lane_0, store)
    assert (rules(tmp_path, body, x=[0, 0], grid=2) == []) == synchronises


def test_a_relaxed_cluster_barrier_is_named_as_the_cause(tmp_path):
    def body(k):
        k.ptx("st.shared.b32", k.slot, 1)
        k.ptx("barrier.cluster.arrive.relaxed")
        k.ptx("barrier.cluster.wait")
        there = k.ptx("mapa.shared::cluster.u32", k.slot, k.arith("xori", k.block, 1), result="i32")
        k.ptx("st.b32", k.own, k.load(there, "shared::cluster.b32"))
        k.sync_cluster()

    assert rules(tmp_path, body, grid=2, cluster=2) == ["MB8"]


def test_a_value_from_an_absent_lane_must_be_discarded(tmp_path):
    def shuffle(k):
        return k.ptx("shfl.sync.down.b32", k.thread, 1, 31, ALL, result="i32")

    assert rules(tmp_path, lambda k: k.ptx("st.b32", k.own, shuffle(k)), block=20) == ["HB6"]
    report = run(tmp_path, shuffle, block=20).report
    assert report["verdict"] == "verified"
    assert [used["id"] for used in report["assumptions"]] == ["discarded-values"]
