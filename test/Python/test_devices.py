"""Kernels under `shard_map`."""

import jax
import jax.numpy as jnp
import mgpu_interpret
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.mosaic import gpu as mosaic
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.extend.mlir import ir
from jax.interpreters import mlir
from jax.sharding import PartitionSpec as P
from jaxlib.mlir.dialects import arith, llvm
from kernels import (
    SWIZZLED,
    X,
    assert_finding,
    assert_same,
    check_twin,
    integers,
    kernel,
    like,
    marks,
    newest_jax,
    run_clean,
    run_failing,
    smem,
    twins,
)
from mgpu_interpret._pallas import meeting

pytestmark = pytest.mark.usefixtures("level")

SEMAPHORE = plgpu.SemaphoreType.REGULAR
ROWS = integers((4, 128))
ALL = ROWS.ravel()


def on_mesh(function, shape=(4,), names=("x",)):
    mesh = jax.sharding.Mesh(np.reshape(jax.devices()[: np.prod(shape)], shape), names)
    spec = P(names)
    return jax.jit(
        jax.shard_map(function, mesh=mesh, in_specs=spec, out_specs=spec, check_vma=False)
    )


def right():
    return lax.rem(lax.axis_index("x") + 1, 4)


def shift(waits=True, target=right, **options):
    def body(x, out, arrived):
        plgpu.remote_ref(out, target())[...] = x[...]  # sends
        pl.semaphore_signal(arrived, device_id=target())  # signals
        if waits:
            pl.semaphore_wait(arrived)

    return kernel(body, X, [SEMAPHORE], **options)


def test_remote_store():
    assert_same(run_clean(on_mesh(shift()), ALL), np.roll(ROWS, 1, 0).ravel())


def test_device_must_wait_for_what_it_is_sent(level):
    findings = run_failing(on_mesh(shift(waits=False)), ALL)
    senders = 4 * 128 if level == "lowered" else 4
    assert {(f.rule, *marks(f), f.count) for f in findings} == {
        ("GL8", "sends", senders),
        ("GL8", "signals", 4),
    }


@pytest.mark.parametrize(
    "target",
    [
        lambda: (lax.axis_index("x"), 1 - lax.axis_index("y")),
        lambda: {"y": 1 - lax.axis_index("y")},
        lambda: {("x", "y"): lax.axis_index(("x", "y")) ^ 1},
    ],
    ids=["tuple", "one-axis", "both-axes"],
)
def test_mesh_coordinates(target):
    function = on_mesh(shift(target=target), (2, 2), ("x", "y"))
    assert_same(run_clean(function, ALL), ROWS[[1, 0, 3, 2]].ravel())


@pytest.mark.parametrize(("shape", "rule"), [((4,), "MEM1"), ((2, 2), "RUN1")])
def test_device_that_does_not_exist(shape, rule, level):
    target = lambda: (jnp.int32(0), jnp.int32(2)) if shape == (2, 2) else jnp.int32(4)  # noqa: E731
    findings = run_failing(on_mesh(shift(target=target), shape, ("x", "y")[: len(shape)]), ALL)
    if level != "lowered":
        assert [(finding.rule, marks(finding)) for finding in findings] == [(rule, {"sends"})]
    elif shape == (4,):
        assert "outside the mesh" in findings[0].message
        assert (findings[0].rule, marks(findings[0])) == (rule, {"sends"})
    else:
        # As on a GPU, all send to the device whose index that makes.
        assert (findings[0].kind, marks(findings[0])) == ("data-race", {"sends"})


@twins
def test_remote_tma(buggy):
    def body(x, out, mail, staged, arrived):
        staged[...] = x[...]
        plgpu.commit_smem()
        plgpu.copy_smem_to_gmem(staged, plgpu.remote_ref(mail, right()))  # sends
        plgpu.wait_smem_to_gmem(0)
        pl.semaphore_signal(arrived, device_id=right())
        if not buggy:
            pl.semaphore_wait(arrived)
        out[...] = mail[...]  # reads
        if buggy:
            pl.semaphore_wait(arrived)

    shifted = np.roll(ROWS, 1, 0).ravel()
    function = on_mesh(kernel(body, (X, X), [smem(), SEMAPHORE]))
    check_twin(buggy, function, [ALL], (shifted, shifted), ("HB1", "mail", "sends", "reads"))


