"""By default a kernel is verified only if its lowered run is, and has that run's values."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.mosaic import gpu as mosaic
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.extend.mlir import ir
from jax.sharding import PartitionSpec as P
from jaxlib.mlir.dialects import arith, llvm
from kernels import (
    HANDOVER_RACE,
    SWIZZLED,
    TWO_WARPGROUPS,
    X,
    assert_finding,
    assert_same,
    handover,
    kernel,
    like,
    marks,
    newest_jax,
    run_clean,
    run_failing,
)
from mgpu_interpret import KernelError, interpret, lower, run

LANE, WARPGROUP = (
    plgpu.CompilerParams(lowering_semantics=semantics)
    for semantics in (plgpu.LoweringSemantics.Lane, plgpu.LoweringSemantics.Warpgroup)
)
COUNTS = np.arange(256, dtype=np.int32)
each_level = pytest.mark.parametrize("level", [None, "warpgroup", "lowered"])


def copy(x, out):
    out[...] = x[...]


def sums_sharing_scratch():
    def body(x, out):
        own = lax.axis_index("wg")
        out[own] = jnp.full((128,), jnp.sum(x[own]))

    x = np.stack([X, 2 * X])
    return kernel(body, x, compiler_params=WARPGROUP, **TWO_WARPGROUPS), [x]


def scalar_in_place():
    def body(out, cell):
        cell[0] = jnp.int32(0)
        cell[0] = cell[0] + 1
        out[...] = jnp.full((128,), cell[0])

    return kernel(body, COUNTS[:128], [plgpu.SMEM((1,), np.int32)], compiler_params=WARPGROUP), []


def read_after_atomic(**options):
    def body(x, out, tile):
        tile[...] = jnp.zeros_like(tile)
        plgpu.atomic_add(tile, x[...])  # adds
        out[...] = tile[128:256]  # reads

    scratch = [plgpu.SMEM((256,), np.int32)]
    return kernel(body, COUNTS[:128], scratch, compiler_params=LANE, **options), [COUNTS]


def warps_lapped_by_mmas():
    def body(out, a, b, acc, done):
        a[...], b[...] = jnp.ones_like(a), jnp.ones_like(b)
        plgpu.commit_smem()
        for step in range(2):
            plgpu.tcgen05_mma(acc, a, b, done, accumulate=step > 0)
            plgpu.barrier_wait(done)
        out[...] = plgpu.async_load_tmem(acc)
        plgpu.wait_load_tmem()

    scratch = [plgpu.SMEM((rows, 64), np.float16, transforms=SWIZZLED) for rows in (128, 64)]
    scratch += [plgpu.TMEM((128, 64), np.float32), plgpu.Barrier(orders_tensor_core=True)]
    return kernel(body, np.empty((128, 64), np.float32), scratch, compiler_params=WARPGROUP), []


@pytest.mark.parametrize(
    ("make", "rule"),
    [
        pytest.param(sums_sharing_scratch, "HB1", marks=newest_jax),
        pytest.param(scalar_in_place, "HB1", marks=newest_jax),
        (read_after_atomic, "HB2"),
        pytest.param(warps_lapped_by_mmas, "MB7", marks=newest_jax),
    ],
)
def test_what_only_lanes_show_is_an_error(make, rule):
    function, inputs = make()
    run_clean(function, *inputs, level="warpgroup")
    assert run_failing(function, *inputs)[0].rule == rule
    with pytest.raises(KernelError) as caught:
        run(lower(function, *inputs), *inputs)
    assert caught.value.findings[0].rule == rule


def test_a_sync_only_run_shows_it_too():
    function, inputs = read_after_atomic()
    [race] = run_failing(function, *inputs, sync_only=True)
    assert_finding(race, "HB2", "tile", "adds", "reads")
    with pytest.raises(KernelError, match="HB2"):
        run(lower(function, *inputs), like(COUNTS), sync_only=True)


def test_it_is_a_warning_in_a_kernel_for_an_interpreter():
    function, inputs = read_after_atomic(interpret=True)
    with interpret() as session:
        assert_same(function(*inputs), COUNTS[128:])
    [race] = session.findings
    assert (session.verdict, race.severity, marks(race)) == ("passed", "warning", {"adds", "reads"})


def test_warpgroup_grain_lists_what_it_trusts():
    with interpret(level="warpgroup") as chosen:
        kernel(copy)(X)
    with interpret() as default:
        kernel(copy)(X)
    assert [each.id for each in chosen.assumptions] == ["warpgroup-grain"]
    assert "warpgroup-grain" not in [each.id for each in default.assumptions]
    assert run_failing(kernel(copy), X, level="warpgroup", strict=True)


def test_a_defect_that_both_levels_find_is_reported_once():
    with interpret(on_error="warn") as session:
        handover(buggy=True)(X)
    [race] = [each for each in session.findings if each.severity == "error"]
    assert_finding(race, *HANDOVER_RACE)
    assert (session.launches, "lane" in race.message) == (1, False)


def test_a_kernel_prints_and_updates_once(capsys):
    def function(x):
        ref = jax.new_ref(x)

        def body():
            pl.debug_print("once")
            ref[...] += 1

        pl.kernel(body, out_type=(), mesh=plgpu.Mesh())()
        return ref[...]

    assert_same(run_clean(jax.jit(function), X), X + 1)
    assert_same(run(lower(function, X), X).outputs, [X + 1])
    assert capsys.readouterr().out == "once\n" * 2


@each_level
@pytest.mark.parametrize(
    ("function", "given", "expected"),
    [
        (jnp.sign, [np.nan, -np.nan, -0.0, 3], [1, -1, 0, 1]),
        (lambda x: x.astype(jnp.float8_e8m0fnu), [2.5, 4, 300, 1.001], [4, 4, 512, 2]),
        (lambda x: x.astype(jnp.float4_e2m1fn), [np.nan, -9, 2.5, -0.0], [6, -6, 2, -0.0]),
    ],
    ids=["sign", "e8m0", "e2m1"],
)
def test_values_are_those_of_the_lowering(function, given, expected, level):
    def body(x, out):
        out[...] = function(x[...])

    x = np.resize(np.float32(given), 1024)
    out = run_clean(kernel(body, jax.eval_shape(function, x)), x, arch="sm_100a", level=level)
    assert np.asarray(out[:4], np.float32).tobytes() == np.float32(expected).tobytes()


@each_level
def test_approx_math_flushes_subnormals(level):
    def body(x, out):
        out[...] = jnp.exp(x[...])

    function = kernel(body, compiler_params=plgpu.CompilerParams(approx_math=True))
    assert_same(run_clean(function, np.full(128, -100, np.float32), level=level), 0 * X)


def test_a_sum_has_the_order_of_the_lanes():
    def body(x, out):
        out[...] = jnp.full((128,), jnp.sum(x[...]))

    x = np.random.default_rng(0).normal(size=4096).astype(np.float32)
    function = kernel(body, x[:128])
    lowered = run_clean(function, x, level="lowered")
    assert run_clean(function, x, level="warpgroup")[0] != lowered[0]
    assert_same(run_clean(function, x), lowered)
    assert_same(run(lower(function, x), x).outputs, [lowered])


def assert_passed(function, *args, reason, **options):
    with interpret(**options) as session:
        outputs = function(*args)
    [doubt] = session.unverified
    assert (session.verdict, reason in doubt.message) == ("passed", True)
    return outputs, session.findings


def test_the_lanes_of_a_large_launch_are_checked_too():
    def body(x, out):
        pl.when(lax.axis_index("block") == 0)(lambda: copy(x, out))

    function = kernel(body, grid=(20_000,), grid_names=("block",))
    assert_same(run_clean(function, X), X)
    result = run(lower(function, X), X)
    assert (result.verdict, result.findings) == ("verified", [])


def test_lanes_that_reach_the_limit_of_steps_say_how_to_raise_it():
    def body(count, x, out):
        pl.loop(0, count[0])(lambda _: copy(x, out))

    count, reason = np.int32([3000]), "max_steps="
    outputs, _ = assert_passed(kernel(body), count, X, reason=reason, max_steps=100_000)
    assert_same(outputs, X)
    result = run(lower(kernel(body), count, X), count, X, max_steps=100_000)
    assert (result.verdict, reason in result.unverified[0].message) == ("passed", True)


def test_lanes_run_what_warpgroup_grain_does_not_model():
    @plgpu.inline_mgpu()
    def meet_in_halves(_):
        i32 = ir.IntegerType.get_signless(32)
        half = arith.divui(mosaic.thread_idx(), mosaic.c(64, i32))
        number = arith.addi(half, mosaic.c(5, i32))
        void = ir.Type.parse("!llvm.void")
        llvm.inline_asm(void, [number], "bar.sync $0, 64;", "r", has_side_effects=True)

    def body(x, out):
        meet_in_halves()
        copy(x, out)

    run_failing(kernel(body), X, level="warpgroup", verdict="incomplete")
    assert_same(run_clean(kernel(body), X), X)


def test_a_kernel_that_would_not_compile_says_so():
    with interpret() as session:
        assert_same(kernel(copy, X[:100])(X[:100]), X[:100])
    result = run(lower(kernel(copy, X[:100]), X[:100]), X[:100])
    for done in (session, result):
        [warning] = done.findings
        assert (done.verdict, "JAX cannot compile it" in warning.message) == ("passed", True)
    for_interpreter = kernel(copy, X[:100], interpret=True)
    assert assert_passed(for_interpreter, X[:100], reason="JAX cannot compile it")[1] == []


def test_a_primitive_that_cannot_compile_is_an_error_where_no_run_goes():
    def body(x, out):
        copy(x, out)

        @pl.when(x[0] < 0)
        def _():
            out[...] = jnp.cumsum(x[...])  # sums

    [error] = [each for each in run_failing(kernel(body), X) if each.severity == "error"]
    assert (error.rule, marks(error)) == ("CAP5", {"sums"})


def test_so_is_an_instruction_that_the_gpu_lacks():
    def body(x, out):
        copy(x, out)

        @pl.when(x[0] < 0)
        def _():
            plgpu.wgmma_wait(0)  # waits

    run_clean(kernel(body), X, arch="sm_90a")
    error = next(f for f in run_failing(kernel(body), X, arch="sm_100a") if f.severity == "error")
    assert (error.kind, marks(error)) == ("resource-limit", {"waits"})


def on_mesh(function, devices=None):
    mesh = jax.sharding.Mesh(devices or jax.devices(), ["x"])
    return jax.shard_map(function, mesh=mesh, in_specs=P("x"), out_specs=P("x"), check_vma=False)


def test_a_kernel_that_keeps_to_its_device_has_its_lanes_checked():
    assert_same(run_clean(on_mesh(kernel(copy)), np.tile(X, 4)), np.tile(X, 4))
    [race] = run_failing(on_mesh(read_after_atomic()[0]), np.tile(COUNTS, 4))
    assert race.rule == "HB2"


@pytest.mark.parametrize("level", [None, "lowered"])
def test_so_has_one_that_names_an_axis_and_runs_only_lowered(level):
    """JAX then loads the device's index, and drops it."""

    @plgpu.inline_mgpu(arg_types=(plgpu.Layout.WG_SPLAT,))
    def meet_if(_, flag):
        void, text = ir.Type.parse("!llvm.void"), "@$0 bar.sync 5, 128;"
        llvm.inline_asm(void, [flag.registers[()]], text, "b", has_side_effects=True)

    def body(x, out):
        meet_if(lax.axis_index("i") == 0)
        out[...] = 2 * x[...]

    function, x = on_mesh(kernel(body, grid=(1,), grid_names=("i",))), np.tile(X, 4)
    assert_same(run_clean(function, x, level=level), 2 * x)


