"""Races between streams, tasks and host code, and kernels that wait for another stream."""

import itertools
import random

import numpy as np
import pytest
from gpu_programs import assert_one_error, assert_verified, pointer_to, run
from harness import INCOMPLETE, load

SIZE = 4
ZEROS = np.zeros(SIZE, np.int32)
START = f"""%zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %s = gpu.wait async
  %other = gpu.wait async
  {pointer_to("flag", "%x", "!x")}"""
ONE_THREAD = """blocks(%b, %by, %bz) in (%nb = %c1, %nby = %c1, %nbz = %c1)
  threads(%t, %ty, %tz) in (%nt = %c1, %nty = %c1, %ntz = %c1)"""
SIGNAL = "llvm.store %one, %flag atomic release {alignment = 4} : i32, !llvm.ptr<1>"
POLL = """scf.while : () -> () {
    %seen = llvm.load %flag atomic acquire {alignment = 4} : !llvm.ptr<1> -> i32
    %again = arith.cmpi eq, %seen, %zero : i32
    scf.condition(%again)
  } do { scf.yield }"""


def kernel(body, stream=None, name="_"):
    start = f"%{name} = gpu.launch async [%{stream}]" if stream else "gpu.launch"
    return f"{start} {ONE_THREAD} {{\n{body}\ngpu.terminator }}"


def store(index, value="%one"):
    return f"memref.store {value}, %y[%c{index}] : !y"


def increment(source, target):
    read = f"%old = memref.load %y[%c{source}] : !y\n%new = arith.addi %old, %one : i32"
    return f"{read}\n{store(target, '%new')}"


def fill(stream, name, memory="%y", type="!y"):
    return f"%{name} = gpu.memset async [%{stream}] {memory}, %one : {type}, i32"


def repeat(body, times=2):
    return f"%n = arith.constant {times} : index\nscf.for %i = %c0 to %n step %c1 {{\n{body}\n}}"


def judge(folder, *lines, flags=()):
    done = run(folder, "\n".join([START, *lines]), ZEROS, ZEROS, flags=flags)
    assert done.report, done.stderr
    return done


def list_rules(done):
    return sorted(finding["rule"] for finding in done.report["findings"])


LOOPS = {
    "one stream": (f"{fill('s', 'a')}\n{repeat(fill('s', 'b'))}", []),
    "another stream": (f"{fill('s', 'a')}\n{repeat(fill('other', 'b'))}", ["ST1"]),
    "a stream for each round": (repeat(f"%own = gpu.wait async\n{fill('own', 'a')}"), ["ST1"]),
    "a wait in each round": (
        repeat(f"%own = gpu.wait async\n{fill('own', 'a')}\ngpu.wait [%a]"),
        [],
    ),
    "a token that the loop carries": (
        f"""%last = scf.for %i = %c0 to %c4 step %c1 iter_args(%before = %s) -> !gpu.async.token {{
              %own = gpu.wait async [%before]
              {fill("own", "a")}
              scf.yield %a : !gpu.async.token
            }}""",
        [],
    ),
    "a group of tasks": (
        f"""%group = async.create_group %c2 : !async.group
            scf.for %i = %c0 to %c2 step %c1 {{
              %task = async.execute {{ memref.store %one, %y[%i] : !y\nasync.yield }}
              %rank = async.add_to_group %task, %group : !async.token
            }}
            async.await_all %group
            {store(0)}""",
        [],
    ),
    "a wait for the start of a stream": (f"{fill('s', 'a')}\ngpu.wait [%s]\n{store(0)}", ["ST1"]),
    "a blocking launch beside a stream": (f"{fill('s', 'a')}\n{kernel(store(0))}", ["ST1"]),
}


@pytest.mark.parametrize("name", LOOPS)
def test_tokens_are_followed_through_control_flow(tmp_path, name):
    work, rules = LOOPS[name]
    assert list_rules(judge(tmp_path, work)) == rules


