"""Which kernels are `verified`, what exploring finds, and that a failure replays."""

import re

import numpy as np
import pytest
from harness import CANNOT_RUN, FAILED

FLAGS, DATA = "memref<4xi32>", "memref<512xi32>"


def kernel(*roles, grid=None, launch="", before="", after=""):
    """Block i runs role i, and all further blocks the last. Warpgroups, if `launch` has any."""
    who = "mgpu.warpgroup_id" if "warpgroups" in launch else "mgpu.block_id x"
    cases = "\n".join(f"case {i} {{\n{role}\nscf.yield }}" for i, role in enumerate(roles[:-1]))
    constants = " ".join(
        f"%c{n} = arith.constant {n} : index %i{n} = arith.constant {n} : i32"
        for n in [*range(9), 300]
    )
    return f"""
func.func @main() -> {DATA} {{
  {constants}
  %minus1 = arith.constant -1 : i32
  %true = arith.constant true
  %flags = memref.alloc() {{mgpu.name = "flags"}} : {FLAGS}
  %data = memref.alloc() {{mgpu.name = "data"}} : {DATA}
  linalg.fill ins(%i0 : i32) outs(%flags : {FLAGS})
  linalg.fill ins(%i0 : i32) outs(%data : {DATA})
  mgpu.launch grid(%c{grid or (1 if "warpgroups" in launch else len(roles))}) {launch} {{
    %me = {who}
    {before}
    scf.index_switch %me
    {cases}
    default {{\n{roles[-1]}\n}}
  }}
  {after}
  return %data : {DATA}
}}"""


def write(at="%me", value="%i1"):
    return f"mgpu.store {value} to %data[{at}] : i32 to {DATA}\n"


def read(at):
    return f"%read_{at[1:]} = mgpu.load %data[{at}] : {DATA} -> i32\n"


def signal(amount=1, flag=0):
    return f"mgpu.semaphore.signal %flags[%c{flag}], %i{amount} : {FLAGS}\n"


def wait(amount=1, keep="", flag=0):
    return f"mgpu.semaphore.wait %flags[%c{flag}], %i{amount} {keep} : {FLAGS}\n"


def add(value="%i1", name="%_", order="release", flag=0):
    return f"{name} = mgpu.atomic.rmw add {order} {value} to %flags[%c{flag}] : i32 to {FLAGS}\n"


def set_flag(value=1, order="release", flag=0):
    return f"mgpu.atomic.store {order} %i{value} to %flags[%c{flag}] : i32 to {FLAGS}\n"


def load(name="%seen", order="acquire", flag=0):
    return f"{name} = mgpu.atomic.load {order} %flags[%c{flag}] : {FLAGS} -> i32\n"


def loop(body, goes_on="%again"):
    return f"scf.while : () -> () {{\n{body}\nscf.condition({goes_on}) }} do {{ scf.yield }}\n"


def spin_while(predicate, bound, **how):
    return loop(load(**how) + f"%again = arith.cmpi {predicate}, %seen, {bound} : i32")


def if_is(value, number, body):
    return f"%is = arith.cmpi eq, {value}, %i{number} : i32\nscf.if %is {{\n{body}}}\n"


def unless(condition, body):
    return f"scf.if {condition} {{\n}} else {{\n{body}}}\n"


LOCK = loop(
    f"%old = mgpu.atomic.exchange acquire %i1 to %flags[%c0] if_equal %i0 : i32 to {FLAGS}\n"
    "%again = arith.cmpi ne, %old, %i0 : i32"
)
INCREMENT = read("%c0") + "%more = arith.addi %read_c0, %i1 : i32\n" + write("%c0", "%more")
READ_ALL = f"%all = mgpu.load %data : {DATA} -> tensor<512xi32>\n"
ARRIVE = "mgpu.mbarrier.arrive %bar\n"
TEST = "%ok = mgpu.mbarrier.test %bar parity %c0\n"
TEST_SPIN = loop(TEST + "%again = arith.xori %ok, %true : i1")
WAIT = "mgpu.mbarrier.wait %bar parity %c0\n"
ONE_BARRIER = {"launch": "warpgroups(2)", "before": '%bar = mgpu.mbarrier.alloc "bar" arrivals 1'}
SECOND_TEST = "%ok2 = mgpu.mbarrier.test %bar2 parity %c0\n"
TWO_BARRIERS = {
    "launch": "warpgroups(3)",
    "before": ONE_BARRIER["before"] + '\n%bar2 = mgpu.mbarrier.alloc "bar2" arrivals 1',
}
BIG = {"grid": 300, "launch": ""}

