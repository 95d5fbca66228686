"""Findings through JAX's pipeline emitters have the user's lines and names."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import (
    SWIZZLED,
    TWO_WARPGROUPS,
    assert_finding,
    assert_same,
    check_twin,
    integers,
    kernel,
    product,
    run_failing,
    twins,
)
from mgpu_interpret import interpret

A, B = integers((64, 256), np.float16, 1), integers((256, 64), np.float16, 2)
C = product(A, B)
ROWS = integers((6, 128))
ROW = plgpu.BlockSpec((None, 128), lambda step: (step, 0))
SPECIALIZED = {"num_compute_wgs": 1, "memory_registers": 40, "wg_axis": "wg"}


def _operands(delay):
    return [
        plgpu.BlockSpec((64, 64), index_map, transforms=SWIZZLED, delay_release=delay)
        for index_map in (lambda k: (0, k), lambda k: (k, 0))
    ]


def _assert_refills_race(findings):
    errors = [finding for finding in findings if finding.severity == "error"]
    for finding, name in zip(errors, ["a_tile", "b_tile"], strict=True):
        assert_finding(finding, "WG4", name, "pipelines", "multiplies")


@twins
def test_emit_pipeline_needs_delay_release_for_wgmma(buggy):
    def body(a, b, out, acc):
        def step(_, a_tile, b_tile):
            plgpu.wgmma(acc, a_tile, b_tile)  # multiplies
            plgpu.wgmma_wait(1)

        specs = _operands(0 if buggy else 1)
        pipeline = plgpu.emit_pipeline(step, grid=(4,), in_specs=specs, max_concurrent_steps=2)
        pipeline(a, b)  # pipelines
        out[...] = acc[...]

    function = kernel(body, C, [plgpu.ACC(C.shape)])
    if buggy:
        _assert_refills_race(run_failing(function, A, B))
    else:
        check_twin(False, function, [A, B], C, None)


@twins
def test_the_warp_specialized_pipeline_needs_wgmma_wait(buggy):
    def body(a, b, out):
        def compute(run):
            out[...] = run(jnp.zeros(C.shape, C.dtype))

        def step(_, a_tile, b_tile, a_free, b_free, total):
            def multiply(acc):
                plgpu.wgmma(acc, a_tile, b_tile)  # multiplies
                if not buggy:
                    plgpu.wgmma_wait(0)
                plgpu.barrier_arrive(a_free)
                plgpu.barrier_arrive(b_free)

            return pl.run_state(multiply)(plgpu.ACC.init(total))

        pipeline = plgpu.emit_pipeline_warp_specialized(
            step,
            grid=(4,),
            in_specs=_operands(0),
            compute_context=compute,
            manual_consumed_barriers=True,
            **SPECIALIZED,
        )
        pipeline(a, b)  # pipelines

    function = kernel(body, C, **TWO_WARPGROUPS)
    if buggy:
        _assert_refills_race(run_failing(function, A, B))
    else:
        check_twin(False, function, [A, B], C, None)


def _elementwise(emitter, step, spec=ROW):
    def body(source, target):
        options = {"grid": (6,), "in_specs": [ROW], "out_specs": [spec], "max_concurrent_steps": 2}
        if emitter is plgpu.emit_pipeline_warp_specialized:
            options |= SPECIALIZED
        emitter(step, **options)(source, target)  # pipelines

    threads = {} if emitter is plgpu.emit_pipeline else TWO_WARPGROUPS
    return kernel(body, ROWS, **threads)


emitters = pytest.mark.parametrize(
    "emitter", [plgpu.emit_pipeline, plgpu.emit_pipeline_warp_specialized]
)


@emitters
def test_what_an_emitter_gets_wrong_is_no_error(emitter):
    def step(position, row, result):
        result[...] = row[...] + position[0].astype(jnp.float32)

    with interpret() as session:
        out = _elementwise(emitter, step)(ROWS)
    assert_same(out, ROWS + np.arange(6, dtype=np.float32)[:, None])
    assert {(f.rule, f.severity) for f in session.findings} <= {("PX3", "warning")}


@emitters
@twins
def test_the_demotion_can_be_undone_and_a_fence_in_the_body_removes_its_cause(emitter, buggy):
    def step(_, row, result):
        value = row[...]  # reads
        result[...] = value
        if not buggy:
            plgpu.commit_smem()

    def body(source, target):
        def copy_row(position, row):
            step(position, row, target.at[position[0]])

        options = {} if emitter is plgpu.emit_pipeline else SPECIALIZED
        emitter(copy_row, grid=(6,), in_specs=[ROW], **options)(source)  # pipelines

    function = kernel(body, ROWS, **({} if emitter is plgpu.emit_pipeline else TWO_WARPGROUPS))
    finding = ("PX3", "row", "reads", "pipelines")
    check_twin(buggy, function, [ROWS], ROWS, finding, severity={"PX3": "error"})


@emitters
def test_a_read_of_an_output_block(emitter):
    def step(_, row, result):
        result[...] += row[...]  # accumulates

    findings = run_failing(_elementwise(emitter, step), ROWS, severity={"HB6": "error"})
    assert_finding(*(f for f in findings if f.severity == "error"), "HB6", "result", "accumulates")


def test_blocks_whose_pipelines_write_the_same_rows():
    def body(source, target):
        def step(_, row, result):
            result[...] = row[...] + lax.axis_index("block").astype(jnp.float32)

        pipeline = plgpu.emit_pipeline(step, grid=(6,), in_specs=[ROW], out_specs=[ROW])
        pipeline(source, target)  # pipelines

    findings = run_failing(kernel(body, ROWS, grid=(2,), grid_names=("block",)), ROWS)
    assert_finding(*(f for f in findings if f.severity == "error"), "HB1", "target", "pipelines")


def test_the_demotion_does_not_cover_a_copy_in_the_body_of_a_pipeline():
    def body(source, target, extra, landed):
        def step(position, row):
            for _ in range(2):
                plgpu.copy_gmem_to_smem(source.at[0], extra, landed)  # copies
                plgpu.barrier_wait(landed)
                target[position[0]] = extra[...]  # reads

        plgpu.emit_pipeline(step, grid=(6,), in_specs=[ROW])(source)

    function = kernel(body, ROWS, [plgpu.SMEM((128,), jnp.float32), plgpu.Barrier()])
    check_twin(True, function, [ROWS], None, ("PX3", "extra", "copies", "reads"))


def test_two_pipelines_that_share_their_buffers():
    def body(source, first, second):
        def step(_, row, result):
            result[...] = row[...] + 1

        def emit(state):
            options = {"in_specs": [ROW], "out_specs": [ROW], "pipeline_state": state}
            return plgpu.emit_pipeline_warp_specialized(step, grid=(6,), **options, **SPECIALIZED)

        def both(allocations):
            emit(plgpu.PipelinePipeline.START)(source, first, allocations=allocations)
            emit(plgpu.PipelinePipeline.STOP)(source, second, allocations=allocations)

        pl.run_scoped(both, emit(None).get_allocations(source, first), collective_axes="wg")

    with interpret() as session:
        assert_same(kernel(body, (ROWS, ROWS), **TWO_WARPGROUPS)(ROWS), (ROWS + 1, ROWS + 1))
    assert {(f.rule, f.severity) for f in session.findings} <= {("PX3", "warning")}
