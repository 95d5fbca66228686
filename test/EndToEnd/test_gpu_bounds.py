"""An access stays inside its memref, each view that leads to it, and its allocation (MEM1)."""

import pytest
from gpu_programs import (
    SHARED,
    assert_one_error,
    assert_verified,
    judge,
    pointer_to,
)
from threads import launch

ROWS = "memref<2x4xi32, strided<[8, 1], offset: ?>>"
MATRIX = "memref<24x40xf16, strided<[40, 1]>>"
BYTES = f"memref<?xi8, {SHARED}>"
PART = f"memref<8xi32, {SHARED}>"


def at(index, body):
    """%i is not a constant to the conversion."""
    return f"""%given = arith.constant {index} : index
      %i = arith.addi %t, %given : index
      %zero = arith.constant 0 : i32
      %zeros = arith.constant dense<0> : vector<4xi32>
      {body}"""


def window(access, column="%i"):
    return f"%w = memref.subview %x[%c1, {column}] [2, 4] [1, 1] : !x to {ROWS}\n{access}"


# An access with the index %i, the last value that is right, and the dimension and size at fault.
INDEXED = {
    "load": ("%v = memref.load %x[%c0, %i] : !x", 7, 1, 8),
    "store": ("memref.store %zero, %y[%c0, %i] : !y", 7, 1, 8),
    "atomic": ("%v = memref.atomic_rmw addi %zero, %y[%c0, %i] : (i32, !y) -> i32", 7, 1, 8),
    "vector": ("%v = vector.load %x[%c0, %i] : !x, vector<4xi32>", 4, 1, 8),
    "transfer": (
        "vector.transfer_write %zeros, %y[%c0, %i] {in_bounds = [true]} : vector<4xi32>, !y",
        4,
        1,
        8,
    ),
    "masked": (
        """%mask = vector.create_mask %c2 : vector<4xi1>
           vector.maskedstore %y[%c0, %i], %mask, %zeros : !y, vector<4xi1>, vector<4xi32>""",
        6,
        1,
        8,
    ),
    "row of a subview": (window(f"%v = memref.load %w[%i, %c0] : {ROWS}", "%c2"), 1, 0, 2),
    "rows of a vector": (
        window(f"%v = vector.load %w[%i, %c0] : {ROWS}, vector<2x2xi32>", "%c2"),
        0,
        0,
        2,
    ),
    "source of a subview": (window(f"%v = memref.load %w[%c0, %c1] : {ROWS}"), 6, 1, 8),
    "copy of a subview": (
        window(
            f"""%own = memref.alloca() : memref<2x4xi32>
                memref.copy %w, %own : {ROWS} to memref<2x4xi32>"""
        ),
        4,
        1,
        8,
    ),
    "source of a reshaped subview": (
        window(
            f"""%e = memref.expand_shape %w [[0], [1, 2]] output_shape [2, 2, 2]
                  : {ROWS} into memref<2x2x2xi32, strided<[8, 2, 1], offset: ?>>
                %f = memref.collapse_shape %e [[0], [1, 2]]
                  : memref<2x2x2xi32, strided<[8, 2, 1], offset: ?>> into {ROWS}
                %p = memref.transpose %f (i, j) -> (j, i)
                  : {ROWS} to memref<4x2xi32, strided<[1, 8], offset: ?>>
                %v = memref.load %p[%c3, %c0] : memref<4x2xi32, strided<[1, 8], offset: ?>>"""
        ),
        4,
        1,
        8,
    ),
    "reinterpreted": (
        """%r = memref.reinterpret_cast %x to offset: [0], sizes: [3], strides: [1]
             : !x to memref<3xi32>
           %v = memref.load %r[%i] : memref<3xi32>""",
        2,
        0,
        3,
    ),
    "gather": (
        """%r = memref.reinterpret_cast %x to offset: [0], sizes: [2, 4], strides: [4, 1]
             : !x to memref<2x4xi32>
           %all = arith.constant dense<true> : vector<4xi1>
           %offsets = vector.broadcast %i : index to vector<4xindex>
           %v = vector.gather %r[%c0, %c0][%offsets], %all, %zeros
             : memref<2x4xi32>, vector<4xindex>, vector<4xi1>, vector<4xi32> into vector<4xi32>""",
        7,
        0,
        2,
    ),
    "local": (
        """%own = memref.alloca() : memref<2x3xi32>
           memref.store %zero, %own[%c0, %i] : memref<2x3xi32>""",
        2,
        1,
        3,
    ),
    "view of dynamic shared memory": (
        f"""%all = gpu.dynamic_shared_memory : {BYTES}
            %part = memref.view %all[%c0][] : {BYTES} to {PART}
            memref.store %zero, %part[%i] : {PART}""",
        7,
        0,
        8,
    ),
    "cp.async": (
        f"""%all = gpu.dynamic_shared_memory : {BYTES}
            %part = memref.view %all[%c0][] : {BYTES} to {PART}
            %token = nvgpu.device_async_copy %x[%c0, %i], %part[%c0], 1 : !x to {PART}
            %group = nvgpu.device_async_create_group %token
            nvgpu.device_async_wait %group""",
        7,
        1,
        8,
    ),
}


