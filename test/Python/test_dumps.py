"""`run_mosaic`, on dumps that JAX makes here."""

import codecs
import contextlib
import functools
import io
import json
import os
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
import mgpu_interpret
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax._src.interpreters.mlir import dump_module_to_file
from jax.experimental import pallas as pl
from jax.experimental.mosaic import gpu as mosaic
from jax.experimental.mosaic.gpu import core as mosaic_core
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.experimental.pallas.ops.gpu import (
    attention_mgpu,
    blackwell_matmul_mgpu,
    hopper_matmul_mgpu,
)
from jax.extend.mlir import ir, passmanager
from jax.interpreters import mlir
from jax.sharding import PartitionSpec as P
from kernels import X, assert_same, integers, kernel, like, marks, newest_jax, smem, twins
from mgpu_interpret import KernelError, run_mosaic

LANE, WARPGROUP = plgpu.LoweringSemantics.Lane, plgpu.LoweringSemantics.Warpgroup
OUT = like(X)
# JAX 0.11.0 dumps nothing before it has lowered the dialect.
EARLY = [pytest.param(stage, marks=newest_jax) for stage in ("before", "after")]
LOWERED = ["debug", "stablehlo", "hlo", "serialised", "bytecode"]
main_forms = pytest.mark.parametrize("form", ["debug", "stablehlo", *EARLY])


@pytest.fixture
def dump(tmp_path):
    """Gives a function that lowers another for CUDA, and returns each dump by its form."""

    def make(function, *args, arch=None):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        printed, dumps, serialise = io.StringIO(), {}, mosaic_core._run_serde_pass

        def keep(module, **options):
            stable, bytecode = serialise(module, **options), io.BytesIO()
            stable.operation.write_bytecode(bytecode)
            dumps.update(module=module, serialised=str(stable), bytecode=bytecode.getvalue())
            return stable

        jax.clear_caches()
        with (
            # Only this tells JAX about another GPU than its default.
            mgpu_interpret.interpret(arch, sms=4) if arch else contextlib.nullcontext(),
            mock.patch.dict(os.environ, MOSAIC_GPU_DUMP_TO=str(folder)),
            mock.patch.object(mosaic_core, "_run_serde_pass", keep),
            contextlib.redirect_stdout(printed),
        ):
            lowered = jax.jit(function).trace(*args).lower(lowering_platforms=("cuda",))
        dumps |= {"stablehlo": lowered.as_text(), "hlo": lowered.as_text("hlo")}
        dumps["debug"] = printed.getvalue() or str(dumps["module"])
        for stage in ("before", "after"):
            dumps[stage] = next(folder.glob(f"*.{stage}_layout_inference.txt"), None)
        return dumps

    return make


def built(body, out=X, scratch=(), semantics=WARPGROUP, options=(), **params):
    own = plgpu.CompilerParams(lowering_semantics=semantics, **params)
    return kernel(body, out, scratch, compiler_params=own, debug=True, **dict(options))


def increment(buggy=False, semantics=WARPGROUP, like_x=X):
    def add_one(x, out, tile, loaded):
        plgpu.copy_gmem_to_smem(x, tile, loaded)  # copies
        if not buggy:
            plgpu.barrier_wait(loaded)
        out[...] = tile[...] + 1  # reads
        if buggy:
            plgpu.barrier_wait(loaded)

    return built(add_one, like_x, [smem(like_x), plgpu.Barrier()], semantics)


def assert_verified(result, *expected):
    assert (result.verdict, result.findings) == ("verified", [])
    assert_same(result.outputs, expected)


def fail(*args, **options):
    with pytest.raises(KernelError) as caught:
        run_mosaic(*args, **options)
    assert caught.value.verdict == "failed"
    return caught.value.findings


@pytest.mark.parametrize("semantics", [LANE, WARPGROUP])
def test_lowered_forms(dump, semantics):
    dumps = dump(increment(semantics=semantics), X)
    assert "jaxpr" in dumps["debug"]
    for form in LOWERED:
        assert_verified(run_mosaic(dumps[form], X, OUT), X + 1)


