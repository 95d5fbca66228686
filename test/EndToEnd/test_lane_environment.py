"""What a kernel learns from the driver and the scheduler, and barriers of a whole grid."""

import numpy as np
import pytest
from harness import INCOMPLETE
from lane_kernels import rules, run, values
from threads import ALL, Threads


def find_workspace(k):
    high, low = (k.cast("extui", k.ptx(f"%envreg{n}", result="i32"), "i64") for n in (1, 2))
    return k.arith("ori", k.arith("shli", high, 32), low)


def sync_grid(k, blocks, acquire="acquire"):
    """The arrivals add up to 2**31, so the last of them flips the top bit."""
    barrier = k.add(find_workspace(k), 4)
    k.ptx("bar.sync", 0)
    with k.only(0):
        is_first = k.compare("eq", k.block, 0)
        amount = k.select(is_first, k.value(2**31 - blocks + 1), k.value(1))
        old = k.ptx("atom.add.release.gpu.u32", barrier, amount, result="i32")

        def is_unflipped():
            now = k.ptx(f"ld.{acquire}.gpu.u32", barrier, result="i32")
            return k.compare("sge", k.arith("xori", old, now), 0)

        k.spin(is_unflipped)
    k.ptx("bar.sync", 0)


def rotate(acquire):
    def body(k):
        for _ in range(2):
            theirs = k.load(k.element(k.x, k.arith("remui", k.add(k.place, 32), 96)))
            sync_grid(k, 3, acquire)
            k.store(theirs)
            sync_grid(k, 3, acquire)

    return body


def test_a_grid_barrier_orders_blocks(tmp_path):
    flags = ["--max-schedules=20"]
    got = values(tmp_path, rotate("acquire"), "passed", grid=3, flags=flags)
    assert got == np.roll(np.arange(96), -64).tolist()
    done = run(tmp_path, rotate("relaxed"), grid=3, flags=flags)
    assert {error["kind"] for error in done.errors} == {"data-race"}


@pytest.mark.parametrize("attributes", ["", "mgpu.devices = 2"])
def test_each_launch_and_device_has_a_zeroed_workspace(tmp_path, attributes):
    p = Threads(tmp_path)
    with p.loop(0, 2), p.kernel(1, attributes=attributes):
        barrier = p.add(find_workspace(p), 4)
        with p.when(p.compare("ne", p.ptx("ld.u32", barrier, result="i32"), 0)):
            p.ptx("trap")
        p.ptx("st.u32", barrier, 7)
    assert p.run().report["verdict"] == "verified"


def test_a_cooperative_grid_must_be_resident(tmp_path):
    """An SM holds 2,048 threads."""

    def use(k):
        k.store(k.compare("ne", find_workspace(k), 0))

    options = {"block": 1024, "flags": ["--sms=2"]}
    assert values(tmp_path, use, grid=4, **options) == [1] * 4096
    [error] = run(tmp_path, use, grid=5, **options).errors
    assert error["rule"] == "CAP2"
    assert "all its 5 blocks to be resident, but sm_90a holds at most 4" in error["message"]
    assert rules(tmp_path, lambda k: k.ptx("%envreg1", result="i32"), grid=5, **options) == []


def read(name, type="i32"):
    def body(k):
        value = k.ptx(name, result=type)
        k.store(k.cast("trunci", value, "i32") if type == "i64" else value)

    return body


@pytest.mark.parametrize(
    ("name", "type", "value", "verdict"),
    [
        ("%envreg0", "i32", 0, "passed"),
        ("%envreg31", "i32", 0, "passed"),
        ("%pm7", "i32", 0, "passed"),
        ("%pm3_64", "i64", 0, "passed"),
        ("%current_graph_exec", "i64", 0, "verified"),
        ("%aggr_smem_size", "i32", 1024 + 4096 + 1024, "passed"),
        ("%reserved_smem_offset_cap", "i32", 1024, "passed"),
        ("%is_explicit_cluster", "i1", 0, "passed"),
    ],
)
def test_registers(tmp_path, name, type, value, verdict):
    assert values(tmp_path, read(name, type), verdict, block=1) == [value]


def test_a_cluster_of_two_is_explicit(tmp_path):
    body = read("%is_explicit_cluster", "i1")
    assert values(tmp_path, body, block=1, grid=2, cluster=2) == [1, 1]


@pytest.mark.parametrize("name", ["%envreg32", "%envreg#", "%pm8", "%reserved_smem_offset_2"])
def test_registers_that_do_not_exist(tmp_path, name):
    assert run(tmp_path, read(name)).status == INCOMPLETE


def test_launches_have_their_own_ids(tmp_path):
    p = Threads(tmp_path)
    ids = p.address(p.output(np.zeros(2, np.int64)))
    with p.loop(0, 2) as i, p.kernel(1):
        p.ptx("st.global.b64", p.element(ids, i, 8), p.ptx("%gridid", result="i64"))
    [[first, second]] = p.run().clean_outputs()
    assert first != second