def test_a_stream_that_waits_for_a_token_misses_later_work(tmp_path):
    start = [kernel(store(0), "s", "a"), kernel(store(1), "a", "later")]
    joined = ["%joined = gpu.wait async [%a]", kernel(increment(0, 1), "joined")]
    assert_one_error(judge(tmp_path, *start, *joined), "ST1", "'y'[1]")


def test_one_op_on_two_streams_leaves_two_reads_to_wait_for(tmp_path):
    read = '%v = memref.load %y[%c0] : !y\ngpu.printf "", %v : i32'
    done = judge(
        tmp_path,
        f"""%last = scf.for %i = %c0 to %c2 step %c1 iter_args(%before = %s) -> !gpu.async.token {{
              %own = gpu.wait async
              {kernel(read, "own", "a")}
              scf.yield %a : !gpu.async.token
            }}""",
        "gpu.wait [%last]",
        store(0),
    )
    assert_one_error(done, "ST1", "'y'[0]")


def task(name, body, after=""):
    return f"%{name} = async.execute {after} {{\n{body}\nasync.yield }}"


def test_a_wait_for_a_stream_misses_what_an_unordered_task_puts_there(tmp_path):
    start = [kernel(store(1), "s", "a"), task("t0", kernel(store(0), "s", "k"))]
    end = ["gpu.wait [%a]", increment(1, 0)]
    assert_one_error(judge(tmp_path, *start, *end), "ST1", "'y'[0]")
    assert_verified(judge(tmp_path, *start, "async.await %t0 : !async.token", *end))


@pytest.mark.parametrize(("after", "verdict"), [("", "passed"), ("[%t0]", "verified")])
def test_two_tasks_can_reach_one_stream_in_either_order(tmp_path, after, verdict):
    first = task("t0", kernel(store(0), "s", "k"))
    second = task("t1", kernel(store(0, "%zero"), "s", "k"), after)
    assert judge(tmp_path, first, second).report["verdict"] == verdict


def gather(size):
    """One member joins the group from a task that nothing waits for."""
    join = "%rank{0} = async.add_to_group %t{0}, %group : !async.token"
    return f"""{kernel("")}
        %group = async.create_group %c{size} : !async.group
        {task("outer", task("t0", store(0)) + join.format(0))}
        {task("t1", store(1))}
        {join.format(1)}
        async.await_all %group
        {increment(0, 1)}"""


def test_a_wait_for_a_group_counts_its_members(tmp_path):
    assert_verified(judge(tmp_path, gather(2)))
    assert_one_error(judge(tmp_path, gather(3)), "GL7", "lacks 1 member")
    done = judge(tmp_path, gather(1))
    assert done.status == INCOMPLETE
    assert "more members than its size" in done.report["findings"][0]["message"]


def test_a_task_hands_on_its_value_and_its_order(tmp_path):
    done = judge(
        tmp_path,
        f"""%t0, %v0 = async.execute -> !async.value<i32> {{ {store(0)}\nasync.yield %one : i32 }}
            %t1, %v1 = async.execute (%v0 as %given: !async.value<i32>) -> !async.value<i32> {{
              {increment(0, 1)}
              %sum = arith.addi %new, %given : i32
              async.yield %sum : i32
            }}
            %got = async.await %v1 : !async.value<i32>""",
        kernel(store(0, "%got")),
    )
    assert_verified(done)
    assert done.clean_outputs()[0].tolist() == [3, 2, 0, 0]


def test_a_pointer_names_a_stream(tmp_path):
    symbols = """gpu.module @m { gpu.func @k(%y: !y, %i: index, %v: i32) kernel {
      memref.store %v, %y[%i] : !y
      gpu.return } }"""
    launch = """gpu.launch_func <%null : !llvm.ptr> @m::@k blocks in (%c1, %c1, %c1)
      threads in (%c1, %c1, %c1) args(%y : !y, %c0 : index, %one : i32)"""
    host = f"{START}\n%null = llvm.mlir.zero : !llvm.ptr\n{launch}\n{launch}\n"
    assert_verified(run(tmp_path, host, ZEROS, ZEROS, symbols))
    assert_one_error(run(tmp_path, host + store(0), ZEROS, ZEROS, symbols), "ST1", "host code")


