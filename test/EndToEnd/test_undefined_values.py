"""Values that PTX or LLVM leave undefined or opaque, and promises that lanes agree."""

import gpu_programs
import pytest
from gpu_programs import assert_one_error, assert_verified, list_assumptions
from ptx_kernels import CLUSTER_SYNC, block, judge, poll, thread, wait
from ptx_tensor_cores import INIT, STORE_X
from threads import launch

ALONE, WARP = {"threads": 1}, {"threads": 32}
PAIR = {"threads": 1, "blocks": 2, "cluster": 2}
ZERO = "ld.global.u32 y, [OUT+1020];"
GENERIC = "cvt.u64.u32 g, SMEM; cvta.shared.u64 g, g;"
ONE_PHASE = INIT + "mbarrier.arrive.shared.b64 state, [SMEM];" + wait(0)
INVAL = "mbarrier.inval.shared.b64 [SMEM];"
LOAD_X = "ld.shared.u32 x, [SMEM];"


def set_below(bound):
    return [f"setp.lt.u32 p, t, {bound}; @p mov.u32 x, 7;", STORE_X]


def set_in_loop(first):
    return [
        f"mov.u32 y, 0; AGAIN: setp.ge.u32 p, y, {first}; @p mov.u32 x, z; mov.u32 z, y;",
        "add.u32 y, y, 1; setp.lt.u32 q, y, 3; @q bra AGAIN;",
        STORE_X,
    ]


def steal(use):
    request = "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128"
    return [
        INIT + "mbarrier.arrive.expect_tx.shared.b64 _, [SMEM], 16;",
        f"{request} [SMEM+16], [SMEM];" + wait(0),
        use,
        STORE_X,
    ]


def to_peer(space):
    return [
        CLUSTER_SYNC + "mapa.shared::cluster.u32 a, SMEM, 1; cvt.u64.u32 g, a;",
        block(0, f"cvta.{space}.u64 g, g; st.u32 [g], 5;"),
        CLUSTER_SYNC,
    ]


def remote_arrival(state):
    arrive = f"mbarrier.arrive.release.cluster.b64 {state}, [g];"
    return [
        INIT + CLUSTER_SYNC + "mov.u64 d, 0;",
        block(0, GENERIC, "mapa.u64 g, g, 1;", arrive, "st.global.u64 [OUT], d;"),
        block(1, wait(0, ".acquire.cluster")),
        CLUSTER_SYNC,
    ]


def twins(template, broken, kept, *rest):
    return ([template.format(each), *rest] for each in (broken, kept))