def run_kernel(folder, body, clauses="dynamic_shared_memory_size %size", symbols="", threads=1):
    host = f"%size = arith.constant 1024 : i32\n{launch(body, threads, clauses=clauses)}"
    return judge(folder, host, symbols)


@pytest.mark.parametrize("name", INDEXED)
def test_an_index_stays_in_its_dimension(tmp_path, name):
    access, last, dim, size = INDEXED[name]
    assert_verified(run_kernel(tmp_path, at(last, access)))
    words = f"index {size} in dimension {dim}, which has size {size}"
    assert_one_error(run_kernel(tmp_path, at(last + 1, access)), "MEM1", words)


@pytest.mark.parametrize(("row", "column", "fault"), [(8, 16, None), (0, 32, 1), (16, 0, 0)])
def test_a_warps_matrix_stays_in_its_memref(tmp_path, row, column, fault):
    host = f"""%all = gpu.alloc() : memref<64x40xf16>
      %one = arith.constant 1.0 : f16
      gpu.memset %all, %one : memref<64x40xf16>, f16
      %m = memref.subview %all[0, 0] [24, 40] [1, 1] : memref<64x40xf16> to {MATRIX}
      %row = arith.constant {row} : index
      %column = arith.constant {column} : index"""
    body = f"""%a = gpu.subgroup_mma_load_matrix %m[%row, %column] {{leadDimension = 40 : index}}
      : {MATRIX} -> !gpu.mma_matrix<16x16xf16, "AOp">"""
    errors = judge(tmp_path, f"{host}\n{launch(body, 32)}").errors
    assert bool(errors) == (fault is not None)
    assert all(f"in dimension {fault}" in error["message"] for error in errors)


@pytest.mark.parametrize(("shift", "fits"), [(32, True), (36, False)])
def test_a_view_stays_in_its_source(tmp_path, shift, fits):
    body = f"""%all = gpu.dynamic_shared_memory : {BYTES}
      %outer = memref.view %all[%c0][] : {BYTES} to memref<64xi8, {SHARED}>
      %part = memref.view %outer[%i][] : memref<64xi8, {SHARED}> to {PART}
      %last = arith.constant 7 : index
      memref.store %zero, %part[%last] : {PART}"""
    done = run_kernel(tmp_path, at(shift, body))
    if fits:
        assert_verified(done)
    else:
        assert_one_error(done, "MEM1", "index 64 in dimension 0, which has size 64")


def test_a_negative_index_of_host_code(tmp_path):
    host = "%back = arith.constant -1 : index\n%v = memref.load %x[%c1, %back] : !x"
    assert_one_error(judge(tmp_path, host), "MEM1", "index -1 in dimension 1")


def test_an_access_outside_its_allocation_too_is_reported_once(tmp_path):
    done = run_kernel(tmp_path, at(4, "%v = memref.load %x[%i, %c0] : !x"))
    assert_one_error(done, "MEM1", "reaches outside 'x'")


@pytest.mark.parametrize(("column", "verdict"), [(4, "verified"), (5, "passed")])
def test_a_subview_that_overhangs_and_is_passed_on_is_not_verified(tmp_path, column, verdict):
    callee = f"func.func private @f(%w: {ROWS}) {{ return }}"
    body = at(column, window(f"func.call @f(%w) : ({ROWS}) -> ()"))
    assert run_kernel(tmp_path, body, symbols=callee).report["verdict"] == verdict


NEIGHBOURS = "workgroup(%a : memref<8xi32, 3>, %next : memref<8xi32, 3>)"
USE_BOTH = """memref.store %zero, %next[%c1] : memref<8xi32, 3>
  memref.store %zero, %a[%c1] : memref<8xi32, 3>"""
STEP = "%n = arith.index_cast %i : index to i32\n"
ELEMENT = STEP + "%q = llvm.getelementptr %p[%n] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32\n"