HARMLESS = {
    "counter awaited at its total": kernel(
        write() + signal() + wait(300) + READ_ALL, write() + signal(), **BIG
    ),
    "atomic counter polled for its total": kernel(
        write() + add() + spin_while("slt", "%i300") + READ_ALL, write() + add(), **BIG
    ),
    "atomic counter polled for equality": kernel(
        write() + add() + spin_while("ne", "%i300") + READ_ALL, write() + add(), **BIG
    ),
    "two rounds of a grid barrier": kernel(
        write()
        + add(name="%a")
        + spin_while("ult", "%i4")
        + READ_ALL
        + add(name="%b")
        + spin_while("ult", "%i8")
        + write(),
        grid=4,
    ),
    "sum that nobody reads": kernel(add(order="relaxed"), add("%minus1"), **BIG),
    "one producer that runs ahead": kernel(
        write("%c0") + signal() + write("%c1") + signal(),
        wait() + read("%c0") + wait() + read("%c1"),
    ),
    "one signal for many waiters": kernel(write() + signal(3), wait() + read("%c0"), grid=4),
    "flag": kernel(spin_while("eq", "%i0") + read("%c1"), write() + set_flag()),
    "relaxed spin, then an acquire": kernel(
        spin_while("ne", "%i1", order="relaxed") + load("%last") + read("%c1"), write() + set_flag()
    ),
    "spin on a test": kernel(TEST_SPIN + read("%c1"), write() + ARRIVE, **ONE_BARRIER),
    "test that spares a wait": kernel(
        TEST + write() + unless("%ok", WAIT) + read("%c1"), write() + ARRIVE, **ONE_BARRIER
    ),
    "test before a spin": kernel(
        TEST + "%_ = scf.while (%done = %ok) : (i1) -> i1 {\n"
        "%again = arith.xori %done, %true : i1\nscf.condition(%again) %done : i1\n"
        f"}} do {{ ^bb0(%d: i1): {TEST.replace('%ok', '%now')} scf.yield %now : i1 }}\n"
        + read("%c1"),
        write() + ARRIVE,
        **ONE_BARRIER,
    ),
    "count-down": kernel(
        write()
        + add("%minus1")
        + "%all_in = arith.constant -300 : i32\n"
        + spin_while("sgt", "%all_in")
        + READ_ALL,
        write() + add("%minus1"),
        **BIG,
    ),
    "semaphores that stay in their blocks": kernel(
        f"mgpu.semaphore.signal %data[%me], %i1 : {DATA}\n"
        f"mgpu.semaphore.wait %data[%me], %i1 : {DATA}",
        **BIG,
    ),
    "test after a wait": kernel(WAIT + TEST, ARRIVE, **ONE_BARRIER),
}


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_choice_is_verified_in_one_run(run, name, seed):
    report = run(HARMLESS[name], flags=[f"--seed={seed}"]).report
    assert (report["verdict"], report["schedules"]) == ("verified", 1), report["summary"]
    assert (report["findings"], report["unverified"], report["replay"]) == ([], [], None)


EXHAUSTED = {
    "lock": kernel(LOCK + INCREMENT + set_flag(0), grid=3),
    "semaphore as a lock": kernel(signal(), wait() + INCREMENT + signal(), grid=4),
    "the last block sums": kernel(
        write() + add(name="%n", order="acq_rel") + if_is("%n", 2, READ_ALL), grid=3
    ),
    "test, then wait": kernel(TEST + WAIT + read("%c1"), write() + ARRIVE, **ONE_BARRIER),
    "test that cannot pass": kernel(TEST + ARRIVE + WAIT, "", **ONE_BARRIER),
}


@pytest.mark.parametrize("name", EXHAUSTED)
def test_a_real_choice_is_verified_only_once_every_schedule_has_run(run, name):
    report = run(EXHAUSTED[name]).report
    assert report["verdict"] == "verified", report["summary"]
    assert 1 < report["schedules"] < 500
    report = run(EXHAUSTED[name], flags=["--max-schedules=1"]).report
    assert (report["verdict"], report["schedules"]) == ("passed", 1)


def test_orders_that_commute_are_not_tried(run):
    """Two blocks take tickets, and six others have flags of their own: 40,320 orders, 2 kinds."""
    ticket = add(name="%n") + if_is("%n", 7, write())
    own = f"%_ = mgpu.atomic.rmw add relaxed %i1 to %data[%me] : i32 to {DATA}\n"
    report = run(kernel(ticket, ticket, own, grid=8)).report
    assert report["verdict"] == "verified"
    assert report["schedules"] == 4  # The first, its mirror, and the two kinds.