COPY_IN = "%copied = gpu.memcpy async [%s] %device, %host : !y, !y"
COPY_OUT = "%copied = gpu.memcpy async [%s] %host, %device : !y, !y"
OVERWRITE = "memref.store %one, %host[%c0] : !y"
REGISTER = "%any = memref.cast %host : !y to memref<*xi32>\ngpu.host_register %any : memref<*xi32>"


def copy(folder, *lines):
    return judge(
        folder,
        "%host = memref.alloc() : !y\n%device = gpu.alloc() : !y",
        "memref.copy %x, %host : !x to !y\ngpu.memcpy %device, %host : !y, !y",
        kernel(""),
        *lines,
    )


@pytest.mark.parametrize("transfer", [COPY_IN, COPY_OUT])
def test_a_copy_is_assumed_to_be_done_with_pageable_memory(tmp_path, transfer):
    assert_verified(copy(tmp_path, transfer, OVERWRITE), "pageable-copies")
    assert_verified(copy(tmp_path, transfer, "gpu.wait [%copied]", OVERWRITE))
    assert_one_error(copy(tmp_path, REGISTER, transfer, OVERWRITE), "ST1", "memcpy")


def test_a_copy_from_pageable_memory_does_not_wait_for_its_stream(tmp_path):
    done = copy(tmp_path, fill("s", "a"), COPY_IN, store(0))
    assert_one_error(done, "ST1", "races with the memset")


def test_the_drivers_free_is_assumed_to_wait(tmp_path):
    used = fill("s", "a", "%device")
    assert_verified(copy(tmp_path, used, "gpu.dealloc %device : !y"), "free-waits")
    assert_verified(copy(tmp_path, used, "%b = gpu.dealloc async [%a] %device : !y"))


LOAD_FLAG = "%p = llvm.load %flag atomic acquire {alignment = 4} : !llvm.ptr<1> -> i32"
USE_DEVICE = "memref.store %one, %device[%c0] : !y"
# It may be polling, as far as mgpu can tell, so host code goes on meanwhile.
LINGER = f"""{LOAD_FLAG}
  %long = arith.constant 1500000 : index
  scf.for %round = %c0 to %long step %c1 {{
    %v = memref.load %x[%c1] : !x
    %bad = arith.cmpi eq, %v, %one : i32
    scf.if %bad {{ gpu.printf "" }}
  }}"""


@pytest.mark.parametrize("body", [USE_DEVICE, f"{LOAD_FLAG}\n{USE_DEVICE}"])
def test_a_free_does_not_wait_for_what_a_task_has_yet_to_start(tmp_path, body):
    free = "gpu.dealloc %device : !y"
    assert_one_error(copy(tmp_path, task("t0", kernel(body)), free), "ST1", "free")
    assert_verified(copy(tmp_path, kernel(body, "s"), free), "free-waits")


def test_a_free_does_not_wait_for_a_task(tmp_path):
    done = judge(
        tmp_path,
        "%device = gpu.alloc host_shared () : !y",
        kernel(""),
        task("t0", USE_DEVICE),
        "gpu.dealloc %device : !y",
    )
    assert_one_error(done, "ST1", "free")


def test_host_code_races_with_what_a_long_kernel_has_yet_to_do(tmp_path):
    done = judge(tmp_path, kernel(f"{LINGER}\n{store(0)}", "s"), store(0))
    assert_one_error(done, "ST1", "'y'[0]")


