"""Twelve ordinary kernels in the gpu dialect, each with a racy twin.

A kernel has 1,024 threads for each of its `rows`, which are a multiple of 32.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

WIDTH, DEPTH, BINS = 1024, 32, 256
SHARED = "#gpu.address_space<workgroup>"


@dataclasses.dataclass(frozen=True)
class Kernel:
    text: str
    inputs: Sequence[Any]
    expected: Any

    @property
    def data_bytes(self) -> int:
        return int(self.expected.nbytes + sum(array.nbytes for array in self.inputs))


def _floats(*shape: int) -> Any:
    """Small integers, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(-4, 4, shape).astype(np.float32)


def _integers(count: int, end: int) -> Any:
    return np.random.default_rng(end).integers(0, end, count, np.int32)


def _memref(array: Any) -> str:
    element = "f32" if array.dtype == np.float32 else "i32"
    return f"memref<{'x'.join(map(str, array.shape))}x{element}>"


def _launch(
    inputs: dict[str, Any],
    expected: Any,
    body: str,
    *,
    grid: tuple[int, int],
    shared: Sequence[str] = (),
    host: str = "",
) -> Kernel:
    """In `body`, an array %a has the type !a, and shared memory %t0 the type !t0.

    A grid of more than one row of blocks has blocks of 32x32. The result is %out.
    """
    block = (WIDTH, 1) if grid[1] == 0 else (32, 32)
    grid = (grid[0], max(grid[1], 1))
    types = {name: _memref(array) for name, array in {**inputs, "out": expected}.items()}
    types |= {f"t{i}": f"memref<{shape}, {SHARED}>" for i, shape in enumerate(shared)}
    indices = sorted({0, 1, 2, 31, 32, 33, BINS, WIDTH, *grid})
    lines = [f"!{name} = {spelled}" for name, spelled in types.items()]
    lines += [f"func.func @main({', '.join(f'%{name}: !{name}' for name in inputs)}) -> !out {{"]
    lines += [f"%c{n} = arith.constant {n} : index" for n in indices]
    lines += [f"%i{n} = arith.constant {n} : i32" for n in (0, 1, 2, 4, 8, 16, 32)]
    lines += ["%f0 = arith.constant 0.0 : f32", host]
    lines += [] if "out" in inputs else ["%out = memref.alloc() : !out"]
    attributions = ", ".join(f"%t{i} : !t{i}" for i in range(len(shared)))
    lines += [
        f"""gpu.launch blocks(%bx, %by, %bz) in (%gx = %c{grid[0]}, %gy = %c{grid[1]}, %gz = %c1)
            threads(%tx, %ty, %tz) in (%sx = %c{block[0]}, %sy = %c{block[1]}, %sz = %c1)
            {f"workgroup({attributions})" if shared else ""} {{
          %x0 = arith.muli %bx, %sx : index
          %x = arith.addi %x0, %tx : index
          %y0 = arith.muli %by, %sy : index
          %y = arith.addi %y0, %ty : index
          %lane = arith.remui %tx, %c32 : index
          %warp = arith.divui %tx, %c32 : index
          {body}
          gpu.terminator
        }}
        return %out : !out
        }}"""
    ]
    return Kernel("\n".join(lines), list(inputs.values()), expected)


def _barrier(is_racy: bool) -> str:
    return "" if is_racy else "gpu.barrier"


def vadd(rows: int, is_racy: bool) -> Kernel:
    a, b = _floats(2, rows * WIDTH)
    body = f"""%u = memref.load %a[%x] : !a
      %v = memref.load %b[%x] : !b
      %sum = arith.addf %u, %v : f32
      memref.store %sum, %out[{"%tx" if is_racy else "%x"}] : !out"""
    return _launch({"a": a, "b": b}, a + b, body, grid=(rows, 0))


