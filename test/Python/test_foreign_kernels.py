"""Kernels that are not written for the block's backend."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from kernels import X, assert_same, handover, integers, like, run_failing
from mgpu_interpret import interpret


def _call(body, out=X, **options):
    return pl.pallas_call(body, like(out), interpret=True, **options)


def _increment(x, out):
    out[...] = x[...] + 1


def _number(x, out):
    out[pl.program_id(0)] = x[0] + pl.program_id(0)


def _multiply(a, b, out):
    out[...] = a[...] @ b[...]


def _add_to_start(_, out):
    out[:8] += 1


BLOCKS = {
    "in_specs": [pl.BlockSpec((32,), lambda i: 3 - i)],
    "out_specs": pl.BlockSpec((32,), lambda i: i),
}
A, B = integers((6, 5)), integers((5, 4))
RUN = {
    "blocks": (_call(_increment, grid=(4,), **BLOCKS), [X]),
    "parts of one block": (_call(_number, grid=(128,)), [X]),
    "vmap": (jax.vmap(_call(_increment, grid=(4,), **BLOCKS)), [np.stack([X, -X])]),
    "scalar": (_call(_increment, X[0]), [X[3]]),
    "alias": (_call(_add_to_start, input_output_aliases={0: 0}), [X]),
    "product": (
        _call(
            _multiply,
            A @ B,
            grid=(3,),
            in_specs=[pl.BlockSpec((2, 5), lambda i: (i, 0)), pl.BlockSpec()],
            out_specs=pl.BlockSpec((2, 4), lambda i: (i, 0)),
        ),
        [A, B],
    ),
}


@pytest.mark.parametrize(("function", "args"), RUN.values(), ids=RUN)
def test_a_call_without_a_backend_runs_here_with_jaxs_values(function, args):
    with interpret() as session:
        out = function(*args)
    assert_same(out, function(*args))
    assert (session.verdict, session.launches, session.unchecked) == ("passed", 1, [])
    [finding] = session.findings
    assert "the threads of a program are not checked" in finding.message


def test_programs_that_write_one_block_race():
    [finding] = run_failing(_call(_increment, grid=(2,)), X)
    assert (finding.rule, finding.locations[0].file) == ("HB1", __file__)


def _sort(x, out):
    out[...] = jnp.sort(x[...])


EDGE = pl.BlockSpec((48,), lambda i: i)
LEFT = {
    "for a TPU": (_call(_increment, compiler_params=pltpu.CompilerParams()), "_increment", X + 1),
    "not modelled": (_call(_sort), "_sort", X),
    "edge block": (
        _call(_increment, grid=(3,), in_specs=[EDGE], out_specs=EDGE),
        "_increment",
        X + 1,
    ),
}


@pytest.mark.parametrize(("function", "name", "expected"), LEFT.values(), ids=LEFT)
def test_a_kernel_that_is_left_to_jax_is_named_and_caps_the_verdict(
    function, name, expected, capsys
):
    compiled = jax.jit(function)
    # The second block compiles nothing.
    for _ in range(2):
        with interpret() as session:
            handover()(X)
            assert_same(compiled(X), expected)
        assert (session.verdict, session.launches) == ("passed", 1)
        [place] = session.unchecked
        assert place.file == __file__
        assert f"'{name}' is not written for Mosaic GPU, so it is left" in capsys.readouterr().err


def test_a_block_whose_kernels_are_all_left_to_jax_is_incomplete(capsys):
    with interpret() as session:
        _call(_sort)(X)
    assert (session.verdict, session.launches) == ("incomplete", 0)
    assert "no kernel was checked" in capsys.readouterr().err


def test_a_gpu_kernel_that_jax_refuses_in_a_tpu_block_is_named():
    with interpret("tpu") as session, pytest.raises(ValueError, match="interpret mode"):
        handover()(X)
    [place] = session.unchecked
    assert "'body' is not written for a TPU" in place.message


def test_a_severity_makes_an_unchecked_kernel_an_error():
    [finding] = run_failing(_call(_sort), X, severity={"RUN3": "error"})
    assert "left to JAX" in finding.message
