"""The bulk copies, cp.async and async stores of a lane, and how they finish."""

import numpy as np
import pytest
from harness import random_array
from lane_copies import BLACKWELL, DATA_BYTES, ON_BARRIER, Copies

LOAD = f"cp.async.bulk.shared::cluster.global.{ON_BARRIER}"
STORE = "cp.async.bulk.global.shared::cta.bulk_group"
TO_PEER = f"async.bulk.shared::cluster.shared::cta.{ON_BARRIER}"

both_ways = pytest.mark.parametrize("is_correct", [True, False])


@pytest.fixture
def lanes(tmp_path):
    return Copies(tmp_path)


@pytest.fixture
def words(rng):
    return random_array(rng, 32, "ui32")


def own_word(lanes, address, size=4):
    return lanes.element(address, lanes.thread, size)


def copy_word(lanes, target, source, spaces=("global", "shared")):
    word = lanes.ptx(f"ld.{spaces[1]}.b32", source, result="i32")
    lanes.ptx(f"st.{spaces[0]}.b32", target, word)


def write_shared(lanes, source):
    copy_word(lanes, own_word(lanes, lanes.smem), own_word(lanes, source), ("shared", "global"))


def read_shared(lanes, target):
    copy_word(lanes, own_word(lanes, target), own_word(lanes, lanes.smem))


def sync_warp(lanes):
    lanes.ptx("bar.warp.sync", -1)


@both_ways
def test_each_lane_waits_for_a_load(lanes, words, is_correct):
    source, result = lanes.source(words), lanes.target(words)
    with lanes.cluster(threads=32):
        with lanes.only(0):
            lanes.fill(source, 128)
        if is_correct:
            lanes.wait()
        read_shared(lanes, result)
    lanes.check_pair(is_correct, "TMA8", "races with the")


@pytest.mark.parametrize(
    ("announced", "rule", "text"), [(112, "MB4", "deliver 128 bytes"), (144, "GL7", "16 bytes")]
)
def test_wrong_byte_counts(lanes, words, announced, rule, text):
    source = lanes.source(words)
    with lanes.cluster():
        lanes.announce(announced)
        lanes.ptx(LOAD, lanes.smem, source, 128, lanes.barrier)
        lanes.wait()
    lanes.check_error(rule, text)


@pytest.mark.parametrize(
    ("steps", "rule"),
    [
        ("fence sync", None),
        ("sync fence", None),
        ("sync", "PX2"),
        ("issuer_fence sync", "PX2"),
        ("fence", "HB1"),
    ],
)
def test_a_store_follows_the_writes_of_other_lanes(lanes, words, steps, rule):
    source, result = lanes.source(words), lanes.target(words)
    with lanes.cluster(threads=32):
        write_shared(lanes, source)
        for step in steps.split():
            if step == "sync":
                sync_warp(lanes)
                continue
            with lanes.when(lanes.compare("ult", lanes.thread, 32 if step == "fence" else 1)):
                lanes.ptx("fence.proxy.async.shared::cta")
        with lanes.only(0):
            lanes.dump(result, 128)
    lanes.check_pair(rule is None, rule, "lane")


