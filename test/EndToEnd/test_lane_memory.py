"""Addresses, atomics, mbarriers and special registers of lanes."""

import numpy as np
import pytest
from harness import INCOMPLETE
from lane_kernels import ALL, let, ptx, rules, run, spin, values, when, word

STORE = ptx("st.global.b32", "%a_own", "%r")
CLUSTER_SYNC = ptx("barrier.cluster.arrive") + "\n" + ptx("barrier.cluster.wait")


def init(count):
    return when("%tid", "eq", 0, ptx("mbarrier.init.shared.b64", "%bar", count)) + ptx(
        "bar.sync", 0
    )


def test_vectors_and_narrow_loads(tmp_path):
    lines = [
        ptx("ld.global.v4.b32", "%ax", to="%w0 %w1 %w2 %w3"),
        ptx("st.shared.v2.b32", "%smem", "%w3", "%w2"),
        ptx("ld.s8", "%a_smem", to="%signed"),
        ptx("ld.shared.u16", "%smem", to="%unsigned"),
        ptx("st.v4.b32", "%ax", "%signed", "%unsigned", "%w1", "%w0"),
    ]
    assert values(tmp_path, *lines, x=[1, 2, 3, -2], block=1) == [-2, 0xFFFE, 2, 1]


def test_each_lane_has_local_memory_of_its_own(tmp_path):
    lines = [
        '%a_local = mgpu.local.alloc "scratch" bytes 8',
        ptx("st.local.b32", "%a_local", "%tid"),
        ptx("bar.sync", 0),
        ptx("ld.b32", "%a_local", to="%r"),
        STORE,
    ]
    assert values(tmp_path, *lines, x=[0] * 32) == list(range(32))


def test_a_loop_that_counts_in_local_memory_is_no_spin(tmp_path):
    count = [
        ptx("ld.local.b32", "%a_local", to="%old"),
        let("%r", "addi", "%old", 1),
        ptx("st.local.b32", "%a_local", "%r"),
        let("%p_again", "cmpi ult,", "%r", 9),
    ]
    lines = ['%a_local = mgpu.local.alloc "n" bytes 4', ptx("st.b32", "%a_local", 0), spin(*count)]
    assert values(tmp_path, *lines, ptx("ld.b32", "%a_local", to="%r"), STORE, block=1) == [9]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (
            [word("%a", "%ax", 32), ptx("st.b32", "%a", 1)],
            "outside 'x': it takes 4 bytes at byte 128",
        ),
        ([word("%a", "%ax", -1), ptx("ld.b32", "%a", to="%r")], "at byte -4 of 128"),
        ([word("%s", "%smem", 1024), ptx("st.shared.b32", "%s", 1)], "outside 'smem'"),
        (["%a = arith.constant 0 : i64", ptx("ld.b32", "%a", to="%r")], "in no allocation"),
        (["%a = arith.constant -8 : i64", ptx("st.b32", "%a", 1)], "in no allocation"),
        ([ptx("ld.global.b32", "%a_smem", to="%r")], "of shared memory"),
        ([ptx("st.shared::cluster.b32", 1 << 24, 1)], "no block of its cluster"),
        (['%a = mgpu.local.alloc "n" bytes 2', ptx("st.b32", "%a", 1)], "outside 'n'"),
        ([ptx("mbarrier.init.b64", "%ax", 1)], "must be in shared memory"),
    ],
)
def test_wild_addresses_are_findings(tmp_path, lines, words):
    [finding] = run(tmp_path, when("%tid", "eq", 0, *lines)).errors
    assert finding["rule"] == "MEM1"
    assert words in finding["message"]


def test_unwritten_shared_memory_reads_as_nan(tmp_path):
    done = run(tmp_path, ptx("ld.shared.b32", "%own", to="%r"), STORE)
    assert [finding["rule"] for finding in done.report["findings"]] == ["HB6"]
    assert np.isnan(np.load(done.paths[0]).view(np.float32)).all()


def test_blocks_are_checked_against_each_other(tmp_path):
    lines = [word("%a", "%ax", "%tid"), ptx("st.global.b32", "%a", 1)]
    assert rules(tmp_path, *lines, grid=2) == ["HB1"]