def transpose(rows: int, is_racy: bool) -> Kernel:
    a = _floats(rows, WIDTH)
    body = f"""%u = memref.load %a[%y, %x] : !a
      memref.store %u, %t0[%ty, %tx] : !t0
      {_barrier(is_racy)}
      %v = memref.load %t0[%tx, %ty] : !t0
      %row = arith.addi %x0, %ty : index
      %column = arith.addi %y0, %tx : index
      memref.store %v, %out[%row, %column] : !out"""
    return _launch({"a": a}, a.T, body, grid=(32, rows // 32), shared=["32x33xf32"])


def _sum_in_warp(name: str, value: str) -> str:
    """Defines `name`1."""
    text = ""
    for step in (16, 8, 4, 2, 1):
        text += f"""{name}{step}_:2 = gpu.shuffle xor {value}, %i{step}, %i32 : f32
          {name}{step} = arith.addf {value}, {name}{step}_#0 : f32\n"""
        value = f"{name}{step}"
    return text


def reduce(rows: int, is_racy: bool) -> Kernel:
    a = _floats(rows * WIDTH)
    body = f"""%u = memref.load %a[%x] : !a
      {_sum_in_warp("%p", "%u")}
      %leads = arith.cmpi eq, %lane, %c0 : index
      scf.if %leads {{ memref.store %p1, %t0[%warp] : !t0 }}
      {_barrier(is_racy)}
      %is_first = arith.cmpi eq, %warp, %c0 : index
      scf.if %is_first {{
        %v = memref.load %t0[%lane] : !t0
        {_sum_in_warp("%q", "%v")}
        scf.if %leads {{ memref.store %q1, %out[%bx] : !out }}
      }}"""
    return _launch({"a": a}, a.reshape(rows, -1).sum(1), body, grid=(rows, 0), shared=["32xf32"])


def _count(rows: int, body: str, shared: Sequence[str] = ()) -> Kernel:
    a = _integers(rows * WIDTH, BINS)
    start = "%u = memref.load %a[%x] : !a\n%bin = arith.index_cast %u : i32 to index\n"
    counts = np.bincount(a, minlength=BINS).astype(np.int32)
    inputs = {"a": a, "out": np.zeros_like(counts)}
    return _launch(inputs, counts, start + body, grid=(rows, 0), shared=shared)


def hist(rows: int, is_racy: bool) -> Kernel:
    plain = """%old = memref.load %out[%bin] : !out
      %new = arith.addi %old, %i1 : i32
      memref.store %new, %out[%bin] : !out"""
    atomic = "%old = memref.atomic_rmw addi %i1, %out[%bin] : (i32, !out) -> i32"
    return _count(rows, plain if is_racy else atomic)


def hist_smem(rows: int, is_racy: bool) -> Kernel:
    body = f"""%has_bin = arith.cmpi ult, %tx, %c{BINS} : index
      scf.if %has_bin {{ memref.store %i0, %t0[%tx] : !t0 }}
      gpu.barrier
      %old = memref.atomic_rmw addi %i1, %t0[%bin] : (i32, !t0) -> i32
      {_barrier(is_racy)}
      scf.if %has_bin {{
        %part = memref.load %t0[%tx] : !t0
        %before = memref.atomic_rmw addi %part, %out[%tx] : (i32, !out) -> i32
      }}"""
    return _count(rows, body, [f"{BINS}xi32"])


def _multiply(rows: int, start: str, left: str, right: str, row: str, **more: Any) -> Kernel:
    a, b = _floats(rows, DEPTH), _floats(DEPTH, WIDTH)
    body = f"""{start}
      %sum = scf.for %k = %c0 to %c{DEPTH} step %c1 iter_args(%part = %f0) -> f32 {{
        %u = memref.load {left}
        %v = memref.load {right}
        %product = arith.mulf %u, %v : f32
        %next = arith.addf %part, %product : f32
        scf.yield %next : f32
      }}
      {"gpu.barrier" if start else ""}
      memref.store %sum, %out[{row}, %x] : !out"""
    return _launch({"a": a, "b": b}, a @ b, body, grid=(32, rows // 32), **more)


def mm_naive(rows: int, is_racy: bool) -> Kernel:
    return _multiply(rows, "", "%a[%y, %k] : !a", "%b[%k, %x] : !b", "%ty" if is_racy else "%y")


def mm_tiled(rows: int, is_racy: bool) -> Kernel:
    start = f"""%left = memref.load %a[%y, %tx] : !a
      %right = memref.load %b[%ty, %x] : !b
      memref.store %left, %t0[%ty, %tx] : !t0
      memref.store %right, %t1[%ty, %tx] : !t1
      {_barrier(is_racy)}"""
    tiles = ["32x32xf32"] * 2
    return _multiply(rows, start, "%t0[%ty, %k] : !t0", "%t1[%k, %tx] : !t1", "%y", shared=tiles)


def stencil(rows: int, is_racy: bool) -> Kernel:
    a = _floats(rows + 2, WIDTH + 2)
    places = [(1, 1), (0, 1), (2, 1), (1, 0), (1, 2)]
    body, total = "", "%f0"
    for i, (down, across) in enumerate(places):
        body += f"""%row{i} = arith.addi %y, %c{down} : index
          %column{i} = arith.addi %x, %c{across} : index
          %v{i} = memref.load %a[%row{i}, %column{i}] : !a
          %sum{i} = arith.addf {total}, %v{i} : f32\n"""
        total = f"%sum{i}"
    body += f"memref.store {total}, %a[%row0, %column0] : !a\n" if is_racy else ""
    body += f"memref.store {total}, %out[%y, %x] : !out"
    expected = sum(a[down : down + rows, across : across + WIDTH] for down, across in places)
    return _launch({"a": a}, expected, body, grid=(32, rows // 32))


def gridstride(rows: int, is_racy: bool) -> Kernel:
    a, b = _floats(2, rows * WIDTH)
    blocks = min(132, rows // 2)
    host = f"""%end = arith.constant {a.size} : index
      %stride = arith.constant {(blocks - is_racy) * WIDTH} : index"""
    body = """scf.for %i = %x to %end step %stride {
        %u = memref.load %a[%i] : !a
        %v = memref.load %out[%i] : !out
        %sum = arith.addf %u, %v : f32
        memref.store %sum, %out[%i] : !out
      }"""
    return _launch({"a": a, "out": b}, a + b, body, grid=(blocks, 0), host=host)


_LOAD_PLACE = "%word = memref.load %p[%x] : !p\n%place = arith.index_cast %word : i32 to index\n"


def scatter(rows: int, is_racy: bool) -> Kernel:
    a = _floats(rows * WIDTH)
    shuffled = np.random.default_rng(0).permutation(a.size).astype(np.int32)
    p = _integers(a.size, a.size) if is_racy else shuffled
    body = _LOAD_PLACE + "%u = memref.load %a[%x] : !a\nmemref.store %u, %out[%place] : !out"
    return _launch({"a": a, "p": p}, a[np.argsort(p)], body, grid=(rows, 0))


def gather(rows: int, is_racy: bool) -> Kernel:
    a = _floats(rows * WIDTH)
    p = _integers(a.size, a.size)
    body = f"""{_LOAD_PLACE}%u = memref.load %a[%place] : !a
      memref.store %u, {"%a" if is_racy else "%out"}[%x] : !out"""
    return _launch({"a": a, "p": p}, a[p], body, grid=(rows, 0))


def _scan_in_warp(name: str, value: str) -> str:
    """Defines `name`16."""
    text = ""
    for step in (1, 2, 4, 8, 16):
        moved = f"{name}{step}_"
        text += f"""{moved}:2 = gpu.shuffle up {value}, %i{step}, %i32 : i32
          {moved}0 = arith.select {moved}#1, {moved}#0, %i0 : i32
          {name}{step} = arith.addi {value}, {moved}0 : i32\n"""
        value = f"{name}{step}"
    return text


def _point_at_flag(name: str, index: str) -> str:
    return f"""{name}_index = arith.index_cast {index} : index to i64
      {name} = llvm.getelementptr %flag[{name}_index] : (!llvm.ptr, i64) -> !llvm.ptr, i32"""


def _look_back(is_racy: bool) -> str:
    """A flag of 1 says that a tile's own sum is ready, and 2 that its prefix is."""
    release, acquire = ("monotonic", "monotonic") if is_racy else ("release", "acquire")
    atomic = 'atomic syncscope("device") {} {{alignment = 4 : i64}}'
    return f"""{_point_at_flag("%own", "%tile")}
      memref.store %q16, %sums[%tile] : !flags
      llvm.store %i1, %own {atomic.format(release)} : i32, !llvm.ptr
      %back:2 = scf.while (%j = %tile, %sum = %i0) : (index, i32) -> (index, i32) {{
        %more = arith.cmpi ne, %j, %c0 : index
        scf.condition(%more) %j, %sum : index, i32
      }} do {{
      ^bb0(%j: index, %sum: i32):
        %k = arith.subi %j, %c1 : index
        {_point_at_flag("%previous", "%k")}
        %state = scf.while : () -> i32 {{
          %seen = llvm.load %previous {atomic.format(acquire)} : !llvm.ptr -> i32
          %waits = arith.cmpi eq, %seen, %i0 : i32
          scf.condition(%waits) %seen : i32
        }} do {{
        ^bb0(%unused: i32):
          scf.yield
        }}
        %is_done = arith.cmpi eq, %state, %i2 : i32
        %part = scf.if %is_done -> i32 {{
          %prefix = memref.load %prefixes[%k] : !flags
          scf.yield %prefix : i32
        }} else {{
          %alone = memref.load %sums[%k] : !flags
          scf.yield %alone : i32
        }}
        %next_sum = arith.addi %sum, %part : i32
        %next_j = arith.select %is_done, %c0, %k : index
        scf.yield %next_j, %next_sum : index, i32
      }}
      %all = arith.addi %back#1, %q16 : i32
      memref.store %all, %prefixes[%tile] : !flags
      llvm.store %i2, %own {atomic.format(release)} : i32, !llvm.ptr
      memref.store %back#1, %t0[%c33] : !t0"""


def scan(rows: int, is_racy: bool) -> Kernel:
    """Each block takes a tile by ticket, and looks back for the sum of those before."""
    a = _integers(rows * WIDTH, 4)
    host = """%sums = memref.alloc() : !flags
      %prefixes = memref.alloc() : !flags
      %flag_index = memref.extract_aligned_pointer_as_index %flags : !flags -> index
      %flag_word = arith.index_cast %flag_index : index to i64
      %flag = llvm.inttoptr %flag_word : i64 to !llvm.ptr"""
    body = f"""%leads = arith.cmpi eq, %tx, %c0 : index
      scf.if %leads {{
        %ticket = memref.atomic_rmw addi %i1, %tickets[%c0] : (i32, !tickets) -> i32
        memref.store %ticket, %t0[%c32] : !t0
      }}
      gpu.barrier
      %tile_word = memref.load %t0[%c32] : !t0
      %tile = arith.index_cast %tile_word : i32 to index
      %first = arith.muli %tile, %c{WIDTH} : index
      %i = arith.addi %first, %tx : index
      %u = memref.load %a[%i] : !a
      {_scan_in_warp("%p", "%u")}
      %is_last = arith.cmpi eq, %lane, %c31 : index
      scf.if %is_last {{ memref.store %p16, %t0[%warp] : !t0 }}
      gpu.barrier
      %is_first = arith.cmpi eq, %warp, %c0 : index
      scf.if %is_first {{
        %v = memref.load %t0[%lane] : !t0
        {_scan_in_warp("%q", "%v")}
        %before = arith.subi %q16, %v : i32
        memref.store %before, %t0[%lane] : !t0
        scf.if %is_last {{
          {_look_back(is_racy)}
        }}
      }}
      gpu.barrier
      %of_warps = memref.load %t0[%warp] : !t0
      %of_tiles = memref.load %t0[%c33] : !t0
      %in_tile = arith.addi %p16, %of_warps : i32
      %result = arith.addi %in_tile, %of_tiles : i32
      memref.store %result, %out[%i] : !out"""
    inputs = {"a": a, "flags": np.zeros(rows, np.int32), "tickets": np.zeros(1, np.int32)}
    expected = np.cumsum(a, dtype=np.int32)
    return _launch(inputs, expected, body, grid=(rows, 0), shared=["34xi32"], host=host)


_PLAIN = (vadd, transpose, reduce, hist, hist_smem, mm_naive, mm_tiled, stencil, gridstride)
KERNELS: dict[str, Callable[[int, bool], Kernel]] = {
    make.__name__: make for make in (*_PLAIN, scatter, gather, scan)
}
SCATTERED = ("scatter", "gather")