TICKET = add(name="%n", order="acq_rel")
TILE = "%tile = arith.constant dense<2> : tensor<512xi32>\n"
OPEN = {
    "tickets reach the output": (
        kernel(TICKET + write(value="%n"), grid=3),
        "atomic.rmw",
        "no schedule has an error, but the outputs differ",
    ),
    "too many tickets": (
        kernel(TICKET + if_is("%n", 0, write("%c0")), grid=8),
        "atomic.rmw",
        r"before or after other agents' ops on 'flags'\[0\]",
    ),
    "store buffering": (
        kernel(set_flag() + load(flag=1), set_flag(flag=1) + load()),
        "atomic.load",
        "stale value",
    ),
    "counted tests": (
        kernel(
            "%polls = scf.while (%n = %c0) : (index) -> index {\n"
            f"{TEST} %again = arith.xori %ok, %true : i1 %next = arith.addi %n, %c1 : index\n"
            "scf.condition(%again) %next : index } do { ^bb0(%m: index): scf.yield %m : index }",
            ARRIVE,
            **ONE_BARRIER,
        ),
        "mbarrier.test",
        "can pass or fail",
    ),
    "reductions that do not commute": (
        kernel(
            *(
                f"{TILE} mgpu.red {op} %tile to %data : tensor<512xi32> to {DATA}"
                for op in ["add", "max"]
            )
        ),
        "mgpu.red",
        "does not commute",
    ),
}


@pytest.mark.parametrize("name", OPEN)
def test_passed_names_the_op_that_left_the_choice(run, name):
    text, op, reason = OPEN[name]
    done = run(text, flags=["--max-schedules=40"])
    assert done.report["verdict"] == "passed", done.stderr
    doubt = done.report["unverified"][0]
    assert op in text.splitlines()[doubt["line"] - 1]
    assert re.search(reason, doubt["message"])
    assert f"{done.report['schedules']} schedules ran" in done.stderr
    assert f"not verified: program.mlir:{doubt['line']}:" in done.stderr


NEVER_THIS_ORDER = (
    f"%order = mgpu.load %data : {DATA} -> tensor<512xi32>\n"
    "%a = tensor.extract %order[%c0] : tensor<512xi32>\n"
    "%b = tensor.extract %order[%c1] : tensor<512xi32>\n"
    "%a_late = arith.cmpi ne, %a, %i2 : i32 %b_early = arith.cmpi ne, %b, %i0 : i32\n"
    '%fine = arith.ori %a_late, %b_early : i1\ncf.assert %fine, "that order"'
)
# The first schedule has few of these errors.
RARE = {
    "the test passes at once": (
        kernel(
            TEST + f"scf.if %ok {{ {write('%c0')} }}" + WAIT, ARRIVE + write("%c0"), **ONE_BARRIER
        ),
        "data-race",
    ),
    "a second test fails too": (
        kernel(TEST + TEST.replace("%ok", "%ok2") + read("%c1"), write() + ARRIVE, **ONE_BARRIER),
        "data-race",
    ),
    "one order of four tickets": (
        kernel(TICKET + write(value="%n"), grid=4, after=NEVER_THIS_ORDER),
        "assertion",
    ),
    "a load between two stores": (
        kernel(set_flag(1) + set_flag(2) + write("%c0"), load() + if_is("%seen", 1, write("%c0"))),
        "data-race",
    ),
    "a waiter takes the only signal": (
        kernel(signal(), wait(keep="keep"), wait(), wait(keep="keep")),
        "deadlock",
    ),
    "a failed poll reads": (
        kernel(
            loop(TEST + unless("%ok", read("%c0")) + "%again = arith.xori %ok, %true : i1"),
            ARRIVE + SECOND_TEST + f"scf.if %ok2 {{ {write('%c0')} }}",
            "mgpu.mbarrier.arrive %bar2",
            **TWO_BARRIERS,
        ),
        "data-race",
    ),
    "only a failed poll acquires": (
        kernel(
            spin_while("ne", "%i1", order="relaxed")
            + loop(TEST + unless("%ok", load()) + "%again = arith.xori %ok, %true : i1")
            + read("%c1"),
            write() + set_flag(),
            ARRIVE,
            **TWO_BARRIERS,
        ),
        "data-race",
    ),
    "a sum wraps around": (
        kernel(
            *["%big = arith.constant 1073741824 : i32\n" + write() + add("%big")] * 4,
            spin_while("ne", "%i0") + read("%c0"),
        ),
        "data-race",
    ),
    "a poll is overtaken": (
        kernel(add(), spin_while("ne", "%i1"), add()),
        "deadlock",
    ),
}


