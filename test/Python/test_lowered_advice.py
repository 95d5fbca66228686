"""Advice and logs for kernels that run lane by lane."""

import linecache
import re

import jax
import mgpu_interpret
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.mosaic import gpu as mosaic
from jax.experimental.pallas import mosaic_gpu as plgpu
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import arith, llvm
from kernels import TWO_WARPGROUPS, X, assert_same, kernel, newest_jax, run_clean, smem

UNSAFE = plgpu.CompilerParams(unsafe_no_auto_barriers=True)
both_semantics = pytest.mark.parametrize("semantics", plgpu.LoweringSemantics, ids=lambda s: s.name)


def advise(function, *args, level="lowered"):
    """Returns the message for each line, which its comment names."""
    with mgpu_interpret.interpret(advise=True, level=level) as session:
        function(*args)
    assert session.verdict == "verified"
    lines = [linecache.getline(item.location.file, item.location.line) for item in session.advice]
    names = [line.partition("  # ")[2].strip() for line in lines]
    return dict(zip(names, (item.message for item in session.advice), strict=True))


def add_one(x, out, tile):
    tile[...] = x[...] + 1
    plgpu.commit_smem()
    plgpu.copy_smem_to_gmem(tile, out)
    plgpu.wait_smem_to_gmem(0)  # drain


def test_a_kernel_that_runs_only_lowered_gets_advice():
    advice = advise(kernel(add_one, X, [smem()], compiler_params=UNSAFE), X, level=None)
    assert advice == {"drain": "loosen this plgpu.wait_smem_to_gmem: pass wait_read_only=True"}


def test_so_does_one_that_warpgroup_grain_cannot_run():
    @plgpu.inline_mgpu()
    def meet_in_halves(_):
        i32 = ir.IntegerType.get_signless(32)
        number = arith.addi(arith.divui(mosaic.thread_idx(), mosaic.c(64, i32)), mosaic.c(5, i32))
        void = ir.Type.parse("!llvm.void")
        llvm.inline_asm(void, [number], "bar.sync $0, 64;", "r", has_side_effects=True)

    def body(x, out, tile):
        meet_in_halves()
        add_one(x, out, tile)

    assert advise(kernel(body, X, [smem()]), X, level=None).keys() == {"drain", ""}


def test_the_log_of_a_lowered_kernel_takes_the_names_of_refs_and_barriers(capsys):
    def body(x, out, tile, other, loaded):
        plgpu.copy_gmem_to_smem(x, tile, loaded)
        plgpu.barrier_wait(loaded)
        other[...] = tile[...]
        out[...] = other[...]

    def list_logged(*names):
        function = kernel(body, X, [smem(), smem(), plgpu.Barrier()])
        run_clean(function, X, level="lowered", log_buffer=list(names))
        lines = capsys.readouterr().err.splitlines()
        return {re.search(r"'\w+'|barrier \d", line)[0] for line in lines}

    assert list_logged("tile") == {"'tile'"}
    assert list_logged("loaded", "out", "barrier 0") == {"'loaded'", "'out'", "barrier 0"}


@both_semantics
def test_a_call_goes_with_all_that_it_is_lowered_to(semantics):
    """A wait also flips the parity that the next one waits for."""

    def make(is_advised):
        def body(x, out, tile, ready):
            if not is_advised:
                plgpu.commit_smem()  # fence
                plgpu.barrier_arrive(ready.at[0])  # arrive
                plgpu.barrier_wait(ready.at[0])  # wait
            plgpu.copy_gmem_to_smem(x, tile, ready.at[0])
            plgpu.barrier_wait(ready.at[0])
            out[...] = tile[...]

        params = plgpu.CompilerParams(
            lowering_semantics=semantics, unsafe_no_auto_barriers=is_advised
        )
        return kernel(body, X, [smem(), plgpu.Barrier(num_barriers=2)], compiler_params=params)

    advice = advise(make(is_advised=False), X)
    assert advice.keys() == {"fence", "arrive", "wait", ""}
    assert advice["fence"] == "remove this plgpu.commit_smem"
    assert advice["wait"].startswith("remove this plgpu.barrier_wait, together with the plgpu.bar")
    assert advice[""].startswith("unsafe_no_auto_barriers=True is safe")
    assert_same(run_clean(make(is_advised=True), X, level="lowered"), X)