@pytest.mark.parametrize("form", EARLY)
def test_forms_in_the_dialect(dump, form, monkeypatch):
    path = dump(increment(), X)[form]
    files = {each: each.read_bytes() for each in path.parent.iterdir()}
    monkeypatch.setenv("MOSAIC_GPU_DUMP_TO", str(path.parent))
    assert "mosaic_gpu.async_load" in path.read_text()
    for source in (path, str(path), path.read_text(), path.read_bytes()):
        assert_verified(run_mosaic(source, X, OUT), X + 1)
    assert {each: each.read_bytes() for each in files} == files


def test_stages_on_standard_output(monkeypatch, capsys):
    monkeypatch.setenv("MOSAIC_GPU_DUMP_MLIR_PASSES", "1")
    print("The program says {something}")
    jax.jit(increment()).trace(X).lower(lowering_platforms=("cuda",))
    assert_verified(run_mosaic(capsys.readouterr().out, X, OUT), X + 1)


def test_file_from_jax_dump_ir_to(tmp_path):
    jax.config.update("jax_dump_ir_to", str(tmp_path))
    try:
        # JAX does this when it compiles, which needs a GPU.
        lowered = jax.jit(increment()).trace(X).lower(lowering_platforms=("cuda",))
        dump_module_to_file(lowered.compiler_ir(), "compile")
    finally:
        jax.config.update("jax_dump_ir_to", "")
    [path] = (each for each in tmp_path.iterdir() if b"mosaic_gpu_v2" in each.read_bytes())
    assert_verified(run_mosaic(path, X, OUT), X + 1)


@twins
def test_log_of_passes(dump, buggy, capfd):
    """Only a GPU's compiler writes the real one, so this has MLIR log some of its passes."""
    module = dump(increment(buggy), X)["module"]
    with module.context:
        module.context.enable_multithreading(False)
        passes = passmanager.PassManager.parse("builtin.module(canonicalize,cse,strip-debuginfo)")
        passes.enable_ir_printing(print_before_all=True, enable_debug_info=True)
        passes.run(module.operation)
    log = capfd.readouterr().err
    assert log.count("IR Dump") == 6
    if buggy:
        assert marks(fail(log, X, OUT)[0]) == {"copies", "reads"}
    else:
        assert_verified(run_mosaic(log, X, OUT), X + 1)


@main_forms
def test_missing_wait(dump, form):
    with mgpu_interpret.interpret(level="lowered", on_error="warn") as session:
        increment(buggy=True)(X)
    source = dump(increment(buggy=True), X)[form]
    findings = fail(source, X, OUT)
    assert {f.rule for f in findings} == {f.rule for f in session.findings}
    if form == "stablehlo":
        assert marks(findings[0]) == {"copies", "reads"}
        return
    text = source if form == "debug" else source.read_text()
    assert {at.file for at in findings[0].locations} == {
        "<dump>" if form == "debug" else str(source)
    }
    lines = sorted(text.split("\n")[at.line - 1] for at in findings[0].locations)
    for op in ("cp.async.bulk", "load") if form == "debug" else ("async_load", "vector_load"):
        assert any(op in line for line in lines)
    assert all(line.strip()[:40] in str(findings[0]) for line in lines)


def hopper_matmul():
    dims = hopper_matmul_mgpu.MatmulDimension
    config = hopper_matmul_mgpu.TuningConfig(128, 64, 64, 2, cluster_dimension=dims.M)
    inputs = integers((256, 192), np.float16), integers((192, 256), np.float16, 1)
    return "sm_90a", lambda a, b: hopper_matmul_mgpu.matmul(a, b, None, config), inputs