@pytest.mark.parametrize("name", RARE)
def test_exploring_finds_a_rare_error_and_the_flag_replays_it(run, name):
    text, kind = RARE[name]
    found = run(text)
    assert (found.status, found.errors[0]["kind"]) == (FAILED, kind), found.stderr
    (flag,) = re.findall(r"--replay=\S+", found.stderr)
    again = run(text, flags=[flag])
    assert again.report["findings"] == found.report["findings"]
    assert (again.report["schedules"], again.report["replay"]) == (1, found.report["replay"])


def test_sampling_finds_what_the_search_is_too_short_for(run):
    text = kernel(TICKET + write(value="%n"), grid=8, after=NEVER_THIS_ORDER)
    found = run(text)
    assert found.report["replay"].startswith("sample:"), found.stderr
    again = run(text, flags=[f"--replay={found.report['replay']}"])
    assert again.report["findings"] == found.report["findings"]


def test_the_mirror_replays(run):
    text = kernel(write() + set_flag(), load() + read("%c0"))
    found = run(text)
    assert found.report["replay"] == "mirror"
    assert run(text, flags=["--replay=mirror"]).report["findings"] == found.report["findings"]


STEAL = """
%bar = mgpu.mbarrier.alloc "bar" arrivals 1
%response = mgpu.smem.alloc "response" : !mgpu.smem<4xi32>
%bytes = arith.constant 16 : index
mgpu.mbarrier.arrive %bar expect_tx %bytes
mgpu.clc.try_cancel %response signal %bar : !mgpu.smem<4xi32>
mgpu.mbarrier.wait %bar
%bits = mgpu.load %response : !mgpu.smem<4xi32> -> tensor<4xi32>
%stole = mgpu.clc.is_canceled %bits
"""


def test_other_orders_of_stealing_are_tried(run):
    """Items 0 and 2 share an element, which is safe only while block 0 steals item 2."""
    stolen = "%item = mgpu.clc.first_block_id x, %bits\n%odd = arith.remui %item, %c2 : index\n"
    own = "%slot = arith.remui %me, %c2 : index\n" + write("%slot")
    text = kernel(own + f"scf.if %stole {{ {stolen} {write('%odd')} }}", grid=4, before=STEAL)
    assert run(text, flags=["--sms=2", "--max-schedules=1"]).report["verdict"] == "passed"
    assert run(text, flags=["--sms=2"]).errors[0]["kind"] == "data-race"


def test_a_grid_with_nothing_to_steal_says_so(run):
    report = run(kernel("", grid=4, before=STEAL)).report
    assert (report["verdict"], report["schedules"]) == ("passed", 1)
    assert "lower --sms" in report["unverified"][0]["message"]


def test_waiters_that_can_fill_the_device_are_not_verified(run):
    text = kernel(signal(), wait(keep="keep"), grid=8)
    assert run(text).report["verdict"] == "verified"
    report = run(text, flags=["--sms=2"]).report
    assert (report["verdict"], report["findings"]) == ("passed", [])
    assert "can fill the device" in report["unverified"][0]["message"]


@pytest.mark.parametrize(
    ("body", "flags", "rule"),
    [
        (write("%c0"), ["--severity=HB1=warning"], "HB1"),
        (write("%c0"), ["--severity=data-race=ignore"], "HB1"),
        (
            '%s = mgpu.smem.alloc "s" : !mgpu.smem<i32> %v = mgpu.load %s : !mgpu.smem<i32> -> i32',
            ["--severity=HB6=ignore"],
            "HB6",
        ),
    ],
)
def test_a_silenced_finding_caps_the_verdict(run, body, flags, rule):
    report = run(kernel("", grid=2, before=body), flags=flags).report
    assert report["verdict"] == "passed"
    assert rule in report["unverified"][0]["message"]


