"""`lower` writes MLIR, and `run` and mgpu-opt run it."""

import json
import subprocess

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax._src.pallas.mosaic_gpu.interpret.params import InterpretGPUParams
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import (
    HANDOVER_RACE,
    ROOT,
    X,
    assert_finding,
    assert_same,
    handover,
    integers,
    kernel,
    like,
    marks,
    newest_jax,
    python,
    stuck,
    twins,
)
from mgpu_interpret import KernelError, lower, run

MGPU_OPT = ROOT / "build/bin/mgpu-opt"
SCALE = """
func.func @main(%x: memref<2x3xf32>, %factor: f32) -> memref<2x3xf32> {
  mgpu.launch {
    %tile = mgpu.load %x : memref<2x3xf32> -> tensor<2x3xf32>
    %factors = tensor.splat %factor : tensor<2x3xf32>
    %scaled = arith.mulf %tile, %factors : tensor<2x3xf32>
    mgpu.store %scaled to %x : tensor<2x3xf32> to memref<2x3xf32>
  }
  return %x : memref<2x3xf32>
}
"""
MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)
TWO = np.float32(2)


@twins
def test_mgpu_opt_runs_a_lowered_kernel(buggy, tmp_path):
    (tmp_path / "kernel.mlir").write_text(lower(handover(buggy), X))
    np.save(tmp_path / "x.npy", X)
    flags = ["--interpret", "--input=x.npy", "--output=y.npy", "--report=-"]
    done = subprocess.run([MGPU_OPT, "kernel.mlir", *flags], cwd=tmp_path, capture_output=True)
    assert done.returncode == (2 if buggy else 0)
    if buggy:
        [finding] = json.loads(done.stdout)["findings"]
        assert finding["rule"] == "HB1"
        assert finding["locations"][0]["file"].endswith("kernels.py")
    else:
        assert_same(np.load(tmp_path / "y.npy"), X + 1)


def test_run_reports_the_python_lines_of_a_lowered_kernel():
    text = lower(handover(True), X)
    with pytest.raises(KernelError) as caught:
        run(text, X)
    assert_finding(*caught.value.findings, *HANDOVER_RACE)
    result = run(text, X, on_error="warn")
    assert (result.verdict, result.findings) == ("failed", caught.value.findings)


def test_run_raises_at_a_deadlock_even_under_warn():
    with pytest.raises(KernelError, match="deadlock"):
        run(lower(stuck(), X), X, on_error="warn")


def _double(ref):
    def body(total):
        total[...] *= 2

    before = ref[...]
    pl.kernel(body, out_type=(), mesh=plgpu.Mesh())(ref)
    return before


def test_an_argument_that_is_a_ref_is_updated():
    x = X.copy()
    assert_same((run(lower(_double, jax.new_ref(X)), x).outputs, x), (X, 2 * X))


def _in_place(x):
    ref = jax.new_ref(x)
    _double(ref)
    return ref[...], x


def _blocked(x):
    def body(x, out):
        out[...] = x[...] + 1

    return pl.pallas_call(body, like(x))(x)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: handover()(handover()(2 * x) - 5).reshape(2, 64), (2 * X - 3).reshape(2, 64)),
        (jax.jit(lambda x: {"a": handover()(x).sum(), "b": x}), [(X + 1).sum(), X]),
        (lambda x: lax.fori_loop(0, 3, lambda _, y: handover()(y), x), X + 3),
        (lambda x: lax.cond(x[1] > 0, handover(), handover(True), x), X + 1),
        (lambda x: jax.vmap(handover())(jnp.stack([x, -x])), np.stack([X + 1, 1 - X])),
        (lambda x: handover()(jnp.pad(x[:100], (8, 20))), np.pad(X[:100], (8, 20)) + 1),
        (lambda x: handover()(X) * x, (X + 1) * X),
        (lambda x: (handover()(x),) * 2, [X + 1, X + 1]),
        (_in_place, [2 * X, X]),
        (_blocked, X + 1),
    ],
    ids=[
        "chain",
        "pytree",
        "loop",
        "cond",
        "vmap",
        "pad",
        "constant",
        "twice",
        "ref",
        "pallas_call",
    ],
)
def test_host_code_around_kernels(function, expected, request):
    # JAX 0.12 cannot compile a pallas_call.
    level = "warpgroup" if "pallas_call" in request.node.name else None
    x = X.copy()
    result = run(lower(function, like(x), level=level), x)
    assert_same((result.outputs, x), (expected, X))
    assert (result.verdict, result.findings) == ("verified", [])


