"""Where a program in the GPU dialects has its memory: shared, local, host and device."""

import pytest
from gpu_programs import (
    SHARED,
    assert_one_error,
    assert_verified,
    judge,
    pointer_to,
)
from threads import launch

BARRIER = f"!nvgpu.mbarrier.group<memorySpace = {SHARED}>"
TILE = f"memref<4x8xi32, {SHARED}>"
MAP = (
    f"!nvgpu.tensormap.descriptor<tensor = {TILE}, swizzle = none, l2promo = none, oob = zero, "
    "interleave = none>"
)
MAKE_BARRIER = f"%bar = nvgpu.mbarrier.create -> {BARRIER}"
BYTES = f"memref<0xi8, {SHARED}>"
# `nvgpu` has no op for the fence that a tensor map in global memory needs.
UNFENCED_MAP = "uncached-tensor-map"


def load_tile(folder, allocations, symbols="", rows="%c4"):
    """`allocations` defines %bar, and the %tile that TMA fills."""
    body = f"""{allocations}
      %false = arith.constant false
      %bytes = arith.muli {rows}, %c32 : index
      nvgpu.mbarrier.init %bar[%c0], %c1 : {BARRIER}
      nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async>}}
      nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : {BARRIER}
      nvgpu.tma.async.load %map[%c0, %c0], %bar[%c0] to %tile : {MAP}, {BARRIER} -> {TILE}
      nvgpu.mbarrier.try_wait.parity %bar[%c0], %false, %c32 : {BARRIER}
      %v = memref.load %tile[%c3, %c3] : {TILE}
      gpu.printf "%d", %v : i32"""
    host = f"""%size = arith.constant 2048 : i32
      %any = memref.cast %x : !x to memref<*xi32>
      %map = nvgpu.tma.create.descriptor %any box[{rows}, %c8] : memref<*xi32> -> {MAP}
      {launch(body, clauses="dynamic_shared_memory_size %size")}"""
    return judge(folder, host, symbols)


def declare(name, memref, alignment=None, visibility='"private"'):
    attributes = f"{{alignment = {alignment}}}" if alignment else ""
    return f"memref.global {visibility} @{name} : {memref} {attributes}\n"


STATIC_TILE = f"%tile = memref.get_global @tile : {TILE}"


def dynamic_tile(shift="%shift = arith.constant 0 : index"):
    return f"""{MAKE_BARRIER}
      %all = memref.get_global @dynamic : {BYTES}
      {shift}
      %tile = memref.view %all[%shift][] : {BYTES} to {TILE}"""


def test_a_tile_that_declares_its_alignment_may_follow_a_barrier(tmp_path):
    symbols = declare("tile", TILE, 128)
    assert_verified(load_tile(tmp_path, f"{MAKE_BARRIER}\n{STATIC_TILE}", symbols), UNFENCED_MAP)
    done = load_tile(tmp_path, dynamic_tile(), declare("dynamic", BYTES, 128, ""))
    assert_verified(done, UNFENCED_MAP)


def test_a_tile_that_comes_first_is_aligned_by_assumption(tmp_path):
    done = load_tile(tmp_path, f"{STATIC_TILE}\n{MAKE_BARRIER}", declare("tile", TILE))
    assert_verified(done, "shared-layout", UNFENCED_MAP)


@pytest.mark.parametrize(
    ("allocations", "symbols"),
    [
        (f"{MAKE_BARRIER}\n{STATIC_TILE}", declare("tile", TILE, 64)),
        (dynamic_tile(), declare("dynamic", BYTES, 16, "")),
        (
            dynamic_tile()
            .replace("memref.get_global @dynamic", "gpu.dynamic_shared_memory")
            .replace("<0x", "<?x"),
            "",
        ),
    ],
    ids=["static", "external", "dynamic"],
)
def test_a_tile_that_follows_a_barrier_is_misaligned_and_the_run_goes_on(
    tmp_path, allocations, symbols
):
    done = load_tile(tmp_path, allocations, symbols)
    assert_one_error(done, "TMA4", "ptxas puts it at no such address")
    assert done.stdout == "0"


def test_a_kernel_may_round_its_tile_up(tmp_path):
    shift = f"""%start = memref.extract_aligned_pointer_as_index %all : {BYTES} -> index
      %most = arith.constant 127 : index
      %mask = arith.constant -128 : index
      %beyond = arith.addi %start, %most : index
      %rounded = arith.andi %beyond, %mask : index
      %shift = arith.subi %rounded, %start : index
      gpu.printf "%d ", %shift : index"""
    done = load_tile(tmp_path, dynamic_tile(shift), declare("dynamic", BYTES, 16, ""))
    assert_verified(done, UNFENCED_MAP)
    assert done.stdout == "112 0"


