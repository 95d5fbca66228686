"""Launches of lanes that span devices, or overlap with the launch before."""

import numpy as np
import pytest
from threads import WARP, Threads

DEVICES = 3
MESH = f"mgpu.devices = {DEVICES}"
ROWS = np.arange(DEVICES * WARP, dtype=np.int32).reshape(DEVICES, WARP)

twins = pytest.mark.parametrize("buggy", [False, True], ids=["correct", "buggy"])


@pytest.fixture
def p(tmp_path):
    return Threads(tmp_path)


def spread(p, buffers, text=None):
    """Returns the address of the first device's copy."""
    addresses = [p.address(buffer) for buffer in buffers]
    p.call("mgpui_spread", *addresses, text=text)
    return addresses[0]


def inputs(p, rows, text=None):
    return spread(p, [p.input(row) for row in rows], text)


def results(p, rows, text=None):
    return spread(p, [p.expect("row", row, initial=np.zeros_like(row)) for row in rows], text)


def counters(p, text=None):
    return inputs(p, np.zeros((DEVICES, 1), np.int32), text)


def on(p, address, device):
    return p.call("mgpui_peer_address", address, device, result="i64")


def everywhere(p, address):
    return p.call("mgpui_multimem_address", address, result="i64")


def own_and_right(p):
    own = p.call("mgpui_device_id", result="i32")
    return own, p.arith("remui", p.add(own, 1), DEVICES)


def sync(p):
    p.ptx("bar.sync", 0)


def take(p, counter, amount, order="acquire", scope="sys", step="subi"):
    """Waits as a counting semaphore does. With another `step` it is no such wait."""
    amount = p.value(amount)
    guess, carried = p.fresh("i32"), p.fresh("i32")
    p.emit(f"scf.while ({guess} = {amount}) : (i32) -> i32 {{", "i32")
    opcode = f"atom.{order}.{scope}.global.cas.b32"
    found = p.ptx(opcode, counter, guess, p.arith(step, guess, amount), result="i32")
    again, least = p.compare("ne", found, guess), p.arith("maxui", found, amount)
    p.emit(f"scf.condition({again}) {least} : i32")
    p.emit(f"}} do {{ ^bb0({carried}: i32): scf.yield {carried} : i32 }}")


def rules(p):
    return sorted({error["rule"] for error in p.run().errors})


def verify(p):
    p.check()
    assert p.run().report["verdict"] == "verified"


def shift(p, attributes=MESH, offset=0, waits=True, signal="release.sys", **how):
    """Each device sends its row to the next, which doubles it."""
    x, mail, arrived = inputs(p, ROWS), inputs(p, 0 * ROWS), counters(p)
    out = results(p, 2 * np.roll(ROWS, 1, 0))
    with p.kernel(attributes=attributes):
        own, right = own_and_right(p)
        value = p.ptx("ld.global.u32", p.element(on(p, x, own), p.thread), result="i32")
        target = p.element(on(p, mail, right), p.add(p.thread, offset))
        p.ptx("st.global.u32", target, value)
        sync(p)
        with p.only(0):
            p.ptx(f"red.{signal}.global.add.u32", on(p, arrived, right), 1)
            if waits:
                take(p, on(p, arrived, own), 1, **how)
        sync(p)
        got = p.ptx("ld.global.u32", p.element(on(p, mail, own), p.thread), result="i32")
        p.ptx("st.global.u32", p.element(on(p, out, own), p.thread), p.add(got, got))


def test_a_ring_is_verified_in_one_schedule(p):
    shift(p)
    verify(p)
    assert p.run().report["schedules"] == 1


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"waits": False}, "GL8"),
        ({"attributes": f"{MESH}, mgpu.staggered"}, "GL8"),
        ({"order": "relaxed"}, "GL8"),
        ({"signal": "relaxed.sys"}, "GL8"),
        ({"signal": "release.gpu"}, "HB2"),
        ({"scope": "gpu"}, "HB2"),
        ({"offset": 1}, "MEM1"),
        ({"attributes": "mgpu.devices = 0"}, "CAP2"),
    ],
    ids=str,
)
def test_a_broken_ring(p, change, rule):
    shift(p, **change)
    assert rule in rules(p)