@pytest.mark.parametrize(("op", "combine"), [("add", np.sum), ("max", np.max)])
def test_multimem(op, combine):
    def body(x, reduced, gathered, done):
        reduced[...] = plgpu.multimem_load_reduce(x, collective_axes="x", reduction_op=op)
        plgpu.multimem_store(x[...], gathered.at[lax.axis_index("x")], "x")
        plgpu.semaphore_signal_multicast(done, collective_axes="x")
        pl.semaphore_wait(done, 4)

    rows = integers((4, 256), np.float16)
    result = run_clean(on_mesh(kernel(body, (rows[0], rows), [SEMAPHORE])), rows.ravel())
    assert_same(result, (np.tile(combine(rows, 0), 4), np.tile(rows, (4, 1))))


@twins
def test_multimem_needs_an_alias_fence(buggy):
    @plgpu.inline_mgpu()
    def alias_fence(_):
        llvm.inline_asm(
            ir.Type.parse("!llvm.void"), [], "fence.proxy.alias;", "", has_side_effects=True
        )

    def body(x, out, gathered, done):
        plgpu.multimem_store(x[...], gathered.at[lax.axis_index("x")], "x")  # writes
        plgpu.semaphore_signal_multicast(done, collective_axes="x")
        pl.semaphore_wait(done, 4)
        if not buggy:
            alias_fence()
        out[...] = gathered[right()]  # reads

    expected = (np.roll(ROWS, -1, 0).ravel(), np.tile(ROWS, (4, 1)))
    function = on_mesh(kernel(body, (X, ROWS), [SEMAPHORE]))
    check_twin(buggy, function, [ALL], expected, ("PX8", "gathered", "writes", "reads"))


@newest_jax
def test_skipped_device_barrier():
    params = plgpu.CompilerParams(skip_device_barrier=True)
    [finding] = run_failing(on_mesh(shift(compiler_params=params)), ALL)
    assert_finding(finding, "GL8", "out", "sends")
    assert "has started" in finding.message


def add_index(fails_on=None):
    def body(x, out):
        device = lax.axis_index("x")
        out[pl.ds(jnp.where(device == fails_on, 1, 0) if fails_on else 0, 128)] = x[...] + device

    return kernel(body)


def test_devices_that_do_not_communicate_launch_apart(level):
    def some(x):
        return lax.cond(lax.axis_index("x") < 3, add_index(), lambda x: x, x)

    with mgpu_interpret.interpret(level=level) as session:
        assert_same(on_mesh(some)(ALL), (ROWS + np.float32([[0], [1], [2], [0]])).ravel())
    assert (session.verdict, session.launches) == ("verified", 3)


@pytest.mark.parametrize("after", [shift(), lambda x: lax.psum(x, "x")], ids=["kernel", "psum"])
def test_failure_on_one_device_ends_the_others(after, level):
    with mgpu_interpret.interpret(level=level) as session:
        with pytest.raises(jax.errors.JaxRuntimeError, match="out-of-bounds"):
            on_mesh(lambda x: after(add_index(fails_on=2)(x)))(ALL)
        assert_same(on_mesh(shift())(ALL), np.roll(ROWS, 1, 0).ravel())
    counts = [128, 1] if level == "lowered" else [1]
    assert [(each.rule, each.count) for each in session.findings] == [("MEM1", n) for n in counts]


def test_device_that_never_launches(monkeypatch):
    monkeypatch.setattr(meeting, "PATIENCE_SECONDS", 0.5)
    some = lambda x: lax.cond(lax.axis_index("x") < 3, shift(), lambda x: x, x)  # noqa: E731
    [finding] = run_failing(on_mesh(some), ALL)
    assert (finding.kind, finding.count) == ("deadlock", 1)
    assert "[3]" in finding.message


def test_independent_kernels_in_a_loop():
    def step(_, x):
        return shift()(x) + shift()(x * 2) + shift()(x * 3)

    result = run_clean(on_mesh(lambda x: lax.fori_loop(0, 5, step, x)), ALL)
    assert_same(result, np.roll(ROWS, 5, 0).ravel() * 6**5)


@twins
def test_tensor_maps_are_each_devices_own(buggy):
    """Host code encodes them, for the device's own buffers and for its neighbour's."""
    x = integers((4 * 64, 64), np.float16)

    def body(x, out, tile, loaded, arrived):
        plgpu.copy_gmem_to_smem(x, tile, loaded)
        plgpu.barrier_wait(loaded)
        plgpu.copy_smem_to_gmem(tile, plgpu.remote_ref(out, right()))  # sends
        plgpu.wait_smem_to_gmem(0, wait_read_only=buggy)
        pl.semaphore_signal(arrived, device_id=right())
        pl.semaphore_wait(arrived)

    scratch = [smem(x[:64], transforms=SWIZZLED), plgpu.Barrier(), SEMAPHORE]
    function = on_mesh(kernel(body, x[:64], scratch))
    check_twin(buggy, function, [x], np.roll(x, 64, 0), ("GL8", "out", "sends"))


