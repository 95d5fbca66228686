"""The options of JAX's own interpreter, inside a block."""

import logging

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax._src.pallas.mosaic_gpu.interpret.interpret_pallas_call import get_races
from jax._src.pallas.mosaic_gpu.interpret.params import (
    InterpretGPUParams,
    LoggingMode,
    force_gpu_interpret_mode,
)
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import (
    HANDOVER_RACE,
    X,
    assert_finding,
    assert_same,
    check_twin,
    handover,
    integers,
    kernel,
    like,
    marks,
    newest_jax,
    read_unwritten,
    run_clean,
    run_failing,
    smem,
    twins,
)
from mgpu_interpret import interpret

CHECKED = InterpretGPUParams(detect_races=True)
SKIPPING = InterpretGPUParams(skip_floating_point_ops=True)


@twins
def test_races_are_detected(buggy):
    check_twin(buggy, handover(buggy, interpret=CHECKED), [X], X + 1, HANDOVER_RACE)


def test_interpret_true_detects_races():
    check_twin(True, handover(True, interpret=True), [X], None, HANDOVER_RACE)


def test_the_default_params_hide_no_race():
    check_twin(True, handover(True, interpret=InterpretGPUParams()), [X], None, HANDOVER_RACE)


@newest_jax
def test_a_severity_of_the_block_wins():
    function = handover(True, interpret=InterpretGPUParams(on_race="warn"))
    check_twin(True, function, [X], None, HANDOVER_RACE, severity={"data-race": "error"})


def test_get_races_tells_of_the_latest_launch():
    for buggy in (True, False):
        with interpret(on_error="warn"):
            handover(not buggy, interpret=CHECKED)(X)
            handover(buggy, interpret=CHECKED)(X)
            assert get_races().races_found is buggy


def test_get_races_has_no_answer_for_an_unchecked_launch():
    with interpret():
        handover()(X)
    with interpret(checks=False), pytest.raises(AssertionError):
        handover(True)(X)
        get_races()


@newest_jax
def test_a_race_only_warns(capsys):
    with interpret() as session:
        handover(True, interpret=InterpretGPUParams(detect_races=True, on_race="warn"))(X)
    assert_finding(*session.findings, *HANDOVER_RACE)
    assert "warning: data-race [HB1]" in capsys.readouterr().err


def test_force_gpu_interpret_mode_holds_only_inside_it():
    with force_gpu_interpret_mode(SKIPPING), interpret():
        assert np.isinf(handover()(X)).all()
    assert_same(run_clean(handover(), X), X + 1)


@newest_jax
def test_set_gpu_interpret_mode():
    plgpu.set_gpu_interpret_mode(SKIPPING)
    try:
        with interpret():
            assert np.isinf(handover()(X)).all()
    finally:
        plgpu.set_gpu_interpret_mode(None)


@pytest.mark.parametrize(
    ("fill", "dtype", "value"),
    [("nan", np.float32, np.nan), ("nan", np.int16, 32767), ("zero", np.float32, 0)],
)
def test_uninitialized_memory(fill, dtype, value):
    expected = np.full(128, value, dtype)
    function = read_unwritten(expected, interpret=InterpretGPUParams(uninitialized_memory=fill))
    with interpret(on_error="warn") as session:
        assert_same(function(), expected)
    assert session.verdict == "failed"
    assert_finding(*session.findings, "HB6", "fresh", "reads")


def _shifted(**params):
    def body(x, out):
        out[...] = x[pl.ds(x[8].astype(jnp.int32), 128)]  # overruns

    return kernel(body, interpret=InterpretGPUParams(**params))


def test_a_read_out_of_bounds_raises():
    assert_finding(*run_failing(_shifted(), X), "MEM1", "x", "overruns")


@pytest.mark.parametrize(("fill", "value"), [("nan", np.nan), ("zero", 0)])
def test_a_read_out_of_bounds_gives_the_fill(fill, value):
    function = _shifted(out_of_bounds_reads="uninitialized", uninitialized_memory=fill)
    with interpret() as session:
        assert_same(function(X), np.pad(X[8:], (0, 8), constant_values=value))
    assert session.verdict == "passed"
    assert_finding(*session.findings, "RUN3", "x", "overruns")
    assert_same(run_clean(function, 0 * X), 0 * X)