def test_a_relaxed_signal_is_over_once_a_wait_has_taken_it(p):
    arrived = counters(p)
    with p.kernel(1, attributes=MESH):
        own, right = own_and_right(p)
        p.ptx("red.relaxed.sys.global.add.u32", on(p, arrived, right), 1)
        take(p, on(p, arrived, own), 1, order="relaxed")
    verify(p)


def test_a_launch_needs_as_many_devices_as_its_buffers(p):
    shift(p, attributes="mgpu.devices = 2")
    [error] = p.run().errors
    assert "is spread over 3 devices, but the launch has 2" in error["message"]


@pytest.mark.parametrize("device", [-1, DEVICES])
def test_a_device_that_does_not_exist(p, device):
    x = inputs(p, ROWS)
    with p.kernel(attributes=MESH):
        p.ptx("st.global.u32", on(p, x, device), 0)
    [error] = p.run().errors
    assert f"on device {device}, but the mesh has size 3" in error["message"]


@pytest.mark.parametrize("other", ["itself", "longer"])
def test_copies_are_apart_and_alike(p, other):
    first = p.input(ROWS[0])
    spread(p, [first, first if other == "itself" else p.input(ROWS)])
    with p.kernel():
        pass
    [error] = p.run().errors
    assert "each device needs its own copy" in error["message"]


def test_a_read_only_buffer_must_outlive_its_readers(p):
    addresses = [p.address(p.input(row, f"x{i}"), "read_only") for i, row in enumerate(ROWS)]
    p.call("mgpui_spread", *addresses)
    out = results(p, np.roll(ROWS, -1, 0)[:, :1])
    with p.kernel(1, attributes=MESH):
        own, right = own_and_right(p)
        value = p.ptx("ld.global.u32", on(p, addresses[0], right), result="i32")
        p.ptx("st.global.u32", on(p, out, own), value)
    assert rules(p) == ["GL8"]
    assert any("'x1'[1, 0]" in error["message"] for error in p.run().errors)


@pytest.mark.parametrize(("step", "left"), [("subi", 2), ("addi", 8)])
def test_only_a_loop_that_subtracts_is_taken_for_a_wait(p, step, left):
    counter = p.address(p.expect("counter", np.int32([left]), initial=np.int32([5])))
    with p.kernel(1):
        take(p, counter, 3, step=step)
    verify(p)


def test_a_wait_takes_a_negative_count_for_a_large_one(p):
    counter = p.address(p.expect("counter", np.int32([-4]), initial=np.int32([-1])))
    with p.kernel(1):
        take(p, counter, 3)
    p.check()
    assert p.run().report["verdict"] == "passed"


def test_a_count_that_is_negative_in_another_schedule(p):
    """The wait may come between the two signals, and then passes before the store."""
    counter, mail = (p.address(p.input(np.int32([0]))) for _ in range(2))
    out = p.address(p.output(np.int32([0])))
    with p.kernel(1, blocks=2):
        with p.where(p.block, 0):
            p.ptx("red.release.gpu.global.add.u32", counter, -1)
            p.ptx("st.global.u32", mail, 7)
            p.ptx("red.release.gpu.global.add.u32", counter, 2)
        with p.otherwise():
            take(p, counter, 1)
            p.ptx("st.global.u32", out, p.ptx("ld.global.u32", mail, result="i32"))
    assert [error["kind"] for error in p.run().errors] == ["data-race"]


def meet_everywhere(p, done, own):
    sync(p)
    with p.only(0):
        p.ptx("multimem.red.release.sys.global.add.u32", everywhere(p, done), 1)
        take(p, on(p, done, own), DEVICES)
    sync(p)