def swap_with_peer(*last):
    return [
        ptx("st.shared.b32", "%own", "%index"),
        CLUSTER_SYNC,
        ptx("%cluster_ctarank", to="%rank"),
        let("%neighbour", "xori", "%rank", 1),
        ptx("mapa.shared::cluster.u32", "%own", "%neighbour", to="%theirs"),
        ptx("ld.shared::cluster.b32", "%theirs", to="%r"),
        STORE,
        *last,
    ]


def test_cluster_addresses(tmp_path):
    expected = [index ^ 32 for index in range(128)]
    assert values(tmp_path, *swap_with_peer(CLUSTER_SYNC), grid=4, cluster=2) == expected
    assert rules(tmp_path, *swap_with_peer(), grid=2, cluster=2) == ["CL2"]


def test_indices_of_a_block_in_three_dimensions(tmp_path):
    lines = [ptx("%tid.y", to="%y"), ptx("%tid.z", to="%z"), ptx("%laneid", to="%lane")]
    lines += [let("%row", "muli", "%y", 5), let("%layer", "muli", "%z", 15)]
    lines += [let("%sum", "addi", "%row", "%layer"), let("%thread", "addi", "%sum", "%tid")]
    lines += [word("%a", "%ax", "%thread"), ptx("st.global.b32", "%a", "%lane")]
    assert values(tmp_path, *lines, block=(5, 3, 4)) == [thread % 32 for thread in range(60)]


def test_time_passes_and_caps_the_verdict(tmp_path):
    lines = [ptx("%clock64", to="%a_start"), ptx("%clock64", to="%a_end")]
    lines += [
        let("%p", "cmpi ugt,", "%a_end", "%a_start"),
        "%r = arith.extui %p : i1 to i32",
        STORE,
    ]
    assert values(tmp_path, *lines, verdict="passed") == [1] * 32


@pytest.mark.parametrize("opcode", ["red.global.add.u32", "red.release.gpu.add.s32"])
def test_reductions_from_all_blocks(tmp_path, opcode):
    assert values(tmp_path, ptx(opcode, "%ax", "%index"), x=[0], grid=3) == [sum(range(96))]


def test_packed_and_vector_atomics(tmp_path):
    halves = int(np.array([1, 2], np.float16).view(np.int32)[0])
    add = ptx("red.global.add.noftz.v2.f16x2", "%ax", halves, halves)
    sums = np.array(values(tmp_path, add, x=[0, 0]), np.int32)
    assert sums.view(np.float16).tolist() == [32, 64, 32, 64]


def test_tickets_are_distinct(tmp_path):
    lines = [ptx("st.shared.b32", "%own", 0), ptx("bar.sync", 0)]
    lines += [ptx("atom.shared.add.u32", "%smem", 1, to="%r"), STORE]
    assert sorted(values(tmp_path, *lines, block=3, verdict="passed")) == [0, 1, 2]


def test_atomics_of_different_widths_race(tmp_path):
    wide = ["%a_one = arith.constant 1 : i64", ptx("red.add.u64", "%ax", "%a_one")]
    lines = [when("%tid", "eq", 0, *wide, otherwise=[ptx("red.add.u32", "%ax", 1)])]
    assert rules(tmp_path, *lines, block=2) == ["HB2"]


def hand_over(store, load):
    """Block 0 writes x[1] and raises the flag x[0]. Block 1 then copies x[1] to x[2]."""
    poll = spin(ptx(load, "%ax", to="%flag"), let("%p_again", "cmpi eq,", "%flag", 0))
    copy = [
        ptx("ld.b32", "%a_data", to="%r"),
        word("%a_copy", "%ax", 2),
        ptx("st.b32", "%a_copy", "%r"),
    ]
    send = [ptx("st.b32", "%a_data", 42), *store]
    return [word("%a_data", "%ax", 1), when("%bid", "eq", 0, *send, otherwise=[poll, *copy])]