@pytest.mark.parametrize("dtype", [bool, np.uint8, ml_dtypes.int4, ml_dtypes.bfloat16])
def test_element_types_and_scalars(dtype):
    def body(x, index, out):
        out[...] = x[index[...]]

    x = integers((2, 128), np.int8).astype(dtype)
    assert_same(run(lower(kernel(body, x[0]), x, 1), x, np.int32(1)).outputs, x[1])


def test_host_code_that_is_not_modelled_is_reported():
    def function(x):
        return handover()(jnp.sort(x))  # sorts

    with pytest.raises(KernelError, match="'sort' is not modelled") as caught:
        run(lower(function, X), X)
    assert (caught.value.verdict, marks(*caught.value.findings)) == ("incomplete", {"sorts"})


@newest_jax
def test_the_params_of_one_kernel_do_not_silence_another():
    lenient = handover(True, interpret=InterpretGPUParams(on_race="warn"))
    text = lower(lambda x: handover(True)(lenient(x)), X, level="warpgroup")
    found = [(each.rule, each.severity) for each in run(text, X, on_error="warn").findings]
    assert found == [("HB1", "warning"), ("HB1", "error")]


def test_lower_refuses_an_argument_that_the_dialect_lacks():
    with pytest.raises(ValueError, match="complex64"):
        lower(lambda x: x, X.astype(np.complex64))


@pytest.mark.parametrize(
    "prepare",
    [np.copy, np.asfortranarray, lambda x: x.astype(">f4"), lambda x: x.repeat(2, 1)[:, ::2]],
    ids=["plain", "fortran", "big-endian", "strided"],
)
def test_what_a_program_writes_lands_in_the_array(prepare):
    x = prepare(MATRIX)
    [out] = run(SCALE, x, TWO).outputs
    assert_same((out, x.astype(np.float32)), (2 * MATRIX, 2 * MATRIX))
    assert not np.shares_memory(out, x)


def test_an_array_that_is_read_only_stays_as_it_is():
    x = jnp.asarray(MATRIX.copy())
    assert_same((run(SCALE, x, TWO).outputs, x), (2 * MATRIX, MATRIX))


def test_an_index_argument_and_printing(capsys):
    text = 'func.func @show(%n: index) { mgpu.print "n is {}", %n : index\n return }'
    assert run(text, 7, entry="show").outputs == ()
    assert capsys.readouterr().out == "n is 7\n"


def test_files_of_text_and_bytecode(tmp_path):
    text, bytecode = tmp_path / "scale.mlir", tmp_path / "scale.mlirbc"
    text.write_text(SCALE, newline="\r\n")
    subprocess.run([MGPU_OPT, text, "--emit-bytecode", "-o", bytecode], check=True)
    for source in (text, bytecode, bytecode.read_bytes()):
        assert_same(run(source, MATRIX.copy(), TWO).outputs, 2 * MATRIX)


@pytest.mark.parametrize(
    ("source", "arrays", "message"),
    [
        ("func.func @main() {\n  nonsense\n}", [], "<mlir>:2:3.*nonsense"),
        ("", [], "function"),
        ("kernels/scale.mlir", [], r"Path\('kernels/scale.mlir'\)"),
        (SCALE, [MATRIX], "takes 2 arguments"),
        (SCALE, [MATRIX.T, TWO], "2x3xf32.*3x2xf32|3x2xf32.*2x3xf32"),
        (SCALE, [MATRIX, 2.0], "f32.*f64|f64.*f32"),
        (SCALE, [MATRIX, "two"], "argument 1: .*cannot take"),
        (SCALE, [MATRIX, None], "argument 1: .*cannot take"),
    ],
    ids=["syntax", "empty", "path", "count", "shape", "type", "text", "none"],
)
def test_bad_input(source, arrays, message):
    with pytest.raises(ValueError, match=message):
        run(source, *arrays)


def test_a_source_of_another_type():
    with pytest.raises(TypeError, match="MLIR text, bytecode or a Path, found"):
        run(handover(), X)


def test_run_needs_no_jax(tmp_path):
    (tmp_path / "kernel.mlir").write_text(lower(handover(), X))
    script = """
import pathlib, sys
sys.modules["jax"] = sys.modules["jaxlib"] = None
import mgpu_interpret, numpy
print(mgpu_interpret.run(pathlib.Path("kernel.mlir"), numpy.ones(128, "f4")).outputs[0].sum())
mgpu_interpret.interpret()
"""
    done = python("-c", script, cwd=tmp_path)
    assert done.stdout == "256.0\n"
    assert "ImportError: Pallas kernels need JAX" in done.stderr
