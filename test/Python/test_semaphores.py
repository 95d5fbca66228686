"""Blocks of one device that signal each other."""

import jax
import jax.numpy as jnp
import mgpu_interpret
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import (
    SWIZZLED,
    X,
    assert_same,
    check,
    check_twin,
    integers,
    kernel,
    marks,
    newest_jax,
    run_clean,
    run_failing,
    smem,
    twins,
)

pytestmark = pytest.mark.usefixtures("level")
only_warpgroups = pytest.mark.parametrize("level", ["warpgroup"], indirect=True)

SEMAPHORE = plgpu.SemaphoreType.REGULAR


def blocks(count):
    return {"grid": (count,), "grid_names": ("block",)}


@twins
@pytest.mark.parametrize("writer", [0, 1])
def test_message_between_blocks(buggy, writer):
    def body(x, out, mail):
        ready = pl.get_global(SEMAPHORE)

        @pl.when(lax.axis_index("block") == writer)
        def _():
            if buggy:
                pl.semaphore_signal(ready)
            mail[...] = x[...] + 1  # writes
            if not buggy:
                pl.semaphore_signal(ready)

        @pl.when(lax.axis_index("block") != writer)
        def _():
            pl.semaphore_wait(ready)
            out[...] = mail[...]  # reads

    function = kernel(body, (X, X), **blocks(2))
    check_twin(buggy, function, [X], (X + 1, X + 1), ("HB1", "mail", "writes", "reads"))


@twins
def test_signal_needs_the_whole_copy(buggy):
    def body(x, out, mail, staged):
        ready = pl.get_global(SEMAPHORE)

        @pl.when(lax.axis_index("block") == 0)
        def _():
            staged[...] = x[...]
            plgpu.commit_smem()
            plgpu.copy_smem_to_gmem(staged, mail)  # writes
            plgpu.wait_smem_to_gmem(0, wait_read_only=buggy)
            pl.semaphore_signal(ready)

        @pl.when(lax.axis_index("block") == 1)
        def _():
            pl.semaphore_wait(ready)
            out[...] = mail[...]  # reads

    function = kernel(body, (X, X), [smem()], **blocks(2))
    check_twin(buggy, function, [X], (X, X), ("GL3", "mail", "writes", "reads"))


@twins
def test_wait_cannot_tell_its_senders_apart(buggy):
    def body(x, out, mail):
        ready, block = pl.get_global(SEMAPHORE), lax.axis_index("block")

        @pl.when(block < 2)
        def _():
            mail[block] = x[...]  # writes
            pl.semaphore_signal(ready)

        @pl.when(block == 2)
        def _():
            pl.semaphore_wait(ready, 1 if buggy else 2)  # waits
            out[...] = mail[0]  # reads

    expected = (X, np.stack([X, X]))
    finding = ("GL4", "mail", "writes", "waits", "reads")
    check_twin(buggy, kernel(body, expected, **blocks(3)), [X], expected, finding)


@only_warpgroups
def test_scoped_semaphores_belong_to_their_block():
    def body(out, counts):
        block = lax.axis_index("block")
        pl.semaphore_signal(counts.at[1], block + 3)
        pl.semaphore_wait(counts.at[1], 2, decrement=False)
        pl.semaphore_wait(counts.at[1], 1)
        out[block, 0] = pl.semaphore_read(counts.at[0])
        out[block, 1] = pl.semaphore_read(counts.at[1])

    check(body, [], np.int32([[0, 2], [0, 3]]), [SEMAPHORE((2,))], **blocks(2))


@only_warpgroups
def test_later_scope_finds_what_an_earlier_one_left():
    def body(out):
        pl.run_scoped(lambda first: pl.semaphore_signal(first, 5), SEMAPHORE)
        out[0] = pl.run_scoped(pl.semaphore_read, SEMAPHORE)

    check(body, [], np.int32([5]))


def assert_waits(finding, rule, ref, level):
    assert (finding.rule, marks(finding)) == (rule, {"waits"})
    # Only one lane waits on the semaphore, and the others for that lane.
    assert (f"'{ref}'" if level != "lowered" else "waits on barrier") in finding.message


