"""Programs as a compiler has them before it makes threads, and after it has lowered them."""

import mgpu_interpret as mgpu
import numpy as np
import pytest
from harness import mgpu_opt

RNG = np.random.default_rng(0)


def lower(folder, text, *passes):
    (folder / "program.mlir").write_text(text)
    done = mgpu_opt(folder, "program.mlir", *passes)
    assert done.returncode == 0, done.stderr
    return done.stdout


def list_rules(text, *arguments, **options):
    result = mgpu.run(text, *arguments, on_error="warn", **options)
    return [finding.rule for finding in result.findings]


def test_tensors_of_any_size_and_scalars_are_arguments_and_results():
    text = """func.func @f(%x: tensor<?x4xf32>, %k: f32) -> (tensor<?x4xf32>, index) {
      %c0 = arith.constant 0 : index
      %sum = arith.addf %x, %x : tensor<?x4xf32>
      %y = tensor.insert %k into %sum[%c0, %c0] : tensor<?x4xf32>
      %rows = tensor.dim %x, %c0 : tensor<?x4xf32>
      return %y, %rows : tensor<?x4xf32>, index
    }"""
    x = np.ones((3, 4), np.float32)
    y, rows = mgpu.run(text, x, np.float32(7)).outputs
    assert (y.ravel().tolist(), rows) == ([7] + [2] * 11, 3)
    assert (x == 1).all()


@pytest.mark.parametrize("passes", [[], ["--one-shot-bufferize=bufferize-function-boundaries"]])
def test_softmax_runs_on_tensors_and_on_memrefs(tmp_path, passes):
    text = """func.func @f(%x: tensor<3x8xf32>) -> tensor<3x8xf32> {
      %e = tensor.empty() : tensor<3x8xf32>
      %y = linalg.softmax dimension(1) ins(%x : tensor<3x8xf32>) outs(%e : tensor<3x8xf32>)
          -> tensor<3x8xf32>
      return %y : tensor<3x8xf32>
    }"""
    x = RNG.standard_normal((3, 8), np.float32)
    [y] = mgpu.run(lower(tmp_path, text, *passes), x).outputs
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


def test_complex_numbers_are_pairs():
    text = """func.func @f(%x: memref<4xcomplex<f32>>) {
      affine.for %i = 0 to 4 {
        %z = affine.load %x[%i] : memref<4xcomplex<f32>>
        %k = complex.constant [1.0 : f32, -2.0 : f32] : complex<f32>
        %q = complex.div %z, %k : complex<f32>
        %e = complex.exp %q : complex<f32>
        affine.store %e, %x[%i] : memref<4xcomplex<f32>>
      }
      return
    }"""
    x = RNG.standard_normal((4, 2), np.float32)
    expected = np.exp(x.view(np.complex64) / (1 - 2j))
    mgpu.run(text, x)
    np.testing.assert_allclose(x.view(np.complex64), expected, rtol=1e-5)


MASKED = """
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %pad = arith.constant 9.0 : f32
  %m = vector.create_mask %c2, %c3 : vector<4x4xi1>
  %a = vector.mask %m {
    vector.transfer_read %x[%c0, %c0], %pad {in_bounds = [true, true]}
        : memref<2x3xf32>, vector<4x4xf32> } : vector<4x4xi1> -> vector<4x4xf32>
  %zeros = arith.constant dense<0.0> : vector<4xf32>
  %sums = vector.mask %m { vector.multi_reduction <add>, %a, %zeros [1]
      : vector<4x4xf32> to vector<4xf32> } : vector<4x4xi1> -> vector<4xf32>
  %k = vector.create_mask %c2, %c2, %c3 : vector<4x4x4xi1>
  %start = arith.constant dense<0.0> : vector<4x4xf32>
  %gram = vector.mask %k { vector.contract {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>,
                       affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]} %a, %a, %start
      : vector<4x4xf32>, vector<4x4xf32> into vector<4x4xf32> }
      : vector<4x4x4xi1> -> vector<4x4xf32>
  %rows = vector.broadcast %sums : vector<4xf32> to vector<4x4xf32>
  %both = arith.addf %gram, %rows : vector<4x4xf32>
  %w = vector.create_mask %c2, %c2 : vector<4x4xi1>
  vector.mask %w { vector.transfer_write %both, %y[%c0, %c0] {in_bounds = [true, true]}
      : vector<4x4xf32>, memref<2x2xf32> } : vector<4x4xi1>
"""
ONE_THREAD = """%c1 = arith.constant 1 : index
gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
           threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {{ {} gpu.terminator }}"""