def blackwell_matmul():
    config = blackwell_matmul_mgpu.TuningConfig(128, 128, 64, 2, True)
    inputs = integers((256, 192), np.float16), integers((192, 512), np.float16, 1)
    return "sm_100a", functools.partial(blackwell_matmul_mgpu.matmul_kernel, config=config), inputs


def attention():
    config = attention_mgpu.TuningConfig(64, 64, 2)
    inputs = [integers((1, 128, 1, 64), np.float16, seed) / 4 for seed in range(3)]
    return "sm_90a", lambda *xs: attention_mgpu.attention(*xs, config), inputs


@pytest.mark.parametrize("case", [hopper_matmul, blackwell_matmul, attention])
def test_shipped_kernels_end_as_in_a_block(dump, case):
    arch, function, inputs = case()
    # A block ignores this rule in a helper of JAX 0.11.0's.
    options = {"sms": 4, "on_error": "warn", "numerics": "exact", "severity": {"RUN2": "ignore"}}
    with mgpu_interpret.interpret(arch, level="lowered", **options) as session:
        expected = np.asarray(function(*inputs))
    dumps = dump(function, *inputs, arch=arch)
    for source in filter(None, (dumps[form] for form in ("debug", "hlo", "before", "after"))):
        result = run_mosaic(
            source, *inputs, like(expected), unsafe_no_auto_barriers=False, **options
        )
        assert result.verdict == session.verdict
        assert {f.rule for f in result.findings} == {f.rule for f in session.findings}
        assert_same(result.outputs, [expected])


def exchange(**params):
    """The lanes that store an element of `tile` are not those that load it."""

    def store(x, out, tile):
        tile[...] = x[...]
        out[...] = tile[pl.ds(128, 128)]

    return built(store, X, [smem(np.tile(X, 4))], **params)


@pytest.mark.parametrize("form", EARLY)
def test_dump_that_does_not_say_if_it_has_automatic_barriers(dump, form):
    x = np.arange(512, dtype=np.float32)
    source = dump(exchange(unsafe_no_auto_barriers=True), x)[form]
    unsure = run_mosaic(source, x, OUT)
    assert unsure.verdict == "passed"
    assert "unsafe_no_auto_barriers" in unsure.unverified[0].message
    assert_verified(run_mosaic(source, x, OUT, unsafe_no_auto_barriers=False), x[128:256])
    assert fail(source, x, OUT, unsafe_no_auto_barriers=True)[0].kind == "data-race"


@main_forms
def test_output_starts_unwritten(dump, form):
    def accumulate(x, out):
        out[...] += x[...]

    source, given = dump(built(accumulate), X)[form], np.ones_like(X)
    assert [finding.rule for finding in fail(source, X, OUT)] == ["HB6"]
    assert_verified(run_mosaic(source, X, given))
    assert_same(given, X + 1)


def test_arrays_stay_if_the_run_raises_or_skips_values(dump):
    given = np.zeros_like(X)
    fail(dump(increment(buggy=True), X)["debug"], X, given)
    assert run_mosaic(dump(increment(), X)["debug"], X, given, sync_only=True).verdict == "verified"
    assert not given.any()


def swap_halves(x, out):
    block = lax.axis_index("block")
    out[pl.ds(block * 128, 128)] = x[pl.ds(128 - block * 128, 128)]


@main_forms
def test_one_array_for_two_arguments_is_one_buffer(dump, form):
    x = np.arange(256, dtype=np.float32)
    function = built(swap_halves, x, options={"grid": (2,), "grid_names": ("block",)})
    source = dump(function, x)[form]
    assert_verified(run_mosaic(source, x, like(x)), np.roll(x, 128))
    assert fail(source, x, x)[0].kind == "data-race"
    with pytest.raises(ValueError, match="writes argument 1, which overlaps argument 0"):
        run_mosaic(source, x, x[::-1])