def grid_barrier(count):
    def body(out):
        arrived = pl.get_global(SEMAPHORE)
        pl.semaphore_signal(arrived)
        pl.semaphore_wait(arrived, count, decrement=False)  # waits
        out[lax.axis_index("block")] = 1

    return kernel(body, np.ones(count, np.int32), **blocks(count))


def test_grid_barrier_needs_every_block_resident(level):
    assert_same(run_clean(grid_barrier(4), sms=2), np.ones(4, np.int32))
    # How many more fit depends on the kernel's registers, up to the limit of an SM's threads.
    run_clean(grid_barrier(5), sms=2, verdict="passed")
    [finding] = run_failing(grid_barrier(33), sms=2)
    assert_waits(finding, "GL6", "arrived", level)
    assert "holds 32 of the 33 clusters" in finding.message


def test_wait_that_nobody_signals(level):
    def body(out, never):
        pl.semaphore_wait(never)  # waits
        out[...] = jnp.zeros_like(out)

    [finding] = run_failing(kernel(body, X, [SEMAPHORE]))
    assert_waits(finding, "GL7", "never", level)


@newest_jax
def test_semaphore_that_outlives_its_kernel():
    def signal(semaphore, x, out):
        pl.semaphore_signal(semaphore.at[1], 3)
        out[...] = x[...]

    def take(semaphore, _, out):
        pl.semaphore_wait(semaphore.at[1])
        out[0] = pl.semaphore_read(semaphore.at[1])

    @jax.jit
    def both(x):
        semaphore = plgpu.alloc_semaphore((2,))
        return kernel(take, np.int32([0]))(semaphore, kernel(signal)(semaphore, x))

    assert_same(run_clean(both, X), np.int32([2]))


@twins
def test_lower_checks_a_dependent_launch(buggy, level):
    def first(x, out):
        plgpu.griddepcontrol_launch_dependents()
        out[...] = x[...] + 1  # writes

    def second(x, out):
        if not buggy:
            plgpu.griddepcontrol_wait()
        out[...] = x[...] * 2  # reads
        plgpu.griddepcontrol_wait()

    text = mgpu_interpret.lower(lambda x: kernel(second)(kernel(first)(x)), X, level=level)
    result = mgpu_interpret.run(text, X, on_error="warn")
    assert_same(result.outputs, [(X + 1) * 2])
    assert result.verdict == ("failed" if buggy else "verified")
    found = [(finding.rule, marks(finding)) for finding in result.findings]
    assert found == ([("HB5", {"writes", "reads"})] if buggy else [])


@twins
def test_dependent_launch_with_tensor_maps(buggy, level):
    """Host code encodes the maps between the two launches, and waits for neither."""
    x = integers((64, 64), np.float16)

    def first(x, out):
        out[...] = x[...] + 1  # writes

    def second(x, out, tile, loaded):
        if not buggy:
            plgpu.griddepcontrol_wait()
        plgpu.copy_gmem_to_smem(x, tile, loaded)  # reads
        plgpu.barrier_wait(loaded)
        plgpu.griddepcontrol_wait()
        plgpu.copy_smem_to_gmem(tile, out)
        plgpu.wait_smem_to_gmem(0)

    then = kernel(second, x, [smem(x, transforms=SWIZZLED), plgpu.Barrier()])
    text = mgpu_interpret.lower(lambda x: then(kernel(first, x)(x)), x, level=level)
    result = mgpu_interpret.run(text, x, on_error="warn")
    assert_same(result.outputs, [x + 1])
    assert result.verdict == ("failed" if buggy else "verified")
    found = [(finding.rule, marks(finding)) for finding in result.findings]
    assert found == ([("HB5", {"writes", "reads"})] if buggy else [])


@pytest.mark.parametrize("level", [None, "lowered"], indirect=True)
def test_zeroing_its_semaphore_hides_the_overlap_of_a_dependent_launch(level):
    def first(x, out):
        out[...] = x[...] + 1

    def second(x, out, unused):
        out[...] = x[...]
        plgpu.griddepcontrol_wait()
        pl.semaphore_signal(unused)

    both = lambda x: kernel(second, X, [SEMAPHORE])(kernel(first)(x))  # noqa: E731
    result = mgpu_interpret.run(mgpu_interpret.lower(both, X, level=level), X)
    [warning] = result.findings
    assert (result.verdict, "the overlap is not checked" in warning.message) == ("passed", True)
