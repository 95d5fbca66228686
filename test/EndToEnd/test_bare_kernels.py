"""Kernels without host code, from each kind of file, with each kind of parameter."""

import re
import subprocess
import sys
from pathlib import Path

import mgpu_interpret as mgpu
import numpy as np
import pytest
from harness import interpret, load, mgpu_opt

sys.path.insert(0, str(Path(__file__).parents[1] / "Conformance"))
from llvm_tools import find_tool

LLVM_IR = """target triple = "nvptx64-nvidia-cuda"
@tile = internal addrspace(3) global [128 x float] undef, align 4

define ptx_kernel void @_Z7reversePfS_f(ptr %x, ptr %y, float %factor) "nvvm.maxntid"="128" {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %b = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %from = getelementptr [128 x float], ptr %x, i32 %b, i32 %t
  %own = load float, ptr %from
  %slot = getelementptr float, ptr addrspace(3) @tile, i32 %t
  store float %own, ptr addrspace(3) %slot
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %m = sub i32 127, %t
  %mirror = getelementptr float, ptr addrspace(3) @tile, i32 %m
  %other = load float, ptr addrspace(3) %mirror
  %scaled = fmul float %other, %factor
  %to = getelementptr [128 x float], ptr %y, i32 %b, i32 %t
  store float %scaled, ptr %to
  ret void
}
"""
GPU_FUNC = """gpu.module @kernels {
  gpu.func @reverse(%x: memref<?x128xf32>, %y: memref<?x128xf32>, %factor: f32)
      workgroup(%tile: memref<128xf32, #gpu.address_space<workgroup>>) kernel {
    %t = gpu.thread_id x
    %b = gpu.block_id x
    %own = memref.load %x[%b, %t] : memref<?x128xf32>
    memref.store %own, %tile[%t] : memref<128xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %last = arith.constant 127 : index
    %m = arith.subi %last, %t : index
    %other = memref.load %tile[%m] : memref<128xf32, #gpu.address_space<workgroup>>
    %scaled = arith.mulf %other, %factor : f32
    memref.store %scaled, %y[%b, %t] : memref<?x128xf32>
    gpu.return
  }
}
"""
TO_PTX = ["--gpu-lower-to-nvvm-pipeline=cubin-format=isa cubin-chip=sm_90a cubin-features=+ptx80"]
# Each file's source, and the command that makes it.
FILES = {
    "k.ll": (LLVM_IR, []),
    "k.bc": (LLVM_IR, ["llvm-as"]),
    "k.ptx": (LLVM_IR, ["llc", "-mcpu=sm_90a"]),
    "imported.mlir": (LLVM_IR, ["mlir-translate", "--import-llvm"]),
    "gpu.mlir": (GPU_FUNC, []),
    "nvvm.mlir": (GPU_FUNC, ["mlir-opt", "--convert-gpu-to-nvvm"]),
    "binary.mlir": (GPU_FUNC, ["mlir-opt", *TO_PTX]),
}
X = np.arange(384, dtype=np.float32).reshape(3, 128)
SHAPE = ["--grid=3", "--block=128"]


def write(folder, name, has_barrier=True):
    text, command = FILES[name]
    lines = [line for line in text.splitlines() if has_barrier or "barrier" not in line]
    data = "\n".join(lines).encode()
    if command:
        tool = [find_tool(command[0]), *command[1:]]
        data = subprocess.run(tool, input=data, capture_output=True, check=True).stdout
    (folder / name).write_bytes(data)
    return folder / name


@pytest.mark.parametrize("name", FILES)
def test_a_kernel_runs_from_any_file(tmp_path, name):
    flags = [*SHAPE, "--output=1:y.npy"]
    run = interpret(tmp_path, write(tmp_path, name), X, "3x128xf32=0", "f32=2", flags=flags)
    assert (run.report["verdict"], run.report["findings"]) == ("verified", []), run.stderr
    np.testing.assert_array_equal(load(tmp_path / "y.npy"), 2 * X[:, ::-1])


@pytest.mark.parametrize("name", FILES)
def test_its_race_is_found_from_any_file(tmp_path, name):
    path = write(tmp_path, name, has_barrier=False)
    run = interpret(tmp_path, path, X, "3x128xf32=0", "f32=2", flags=SHAPE)
    assert "HB1" in [error["rule"] for error in run.errors]


