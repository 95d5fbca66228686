"""Addresses, atomics, mbarriers and special registers of lanes."""

import numpy as np
import pytest
from harness import INCOMPLETE
from lane_kernels import rules, run, values
from threads import ALL


def init(k, count):
    with k.only(0):
        k.ptx("mbarrier.init.shared.b64", k.barrier, count)
    k.sync()


def local(k, size):
    return k.emit(f'mgpu.local.alloc "n" bytes {size}', "i64")


def test_vectors_and_narrow_loads(tmp_path):
    def body(k):
        words = k.ptx("ld.global.v4.b32", k.x, result=["i32"] * 4)
        k.ptx("st.shared.v2.b32", k.smem, words[3], words[2])
        signed, unsigned = k.load(k.generic_smem, "s8"), k.load(k.smem, "shared.u16")
        k.ptx("st.v4.b32", k.x, signed, unsigned, words[1], words[0])

    assert values(tmp_path, body, x=[1, 2, 3, -2], block=1) == [-2, 0xFFFE, 2, 1]


def test_each_lane_has_local_memory_of_its_own(tmp_path):
    def body(k):
        scratch = local(k, 8)
        k.ptx("st.local.b32", scratch, k.thread)
        k.sync()
        k.store(k.load(scratch, "b32"))

    assert values(tmp_path, body, x=[0] * 32) == list(range(32))


def test_a_loop_that_counts_in_local_memory_is_no_spin(tmp_path):
    def body(k):
        counter = local(k, 4)

        def count():
            new = k.add(k.load(counter, "local.b32"), 1)
            k.ptx("st.local.b32", counter, new)
            return k.compare("ult", new, 9)

        k.ptx("st.b32", counter, 0)
        k.spin(count)
        k.store(k.load(counter, "b32"))

    assert values(tmp_path, body, block=1) == [9]


@pytest.mark.parametrize(
    ("access", "words"),
    [
        (
            lambda k: k.ptx("st.b32", k.add(k.x, 128), 1),
            "outside 'x': it takes 4 bytes at byte 128",
        ),
        (lambda k: k.load(k.add(k.x, -4), "b32"), "at byte -4 of 128"),
        (lambda k: k.ptx("st.shared.b32", k.add(k.smem, 4096), 1), "outside 'smem'"),
        (lambda k: k.load(k.wide(0), "b32"), "in no allocation"),
        (lambda k: k.ptx("st.b32", k.wide(-8), 1), "in no allocation"),
        (lambda k: k.load(k.generic_smem), "of shared memory"),
        (lambda k: k.ptx("st.shared::cluster.b32", 1 << 24, 1), "no block of its cluster"),
        (lambda k: k.ptx("st.b32", local(k, 2), 1), "outside 'n'"),
        (lambda k: k.ptx("mbarrier.init.b64", k.x, 1), "must be in shared memory"),
    ],
)
def test_wild_addresses_are_findings(tmp_path, access, words):
    def body(k):
        with k.only(0):
            access(k)

    [finding] = run(tmp_path, body).errors
    assert finding["rule"] == "MEM1"
    assert words in finding["message"]


def test_unwritten_shared_memory_reads_as_nan(tmp_path):
    done = run(tmp_path, lambda k: k.store(k.load(k.slot, "shared.b32")))
    assert [finding["rule"] for finding in done.report["findings"]] == ["HB6"]
    assert np.isnan(np.load(done.paths[0]).view(np.float32)).all()


def test_blocks_are_checked_against_each_other(tmp_path):
    def body(k):
        k.ptx("st.global.b32", k.element(k.x, k.thread), 1)

    assert rules(tmp_path, body, grid=2) == ["HB1"]


def test_cluster_addresses(tmp_path):
    def swap(k):
        k.ptx("st.shared.b32", k.slot, k.place)
        k.sync_cluster()
        neighbour = k.arith("xori", k.ptx("%cluster_ctarank", result="i32"), 1)
        theirs = k.ptx("mapa.shared::cluster.u32", k.slot, neighbour, result="i32")
        k.store(k.load(theirs, "shared::cluster.b32"))

    def swap_and_wait(k):
        swap(k)
        k.sync_cluster()

    expected = [index ^ 32 for index in range(128)]
    assert values(tmp_path, swap_and_wait, grid=4, cluster=2) == expected
    assert rules(tmp_path, swap, grid=2, cluster=2) == ["CL2"]


def test_indices_of_a_block_in_three_dimensions(tmp_path):
    def body(k):
        y, z, lane = (k.ptx(name, result="i32") for name in ("%tid.y", "%tid.z", "%laneid"))
        before = k.add(k.arith("muli", y, 5), k.arith("muli", z, 15))
        k.ptx("st.global.b32", k.element(k.x, k.add(before, k.thread)), lane)

    assert values(tmp_path, body, block=(5, 3, 4)) == [thread % 32 for thread in range(60)]