def test_a_free_waits_for_a_long_kernel(tmp_path):
    done = copy(tmp_path, kernel(f"{LINGER}\n{USE_DEVICE}", "s"), "gpu.dealloc %device : !y")
    assert_verified(done, "free-waits")


@pytest.mark.parametrize("reuse", [OVERWRITE, "memref.dealloc %host : !y"])
def test_a_copy_behind_a_long_kernel_is_done_with_pageable_memory(tmp_path, reuse):
    back = "%back = gpu.memcpy async [%s] %y, %device : !y, !y"
    done = copy(tmp_path, kernel(LINGER, "s"), COPY_IN, reuse, back)
    assert_verified(done, "pageable-copies")
    assert done.clean_outputs()[0].tolist() == [0, 0, 0, 0]


UNREGISTER = "gpu.host_unregister %any : memref<*xi32>"


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        ([REGISTER, kernel(OVERWRITE, "s", "a"), "gpu.wait [%a]", UNREGISTER], "verified"),
        ([REGISTER, kernel(OVERWRITE, "s", "a"), UNREGISTER], "passed"),
        ([task("t0", REGISTER), kernel(OVERWRITE)], "passed"),
    ],
)
def test_memory_must_stay_registered_while_a_kernel_may_use_it(tmp_path, lines, verdict):
    assert copy(tmp_path, *lines).report["verdict"] == verdict


@pytest.mark.parametrize(
    ("stride", "first", "second", "overlaps"),
    [
        (1, 0, 1, True),
        (1, 1, 0, True),
        (1, 0, 2, False),
        (2, 0, 2, True),
        (2, 2, 0, True),
        (2, 0, 1, False),
    ],
)
def test_the_two_sides_of_a_copy_must_not_overlap(tmp_path, stride, first, second, overlaps):
    source, target = (f"memref<2xi32, strided<[{stride}], offset: {n}>>" for n in (first, second))
    done = judge(
        tmp_path,
        kernel(""),
        "%m = gpu.alloc () : memref<8xi32>",
        fill("s", "a", "%m", "memref<8xi32>"),
        "gpu.wait [%a]",
        f"%from = memref.subview %m[{first}] [2] [{stride}] : memref<8xi32> to {source}",
        f"%to = memref.subview %m[{second}] [2] [{stride}] : memref<8xi32> to {target}",
        f"gpu.memcpy %to, %from : {target}, {source}",
        f"gpu.memcpy %from, %to : {source}, {target}",
    )
    assert list_rules(done) == ["HB1", "HB1"] * overlaps


def test_a_copy_of_rows_is_one_piece_of_work_for_each_row(tmp_path):
    whole, part = "memref<4x500000xi32>", "memref<2x400000xi32, strided<[500000, 1], offset: {}>>"
    source, target = part.format(7), part.format(1000007)
    done = judge(
        tmp_path,
        kernel(""),
        f"%m = gpu.alloc host_shared () : {whole}",
        f"%from = memref.subview %m[0, 7] [2, 400000] [1, 1] : {whole} to {source}",
        f"%to = memref.subview %m[2, 7] [2, 400000] [1, 1] : {whole} to {target}",
        fill("s", "a", "%from", source),
        f"%b = gpu.memcpy async [%a] %to, %from : {target}, {source}",
        "gpu.wait [%b]",
        "%end = arith.constant 400006 : index",
        f"%last = memref.load %m[%c3, %end] : {whole}",
        store(0, "%last"),
        flags=["--max-memory=64"],
    )
    assert_verified(done)
    assert done.clean_outputs()[0].tolist() == [1, 0, 0, 0]


def test_a_copy_of_packed_elements_takes_half_a_byte_for_each(tmp_path):
    packed = "memref<8xi4>"
    done = judge(
        tmp_path,
        kernel(""),
        f"%from = gpu.alloc () : {packed}",
        f"%to = gpu.alloc () : {packed}",
        f"gpu.memcpy %to, %from : {packed}, {packed}",
    )
    assert_verified(done, "discarded-values")