def test_so_has_one_that_reaches_others():
    @plgpu.inline_mgpu()
    def meet_one_lane(_):
        void, text = ir.Type.parse("!llvm.void"), "bar.sync 5, 128;"
        with mosaic.single_thread(scope=mosaic.ThreadSubset.WARP):
            llvm.inline_asm(void, [], text, "", has_side_effects=True)

    def body(extra, x, out):
        copy(x, plgpu.remote_ref(out, (lax.axis_index("x") + 1) % 4))
        extra()
        arrived = pl.get_global(plgpu.SemaphoreType.REGULAR)
        pl.semaphore_signal(arrived, device_id=(lax.axis_index("x") + 1) % 4)
        pl.semaphore_wait(arrived)

    def make(extra):
        return on_mesh(kernel(functools.partial(body, extra), compiler_params=LANE))

    x = np.arange(512, dtype=np.float32)
    assert_same(run_clean(make(lambda: None), x), np.roll(x, 128))
    assert {finding.rule for finding in run_failing(make(meet_one_lane), x)} == {"LN1"}


def test_a_mesh_that_jax_refuses_is_not_verified():
    def body(x, out):
        out[...] = x[...] + lax.axis_index("x")

    function = on_mesh(kernel(body), jax.devices()[::-1])
    assert_passed(function, np.tile(X, 4), reason="devices are out of order")


