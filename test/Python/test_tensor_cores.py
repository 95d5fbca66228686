"""wgmma, tcgen05 and tensor memory."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import (
    PAIR,
    SWIZZLED,
    assert_same,
    at_warpgroup_grain,
    check,
    check_twin,
    integers,
    kernel,
    newest_jax,
    product,
    run_clean,
    run_failing,
    smem,
    twins,
)

A, B = integers((128, 128), np.float16, 1), integers((128, 128), np.float16, 2)
C = product(A, B)
DONE = plgpu.Barrier(orders_tensor_core=True)
ACC = plgpu.TMEM(C.shape, C.dtype)


def operand(array):
    width = 1024 // jax.dtypes.itemsize_bits(array.dtype)
    return smem(array, transforms=(plgpu.TilingTransform((8, width)), SWIZZLED[1]))


def on_tiles(compute, inputs, out, scratch=(), stage=operand):
    """`compute` takes the output, each input in SMEM, and the scratch."""
    count = len(inputs)

    def body(*refs):
        sources, (out, landed, *rest) = refs[:count], refs[count:]
        for i in range(count):
            plgpu.copy_gmem_to_smem(sources[i], rest[i], landed)
        plgpu.barrier_wait(landed)
        compute(out, *rest)

    return kernel(body, out, [plgpu.Barrier(num_arrivals=count), *map(stage, inputs), *scratch])


def check_on_tiles(compute, inputs, expected, scratch=(), **options):
    function = on_tiles(compute, inputs, expected, scratch, **options)
    assert_same(run_clean(function, *inputs), expected)


@pytest.mark.parametrize(
    "dtype", [np.float16, ml_dtypes.bfloat16, np.float32, ml_dtypes.float8_e4m3fn, np.int8]
)
def test_wgmma(dtype):
    expected = product(A, B.T).astype(np.int32 if dtype == np.int8 else np.float32)

    def compute(out, a, b, acc):
        plgpu.wgmma(acc, a, b.transpose((1, 0)))
        out[...] = acc[...]

    scratch = [plgpu.ACC(expected.shape, expected.dtype)]
    check_on_tiles(compute, [A.astype(dtype), B.astype(dtype)], expected, scratch)


def test_wgmma_from_registers_into_an_accumulator_with_a_value():
    def compute(out, a, b):
        left = plgpu.layout_cast(a[...], plgpu.Layout.WGMMA) * 2
        start = plgpu.ACC.init(jnp.ones(C.shape, C.dtype))
        out[...] = pl.run_state(lambda acc: plgpu.wgmma(acc, left, b))(start)

    check_on_tiles(compute, [A, B], 2 * C + 1)


@newest_jax
def test_layouts_that_mosaic_gpu_infers():
    def compute(out, a, b, acc):
        plgpu.wgmma(acc, a, b)
        acc[...] = acc[...] + 1
        plgpu.wgmma(acc, a, b)
        out[...] = acc[...]

    check_on_tiles(compute, [A, B], 2 * C + 1, [plgpu.ACC(C.shape)], stage=smem)


@twins
def test_an_operand_is_in_use_until_wgmma_wait(buggy):
    def compute(out, left, right, acc):
        plgpu.wgmma(acc, left, right)  # multiplies
        plgpu.wgmma_wait(int(buggy))
        left[...] = jnp.zeros(A.shape, A.dtype)  # overwrites
        out[...] = acc[...]

    function = on_tiles(compute, [A, B], C, [plgpu.ACC(C.shape)])
    check_twin(buggy, function, [A, B], C, ("WG4", "left", "multiplies", "overwrites"))


@twins
def test_an_accumulator_is_read_after_its_wait(buggy):
    def compute(out, a, b, total):
        plgpu.wgmma(total, a, b)  # multiplies
        out[...] = plgpu.wgmma_accumulator_load(total, wait_n=int(buggy))  # reads
        plgpu.wgmma_wait(0)

    function = on_tiles(compute, [A, B], C, [plgpu.ACC(C.shape)])
    check_twin(buggy, function, [A, B], C, ("WG3", "total", "multiplies", "reads"))


@at_warpgroup_grain
def test_mma():
    def body(a, b, out):
        out[...] = plgpu.mma(jnp.ones(C.shape, C.dtype), a[...], b[...])

    check(body, [A, B], C + 1)


def drain(out, acc, done):
    plgpu.barrier_wait(done)
    out[...] = plgpu.async_load_tmem(acc)
    plgpu.wait_load_tmem()


@twins
def test_tcgen05_mma_is_awaited(buggy):
    def compute(out, a, b, acc, done):
        plgpu.tcgen05_mma(acc, a, b, done, accumulate=False)  # multiplies
        if not buggy:
            plgpu.barrier_wait(done)
        out[...] = plgpu.async_load_tmem(acc)  # loads
        plgpu.wait_load_tmem()
        if buggy:
            plgpu.barrier_wait(done)

    function = on_tiles(compute, [A, B], C, [ACC, DONE])
    check_twin(buggy, function, [A, B], C, ("TC6", "acc", "multiplies", "loads"))


@pytest.mark.parametrize("rows", [64, 128])
@at_warpgroup_grain
def test_tcgen05_accumulates_and_commits(rows):
    def compute(out, a, b, acc, done):
        @pl.loop(0, 3)
        def _(step):
            plgpu.tcgen05_mma(acc, a, b, accumulate=step > 0)

        plgpu.tcgen05_commit_arrive(done)
        drain(out, acc, done)

    check_on_tiles(compute, [A[:rows], B], 3 * C[:rows], [plgpu.TMEM((rows, 128), C.dtype), DONE])


@twins
def test_a_store_to_tmem_is_committed(buggy):
    def compute(out, a, b, left, acc, done):
        plgpu.async_store_tmem(left, plgpu.layout_cast(a[...], plgpu.Layout.TCGEN05))  # stores
        if not buggy:
            plgpu.commit_tmem()
        plgpu.tcgen05_mma(acc, left, b, done, accumulate=False)  # multiplies
        plgpu.commit_tmem()
        drain(out, acc, done)

    function = on_tiles(compute, [A, B], C, [plgpu.TMEM(A.shape, A.dtype, packed=True), ACC, DONE])
    check_twin(buggy, function, [A, B], C, ("TC7", "left", "stores", "multiplies"))


@at_warpgroup_grain
def test_a_copy_to_tmem_and_a_slice_of_it():
    def compute(out, a, held, done):
        plgpu.async_copy_smem_to_tmem(a, held)
        plgpu.tcgen05_commit_arrive(done)
        drain(out, held.at[:, 32:96], done)

    check_on_tiles(compute, [A], A[:, 32:96], [plgpu.TMEM(A.shape, A.dtype, packed=True), DONE])


@newest_jax
@pytest.mark.parametrize("op", ["max", "min", "absmax", "absmin"])
@at_warpgroup_grain
def test_a_load_from_tmem_that_reduces(op):
    def body(x, out, reduced, held):
        plgpu.async_store_tmem(held, x[...])
        plgpu.commit_tmem()
        out[...], reduced[...] = plgpu.async_load_tmem(held, reduce=op)
        plgpu.wait_load_tmem()

    expected = C, getattr(np, op[-3:])(abs(C) if "abs" in op else C, axis=1)
    function = kernel(body, expected, [ACC])
    assert_same(run_clean(function, C, arch="sm_103a"), expected)
    if op == "max":
        assert [f.rule for f in run_failing(function, C, arch="sm_100a")] == ["CAP5"]


def test_a_scaled_mma():
    e8m0, e4m3 = ml_dtypes.float8_e8m0fnu, ml_dtypes.float8_e4m3fn
    scales = [2.0 ** integers((128, 4), seed=seed) for seed in (3, 4)]
    tiled = [s.reshape(4, 32, 4).swapaxes(0, 1).reshape(1, 1, 32, 16).astype(e8m0) for s in scales]

    def compute(out, a, b, a_staged, b_staged, a_scale, b_scale, acc, done):
        plgpu.async_copy_scales_to_tmem(a_staged, a_scale)
        plgpu.async_copy_scales_to_tmem(b_staged, b_scale)
        plgpu.tcgen05_mma(
            acc, a, b.transpose((1, 0)), done, a_scale=a_scale, b_scale=b_scale, accumulate=False
        )
        drain(out, acc, done)

    held = plgpu.TMEM((128, 4), e8m0, layout=plgpu.TMEMLayout.SCALES_LAYOUT)
    check_on_tiles(
        compute,
        [A.astype(e4m3), B.astype(e4m3), *tiled],
        product(A * scales[0].repeat(32, 1), (B * scales[1].repeat(32, 1)).T),
        [held, held, ACC, DONE],
        stage=lambda array: (operand if array.ndim == 2 else smem)(array),
    )


def test_a_sparse_mma():
    kept = np.sort(np.random.default_rng(0).random((128, 32, 4)).argsort()[..., :2])
    dense = np.zeros((128, 32, 4), A.dtype)
    np.put_along_axis(dense, kept, A[:, :64].reshape(128, 32, 2), axis=2)
    metadata = plgpu.format_tcgen05_sparse_metadata(kept.astype(ml_dtypes.uint2), A.dtype)

    def compute(out, a, b, staged, held, acc, done):
        plgpu.async_copy_sparse_metadata_to_tmem(staged, held)
        plgpu.tcgen05_mma(acc, a, b, done, a_sparse_metadata=held, accumulate=False)
        drain(out, acc, done)

    held = plgpu.TMEM((128, 64), jnp.uint2, layout=plgpu.TMEMLayout.SPARSE_METADATA_LAYOUT)
    check_on_tiles(
        compute,
        [A[:, :64], B, metadata],
        product(dense.reshape(128, 128), B),
        [held, ACC, DONE],
        stage=lambda array: (operand if array.ndim == 2 else smem)(array),
    )


def test_a_collective_mma():
    def body(a, b, out, a_tile, b_tile, acc, landed, done):
        for axis, (source, tile) in enumerate([(a, a_tile), (b, b_tile)]):
            part = plgpu.CopyPartition.PARTITIONED(axis)
            plgpu.copy_gmem_to_smem(
                source, tile, landed, collective_axes="pair", leader_tracked=part
            )

        @pl.when(lax.axis_index("pair") == 0)
        def _():
            plgpu.barrier_wait(landed)
            plgpu.tcgen05_mma(acc, a_tile, b_tile, done, accumulate=False, collective_axis="pair")

        drain(out.at[pl.ds(128 * lax.axis_index("pair"), 128)], acc, done)

    a, acc = np.vstack([A, B]), plgpu.TMEM(C.shape, C.dtype, collective=True)
    scratch = [operand(A), operand(B[:, :64]), acc, plgpu.Barrier(num_arrivals=2), DONE]
    check(body, [a, B], product(a, B), scratch, **PAIR)
