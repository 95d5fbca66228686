"""LLVM's atomics and fences order what both the IR and its NVPTX backend say that they do."""

import pytest
from gpu_programs import assert_verified, judge, pointer_to
from threads import launch

WORD = "{alignment = 4 : i64}"


def store(order, scope="device"):
    return f'llvm.store %one, %flag atomic syncscope("{scope}") {order} {WORD} : i32, !llvm.ptr<1>'


def load(order):
    return (
        f'%seen = llvm.load %flag atomic syncscope("device") {order} {WORD} : !llvm.ptr<1> -> i32'
    )


def fence(order, scope="device"):
    return f'llvm.fence syncscope("{scope}") {order}'


def exchange(orders, expected, new):
    return f"""%pair = llvm.cmpxchg %flag, {expected}, {new} {orders} : !llvm.ptr<1>, i32
      %seen = llvm.extractvalue %pair[0] : !llvm.struct<(i32, i1)>"""


def update(operation, order, value="%one", kind="i32"):
    return f"%seen = llvm.atomicrmw {operation} %flag, {value} {order} : !llvm.ptr<1>, {kind}"


ADD = "%old = memref.atomic_rmw addi %one, %y[%c0, %c0] : (i32, !y) -> i32"
GENERIC = """%old = memref.generic_atomic_rmw %y[%c0, %c0] : !y {
  ^bb0(%value: i32):
    memref.atomic_yield %one : i32
  }"""
ACQUIRE = [load("acquire")]
RELAXED = load("monotonic")

# How one block raises a flag, how another reads it and what that does next, and whether that
# hands the data over.
HANDOVERS = {
    "fences": ([fence("release"), store("monotonic")], [RELAXED, fence("acquire")], True),
    "full fences": ([fence("seq_cst"), store("monotonic")], [RELAXED, fence("acq_rel")], True),
    "a fence that only acquires": ([fence("acquire"), store("monotonic")], ACQUIRE, False),
    "a fence that only releases": ([store("release")], [RELAXED, fence("release")], False),
    "a fence of the block": ([fence("release", "block"), store("monotonic")], ACQUIRE, False),
    "a store of the block": ([store("seq_cst", "block")], ACQUIRE, False),
    "sequential accesses": ([store("seq_cst")], [load("seq_cst")], True),
    "a failure that acquires": (
        [store("release")],
        [exchange("monotonic acquire", "%zero", "%zero")],
        True,
    ),
    "a failure that is sequential": (
        [store("release")],
        [exchange("release seq_cst", "%zero", "%zero")],
        True,
    ),
    "a failure that is relaxed": (
        [store("release")],
        [exchange("release monotonic", "%zero", "%zero")],
        False,
    ),
    "a swap that releases": ([exchange("release acquire", "%zero", "%one")], ACQUIRE, True),
    # llc 22 emits each of these with no order and no fence.
    "memref.atomic_rmw": ([ADD], ACQUIRE, False),
    "a sequential exchange": ([update("xchg", "seq_cst")], ACQUIRE, False),
    "an increment": ([update("uinc_wrap", "release")], ACQUIRE, False),
    "an update that acquires": ([store("release")], [update("_or", "acquire", "%zero")], False),
    "an update after a fence": ([fence("release"), ADD], ACQUIRE, True),
    # And these as a loop on a compare-and-swap, which keeps it.
    "memref.generic_atomic_rmw": ([GENERIC], ACQUIRE, True),
}


@pytest.mark.parametrize("name", HANDOVERS)
def test_a_flag_hands_data_over(tmp_path, name):
    signal, (read, *then), is_ordered = HANDOVERS[name]
    newline = "\n"
    body = f"""%zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      {pointer_to("flag", "%y", "!y")}
      %writes = arith.cmpi eq, %b, %c0 : index
      scf.if %writes {{
        memref.store %one, %y[%c1, %c0] : !y
        {newline.join(signal)}
      }} else {{
        {read}
        %is_set = arith.cmpi ne, %seen, %zero : i32
        scf.if %is_set {{
          {newline.join(then)}
          %data = memref.load %y[%c1, %c0] : !y
        }}
      }}"""
    done = judge(tmp_path, launch(body, blocks=2))
    assert bool(done.errors) != is_ordered, done.stderr


def test_a_count_needs_no_order(tmp_path):
    assert_verified(judge(tmp_path, launch(f"%one = arith.constant 1 : i32\n{ADD}", 32, 2)))


def test_an_atomic_in_local_memory_is_a_plain_access(tmp_path):
    body = f"""%one = arith.constant 1 : i32
      %own = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
      %p = llvm.addrspacecast %own : !llvm.ptr to !llvm.ptr<5>
      llvm.store %one, %p atomic seq_cst {WORD} : i32, !llvm.ptr<5>
      %v = llvm.load %p atomic acquire {WORD} : !llvm.ptr<5> -> i32
      gpu.printf "%d", %v : i32"""
    done = judge(tmp_path, launch(body))
    assert_verified(done)
    assert done.stdout == "1"


# The attributes of a kernel's parameter %x, a load of its first element, and whether llc 22
# makes that an `ld.global.nc`.
PLAIN = "%v = memref.load %x[%c0, %c0] : !x"
LOADS = {
    "plain": ("", PLAIN, False),
    "invariant": (
        "",
        pointer_to("p", "%x", "!x") + "\n%v = llvm.load %p invariant : !llvm.ptr<1> -> i32",
        True,
    ),
    "invariant and generic": (
        "",
        pointer_to("p", "%x", "!x", 0) + "\n%v = llvm.load %p invariant : !llvm.ptr -> i32",
        True,
    ),
    "ldu": (
        "",
        pointer_to("p", "%x", "!x")
        + """\n%four = arith.constant 4 : i32
          %v = llvm.call_intrinsic "llvm.nvvm.ldu.global.i"(%p, %four)
            : (!llvm.ptr<1>, i32) -> i32""",
        True,
    ),
    "noalias": ("{llvm.noalias}", PLAIN, True),
    "noalias and written": (
        "{llvm.noalias}",
        f"{PLAIN}\nmemref.store %v, %x[%c2, %c0] : !x",
        False,
    ),
}


@pytest.mark.parametrize("name", LOADS)
def test_a_load_that_llvm_caches_must_not_see_its_launch_write(tmp_path, name):
    attributes, read, is_cached = LOADS[name]
    symbols = f"""gpu.module @m {{ gpu.func @k(%x: !x {attributes}, %y: !y) kernel {{
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %one = arith.constant 1 : i32
      memref.store %one, %y[%c0, %c0] : !y
      {read}
      gpu.printf "%d", %v : i32
      gpu.return }} }}"""

    def run_on(source):
        host = f"""gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
          args({source} : !x, %y : !y)"""
        return judge(tmp_path, host, symbols)

    apart = run_on("%x")
    assert_verified(apart)
    assert apart.stdout == "0"
    assert [error["rule"] for error in run_on("%y").errors] == ["HB7"] * is_cached