PLACES = pytest.mark.parametrize("place", ["{}", ONE_THREAD], ids=["host", "kernel"])


@PLACES
def test_masked_vectors(place):
    body = place.format(MASKED)
    text = f"func.func @f(%x: memref<2x3xf32>, %y: memref<2x2xf32>) {{ {body} return }}"
    x, y = np.arange(6, dtype=np.float32).reshape(2, 3), np.zeros((2, 2), np.float32)
    assert list_rules(text, x, y) == []
    np.testing.assert_array_equal(y, x @ x.T + x.sum(1))


@PLACES
def test_vectors_expand_and_compress(place):
    body = """%c0 = arith.constant 0 : index
    %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
    %other = arith.constant dense<[false, true, false, true]> : vector<4xi1>
    %fill = arith.constant dense<9> : vector<4xi32>
    %v = vector.expandload %x[%c0], %mask, %fill
        : memref<3xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
    vector.compressstore %x[%c0], %other, %v : memref<3xi32>, vector<4xi1>, vector<4xi32>"""
    x = np.int32([1, 2, 3])
    assert list_rules(f"func.func @f(%x: memref<3xi32>) {{ {place.format(body)} return }}", x) == []
    assert x.tolist() == [9, 3, 3]


@PLACES
def test_transfers_that_have_become_loops(tmp_path, place):
    body = """%c0 = arith.constant 0 : index
    %pad = arith.constant 0 : i32
    %v = vector.transfer_read %x[%c0, %c0], %pad : memref<4x3xi32>, vector<4x3xi32>
    %w = arith.muli %v, %v : vector<4x3xi32>
    vector.transfer_write %w, %x[%c0, %c0] : vector<4x3xi32>, memref<4x3xi32>"""
    text = f"func.func @f(%x: memref<4x3xi32>) {{ {place.format(body)} return }}"
    text = lower(tmp_path, text, "--convert-vector-to-scf")
    assert "vector.type_cast" in text
    x = np.arange(12, dtype=np.int32).reshape(4, 3)
    assert list_rules(text, x) == []
    np.testing.assert_array_equal(x.ravel(), np.arange(12) ** 2)


def check_stages(folder, text, *flags):
    (folder / "program.mlir").write_text(text)
    return mgpu_opt(folder, "program.mlir", "--interpret-after-each-pass", *flags)


@pytest.mark.parametrize(
    ("ending", "count"),
    [("{{ {} return }}", "3 ran"), ("-> !t {{ {} return %x : !t }}", "2 ran")],
)
def test_lowered_complex_numbers_get_no_pass_blamed(tmp_path, ending, count):
    body = """%i = arith.constant 3 : index
    %old = memref.load %x[%i] : !t
    %new = complex.mul %old, %old : complex<f32>
    memref.store %new, %x[%i] : !t"""
    text = f"!t = memref<4xcomplex<f32>> func.func @f(%x: !t) {ending.format(body)}"
    passes = ["--convert-complex-to-standard", "--convert-to-llvm"]
    done = check_stages(tmp_path, text, "--input=4x2xf32=random", *passes)
    assert done.returncode == 0 and f"stages: {count}" in done.stderr, done.stderr


