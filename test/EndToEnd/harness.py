"""Runs mgpu-opt, and names the types and the examples that tests share."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
TOOL = Path(os.environ.get("MGPU_OPT", ROOT / "build/bin/mgpu-opt")).absolute()
MATMUL = ROOT / "examples/hopper_matmul.mlir"
ATTENTION = ROOT / "examples/hopper_attention.mlir"
MULTICAST_MATMUL = ROOT / "examples/hopper_multicast_matmul.mlir"
BLACKWELL_MATMUL = ROOT / "examples/blackwell_matmul.mlir"
FP4_MATMUL = ROOT / "examples/blackwell_fp4_matmul.mlir"
STREAM_K_MATMUL = ROOT / "examples/stream_k_matmul.mlir"
ALL_GATHER = ROOT / "examples/ring_all_gather.mlir"
ALL_REDUCE = ROOT / "examples/tpu_ring_all_reduce.mlir"

PASSED, CANNOT_RUN, FAILED, INCOMPLETE = range(4)

DTYPES = {
    "i1": np.dtype(bool),
    "i4": np.dtype(ml_dtypes.int4),
    "ui4": np.dtype(ml_dtypes.uint4),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    "f4E2M1FN": np.dtype(ml_dtypes.float4_e2m1fn),
    "f6E2M3FN": np.dtype(ml_dtypes.float6_e2m3fn),
    "f6E3M2FN": np.dtype(ml_dtypes.float6_e3m2fn),
    "f8E8M0FNU": np.dtype(ml_dtypes.float8_e8m0fnu),
    "f8E4M3FN": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8E5M2": np.dtype(ml_dtypes.float8_e5m2),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}


def is_float(element):
    return "f" in element


def bit_width(element):
    info = ml_dtypes.finfo if is_float(element) else ml_dtypes.iinfo
    return 1 if element == "i1" else info(DTYPES[element]).bits


def bits_of(array):
    return array.view(f"u{array.itemsize}")


def random_array(rng, shape, element):
    """Normal floats, or integers from the type's whole range."""
    dtype = DTYPES[element]
    if is_float(element):
        values = rng.standard_normal(shape)
        return np.asarray(abs(values) if element == "f8E8M0FNU" else values).astype(dtype)
    raw = rng.integers(0, 2 ** bit_width(element), shape, dtype=f"u{dtype.itemsize}")
    return np.asarray(raw).view(dtype)


def widen(operand):
    """The values that the tensor core sees: tf32 lacks the low 13 bits of f32."""
    if operand.dtype == np.float32:
        operand = (bits_of(operand) & 0xFFFFE000).view(np.float32)
    return operand.astype(np.float64)


def stage_scales(scales):
    """Arranges a matrix of scales in the blocks of 32x16 that tcgen05.cp reads."""
    rows, columns = scales.shape
    staged = np.zeros((-(-rows // 128), columns // 4, 32, 16), scales.dtype)
    r, c = np.indices(scales.shape)
    staged[r // 128, c // 4, r % 32, 4 * (r // 32 % 4) + c % 4] = scales
    return staged


def shaped(shape, element):
    return "x".join([*map(str, shape), element])


def tensor(shape, element):
    return f"tensor<{shaped(shape, element.removeprefix('u'))}>"


def smem(shape, element):
    return f"!mgpu.smem<{shaped(shape, element)}>"


def layout(tiling=None, swizzle=None):
    """The layout clauses of `mgpu.smem.alloc`."""
    return (f"tiling {list(tiling)} " if tiling else "") + (f"swizzle {swizzle}" if swizzle else "")


def mgpu_opt(folder, *arguments):
    return subprocess.run(
        [TOOL, *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
        check=False,
    )


def load(path, dtype=None):
    """Reads a .npy file, whose items are untyped if NumPy itself lacks `dtype`."""
    array = np.load(path)
    return array.view(dtype) if dtype is not None and array.dtype.kind == "V" else array


def save(path, array):
    # NumPy writes float8_e5m2 under a name that it cannot read back.
    np.save(path, array.view("V1") if array.dtype == DTYPES["f8E5M2"] else array)


@dataclass
class Run:
    status: int
    stderr: str
    report: dict | None
    paths: list[Path]
    stdout: str

    @property
    def errors(self):
        assert self.report, self.stderr
        return [finding for finding in self.report["findings"] if finding["severity"] == "error"]

    def clean_outputs(self, *dtypes):
        """The results of a run that must have no finding, not even a warning."""
        assert self.status == PASSED, self.stderr
        assert self.report["findings"] == [], self.stderr
        dtypes = dtypes or [None] * len(self.paths)
        return [load(path, dtype) for path, dtype in zip(self.paths, dtypes, strict=True)]


def interpret(folder, source, *inputs, outputs=0, flags=()):
    """Runs a path or a text on arrays, or on strings that `--input` takes."""
    if isinstance(source, str):
        (folder / "program.mlir").write_text(source, encoding="utf-8")
        source = "program.mlir"
    arguments = []
    for position, given in enumerate(inputs):
        name = given if isinstance(given, str) else f"input{position}.npy"
        if name is not given:
            save(folder / name, given)
        arguments.append(f"--input={name}")
    paths = [folder / f"output{position}.npy" for position in range(outputs)]
    report = folder / "report.json"
    for path in [*paths, report]:
        path.unlink(missing_ok=True)
    arguments += [f"--output={path.name}" for path in paths]
    done = mgpu_opt(folder, source, "--interpret", f"--report={report.name}", *arguments, *flags)
    parsed = json.loads(report.read_bytes()) if report.exists() else None
    return Run(done.returncode, done.stderr, parsed, paths, done.stdout)