def test_each_schedule_starts_from_the_arguments_as_they_were(run):
    text = """
func.func @main(%count: memref<i32>, %log: memref<2xi4>) -> (memref<i32>, memref<2xi4>) {
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i32
  %seven = arith.constant 7 : i32
  %old = memref.load %count[] : memref<i32>
  %bumped = arith.addi %old, %one : i32
  memref.store %bumped, %count[] : memref<i32>
  mgpu.launch grid(%c2) {
    %n = mgpu.atomic.rmw add relaxed %one to %count : i32 to memref<i32>
    %is_small = arith.cmpi sle, %n, %seven : i32
    cf.assert %is_small, "an earlier schedule has left its count behind"
  }
  return %count, %log : memref<i32>, memref<2xi4>
}"""
    done = run(text, np.int32(5), "2xi4=1,2", outputs=2)
    assert done.clean_outputs()[0] == 8
    assert (done.report["verdict"], done.report["schedules"]) == ("verified", 4)


@pytest.mark.parametrize(
    "name", ["", "seed", "seed:-1", "seed:1x", "path:1", "path:1.2-", "mirrors"]
)
def test_a_bad_schedule_name_is_refused(run, name):
    done = run(kernel(""), flags=[f"--replay={name}"])
    assert done.status == CANNOT_RUN
    assert f"found '{name}'" in done.stderr


def test_a_path_of_another_program_still_runs(run):
    report = run(EXHAUSTED["lock"], flags=["--replay=path:0.4000000000-9999.7"]).report
    assert (report["verdict"], report["schedules"]) == ("passed", 1)


def test_a_read_of_a_semaphore_under_a_dma_is_not_verified(run):
    text = kernel(
        f"%from = mgpu.slice %data[%c0] : {DATA} -> !mgpu.gmem<1xi32>\n"
        f"%to = mgpu.slice %data[%c1] : {DATA} -> !mgpu.gmem<1xi32>\n"
        f"%done = mgpu.slice %flags[%c0] : {FLAGS} -> !mgpu.gmem<i32>\n"
        "mgpu.dma %from to %to signal %done : !mgpu.gmem<1xi32> to !mgpu.gmem<1xi32>, "
        "!mgpu.gmem<i32>\n" + load() + wait(4)
    )
    assert "DMA may still be adding" in run(text).report["unverified"][0]["message"]


def test_blocks_that_wait_and_may_share_tensor_memory_are_not_verified(run):
    body = with_tensor_memory(512) + signal() + wait(2, "keep")
    text = kernel(
        body + "mgpu.tmem.dealloc %address columns %columns",
        grid=2,
        before='%slots = mgpu.smem.alloc "slots" : !mgpu.smem<2xi32>',
    )
    assert run(text, flags=["--sms=2"]).report["verdict"] == "verified"
    assert "share an SM" in run(text, flags=["--sms=1"]).report["unverified"][0]["message"]


def with_tensor_memory(columns):
    return f"""
%columns = arith.constant {columns} : index
%slot = mgpu.slice %slots[%me] : !mgpu.smem<2xi32> -> !mgpu.smem<i32>
mgpu.tmem.alloc %slot columns %columns : !mgpu.smem<i32>
%address = mgpu.load %slot : !mgpu.smem<i32> -> i32
"""


def test_requests_for_tensor_memory_are_tried_in_both_orders(run):
    """Warpgroup 1 keeps all columns until warpgroup 0, which needs them too, has finished."""
    free = "mgpu.tmem.dealloc %address columns %columns\n"
    before = ONE_BARRIER["before"] + '\n%slots = mgpu.smem.alloc "slots" : !mgpu.smem<2xi32>'
    take = with_tensor_memory(512)
    text = kernel(take + free + ARRIVE, take + WAIT + free, launch="warpgroups(2)", before=before)
    assert run(text, flags=["--max-schedules=1"]).report["verdict"] == "passed"
    assert run(text).errors[0]["kind"] == "deadlock"


def test_requests_for_registers_are_tried_in_both_orders(run):
    """The pool has enough for one. Warpgroup 2 keeps it until warpgroup 1 has had its turn."""
    more, fewer = "mgpu.setmaxnreg inc 232\n", "mgpu.setmaxnreg dec 136\n"
    alone = "%n = arith.constant 128 : index\nmgpu.barrier.sync id %me threads %n\n"
    text = kernel(
        "mgpu.setmaxnreg dec 40\n",
        more + alone + fewer + ARRIVE,
        more + WAIT + alone + fewer,
        launch="warpgroups(3) registers(136)",
        before=ONE_BARRIER["before"],
    )
    assert run(text, flags=["--max-schedules=1"]).report["verdict"] == "passed"
    assert run(text).errors[0]["kind"] == "deadlock"