def test_time_passes_and_caps_the_verdict(tmp_path):
    def body(k):
        start, end = (k.ptx("%clock64", result="i64") for _ in range(2))
        k.store(k.compare("ugt", end, start))

    assert values(tmp_path, body, verdict="passed") == [1] * 32


@pytest.mark.parametrize("opcode", ["red.global.add.u32", "red.release.gpu.add.s32"])
def test_reductions_from_all_blocks(tmp_path, opcode):
    sums = values(tmp_path, lambda k: k.ptx(opcode, k.x, k.place), x=[0], grid=3)
    assert sums == [sum(range(96))]


def test_packed_and_vector_atomics(tmp_path):
    halves = int(np.array([1, 2], np.float16).view(np.int32)[0])

    def body(k):
        k.ptx("red.global.add.noftz.v2.f16x2", k.x, halves, halves)

    sums = np.array(values(tmp_path, body, x=[0, 0]), np.int32)
    assert sums.view(np.float16).tolist() == [32, 64, 32, 64]


def test_tickets_are_distinct(tmp_path):
    def body(k):
        k.ptx("st.shared.b32", k.slot, 0)
        k.sync()
        k.store(k.ptx("atom.shared.add.u32", k.smem, 1, result="i32"))

    assert sorted(values(tmp_path, body, block=3, verdict="passed")) == [0, 1, 2]


def test_atomics_of_different_widths_race(tmp_path):
    def body(k):
        with k.only(0):
            k.ptx("red.add.u64", k.x, k.wide(1))
        with k.otherwise():
            k.ptx("red.add.u32", k.x, 1)

    assert rules(tmp_path, body, block=2) == ["HB2"]


def hand_over(store, load, fence=None):
    """Block 0 writes x[1] and raises the flag x[0]. Block 1 then copies x[1] to x[2]."""

    def body(k):
        data = k.element(k.x, 1)
        with k.where(k.block, 0):
            k.ptx("st.b32", data, 42)
            if fence:
                k.ptx(fence)
            k.ptx(f"st.{store}.b32", k.x, 1)
        with k.otherwise():
            k.poll(k.x, f"{load}.b32")
            k.ptx("st.b32", k.element(k.x, 2), k.load(data, "b32"))

    return body


@pytest.mark.parametrize(("fence", "store"), [(None, "release.gpu"), ("membar.gl", "volatile")])
def test_a_flag_orders_two_blocks(tmp_path, fence, store):
    body = hand_over(store, "acquire.gpu", fence)
    assert values(tmp_path, body, x=[0, 0, 0], block=1, grid=2) == [1, 42, 42]


def test_a_relaxed_flag_does_not(tmp_path):
    body = hand_over("release.gpu", "relaxed.gpu")
    assert rules(tmp_path, body, x=[0, 0, 0], block=1, grid=2) == ["GL1"]


def through_barrier(count, arrive, wait):
    """The first warp writes, and the second reads."""

    def body(k):
        init(k, count)
        with k.below(k.thread, 32):
            k.ptx("st.shared.b32", k.slot, k.thread)
            arrive(k)
        with k.otherwise():
            wait(k)
            k.store(k.load(k.add(k.slot, -4 * 32), "shared.b32"))

    return body


def all_arrive(k):
    k.arrive(k.barrier)


def one_arrives(k):
    with k.only(5):
        all_arrive(k)


def one_arrives_for_all(k):
    k.ptx("bar.warp.sync", ALL)
    one_arrives(k)


def all_wait(k):
    k.wait(k.barrier)


def all_test(k):
    opcode = "mbarrier.test_wait.parity.shared.b64"
    k.spin(lambda: k.arith("xori", k.ptx(opcode, k.barrier, 0, result="i1"), True))


def one_waits(k):
    with k.only(32):
        all_wait(k)


def one_waits_for_all(k):
    one_waits(k)
    k.ptx("bar.warp.sync", ALL)


@pytest.mark.parametrize(
    ("count", "arrive", "wait"),
    [
        (32, all_arrive, all_wait),
        (32, all_arrive, all_test),
        (1, one_arrives_for_all, all_wait),
        (32, all_arrive, one_waits_for_all),
    ],
)
def test_an_mbarrier_orders_two_warps(tmp_path, count, arrive, wait):
    assert values(tmp_path, through_barrier(count, arrive, wait), block=64) == [*range(32)] * 2


@pytest.mark.parametrize(
    ("count", "arrive", "wait"), [(1, one_arrives, all_wait), (32, all_arrive, one_waits)]
)
def test_one_lane_does_not_stand_for_its_warp(tmp_path, count, arrive, wait):
    assert rules(tmp_path, through_barrier(count, arrive, wait), block=64) == ["HB1"]