ERRORS = {
    "a register that some lanes set": ("HB6", set_below(31), set_below(32), WARP),
    "a register before its loop sets it": (
        "HB6",
        [line.replace("mov.u32 x, z;", "add.u32 x, x, z;") for line in set_in_loop(1)],
        set_in_loop(1),
        ALONE,
    ),
    "an unset guard": (
        "HB6",
        *twins("{} @p st.global.u32 [OUT], 1;", "", "setp.eq.u32 p, t, 0;"),
        ALONE,
    ),
    "a division by zero": (
        "HB6",
        *twins(ZERO + "add.u32 y, y, {}; div.u32 x, 7, y;", 0, 1, STORE_X),
        ALONE,
    ),
    "a search from beyond the word": (
        "HB6",
        *twins(ZERO + "add.u32 y, y, {}; fns.b32 x, 255, y, 1;", 32, 31, STORE_X),
        ALONE,
    ),
    "the bytes of a former barrier": (
        "HB6",
        [ONE_PHASE, INVAL, LOAD_X, STORE_X],
        [ONE_PHASE, INVAL, "st.shared.u32 [SMEM], 0;", LOAD_X, STORE_X],
        ALONE,
    ),
    "a barrier's state": (
        "HB6",
        [ONE_PHASE, "st.global.u64 [OUT], state;"],
        [ONE_PHASE, "{ L: mbarrier.try_wait.shared.b64 q, [SMEM], state; @!q bra L; }"],
        ALONE,
    ),
    "a cache policy": (
        "HB6",
        *twins(
            "createpolicy.fractional.L2::evict_last.b64 d, 1.0; {}",
            "st.global.u64 [OUT], d;",
            "st.global.L2::cache_hint.u32 [OUT], 1, d;",
        ),
        ALONE,
    ),
    "the bits of a response": (
        "HB6",
        steal("ld.shared.u32 x, [SMEM+28];"),
        steal(
            "{ .reg .b128 r; ld.shared.b128 r, [SMEM+16];"
            "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, r; selp.u32 x, 1, 2, p; }"
        ),
        ALONE,
    ),
    "a generic address that is only cut short": (
        "MEM1",
        *twins(
            GENERIC + "{} cvt.u32.u64 a, g; st.shared.u32 [a], 5;", "", "cvta.to.shared.u64 g, g;"
        ),
        ALONE,
    ),
    "an address that is made generic twice": (
        "MEM1",
        *twins(GENERIC + "{} st.u32 [g], 5;", "cvta.shared.u64 g, g;", ""),
        ALONE,
    ),
    "a global address made shared": (
        "MEM1",
        *twins("cvta.to.shared.u64 g, OUT; {}", "st.shared.u32 [g], 5;", ""),
        ALONE,
    ),
    "a global address mapped to a block": (
        "MEM1",
        *twins(GENERIC + "mapa.u64 g, {}, 0; st.u32 [g], 5;", "OUT", "g"),
        ALONE,
    ),
    "a peer's address made generic as its own": (
        "MEM1",
        to_peer("shared"),
        to_peer("shared::cluster"),
        PAIR,
    ),
    "a global address as a constant one": (
        "MEM1",
        *twins("ld.{}.u32 x, [OUT];", "const", "global"),
        ALONE,
    ),
    "a vector reduction in shared memory": (
        "MEM1",
        *twins(GENERIC + "red.add.v2.f32 [{}], {{t, t}};", "g", "OUT"),
        ALONE,
    ),
    "a cache hint for shared memory": (
        "MEM1",
        *twins(GENERIC + "st.u32 [g], 1; ld.L2::128B.u32 x, [{}];", "g", "OUT"),
        ALONE,
    ),
    "the rank of a global address": (
        "HB6",
        *twins(GENERIC + "getctarank.u64 x, {};", "OUT", "g", STORE_X),
        ALONE,
    ),
    "a branch on an address from the wrong space": (
        "HB6",
        *twins(
            GENERIC + "cvta.to.shared.u64 d, {}; cvta.shared.u64 d, d; isspacep.shared p, d;",
            "OUT",
            "g",
            "selp.u32 x, 1, 2, p;" + STORE_X,
        ),
        ALONE,
    ),
    "a state from a peer": ("MB10", remote_arrival("d"), remote_arrival("_"), PAIR),
}


@pytest.mark.parametrize("name", ERRORS)
def test_an_error(tmp_path, name):
    rule, broken, kept, sizes = ERRORS[name]
    assert judge(tmp_path, *broken, **sizes)[:2] == ("failed", [rule])
    assert judge(tmp_path, *kept, **sizes) == ("verified", [], [])


def test_an_unset_register_may_be_discarded(tmp_path):
    lines = ["setp.lt.u32 p, t, 9; @p mov.u32 y, 7; selp.u32 x, y, 0, p;", STORE_X]
    assert judge(tmp_path, *lines) == ("verified", [], ["discarded-values"])


def wait_on_own_barrier(slot):
    return [
        INIT + "bar.sync 0;",
        thread(0, *(f"mbarrier.arrive.shared.b64 _, [SMEM+{at}];" for at in (0, 8))),
        f"and.b32 a, {slot}, 8; add.u32 a, a, SMEM;",
        "L: mbarrier.try_wait.parity.shared.b64 q, [a], 0; @q bra.uni DONE; bra.uni L; DONE:",
    ]