@main_forms
def test_kernel_that_works_in_place(dump, form):
    def function(x):
        ref = jax.new_ref(x)

        def body():
            ref[...] += 1

        params = plgpu.CompilerParams(lowering_semantics=WARPGROUP)
        pl.kernel(body, (), mesh=plgpu.Mesh(), compiler_params=params)()
        return jax.freeze(ref)

    x = X.copy()
    assert_verified(run_mosaic(dump(function, X)[form], x, x))
    assert_same(x, X + 1)


@pytest.mark.parametrize("form", ["stablehlo", "hlo"])
def test_call_says_what_is_aliased(dump, form):
    def function(x):
        ref = jax.new_ref(x)
        mesh = plgpu.Mesh(grid=(2,), grid_names=("block",))
        pl.kernel(lambda: swap_halves(ref, ref), (), mesh=mesh)()
        return jax.freeze(ref)

    x = np.arange(256, dtype=np.float32)
    source = dump(function, x)[form]
    assert fail(source, x, like(x))[0].kind == "data-race"
    with pytest.raises(ValueError, match="takes 2 arrays, found 1"):
        run_mosaic(source, x)
    with pytest.raises(ValueError, match="argument 1 is aliased to argument 0"):
        run_mosaic(source, x, OUT)


@main_forms
def test_argument_that_the_kernel_does_not_use(dump, form):
    def second(unused, x, out):
        out[...] = x[...]

    assert_verified(run_mosaic(dump(built(second), X[:8], X)[form], X[:8], X, OUT), X)


@pytest.mark.parametrize("dtype", [np.uint32, np.int8, ml_dtypes.bfloat16, ml_dtypes.int4])
def test_element_types(dump, dtype):
    def copy(x, out):
        out[...] = x[...]

    x = (np.arange(1024) % 7).astype(dtype)
    assert_verified(run_mosaic(dump(built(copy, x, semantics=LANE), x)["debug"], x, like(x)), x)


def test_kernel_from_as_gpu_kernel(dump):
    def body(ctx, x, out, _):
        mosaic.FragmentedArray.load_strided(x).store_untiled(out, optimized=False)

    context = mlir.make_ir_context()
    mosaic.dialect.register_dialect(context)
    with context, ir.Location.unknown():
        function = mosaic.as_gpu_kernel(body, (1, 1, 1), (128, 1, 1), OUT, OUT, ())
    assert_verified(run_mosaic(dump(function, X)["stablehlo"], X, OUT), X)


def on_mesh(function):
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:4]), ("x",))
    return jax.shard_map(function, mesh=mesh, in_specs=P("x"), out_specs=P("x"), check_vma=False)


@twins
@pytest.mark.parametrize("form", ["debug", "stablehlo", "hlo", *EARLY])
def test_kernel_that_reaches_other_devices(dump, form, buggy):
    def body(x, out, mail, staged, arrived):
        right = lax.rem(lax.axis_index("x") + 1, 4)
        staged[...] = x[...]
        plgpu.commit_smem()
        plgpu.copy_smem_to_gmem(staged, plgpu.remote_ref(mail, right))
        plgpu.wait_smem_to_gmem(0)
        pl.semaphore_signal(arrived, device_id=right)
        if not buggy:
            pl.semaphore_wait(arrived)
        out[...] = mail[...]
        if buggy:
            pl.semaphore_wait(arrived)

    rows, counts = integers((4, 128)), np.zeros((4, 1), np.int32)
    function = on_mesh(built(body, (X, X), [smem(), plgpu.SemaphoreType.REGULAR]))
    source = dump(function, rows.ravel())[form]
    arrays = [rows, counts, like(rows), like(rows), counts]
    if buggy:
        assert fail(source, *arrays)[0].kind == "data-race"
        return
    result = run_mosaic(source, *arrays, unsafe_no_auto_barriers=False)
    assert (result.verdict, result.findings) == (
        "verified" if "hlo" in form else "passed",
        [],
    )
    assert_same(result.outputs, [np.roll(rows, 1, 0)] * 2)
    with pytest.raises(ValueError, match=r"float32\[4, 128\], with a first dimension for the dev"):
        run_mosaic(source, X, *arrays[1:])


