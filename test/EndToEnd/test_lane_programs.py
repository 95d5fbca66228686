"""Programs in the upstream GPU dialects give the values that NumPy gives."""

import numpy as np
import pytest
from gpu_programs import CONSTANTS, ONE, SHARED, run
from harness import DTYPES, FAILED, INCOMPLETE, NAMES, bits_of, interpret, random_array, shaped
from threads import launch


def check(folder, host, x, expected, symbols=""):
    done = run(folder, host, x, np.zeros_like(expected), symbols)
    (actual,) = done.clean_outputs(expected.dtype)
    np.testing.assert_array_equal(bits_of(actual), bits_of(expected))


def integers(*shape):
    return np.random.default_rng(0).integers(-99, 99, shape, dtype=np.int32)


def test_views_pick_the_elements_that_numpy_does(tmp_path):
    x = integers(4, 24)
    sliced = "memref<4x2x3xi32, strided<[24, 12, 2], offset: ?>>"
    turned = "memref<3x4x2xi32, strided<[2, 24, 12], offset: ?>>"
    flat = "memref<3x8xi32, strided<[2, 12], offset: ?>>"
    body = f"""
      %e = memref.expand_shape %x [[0], [1, 2]] output_shape [4, 2, 12] : !x into memref<4x2x12xi32>
      %s = memref.subview %e[0, 0, %c3] [4, 2, 3] [1, 1, 2] : memref<4x2x12xi32> to {sliced}
      %p = memref.transpose %s (i, j, k) -> (k, i, j) : {sliced} to {turned}
      %f = memref.collapse_shape %p [[0], [1, 2]] : {turned} into {flat}
      %v = memref.load %f[%b, %t] : {flat}
      memref.store %v, %y[%b, %t] : !y"""
    expected = x.reshape(4, 2, 12)[:, :, 3:9:2].transpose(2, 0, 1).reshape(3, 8)
    check(tmp_path, launch(body, threads=8, blocks=3), x, expected)


VECTOR_OPS = {
    "transpose": (
        "%r = vector.transpose %v, [1, 0] : !v to vector<4x3xi32>",
        lambda v: v.T,
    ),
    "slice": (
        """%r = vector.extract_strided_slice %v {offsets = [1, 1], sizes = [2, 3], strides = [1, 1]}
             : !v to vector<2x3xi32>""",
        lambda v: v[1:, 1:],
    ),
    "dynamic": (
        """%i = arith.addi %t, %c2 : index
           %row = vector.extract %v[%i] : vector<4xi32> from !v
           %r = vector.insert %row, %v[%t] : vector<4xi32> into !v""",
        lambda v: v[[2, 1, 2]],
    ),
    "shuffle": ("%r = vector.shuffle %v, %v [4, 0] : !v, !v", lambda v: v[[1, 0]]),
    "broadcast": (
        """%s = vector.multi_reduction <maxsi>, %v, %zero [1] : !v to vector<3xi32>
           %column = vector.shape_cast %s : vector<3xi32> to vector<3x1xi32>
           %r = vector.broadcast %column : vector<3x1xi32> to vector<3x2xi32>""",
        lambda v: np.maximum(v.max(1, keepdims=True), 0).repeat(2, 1),
    ),
    "contract": (
        """%acc = arith.constant dense<1> : vector<3x3xi32>
           %r = vector.contract {iterator_types = ["parallel", "parallel", "reduction"],
             indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>,
                              affine_map<(i, j, k) -> (i, j)>]}
             %v, %v, %acc : !v, !v into vector<3x3xi32>""",
        lambda v: v @ v.T + 1,
    ),
    "interleave": (
        """%even, %odd = vector.deinterleave %v : !v -> vector<3x2xi32>
           %r = vector.interleave %odd, %even : vector<3x2xi32> -> !v""",
        lambda v: v[:, [1, 0, 3, 2]],
    ),
    "padding": (
        """%pad = arith.constant 7 : i32
           %mask = vector.create_mask %c1, %c8 : vector<2x4xi1>
           %r = vector.transfer_read %x[%c1, %c2], %pad, %mask
             {permutation_map = affine_map<(i, j) -> (j, i)>} : !x, vector<4x2xi32>""",
        lambda v: np.pad(v[1:2, 2:].T, [(0, 2), (0, 1)], constant_values=7),
    ),
    "nibbles": (
        """%n = vector.bitcast %v : !v to vector<3x32xi4>
           %r = arith.extui %n : vector<3x32xi4> to vector<3x32xi32>""",
        lambda v: (v[..., None] >> np.arange(0, 32, 4, dtype=np.int32) & 15).reshape(3, 32),
    ),
    "wide": (
        """%row = vector.extract %v[0] : vector<4xi32> from !v
           %w = llvm.bitcast %row : vector<4xi32> to i128
           %bits = arith.constant 32 : i128
           %s = arith.shrui %w, %bits : i128
           %back = llvm.bitcast %s : i128 to vector<4xi32>
           %r = vector.shape_cast %back : vector<4xi32> to vector<1x4xi32>""",
        lambda v: np.pad(v[:1, 1:], [(0, 0), (0, 1)]),
    ),
}


