"""Kernels written directly in `jax.experimental.mosaic.gpu`."""

import jax
import numpy as np
import pytest
from jax.experimental.mosaic import gpu as mosaic
from jax.extend.mlir import ir
from jax.interpreters import mlir
from jaxlib.mlir.dialects import arith, gpu, memref, nvvm
from kernels import X, assert_same, check_twin, like, marks, run_clean, run_failing, twins
from mgpu_interpret import lower, run


@pytest.fixture(autouse=True)
def context():
    own = mlir.make_ir_context()
    mosaic.dialect.register_dialect(own)
    with own, ir.Location.unknown():
        yield


def built(body, out=X, scratch=(), grid=1, **options):
    """Returns a function that builds the kernel when it is called, and so inside the block."""

    def call(*args):
        shapes = tuple(map(like, args))
        how = (grid, 1, 1), (128, 1, 1), shapes, jax.tree.map(like, out), scratch
        return mosaic.as_gpu_kernel(body, *how, **options)(*args)

    return call


def index(number):
    return mosaic.c(number, ir.IndexType.get())


def reversing(buggy=False):
    def body(ctx, x, out, staged):
        thread = gpu.thread_id(gpu.Dimension.x)
        memref.store(memref.load(x, [thread]), staged, [thread])  # stores
        if not buggy:
            mosaic.warpgroup_barrier()
        value = memref.load(staged, [arith.subi(index(127), thread)])  # loads
        memref.store(value, out, [thread])

    return built(body, X, like(X))


@twins
def test_lanes_that_exchange_through_shared_memory(buggy):
    check_twin(buggy, reversing(buggy), [X], X[::-1], ("HB1", "staged", "stores", "loads"))


@twins
def test_copies_with_a_barrier_and_a_fence(buggy):
    x = np.stack([X, -X])

    def body(ctx, x, out, scratch):
        tile, loaded = scratch
        ctx.async_copy(src_ref=x, dst_ref=tile, barrier=loaded)
        loaded.wait()
        row = mosaic.memref_slice(tile, 1)
        doubled = mosaic.FragmentedArray.load_strided(row) * 2
        doubled.store_untiled(row)  # stores
        (mosaic.warpgroup_barrier if buggy else mosaic.commit_shared)()
        ctx.async_copy(src_ref=tile, dst_ref=out)  # copies
        ctx.await_async_copy(0)

    function = built(body, x, (like(x), mosaic.Barrier(1)))
    expected = np.stack([X, -2 * X])
    check_twin(buggy, function, [x], expected, ("PX2", "scratch[0]", "stores", "copies"))


def test_a_cluster_barrier_orders_one_threads_store():
    def body(ctx, x, out, mailbox, arrived):
        rank = gpu.cluster_block_id(gpu.Dimension.x)
        with mosaic.single_thread(scope=mosaic.ThreadSubset.BLOCK):
            memref.store(memref.load(x, [rank]), mailbox, [rank])
        # JAX 0.11 has none of its own before an arrival.
        gpu.barrier()
        arrived.arrive()
        arrived.wait()
        with mosaic.single_thread(scope=mosaic.ThreadSubset.BLOCK):
            memref.store(memref.load(mailbox, [arith.subi(index(1), rank)]), out, [rank])

    barrier = mosaic.ClusterBarrier((gpu.Dimension.x,))
    function = built(body, (X[:2], X[:2]), barrier, grid=2, cluster=(2, 1, 1))
    assert_same(run_clean(function, X), (X[1::-1], X[:2]))


def test_warp_tree_reduce():
    def body(ctx, x, out, _):
        thread = gpu.thread_id(gpu.Dimension.x)
        total = mosaic.utils.warp_tree_reduce(memref.load(x, [thread]), arith.addf, 32)
        memref.store(total, out, [thread])

    assert_same(run_clean(built(body), X), X.reshape(4, 32).sum(1).repeat(32))


def test_warpgroup_semantics_and_an_argument_that_is_updated():
    def body(ctx, x, total, out, _):
        value = mosaic.dialect.vector_load(x)
        mosaic.dialect.vector_store(arith.addf(value, mosaic.dialect.vector_load(total)), total)
        mosaic.dialect.vector_store(value, out)

    def function(x, total):
        semantics = mosaic.LoweringSemantics.Warpgroup
        how = (1, 1, 1), (128, 1, 1), like(x), like(x), ()
        options = {"inout_shape": like(total), "thread_semantics": semantics}
        return mosaic.as_gpu_kernel(body, *how, **options)(x, total)

    assert_same(run_clean(function, X, 2 * X), (X, 3 * X))


def test_an_input_that_the_kernel_writes_is_left_alone_outside():
    def body(ctx, x, out, _):
        (mosaic.FragmentedArray.load_strided(x) + 1).store_untiled(x)
        mosaic.FragmentedArray.load_strided(x).store_untiled(out)

    x = jax.numpy.asarray(X)
    assert_same((run_clean(built(body), x), x), (X + 1, X))


def test_a_kernel_that_is_built_before_the_block():
    def body(ctx, x, out, _):
        (mosaic.FragmentedArray.load_strided(x) + 1).store_untiled(out)

    function = mosaic.as_gpu_kernel(body, (1, 1, 1), (128, 1, 1), like(X), like(X), ())
    assert_same(run_clean(function, X), X + 1)
    with pytest.raises(NotImplementedError):
        function(X)


def test_lower_takes_such_a_kernel():
    result = run(lower(reversing(), X), X)
    assert result.verdict == "verified"
    assert_same(result.outputs, [X[::-1]])


def test_it_has_no_warpgroup_grain():
    [finding] = run_failing(reversing(), X, verdict="incomplete", level="warpgroup")
    assert (finding.kind, "as_gpu_kernel" in finding.message) == ("unsupported", True)


def test_an_op_that_mlir_22_lacks_is_unsupported_at_its_line():
    def body(ctx, x, out, _):
        thread = gpu.thread_id(gpu.Dimension.x)
        value = nvvm.sin(memref.load(x, [thread]))  # here
        memref.store(value, out, [thread])

    [finding] = run_failing(built(body), X, verdict="incomplete")
    assert (finding.kind, marks(finding)) == ("unsupported", {"here"})
    assert "nvvm.sin" in finding.message