@each_level
def test_a_dependent_launch_is_not_verified_by_itself(level):
    def body(x, out):
        plgpu.griddepcontrol_wait()
        copy(x, out)

    assert_passed(kernel(body), X, reason="checks their overlap", level=level)


@pytest.mark.parametrize("level", ["warpgroup", "lowered"])
def test_a_predicated_named_barrier(level):
    @plgpu.inline_mgpu(arg_types=(plgpu.Layout.WG_SPLAT,))
    def meet_if(_, flag):
        void, text = ir.Type.parse("!llvm.void"), "@$0 bar.sync 5, 256;"
        llvm.inline_asm(void, [flag.registers[()]], text, "b", has_side_effects=True)

    def body(meeting, x, out, slot):
        own = lax.axis_index("wg")
        pl.when(own == 0)(lambda: copy(x, slot))
        meet_if(meeting(own))
        pl.when(own == 1)(lambda: copy(slot, out))

    def make(meeting):
        scratch = [plgpu.SMEM(X.shape, X.dtype)]
        bound = functools.partial(body, meeting)
        return kernel(bound, X, scratch, num_threads=3, thread_name="wg", compiler_params=LANE)

    assert_same(run_clean(make(lambda own: own < 2), X, level=level), X)
    assert "HB1" in [each.rule for each in run_failing(make(lambda own: own != 1), X, level=level)]