def test_a_finding_in_llvm_ir_has_its_line(tmp_path):
    path = write(tmp_path, "k.ll", has_barrier=False)
    run = interpret(tmp_path, path, X, "3x128xf32=0", "f32=2", flags=[*SHAPE, "--entry=reverse"])
    assert "store float %own, ptr addrspace(3) %slot" in run.stderr
    assert "k.ll:10:3" in run.stderr


@pytest.mark.parametrize("name", ["k.ll", "k.ptx", "gpu.mlir"])
def test_python_runs_it_with_one_shape_after_another(tmp_path, name):
    for blocks in (3, 2, 3):
        y = np.zeros_like(X)
        result = mgpu.run(write(tmp_path, name), X, y, np.float32(2), grid=blocks, block=(128, 1))
        assert result.verdict == "verified"
        np.testing.assert_array_equal(y[:blocks], 2 * X[:blocks, ::-1])
        assert not y[blocks:].any()


@pytest.mark.parametrize(
    ("inputs", "flags", "complaint"),
    [
        (["4xf32=0"], SHAPE, "the kernel takes 3 arguments, but 1 is given"),
        (["4xf32=0", "4xf32=0", "i32=2"], SHAPE, "parameter 2 is f32, but its input is the scalar"),
        (["4xf32=0", "f32=0", "f32=2"], SHAPE, "parameter 1 is .*, but its input is the scalar"),
        (["4xf32=0", "4xf32=0", "2xf32=2"], SHAPE, "its input is the array 2xf32"),
        (["4xf32=0", "4xf32=0", "f32=2"], ["--block=16,16"], "can have at most 128 threads"),
        (["4xf32=0", "4xf32=0", "f32=2"], ["--grid=3", "--cluster=2"], "multiple of the cluster"),
    ],
)
@pytest.mark.parametrize("name", ["k.ll", "k.ptx"])
def test_a_wrong_call_is_told_the_signature(tmp_path, name, inputs, flags, complaint):
    run = interpret(tmp_path, write(tmp_path, name), *inputs, flags=flags)
    assert run.status == 1
    assert re.search(rf"{complaint}.*\n.*kernel _Z7reversePfS_f\(.*f32\)", run.stderr)


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--grid=0", "--grid takes one to three positive numbers"),
        ("--block=1,1,1,1", "--block takes one to three positive numbers"),
        ("--smem=-1", "--smem takes a number of bytes"),
        ("--entry=other", "its kernels are _Z7reversePfS_f"),
        ("--output=3:y.npy", "there is no argument 3"),
        ("--output=2:y.npy", "argument 2 is a scalar"),
        ("--output=y.npy", "--output=N:FILE saves argument N"),
        ("--input=struct(i32=1", "has no ')' at its end"),
        ("--input=tensormap(8xf32=0)", "a tensor map needs its box"),
    ],
)
def test_a_wrong_flag_is_named(tmp_path, flag, complaint):
    run = interpret(tmp_path, write(tmp_path, "k.ptx"), X, X, "f32=2", flags=[flag])
    assert run.status == 1
    assert complaint in run.stderr


def test_a_failed_run_does_not_replace_its_input(tmp_path):
    path = write(tmp_path, "k.ptx", has_barrier=False)
    run = interpret(tmp_path, path, X, X, "f32=2", flags=[*SHAPE, "--output=1:input1.npy"])
    assert "no result is written" in run.stderr
    np.testing.assert_array_equal(load(tmp_path / "input1.npy"), X)


@pytest.mark.parametrize("name", ["k.ll", "k.bc"])
def test_llvm_ir_that_is_cut_short_is_refused(tmp_path, name):
    path = write(tmp_path, name)
    path.write_bytes(path.read_bytes()[:400])
    done = mgpu_opt(tmp_path, name, "--interpret")
    assert done.returncode == 1
    assert "malformed LLVM IR" in done.stderr


STRUCT = """%Args = type { i8, ptr, { i16, double } }
define ptx_kernel void @k(ptr byval(%Args) align 8 %args) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %scale = getelementptr %Args, ptr %args, i32 0, i32 2, i32 1
  %old = load double, ptr %scale
  %own = uitofp i32 %t to double
  %new = fmul double %old, %own
  store volatile double %new, ptr %scale
  %field = getelementptr %Args, ptr %args, i32 0, i32 1
  %out = load ptr, ptr %field
  %to = getelementptr double, ptr %out, i32 %t
  %value = load volatile double, ptr %scale
  store double %value, ptr %to
  ret void
}
"""