def test_a_copy_is_blamed_for_what_it_does(tmp_path):
    done = copy(tmp_path, "gpu.dealloc %device : !y", COPY_IN)
    assert_one_error(done, "MEM5", "a memcpy uses")


def test_copies_and_memsets_keep_to_a_strided_view(tmp_path):
    even, odd = (f"memref<2xi32, strided<[2], offset: {offset}>>" for offset in (0, 1))
    done = judge(
        tmp_path,
        kernel(""),
        f"%even = memref.subview %y[0] [2] [2] : !y to {even}",
        f"%odd = memref.subview %y[1] [2] [2] : !y to {odd}",
        f"%from = memref.subview %x[1] [2] [2] : !x to {odd}",
        "memref.store %one, %x[%c3] : !x",
        fill("s", "a", "%even", even),
        f"%b = gpu.memcpy async [%other] %odd, %from : {odd}, {odd}",
    )
    assert_verified(done)
    assert done.clean_outputs()[0].tolist() == [1, 0, 1, 1]


def atomic(operation, index=0):
    return f"%_ = memref.atomic_rmw {operation} %one, %y[%c{index}] : (i32, !y) -> i32"


@pytest.mark.parametrize(
    ("second", "stream", "verdict"),
    [
        (atomic("addi"), "other", "verified"),
        (atomic("maxs"), "other", "passed"),
        (atomic("maxs"), "s", "verified"),
        (atomic("maxs", 1), "other", "verified"),
        (atomic("addi") + '\ngpu.printf "%d", %_ : i32', "other", "passed"),
        (atomic("addi") + '\ngpu.printf "%d", %_ : i32', "s", "verified"),
        (store(0), "other", "failed"),
    ],
)
def test_atomics_of_two_streams_leave_a_choice_unless_they_commute(
    tmp_path, second, stream, verdict
):
    done = judge(tmp_path, kernel(atomic("addi"), "s", "a"), kernel(second, stream, "z"))
    assert done.report["verdict"] == verdict


def inline(instruction):
    return f"""llvm.inline_asm has_side_effects "{instruction}", "l" %flag
      : (!llvm.ptr<1>) -> ()"""


def test_a_block_is_too_narrow_a_scope_for_two_streams(tmp_path):
    narrow = inline("red.relaxed.cta.global.add.u32 [$0], 1;")
    done = judge(tmp_path, kernel(narrow, "s", "a"), kernel(narrow, "other", "z"))
    assert_one_error(done, "ST1", "races with the atomic reduction")
    assert "scope" in done.errors[0]["fix"]


PRODUCER = kernel(f"{increment(0, 1)}\n{SIGNAL}", "s", "producer")
CONSUMER = kernel(f"{POLL}\n{increment(1, 2)}", "other", "consumer")


@pytest.mark.parametrize("launches", [[PRODUCER, CONSUMER], [CONSUMER, PRODUCER]])
def test_a_flag_orders_kernels_of_two_streams(tmp_path, launches):
    """It also orders what comes before the one, and what comes after the other."""
    first, second = launches
    later = kernel(f"{increment(2, 3)}\n{store(0, '%new')}", "other", "later")
    steps = [first, later, second] if first == CONSUMER else [first, second, later]
    done = judge(tmp_path, fill("s", "a"), *steps, "gpu.wait [%later]", increment(1, 1))
    assert list_rules(done) == ["ST2"]
    assert load(done.paths[0]).tolist() == [4, 3, 3, 4]


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(
    "producer",
    [
        f"{SIGNAL}\n{increment(0, 1)}",
        f"{increment(0, 1)}\n{SIGNAL.replace('release', 'monotonic')}",
    ],
    ids=["late", "relaxed"],
)
def test_a_flag_orders_only_what_it_releases(tmp_path, producer, swapped):
    launches = [kernel(producer, "s", "producer"), CONSUMER]
    done = judge(tmp_path, *(reversed(launches) if swapped else launches))
    assert_one_error(done, "ST1", "'y'[1]")


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(
    "signal",
    [
        "red.release.gpu.global.add.u32 [$0], 1;",
        "fence.acq_rel.gpu; red.relaxed.gpu.global.add.u32 [$0], 1;",
        "membar.gl; { .reg .u32 old; atom.global.add.u32 old, [$0], 1; }",
    ],
)
def test_a_reduction_can_release_to_another_stream(tmp_path, signal, swapped):
    launches = [kernel(f"{increment(0, 1)}\n{inline(signal)}", "s", "producer"), CONSUMER]
    done = judge(tmp_path, *(reversed(launches) if swapped else launches))
    assert list_rules(done) == ["ST2"]
    assert load(done.paths[0]).tolist() == [0, 1, 2, 0]