@pytest.mark.parametrize("name", VECTOR_OPS)
def test_vector_ops(tmp_path, name):
    ops, reference = VECTOR_OPS[name]
    x = integers(3, 4)
    expected = np.ascontiguousarray(reference(x))
    body = f"""
      %zero = arith.constant dense<0> : vector<3xi32>
      %v = vector.load %x[%c0, %c0] : !x, !v
      {ops}
      vector.store %r, %y[%c0, %c0] : !y, vector<{shaped(expected.shape, "i32")}>"""
    check(tmp_path, launch(body.replace("!v", "vector<3x4xi32>")), x, expected)


@pytest.mark.parametrize("element", ["f16", "f8E5M2", "i8"])
def test_small_elements_pass_through_a_loop_in_order(tmp_path, element):
    x = random_array(np.random.default_rng(0), (4,), element)
    vector = f"vector<4x{element}>"
    body = f"""
      %v = vector.load %x[%c0] {{alignment = 4}} : !x, {vector}
      %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%w = %v) -> {vector} {{
        %turned = vector.shuffle %w, %w [1, 2, 3, 0] : {vector}, {vector}
        scf.yield %turned : {vector}
      }}
      vector.store %r, %y[%c0] : !y, {vector}"""
    check(tmp_path, launch(body), x, np.roll(x, -3))


def test_a_struct_has_the_layout_of_c(tmp_path):
    fields = np.dtype([("a", "i1"), ("b", "i8"), ("c", "i2", 3)], align=True)
    x = random_array(np.random.default_rng(0), (2 * fields.itemsize,), "i8")
    record = "!llvm.struct<(i8, i64, array<3 x i16>)>"
    body = f"""
      %index = memref.extract_aligned_pointer_as_index %x : !x -> index
      %address = arith.index_cast %index : index to i64
      %p = llvm.inttoptr %address : i64 to !llvm.ptr<1>
      %second = llvm.getelementptr %p[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, {record}
      %s = llvm.load %second : !llvm.ptr<1> -> {record}
      %one = llvm.mlir.constant(1 : i32) : i32
      %local = llvm.alloca %one x {record} : (i32) -> !llvm.ptr
      llvm.store %s, %local : {record}, !llvm.ptr
      %q = llvm.getelementptr %local[0, 2, %one] : (!llvm.ptr, i32) -> !llvm.ptr, {record}
      %short = llvm.load %q : !llvm.ptr -> i16
      %long = llvm.sext %short : i16 to i64
      %field = llvm.extractvalue %s[1] : {record}
      memref.store %field, %y[%c0] : !y
      memref.store %long, %y[%c1] : !y"""
    second = x.view(fields)[1]
    check(tmp_path, launch(body), x, np.array([second["b"], second["c"][1]]))