@pytest.mark.parametrize(("others", "status"), [("1,-1e30", 2), ("1,-1e9", 2), ("4000,1e5", 0)])
def test_a_mask_hides_no_change(tmp_path, others, status):
    text = """func.func @f(%x: memref<3xf32>) {
      %c0 = arith.constant 0 : index
      %v = arith.constant {wrong} 3.0 : f32
      memref.store %v, %x[%c0] : memref<3xf32>
      return }
    module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op) {
        %op = transform.structured.match attributes {wrong} in %root
            : (!transform.any_op) -> !transform.any_op
        %new = transform.param.constant 3.5 : f32 -> !transform.any_param
        transform.annotate %op "value" = %new : !transform.any_op, !transform.any_param
        transform.yield } }"""
    done = check_stages(tmp_path, text, f"--input=3xf32=0,{others}", "--transform-interpreter")
    assert done.returncode == status, done.stderr


@pytest.mark.parametrize(
    ("space", "level", "races"),
    [("workgroup", "block", False), ("workgroup", "thread", True), ("private", "thread", False)],
)
def test_a_mapped_iteration_owns_the_memory_of_its_level(space, level, races):
    cell = f"memref<i32, #gpu.address_space<{space}>>"
    body = f"""%cell = memref.alloc() : {cell}
    scf.forall (%i) in (4) {{ memref.store %one, %cell[] : {cell} }}
        {{mapping = [#gpu.{level}<x>]}}"""
    assert list_rules(on_grid("{}", body), np.zeros((4, 4), np.int32)) == ["HB8"] * races


def on_grid(place, body):
    return f"""func.func @f(%x: memref<4x4xi32>) {{
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %step = arith.constant 1 : index
    %one = arith.constant 1 : i32
    {place.format(body)} return }}"""


def bump(source, target):
    return f"""%old = memref.load %x[{source}] : memref<4x4xi32>
    %new = arith.addi %old, %one : i32
    memref.store %new, %x[{target}] : memref<4x4xi32>"""


def atomic(target):
    return f"%found = memref.atomic_rmw addi %one, %x[{target}] : (i32, memref<4x4xi32>) -> i32"


FOR_J = "scf.for %j = %c0 to %c4 step %step"
# Each with whether it races.
LOOPS = [
    (f"scf.forall (%i, %j) in (4, 4) {{ {bump('%i, %j', '%i, %j')} }}", False),
    (f"scf.forall (%i, %j) in (4, 4) {{ {bump('%i, %c0', '%i, %c0')} }}", True),
    (f"scf.forall (%i, %j) in (4, 4) {{ {bump('%j, %i', '%i, %j')} }}", True),
    (f"scf.forall (%i) in (4) {{ {FOR_J} {{ {bump('%i, %j', '%i, %c0')} }} }}", False),
    (f"{FOR_J} {{ scf.forall (%i) in (4) {{ {bump('%i, %j', '%i, %c0')} }} }}", False),
    (
        f"scf.forall (%i) in (4) {{ scf.forall (%j) in (4) {{ {bump('%i, %j', '%i, %j')} }} }}",
        False,
    ),
    (
        f"scf.forall (%i) in (4) {{ scf.forall (%j) in (4) {{ {bump('%i, %j', '%i, %c0')} }} }}",
        True,
    ),
    (
        f"scf.forall (%i) in (4) {{ scf.forall (%j) in (4) {{ {bump('%c0, %j', '%i, %j')} }} }}",
        True,
    ),
    (f"affine.parallel (%i) = (0) to (4) {{ {bump('%i, %i', '%c0, %c0')} }}", True),
    (
        f"""scf.forall (%i) in (4) {{
        scf.forall (%j) in (4) {{ {bump("%i, %j", "%i, %j")} }}
        scf.forall (%j) in (4) {{ %any = memref.load %x[%i, %c0] : memref<4x4xi32> }} }}""",
        False,
    ),
    (
        """scf.forall (%i) in (4) { %own = memref.alloca() : memref<i32>
        memref.store %one, %own[] : memref<i32> }""",
        False,
    ),
    (
        """%all = memref.alloca() : memref<i32>
        scf.forall (%i) in (4) { memref.store %one, %all[] : memref<i32> }""",
        True,
    ),
    (f"scf.forall (%i) in (4) {{ {atomic('%c0, %c0')} }}", False),
    (f"scf.forall (%i) in (4) {{ {atomic('%c0, %c0')} {bump('%c0, %c0', '%i, %step')} }}", True),
]