def ring_of_one_slot(waiting):
    """Warp 0 fills a slot six times. Of warp 1, the lanes `waiting` wait, and one frees it."""

    def body(k):
        lane = k.ptx("%laneid", result="i32")
        full, empty = k.barrier, k.add(k.barrier, 8)
        with k.only(0):
            k.ptx("mbarrier.init.shared.b64", empty, 1)
        init(k, 1)
        with k.loop(0, 6) as step:
            parity = k.arith("andi", step, 1)
            with k.below(k.thread, 32):
                with k.when(k.compare("ugt", step, 0)):
                    k.wait(empty, k.arith("xori", parity, 1))
                with k.where(lane, 3):
                    k.arrive(full)
            with k.otherwise():
                with k.below(k.thread, 32 + waiting):
                    k.wait(full, parity)
                with k.below(k.thread, 64), k.where(lane, 3):
                    k.arrive(empty)
        with k.below(k.thread, 32):
            k.wait(empty, 1)

    return body


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_lanes_of_a_warp_wait_together_but_warps_do_not(tmp_path, seed):
    options = {"block": 96, "flags": [f"--seed={seed}"]}
    assert rules(tmp_path, ring_of_one_slot(32), **options) == []
    assert "MB7" in rules(tmp_path, ring_of_one_slot(64), **options)


def test_inits_by_every_lane_are_reported_and_the_run_goes_on(tmp_path):
    def body(k):
        k.ptx("mbarrier.init.shared.b64", k.barrier, 32)
        all_arrive(k)
        all_wait(k)
        k.ptx("st.b32", k.own, 7)

    done = run(tmp_path, body)
    assert "MB13" in [finding["rule"] for finding in done.errors]
    assert np.load(done.paths[0]).tolist() == [7] * 32


def test_a_wait_takes_the_state_of_an_arrival(tmp_path):
    def meet(k):
        state = k.ptx("mbarrier.arrive.shared.b64", k.barrier, result="i64")
        k.ptx("mbarrier.test_wait.shared.b64", k.barrier, state, result="i1", retried=True)

    def body(k):
        init(k, 32)
        meet(k)
        k.ptx("st.shared.b32", k.slot, k.thread)
        meet(k)
        k.store(k.load(k.element(k.smem, k.arith("xori", k.thread, 31)), "shared.b32"))

    assert values(tmp_path, body) == list(range(31, -1, -1))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda k: k.ptx("frobnicate.b32", 1), "the instruction 'frobnicate.b32' is not modelled"),
        (lambda k: k.load(k.x, "mmio.relaxed.sys.global.b32"), "the modifier .mmio is not known"),
        (lambda k: k.ptx("shfl.sync.up.b32", 1, result="i32"), "it takes 4 operands"),
        (lambda k: k.ptx("bar.sync", 0, retried=True), "only a test of an mbarrier"),
        (lambda k: k.call("system"), "the function 'system' is not modelled"),
        (
            lambda k: k.emit("mgpu.barrier.sync"),
            "'mgpu.barrier.sync' is not modelled in a launch of lanes",
        ),
    ],
)
def test_what_is_not_modelled_is_reported(tmp_path, body, words):
    done = run(tmp_path, body)
    assert done.status == INCOMPLETE
    assert words in done.report["findings"][0]["message"]


@pytest.mark.parametrize(
    ("options", "rule"), [({"block": (1025, 1, 1)}, "CAP2"), ({"block": (64, 32, 1)}, "CAP2")]
)
def test_limits_of_a_block(tmp_path, options, rule):
    assert rules(tmp_path, lambda _: None, **options) == [rule]


def test_in_lockstep_a_race_gives_what_a_gpu_would_and_is_still_found(tmp_path):
    def body(k):
        k.ptx("st.shared.b32", k.slot, k.thread)
        seen = k.load(k.element(k.smem, k.arith("xori", k.thread, 32)), "shared.b32")
        k.ptx("st.b32", k.own, seen)

    for flags in ([], ["--lockstep"]):
        done = run(tmp_path, body, block=64, flags=flags)
        assert {finding["rule"] for finding in done.errors} == {"HB1"}
        assert (np.load(done.paths[0]) == np.arange(64) ^ 32).all() == bool(flags)


@pytest.mark.parametrize(
    ("load", "index", "found"), [("b32", 0, []), ("b32", 1, ["HB6"]), ("b64", 1, ["MEM7"])]
)
def test_local_memory_is_checked_like_any_other(tmp_path, load, index, found):
    def body(k):
        scratch = local(k, 16)
        k.ptx("st.b32", scratch, 1)
        k.store(k.load(k.element(scratch, index), load))

    assert rules(tmp_path, body) == found


def test_operands_that_are_too_narrow_are_refused(tmp_path):
    done = run(tmp_path, lambda k: k.store(k.ptx("add.f64", 1, 2, result="i32")))
    assert done.status == INCOMPLETE
    assert "as wide as .f64" in done.stderr