def test_a_memset_of_a_flag_releases_nothing(tmp_path):
    done = judge(tmp_path, PRODUCER, fill("s", "set", "%x", "!x"), CONSUMER)
    assert any("'y'[1]" in error["message"] for error in done.errors)


def test_a_blocked_kernel_is_heard_when_something_else_stops_the_run(tmp_path):
    blocked = kernel(f'gpu.printf "started"\n{store(0)}\n{POLL}', "other", "blocked")
    stop = "%m = memref.alloc() : !y\nmemref.dealloc %m : !y\nmemref.store %one, %m[%c0] : !y"
    done = judge(tmp_path, fill("s", "a"), blocked, stop)
    assert list_rules(done) == ["MEM5", "ST1"]
    assert done.stdout.count("started") == 1


def test_work_that_is_never_awaited_counts_towards_the_memory_limit(tmp_path):
    done = judge(tmp_path, repeat(fill("s", "a"), 10**6), flags=["--max-memory=64"])
    assert done.status == INCOMPLETE
    assert "memory limit" in done.report["findings"][0]["message"]


def test_a_poll_that_counts_its_rounds_lets_the_other_stream_run(tmp_path):
    counting = """%rounds = scf.while (%i = %zero) : (i32) -> i32 {
        %seen = llvm.load %flag atomic acquire {alignment = 4} : !llvm.ptr<1> -> i32
        %again = arith.cmpi eq, %seen, %zero : i32
        scf.condition(%again) %i : i32
      } do { ^next(%i: i32):
        %more = arith.addi %i, %one : i32
        scf.yield %more : i32
      }
      %waited = arith.minui %rounds, %one : i32"""
    consumer = kernel(f"{counting}\n{store(2, '%waited')}", "other", "consumer")
    done = judge(tmp_path, consumer, PRODUCER, flags=["--max-schedules=1"])
    assert list_rules(done) == ["ST2"]
    assert load(done.paths[0]).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("wait", ["", "gpu.wait [%consumer]\n" + PRODUCER])
def test_a_kernel_that_nothing_signals_in_time_is_a_deadlock(tmp_path, wait):
    assert_one_error(judge(tmp_path, CONSUMER, wait), "GL7", "no agent can go on")


def test_host_code_that_signals_a_kernel_is_not_verified(tmp_path):
    done = judge(tmp_path, CONSUMER, store(1), SIGNAL, "gpu.wait [%consumer]")
    assert (done.report["verdict"], list_rules(done)) == ("passed", [])
    assert "may synchronise host code" in done.report["unverified"][0]["message"]
    assert load(done.paths[0]).tolist() == [0, 1, 2, 0]


def test_a_task_that_needs_a_later_one_is_not_modelled(tmp_path):
    done = judge(tmp_path, task("t0", kernel(POLL)), task("t1", kernel(SIGNAL)))
    assert done.status == INCOMPLETE
    assert "waits for later work" in done.report["findings"][0]["message"]