@PLACES
@pytest.mark.parametrize(("body", "races"), LOOPS, ids=range(len(LOOPS)))
def test_iterations_race_exactly_where_they_share_an_element(place, body, races):
    assert set(list_rules(on_grid(place, body), np.zeros((4, 4), np.int32))) == (
        {"HB8"} if races else set()
    )


def test_a_race_names_the_element_and_both_iterations():
    with pytest.raises(mgpu.KernelError) as caught:
        mgpu.run(on_grid("{}", LOOPS[2][0]), np.zeros((4, 4), np.int32))
    assert caught.value.findings[0].message == (
        "read of 'arg0'[0, 1] by iteration (1, 0) of a parallel loop races with the write by "
        "iteration (0, 1)"
    )


def test_a_race_is_found_in_a_callee():
    callee = f"""func.func private @g(%x: memref<4x4xi32>, %i: index) {{
    %one = arith.constant 1 : i32
    {bump("%i, %i", "%i, %i")} return }}"""
    for index, rules in (("%i", set()), ("%c0", {"HB8"})):
        call = f"func.call @g(%x, {index}) : (memref<4x4xi32>, index) -> ()"
        body = f"scf.forall (%i) in (4) {{ {call} }}"
        assert set(list_rules(callee + on_grid("{}", body), np.zeros((4, 4), np.int32))) == rules


@pytest.mark.parametrize(("stride", "rules"), [(2, []), (1, ["HB8"])])
def test_slices_of_a_tensor_that_overlap_race(stride, rules):
    text = f"""func.func @f(%part: tensor<2xf32>, %all: tensor<8xf32>) -> tensor<8xf32> {{
      %r = scf.forall (%i) in (4) shared_outs(%out = %all) -> tensor<8xf32> {{
        %at = affine.apply affine_map<(i) -> (i * {stride})>(%i)
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %part into %out[%at] [2] [1]
              : tensor<2xf32> into tensor<8xf32>
        }}
      }}
      return %r : tensor<8xf32>
    }}"""
    assert list_rules(text, np.float32([1, 2]), np.zeros(8, np.float32)) == rules


@PLACES
def test_a_parallel_loop_reduces(place):
    body = """%sum = scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %c4) step (%step, %step)
        init (%one) -> i32 {
      %each = memref.load %x[%i, %j] : memref<4x4xi32>
      scf.reduce(%each : i32) { ^bb0(%a: i32, %b: i32):
        %both = arith.addi %a, %b : i32
        scf.reduce.return %both : i32 }
    }
    memref.store %sum, %x[%c0, %c0] : memref<4x4xi32>"""
    x = np.arange(16, dtype=np.int32).reshape(4, 4)
    assert list_rules(on_grid(place, body), x) == []
    assert x[0, 0] == 121


@PLACES
def test_loops_that_are_yet_to_become_blocks_and_threads(place):
    tile = "memref<4xi32, #gpu.address_space<workgroup>>"
    body = f"""scf.forall (%i) in (4) {{
      %tile = memref.alloc() : {tile}
      scf.forall (%j) in (4) {{
        %own = memref.load %x[%i, %j] : memref<4x4xi32>
        memref.store %own, %tile[%j] : {tile}
      }} {{mapping = [#gpu.thread<x>]}}
      gpu.barrier
      scf.forall (%j) in (4) {{
        %m = affine.apply affine_map<(j) -> (3 - j)>(%j)
        %other = memref.load %tile[%m] : {tile}
        memref.store %other, %x[%i, %j] : memref<4x4xi32>
      }} {{mapping = [#gpu.thread<x>]}}
    }} {{mapping = [#gpu.block<x>]}}"""
    x = np.arange(16, dtype=np.int32).reshape(4, 4)
    assert list_rules(on_grid(place, body), x) == []
    np.testing.assert_array_equal(x, np.arange(16).reshape(4, 4)[:, ::-1])