@both_semantics
@pytest.mark.parametrize("offset", [0, 128], ids=["own elements", "another warp's"])
def test_the_answer_on_automatic_barriers_is_what_the_flag_gives(semantics, offset):
    x = np.arange(512, dtype=np.float32)

    def make(is_unsafe):
        def body(x, out, tile):
            tile[...] = x[...]
            out[...] = tile[...] if offset == 0 else tile[pl.ds(offset, 128)]

        params = plgpu.CompilerParams(
            lowering_semantics=semantics, unsafe_no_auto_barriers=is_unsafe
        )
        return kernel(body, X if offset else x, [smem(x)], compiler_params=params)

    is_safe = "is safe" in advise(make(is_unsafe=False), x)[""]
    with mgpu_interpret.interpret(level="lowered", on_error="warn") as session:
        make(is_unsafe=True)(x)
    assert (is_safe, session.verdict) == ((False, "failed") if offset else (True, "verified"))


def test_a_fence_stays_where_only_its_barrier_is_needed():
    x = np.arange(512, dtype=np.float32)

    def body(x, out, tile):
        plgpu.commit_smem()  # spare
        tile[...] = x[...]
        plgpu.commit_smem()
        out[...] = tile[pl.ds(128, 128)]

    assert advise(kernel(body, X, [smem(x)], compiler_params=UNSAFE), x).keys() == {"spare"}


def test_the_waits_of_tensor_memory():
    x = np.arange(128 * 32, dtype=np.float32).reshape(128, 32)

    def body(x, out, cells):
        plgpu.wait_load_tmem()  # idle
        plgpu.async_store_tmem(cells, plgpu.load(x, layout=plgpu.Layout.TCGEN05, optimized=False))
        plgpu.commit_tmem()
        value = plgpu.async_load_tmem(cells)
        plgpu.wait_load_tmem()
        out[...] = value

    advice = advise(kernel(body, x, [plgpu.TMEM(x.shape, x.dtype)]), x)
    assert advice.keys() == {"idle", ""}
    assert advice["idle"] == "remove this plgpu.wait_load_tmem"


def test_automatic_barriers_that_did_not_run_stay():
    def body(x, out):
        out[...] = x[...]

        @pl.when(x[0] > 0)
        def _():
            out[...] = x[...] + 1

    assert "these inputs do not reach the one at test_lowered" in advise(kernel(body), X)[""]


def test_the_calls_of_jaxs_pipeline_are_no_advice():
    def body(x, out):
        def step(_, x_tile, out_tile):
            out_tile[...] = x_tile[...]
            plgpu.commit_smem()  # own

        spec = plgpu.BlockSpec((128,), lambda i: (i,))
        plgpu.emit_pipeline(step, grid=(1,), in_specs=[spec], out_specs=[spec])(x, out)

    assert advise(kernel(body), X).keys() == {"own", ""}


@newest_jax
def test_nothing_goes_that_another_kernel_may_rely_on():
    def signal(semaphore, x, out, written):
        @pl.when(lax.axis_index("wg") == 0)
        def _():
            out[...] = x[...]
            plgpu.barrier_arrive(written)

        @pl.when(lax.axis_index("wg") == 1)
        def _():
            plgpu.barrier_wait(written)
            pl.semaphore_signal(semaphore)

    @jax.jit
    def launch(x):
        function = kernel(signal, X, [plgpu.Barrier()], **TWO_WARPGROUPS)
        return function(plgpu.alloc_semaphore(()), x)

    [message] = advise(launch, X).values()
    assert "another kernel may rely on those barriers" in message


def test_a_module_from_lower_keeps_the_users_words():
    source = mgpu_interpret.lower(kernel(add_one, X, [smem()]), X, level="lowered")
    advice = mgpu_interpret.run(source, X, advise=True).advice
    assert [item.action for item in advice] == ["loosen", "drop-auto-barriers"]