# An access to element %i from the pointer %p, and the last element that is right.
THROUGH_POINTERS = {
    "store": (ELEMENT + "llvm.store %zero, %q : i32, !llvm.ptr<3>", 7),
    "generic atomic": (
        ELEMENT
        + """%g = llvm.addrspacecast %q : !llvm.ptr<3> to !llvm.ptr
             %old = llvm.atomicrmw xchg %g, %zero monotonic : !llvm.ptr, i32""",
        7,
    ),
    "inline PTX": (
        STEP
        + """llvm.inline_asm has_side_effects
               "{ .reg .b32 a; mad.lo.u32 a, $1, 4, $0; st.shared.b32 [a+4], 0; }", "r,r"
               %p, %n : (!llvm.ptr<3>, i32) -> ()""",
        6,
    ),
    "a pointer that a loop advances": (
        """%q = scf.for %k = %c0 to %i step %c1 iter_args(%r = %p) -> !llvm.ptr<3> {
             %further = llvm.getelementptr %r[1] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i32
             scf.yield %further : !llvm.ptr<3>
           }
           llvm.store %zero, %q : i32, !llvm.ptr<3>""",
        7,
    ),
}


@pytest.mark.parametrize("name", THROUGH_POINTERS)
@pytest.mark.parametrize("memory", ["static", "view"])
def test_a_pointer_stays_out_of_its_neighbour(tmp_path, name, memory):
    access, last = THROUGH_POINTERS[name]

    def run_at(index):
        if memory == "static":
            start = USE_BOTH + pointer_to("p", "%a", "memref<8xi32, 3>", 3)
            return run_kernel(tmp_path, at(index, f"{start}\n{access}"), NEIGHBOURS)
        start = f"""%all = gpu.dynamic_shared_memory : {BYTES}
          %part = memref.view %all[%c0][] : {BYTES} to {PART}
          memref.store %zero, %part[%c4] : {PART}
          {pointer_to("p", "%part", PART, 3)}"""
        return run_kernel(tmp_path, at(index, f"{start}\n{access}"))

    assert not [error for error in run_at(last).errors if error["rule"] == "MEM1"]
    (error,) = (error for error in run_at(last + 1).errors if error["rule"] == "MEM1")
    assert "4 bytes at byte 32 of 32, and hits" in error["message"]


def test_a_static_allocation_overruns_into_the_next(tmp_path):
    body = at(8, f"{USE_BOTH}\nmemref.store %zero, %a[%i] : memref<8xi32, 3>")
    done = run_kernel(tmp_path, body, NEIGHBOURS)
    assert_one_error(done, "MEM1", "which has size 8, and hits 'attribution 1")


def test_a_pointer_may_come_from_either_of_two_allocations(tmp_path):
    body = f"""{pointer_to("p", "%a", "memref<8xi32, 3>", 3)}
      {pointer_to("q", "%next", "memref<8xi32, 3>", 3)}
      %r:2 = scf.for %k = %c0 to %c3 step %c1 iter_args(%u = %p, %v = %q)
          -> (!llvm.ptr<3>, !llvm.ptr<3>) {{
        llvm.store %zero, %u : i32, !llvm.ptr<3>
        scf.yield %v, %u : !llvm.ptr<3>, !llvm.ptr<3>
      }}"""
    assert_verified(run_kernel(tmp_path, at(0, body), NEIGHBOURS), "shared-neighbours")


def test_a_checked_pointer_can_still_be_polled(tmp_path):
    atomic = 'atomic syncscope("block") {} {{alignment = 4 : i64}}'
    body = f"""{pointer_to("p", "%a", "memref<8xi32, 3>", 3)}
      %one = arith.constant 1 : i32
      %first = arith.cmpi eq, %t, %c0 : index
      scf.if %first {{ llvm.store %zero, %p : i32, !llvm.ptr<3> }}
      gpu.barrier
      scf.if %first {{
        scf.while : () -> () {{
          %flag = llvm.load %p {atomic.format("acquire")} : !llvm.ptr<3> -> i32
          %again = arith.cmpi ne, %flag, %one : i32
          scf.condition(%again)
        }} do {{ scf.yield }}
        %v = memref.load %next[%c0] : memref<8xi32, 3>
      }} else {{
        memref.store %one, %next[%c0] : memref<8xi32, 3>
        llvm.store %one, %p {atomic.format("release")} : i32, !llvm.ptr<3>
      }}"""
    host = launch(at(0, body), 2, clauses=NEIGHBOURS)
    assert_verified(judge(tmp_path, host, flags=["--max-schedules=1"]))