class RandomHost:
    """Writes host code, and keeps for each access the set of those that precede it.

    That is the definition of the order, with none of the runtime's clocks.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.names = (f"t{number}" for number in itertools.count())
        # The line, the element, whether it writes, and the lines before it.
        self.accesses = []
        self.known = frozenset()
        self.streams = {"s": frozenset(), "other": frozenset()}
        # By token: its stream, and what that had when the token was made.
        self.tokens = {name: (name, frozenset()) for name in self.streams}
        # The tokens that stand for no work.
        self.bare = set(self.tokens)
        self.tasks = {}

    def access(self, past):
        """Returns its text, and `past` with it."""
        element, writes = self.random.randrange(SIZE), self.random.random() < 0.4
        name = next(self.names)
        self.accesses.append((name, element, writes, past))
        read = f'%{name} = memref.load %y[%c{element}] : !y\ngpu.printf "", %{name} : i32'
        return (store(element) if writes else read), past | {name}

    def on_host(self):
        text, self.known = self.access(self.known)
        self.lines.append(text.split("\n")[0])

    def launch(self, past):
        text, past = self.access(past | self.known)
        # An atomic load makes its clusters take turns, in the shadow of all streams.
        return f"{LOAD_FLAG}\n" * (self.random.random() < 0.5) + text, past

    def blocking_launch(self):
        body, self.known = self.launch(frozenset())
        self.lines.append(kernel(body))

    def on_stream(self):
        token, name = self.random.choice(list(self.tokens)), next(self.names)
        stream = self.tokens[token][0]
        body, self.streams[stream] = self.launch(self.streams[stream])
        self.tokens[name] = (stream, self.streams[stream])
        self.lines.append(kernel(body, token, name))

    def pick(self, table):
        return self.random.sample(list(table), min(self.random.randint(1, 3), len(table)))

    def join_streams(self):
        awaited, name = self.pick(self.tokens), next(self.names)
        self.streams[name] = self.known.union(*(self.tokens[token][1] for token in awaited))
        self.tokens[name] = (name, self.streams[name])
        if self.bare.issuperset(awaited):
            self.bare.add(name)
        self.lines.append(f"%{name} = gpu.wait async [{', '.join('%' + t for t in awaited)}]")

    def wait(self):
        for token in self.pick(self.tokens):
            if token not in self.bare:
                self.known |= self.streams[self.tokens[token][0]]
            self.lines.append(f"gpu.wait [%{token}]")

    def task(self):
        awaited, name = self.pick(self.tasks), next(self.names)
        outside = self.known
        self.known = outside.union(*(self.tasks[task] for task in awaited))
        after = f"[{', '.join('%' + task for task in awaited)}]" if awaited else ""
        self.lines.append(f"%{name} = async.execute {after} {{")
        for _ in range(2):
            self.random.choice([self.on_host, self.blocking_launch])()
        self.lines.append("async.yield }")
        self.tasks[name], self.known = self.known, outside

    def await_tasks(self):
        for task in self.pick(self.tasks):
            self.known |= self.tasks[task]
            self.lines.append(f"async.await %{task} : !async.token")

    def write(self, steps):
        actions = [self.on_host, self.blocking_launch, self.task, self.await_tasks]
        actions += [self.on_stream] * 3 + [self.join_streams, self.wait] * 2
        for _ in range(steps):
            self.random.choice(actions)()
        return self.lines

    def list_racy_elements(self):
        return {
            first[1]
            for first, second in itertools.combinations(self.accesses, 2)
            if first[1] == second[1] and (first[2] or second[2]) and first[0] not in second[3]
        }


@pytest.mark.parametrize("seed", range(24))
def test_random_host_code_races_on_exactly_the_unordered_elements(tmp_path, seed):
    host = RandomHost(seed)
    done = judge(tmp_path, *host.write(16))
    found = {(error["rule"], error["message"].split("'y'[")[1][0]) for error in done.errors}
    assert found == {("ST1", str(element)) for element in host.list_racy_elements()}
