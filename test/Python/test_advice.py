import linecache

import jax
import mgpu_interpret
import numpy as np
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.mosaic import gpu as mosaic
from jax.experimental.pallas import mosaic_gpu as plgpu
from jax.experimental.pallas import tpu as pltpu
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import memref
from kernels import PAIR, TWO_WARPGROUPS, X, assert_same, kernel, like, newest_jax, smem


def by_comment(advice):
    """Returns the action for each line, which its comment names."""
    lines = {item: linecache.getline(item.location.file, item.location.line) for item in advice}
    return {line.partition("  # ")[2].strip(): item.action for item, line in lines.items()}


def advise(function, *args, **options):
    with mgpu_interpret.interpret(advise=True, **options) as session:
        result = function(*args)
    assert session.verdict == "verified"
    return result, session.advice


def test_only_the_users_own_calls_are_advised(capfd):
    def body(x, out, tile, loaded):
        pl.debug_print("once")
        plgpu.copy_gmem_to_smem(x, tile, loaded)
        plgpu.barrier_wait(loaded)
        for _ in range(2):
            plgpu.wgmma_wait(0)  # idle
        tile[...] += 1
        plgpu.commit_smem()
        plgpu.copy_smem_to_gmem(tile, out)
        plgpu.wait_smem_to_gmem(0)  # drain

    result, advice = advise(kernel(body, X, [smem(), plgpu.Barrier()]), X)
    assert_same(result, X + 1)
    assert capfd.readouterr().out == "once\n"
    assert by_comment(advice) == {"idle": "remove", "drain": "loosen", "": "keep-auto-barriers"}
    assert [item.message for item in advice[:2]] == [
        "remove this plgpu.wgmma_wait",
        "loosen this plgpu.wait_smem_to_gmem: pass wait_read_only=True",
    ]
    assert "the write at test_advice.py" in advice[2].message


def test_the_waits_of_jaxs_pipeline_are_no_advice():
    def body(x, out):
        def step(_, x_tile, out_tile):
            out_tile[...] = x_tile[...]

        spec = plgpu.BlockSpec((128,), lambda i: (i,))
        plgpu.emit_pipeline(step, grid=(1,), in_specs=[spec], out_specs=[spec])(x, out)

    _, advice = advise(kernel(body), X)
    assert {item.action for item in advice} <= {"keep-auto-barriers", "drop-auto-barriers"}


def test_a_barrier_that_guards_nothing_goes_with_its_arrival():
    def body(x, out, idle):
        @pl.when(lax.axis_index("wg") == 0)
        def _():
            out[...] = x[...]
            plgpu.barrier_arrive(idle)  # arrive

        @pl.when(lax.axis_index("wg") == 1)
        def _():
            plgpu.barrier_wait(idle)  # wait

    _, advice = advise(kernel(body, X, [plgpu.Barrier()], **TWO_WARPGROUPS), X)
    assert by_comment(advice) == {"arrive": "remove", "wait": "remove", "": "drop-auto-barriers"}


def test_automatic_barriers_keep_a_refill_behind_the_waits_of_all_warps():
    def body(x, out, ring, loaded):
        for slot in range(2):
            plgpu.copy_gmem_to_smem(x, ring.at[slot], loaded)
            plgpu.barrier_wait(loaded)
        out[...] = ring[1]

    _, advice = advise(kernel(body, X, [smem(X, 2), plgpu.Barrier()]), X)
    assert by_comment(advice) == {"": "keep-auto-barriers"}
    assert "past the plgpu.barrier_wait" in advice[0].message


def test_a_fence_stays_for_its_barrier():
    """One lane arrives on a cluster barrier, so all must have read before."""

    def body(x, out, tile, read):
        tile[...] = x[...]
        plgpu.commit_smem()  # spare
        value = tile[...]
        plgpu.commit_smem()
        plgpu.barrier_arrive(read)
        plgpu.barrier_wait(read)
        out[lax.axis_index("pair")] = value
        plgpu.barrier_arrive(read)
        plgpu.barrier_wait(read)

    scratch = [smem(), plgpu.ClusterBarrier(collective_axes=("pair",))]
    _, advice = advise(kernel(body, np.stack([X, X]), scratch, **PAIR), X)
    fences = [item for item in advice if "remove this plgpu.commit_smem" in item.message]
    assert by_comment(fences) == {"spare": "remove"}


def test_a_fence_stays_after_a_store_that_has_no_barriers():
    @plgpu.inline_mgpu(arg_types=(plgpu.RefType(),))
    def set_first(_, target):
        memref.store(mosaic.c(7, ir.F32Type.get()), target, [mosaic.c(0, ir.IndexType.get())])

    def body(x, out, tile):
        tile[...] = x[...]
        plgpu.commit_smem()  # spare
        set_first(tile)
        plgpu.commit_smem()
        out[...] = tile[...]

    _, advice = advise(kernel(body, X, [smem()]), X)
    assert [by_comment([item]) for item in advice[:-1]] == [{"spare": "remove"}]