@newest_jax
@twins
@pytest.mark.parametrize("form", ["stablehlo", "before"])
def test_devices_that_start_without_a_barrier(dump, form, buggy):
    def body(x, out, arrived):
        right = lax.rem(lax.axis_index("x") + 1, 4)
        started = plgpu.get_barrier_semaphore().at[0]
        pl.semaphore_signal(started, device_id=lax.rem(lax.axis_index("x") + 3, 4))
        if not buggy:
            pl.semaphore_wait(started)
        plgpu.remote_ref(out, right)[...] = x[...]
        if buggy:
            pl.semaphore_wait(started)
        pl.semaphore_signal(arrived, device_id=right)
        pl.semaphore_wait(arrived)

    rows, counts = integers((4, 128)), np.zeros((4, 1), np.int32)
    scratch = [plgpu.SemaphoreType.REGULAR]
    function = on_mesh(built(body, X, scratch, skip_device_barrier=True, collective_id=3))
    source = dump(function, rows.ravel())[form]
    result = run_mosaic(source, rows, counts, like(rows), counts, on_error="warn")
    known = "failed" if buggy else "verified"
    assert result.verdict == (known if form == "stablehlo" else "passed")
    assert_same(result.outputs, [np.roll(rows, 1, 0)])


@pytest.mark.parametrize("form", ["debug", "stablehlo"])
def test_several_kernels(dump, form):
    def double(x, out):
        out[...] = x[...] * 2

    source = dump(lambda x: built(double)(increment()(x)), X)[form]
    assert_verified(run_mosaic(source, X, OUT, entry="double"), X * 2)
    assert_verified(run_mosaic(source, X, OUT, entry=0), X + 1)
    with pytest.raises(ValueError, match=r"several kernels.*0 is 'add_one' at line \d+, 1 is 'd"):
        run_mosaic(source, X, OUT)
    with pytest.raises(ValueError, match="no kernels for entry='triple'"):
        run_mosaic(source, X, OUT, entry="triple")


@pytest.mark.parametrize(
    ("arrays", "problem"),
    [
        ([X], "takes 2 arrays, found 1. For an output"),
        ([X, OUT, OUT], "takes 2 arrays, found 3"),
        ([X[:64], OUT], r"argument 0 must be float32\[128\], found float32\[64\]"),
        ([X, like(X.astype(np.int32))], r"argument 1 must be float32\[128\], found int32\[128\]"),
        ([None, OUT], r"argument 0 must be float32\[128\], found object"),
    ],
)
def test_wrong_arguments(dump, arrays, problem):
    with pytest.raises(ValueError, match=problem + r".*add_one\(float32\[128\], float32\[128\]\)"):
        run_mosaic(dump(increment(), X)["debug"], *arrays)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@main_forms
def test_file_from_windows(dump, form, encoding, tmp_path):
    source, path = dump(increment(buggy=True), X)[form], tmp_path / "dump.txt"
    text = source.read_text() if isinstance(source, Path) else source
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    lines = [[at.line for at in fail(each, X, OUT)[0].locations] for each in (path, text)]
    assert lines[0] == lines[1]


def test_text_with_a_byte_order_mark(dump):
    text = codecs.BOM_UTF8.decode() + str(dump(increment(), X)["module"])
    assert_verified(run_mosaic(text, X, OUT), X + 1)