@pytest.mark.parametrize("syncs", [False, True])
def test_reserved_shared_memory_is_apart_and_checked(tmp_path, syncs):
    def body(k):
        scratch = k.ptx("%reserved_smem_offset_1", result="i32")
        k.ptx("st.shared.b32", k.slot, 100)
        k.ptx("st.shared.b32", k.element(scratch, k.thread), k.thread)
        if syncs:
            k.sync()
        other = k.load(k.element(scratch, k.arith("xori", k.thread, 32)), "shared.b32")
        size = k.ptx("%dynamic_smem_size", result="i32")
        k.store(k.add(k.add(other, k.load(k.slot, "shared.b32")), size))

    options = {"block": 64, "grid": 2, "cluster": 2}
    if syncs:
        expected = [4196 + (i ^ 32) for i in range(64)] * 2
        assert values(tmp_path, body, "passed", **options) == expected
    else:
        assert "HB1" in rules(tmp_path, body, **options)


def test_a_shuffle_among_the_active_lanes(tmp_path):
    def body(k):
        with k.when(k.compare("uge", k.thread, 20)):
            mask = k.ptx("activemask.b32", result="i32")
            first = k.ptx("shfl.sync.idx.b32", k.thread, 20, 31, mask, result="i32")
            k.store(k.add(mask, first))

    assert values(tmp_path, body, "passed", block=24) == [*range(20), *[0xF00000 + 20] * 4]
    [doubt] = run(tmp_path, body).report["unverified"]
    assert "activemask" in doubt["message"]


def test_lanes_are_active_again_after_a_branch(tmp_path):
    def body(k):
        with k.below(k.thread, 7):
            k.ptx("st.shared.b32", k.slot, 1)
        k.store(k.ptx("activemask.b32", result="i32"))

    assert values(tmp_path, body, "passed") == [ALL - 2**32] * 32


def test_a_mask_that_cannot_matter_leaves_the_verdict(tmp_path):
    assert values(tmp_path, read("activemask.b32"), block=1) == [1]
    assert values(tmp_path, lambda k: k.ptx("activemask.b32", result="i32"), block=2) == [0, 1]


def with_barrier(count, then):
    def body(k):
        with k.only(0):
            k.ptx("mbarrier.init.shared.b64", k.barrier, count)
        k.sync()
        then(k)

    return body


def arrive(k, count, form="arrive.noComplete"):
    return k.ptx(f"mbarrier.{form}.shared.b64", k.barrier, count, result="i64")


def count_pending(k, state):
    return k.ptx("mbarrier.pending_count.b64", state, result="i32")


def test_a_state_has_the_count_before_its_arrival(tmp_path):
    def body(k):
        for phase in range(3):
            first, second = arrive(k, 3), arrive(k, 2)
            arrive(k, 2**20 - 6, "arrive")
            k.ptx("mbarrier.test_wait.shared.b64", k.barrier, second, result="i1", retried=True)
            for i, state in enumerate([first, second]):
                k.ptx("st.global.b32", k.element(k.x, 2 * phase + i), count_pending(k, state))

    got = values(tmp_path, with_barrier(2**20 - 1, body), x=[0] * 6, block=1)
    assert got == [2**20 - 1, 2**20 - 4] * 3


def test_each_lane_finds_another_count(tmp_path):
    body = with_barrier(40, lambda k: k.store(count_pending(k, arrive(k, 1))))
    assert sorted(values(tmp_path, body, "passed")) == list(range(9, 41))


def test_a_plain_arrival_gives_no_count(tmp_path):
    body = with_barrier(4, lambda k: k.store(count_pending(k, arrive(k, 1, "arrive"))))
    assert rules(tmp_path, body, block=1) == ["MB6"]


def test_events_and_breakpoints(tmp_path):
    assert rules(tmp_path, lambda k: (k.ptx("pmevent", 15), k.ptx("pmevent.mask", 255))) == []
    assert rules(tmp_path, lambda k: k.ptx("pmevent", 16)) == ["CAP5"]
    assert rules(tmp_path, lambda k: k.ptx("brkpt")) == ["RUN1"]


def test_the_fourth_axis_is_zero(tmp_path):
    def body(k):
        bits = k.value(0)
        for name in ("{}tid", "{}ctaid", "{}clusterid", "cluster_{}ctaid"):
            for register in (name.format(""), name.format("n")):
                bits = k.arith("ori", bits, k.ptx(f"%{register}.w", result="i32"))
        k.store(bits)

    assert values(tmp_path, body, grid=4, cluster=2) == [0] * 128


@pytest.mark.parametrize(
    ("threads", "registers", "expected"),
    [(256, 256, []), (256, 264, ["CAP2"]), (384, 256, ["CAP2"])],
)
def test_a_launch_may_take_all_that_setmaxnreg_gives(tmp_path, threads, registers, expected):
    k = Threads(tmp_path)
    with k.kernel(threads, attributes=f"mgpu.registers = {registers}"):
        k.ptx("setmaxnreg.dec.sync.aligned.u32", 24)
        k.ptx("bar.sync", 0)
        k.ptx("setmaxnreg.inc.sync.aligned.u32", 256)
    assert [finding["rule"] for finding in k.run().report["findings"]] == expected