def test_skip_floating_point_ops():
    def body(x, n, floats, ints):
        floats[...] = jnp.tanh(x[...]) * 0
        ints[...] = lax.fori_loop(0, 3, lambda i, total: total + i, n[...])

    n = X.astype(np.int32)
    expected = (np.full_like(X, np.inf), n + 3)
    with interpret() as session:
        assert_same(kernel(body, expected, interpret=SKIPPING)(X, n), expected)
    assert session.verdict == "passed"
    assert "skip_floating_point_ops" in session.findings[0].message


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (
            LoggingMode.BARRIER,
            ["0: arrives on 'ready'", "1: waits on 'ready'", "1: passes 'ready'"],
        ),
        (
            LoggingMode.SHARED_MEMORY,
            ["0: reads 'x'", "0: writes 'slot'", "1: reads 'slot'", "1: writes 'out'"],
        ),
        (None, []),
    ],
)
def test_logging(mode, expected, caplog, capsys):
    with caplog.at_level(logging.INFO, "mgpu_interpret"):
        run_clean(handover(interpret=InterpretGPUParams(logging_mode=mode)), X)
    events = [line.partition("warpgroup ")[2].partition("[")[0] for line in caplog.messages]
    assert sorted(events) == sorted(expected)
    assert all("kernels.py:" in line for line in caplog.messages)
    assert capsys.readouterr().out == ""


def _fenced_inline(handling):
    def body(x, out):
        @plgpu.inline_mgpu(arg_types=(plgpu.RefType(),))
        def opaque(_, ref):
            pass

        opaque(out)  # inline
        out[...] = x[...]

    return kernel(body, interpret=InterpretGPUParams(inline_mgpu=handling))


@newest_jax
def test_inline_mgpu_is_an_error_or_ignored():
    with pytest.raises(ValueError, match="inline_mgpu='error'"), interpret():
        _fenced_inline("error")(X)
    with interpret() as session:
        assert_same(_fenced_inline("ignore")(X), X)
    assert all(f.severity == "warning" and marks(f) == {"inline"} for f in session.findings)


def test_a_matrix_product_of_values_needs_the_interpreter():
    def body(a, b, out):
        out[...] = a[...] @ b[...]  # multiplies

    a, b = integers((3, 5)), integers((5, 2))
    function = kernel(body, a @ b, interpret=CHECKED)
    assert_same(run_clean(function, a, b, verdict="passed"), a @ b)
    [finding] = run_failing(kernel(body, a @ b), a, b, level="warpgroup")
    assert (finding.rule, marks(finding)) == ("CAP5", {"multiplies"})
    assert "'dot_general'" in finding.message


def test_a_barrier_that_nobody_waits_on_is_an_error_as_in_jax():
    def body(x, out, unwatched):
        plgpu.barrier_arrive(unwatched)
        plgpu.barrier_arrive(unwatched)
        out[...] = x[...]

    with interpret() as session:
        kernel(body, X, [plgpu.Barrier()])(X)
    assert "unwatched-barrier" in {each.id for each in session.assumptions}
    findings = run_failing(kernel(body, X, [plgpu.Barrier()], interpret=CHECKED), X)
    assert [each.rule for each in findings if each.severity == "error"] == ["MB5"]


def test_hardware_limits_only_warn():
    def body(x, out, tiny, landed):
        wg = lax.axis_index("wg")
        plgpu.copy_gmem_to_smem(x.at[wg], tiny.at[wg], landed.at[wg])
        plgpu.barrier_wait(landed.at[wg])
        out[wg] = tiny[wg] + 1

    def build(**options):
        scratch = [smem(x), plgpu.Barrier(num_barriers=16)]
        return kernel(body, x, scratch, num_threads=16, thread_name="wg", **options)

    x = integers((16, 3))
    with interpret() as session:
        assert_same(build(interpret=CHECKED)(x), x + 1)
    assert session.verdict == "passed"
    assert ("CAP2", "warning") in [(f.rule, f.severity) for f in session.findings]
    assert ("CAP2", "error") in [(f.rule, f.severity) for f in run_failing(build(), x)]


def test_pallas_call_takes_the_params():
    def body(x, out):
        out[...] = jnp.cumsum(x[...]) + jnp.argmax(x[...])

    with interpret():
        out = pl.pallas_call(body, like(X), interpret=CHECKED)(X)
    assert_same(out, np.cumsum(X) + 127)