@pytest.mark.parametrize("order", ["weak", "relaxed.sys"])
@pytest.mark.parametrize(
    ("form", "dtype", "combine"),
    [
        ("add.u32", np.int32, np.sum),
        ("max.s32", np.int32, np.max),
        ("xor.b32", np.int32, np.bitwise_xor.reduce),
        ("add.f32", np.float32, np.sum),
        ("add.acc::f32.f16x2", np.float16, np.sum),
        ("min.f16x2", np.float16, np.min),
    ],
)
def test_multimem_load(p, order, form, dtype, combine):
    rows = (np.arange(DEVICES * 128 // np.dtype(dtype).itemsize) * 7 % 23 - 9).astype(dtype)
    rows = rows.reshape(DEVICES, -1)
    x, done = inputs(p, rows, "multimem"), counters(p, "multimem")
    out = results(p, np.tile(combine(rows, 0).astype(dtype), (DEVICES, 1)))
    with p.kernel(attributes=MESH):
        own, _ = own_and_right(p)
        source = p.element(everywhere(p, x), p.thread)
        value = p.ptx(f"multimem.ld_reduce.{order}.global.{form}", source, result="i32")
        p.ptx("st.global.u32", p.element(on(p, out, own), p.thread), value)
        meet_everywhere(p, done, own)
    verify(p)


@twins
@pytest.mark.parametrize("order", ["weak", "relaxed.sys"])
def test_multimem_store_needs_an_alias_fence(p, order, buggy):
    gathered = results(p, [ROWS.ravel()] * DEVICES, "multimem")
    out, done = results(p, np.roll(ROWS, -1, 0)), counters(p, "multimem")
    with p.kernel(attributes=MESH):
        own, right = own_and_right(p)
        mine, theirs = (p.add(p.arith("muli", each, WARP), p.thread) for each in (own, right))
        p.ptx(f"multimem.st.{order}.global.b32", p.element(everywhere(p, gathered), mine), mine)
        meet_everywhere(p, done, own)
        if not buggy:
            p.ptx("fence.proxy.alias")
        value = p.ptx("ld.global.u32", p.element(on(p, gathered, own), theirs), result="i32")
        p.ptx("st.global.u32", p.element(on(p, out, own), p.thread), value)
    if buggy:
        assert rules(p) == ["PX8"]
    else:
        verify(p)


@pytest.mark.parametrize(
    ("order", "found"), [("weak", "HB1"), ("relaxed.gpu", "HB1"), ("relaxed.sys", "RUN3")]
)
def test_unordered_multimem_stores(p, order, found):
    x, done = inputs(p, ROWS, "multimem"), counters(p, "multimem")
    with p.kernel(attributes=MESH):
        own, _ = own_and_right(p)
        p.ptx(f"multimem.st.{order}.global.b32", p.element(everywhere(p, x), p.thread), own)
        meet_everywhere(p, done, own)
    report = p.run().report
    assert report["verdict"] == ("passed" if found == "RUN3" else "failed")
    assert {finding["rule"] for finding in report["findings"]} == {found}


@pytest.mark.parametrize("is_multimem", [False, True])
@pytest.mark.parametrize("reduces", [False, True])
def test_multimem_bulk_copy(p, reduces, is_multimem):
    expected = ROWS.sum(0, dtype=np.int32) if reduces else ROWS.ravel()
    out, done = results(p, [expected] * DEVICES, "multimem"), counters(p, "multimem")
    name, form = ("cp.reduce", ".add.u32") if reduces else ("cp", "")
    with p.kernel(smem=4 * WARP, attributes=MESH):
        own, _ = own_and_right(p)
        first = p.arith("muli", own, WARP)
        p.ptx("st.shared.u32", p.element(p.smem, p.thread), p.add(first, p.thread))
        p.ptx("fence.proxy.async")
        sync(p)
        with p.only(0):
            start = everywhere(p, out) if is_multimem else on(p, out, own)
            opcode = f"multimem.{name}.async.bulk.global.shared::cta.bulk_group{form}"
            p.ptx(opcode, start if reduces else p.element(start, first), p.smem, 4 * WARP)
            p.ptx("cp.async.bulk.commit_group")
            p.ptx("cp.async.bulk.wait_group", 0)
        meet_everywhere(p, done, own)
    if is_multimem:
        verify(p)
    else:
        assert rules(p) == ["GL5"]


def test_all_lanes_may_store_one_value(p):
    out, done = results(p, np.int32([[7]] * DEVICES), "multimem"), counters(p, "multimem")
    with p.kernel(attributes=MESH):
        own, _ = own_and_right(p)
        with p.where(own, 0):
            p.ptx("multimem.st.relaxed.sys.global.b32", everywhere(p, out), 7)
        meet_everywhere(p, done, own)
    verify(p)


@pytest.mark.parametrize("way", ["release", "fence", "neither"])
def test_a_multimem_store_can_signal(p, way):
    mail, flag = inputs(p, 0 * ROWS), counters(p, "multimem")
    out, done = results(p, np.int32([[7]] * DEVICES)), counters(p, "multimem")
    with p.kernel(1, attributes=MESH):
        own, _ = own_and_right(p)
        with p.where(own, 0):
            p.ptx("st.global.u32", mail, 7)
            if way == "fence":
                p.ptx("fence.release.sys")
            order = "release" if way == "release" else "relaxed"
            p.ptx(f"multimem.st.{order}.sys.global.b32", everywhere(p, flag), 1)
        mine = on(p, flag, own)
        p.spin(lambda: p.compare("ne", p.ptx("ld.acquire.sys.u32", mine, result="i32"), 1))
        p.ptx("st.global.u32", on(p, out, own), p.ptx("ld.global.u32", mail, result="i32"))
        meet_everywhere(p, done, own)
    if way == "neither":
        assert [error["kind"] for error in p.run().errors] == ["data-race"]
    else:
        verify(p)


@pytest.mark.parametrize(
    ("opcode", "is_multimem"),
    [("st.global.u32", True), ("red.global.add.u32", True), ("multimem.st.global.b32", False)],
)
def test_an_address_must_suit_its_instruction(p, opcode, is_multimem):
    x = inputs(p, ROWS, "multimem")
    with p.kernel(1, attributes=MESH):
        p.ptx(opcode, everywhere(p, x) if is_multimem else x, 1)
    assert rules(p) == ["GL5"]


@pytest.mark.parametrize(
    ("attributes", "waiters", "races"),
    [
        ("mgpu.dependent", "all", False),
        ("mgpu.dependent", "one, before a barrier", False),
        ("mgpu.dependent", "one", True),
        ("mgpu.dependent", "none", True),
        ("", "none", False),
    ],
)
def test_a_dependent_launch_overlaps_until_its_wait(p, attributes, waiters, races):
    mail, out = p.address(p.input(0 * ROWS[0])), p.address(p.expect("out", ROWS[0], 0 * ROWS[0]))
    with p.kernel():
        p.ptx("griddepcontrol.launch_dependents")
        p.ptx("st.global.u32", p.element(mail, p.thread), p.thread)
    with p.kernel(attributes=attributes):
        with p.below(p.thread, {"all": WARP, "none": 0}.get(waiters, 1)):
            p.ptx("griddepcontrol.wait")
        if "barrier" in waiters:
            sync(p)
        value = p.ptx("ld.global.u32", p.element(mail, p.thread), result="i32")
        p.ptx("st.global.u32", p.element(out, p.thread), value)
    if races:
        assert rules(p) == ["HB5"]
    else:
        verify(p)


def test_a_dependent_launch_must_not_overwrite_what_the_one_before_reads(p):
    x, out = p.input(ROWS[0]), p.address(p.output(0 * ROWS[0]))
    source = p.address(x, "read_only")
    with p.kernel(1):
        p.ptx("st.global.u32", out, p.ptx("ld.global.u32", source, result="i32"))
    target = p.address(x)
    with p.kernel(1, attributes="mgpu.dependent"):
        p.ptx("st.global.u32", target, 7)
    assert rules(p) == ["HB5"]