def test_tpu_kernels():
    def body(x, out, flag, done):
        pl.semaphore_signal(flag)  # signal
        pl.semaphore_wait(flag)  # wait
        pltpu.async_copy(x, out, done).wait()

    anywhere = pl.BlockSpec(memory_space=pl.ANY)
    scratch = [pltpu.SemaphoreType.REGULAR, pltpu.SemaphoreType.DMA]
    call = pl.pallas_call(
        body, out_shape=like(X), in_specs=[anywhere], out_specs=anywhere, scratch_shapes=scratch
    )
    _, advice = advise(call, X, arch="tpu")
    assert by_comment(advice) == {"signal": "remove", "wait": "remove"}


def test_launches_that_share_a_line_must_agree():
    def copy(is_written):
        def body(x, out, tile, loaded):
            plgpu.copy_gmem_to_smem(x, tile, loaded)
            plgpu.barrier_wait(loaded)
            if is_written:
                tile[...] = x[...]
            plgpu.commit_smem()  # fence
            plgpu.copy_smem_to_gmem(tile, out)
            plgpu.wait_smem_to_gmem(0, wait_read_only=True)

        return kernel(body, X, [smem(), plgpu.Barrier()])(X)

    with mgpu_interpret.interpret(advise=True) as session:
        copy(is_written=False)
        assert by_comment(session.advice)["fence"] == "remove"
        copy(is_written=True)
    assert "fence" not in by_comment(session.advice)


COUNTS = """
func.func @main(%count: memref<i32>) {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  mgpu.launch grid(%c1) {
    %old = mgpu.load %count : memref<i32> -> i32
    %is_fresh = arith.cmpi eq, %old, %one : i32
    mgpu.assert %is_fresh, "it runs on the original argument"
    %new = arith.addi %old, %one : i32
    mgpu.store %new to %count : i32 to memref<i32>
    mgpu.wgmma.fence
  }
  return
}
"""


def test_reruns_start_from_the_original_arguments():
    count = np.array(1, np.int32)
    [item] = mgpu_interpret.run(COUNTS, count, advise=True).advice
    assert (item.action, item.location.line, count) == ("remove", 11, 2)


def test_a_kernel_that_is_not_verified_gets_none():
    races = COUNTS.replace("grid(%c1)", "grid(%c1) warpgroups(2)").replace("mgpu.assert", "//")
    result = mgpu_interpret.run(races, np.array(1, np.int32), advise=True, on_error="warn")
    assert (result.verdict, result.advice) == ("failed", None)


# Without both loops there is still no race, but the read comes after the write.
ROUNDS = """
func.func @main(%cell: memref<i32>, %seen: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %two = arith.constant 2 : i32
  mgpu.launch grid(%c1) warpgroups(2) {
    %warpgroup = mgpu.warpgroup_id
    %writes = arith.cmpi eq, %warpgroup, %c0 : index
    scf.if %writes {
      scf.for %round = %c0 to %c2 step %c1 {
        mgpu.barrier.sync
      }
      mgpu.store %two to %cell : i32 to memref<i32>
      mgpu.barrier.sync
      mgpu.barrier.sync
    } else {
      mgpu.barrier.sync
      %value = mgpu.load %cell : memref<i32> -> i32
      mgpu.barrier.sync
      mgpu.store %value to %seen : i32 to memref<i32>
      scf.for %round = %c0 to %c2 step %c1 {
        mgpu.barrier.sync
      }
    }
  }
  return
}
"""


def test_the_list_as_a_whole_keeps_the_outputs():
    def run(lines_to_remove, **options):
        lines = enumerate(ROUNDS.splitlines(), 1)
        source = "\n".join(line for number, line in lines if number not in lines_to_remove)
        seen = np.array(0, np.int32)
        result = mgpu_interpret.run(source, np.array(1, np.int32), seen, **options)
        assert result.verdict == "verified"
        return seen, result.advice

    assert run({12, 23})[0] == 2
    seen, advice = run({}, advise=True)
    assert advice
    assert run({item.location.line for item in advice})[0] == seen == 1


@newest_jax
def test_a_barrier_that_passes_on_another_kernels_signal_stays():
    def signal(semaphore, x, out):
        out[...] = x[...]
        pl.semaphore_signal(semaphore)

    def take(semaphore, x, out, arrived):
        @pl.when(lax.axis_index("wg") == 0)
        def _():
            pl.semaphore_wait(semaphore)
            plgpu.barrier_arrive(arrived)

        @pl.when(lax.axis_index("wg") == 1)
        def _():
            plgpu.barrier_wait(arrived)
            out[...] = x[...]

    @jax.jit
    def both(x):
        semaphore = plgpu.alloc_semaphore(())
        second = kernel(take, X, [plgpu.Barrier()], **TWO_WARPGROUPS)
        return second(semaphore, kernel(signal)(semaphore, x))

    _, advice = advise(both, X)
    assert [item.action for item in advice] == ["keep-auto-barriers"] * 2
