"""Kernels run as JAX's own lowering makes them, lane by lane."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import pallas as pl
from jax.experimental.mosaic import gpu as mosaic
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.extend.mlir import ir
from jax.sharding import PartitionSpec as P
from jaxlib.mlir.dialects import arith, llvm, memref
from kernels import (
    HANDOVER_RACE,
    SWIZZLED,
    X,
    assert_finding,
    assert_same,
    check_twin,
    handover,
    integers,
    kernel,
    like,
    marks,
    product,
    run_clean,
    run_failing,
    smem,
    twins,
)
from mgpu_interpret import interpret, lower, run

both_semantics = pytest.mark.parametrize(
    "semantics", list(plgpu.LoweringSemantics), ids=lambda each: each.name
)
NO_BARRIERS = plgpu.CompilerParams(unsafe_no_auto_barriers=True)


def copy(x, out):
    out[...] = x[...]


def is_lowered(function, *args, **options):
    return '"gpu.launch"' in lower(function, *args, **options)


@twins
@both_semantics
def test_a_race_between_warpgroups_names_its_ref_and_lines(semantics, buggy):
    function = handover(buggy, compiler_params=plgpu.CompilerParams(lowering_semantics=semantics))
    check_twin(buggy, function, [X], X + 1, HANDOVER_RACE, level="lowered")


def shifted(**params):
    """Each warp reads what the next one has stored."""

    def body(x, out, ring):
        ring[pl.ds(0, 128)] = x[...]  # stores
        out[...] = ring[pl.ds(32, 128)]  # loads

    def with_tail(x, out, ring):
        ring[pl.ds(128, 128)] = x[...]
        plgpu.commit_smem()
        body(x, out, ring)

    scratch = [plgpu.SMEM((256,), X.dtype)]
    return kernel(with_tail, X, scratch, compiler_params=plgpu.CompilerParams(**params))


@twins
@both_semantics
def test_two_warps_race_only_without_automatic_barriers(semantics, buggy):
    function = shifted(lowering_semantics=semantics, unsafe_no_auto_barriers=buggy)
    race = ("HB1", "ring", "stores", "loads")
    check_twin(buggy, function, [X], np.roll(X, -32), race, level="lowered")


def test_the_default_finds_that_race():
    [race] = run_failing(shifted(unsafe_no_auto_barriers=True), X)
    assert_finding(race, "HB1", "ring", "stores", "loads")


def tripled(when=lambda x: True):
    array = plgpu.Layout.WG_STRIDED(X.shape, vec_size=1)

    @plgpu.inline_mgpu(
        arg_types=(array,), return_type=plgpu.ShapeDtypeStruct(X.shape, X.dtype, layout=array)
    )
    def triple(_, value):
        return value + value + value

    def body(x, out):
        out[...] = x[...]

        @pl.when(when(x))
        def _():
            out[...] = triple(plgpu.layout_cast(x[...], array))  # computes

    return kernel(body)


def test_the_default_runs_a_body_that_computes():
    assert_same(run_clean(tripled(), X), 3 * X)


def counting():
    @plgpu.inline_mgpu(arg_types=(plgpu.RefType(),))
    def count(_, ref):
        first = [mosaic.c(0, ir.IndexType.get())]
        value = memref.load(ref, first)  # loads
        memref.store(arith.addf(value, mosaic.c(1, value.type)), ref, first)  # stores

    def body(x, out):
        out[...] = x[...]
        count(out)

    return kernel(body)


def test_the_default_finds_a_race_between_the_lanes_of_a_body():
    findings = run_failing(counting(), X)
    assert {finding.rule for finding in findings} == {"HB1"}
    assert {"loads", "stores"} in map(marks, findings)


def test_which_kernels_lower_writes_as_lanes():
    assert is_lowered(kernel(copy), X)
    assert is_lowered(kernel(copy, compiler_params=NO_BARRIERS), X)
    assert not is_lowered(kernel(copy, compiler_params=NO_BARRIERS, interpret=True), X)
    assert not is_lowered(tripled(), X, level="warpgroup")


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda: kernel(copy, compiler_params=NO_BARRIERS), "unsafe_no_auto_barriers"),
        (lambda: tripled(when=lambda x: x[0] < 0), "inline_mgpu"),
        (counting, "inline_mgpu"),
    ],
    ids=["no barriers", "a body that is not reached", "a body that runs"],
)
def test_such_a_kernel_is_never_verified_at_warpgroup_grain(function, reason):
    with interpret(level="warpgroup") as session:
        function()(X)
    text = lower(function(), X, level="warpgroup")
    for done in (session, run(text, X)):
        [finding] = done.findings
        assert (done.verdict, reason in finding.message) == ("passed", True)
        assert list(map(str, done.unverified)) == [str(finding.locations[0])]


def test_a_body_that_computes_stops_a_run_at_warpgroup_grain():
    [finding] = run_failing(tripled(), X, verdict="incomplete", level="warpgroup")
    assert (finding.kind, marks(finding)) == ("unsupported", {"computes"})


def test_what_would_not_compile_raises_jaxs_own_error():
    def body(x, out, large):
        copy(x, out)

    def odd(x, out):
        out[pl.ds(0, 100)] = x[pl.ds(0, 100)]

    function = kernel(body, X, [plgpu.SMEM((1 << 16,), X.dtype)])
    with pytest.raises(ValueError, match="exceeds available shared memory"):
        run_clean(function, X, level="lowered")
    with pytest.raises(Exception) as on_gpu:
        jax.jit(kernel(odd)).trace(X).lower(lowering_platforms=("cuda",))
    with pytest.raises(on_gpu.type) as here:
        run_clean(kernel(odd), X, level="lowered")
    assert str(here.value) == str(on_gpu.value)


@both_semantics
def test_matmul_through_tensor_maps_and_wgmma(semantics):
    a, b = integers((64, 128), np.float16), integers((128, 64), np.float16, seed=1)

    def body(a_gmem, b_gmem, out, a_smem, b_smem, loaded):
        plgpu.copy_gmem_to_smem(a_gmem, a_smem, loaded)
        plgpu.copy_gmem_to_smem(b_gmem, b_smem, loaded)
        plgpu.barrier_wait(loaded)

        def multiply(accumulator):
            plgpu.wgmma(accumulator, a_smem, b_smem)
            return accumulator[...]

        out[...] = pl.run_scoped(multiply, plgpu.ACC((64, 64), jnp.float32))

    scratch = [smem(x, transforms=SWIZZLED) for x in (a, b)] + [plgpu.Barrier(num_arrivals=2)]
    params = plgpu.CompilerParams(lowering_semantics=semantics)
    function = kernel(body, product(a, b), scratch, compiler_params=params)
    assert_same(run_clean(function, a, b, level="lowered"), product(a, b))


def test_tensor_memory_picks_blackwell():
    x = integers((128, 32))

    def body(x, out, held):
        plgpu.async_store_tmem(held, plgpu.load(x, layout=plgpu.Layout.TCGEN05, optimized=False))
        plgpu.commit_tmem()
        out[...] = plgpu.async_load_tmem(held)
        plgpu.wait_load_tmem()

    params = plgpu.CompilerParams(lowering_semantics=plgpu.LoweringSemantics.Warpgroup)
    function = kernel(body, x, [plgpu.TMEM(x.shape, x.dtype)], compiler_params=params)
    assert_same(run_clean(function, x, level="lowered"), x)


def signalling():
    def body(x, out, flag):
        pl.semaphore_signal(flag)
        pl.semaphore_wait(flag)
        out[...] = x[...] * 2

    return kernel(body, X, [plgpu.SemaphoreType.REGULAR], compiler_params=NO_BARRIERS)


def test_lower_puts_kernels_of_both_levels_into_one_program():
    def function(x):
        return signalling()(kernel(copy, interpret=True)(x + 1)) - 3

    text = lower(function, like(X))
    assert ("mgpu.launch " in text, '"gpu.launch"' in text) == (True, True)
    result = run(text, X)
    assert (result.verdict, [each.kind for each in result.findings]) == ("passed", ["unsupported"])
    assert_same(result.outputs, [2 * X - 1])


def test_the_profiler_writes_the_users_scopes(tmp_path):
    def body(x, out):
        with jax.named_scope("copying"):
            copy(x, out)

    params = plgpu.CompilerParams(profile_space=16, profile_dir=str(tmp_path))
    with interpret(level="lowered"):
        assert_same(kernel(body, compiler_params=params)(X), X)
        jax.effects_barrier()
    [trace] = tmp_path.iterdir()
    events = json.loads(trace.read_text())["traceEvents"]
    assert {event["name"] for event in events} == {"Init", "copying"}


def test_pallas_call():
    call = pl.pallas_call(copy, out_shape=like(X), compiler_params=NO_BARRIERS)
    with interpret() as session:
        assert_same(call(X), X)
    # Later JAX cannot compile it.
    assert session.verdict == ("verified" if jax.__version__ == "0.11.0" else "passed")


def test_a_kernel_that_asks_for_its_device_runs_lowered():
    def body(x, out):
        out[...] = x[...] + jax.lax.axis_index("x")

    mesh, x = jax.sharding.Mesh(jax.devices(), ["x"]), np.zeros(512, np.float32)
    function = jax.shard_map(
        kernel(body, compiler_params=NO_BARRIERS),
        mesh=mesh,
        in_specs=P("x"),
        out_specs=P("x"),
        check_vma=False,
    )
    with interpret() as session:
        assert_same(function(x), np.arange(4, dtype=np.float32).repeat(128))
    assert (session.verdict, session.launches, session.findings) == ("verified", 4, [])


def test_an_unknown_instruction_is_unsupported_at_its_line():
    @plgpu.inline_mgpu()
    def strange(_):
        void = ir.Type.parse("!llvm.void")
        llvm.inline_asm(void, [], "frobnicate.sync;", "", has_side_effects=True)  # here

    def body(x, out):
        strange()
        copy(x, out)

    [finding] = run_failing(kernel(body), X, verdict="incomplete")
    assert (finding.kind, marks(finding)) == ("unsupported", {"here"})
    assert "frobnicate" in finding.message


@pytest.mark.parametrize(
    ("options", "message"),
    [({"level": "lane"}, "found 'lane'"), ({"level": "lowered", "arch": "tpu"}, "for GPU kernels")],
)
def test_a_bad_level_is_refused_at_once(options, message):
    with pytest.raises(ValueError, match=message):
        interpret(**options)