def test_copy_to_every_device():
    x = integers((4 * 64, 64), np.float16)

    def body(x, out, tile, loaded, done):
        plgpu.copy_gmem_to_smem(x, tile, loaded)
        plgpu.barrier_wait(loaded)
        plgpu.copy_smem_to_gmem(tile, plgpu.multicast_ref(out, "x").at[lax.axis_index("x")])
        plgpu.wait_smem_to_gmem(0)
        plgpu.semaphore_signal_multicast(done, collective_axes="x")
        pl.semaphore_wait(done, 4)

    tiles = x.reshape(4, 64, 64)
    scratch = [smem(tiles[0], transforms=SWIZZLED), plgpu.Barrier(), SEMAPHORE]
    assert_same(run_clean(on_mesh(kernel(body, tiles, scratch)), x), np.tile(tiles, (4, 1, 1)))


def greeting(increment):
    def body(x, out, arrived):
        started = plgpu.get_barrier_semaphore().at[0]
        pl.semaphore_signal(started, device_id=lax.rem(lax.axis_index("x") + 3, 4))
        pl.semaphore_wait(started)
        plgpu.remote_ref(out, right())[...] = x[...] + increment
        pl.semaphore_signal(arrived, device_id=right())
        pl.semaphore_wait(arrived)

    params = plgpu.CompilerParams(skip_device_barrier=True, collective_id=3)
    return kernel(body, X, [SEMAPHORE], compiler_params=params)


@newest_jax
def test_barrier_semaphore_stands_in_for_the_device_barrier():
    assert_same(run_clean(on_mesh(greeting(1)), ALL), np.roll(ROWS, 1, 0).ravel() + 1)
    run_clean(on_mesh(lambda x: greeting(2)(greeting(1)(x))), ALL, verdict="passed")


def test_semaphores_that_are_used_again():
    def body(x, out, arrived, freed):
        @pl.loop(0, 3)
        def _(step):
            plgpu.remote_ref(out, right())[...] = x[...] + step
            pl.semaphore_signal(arrived, device_id=right())
            pl.semaphore_wait(arrived)
            pl.semaphore_signal(freed, device_id=lax.rem(lax.axis_index("x") + 3, 4))
            pl.semaphore_wait(freed)

    function = on_mesh(kernel(body, X, [SEMAPHORE, SEMAPHORE]))
    assert_same(run_clean(function, ALL), np.roll(ROWS, 1, 0).ravel() + 2)


def test_a_mesh_of_one_device():
    function = on_mesh(shift(target=lambda: lax.axis_index("x")), (1,))
    assert_same(run_clean(function, X), X)


@twins
@pytest.mark.parametrize("level", [None], indirect=True)
def test_a_kernel_in_mosaic_gpu_itself(buggy):
    """It finds its peers through NVSHMEM's functions, in host code and in the kernel."""
    x = integers((4 * 64, 32))

    def body(ctx, source, arrived, target, scratch):
        tile, loaded = scratch
        other = arith.xori(ctx.device_id(), mosaic.c(1, ir.IntegerType.get_signless(32)))
        ctx.async_copy(src_ref=source, dst_ref=tile, barrier=loaded, swizzle=128)
        loaded.wait()
        ctx.async_copy(src_ref=tile, dst_ref=target, gmem_peer_id=other, swizzle=128)
        ctx.await_async_copy(0, await_read_only=buggy)
        mosaic.SemaphoreRef(mosaic.utils.memref_ptr(ctx.to_remote(arrived, other))).signal(1)
        mosaic.SemaphoreRef(mosaic.utils.memref_ptr(arrived)).wait(1)

    def swap(own):
        zero, shape = jnp.zeros(1, jnp.int32), like(own)
        scratch = (shape, mosaic.Barrier(arrival_count=1))
        sizes = (1, 1, 1), (128, 1, 1)
        swapping = mosaic.as_gpu_kernel(body, *sizes, shape, shape, scratch, inout_shape=like(zero))
        return swapping(own, zero)[0]

    context = mlir.make_ir_context()
    mosaic.dialect.register_dialect(context)
    with context, ir.Location.unknown():
        if buggy:
            assert {finding.rule for finding in run_failing(on_mesh(swap), x)} == {"GL8"}
        else:
            swapped = x.reshape(4, 64, 32)[[1, 0, 3, 2]].reshape(x.shape)
            assert_same(run_clean(on_mesh(swap), x), swapped)