@pytest.mark.parametrize(("committer", "waiter"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_bulk_groups_belong_to_a_lane(lanes, words, committer, waiter):
    source, result = lanes.source(words), lanes.target(words)
    with lanes.cluster(threads=2):
        with lanes.only(0):
            lanes.fill(source, 128)
            lanes.ptx(STORE, result, lanes.smem, 128)
        sync_warp(lanes)
        with lanes.only(committer):
            lanes.ptx("cp.async.bulk.commit_group")
        sync_warp(lanes)
        with lanes.only(waiter):
            lanes.ptx("cp.async.bulk.wait_group.read", 0)
        sync_warp(lanes)
        write_shared(lanes, source)
        lanes.drain()
    lanes.check_pair(committer == waiter == 0, "TMA9" if committer else "TMA8", "races with the")


@pytest.mark.parametrize(
    ("wait", "pending", "rule"),
    [("wait_group", 1, None), ("wait_group", 2, "TMA8"), ("wait_group.read", 0, "TMA10")],
)
def test_what_a_bulk_wait_covers(lanes, words, wait, pending, rule):
    source, result = lanes.source(words), lanes.target(words)
    with lanes.cluster():
        lanes.fill(source, 128)
        lanes.ptx(STORE, result, lanes.smem, 128)
        lanes.ptx("cp.async.bulk.commit_group")
        lanes.ptx("cp.async.bulk.commit_group")
        lanes.ptx(f"cp.async.bulk.{wait}", pending)
        copy_word(lanes, result, result, ("global", "global"))
        lanes.drain()
    lanes.check_pair(rule is None, rule, "races with the")


@pytest.mark.parametrize(
    ("offset", "start", "size", "text"),
    [
        (8, 0, 16, "16 bytes at byte 8"),
        (0, 8, 16, "16 bytes at byte 8"),
        (0, 0, 24, "takes 24 bytes"),
        (0, 16, 128, "reaches outside 'arg0'"),
        (DATA_BYTES, 0, 16, "reaches outside 'smem'"),
        (0, 0, -16, "reaches outside 'smem'"),
    ],
)
def test_bulk_limits(lanes, words, offset, start, size, text):
    source = lanes.add(lanes.source(words), start)
    with lanes.cluster():
        lanes.ptx(LOAD, lanes.add(lanes.smem, offset), source, size, lanes.barrier)
    lanes.check_error("TMA5", text)


def test_a_bulk_copy_past_the_end_moves_what_it_can(lanes, words):
    source, result = lanes.source(words), lanes.target(words)
    with lanes.cluster():
        lanes.fill(lanes.add(source, 32), 128)
        lanes.dump(lanes.add(result, 64), 128)
    run = lanes.run()
    assert [error["rule"] for error in run.errors] == ["TMA5", "TMA5"]
    assert np.load(run.paths[-1]).view(np.uint32).tolist() == [0] * 16 + words[8:24].tolist()


def test_bulk_stores(lanes, rng):
    for modifiers, element, combine in [
        ("add.f64", "f64", np.add),
        ("add.noftz.bf16", "bf16", np.add),
        ("min.s64", "i64", np.minimum),
        ("max.u32", "ui32", np.maximum),
        ("xor.b64", "ui64", np.bitwise_xor),
    ]:
        old, new = random_array(rng, (2, 16), element)
        source, result = lanes.source(new), lanes.target(combine(old, new), old, modifiers)
        with lanes.cluster():
            lanes.fill(source, new.nbytes)
            opcode = f"cp.reduce.async.bulk.global.shared::cta.bulk_group.{modifiers}"
            lanes.ptx(opcode, result, lanes.smem, new.nbytes)
            lanes.drain()

    old, new = random_array(rng, (2, 64), "ui8")
    source = lanes.source(new)
    result = lanes.target(np.where(0x80F2 >> np.arange(64) % 16 & 1, new, old), old, "mask")
    with lanes.cluster():
        lanes.fill(source, 64)
        mask = lanes.value(0x80F2, "i16")
        lanes.ptx(f"{STORE}.L2::cache_hint.cp_mask", result, lanes.smem, 64, lanes.wide(0), mask)
        # A copy of nothing needs no address.
        lanes.ptx(STORE, lanes.wide(0), lanes.smem, 0)
        lanes.drain()
    lanes.check(BLACKWELL)


def test_bulk_multicast(lanes, words):
    source, result = lanes.source(words), lanes.target([words, words])
    with lanes.cluster(blocks=2):
        lanes.announce(128)
        with lanes.in_rank(1):
            mask = lanes.value(3, "i16")
            lanes.ptx(f"{LOAD}.multicast::cluster", lanes.smem, source, 128, lanes.barrier, mask)
        lanes.wait()
        lanes.dump(lanes.element(result, lanes.rank, 128), 128)
    lanes.check()


def send_to_peer(lanes, old, new, expected, send, threads=1, waits=True):
    """Rank 0 has `new` and rank 1 `old`. `send` gets the latter's memory and barrier."""
    source, result = lanes.source([new, old]), lanes.target(expected)
    with lanes.cluster(threads=threads, blocks=2):
        with lanes.only(0):
            own = lanes.element(source, lanes.rank, new.nbytes)
            lanes.fill(own, new.nbytes)
        lanes.sync_cluster()
        with lanes.in_rank(0):
            send(lanes.in_peer(lanes.smem, 1), lanes.in_peer(lanes.barrier, 1))
        with lanes.in_rank(1), lanes.only(0):
            lanes.announce(new.nbytes)
            if waits:
                lanes.wait(1)
            lanes.ptx("fence.proxy.async")
            lanes.dump(result, new.nbytes)
            lanes.wait(1)


def test_bulk_copies_to_a_peer(lanes, rng):
    old, new = random_array(rng, (2, 32), "i32")
    for opcode, expected in [
        (f"cp.{TO_PEER}", new),
        (f"cp.reduce.{TO_PEER}.add.s32", old + new),
        (f"cp.reduce.{TO_PEER}.min.s32", np.minimum(old, new)),
    ]:

        def send(target, barrier, opcode=opcode):
            lanes.ptx(opcode, target, lanes.smem, 128, barrier)

        send_to_peer(lanes, old, new, expected, send)
    lanes.check()


def store_async(lanes, opcode, type, count):
    """Each lane sends its own `count` values."""

    def send(target, barrier):
        size = int(type[1:]) // 8
        own = own_word(lanes, lanes.smem, size * count)
        values = [
            lanes.ptx(f"ld.shared.b{type[1:]}", lanes.add(own, size * i), result=type)
            for i in range(count)
        ]
        lanes.ptx(opcode, own_word(lanes, target, size * count), *values, barrier)

    return send


def test_async_stores(lanes, rng):
    place = f"shared::cluster.{ON_BARRIER}"
    for opcode, element, count, combine in [
        (f"st.async.{place}.b32", "i32", 1, lambda _, new: new),
        (f"st.async.weak.{place}.v4.f32", "f32", 4, lambda _, new: new),
        (f"st.async.cluster.{place}.v2.b64", "i64", 2, lambda _, new: new),
        (f"red.async.relaxed.cluster.{place}.add.u64", "i64", 1, np.add),
        (f"red.async.relaxed.cluster.{place}.max.s32", "i32", 1, np.maximum),
        (f"red.async.relaxed.cluster.{place}.and.b32", "i32", 1, np.bitwise_and),
    ]:
        old, new = random_array(rng, (2, 8 * count), element)
        send = store_async(lanes, opcode, element, count)
        send_to_peer(lanes, old, new, combine(old, new), send, threads=8)
    lanes.check()


def test_an_async_store_is_awaited(lanes, words):
    send = store_async(lanes, f"st.async.shared::cluster.{ON_BARRIER}.b32", "i32", 1)
    send_to_peer(lanes, words, words, words, send, threads=32, waits=False)
    lanes.check_error("CL3", "races with the")


@pytest.mark.parametrize(
    ("offset", "rank", "text"), [(4, 1, "multiple of 8"), (0, 0, "signals rank 0")]
)
def test_async_store_limits(lanes, offset, rank, text):
    with lanes.cluster(blocks=2), lanes.in_rank(0):
        target = lanes.in_peer(lanes.add(lanes.smem, offset), 1)
        barrier = lanes.in_peer(lanes.barrier, rank)
        lanes.ptx(f"st.async.shared::cluster.{ON_BARRIER}.v2.b32", target, 1, 2, barrier)
    lanes.check_error("CL3", text)


def test_cp_async_values(lanes, rng):
    for cache, size, form in [
        ("ca", 4, "whole"),
        ("ca", 8, "counted"),
        ("cg", 16, "whole"),
        ("cg", 16, "counted"),
        ("ca", 16, "ignored"),
    ]:
        data = random_array(rng, (size + 1, size), "ui8")
        lane, byte = np.indices(data.shape)
        kept = {"whole": True, "counted": byte < size - lane, "ignored": lane < 3}[form]
        # What is not read need not exist.
        source = lanes.source(data[: {"whole": None, "counted": size, "ignored": 3}[form]])
        result = lanes.target(np.where(kept, data, 0), ~data, f"{size} {form}")
        with lanes.cluster(threads=size + 1):
            rest = {
                "whole": [],
                "counted": [lanes.arith("subi", lanes.value(size), lanes.thread)],
                "ignored": [lanes.compare("uge", lanes.thread, 3)],
            }[form]
            own = own_word(lanes, lanes.smem, size)
            opcode = f"cp.async.{cache}.shared.global.L2::cache_hint.L2::128B"
            lanes.ptx(opcode, own, own_word(lanes, source, size), size, *rest, lanes.wide(0))
            lanes.ptx("cp.async.wait_all")
            for at in range(0, size, 4):
                target = lanes.add(own_word(lanes, result, size), at)
                copy_word(lanes, target, lanes.add(own, at))
    lanes.check()


def start_cp_async(lanes, source):
    """Each lane copies the word that its neighbour will read."""
    offset = lanes.arith("muli", lanes.arith("xori", lanes.thread, 1), 4)
    places = lanes.add(lanes.smem, offset), lanes.add(source, offset)
    lanes.ptx("cp.async.ca.shared::cta.global", *places, 4)


@pytest.mark.parametrize(
    "steps",
    [
        "commit wait0 sync",
        "commit commit wait1 sync",
        "commit wait0",
        "commit sync wait0",
        "wait0 sync",
        "commit wait1 sync",
        "bulk sync",
    ],
)
def test_cp_async_groups_belong_to_a_lane(lanes, words, steps):
    source, result = lanes.source(words), lanes.target(words)
    actions = {
        "commit": lambda: lanes.ptx("cp.async.commit_group"),
        "wait0": lambda: lanes.ptx("cp.async.wait_group", 0),
        "wait1": lambda: lanes.ptx("cp.async.wait_group", 1),
        "sync": lambda: sync_warp(lanes),
        "bulk": lanes.drain,
    }
    with lanes.cluster(threads=32):
        start_cp_async(lanes, source)
        for step in steps.split():
            actions[step]()
        read_shared(lanes, result)
        lanes.ptx("cp.async.wait_all")
    is_correct = steps in ("commit wait0 sync", "commit commit wait1 sync")
    lanes.check_pair(is_correct, "HB4", "races with the")


@pytest.mark.parametrize("form", ["noinc", "counted", "plain arrival"])
def test_cp_async_arrives(lanes, words, form):
    source, result = lanes.source(words), lanes.target(words)
    with lanes.cluster(threads=32, arrivals=32):
        start_cp_async(lanes, source)
        if form == "noinc":
            lanes.ptx("cp.async.mbarrier.arrive.noinc.shared.b64", lanes.barrier)
        else:
            if form == "counted":
                lanes.ptx("cp.async.mbarrier.arrive.shared::cta.b64", lanes.barrier)
            lanes.ptx("mbarrier.arrive.shared.b64", lanes.barrier, result="i64")
        lanes.wait()
        read_shared(lanes, result)
        lanes.ptx("cp.async.wait_all")
    lanes.check_pair(form != "plain arrival", "HB4", "races with the")


@pytest.mark.parametrize(
    ("cache", "offset", "start", "sizes", "rule", "text"),
    [
        ("ca", 4, 0, [8], "MEM3", "multiple of 8"),
        ("ca", 0, 8, [16], "MEM3", "multiple of 16"),
        ("ca", 0, 0, [12], "MEM3", "found 12"),
        ("cg", 0, 0, [8], "MEM3", "found 8"),
        ("ca", 0, 0, [8, 9], "MEM3", "reads 9"),
        ("ca", 0, 128, [8, 1], "MEM1", "reaches outside 'arg0'"),
    ],
)
def test_cp_async_limits(lanes, words, cache, offset, start, sizes, rule, text):
    source = lanes.add(lanes.source(words), start)
    with lanes.cluster():
        target = lanes.add(lanes.smem, offset)
        lanes.ptx(f"cp.async.{cache}.shared.global", target, source, *sizes)
        lanes.ptx("cp.async.wait_all")
    lanes.check_error(rule, text)


@pytest.mark.parametrize(
    ("opcode", "operands", "text"),
    [
        ("st.async.release.gpu.global.u32", 2, "signals an mbarrier"),
        (LOAD, 3, LOAD),
    ],
)
def test_what_is_not_modelled(lanes, opcode, operands, text):
    with lanes.cluster():
        lanes.ptx(opcode, *[0] * operands)
    lanes.check_unsupported(text)
