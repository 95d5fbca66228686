"""What the author of a broken Pallas kernel is told."""

import linecache

import mgpu_interpret
import numpy as np
from jax import lax
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import TWO_WARPGROUPS, X, kernel, run_failing, smem


def explain(finding):
    """Returns each note of an explanation, with the comment on its line."""
    return [
        (at.message, linecache.getline(at.file or "", at.line or 0).partition("  # ")[2].strip())
        for at in finding.explanation
    ]


def test_a_race_names_its_slot_and_iterations():
    def body(x, out, stage):
        def step(i, _):
            plgpu.wait_smem_to_gmem(2)  # wait
            stage[i % 2] = x[...]
            plgpu.commit_smem()
            plgpu.copy_smem_to_gmem(stage.at[i % 2], out.at[i])

        lax.fori_loop(0, 4, step, None)  # loop
        plgpu.wait_smem_to_gmem(0)

    [race] = run_failing(kernel(body, np.tile(X, (4, 1)), [smem(X, 2)]), X)
    notes = explain(race)
    assert notes[0][0] == "both use slot 0 of the 2 in 'stage'"
    assert "write is in iteration 2 of this loop" in notes[1][0]
    assert notes[1][0].endswith("read in iteration 0")
    assert notes[2][0].startswith("this does not cover")
    assert [place for _, place in notes[1:3]] == ["loop", "wait"]


def test_a_deadlock_names_the_arrivals_that_are_not_reached():
    def body(out, turns):
        own = lax.axis_index("wg")
        plgpu.barrier_wait(turns.at[own])
        plgpu.barrier_arrive(turns.at[1 - own])  # arrive

    [deadlock] = run_failing(kernel(body, X, [plgpu.Barrier(num_barriers=2)], **TWO_WARPGROUPS))
    notes = explain(deadlock)
    assert notes[0][0].endswith("warpgroup 0 waits for warpgroup 1, which waits for warpgroup 0")
    assert [place for _, place in notes[1:3]] == ["arrive", "arrive"]


def test_an_output_that_the_grid_does_not_cover():
    def body(x, out, semaphore):
        out[lax.axis_index("row")] = x[...]

    # The semaphore's memory is no output.
    scratch = [plgpu.SemaphoreType.REGULAR]
    rows = kernel(body, np.tile(X, (4, 1)), scratch, grid=(3,), grid_names=("row",))
    for sync_only in (False, True):
        with mgpu_interpret.interpret(sync_only=sync_only) as session:
            rows(X)
        [finding] = session.findings
        assert (session.verdict, finding.severity, finding.rule) == ("passed", "warning", "MEM6")
        assert finding.message.endswith("512 elements of the output 'out': [3, 0:128]")
