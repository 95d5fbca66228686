"""Prints and checks in kernels, and what is reported as not modelled."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import (
    X,
    assert_same,
    at_warpgroup_grain,
    check,
    kernel,
    marks,
    run_clean,
    run_failing,
    smem,
)
from mgpu_interpret import interpret


def copying(prologue, scratch=(), **options):
    def body(x, out, *scratch):
        prologue(x, *scratch)
        out[...] = x[...]

    return kernel(body, X, scratch, **options)


def test_debug_print_of_scalars(capsys):
    def prologue(x):
        pl.debug_print('100% "plain" é')
        block = lax.axis_index("block")
        pl.debug_print("{} {} {} {}", block - 3, x[3] / 2, x[1] > 0, (~block).astype(jnp.uint32))
        pl.debug_print("{} and {}", x[5].astype(ml_dtypes.bfloat16), 7)

    run_clean(copying(prologue, grid=(1,), grid_names=("block",)), X)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == '100% "plain" é'
    assert [float(word) for word in lines[1].split()] == [-3, 1.5, 1, 2**32 - 1]
    assert [float(word) for word in lines[2].split(" and ")] == [5, 7]


@at_warpgroup_grain
def test_debug_print_of_an_array(capsys):
    def prologue(x):
        pl.debug_print("x{}!", x[:4].reshape(2, 2).astype(jnp.int32))

    run_clean(copying(prologue), X)
    assert capsys.readouterr().out == "x[0, 0]: 0!\nx[0, 1]: 1!\nx[1, 0]: 2!\nx[1, 1]: 3!\n"


def test_debug_check_runs_only_when_it_is_enabled():
    def prologue(x):
        pl.debug_check(x[0] == 0, "x starts at 0")  # checks

    function = jax.jit(copying(prologue))
    assert_same(run_clean(function, X + 1), X + 1)
    with pl.enable_debug_checks(True):
        assert_same(run_clean(function, X), X)
        [finding] = run_failing(function, X + 1)
    assert (finding.kind, marks(finding)) == ("assertion", {"checks"})
    assert "x starts at 0" in finding.message
    run_clean(function, X + 1)


def test_print_layout(capfd):
    def body(x, out):
        value = plgpu.layout_cast(x[...], plgpu.Layout.WG_STRIDED((128,), vec_size=1))
        plgpu.print_layout("layout: {}", value)
        out[...] = value

    check(body, [X], X)
    assert (
        capfd.readouterr().out.count("layout: WGStridedFragLayout(shape=(128,), vec_size=1)") == 1
    )


@at_warpgroup_grain
def test_a_primitive_that_is_not_modelled_stops_only_a_run_that_reaches_it():
    def body(x, out):
        out[...] = x[...]

        @pl.when(x[0] > 0)
        def _():
            out[...] = lax.digamma(x[...]) + 1  # special

    assert_same(run_clean(kernel(body), X), X)
    [finding] = run_failing(kernel(body), X + 1, verdict="incomplete", on_error="warn")
    assert (finding.kind, marks(finding)) == ("unsupported", {"special"})
    assert "the primitive 'digamma'" in finding.message


@pytest.mark.parametrize(
    ("prologue", "message"),
    [
        (
            lambda x: pl.debug_print("{}", x.reshape(2, 64).bitcast(jnp.int32)[0, 0]),
            "BitcastTransform",
        ),
        (lambda x: pl.debug_print("{}", x[0].astype(jnp.complex64).real), "complex64"),
        (lambda x: pl.debug_print("{}", jax.random.bits(jax.random.key(0))), "random"),
        (lambda x: pl.debug_print("{}", x[jnp.arange(2)].sum()), "array of indices"),
        (lambda x: pl.debug_print("{}", (x[0] + 1j).real), "complex64"),
    ],
    ids=["transform", "complex", "key", "indices", "complex literal"],
)
@at_warpgroup_grain
def test_what_is_not_modelled_is_reported_with_its_line(prologue, message):
    [finding] = run_failing(copying(prologue), X, verdict="incomplete")
    assert message in finding.message
    assert finding.locations[0].line == prologue.__code__.co_firstlineno


def test_an_argument_of_a_type_that_is_not_modelled():
    x = X.astype(np.complex64)
    [finding] = run_failing(kernel(lambda x, out: None, x), x, verdict="incomplete")
    assert (finding.kind, "complex64" in finding.message) == ("unsupported", True)


def test_a_kernel_with_an_empty_array():
    def body(x, nothing, out):
        out[...] = x[...]

    check(body, [X, X[:0]], X)


@pytest.mark.parametrize(
    ("prologue", "params", "message"),
    [
        (lambda x: None, {"unsafe_no_auto_barriers": True}, "unsafe_no_auto_barriers"),
        (lambda x: None, {"profile_space": 8, "profile_dir": "traces"}, "profiler"),
        (lambda x: plgpu.griddepcontrol_launch_dependents(), {}, "next kernel"),
    ],
)
def test_what_is_not_checked_makes_the_run_say_so(prologue, params, message):
    with interpret(level="warpgroup") as session:
        out = copying(prologue, compiler_params=plgpu.CompilerParams(**params))(X)
    assert_same(out, X)
    [finding] = session.findings
    assert (finding.kind, message in finding.message) == ("unsupported", True)


def test_hints_change_nothing():
    def prologue(x):
        pl.delay(10)
        plgpu.set_max_registers(40, action="decrease")

    assert_same(run_clean(copying(prologue), X), X)


def test_a_kernel_that_mosaic_gpu_refuses_is_refused_with_its_line():
    def prologue(x, tile, ring):
        plgpu.barrier_arrive(ring)  # which one?

    function = copying(prologue, [smem(), plgpu.Barrier(num_barriers=2)])
    with pytest.raises(ValueError, match="'ring' holds 2 barriers") as caught, interpret():
        function(X)
    assert f"{__file__}:{prologue.__code__.co_firstlineno + 1}" in "".join(caught.value.__notes__)