@pytest.mark.parametrize("threads", [5, 70])
def test_reductions_cover_a_partial_warp_and_do_not_race_in_a_loop(tmp_path, threads):
    x = integers(threads).astype(np.int64) << 30
    body = """
      %v = memref.load %x[%t] : !x
      scf.for %i = %c0 to %c2 step %c1 {
        %all = gpu.all_reduce add %v uniform {} : (i64) -> i64
        memref.store %all, %y[%c0, %t] : !y
      }
      %warp = gpu.subgroup_reduce maxsi %v : (i64) -> i64
      memref.store %warp, %y[%c1, %t] : !y
      %some = gpu.subgroup_reduce add %v cluster(size = 4, stride = 2) : (i64) -> i64
      memref.store %some, %y[%c2, %t] : !y"""
    t = np.arange(threads)
    expected = [
        [x.sum()] * threads,
        [x[t // 32 == i // 32].max() for i in t],
        [x[t & ~6 == i & ~6].sum() for i in t],
    ]
    check(tmp_path, launch(body, threads), x, np.array(expected))


@pytest.mark.parametrize("mode", ["up", "down", "xor", "idx"])
def test_a_shuffle_is_valid_inside_its_width(tmp_path, mode):
    x, t = integers(13).astype(np.float64), np.arange(13)
    body = f"""
      %v = memref.load %x[%t] : !x
      %offset = arith.constant 4 : i32
      %width = arith.constant 13 : i32
      %other, %valid = gpu.shuffle {mode} %v, %offset, %width : f64
      %none = arith.constant 0.5 : f64
      %r = arith.select %valid, %other, %none : f64
      memref.store %r, %y[%t] : !y"""
    source = {"up": t - 4, "down": t + 4, "xor": t ^ 4, "idx": t * 0 + 4}[mode]
    check(tmp_path, launch(body, 13), x, np.where(np.isin(source, t), x[source % 13], 0.5))


def test_atomics_with_and_without_an_instruction(tmp_path):
    x = abs(integers(4)).astype(np.float32)
    body = """
      %v = memref.load %x[%t] : !x
      %sum = memref.atomic_rmw addf %v, %y[%c0] : (f32, !y) -> f32
      %most = memref.atomic_rmw maximumf %v, %y[%c1] : (f32, !y) -> f32
      %less = memref.generic_atomic_rmw %y[%c2] : !y {
      ^bb0(%old: f32):
        %new = arith.subf %old, %v : f32
        memref.atomic_yield %new : f32
      }"""
    done = run(tmp_path, launch(body, 4), x, np.zeros(3, np.float32), flags=["--max-schedules=1"])
    assert not done.errors
    assert np.load(done.paths[0]).tolist() == [x.sum(), x.max(), -x.sum()]


def test_a_kernel_of_a_module_has_branches_calls_and_memory_of_each_kind(tmp_path):
    x = abs(integers(8)) + 1
    symbols = f"""
      gpu.module @kernels {{
        memref.global "private" constant @table : memref<2xi32, 4> = dense<[100, 200]>
        llvm.func @halvings(%n: i32) -> i32 {{
          %zero = llvm.mlir.constant(0 : i32) : i32
          %one = llvm.mlir.constant(1 : i32) : i32
          llvm.br ^test(%n, %zero : i32, i32)
        ^test(%rest: i32, %count: i32):
          %done = llvm.icmp "eq" %rest, %zero : i32
          %half = llvm.lshr %rest, %one : i32
          %more = llvm.add %count, %one : i32
          llvm.cond_br %done, ^exit, ^test(%half, %more : i32, i32)
        ^exit:
          llvm.return %count : i32
        }}
        gpu.func @kernel(%x: !x, %y: !y) workgroup(%s: memref<4xi32, {SHARED}>)
            private(%own: memref<i32, #gpu.address_space<private>>) kernel {{
          %c3 = arith.constant 3 : index
          %t = gpu.thread_id x
          %i = gpu.global_id x
          %v = memref.load %x[%i] : !x
          %n = llvm.call @halvings(%v) : (i32) -> i32
          memref.store %n, %s[%t] : memref<4xi32, {SHARED}>
          %rank = gpu.cluster_block_id x
          %table = memref.get_global @table : memref<2xi32, 4>
          %base = memref.load %table[%rank] : memref<2xi32, 4>
          memref.store %base, %own[] : memref<i32, #gpu.address_space<private>>
          gpu.barrier
          %generic = memref.memory_space_cast %s : memref<4xi32, {SHARED}> to memref<4xi32>
          %mirror = arith.subi %c3, %t : index
          %theirs = memref.load %generic[%mirror] : memref<4xi32>
          %kept = memref.load %own[] : memref<i32, #gpu.address_space<private>>
          %sum = arith.addi %theirs, %kept : i32
          memref.store %sum, %y[%i] : !y
          gpu.return
        }}
      }}"""
    host = """gpu.launch_func @kernels::@kernel clusters in (%c2, %c1, %c1)
                blocks in (%c2, %c1, %c1) threads in (%c4, %c1, %c1) args(%x : !x, %y : !y)"""
    bits = np.array([int(n).bit_length() for n in x]).reshape(2, 4)
    check(tmp_path, host, x, (bits[:, ::-1] + [[100], [200]]).astype(np.int32).ravel(), symbols)


def test_subgroup_mma_after_copies_on_a_stream(tmp_path):
    x = (integers(16, 16) // 16).astype(np.float16)
    a, b = (f'!gpu.mma_matrix<16x16xf16, "{name}Op">' for name in "AB")
    c = '!gpu.mma_matrix<16x16xf32, "COp">'
    body = f"""
      %A = gpu.subgroup_mma_load_matrix %d[%c0, %c0] {{leadDimension = 16 : index}} : !x -> {a}
      %B = gpu.subgroup_mma_load_matrix %d[%c0, %c0] {{leadDimension = 16 : index, transpose}}
        : !x -> {b}
      %C = gpu.subgroup_mma_load_matrix %y[%c0, %c0] {{leadDimension = 16 : index}} : !y -> {c}
      %D = gpu.subgroup_mma_compute %A, %B, %C {{b_transpose}} : {a}, {b} -> {c}
      gpu.subgroup_mma_store_matrix %D, %y[%c0, %c0] {{leadDimension = 16 : index}} : {c}, !y"""
    host = f"""
      %two = arith.constant 2.0 : f32
      %s0 = gpu.wait async
      %d, %s1 = gpu.alloc async [%s0] () : !x
      %s2 = gpu.memcpy async [%s0] %d, %x : !x, !x
      %s3 = gpu.memset async [%s0] %y, %two : !y, f32
      gpu.wait [%s3]
      {launch(body, 32)}
      gpu.dealloc %d : !x"""
    check(tmp_path, host, x, x.astype(np.float32) @ x.T + 2)


MATRIX_OPS = {
    "addf %A, %B": np.add,
    "subf %A, %B": np.subtract,
    "maxf %A, %B": np.maximum,
    "negatef %A": lambda a, _: -a,
    "subi %A, %B": np.subtract,
    "negates %A": lambda a, _: -a,
}


@pytest.mark.parametrize("op", MATRIX_OPS)
def test_elementwise_ops_on_matrices(tmp_path, op):
    x = integers(32, 16).astype(np.float16 if "f " in op else np.int32)
    matrix = f'!gpu.mma_matrix<16x16x{NAMES[x.dtype]}, "COp">'
    stride = "{leadDimension = 16 : index}"
    body = f"""
      %c16 = arith.constant 16 : index
      %A = gpu.subgroup_mma_load_matrix %x[%c0, %c0] {stride} : !x -> {matrix}
      %B = gpu.subgroup_mma_load_matrix %x[%c16, %c0] {stride} : !x -> {matrix}
      %C = gpu.subgroup_mma_elementwise {op} : ({", ".join([matrix] * op.count("%"))}) -> {matrix}
      gpu.subgroup_mma_store_matrix %C, %y[%c0, %c0] {stride} : {matrix}, !y"""
    check(tmp_path, launch(body, 32), x, MATRIX_OPS[op](x[:16], x[16:]))


def test_tiles_and_warpgroups_mix_with_lanes(tmp_path):
    x = integers(4)
    body = """
      %v = memref.load %m[%t] : !x
      %w = arith.muli %v, %v : i32
      memref.store %w, %m[%t] : !x"""
    host = f"""
      %m = memref.alloc() : !x
      %tile = mgpu.load %x : !x -> tensor<4xi32>
      %twice = arith.addi %tile, %tile : tensor<4xi32>
      mgpu.store %twice to %m : tensor<4xi32> to !x
      {launch(body, 4)}
      mgpu.launch {{
        %all = mgpu.load %m : !x -> tensor<4xi32>
        mgpu.store %all to %y : tensor<4xi32> to !y
      }}"""
    check(tmp_path, host, x, 4 * x * x)


def test_a_result_may_come_from_a_call(tmp_path):
    text = f"""
      func.func private @make(%n: index) -> memref<?xbf16> {{
        {CONSTANTS}
        %m = gpu.alloc host_shared (%n) : memref<?xbf16>
        %v = arith.constant 1.5 : bf16
        linalg.fill ins(%v : bf16) outs(%m : memref<?xbf16>)
        return %m : memref<?xbf16>
      }}
      func.func @main(%n: index) -> memref<?xbf16> {{
        %m = call @make(%n) : (index) -> memref<?xbf16>
        return %m : memref<?xbf16>
      }}"""
    (actual,) = interpret(tmp_path, text, np.int64(3), outputs=1).clean_outputs(DTYPES["bf16"])
    assert actual.tolist() == [1.5] * 3


BUGS = {
    "an unused load races": (
        launch(
            """%first = arith.cmpi eq, %t, %c0 : index
               scf.if %first {
                 %v = arith.constant 1 : i32
                 memref.store %v, %y[%c0] : !y
               } else {
                 %unused = memref.load %y[%c0] : !y // here
               }""",
            threads=2,
        ),
        "data-race",
        "'y'[0]",
    ),
    "each part of a vector races": (
        launch(
            """%i = arith.index_cast %t : index to i32
               %v = vector.broadcast %i : i32 to vector<4xi32>
               vector.store %v, %y[%c0] : !y, vector<4xi32> // here""",
            threads=2,
        ),
        "data-race",
        "'y'[0]",
    ),
    "a kernel uses what is freed": (
        f"""%m = gpu.alloc() {{mgpu.name = "gone"}} : !x
            gpu.dealloc %m : !x
            {launch("%v = memref.load %m[%c0] : !x // here")}""",
        "lifetime",
        "'gone'",
    ),
    "a copy is too long": (
        """%long = memref.reinterpret_cast %x to offset: [0], sizes: [%c32], strides: [1]
             : !x to memref<?xi32>
           gpu.memcpy %long, %long : memref<?xi32>, memref<?xi32> // here""",
        "out-of-bounds",
        "128 bytes of 'x'",
    ),
    "a promised alignment is false": (
        launch("%v = vector.load %y[%c1] {alignment = 8} : !y, vector<2xi32> // here"),
        "misaligned",
        "byte 4 of 'y'",
    ),
}


@pytest.mark.parametrize("name", BUGS)
def test_a_finding_names_its_op_and_its_buffer(tmp_path, name):
    host, kind, words = BUGS[name]
    done = run(tmp_path, host, ONE, np.zeros(4, np.int32))
    lines = (tmp_path / "program.mlir").read_text().splitlines()
    (line,) = (number for number, text in enumerate(lines, 1) if "// here" in text)
    (error,) = done.errors
    assert done.status == FAILED
    assert kind in error["kind"]
    assert words in error["message"]
    assert f"program.mlir:{line}:" in done.stderr


def kernel_module(body=""):
    return f"gpu.module @m {{ gpu.func @k(%y: !y) kernel {{\n{body}\ngpu.return }} }}"


UNMODELLED = {
    "'vector.vscale' is not modelled": (launch("%n = vector.vscale"), ""),
    "on the type vector<[4]xi32>": (launch("%v = llvm.mlir.undef : vector<[4]xi32>"), ""),
    "on the type vector<99999x99999xi8>": (launch("%v = ub.poison : vector<99999x99999xi8>"), ""),
    "'gpu.thread_id' is not modelled in host code": ("%t = gpu.thread_id x", ""),
    "'memref.alloc' is not modelled in a kernel": (launch("%m = memref.alloc() : !x"), ""),
    "the function 'abort' is not modelled": (
        launch("func.call @abort() : () -> ()"),
        "func.func private @abort()",
    ),
    "more conversions than arguments": (launch('gpu.printf "%d %s", %t : index'), ""),
    "an unknown conversion": (launch('gpu.printf "%n", %t : index'), ""),
    "'llvm.mlir.global_ctors' is not modelled": (
        launch(""),
        """llvm.func internal @f() { llvm.return }
           llvm.mlir.global_ctors ctors = [@f], priorities = [0 : i32], data = [#llvm.zero]""",
    ),
    "has no lowering in MLIR for elements of 'f8E5M2'": (
        """%m = gpu.alloc() : memref<32x32xf8E5M2>
           %any = memref.cast %m : memref<32x32xf8E5M2> to memref<*xf8E5M2>
           %map = nvgpu.tma.create.descriptor %any box[%c32, %c32] : memref<*xf8E5M2>
             -> !nvgpu.tensormap.descriptor<tensor = memref<32x32xf8E5M2, 3>, swizzle = none,
                                            l2promo = none, oob = zero, interleave = none>""",
        "",
    ),
}


@pytest.mark.parametrize("words", UNMODELLED)
def test_what_is_not_modelled_is_reported(tmp_path, words):
    host, symbols = UNMODELLED[words]
    done = run(tmp_path, host, ONE, ONE, symbols)
    assert done.status == INCOMPLETE, done.stderr
    assert words in done.report["findings"][0]["message"]


@pytest.mark.parametrize("index", [0, 1])
def test_a_kernel_loads_only_the_first_of_packed_elements(tmp_path, index):
    body = f"""%v = memref.load %x[%c{index}] : !x
               %w = arith.extsi %v : i4 to i32
               memref.store %w, %y[%c0] : !y"""
    done = run(tmp_path, launch(body), np.array([-3, 5, 1, 2], DTYPES["i4"]), ONE)
    if index == 0:
        assert done.clean_outputs()[0].tolist() == [-3]
    else:
        assert done.status == INCOMPLETE
        assert "a later 4-bit element" in done.report["findings"][0]["message"]


def test_a_percent_sign_that_starts_no_conversion_is_text(tmp_path):
    done = run(tmp_path, launch('gpu.printf "i % 2: %d %", %t : index'), ONE, ONE)
    assert done.stdout == "i % 2: 0 %"


@pytest.mark.parametrize(("target", "has_error"), [("", False), ("sm_90a", True)])
def test_the_architecture_follows_the_target_or_else_the_instructions(tmp_path, target, has_error):
    symbols = kernel_module("nvvm.tcgen05.fence #nvvm.tcgen05_fence<before>")
    if target:
        attribute = f'[#nvvm.target<chip = "{target}", verifyTarget = false>]'
        symbols = symbols.replace("@m", f"@m {attribute}")
    host = (
        "gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%y : !y)"
    )
    done = run(tmp_path, host, ONE, ONE, symbols)
    assert [error["rule"] for error in done.errors] == ["CAP5"] * has_error


def test_a_sync_only_run_finds_a_race(tmp_path):
    store = launch("%v = memref.load %x[%t] : !x\nmemref.store %v, %y[%c0] : !y", threads=2)
    for x, kinds in [([1, 2], ["data-race"]), ([2, 2], [])]:
        done = run(tmp_path, store, np.int32(x), ONE, flags=["--sync-only"])
        assert [error["kind"] for error in done.errors] == kinds


LAUNCH_K = (
    "gpu.launch_func @m::@k blocks in (%c2, %c1, %c1) threads in (%c8, %c1, %c1) args(%y : !y)"
)


def kernel_with(attribute, body=""):
    return kernel_module(body).replace("kernel {", f"kernel attributes {{{attribute}}} {{")


# Host code, symbols, and the kind and some words of the error.
MISTAKES = {
    "a loop without effects": (
        launch(
            """%true = arith.constant true
               scf.while : () -> () { scf.condition(%true) } do { scf.yield }"""
        ),
        "",
        ("deadlock", "in a loop"),
    ),
    "a loop without an exit": (
        LAUNCH_K,
        "gpu.module @m { gpu.func @k(%y: !y) kernel { cf.br ^again\n^again: cf.br ^again } }",
        ("deadlock", "in a loop"),
    ),
    "another block size": (
        LAUNCH_K,
        kernel_with("known_block_size = array<i32: 4, 1, 1>"),
        ("assertion", "'known_block_size'"),
    ),
    "too many threads": (
        LAUNCH_K,
        kernel_with("nvvm.maxntid = array<i32: 2, 2>"),
        ("assertion", "'nvvm.maxntid'"),
    ),
    "a copy between two shapes": (
        """%a, %b = func.call @both(%c2, %c4) : (index, index) -> (memref<?xi32>, memref<?xi32>)
           gpu.memcpy %a, %b : memref<?xi32>, memref<?xi32>""",
        """func.func private @both(%m: index, %n: index) -> (memref<?xi32>, memref<?xi32>) {
             %a = gpu.alloc(%m) : memref<?xi32>
             %b = gpu.alloc(%n) : memref<?xi32>
             return %a, %b : memref<?xi32>, memref<?xi32>
           }""",
        ("assertion", "differ in shape"),
    ),
    "a false assumption": (
        launch("%first = arith.cmpi eq, %t, %c0 : index\nllvm.intr.assume %first : i1", threads=2),
        "",
        ("assertion", "'llvm.intr.assume'"),
    ),
    "a false alignment": (
        launch(
            """%second = memref.reinterpret_cast %x to offset: [1], sizes: [1], strides: [1]
                 : !x to memref<1xi32, strided<[1], offset: 1>>
               %a = memref.assume_alignment %second, 8 : memref<1xi32, strided<[1], offset: 1>>"""
        ),
        "",
        ("assertion", "lacks the alignment"),
    ),
    "an alloca that escapes": (
        "%m = func.call @f() : () -> !y\ngpu.memcpy %y, %m : !y, !y",
        "func.func private @f() -> !y { %m = memref.alloca() : !y\nreturn %m : !y }",
        ("lifetime", "after it was freed"),
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes(tmp_path, name):
    host, symbols, (kind, words) = MISTAKES[name]
    [error] = run(tmp_path, host, ONE, ONE, symbols).errors
    assert (error["kind"], words in error["message"]) == (kind, True), error


def test_a_kernel_may_give_the_size_of_its_clusters(tmp_path):
    body = '%n = gpu.cluster_dim_blocks x\ngpu.printf "%d", %n : index'
    done = run(tmp_path, LAUNCH_K, ONE, ONE, kernel_with("nvvm.cluster_dim = array<i32: 2>", body))
    assert done.stdout == "2" * 16


@pytest.mark.parametrize(("kind", "verdict"), [("addi", "verified"), ("assign", "passed")])
def test_what_host_code_prints_is_an_output(tmp_path, kind, verdict):
    body = f"""%i = arith.index_cast %t : index to i32
               %old = memref.atomic_rmw {kind} %i, %m[%c0] : (i32, !y) -> i32"""
    host = f"""%m = gpu.alloc host_shared () : !y
               gpu.memcpy %m, %x : !y, !x
               {launch(body, threads=2)}
               %last = memref.load %m[%c0] : !y
               vector.print %last : i32"""
    assert run(tmp_path, host, ONE, ONE).report["verdict"] == verdict