def test_each_thread_may_change_its_copy_of_a_struct(tmp_path):
    (tmp_path / "k.ll").write_text(STRUCT)
    given = "struct(i8=1; 64xf64=0; struct(i16=2; f64=1.5))"
    run = interpret(tmp_path, tmp_path / "k.ll", given, flags=["--block=64", "--output=0.1:y.npy"])
    assert (run.report["verdict"], run.report["findings"]) == ("verified", [])
    np.testing.assert_array_equal(load(tmp_path / "y.npy"), 1.5 * np.arange(64))
    short = interpret(tmp_path, tmp_path / "k.ll", "struct(i8=1; 64xf64=0)")
    assert "parameter 0 has 32 bytes, but its input is a struct of 16" in short.stderr


@pytest.mark.parametrize(
    ("inner", "complaint"),
    [
        ("i16=2; i64=1", "field 3 of parameter 0 is f64, but its input is the scalar i64"),
        ("i32=2; f64=1", "field 2 of parameter 0 is i16, but its input is the scalar i32"),
        ("i16=2; i16=2; f64=1", "parameter 0 has 4 fields in all, but its input has 5"),
    ],
)
def test_a_struct_of_the_right_size_needs_the_right_fields(tmp_path, inner, complaint):
    (tmp_path / "k.ll").write_text(STRUCT)
    run = interpret(tmp_path, tmp_path / "k.ll", f"struct(i8=1; 64xf64=0; struct({inner}))")
    assert complaint in run.stderr


COPY_TILE = """.version 8.8
.target sm_90a
.address_size 64
.shared .align 1024 .b8 tile[1024];
.shared .align 8 .b64 full;
.entry k(.param {declaration}, .param .u64 out) {{
  .reg .pred p; .reg .b32 %r<4>; .reg .b64 %rd<4>;
  {address}
  mbarrier.init.shared.b64 [full], 1;
  fence.proxy.async;
  mbarrier.arrive.expect_tx.shared.b64 _, [full], 1024;
  mov.u32 %r0, 32; mov.u32 %r1, 8;
  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
      [tile], [%rd0, {{%r0, %r1}}], [full];
wait:
  mbarrier.try_wait.parity.shared.b64 p, [full], 0;
  @!p bra wait;
  ld.param.u64 %rd1, [out];
  cp.async.bulk.global.shared::cta.bulk_group [%rd1], [tile], 1024;
  cp.async.bulk.commit_group;
  cp.async.bulk.wait_group 0;
}}
"""
MAPS = {
    "by value": (".align 64 .b8 map[128]", "mov.b64 %rd0, map; cvta.param.u64 %rd0, %rd0;"),
    "in a struct": (
        ".align 64 .b8 map[192]",
        "mov.b32 %r2, map; cvt.u64.u32 %rd0, %r2;"
        "cvta.param.u64 %rd0, %rd0; add.u64 %rd0, %rd0, 64;",
    ),
    "by pointer": (
        ".u64 map",
        "ld.param.u64 %rd0, [map]; fence.proxy.tensormap::generic.acquire.sys [%rd0], 128;",
    ),
}


@pytest.mark.parametrize("swizzle", [0, 128])
@pytest.mark.parametrize("way", MAPS)
def test_a_parameter_may_be_a_tensor_map(way, swizzle):
    x = np.arange(16 * 64, dtype=np.float32).reshape(16, 64)
    out = np.zeros((8, 8, 4), np.float32)
    given = mgpu.TensorMap(x, box=(8, 32), swizzle=swizzle)
    declaration, address = MAPS[way]
    result = mgpu.run(
        COPY_TILE.format(declaration=declaration, address=address),
        mgpu.Struct(np.int32(7), given) if way == "in a struct" else given,
        out,
    )
    assert (result.verdict, result.findings) == ("verified", [])
    rows, chunks = np.indices((8, 8))
    expected = x[8:, 32:].reshape(8, 8, 4)[rows, chunks ^ rows if swizzle else chunks]
    np.testing.assert_array_equal(out, expected)


def test_a_box_that_the_driver_refuses_is_an_error():
    declaration, address = MAPS["by value"]
    text = COPY_TILE.format(declaration=declaration, address=address)
    given = mgpu.TensorMap(np.zeros((16, 64), np.float32), box=(8, 3))
    with pytest.raises(mgpu.KernelError, match="multiple of 16"):
        mgpu.run(text, given, np.zeros(256, np.float32))


def test_a_dump_of_jax_is_sent_to_the_python_package(tmp_path):
    text = "module attributes {mosaic_gpu.arch_major = 9 : i32} {}"
    run = interpret(tmp_path, text)
    assert run.status == 1
    assert "mgpu_interpret.run_mosaic" in run.stderr