def test_a_kernel_may_count_on_where_ptxas_puts_its_tile(tmp_path):
    allocations = dynamic_tile("%shift = arith.constant 112 : index")
    done = load_tile(tmp_path, allocations, declare("dynamic", BYTES, 16, ""))
    assert_verified(done, "shared-layout", UNFENCED_MAP)


def test_a_box_stays_in_its_view(tmp_path):
    done = load_tile(tmp_path, dynamic_tile(), declare("dynamic", BYTES, 128, ""), rows="%c8")
    (error,) = done.errors
    assert "outside its view: it takes 256 bytes at byte 0 of 128" in error["message"]


def test_dynamic_memory_that_mlir_lets_overlap_static_memory_is_not_verified(tmp_path):
    done = load_tile(tmp_path, dynamic_tile(), declare("dynamic", BYTES, 128))
    assert done.report["verdict"] == "passed"
    assert "may overlap" in done.stderr


def test_a_module_lays_its_variables_out_as_ptxas_does(tmp_path):
    """The offsets are those that ptxas 13.0 gives the same declarations."""
    variables = {"a": (3, 1), "unused": (64, 1), "b": (8, 8), "c": (8192, 4), "d": (130, 128)}
    types = {name: f"memref<{size}xi8, 3>" for name, (size, _) in variables.items()}
    types["dynamic"] = "memref<0xi8, 3>"
    declarations = [declare(name, types[name], each[1]) for name, each in variables.items()]
    prints = [
        f"""%{name} = memref.get_global @{name} : {types[name]}
            %at_{name} = memref.extract_aligned_pointer_as_index %{name} : {types[name]} -> index
            gpu.printf "%d ", %at_{name} : index\n"""
        for name in ["dynamic", "d", "c", "b", "a"]
    ]
    symbols = f"""gpu.module @m {{
      {"".join(declarations)} {declare("dynamic", types["dynamic"], 1, "")}
      gpu.func @k() kernel {{ {"".join(prints)} gpu.return }} }}"""
    host = """%size = arith.constant 8 : i32
      gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        dynamic_shared_memory_size %size"""
    assert judge(tmp_path, host, symbols).stdout.split() == ["8464", "8320", "16", "8", "0"]


@pytest.mark.parametrize("before", [3, 4])
def test_a_vector_needs_more_alignment_than_its_elements_declare(tmp_path, before):
    body = f"""%zero = arith.constant 0 : i32
      memref.store %zero, %a[%c0] : memref<{before}xi32, 3>
      %zeros = arith.constant dense<0> : vector<4xi32>
      vector.store %zeros, %next[%c0] {{alignment = 16}} : memref<4xi32, 3>, vector<4xi32>"""
    clauses = f"workgroup(%a : memref<{before}xi32, 3>, %next : memref<4xi32, 3>)"
    done = judge(tmp_path, launch(body, clauses=clauses))
    if before == 4:
        assert_verified(done, "shared-layout")
    else:
        assert_one_error(done, "MEM7", "a multiple of 16")


ONE_WORD = "%one = arith.constant 1 : i32\n"
ALLOCA = "%p = llvm.alloca %one x i32 : (i32) -> !llvm.ptr"
KEEP = """func.func private @keep(%v: i32) -> !llvm.ptr {
    %one = arith.constant 1 : i32
    %p = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
    llvm.store %v, %p : i32, !llvm.ptr
    return %p : !llvm.ptr
  }"""


def test_each_run_of_an_alloca_gives_fresh_memory(tmp_path):
    body = f"""{ONE_WORD}
      %null = llvm.mlir.zero : !llvm.ptr
      %r:2 = scf.for %i = %c0 to %c4 step %c1 iter_args(%before = %null, %last = %null)
          -> (!llvm.ptr, !llvm.ptr) {{
        {ALLOCA}
        %v = arith.index_cast %i : index to i32
        llvm.store %v, %p : i32, !llvm.ptr
        scf.yield %last, %p : !llvm.ptr, !llvm.ptr
      }}
      %kept = llvm.load %r#0 : !llvm.ptr -> i32
      gpu.printf "%d", %kept : i32"""
    done = judge(tmp_path, launch(body))
    assert_verified(done)
    assert done.stdout == "2"


def test_an_alloca_does_not_keep_what_an_earlier_round_wrote(tmp_path):
    body = f"""{ONE_WORD}
      scf.for %i = %c0 to %c2 step %c1 {{
        %own = memref.alloca() : memref<i32>
        %first = arith.cmpi eq, %i, %c0 : index
        scf.if %first {{ memref.store %one, %own[] : memref<i32> }}
        %v = memref.load %own[] : memref<i32>
        memref.store %v, %y[%c0, %i] : !y
      }}"""
    kinds = [finding["kind"] for finding in judge(tmp_path, launch(body)).report["findings"]]
    assert "uninitialized-read" in kinds


