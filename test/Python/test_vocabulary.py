"""Findings speak the language that their kernel was written in."""

import re

import mgpu_interpret
import pytest
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import ROOT, X, kernel, newest_jax, run_failing, smem
from mgpu_interpret import KernelError, run

DIALECT_OP = re.compile(r"\bmgpu\.\w")
TERMS = (ROOT / "include/mgpu/Runtime/Terms.def").read_text()
GPU = """
!shared = memref<4xf32, #gpu.address_space<workgroup>>
memref.global "private" @tile : !shared {{alignment = 16}}
func.func @main(%x: memref<128xf32> {{mgpu.name = "x"}}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {{
    %tile = memref.get_global @tile : !shared
    %tile_at = memref.extract_aligned_pointer_as_index %tile : !shared -> index
    %tile_word = arith.index_cast %tile_at : index to i32
    %shared = llvm.inttoptr %tile_word : i32 to !llvm.ptr<3>
    %x_at = memref.extract_aligned_pointer_as_index %x : memref<128xf32> -> index
    %x_word = arith.index_cast %x_at : index to i64
    %global = llvm.inttoptr %x_word : i64 to !llvm.ptr<1>
    %bytes = arith.constant 16 : i32
    {}
    gpu.terminator
  }}
  return
}}"""
USE = """%first = memref.load %tile[%c0] : !shared
    memref.store %first, %x[%c1] : memref<128xf32>"""
FILL = "\n".join(
    f"%i{i} = arith.constant {i} : index\n%v{i} = arith.constant 1.0 : f32\n"
    f"memref.store %v{i}, %tile[%i{i}] : !shared"
    for i in range(4)
)


def ptx(text, has_operands=False):
    operands = '"r,l" %tile_word, %x_word : (i32, i64)' if has_operands else '"" : ()'
    return f'llvm.inline_asm has_side_effects "{text};", {operands} -> ()'


def find_error(*ops):
    """Returns the only error of a kernel, once sure that nothing names an op of the dialect."""
    with pytest.raises(KernelError) as caught:
        run(GPU.format("\n".join(ops)), X.copy(), strict=True)
    for finding in caught.value.findings:
        notes = (at.message for at in (*finding.locations, *finding.explanation))
        assert not DIALECT_OP.search(" ".join([finding.fix or "", *notes]))
    return caught.value.findings[0]


def is_verified(*ops):
    return run(GPU.format("\n".join(ops)), X.copy(), strict=True).verdict == "verified"


# A copy, and how its commit and its wait are written, given their names.
COPIES = {
    "nvgpu.": (
        "%copy = nvgpu.device_async_copy %x[%c0], %tile[%c0], 4 : memref<128xf32> to !shared",
        lambda name: f"%group = {name} %copy",
        lambda name: f"{name} %group",
    ),
    "nvvm.": (
        "nvvm.cp.async.shared.global %shared, %global, 16, cache = ca : !llvm.ptr<3>, !llvm.ptr<1>",
        str,
        lambda name: f"{name} 0",
    ),
    "cp.async.": (
        ptx("cp.async.ca.shared.global [$0], [$1], 16", has_operands=True),
        ptx,
        lambda name: ptx(f"{name} 0"),
    ),
}


@pytest.mark.parametrize("prefix", COPIES)
def test_the_ops_that_a_fix_names_complete_a_copy(prefix):
    copy, write_commit, write_wait = COPIES[prefix]
    commit, wait = re.search(r"must run (\S+) and then (\S+)", find_error(copy, USE).fix).groups()
    assert commit.startswith(prefix) and wait.startswith(prefix)
    assert f"run {wait} with" in find_error(copy, write_commit(commit), USE).fix
    assert is_verified(copy, write_commit(commit), write_wait(wait), USE)