@pytest.mark.parametrize("form", [*LOWERED, *EARLY])
def test_truncated_dump(dump, form):
    source = dump(increment(), X)[form]
    source = source.read_text() if isinstance(source, Path) else source
    for eighths in range(2, 8):
        with pytest.raises(ValueError, match=r"<dump>:\d+: .*cut short"):
            run_mosaic(source[: len(source) * eighths // 8], X, OUT)


@pytest.mark.parametrize(
    "source", ["", "module {\n}\n", "func.func @main() { return }", bytes(range(256))]
)
def test_foreign_file(source):
    with pytest.raises(ValueError, match="holds no module of Mosaic GPU"):
        run_mosaic(source, X, OUT)


def test_foreign_bytecode():
    bytecode = io.BytesIO()
    jax.jit(jnp.sin).lower(X).compiler_ir().operation.write_bytecode(bytecode)
    with pytest.raises(ValueError, match="not a kernel of Mosaic GPU"):
        run_mosaic(bytecode.getvalue(), X, OUT)


def test_hlo_from_a_block_holds_no_kernel():
    with mgpu_interpret.interpret():
        text = jax.jit(increment()).lower(X).as_text()
    with pytest.raises(ValueError, match="lowered in a block"):
        run_mosaic(text, X, OUT)


@newest_jax
def test_dump_that_lacks_a_tensor_map(dump):
    def body(x, out, tile):
        @plgpu.inline_mgpu(arg_types=(plgpu.RefType(), plgpu.RefType()))
        def store(ctx, source, target):
            ctx.async_copy(src_ref=source, dst_ref=target)
            ctx.await_async_copy(0)

        tile[...] = x[...]
        plgpu.commit_smem()
        store(tile, out)

    dumps = dump(built(body, X, [smem()]), X)
    assert_verified(run_mosaic(dumps["debug"], X, OUT), X)
    with pytest.raises(ValueError, match="lacks that copy's tensor map"):
        run_mosaic(dumps["after"], X, OUT)


def test_arch_comes_from_the_module(dump):
    def count_sms(out):
        @plgpu.inline_mgpu(return_type=plgpu.ShapeDtypeStruct((), jnp.int32, plgpu.Layout.WG_SPLAT))
        def read(_):
            i32 = ir.IntegerType.get_signless(32)
            count = mosaic.utils.llvm.inline_asm(i32, [], "mov.u32 $0, %nsmid;", "=r")
            return mosaic.FragmentedArray.splat(count, (), is_signed=True)

        out[...] = jnp.full(128, read())

    out = like(X.astype(np.int32))
    text = dump(built(count_sms, out, semantics=LANE), arch="sm_100a")["debug"]
    result = run_mosaic(text, out)
    assert (result.outputs[0][0], result.arch) == (148, "sm_100a")
    assert run_mosaic(text, out, arch="sm_90a").outputs[0][0] == 132
    with pytest.raises(ValueError, match=r"compute capability 13\.0, which is not modelled"):
        run_mosaic(text.replace("arch_major = 10", "arch_major = 13"), out)
    with pytest.raises(ValueError, match="is for GPU kernels"):
        run_mosaic(text, out, arch="tpu")


def test_rule_that_a_block_demotes_in_jaxs_helpers(dump):
    def step(_, x, out):
        out[...] = x[...] + 1

    def body(x, out):
        spec = [plgpu.BlockSpec((128,), lambda i: (i,))]
        plgpu.emit_pipeline(lambda _, tile: step(_, tile, out), grid=(4,), in_specs=spec)(x)

    x = np.tile(X, 4)
    source = dump(built(body), x)["stablehlo"]
    [finding] = fail(source, x, OUT)
    assert "pipeline.py, severity={'PX3': 'warning'}" in finding.fix
    assert run_mosaic(source, x, OUT, severity={"PX3": "warning"}).verdict == "passed"


def test_reports(dump, tmp_path):
    path, report, page = tmp_path / "dump.json", tmp_path / "report.json", tmp_path / "report.html"
    path.write_text(dump(increment(buggy=True), X)["debug"])
    fail(path, X, OUT, report=[report, page])
    assert json.loads(report.read_text())["findings"][0]["locations"][0]["file"] == str(path)
    assert "cp.async.bulk" in page.read_text()
    with pytest.raises(ValueError, match="it is the program"):
        run_mosaic(path, X, OUT, report=path)
