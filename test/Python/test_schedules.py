"""Verdicts, exploring and replays, as a Pallas user meets them."""

import re

import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import TWO_WARPGROUPS, X, handover, kernel, smem
from mgpu_interpret import KernelError, interpret


def eager_reader():
    """If its test passes at once, warpgroup 1 reads what warpgroup 0 writes after arriving."""

    def body(x, out, slot, ready):
        @pl.when(lax.axis_index("wg") == 0)
        def _():
            slot[...] = x[...]
            plgpu.barrier_arrive(ready)
            out[...] = x[...]

        @pl.when(lax.axis_index("wg") == 1)
        def _():
            def use_it():
                slot[...] = out[...]

            lax.cond(plgpu.barrier_test(ready), use_it, lambda: plgpu.barrier_wait(ready))

    return kernel(body, X, [smem(X), plgpu.Barrier()], **TWO_WARPGROUPS)


def test_a_failure_names_the_option_that_repeats_it():
    with pytest.raises(KernelError) as found, interpret() as session:
        eager_reader()(X)
    assert session.schedules > 1
    (name,) = re.findall(r'replay="(.*?)"', str(found.value))
    with pytest.raises(KernelError) as again, interpret(replay=name) as session:
        eager_reader()(X)
    assert session.schedules == 1
    assert [f.message for f in again.value.findings] == [f.message for f in found.value.findings]


def test_passed_points_at_the_line_that_left_the_choice():
    with interpret(max_schedules=1, level="warpgroup") as session:
        np.testing.assert_array_equal(eager_reader()(X), X)
    (doubt,) = session.unverified
    assert (session.verdict, doubt.file) == ("passed", __file__)
    assert "can pass or fail" in doubt.message


def test_a_kernel_without_automatic_barriers_is_not_verified():
    params = plgpu.CompilerParams(unsafe_no_auto_barriers=True)
    with interpret(level="warpgroup") as session:
        handover(compiler_params=params)(X)
    assert session.verdict == "passed"


def test_a_bad_schedule_is_refused_at_once():
    with pytest.raises(ValueError, match=r"replay takes a schedule .* found 'latest'"):
        interpret(replay="latest")