STREAMS = """func.func @main(%x: memref<64xi32>) {{
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1 : i32
  %s = gpu.wait async
  %d, %allocated = gpu.alloc async [%s] () : memref<64xi32>
  %spare, %both = gpu.alloc async [%allocated] () : memref<1xi32>
  %set = gpu.memset async [%both] %d, %one : memref<64xi32>, i32
  %idle = gpu.wait async
  %busy = gpu.memset async [%idle] %spare, %one : memref<1xi32>, i32
  %other = gpu.wait async [%busy{after}]
  %ran = gpu.launch async [%other] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {{
    %old = memref.load %d[%tx] : memref<64xi32>
    %own = arith.index_cast %tx : index to i32
    %new = arith.addi %old, %own : i32
    memref.store %new, %d[%tx] : memref<64xi32>
    gpu.terminator
  }}
  %copied = gpu.memcpy async [%ran] %x, %d : memref<64xi32>, memref<64xi32>
  gpu.wait [%copied]
  return
}}"""
TO_PTX = "--gpu-lower-to-nvvm-pipeline=cubin-format=isa cubin-chip=sm_90a cubin-features=+ptx80"


@pytest.mark.parametrize(
    "options",
    ["", " kernel-bare-ptr-calling-convention=1 host-bare-ptr-calling-convention=1"],
)
def test_streams_keep_their_meaning_in_the_llvm_dialect(tmp_path, options):
    x = np.zeros(64, np.int32)
    text = lower(tmp_path, STREAMS.format(after=", %set"), TO_PTX + options)
    assert "mgpuStreamWaitEvent" in text
    assert list_rules(text, x) == []
    np.testing.assert_array_equal(x, np.arange(1, 65))
    assert "ST1" in list_rules(lower(tmp_path, STREAMS.format(after=""), TO_PTX + options), x)


TASKS = """func.func @main(%x: memref<1xi32>) {{
  %c0 = arith.constant 0 : index
  %first, %value = async.execute -> !async.value<i32> {{
    %three = arith.constant 3 : i32
    memref.store %three, %x[%c0] : memref<1xi32>
    async.yield %three : i32
  }}
  %second = async.execute {after} {{
    %old = memref.load %x[%c0] : memref<1xi32>
    %new = arith.muli %old, %old : i32
    memref.store %new, %x[%c0] : memref<1xi32>
    async.yield
  }}
  async.await %second : !async.token
  %given = async.await %value : !async.value<i32>
  vector.print %given : i32
  return
}}"""


def test_tasks_keep_their_meaning_as_coroutines(tmp_path, capsys):
    passes = ["--async-to-async-runtime", "--convert-async-to-llvm", "--convert-to-llvm"]
    x = np.zeros(1, np.int32)
    assert list_rules(lower(tmp_path, TASKS.format(after="[%first]"), *passes), x) == []
    assert (x[0], capsys.readouterr().out) == (9, "3\n")
    assert "ST1" in list_rules(lower(tmp_path, TASKS.format(after=""), *passes), x)


def test_lowered_code_copies_views_and_returns_memrefs(tmp_path):
    view = "memref<2x3xf32, strided<[12, 2], offset: 1>>"
    text = f"""func.func @main(%x: memref<4x6xf32>) -> memref<2x3xf32> {{
      %part = memref.subview %x[0, 1] [2, 3] [2, 2] : memref<4x6xf32> to {view}
      %y = memref.alloc() : memref<2x3xf32>
      memref.copy %part, %y : {view} to memref<2x3xf32>
      return %y : memref<2x3xf32>
    }}"""
    lowered = lower(tmp_path, text, "--expand-strided-metadata", "--convert-to-llvm")
    x = RNG.standard_normal((4, 6), np.float32)
    [y] = mgpu.run(lowered, x, results=[np.float32]).outputs
    np.testing.assert_array_equal(y, x[::2, 1::2])
    with pytest.raises(ValueError, match="element type has been lowered away"):
        mgpu.run(lowered, x)