@pytest.mark.parametrize(
    "store",
    [
        [ptx("st.release.gpu.b32", "%ax", 1)],
        [ptx("membar.gl"), ptx("st.volatile.b32", "%ax", 1)],
    ],
)
def test_a_flag_orders_two_blocks(tmp_path, store):
    lines = hand_over(store, "ld.acquire.gpu.b32")
    assert values(tmp_path, *lines, x=[0, 0, 0], block=1, grid=2) == [1, 42, 42]


def test_a_relaxed_flag_does_not(tmp_path):
    lines = hand_over([ptx("st.release.gpu.b32", "%ax", 1)], "ld.relaxed.gpu.b32")
    assert rules(tmp_path, *lines, x=[0, 0, 0], block=1, grid=2) == ["GL1"]


def through_barrier(count, arrive, wait):
    """The first warp writes, and the second reads."""
    write = [ptx("st.shared.b32", "%own", "%tid"), *arrive]
    read = [*wait, let("%other", "subi", "%tid", 32), word("%theirs", "%smem", "%other")]
    read += [ptx("ld.shared.b32", "%theirs", to="%r"), STORE]
    return [init(count), when("%tid", "ult", 32, *write, otherwise=read)]


ARRIVE = ptx("mbarrier.arrive.shared.b64", "%bar")
WAIT = ptx("mbarrier.try_wait.parity.shared.b64", "%bar", 0, to="%p", retried=True)
TEST = spin(
    ptx("mbarrier.test_wait.parity.shared.b64", "%bar", 0, to="%p"),
    "%p_true = arith.constant true",
    let("%p_again", "xori", "%p", "%p_true"),
)


@pytest.mark.parametrize(
    ("count", "arrive", "wait"),
    [
        (32, [ARRIVE], [WAIT]),
        (32, [ARRIVE], [TEST]),
        (1, [ptx("bar.warp.sync", ALL), when("%tid", "eq", 5, ARRIVE)], [WAIT]),
        (32, [ARRIVE], [when("%tid", "eq", 32, WAIT), ptx("bar.warp.sync", ALL)]),
    ],
)
def test_an_mbarrier_orders_two_warps(tmp_path, count, arrive, wait):
    assert values(tmp_path, *through_barrier(count, arrive, wait), block=64) == [*range(32)] * 2


@pytest.mark.parametrize(
    ("count", "arrive", "wait"),
    [(1, [when("%tid", "eq", 5, ARRIVE)], [WAIT]), (32, [ARRIVE], [when("%tid", "eq", 32, WAIT)])],
)
def test_one_lane_does_not_stand_for_its_warp(tmp_path, count, arrive, wait):
    assert rules(tmp_path, *through_barrier(count, arrive, wait), block=64) == ["HB1"]


def ring_of_one_slot(waiting):
    """Warp 0 fills a slot six times. Of warp 1, the lanes `waiting` wait, and one frees it."""

    def wait(barrier, parity):
        return ptx("mbarrier.try_wait.parity.shared.b64", barrier, parity, to="%p", retried=True)

    def by_leader(barrier):
        return when("%lane", "eq", 3, ptx("mbarrier.arrive.shared.b64", barrier))

    fill = [when("%i", "ugt", 0, wait("%empty", "%flipped")), by_leader("%bar")]
    return [
        ptx("%laneid", to="%lane"),
        word("%empty", "%bar", 2),
        when("%tid", "eq", 0, ptx("mbarrier.init.shared.b64", "%empty", 1)),
        init(1),
        *(f"%n{n} = arith.constant {n} : i32" for n in (0, 1, 6)),
        "scf.for %i = %n0 to %n6 step %n1 : i32 {",
        let("%odd", "andi", "%i", 1),
        let("%flipped", "xori", "%odd", 1),
        when("%tid", "ult", 32, *fill),
        when("%tid", "uge", 32, when("%tid", "ult", 32 + waiting, wait("%bar", "%odd"))),
        when("%tid", "uge", 32, when("%tid", "ult", 64, by_leader("%empty"))),
        "}",
        when("%tid", "ult", 32, wait("%empty", 1)),
    ]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_lanes_of_a_warp_wait_together_but_warps_do_not(tmp_path, seed):
    options = {"block": 96, "flags": [f"--seed={seed}"]}
    assert rules(tmp_path, *ring_of_one_slot(32), **options) == []
    assert "MB7" in rules(tmp_path, *ring_of_one_slot(64), **options)