def in_iterations(turn):
    return [
        f"and.b32 a, {turn}, 1; mov.u32 b, 0; L: setp.eq.u32 p, a, b; @p bar.sync 1, 32;",
        "add.u32 b, b, 1; setp.lt.u32 q, b, 2; @q bra L;",
    ]


def signal_after_test(store, load):
    return [
        INIT + "bar.sync 0;",
        thread(
            0,
            "mbarrier.test_wait.parity.relaxed.cta.shared.b64 q, [SMEM], 0;",
            f"st.{store}.gpu.global.u32 [OUT], 1; @q trap;",
        ),
        thread(32, poll("ne", 1, load), "mbarrier.arrive.shared.b64 _, [SMEM];", wait(0)),
    ]


def poll_own_flag(register):
    return [
        thread(0, "st.relaxed.gpu.global.u32 [OUT], 1;") + "bar.sync 0;",
        f"L: mov.u32 y, {register}; min.u32 y, y, 1; mad.wide.u32 d, y, 4, OUT;"
        "ld.acquire.gpu.global.u32 x, [d]; setp.eq.u32 q, x, 0; @q bra.uni L;",
        thread(0, "st.release.gpu.global.u32 [OUT+4], 1;"),
    ]


DOUBTS = {
    "a uniform branch that diverges": (
        *twins("setp.lt.u32 p, t, {}; @p bra.uni END; mov.u32 x, t; END:", 16, 32),
        {},
    ),
    "a uniform loop that diverges": (
        *twins(
            "mov.u32 x, 0; L: add.u32 x, x, 1; setp.lt.u32 p, x, {}; @p bra.uni L;", "t", 5, STORE_X
        ),
        {},
    ),
    "a uniform loop that diverges around a volatile load": (
        *twins(
            "add.u32 y, {}, 1; L: ld.volatile.global.u32 x, [OUT]; sub.u32 y, y, 1;"
            "setp.ne.u32 q, y, 0; @q bra.uni L;",
            "t",
            "c",
        ),
        WARP,
    ),
    "a uniform loop that draws tickets": (
        *twins(
            "L: ld.volatile.global.u32 y, [OUT+4]; atom.global.add.u32 x, [OUT], 1;"
            "setp.{}.u32 q, x, y; @q bra.uni L;",
            "le",
            "lt",
        ),
        {"threads": 2},
    ),
    "a uniform poll that reads its lane's number": (
        poll_own_flag("%laneid"),
        poll_own_flag("%ctaid.x"),
        WARP,
    ),
    "a test of a barrier that only relaxed ops keep from passing": (
        signal_after_test("relaxed", "relaxed"),
        signal_after_test("release", "acquire"),
        {},
    ),
    "a uniform wait on several barriers": (
        wait_on_own_barrier("t"),
        wait_on_own_barrier("c"),
        WARP,
    ),
    "a uniform load of several words": (
        *twins("mul.wide.u32 g, {}, 4; add.u64 g, g, OUT; ldu.global.u32 x, [g];", "t", "c"),
        WARP,
    ),
    "a uniform load whose lanes are an iteration apart": (
        *twins(
            "mov.u32 b, 0; L: sub.u32 a, b, {}; setp.lt.u32 p, a, 2; mul.wide.u32 g, a, 4;"
            "add.u64 g, g, OUT; @p ldu.global.u32 x, [g];",
            "t",
            "c",
            "add.u32 b, b, 1; setp.lt.u32 q, b, 3; @q bra L;",
        ),
        {"threads": 2},
    ),
    "an atomic of 128 bits": (
        *twins("{{ .reg .b128 r; ld{}.global.b128 r, [OUT]; }}", ".relaxed.gpu", ""),
        ALONE,
    ),
    "a barrier in different iterations": (in_iterations("t"), in_iterations("c"), WARP),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_a_doubt_rules_out_verified(tmp_path, name):
    doubtful, sure, sizes = DOUBTS[name]
    assert judge(tmp_path, *doubtful, **sizes)[:2] == ("passed", [])
    assert judge(tmp_path, *sure, **sizes) == ("verified", [], [])


def store_value(folder, lines):
    """`lines` define %v, which is stored. %zero is unknown to the compiler."""
    body = f"""%zero = memref.load %x[%c0, %c0] : !x
      {lines}
      memref.store %v, %y[%c0, %c0] : !y"""
    return gpu_programs.judge(folder, launch(body))


@pytest.mark.parametrize("op", ["llvm.mlir.undef", "llvm.mlir.poison", "ub.poison"])
def test_an_undefined_value_counts_on_the_path_that_takes_it(tmp_path, op):
    def pick(predicate):
        return f"""%any = {op} : i32
          %takes = arith.cmpi {predicate}, %t, %c0 : index
          %v = scf.if %takes -> i32 {{ scf.yield %any : i32 }} else {{ scf.yield %zero : i32 }}"""

    assert_one_error(store_value(tmp_path, pick("eq")), "HB6", "takes an undefined value")
    assert_verified(store_value(tmp_path, pick("ne")))


@pytest.mark.parametrize(
    ("index", "words"), [(0, None), (1, "an undefined value"), (2, "outside its vector")]
)
def test_a_vector_is_defined_where_it_has_been_set(tmp_path, index, words):
    done = store_value(
        tmp_path,
        f"""%any = llvm.mlir.poison : vector<2xi32>
          %first = arith.constant 0 : i32
          %index = arith.constant {index} : i32
          %half = llvm.insertelement %zero, %any[%first : i32] : vector<2xi32>
          %v = llvm.extractelement %half[%index : i32] : vector<2xi32>""",
    )
    if words:
        assert_one_error(done, "HB6", words)
    else:
        assert_verified(done)


SECOND_WORD = """%base = memref.extract_aligned_pointer_as_index %x : !x -> index
  %at = arith.addi %base, %c4 : index
  %word = arith.index_cast %at : index to i64
  %p = llvm.inttoptr %word : i64 to !llvm.ptr
"""
PROMISES = {
    "alignment": (SECOND_WORD + "%v = llvm.load %p {{alignment = {}}} : !llvm.ptr -> i32", 8, 4),
    "upper bound": (
        "%id = gpu.block_dim x upper_bound {}\n%v = arith.index_cast %id : index to i32",
        1,
        2,
    ),
    "range": ("%v = nvvm.read.ptx.sreg.ntid.x range <i32, 1, {}> : i32", 2, 3),
}


@pytest.mark.parametrize("name", PROMISES)
def test_a_promise_to_the_compiler_is_kept(tmp_path, name):
    line, broken, kept = PROMISES[name]
    for number, verdict in ((broken, "failed"), (kept, "verified")):
        body = line.format(number) + "\nmemref.store %v, %y[%t, %c0] : !y"
        assert gpu_programs.judge(tmp_path, launch(body, threads=2)).report["verdict"] == verdict


@pytest.mark.parametrize(
    ("template", "doubtful", "sure"),
    [
        (
            "%v = llvm.load %p atomic {} {{alignment = 4}} : !llvm.ptr -> i32",
            "unordered",
            "acquire",
        ),
        ("%r = llvm.cmpxchg {} %p, %one, %one monotonic monotonic : !llvm.ptr, i32", "weak", ""),
        ("%v = gpu.subgroup_broadcast %one, specific_lane {} : i32", "%lane", "%one"),
    ],
)
def test_an_op_gives_no_more_than_it_promises(tmp_path, template, doubtful, sure):
    start = (
        SECOND_WORD + "%one = arith.constant 1 : i32\n%lane = arith.index_cast %t : index to i32\n"
    )
    for word, verdict in ((doubtful, "passed"), (sure, "verified")):
        done = gpu_programs.judge(tmp_path, launch(start + template.format(word), threads=2))
        assert done.report["verdict"] == verdict, done.stderr


def test_an_output_of_assembly_that_its_guard_skips(tmp_path):
    text = "{ .reg .pred p; setp.PREDICATE.u32 p, $1, 0; @p mov.u32 $0, 7; }"
    line = f'%v = llvm.inline_asm "{text}", "=r,r" %zero : (i32) -> i32'
    assert_verified(store_value(tmp_path, line.replace("PREDICATE", "eq")))
    assert_one_error(store_value(tmp_path, line.replace("PREDICATE", "ne")), "HB6", "has not set")


@pytest.mark.parametrize(("alignment", "verdict"), [(4, "passed"), (16, "verified")])
@pytest.mark.parametrize("is_local", [False, True])
def test_a_variable_is_only_as_aligned_as_declared(tmp_path, is_local, alignment, verdict):
    symbols = f"""llvm.mlir.global internal @g(dense<0> : tensor<4xi32>)
      {{alignment = {alignment}}} : !llvm.array<4 x i32>"""
    local = f"llvm.alloca %four x i32 {{alignment = {alignment}}} : (i32) -> !llvm.ptr"
    body = f"""%four = arith.constant 4 : i32
      %p = {local if is_local else "llvm.mlir.addressof @g : !llvm.ptr"}
      %ones = arith.constant dense<1> : vector<4xi32>
      llvm.store %ones, %p {{alignment = 16}} : vector<4xi32>, !llvm.ptr"""
    done = gpu_programs.judge(tmp_path, launch(body), symbols)
    assert done.report["verdict"] == verdict


def describe_first_tile(folder, offset):
    """A wgmma whose descriptor is `offset` bytes into the first of two tiles."""
    tile = "memref<128xi8, 3>"
    symbols = "".join(
        f'memref.global "private" @{name} : {tile} {{alignment = 128}}\n' for name in "uv"
    )
    text = (
        "{ .reg .b32 s, r<4>; .reg .b64 d; st.shared.u32 [$1], 0; fence.proxy.async; bar.sync 0;"
        f"add.u32 s, $0, {offset}; shr.u32 s, s, 4; cvt.u64.u32 d, s; wgmma.fence.sync.aligned;"
        "wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 {r0, r1, r2, r3}, d, d, 0;"
        "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }"
    )
    addresses = "".join(
        f"""%{name} = memref.get_global @{name} : {tile}
        {gpu_programs.pointer_to(f"to_{name}", f"%{name}", tile, 3)}
        """
        for name in "uv"
    )
    body = f"""{addresses} llvm.inline_asm has_side_effects "{text}", "r,r" %to_u, %to_v
      : (!llvm.ptr<3>, !llvm.ptr<3>) -> ()"""
    return gpu_programs.judge(folder, launch(body, threads=128), symbols)


def test_a_descriptor_stays_in_its_variable(tmp_path):
    assert_one_error(describe_first_tile(tmp_path, 128), "MEM1", "reaches outside 'u'")
    done = describe_first_tile(tmp_path, 0)
    assert not done.errors
    assert "shared-neighbours" not in list_assumptions(done)


def with_budgets(folder, registers, first="decrease"):
    attributes = f"attributes {{nvvm.maxnreg = {registers} : i32}}" if registers else ""
    symbols = f"""gpu.module @m {{ gpu.func @k() kernel {attributes} {{
      %t = gpu.thread_id x
      %c128 = arith.constant 128 : index
      %is_first = arith.cmpi ult, %t, %c128 : index
      scf.if %is_first {{ nvvm.setmaxregister {first} 40 }}
      else {{ nvvm.setmaxregister increase 232 }}
      gpu.return }} }}"""
    host = """%n = arith.constant 384 : index
      gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%n, %c1, %c1)"""
    return gpu_programs.judge(folder, host, symbols)


def test_a_kernel_starts_with_the_registers_that_it_declares(tmp_path):
    assert_verified(with_budgets(tmp_path, 168))
    assert_one_error(with_budgets(tmp_path, 128), "GL7", "more registers")
    assert_verified(with_budgets(tmp_path, None), "starting-registers")
    assert_one_error(with_budgets(tmp_path, None, "increase"), "CAP4", "cannot lower a budget")