def rotate(a, b):
    return (a << b % 32 | a >> (32 - b % 32)) % 2**32


INTRINSICS = [
    ("%r = call i32 @llvm.fshl.i32(i32 %a, i32 %a, i32 %b)", rotate),
    ("%r = call i32 @llvm.uadd.sat.i32(i32 %a, i32 %b)", lambda a, b: min(a + b, 2**32 - 1)),
    ("%r = call i32 @llvm.bitreverse.i32(i32 %a)", lambda a, b: int(f"{a:032b}"[::-1], 2)),
    ("%r = call i32 @llvm.bswap.i32(i32 %a)", lambda a, b: int.from_bytes(a.to_bytes(4), "little")),
    ("%r = call i32 @llvm.nvvm.mulhi.ui(i32 %a, i32 %b)", lambda a, b: a * b >> 32),
    (
        "%r = call i32 @llvm.nvvm.sad.ui(i32 %a, i32 %b, i32 1)",
        lambda a, b: (abs(a - b) + 1) % 2**32,
    ),
    (
        """%both = call {i32, i1} @llvm.umul.with.overflow.i32(i32 %a, i32 %b)
        %r = extractvalue {i32, i1} %both, 0""",
        lambda a, b: a * b % 2**32,
    ),
    (
        """%w = zext i32 %a to i128
        %n = shl i128 %w, 90
        %d = zext i32 %b to i128
        %q = udiv i128 %n, %d
        %r = trunc i128 %q to i32""",
        lambda a, b: (a << 90) // b % 2**32,
    ),
    (
        """%v = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %from, <2 x i1> %m,
            <2 x i32> splat (i32 5))
        %r = call i32 @llvm.vector.reduce.umax.v2i32(<2 x i32> %v)""",
        lambda a, b: max(a, b) if a & 1 else 5,
    ),
    (
        """%low = call i32 asm sideeffect "add.cc.u32 $0, $1, $2;", "=r,r,r"(i32 %a, i32 %b)
        %r = call i32 asm "addc.u32 $0, 0, 0;", "=r"()""",
        lambda a, b: (a + b) >> 32,
    ),
]
ON_PAIRS = """define ptx_kernel void @k(ptr %pairs, ptr %out) {{
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %from = getelementptr <2 x i32>, ptr %pairs, i32 %t
  %pair = load <2 x i32>, ptr %from
  %a = extractelement <2 x i32> %pair, i32 0
  %b = extractelement <2 x i32> %pair, i32 1
  %odd = trunc <2 x i32> %pair to <2 x i1>
  %m = shufflevector <2 x i1> %odd, <2 x i1> %odd, <2 x i32> zeroinitializer
  {}
  %to = getelementptr i32, ptr %out, i32 %t
  store i32 %r, ptr %to
  ret void
}}"""


@pytest.mark.parametrize(("code", "compute"), INTRINSICS, ids=range(len(INTRINSICS)))
def test_what_only_the_backend_knows(code, compute):
    pairs, out = RNG.integers(1, 2**32, (32, 2), np.uint32), np.zeros(32, np.uint32)
    assert list_rules(ON_PAIRS.format(code), pairs, out, block=32) == []
    assert out.tolist() == [compute(*pair) for pair in pairs.tolist()]


def test_what_the_backend_cannot_compile_ends_no_process():
    text = ON_PAIRS.format(
        """%f = bitcast i32 %a to float
        %e = call float @llvm.exp10.f32(float %f)
        %r = bitcast float %e to i32"""
    )
    with pytest.raises(mgpu.KernelError, match=r"exp10.* LLVM cannot compile it"):
        mgpu.run(text, np.ones(2, np.uint32), np.zeros(1, np.uint32))