STORES = {
    "nvvm.": (
        "nvvm.cp.async.bulk.global.shared.cta %global, %shared, %bytes "
        ": !llvm.ptr<1>, !llvm.ptr<3>",
        str,
    ),
    "fence.": (ptx("cp.async.bulk.global.shared::cta.bulk_group [$1], [$0], 16", True), ptx),
}


@pytest.mark.parametrize("prefix", STORES)
def test_the_fence_that_a_fix_names_orders_a_store(prefix):
    store, write_fence = STORES[prefix]
    # The op of the finding decides, whatever else the kernel has.
    finish = ["nvvm.cp.async.bulk.commit.group", ptx("cp.async.bulk.wait_group 0")]
    fence = re.match("add '(.*)' after", find_error(FILL, store, *finish).fix)[1]
    assert fence.startswith(prefix)
    assert is_verified(FILL, write_fence(fence), store, *finish)


def test_an_op_keeps_its_language_in_a_function():
    copy, _, _ = COPIES["nvvm."]
    helper = f"""func.func private @copy(%shared: !llvm.ptr<3>, %global: !llvm.ptr<1>) {{
      {copy}
      return
    }}"""
    call = "func.call @copy(%shared, %global) : (!llvm.ptr<3>, !llvm.ptr<1>) -> ()"
    [race, *_] = run(GPU.format(f"{call}\n{USE}") + helper, X.copy(), on_error="warn").findings
    assert "nvvm.cp.async.wait.group" in race.fix


def unawaited_store():
    def body(x, out, tile):
        tile[...] = x[...]
        plgpu.commit_smem()
        plgpu.copy_smem_to_gmem(tile, out)
        tile[...] = x[...] + 1
        plgpu.wait_smem_to_gmem(0)

    return kernel(body, X, [smem()])


@pytest.mark.parametrize("level", ["warpgroup", "lowered"])
def test_pallas_is_told_to_add_its_own_op(level):
    findings = run_failing(unawaited_store(), X, level=level)
    text = mgpu_interpret.lower(unawaited_store(), X, level=level)
    for found in (findings, run(text, X, on_error="warn").findings):
        assert "run plgpu.wait_smem_to_gmem with" in found[0].fix
        assert not any(DIALECT_OP.search(str(finding)) for finding in found)
    assert [subject.name for subject in findings[0].subjects] == ["tile"]


def test_an_option_is_named_as_its_caller_gives_it():
    copy = kernel(lambda x, out: out.__setitem__(..., x[...]))
    [limit] = run_failing(copy, X, verdict="incomplete", max_steps=1)
    assert "interpret(max_steps=...)" in str(limit)
    with pytest.raises(KernelError, match=r"with max_steps=\.\.\."):
        run(mgpu_interpret.lower(copy, X), X, max_steps=1)


def test_the_runtime_names_ops_and_flags_only_by_terms():
    literal = re.compile(r'"[^"\n]*(\bmgpu\.\w|[ "]--[a-z]{3})')
    files = [file for file in (ROOT / "lib/Runtime").rglob("*.[ch]*") if file.name != "Terms.cpp"]
    assert len(files) > 100
    assert [file.name for file in files if literal.search(file.read_text())] == []


@newest_jax
def test_every_function_of_pallas_in_the_table_exists():
    names = re.findall(r"\bplgpu\.(\w+)", TERMS)
    assert names
    assert [name for name in names if not hasattr(plgpu, name)] == []


def test_every_op_in_the_table_exists():
    ops = set(re.findall(r"[\"']((?:mgpu|nvgpu|nvvm|gpu|async)\.[\w.]+)", TERMS))
    assert {"mgpu.bulk.wait", "nvgpu.device_async_wait", "nvvm.fence.proxy"} <= ops
    for name in [*ops, "nvvm.no_such_op"]:
        # Every op that exists has some complaint about this.
        with pytest.raises(ValueError) as caught:
            run(f"func.func @main() {{ {name} = }}")
        assert ("is unknown" in str(caught.value)) == (name not in ops), name