def test_inits_by_every_lane_are_reported_and_the_run_goes_on(tmp_path):
    lines = [ptx("mbarrier.init.shared.b64", "%bar", 32), ARRIVE, WAIT, ptx("st.b32", "%a_own", 7)]
    done = run(tmp_path, *lines)
    assert "MB13" in [finding["rule"] for finding in done.errors]
    assert np.load(done.paths[0]).tolist() == [7] * 32


def test_a_wait_takes_the_state_of_an_arrival(tmp_path):
    def once(name):
        arrive = ptx("mbarrier.arrive.shared.b64", "%bar", to=f"%a_{name}")
        wait = ptx(
            "mbarrier.test_wait.shared.b64", "%bar", f"%a_{name}", to=f"%p_{name}", retried=True
        )
        return [arrive, wait]

    lines = [init(32), *once("first"), ptx("st.shared.b32", "%own", "%tid"), *once("second")]
    lines += [let("%other", "xori", "%tid", 31), word("%theirs", "%smem", "%other")]
    lines += [ptx("ld.shared.b32", "%theirs", to="%r"), STORE]
    assert values(tmp_path, *lines) == list(range(31, -1, -1))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (ptx("frobnicate.b32", 1), "the instruction 'frobnicate.b32' is not modelled"),
        (ptx("ld.mmio.relaxed.sys.global.b32", "%ax", to="%r"), "the modifier .mmio is not known"),
        (ptx("shfl.sync.up.b32", 1, to="%r"), "it takes 4 operands"),
        (ptx("bar.sync", 0, retried=True), "only a test of an mbarrier"),
        ('mgpu.extern_call "system"() : () -> ()', "the function 'system' is not modelled"),
        ("mgpu.barrier.sync", "'mgpu.barrier.sync' is not modelled in a launch of lanes"),
    ],
)
def test_what_is_not_modelled_is_reported(tmp_path, line, words):
    done = run(tmp_path, line)
    assert done.status == INCOMPLETE
    assert words in done.report["findings"][0]["message"]


@pytest.mark.parametrize(
    ("options", "rule"), [({"block": (1025, 1, 1)}, "CAP2"), ({"block": (64, 32, 1)}, "CAP2")]
)
def test_limits_of_a_block(tmp_path, options, rule):
    assert rules(tmp_path, **options) == [rule]


def test_in_lockstep_a_race_gives_what_a_gpu_would_and_is_still_found(tmp_path):
    lines = [
        ptx("st.shared.b32", "%own", "%tid"),
        let("%other", "xori", "%tid", 32),
        word("%there", "%smem", "%other"),
        ptx("ld.shared.b32", "%there", to="%seen"),
        ptx("st.b32", "%a_own", "%seen"),
    ]
    for flags in ([], ["--lockstep"]):
        done = run(tmp_path, *lines, block=64, flags=flags)
        assert {finding["rule"] for finding in done.errors} == {"HB1"}
        assert (np.load(done.paths[0]) == np.arange(64) ^ 32).all() == bool(flags)


@pytest.mark.parametrize(
    ("load", "index", "found"), [("b32", 0, []), ("b32", 1, ["HB6"]), ("b64", 1, ["MEM7"])]
)
def test_local_memory_is_checked_like_any_other(tmp_path, load, index, found):
    lines = [
        '%a_local = mgpu.local.alloc "n" bytes 16',
        ptx("st.b32", "%a_local", 1),
        word("%a_there", "%a_local", index),
        ptx(f"ld.{load}", "%a_there", to="%r"),
    ]
    assert rules(tmp_path, *lines, STORE) == found


def test_operands_that_are_too_narrow_are_refused(tmp_path):
    done = run(tmp_path, ptx("add.f64", 1, 2, to="%r"), STORE)
    assert done.status == INCOMPLETE
    assert "as wide as .f64" in done.stderr