def test_a_long_loop_does_not_run_out_of_allocas(tmp_path):
    body = f"""{ONE_WORD}
      %rounds = arith.constant 70000 : index
      scf.for %i = %c0 to %rounds step %c1 {{
        {ALLOCA}
        llvm.store %one, %p : i32, !llvm.ptr
        %unused = func.call @keep(%one) : (i32) -> !llvm.ptr
      }}"""
    assert_verified(judge(tmp_path, launch(body), KEEP))


def test_an_alloca_ends_with_its_call(tmp_path):
    body = f"""{ONE_WORD}
      %p = func.call @keep(%one) : (i32) -> !llvm.ptr
      %v = llvm.load %p : !llvm.ptr -> i32"""
    assert_one_error(judge(tmp_path, launch(body), KEEP), "MEM1", "in no live allocation")


def test_an_alloca_may_have_a_dynamic_size(tmp_path):
    body = f"""{ONE_WORD}
      %n = arith.index_cast %t : index to i32
      %p = llvm.alloca %n x i32 : (i32) -> !llvm.ptr
      llvm.store %one, %p : i32, !llvm.ptr"""
    assert_one_error(judge(tmp_path, launch(body)), "MEM1", "4 bytes at byte 0 of 0")


@pytest.mark.parametrize(
    "use",
    [
        "memref.store %one, %d[%c0, %c0] : !x",
        "linalg.fill ins(%one : i32) outs(%d : !x)",
        "memref.copy %x, %d : !x to !x",
        pointer_to("p", "%d", "!x") + "\nllvm.store %one, %p : i32, !llvm.ptr<1>",
    ],
    ids=["store", "fill", "copy", "pointer"],
)
def test_host_code_reaches_the_devices_memory_only_through_the_driver(tmp_path, use):
    def run_with(kind):
        host = f"""{ONE_WORD}
          %d = gpu.alloc {kind} () {{mgpu.name = "d"}} : !x
          gpu.memset %d, %one : !x, i32
          {launch("memref.store %one, %d[%c1, %c1] : !x")}
          gpu.memcpy %y, %d : !y, !x
          {use}"""
        return judge(tmp_path, host)

    assert_verified(run_with("host_shared"))
    assert_one_error(run_with(""), "MEM1", "uses 'd', which is in the device's memory")


REGISTER = "%any = memref.cast %m : !x to memref<*xi32>\ngpu.host_register %any : memref<*xi32>\n"


@pytest.mark.parametrize(
    ("allocation", "assumptions"),
    [
        ("%m = memref.alloc() : !x", ["pageable-memory"]),
        ("%m = memref.alloca() : !x", ["pageable-memory"]),
        ("%m = memref.get_global @g : !x", ["pageable-memory"]),
        (f"%m = memref.alloc() : !x\n{REGISTER}", []),
        (f"%m = memref.get_global @g : !x\n{REGISTER}%again = memref.get_global @g : !x", []),
        (
            f"%m = memref.alloc() : !x\n{REGISTER}gpu.host_unregister %any : memref<*xi32>",
            ["pageable-memory"],
        ),
        ("%m = memref.alloc() {mgpu.managed} : !x", []),
    ],
)
def test_a_kernel_reaches_pageable_memory_by_assumption(tmp_path, allocation, assumptions):
    host = f"{ONE_WORD}{allocation}\n{launch('memref.store %one, %m[%c0, %c0] : !x')}"
    assert_verified(judge(tmp_path, host, "memref.global @g : !x = dense<0>"), *assumptions)


def test_a_launch_has_its_own_copy_of_a_global(tmp_path):
    store = "%own = memref.get_global @g : memref<i32>\nmemref.store %one, %own[] : memref<i32>"
    host = f"""{ONE_WORD}{launch(store)}
      %g = memref.get_global @g : memref<i32>
      %v = memref.load %g[] : memref<i32>
      vector.print %v : i32"""
    done = judge(tmp_path, host, "memref.global @g : memref<i32> = dense<7>")
    assert_verified(done)
    assert done.stdout == "7\n"


@pytest.mark.parametrize("register", ["warpid", "smid", "nsmid", "total_smem_size"])
def test_a_register_that_a_gpu_may_fill_otherwise_is_not_verified(tmp_path, register):
    read = f'%v = llvm.inline_asm has_side_effects "mov.u32 $0, %{register};", "=r" : () -> i32\n'
    assert_verified(judge(tmp_path, launch(read)))
    done = judge(tmp_path, launch(read + "memref.store %v, %y[%c0, %c0] : !y"))
    assert done.report["verdict"] == "passed"
    assert f"%{register}" in done.stderr
