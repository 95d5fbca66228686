"""What CUDA programmers write between blocks, with and without a bug."""

import pytest
from lane_kernels import ALL, let, ptx, rules, run, spin, values, when, word

SYNC = ptx("bar.sync", 0)
PRINT = 'mgpu.extern_call "printf" text "%d"(%r) : (i32) -> ()'


def last_block_reads(before, after):
    """Two blocks of two threads. `x` has four terms, a counter, and two results."""
    count = [ptx("atom.add.u32", "%a_count", 1, to="%old"), ptx("st.shared.b32", "%smem", "%old")]
    read = [
        let("%theirs", "xori", "%index", 2),
        word("%a_theirs", "%ax", "%theirs"),
        ptx("ld.b32", "%a_theirs", to="%r"),
        word("%a_results", "%ax", 5),
        word("%a_result", "%a_results", "%tid"),
        ptx("st.b32", "%a_result", "%r"),
    ]
    return [
        word("%a_count", "%ax", 4),
        ptx("st.b32", "%a_own", 7),
        *before,
        when("%tid", "eq", 0, *count),
        ptx("bar.sync", 0),
        ptx("ld.shared.b32", "%smem", to="%count"),
        when("%count", "eq", 1, *after, *read),
    ]


@pytest.mark.parametrize(
    ("before", "after", "is_right"),
    [
        ([ptx("membar.gl"), SYNC], [ptx("membar.gl")], True),
        ([SYNC], [ptx("membar.gl")], False),
        ([ptx("membar.gl")], [ptx("membar.gl")], False),
        ([ptx("membar.gl"), SYNC], [], False),
        ([ptx("membar.cta"), SYNC], [ptx("membar.gl")], False),
        ([ptx("membar.gl"), SYNC], [ptx("membar.cta")], False),
    ],
)
def test_a_barrier_may_lie_between_an_sc_fence_and_an_atomic(tmp_path, before, after, is_right):
    lines, options = last_block_reads(before, after), {"x": [0] * 7, "block": 2, "grid": 2}
    if is_right:
        assert values(tmp_path, *lines, **options) == [7, 7, 7, 7, 2, 7, 7]
    else:
        assert {error["kind"] for error in run(tmp_path, *lines, **options).errors} == {"data-race"}


def hand_over(first, second):
    """Lane 0 of block 1 waits for that of block 0, on the second element of `x`."""
    wait = spin(
        ptx("ld.acquire.gpu.b32", "%a_flag", to="%seen"), let("%p_again", "cmpi eq,", "%seen", 0)
    )
    signal = when("%tid", "eq", 0, ptx("st.release.gpu.b32", "%a_flag", 1))
    return [
        word("%a_flag", "%ax", 1),
        when("%bid", "eq", 0, *first, signal, otherwise=[when("%tid", "eq", 0, wait), *second]),
    ]


def read_in_lane_0():
    return when("%tid", "eq", 0, ptx("ld.b32", "%ax", to="%r"), PRINT)


def test_another_block_need_follow_only_one_of_the_same_stores(tmp_path):
    lines = hand_over([ptx("st.b32", "%ax", 5)], [read_in_lane_0()])
    assert values(tmp_path, *lines, x=[0, 0], grid=2) == [5, 1]


@pytest.mark.parametrize("synchronises", [False, True])
def test_each_of_the_same_stores_must_follow_another_blocks_read(tmp_path, synchronises):
    # A vote holds the other lanes back, but orders no accesses.
    meet = (
        ptx("bar.warp.sync", ALL) if synchronises else ptx("vote.sync.ballot.b32", 1, ALL, to="%v")
    )
    lines = hand_over([read_in_lane_0()], [meet, ptx("st.b32", "%ax", 5)])
    assert (rules(tmp_path, *lines, x=[0, 0], grid=2) == []) == synchronises


def test_a_relaxed_cluster_barrier_is_named_as_the_cause(tmp_path):
    lines = [
        ptx("st.shared.b32", "%own", 1),
        ptx("barrier.cluster.arrive.relaxed"),
        ptx("barrier.cluster.wait"),
        let("%rank", "xori", "%bid", 1),
        ptx("mapa.shared::cluster.u32", "%own", "%rank", to="%there"),
        ptx("ld.shared::cluster.b32", "%there", to="%r"),
        ptx("st.b32", "%a_own", "%r"),
        ptx("barrier.cluster.arrive"),
        ptx("barrier.cluster.wait"),
    ]
    assert rules(tmp_path, *lines, grid=2, cluster=2) == ["MB8"]


def test_a_value_from_an_absent_lane_must_be_discarded(tmp_path):
    shuffle = ptx("shfl.sync.down.b32", "%tid", 1, 31, ALL, to="%r")
    assert rules(tmp_path, shuffle, ptx("st.b32", "%a_own", "%r"), block=20) == ["HB6"]
    report = run(tmp_path, shuffle, block=20).report
    assert report["verdict"] == "verified"
    assert [used["id"] for used in report["assumptions"]] == ["discarded-values"]
