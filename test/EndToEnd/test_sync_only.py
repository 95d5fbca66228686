"""A sync-only run skips values, and has the findings of a full one."""

import numpy as np
import pytest
from cases import list_failures
from harness import BLACKWELL_MATMUL, FAILED, MATMUL, ROOT, TOOL, load

SYNC_ONLY = ["--sync-only"]
RULES = sorted([*ROOT.glob("test/Rules/*.mlir"), *ROOT.glob("test/PublicBugs/*.mlir")])


@pytest.mark.parametrize("path", RULES, ids=lambda path: path.stem)
def test_each_rule_gives_the_same_findings(tmp_path, path):
    flags = path.read_text().partition("// RUN: %check")[2].partition("\n")[0].split()
    if {"--stop-at-nan", "--numerics=exact"} & set(flags):
        pytest.skip("it needs the values")
    failures = list_failures(TOOL, path, tmp_path, [*SYNC_ONLY, *flags])
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("fill", ["nan", "zero"])
@pytest.mark.parametrize(("example", "rows"), [(MATMUL, 128), (BLACKWELL_MATMUL, 8192)])
def test_skipped_outputs_are_poisoned(run, example, rows, fill):
    inputs = [f"{rows}x64xf16=1", "64x256xf16=1"]
    (product,) = run(
        example, *inputs, outputs=1, flags=[*SYNC_ONLY, f"--fill={fill}"]
    ).clean_outputs()
    assert product.shape == (rows, 256)
    assert np.isnan(product).all()


# The index is computed by a first launch, in ways that each test fills in.
CHAIN = """
func.func private @twice(%x: i32) -> i32 {{
  %y = arith.addi %x, %x : i32
  return %y : i32
}}
func.func @main(%seed: memref<4xi32>, %table: memref<8xf32>) -> (memref<4xi32>, memref<8xf32>) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %found = memref.alloc() : memref<4xi32>
  mgpu.launch {{
    {body}
  }}
  mgpu.launch {{
    %word = mgpu.load %found[%c0] : memref<4xi32> -> i32
    %index = arith.index_cast %word : i32 to index
    %one = arith.constant 1.0 : f32
    mgpu.store %one to %table[%index] : f32 to memref<8xf32>
  }}
  return %found, %table : memref<4xi32>, memref<8xf32>
}}
"""
LOAD = "%x = mgpu.load %seed[%c0] : memref<4xi32> -> tensor<4xi32>\n"
STORE = "\nmgpu.store %y to %found[%c0] : tensor<4xi32> to memref<4xi32>"
TILE = "!mgpu.smem<4xi32>"
DOUBLINGS = {
    "tiles": LOAD + "%y = arith.addi %x, %x : tensor<4xi32>" + STORE,
    "call": """
    %x = mgpu.load %seed[%c0] : memref<4xi32> -> i32
    %z = func.call @twice(%x) : (i32) -> i32
    %y = tensor.splat %z : tensor<4xi32>"""
    + STORE,
    "loop": LOAD
    + """
    %y = scf.for %i = %c1 to %c2 step %c1 iter_args(%sum = %x) -> tensor<4xi32> {
      %next = arith.addi %sum, %x : tensor<4xi32>
      scf.yield %next : tensor<4xi32>
    }"""
    + STORE,
    "body": LOAD
    + """
    %y = tensor.generate {
    ^bb0(%i: index):
      %one = tensor.extract %x[%i] : tensor<4xi32>
      %two = arith.addi %one, %one : i32
      tensor.yield %two : i32
    } : tensor<4xi32>"""
    + STORE,
    "copy": f"""
    %tile = mgpu.smem.alloc "tile" : {TILE}
    %full = mgpu.mbarrier.alloc "full" arrivals 1
    mgpu.mbarrier.arrive %full expect_tx %c16
    mgpu.tma.load %seed[%c0] to %tile signal %full : memref<4xi32> to {TILE}
    mgpu.mbarrier.wait %full
    %x = mgpu.load %tile : {TILE} -> tensor<4xi32>
    %y = arith.addi %x, %x : tensor<4xi32>"""
    + STORE,
    "chosen-ref": LOAD
    + f"""
    %first = mgpu.smem.alloc "first" : {TILE}
    %second = mgpu.smem.alloc "second" : {TILE}
    %block = mgpu.block_id x
    %is_first = arith.cmpi eq, %block, %c0 : index
    %tile = arith.select %is_first, %first, %second : {TILE}
    %z = arith.addi %x, %x : tensor<4xi32>
    mgpu.store %z to %tile : tensor<4xi32> to {TILE}
    %y = mgpu.load %first : {TILE} -> tensor<4xi32>"""
    + STORE,
    "reduction": LOAD
    + """
    mgpu.store %x to %found[%c0] : tensor<4xi32> to memref<4xi32>
    mgpu.red add %x to %found[%c0] : tensor<4xi32> to memref<4xi32>""",
}


@pytest.mark.parametrize("way", DOUBLINGS)
def test_an_index_is_computed_however_it_travels(run, way):
    program = CHAIN.format(body=DOUBLINGS[way])
    inside = run(program, "4xi32=3", "8xf32=0", outputs=2, flags=SYNC_ONLY)
    found, table = inside.clean_outputs()
    assert found.tolist() == [6] * 4
    assert np.isnan(table).all()

    outside = run(program, "4xi32=4", "8xf32=0", flags=SYNC_ONLY)
    assert outside.status == FAILED
    assert "index 8 in dimension 0" in outside.errors[0]["message"]


def test_bytes_that_two_allocations_share_are_needed_by_both(run):
    body = f"""{LOAD}
    %first = mgpu.smem.alloc "first" at 0 : {TILE}
    %second = mgpu.smem.alloc "second" at 0 : {TILE}
    mgpu.store %x to %first : tensor<4xi32> to {TILE}
    %y = mgpu.load %second : {TILE} -> tensor<4xi32>{STORE}"""
    flags = [*SYNC_ONLY, "--severity=MEM2=ignore"]
    done = run(CHAIN.format(body=body), "4xi32=3", "8xf32=0", outputs=2, flags=flags)
    assert load(done.paths[0]).tolist() == [3] * 4


def test_a_division_that_nothing_uses_is_still_checked(run):
    program = """
    func.func @main(%values: memref<4xi32>) {
      %c0 = arith.constant 0 : index
      mgpu.launch {
        %x = mgpu.load %values[%c0] : memref<4xi32> -> tensor<4xi32>
        %y = arith.divsi %x, %x : tensor<4xi32>
        mgpu.store %y to %values[%c0] : tensor<4xi32> to memref<4xi32>
      }
      return
    }"""
    assert run(program, "4xi32=1,2,3,4", flags=SYNC_ONLY).errors == []
    assert [e["rule"] for e in run(program, "4xi32=1,0,3,4", flags=SYNC_ONLY).errors] == ["RUN2"]
