"""`inline_mgpu` bodies that only synchronise count as the synchronisation that they are."""

import jax.numpy as jnp
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.mosaic import gpu as mosaic
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.extend.mlir import ir
from jaxlib.mlir.dialects import arith, llvm, memref, nvvm
from kernels import TWO_WARPGROUPS, X, check_twin, kernel, run_failing, smem, twins


def inline(build):
    plgpu.inline_mgpu()(lambda _: (build(), None)[1])()


def ptx(text):
    return lambda: llvm.inline_asm(ir.Type.parse("!llvm.void"), [], text, "", has_side_effects=True)


def i32(number):
    return mosaic.c(number, ir.IntegerType.get_signless(32))


def _nvvm_fence(kind, **options):
    return lambda: nvvm.fence_proxy(getattr(nvvm.ProxyKind, kind), **options)


@pytest.mark.parametrize(
    ("fence", "rule"),
    [
        (ptx("fence.proxy.async.shared::cta;"), None),
        (ptx("fence.proxy.async;"), None),
        (ptx("fence.proxy.async.global;"), "PX5"),
        (_nvvm_fence("async_shared", space=nvvm.SharedSpace.shared_cta), None),
        (_nvvm_fence("async_"), None),
        (_nvvm_fence("async_global"), "PX5"),
        (mosaic.commit_shared, None),
        (mosaic.warpgroup_barrier, "PX2"),
    ],
)
def test_proxy_fences(fence, rule):
    def body(x, out, tile):
        tile[...] = x[...]  # writes
        inline(fence)
        plgpu.copy_smem_to_gmem(tile, out)  # copies
        plgpu.wait_smem_to_gmem(0)

    check_twin(bool(rule), kernel(body, X, [smem()]), [X], X, (rule, "tile", "writes", "copies"))


@twins
@pytest.mark.parametrize(
    ("arrive", "wait"),
    [
        (ptx("bar.arrive 5, 256;"), ptx("bar.sync 5, 256;")),
        (ptx("barrier.cta.arrive 010, 0x100; // octal"), ptx("{ /* ; */ bar.sync 8, 2 * 128; }")),
        (
            lambda: nvvm.barrier_arrive(barrier_id=i32(5), number_of_threads=i32(256)),
            lambda: nvvm.barrier(barrier_id=i32(5), number_of_threads=i32(256)),
        ),
    ],
    ids=["ptx", "constants", "nvvm"],
)
def test_named_barriers(arrive, wait, buggy):
    def body(x, out, slot):
        @pl.when(lax.axis_index("wg") == 0)
        def _():
            if buggy:
                inline(arrive)
            slot[...] = x[...]  # writes
            if not buggy:
                inline(arrive)

        @pl.when(lax.axis_index("wg") == 1)
        def _():
            inline(wait)
            out[...] = slot[...]  # reads

    function = kernel(body, X, [smem()], **TWO_WARPGROUPS)
    check_twin(buggy, function, [X], X, ("HB1", "slot", "writes", "reads"))


@pytest.mark.parametrize(
    ("wait", "buggy"),
    [
        (ptx("tcgen05.wait::st.sync.aligned;"), False),
        (lambda: nvvm.tcgen05_wait(nvvm.Tcgen05WaitKind.STORE), False),
        (lambda: nvvm.tcgen05_wait(nvvm.Tcgen05WaitKind.LOAD), True),
    ],
)
def test_tcgen05_waits(wait, buggy):
    x = jnp.tile(X, (128, 1))

    def body(x, out, held, ready):
        @pl.when(lax.axis_index("wg") == 0)
        def _():
            plgpu.async_store_tmem(held, x[...])  # stores
            inline(wait)
            plgpu.barrier_arrive(ready)
            plgpu.commit_tmem()

        @pl.when(lax.axis_index("wg") == 1)
        def _():
            plgpu.barrier_wait(ready)
            out[...] = plgpu.async_load_tmem(held)  # loads
            plgpu.wait_load_tmem()

    scratch = [plgpu.TMEM(x.shape, x.dtype), plgpu.Barrier(orders_tensor_core=True)]
    function = kernel(body, x, scratch, **TWO_WARPGROUPS)
    check_twin(buggy, function, [x], x, ("TC7", "held", "stores", "loads"), level="warpgroup")


@twins
def test_body_that_loads_and_stores_a_scalar(buggy):
    @plgpu.inline_mgpu(arg_types=(plgpu.RefType(), plgpu.RefType()))
    def double_third(_, source, target):
        value = memref.load(source, [mosaic.c(3, ir.IndexType.get())])
        memref.store(arith.addf(value, value), target, [mosaic.c(0, ir.IndexType.get())])

    def body(x, out, staged):
        staged[...] = x[...]
        double_third(staged, out)  # stores

    function = kernel(body, X[:1], [smem()], grid=(2 if buggy else 1,), grid_names=("block",))
    check_twin(buggy, function, [X], 2 * X[3:4], ("HB1", "out", "stores"))


@pytest.mark.parametrize(
    "text",
    [
        "bar.sync 08;",
        "bar.sync -1;",
        f"bar.sync {10**30};",
        "bar.sync \u0663;",
        "bar.sync $1;",
        ".reg .b32 id; bar.sync id;",
        "bar.arrive 1;",
        "fence.proxy.async.aligned;",
    ],
)
def test_ptx_that_cannot_be_read_is_unsupported(text):
    def body(x, out):
        inline(ptx(text))
        out[...] = x[...]

    [finding] = run_failing(kernel(body), X, verdict="incomplete", level="warpgroup")
    assert (finding.kind, "PTX" in finding.message) == ("unsupported", True)
